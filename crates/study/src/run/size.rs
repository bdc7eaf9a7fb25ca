//! The size of the pictures, and that at which a network sees them.

use std::fmt;
use std::str::FromStr;

use camouflage_detect::{DEFAULT_DETECTOR, Detector, Resizing};
use camouflage_render::Size;
use serde::{Deserialize, Serialize};
use toml::Table;

use crate::run::{Config, Loader, Settings};
use crate::{Error, Result};

/// The width and height of a scene's pictures, written as `1280x720`. Photos keep their shape, and fit inside it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Camera(pub Size);

impl FromStr for Camera {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let sides = text.split_once(['x', 'X', '×']);
        let size = sides.and_then(|(width, height)| {
            Some(Size { width: width.trim().parse().ok()?, height: height.trim().parse().ok()? })
        });
        size.map(Self).ok_or_else(|| Error::setting("camera", "a width and a height in pixels, such as 1280x720", text))
    }
}

impl fmt::Display for Camera {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}x{}", self.0.width, self.0.height)
    }
}

impl TryFrom<String> for Camera {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Camera> for String {
    fn from(camera: Camera) -> Self {
        camera.to_string()
    }
}

impl Config {
    /// The size of the scene's pictures: the camera's, or else a square of the detector's size.
    pub fn picture(&self) -> Size {
        self.camera.map_or(Size::square(self.detector.size), |camera| camera.0)
    }

    /// Whether its pictures have shapes of their own.
    pub(super) fn shows_photos(&self) -> bool {
        self.photos.is_some() || self.own_scene.is_some() || self.people.as_ref().is_some_and(|it| it.data.is_some())
    }

    /// How `detector` is run, in words: its size, and its head if there is a choice.
    pub(crate) fn input(&self, detector: &dyn Detector) -> String {
        let head = detector.origin().head.map(|head| format!(", with the {head} head"));
        self.input_size(detector) + &head.unwrap_or_default()
    }

    /// The size at which `detector` sees the pictures. A detector that does not tell is given them as they are.
    fn input_size(&self, detector: &dyn Detector) -> String {
        let Size { width, height } = self.picture();
        match detector.resizing() {
            // A CARLA frame stays square.
            Some(resizing) if self.shows_photos() || self.scene.data.is_some() && width != height => {
                let small = self.camera.filter(|_| width.max(height) < resizing.longest_side());
                resizing.to_string() + &small.map(|it| format!(", enlarged from within {it}")).unwrap_or_default()
            }
            Some(resizing) => {
                let ([rows, columns], picture) = (resizing.scaled([height, width]), Camera(self.picture()));
                // Enlarging adds no detail, so such a figure is not that of the larger size.
                let enlarged = (columns > width).then(|| format!(", enlarged from {picture}"));
                format!("{columns}x{rows}{}", enlarged.unwrap_or_default())
            }
            None if self.shows_photos() => "the detector's own size".into(),
            None => format!("the detector's own size, from pictures of {width}x{height}"),
        }
    }
}

impl Settings {
    /// The same pictures, for detectors that each follow their own rule.
    pub(crate) fn at_own_size(&self) -> Result<Self> {
        let mut settings = self.clone().with_camera(self.config()?.picture());
        settings.given.remove("detector.size");
        Ok(settings)
    }

    fn with_camera(self, size: Size) -> Self {
        self.share(Table::from_iter([("camera".into(), Camera(size).to_string().into())]))
    }
}

impl Loader<'_> {
    /// Where `settings` give no size, the pictures get the one that suits the `named` detector, or else their own.
    pub(super) fn sized(&mut self, settings: &Settings, named: Option<&String>) -> Result<Settings> {
        let config =
            self.config(&named.iter().fold(settings.clone(), |it, name| it.set("detector.name", name.as_str())))?;
        if !config.detector.own_size || config.camera.is_some() || !config.reads("camera") {
            return Ok(settings.clone());
        }
        // The default's rule is known, so that a scene is checked before any download.
        let is_default = config.detector.name == DEFAULT_DETECTOR;
        let resizing = if is_default { None } else { self.detector(&config, &config.detector.name)?.resizing() };
        let resizing: Resizing = resizing.unwrap_or_default();
        let [height, width] = if config.shows_photos() { [resizing.longest_side(); 2] } else { resizing.usual() };
        Ok(settings.clone().with_camera(Size { width, height }))
    }
}
