//! Choosing vector instructions at run time.

use rten_simd::{Isa, SimdOp};

/// Runs `work`, as far as it is inlined, with the widest SIMD instructions that this processor has.
pub(crate) fn vectorised<R>(work: impl FnOnce() -> R) -> R {
    struct Work<F>(F);
    impl<R, F: FnOnce() -> R> SimdOp for Work<F> {
        type Output = R;

        #[inline(always)]
        fn eval<I: Isa>(self, _: I) -> R {
            self.0()
        }
    }
    Work(work).dispatch()
}
