//! A folder of photos as backgrounds. Each is read when a view needs it.

use std::fs;
use std::path::{Path, PathBuf};

use camouflage_render::{Picture, check_image, read_rgb8};
use image::{ImageFormat, imageops};
use rand::Rng;
use rand::seq::IndexedRandom;

use crate::{Error, Result, Split};

/// Photos are dealt out in this order, by name, so the splits share none.
const DEAL: [Split; 5] = [Split::Train, Split::Validation, Split::Test, Split::Train, Split::Train];
const FEWEST_PHOTOS: usize = 3;

/// The photos of each split.
#[derive(Debug)]
pub(crate) struct Photos([Vec<PathBuf>; 3]);

impl Photos {
    /// Lists the folder's JPEG and PNG files, and checks their headers.
    pub fn open(folder: &Path) -> Result<Self> {
        let unusable = |reason: String| Error::Backgrounds { folder: folder.into(), reason };
        let mut paths = fs::read_dir(folder)
            .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>())
            .map_err(|error| unusable(error.to_string()))?;
        paths.retain(|path| is_photo(path));
        paths.sort();
        if paths.len() < FEWEST_PHOTOS {
            return Err(unusable(format!(
                "it holds {} JPEG or PNG files, and training, validation and test need one each",
                paths.len()
            )));
        }
        let mut splits: [Vec<PathBuf>; 3] = Default::default();
        for (path, &split) in paths.into_iter().zip(DEAL.iter().cycle()) {
            check_image(&path)?;
            splits[split as usize].push(path);
        }

        Ok(Self(splits))
    }

    /// A random square of one of the split's photos, `side` pixels wide.
    pub fn draw(&self, split: Split, side: usize, rng: &mut impl Rng) -> Result<Picture> {
        let photo = read_rgb8(self.0[split as usize].choose(rng).expect("every split has a photo"))?;
        let (width, height) = photo.dimensions();
        let crop = (width.min(height) as f32 * rng.random_range(0.8..=1.0)).ceil() as u32;
        let (left, top) = (rng.random_range(0..=width - crop), rng.random_range(0..=height - crop));
        let square = imageops::crop_imm(&photo, left, top, crop, crop);
        Ok(Picture::from(&imageops::resize(&*square, side as u32, side as u32, imageops::Triangle)))
    }
}

fn is_photo(path: &Path) -> bool {
    let hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    !hidden && path.is_file() && matches!(ImageFormat::from_path(path), Ok(ImageFormat::Jpeg | ImageFormat::Png))
}
