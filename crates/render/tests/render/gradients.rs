//! Sampling and compositing, forwards and backwards.

use camouflage_render::*;
use candle_core::{Device, Tensor, Var};

use crate::fixtures::*;

const FILTERS: [Filter; 3] = [Filter::Nearest, Filter::Bilinear, Filter::Area];
const TEXTURE: Size = Size { width: 70, height: 50 };

fn oblique_frame(samples_per_axis: usize) -> Frame {
    render(&sign(), &camera_at([1.5, 1.0, 1.5]), samples_per_axis).frame
}

fn dot(a: &Tensor, b: &Tensor) -> f64 {
    values(a).iter().zip(values(b)).map(|(&a, b)| f64::from(a) * f64::from(b)).sum()
}

#[test]
fn filters_read_the_expected_texels_and_the_texture_repeats() {
    let texture = Picture::from_fn(Size { width: 4, height: 2 }, |x, y| [x as f32, y as f32, (x * x) as f32])
        .into_tensor()
        .unwrap();
    let read = |filter, u: f32, v: f32| {
        let sample = PaintedSample { uv: Uv::new(u, v), footprint: [Uv::x(), Uv::zeros()], ..Default::default() };
        let sampling = Sampling::new(&[sample], Size::of(&texture).unwrap(), filter).unwrap();
        (values(&sampling.sample(&texture).unwrap()), sampling.texels())
    };
    assert_eq!(read(Filter::Nearest, 0.6, 0.75), (vec![2.0, 1.0, 4.0], vec![6]));
    assert_eq!(read(Filter::Nearest, -0.4, 1.75), (vec![2.0, 1.0, 4.0], vec![6]));
    assert_eq!(read(Filter::Bilinear, 0.5, 0.5), (vec![1.5, 0.5, 2.5], vec![1, 2, 5, 6]));
    assert_eq!(read(Filter::Bilinear, 0.0, 0.25), (vec![1.5, 0.0, 4.5], vec![0, 3]));
    assert_eq!(read(Filter::Area, 0.5, 0.25), (vec![1.5, 0.0, 3.5], vec![0, 1, 2, 3]));
}

#[test]
fn area_filtering_comes_close_to_a_supersampled_camera() {
    let texture = random_tensor(&[128, 128, 3], &mut rng(1));
    let truth = paint(&oblique_frame(8), &texture, Filter::Bilinear);
    let error = |filter| {
        let inner = |image: &Tensor| image.narrow(0, 14, 12).unwrap().narrow(1, 20, 8).unwrap();
        largest_difference(&inner(&paint(&oblique_frame(1), &texture, filter)), &inner(&truth))
    };
    assert!(error(Filter::Area) < 0.02 && error(Filter::Nearest) > 0.2, "{}", error(Filter::Area));
}

#[test]
fn a_painter_gives_the_image_of_sampling_and_compositing() {
    let rng = &mut rng(7);
    let picture = Picture::filled(Size::square(24), BACKGROUND);
    let half = Grid::from_fn(picture.size(), |x, _| f32::from(x < 13));
    let cloth = Cloth { tile_px: 5.3, offset: Uv::new(-0.4, 0.7), shading_px: None, drape: None };
    // A cut-out's samples are in no order, and its texture repeats.
    let cut_out = Frame::with_cloth(&picture, &half, cloth, 2).unwrap().cut_out(&half, &picture).unwrap();
    for frame in [oblique_frame(1), oblique_frame(3), cut_out, Frame::new(picture, Vec::new()).unwrap()] {
        // From less than a texel in a pixel to dozens.
        for dims in [[1, 2, 3], [50, 70, 3], [400, 300, 3]] {
            let texture = random_tensor(&dims, rng);
            let painter = Painter::new(&frame, Size::of(&texture).unwrap()).unwrap();
            let image = from_rgb8(&painter.paint(&texture).unwrap()).unwrap();
            assert!(largest_difference(&image, &paint(&frame, &texture, Filter::Area)) < 0.51 / 255.0, "{dims:?}");
            assert_fails_with(painter.paint(&random_tensor(&[9, 9, 3], rng)), &["the painter takes"]);
        }
    }
}

