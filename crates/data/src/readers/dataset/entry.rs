//! One photo on disk with its labels, and how the two are lined up.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use camouflage_metrics::{PixelBox, Target};
use camouflage_render::{ImageHeader, PixelRect, Size, read_rgb8};
use image::metadata::Orientation;
use image::{DynamicImage, GrayAlphaImage};

use super::coco_json::{FRACTIONS_CURE, are_fractions};
use super::legend::Legend;
use super::splits;
use crate::readers::photo::{LabelledPhoto, PersonMasks};
use crate::readers::resize;
use crate::readers::source::Source;
use crate::view_id::Split;
use crate::{Error, Result};

const WHOLE: PixelBox = PixelBox { left: 0.0, top: 0.0, right: 1.0, bottom: 1.0 };
/// Tools let a box spill a little over the photo's edge. With less of it inside, its numbers may mean something else.
const LEAST_INSIDE: f32 = 0.9;

/// A labelled photo that has not been read yet.
#[derive(Clone, Debug)]
pub struct Entry {
    /// Where it is below the data set's folder.
    pub path: PathBuf,
    /// Its size in the file, once upright.
    pub size: Size,
    file: PathBuf,
    /// The file that labels this photo alone, if there is one.
    label_file: Option<PathBuf>,
    /// The split that the data set itself puts it in.
    pub(super) split: Option<Split>,
    /// The number of the person shown, where the layout tells.
    pub(super) subject: Option<u32>,
    pub(super) labels: Labels,
    /// The objects of every class, in fractions of the photo, where the layout numbers its classes.
    pub(super) numbered: Vec<Target>,
    /// What was left out or assumed, once for each time. The data set counts them.
    pub(super) remarks: Vec<&'static str>,
}

#[derive(Clone, Debug)]
pub(super) enum Labels {
    /// In fractions of the upright photo's width and height.
    Boxes { objects: Vec<PixelBox>, crowds: Vec<PixelBox> },
    /// A label image, and what turns it upright.
    Image(PathBuf, Orientation),
}

impl Labels {
    pub const NONE: Self = Self::Boxes { objects: Vec::new(), crowds: Vec::new() };
}

impl Entry {
    /// A photo whose `objects` and `crowds` are in the pixels of a `frame`, by default its own upright size.
    pub(super) fn with_boxes(root: &Path, file: &Path, frame: Option<Size>, boxes: [&[PixelBox]; 2]) -> Result<Self> {
        let header = ImageHeader::read(file)?;
        if boxes.concat().into_iter().any(|bounds| are_fractions([bounds])) {
            return Err(Error::file(
                file,
                format!("some of its labels lie within two pixels of its corner. {FRACTIONS_CURE}"),
            ));
        }
        let frame = frame.unwrap_or(header.size);
        let turn = turn_of_labels(file, header, frame)?;
        let [objects, crowds] =
            boxes.map(|boxes| boxes.iter().map(|&bounds| turned(fractions(bounds, frame), turn)).collect());
        let mut entry = Self::new(root, file, header, Labels::Boxes { objects, crowds });
        if turn != Orientation::NoTransforms {
            entry.remarks.push("photos whose labels were drawn before they were turned upright, and turn with them");
        } else if frame != header.size {
            entry.remarks.push("photos whose labels were made for another size, and are scaled to them");
        }
        Ok(entry)
    }

    /// A photo whose `objects` are in fractions of its upright width and height.
    pub(super) fn with_fractions(root: &Path, file: &Path, objects: Vec<PixelBox>) -> Result<Self> {
        Ok(Self::new(root, file, ImageHeader::read(file)?, Labels::Boxes { objects, crowds: Vec::new() }))
    }

    /// A photo with a label for each pixel in a second image.
    pub(super) fn with_image(root: &Path, file: &Path, labels: &Path) -> Result<Self> {
        let header = ImageHeader::read(file)?;
        let turn = turn_of_labels(file, header, ImageHeader::read(labels)?.turned_size())?;
        Ok(Self::new(root, file, header, Labels::Image(labels.into(), turn)).labelled_by(Some(labels)))
    }

    fn new(root: &Path, file: &Path, header: ImageHeader, mut labels: Labels) -> Self {
        let mut remarks = Vec::new();
        if let Labels::Boxes { objects, .. } = &mut labels {
            // No detector can find such a box, so it would pass for a hidden object.
            let empty = objects.extract_if(.., |unit| unit.intersection(WHOLE).area() <= 0.0);
            remarks.extend(empty.map(|_| "boxes left out because they have no area inside their photo"));
            let mut seen = HashSet::new();
            remarks.extend(
                objects.extract_if(.., |unit| !seen.insert(unit.to_bits())).map(|_| "repeated boxes, left out"),
            );
            let spilling = objects.iter().filter(|unit| unit.intersection(WHOLE).area() < LEAST_INSIDE * unit.area());
            remarks.extend(spilling.map(|_| "boxes that reach far beyond their photo, and may be in another format"));
        }
        let path = file.strip_prefix(root).unwrap_or(file).to_owned();
        let split = path.parent().and_then(splits::named_by);
        let (size, numbered) = (header.size, Vec::new());
        Self { path, size, file: file.into(), label_file: None, split, subject: None, labels, numbered, remarks }
    }

