//! Damaged copies of a file, for the tests of its parser.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Seeded copies, each with a few bytes overwritten, or a few stretches removed or repeated elsewhere.
pub(crate) fn mutations(original: &[u8], count: usize) -> impl Iterator<Item = Vec<u8>> {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    (0..count).map(move |_| {
        let mut bytes = original.to_vec();
        for _ in 0..random.random_range(1..=3) {
            let [place, other] = [(); 2].map(|()| random.random_range(0..bytes.len() - 16));
            let length = random.random_range(1..=16);
            match random.random_range(0..6) {
                0 => bytes[place] = random.random(),
                1 => bytes[place] = bytes[other],
                2 => bytes[place] ^= 1 << random.random_range(0..8),
                3 => bytes[place..place + length].fill(0xff),
                4 => _ = bytes.drain(place..place + length),
                _ => _ = bytes.splice(place..place, bytes[other..other + length].to_vec()),
            }
        }
        bytes
    })
}
