//! What a car or a person wears: a file's paint, and the controls of its kind.

use camouflage_data::{PeopleScene, Scene, VehicleScene};

use camouflage_render::{Filter, Size, read_rgb8, to_rgb8};
use camouflage_voronoi::Pattern as Diagram;

use image::RgbImage;

use crate::{Error, FreeTexels, PaintFiles, Pattern, PatternConfig, Result, Start, Textures, TrainingConfig};

/// The size to which a car's texture is resampled if it is not in the model's atlas.
const RESAMPLED: Size = Size::square(2048);

/// A scene of either kind, opened from [`SceneOptions`](crate::SceneOptions).
#[derive(Debug)]
pub enum AnyScene {
    /// A car.
    Car(Box<VehicleScene>),
    /// People.
    People(Box<PeopleScene>),
}

/// What [`PaintFiles`] hold.
pub(crate) struct Paint {
    pub texture: RgbImage,
    pub diagram: Option<Diagram>,
}

impl AnyScene {
    /// The source of views.
    pub fn views(&self) -> &dyn Scene {
        match self {
            Self::Car(car) => &**car,
            Self::People(people) => &**people,
        }
    }

    /// Reads the files into this scene's UV space.
    pub(crate) fn read(&self, files: &PaintFiles) -> Result<Paint> {
        let PaintFiles { texture, pattern, palette } = files;
        if let (Some(palette), None) = (palette, pattern) {
            return Err(Error::setting("paint.palette", "left out, since only a pattern.json has one", palette));
        }
        let nothing = || Error::setting("paint.texture", "a file", "missing");
        if let Self::Car(car) = self {
            if let Some(pattern) = pattern {
                return Err(Error::setting("paint.pattern", "left out for a car", pattern.display()));
            }
            let texture = car.model().import_texture(texture.as_deref().ok_or_else(nothing)?, RESAMPLED)?;
            return Ok(Paint { texture: to_rgb8(&texture)?, diagram: None });
        }

        let texture = texture.as_deref().map(read_rgb8).transpose()?;
        let Some(pattern) = pattern else { return Ok(Paint { texture: texture.ok_or_else(nothing)?, diagram: None }) };
        let diagram = Diagram::read(pattern)?;
        let diagram = palette.clone().map(|palette| diagram.with_palette(palette)).unwrap_or(diagram);
        let side = texture.as_ref().map_or(PatternConfig::default().texture_size, |image| image.width() as usize);
        let texture = match texture.filter(|_| palette.is_none()) {
            Some(texture) => texture,
            None => diagram.soft_image(side, side)?,
        };
        Ok(Paint { texture, diagram: Some(diagram) })
    }

    /// A paint of the usual size, which gives controls where there is no other.
    pub(crate) fn blank(&self) -> Paint {
        let side = match self {
            Self::Car(_) => TrainingConfig::default().texture_size,
            Self::People(_) => PatternConfig::default().texture_size,
        };
        Paint { texture: RgbImage::new(side as u32, side as u32), diagram: None }
    }

    /// The paint beside the controls that a run with this seed would have had.
    pub(crate) fn textures(&self, paint: &Paint, seed: u64) -> Result<Textures> {
        let (optimized, diagram) = (paint.texture.clone(), paint.diagram.as_ref());
        let size = Size { width: optimized.width() as usize, height: optimized.height() as usize };
        match self {
            Self::Car(car) => {
                let blocks = FreeTexels::new(&**car, size, Filter::Area, Start::Grey, seed)?.control()?;
                Ok(Textures { controls: vec![to_rgb8(&car.model().bake(&blocks)?)?], optimized, hard_edged: None })
            }
            Self::People(people) => Textures::on_people(&**people, optimized, diagram, seed),
        }
    }
}
