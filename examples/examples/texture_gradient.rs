//! Renders a textured mesh, and takes the gradient of the image with respect to the texture.
//!
//! Run it with `cargo run --release --example texture_gradient`.

use anyhow::{Context, ensure};
use camouflage_render::{
    Camera, Degrees, Face, Filter, Lighting, Material, Mesh, Model, Paint, Picture, Point, Sampling, Size, Uv, Vector,
    Vertex,
};
use candle_core::{Device, Tensor, Var};

fn main() -> anyhow::Result<()> {
    // A sign of one square metre. `read_mesh` gives the mesh of an OBJ or glTF file.
    let corner = |(x, y)| Vertex { position: Point::new(x, y, 0.0), normal: Vector::z(), uv: Uv::new(x, 1.0 - y) };
    let mesh = Mesh {
        name: "sign".into(),
        vertices: [(0.0, 0.0), (1.0, 0.0), (1.0, 1.0), (0.0, 1.0)].map(corner).into(),
        faces: [[0, 1, 2], [0, 2, 3]].map(|corners| Face { corners, material: 0 }).into(),
        materials: vec![Material::plain("paint", [0.8; 3], 0.5)],
    };
    let model = Model::new(mesh, Paint::default())?;

    // All that does not depend on the texture is done once for a view.
    let camera = Camera::look_at(Point::new(1.5, 1.0, 2.5), Point::new(0.5, 0.5, 0.0), Degrees(60.0), Size::square(96));
    let frame = model.render(&camera, &Lighting::default(), Picture::filled(camera.size(), [0.5; 3]), 1)?.frame;
    let sampling = Sampling::new(frame.samples(), Size::square(128), Filter::Nearest)?;
    let brightness = |texture: &Tensor| anyhow::Ok(frame.composite(&sampling.sample(texture)?)?.mean_all()?);

    let texture = Var::from_tensor(&Tensor::full(0.3f32, (128, 128, 3), &Device::Cpu)?)?;
    let gradient = brightness(&texture)?.backward()?.remove(&texture).context("the texture has no gradient")?;
    println!("the view read {} of {} texels", sampling.texels().len(), 128 * 128);

    let predicted = 0.1 * gradient.sum_all()?.to_scalar::<f32>()?;
    let measured = (brightness(&(texture.as_tensor() + 0.1)?)? - brightness(&texture)?)?.to_scalar::<f32>()?;
    println!("paint that is lighter by 0.1 brightens the image by {measured:.5}; the gradient says {predicted:.5}");
    ensure!(measured > 0.0 && (predicted / measured - 1.0).abs() < 0.02, "they differ");
    Ok(())
}
