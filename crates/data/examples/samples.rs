//! Writes `datasets/samples`: the same five built-in figures in each layout that `Dataset` reads.
//!
//! `cargo run --release -p camouflage-data --example samples -- NEW-FOLDER`

use std::error::Error;
use std::fs;
use std::io::Cursor;
use std::path::{Path, PathBuf};

use camouflage_data::{Figures, Split, ViewId};
use camouflage_render::to_rgb8;
use image::{DynamicImage, GrayImage, ImageFormat, Luma, Rgb, RgbImage};
use serde_json::json;

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const SIDE: u32 = 96;
const TRAINING_PHOTOS: usize = 3;
const PHOTOS: usize = 5;

struct Sample {
    number: usize,
    photo: DynamicImage,
    /// 0 for the background, 1 for the body, 2 for the garments.
    labels: GrayImage,
    /// Left, top, width and height of the labelled pixels.
    bounds: [u32; 4],
}

impl Sample {
    fn new(index: usize) -> Result<Self> {
        let figure = Figures::photo(ViewId { seed: 0, split: Split::Train, index }, SIDE as usize)?;
        let masks = figure.masks.ok_or("figures have masks")?;
        let labels = GrayImage::from_fn(SIDE, SIDE, |x, y| {
            Luma([[&masks.body, &masks.garments].iter().filter(|mask| mask[(x as usize, y as usize)] >= 0.5).count()
                as u8])
        });
        let (mut low, mut high) = ([SIDE; 2], [0; 2]);
        for (x, y, _) in labels.enumerate_pixels().filter(|(_, _, label)| label[0] > 0) {
            (low, high) = ([low[0].min(x), low[1].min(y)], [high[0].max(x + 1), high[1].max(y + 1)]);
        }
        let photo = to_rgb8(&figure.picture.into_tensor()?)?.into();
        Ok(Self { number: index + 1, photo, labels, bounds: [low[0], low[1], high[0] - low[0], high[1] - low[1]] })
    }
}

fn write(path: PathBuf, contents: impl AsRef<[u8]>) -> Result {
    fs::create_dir_all(path.parent().ok_or("a file has a folder")?)?;
    Ok(fs::write(path, contents)?)
}

fn save(path: PathBuf, image: &DynamicImage) -> Result {
    let mut bytes = Cursor::new(Vec::new());
    image.write_to(&mut bytes, ImageFormat::from_path(&path)?)?;
    write(path, bytes.into_inner())
}

fn coco(root: &Path, part: &str, samples: &[Sample]) -> Result {
    let (mut images, mut annotations) = (Vec::new(), Vec::new());
    for Sample { number, photo, bounds, .. } in samples {
        let (name, area) = (format!("{number}.jpg"), bounds[2] * bounds[3]);
        save(root.join(part).join(&name), photo)?;
        images.push(json!({"id": number, "file_name": name, "width": SIDE, "height": SIDE}));
        annotations.push(
            json!({"id": number, "image_id": number, "category_id": 1, "bbox": bounds, "area": area, "iscrowd": 0}),
        );
    }
    let labels = json!({"images": images, "annotations": annotations, "categories": [{"id": 1, "name": "person"}]});
    write(root.join(format!("annotations/instances_{part}.json")), format!("{labels}\n"))
}

fn yolo(root: &Path, part: &str, samples: &[Sample]) -> Result {
    for Sample { number, photo, bounds, .. } in samples {
        let [left, top, width, height] = bounds.map(|pixels| pixels as f32 / SIDE as f32);
        let (x, y) = (left + width / 2.0, top + height / 2.0);
        save(root.join(format!("images/{part}/{number}.jpg")), photo)?;
        write(root.join(format!("labels/{part}/{number}.txt")), format!("0 {x:.6} {y:.6} {width:.6} {height:.6}\n"))?;
    }
    write(root.join("data.yaml"), "train: images/train\nval: images/val\nnames:\n  0: person\n")
}

fn inria(part: &Path, samples: &[Sample]) -> Result {
    for Sample { number, photo, bounds: [left, top, width, height], .. } in samples {
        let (right, bottom) = (left + width - 1, top + height - 1);
        let text = format!(
            "# PASCAL Annotation Version 1.00\n\
             Image size (X x Y x C) : {SIDE} x {SIDE} x 3\n\
             # Top left pixel co-ordinates : (0, 0)\n\
             Bounding box for object 1 \"PASperson\" (Xmin, Ymin) - (Xmax, Ymax) : ({left}, {top}) - ({right}, {bottom})\n"
        );
        // The real set's photos are PNG files, which would be five times the size.
        save(part.join(format!("pos/{number}.jpg")), photo)?;
        write(part.join(format!("annotations/{number}.txt")), text)?;
    }
    Ok(())
}

fn people3d(root: &Path, first_subject: usize, samples: &[Sample]) -> Result {
    const COLOURS: [[u8; 3]; 3] = [[153, 153, 153], [100, 210, 149], [150, 26, 181]];
    for (subject, Sample { photo, labels, .. }) in (first_subject..).zip(samples) {
        let camera = format!("man{subject:02}/stand/camera01");
        let colours = RgbImage::from_fn(SIDE, SIDE, |x, y| Rgb(COLOURS[usize::from(labels[(x, y)][0])]));
        save(root.join(format!("rgb/{camera}/outfit/0001.jpg")), photo)?;
        save(root.join(format!("segmentation_clothes/{camera}/0001.png")), &colours.into())?;
    }
    Ok(())
}

fn label_pngs(root: &Path, samples: &[Sample]) -> Result {
    for Sample { number, photo, labels, .. } in samples {
        save(root.join(format!("photos/{number}.jpg")), photo)?;
        save(root.join(format!("labels/{number}.png")), &labels.clone().into())?;
    }
    write(root.join("classes.txt"), "background\nskin\nclothes\n")
}

fn main() -> Result {
    let root = PathBuf::from(std::env::args_os().nth(1).ok_or("name a new folder")?);
    fs::create_dir(&root)?;
    let samples = (0..PHOTOS).map(Sample::new).collect::<Result<Vec<_>>>()?;
    let (train, test) = samples.split_at(TRAINING_PHOTOS);
    for (samples, part, inria_part, first_subject) in [(train, "train", "Train", 1), (test, "val", "Test", 34)] {
        coco(&root.join("coco"), part, samples)?;
        yolo(&root.join("yolo"), part, samples)?;
        inria(&root.join("inria").join(inria_part), samples)?;
        people3d(&root.join("3dpeople"), first_subject, samples)?;
    }
    label_pngs(&root.join("label-pngs"), &samples)
}
