//! The materials of MTL files.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use image::imageops::grayscale;

use super::tidy::{DEFAULT_MATERIAL, material_name, split_keyword, statements};
use crate::formats::assets::Assets;
use crate::formats::cutouts::{CLEAR, Opacity};
use crate::formats::reading::{grey, ignored, read_text, to_srgb, unit};
use crate::geometry::Material;
use crate::{Error, Result};

/// The most names of undefined materials that a note lists.
const LISTED_NAMES: usize = 8;
/// A material that is not left out is drawn opaque, which would be far off for one of this opacity.
const FAINT: f32 = 0.05;

/// A material whose textures have not been read yet.
struct Entry {
    material: Material,
    library: Rc<Path>,
    /// What follows `map_Kd`, and what follows `map_d`.
    maps: [String; 2],
    /// `d`.
    opacity: Option<f32>,
    /// `Tr`, which some exporters write the wrong way round.
    transparency: Option<f32>,
    /// Whether its `Kd` was linear.
    is_linear: bool,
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
        for path in locate(obj, line, assets)?.into_iter().filter(|path| seen_files.insert(path.clone())) {
            assets.record(&path);
            read_library(path.into(), assets.legacy, &mut entries)?;
        }
    }

    let undefined = names.iter().filter(|&&name| name != DEFAULT_MATERIAL && !entries.contains_key(name));
    let undefined: Vec<_> = undefined.map(|name| format!("`{name}`")).collect();
    if !undefined.is_empty() {
        let more = if undefined.len() > LISTED_NAMES { " and more" } else { "" };
        let listed = undefined[..undefined.len().min(LISTED_NAMES)].join(", ");
        assets
            .remarks
            .push(format!("plain grey stands in for {} undefined materials: {listed}{more}", undefined.len()));
    }
    let used = names.iter().filter_map(|&name| entries.get(name));
    if let linear @ 1.. = used.clone().filter(|entry| entry.is_linear && entry.maps[0].is_empty()).count() {
        assets.remarks.push(format!("Blender wrote the materials, so {linear} `Kd` colours are taken as linear"));
    }
    let is_moved = |map: &&String| map.split_whitespace().any(|word| ["-s", "-o"].contains(&word));
    let moved = used.clone().flat_map(|entry| &entry.maps).filter(is_moved).count();
    assets.remarks.extend(ignored(moved, "the scales and offsets of textures"));
    // Some exporters write the opacity the wrong way round, and no one means a whole mesh to be invisible.
    let is_any_opaque = names.iter().any(|&name| entries.get(name).is_none_or(|entry| entry.opacity != Some(0.0)));
    let is_tr_usual = used.clone().any(|entry| entry.transparency.is_none_or(|share| share == 0.0));

    let finish = |(index, &name): (usize, &&str)| {
        let Some(Entry { mut material, library, maps, opacity, transparency, .. }) = entries.remove(name) else {
            return Ok(grey(name));
        };
        let mut opacity = opacity.or(transparency.filter(|_| is_tr_usual).map(|share| 1.0 - share));
        if let Some(file) = texture_name(&maps[0])
            && let Some(texture) = assets.texture(&library, file, name)?
        {
            // Games keep the gloss in a colour's alpha, so only a texture of which nothing shows is taken at its word.
            let levels = texture.alpha.filter(|_| maps[1].is_empty() && !assets.legacy);
            let clear =
                levels.iter().flat_map(|it| it.iter()).filter(|&&level| f32::from(level) < 255.0 * CLEAR).count();
            match levels {
                Some(levels) if clear == levels.len() && names.len() > 1 => opacity = Some(0.0),
                _ if clear > 0 => assets.remarks.push(format!(
                    "the texture of `{name}` has clear texels, which are drawn since no `map_d` names it"
                )),
                _ => {}
            }
            material.texture = Some(texture.colours);
        }
        if let Some(file) = texture_name(&maps[1]).filter(|_| !assets.legacy) {
            let is_shared = texture_name(&maps[0]) == Some(file);
            // A colour texture that is named again stands for its alpha, and any other map for its brightness too.
            let levels = assets.texture(&library, file, name)?.and_then(|texture| {
                texture.alpha.or_else(|| (!is_shared).then(|| grayscale(&*texture.colours).into()))
            });
            levels.map_or(Ok(()), |levels| assets.cut_below(index, &levels, CLEAR))?;
        } else if let Some(opacity) =
            opacity.filter(|_| is_any_opaque).and_then(|it| Opacity::uniform(name, it - FAINT))
        {
            assets.opacities.insert(index as u32, opacity);
        }
        Ok(material)
    };
    names.iter().enumerate().map(finish).collect()
}

/// The files of an `mtllib` line, which holds one name that may have spaces, or several names.
fn locate(obj: &Path, line: &str, assets: &mut Assets) -> Result<Vec<PathBuf>> {
    if let Some(path) = assets.find(obj, line)? {
        return Ok(vec![path]);
    }
    let escaped = line.replace("\\ ", "\0");
    let names = escaped.split_whitespace().map(|name| name.replace('\0', " "));
    let found: Vec<_> = names.clone().map(|name| assets.find(obj, &name)).collect::<Result<_>>()?;
    if found.iter().any(Option::is_some) {
        let lost = names.zip(&found).filter(|(_, path)| path.is_none());
        assets.remarks.extend(lost.map(|(name, _)| format!("the material library `{name}` was not found")));
        return Ok(found.into_iter().flatten().collect());
    }
    // Renaming a pair of files leaves the old name inside.
    let namesake = obj.with_extension("mtl");
    if namesake.is_file() {
        assets.check(&namesake)?;
        assets.remarks.push(format!("`{line}` was not found; using {}", assets.shown(&namesake).display()));
        return Ok(vec![namesake]);
    }
    assets.missing.push(format!("the material library `{line}` was not found; put it beside the OBJ file"));
    Ok(Vec::new())
}

fn read_library(path: Rc<Path>, legacy: bool, entries: &mut HashMap<String, Entry>) -> Result<()> {
    let (text, mut read) = (read_text(&path)?, Vec::new());
    // The format does not say. Blender writes its linear values, and other programs what their colour pickers show.
    let mut heading = text.lines().map(str::trim).take_while(|line| line.is_empty() || line.starts_with('#'));
    let is_linear = !legacy && heading.any(|line| line.trim_start_matches(['#', ' ', '\t']).starts_with("Blender"));
    for (statement, _) in statements(&text) {
        let (keyword, rest) = split_keyword(&statement);
        let colour = || {
            let problem = || Error::read(&*path, format!("the colour `{statement:.80}` needs one number or three"));
            parse_colour(rest).ok_or_else(problem)
        };
        match (keyword.to_lowercase().as_str(), read.last_mut()) {
            ("newmtl", _) => {
                let (material, maps) = (grey(material_name(rest)), Default::default());
                read.push(Entry {
                    material,
                    library: path.clone(),
                    maps,
                    opacity: None,
                    transparency: None,
                    is_linear,
                });
            }
            ("kd", Some(entry)) => {
                entry.material.colour = colour()?.map(|it| if is_linear { to_srgb(it) } else { it }).into()
            }
            ("ks", Some(entry)) => entry.material.gloss = colour()?[1],
            ("d", Some(entry)) => entry.opacity = parse_colour(rest).map(|[opacity, ..]| opacity),
            ("tr", Some(entry)) => entry.transparency = parse_colour(rest).map(|[share, ..]| share),
            ("map_kd", Some(entry)) => entry.maps[0] = rest.into(),
            ("map_d", Some(entry)) => entry.maps[1] = rest.into(),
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
