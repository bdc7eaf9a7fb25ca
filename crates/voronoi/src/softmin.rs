//! The differentiable pattern, as a candle operation.

use candle_core::{CpuStorage, CustomOp2, DType, Device, Layout, Shape, Storage, Tensor, bail};
use rayon::prelude::*;

use crate::blend::{Blender, SeedGradient, cutoff};
use crate::error::check_range;
use crate::tiles::{Plane, Tiling};
use crate::{Edges, Error, MAX_SEEDS, Result};

/// Draws a soft Voronoi diagram: pixel p is Σ w_i colour_i, where w = softmax(-|p - seed_i| / temperature).
/// These are the paper's equations 1 and 2.
///
/// The default is the paper's: 256x256, a temperature of 0.001, open edges.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Softmin {
    /// Pixels across the unit square. Column i has its centre at x = (i + 0.5) / width.
    pub width: usize,
    /// Pixels down the unit square.
    pub height: usize,
    /// How far colours blend across a cell's border, as a share of the square's side.
    pub temperature: f32,
    /// Whether the square's sides join up.
    pub edges: Edges,
}

impl Default for Softmin {
    fn default() -> Self {
        Self { width: 256, height: 256, temperature: 0.001, edges: Edges::Open }
    }
}

impl Softmin {
    /// The `(height, width, 3)` picture of `(n, 2)` seeds with `(n, 3)` colours, all `f32`. A seed is `[x, y]` in the
    /// unit square, and there are 1 to [`MAX_SEEDS`] of them.
    ///
    /// `backward` reaches whichever of the two is tracked. The work is done on the CPU, with the same result for any
    /// number of threads, and the picture is put on the seeds' device.
    pub fn render(&self, seeds: &Tensor, colours: &Tensor) -> Result<Tensor> {
        let (host_seeds, host_colours) = (seeds.to_device(&Device::Cpu)?, colours.to_device(&Device::Cpu)?);
        let diagram = Diagram::new(self, &rows("seeds", &host_seeds)?, rows("colours", &host_colours)?)?;
        Ok(host_seeds.apply_op2(&host_colours, diagram)?.to_device(seeds.device())?)
    }
}

fn rows<const N: usize>(name: &'static str, tensor: &Tensor) -> Result<Vec<[f32; N]>> {
    if tensor.dtype() != DType::F32 || !matches!(tensor.dims(), &[_, columns] if columns == N) {
        let found = format!("{} {:?}", tensor.dtype().as_str(), tensor.dims());
        return Err(Error::argument(name, format!("f32 [n, {N}]"), found));
    }
    let values = tensor.flatten_all()?.to_vec1::<f32>()?;
    match values.iter().position(|value| !value.is_finite()) {
        Some(at) => Err(Error::argument(name, "finite", format!("{} in row {}", values[at], at / N))),
        None => Ok(values.as_chunks().0.to_vec()),
    }
}

/// Checks what a drawn and a stored pattern have in common.
pub(crate) fn check_pattern(seeds: usize, colours: usize, temperature: f32) -> Result<()> {
    check_range("seeds", seeds, 1..=MAX_SEEDS)?;
    if colours != seeds {
        return Err(Error::argument("colours", format!("{seeds} long, one for each seed"), format!("{colours} long")));
    }
    if !(temperature > 0.0 && temperature.is_finite()) {
        return Err(Error::argument("temperature", "positive and finite", temperature));
    }
    Ok(())
}

/// One call's inputs. The backward pass works the weights out again, so nothing is kept for each pixel.
pub(crate) struct Diagram {
    tiling: Tiling,
    colours: Vec<[f32; 3]>,
    temperature: f32,
}

impl Diagram {
    pub fn new(softmin: &Softmin, seeds: &[[f32; 2]], colours: Vec<[f32; 3]>) -> Result<Self> {
        let &Softmin { width, height, temperature, edges } = softmin;
        check_pattern(seeds.len(), colours.len(), temperature)?;
        let margin = f64::from(temperature) * cutoff(seeds.len());
        Ok(Self { tiling: Tiling::new([width, height], seeds, edges, margin)?, colours, temperature })
    }

    /// The row-major picture, with `convert` applied to each of its planes.
    pub fn paint<T: Copy + Default + Send>(&self, convert: impl Fn(Plane<f32>) -> Plane<T> + Sync) -> Vec<T> {
        let convert = &convert;
        self.tiling.paint(|| {
            let mut blender = Blender::new(&self.colours, self.temperature);
            move |tile| blender.forward(tile).map(convert)
        })
    }

    fn gradients(&self, upstream: &[[f32; 3]], to_colours: bool) -> Vec<SeedGradient> {
        let zeros = || vec![SeedGradient::default(); self.colours.len()];
        let band_share = |(band, pixels): (usize, &[[f32; 3]])| {
            let (mut blender, mut share) = (Blender::new(&self.colours, self.temperature), zeros());
            self.tiling.visit(band, |tile| {
                let mut planes = [[0.0; _]; 3];
                for (in_tile, in_band) in tile.rows() {
                    for (at, pixel) in in_tile.zip(&pixels[in_band]) {
                        [planes[0][at], planes[1][at], planes[2][at]] = *pixel;
                    }
                }
                blender.backward(tile, &planes, to_colours, &mut share);
            });
            share.into_iter().enumerate().filter(|(_, share)| *share != SeedGradient::default()).collect::<Vec<_>>()
        };
        let shares: Vec<_> = upstream.par_chunks(self.tiling.band_len()).enumerate().map(band_share).collect();
        let mut sums = zeros();
        for (seed, share) in shares.into_iter().flatten() {
            let SeedGradient { position, colour } = &mut sums[seed];
            for (sum, share) in position.iter_mut().zip(share.position).chain(colour.iter_mut().zip(share.colour)) {
                *sum += share;
            }
        }
        sums
    }
}

impl CustomOp2 for Diagram {
    fn name(&self) -> &'static str {
        "voronoi-softmin"
    }

    fn cpu_fwd(
        &self,
        _: &CpuStorage,
        _: &Layout,
        _: &CpuStorage,
        _: &Layout,
    ) -> candle_core::Result<(CpuStorage, Shape)> {
        let [width, height] = self.tiling.size;
        Ok((CpuStorage::F32(self.paint(|plane| plane)), (height, width, 3).into()))
    }

    fn bwd(
        &self,
        seeds: &Tensor,
        colours: &Tensor,
        _: &Tensor,
        upstream: &Tensor,
    ) -> candle_core::Result<(Option<Tensor>, Option<Tensor>)> {
        // Read in place: a copy would be as large as the picture.
        let upstream = upstream.contiguous()?;
        let (storage, layout) = upstream.storage_and_layout();
        let (Storage::Cpu(storage), Some((start, end))) = (&*storage, layout.contiguous_offsets()) else {
            bail!("the pattern's gradient is not contiguous on the CPU");
        };
        let sums = self.gradients(storage.as_slice()?[start..end].as_chunks().0, colours.track_op());
        // candle needs a gradient for every tracked argument.
        let gradient = |argument: &Tensor, part: fn(&SeedGradient) -> &[f64]| {
            let values = sums.iter().flat_map(part).map(|&value| value as f32);
            argument.track_op().then(|| Tensor::from_vec(values.collect(), argument.shape(), &Device::Cpu)).transpose()
        };
        Ok((gradient(seeds, |sum| &sum.position)?, gradient(colours, |sum| &sum.colour)?))
    }
}
