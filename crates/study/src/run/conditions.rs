//! The conditions under which a result may not hold: other sizes, cameras, weathers and distances.

use std::sync::Arc;

use camouflage_data::Scene;
use camouflage_detect::Detector;
use camouflage_render::{Size, Weather};

use super::judge::Judge;
use crate::parts::{BuiltInDefense, Defended, Defense};
use crate::run::{Camera, Config, Loader};
use crate::score::Sensor;
use crate::{Error, Result};

/// The name of the condition in which nothing is changed.
pub(super) const USUAL: &str = "usual";

const SENSORS: [(&str, Sensor); 5] = [
    ("noise", Sensor::Noise(0.04)),
    ("underexposed", Sensor::Gains([0.5; 3])),
    ("overexposed", Sensor::Gains([2.0; 3])),
    ("warm", Sensor::Gains([1.3, 1.0, 0.7])),
    ("cool", Sensor::Gains([0.7, 1.0, 1.3])),
];
const FILTERS: [(&str, &str); 2] = [("jpeg", "jpeg:50"), ("blur", "blur:1.5")];

/// A scene and its judge, with one thing changed.
pub(super) struct Condition {
    pub name: String,
    pub scene: Arc<dyn Scene>,
    pub judge: Judge,
}

/// All conditions for one judge.
#[derive(Default)]
pub(super) struct Conditions {
    pub possible: Vec<Condition>,
    /// The others, each with its reason.
    pub not_run: Vec<String>,
}

impl Loader<'_> {
    pub(super) fn conditions(&mut self, scene: &Arc<dyn Scene>, judge: &Judge) -> Result<Conditions> {
        let mut all = Conditions::default();
        let mut add = |name: &str, changed: std::result::Result<_, String>| match changed {
            Ok((scene, judge)) => all.possible.push(Condition { name: name.into(), scene, judge }),
            Err(reason) => all.not_run.push(format!("{name}: {reason}")),
        };
        for (name, factor) in [("half-size", 0.5), ("double-size", 2.0)] {
            add(name, self.resized(judge, factor).map_err(|error| error.to_string()));
        }
        // The camera comes first, and any defence sees what it made.
        let behind = |effect: Arc<dyn Defense>| {
            let detector: Arc<dyn Detector> = Arc::new(Defended::with(judge.detector.clone(), effect));
            Ok((scene.clone(), Judge { config: judge.config.clone(), detector }))
        };
        for (name, filter) in FILTERS {
            add(name, behind(Arc::new(filter.parse::<BuiltInDefense>()?)));
        }
        SENSORS.into_iter().for_each(|(name, sensor)| add(name, behind(Arc::new(sensor))));
        for weather in Weather::ALL {
            let mut judge = judge.clone();
            judge.config.scene.weather = Some(weather.into());
            let changed = scene.in_weathers(weather.into()).ok_or_else(|| "the scene has no weather".into());
            add(&weather.to_string(), changed.map(|scene| (scene.into(), judge)));
        }
        let afar = scene.from_afar(2.0).ok_or_else(|| "the scene's camera cannot move".into());
        add("double-distance", afar.map(|scene| (scene.into(), judge.clone())));
        Ok(all)
    }

    /// Pictures and an input that are both `factor` times as large.
    fn resized(&mut self, Judge { config, detector }: &Judge, factor: f64) -> Result<(Arc<dyn Scene>, Judge)> {
        let is_ours = config.own_scene.is_none() && !config.custom.contains_key(&config.detector.name);
        let fixed = || Error::Settings("a scene or a detector of your own has one size".into());
        let resizing = detector.resizing().filter(|_| is_ours).ok_or_else(fixed)?;
        let (Size { width, height }, times) = (config.picture(), |side: usize| (side as f64 * factor) as usize);
        let [rows, columns] = resizing.scaled([height, width]);
        let longer = if config.shows_photos() { resizing.longest_side() } else { rows.max(columns) };

        let camera = Some(Camera(Size { width: times(width), height: times(height) }));
        let mut config = Config { camera, ..config.clone() };
        (config.detector.size, config.detector.own_size) = (times(longer), false);
        let detector = self.detectors(&mut config)?.defended.remove(0);
        Ok((self.built_in_scene(&config)?, Judge { config, detector }))
    }
}
