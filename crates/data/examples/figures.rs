//! Writes validation pictures of the built-in figures, a sheet of them with their masks, and their
//! boxes; then times the renderer.
//!
//! `cargo run --release -p camouflage-data --example figures -- OUT SIZE COUNT`

use std::error::Error;
use std::fmt::Write;
use std::path::PathBuf;
use std::time::Instant;

use camouflage_data::{Figures, LabelledPhoto, Split, ViewId};
use camouflage_render::{Picture, Size, write_png};

const SHEET_COLUMNS: usize = 6;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [out, side, count] = &arguments[..] else {
        return Err("usage: figures OUT SIZE COUNT".into());
    };
    let (out, side, count): (_, usize, usize) = (PathBuf::from(out), side.parse()?, count.parse()?);
    let photo = |index| Figures::photo(ViewId { seed: 0, split: Split::Validation, index }, side);
    let photos = (0..count).map(photo).collect::<Result<Vec<_>, _>>().map_err(|error| error.to_string())?;

    std::fs::create_dir(&out).map_err(|error| format!("cannot create {}: {error}", out.display()))?;
    let mut boxes = String::from("image,left,top,right,bottom\n");
    for (index, photo) in photos.iter().enumerate() {
        let name = format!("{index:03}.png");
        write_png(&out.join(&name), &photo.picture.clone().into_tensor()?)?;
        for person in &photo.objects {
            writeln!(boxes, "{name},{},{},{},{}", person.left, person.top, person.right, person.bottom)?;
        }
    }
    std::fs::write(out.join("boxes.csv"), boxes)?;
    write_png(&out.join("sheet.png"), &sheet(&photos, side, |photo, at| photo.picture[at]).into_tensor()?)?;
    let labels = |photo: &LabelledPhoto, at| {
        photo.masks.as_ref().map_or([0.0; 3], |masks| [masks.body[at], masks.garments[at], masks.garments[at]])
    };
    write_png(&out.join("masks.png"), &sheet(&photos, side, labels).into_tensor()?)?;

    let mut fastest = vec![f64::INFINITY; count];
    for index in (0..count).cycle().take(3 * count) {
        let start = Instant::now();
        photo(index)?;
        fastest[index] = fastest[index].min(start.elapsed().as_secs_f64() * 1e3);
    }
    println!("{:.1} ms a picture (fastest of three runs)", fastest.iter().sum::<f64>() / count as f64);
    Ok(())
}

fn sheet(photos: &[LabelledPhoto], side: usize, pixel: impl Fn(&LabelledPhoto, (usize, usize)) -> [f32; 3]) -> Picture {
    let size = Size { width: SHEET_COLUMNS * side, height: photos.len().div_ceil(SHEET_COLUMNS) * side };
    Picture::from_fn(size, |x, y| {
        let photo = photos.get(y / side * SHEET_COLUMNS + x / side);
        photo.map_or([1.0; 3], |photo| pixel(photo, (x % side, y % side)))
    })
}
