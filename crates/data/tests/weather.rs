//! The five weathers, on the built-in car.

use std::sync::LazyLock;

use camouflage_data::{Scene, Split, VehicleOptions, VehicleScene, View, ViewId, Weather, Weathers};
use camouflage_render::{Picture, Rgb};
use candle_core::{Device::Cpu, Tensor};

const SIDE: usize = 64;

static SCENE: LazyLock<VehicleScene> = LazyLock::new(|| VehicleScene::new(&VehicleOptions::default(), SIDE).unwrap());

fn view(scene: &VehicleScene, index: usize) -> View {
    scene.view(ViewId { seed: 2, split: Split::Validation, index }, 2).unwrap()
}

fn view_in(weather: Weather, index: usize) -> View {
    view(&SCENE.with_weather(Some(weather.into())), index)
}

fn painted(view: &View, grey: f32) -> Picture {
    let colours = Tensor::full(grey, (view.frame.samples().len(), 3), &Cpu).unwrap();
    Picture::from_tensor(&view.frame.composite(&colours).unwrap()).unwrap()
}

fn mean(colours: impl ExactSizeIterator<Item = Rgb>) -> Rgb {
    let count = colours.len() as f32;
    colours.sum::<Rgb>() / count
}

#[test]
fn weathers_are_a_name_a_list_or_all() {
    for (text, shown) in [("Fog", "fog"), (" rain, NOON", "rain,noon"), ("noon,sunset,night,fog,rain", "all")] {
        let weathers: Weathers = text.parse().unwrap();
        assert_eq!(serde_json::to_value(&weathers).unwrap(), shown);
        assert_eq!(shown.parse::<Weathers>().unwrap(), weathers);
    }
    for text in ["", "snow", "fog,", "all,fog"] {
        assert!(text.parse::<Weathers>().unwrap_err().to_string().contains("noon, sunset"), "{text}");
    }
}

#[test]
fn a_weather_keeps_the_pose_and_any_paint_gives_a_valid_image() {
    let folder = tempfile::tempdir().unwrap();
    for number in 0..12 {
        let white = image::RgbImage::from_pixel(80, 80, image::Rgb([255, 255, 255 - number]));
        white.save(folder.path().join(format!("{number}.png"))).unwrap();
    }
    let options = VehicleOptions { backgrounds: Some(folder.path().into()), ..Default::default() };
    for scene in [&*SCENE, &VehicleScene::new(&options, SIDE).unwrap()] {
        for (index, weather) in (0..8).flat_map(|index| Weather::ALL.map(|weather| (index, weather))) {
            let (plain, changed) = (view(scene, index), view(&scene.with_weather(Some(weather.into())), index));
            assert_eq!((plain.pose, &plain.targets), (changed.pose, &changed.targets));
            assert_ne!(plain.frame.backdrop().cells(), changed.frame.backdrop().cells());
            for picture in [0.0, 1.0].map(|grey| painted(&changed, grey)) {
                let stray = picture.cells().as_flattened().iter().find(|value| !(0.0..=1.0001).contains(*value));
                assert_eq!(stray, None, "{weather} {index}");
            }
        }
    }
}

#[test]
fn a_view_of_a_list_is_that_of_its_weather_alone() {
    let all = SCENE.with_weather(Some(Weathers::all()));
    for index in 0..5 {
        let alone = view_in(all.weather_at(index).unwrap(), index);
        assert_eq!(painted(&view(&all, index), 0.5).cells(), painted(&alone, 0.5).cells());
    }
    assert_eq!(view(&all.with_weather(None), 1).frame.samples(), view(&SCENE, 1).frame.samples());
}

#[test]
fn the_car_and_the_street_change_alike() {
    let gain = |view: &View| mean(view.frame.samples().iter().map(|sample| sample.gain));
    let street = |view: &View| mean(view.frame.backdrop().cells().iter().map(|&colour| colour.into()));
    for light in [gain, street] {
        let [noon, sunset, night, _, rain] =
            Weather::ALL.map(|weather| mean((0..8).map(|index| light(&view_in(weather, index)))));
        assert!(night.sum() < 0.65 * noon.sum() && rain.sum() < 0.9 * noon.sum(), "{noon} {night} {rain}");
        assert!(sunset.x / sunset.z > 1.15 * noon.x / noon.z, "{noon} {sunset}");
    }
    // Views 0 and 24 are level, from 5 and 15 metres.
    let [near, far] = [0, 24].map(|index| gain(&view_in(Weather::Fog, index)).sum());
    assert!(far < 0.85 * near, "{near} {far}");
}

#[test]
fn the_gradient_is_exact_behind_fog_and_rain() {
    for view in [Weather::Fog, Weather::Rain].map(|weather| view_in(weather, 3)) {
        let total = |grey| painted(&view, grey).cells().as_flattened().iter().map(|&it| f64::from(it)).sum::<f64>();
        let gradient = view.frame.colour_gradient(&Tensor::full(1f32, (SIDE, SIDE, 3), &Cpu).unwrap()).unwrap();
        let slope = f64::from(gradient.sum_all().unwrap().to_scalar::<f32>().unwrap());
        assert!(slope > 1.0 && (total(0.75) - total(0.25) - 0.5 * slope).abs() < 1e-3 * slope);
    }
}
