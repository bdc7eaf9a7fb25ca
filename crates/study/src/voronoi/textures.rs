//! What a pattern on people is scored beside.

use camouflage_data::Scene;
use camouflage_render::{Filter, Size, to_rgb8};
use camouflage_voronoi::Pattern as Diagram;
use image::RgbImage;

use crate::{FreeTexels, Pattern, Result, Start, Textures};

/// The paper compares each pattern with this many untrained ones.
const CONTROLS: u64 = 3;
/// The least side of the hard-edged picture. Finer than any view, so that its steps do not show.
const HARD_EDGED_SIDE: usize = 1024;

/// The seed of a run's untrained pattern of this number. The first is where training starts.
pub(super) fn pattern_seed(run_seed: u64, number: u64) -> u64 {
    run_seed.wrapping_mul(CONTROLS).wrapping_add(number)
}

impl Textures {
    /// A texture for people, beside three untrained ones of its kind that follow from the run's seed.
    ///
    /// If it was drawn from a diagram, they are random diagrams with as many seeds and the same palette, and the
    /// diagram is also shown with hard edges. Otherwise they are random blocks.
    pub fn on_people(scene: &dyn Scene, optimized: RgbImage, diagram: Option<&Diagram>, seed: u64) -> Result<Self> {
        let size = Size { width: optimized.width() as usize, height: optimized.height() as usize };
        let control = |number| {
            let seed = pattern_seed(seed, number);
            let Some(like) = diagram else {
                return Ok(to_rgb8(&FreeTexels::new(scene, size, Filter::Area, Start::Grey, seed)?.control()?)?);
            };
            let random =
                Diagram::random(like.seeds().len(), like.palette().clone(), like.temperature(), like.edges(), seed);
            Ok(random?.soft_image(size.width, size.height)?)
        };
        let side = HARD_EDGED_SIDE.max(size.width);
        let hard_edged = diagram.map(|diagram| diagram.hard_image(side, side)).transpose()?;
        Ok(Self { controls: (0..CONTROLS).map(control).collect::<Result<_>>()?, optimized, hard_edged })
    }
}
