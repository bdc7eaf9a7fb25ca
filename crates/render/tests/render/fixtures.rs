//! Small meshes, cameras and tensors.

use std::fmt::Debug;

use camouflage_render::*;
use candle_core::{Device, Tensor};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub const BACKGROUND: [f32; 3] = [0.4, 0.5, 0.6];

pub fn rng(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

pub fn random_tensor(dims: &[usize], rng: &mut impl Rng) -> Tensor {
    let values: Vec<f32> = (0..dims.iter().product()).map(|_| rng.random()).collect();
    Tensor::from_vec(values, dims, &Device::Cpu).unwrap()
}

pub fn values(tensor: &Tensor) -> Vec<f32> {
    tensor.flatten_all().unwrap().to_vec1().unwrap()
}

pub fn largest_difference(a: &Tensor, b: &Tensor) -> f32 {
    values(&(a - b).unwrap()).into_iter().fold(0.0, |largest, value| value.abs().max(largest))
}

#[track_caller]
pub fn assert_fails_with<T: Debug>(result: Result<T>, phrases: &[&str]) {
    let message = result.unwrap_err().to_string();
    assert!(phrases.iter().all(|phrase| message.contains(phrase)), "{phrases:?} not all in: {message}");
}

/// Upright unit squares in a row along x, one for each (material, range of u).
pub fn panels(list: &[(&str, [f32; 2])]) -> Mesh {
    let mut mesh = Mesh { name: "panels.obj".into(), ..Mesh::default() };
    for (index, &(name, u)) in (0..).zip(list) {
        mesh.materials.push(Material::plain(name, [0.2, 0.4, 0.8], 0.5));
        mesh.vertices.extend([(0, 0.0), (1, 0.0), (1, 1.0), (0, 1.0)].map(|(side, y)| Vertex {
            position: Point::new(index as f32 + side as f32, y, 0.0),
            normal: Vector::z(),
            uv: Uv::new(u[side], 1.0 - y),
        }));
        let face = |corners: [u32; 3]| Face { corners: corners.map(|corner| 4 * index + corner), material: index };
        mesh.faces.extend([[0, 1, 2], [0, 2, 3]].map(face));
    }
    mesh
}

/// One painted square that uses the whole texture.
pub fn sign() -> Model {
    Model::new(panels(&[("paint", [0.0, 1.0])]), Paint::default()).unwrap()
}

pub fn camera_at(eye: [f32; 3]) -> Camera {
    Camera::look_at(eye.into(), Point::new(0.5, 0.5, 0.0), Degrees(60.0), Size { width: 48, height: 40 })
}

pub fn render(model: &Model, camera: &Camera, samples_per_axis: usize) -> Rendering {
    let background = Picture::filled(camera.size(), BACKGROUND);
    model.render(camera, &Lighting::default(), background, samples_per_axis).unwrap()
}

pub fn paint(frame: &Frame, texture: &Tensor, filter: Filter) -> Tensor {
    let sampling = Sampling::new(frame.samples(), Size::of(texture).unwrap(), filter).unwrap();
    frame.composite(&sampling.sample(texture).unwrap()).unwrap()
}
