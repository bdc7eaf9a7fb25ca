//! The print sheet, as its PDF file has it.

use camouflage_render::*;
use miniz_oxide::inflate::decompress_to_vec_zlib;

use crate::fixtures::*;
use crate::unwrapping::ball;

/// A 2 m by 1 m board of two panels, the second of them with mirrored UVs at a quarter of the density.
fn board() -> Model {
    let paint = Paint { faces: Some(vec![0, 1, 2, 3]), ..Paint::default() };
    Model::new(panels(&[("left", [0.0, 0.8]), ("right", [1.0, 0.8])]), paint).unwrap()
}

fn sheet(model: &Model, scale: &str, paper: Paper) -> PrintSheet {
    model.print_sheet(None, scale.parse().unwrap(), paper).unwrap()
}

/// The first few numbers after each occurrence of `key`.
fn numbers_after<const N: usize>(pdf: &[u8], key: &str) -> Vec<[f32; N]> {
    let text = String::from_utf8_lossy(pdf);
    let numbers = |rest: &str| {
        let mut words = rest.split([' ', '[', ']', '\n']).filter(|word| !word.is_empty());
        [(); N].map(|()| words.next().unwrap().parse().unwrap())
    };
    text.split(key).skip(1).map(numbers).collect()
}

/// The width and height of each chart in millimetres. The key comes before them.
fn chart_sizes(pdf: &[u8]) -> Vec<[f32; 2]> {
    numbers_after(pdf, "/BBox").into_iter().skip(1).map(|[_, _, right, bottom]| [right - 1.0, bottom - 1.0]).collect()
}

fn count(pdf: &[u8], words: &str) -> usize {
    String::from_utf8_lossy(pdf).matches(words).count()
}

#[test]
fn charts_have_their_true_size_whatever_their_uvs() {
    let sheet = sheet(&board(), "1:20", Paper::A4);
    let sizes = chart_sizes(&sheet.pdf);
    let area: f32 = sizes.iter().map(|[width, height]| width * height).sum();
    assert!((area - 5000.0).abs() < 1.0 && sizes.iter().all(|[_, height]| (height - 50.0).abs() < 0.01), "{sizes:?}");
    assert!(sheet.distortion.high < 1e-4 && sheet.pages == 1);
    let [[_, _, width, height]] = numbers_after(&sheet.pdf, "/MediaBox")[..] else { panic!() };
    assert!((width - 595.276).abs() < 0.01 && (height - 841.89).abs() < 0.01);
    assert_eq!(count(&sheet.pdf, "Scale 1:20. The ruler is 100 mm on paper and 2 m on the object"), 1);
}

#[test]
fn a_chart_with_mirrored_uvs_is_printed_as_seen_from_outside() {
    let model = Model::new(panels(&[("paint", [1.0, 0.0])]), Paint::default()).unwrap();
    // From outside, red rises to the right and green downwards.
    let ramps = Picture::from_fn(Size::square(64), |x, y| [1.0 - x as f32 / 63.0, y as f32 / 63.0, 0.0]);
    let pdf = model.print_sheet(Some(&ramps.into_tensor().unwrap()), "1:10".parse().unwrap(), Paper::A4).unwrap().pdf;
    let [width] = numbers_after(&pdf, "/Width")[1].map(|width| width as usize);
    let start = pdf.windows(9).enumerate().filter(|(_, bytes)| bytes == b">\nstream\n").nth(2).unwrap().0;
    let pixels = decompress_to_vec_zlib(&pdf[start + 9..]).unwrap();
    let at = |x: usize, y: usize| Uv::from_fn(|channel, _| pixels[3 * (y * width + x) + channel].into());
    let (right, down) = (at(700, 300) - at(300, 300), at(300, 700) - at(300, 300));
    assert!(right.perp(&down) > 9000.0, "{right} {down}");
}

#[test]
fn large_charts_are_tiled_and_every_page_has_a_ruler() {
    // The room is 190 x 253 mm, so tiles advance by 180 and 243: 6 x 5 of them, after the page with the key.
    let tiled = sheet(&sign(), "1:1", Paper::A4);
    assert_eq!([tiled.pages, count(&tiled.pdf, "The ruler is"), count(&tiled.pdf, "Chart 1, row")], [31, 31, 30]);
    assert_eq!(sheet(&sign(), "1:1", Paper::Single).pages, 1);

    let mut huge = panels(&[("paint", [0.0, 1.0])]);
    huge.vertices.iter_mut().for_each(|vertex| vertex.position *= 20.0);
    let huge = Model::new(huge, Paint::default()).unwrap();
    assert_fails_with(huge.print_sheet(None, "1:1".parse().unwrap(), Paper::A4), &["5000 pages"]);
}

#[test]
fn a_curved_surface_states_its_distortion() {
    let Distortion { median, high } =
        sheet(&Model::new(ball(16, true), Paint::default()).unwrap(), "1:5", Paper::A3).distortion;
    assert!(0.001 < median && median < high && high < 0.3, "{median} {high}");
}

#[test]
fn a_scale_is_a_ratio() {
    assert_eq!(
        ["1:24", "1/43.5", " 2 : 1"].map(|text| text.parse::<Scale>().unwrap().to_string()),
        ["1:24", "1:43.5", "1:0.5"]
    );
    for wrong in ["24", "1:0", "-1:-24", "1:nan", "1:inf", "24:1", ""] {
        assert_fails_with(wrong.parse::<Scale>(), &["such as 1:24"]);
    }
}
