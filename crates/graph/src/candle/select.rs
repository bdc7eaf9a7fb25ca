//! Operations whose places are computed: ranking, and reading or writing an image at given points.

use candle_core::{D, DType, Device, Tensor};

use super::gather::NOWHERE;
use super::{Fallible, check_size};
use crate::shape::Shape;

/// Sorts on the host: candle's sort on a GPU breaks ties in any order, and takes only short rows.
pub(super) fn rank(x: &Tensor, count: usize) -> Fallible {
    let keys = x.eq(x)?.where_cond(x, &filled(x, f32::INFINITY)?)?.to_device(&Device::Cpu)?;
    keys.arg_sort_last_dim(false)?.narrow(D::Minus1, 0, count)?.to_dtype(DType::F32)?.to_device(x.device())
}

/// The four pixels around each point. All tensors here have one row for each point of each group of the batch.
pub(super) struct Points {
    corners: Vec<Corner>,
    weights: Tensor,
    per_query: usize,
    /// The images as one list of pixels, each with its channels.
    table: (usize, usize),
}

struct Corner {
    /// In the table, or `NOWHERE`.
    places: Tensor,
    /// Its share in the interpolation, and the derivatives of that by the point's column and row.
    shares: Tensor,
    slopes: [Tensor; 2],
}

impl Corner {
    /// Without the places that have no share, whose pixels may be infinite.
    fn read(&self) -> Fallible {
        self.shares.flatten_all()?.ne(0f32)?.where_cond(&self.places, &filled(&self.places, NOWHERE)?)
    }
}

impl Points {
    pub fn new(points: &Tensor, images: Shape) -> Fallible<Self> {
        let (batch, groups, queries, per_query, _) = points.dims5()?;
        let (count, [rows, columns, channels]) = (batch * groups, [1, 2, 3].map(|axis| images[axis]));
        check_size(&[count, queries, per_query, channels])?;
        let parts = points.reshape(((), 3))?.chunk(3, 1)?;
        // Along one axis: the two neighbours, whether each is in the image, its share and the derivative of that.
        let sides = |place: &Tensor, length: usize| -> Fallible<[_; 2]> {
            let within = |place: &Tensor, first: f32| place.ge(first)? * place.lt(length as f32)?;
            let place = within(place, -1.0)?.where_cond(place, &filled(place, -2f32)?)?;
            let low = place.floor()?;
            let (high, fraction) = ((&low + 1.0)?, (place - &low)?);
            Ok([(within(&low, 0.0)?, low, (1.0 - &fraction)?, -1.0), (within(&high, 0.0)?, high, fraction, 1.0)])
        };
        let pixels = (rows * columns) as u32;
        let firsts = Tensor::arange_step(0, count as u32 * pixels, pixels, points.device())?.unsqueeze(1)?;
        let (mut corners, horizontal) = (Vec::new(), sides(&parts[0], columns)?);
        for (row_is_inside, row, down, down_slope) in sides(&parts[1], rows)? {
            for (column_is_inside, column, across, across_slope) in &horizontal {
                let places = ((&row * columns as f64)? + column)?.relu()?.to_dtype(DType::U32)?;
                let places = places.reshape((count, ()))?.broadcast_add(&firsts)?.flatten_all()?;
                let is_inside = (&row_is_inside * column_is_inside)?.flatten_all()?;
                corners.push(Corner {
                    places: is_inside.where_cond(&places, &filled(&places, NOWHERE)?)?,
                    shares: (&down * across)?,
                    slopes: [(&down * *across_slope)?, (across * down_slope)?],
                });
            }
        }
        Ok(Self { corners, weights: parts[2].clone(), per_query, table: (count * rows * columns, channels) })
    }

    pub fn sample(&self, images: &Tensor) -> Fallible {
        let table = images.reshape(self.table)?.contiguous()?;
        let term = |corner: &Corner| table.index_select(&corner.read()?, 0)?.broadcast_mul(&corner.shares);
        self.total(term)?.broadcast_mul(&self.weights)?.reshape(((), self.per_query, self.table.1))?.sum(1)
    }

    pub fn scatter(&self, values: &Tensor) -> Fallible {
        let values = self.for_each_point(values)?.broadcast_mul(&self.weights)?;
        let add =
            |sum: Tensor, corner: &Corner| sum.index_add(&corner.read()?, &values.broadcast_mul(&corner.shares)?, 0);
        self.corners.iter().try_fold(Tensor::zeros(self.table, DType::F32, values.device())?, add)
    }

    pub fn slopes(&self, values: &Tensor, images: &Tensor) -> Fallible {
        let (values, table) = (self.for_each_point(values)?, images.reshape(self.table)?.contiguous()?);
        self.total(|Corner { places, shares, slopes: [across, down] }| {
            let factors = Tensor::cat(&[&(across * &self.weights)?, &(down * &self.weights)?, shares], 1)?;
            factors.broadcast_mul(&(table.index_select(places, 0)? * &values)?.sum_keepdim(1)?)
        })
    }

    fn total(&self, term: impl Fn(&Corner) -> Fallible) -> Fallible {
        self.corners[1..].iter().try_fold(term(&self.corners[0])?, |sum, corner| sum + term(corner)?)
    }

    fn for_each_point(&self, values: &Tensor) -> Fallible {
        let values = values.reshape(((), 1, self.table.1))?;
        values.broadcast_as((values.dim(0)?, self.per_query, self.table.1))?.reshape(((), self.table.1))
    }
}

fn filled(like: &Tensor, value: impl candle_core::WithDType) -> Fallible {
    Tensor::full(value, (), like.device())?.broadcast_as(like.shape())
}
