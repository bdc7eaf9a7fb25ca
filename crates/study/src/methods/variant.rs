//! A method of the user's own: a built-in one with some parts replaced.

use std::fmt;
use std::sync::Arc;

use camouflage_data::Scene;
use camouflage_detect::Executor;
use camouflage_metrics::Rules;
use serde::{Deserialize, Serialize};

use crate::hashes::{hash_file, short_hash};
use crate::methods::Choice;
use crate::parts::{Calibration, Combination, Objective, Pattern, Recipe};
use crate::{Error, Result};

/// What the parts of a [`Variant`] are made for: one training.
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Basis<'a> {
    /// The source of its views.
    pub scene: &'a dyn Scene,
    /// The class to hide and its kin, by the detector's numbers.
    pub rules: &'a Rules,
    /// Any randomness must follow from it.
    pub seed: u64,
}

type Make<Part> = Option<Arc<dyn Fn(Basis) -> Result<Box<Part>> + Send + Sync>>;

/// Parts of your own, in place of those that a run's settings choose. Each is made anew for each training.
///
/// Give it to [`StudyFile::add_variant`](crate::StudyFile::add_variant) for a row in a study, or to
/// [`Study::with_variant`](crate::Study::with_variant) for one run.
///
/// ```
/// use camouflage_study::{Kind, Mean, StudyFile, Variant};
///
/// let mut study = StudyFile::preset(Kind::Vehicle, "laptop")?;
/// study.add_variant(Variant::new("ngc-mean").combination(|_| Ok(Mean)), "paper")?;
/// # Ok::<(), camouflage_study::Error>(())
/// ```
#[derive(Clone)]
pub struct Variant {
    pub(crate) name: String,
    revision: Option<String>,
    pattern: Make<dyn Pattern>,
    objective: Make<dyn Objective>,
    calibration: Make<dyn Calibration>,
    combination: Make<dyn Combination>,
}

impl Variant {
    /// One that replaces nothing yet. The name heads its row and names its folders, so it takes only
    /// a-z, 0-9, `-` and `_`.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), revision: None, pattern: None, objective: None, calibration: None, combination: None }
    }

    /// Stored work is reused only under the same name and revision. By default the revision is a hash of the
    /// running program, so that changed code is trained again.
    ///
    /// Set it to keep the work across builds, or if the parts depend on more than code, such as an argument.
    /// It must then change whenever they do.
    pub fn revision(self, revision: impl ToString) -> Self {
        Self { revision: Some(revision.to_string()), ..self }
    }

    /// Replaces the pattern, which then brings its own control.
    pub fn pattern<P: Pattern + 'static>(self, make: impl Fn(Basis) -> Result<P> + Send + Sync + 'static) -> Self {
        Self { pattern: Some(Arc::new(move |basis| Ok(Box::new(make(basis)?)))), ..self }
    }

    /// Replaces the loss.
    pub fn objective<O: Objective + 'static>(self, make: impl Fn(Basis) -> Result<O> + Send + Sync + 'static) -> Self {
        Self { objective: Some(Arc::new(move |basis| Ok(Box::new(make(basis)?)))), ..self }
    }

    /// Replaces what is done to each view's gradient.
    pub fn calibration<C: Calibration + 'static>(
        self,
        make: impl Fn(Basis) -> Result<C> + Send + Sync + 'static,
    ) -> Self {
        Self { calibration: Some(Arc::new(move |basis| Ok(Box::new(make(basis)?)))), ..self }
    }

    /// Replaces how a batch's gradients become one. It gets them [`Normalized`](crate::Normalized) if the built-in one does.
    pub fn combination<C: Combination + 'static>(
        self,
        make: impl Fn(Basis) -> Result<C> + Send + Sync + 'static,
    ) -> Self {
        Self { combination: Some(Arc::new(move |basis| Ok(Box::new(make(basis)?)))), ..self }
    }

    /// The same with its name checked and its revision decided.
    pub(crate) fn pinned(self) -> Result<Self> {
        if !is_plain_name(&self.name) {
            return Err(Error::setting("variant.name", "made of a-z, 0-9, - and _", format!("{:?}", self.name)));
        }
        Ok(if self.revision.is_some() { self } else { self.revision(program_hash()?) })
    }

    pub(crate) fn record(&self) -> VariantRecord {
        VariantRecord { name: self.name.clone(), revision: self.revision.clone().unwrap_or_default() }
    }

    pub(crate) fn has_pattern(&self) -> bool {
        self.pattern.is_some()
    }

    pub(crate) fn has_combination(&self) -> bool {
        self.combination.is_some()
    }

    /// Its own pattern, or else the method's.
    pub(crate) fn make_pattern(&self, choice: &Choice, rules: &Rules) -> Result<Box<dyn Pattern>> {
        let basis = Basis { scene: choice.scene, rules, seed: choice.seed };
        self.pattern.as_ref().map_or_else(|| choice.pattern(), |make| make(basis))
    }

    /// Its own parts, and the method's for the rest.
    pub(crate) fn recipe(&self, choice: &Choice, rules: &Rules, executor: &Executor) -> Result<Recipe> {
        let (recipe, basis) =
            (choice.recipe(rules, executor)?, Basis { scene: choice.scene, rules, seed: choice.seed });
        Ok(Recipe {
            pattern: self.pattern.as_ref().map_or(Ok(recipe.pattern), |make| make(basis))?,
            objective: self.objective.as_ref().map_or(Ok(recipe.objective), |make| make(basis))?,
            calibration: self.calibration.as_ref().map_or(Ok(recipe.calibration), |make| make(basis))?,
            combination: match &self.combination {
                Some(make) => choice.normalized(make(basis)?),
                None => recipe.combination,
            },
        })
    }
}

/// The `[variant]` table of a run that had a [`Variant`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct VariantRecord {
    /// Its name.
    pub name: String,
    /// See [`Variant::revision`].
    pub revision: String,
}

/// What stands for the revision of a user's code: a hash of the running program.
pub(crate) fn program_hash() -> Result<String> {
    let program = std::env::current_exe().map_err(|error| Error::input("this program's file".as_ref(), error))?;
    hash_file(&program).map(short_hash)
}

impl fmt::Debug for Variant {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let Self { name, revision, .. } = self;
        formatter.debug_struct("Variant").field("name", name).field("revision", revision).finish_non_exhaustive()
    }
}

/// Whether it can name a file on any system.
pub(crate) fn is_plain_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|letter| matches!(letter, 'a'..='z' | '0'..='9' | '-' | '_'))
}
