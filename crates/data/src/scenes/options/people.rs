//! The options of the people scene.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::readers::ModelLabels;

/// Where the pattern goes on a person.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Placement {
    /// Tiled, in place of the clothes: experiment 2.
    Garment,
    /// Once, as a square inside each person's box: experiment 1.
    Patch,
}

/// How the pattern lies on a garment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fit {
    /// Flat in the picture, as in the paper.
    #[default]
    Flat,
    /// Around the body and in its light, as printed cloth does.
    Draped,
}

/// The people, and how they show the pattern. The default is the built-in figures, wearing it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PeopleOptions {
    /// A data set to use in place of the built-in figures: see [`Dataset`](crate::Dataset).
    pub data: Option<PathBuf>,
    /// Whether those photos have no labels, and take a detector's boxes.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub model_labelled: bool,
    /// Those boxes. A run keeps them in a file of their own.
    #[serde(skip)]
    pub model_labels: Option<Arc<ModelLabels>>,
    /// Its labels that take the pattern: see [`DatasetOptions::garments`](crate::DatasetOptions::garments).
    pub garments: Vec<String>,
    /// By default on the garments if they are labelled, and otherwise as a patch.
    pub placement: Option<Placement>,
    /// The mean side of a patch, as a share of the diagonal of the person's box. Thys et al. (2019) take 0.2.
    /// By default, each patch is drawn at 0.6 to 0.9 of the box's shorter side.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub patch_size: Option<f32>,
    /// The side of a tile on a garment. On photos and for flat cloth, a person is taken to be 1.7 m tall.
    pub tile_m: f32,
    /// How the pattern lies on a garment. A patch is always flat.
    pub cloth: Fit,
    /// Whether flat cloth keeps the folds and shadows of the clothes. Draped cloth always does.
    pub shading: bool,
    /// A folder of photos onto which each person is cut out: experiment 3.
    pub backgrounds: Option<PathBuf>,
}

impl Default for PeopleOptions {
    fn default() -> Self {
        Self {
            data: None,
            model_labelled: false,
            model_labels: None,
            garments: Vec::new(),
            placement: None,
            patch_size: None,
            tile_m: 0.4,
            cloth: Fit::Flat,
            shading: false,
            backgrounds: None,
        }
    }
}

impl PeopleOptions {
    /// Every file and folder that these options name.
    pub fn paths_mut(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        [&mut self.data, &mut self.backgrounds].into_iter().flatten()
    }
}
