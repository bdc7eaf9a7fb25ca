//! The files that a mesh names. Their paths often come from another machine, so they are searched for.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use image::{DynamicImage, GrayImage, ImageFormat, RgbImage};

use super::cutouts::Opacity;
use super::load::MeshReader;
use super::tree::Tree;
use crate::imaging::files::{decode, open};
use crate::imaging::{Mask, levels};
use crate::{Error, Result};

/// Where a file is looked for by its name alone, below the referring file's folder, its parent and the allowed one.
const USUAL_FOLDERS: [&str; 8] =
    ["", "textures", "texture", "tex", "maps", "images", "materials", "materials/textures"];
/// The most memory that the textures of one mesh may take together.
const MAX_TEXTURE_BYTES: usize = 2 << 30;
const UNREAD: &str = "is in a format that is not read (PNG is)";

/// A decoded image.
#[derive(Clone)]
pub(crate) struct Texture {
    pub colours: Arc<RgbImage>,
    /// `None` if it is opaque throughout.
    pub alpha: Option<Arc<GrayImage>>,
}

/// What is known so far of the files around one mesh.
pub(crate) struct Assets {
    mesh: PathBuf,
    tree: Tree,
    allowed: Option<PathBuf>,
    /// See [`MeshReader::legacy`].
    pub legacy: bool,
    /// Of the materials that have clear parts, by their indices.
    pub opacities: BTreeMap<u32, Opacity>,
    /// Each folder's entries by their [`loose`] names.
    listings: HashMap<PathBuf, HashMap<String, PathBuf>>,
    textures: HashMap<PathBuf, Texture>,
    texture_bytes: usize,
    /// The files that were read, in the order of reading. The mesh's own is the first.
    pub files: Vec<PathBuf>,
    /// Notes on files that could not be had.
    pub missing: Vec<String>,
    /// All other notes.
    pub remarks: Vec<String>,
}

impl Assets {
    pub fn new(mesh: &Path, reader: &MeshReader) -> Result<Self> {
        let (listings, textures, texture_bytes, opacities, missing, remarks) = Default::default();
        let (MeshReader { assets: allowed, legacy }, files) = (reader.clone(), vec![mesh.into()]);
        let (tree, mesh) = (Tree::around(mesh, allowed.as_deref())?, mesh.into());
        Ok(Self { mesh, tree, allowed, legacy, opacities, listings, textures, texture_bytes, files, missing, remarks })
    }

    /// Notes that the mesh depends on a file's contents.
    pub fn record(&mut self, path: &Path) {
        if !self.files.iter().any(|known| known == path) {
            self.files.push(path.into());
        }
    }

    /// The file that `referrer` calls `name`. Of a URL or a network path, only the file's name is used.
    /// Fails if it is only found outside the model's tree.
    pub fn find(&mut self, referrer: &Path, name: &str) -> Result<Option<PathBuf>> {
        let written = name.trim_matches('"').replace('\\', "/");
        let [folder, beside_mesh] = [referrer, &self.mesh].map(|file| file.parent().unwrap_or(file).to_owned());
        let is_local = !written.contains("://") && !written.starts_with("//");
        let exact = Some(folder.join(&written)).filter(|path| is_local && path.is_file());
        let named = exact.or_else(|| self.follow(&folder, &written).filter(|_| is_local));
        if named.as_ref().is_some_and(|path| self.tree.check(path).is_ok()) {
            return Ok(named);
        }
        let file_name = written.rsplit('/').next().unwrap_or_default();
        let roots = [folder.clone(), beside_mesh, folder.join("..")].into_iter().chain(self.allowed.clone());
        let places = roots.flat_map(|root| USUAL_FOLDERS.map(|usual| (root.clone(), usual)));
        let found =
            Vec::from_iter(places.filter_map(|(root, usual)| self.follow(&root, &format!("{usual}/{file_name}"))));
        let Some(inside) = found.iter().find(|path| self.tree.check(path).is_ok()) else {
            return named.iter().chain(&found).try_for_each(|path| self.tree.check(path)).map(|()| None);
        };
        self.remarks.push(format!("`{name}` is not where the mesh says; using {}", self.shown(inside).display()));
        Ok(Some(inside.clone()))
    }

