//! How an image becomes a network's input, and how boxes find their way back.

use std::fmt;

use camouflage_graph::{Graph, Taps, Value};

use crate::Result;

/// A model's input convention. All of it runs inside the graph, so gradients pass through it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Framing {
    /// The rows and columns that the image is scaled to fit in.
    pub frame: [usize; 2],
    pub fit: Fit,
    /// Whether shrinking averages, as Pillow does, or only interpolates, as OpenCV does.
    pub antialias: bool,
    /// Whether a scaled side that ends in half a pixel is rounded as Python does, or always up.
    pub ties_to_even: bool,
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

/// Where one image lies in the network's input. Pairs are (rows, columns).
#[derive(Clone, Copy, Debug)]
pub(crate) struct Placement {
    pub source: [usize; 2],
    pub scaled: [usize; 2],
    pub before: [usize; 2],
    pub input: [usize; 2],
}

impl Framing {
    /// RGB from 0 to 1, with the longer side scaled to `size` as OpenCV would.
    pub fn new(size: usize, fit: Fit) -> Self {
        Self {
            frame: [size; 2],
            fit,
            antialias: false,
            ties_to_even: false,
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

    pub fn place(&self, source: [usize; 2]) -> Placement {
        let Fit::Pad { multiple, centred } = self.fit else {
            return Placement { source, scaled: self.frame, before: [0; 2], input: self.frame };
        };
        let [down, across] = [0, 1].map(|axis| self.frame[axis] as f64 / source[axis] as f64);
        let round = if self.ties_to_even { f64::round_ties_even } else { f64::round };
        let scaled = source.map(|side| round(side as f64 * down.min(across)).max(1.0) as usize);
        let input = multiple.map_or(self.frame, |multiple| scaled.map(|side| side.next_multiple_of(multiple)));
        let before = [0, 1].map(|axis| if centred { (input[axis] - scaled[axis]) / 2 } else { 0 });
        Placement { source, scaled, before, input }
    }

    /// Declares the image as the graph's input, and returns what the network sees.
    pub fn input(&self, graph: &mut Graph, Placement { source, scaled, before, input }: Placement) -> Result<Value> {
        let resize = if self.antialias { Taps::antialiased } else { Taps::linear };
        let taps = [0, 1].map(|axis| {
            resize(source[axis], scaled[axis]).padded(before[axis], input[axis] - scaled[axis] - before[axis])
        });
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
        match self.fit {
            Fit::Stretch => write!(f, "stretched to {columns}x{rows}")?,
            Fit::Pad { multiple: Some(1), .. } => write!(f, "scaled to fit {columns}x{rows}")?,
            Fit::Pad { multiple, centred } => {
                let sides = if centred { "all round" } else { "below and to the right" };
                let target = multiple.map_or("fill it".into(), |multiple| format!("a multiple of {multiple}"));
                write!(f, "scaled to fit {columns}x{rows} and padded {sides} to {target}")?;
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