    pub(super) fn labelled_by(self, file: Option<&Path>) -> Self {
        Self { label_file: file.map(Path::to_owned), ..self }
    }

    /// The photo, then its own label file.
    pub(super) fn sources(&self, split: Option<Split>) -> impl Iterator<Item = Source> {
        let labels = self.label_file.as_ref().map(|file| Source::file(Source::DATA, file, split));
        [Source::photo(Source::DATA, &self.file, split)].into_iter().chain(labels)
    }

    /// The split that the data set itself puts it in, if any.
    pub fn own_split(&self) -> Option<Split> {
        self.split
    }

    /// Its objects of all the [numbered classes](crate::Dataset::numbered_classes), in its own pixels.
    pub fn numbered_objects(&self) -> Vec<Target> {
        let (across, down) = (self.size.width as f32, self.size.height as f32);
        self.numbered.iter().map(|&it| Target { bounds: times(it.bounds, across, down), ..it }).collect()
    }

    /// How many objects and crowds its labels list.
    pub(super) fn counts(&self) -> [usize; 2] {
        match &self.labels {
            Labels::Boxes { objects, crowds } => [objects.len(), crowds.len()],
            Labels::Image(..) => [1, 0],
        }
    }

    /// Whether it is known to show no object.
    pub fn is_empty(&self) -> bool {
        matches!(&self.labels, Labels::Boxes { objects, .. } if objects.is_empty())
    }

    pub(super) fn load(&self, legend: Option<&Legend>, frame: Size) -> Result<LabelledPhoto> {
        let size = self.size.fitted_into(frame);
        let in_pixels =
            |boxes: &[PixelBox]| boxes.iter().map(|&unit| times(unit, size.width as f32, size.height as f32)).collect();

        let picture = resize::stretch(&read_rgb8(&self.file)?, size);
        Ok(match &self.labels {
            Labels::Boxes { objects, crowds } => {
                LabelledPhoto { picture, objects: in_pixels(objects), crowds: in_pixels(crowds), masks: None }
            }
            Labels::Image(file, turn) => {
                let mut masks = DynamicImage::from(legend.expect("label images have a legend").masks(file)?);
                masks.apply_orientation(*turn);
                let masks = masks.into_luma_alpha8();
                let [body, garments] = resize::coverage(&masks, size);
                let objects = in_pixels(body_box(&masks).as_slice());
                LabelledPhoto { picture, objects, crowds: Vec::new(), masks: Some(PersonMasks { body, garments }) }
            }
        })
    }
}

/// What turns upright the labels that were drawn on an image of the size `frame`.
///
/// Most tools show a photo upright, but some ignore its EXIF orientation. Their labels have the stored shape.
/// Labels of the right shape fit a photo that was resized afterwards.
fn turn_of_labels(file: &Path, header: ImageHeader, frame: Size) -> Result<Orientation> {
    let aspect = |size: Size| size.width as f64 / size.height as f64;
    let fits = |size: Size| (aspect(size) / aspect(frame) - 1.0).abs() < 0.01;
    if fits(header.size) {
        Ok(Orientation::NoTransforms)
    } else if fits(header.turned_size()) {
        Ok(header.orientation)
    } else {
        let [photo, labels] = [header.size, frame].map(|Size { width, height }| format!("{width}x{height}"));
        Err(Error::file(
            file,
            format!("it is {photo}, but its labels were made for {labels}; use the photo that was labelled"),
        ))
    }
}

/// Turns a box in the unit square. Only quarter turns change a photo's shape, so only they can be told.
fn turned(unit: PixelBox, turn: Orientation) -> PixelBox {
    let PixelBox { left, top, right, bottom } = unit;
    let [left, top, right, bottom] = match turn {
        Orientation::Rotate90 => [1.0 - bottom, left, 1.0 - top, right],
        Orientation::Rotate270 => [top, 1.0 - right, bottom, 1.0 - left],
        Orientation::Rotate90FlipH => [top, left, bottom, right],
        Orientation::Rotate270FlipH => [1.0 - bottom, 1.0 - right, 1.0 - top, 1.0 - left],
        _ => return unit,
    };
    PixelBox { left, top, right, bottom }
}

fn times(PixelBox { left, top, right, bottom }: PixelBox, across: f32, down: f32) -> PixelBox {
    PixelBox { left: left * across, top: top * down, right: right * across, bottom: bottom * down }
}

fn fractions(bounds: PixelBox, frame: Size) -> PixelBox {
    times(bounds, 1.0 / frame.width as f32, 1.0 / frame.height as f32)
}

/// The box around the first mask, in fractions of the image.
fn body_box(masks: &GrayAlphaImage) -> Option<PixelBox> {
    let frame = Size { width: masks.width() as usize, height: masks.height() as usize };
    let ends = masks.as_chunks::<2>().0.chunks(frame.width).enumerate().filter_map(|(y, row)| {
        Some(
            [row.iter().position(|[body, _]| *body > 0)?, row.iter().rposition(|[body, _]| *body > 0)?].map(|x| (x, y)),
        )
    });
    let PixelRect { left, top, right, bottom } = PixelRect::around(ends.flatten())?;
    let [left, top, right, bottom] = [left, top, right, bottom].map(|edge| edge as f32);
    Some(fractions(PixelBox { left, top, right, bottom }, frame))
}
