//! The loop and its parts.

use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex};

use camouflage_data::{Pose, Scene, Split, ViewId};
use camouflage_detect::Detector;
use camouflage_render::{Filter, Frame, Sampling, Size};
use camouflage_study::*;
use candle_core::{Device::Cpu, Tensor, Var};

use crate::fixture::{SCENE, Tiny, config, study, values};

fn train(config: &Config, change: impl FnOnce(&mut Recipe)) -> Result<Vec<f32>> {
    let detector = Tiny::new();
    let study = study(config, &detector);
    let mut recipe = study.recipe()?;
    change(&mut recipe);
    let mut trainer = study.trainer(recipe)?;
    while trainer.step()?.is_some() {}
    Ok(values(&trainer.pattern().bake()?))
}

/// Keeps the gradients that it is given, and leaves the pattern as it is.
struct Recorder(Arc<Mutex<Vec<ViewGradient>>>);

impl Combination for Recorder {
    fn combine(&self, batch: &[ViewGradient]) -> Result<Tensor> {
        self.0.lock().unwrap().extend_from_slice(batch);
        Ok(batch[0].gradient.zeros_like()?)
    }
}

fn view_gradients(config: &Config, change: impl FnOnce(&mut Recipe)) -> Vec<ViewGradient> {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let record = |recipe: &mut Recipe| {
        change(recipe);
        recipe.combination = Box::new(Recorder(seen.clone()));
    };
    train(config, record).unwrap();
    seen.lock().unwrap().clone()
}

/// Reads the detector, the image and the parameters, and is linear in the last.
struct OfEverything;

impl Objective for OfEverything {
    fn loss(&self, seen: &Observation) -> Result<Tensor> {
        let terms = [&seen.predictions.log_odds, seen.image, seen.parameters].map(|term| term.mean_all().unwrap());
        Ok(Tensor::stack(&terms, 0)?.sum_all()?)
    }
}

/// One colour all over, through candle's own autograd.
struct Plain(Var);

impl Pattern for Plain {
    fn parameters(&self) -> &Var {
        &self.0
    }

    fn bounds(&self) -> RangeInclusive<f32> {
        0.25..=1.0
    }

    fn colour(&self, frame: &Frame) -> Result<Colouring> {
        Ok(Colouring::new(self.0.broadcast_as((frame.samples().len(), 3))?))
    }

    fn bake(&self) -> Result<Tensor> {
        Ok(self.0.detach().reshape((1, 1, 3))?)
    }

    fn control(&self) -> Result<Tensor> {
        Ok(self.bake()?.ones_like()?)
    }
}

#[test]
fn every_method_lowers_the_loss_in_its_own_way_and_only_inside_the_mask() {
    let mask = SCENE.paint_mask(Size::square(config().training.texture_size)).unwrap();
    let mut textures = Vec::new();
    for method in [Method::Adam, Method::Ngc, Method::Lpgd, Method::Paper] {
        let mut config = config();
        (config.training.method, config.training.start, config.training.views) = (method, Start::Grey, 24);
        let texture = train(&config, |_| ()).unwrap();
        assert!(texture.chunks(3).zip(mask.cells()).all(|(texel, &painted)| painted || texel == [0.5; 3]));

        let size = config.training.texture_size;
        let trained = Tensor::from_slice(&texture, (size, size, 3), &Cpu).unwrap();
        let loss = |views: Vec<ViewGradient>| views.iter().map(|view| view.loss).sum::<f32>();
        let before = loss(view_gradients(&config, |_| ()));
        let after = loss(view_gradients(&config, |recipe| recipe.pattern.parameters().set(&trained).unwrap()));
        assert!(after < 0.95 * before, "{method:?}: from {before} to {after}");
        assert!(!textures.contains(&texture));
        textures.push(texture);
    }
}

