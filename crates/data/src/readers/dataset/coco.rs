//! COCO's layout: one file of labels for many photos, which lie somewhere near it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use camouflage_metrics::{PixelBox, Target};
use camouflage_render::Size;
use serde::Deserialize;

use super::coco_json::{Id, Instances, Places};
use super::folder::Folder;
use super::text::read_json_text;
use super::{Contents, DatasetOptions, Entry, Layout, splits};
use crate::readers::listing::read_each;
use crate::{Error, Result};

#[derive(Deserialize)]
struct Image {
    id: Id,
    file_name: String,
    width: Option<f64>,
    height: Option<f64>,
}

/// Reads the folder's label files, if it has any.
pub(super) fn read(folder: &Folder, options: &DatasetOptions) -> Result<Option<Contents>> {
    let mut files = folder.with_extension(&["json"]);
    let is_instances = |file: &&Path| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        name.starts_with("instances") && !name.contains("results")
    };
    // COCO's own captions and keypoints lie beside its boxes.
    if files.iter().any(is_instances) {
        files.retain(is_instances);
    } else {
        let is_labels = |file: &&Path| {
            let text = read_json_text(file)?;
            Ok(text.contains("\"images\"") && text.contains("\"annotations\""))
        };
        let kept = read_each(&files, is_labels)?;
        files = files.into_iter().zip(kept).filter_map(|(file, kept)| kept.then_some(file)).collect();
    }
    if files.is_empty() { Ok(None) } else { read_files(folder.root, &files, options).map(Some) }
}

/// Reads label files that lie below `root`.
pub(super) fn read_files(root: &Path, files: &[&Path], options: &DatasetOptions) -> Result<Contents> {
    let absolute = |path: &Path| std::path::absolute(path).map_err(|error| Error::file(path, error));
    let (mut entries, mut seen, mut missing, mut unlisted) = (Vec::new(), HashMap::new(), 0, 0);
    let mut used = Vec::new();
    for &file in files {
        let labels = Instances::<Image>::read(file)?;
        let mut boxes = boxes(&labels, file, options)?;
        unlisted += boxes.remove(&None).iter().flatten().map(Vec::len).sum::<usize>();
        let Some(photos) = find_photos(&absolute(file)?, &labels.images)? else {
            missing += labels.images.len();
            continue;
        };
        used.push(file);
        let base = Some(absolute(root)?).filter(|root| photos.starts_with(root)).unwrap_or_else(|| photos.clone());
        let split = splits::named_by(file.strip_prefix(root).unwrap_or(file));
        let found: Vec<_> =
            (0..).zip(&labels.images).filter_map(|(place, it)| Some((place, it, it.file_in(&photos)?))).collect();
        missing += labels.images.len() - found.len();
        for (.., photo) in &found {
            if let Some(other) = seen.insert(photo.clone(), file) {
                let (photo, other) = (photo.display(), other.display());
                return Err(Error::file(
                    file,
                    format!("{photo} is also listed in {other}; name one JSON file that lists it once"),
                ));
            }
        }
        entries.extend(read_each(&found, |(place, image, photo)| {
            let boxes = boxes.get(&Some(*place)).map_or([&[][..]; 2], |[objects, crowds]| [objects, crowds]);
            let mut entry = Entry::with_boxes(&base, photo, image.size(), boxes)?;
            entry.split = split.or(entry.split);
            Ok(entry)
        })?);
    }
    if entries.is_empty() {
        return Err(Error::file(
            files[0],
            "none of its photos was found; put them, or a link to their folder, beside it as `images`",
        ));
    }
    Ok(Contents::new(Layout::Coco, entries)
        .sharing(used)
        .noting(missing, "photos left out because their files are missing")
        .noting(unlisted, "boxes left out because their image id is not among the `images`"))
}

/// The objects and the crowds of each image, by its place in the list. `None` stands for the images that are not in it.
type Boxes = HashMap<Option<usize>, [Vec<PixelBox>; 2]>;

fn boxes(labels: &Instances<Image>, file: &Path, options: &DatasetOptions) -> Result<Boxes> {
    let names = Vec::from_iter(labels.categories.iter().map(|category| category.name.as_str()));
    options.check_among(&names, &file.display())?;
    let is_wanted = Vec::from_iter(names.iter().map(|name| options.wants(name)));
    let categories = Places::new(labels.categories.iter().map(|category| &category.id), "categories", file)?;
    let images = Places::new(labels.images.iter().map(|image| &image.id), "images", file)?;
    let mut boxes = Boxes::new();
    for annotation in &labels.annotations {
        // Such a box may well be of the class.
        let Some(category) = categories.of(&annotation.category_id) else {
            let id = &annotation.category_id;
            let count = labels.annotations.iter().filter(|other| other.category_id == *id).count();
            let reason = format!("its `categories` lack the id {id}, which {count} of its boxes have; add it there");
            return Err(Error::file(file, reason));
        };
        if is_wanted[category] {
            let Target { bounds, crowd, .. } = annotation.target(0, file)?;
            boxes.entry(images.of(&annotation.image_id)).or_default()[usize::from(crowd)].push(bounds);
        }
    }
    Ok(boxes)
}

impl Image {
    fn size(&self) -> Option<Size> {
        Some(Size { width: self.width? as usize, height: self.height? as usize })
            .filter(|size| size.width.min(size.height) > 0)
    }

    /// Labelling tools often record a path on the machine where they ran, so the bare name is tried too.
    fn file_in(&self, folder: &Path) -> Option<PathBuf> {
        let name = self.file_name.replace('\\', "/");
        [name.as_str(), name.rsplit('/').next()?].map(|name| folder.join(name)).into_iter().find(|file| file.is_file())
    }
}

/// The folder that holds the photos of a label file, such as `train2017` for `instances_train2017.json`.
fn find_photos(file: &Path, images: &[Image]) -> Result<Option<PathBuf>> {
    let stem = file.file_stem().unwrap_or_default().to_string_lossy();
    let part = stem.rsplit('_').next().unwrap_or_default();
    let named_in = |folder: &Path| [folder.join(part), folder.join("images").join(part)];
    let any_in =
        |folder: &Path| named_in(folder).into_iter().chain([folder.join("images"), folder.join("data"), folder.into()]);
    let holds_photos = |folder: &PathBuf| folder.is_dir() && images.iter().any(|image| image.file_in(folder).is_some());
    if let Some(near) = file.ancestors().skip(1).take(2).flat_map(any_in).find(holds_photos) {
        return Ok(Some(near));
    }
    // Further off, a folder must bear the file's name and be the only one, as other sets may number their photos alike.
    let neighbours = file.ancestors().nth(2).and_then(|above| above.read_dir().ok()).into_iter().flatten().flatten();
    let mut far: Vec<_> = neighbours.flat_map(|neighbour| named_in(&neighbour.path())).filter(holds_photos).collect();
    far.sort();
    if let [one, other, ..] = &far[..] {
        let (one, other) = (one.display(), other.display());
        let reason =
            format!("its photos may be in {one} or in {other}; put a link to the right folder beside it as `images`");
        return Err(Error::file(file, reason));
    }
    Ok(far.pop())
}
