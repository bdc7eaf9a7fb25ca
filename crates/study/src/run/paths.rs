//! Paths in stored files, which must survive a move and not give a machine's folders away.

use std::path::{Component, Path, PathBuf, absolute};

/// `path` as seen from `folder`, in the one spelling that all its spellings share.
pub(super) fn anchored(path: &Path, folder: &Path) -> PathBuf {
    let path = folder.join(path);
    let path = absolute(&path).unwrap_or(path);
    // A link's own name stays, since a mesh's or a model's other files are looked for beside it.
    let within =
        path.parent().zip(path.file_name()).and_then(|(parent, name)| Some(parent.canonicalize().ok()?.join(name)));
    within.or_else(|| path.canonicalize().ok()).unwrap_or(path)
}

/// The same for a run that may have been moved away from its inputs. Those are then looked for from the current
/// folder upwards, which is safe only where their hashes are checked.
pub(super) fn found_again(path: &Path, folder: &Path) -> PathBuf {
    let tail = PathBuf::from_iter(path.components().skip_while(|part| *part == Component::ParentDir));
    let here = std::env::current_dir().unwrap_or_default();
    let moved = here.ancestors().filter(|_| tail != path).map(|above| anchored(&tail, above));
    let usual = anchored(path, folder);
    [usual.clone()].into_iter().chain(moved).find(|path| path.exists()).unwrap_or(usual)
}

/// How a file in `folder` writes paths: relative to itself, unless they share nothing with it but the root.
pub(super) fn stored_in(folder: &Path) -> impl Fn(&Path) -> PathBuf + use<> {
    let folder = folder.canonicalize().unwrap_or_else(|_| folder.into());
    move |path| {
        let shared = path.components().zip(folder.components()).take_while(|(a, b)| a == b);
        let is_near = shared.into_iter().any(|(part, _)| matches!(part, Component::Normal(_)));
        pathdiff::diff_paths(path, &folder)
            .filter(|_| is_near)
            .map_or(path.into(), |relative| if relative.as_os_str().is_empty() { ".".into() } else { relative })
    }
}

/// How a report names a file.
pub(crate) fn shown(path: &Path) -> PathBuf {
    path.file_name().map_or(path, Path::new).into()
}

/// The same for a setting's text, if that is an absolute path.
pub(crate) fn without_folders(text: &str) -> String {
    if Path::new(text).is_absolute() { shown(text.as_ref()).display().to_string() } else { text.into() }
}
