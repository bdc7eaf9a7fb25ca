//! Python's pickle format, protocols 2 to 5, read as data: a call is recorded and never made.
//!
//! Objects lie in one list and refer to each other by place. So a shared or cyclic reference costs
//! one word, and no depth of nesting reaches the call stack.

use std::collections::HashMap;

/// Each instruction makes at most three small objects. A large detector needs some 200,000.
const MOST_INSTRUCTIONS: usize = 2_000_000;

/// An object's place in the list.
pub(super) type Id = usize;

pub(super) enum Object {
    None,
    /// `True` and `False` too.
    Integer(i64),
    Float(f64),
    Text(String),
    Bytes(Vec<u8>),
    /// A list, tuple or set.
    List(Vec<Id>),
    /// Keys and values in turn.
    Dict(Vec<Id>),
    /// A class or function, by the text of its module and of its name.
    Global([Id; 2]),
    /// What a call of `class` would return. `items` are what is then put in it, as in a dict or list.
    Instance {
        class: Id,
        arguments: Id,
        state: Option<Id>,
        items: Vec<Id>,
    },
    /// A reference to data outside the pickle.
    Persistent(Id),
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Broken {
    #[error("it ends too early")]
    Truncated,
    #[error("its pickle has the unsupported instruction {0:#04x}")]
    Instruction(u8),
    #[error("its pickle is malformed")]
    Malformed,
    #[error("its pickle has more than {MOST_INSTRUCTIONS} instructions")]
    TooLong,
}

type Result<T> = std::result::Result<T, Broken>;

/// Takes one pickle off the front of `input`, adds its objects to `objects`, and returns its result.
pub(super) fn read(input: &mut &[u8], objects: &mut Vec<Object>) -> Result<Id> {
    let mut machine = Machine { input, objects, stack: Vec::new(), marks: Vec::new(), memo: HashMap::new() };
    for _ in 0..MOST_INSTRUCTIONS {
        match machine.take(1)?[0] {
            b'.' => return machine.pop().map(|[result]| result),
            instruction => machine.step(instruction)?,
        }
    }
    Err(Broken::TooLong)
}

struct Machine<'a, 'input> {
    input: &'a mut &'input [u8],
    objects: &'a mut Vec<Object>,
    stack: Vec<Id>,
    marks: Vec<usize>,
    memo: HashMap<usize, Id>,
}

impl<'input> Machine<'_, 'input> {
    fn step(&mut self, instruction: u8) -> Result<()> {
        // Many instructions come in forms that differ only in the width of the number that follows.
        let width = match instruction {
            b'K' | b'U' | b'C' | b'h' | b'q' | 0x80 | 0x8a | 0x8c => 1,
            b'M' => 2,
            b'J' | b'X' | b'T' | b'B' | b'j' | b'r' | 0x8b => 4,
            b'G' | 0x8d | 0x8e | 0x95 | 0x96 => 8,
            _ => 0,
        };
        let operand = self.take(width)?.iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte));
        let size = usize::try_from(operand).unwrap_or(usize::MAX);

        let object = match instruction {
            b'N' => Object::None,
            0x88 | 0x89 => Object::Integer(i64::from(instruction == 0x88)),
            b'K' | b'M' | b'J' => Object::Integer(i64::from(operand as i32)),
            0x8a | 0x8b => long(self.take(size)?),
            b'G' => Object::Float(f64::from_bits(operand.swap_bytes())),
            b'X' | b'T' | b'U' | 0x8c | 0x8d => text(self.take(size)?),
            b'B' | b'C' | 0x8e | 0x96 => Object::Bytes(self.take(size)?.to_vec()),
            b']' | b')' | 0x8f => Object::List(Vec::new()),
            b't' | b'l' | 0x91 => Object::List(self.pop_to_mark()?),
            0x85 => Object::List(self.pop::<1>()?.into()),
            0x86 => Object::List(self.pop::<2>()?.into()),
            0x87 => Object::List(self.pop::<3>()?.into()),
            b'}' => Object::Dict(Vec::new()),
            b'd' => Object::Dict(self.pop_to_mark()?),
            b'c' => Object::Global([self.line()?, self.line()?]),
            0x93 => Object::Global(self.pop()?),
            b'R' | 0x81 => self.pop().map(|[class, arguments]| instance(class, arguments))?,
            0x92 => self.pop().map(|[class, arguments, _keywords]| instance(class, arguments))?,
            b'Q' => self.pop().map(|[reference]| Object::Persistent(reference))?,
            _ => return self.rearrange(instruction, size),
        };
        let id = self.add(object);
        self.stack.push(id);
        Ok(())
    }

    /// The instructions that make no object.
    fn rearrange(&mut self, instruction: u8, operand: usize) -> Result<()> {
        match instruction {
            // The protocol's number, a frame's length, and the marking of a buffer as read-only.
            0x80 | 0x95 | 0x98 => {}
            b'(' => self.marks.push(self.stack.len()),
            b'0' => _ = self.pop::<1>()?,
            b'1' => _ = self.pop_to_mark()?,
            b'2' => self.stack.push(self.top()?),
            b'q' | b'r' => _ = self.memo.insert(operand, self.top()?),
            0x94 => _ = self.memo.insert(self.memo.len(), self.top()?),
            b'h' | b'j' => self.stack.push(*self.memo.get(&operand).ok_or(Broken::Malformed)?),
            b'a' => self.pop::<1>().and_then(|item| self.extend(&item))?,
            b's' => self.pop::<2>().and_then(|entry| self.extend(&entry))?,
            b'e' | b'u' | 0x90 => self.pop_to_mark().and_then(|items| self.extend(&items))?,
            b'b' => {
                let ([new], top) = (self.pop()?, self.top()?);
                let Object::Instance { state, .. } = &mut self.objects[top] else { return Err(Broken::Malformed) };
                *state = Some(new);
            }
            _ => return Err(Broken::Instruction(instruction)),
        }
        Ok(())
    }

    fn take(&mut self, length: usize) -> Result<&'input [u8]> {
        self.input.split_off(..length).ok_or(Broken::Truncated)
    }

    fn line(&mut self) -> Result<Id> {
        let length = self.input.iter().position(|&byte| byte == b'\n').ok_or(Broken::Truncated)?;
        let line = text(&self.take(length + 1)?[..length]);
        Ok(self.add(line))
    }

    fn add(&mut self, object: Object) -> Id {
        self.objects.push(object);
        self.objects.len() - 1
    }

    fn top(&self) -> Result<Id> {
        self.stack.last().copied().ok_or(Broken::Malformed)
    }

    fn pop<const N: usize>(&mut self) -> Result<[Id; N]> {
        let last = *self.stack.last_chunk().ok_or(Broken::Malformed)?;
        self.stack.truncate(self.stack.len() - N);
        Ok(last)
    }

    fn pop_to_mark(&mut self) -> Result<Vec<Id>> {
        let mark = self.marks.pop().filter(|&mark| mark <= self.stack.len()).ok_or(Broken::Malformed)?;
        Ok(self.stack.drain(mark..).collect())
    }

    fn extend(&mut self, new: &[Id]) -> Result<()> {
        let top = self.top()?;
        match &mut self.objects[top] {
            Object::List(items) | Object::Dict(items) | Object::Instance { items, .. } => items.extend(new),
            _ => return Err(Broken::Malformed),
        }
        Ok(())
    }
}

fn instance(class: Id, arguments: Id) -> Object {
    Object::Instance { class, arguments, state: None, items: Vec::new() }
}

fn text(bytes: &[u8]) -> Object {
    Object::Text(String::from_utf8_lossy(bytes).into_owned())
}

/// A little-endian integer with a sign. One that is too long to be a size or a setting stays as bytes.
fn long(bytes: &[u8]) -> Object {
    if bytes.len() > 8 {
        return Object::Bytes(bytes.to_vec());
    }
    let sign = bytes.last().map_or(0, |&byte| i64::from(byte as i8) >> 7);
    Object::Integer(bytes.iter().rev().fold(sign, |sum, &byte| sum << 8 | i64::from(byte)))
}
