//! Weights that lie in other files, beside the graph's.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::path::{Component, Path};

use rten_onnx::onnx::{DataLocation, GraphProto, TensorProto};

use super::{Outcome, ensure};
use crate::source::Source;

/// Reads them into the graph, and returns how many bytes their files have.
pub(super) fn read(graph: &mut GraphProto, source: &Source) -> Outcome<usize> {
    let constants = graph.node.iter_mut().flat_map(|node| &mut node.attribute).filter_map(|it| it.t.as_mut());
    let mut by_file = BTreeMap::<_, Vec<_>>::new();
    for tensor in graph.initializer.iter_mut().chain(constants) {
        if tensor.data_location.take() == Some(DataLocation::EXTERNAL) {
            by_file.entry(entry(tensor, "location").unwrap_or_default().to_owned()).or_default().push(tensor);
        }
    }
    by_file.into_iter().map(|(name, tensors)| fill(tensors, &name, source)).sum()
}

fn fill(tensors: Vec<&mut TensorProto>, name: &str, source: &Source) -> Outcome<usize> {
    let is_inside = Path::new(name).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    ensure!(is_inside, "it takes weights from {name:?}, which is outside its folder: export it again");
    let path = source.path().with_file_name(name);
    ensure!(path.is_file(), "its weights are in the file {name:?}, which is missing: put that beside it");
    let bytes = source.read(&path)?;
    // Tensors that overlap could ask for any amount of memory.
    let mut unread = bytes.len();
    for tensor in tensors {
        let number = |key, default: usize| entry(tensor, key).map_or(Some(default), |text| text.parse().ok());
        let rest = number("offset", 0).and_then(|offset| bytes.get(offset..));
        let own = rest.and_then(|rest| rest.get(..number("length", rest.len())?)).filter(|own| own.len() <= unread);
        let own = own.ok_or_else(|| format!("{name:?} is too short for its weights: fetch or export both again"))?;
        unread -= own.len();
        tensor.raw_data = Some(RefCell::new(own.to_vec()));
    }
    Ok(bytes.len())
}

fn entry<'a>(tensor: &'a TensorProto, key: &str) -> Option<&'a str> {
    tensor.external_data.iter().find(|entry| entry.key.as_deref() == Some(key))?.value.as_deref()
}
