//! Scoring photos of a printed object, grouped by their folders: the vehicle paper's section 4.3.

mod results;

use std::collections::{BTreeMap, HashMap};

use camouflage_data::{Dataset, DatasetOptions};
use camouflage_detect::{Detector, SIZES};
use camouflage_metrics::{Detection, LabelledImage, PixelBox, Target};
use camouflage_render::to_rgb8;
use image::RgbImage;
use sha2::{Digest, Sha256};

use self::results::group_of;
pub use self::results::{AllClasses, Photo, PhotoGroup, PhotoResults, PhotosConfig};
use crate::evaluation::{Shown, detect_views};
use crate::exhibit::current_folder;
use crate::settings::within;
use crate::{DetectorConfig, OnProgress, Result};

/// Each group's first photos with an object keep their pictures, whatever their scores, up to so many in all.
const PICTURED_IN_GROUP: usize = 3;
const PICTURED: usize = 30;

/// Labelled photos on disk. Each is read when it is scored, and let go.
pub struct PhotoSet {
    config: PhotosConfig,
    dataset: Dataset,
}

/// What a detector made of a [`PhotoSet`].
pub struct PhotoOutcome {
    /// The contents of `photos.json`.
    pub results: PhotoResults,
    /// A few photos as the detector saw them, each with its size in its file, by their place in the results.
    pub pictures: BTreeMap<usize, (RgbImage, [u32; 2])>,
}

impl PhotoSet {
    /// Reads the labels, and checks every photo's header.
    pub fn open(config: PhotosConfig) -> Result<Self> {
        within("detector.size", config.detector.size, SIZES)?;
        let options = DatasetOptions { class: config.detector.class.clone(), ..DatasetOptions::default() };
        Ok(Self { dataset: Dataset::open(&config.photos.data, &options)?, config })
    }

    /// What was left out or assumed, a line each, to show to the user.
    pub fn notes(&self) -> &[String] {
        self.dataset.notes()
    }

    /// Shows each photo to the detector that `settings` name.
    pub fn score(
        &self,
        settings: &DetectorConfig,
        detector: &dyn Detector,
        on_progress: OnProgress,
    ) -> Result<PhotoOutcome> {
        let mut config = self.config.clone();
        config.detector = settings.clone();
        config.detector.anchor_path(&current_folder()?);
        let rules = settings.rules(detector, config.photos.labelling)?;
        let (entries, pictured) = (self.dataset.entries(), self.pictured());

        let scored = detect_views(detector, 0..entries.len(), on_progress, |index| {
            let (entry, photo) = (&entries[index], self.dataset.entry_photo(index, settings.size)?);
            let image = to_rgb8(&photo.picture.into_tensor()?)?;
            let size = [entry.size.width as u32, entry.size.height as u32];
            let (across, down) = (size[0] as f32 / image.width() as f32, size[1] as f32 / image.height() as f32);
            let in_file = move |PixelBox { left, top, right, bottom }| PixelBox {
                left: left * across,
                top: top * down,
                right: right * across,
                bottom: bottom * down,
            };
            let target = |crowd| move |bounds| Target { class: rules.class, bounds: in_file(bounds), crowd };
            let objects = photo.objects.into_iter().map(target(false));
            let targets: Vec<_> = objects.chain(photo.crowds.into_iter().map(target(true))).collect();

            let edges = targets.iter().flat_map(|target| target.bounds.to_coco()).flat_map(f32::to_le_bytes);
            let hash = Sha256::new_with_prefix(image.as_raw()).chain_update(Vec::from_iter(edges)).finalize();
            let (picture, rules) = (pictured.contains(&index).then(|| (image.clone(), size)), &rules);
            Ok(Shown::new(vec![image], move |found| {
                let found = found.into_iter().flatten().map(|it| Detection { bounds: in_file(it.bounds), ..it });
                let kept = rules.kept(LabelledImage { targets: &targets, detections: &Vec::from_iter(found) });
                Ok((Photo::new(&entry.path.to_string_lossy(), targets, kept), hash, picture))
            }))
        })?;

        let (mut photos, mut hasher, mut pictures) = (Vec::new(), Sha256::new(), BTreeMap::new());
        for (photo, hash, picture) in scored {
            pictures.extend(picture.map(|picture| (photos.len(), picture)));
            photos.push(photo);
            hasher.update(hash);
        }
        config.photos.sha256 = Some(format!("{:x}", hasher.finalize()));
        Ok(PhotoOutcome { results: PhotoResults::new("Photos", &config, rules, photos)?, pictures })
    }

    /// Every group's first photo comes before any group's second.
    fn pictured(&self) -> Vec<usize> {
        let (mut counts, mut ranked) = (HashMap::new(), Vec::new());
        for (index, entry) in self.dataset.entries().iter().enumerate().filter(|(_, entry)| !entry.is_empty()) {
            let count = counts.entry(group_of(&entry.path.to_string_lossy())).or_insert(0);
            ranked.extend((*count < PICTURED_IN_GROUP).then_some((*count, index)));
            *count += 1;
        }
        ranked.sort_unstable();
        ranked.into_iter().take(PICTURED).map(|(_, index)| index).collect()
    }
}