    /// A file as seen from the mesh, since notes are shared with the results.
    pub fn shown<'a>(&self, file: &'a Path) -> &'a Path {
        let mut folders = self.mesh.parent().into_iter().chain(self.allowed.as_deref());
        folders.find_map(|folder| file.strip_prefix(folder).ok()).unwrap_or(file)
    }

    /// Refuses a file outside the model's tree.
    pub fn check(&self, file: &Path) -> Result<()> {
        self.tree.check(file)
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
    pub fn texture(&mut self, referrer: &Path, name: &str, material: &str) -> Result<Option<Texture>> {
        let Some(path) = self.find(referrer, name)? else {
            self.lack_texture(name, material, "was not found");
            return Ok(None);
        };
        if !self.textures.contains_key(&path) {
            let is_unread = !self.reads(ImageFormat::from_path(&path).ok());
            let image = match open(&path) {
                Ok(image) if !(self.legacy && is_unread) => self.keep(image)?,
                _ if is_unread => {
                    self.lack_texture(name, material, UNREAD);
                    return Ok(None);
                }
                Err(Error::Read { path, reason }) => {
                    return Err(Error::read(path, format!("{reason}; it is the texture of the material `{material}`")));
                }
                other => self.keep(other?)?,
            };
            self.record(&path);
            self.textures.insert(path.clone(), image);
        }
        Ok(self.textures.get(&path).cloned())
    }

    /// The texture in these bytes of the mesh's own file, unless its format is not read.
    pub fn embedded(&mut self, bytes: Vec<u8>, material: &str) -> Result<Option<Texture>> {
        if !self.reads(image::guess_format(&bytes).ok()) {
            self.lack_texture("embedded", material, UNREAD);
            return Ok(None);
        }
        self.keep(decode(&self.mesh, bytes)?).map(Some)
    }

    fn reads(&self, format: Option<ImageFormat>) -> bool {
        format.is_some_and(|it| {
            matches!(it, ImageFormat::Png | ImageFormat::Jpeg) || !self.legacy && it.reading_enabled()
        })
    }

    /// Has a material cut away wherever `opacity`, from 0 to 1, is below `cutoff`.
    pub fn cut_below(&mut self, material: usize, opacity: &GrayImage, cutoff: f32) -> Result<()> {
        self.count(opacity.len())?;
        let opaque = opacity.iter().map(|&level| f32::from(level) / 255.0 >= cutoff).collect();
        let mask = Mask::from_cells(levels::size_of(opacity.dimensions()), opaque);
        self.opacities.insert(material as u32, Opacity::Texels(mask));
        Ok(())
    }

    /// Fails if any file could not be had.
    pub fn check_complete(&self) -> Result<()> {
        self.missing.first().map_or(Ok(()), |missing| Err(Error::read(&self.mesh, missing)))
    }

    fn lack_texture(&mut self, name: &str, material: &str, why: &str) {
        self.missing.push(format!("the texture `{name}` {why}, which leaves the material `{material}` a plain colour"));
    }

    fn keep(&mut self, image: DynamicImage) -> Result<Texture> {
        let (width, height) = (image.width(), image.height());
        let alpha = image.has_alpha().then(|| Vec::from_iter(image.to_luma_alpha8().pixels().map(|pixel| pixel[1])));
        let alpha = alpha.filter(|levels| !self.legacy && levels.iter().any(|&level| level < u8::MAX));
        let colours = image.into_rgb8();
        self.count(colours.len() + alpha.as_ref().map_or(0, Vec::len))?;
        let alpha = alpha.and_then(|levels| GrayImage::from_raw(width, height, levels));
        Ok(Texture { colours: colours.into(), alpha: alpha.map(Arc::new) })
    }

    /// Counts the bytes of a decoded texture towards the limit.
    pub fn count(&mut self, bytes: usize) -> Result<()> {
        self.texture_bytes += bytes;
        if self.texture_bytes > MAX_TEXTURE_BYTES {
            let limit = MAX_TEXTURE_BYTES >> 20;
            return Err(Error::read(&self.mesh, format!("its textures exceed {limit} MiB decoded; shrink them")));
        }
        Ok(())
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
