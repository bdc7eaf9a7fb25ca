//! Results as files: for programs, and as a page.

use std::fmt;

use camouflage_metrics::{ByTexture, DefenseResults, PhotoResults, Results};
use camouflage_render::encode_png;
use camouflage_report::{PhotoSample, Pictures, Sample, defense_table, html_page_with_defense, photo_page, text_table};
use image::RgbImage;

use crate::Result;
use crate::export::RunFolder;
use crate::score::PhotoPictures;

/// What a run or an evaluation found. It shows as its tables.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Outcome {
    /// The contents of `results.json`.
    pub results: Results,
    /// The first few evaluation views, exactly as the detector saw them.
    pub images: Vec<ByTexture<RgbImage>>,
    /// The paint that was scored, if it is at hand.
    pub texture: Option<RgbImage>,
    /// The contents of `defense.json`, if the detector was scored both without and with a defence.
    pub defense: Option<DefenseResults>,
}

impl Outcome {
    /// Writes the report, and last `results.json`, which marks the folder as finished.
    pub(crate) fn write(&self, folder: &RunFolder) -> Result<()> {
        let Self { results, images, texture, defense } = self;
        let sample = |(view, images): (usize, &ByTexture<RgbImage>)| {
            let (width_px, height_px) = images.clean.dimensions();
            Ok(Sample { view, width_px, height_px, pngs: ByTexture::try_from_fn(|it| encode_png(&images[it]))? })
        };
        // A data set's photos need not hold anything to find.
        let shown = images.iter().enumerate().filter(|&(view, _)| !results.views[view].targets.is_empty());
        let samples = shown.map(sample).collect::<Result<_>>()?;
        let pictures = Pictures { texture_png: texture.as_ref().map(encode_png).transpose()?, samples };
        folder.write(RunFolder::REPORT, html_page_with_defense(results, &pictures, defense.as_ref())?)?;
        if let Some(defense) = defense {
            folder.write(RunFolder::DEFENSE, defense.to_json()?)?;
        }
        folder.write(RunFolder::RESULTS, results.to_json()?)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let table = text_table(&self.results);
        match &self.defense {
            Some(results) => write!(formatter, "With {}:\n{table}\n\n{}", results.defense, defense_table(results)),
            None => formatter.write_str(&table),
        }
    }
}

pub(crate) fn write_photo_results(results: &PhotoResults, pictures: &PhotoPictures, folder: &RunFolder) -> Result<()> {
    let mut samples = Vec::new();
    for (&index, (image, size_px)) in pictures {
        samples.push(PhotoSample { photo: &results.photos[index], size_px: *size_px, png: encode_png(image)? });
    }
    folder.write(RunFolder::REPORT, photo_page(results, samples)?)?;
    folder.write(RunFolder::PHOTOS, results.to_json()?)
}
