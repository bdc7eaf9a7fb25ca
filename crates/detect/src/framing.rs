//! How an image becomes a network's input, and how boxes find their way back.

use std::fmt;

use camouflage_graph::{Graph, Taps, Value};

use crate::{Part, Result};

/// A model's input convention. All of it runs inside the graph, so gradients pass through it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Framing {
    /// The rows and columns that the image is scaled to fit in.
    pub frame: [usize; 2],
    /// With it, only the image's shorter side has to fit the frame, and its longer side may have this many pixels.
    pub longest: Option<usize>,
    pub fit: Fit,
    /// Whether shrinking averages, as Pillow does, or only interpolates, as OpenCV does.
    pub antialias: bool,
    pub rounding: Rounding,
    /// The padding's colour, as RGB from 0 to 1.
    pub padding: [f32; 3],
    /// The network sees `(colour - mean) / deviation`, for RGB from 0 to 1.
    pub mean: [f32; 3],
    pub deviation: [f32; 3],
    /// Whether it then sees the channels in reverse.
    pub bgr: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Fit {
    /// Fills the frame, whatever that does to the proportions.
    Stretch,
    /// Keeps the proportions, and pads each side to a `multiple`, or without one to the whole frame.
    Pad { multiple: Option<usize>, centred: bool },
}

/// How a scaled side becomes whole pixels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Rounding {
    /// To the nearest, and up from a half.
    Nearest,
    /// As Python's `round` does.
    TiesToEven,
    /// As torchvision does.
    Down,
    /// As transformers does: the shorter side to the nearest, and the longer one down.
    LongerDown,
    /// As Darknet does: down, and those pixels span the centres of the corner pixels and not the image's edges.
    CornerToCorner,
}

/// An image's rows and columns, and its place if it is a part of a picture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Shape {
    pub source: [usize; 2],
    pub part: Option<Part>,
}

impl From<[usize; 2]> for Shape {
    fn from(source: [usize; 2]) -> Self {
        Self { source, part: None }
    }
}

/// Where one image lies in the network's input. Pairs are (rows, columns).
#[derive(Clone, Copy, Debug)]
pub(crate) struct Placement {
    pub source: [usize; 2],
    pub scaled: [usize; 2],
    pub before: [usize; 2],
    pub input: [usize; 2],
    /// Where the input lies in the whole picture's.
    pub part: Part,
}

impl Framing {
    /// RGB from 0 to 1, with the longer side scaled to `size` as OpenCV would.
    pub fn new(size: usize, fit: Fit) -> Self {
        Self {
            frame: [size; 2],
            longest: None,
            fit,
            antialias: false,
            rounding: Rounding::Nearest,
            padding: [0.0; 3],
            mean: [0.0; 3],
            deviation: [1.0; 3],
            bgr: false,
        }
    }

    /// The same with ImageNet's statistics, padded with the mean colour.
    pub fn imagenet(size: usize, fit: Fit) -> Self {
        let mean = [0.485, 0.456, 0.406];
        Self { padding: mean, mean, deviation: [0.229, 0.224, 0.225], ..Self::new(size, fit) }
    }

    /// The same with the longer side at `size`. Without one, by the rule of COCO's detectors: the shorter side at 800,
    /// unless the longer one would pass 1333.
    pub fn for_coco(size: Option<usize>, fit: Fit, rounding: Rounding) -> Self {
        let own = || Self { longest: Some(1333), rounding, ..Self::imagenet(800, fit) };
        size.map_or_else(own, |size| Self::imagenet(size, fit))
    }

    /// Whether the network runs on inputs of any size.
    pub fn is_flexible(&self) -> bool {
        matches!(self.fit, Fit::Pad { multiple: Some(_), .. })
    }

    pub fn place(&self, shape: impl Into<Shape>) -> Placement {
        let Shape { source, part } = shape.into();
        let alone = |size| Part { size, before: [0; 2], whole: size };
        let Fit::Pad { multiple, centred } = self.fit else {
            return Placement {
                source,
                scaled: self.frame,
                before: [0; 2],
                input: self.frame,
                part: alone(self.frame),
            };
        };
        let part = part.filter(|_| self.is_flexible());
        let scaled = part.map_or_else(|| self.fitted(source), |part| part.size);
        let input = multiple.map_or(self.frame, |multiple| scaled.map(|side| side.next_multiple_of(multiple)));
        let before = [0, 1].map(|axis| if centred { (input[axis] - scaled[axis]) / 2 } else { 0 });
        Placement { source, scaled, before, input, part: part.unwrap_or(alone(input)) }
    }

