//! Measures the atlas of a mesh's body, and times what is done with it.
//!
//!     cargo run --release -p camouflage-render --example time_atlas -- car.obj [TEXTURE_SIDE] [CUTS]
//!
//! With CUTS, each edge is first cut into that many parts, which gives CUTS² times the triangles.

use std::error::Error;
use std::time::Instant;

use camouflage_render::{Face, Mesh, Model, Paint, Picture, Point, Size, Vertex, read_mesh};

fn main() -> Result<(), Box<dyn Error>> {
    let argument = |place: usize| std::env::args().nth(place);
    let path = argument(1).ok_or("usage: time_atlas MESH [TEXTURE_SIDE] [CUTS]")?;
    let size = Size::square(argument(2).map_or(Ok(512), |side| side.parse())?);
    let mesh = refined(read_mesh(path.as_ref())?.mesh, argument(3).map_or(Ok(1), |cuts| cuts.parse())?);
    let (texture, folder) = (Picture::filled(size, [0.5; 3]).into_tensor()?, tempfile::tempdir()?);

    let model = timed("Model::new", || Model::new(mesh, Paint::default()))?;
    timed("paint_mask", || model.paint_mask(size))?;
    timed("bake", || model.bake(&texture))?;
    timed("export", || model.export(folder.path(), &texture))?;
    let reopened = timed("open_export", || Model::open_export(&folder.path().join(Model::EXPORTED_MESH)))?;
    model.notes().iter().for_each(|note| println!("{note}"));
    let reopened = reopened.ok_or("the export was not recognised")?;
    // These would name any overlap in the atlas.
    reopened.notes().iter().skip(1).for_each(|note| println!("reopened: {note}"));
    print_density(&reopened);
    Ok(())
}

fn timed<T>(name: &str, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    println!("{name:12} {:.3} s", start.elapsed().as_secs_f64());
    result
}

/// Texels per metre relative to their mean, at some quantiles of the painted surface.
fn print_density(model: &Model) {
    let (mesh, mean) = (model.mesh(), model.texels_per_metre(Size::square(1)));
    let painted = mesh.faces.iter().filter(|face| mesh.materials[face.material as usize].name.starts_with("painted_"));
    let measure = |face: &Face| {
        let ([a, b, c], area) = (face.pick(&mesh.vertices), mesh.area_vector(face).norm());
        let uv_area = (b.uv - a.uv).perp(&(c.uv - a.uv)).abs() / 2.0;
        ((uv_area / area).sqrt() / mean, f64::from(area), f64::from(uv_area))
    };
    let mut faces: Vec<_> = painted.map(measure).filter(|face| face.1 > 0.0).collect();
    faces.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (area, used) = faces.iter().fold((0.0, 0.0), |(area, used), face| (area + face.1, used + face.2));
    let quantile = |share: f64| {
        let mut covered = 0.0;
        let reached = faces.iter().find(|face| {
            covered += face.1;
            covered >= share * area
        });
        reached.map_or(f32::NAN, |face| face.0)
    };
    println!("use {used:.3}, density {:.2} to {:.2} (1 % to 99 % of the surface)", quantile(0.01), quantile(0.99));
}

fn refined(mesh: Mesh, cuts: u32) -> Mesh {
    let mut fine = Mesh { vertices: Vec::new(), faces: Vec::new(), ..mesh.clone() };
    for face in &mesh.faces {
        let (corners, first) = (face.pick(&mesh.vertices), fine.vertices.len() as u32);
        for (row, column) in (0..=cuts).flat_map(|row| (0..=row).map(move |column| (row, column))) {
            let weights = [cuts - row, row - column, column].map(|steps| steps as f32 / cuts as f32);
            let parts = || corners.iter().zip(weights);
            fine.vertices.push(Vertex {
                position: Point { coords: parts().map(|(corner, weight)| corner.position.coords * weight).sum() },
                normal: parts().map(|(corner, weight)| corner.normal * weight).sum(),
                uv: parts().map(|(corner, weight)| corner.uv * weight).sum(),
            });
            let at = |row: u32, column: u32| first + row * (row + 1) / 2 + column;
            let mut add = |corners| fine.faces.push(Face { corners, ..*face });
            if row < cuts {
                add([at(row, column), at(row + 1, column), at(row + 1, column + 1)]);
            }
            if row < cuts && column < row {
                add([at(row, column), at(row + 1, column + 1), at(row, column + 1)]);
            }
        }
    }
    if cuts > 1 { fine } else { mesh }
}
