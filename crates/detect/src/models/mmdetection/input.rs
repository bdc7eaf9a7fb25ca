//! A model's input convention, from its config's test pipeline and data preprocessor.

use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::config::{Config, READ, one_of};
use crate::framing::{Fit, Framing};
use crate::{Options, Result, SIZES};

/// Where 3.x and 2.x keep the pipeline.
const PIPELINES: [&str; 3] = ["test_dataloader.dataset.pipeline", "data.test.pipeline", "test_pipeline"];
const PREPROCESSOR: &str = "model.data_preprocessor";

/// In MMDetection's terms: colours run from 0 to 255, in the network's order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Input {
    /// The shorter side of the frame that images are fitted in, which turns with them.
    pub size: usize,
    /// Its longer side.
    pub longest: usize,
    pub bgr: bool,
    pub mean: [f32; 3],
    pub deviation: [f32; 3],
    /// Sides are padded to a multiple of this.
    pub multiple: usize,
    /// Whether the image is padded to a square.
    pub square: bool,
    /// The grey of padding that is added before normalisation. What is added after it is zero.
    pub grey: Option<f32>,
}

impl Input {
    /// What OpenCV reads.
    pub const RAW: Self = Self {
        size: 800,
        longest: 1333,
        bgr: true,
        mean: [0.0; 3],
        deviation: [1.0; 3],
        multiple: 1,
        square: false,
        grey: None,
    };
    pub const IMAGENET: Self = Self {
        bgr: false,
        mean: [123.675, 116.28, 103.53],
        deviation: [58.395, 57.12, 57.375],
        multiple: 32,
        ..Self::RAW
    };

    /// The config's framing, for a model whose own `stock` config has this input.
    pub fn framing(config: &Config, stock: Self, options: &Options) -> Result<Framing> {
        let input = if config.is_stock() { stock } else { Self::read(config)? };
        // A pyramid's levels must halve exactly, and DETR would have to mask any padding.
        let multiple = if input.square { input.multiple.max(32) } else { input.multiple };
        if !multiple.is_multiple_of(stock.multiple) || (stock.multiple == 1 && multiple > 1) {
            let problem = format!("its config pads to a multiple of {multiple}, not of {}", stock.multiple);
            return Err(config.error(problem));
        }
        let size = options.size.unwrap_or(input.size);
        let rgb = |[first, green, last]: [f32; 3]| {
            (if input.bgr { [last, green, first] } else { [first, green, last] }).map(|value| value / 255.0)
        };
        let framing = match input.square {
            true => Framing::new(size.next_multiple_of(multiple), Fit::Pad { multiple: None, centred: false }),
            false => Framing::new(size, Fit::Pad { multiple: Some(multiple), centred: false }),
        };
        let longest = Some(input.longest).filter(|&longest| options.size.is_none() && !input.square && longest > size);
        let padding = rgb(input.grey.map_or(input.mean, |grey| [grey; 3]));
        Ok(Framing {
            padding,
            mean: rgb(input.mean),
            deviation: rgb(input.deviation),
            bgr: input.bgr,
            longest,
            ..framing
        })
    }

    fn read(config: &Config) -> Result<Self> {
        let pipeline = PIPELINES.iter().find_map(|&path| Some((path, config.at(path)?)));
        let (path, steps) = pipeline.ok_or_else(|| config.error("its config lacks test_pipeline".into()))?;
        let mut input = Self { size: 0, ..Self::RAW };
        input.follow(config, path, steps)?;
        if !SIZES.contains(&input.size) || !SIZES.contains(&input.longest) {
            return Err(config.error(format!("its {path} does not resize to {SIZES:?} pixels")));
        }
        if let Some(settings) = config.at(PREPROCESSOR) {
            input.preprocess(Step { config, path: PREPROCESSOR, settings })?;
        }
        Ok(input)
    }

