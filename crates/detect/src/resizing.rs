//! What a caller can know of the size at which a network sees an image.

use std::fmt;

use crate::framing::{Fit, Framing, Rounding};

/// The rule by which a [`Detector`](crate::Detector) scales each image for its network. Pairs are (rows, columns).
#[derive(Clone, Debug, PartialEq)]
pub struct Resizing(pub(crate) Framing);

impl Resizing {
    /// The size at which the network sees an image of this size, without any padding.
    pub fn scaled(&self, image: [usize; 2]) -> [usize; 2] {
        self.0.place(image).scaled
    }

    /// The size of picture that the network is made for, which it takes as it is.
    pub fn usual(&self) -> [usize; 2] {
        self.0.frame
    }

    /// The longest side that a scaled image can have.
    pub fn longest_side(&self) -> usize {
        self.0.longest.unwrap_or(self.0.frame[0].max(self.0.frame[1]))
    }

    /// Whether the detector follows [`Request::part`](crate::Request::part). One with a fixed input does not.
    pub fn is_flexible(&self) -> bool {
        self.0.is_flexible()
    }
}

/// That of the [`DEFAULT_DETECTOR`](crate::DEFAULT_DETECTOR).
impl Default for Resizing {
    fn default() -> Self {
        Self(Framing::for_coco(None, Fit::Pad { multiple: Some(1), centred: false }, Rounding::LongerDown))
    }
}

/// The size in a few words, such as "640 pixels on the longer side".
impl fmt::Display for Resizing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [rows, columns] = self.0.frame;
        match self.0.longest {
            Some(longest) => write!(f, "{rows} pixels on the shorter side and at most {longest} on the longer"),
            None if self.is_flexible() => write!(f, "{} pixels on the longer side", self.longest_side()),
            None => write!(f, "{columns}x{rows}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shorter_side_is_800_unless_the_longer_one_would_pass_1333() {
        let rule = |size, rounding| {
            Resizing(Framing::for_coco(size, Fit::Pad { multiple: Some(1), centred: false }, rounding))
        };
        let images = [[480, 640], [640, 427], [720, 1280], [100, 100], [375, 1242]];
        let of_transformers = [[800, 1066], [1199, 800], [750, 1333], [800, 800], [402, 1333]];
        assert_eq!(images.map(|image| rule(None, Rounding::LongerDown).scaled(image)), of_transformers);
        assert_eq!(rule(None, Rounding::Down).scaled([720, 1280]), [749, 1333]);
        assert_eq!(rule(Some(800), Rounding::Down).scaled([480, 640]), [600, 800]);
    }
}
