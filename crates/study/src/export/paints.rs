//! What an object wears, as files. All that is scored has been read from them.

use std::path::{Path, PathBuf};

use camouflage_data::Scene;
use camouflage_render::{Model, Size, encode_png, read_tile, to_rgb8, write_tile};
use camouflage_voronoi::{Palette, Pattern as Diagram};
use candle_core::Tensor;
use image::RgbImage;
use serde::{Deserialize, Serialize};

use crate::export::RunFolder;
use crate::methods::{Choice, Kind, Method, PatternConfig, TrainingConfig};
use crate::parts::{Pattern, Wrap};
use crate::score::Textures;
use crate::{Error, Result};

/// The size to which a texture is resampled if it is not in the model's atlas.
const RESAMPLED: Size = Size::square(2048);
/// The least side of the hard-edged picture. Finer than any view, so that its steps do not show.
const HARD_EDGED_SIDE: usize = 1024;

/// A paint that exists already: the `[paint]` table.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PaintFiles {
    /// An image, or for a car also FCA's `texture.npy`. By default, the `pattern` with soft edges.
    pub texture: Option<PathBuf>,
    /// On a car, that image is a tile of this width in metres, which repeats. Otherwise it is in the mesh's UVs.
    pub tile_m: Option<f64>,
    /// A `pattern.json`. On people it is also shown with hard edges.
    pub pattern: Option<PathBuf>,
    /// Other colours for that pattern and its controls.
    pub palette: Option<Palette>,
    /// Its controls. By default they are random cells like the pattern's, or else random blocks.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub controls: Vec<PathBuf>,
}

impl PaintFiles {
    /// A `pattern.json` by its extension, or else a texture.
    pub fn of(file: PathBuf) -> Self {
        match file.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
            true => Self { pattern: Some(file), ..Self::default() },
            false => Self { texture: Some(file), ..Self::default() },
        }
    }

    /// A flat pattern for a car: a `pattern.json`, or an image that repeats every `tile_m` metres, by default 2.
    pub fn wrapped(file: PathBuf, tile_m: Option<f64>) -> Self {
        let paint = Self::of(file);
        Self { tile_m: tile_m.or(paint.texture.as_ref().map(|_| Wrap::TILE_M.into())), ..paint }
    }

    /// Those that a run wrote into its folder.
    pub(crate) fn in_folder(folder: &Path) -> Self {
        let file = |name: &str| Some(folder.join(name)).filter(|file| file.is_file());
        let controls = (0..).map_while(|number| file(&control_name(number))).collect();
        Self { texture: file(RunFolder::TEXTURE), pattern: file(RunFolder::PATTERN), controls, ..Self::default() }
    }

    /// The texture that a run exported with this mesh, if it is one's.
    pub(crate) fn exported_with(mesh: &Path) -> Option<Self> {
        let texture = mesh.with_file_name(RunFolder::TEXTURE);
        (mesh.ends_with(Model::EXPORTED_MESH) && texture.is_file()).then(|| Self::of(texture))
    }

    pub(crate) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.texture.iter().chain(&self.pattern).chain(&self.controls)
    }

    /// The paint in the UV space of the choice's scene, and its cells if it has any.
    pub(crate) fn read(&self, choice: &Choice) -> Result<(RgbImage, Option<Diagram>)> {
        let Self { texture, pattern, palette, .. } = self;
        if let (Some(palette), None) = (palette, pattern) {
            return Err(Error::setting("paint.palette", "left out, since only a pattern.json has one", palette));
        }
        let texture = match (self.tile_m, texture, choice.scene.object()) {
            (None, ..) => texture.as_deref().map(|path| read_texture(choice.scene, path)).transpose()?,
            (Some(tile_m), Some(path), Some(model)) => {
                Some(to_rgb8(&model.bake_tile(RESAMPLED, &read_tile(path)?, tile_m as f32)?)?)
            }
            (Some(tile_m), ..) => {
                return Err(Error::setting("paint.tile_m", "left out, since only an image on a car has one", tile_m));
            }
        };
        let diagram = pattern.as_deref().map(Diagram::read).transpose()?;
        let diagram = diagram.map(|own| palette.clone().map(|palette| own.with_palette(palette)).unwrap_or(own));
        let texture = match (texture, &diagram) {
            (Some(texture), _) if palette.is_none() => texture,
            (texture, Some(diagram)) => {
                let like = like(choice, texture.as_ref(), Some(diagram));
                exported(choice.scene, &like.of_cells(diagram.clone())?.bake()?)?
            }
            (_, None) => return Err(Error::setting("paint.texture", "a file", "missing")),
        };
        Ok((texture, diagram))
    }

    /// A line on how its image is laid on the scene's object, unless the file itself says that.
    pub(crate) fn note(&self, scene: &dyn Scene) -> Option<String> {
        let texture = self.texture.as_deref().filter(|_| scene.object().is_some())?;
        let repeats = |tile_m| format!("the tile repeats every {tile_m} m over the car's sides, ends and top");
        self.tile_m.map(repeats).or_else(|| Model::doubt_about(texture))
    }

    /// An untrained pattern of the paint's kind, as far as its files tell that.
    pub(crate) fn untrained(&self, choice: &Choice) -> Result<Box<dyn Pattern>> {
        let (texture, diagram) = self.read(choice)?;
        like(choice, Some(&texture), diagram.as_ref()).pattern()
    }

    /// The paint beside its controls, which must have been written.
    pub(crate) fn textures(&self, choice: &Choice) -> Result<Textures> {
        let (optimized, diagram) = self.read(choice)?;
        let side = HARD_EDGED_SIDE.max(optimized.width() as usize);
        let hard_edged = diagram.filter(|_| choice.kind == Kind::Voronoi).map(|it| it.hard_image(side, side));
        let controls = self.controls.iter().map(|path| read_texture(choice.scene, path)).collect::<Result<_>>()?;
        Ok(Textures { controls, optimized, hard_edged: hard_edged.transpose()? })
    }

    /// Reads a texture into a model's atlas.
    pub fn import(model: &Model, texture: &Path) -> Result<Tensor> {
        Ok(model.import_texture(texture, RESAMPLED)?)
    }
}

