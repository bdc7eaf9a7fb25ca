//! Who a person is and what they wear: build, hair, outfit and colours.

use camouflage_render::{Material, Rgb};
use rand::Rng;

#[rustfmt::skip]
const SKINS: [[f32; 3]; 6] = [
    [0.93, 0.76, 0.66], [0.88, 0.68, 0.56], [0.80, 0.60, 0.46], [0.70, 0.50, 0.36], [0.55, 0.37, 0.26], [0.42, 0.28, 0.20],
];
/// The first three go with any skin.
#[rustfmt::skip]
const HAIRS: [[f32; 3]; 7] = [
    [0.09, 0.08, 0.08], [0.15, 0.11, 0.09], [0.24, 0.16, 0.11], [0.38, 0.26, 0.16], [0.70, 0.56, 0.34],
    [0.50, 0.25, 0.13], [0.62, 0.61, 0.60],
];
#[rustfmt::skip]
const TOPS: [[f32; 3]; 14] = [
    [0.90, 0.90, 0.88], [0.13, 0.13, 0.15], [0.55, 0.56, 0.58], [0.15, 0.20, 0.36], [0.56, 0.70, 0.86],
    [0.72, 0.16, 0.16], [0.45, 0.14, 0.20], [0.20, 0.42, 0.30], [0.86, 0.70, 0.26], [0.88, 0.62, 0.66],
    [0.22, 0.40, 0.70], [0.80, 0.73, 0.60], [0.84, 0.45, 0.20], [0.18, 0.50, 0.54],
];
/// For trousers, skirts and jackets.
#[rustfmt::skip]
const SOBER: [[f32; 3]; 9] = [
    [0.20, 0.28, 0.43], [0.33, 0.44, 0.60], [0.13, 0.17, 0.28], [0.12, 0.12, 0.13], [0.26, 0.26, 0.28],
    [0.48, 0.48, 0.50], [0.68, 0.60, 0.45], [0.33, 0.35, 0.23], [0.36, 0.25, 0.18],
];
const SHOES: [[f32; 3]; 5] =
    [[0.09, 0.09, 0.10], [0.13, 0.12, 0.12], [0.34, 0.21, 0.13], [0.88, 0.88, 0.86], [0.25, 0.29, 0.40]];

/// What a face of the mesh belongs to, as an index into [`Looks::materials`].
#[derive(Clone, Copy)]
pub enum Part {
    Top,
    /// Under a jacket.
    Shirt,
    Bottom,
    Skin,
    Lips,
    EyeWhite,
    Iris,
    Hair,
    Shoe,
    Sole,
}

impl Part {
    pub fn is_garment(material: u32) -> bool {
        material <= Self::Bottom as u32
    }
}

/// A body's measures. All but the height are factors on those of an average man.
pub struct Build {
    pub height_m: f32,
    pub shoulders: f32,
    pub bust: f32,
    pub waist: f32,
    pub hips: f32,
    pub arms: f32,
    pub legs: f32,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Hair {
    Cropped,
    Short,
    Bob,
    Long,
    Ponytail,
    Bun,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Top {
    ShortSleeves,
    LongSleeves,
    Jacket,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Bottom {
    Trousers,
    Shorts,
    Skirt,
}

pub struct Looks {
    pub build: Build,
    pub hair: Hair,
    pub top: Top,
    pub bottom: Bottom,
    /// How loose and long the clothes are, from 0 to 1.
    pub looseness: f32,
    pub materials: Vec<Material>,
}

impl Looks {
    pub fn draw(rng: &mut impl Rng) -> Self {
        let woman = rng.random();
        let hair = match woman {
            true => pick(&[Hair::Short, Hair::Bob, Hair::Bob, Hair::Long, Hair::Long, Hair::Ponytail, Hair::Bun], rng),
            false => pick(&[Hair::Cropped, Hair::Short, Hair::Short], rng),
        };
        let top = pick(&[Top::ShortSleeves, Top::LongSleeves, Top::Jacket], rng);
        let bottom = match rng.random::<f32>() {
            0.65.. if woman => Bottom::Skirt,
            ..0.35 if top == Top::ShortSleeves => Bottom::Shorts,
            _ => Bottom::Trousers,
        };
        let dress = bottom == Bottom::Skirt && top != Top::Jacket && rng.random_bool(0.6);
        let materials = materials(top == Top::Jacket, dress, rng);
        Self { build: Build::draw(woman, rng), hair, top, bottom, looseness: rng.random(), materials }
    }
}

impl Build {
    fn draw(woman: bool, rng: &mut impl Rng) -> Self {
        let weight = 1.3 * rng.random::<f32>().powi(2) - 0.3;
        let height_m = rng.random_range(-0.08..0.08) + rng.random_range(-0.08..0.08) + if woman { 1.65 } else { 1.78 };
        let mut measure = |of_man: f32, of_woman: f32, gain: f32| {
            (if woman { of_woman } else { of_man }) + gain * weight + rng.random_range(-0.025..0.025)
        };
        Self {
            height_m,
            shoulders: measure(1.02, 0.9, 0.08),
            bust: measure(1.0, 1.08, 0.16),
            waist: measure(1.02, 0.88, 0.26),
            hips: measure(0.98, 1.04, 0.12),
            arms: measure(1.02, 0.87, 0.18),
            legs: measure(1.0, 1.0, 0.14),
        }
    }
}

/// One material for each [`Part`], in order.
fn materials(jacket: bool, dress: bool, rng: &mut impl Rng) -> Vec<Material> {
    let tone = rng.random_range(0..SKINS.len());
    let skin = tinted(&SKINS[tone..=tone], rng);
    let hair = tinted(&HAIRS[..if tone < 3 { HAIRS.len() } else { 3 }], rng);
    let shirt = tinted(&TOPS, rng);
    let top = if jacket { tinted(if rng.random_bool(0.7) { &SOBER } else { &TOPS }, rng) } else { shirt };
    let bottom = if dress { top } else { tinted(&SOBER, rng) };
    let shoe = tinted(&SHOES, rng);
    let sole = if rng.random() { Rgb::repeat(0.82) } else { shoe * 0.5 };
    let parts = [
        ("top", top, 0.0),
        ("shirt", shirt, 0.0),
        ("bottom", bottom, 0.0),
        ("skin", skin, 0.05),
        ("lips", skin.component_mul(&Rgb::new(0.82, 0.6, 0.64)), 0.05),
        ("eye white", skin.lerp(&Rgb::repeat(0.9), 0.6), 0.0),
        ("iris", Rgb::new(0.12, 0.09, 0.08), 0.0),
        ("hair", hair, 0.08),
        ("shoe", shoe, 0.1),
        ("sole", sole, 0.0),
    ];
    parts.map(|(name, colour, gloss)| Material::plain(name, colour.into(), gloss)).into()
}

fn pick<T: Copy>(choices: &[T], rng: &mut impl Rng) -> T {
    choices[rng.random_range(0..choices.len())]
}

/// One of the colours, a little off in brightness and hue.
fn tinted(colours: &[[f32; 3]], rng: &mut impl Rng) -> Rgb {
    let colour = Rgb::from(pick(colours, rng)) * rng.random_range(0.88..1.05);
    colour.map(|value| value * rng.random_range(0.98..1.02))
}
