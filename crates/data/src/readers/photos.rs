//! A folder of photos as backgrounds. Each is read when a view needs it.

use std::iter::repeat;
use std::path::{Path, PathBuf};

use camouflage_render::{Picture, PixelRect, Size, check_image, read_rgb8};
use image::RgbImage;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::listing::{DEEPEST, distinct_photos, is_image, list_files, read_each, spread};
use super::resize;
use super::source::Source;
use crate::view_id::Split;
use crate::{Error, Result};

/// Photos are dealt out in this order, by name, so the splits share none.
const DEAL: [Split; 5] = [Split::Train, Split::Validation, Split::Test, Split::Train, Split::Train];
/// BG-20k's folders, and how each is dealt out. Its `train_denoise` repeats `train`.
const BG_20K: [(&str, &[Split]); 2] = [("train", &[Split::Train]), ("testval", &[Split::Validation, Split::Test])];
const FORMATS: &str = "JPEG, PNG, WebP, BMP or TIFF";
const FEWEST_PHOTOS: usize = 3;
/// Pixels for a palette come from at most this many photos.
const SAMPLED_PHOTOS: usize = 64;

/// Unlabelled photos, shared out among the splits.
#[derive(Debug)]
pub struct Photos {
    splits: [Vec<PathBuf>; 3],
    /// How many of the folder's photos are in a format that is not read, or copies in another format.
    left_out: usize,
}

impl Photos {
    /// Lists the photos of a folder, or of BG-20k, and checks their headers.
    pub fn open(folder: &Path) -> Result<Self> {
        let (photos, left_out) = deal(folder)?;
        read_each(&photos, |(path, _)| Ok(check_image(path)?))?;
        let count = photos.len();
        let mut splits: [Vec<PathBuf>; 3] = Default::default();
        for (path, split) in photos {
            splits[split as usize].push(path);
        }
        if splits.iter().any(Vec::is_empty) {
            let reason = format!("it holds {count} {FORMATS} files, and training, validation and test need one each");
            return Err(Error::Backgrounds { folder: folder.into(), reason });
        }
        Ok(Self { splits, left_out })
    }

    /// What was left out, to show to the user.
    pub fn notes(&self) -> Vec<String> {
        let note = format!("backgrounds left out as copies, or because their format is not read: {}", self.left_out);
        Vec::from_iter((self.left_out > 0).then_some(note))
    }

    /// The number of photos in a split.
    pub fn len(&self, split: Split) -> usize {
        self.splits[split as usize].len()
    }

    /// Each split's photos, in the order that they are drawn from.
    pub(crate) fn sources(&self) -> Vec<Source> {
        let photos = Split::ALL.into_iter().flat_map(|split| self.splits[split as usize].iter().zip(repeat(split)));
        photos.map(|(path, split)| Source::photo(Source::BACKGROUNDS, path, Some(split))).collect()
    }

    /// A random part of one of the split's photos, with the shape of `size` and scaled to it.
    pub fn draw(&self, split: Split, size: Size, rng: &mut impl Rng) -> Result<Picture> {
        size.check("the background")?;
        let photo = self.choose(split, rng)?;
        let (width, height) = photo.dimensions();
        let largest = size.fitted_into(Size { width: width as usize, height: height as usize });
        let share: f32 = rng.random_range(0.8..=1.0);
        let [across, down] = [largest.width, largest.height].map(|side| (side as f32 * share).ceil() as u32);
        let (left, top) = (rng.random_range(0..=width - across), rng.random_range(0..=height - down));
        let [left, top, right, bottom] = [left, top, left + across, top + down].map(|edge| edge as usize);
        Ok(resize::crop(&photo, PixelRect { left, top, right, bottom }, size))
    }

    /// The middle of a random one of the split's photos, cropped to the shape of `size` and scaled to it.
    pub fn centre_crop(&self, split: Split, size: Size, rng: &mut impl Rng) -> Result<Picture> {
        size.check("the background")?;
        Ok(resize::centre_crop(&self.choose(split, rng)?, size))
    }

    fn choose(&self, split: Split, rng: &mut impl Rng) -> Result<RgbImage> {
        Ok(read_rgb8(self.splits[split as usize].choose(rng).expect("every split has a photo"))?)
    }
}

/// The folder's photos, each with its split, and the number of those that were left out.
fn deal(folder: &Path) -> Result<(Vec<(PathBuf, Split)>, usize)> {
    let is_bg_20k = BG_20K.iter().all(|(name, _)| folder.join(name).is_dir());
    let parts = match is_bg_20k {
        true => BG_20K.map(|(name, order)| (folder.join(name), order)).to_vec(),
        false => vec![(folder.to_owned(), &DEAL[..])],
    };
    let (mut dealt, mut left_out) = (Vec::new(), 0);
    for (folder, order) in parts {
        let images = |depth| {
            let (mut photos, copies) = distinct_photos(&list_files(&folder, depth)?);
            let unread = photos.extract_if(.., |photo| !is_image(photo)).count();
            Ok::<_, Error>((photos, copies + unread))
        };
        // Beside a folder's own photos, sub-folders tend to hold thumbnails, masks and rejects.
        let own = images(1)?;
        let (photos, others) = if own.0.len() < FEWEST_PHOTOS { images(DEEPEST)? } else { own };
        dealt.extend(photos.into_iter().zip(order.iter().copied().cycle()));
        left_out += others;
    }
    Ok((dealt, left_out))
}

/// `count` pixels of one photo, or of up to 64 that are spread over a folder. The same files give the same pixels.
pub fn sample_pixels(folder_or_file: &Path, count: usize) -> Result<Vec<[u8; 3]>> {
    let (photos, _) = deal(folder_or_file)?;
    if photos.is_empty() {
        return Err(Error::file(folder_or_file, format!("it is not a {FORMATS} file, nor a folder that holds one")));
    }
    let chosen: Vec<_> = spread(photos.len(), SAMPLED_PHOTOS.min(count)).into_iter().enumerate().collect();
    let pixels = read_each(&chosen, |&(place, index)| {
        let photo = read_rgb8(&photos[index].0)?;
        let mut rng = ChaCha8Rng::seed_from_u64(place as u64);
        let pixel = |_| photo[(rng.random_range(0..photo.width()), rng.random_range(0..photo.height()))].0;
        Ok((place..count).step_by(chosen.len()).map(pixel).collect::<Vec<_>>())
    })?;
    Ok(pixels.concat())
}