    fn fitted(&self, source: [usize; 2]) -> [usize; 2] {
        let longer = usize::from(source[1] > source[0]);
        let mut frame = self.frame;
        frame[longer] = self.longest.unwrap_or(frame[longer]);
        let [down, across] = [0, 1].map(|axis| frame[axis] as f64 / source[axis] as f64);
        [0, 1].map(|axis| {
            let side = source[axis] as f64 * down.min(across);
            let whole = match self.rounding {
                Rounding::Nearest => side.round(),
                Rounding::LongerDown if axis != longer => side.round_ties_even(),
                Rounding::TiesToEven => side.round_ties_even(),
                // A side that fills the frame may fall short of it by the division's error.
                Rounding::Down | Rounding::LongerDown | Rounding::CornerToCorner => (side + 1e-9).floor(),
            };
            whole.max(1.0) as usize
        })
    }

    /// Declares the image as the graph's input, and returns what the network sees.
    pub fn input(
        &self,
        graph: &mut Graph,
        Placement { source, scaled, before, input, .. }: Placement,
    ) -> Result<Value> {
        let resize = |axis: usize| -> Result<_> {
            let taps = match (source[axis], scaled[axis]) {
                (inputs, outputs) if self.rounding == Rounding::CornerToCorner => corner_to_corner(inputs, outputs)?,
                (inputs, outputs) if self.antialias => Taps::antialiased(inputs, outputs),
                (inputs, outputs) => Taps::linear(inputs, outputs),
            };
            Ok(taps.padded(before[axis], input[axis] - scaled[axis] - before[axis]))
        };
        let taps = [resize(0)?, resize(1)?];
        // Resampling pads with zeros, so colours pass through it relative to the padding's.
        let padding = if scaled == input { [0.0; 3] } else { self.padding };
        let mut x = graph.input(&[source[0], source[1], 3])?;
        if padding != [0.0; 3] {
            x = graph.add_channels(x, padding.map(|value| -value))?;
        }
        x = graph.resample(x, taps)?;
        if padding != self.mean {
            x = graph.add_channels(x, [0, 1, 2].map(|channel| padding[channel] - self.mean[channel]))?;
        }
        let [red, green, blue] = self.deviation.map(f32::recip);
        Ok(match self.bgr {
            true => graph.mix_channels(x, [[0.0, 0.0, blue], [0.0, green, 0.0], [red, 0.0, 0.0]].concat())?,
            false if self.deviation == [1.0; 3] => x,
            false => graph.mul_channels(x, [red, green, blue])?,
        })
    }
}

/// Linear interpolation whose first and last outputs are the first and last inputs.
fn corner_to_corner(inputs: usize, outputs: usize) -> Result<Taps> {
    let steps = (outputs - 1).max(1);
    let taps = |output: usize| {
        let place = output * (inputs - 1);
        let (before, share) = (place / steps, (place % steps) as f32 / steps as f32);
        [(before, 1.0 - share), (before + 1, share)].into_iter().filter(|&(_, weight)| weight > 0.0).collect()
    };
    Ok(Taps::new(inputs, (0..outputs).map(taps).collect())?)
}

impl Placement {
    /// What to add to a box's corners in the input, and then to multiply by, for the source's pixels.
    pub fn to_source(self) -> ([f32; 4], [f32; 4]) {
        let axes = [1, 0, 1, 0];
        (
            axes.map(|axis| -(self.before[axis] as f32)),
            axes.map(|axis| self.source[axis] as f32 / self.scaled[axis] as f32),
        )
    }
}

impl fmt::Display for Framing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [rows, columns] = self.frame;
        let scaled = match self.longest {
            Some(longest) => format!("scaled to a shorter side of {rows} or a longer one of {longest}"),
            None => format!("scaled to fit {columns}x{rows}"),
        };
        match self.fit {
            Fit::Stretch => write!(f, "stretched to {columns}x{rows}")?,
            Fit::Pad { multiple: Some(1), .. } => write!(f, "{scaled}")?,
            Fit::Pad { multiple, centred } => {
                let sides = if centred { "all round" } else { "below and to the right" };
                let target = multiple.map_or("fill it".into(), |multiple| format!("a multiple of {multiple}"));
                write!(f, "{scaled} and padded {sides} to {target}")?;
            }
        }
        write!(f, "; {}", if self.bgr { "BGR" } else { "RGB" })?;
        match (self.mean, self.deviation) {
            ([0.0, 0.0, 0.0], [red, green, blue]) if red == green && red == blue => {
                write!(f, " from 0 to {:.0}", red.recip())
            }
            (mean, deviation) => write!(f, " from 0 to 1, less {mean:.3?}, over {deviation:.3?}"),
        }
    }
}
