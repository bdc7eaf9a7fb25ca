//! COCO's layout: one file of labels for many photos, which lie somewhere near it.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use camouflage_metrics::{PixelBox, Target};
use camouflage_render::Size;
use serde::Deserialize;

use super::coco_json::{Id, Instances, MAX_MIB};
use super::folder::{Folder, places_of, read_bytes};
use super::{Contents, Entry, Layout, splits};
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
pub(super) fn read(folder: &Folder, class: &str) -> Result<Option<Contents>> {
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
            let text = String::from_utf8_lossy(&read_bytes(file, MAX_MIB)?).into_owned();
            Ok(text.contains("\"images\"") && text.contains("\"annotations\""))
        };
        let kept = read_each(&files, is_labels)?;
        files = files.into_iter().zip(kept).filter_map(|(file, kept)| kept.then_some(file)).collect();
    }
    if files.is_empty() { Ok(None) } else { read_files(folder.root, &files, class).map(Some) }
}

/// Reads label files that lie below `root`.
pub(super) fn read_files(root: &Path, files: &[&Path], class: &str) -> Result<Contents> {
    let absolute = |path: &Path| std::path::absolute(path).map_err(|error| Error::file(path, error));
    let (mut entries, mut seen, mut missing, mut unlisted) = (Vec::new(), HashMap::new(), 0, 0);
    let mut used = Vec::new();
    for &file in files {
        let labels = Instances::<Image>::read(file)?;
        let boxes = boxes(&labels, file, class)?;
        let listed: HashSet<_> = labels.images.iter().map(|image| &image.id).collect();
        unlisted += boxes.keys().filter(|id| !listed.contains(*id)).count();
        let Some(photos) = find_photos(&absolute(file)?, &labels.images)? else {
            missing += labels.images.len();
            continue;
        };
        used.push(file);
        let base = Some(absolute(root)?).filter(|root| photos.starts_with(root)).unwrap_or_else(|| photos.clone());
        let split = splits::named_by(file.strip_prefix(root).unwrap_or(file));
        let found: Vec<_> = labels.images.iter().filter_map(|image| Some((image, image.file_in(&photos)?))).collect();
        missing += labels.images.len() - found.len();
        for (_, photo) in &found {
            if let Some(other) = seen.insert(photo.clone(), file) {
                let (photo, other) = (photo.display(), other.display());
                return Err(Error::file(
                    file,
                    format!("{photo} is also listed in {other}; name one JSON file that lists it once"),
                ));
            }
        }
        entries.extend(read_each(&found, |(image, photo)| {
            let boxes = boxes.get(&image.id).map_or([&[][..]; 2], |[objects, crowds]| [objects, crowds]);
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
        .noting(unlisted, "image ids that have boxes but are not among the `images`"))
}

/// The class's objects and crowds, by image id.
fn boxes<'a>(labels: &'a Instances<Image>, file: &Path, class: &str) -> Result<HashMap<&'a Id, [Vec<PixelBox>; 2]>> {
    let names: Vec<_> = labels.categories.iter().map(|category| category.name.clone()).collect();
    let places = places_of(class, &names, &file.display())?;
    let ids: HashSet<_> = places.into_iter().map(|place| &labels.categories[place].id).collect();
    let mut boxes: HashMap<_, [Vec<_>; 2]> = HashMap::new();
    for annotation in labels.annotations.iter().filter(|annotation| ids.contains(&annotation.category_id)) {
        let Target { bounds, crowd, .. } = annotation.target(0, file)?;
        boxes.entry(&annotation.image_id).or_default()[usize::from(crowd)].push(bounds);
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
