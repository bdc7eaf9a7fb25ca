//! Moving one colour of a palette in hue, saturation or value.

use crate::Palette;

/// A change of a colour, as in the paper's experiment 4.
#[derive(Clone, Copy, Debug)]
pub enum Shift {
    /// Around the colour circle, in degrees.
    Hue(f64),
    /// Added to a saturation from 0 to 1, which stays in that range.
    Saturation(f64),
    /// The same for the value.
    Value(f64),
}

impl Shift {
    /// The palette with its colour of this number moved, or `None` if it has no such colour.
    pub fn apply(self, palette: &Palette, number: usize) -> Option<Palette> {
        let mut colours = palette.colours().to_vec();
        let colour = colours.get_mut(number)?;
        *colour = self.colour(*colour);
        Palette::new(colours).ok()
    }

    fn colour(self, colour: [u8; 3]) -> [u8; 3] {
        let [red, green, blue] = colour.map(|channel| f64::from(channel) / 255.0);
        let mut value = red.max(green).max(blue);
        let chroma = value - red.min(green).min(blue);
        let mut saturation = if value > 0.0 { chroma / value } else { 0.0 };
        let mut sixths = match value {
            _ if chroma == 0.0 => 0.0,
            most if most == red => (green - blue) / chroma,
            most if most == green => 2.0 + (blue - red) / chroma,
            _ => 4.0 + (red - green) / chroma,
        };
        match self {
            Self::Hue(degrees) => sixths += degrees / 60.0,
            Self::Saturation(step) => saturation = (saturation + step).clamp(0.0, 1.0),
            Self::Value(step) => value = (value + step).clamp(0.0, 1.0),
        }
        [5.0, 3.0, 1.0].map(|start: f64| {
            let place = (start + sixths).rem_euclid(6.0);
            (255.0 * value * (1.0 - saturation * place.min(4.0 - place).clamp(0.0, 1.0))).round() as u8
        })
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn shifts_move_what_they_name() {
        assert_eq!(Shift::Saturation(-0.5).colour([200, 0, 0]), [200, 100, 100]);
        assert_eq!(Shift::Value(1.0).colour([0, 51, 17]), [0, 255, 85]);
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
        for [red, green, blue] in (0..1000).map(|_| rng.random::<[u8; 3]>()) {
            assert_eq!(Shift::Value(0.0).colour([red, green, blue]), [red, green, blue]);
            assert_eq!(Shift::Hue(120.0).colour([red, green, blue]), [blue, red, green]);
        }
    }
}
