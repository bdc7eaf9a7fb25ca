//! NumPy's `.npy` files. Unlike candle's reader, this shows the shape before any memory is taken for it.

use std::io::Read;

/// An array whose values have not been read yet.
pub(crate) struct Array<R> {
    pub shape: Vec<u64>,
    /// The type of its values, such as `<f4`.
    kind: String,
    is_fortran: bool,
    values: R,
}

impl<R: Read> Array<R> {
    /// `None` unless the file starts with the header of a plain array.
    pub fn open(mut file: R) -> Option<Self> {
        let (mut start, mut length, mut header) = ([0; 8], [0; 4], String::new());
        file.read_exact(&mut start).ok()?;
        let version = start.strip_prefix(b"\x93NUMPY")?[0];
        file.read_exact(&mut length[..if version == 1 { 2 } else { 4 }]).ok()?;
        let length = u16::try_from(u32::from_le_bytes(length)).ok()?;
        file.by_ref().take(length.into()).read_to_string(&mut header).ok()?;

        // It is a Python dict, such as {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
        let header = header.replace('"', "'").replace(' ', "");
        let value = |key: &str, ends: &[char]| header.split_once(key)?.1.split(ends).next();
        // Python 2 wrote an L after each number.
        let sides =
            value("'shape':(", &[')'])?.split_terminator(',').map(|side| side.trim_end_matches('L').parse().ok());
        Some(Self {
            shape: sides.collect::<Option<_>>()?,
            kind: value("'descr':'", &['\''])?.into(),
            is_fortran: value("'fortran_order':", &[',', '}'])? != "False",
            values: file,
        })
    }

    /// The values in row-major order, or why they cannot be read. Check the shape first.
    pub fn read_f32(mut self) -> Result<Vec<f32>, String> {
        let decode = match self.kind.as_str() {
            _ if self.is_fortran => return Err("it is in Fortran order; save numpy.ascontiguousarray of it".into()),
            "<f4" => f32::from_le_bytes,
            ">f4" => f32::from_be_bytes,
            other => return Err(format!("it must hold float32, not `{other:.20}`")),
        };
        let mut bytes = [0; 4];
        let values =
            (0..self.shape.iter().product()).map(|_: u64| self.values.read_exact(&mut bytes).map(|()| decode(bytes)));
        values.collect::<Result<_, _>>().map_err(|error| format!("it is cut short ({error})"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn headers_of_each_version_order_and_age_are_read() {
        let read = |version: u8, header: &str, values: [[u8; 4]; 2]| {
            let length = &(header.len() as u32).to_le_bytes()[..if version == 1 { 2 } else { 4 }];
            let file = [b"\x93NUMPY", &[version, 0][..], length, header.as_bytes(), values.as_flattened()].concat();
            Array::open(&file[..]).map(Array::read_f32)
        };
        let (little, big) = ([1.5, -2.0].map(f32::to_le_bytes), [1.5, -2.0].map(f32::to_be_bytes));
        let right = Some(Ok(vec![1.5, -2.0]));
        assert_eq!(read(1, "{'descr': '<f4', 'fortran_order': False, 'shape': (2,), }   \n", little), right);
        assert_eq!(read(2, "{'shape': (1L, 2L), 'descr': '>f4', 'fortran_order': False}\n", big), right);
        let fortran = read(1, "{'descr': '<f4', 'fortran_order': True, 'shape': (1, 2), }\n", little);
        assert!(fortran.unwrap().unwrap_err().contains("Fortran"));
        assert_eq!(read(1, "{'descr': '<f4', 'fortran_order': False, 'shape': (-2,), }\n", little), None);
        assert!(Array::open(&b"PK\x03\x04 an archive"[..]).is_none());
    }
}
