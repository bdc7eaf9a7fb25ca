//! People who wear the pattern, or carry it as a patch: the scenes of the Voronoi paper.

mod patches;

use std::ops::RangeInclusive;
use std::sync::Arc;

use camouflage_metrics::Labelling;
use camouflage_render::{Cloth, Drape, Frame, Mask, Size, Swatch, Uv};
use rand::Rng;

use super::options::{Fit, Origin, PeopleOptions, Placement, SceneOptions};
use super::scene::{AFAR, Scene, View, check_camera};
use crate::generated::Figures;
use crate::readers::order::{photo_index, repeated_photo};
use crate::readers::{Dataset, DatasetOptions, LabelledPhoto, Photos, Source};
use crate::view_id::{Split, ViewId};
use crate::{Error, Result};

/// The longer side of a person's box is taken to be this long.
const PERSON_M: f32 = 1.7;
/// The side of a typical patch on such a person.
const PATCH_M: f32 = 0.45;
/// The diagonal of such a person's box.
const DIAGONAL_M: f32 = 1.8;
const PATCH_SIZES: RangeInclusive<f32> = 0.01..=1.0;
/// Changes of brightness over less than this are folds, and over more are the clothes' own colours.
const FOLD_M: f32 = 0.05;
const TILES_M: RangeInclusive<f32> = 0.05..=10.0;

/// Pictures of people, each with its own offset of the tiles or its own warp of the patches.
#[derive(Clone, Debug)]
pub struct PeopleScene {
    dataset: Option<Arc<Dataset>>,
    backgrounds: Option<Arc<Photos>>,
    placement: Placement,
    options: PeopleOptions,
    class: String,
    camera: Size,
    /// The factor by which the camera has stepped back, if it has.
    afar: Option<f32>,
}

impl PeopleScene {
    /// Opens and checks the files that `options` names. `class` is the data set's name for a person, and
    /// `side` the longer side of each view in pixels.
    pub fn new(options: &PeopleOptions, class: &str, side: usize) -> Result<Self> {
        Self::with_camera(options, class, Size::square(side))
    }

    /// The same for pictures of any shape. A data set's photos keep their own, and are scaled to fit inside `camera`.
    pub fn with_camera(options: &PeopleOptions, class: &str, camera: Size) -> Result<Self> {
        Self::with_labels(options, class, &[], camera)
    }

    /// The same for a data set that has other names for the `class`: see [`DatasetOptions::labels`].
    pub fn with_labels(options: &PeopleOptions, class: &str, labels: &[String], camera: Size) -> Result<Self> {
        let PeopleOptions { data, garments, placement, patch_size, tile_m, shading, backgrounds, .. } = options.clone();
        let refuse = |problem: &str| Err(Error::Setting(problem.into()));
        check_camera(camera)?;
        if !TILES_M.contains(&tile_m) {
            return refuse(&format!("a tile must be from {} to {} m, not {tile_m}", TILES_M.start(), TILES_M.end()));
        }
        if let Some(size) = patch_size.filter(|size| !PATCH_SIZES.contains(size)) {
            let (least, most) = PATCH_SIZES.into_inner();
            return refuse(&format!(
                "`scene.patch_size` must be from {least} to {most} of the box's diagonal, not {size}"
            ));
        }
        if (data.is_none() || options.model_labelled) && !garments.is_empty() {
            return refuse("garment labels belong to a labelled data set; give one as `scene.data`");
        }
        let wanted = DatasetOptions { class: class.into(), labels: labels.into(), garments };
        let dataset = data.map(|path| match (options.model_labelled, &options.model_labels) {
            (false, _) => Dataset::open(&path, &wanted),
            (true, Some(boxes)) => Dataset::model_labelled(&path, boxes),
            (true, None) => Err(Error::Setting("model-labelled photos need a detector's `model_labels`".into())),
        });
        let dataset = dataset.transpose()?;
        let has_masks = dataset.as_ref().is_none_or(Dataset::has_masks);
        let placement = placement.unwrap_or(if has_masks { Placement::Garment } else { Placement::Patch });
        if !has_masks && (placement == Placement::Garment || backgrounds.is_some()) {
            return refuse(
                "this data set has boxes but no masks, so `scene.placement` must be `patch`, \
                 without `scene.backgrounds`",
            );
        }
        if shading && placement == Placement::Patch {
            return refuse("a patch is flat; `scene.shading` needs `scene.placement` to be `garment`");
        }
        let backgrounds = backgrounds.as_deref().map(Photos::open).transpose()?.map(Arc::new);
        let (dataset, options) = (dataset.map(Arc::new), options.clone());
        Ok(Self { dataset, backgrounds, placement, options, class: wanted.names().join(","), camera, afar: None })
    }

    /// Where the pattern goes.
    pub fn placement(&self) -> Placement {
        self.placement
    }

    /// The side at which the pattern is printed: that of a tile, or of a typical patch.
    pub fn pattern_side_m(&self) -> f32 {
        match self.placement {
            Placement::Garment => self.options.tile_m,
            Placement::Patch => self.options.patch_size.map_or(PATCH_M, |share| share * DIAGONAL_M),
        }
    }

