//! The materials of MTL files.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::tidy::{DEFAULT_MATERIAL, material_name, split_keyword, statements};
use crate::formats::assets::Assets;
use crate::formats::reading::{grey, read_text, unit};
use crate::geometry::Material;
use crate::{Error, Result};

/// The most names of undefined materials that a note lists.
const LISTED_NAMES: usize = 8;

/// A material whose texture has not been read yet.
struct Entry {
    material: Material,
    /// The MTL file, and its name for the texture.
    texture: Option<(Rc<Path>, String)>,
}

/// The materials called `names`, from the libraries that an OBJ file's `mtllib` lines give.
pub(super) fn materials(
    obj: &Path,
    libraries: &[String],
    names: &[&str],
    assets: &mut Assets,
) -> Result<Vec<Material>> {
    let mut entries = HashMap::new();
    let (mut seen_lines, mut seen_files) = (HashSet::new(), HashSet::new());
    for line in libraries.iter().filter(|line| !line.is_empty() && seen_lines.insert(*line)) {
        for path in locate(obj, line, assets).into_iter().filter(|path| seen_files.insert(path.clone())) {
            assets.record(&path);
            read_library(path.into(), &mut entries)?;
        }
    }

    let undefined = names.iter().filter(|&&name| name != DEFAULT_MATERIAL && !entries.contains_key(name));
    let undefined: Vec<_> = undefined.map(|name| format!("`{name}`")).collect();
    if !undefined.is_empty() {
        let more = if undefined.len() > LISTED_NAMES { " and more" } else { "" };
        let listed = undefined[..undefined.len().min(LISTED_NAMES)].join(", ");
        assets.remarks.push(format!("plain grey stands in for the undefined materials {listed}{more}"));
    }
    let finish = |&name: &&str| {
        let Some(Entry { mut material, texture }) = entries.remove(name) else { return Ok(grey(name)) };
        if let Some((library, file)) = texture {
            material.texture = assets.texture(&library, &file, name)?;
        }
        Ok(material)
    };
    names.iter().map(finish).collect()
}

/// The files of an `mtllib` line, which holds one name that may have spaces, or several names.
fn locate(obj: &Path, line: &str, assets: &mut Assets) -> Vec<PathBuf> {
    if let Some(path) = assets.find(obj, line) {
        return vec![path];
    }
    let escaped = line.replace("\\ ", "\0");
    let names = escaped.split_whitespace().map(|name| name.replace('\0', " "));
    let found: Vec<_> = names.filter_map(|name| assets.find(obj, &name)).collect();
    if !found.is_empty() {
        return found;
    }
    // Renaming a pair of files leaves the old name inside.
    let namesake = obj.with_extension("mtl");
    if namesake.is_file() {
        assets.remarks.push(format!("`{line}` was not found; using {}", namesake.display()));
        return vec![namesake];
    }
    assets.missing.push(format!("the material library `{line}` was not found; put it beside the OBJ file"));
    Vec::new()
}

fn read_library(path: Rc<Path>, entries: &mut HashMap<String, Entry>) -> Result<()> {
    let mut read = Vec::new();
    for (statement, _) in statements(&read_text(&path)?) {
        let (keyword, rest) = split_keyword(&statement);
        let colour = || {
            let problem = || Error::read(&*path, format!("the colour `{statement:.80}` needs one number or three"));
            parse_colour(rest).ok_or_else(problem)
        };
        match (keyword.to_lowercase().as_str(), read.last_mut()) {
            ("newmtl", _) => read.push(Entry { material: grey(material_name(rest)), texture: None }),
            ("kd", Some(entry)) => entry.material.colour = colour()?.into(),
            ("ks", Some(entry)) => entry.material.gloss = colour()?[1],
            ("map_kd", Some(entry)) => entry.texture = texture_name(rest).map(|name| (path.clone(), name.into())),
            _ => {}
        }
    }
    entries.extend(read.into_iter().map(|entry| (entry.material.name.clone(), entry)));
    Ok(())
}

fn parse_colour(text: &str) -> Option<[f32; 3]> {
    let words = text.split_whitespace().take_while(|word| !word.starts_with('#')).take(3);
    match words.map(|word| word.parse().ok().map(unit)).collect::<Option<Vec<_>>>()?[..] {
        [grey] => Some([grey; 3]),
        [red, green, blue] => Some([red, green, blue]),
        _ => None,
    }
}

/// What follows a texture's options, such as `-s 1 1 1 -clamp on`.
fn texture_name(mut text: &str) -> Option<&str> {
    while let (option, rest) = split_keyword(text)
        && option.starts_with('-')
        && !rest.is_empty()
    {
        // Every option has a value, and these have up to two or three.
        let further = match option {
            "-o" | "-s" | "-t" => 2,
            "-mm" => 1,
            _ => 0,
        };
        text = split_keyword(rest).1;
        for _ in 0..further {
            if let (number, rest) = split_keyword(text)
                && number.parse::<f32>().is_ok()
            {
                text = rest;
            }
        }
    }
    (!text.is_empty()).then_some(text)
}
