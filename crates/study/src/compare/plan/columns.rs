//! The columns that a table's `across` and `values` ask for.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

use camouflage_metrics::Pose;
use camouflage_voronoi::{Palette, Shift};
use toml::{Table, Value};

use super::{Planner, Poses, TIME, setting};
use crate::Result;
use crate::compare::file::TableSpec;
use crate::run::as_text;

/// What sets one column apart.
#[derive(Clone, Default)]
pub(super) struct Column {
    pub label: String,
    pub training: Table,
    pub test: Table,
    pub poses: Option<Poses>,
    pub palette: Option<Palette>,
    pub shift: Option<Shift>,
    /// A detector whose weights were not given.
    pub absent: bool,
}

impl Planner<'_> {
    pub(super) fn columns(&mut self, spec: &TableSpec) -> Result<Vec<Column>> {
        let each = |make: &dyn Fn(&Value) -> Result<Column>| match spec.values.len() {
            0 => Err(self.fault("`across` needs `values`")),
            _ => spec.values.iter().map(|value| Ok(Column { label: as_text(value), ..make(value)? })).collect(),
        };
        let number = |value: &Value| {
            let number = value.as_float().or(value.as_integer().map(|whole| whole as f64));
            number.filter(|number| number.is_finite()).ok_or_else(|| self.fault(format!("{value} is not a number")))
        };
        let shifted =
            |shift: fn(f64) -> Shift| each(&|it| Ok(Column { shift: Some(shift(number(it)?)), ..Column::default() }));
        let posed = |coordinate: fn(Pose) -> f32| {
            let all: Vec<_> = spec.values.iter().map(|value| Ok(number(value)? as f32)).collect::<Result<_>>()?;
            let poses = |value| Some((coordinate, nearest_to(value as f32, &all)));
            let mut columns: Vec<_> = each(&|value| Ok(Column { poses: poses(number(value)?), ..Column::default() }))?;
            columns.push(Column { label: "all".into(), ..Column::default() });
            Ok(columns)
        };
        match spec.across.as_str() {
            "" | TIME if spec.values.is_empty() => Ok(vec![Column::default()]),
            "detector" => self.detector_columns(&spec.values),
            "elevation" => posed(|pose| pose.elevation_deg),
            "distance" => posed(|pose| pose.distance_m),
            "hue" => shifted(Shift::Hue),
            "saturation" => shifted(Shift::Saturation),
            "value" => shifted(Shift::Value),
            "palette" => each(&|value| {
                let palette = as_text(value).parse().map_err(|error| self.fault(error))?;
                Ok(Column { palette: Some(palette), ..Column::default() })
            }),
            key => match key.split_once('.') {
                Some(("training" | "pattern", _)) => {
                    each(&|value| Ok(Column { training: setting(key, value.clone()), ..Column::default() }))
                }
                Some(("scene" | "detector", _)) => {
                    each(&|value| Ok(Column { test: setting(key, value.clone()), ..Column::default() }))
                }
                _ => Err(self.fault(format!(
                    "with `values`, `across` must be elevation, distance, detector, palette, hue, saturation, value, \
                     or a setting such as training.batch or scene.weather, but is {key:?}"
                ))),
            },
        }
    }

    /// The detector that is trained against, those that were given, and those of `wanted` that were not.
    fn detector_columns(&mut self, wanted: &[Value]) -> Result<Vec<Column>> {
        let stem = |name: &str| Path::new(name).file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let Some(base) = self.test(&[])? else { return Ok(Vec::new()) };
        let mut columns =
            vec![Column { label: stem(&base.config.detector.name) + " (trained on)", ..Column::default() }];
        let mut hashes = BTreeSet::from([base.views_hash()]);
        for name in &self.options.transfer {
            let test = setting("detector.name", name.as_str());
            let setup = self.test(&[&test])?;
            if !setup.is_some_and(|setup| hashes.insert(setup.views_hash())) {
                continue;
            }
            let is_taken = columns.iter().any(|column| column.label == stem(name));
            let label = if is_taken { format!("{} ({})", stem(name), columns.len() + 1) } else { stem(name) };
            let label = if self.at_own_size.contains(name) { label + " (at its own size)" } else { label };
            columns.push(Column { label, test, ..Column::default() });
        }
        let plain = |name: &str| name.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "");
        let given: Vec<_> = columns.iter().map(|column| plain(&column.label)).collect();
        let absent: Vec<_> =
            wanted.iter().map(as_text).filter(|name| !given.iter().any(|label| label.contains(&plain(name)))).collect();
        if !absent.is_empty() {
            self.plan.not_run.insert(format!("{}: no weights were given for {}", self.table, absent.join(", ")));
        }
        columns.extend(absent.into_iter().map(|label| Column { label, absent: true, ..Column::default() }));
        Ok(columns)
    }
}

/// The numbers that are nearer to `value` than to any other of `all`, and no further beyond the ends than that.
fn nearest_to(value: f32, all: &[f32]) -> Range<f32> {
    let gap = |side: f32| all.iter().map(|other| side * (other - value)).filter(|&gap| gap > 0.0).reduce(f32::min);
    let reach = |side: f32| gap(side).or(gap(-side)).unwrap_or(1.0) / 2.0;
    value - reach(-1.0)..value + reach(1.0)
}
