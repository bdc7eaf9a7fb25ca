//! Times a generated OBJ file of any size: `cargo run --release -p camouflage-data --example large_mesh -- 2000000`.

use std::error::Error;
use std::f32::consts::{PI, TAU};
use std::io::{self, BufWriter, Write};
use std::time::Instant;

use camouflage_data::{Scene, Split, VehicleOptions, VehicleScene, ViewId};
use camouflage_render::{Vector, read_mesh};

const SIDE: usize = 640;
const VIEWS: u32 = 10;

fn main() -> Result<(), Box<dyn Error>> {
    let triangles: usize = std::env::args().nth(1).ok_or("give the number of triangles")?.parse()?;
    let file = tempfile::Builder::new().suffix(".obj").tempfile()?;
    write_hull(BufWriter::new(file.as_file()), (triangles / 2).isqrt().max(3))?;
    println!("file       {} MiB", file.as_file().metadata()?.len() >> 20);

    let start = Instant::now();
    println!("triangles  {}", read_mesh(file.path())?.mesh.faces.len());
    println!("read       {:.2?}", start.elapsed());

    let start = Instant::now();
    let scene = VehicleScene::new(&VehicleOptions { mesh: Some(file.path().into()), ..Default::default() }, SIDE)?;
    println!("open       {:.2?}, reading included", start.elapsed());

    let start = Instant::now();
    for index in 0..VIEWS as usize {
        scene.view(ViewId { seed: 0, split: Split::Train, index }, 1)?;
    }
    println!("view       {:.2?} at {SIDE} pixels", start.elapsed() / VIEWS);
    Ok(())
}

/// An ellipsoid the size of a car, as a grid of `cells` by `cells` pairs of triangles with UVs and normals.
fn write_hull(mut out: impl Write, cells: usize) -> io::Result<()> {
    let radii = Vector::new(2.3, 0.75, 0.95);
    let grid = |side: usize| (0..side).flat_map(move |row| (0..side).map(move |column| (row, column)));
    for (row, column) in grid(cells + 1) {
        let (u, v) = (column as f32 / cells as f32, row as f32 / cells as f32);
        let ((ring, along), (sin, cos)) = ((v * PI).sin_cos(), (u * TAU).sin_cos());
        let direction = Vector::new(along, ring * cos, ring * sin);
        let (at, normal) = (direction.component_mul(&radii), direction.component_div(&radii).normalize());
        writeln!(out, "v {:.6} {:.6} {:.6}\nvt {u:.6} {v:.6}", at.x, at.y, at.z)?;
        writeln!(out, "vn {:.4} {:.4} {:.4}", normal.x, normal.y, normal.z)?;
    }
    for (row, column) in grid(cells) {
        let first = row * (cells + 1) + column + 1;
        for [a, b, c] in [[0, cells + 1, cells + 2], [0, cells + 2, 1]].map(|steps| steps.map(|step| first + step)) {
            writeln!(out, "f {a}/{a}/{a} {b}/{b}/{b} {c}/{c}/{c}")?;
        }
    }
    out.flush()
}
