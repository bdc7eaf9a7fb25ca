//! One frame's files: a NumPy archive with the image and the camera, and a mask of the car.

use std::fs::File;
use std::io::BufReader;
use std::path::{Path, PathBuf};

use camouflage_render::{ImageHeader, Mask, Size, read_mask};
use candle_core::npy::NpzTensors;
use candle_core::{DType, Tensor};
use image::RgbImage;
use nalgebra::{Rotation3, Vector3};
use zip::ZipArchive;

use crate::{Error, Result};

/// The most that an archive may hold, packed or unpacked.
const MAX_ARCHIVE_BYTES: u64 = 64 << 20;
/// The longest side of a frame's image or mask.
const MAX_SIDE: usize = 2048;

#[derive(Clone, Debug)]
pub(crate) struct FrameFiles {
    pub archive: PathBuf,
    pub mask: PathBuf,
}

/// Where a frame shows its car, and from where.
pub(crate) struct Frame {
    /// It spans the image, at a resolution of its own.
    pub mask: Mask,
    pub shot: Shot,
}

/// A frame's camera, in the vehicle's own CARLA frame.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Shot {
    /// From the vehicle's origin.
    pub offset_m: Vector3<f64>,
    pub rotation: Rotation3<f64>,
}

impl FrameFiles {
    /// All but the image's pixels.
    pub fn read(&self) -> Result<Frame> {
        let shot = read_shot(&self.archive).map_err(|reason| Error::file(&self.archive, reason))?;
        let Size { width, height } = ImageHeader::read(&self.mask)?.size;
        if width != height || width > MAX_SIDE {
            let reason =
                format!("it is {width}x{height}, but a mask must be square and at most {MAX_SIDE} pixels wide");
            return Err(Error::file(&self.mask, reason));
        }
        Ok(Frame { mask: read_mask(&self.mask)?, shot })
    }

    pub fn image(&self) -> Result<RgbImage> {
        read_image(&self.archive).map_err(|reason| Error::file(&self.archive, reason))
    }
}

/// Why an archive cannot be used.
type Reason = Box<dyn std::error::Error>;

/// The archive, once its size and the shape of its image are found to fit.
fn open(path: &Path) -> std::result::Result<NpzTensors, Reason> {
    let file = File::open(path)?;
    let too_large = || format!("a frame may hold at most {} MiB, packed or unpacked", MAX_ARCHIVE_BYTES >> 20);
    if file.metadata()?.len() > MAX_ARCHIVE_BYTES {
        return Err(too_large().into());
    }
    let zip = ZipArchive::new(BufReader::new(file))
        .map_err(|error| format!("it is not a whole .npz archive ({error}); copy or download it again"))?;
    if zip.decompressed_size().is_some_and(|bytes| bytes > MAX_ARCHIVE_BYTES.into()) {
        return Err(too_large().into());
    }

    let arrays = NpzTensors::new(path)?;
    let is_image = |dims: &[usize], dtype| matches!((dims, dtype), (&[height @ 1..=MAX_SIDE, width, 3 | 4], DType::U8) if width == height);
    check(&arrays, "img", &format!("a square uint8 BGR image of at most {MAX_SIDE} pixels a side"), is_image)?;
    Ok(arrays)
}

fn read_image(path: &Path) -> std::result::Result<RgbImage, Reason> {
    let bgr = array(&open(path)?, "img")?;
    let (side, _, channels) = bgr.dims3()?;
    let bytes = bgr.flatten_all()?.to_vec1::<u8>()?;
    let rgb: Vec<_> = bytes.chunks_exact(channels).map(|pixel| [pixel[2], pixel[1], pixel[0]]).collect();
    Ok(RgbImage::from_raw(side as u32, side as u32, rgb.into_flattened()).ok_or("`img` is cut short")?)
}

fn read_shot(path: &Path) -> std::result::Result<Shot, Reason> {
    let arrays = open(path)?;
    let ([_, vehicle], [offset, camera]) = (transform(&arrays, "veh_trans")?, transform(&arrays, "cam_trans")?);
    let to_vehicle = rotation(vehicle).inverse();
    Ok(Shot { offset_m: to_vehicle * offset, rotation: to_vehicle * rotation(camera) })
}

/// A position in metres, then pitch, yaw and roll in degrees.
fn transform(arrays: &NpzTensors, name: &str) -> std::result::Result<[Vector3<f64>; 2], Reason> {
    check(arrays, name, "shaped (2, 3)", |dims, _| dims == [2, 3])?;
    let numbers = array(arrays, name)?.to_dtype(DType::F64)?.flatten_all()?.to_vec1::<f64>()?;
    if !numbers.iter().all(|number| number.abs() < 1e9) {
        return Err(format!("`{name}` holds something that is not a number from -1e9 to 1e9").into());
    }
    Ok([0, 3].map(|start| Vector3::from_column_slice(&numbers[start..start + 3])))
}

/// The rotation for CARLA's pitch, yaw and roll in degrees. It takes x to ahead and z to up.
fn rotation(angles: Vector3<f64>) -> Rotation3<f64> {
    let [pitch, yaw, roll] = angles.map(f64::to_radians).into();
    Rotation3::from_euler_angles(-roll, -pitch, yaw)
}

/// Holds an array's header against what is `wanted`, so that no size in the file is taken on trust.
fn check(
    arrays: &NpzTensors,
    name: &str,
    wanted: &str,
    fits: impl Fn(&[usize], DType) -> bool,
) -> std::result::Result<(), Reason> {
    if !arrays.names().iter().any(|known| *known == name) {
        return Err(format!("it has no array `{name}`; a frame holds `img`, `veh_trans` and `cam_trans`").into());
    }
    let (shape, dtype) = arrays.get_shape_and_dtype(name).map_err(|error| unreadable(name, error))?;
    if !fits(shape.dims(), dtype) {
        return Err(format!("`{name}` is {} {:?}, but it must be {wanted}", dtype.as_str(), shape.dims()).into());
    }
    Ok(())
}

fn array(arrays: &NpzTensors, name: &str) -> std::result::Result<Tensor, Reason> {
    arrays.get(name).map_err(|error| unreadable(name, error))?.ok_or_else(|| unreadable(name, "it is gone"))
}

fn unreadable(name: &str, cause: impl std::fmt::Display) -> Reason {
    format!("`{name}` is not a plain array of numbers ({cause})").into()
}
