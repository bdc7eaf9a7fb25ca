//! Inside a crate, each folder depends only on those after it, and the files at its top on none.

use std::fs;
use std::path::{Path, PathBuf};

const ORDERS: [(&str, &[&str]); 3] = [
    ("study", &["compare", "run", "export", "score", "methods", "train", "parts"]),
    ("render", &["print", "formats", "draw", "flat", "texture", "geometry", "image"]),
    ("data", &["scenes", "generated", "readers"]),
];

fn files(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.into()],
    }
}

/// The first word of each path that starts at the crate's root.
fn roots(code: &str) -> Vec<String> {
    let code = Vec::from_iter(code.lines().filter(|line| !line.trim_start().starts_with("//"))).join(" ");
    let word = |text: &str| text.trim().chars().take_while(|it| it.is_alphanumeric() || *it == '_').collect();
    let after = |rest: &str| match rest.strip_prefix('{') {
        Some(list) => list[..list.find(';').unwrap()].split(',').map(word).collect(),
        None => vec![word(rest)],
    };
    code.split("crate::").skip(1).flat_map(after).collect()
}

#[test]
fn no_folder_imports_one_before_it() {
    for (name, order) in ORDERS {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("../crates/{name}/src"));
        let library = fs::read_to_string(source.join("lib.rs")).unwrap();
        let place = |word: &str| order.iter().position(|&folder| folder == word.replace("imaging", "image"));
        // A name that the crate's root exports belongs to the folder that it comes from.
        let exporter = |word: &str| {
            let exports = library.split("\npub use ").skip(1).map(|rest| &rest[..rest.find(';').unwrap()]);
            let words = |export: &str| {
                Vec::from_iter(export.split(|it: char| !it.is_alphanumeric() && it != '_').map(String::from))
            };
            exports.map(words).find(|words| words[1..].iter().any(|it| it == word)).and_then(|words| place(&words[0]))
        };
        let mut imports = 0;
        for file in files(&source)
            .into_iter()
            .filter(|file| file.extension() == Some("rs".as_ref()) && !file.ends_with("lib.rs"))
        {
            let top = file.strip_prefix(&source).unwrap().iter().next().unwrap().to_str().unwrap();
            assert!(place(top).is_some() || top.ends_with(".rs"), "{file:?} is in no known folder");
            for word in roots(&fs::read_to_string(&file).unwrap()) {
                let Some(used) = place(&word).or_else(|| exporter(&word)) else { continue };
                assert!(used >= place(top).unwrap_or(order.len()), "{file:?} uses `{word}` of {}", order[used]);
                imports += 1;
            }
        }
        assert!(imports > 20, "{name}");
    }
}
