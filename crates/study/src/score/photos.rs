//! Scoring photos of a printed object: the vehicle paper's section 4.3.

use std::collections::{BTreeMap, HashMap};

use camouflage_data::{Dataset, LabelledPhoto, Scene, Split, View, ViewId};
use camouflage_detect::Detector;
use camouflage_metrics::{LabelledImage, Photo, PixelBox, Rules};
use camouflage_render::{Frame, Mask, Size};
use image::RgbImage;

use crate::Result;
use crate::progress::OnProgress;
use crate::score::{Evaluation, Shown};

/// Each group's first photos with an object keep their pictures, whatever their scores, up to so many in all.
const PICTURED_IN_GROUP: usize = 3;
const PICTURED: usize = 30;
/// The longest side of such a picture.
const PICTURE_SIDE: usize = 800;

/// A few photos for the report, each with its size in its file, by their place in the set.
pub(crate) type PhotoPictures = BTreeMap<usize, (RgbImage, [u32; 2])>;

/// All photos of a data set, whatever their split, as views without paint.
pub(crate) struct PhotoSet {
    pub dataset: Dataset,
    /// Without one, a detector gets each photo as it is in its file.
    pub longer_side: Option<usize>,
}

impl Scene for PhotoSet {
    fn view(&self, id: ViewId, _: usize) -> camouflage_data::Result<View> {
        let own = self.dataset.entries()[id.index].size;
        let frame = self.longer_side.map_or(own, Size::square);
        let LabelledPhoto { picture, objects, crowds, .. } = self.dataset.entry_photo(id.index, frame)?;
        Ok(View { frame: Frame::new(picture, Vec::new())?, targets: objects, crowds, pose: None })
    }

    fn paint_mask(&self, texture: Size) -> camouflage_data::Result<Mask> {
        Ok(Mask::filled(texture, false))
    }

    fn texels_per_metre(&self, _: Size) -> f32 {
        0.0
    }
}

impl PhotoSet {
    /// Each photo's labels and the detections that the rules keep, in the pixels of its file.
    pub fn score(
        &self,
        detector: &dyn Detector,
        rules: &Rules,
        on_progress: OnProgress,
    ) -> Result<(Vec<Photo>, PhotoPictures)> {
        let (entries, pictured) = (self.dataset.entries(), self.pictured());
        let keep = |Shown { index, mut targets, mut images, detections, .. }| {
            let (entry, image, mut detections) = (&entries[index], images.remove(0), detections.concat());
            let size = [entry.size.width as u32, entry.size.height as u32];
            let (across, down) = (size[0] as f32 / image.width() as f32, size[1] as f32 / image.height() as f32);
            let boxes =
                targets.iter_mut().map(|it| &mut it.bounds).chain(detections.iter_mut().map(|it| &mut it.bounds));
            for PixelBox { left, top, right, bottom } in boxes {
                (*left, *top, *right, *bottom) = (*left * across, *top * down, *right * across, *bottom * down);
            }
            let kept = rules.kept(LabelledImage { targets: &targets, detections: &detections });
            let picture = pictured.contains(&index).then(|| (index, (for_report(image), size)));
            Ok((Photo::new(&entry.path.to_string_lossy(), targets, kept), picture))
        };
        let (detector, class, views) = (Some(detector), rules.class, entries.len());
        let all = Evaluation { scene: self, detector, class, seed: 0, split: Split::Test, views };
        let (photos, pictures): (_, Vec<_>) = all.score(0..views, |_| [None], on_progress, keep)?.into_iter().unzip();
        Ok((photos, pictures.into_iter().flatten().collect()))
    }

    /// Every group's first photo comes before any group's second.
    fn pictured(&self) -> Vec<usize> {
        let (mut counts, mut ranked) = (HashMap::new(), Vec::new());
        for (index, entry) in self.dataset.entries().iter().enumerate().filter(|(_, entry)| !entry.is_empty()) {
            let count = counts.entry(Photo::group_of(&entry.path.to_string_lossy())).or_insert(0);
            ranked.extend((*count < PICTURED_IN_GROUP).then_some((*count, index)));
            *count += 1;
        }
        ranked.sort_unstable();
        ranked.into_iter().take(PICTURED).map(|(_, index)| index).collect()
    }
}

fn for_report(image: RgbImage) -> RgbImage {
    let size = Size { width: image.width() as usize, height: image.height() as usize };
    let Size { width, height } = size.fitted_into(Size::square(PICTURE_SIDE));
    if width < size.width { image::imageops::thumbnail(&image, width as u32, height as u32) } else { image }
}
