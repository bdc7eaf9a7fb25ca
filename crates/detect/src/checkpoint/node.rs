//! Walking the objects of a PyTorch file.

use super::Checkpoint;
use super::pickle::{Id, Object};
use crate::{Error, Result};

/// Where a module keeps its parameters, its buffers and its children.
pub(super) const MODULE_MEMBERS: [&str; 3] = ["_parameters", "_buffers", "_modules"];

/// One object of a checkpoint. A file can make one contain itself, so a walk must bound its depth.
#[derive(Clone, Copy)]
pub(crate) struct Node<'a> {
    pub(super) checkpoint: &'a Checkpoint,
    id: Id,
    /// The last key on the way here, for messages.
    pub(super) key: &'a str,
}

/// Python's `is`.
impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl<'a> Node<'a> {
    pub(super) fn new(checkpoint: &'a Checkpoint, id: Id) -> Self {
        Self { checkpoint, id, key: "the saved object" }
    }

    /// The name of its class, without the module: `Conv2d`. Plain data has none.
    pub fn class(self) -> Option<&'a str> {
        self.own_class()?.global()
    }

    /// The Python module of its class: `torch.nn.modules.conv`.
    pub fn module(self) -> Option<&'a str> {
        if let &Object::Global([module, _]) = self.own_class()?.object() { self.to(module).as_text() } else { None }
    }

    fn own_class(self) -> Option<Self> {
        let &Object::Instance { class, .. } = self.object() else { return None };
        let class = self.to(class);
        // The stream format saves a module's class as ("module", class, file, source).
        Some(class.reference().and_then(|parts| parts.item(1)).unwrap_or(class))
    }

    /// A dict's item or an object's attribute, which for a module may be a child, a parameter or a
    /// buffer. Python's `None` counts as absent.
    pub fn get(self, key: &str) -> Option<Self> {
        self.own(key).or_else(|| MODULE_MEMBERS.iter().find_map(|members| self.own(members)?.own(key)))
    }

    /// As [`Self::get`], for what must be there.
    pub fn at(self, key: &str) -> Result<Self> {
        self.get(key).ok_or_else(|| self.error(format!("{} has no {key}", self.label())))
    }

    /// A dict's keys and values, in order.
    pub fn entries(self) -> impl ExactSizeIterator<Item = (Self, Self)> {
        let items = match self.object() {
            Object::Dict(items) | Object::Instance { items, .. } => &items[..],
            _ => &[],
        };
        items.as_chunks().0.iter().map(move |&[key, value]| {
            let key = self.to(key);
            (key, Self { key: key.as_text().unwrap_or(self.key), ..self.to(value) })
        })
    }

    /// A module's children and their names, in order.
    pub fn children(self) -> impl Iterator<Item = (&'a str, Self)> {
        self.own("_modules").into_iter().flat_map(Self::named)
    }

    /// The items of a list, tuple, set or `torch.Size`.
    pub fn list(self) -> Result<Vec<Self>> {
        let plain = match self.class() {
            Some("set" | "frozenset" | "Size") => self.argument(0).unwrap_or(self),
            _ => self,
        };
        match plain.object() {
            Object::List(items) => Ok(items.iter().map(|&item| self.to(item)).collect()),
            _ => Err(self.is_not("a list")),
        }
    }

    pub fn text(self) -> Result<&'a str> {
        self.as_text().ok_or_else(|| self.is_not("text"))
    }

    /// A number of Python's or numpy's, or a tensor of one value.
    pub fn number(self) -> Result<f64> {
        match *self.object() {
            Object::Integer(value) => Ok(value as f64),
            Object::Float(value) => Ok(value),
            _ => self.scalar(),
        }
    }

    /// A whole number.
    pub fn integer(self) -> Result<i64> {
        let number = self.number()?;
        (number.fract() == 0.0).then_some(number as i64).ok_or_else(|| self.is_not("a whole number"))
    }

    /// A whole number that is not negative.
    pub fn count(self) -> Result<usize> {
        self.integer()?.try_into().map_err(|_| self.is_not("a count"))
    }

    /// `True` or `False`.
    pub fn flag(self) -> Result<bool> {
        Ok(self.number()? != 0.0)
    }

    /// An error that names the file.
    pub fn error(self, problem: impl ToString) -> Error {
        Error::checkpoint(&self.checkpoint.path, problem)
    }

    pub(super) fn is_not(self, expected: &str) -> Error {
        self.error(format!("{} is not {expected}", self.label()))
    }

    fn label(self) -> String {
        self.class().map_or_else(|| format!("{:.80}", self.key), |class| format!("{:.80} ({class:.80})", self.key))
    }

    pub(super) fn object(self) -> &'a Object {
        &self.checkpoint.objects[self.id]
    }

    fn to(self, id: Id) -> Self {
        Self { id, ..self }
    }

    pub(super) fn as_text(self) -> Option<&'a str> {
        if let Object::Text(text) = self.object() { Some(text) } else { None }
    }

    /// The entries whose key is text, and whose value is not `None`.
    pub(super) fn named(self) -> impl Iterator<Item = (&'a str, Self)> {
        let present = self.entries().filter(|(_, value)| !matches!(value.object(), Object::None));
        present.filter_map(|(key, value)| Some((key.as_text()?, value)))
    }

    fn own(self, key: &str) -> Option<Self> {
        let mut members = self.named().chain(self.state().into_iter().flat_map(Self::named));
        members.find_map(|(name, value)| (name == key).then_some(value))
    }

    /// An item of a plain list or tuple.
    pub(super) fn item(self, index: usize) -> Option<Self> {
        if let Object::List(items) = self.object() { items.get(index).map(|&item| self.to(item)) } else { None }
    }

    pub(super) fn arguments(self) -> Option<Self> {
        if let &Object::Instance { arguments, .. } = self.object() { Some(self.to(arguments)) } else { None }
    }

    pub(super) fn argument(self, index: usize) -> Option<Self> {
        self.arguments()?.item(index)
    }

    pub(super) fn state(self) -> Option<Self> {
        if let &Object::Instance { state, .. } = self.object() { Some(self.to(state?)) } else { None }
    }

    /// The name of the class or function that this is.
    pub(super) fn global(self) -> Option<&'a str> {
        if let &Object::Global([_, name]) = self.object() { self.to(name).as_text() } else { None }
    }

    pub(super) fn reference(self) -> Option<Self> {
        if let &Object::Persistent(parts) = self.object() { Some(self.to(parts)) } else { None }
    }
}
