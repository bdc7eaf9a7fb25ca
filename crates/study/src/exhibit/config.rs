//! Every setting of an evaluation of something that exists: the contents of its `config.toml`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf, absolute};

use camouflage_data::{PeopleOptions, VehicleOptions};
use camouflage_render::Model;
use camouflage_voronoi::Palette;
use serde::{Deserialize, Serialize};

use crate::hashes::hash_files;
use crate::settings::{self, FORMAT_VERSION, within};
use crate::{Config, DetectorConfig, Error, EvaluationConfig, Kind, PROGRAM_VERSION, Result, RunFolder, VoronoiConfig};

/// What `config.toml` calls the command that scores without training.
pub(crate) const COMMAND: &str = "evaluate";

/// What is shown in which scene, and to whom.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ExhibitConfig {
    format_version: u64,
    program_version: String,
    command: String,
    /// Fixes the views, the controls and the bootstrap.
    pub seed: u64,
    /// The size of the views, the classes, and the detector unless another is given.
    pub detector: DetectorConfig,
    /// The object and its surroundings.
    #[serde(flatten)]
    pub scene: SceneOptions,
    /// What the object wears.
    pub paint: PaintFiles,
    /// The views.
    pub evaluation: EvaluationConfig,
    /// The hash of each file that was read, by its path. Another file at that path is refused.
    #[serde(default)]
    pub(crate) sha256: BTreeMap<PathBuf, String>,
}

/// The `[car]` or the `[people]` table.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SceneOptions {
    /// As in a vehicle run.
    Car(VehicleOptions),
    /// As in a Voronoi run.
    People(PeopleOptions),
}

/// The `[paint]` table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PaintFiles {
    /// An image, or for a car also FCA's `texture.npy`. By default, the `pattern` with soft edges.
    pub texture: Option<PathBuf>,
    /// A `pattern.json`, which is also shown with hard edges, and whose kind the controls have.
    pub pattern: Option<PathBuf>,
    /// Other colours for that pattern and its controls.
    pub palette: Option<Palette>,
}

impl PaintFiles {
    /// A `pattern.json` by its extension, or else a texture.
    pub fn of(file: PathBuf) -> Self {
        match file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
            true => Self { pattern: Some(file), ..Self::default() },
            false => Self { texture: Some(file), ..Self::default() },
        }
    }

    /// The texture that a run exported with this mesh, if it is one's.
    pub fn exported_with(mesh: &Path) -> Option<Self> {
        let texture = mesh.with_file_name(RunFolder::TEXTURE);
        (mesh.ends_with(Model::EXPORTED_MESH) && texture.is_file()).then(|| Self::of(texture))
    }
}

impl ExhibitConfig {
    /// The defaults of a vehicle run, with nothing to wear yet.
    pub fn car() -> Self {
        Config::default().into()
    }

    /// The defaults of a Voronoi run, with nothing to wear yet.
    pub fn people() -> Self {
        VoronoiConfig::default().into()
    }

