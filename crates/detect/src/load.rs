//! From a detector's name to its files, and on to the detector.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use candle_core::Tensor;

use crate::hub::{Download, Hub, Pinned};
use crate::source::{Companion, Source, sha256};
use crate::{Detector, Error, Executor, Files, Head, Origin, Predictions, Region, Request, Resizing, Result, models};

/// The built-in name of `facebook/detr-resnet-50`.
pub const DEFAULT_DETECTOR: &str = "detr-resnet-50";

/// The input sizes that a detector takes.
pub const SIZES: RangeInclusive<usize> = 32..=2048;

const DETR: Pinned = Pinned {
    repository: "facebook/detr-resnet-50",
    commit: "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    files: &[
        ("config.json", "e7bcf3992363f27717a863f14b193140ad2e41d4338ee012730e58a92cae17e6"),
        ("model.safetensors", "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81"),
    ],
};

/// How a detector is run.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// The longer side of the network's input, in pixels. By default, the model's own rule holds.
    pub size: Option<usize>,
    /// The head that reports, where a model has both. By default, that of the framework that saved it.
    pub head: Option<Head>,
    /// Whether a model is run as version 0.1.0 ran it, for the sake of that version's results: with its one-to-one
    /// head, without its `preprocessor_config.json`, and without Darknet's own resizing and suppression.
    pub legacy: bool,
    /// By default, the fast CPU executor.
    pub executor: Executor,
}

impl Default for Options {
    fn default() -> Self {
        Self { size: None, head: None, legacy: false, executor: Executor::cpu() }
    }
}

impl Options {
    /// The defaults, with images scaled so that their longer side has `size` pixels.
    pub fn with_size(size: usize) -> Self {
        Self { size: Some(size), ..Self::default() }
    }

    /// Runs on `executor`, at this size or at the model's usual one.
    pub fn on(executor: &Executor, size: Option<usize>) -> Self {
        Self { size, executor: executor.clone(), ..Self::default() }
    }
}

/// A detector, and where it came from.
#[non_exhaustive]
pub struct Loaded {
    /// The detector.
    pub detector: Box<dyn Detector>,
    /// The file of its weights.
    pub path: PathBuf,
    /// That file's SHA-256, in hexadecimal.
    pub sha256: String,
    /// Every other file that decides its behaviour: a description, a configuration, class names.
    pub companions: Vec<Companion>,
    /// Its architecture, such as "DETR".
    pub family: String,
    /// How many numbers its checkpoint holds.
    pub parameters: usize,
    /// What is done to an image before the network sees it, in words.
    pub input: String,
}

/// Loads a detector by its built-in name, from a path, or from `hf:owner/repo/file`.
///
/// Downloads go to Hugging Face's shared cache, and are reported to `on_download` as they grow.
/// A file that is in the cache needs neither a network nor the feature `download`.
pub fn load(name: &str, options: &Options, on_download: &mut dyn FnMut(Download)) -> Result<Loaded> {
    if let Some(size) = options.size.filter(|size| !SIZES.contains(size)) {
        return Err(Error::Size(size));
    }
    let given = locate(name, on_download)?;
    let with_cure = |error: Error| match given.parent() {
        Some(folder) if is_downloaded(name) => error.in_cache(folder),
        _ => error,
    };
    let source = Source::open(&given).map_err(with_cure)?;
    let path = source.path().to_owned();
    let bytes = std::fs::read(&path).map_err(Error::io(&path))?;
    let (sha256, (recognised, companions)) =
        rayon::join(|| sha256(&bytes), || (models::recognise(&source, &bytes, options), source.into_companions()));
    if name == DEFAULT_DETECTOR && sha256 != DETR.files[1].1 {
        return Err(Error::damaged_cache(&path));
    }
    let models::Recognised { detector, family, framing, parameters, head } = recognised.map_err(with_cure)?;
    let companions_sha256 = companions.iter().map(|companion| companion.sha256.clone()).collect();
    let Options { size, legacy, .. } = *options;
    let files = Some(Files { sha256: sha256.clone(), companions_sha256, size, head: options.head, legacy });
    let (origin, input) = (Origin { files, head, ..Origin::named(anchored(name)?) }, framing.to_string());
    let detector = Box::new(WithOrigin { model: detector, origin, resizing: Resizing(framing) });
    Ok(Loaded { detector, path, sha256, companions, family, parameters, input })
}