/// The plainest method whose patterns are of the same kind as these.
fn like<'a>(choice: &Choice<'a>, texture: Option<&RgbImage>, diagram: Option<&Diagram>) -> Choice<'a> {
    let method = match (choice.kind, diagram) {
        (Kind::Vehicle, None) => Method::Adam,
        (Kind::Vehicle, Some(_)) => Method::Voronoi,
        (Kind::Voronoi, None) => Method::Pixels,
        (Kind::Voronoi, Some(_)) => Method::Recolour,
    };
    let cells = diagram.map_or_else(PatternConfig::default, |diagram| PatternConfig {
        palette: diagram.palette().clone(),
        seeds: diagram.seeds().len(),
        temperature: diagram.temperature(),
        edges: diagram.edges(),
        ..PatternConfig::default()
    });
    let size = texture.map_or(choice.size, |it| Size { width: it.width() as usize, height: it.height() as usize });
    Choice { training: TrainingConfig { method, ..TrainingConfig::default() }, cells, size, ..*choice }
}

fn read_texture(scene: &dyn Scene, path: &Path) -> Result<RgbImage> {
    Ok(match scene.object() {
        Some(model) => to_rgb8(&PaintFiles::import(&model, path)?)?,
        None => read_tile(path)?,
    })
}

/// A texture as its file would hold it.
pub(crate) fn exported(scene: &dyn Scene, texture: &Tensor) -> Result<RgbImage> {
    Ok(match scene.object() {
        Some(model) => to_rgb8(&model.bake(texture)?)?,
        None => to_rgb8(texture)?,
    })
}

/// The one rule for controls: they are the pattern's own.
pub(crate) fn controls_of(pattern: &dyn Pattern) -> Result<Vec<Tensor>> {
    Ok([vec![pattern.control()?], pattern.more_controls()?].concat())
}

fn control_name(number: usize) -> String {
    if number == 0 { "control.png".into() } else { format!("control-{}.png", number + 1) }
}

/// Writes `texture.png`, the controls, and the scene's object as a model that wears the texture.
pub(crate) fn write_paints(scene: &dyn Scene, texture: &Tensor, controls: &[Tensor], folder: &RunFolder) -> Result<()> {
    let object = scene.object();
    for (number, control) in controls.iter().enumerate() {
        let path = folder.path().join(control_name(number));
        match &object {
            Some(model) => model.export_texture(&path, control)?,
            None => write_tile(&path, &to_rgb8(control)?)?,
        }
    }
    Ok(match object {
        Some(model) => model.export(folder.path(), texture),
        None => write_tile(&folder.path().join(RunFolder::TEXTURE), &to_rgb8(texture)?),
    }?)
}

/// Writes all files of a trained pattern, and reads them back to be scored.
pub(crate) fn write_pattern(pattern: &dyn Pattern, choice: &Choice, folder: &RunFolder) -> Result<Textures> {
    write_paints(choice.scene, &pattern.bake()?, &controls_of(pattern)?, folder)?;
    if let Some(diagram) = pattern.diagram()? {
        let side_m = match choice.kind {
            Kind::Vehicle => Wrap::TILE_M,
            Kind::Voronoi => choice.scene.texels_per_metre(Size::square(1)).recip(),
        };
        folder.write(RunFolder::PATTERN, diagram.to_json())?;
        folder.write(RunFolder::PATTERN_SVG, diagram.to_svg((1000.0 * side_m).round().into())?)?;
    }
    let textures = PaintFiles::in_folder(folder.path()).textures(choice)?;
    if let Some(hard_edged) = &textures.hard_edged {
        folder.write(RunFolder::PATTERN_PNG, encode_png(hard_edged)?)?;
    }
    Ok(textures)
}
