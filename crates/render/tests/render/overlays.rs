//! Patches, cloth and cut-outs on a flat picture.

use camouflage_render::*;
use candle_core::{Tensor, Var};
use nalgebra::Point2;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

const SIZE: Size = Size { width: 24, height: 20 };
const PLAIN: Cloth = Cloth { tile_px: 4.0, offset: Uv::new(0.25, 0.5), shading_px: None, drape: None };

fn noise(size: Size, seed: u64) -> Picture {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    Picture::from_fn(size, |_, _| rng.random())
}

fn patch(corners: [[f32; 2]; 4]) -> Patch {
    Patch { corners: corners.map(Point2::from), gain: Rgb::repeat(1.0), lift: Rgb::zeros() }
}

/// Reaches the left edge, and is half transparent in one row.
fn mask() -> Grid<f32> {
    Grid::from_fn(SIZE, |x, y| f32::from(x < 14 && (4..16).contains(&y)) * if y == 4 { 0.5 } else { 1.0 })
}

fn painted(frame: &Frame, texture: &Tensor, filter: Filter) -> Tensor {
    let sampling = Sampling::new(frame.samples(), Size::of(texture).unwrap(), filter).unwrap();
    frame.composite(&sampling.sample(texture).unwrap()).unwrap()
}

fn picture_of(frame: &Frame, texture: &Picture) -> Picture {
    Picture::from_tensor(&painted(frame, &texture.clone().into_tensor().unwrap(), Filter::Nearest)).unwrap()
}

#[track_caller]
fn assert_same(a: &Picture, b: &Picture) {
    let gaps = a.cells().iter().zip(b.cells()).map(|(&a, &b)| (Rgb::from(a) - Rgb::from(b)).amax());
    assert!(gaps.fold(0.0, f32::max) < 1e-5);
}

/// A jittered patch that leaves the picture, under another; shaded cloth; and that cloth cut out.
fn frames(picture: &Picture) -> [Frame; 3] {
    let slanted = patch([[-3.0, 2.0], [15.0, -1.0], [17.0, 14.0], [1.0, 11.0]]);
    let jittered = Patch { gain: Rgb::new(0.7, 0.8, 0.6), lift: Rgb::repeat(0.1), ..slanted };
    let patches = [jittered, patch([[10.0, 8.0], [30.0, 9.0], [28.0, 25.0], [9.0, 22.0]])];
    let cloth = Frame::with_cloth(picture, &mask(), Cloth { shading_px: Some(2.0), ..PLAIN }, 2).unwrap();
    let cut_out = cloth.cut_out(&mask(), &noise(SIZE, 9)).unwrap();
    [Frame::with_patches(picture, &patches, 2).unwrap(), cloth, cut_out]
}

#[test]
fn an_upright_patch_is_a_copy_of_the_texture() {
    let (picture, texture) = (noise(SIZE, 0), noise(Size::square(8), 1));
    let frame = Frame::with_patches(&picture, &[patch([[3.0, 5.0], [11.0, 5.0], [11.0, 13.0], [3.0, 13.0]])], 2);
    let inside = |x, y| (3..11).contains(&x) && (5..13).contains(&y);
    let expected = Picture::from_fn(SIZE, |x, y| if inside(x, y) { texture[(x - 3, y - 5)] } else { picture[(x, y)] });
    assert_same(&picture_of(&frame.unwrap(), &texture), &expected);
}

#[test]
fn a_patch_in_perspective_has_its_centre_where_the_diagonals_cross() {
    // The diagonals cross at (10.5, 6.5), a third of the way down.
    let trapezium = patch([[6.5, 2.5], [14.5, 2.5], [18.5, 14.5], [2.5, 14.5]]);
    let frame = Frame::with_patches(&noise(SIZE, 0), &[trapezium], 1).unwrap();
    let centre = frame.samples().iter().find(|sample| sample.pixel as usize == 6 * SIZE.width + 10).unwrap();
    assert!((centre.uv - Uv::repeat(0.5)).norm() < 1e-5, "{}", centre.uv);
}

#[test]
fn overlapping_patches_cover_a_pixel_once_and_the_clean_image_is_the_picture() {
    let picture = noise(SIZE, 2);
    let [patches, cloth, _] = frames(&picture);
    let mut covered = vec![0.0; SIZE.area()];
    patches.samples().iter().for_each(|sample| covered[sample.pixel as usize] += sample.coverage);
    assert_eq!(covered.into_iter().fold(0.0, f32::max), 1.0);
    for frame in [patches, cloth] {
        assert_same(&Picture::from_tensor(&frame.clean_image().unwrap()).unwrap(), &picture);
    }
}

