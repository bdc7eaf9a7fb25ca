//! Times the opening of a data set or a folder of backgrounds, and the reading of its photos.
//!
//! `cargo run --release -p camouflage-data --example reading -- data|backgrounds FOLDER`

use std::error::Error;
use std::path::Path;
use std::time::Instant;

use camouflage_data::{Dataset, DatasetOptions, Photos, Split, ViewId};
use camouflage_render::Size;

const SIDE: usize = 320;
const READS: usize = 200;

fn time<T>(
    open: impl FnOnce() -> camouflage_data::Result<T>,
    read: impl Fn(&T, usize) -> camouflage_data::Result<()>,
) -> Result<(), Box<dyn Error>> {
    let start = Instant::now();
    let photos = open()?;
    println!("open   {:.3} s", start.elapsed().as_secs_f64());
    let start = Instant::now();
    (0..READS).try_for_each(|index| read(&photos, index))?;
    println!("photo  {:.2} ms at {SIDE} pixels, on one thread", start.elapsed().as_secs_f64() * 1e3 / READS as f64);
    Ok(())
}

fn main() -> Result<(), Box<dyn Error>> {
    let split = Split::Train;
    match &std::env::args().collect::<Vec<_>>()[1..] {
        [kind, folder] if kind == "data" => time(
            || Dataset::open(Path::new(folder), &DatasetOptions::default()),
            |dataset, index| dataset.photo(split, index, SIDE).map(drop),
        ),
        [kind, folder] if kind == "backgrounds" => time(
            || Photos::open(Path::new(folder)),
            |photos, index| {
                photos.centre_crop(split, Size::square(SIDE), &mut ViewId { seed: 0, split, index }.rng()).map(drop)
            },
        ),
        _ => Err("give `data` or `backgrounds`, and a folder".into()),
    }
}