    fn is_draped(&self) -> bool {
        self.placement == Placement::Garment && self.options.cloth == Fit::Draped
    }

    /// With the swatches of draped garments, if their shape is known.
    fn photo(&self, id: ViewId) -> Result<(LabelledPhoto, Option<Vec<Swatch>>)> {
        let Some(dataset) = &self.dataset else {
            return Figures::shoot(id, self.camera, self.afar.unwrap_or(1.0), self.is_draped());
        };
        let empty = || Error::Setting(format!("the data set has no photo in its {} split", id.split));
        Ok((dataset.photo(id.split, photo_index(id, dataset.len(id.split)).ok_or_else(empty)?, self.camera)?, None))
    }
}

/// It has a stream of its own, so that flat and draped cloth get the same background.
fn drape_seed(id: ViewId) -> u64 {
    let mut rng = id.rng();
    rng.set_stream(2);
    rng.random()
}

impl Scene for PeopleScene {
    fn view(&self, id: ViewId, samples_per_axis: usize) -> Result<View> {
        let (LabelledPhoto { picture, objects, crowds, masks }, swatches) = self.photo(id)?;
        // The first stream makes the built-in figure.
        let rng = &mut id.rng();
        rng.set_stream(1);

        let person_px = objects.first().map(|person| person.width().max(person.height()).max(1.0));
        let mut frame = match (self.placement, masks.as_ref().zip(person_px)) {
            (Placement::Garment, Some((masks, person_px))) => {
                let (tile_m, offset) = (self.options.tile_m, Uv::new(rng.random(), rng.random()));
                if let Some(swatches) = swatches {
                    Frame::with_swatches(picture, &swatches, tile_m, offset, samples_per_axis)?
                } else {
                    let in_pixels = |length_m: f32| length_m * person_px / PERSON_M;
                    let drape = self.is_draped().then(|| Drape {
                        body: &masks.body,
                        metre_px: in_pixels(1.0),
                        seed: drape_seed(id),
                    });
                    let shading_px = (self.options.shading || self.is_draped()).then(|| in_pixels(FOLD_M));
                    let cloth = Cloth { tile_px: in_pixels(tile_m), offset, shading_px, drape };
                    Frame::with_cloth(&picture, &masks.garments, cloth, samples_per_axis)?
                }
            }
            (Placement::Garment, None) => Frame::new(picture, Vec::new())?,
            (Placement::Patch, _) => {
                let patches: Vec<_> =
                    objects.iter().filter_map(|&person| patches::draw(person, self.options.patch_size, rng)).collect();
                Frame::with_patches(&picture, &patches, samples_per_axis)?
            }
        };
        if let Some((backgrounds, masks)) = self.backgrounds.as_ref().zip(masks) {
            frame = frame.cut_out(&masks.body, &backgrounds.centre_crop(id.split, frame.size(), rng)?)?;
        }
        Ok(View { frame, targets: objects, crowds, pose: None })
    }

    fn distinct_views(&self, split: Split) -> Option<usize> {
        self.dataset.as_ref().map(|dataset| dataset.len(split))
    }

    fn repeats(&self, id: ViewId) -> Option<usize> {
        // A patch may stick out of its box, and somewhere else each time.
        let is_steady = self.backgrounds.is_none() && self.placement == Placement::Garment;
        repeated_photo(id, self.distinct_views(id.split)?).filter(|_| is_steady)
    }

    fn labelling(&self) -> Labelling {
        match self.backgrounds {
            Some(_) => Labelling::TargetsOnly,
            None => self.dataset.as_deref().map_or(Labelling::EmptyBackdrop, Dataset::labelling),
        }
    }

    fn paint_mask(&self, texture: Size) -> Result<Mask> {
        texture.check("the texture")?;
        Ok(Mask::filled(texture, true))
    }

    fn texels_per_metre(&self, texture: Size) -> f32 {
        (texture.area() as f32).sqrt() / self.pattern_side_m()
    }

    fn sources(&self) -> Vec<Source> {
        let photos = self.dataset.as_deref().into_iter().flat_map(Dataset::sources);
        photos.chain(self.backgrounds.as_deref().into_iter().flat_map(Photos::sources)).collect()
    }

    fn notes(&self) -> Vec<String> {
        let of_photos = self.dataset.iter().flat_map(|dataset| dataset.notes().to_vec());
        of_photos.chain(self.backgrounds.iter().flat_map(|photos| photos.notes())).collect()
    }

    fn from_afar(&self, factor: f32) -> Option<Box<dyn Scene>> {
        let afar = Some(self.afar.unwrap_or(1.0) * factor).filter(|afar| AFAR.contains(afar) && self.dataset.is_none());
        Some(Box::new(Self { afar: Some(afar?), ..self.clone() }))
    }

    fn origin(&self) -> Option<Origin> {
        let options = PeopleOptions { placement: Some(self.placement), ..self.options.clone() };
        let class = self.dataset.is_some().then(|| self.class.clone());
        self.afar.is_none().then_some(Origin { options: SceneOptions::People(options), camera: self.camera, class })
    }
}