/// A model, with what only [`load`] knows of it.
struct WithOrigin {
    model: Box<dyn Detector>,
    origin: Origin,
    resizing: Resizing,
}

impl Detector for WithOrigin {
    fn classes(&self) -> &[String] {
        self.model.classes()
    }

    fn predict(&self, image: &Tensor, painted: Option<Region>) -> Result<Predictions> {
        self.model.predict(image, painted)
    }

    fn predict_batch(&self, requests: &[Request]) -> Result<Vec<Predictions>> {
        self.model.predict_batch(requests)
    }

    fn batch_size(&self) -> Option<usize> {
        self.model.batch_size()
    }

    fn resizing(&self) -> Option<Resizing> {
        Some(self.resizing.clone())
    }

    fn origin(&self) -> Origin {
        self.origin.clone()
    }
}

fn is_downloaded(name: &str) -> bool {
    name == DEFAULT_DETECTOR || name.starts_with("hf:")
}

/// The name in a form that means the same in any working directory.
fn anchored(name: &str) -> Result<String> {
    if is_downloaded(name) {
        return Ok(name.to_owned());
    }
    Ok(std::path::absolute(name).map_err(Error::io(Path::new(name)))?.display().to_string())
}

/// The file that the name stands for. What else the model needs lies beside it.
fn locate(name: &str, on_download: &mut dyn FnMut(Download)) -> Result<PathBuf> {
    const WEIGHTS: &str = "model.safetensors";
    if name == DEFAULT_DETECTOR {
        return Ok(Hub::from_env().pinned(&DETR, on_download)?.join(WEIGHTS));
    }
    if let Some(address) = name.strip_prefix("hf:") {
        return download(address, on_download);
    }
    match Path::new(name) {
        folder if folder.is_dir() => {
            let held = [WEIGHTS, "pytorch_model.bin"].into_iter().find(|file| folder.join(file).exists());
            Ok(folder.join(held.unwrap_or(WEIGHTS)))
        }
        file if file.is_file() => Ok(file.to_owned()),
        _ => Err(Error::UnknownDetector(name.to_owned())),
    }
}

/// The file `owner/repo/file`, and first those that belong beside it.
fn download(address: &str, on_download: &mut dyn FnMut(Download)) -> Result<PathBuf> {
    let hub = Hub::from_env();
    let beside = |file| format!("{}/{file}", address.rsplit_once('/').map_or("", |(folder, _)| folder));
    let (config, preprocessor) = (beside("config.json"), beside(models::preprocessor::FILE));
    let optional = |file: &str, on_download: &mut dyn FnMut(Download)| match hub.latest(file, on_download) {
        Ok(_) | Err(Error::NotOnHub(_)) => Ok(()),
        Err(_) if hub.is_cached(address) => Ok(()),
        Err(error) => Err(error),
    };
    match address.rsplit_once('.') {
        Some((_, "safetensors")) => {
            hub.latest(&config, on_download).and_then(|_| optional(&preprocessor, on_download))?
        }
        Some((stem, "weights")) => drop(hub.latest(&format!("{stem}.cfg"), on_download)?),
        Some((stem, "cfg")) => drop(hub.latest(&format!("{stem}.weights"), on_download)?),
        // Only the weights of transformers need them, and reading those tells whether the first is missed.
        Some((_, "bin")) => [config, preprocessor].iter().try_for_each(|file| optional(file, on_download))?,
        _ => {}
    }
    hub.latest(address, on_download)
}
