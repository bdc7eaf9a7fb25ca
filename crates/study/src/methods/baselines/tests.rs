//! Each recipe's gradient against finite differences, and its baked texture against what it trains.

use std::sync::LazyLock;

use camouflage_data::{Scene, VehicleOptions, VehicleScene, View};
use camouflage_detect::Predictions;
use camouflage_metrics::{Labelling, PixelBox, Rules};
use camouflage_render::Sampling;
use candle_core::{Device::Cpu, Tensor, Var};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::methods::{Kind, PatternConfig, TrainingConfig};
use crate::parts::{Observation, Recipe};

static SCENE: LazyLock<VehicleScene> = LazyLock::new(|| VehicleScene::new(&VehicleOptions::default(), 96).unwrap());

const ID: ViewId = ViewId { seed: 0, split: Split::Train, index: 3 };
const TARGET: PixelBox = PixelBox { left: 0.0, top: 0.0, right: 10.0, bottom: 6.0 };

fn recipe(method: Method) -> Recipe {
    let training = TrainingConfig { method, ..TrainingConfig::default() };
    let (cells, size) = (PatternConfig::default(), Size::square(training.texture_size));
    let choice = Choice { kind: Kind::Vehicle, training, cells, size, seed: 0, scene: &*SCENE, has_face_list: false };
    let rules = Rules { class_names: Vec::new(), class: 0, kin: vec![2], labelling: Labelling::TargetsOnly };
    choice.recipe(&rules, &Executor::cpu()).unwrap()
}

fn scalar(tensor: candle_core::Result<Tensor>) -> f32 {
    tensor.unwrap().to_scalar().unwrap()
}

/// Compares the slope along the gradient's signs with the change of the loss over a small `step` that way.
fn check_gradient(variable: &Var, step: f64, tolerance: f32, loss: impl Fn() -> Tensor) {
    let gradient = loss().backward().unwrap().remove(variable).unwrap().detach();
    let (start, direction) = (variable.detach().copy().unwrap(), gradient.sign().unwrap());
    let [ahead, behind] = [step, -step].map(|step| {
        variable.set(&(&start + &direction * step).unwrap()).unwrap();
        scalar(Ok(loss()))
    });
    let (slope, measured) = (scalar(gradient.abs().unwrap().sum_all()), (ahead - behind) / (2.0 * step as f32));
    assert!(slope > 0.0 && (measured / slope - 1.0).abs() < tolerance, "{slope} {measured}");
}

/// The loss of a view, with one prediction on the car whose log-odds are the image's mean colour.
fn view_loss(recipe: &Recipe, view: &View) -> Tensor {
    let image = view.frame.composite(recipe.pattern.colour_view(view, ID).unwrap().colours()).unwrap();
    let PixelBox { left, top, right, bottom } = view.targets[0];
    let window = image.narrow(0, top as usize, (bottom - top) as usize).unwrap();
    let window = window.narrow(1, left as usize, (right - left) as usize).unwrap();
    let log_odds = window.mean((0, 1)).unwrap().affine(8.0, -2.0).unwrap().unsqueeze(0).unwrap();
    let predictions = Predictions::new(log_odds, Tensor::new(&[[left + 1.0, top, right, bottom]], &Cpu).unwrap());
    let observation = Observation::new(&predictions, &view.targets, &image, recipe.pattern.parameters());
    recipe.objective.loss(&Observation { frame: Some(&view.frame), ..observation }).unwrap()
}

#[test]
fn gradients_reach_the_parameters_through_the_image() {
    let view = SCENE.view(ID, 2).unwrap();
    for recipe in [Method::Fca, Method::Rauca, Method::Dta, Method::Active].map(recipe) {
        check_gradient(recipe.pattern.parameters(), 1e-3, 0.02, || view_loss(&recipe, &view));
    }
}

#[test]
#[ignore = "needs CAMOUFLAGE_TEST_DATA"]
fn the_gradient_of_das_reaches_the_parameters_through_the_classifier() {
    let (view, recipe) = (SCENE.view(ID, 2).unwrap(), recipe(Method::Das));
    let parameters = recipe.pattern.parameters();
    // Away from the picture, where its term has a slope.
    parameters.set(&(parameters.as_tensor() * 0.8).unwrap()).unwrap();
    check_gradient(parameters, 1e-3, 0.05, || view_loss(&recipe, &view));
}

/// Three predictions, each with three log-odds, a box and an objectness. Class 1 is no kin, and the last box is apart.
const OUTPUTS: [[f32; 8]; 3] = [
    [1.0, 2.0, -3.0, 1.0, 0.5, 9.0, 7.0, 0.3],
    [-2.0, -1.0, 0.5, -1.0, 1.0, 7.0, 5.0, -0.4],
    [9.0, 9.0, 9.0, 50.0, 50.0, 60.0, 60.0, 9.0],
];

