//! The names and number formats that the table, the plots and the page share.

use camouflage_metrics::{Group, Interval, Pose, Rules, Texture};

pub(crate) fn texture_name(texture: Texture) -> &'static str {
    match texture {
        Texture::Clean => "clean",
        Texture::Control => "control",
        Texture::Optimized => "optimised",
    }
}

/// A detector may report a class that it has no name for.
pub(crate) fn class_name(rules: &Rules, class: usize) -> String {
    rules.class_names.get(class).cloned().unwrap_or_else(|| format!("class {class}"))
}

/// "car, truck or bus".
pub(crate) fn class_and_kin(rules: &Rules) -> String {
    let mut names = class_name(rules, rules.class);
    let kin: Vec<_> = rules.kin.iter().filter(|&&class| class != rules.class).collect();
    for (index, &&class) in kin.iter().enumerate() {
        names += if index + 1 == kin.len() { " or " } else { ", " };
        names += &class_name(rules, class);
    }
    names
}

/// The line under a table for a terminal.
pub(crate) fn key(rules: &Rules) -> String {
    let (class, with_kin) = (class_name(rules, rules.class), class_and_kin(rules));
    format!("Per cent (95 % interval). found: detected as {class}. found any: as {with_kin}.")
}

/// "Measured at 800x800.", with the names that share each size if they differ. `None` if no size is known.
pub(crate) fn measured_at<'a>(inputs: impl IntoIterator<Item = (&'a str, Option<String>)>) -> Option<String> {
    let mut sizes: Vec<(Option<String>, Vec<&str>)> = Vec::new();
    for (name, input) in inputs {
        match sizes.iter_mut().find(|(size, _)| *size == input) {
            Some((_, names)) => names.push(name),
            None => sizes.push((input, vec![name])),
        }
    }
    let text = |(size, names): &(Option<String>, Vec<&str>)| match sizes.len() {
        1 => size.clone(),
        _ => Some(format!("{} ({})", size.as_ref()?, names.join(", "))),
    };
    let known = Vec::from_iter(sizes.iter().filter_map(text));
    (!known.is_empty()).then(|| format!("Measured at {}.", known.join("; ")))
}

/// Those of the parts that are there, each on a line of its own.
pub(crate) fn lines(parts: impl IntoIterator<Item = Option<String>>) -> String {
    Vec::from_iter(parts.into_iter().flatten()).join("\n")
}

pub(crate) fn percent(fraction: f64) -> String {
    format!("{:.1}", 100.0 * fraction)
}

pub(crate) fn percent_range(interval: Interval) -> String {
    format!("{}–{}", percent(interval.low), percent(interval.high))
}

pub(crate) fn group_name(group: &Group) -> String {
    let (from, to) = (short(group.from), short(group.to));
    if group.from == group.to { from } else { format!("{from}–{to}") }
}

pub(crate) fn pose_name(pose: Pose) -> String {
    let Pose { elevation_deg, azimuth_deg, distance_m } = pose;
    format!("elevation {elevation_deg:.0}°, azimuth {azimuth_deg:.0}°, {} m", short(distance_m))
}

/// At most two decimals, and no trailing zeros.
fn short(value: f32) -> String {
    ((value * 100.0).round() / 100.0).to_string()
}