#[test]
fn cloth_repeats_the_texture_through_the_mask() {
    let (picture, texture, mask) = (noise(SIZE, 3), noise(Size::square(4), 4), mask());
    let expected = Picture::from_fn(SIZE, |x, y| {
        Rgb::from(picture[(x, y)]).lerp(&texture[((x + 1) % 4, (y + 2) % 4)].into(), mask[(x, y)]).into()
    });
    assert_same(&picture_of(&Frame::with_cloth(&picture, &mask, PLAIN, 3).unwrap(), &texture), &expected);
}

#[test]
fn shading_keeps_a_fold_but_not_the_colour_of_the_clothes() {
    let shown = |colour: f32| {
        let picture = Picture::from_fn(SIZE, |x, _| [if x == 7 { colour / 2.0 } else { colour }; 3]);
        let frame = Frame::with_cloth(&picture, &mask(), Cloth { shading_px: Some(2.0), ..PLAIN }, 1).unwrap();
        let shown = picture_of(&frame, &Picture::filled(Size::square(1), [1.0; 3]));
        [shown[(7, 10)][0], shown[(1, 10)][0]]
    };
    for [fold, flat] in [shown(0.9), shown(0.4)] {
        assert!((0.5..0.6).contains(&fold) && (0.9..0.93).contains(&flat), "{fold} and {flat}");
    }
}

fn draped(body: &Grid<f32>, seed: u64) -> Cloth<'_> {
    Cloth { drape: Some(Drape { body, metre_px: 100.0, seed }), ..PLAIN }
}

#[test]
fn flat_cloth_lies_exactly_on_the_grid_of_samples() {
    let (frame, step) = (Frame::with_cloth(&noise(SIZE, 0), &mask(), PLAIN, 3).unwrap(), 1.0 / 12.0);
    for (index, sample) in frame.samples().iter().enumerate() {
        let (column, row) = (sample.pixel as usize % SIZE.width, sample.pixel as usize / SIZE.width);
        let cell = Uv::new((3 * column + index % 3) as f32, (3 * row + index % 9 / 3) as f32);
        assert_eq!(sample.uv, PLAIN.offset + cell.add_scalar(0.5) * step);
        assert_eq!(sample.footprint, [Uv::x() * step, Uv::y() * step]);
    }
}

#[test]
fn a_drape_keeps_the_scale_never_folds_over_and_turns_away_at_the_outline() {
    // A trunk on two legs.
    let size = Size { width: 70, height: 120 };
    let body = Grid::from_fn(size, |x, y| f32::from((15..55).contains(&x) && (y < 70 || !(32..38).contains(&x))));
    let frame = |seed| Frame::with_cloth(&noise(size, 0), &body, draped(&body, seed), 1).unwrap();
    let (mut at_outline, mut in_middle) = (0.0, 0.0);
    for seed in 0..8 {
        let frame = frame(seed);
        let areas = frame.samples().iter().map(|sample| 16.0 * sample.footprint[0].perp(&sample.footprint[1]));
        assert!((areas.clone().sum::<f32>() / frame.samples().len() as f32 - 1.0).abs() < 1e-3);
        assert!(areas.fold(1.0, f32::min) > 0.1);
        let row = &frame.samples()[40 * 30..][..40];
        for pair in row.windows(2) {
            let step = (pair[0].footprint[0] + pair[1].footprint[0]) / 2.0;
            assert!((pair[1].uv - pair[0].uv - step).norm() < 0.1 * step.norm());
        }
        (at_outline, in_middle) = (at_outline + row[0].footprint[0].x, in_middle + row[20].footprint[0].x);
    }
    assert!(at_outline > 1.4 * in_middle, "{at_outline} and {in_middle}");
    assert!(frame(1).samples() == frame(1).samples() && frame(1).samples() != frame(2).samples());
}

