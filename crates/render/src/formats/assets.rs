//! The files that a mesh names. Their paths often come from another machine, so they are searched for.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use image::{ImageFormat, RgbImage};

use crate::imaging::read_rgb8;
use crate::{Error, Result};

/// Where a file is looked for by its name alone, below the referring file's folder and below its parent.
const USUAL_FOLDERS: [&str; 8] =
    ["", "textures", "texture", "tex", "maps", "images", "materials", "materials/textures"];
/// The most memory that the textures of one mesh may take together.
const MAX_TEXTURE_BYTES: usize = 2 << 30;

/// What is known so far of the files around one mesh.
pub(crate) struct Assets {
    mesh: PathBuf,
    /// Each folder's entries by their [`loose`] names.
    listings: HashMap<PathBuf, HashMap<String, PathBuf>>,
    textures: HashMap<PathBuf, Arc<RgbImage>>,
    texture_bytes: usize,
    /// The files that were read, in the order of reading. The mesh's own is the first.
    pub files: Vec<PathBuf>,
    /// Notes on files that could not be had.
    pub missing: Vec<String>,
    /// All other notes.
    pub remarks: Vec<String>,
}

impl Assets {
    pub fn new(mesh: &Path) -> Self {
        let (listings, textures, missing, remarks) = Default::default();
        Self { mesh: mesh.into(), listings, textures, texture_bytes: 0, files: vec![mesh.into()], missing, remarks }
    }

    /// Notes that the mesh depends on a file's contents.
    pub fn record(&mut self, path: &Path) {
        if !self.files.iter().any(|known| known == path) {
            self.files.push(path.into());
        }
    }

    /// The file that `referrer` calls `name`. Of a URL or a network path, only the file's name is used.
    pub fn find(&mut self, referrer: &Path, name: &str) -> Option<PathBuf> {
        let written = name.trim_matches('"').replace('\\', "/");
        let folder = referrer.parent()?;
        if !written.contains("://") && !written.starts_with("//") {
            let exact = Some(folder.join(&written)).filter(|path| path.is_file());
            if let Some(path) = exact.or_else(|| self.follow(folder, &written)) {
                return Some(path);
            }
        }
        let file_name = written.rsplit('/').next()?;
        let roots = [folder.into(), self.mesh.parent()?.into(), folder.join("..")];
        let mut places = roots.iter().flat_map(|root| USUAL_FOLDERS.map(|usual| (root, usual)));
        let found = places.find_map(|(root, usual)| self.follow(root, &format!("{usual}/{file_name}")))?;
        self.remarks.push(format!("`{name}` is not where the mesh says; using {}", found.display()));
        Some(found)
    }

    /// Follows a relative path to a file, whatever its letter case.
    fn follow(&mut self, folder: &Path, relative: &str) -> Option<PathBuf> {
        let mut path = folder.to_owned();
        for step in relative.split('/').filter(|step| !["", "."].contains(step)) {
            path = match step {
                ".." => path.join(step),
                _ => self.listings.entry(path).or_insert_with_key(|folder| list(folder)).get(&loose(step))?.clone(),
            };
        }
        path.is_file().then_some(path)
    }

    /// The texture that `referrer` calls `name`, unless it is missing or in a format that is not read.
    pub fn texture(&mut self, referrer: &Path, name: &str, material: &str) -> Result<Option<Arc<RgbImage>>> {
        let Some(path) = self.find(referrer, name) else {
            self.lack_texture(name, material, "was not found");
            return Ok(None);
        };
        if !self.textures.contains_key(&path) {
            let image = match read_rgb8(&path) {
                Ok(image) => self.keep(image)?,
                Err(_) if !matches!(ImageFormat::from_path(&path), Ok(ImageFormat::Png | ImageFormat::Jpeg)) => {
                    self.lack_texture(name, material, "is not a PNG or JPEG file");
                    return Ok(None);
                }
                Err(Error::Read { path, reason }) => {
                    return Err(Error::read(path, format!("{reason}; it is the texture of the material `{material}`")));
                }
                Err(other) => return Err(other),
            };
            self.record(&path);
            self.textures.insert(path.clone(), image);
        }
        Ok(self.textures.get(&path).cloned())
    }

    /// Fails if any file could not be had.
    pub fn check_complete(&self) -> Result<()> {
        self.missing.first().map_or(Ok(()), |missing| Err(Error::read(&self.mesh, missing)))
    }

    pub fn lack_texture(&mut self, name: &str, material: &str, why: &str) {
        self.missing.push(format!("the texture `{name}` {why}, which leaves the material `{material}` a plain colour"));
    }

    /// Counts a decoded texture towards the limit.
    pub fn keep(&mut self, texture: RgbImage) -> Result<Arc<RgbImage>> {
        self.texture_bytes += texture.len();
        if self.texture_bytes > MAX_TEXTURE_BYTES {
            let limit = MAX_TEXTURE_BYTES >> 20;
            return Err(Error::read(&self.mesh, format!("its textures exceed {limit} MiB decoded; shrink them")));
        }
        Ok(Arc::new(texture))
    }
}

fn list(folder: &Path) -> HashMap<String, PathBuf> {
    // Joining makes the empty path mean the current folder.
    let entries = fs::read_dir(folder.join(".")).into_iter().flatten().flatten();
    let mut names: Vec<_> = entries.map(|entry| entry.file_name()).collect();
    names.sort();
    names.iter().map(|name| (loose(&name.to_string_lossy()), folder.join(name))).collect()
}

/// A name without its letter case, and without the accents that Latin-1 text loses when it is read.
fn loose(name: &str) -> String {
    let plain = |letter: char| if ('\u{80}'..='\u{ff}').contains(&letter) { '\u{fffd}' } else { letter };
    name.to_lowercase().chars().map(plain).collect()
}
