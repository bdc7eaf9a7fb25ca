use camouflage_data::{PeopleOptions, PeopleScene, Scene, Source, VehicleOptions, VehicleScene};
use tempfile::tempdir;

use super::*;

/// A line for each source: its split, whether it is a photo, and its path below `root`.
fn lines(root: &Path, sources: &[Source]) -> Vec<String> {
    let root = root.canonicalize().unwrap();
    let line = |source: &Source| {
        let split = source.split.map_or("all".into(), |split| split.to_string());
        let path = source.path.canonicalize().unwrap();
        let parts = Vec::from_iter(path.strip_prefix(&root).unwrap().iter().map(|part| part.to_str().unwrap()));
        format!("{split} {} {}", if source.is_photo { "photo" } else { "file" }, parts.join("/"))
    };
    sources.iter().map(line).collect()
}

fn add_strays(root: &Path) {
    [".DS_Store", "README.txt", "settings.json", "tool.yaml"].iter().for_each(|name| write(root, name, "{}"));
}

#[test]
fn every_layout_lists_shared_files_and_then_each_photo_with_its_labels() {
    let first_frame = "train photo rgb/man01/stand/camera01/outfit/0001.jpg";
    for (name, count, start) in [
        ("coco", 7, &["all file annotations/instances_train.json", "all file annotations/instances_val.json"][..]),
        ("yolo", 11, &["all file data.yaml", "train photo images/train/1.jpg", "train file labels/train/1.txt"]),
        ("inria", 10, &["train photo Train/pos/1.jpg", "train file Train/annotations/1.txt"]),
        ("3dpeople", 10, &[first_frame, "train file segmentation_clothes/man01/stand/camera01/0001.png"]),
        ("label-pngs", 11, &["all file classes.txt", "train photo photos/1.jpg", "train file labels/1.png"]),
    ] {
        let (copy, original) = (tempdir().unwrap(), sample(name));
        for file in walkdir::WalkDir::new(&original).into_iter().flatten().filter(|file| file.path().is_file()) {
            let name = file.path().strip_prefix(&original).unwrap().to_str().unwrap();
            fs::copy(file.path(), place(copy.path(), name)).unwrap();
        }
        add_strays(copy.path());
        let dataset = open(copy.path());
        let (sources, all) = (dataset.sources(), dataset.all_sources());
        let listed = lines(copy.path(), &sources);
        assert_eq!(listed, lines(&original, &open(&original).sources()));
        assert_eq!(listed[..start.len()], *start);
        assert_eq!([sources.len(), all.len()], [count; 2], "{name}");
        let photos = |split| sources.iter().filter(|source| source.is_photo && source.split == Some(split)).count();
        assert_eq!(SPLITS.map(photos), counts(&dataset), "{name}");
        assert!(sources.iter().all(|source| source.setting == "scene.data"));
        assert!(all.iter().all(|source| source.split.is_none()));
    }
}

#[test]
fn the_list_is_the_same_for_any_class_and_only_all_sources_has_photos_outside_the_splits() {
    let folder = tempdir().unwrap();
    let root = folder.path();
    for (name, class) in [("a", 0), ("b", 1), ("c", 0), ("d", 0), ("unlisted", 0)] {
        photo(root, &format!("images/{name}.png"), 0);
        write(root, &format!("labels/{name}.txt"), format!("{class} 0.5 0.5 0.5 0.5"));
    }
    photo(root, "images/bare.png", 0);
    photo(root, "plot.png", 0);
    for (name, text) in [
        ("classes.txt", "person\ncar"),
        ("train.txt", "a.png\nb.png\nbare.png"),
        ("val.txt", "c.png"),
        ("test.txt", "d.png"),
        ("training-notes.txt", "no list of photos"),
        ("labels/orphan.txt", ""),
    ] {
        write(root, name, text);
    }
    let dataset = open(root);
    let expected = [
        "all file classes.txt",
        "all file test.txt",
        "all file train.txt",
        "all file val.txt",
        "train photo images/a.png",
        "train file labels/a.txt",
        "train photo images/b.png",
        "train file labels/b.txt",
        "train photo images/bare.png",
        "validation photo images/c.png",
        "validation file labels/c.txt",
        "test photo images/d.png",
        "test file labels/d.txt",
    ];
    assert_eq!(lines(root, &dataset.sources()), expected);
    assert_eq!(Dataset::open(root, &options("car", &[])).unwrap().sources(), dataset.sources());
    let all = lines(root, &dataset.all_sources());
    assert_eq!(all[expected.len()..], ["all photo images/unlisted.png", "all file labels/unlisted.txt"]);
}

#[test]
fn a_blank_label_image_is_listed_since_it_decides_that_its_photo_is_left_out() {
    let folder = tempdir().unwrap();
    let root = folder.path();
    write(root, "classes.txt", "background\ncoat");
    for (name, label) in [("a", 0), ("b", 1)] {
        photo(root, &format!("photos/{name}.png"), 0);
        photo(root, &format!("labels/{name}.png"), label);
    }
    assert!(lines(root, &open(root).sources()).contains(&"train file labels/a.png".into()));
}

#[test]
fn both_scenes_list_their_backgrounds_by_split() {
    let folder = tempdir().unwrap();
    let root = folder.path();
    ["a.png", "b.png", "c.png", "d.png", "small/a.png"].iter().for_each(|name| photo(root, name, 0));
    add_strays(root);
    let backgrounds = Some(root.to_owned());
    let options = VehicleOptions { backgrounds: backgrounds.clone(), ..Default::default() };
    let sources = VehicleScene::new(&options, 32).unwrap().sources();
    let expected = ["train photo a.png", "train photo d.png", "validation photo b.png", "test photo c.png"];
    assert_eq!(lines(root, &sources), expected);
    assert!(sources.iter().all(|source| source.setting == "scene.backgrounds"));

    let options = PeopleOptions { data: Some(sample("label-pngs")), backgrounds, ..Default::default() };
    let people = PeopleScene::new(&options, "person", 32).unwrap();
    assert_eq!(people.sources(), [open(&sample("label-pngs")).sources(), sources].concat());
}
