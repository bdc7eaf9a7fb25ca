//! Scenes, detectors and defences of the user's own, and how a run records them.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use camouflage_data::{Scene, SceneOptions};
use camouflage_detect::{Detector, Files, Origin};
use camouflage_render::Size;

use super::detectors::Loading;
use crate::methods::{Kind, program_hash};
use crate::parts::Defense;
use crate::run::{Camera, Config, OtherDetector};
use crate::{Error, Result};

/// Parts of your own, each under a name. Settings take that name wherever they take a built-in one or a path:
/// in `scene.name`, `detector.name` and `detector.defense`.
///
/// A run records which of its parts were yours, so no other program scores or resumes it with others.
#[derive(Clone, Default)]
pub struct Parts {
    pub(super) scenes: BTreeMap<String, Arc<dyn Scene>>,
    pub(super) detectors: BTreeMap<String, Arc<dyn Detector>>,
    pub(super) defenses: BTreeMap<String, Arc<dyn Defense>>,
    revision: Option<String>,
}

impl Parts {
    /// Adds a scene.
    pub fn scene(mut self, name: &str, scene: impl Scene + 'static) -> Self {
        self.scenes.insert(name.into(), Arc::new(scene));
        self
    }

    /// Adds a detector.
    pub fn detector(mut self, name: &str, detector: impl Detector + 'static) -> Self {
        self.detectors.insert(name.into(), Arc::new(detector));
        self
    }

    /// Adds a defence.
    pub fn defense(mut self, name: &str, defense: impl Defense + 'static) -> Self {
        self.defenses.insert(name.into(), Arc::new(defense));
        self
    }

    /// As [`Variant::revision`](crate::Variant::revision), for all these parts.
    pub fn revision(self, revision: impl ToString) -> Self {
        Self { revision: Some(revision.to_string()), ..self }
    }

    /// Records the revision of each part that `config` names. It refuses another than the one that is recorded.
    pub(super) fn mark(&mut self, config: &mut Config) -> Result<()> {
        config.forget_unused_parts();
        let detectors =
            config.detector.all().into_iter().map(|it| it.name).filter(|it| self.detectors.contains_key(it));
        let defense = config.detector.defense.clone().filter(|name| self.defenses.contains_key(name));
        let scene = config.own_scene.clone().filter(|name| self.scenes.contains_key(name));
        for name in Vec::from_iter(detectors.chain(defense).chain(scene)) {
            let revision = self.revision.take().map_or_else(program_hash, Ok)?;
            let revision = self.revision.insert(revision);
            if let Some(other) =
                config.custom.insert(name.clone(), revision.clone()).filter(|it| !it.is_empty() && it != revision)
            {
                return Err(Error::Settings(format!(
                    "these settings were made with the revision {other} of `{name}`, and this one is {revision}; \
                     name it again to use it as it is now"
                )));
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Parts {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter
            .debug_list()
            .entries(self.scenes.keys().chain(self.detectors.keys()).chain(self.defenses.keys()))
            .finish()
    }
}

/// The error for a part of the user's own that is not at hand.
pub(super) fn missing(part: &str, name: &str) -> Error {
    Error::Settings(format!(
        "only the program that has the {part} {name:?} can use it, and no other may stand in for it"
    ))
}

/// A run that is handed its parts records what they are, whatever its settings said.
impl Config {
    pub(super) fn adopt_scene(&mut self, scene: &dyn Scene) {
        let is_ours = |class: &String| class.eq_ignore_ascii_case(&self.detector.class);
        let origin = scene.origin().filter(|origin| origin.class.as_ref().is_none_or(is_ours));
        let camera = origin.as_ref().map(|origin| origin.camera);
        self.camera = camera.filter(|&size| Some(size) != self.detector.given_size().map(Size::square)).map(Camera);
        let options = origin.map(|origin| origin.options);
        self.own_scene = match (options, self.kind()) {
            (Some(SceneOptions::Car(car)), Kind::Vehicle) => {
                self.scene = car;
                None
            }
            (Some(SceneOptions::People(people)), Kind::Voronoi) => {
                self.people = Some(people);
                None
            }
            _ => Some(self.own_scene.take().unwrap_or("unnamed".into())),
        };
        self.custom.extend(self.own_scene.clone().map(|name| (name, String::new())));
    }

    /// The detector with this number. All stand behind the first one's defence, or count as the user's own.
    pub(super) fn adopt_detector(&mut self, number: usize, detector: &dyn Detector) -> Result<()> {
        let Origin { mut name, files, defense, .. } = detector.origin();
        if let (0, Some(named)) = (number, &self.detector.defense)
            && defense.is_none()
        {
            let expected = "left out, unless the detector that is given is `Defended` by it";
            return Err(Error::setting("detector.defense", expected, named));
        }
        if number == 0 {
            self.detector.defense = defense.clone();
            if let Some(Files { size, head, legacy, .. }) = files {
                (self.detector.head, self.detector.legacy) = (head, legacy);
                (self.detector.size, self.detector.own_size) = (size.unwrap_or(self.detector.size), size.is_none());
            }
        }
        let mut all = self.detector.all();
        all.resize(all.len().max(number + 1), OtherDetector::named(""));
        match files.filter(|files| Loading::of(files) == self.detector.loading() && defense == self.detector.defense) {
            Some(files) => all[number].pin(number, &files)?,
            None => {
                name = format!("{} (the program's own)", super::shown(name.as_ref()).display());
                self.custom.insert(name.clone(), String::new());
            }
        }
        all[number].name = name;
        self.detector.set_all(all);
        Ok(())
    }
}