#[test]
fn draped_cloth_keeps_a_fold_but_not_stripes() {
    let body = Grid::filled(SIZE, 1.0);
    let darkest = |is_dark: fn(usize) -> bool| {
        let picture = Picture::from_fn(SIZE, |x, _| [if is_dark(x) { 0.3 } else { 0.8 }; 3]);
        let frame = Frame::with_cloth(&picture, &body, Cloth { shading_px: Some(6.0), ..draped(&body, 0) }, 1);
        frame.unwrap().samples()[8..16].iter().map(|sample| sample.gain.x).fold(1.0, f32::min)
    };
    let (fold, stripes) = (darkest(|x| x == 12), darkest(|x| x % 2 == 0));
    assert!(fold < 0.5 && stripes > 0.8, "{fold} and {stripes}");
}

#[test]
fn a_cut_out_equals_pasting_and_blurring_the_finished_image() {
    let (texture, background, body) = (noise(Size::square(4), 5), noise(SIZE, 9), mask());
    let [_, cloth, cut_out] = frames(&noise(SIZE, 6));
    let dressed = picture_of(&cloth, &texture);
    let pasted = |at| Rgb::from(background[at]).lerp(&dressed[at].into(), body[at]);
    let expected = Picture::from_fn(SIZE, |x, y| {
        let on_border = x <= 14 && (3..=16).contains(&y) && (x >= 13 || y <= 4 || y >= 15);
        if !on_border {
            return pasted((x, y)).into();
        }
        let row = |y| (pasted((x.saturating_sub(1), y)) + pasted((x, y)) * 2.0 + pasted((x + 1, y))) / 4.0;
        ((row(y - 1) + row(y) * 2.0 + row(y + 1)) / 4.0).into()
    });
    assert_same(&picture_of(&cut_out, &texture), &expected);
}

#[test]
fn gradients_match_finite_differences() {
    let tensor = |size, seed| noise(size, seed).into_tensor().unwrap();
    let (texture, direction) = (Var::from_tensor(&tensor(Size::square(8), 7)).unwrap(), tensor(Size::square(8), 8));
    let warped = Frame::with_cloth(&noise(SIZE, 6), &mask(), draped(&mask(), 1), 2).unwrap();
    for frame in frames(&noise(SIZE, 6)).into_iter().chain([warped]) {
        let dot = |a: &Tensor, b: &Tensor| (a * b).unwrap().sum_all().unwrap();
        let loss = |texture: &Tensor| dot(&painted(&frame, texture, Filter::Area), &tensor(SIZE, 10));
        let gradient = loss(&texture).backward().unwrap().remove(&texture).unwrap();
        let step = loss(&(texture.as_tensor() + &direction).unwrap()) - loss(&texture);
        let [expected, found] = [step.unwrap(), dot(&gradient, &direction)].map(|it| it.to_scalar::<f32>().unwrap());
        assert!(expected > 1.0 && (found / expected - 1.0).abs() < 1e-4, "{found} against {expected}");
    }
}

#[test]
fn impossible_arguments_are_errors() {
    let picture = noise(SIZE, 0);
    for corners in [[[0.0, 0.0], [9.0, 0.0], [2.0, 2.0], [0.0, 9.0]], [[1.0; 2]; 4], [[f32::NAN; 2]; 4]] {
        assert!(Frame::with_patches(&picture, &[patch(corners)], 1).is_err(), "{corners:?}");
    }
    assert!(Frame::with_cloth(&picture, &Grid::filled(Size::square(3), 1.0), PLAIN, 1).is_err());
    assert!(Frame::with_cloth(&picture, &mask(), Cloth { tile_px: 0.0, ..PLAIN }, 1).is_err());
    assert!(Frame::with_cloth(&picture, &mask(), PLAIN, 0).is_err());
    assert!(Frame::with_cloth(&picture, &mask(), draped(&Grid::filled(Size::square(3), 1.0), 0), 1).is_err());
    let (centre, sides, white) = (Uv::zeros(), nalgebra::Matrix2::identity(), Rgb::repeat(1.0));
    let swatch = Swatch { pixel: 0, share: 1.0, centre, sides, gain: white, colour: white };
    let is_refused = |swatch, tile| Frame::with_swatches(picture.clone(), &[swatch], tile, centre, 1).is_err();
    assert!(!is_refused(swatch, 1.0) && is_refused(swatch, f32::NAN));
    assert!(
        is_refused(Swatch { pixel: 480, ..swatch }, 1.0) && is_refused(Swatch { gain: Rgb::zeros(), ..swatch }, 1.0)
    );
}
