//! A run's results: the contents of `results.json`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::stored::{self, FORMAT_VERSION};
use crate::summary::{Scored, rates_by_threshold, trials};
use crate::{ApDrop, Breakdowns, ByTexture, Error, LabelledImage, RatesAtThreshold, Rules, Summary, Texture, View};

/// What was run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    /// The report's heading, such as "Vehicle camouflage".
    pub title: String,
    /// The name of the detector that was evaluated.
    pub detector: String,
    /// The run's seed, which also seeds the bootstrap.
    pub seed: u64,
    /// Anything else that a reader should know, by name: method, mesh, input size.
    pub settings: BTreeMap<String, String>,
}

impl Run {
    /// The size at which the detector was scored, as text such as "800x800", if the settings give it.
    pub fn input(&self) -> Option<String> {
        input_in(&self.settings)
    }
}

/// Older files give only the longer side.
pub(crate) fn input_in(settings: &BTreeMap<String, String>) -> Option<String> {
    settings.get("input").cloned().or_else(|| Some(format!("{} pixels", settings.get("detector.size")?)))
}

/// One step of training.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LossPoint {
    /// The number of training views used so far, this step's included.
    pub views: usize,
    /// The mean loss over this step's views.
    pub loss: f32,
}

/// The results of a pattern with hard edges, as it would be printed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct HardEdged {
    /// Its measures.
    #[serde(flatten)]
    pub summary: Summary,
    /// Its gain over the control.
    pub ap_drop: ApDrop,
}

/// Everything that a run measured.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Results {
    format_version: u64,
    /// What was run.
    pub run: Run,
    /// What a reader should know of the run, such as what was inferred or left out.
    #[serde(default)]
    pub notes: Vec<String>,
    /// The results on all views. `None` if evaluation was skipped or no view holds a target.
    pub summary: Option<ByTexture<Summary>>,
    /// The optimised pattern's gain over the control.
    #[serde(default)]
    pub ap_drop: Option<ApDrop>,
    /// Each control alone, where the summary's control is the mean of several.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub controls: Vec<Summary>,
    /// The results of [`View::hard_edged`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hard_edged: Option<HardEdged>,
    /// What was looked for.
    pub rules: Rules,
    /// The results by pose.
    pub breakdowns: Breakdowns,
    /// The detection rates at score thresholds from 0.01 to 1. Empty where there is no summary.
    pub rates_by_threshold: ByTexture<Vec<RatesAtThreshold>>,
    /// The loss curve. Empty if training was skipped.
    pub losses: Vec<LossPoint>,
    /// The training views that gave a gradient. `None` where nothing was trained, or they were not counted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gradient_views: Option<usize>,
    /// The evaluation views in the order given, with the detections that the rules keep.
    pub views: Vec<View>,
}

impl Results {
    /// Applies the measuring rules to `views` and scores them. `losses` and `views` may be empty.
    ///
    /// # Errors
    /// If a class has no name, the views were shown with different sets of patterns, or a number is not finite.
    /// A detector that gives NaN must not pass for a fooled one.
    pub fn new(run: Run, rules: Rules, losses: Vec<LossPoint>, views: Vec<View>) -> Result<Self, Error> {
        let names = rules.class_names.len();
        if let Some(&class) = rules.kin.iter().chain([&rules.class]).find(|&&class| class >= names) {
            return Err(Error::UnknownClass { class, names });
        }
        if let Some(point) = losses.iter().find(|point| !point.loss.is_finite()) {
            return Err(Error::LossNotFinite { views: point.views });
        }
        if let Some(view) = views.iter().position(|view| !view.is_finite()) {
            return Err(Error::ViewNotFinite { view });
        }
        if let Some(view) = views.iter().position(|view| !view.is_like(&views[0])) {
            return Err(Error::UnlikeViews { view });
        }

        let views: Vec<View> = views.into_iter().map(|view| rules.apply(view)).collect();
        let all: Vec<&View> = views.iter().collect();
        let clean = trials(&all, Texture::Clean).concat();
        let score = |images| Scored::new(&[images], &clean, &rules, run.seed);
        let scored = Scored::textures(&all, &rules, run.seed);
        let gain = |pattern: &Scored| pattern.drop_from(&scored.as_ref()?.control);
        let controls = Some(trials(&all, Texture::Control)).filter(|controls| controls.len() > 1);
        let hard_edged = all
            .iter()
            .map(|view| Some(LabelledImage { targets: &view.targets, detections: view.hard_edged.as_ref()? }));
        let hard_edged = hard_edged.collect::<Option<_>>().and_then(score);
        Ok(Self {
            format_version: FORMAT_VERSION,
            summary: scored.as_ref().and_then(Scored::summaries),
            ap_drop: scored.as_ref().and_then(|scored| gain(&scored.optimized)),
            controls: controls.into_iter().flatten().filter_map(|images| score(images)?.summary()).collect(),
            hard_edged: hard_edged.and_then(|it| Some(HardEdged { summary: it.summary()?, ap_drop: gain(&it)? })),
            breakdowns: Breakdowns::new(&views, &rules, run.seed),
            rates_by_threshold: ByTexture::from_fn(|texture| rates_by_threshold(&all, texture, &rules)),
            run,
            notes: Vec::new(),
            rules,
            losses,
            gradient_views: None,
            views,
        })
    }

    /// The text of `results.json`.
    pub fn to_json(&self) -> Result<String, Error> {
        Ok(serde_json::to_string_pretty(self)?)
    }

    /// Reads the text of a `results.json`.
    ///
    /// # Errors
    /// If its version is not [`FORMAT_VERSION`], or it is not a results file.
    pub fn from_json(text: &str) -> Result<Self, Error> {
        stored::from_json(text)
    }
}