#[test]
fn a_views_gradient_is_that_of_plain_autograd() {
    let mut config = config();
    (config.training.method, config.training.views, config.training.start) = (Method::Adam, 3, Start::Noise);
    let found = view_gradients(&config, |recipe| recipe.objective = Box::new(OfEverything));
    assert_eq!(found.len(), 3);

    let detector = Tiny::new();
    let pattern = study(&config, &detector).recipe().unwrap().pattern;
    let texture = pattern.parameters();
    for (index, found) in found.iter().enumerate() {
        let id = ViewId { seed: config.seed, split: Split::Train, index };
        let view = SCENE.view(id, config.training.samples_per_axis).unwrap();
        let sampling = Sampling::new(view.frame.samples(), Size::of(texture).unwrap(), config.training.filter).unwrap();
        let image = view.frame.composite(&sampling.sample(texture).unwrap()).unwrap();
        let log_odds = detector.predict(&image, None).unwrap().log_odds;
        let terms = [&log_odds, &image, texture].map(|term| term.mean_all().unwrap());
        let loss = Tensor::stack(&terms, 0).unwrap().sum_all().unwrap();

        assert_eq!((found.pose, found.loss), (view.pose, loss.to_scalar().unwrap()));
        let expected = values(loss.backward().unwrap().get(texture).unwrap());
        assert!(values(&found.gradient).iter().zip(expected).all(|(a, b)| (a - b).abs() <= 1e-5 * b.abs()));
    }
}

#[test]
fn ngc_keeps_the_sampled_gradients_and_spreads_them() {
    let mut config = config();
    (config.training.views, config.training.filter, config.training.loss) = (1, Filter::Nearest, Loss::All);
    let [raw, spread] = [Method::Adam, Method::Ngc].map(|method| {
        config.training.method = method;
        values(&view_gradients(&config, |_| ())[0].gradient)
    });
    let nonzero = |gradient: &[f32]| gradient.iter().filter(|&&value| value != 0.0).count();
    assert!(nonzero(&raw) > 0 && nonzero(&spread) > 2 * nonzero(&raw));
    assert!(raw.iter().zip(&spread).all(|(&raw, &spread)| raw == 0.0 || raw == spread));
}

#[test]
fn the_texture_depends_on_the_seed_and_not_on_the_threads() {
    let on = |threads, seed| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| train(&Config { seed, ..config() }, |_| ()).unwrap())
    };
    let texture = on(1, 7);
    assert!(texture == on(3, 7) && texture == on(8, 7));
    assert!(texture != on(1, 8));
}

#[test]
fn a_combination_gives_the_same_for_a_batch_in_parts() {
    struct Last;
    impl Combination for Last {
        fn combine(&self, batch: &[ViewGradient]) -> Result<Tensor> {
            Ok((&batch[batch.len() - 1].gradient * batch.len() as f64)?)
        }
    }
    let batch = view_gradients(&config(), |_| ());
    let plain = || -> [Box<dyn Combination>; 3] { [Box::new(Mean), Box::new(Lpgd), Box::new(Last)] };
    for combination in plain().into_iter().chain(plain().map(|it| Box::new(Normalized(it)) as _)) {
        let mut accumulator = combination.accumulator(batch.len());
        batch.chunks(5).for_each(|part| accumulator.add(part.to_vec()).unwrap());
        let found = values(&accumulator.finish().unwrap());
        assert!(found == values(&combination.combine(&batch).unwrap()) && found.iter().any(|&value| value != 0.0));
    }
}

#[test]
fn a_large_batch_comes_in_the_same_parts_on_any_number_of_threads() {
    /// Sends out each part's poses.
    struct Parts(std::sync::mpsc::Sender<Vec<Option<Pose>>>, Option<Tensor>);
    impl Combination for Parts {
        fn combine(&self, _: &[ViewGradient]) -> Result<Tensor> {
            Err(Error::Recipe("the whole batch was made at once"))
        }

        fn accumulator(&self, count: usize) -> Box<dyn Accumulator + '_> {
            assert_eq!(count, 45);
            Box::new(Parts(self.0.clone(), None))
        }
    }
    impl Accumulator for Parts {
        fn add(&mut self, part: Vec<ViewGradient>) -> Result<()> {
            self.1 = Some(part[0].gradient.clone());
            self.0.send(part.iter().map(|view| view.pose).collect()).unwrap();
            Ok(())
        }

        fn finish(self: Box<Self>) -> Result<Tensor> {
            Ok(self.1.unwrap())
        }
    }
    let mut config = config();
    let training = &mut config.training;
    (training.method, training.texture_size, training.views, training.batch) = (Method::Adam, 1024, 45, 45);
    let pose = |index| SCENE.view(ViewId { seed: config.seed, split: Split::Train, index }, 1).unwrap().pose;
    let expected = [0..42, 42..45].map(|part| Vec::from_iter(part.map(pose)));
    for threads in [1, 3] {
        let (sender, parts) = std::sync::mpsc::channel();
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| train(&config, |recipe| recipe.combination = Box::new(Parts(sender, None))).unwrap());
        assert_eq!(Vec::from_iter(parts.try_iter()), expected);
    }
}