#[test]
fn gradients_are_the_adjoints_of_the_forward_maps() {
    let rng = &mut rng(2);
    for (filter, samples_per_axis) in FILTERS.into_iter().flat_map(|filter| [(filter, 1), (filter, 3)]) {
        let frame = oblique_frame(samples_per_axis);
        let sampling = Sampling::new(frame.samples(), TEXTURE, filter).unwrap();
        let (texture, probe) = (random_tensor(&[50, 70, 3], rng), (random_tensor(&[40, 48, 3], rng) - 0.3).unwrap());
        let backdrop = frame.backdrop().clone().into_tensor().unwrap();
        let forward = dot(&(paint(&frame, &texture, filter) - backdrop).unwrap(), &probe);
        let gradient = sampling.texture_gradient(&frame.colour_gradient(&probe).unwrap()).unwrap();
        assert!((dot(&texture, &gradient) / forward - 1.0).abs() < 1e-5, "{filter:?}");
    }
}

#[test]
fn autograd_matches_finite_differences_when_two_views_share_a_texture() {
    let rng = &mut rng(3);
    let frames = [oblique_frame(1), render(&sign(), &camera_at([0.0, 0.5, 2.0]), 2).frame];
    for filter in FILTERS {
        // The transposes hand the operations tensors that are not contiguous.
        let loss = |texture: &Tensor| {
            let [a, b] = frames.each_ref().map(|frame| paint(frame, &texture.transpose(0, 1).unwrap(), filter));
            (a.t().unwrap() * b.t().unwrap()).unwrap()
        };
        let texture = Var::from_tensor(&random_tensor(&[70, 50, 3], rng)).unwrap();
        let gradients = loss(&texture).sum_all().unwrap().backward().unwrap();
        let step = ((random_tensor(&[70, 50, 3], rng) - 0.3).unwrap() * 0.1).unwrap();
        let [ahead, behind] = [texture.add(&step), texture.sub(&step)].map(|moved| loss(&moved.unwrap()));
        let change: f64 = values(&(ahead - behind).unwrap()).into_iter().map(f64::from).sum();
        assert!((2.0 * dot(gradients.get(&texture).unwrap(), &step) / change - 1.0).abs() < 1e-3, "{filter:?}");
    }
}

#[test]
fn the_sampled_set_is_the_texels_that_a_gradient_can_reach() {
    let frame = oblique_frame(1);
    for filter in FILTERS {
        let sampling = Sampling::new(frame.samples(), TEXTURE, filter).unwrap();
        let ones = Tensor::full(1f32, (frame.samples().len(), 3), &Device::Cpu).unwrap();
        let gradient = Picture::from_tensor(&sampling.texture_gradient(&ones).unwrap()).unwrap();
        let reached = (0..).zip(gradient.cells()).filter(|(_, value)| value[0] > 0.0).map(|(texel, _)| texel);
        assert_eq!(sampling.texels(), reached.collect::<Vec<u32>>());
    }
}

#[test]
fn a_view_without_paint_has_a_zero_gradient() {
    let frame = Frame::new(Picture::filled(Size::square(4), BACKGROUND), Vec::new()).unwrap();
    let texture = Var::from_tensor(&random_tensor(&[2, 2, 3], &mut rng(4))).unwrap();
    let gradients = paint(&frame, &texture, Filter::Area).sum_all().unwrap().backward().unwrap();
    assert_eq!(values(gradients.get(&texture).unwrap()), [0.0; 12]);
    assert_eq!(frame.painted_rect(), None);
}

#[test]
fn wrong_shapes_are_named() {
    let frame = oblique_frame(1);
    let wrong = random_tensor(&[3, 50, 70], &mut rng(5));
    let sampling = Sampling::new(frame.samples(), TEXTURE, Filter::Nearest).unwrap();
    assert_fails_with(sampling.sample(&wrong), &["the texture", "[50, 70, 3]", "[3, 50, 70]"]);
    assert_fails_with(frame.composite(&wrong), &["the samples' colours"]);
    assert_fails_with(Frame::new(Picture::filled(Size::square(2), BACKGROUND), frame.samples().to_vec()), &["only 4"]);
}
