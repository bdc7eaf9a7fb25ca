//! The folders in which a mesh may name files. A mesh is often someone else's, and what it names ends up in the run.

use std::path::{Path, PathBuf};

use crate::{Error, Result};

/// The folders beside the mesh's own that count as the model's.
const NEIGHBOURS: [&str; 5] = ["textures", "texture", "tex", "maps", "materials"];

/// A model's own folders, and one that the user allows. Links are resolved, so none leads out of them.
pub(crate) struct Tree {
    mesh: PathBuf,
    roots: Vec<PathBuf>,
}

impl Tree {
    pub fn around(mesh: &Path, allowed: Option<&Path>) -> Result<Self> {
        let mut roots = Vec::from_iter(mesh.with_file_name(".").canonicalize());
        let beside = roots.first().and_then(|own| own.parent()?.read_dir().ok()).into_iter().flatten().flatten();
        let is_usual = |name: &str| NEIGHBOURS.iter().any(|usual| usual.eq_ignore_ascii_case(name));
        roots.extend(beside.filter(|it| it.file_name().to_str().is_some_and(is_usual)).map(|it| it.path()));
        // In Hugging Face's cache, every file of a model is a link into one folder.
        roots.extend(mesh.canonicalize().ok().and_then(|real| real.parent().map(Path::to_owned)));
        if let Some(folder) = allowed {
            let root = folder.canonicalize().ok().filter(|root| root.is_dir());
            roots.push(root.ok_or_else(|| Error::read(folder, "`scene.assets` must be a folder that exists"))?);
        }
        Ok(Self { mesh: mesh.into(), roots })
    }

    /// Refuses a file that lies outside. So does a hidden one, since a mesh may have been saved in a home folder.
    pub fn check(&self, file: &Path) -> Result<()> {
        let real = file.canonicalize().map_err(|error| Error::read(file, error))?;
        let is_open = |inner: &Path| inner.iter().all(|part| !part.as_encoded_bytes().starts_with(b"."));
        if self.roots.iter().any(|root| real.strip_prefix(root).is_ok_and(is_open)) {
            return Ok(());
        }
        let cure = "if it belongs to the model, copy it beside the mesh, or allow its folder with `scene.assets`";
        Err(Error::read(&self.mesh, format!("it names {}, which is outside its own folder; {cure}", real.display())))
    }
}