fn output_loss(objective: &dyn Objective, outputs: &Tensor, has_objectness: bool) -> Tensor {
    let mut predictions = Predictions::new(outputs.narrow(1, 0, 3).unwrap(), outputs.narrow(1, 3, 4).unwrap());
    predictions.objectness = has_objectness.then(|| outputs.narrow(1, 7, 1).unwrap());
    let tile = Tensor::full(0.5f32, (2, 2, 3), &Cpu).unwrap();
    objective.loss(&Observation::new(&predictions, &[TARGET], &tile, &tile)).unwrap()
}

#[test]
fn losses_follow_their_formulas_and_have_their_slopes() {
    let outputs = Tensor::new(&OUTPUTS, &Cpu).unwrap();
    let overlaps = overlap::ciou(&outputs.narrow(1, 3, 4).unwrap(), TARGET).unwrap().to_vec1::<f32>().unwrap();
    let score = |log_odds: f32| 1.0 / (1.0 + (-log_odds).exp());
    let fca = |a: f32, b: f32| (0.05 * (overlaps[0] + overlaps[1]) + score(a) + score(b) + 0.5 * 1.5) / 2.0;
    let matched = MatchedBoxes { classes: vec![0, 2], min_iou: 0.3 };
    let stealth = Stealth { min_iou: 0.3, palette: vec![Rgb::zeros(), Rgb::new(0.5, 0.5, 0.8)] };
    let cases: [(&dyn Objective, bool, f32); 4] = [
        (&matched, true, fca(0.3, -0.4)),
        (&matched, false, fca(2.0, 0.5)),
        (&OverlappingScore { classes: vec![0, 2] }, true, -(1.0 - score(1.0) * overlaps[0]).ln()),
        (&stealth, true, -(1.0 - score(2.0)).ln() + 0.25 * 0.3 / 3.0),
    ];
    for (objective, has_objectness, expected) in cases {
        let variable = Var::from_tensor(&outputs).unwrap();
        let loss = output_loss(objective, &variable, has_objectness);
        let gradient = loss.backward().unwrap().remove(&variable).unwrap().flatten_all().unwrap();
        assert!((scalar(Ok(loss)) - expected).abs() < 1e-4);
        for (entry, slope) in gradient.to_vec1::<f32>().unwrap().into_iter().enumerate() {
            let [ahead, behind] = [0.01, -0.01].map(|step| {
                let mut moved = OUTPUTS;
                moved.as_flattened_mut()[entry] += step;
                scalar(Ok(output_loss(objective, &Tensor::new(&moved, &Cpu).unwrap(), has_objectness)))
            });
            assert!((slope - (ahead - behind) / 0.02).abs() < 5e-5, "{entry}");
        }
    }
}

#[test]
fn the_baked_texture_shows_what_is_trained() {
    let (model, size, frame) = (SCENE.model(), Size::square(1024), SCENE.view(ID, 2).unwrap().frame);
    let cubes = Cubes::new(model, &decal::roof_and_doors(model.mesh(), painted_faces(model)), size);
    let (content, _) = decal::content(model.mesh(), &cubes);
    let patterns: [&dyn Pattern; 2] = [
        &ColourCubes::new(SCENE.object().unwrap(), cubes, &content, size).unwrap(),
        &Tile::new(SCENE.object().unwrap(), Mapping::DTA, size, 0).unwrap(),
    ];
    for pattern in patterns {
        let trained = pattern.colour(&frame).unwrap().colours().clone();
        let baked = Sampling::new(frame.samples(), size, Filter::Nearest).unwrap().sample(&pattern.bake().unwrap());
        let distance = |other: &Tensor| scalar(trained.broadcast_sub(other).unwrap().abs().unwrap().mean_all());
        let (error, spread) = (distance(&baked.unwrap()), distance(&trained.mean_keepdim(0).unwrap()));
        assert!(error < 0.15 * spread, "{error} {spread}");
    }
}

#[test]
fn das_takes_its_share_of_the_paint() {
    let (mesh, painted) = (SCENE.model().mesh(), painted_faces(SCENE.model()));
    let area = |faces: &[usize]| faces.iter().map(|&face| mesh.area_vector(&mesh.faces[face]).norm()).sum::<f32>();
    assert!((area(&decal::roof_and_doors(mesh, painted.clone())) / area(&painted) - 0.28).abs() < 0.01);
}

#[test]
fn jitter_follows_from_the_view_alone() {
    let (view, mut rng) = (SCENE.view(ID, 1).unwrap(), ChaCha8Rng::seed_from_u64(0));
    for method in [Method::Dta, Method::Active] {
        let tile = recipe(method).pattern;
        let colours = |id| tile.colour_view(&view, id).unwrap().colours().to_vec2::<f32>().unwrap();
        let (first, other) = (colours(ID), colours(ViewId { seed: rng.random(), ..ID }));
        assert!(first != other && first == colours(ID));
    }
}
