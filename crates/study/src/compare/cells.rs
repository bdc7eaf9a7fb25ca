//! Telling each run's folder the views on which the study scored it, so that an evaluation gives its cell's figures.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::Grid;
use super::paint::Paint;
use super::shard::Need;
use crate::Result;
use crate::export::{PaintFiles, RunFolder};
use crate::run::Config;

impl Grid {
    /// A run may stand in many cells. It gets the one that is most like its own settings and has the most views.
    /// With a name, `only` that run is told.
    pub(super) fn record_cells(&self, needs: &[Need], only: Option<&str>) -> Result<()> {
        let (rates, mut runs) = (self.rates()?, BTreeMap::<_, Vec<_>>::new());
        for need in needs {
            if let (Paint::Trained(training, None), Some(test)) = (need.paint.tuned(&rates), need.test)
                && only.is_none_or(|name| name == training.name())
                && self.store.is_trained(&training)
            {
                let [own, shown] =
                    [&training.setup.config, &test.config].map(|it| (&it.scene, &it.people, &it.detector));
                let rank = (Reverse(need.stage), own != shown, Reverse(test.views()));
                runs.entry(training.name()).or_default().push((rank, test, training));
            }
        }
        for (_, test, training) in runs.into_values().filter_map(|cells| cells.into_iter().min_by_key(|cell| cell.0)) {
            let run = self.store.take_run(&training)?;
            let mut paint = PaintFiles::in_folder(run.path());
            // The seeds of a study bring its several controls.
            paint.controls.truncate(1);
            let mut config = Config { paint: Some(paint), variant: None, ..test.config.clone() };
            config.anchor_paths("".as_ref());
            config.record(&test.inputs, &run.inner(&run.path().join(RunFolder::CELL))?)?;
        }
        Ok(())
    }
}
