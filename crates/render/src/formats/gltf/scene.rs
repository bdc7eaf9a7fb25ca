//! The tree of nodes that places a glTF file's meshes.

use gltf_json::{Index, Node};
use nalgebra::{Matrix4, Quaternion, UnitQuaternion};

use super::document::Document;
use crate::Result;
use crate::formats::reading::ignored;

/// The index of each placed mesh, with its transform to the world, in depth-first order.
pub(super) fn instances(document: &Document, notes: &mut Vec<String>) -> Result<Vec<(usize, Matrix4<f32>)>> {
    let mut pending: Vec<_> =
        roots(document, notes)?.into_iter().rev().map(|node| (node, Matrix4::identity())).collect();
    let mut visited = vec![false; document.root.nodes.len()];
    let mut instances = Vec::new();
    while let Some((index, parent)) = pending.pop() {
        let node = document.get(index)?;
        // Shared children would let a few nodes stand for exponentially many.
        if std::mem::replace(&mut visited[index.value()], true) {
            return Err(document.invalid(format!("node {index} is its own ancestor, or has two parents")));
        }
        let transform = parent * local_transform(node);
        if let Some(mesh) = node.mesh {
            document.get(mesh)?;
            instances.push((mesh.value(), transform));
        }
        pending.extend(node.children.iter().flatten().rev().map(|&child| (child, transform)));
    }
    Ok(instances)
}

/// The nodes of the default scene, or of the first that has any, or else all that have no parent.
fn roots(document: &Document, notes: &mut Vec<String>) -> Result<Vec<Index<Node>>> {
    let root = &document.root;
    let filled = root.scenes.iter().filter(|scene| !scene.nodes.is_empty());
    let default = root.scene.map(|index| document.get(index)).transpose()?.filter(|scene| !scene.nodes.is_empty());
    if let Some(scene) = default.or(filled.clone().next()) {
        notes.extend(ignored(filled.count() - 1, "further scenes"));
        return Ok(scene.nodes.clone());
    }
    let mut is_root = vec![true; root.nodes.len()];
    for &child in root.nodes.iter().flat_map(|node| node.children.iter().flatten()) {
        document.get(child)?;
        is_root[child.value()] = false;
    }
    Ok((0..).zip(is_root).filter(|&(_, is_root)| is_root).map(|(index, _)| Index::new(index)).collect())
}

fn local_transform(node: &Node) -> Matrix4<f32> {
    if let Some(columns) = &node.matrix {
        return Matrix4::from_column_slice(columns);
    }
    let rotation = UnitQuaternion::from_quaternion(Quaternion::from(node.rotation.unwrap_or_default().0));
    Matrix4::new_translation(&node.translation.unwrap_or_default().into())
        * rotation.to_homogeneous()
        * Matrix4::new_nonuniform_scaling(&node.scale.unwrap_or([1.0; 3]).into())
}