    fn new(seed: u64, detector: DetectorConfig, scene: SceneOptions, evaluation: EvaluationConfig) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            program_version: PROGRAM_VERSION.into(),
            command: COMMAND.into(),
            seed,
            // Nothing is trained here.
            detector: DetectorConfig { also: Vec::new(), ..detector },
            scene,
            paint: PaintFiles::default(),
            // A run may have left its evaluation for later.
            evaluation: match evaluation.views {
                0 => EvaluationConfig { split: evaluation.split, ..EvaluationConfig::default() },
                _ => evaluation,
            },
            sha256: BTreeMap::new(),
        }
    }

    /// The settings that repeat the evaluation in the folder of a run, or in that of an earlier evaluation.
    pub fn of_run(folder: &Path) -> Result<Self> {
        let path = folder.join(RunFolder::CONFIG);
        let unusable = |problem: &dyn ToString| Error::Config { path: path.clone(), problem: problem.to_string() };
        let text = std::fs::read_to_string(&path)
            .map_err(|error| unusable(&format!("{error}; give the folder of a run, which holds this file")))?;
        let table: toml::Table = text.parse().map_err(|error| unusable(&error))?;
        if table.get("command").and_then(toml::Value::as_str) == Some(COMMAND) {
            if table.get("format_version").and_then(toml::Value::as_integer) != Some(FORMAT_VERSION as i64) {
                return Err(unusable(&format!(
                    "its `format_version` is not {FORMAT_VERSION}, which this program reads"
                )));
            }
            let config: Self = table.try_into().map_err(|error| unusable(&format!("it shows no scene: {error}")))?;
            return Ok(Self { program_version: PROGRAM_VERSION.into(), ..config });
        }

        // Scoring does not depend on how the texture was trained.
        let kind = Kind::of(&path)?;
        let (mut config, its_folder): (Self, _) = match kind {
            Kind::Vehicle => settings::read_base::<Config>(&path, kind).map(|(run, at)| (run.into(), at))?,
            Kind::Voronoi => settings::read_base::<VoronoiConfig>(&path, kind).map(|(run, at)| (run.into(), at))?,
        };
        config.paths_mut().for_each(|path| *path = its_folder.join(&path));
        config.detector.anchor_path(&its_folder);
        let [texture, pattern] =
            [RunFolder::TEXTURE, RunFolder::PATTERN].map(|name| Some(folder.join(name)).filter(|file| file.is_file()));
        if texture.is_none() {
            return Err(unusable(&format!("the run has no {} yet; finish it with --resume", RunFolder::TEXTURE)));
        }
        Ok(Self { paint: PaintFiles { texture, pattern, palette: None }, ..config })
    }

    /// Makes every path absolute, and names the first impossible value.
    pub fn check(&mut self) -> Result<()> {
        let here = current_folder()?;
        self.paths_mut().for_each(|path| *path = here.join(&path));
        check_seed(self.seed)?;
        self.evaluation.check()?;
        self.to_toml().map(drop)
    }

    /// Records the hashes of the files that the settings name, or fails if others were recorded before.
    pub(crate) fn pin_files(&mut self) -> Result<()> {
        let files: Vec<_> = self.paths_mut().filter(|path| path.is_file()).map(|path| path.clone()).collect();
        let hashes = hash_files(&files)?;
        if let Some((path, _)) = hashes.iter().find(|(path, hash)| self.sha256.get(*path).is_some_and(|it| it != *hash))
        {
            let problem = "it has changed since this evaluation; name it, or its run, to score it as it is now";
            return Err(Error::input(path, problem));
        }
        self.sha256 = hashes;
        Ok(())
    }

    fn paths_mut(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        let scene: Vec<_> = match &mut self.scene {
            SceneOptions::Car(car) => car.paths_mut().collect(),
            SceneOptions::People(people) => people.paths_mut().collect(),
        };
        scene.into_iter().chain(&mut self.paint.texture).chain(&mut self.paint.pattern)
    }

    /// The text of `config.toml`.
    pub fn to_toml(&self) -> Result<String> {
        settings::to_toml(self)
    }

    /// The heading of a report.
    pub(crate) fn title(&self) -> &'static str {
        match self.scene {
            SceneOptions::Car(_) => "Vehicle camouflage",
            SceneOptions::People(_) => "Camouflage on people",
        }
    }
}

impl From<Config> for ExhibitConfig {
    fn from(run: Config) -> Self {
        Self::new(run.seed, run.detector, SceneOptions::Car(run.scene), run.evaluation)
    }
}

impl From<VoronoiConfig> for ExhibitConfig {
    fn from(run: VoronoiConfig) -> Self {
        Self::new(run.seed, run.detector, SceneOptions::People(run.scene), run.evaluation)
    }
}

/// TOML has no larger integers.
pub(crate) fn check_seed(seed: u64) -> Result<()> {
    within("seed", seed, 0..=i64::MAX as u64)
}

pub(crate) fn current_folder() -> Result<PathBuf> {
    absolute(".").map_err(|error| Error::input(".".as_ref(), error))
}
