//! Terms of a loss that ask for a plausible pattern.

use camouflage_render::Frame;
use candle_core::{Result, Tensor};

/// The summed differences between the neighbours in a (height, width, 3) picture, over the number of values.
pub(crate) fn total_variation(picture: &Tensor) -> Result<Tensor> {
    let along = |axis| {
        let differences = steps(picture, axis)?;
        // Candle's `abs` has a slope of 1 at 0, which would push a flat patch apart.
        (&differences * differences.detach().sign()?)?.sum_all()
    };
    (along(0)? + along(1)?)? / picture.elem_count() as f64
}

/// The sum, over the painted pixels of a frame's `image`, of the squared differences to the right and lower neighbours.
pub(crate) fn roughness(image: &Tensor, frame: &Frame) -> Result<Tensor> {
    let Some(rect) = frame.painted_rect() else { return Tensor::new(0f32, image.device()) };
    let size = frame.size();
    let rows = (rect.bottom + 1).min(size.height) - rect.top;
    let columns = (rect.right + 1).min(size.width) - rect.left;
    let mut painted = vec![0f32; rows * columns * 3];
    for pixel in frame.samples().iter().map(|sample| sample.pixel as usize) {
        painted[3 * ((pixel / size.width - rect.top) * columns + pixel % size.width - rect.left)..][..3].fill(1.0);
    }
    let painted = Tensor::from_vec(painted, (rows, columns, 3), image.device())?;
    let window = image.narrow(0, rect.top, rows)?.narrow(1, rect.left, columns)?;
    let along = |axis| {
        let squares = steps(&window, axis)?.sqr()?;
        (&squares * painted.narrow(axis, 0, squares.dim(axis)?)?)?.sum_all()
    };
    along(0)? + along(1)?
}

/// Each pixel's distance to the `nearest` allowed colour, summed, over the number of values.
pub(crate) fn colour_distance(picture: &Tensor, nearest: impl Fn([f32; 3]) -> [f32; 3]) -> Result<Tensor> {
    let values = picture.flatten_all()?.to_vec1()?;
    let allowed = values.as_chunks().0.iter().flat_map(|&colour| nearest(colour)).collect();
    let squares = (picture - Tensor::from_vec(allowed, picture.shape(), picture.device())?)?.sqr()?.sum(2)?;
    (squares + 1e-6)?.sqrt()?.sum_all()? / picture.elem_count() as f64
}

/// From each value to the next one along `axis`.
fn steps(picture: &Tensor, axis: usize) -> Result<Tensor> {
    let count = picture.dim(axis)? - 1;
    if count == 0 {
        // Candle cannot sum an empty window of a tensor.
        return picture.zeros_like();
    }
    picture.narrow(axis, 1, count)? - picture.narrow(axis, 0, count)?
}

#[cfg(test)]
mod tests {
    use camouflage_render::{PaintedSample, Picture, Size};

    use super::*;

    #[test]
    fn roughness_counts_each_painted_pixel_once() {
        let image = Picture::from_fn(Size { width: 4, height: 3 }, |x, y| [(x * x) as f32, 10.0 * y as f32, 0.0]);
        let of = |pixels: &[u32]| {
            let samples = pixels.iter().map(|&pixel| PaintedSample { pixel, ..Default::default() }).collect();
            let frame = Frame::new(image.clone(), samples).unwrap();
            roughness(&image.clone().into_tensor().unwrap(), &frame).unwrap().to_scalar::<f32>().unwrap()
        };
        assert_eq!(of(&[5, 5]), 9.0 + 100.0);
        assert_eq!(of(&[5, 10, 7]), 109.0 + 25.0 + 100.0);
        assert_eq!((of(&[11]), of(&[])), (0.0, 0.0));
    }
}
