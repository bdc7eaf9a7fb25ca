//! A picture with its labels: what data sets and the built-in figures give to a scene.

use camouflage_metrics::PixelBox;
use camouflage_render::{Grid, Picture};

/// A picture, and where the objects of one class are in it.
#[derive(Clone, Debug)]
pub struct LabelledPhoto {
    /// The picture, upright.
    pub picture: Picture,
    /// The box of each object, in the picture's pixels.
    pub objects: Vec<PixelBox>,
    /// Regions of many unlabelled objects, in which a detection is neither right nor wrong.
    pub crowds: Vec<PixelBox>,
    /// The outline of the first object, where that is a person whose garments are labelled.
    pub masks: Option<PersonMasks>,
}

/// The share of each pixel, from 0 to 1, that shows one person. Both have the picture's size.
#[derive(Clone, Debug)]
pub struct PersonMasks {
    /// The whole person, with all that they wear and carry.
    pub body: Grid<f32>,
    /// The clothes that take the pattern.
    pub garments: Grid<f32>,
}