#[test]
fn exactly_the_views_asked_for_are_used() {
    let (mut config, detector) = (config(), Tiny::new());
    config.training.views = 10;
    let study = study(&config, &detector);
    let mut trainer = study.trainer(study.recipe().unwrap()).unwrap();
    let steps: Vec<_> = std::iter::from_fn(|| trainer.step().unwrap()).map(|step| step.views).collect();
    assert_eq!((steps, detector.calls()), (vec![4, 8, 10], 10));
}

#[test]
fn a_training_without_any_gradient_is_an_error() {
    struct Cut;
    impl Defense for Cut {
        fn apply(&self, image: &Tensor) -> Result<Tensor> {
            Ok(image.detach())
        }
    }
    let mut config = config();
    (config.training.min_iou, config.training.loss) = (1.0, camouflage_study::Loss::All);
    assert!(matches!(train(&config, |_| ()), Err(Error::NoGradient { views: 12 })));
    config.training.views = 5000;
    assert!(matches!(train(&config, |_| ()), Err(Error::NoGradient { views: 256 })));

    // The smoothness terms of these losses have gradients of their own.
    for method in [Method::Layered, Method::Fca, Method::Active] {
        (config.training.method, config.training.min_iou, config.training.views) = (method, 0.0, 8);
        let detector = Defended::with(Tiny::new(), Arc::new(Cut));
        let study = VehicleStudy::new(&config, &*SCENE, &detector).unwrap();
        let mut trainer = study.trainer(study.recipe().unwrap()).unwrap();
        let steps = [(); 3].map(|()| trainer.step());
        assert!(matches!(steps, [Ok(_), Ok(_), Err(Error::NoGradient { views: 8 })]), "{method}");
    }
}

#[test]
fn a_constant_added_to_a_loss_changes_nothing() {
    struct Shifted(f64);
    impl Objective for Shifted {
        fn loss(&self, seen: &Observation) -> Result<Tensor> {
            Ok((TopLogit { classes: vec![0] }.loss(seen)? + self.0)?)
        }
    }
    for method in [Method::Layered, Method::Paper] {
        let mut config = config();
        config.training.method = method;
        let [plain, below, above] = [0.0, -50.0, 50.0]
            .map(|shift| train(&config, |recipe| recipe.objective = Box::new(Shifted(shift))).unwrap());
        assert!(plain == below && plain == above && plain.iter().any(|&value| value < 0.3), "{method}");
    }
}

#[test]
fn a_bare_trainer_continues_from_its_checkpoint() {
    let (detector, folder) = (Tiny::new(), tempfile::tempdir().unwrap());
    let trainer = |seed| {
        let schedule = Schedule { seed, views: 6, batch: 2, ..Schedule::default() };
        Trainer::new(&*SCENE, &detector, study(&config(), &detector).recipe().unwrap(), schedule).unwrap()
    };
    let (mut unbroken, mut resumed, path) = (trainer(0), trainer(0), folder.path().join("saved"));
    unbroken.step().and_then(|_| unbroken.save(&path)).and_then(|()| resumed.resume(&path)).unwrap();
    assert_eq!(resumed.views_done(), 2);
    for trainer in [&mut unbroken, &mut resumed] {
        while trainer.step().unwrap().is_some() {}
    }
    assert!(values(unbroken.pattern().parameters()) == values(resumed.pattern().parameters()));
    assert!(unbroken.gradient_views() == resumed.gradient_views() && resumed.gradient_views() > Some(2));
    assert!(trainer(1).resume(&path).unwrap_err().to_string().contains("trained with `seed = 0`"));
}

