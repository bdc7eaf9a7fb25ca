//! Differentiable rendering of textured meshes.