    fn follow(&mut self, config: &Config, path: &str, steps: &Value) -> Result<()> {
        for settings in steps.as_array().ok_or_else(|| config.refuse(path, steps))? {
            let kind = settings["type"].as_str().unwrap_or_default();
            let step = Step { config, path: &format!("{path}.{kind:.80}"), settings };
            match kind {
                "LoadImageFromFile" => step.allow(json!({
                    "to_float32": READ, "backend_args": READ, "file_client_args": READ,
                    "color_type": "color", "channel_order": "bgr",
                }))?,
                // Without `flip`, this only wraps the steps of 2.x, and its RandomFlip never flips.
                "MultiScaleFlipAug" => {
                    step.allow(json!({"img_scale": READ, "flip": false, "transforms": READ}))?;
                    self.resize(step.get("img_scale")?);
                    self.follow(config, path, &settings["transforms"])?;
                }
                "Resize" if settings["keep_ratio"] == true => {
                    step.allow(json!({
                        "scale": READ, "keep_ratio": true, "backend": "cv2", "interpolation": "bilinear",
                    }))?;
                    self.resize(step.get("scale")?);
                }
                "Normalize" => {
                    step.allow(json!({"mean": READ, "std": READ, "to_rgb": READ}))?;
                    self.normalize(step, step.get("to_rgb")?.unwrap_or(true))?;
                }
                "Pad" => self.pad(step)?,
                "RandomFlip"
                | "LoadAnnotations"
                | "ImageToTensor"
                | "DefaultFormatBundle"
                | "Collect"
                | "PackDetInputs" => {}
                _ => return Err(config.refuse(path, settings)),
            }
        }
        Ok(())
    }

    fn preprocess(&mut self, step: Step) -> Result<()> {
        step.allow(json!({
            "type": "DetDataPreprocessor", "mean": READ, "std": READ, "bgr_to_rgb": READ, "rgb_to_bgr": false,
            "pad_size_divisor": READ, "pad_value": 0,
        }))?;
        self.pad_to(step.get("pad_size_divisor")?);
        self.normalize(step, step.get("bgr_to_rgb")?.unwrap_or(false))
    }

    fn resize(&mut self, frame: Option<[usize; 2]>) {
        if let Some([width, height]) = frame {
            (self.size, self.longest) = (width.min(height), width.max(height));
        }
    }

    fn normalize(&mut self, step: Step, reverses: bool) -> Result<()> {
        let (mean, deviation) = (step.get("mean")?, step.get::<[f32; 3]>("std")?);
        let twice = self.is_normalized() && (reverses || mean.is_some());
        if twice || deviation.is_some_and(|values| !values.iter().all(|value| value.is_normal())) {
            return Err(step.config.refuse(step.path, step.settings));
        }
        (self.mean, self.deviation) = (mean.unwrap_or(self.mean), deviation.unwrap_or(self.deviation));
        self.bgr ^= reverses;
        Ok(())
    }

    fn pad(&mut self, step: Step) -> Result<()> {
        let value = &step.settings["pad_val"];
        let value = value.get("img").unwrap_or(value);
        let grey = value.get(0).unwrap_or(value).as_f64().filter(|_| !self.is_normalized()).unwrap_or(0.0);
        let colour = one_of(json!([grey as u8, vec![grey as u8; 3]]));
        step.allow(json!({
            "size_divisor": READ, "pad_to_square": READ, "size": [self.size, self.size],
            "pad_val": one_of(json!([colour, {"img": colour, "masks": READ, "seg": READ}])),
        }))?;
        self.grey = (!self.is_normalized()).then_some(grey as f32);
        self.square |= step.get("pad_to_square")?.unwrap_or(false) || step.settings.get("size").is_some();
        self.pad_to(step.get("size_divisor")?);
        Ok(())
    }

    fn pad_to(&mut self, multiple: Option<u8>) {
        self.multiple = self.multiple.max(multiple.unwrap_or(1).into());
    }

    fn is_normalized(&self) -> bool {
        (self.mean, self.deviation) != (Self::RAW.mean, Self::RAW.deviation)
    }
}

/// One step of the preprocessing.
#[derive(Clone, Copy)]
struct Step<'a> {
    config: &'a Config<'a>,
    path: &'a str,
    settings: &'a Value,
}

impl Step<'_> {
    fn allow(self, mut pattern: Value) -> Result<()> {
        if pattern.get("type").is_none() {
            pattern["type"] = self.settings["type"].clone();
        }
        self.config.check(self.path, self.settings, &pattern)
    }

    fn get<T: DeserializeOwned>(self, key: &str) -> Result<Option<T>> {
        self.config.convert(&format!("{}.{key}", self.path), &self.settings[key])
    }
}
