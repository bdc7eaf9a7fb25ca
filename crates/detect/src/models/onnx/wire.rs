//! A check of a file's Protocol Buffers framing, before the parser sees it.
//!
//! The parser allocates whatever length a field claims, and recurses as deep as messages are nested.

use rten_onnx::protobuf::varint::read_varint;

/// Subgraphs and sequence types nest without end, but an export has a dozen levels at most.
const DEEPEST: usize = 32;
/// An empty message takes two bytes in the file, and hundreds once it is parsed.
const MOST_MESSAGES: usize = 500_000;

#[derive(Clone, Copy)]
enum Message {
    Model,
    Graph,
    Node,
    Attribute,
    Tensor,
    ValueInfo,
    Type,
    Sequence,
    TensorType,
    Shape,
    Flat,
}

impl Message {
    /// The message that the parser reads from a field of this number in `onnx.proto`.
    fn nested(self, field: u64) -> Option<Self> {
        use Message::*;
        Some(match (self, field) {
            (Model, 7) | (Attribute, 6) => Graph,
            (Graph, 1) => Node,
            (Node, 5) => Attribute,
            (Graph | Attribute, 5) => Tensor,
            (Graph, 11..=13) => ValueInfo,
            (ValueInfo, 2) | (Sequence, 1) => Type,
            (Type, 1) => TensorType,
            (Type, 4) => Sequence,
            (TensorType, 2) => Shape,
            (Model, 8 | 14) | (Tensor, 13) | (Shape, 1) => Flat,
            _ => return None,
        })
    }

    /// The size of a field's packed numbers. The parser would read what is left over as a new field.
    fn unit(self, field: u64) -> usize {
        match (self, field) {
            (Self::Tensor, 4) => 4,
            (Self::Tensor, 10) => 8,
            _ => 1,
        }
    }
}

/// Whether every field lies inside its message, and messages are neither too deep nor too many.
pub(super) fn is_sound(bytes: &[u8]) -> bool {
    walk(bytes, Message::Model, 0, &mut 0).is_some()
}

fn walk(mut bytes: &[u8], message: Message, depth: usize, count: &mut usize) -> Option<()> {
    *count += 1;
    if depth > DEEPEST || *count > MOST_MESSAGES {
        return None;
    }
    while !bytes.is_empty() {
        let tag = read_varint(&mut bytes).ok()?;
        let (field, wire_type) = (tag >> 3, tag & 7);
        let length = match wire_type {
            0 => read_varint(&mut bytes).ok().map(|_| 0)?,
            1 => 8,
            2 => usize::try_from(read_varint(&mut bytes).ok()?).ok()?,
            5 => 4,
            _ => return None,
        };
        let content = bytes.split_off(..length).filter(|_| length.is_multiple_of(message.unit(field)))?;
        if let (2, Some(nested)) = (wire_type, message.nested(field)) {
            walk(content, nested, depth + 1, count)?;
        }
    }
    Some(())
}
