use camouflage_voronoi::{Edges, Palette, Pattern, Softmin};
use candle_core::{Device, Tensor};

use crate::{BOTH, centres, distance};

fn random(seeds: usize, edges: Edges) -> Pattern {
    Pattern::random(seeds, Palette::default(), 0.001, edges, 7).unwrap()
}

#[test]
fn a_hard_pixel_has_its_nearest_seeds_colour() {
    for (edges, count) in BOTH.into_iter().flat_map(|edges| [1, 2, 5, 300].map(|count| (edges, count))) {
        let pattern = random(count, edges);
        for (point, pixel) in centres(90, 61).zip(pattern.hard_image(90, 61).unwrap().pixels()) {
            let to = |&seed: &usize| distance(edges, point, pattern.seeds()[seed].map(f64::from));
            let nearest = (0..count).min_by(|a, b| to(a).total_cmp(&to(b))).unwrap();
            assert_eq!(pixel.0, pattern.palette().colours()[pattern.colours()[nearest]]);
        }
    }
}

#[test]
fn the_soft_picture_is_the_rounded_tensor() {
    let pattern = random(50, Edges::Seamless);
    let seeds = Tensor::from_slice(pattern.seeds().as_flattened(), (50, 2), &Device::Cpu).unwrap();
    let colours = Tensor::from_slice(pattern.seed_colours().as_flattened(), (50, 3), &Device::Cpu).unwrap();
    let softmin = Softmin { width: 70, height: 45, edges: Edges::Seamless, ..Softmin::default() };
    let values = softmin.render(&seeds, &colours).unwrap().flatten_all().unwrap().to_vec1::<f32>().unwrap();
    let rounded: Vec<_> = values.iter().map(|value| (value * 255.0).round() as u8).collect();
    assert_eq!(pattern.soft_image(70, 45).unwrap().into_raw(), rounded);
}

#[test]
fn moving_the_seeds_of_a_torus_rolls_its_picture() {
    let pattern = random(30, Edges::Seamless);
    let moved = pattern.seeds().iter().map(|[x, y]| [x + 0.25, y - 1.5]).collect();
    let moved = Pattern::new(moved, pattern.colours().to_vec(), Palette::default(), 0.001, Edges::Seamless).unwrap();
    let [before, after] = [pattern, moved].map(|pattern| pattern.hard_image(64, 64).unwrap());
    assert!(before.enumerate_pixels().all(|(x, y, pixel)| pixel == after.get_pixel((x + 16) % 64, (y + 32) % 64)));
}

#[test]
fn repainting_keeps_the_cells_and_the_order_of_colours() {
    let pattern = random(5, Edges::Open);
    for (palette, colours) in
        [("dune", [0, 1, 2, 3, 4]), ("000,fff", [0, 0, 1, 1, 1]), ("000,888,fff", [0, 1, 1, 2, 2])]
    {
        let repainted = pattern.with_palette(palette.parse().unwrap());
        assert_eq!((repainted.seeds(), repainted.colours()), (pattern.seeds(), &colours[..]));
        assert_eq!(repainted.palette(), &palette.parse().unwrap());
    }
}

#[test]
fn json_round_trips_exactly_however_it_is_saved() {
    let pattern = random(4096, Edges::Seamless);
    let json = pattern.to_json();
    for text in [format!("\u{feff}{}", json.replace('\n', "\r\n")), json] {
        assert_eq!(Pattern::from_json(&text).unwrap(), pattern);
    }
}

#[test]
fn bad_files_name_the_file_and_the_cause() {
    let good = r##"{"format_version": 1, "palette": ["#000", "#fff"], "temperature": 0.01, "edges": "open",
                    "seeds": [[0.1, 0.2], [0.3, 0.4]], "colours": [0, 1]}"##;
    Pattern::from_json(good).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    for (text, cause) in [
        (r#"{"format_version": 2}"#.to_owned(), "format_version 2"),
        (good.replace("[0, 1]", "[0, 2]"), "2 for seed 1"),
        (good.replace("[0, 1]", "[0]"), "one for each seed"),
        (good.replace("0.3", "1e30"), "for seed 1"),
        (good.replace("0.01", "-1"), "`temperature`"),
        (good.replace("#fff", "white"), "white is not a colour"),
        (good.replace("open", "torus"), "expected `open` or `seamless`"),
        ("[".repeat(100_000), "not a pattern.json"),
        (" ".repeat(17 << 20), "16 MiB"),
    ] {
        std::fs::write(&file, text).unwrap();
        let error = Pattern::read(file.path()).unwrap_err().to_string();
        assert!(error.starts_with(file.path().to_str().unwrap()) && error.contains(cause), "{error}");
    }
}
