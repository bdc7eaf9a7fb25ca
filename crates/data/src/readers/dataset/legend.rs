//! What the pixels of a label image mean, and the masks that follow from them.

use std::path::Path;

use camouflage_render::Grid;
use image::GrayAlphaImage;

use super::entry::Labels;
use super::{Contents, Entry, Layout, label_png, people3d};
use crate::readers::listing::{read_each, spread};
use crate::{Error, Result};

/// At most this many label images are read when a data set is opened.
const SURVEYED: usize = 512;

/// What a label is used as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// Not the person.
    Background,
    /// The person, or something that they wear or carry that keeps its look.
    Body,
    /// Cloth that takes the pattern.
    Garment,
}

/// One of the labels that label images may hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MaskLabel {
    /// Its name. For 3DPeople, its hex colour and what that is known to mark.
    pub name: String,
    /// What it is used as.
    pub part: Part,
    /// Whether it occurs in the label images that were read on opening: up to 512, spread over the set.
    pub found: bool,
}

/// How a pixel names its label.
#[derive(Debug)]
pub(super) enum Coding {
    /// By its number.
    Numbers,
    /// By one of these colours, in the order of the labels.
    Colours(Vec<[u8; 3]>),
}

#[derive(Debug)]
pub(super) struct Legend {
    labels: Vec<MaskLabel>,
    coding: Coding,
}

/// The entries whose label images are read on opening.
pub(super) fn surveyed(entries: &[Entry]) -> Vec<(usize, &Path)> {
    let with_image = |index: usize| match &entries[index].labels {
        Labels::Image(file, _) => Some((index, file.as_path())),
        Labels::Boxes { .. } => None,
    };
    spread(entries.len(), SURVEYED).into_iter().filter_map(with_image).collect()
}

impl Legend {
    /// The first of the `names` is the background.
    pub fn new(names: Vec<String>, coding: Coding, is_garment: impl Fn(usize) -> bool) -> Self {
        let part = |label| match label {
            0 => Part::Background,
            _ if is_garment(label) => Part::Garment,
            _ => Part::Body,
        };
        let labels =
            names.into_iter().enumerate().map(|(label, name)| MaskLabel { name, part: part(label), found: false });
        Self { labels: labels.collect(), coding }
    }

    pub fn labels(&self) -> &[MaskLabel] {
        &self.labels
    }

    /// Reads a sample of the label images, to find the labels in use and the photos that show nobody.
    pub fn survey(mut self, layout: Layout, mut entries: Vec<Entry>) -> Result<Contents> {
        let presence = read_each(&surveyed(&entries), |&(index, file)| {
            let mut present = vec![false; self.labels.len()];
            self.read(file)?.cells().iter().for_each(|&label| present[usize::from(label)] = true);
            Ok((index, present))
        })?;
        let mut blank = 0;
        for (index, present) in presence {
            self.labels.iter_mut().zip(&present).for_each(|(label, present)| label.found |= present);
            if !present[1..].contains(&true) {
                entries[index].labels = Labels::NONE;
                blank += 1;
            }
        }
        let found: Vec<_> = self.labels[1..].iter().filter(|label| label.found).collect();
        if !found.is_empty() && found.iter().all(|label| label.part != Part::Garment) {
            let names = found.iter().map(|label| label.name.as_str()).collect::<Vec<_>>().join(", ");
            return Err(Error::Setting(format!(
                "no garment was found in the label images; choose with `scene.garments` among: {names}"
            )));
        }
        let contents = Contents { legend: Some(self), ..Contents::new(layout, entries) };
        Ok(contents.noting(blank, "photos left out because their label image is blank"))
    }

    /// The body and the garments, as two channels of 0 or 255.
    pub fn masks(&self, file: &Path) -> Result<GrayAlphaImage> {
        let channels = |label: &MaskLabel| match label.part {
            Part::Background => [0, 0],
            Part::Body => [255, 0],
            Part::Garment => [255, 255],
        };
        let channels: Vec<[u8; 2]> = self.labels.iter().map(channels).collect();
        let labels = self.read(file)?;
        let pixels: Vec<_> = labels.cells().iter().map(|&label| channels[usize::from(label)]).collect();
        let (width, height) = (labels.size().width as u32, labels.size().height as u32);
        Ok(GrayAlphaImage::from_raw(width, height, pixels.into_flattened()).expect("there are two bytes a pixel"))
    }

    /// Each pixel's place among the labels.
    fn read(&self, file: &Path) -> Result<Grid<u16>> {
        match &self.coding {
            Coding::Numbers => label_png::read_numbers(file, self.labels.len()),
            Coding::Colours(colours) => people3d::read_colours(file, colours),
        }
    }
}
