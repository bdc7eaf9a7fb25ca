//! Reading a cube of colours for each face, as DAS and FCA do, in place of a texture.

/// The cells that a point of a face reads from its colour cube, with their trilinear shares. The cube's
/// `side` is 2 or more, its axes are the `weights` of the face's corners, and its cells are in row-major order.
pub fn cube_taps(side: usize, weights: [f32; 3]) -> [(usize, f32); 8] {
    let last = (side.max(2) - 1) as f32;
    let at = weights.map(|weight| (weight * last).clamp(0.0, last - 0.001));
    let (below, past) = (at.map(|at| at as usize), at.map(|at| at - at as usize as f32));
    std::array::from_fn(|corner| {
        (0..3).fold((0, 1.0), |(cell, share), axis| {
            let is_upper = corner >> axis & 1;
            (cell * side + below[axis] + is_upper, share * [1.0 - past[axis], past[axis]][is_upper])
        })
    })
}
