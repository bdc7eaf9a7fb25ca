//! Guards against NaN, which fails every threshold and would pass for a hidden object.

use camouflage_detect::Predictions;
use candle_core::Tensor;

use crate::{Error, Result};

pub(crate) fn check(tensor: &Tensor, what: &'static str, view: usize) -> Result<()> {
    // One NaN or infinity spoils the sum.
    if tensor.detach().sum_all()?.to_scalar::<f32>()?.is_finite() {
        Ok(())
    } else {
        Err(Error::NotFinite { what, view })
    }
}

pub(crate) fn check_predictions(predictions: &Predictions, view: usize) -> Result<()> {
    check(&predictions.log_odds, "a detector's log-odds", view)?;
    check(&predictions.boxes, "a detector's box", view)
}
