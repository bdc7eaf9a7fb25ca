//! `camouflage voronoi`, as a user runs it, on a small golden model.

mod common;

use camouflage_metrics::Labelling::{Complete, TargetsOnly};
use camouflage_voronoi::Pattern;

use crate::common::Folder;

const SMALL: &str = "voronoi --detector darknet.toml --size 64 --texture-size 32 --views 4 --eval-views 2";

#[test]
fn each_layout_trains_with_one_command() {
    let folder = Folder::new();
    folder.copy_in("datasets/samples", "sets");
    for (layout, placement, labelling) in [
        ("3dpeople", "garment", TargetsOnly),
        ("label-pngs", "garment", TargetsOnly),
        ("inria", "patch", TargetsOnly),
        ("coco", "patch", Complete),
        ("yolo", "patch", Complete),
    ] {
        let table = folder.run(&format!("{SMALL} --seeds 24 --data sets/{layout} --out {layout}"), 0);
        assert!(table.contains("hard-edged") && table.contains("3 untrained patterns"), "{table}");
        let results = folder.results(layout);
        assert_eq!((&*results.run.settings["scene.placement"], results.rules.labelling), (placement, labelling));
        assert!(results.views.iter().any(|view| view.detections.optimized != view.detections.clean), "{layout}");
    }
}

#[test]
fn a_pattern_has_only_its_palettes_colours_and_free_pixels_have_no_pattern() {
    let folder = Folder::new();
    folder.copy_in("datasets/samples/label-pngs/photos", "photos");
    for (run, flags, colours) in [
        ("paper", "--method paper --palette 000,f00 --placement patch", 2),
        ("recolour", "--seeds 40 --palette-from photos --colours 3 --shading --backgrounds photos", 3),
    ] {
        folder.run(&format!("{SMALL} {flags} --out {run}"), 0);
        let pattern = Pattern::read(&folder.path(&format!("{run}/pattern.json"))).unwrap();
        let palette = pattern.palette().colours();
        assert_eq!(palette.len(), colours);
        assert!(folder.image(&format!("{run}/pattern.png")).pixels().all(|pixel| palette.contains(&pixel.0)));
        assert!(folder.text(&format!("{run}/pattern.svg")).contains("<polygon"));
    }
    folder.run(&format!("{SMALL} --method pixels --out pixels"), 0);
    assert!(folder.path("pixels/texture.png").exists() && !folder.path("pixels/pattern.json").exists());
}

#[test]
fn bad_input_is_named_and_leaves_nothing_behind() {
    let folder = Folder::new();
    folder.copy_in("datasets/samples/coco", "boxes");
    folder.write("misspelt.toml", "[pattern]\nseed = 3");
    for (flags, code, expected) in [
        ("--seeds 1", 2, "`pattern.seeds`"),
        ("--temperature nan", 2, "`pattern.temperature`"),
        ("--method pixels --palette dune", 2, "(--palette) has no effect on the method pixels"),
        ("--palette-from picture.png --colours 1", 2, "2 to 64 colours"),
        ("--placement patch --tile 1", 2, "(--tile) has no effect on a patch"),
        ("--tile 0", 2, "a tile must be"),
        ("--data boxes --shading", 2, "a patch is flat"),
        ("--data boxes --placement garment", 2, "no masks"),
        ("--data missing", 1, "missing"),
        ("--config misspelt.toml", 2, "unknown field `seed`"),
    ] {
        folder.refuses(&format!("{SMALL} {flags}"), code, expected);
    }
}

#[test]
fn settings_say_whose_they_are() {
    let folder = Folder::new();
    folder.run(&format!("{SMALL} --seeds 24 --out run"), 0);
    folder.run("evaluate run --out scored", 0);
    folder.refuses("vehicle --resume run", 2, "for `camouflage voronoi`");
    for call in ["vehicle --config scored/darknet/config.toml", "voronoi --resume scored/darknet"] {
        folder.refuses(call, 2, "for `camouflage evaluate`");
    }
}
