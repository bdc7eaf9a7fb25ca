//! BDD100K's JSON, which is Scalabel's: a list of frames in one file, or a file for each photo.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::Path;

use serde::Deserialize;

use super::folder::{Folder, is_one_of};
use super::named::{self, NamedBox, Sheet, corners};
use super::text::read_json_text;
use super::{Contents, DatasetOptions, Layout};
use crate::readers::listing::{is_photo, read_each};
use crate::{Error, Result};

/// A file that is not a bare list. In that of one photo, the name stands outside the frames.
#[derive(Deserialize)]
struct Wrapped {
    name: Option<String>,
    frames: Vec<Frame>,
}

#[derive(Deserialize)]
struct Frame {
    name: Option<String>,
    #[serde(alias = "objects")]
    labels: Option<Vec<Label>>,
}

/// Lanes and drivable areas have no box.
#[derive(Deserialize)]
struct Label {
    category: String,
    box2d: Option<Edges>,
    attributes: Option<Attributes>,
}

#[derive(Deserialize)]
struct Edges {
    x1: f32,
    y1: f32,
    x2: f32,
    y2: f32,
}

#[derive(Deserialize)]
struct Attributes {
    #[serde(default)]
    crowd: bool,
    #[serde(default)]
    ignored: bool,
}

/// The name of a photo, and its boxes.
type Listed = (String, Vec<NamedBox>);

/// Reads the folder's label files, if it has any.
pub(super) fn read(folder: &Folder, options: &DatasetOptions) -> Result<Option<Contents>> {
    let files = folder.with_extension(&["json"]);
    let frames = read_each(&files, |file| read_frames(file))?;
    let files = Vec::from_iter(files.into_iter().zip(frames).filter_map(|(file, frames)| Some((file, frames?))));
    if files.is_empty() { Ok(None) } else { join(folder, files, options).map(Some) }
}

/// Reads one label file, if it is of this kind. Its photos lie `beside` it, or in the nearest `images` above.
pub(super) fn read_file(file: &Path, beside: &Path, options: &DatasetOptions) -> Result<Option<Contents>> {
    let Some(frames) = read_frames(file)? else { return Ok(None) };
    let above = std::path::absolute(beside).map_err(|error| Error::file(beside, error))?;
    let images = above.ancestors().take(3).map(|folder| folder.join("images")).find(|folder| folder.is_dir());
    join(&Folder::list(images.as_deref().unwrap_or(beside))?, vec![(file, frames)], options).map(Some)
}

/// `None` for JSON of any other kind.
fn read_frames(file: &Path) -> Result<Option<Vec<Listed>>> {
    let text = read_json_text(file)?;
    let has = |key| text.contains(key);
    if !(has("\"box2d\"") || has("\"frames\"") && has("\"objects\"")) {
        return Ok(None);
    }
    let refuse = |reason: String| Error::file(file, format!("it is not a BDD100K file of boxes: {reason}"));
    let Wrapped { name: outer, frames } = match text.trim_start().starts_with('[') {
        true => serde_json::from_str(&text).map(|frames| Wrapped { name: None, frames }),
        false => serde_json::from_str(&text),
    }
    .map_err(|error| refuse(error.to_string()))?;
    let listed = |Frame { name, labels }| {
        let name = name.or(outer.clone()).ok_or_else(|| refuse("a frame has no `name`".into()))?;
        let mut boxes = Vec::new();
        for Label { category, box2d, attributes } in labels.into_iter().flatten() {
            let Some(Edges { x1, y1, x2, y2 }) = box2d else { continue };
            // The second corner is a pixel inside the box.
            let bounds = corners([x1, y1, x2 + 1.0, y2 + 1.0]);
            let bounds = bounds.ok_or_else(|| refuse(format!("a box of {name} ends before it starts")))?;
            let is_ignored = attributes.is_some_and(|it| it.crowd || it.ignored);
            boxes.push(NamedBox { name: category, bounds, is_ignored });
        }
        Ok((name, boxes))
    };
    frames.into_iter().map(listed).collect::<Result<_>>().map(Some)
}

/// Finds each frame's photo by its name, which the file of one photo gives without an extension.
fn join(folder: &Folder, files: Vec<(&Path, Vec<Listed>)>, options: &DatasetOptions) -> Result<Contents> {
    let mut by_stem = HashMap::<_, Vec<_>>::new();
    folder.photos().for_each(|photo| by_stem.entry(photo.file_stem()).or_default().push(photo));
    let (mut sheets, mut seen, mut shared, mut missing) = (Vec::new(), HashMap::new(), Vec::new(), 0);
    let first = files[0].0;
    for (file, frames) in files {
        let label_file = (frames.len() == 1).then_some(file);
        shared.extend(label_file.is_none().then_some(file));
        for (name, boxes) in frames {
            let name = Path::new(name.rsplit(['/', '\\']).next().unwrap_or_default());
            let stem = if is_photo(name) { name.file_stem() } else { name.file_name() };
            let Some(photo) = by_stem.get(&stem).map(|photos| only_one(photos, file)).transpose()? else {
                missing += 1;
                continue;
            };
            if let Some(other) = seen.insert(photo, file) {
                let (photo, other) = (photo.display(), other.display());
                let reason = format!("{photo} is also listed in {other}; name one JSON file that lists it once");
                return Err(Error::file(file, reason));
            }
            sheets.push(Sheet { photo, label_file, frame: None, boxes });
        }
    }
    if sheets.is_empty() {
        let reason = "none of its photos was found; put them, or a link to their folder, beside it as `images`";
        return Err(Error::file(first, reason));
    }
    let contents = named::contents(Layout::Bdd, folder, &sheets, options)?.sharing(shared);
    Ok(contents.noting(missing, "photos left out because their files are missing"))
}

/// The boxes belong to the photos in `100k`. Those for segmentation, in `10k`, repeat some of their names.
fn only_one<'a>(photos: &[&'a Path], file: &Path) -> Result<&'a Path> {
    let is_main = |part: &OsStr| is_one_of(Some(part), &["100k"]);
    let main = Vec::from_iter(photos.iter().copied().filter(|photo| photo.iter().any(is_main)));
    match (photos, &main[..]) {
        ([photo], _) | (_, [photo]) => Ok(photo),
        _ => {
            let (one, other) = (photos[0].display(), photos[1].display());
            Err(Error::file(file, format!("one of its frames may be {one} or {other}; keep only one of them")))
        }
    }
}