#[test]
fn a_pattern_of_ones_own_trains_to_its_bounds_but_not_with_ngc() {
    let plain = |recipe: &mut Recipe| recipe.pattern = Box::new(Plain(Var::new(&[0.3f32; 3], &Cpu).unwrap()));
    let mut config = config();
    (config.training.method, config.training.loss) = (Method::Adam, Loss::All);
    assert_eq!(train(&config, plain).unwrap(), [0.25; 3]);
    config.training.method = Method::Ngc;
    assert!(matches!(train(&config, plain), Err(Error::Recipe(_))));
}

#[test]
fn a_loss_or_gradient_that_is_not_finite_stops_training() {
    struct OfZero(fn(&Tensor) -> candle_core::Result<Tensor>);
    impl Objective for OfZero {
        fn loss(&self, seen: &Observation) -> Result<Tensor> {
            Ok(self.0(&(seen.image - seen.image.detach())?.sum_all()?)?)
        }
    }
    let mut config = config();
    config.training.method = Method::Adam;
    for (objective, expected) in [(OfZero(Tensor::log), "the loss"), (OfZero(Tensor::sqrt), "the gradient")] {
        let error = train(&config, |recipe| recipe.objective = Box::new(objective)).unwrap_err();
        assert!(matches!(error, Error::NotFinite { what, view: 0 } if what == expected), "{error}");
    }
}

#[test]
fn the_control_is_saturated_blocks_of_ten_centimetres() {
    let size = Size::square(1024);
    let pattern = FreeTexels::new(&*SCENE, size, Filter::Nearest, Start::Grey, 0).unwrap();
    let control = values(&pattern.control().unwrap());
    assert!(control.iter().all(|&value| value == 0.0 || value == 1.0));

    let texels = control.as_chunks::<3>().0;
    let changes = texels.windows(2).filter(|pair| pair[0] != pair[1]).count();
    // One neighbouring block in eight has the same colour.
    let block_m = 7.0 / 8.0 * size.area() as f32 / changes as f32 / SCENE.texels_per_metre(size);
    assert!((0.095..0.105).contains(&block_m), "{block_m}");
}

#[test]
fn ngc_along_the_surface_gives_a_texel_only_a_gradient_from_nearby_on_the_car() {
    use camouflage_data::{Scene, Split, ViewId};
    use camouflage_render::{Filter, Size};

    let (size, radius) = (Size::square(128), 6.0);
    let view = SCENE.view(ViewId { seed: 0, split: Split::Train, index: 0 }, 1).unwrap();
    let colouring =
        FreeTexels::new(&*SCENE, size, Filter::Nearest, Start::Grey, 0).unwrap().colour(&view.frame).unwrap();
    // Each texel's gradient is its own number, counted from one.
    let numbers = (0..size.area() * 3).map(|at| (at / 3 + 1) as f32);
    let gradient = Tensor::from_iter(numbers, &candle_core::Device::Cpu).unwrap().reshape((128, 128, 3)).unwrap();
    let raw = ViewGradient { gradient, loss: 1.0, weight: 1.0, pose: None };
    let surface = SCENE.model().texel_samples(size).unwrap();
    let place = |texel: usize| surface.iter().find(|sample| sample.pixel as usize == texel).unwrap().position;
    let calibrated = SurfaceNgc::new(SCENE.model(), size, radius).unwrap().calibrate(&raw, &view, &colouring).unwrap();
    let given = values(&calibrated).into_iter().step_by(3).enumerate().filter(|&(_, source)| source > 0.0);
    let moves: Vec<_> = given.map(|(texel, source)| (texel, source as usize - 1)).collect();
    assert!(moves.len() > 2 * colouring.sampling().unwrap().texels().len());

    // Two normals can bring points nearer by at most twice the radius, and seldom do.
    let on_car = |&(to, from): &(usize, usize)| (place(to) - place(from)).norm() * SCENE.texels_per_metre(size);
    assert!(moves.iter().all(|step| on_car(step) < 2.0 * radius));
    let in_texture =
        |&(to, from): &(usize, usize)| (to % 128).abs_diff(from % 128).max((to / 128).abs_diff(from / 128));
    assert!(moves.iter().any(|step| in_texture(step) as f32 > 2.0 * radius), "no gradient crossed a seam");
}
