//! `camouflage export`, as a user runs it.

mod common;

use std::fs;

use camouflage_render::read_rgb8;
use camouflage_voronoi::{Edges, Palette, Pattern};
use tempfile::{TempDir, tempdir};

fn folder_with_pattern() -> (TempDir, Pattern) {
    let (folder, pattern) =
        (tempdir().unwrap(), Pattern::random(30, Palette::default(), 0.01, Edges::Seamless, 0).unwrap());
    fs::write(folder.path().join("pattern.json"), pattern.to_json()).unwrap();
    (folder, pattern)
}

/// Checks the exit code, and returns stderr.
fn export(folder: &TempDir, arguments: &str, code: i32) -> String {
    common::output(&mut common::command(folder, &format!("export {arguments}")), code).1
}

#[test]
fn writes_pictures_and_polygons() {
    let (folder, pattern) = folder_with_pattern();
    export(&folder, "pattern.json --out hard.PNG --size 50 --tiles 2", 0);
    let (tiled, tile) = (read_rgb8(&folder.path().join("hard.PNG")).unwrap(), pattern.hard_image(50, 50).unwrap());
    assert_eq!(tiled.dimensions(), (100, 100));
    assert!(tiled.enumerate_pixels().all(|(x, y, pixel)| *pixel == tile[(x % 50, y % 50)]));

    export(&folder, "pattern.json --out soft.png --size 40 --soft --palette dune", 0);
    let repainted = pattern.with_palette("dune".parse().unwrap());
    assert_eq!(read_rgb8(&folder.path().join("soft.png")).unwrap(), repainted.soft_image(40, 40).unwrap());

    export(&folder, ". --out cloth.svg --side-mm 120 --tiles 3", 0);
    assert_eq!(fs::read_to_string(folder.path().join("cloth.svg")).unwrap(), pattern.to_tiled_svg(120.0, 3).unwrap());
}

#[test]
fn a_runs_pattern_keeps_the_size_at_which_it_was_scored() {
    let folder = common::Folder::new();
    folder
        .run("voronoi --detector darknet.toml --size 64 --seeds 16 --tile 0.25 --views 0 --eval-views 0 --out run", 0);
    for (source, out) in [("run", "a.svg"), ("run/pattern.json", "b.svg")] {
        assert!(folder.run(&format!("export {source} --tiles 2 --out {out}"), 0).contains("is 500 mm square"));
    }
    assert!(folder.run("export run --size 8 --out c.png", 0).contains("one tile at 250 mm"));
}

#[test]
fn a_refused_call_names_the_cause_and_writes_nothing() {
    let (folder, _) = folder_with_pattern();
    fs::write(folder.path().join("mine.svg"), "mine").unwrap();
    for (arguments, code, cause) in [
        ("pattern.json --out mine.svg", 1, "exists already"),
        ("missing.json --out a.png", 1, "missing.json"),
        ("mine.svg --out a.png", 1, "mine.svg: not a pattern.json"),
        ("pattern.json --out a.jpg", 2, ".png or .svg"),
        ("pattern.json --out a.svg --soft", 2, "for a PNG"),
        ("pattern.json --out a.png --side-mm 10", 2, "for an SVG"),
        ("pattern.json --out a.png --tiles 9", 2, "over 16384"),
        ("pattern.json --out a.svg --side-mm 0", 2, "from 1 to 100000"),
        ("pattern.json --out a.svg --palette moss", 2, "one of bracken"),
    ] {
        let message = export(&folder, arguments, code);
        assert!(message.contains(cause), "{arguments}: {message}");
    }
    assert_eq!(fs::read_to_string(folder.path().join("mine.svg")).unwrap(), "mine");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 2);
}
