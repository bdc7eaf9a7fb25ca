//! Stands in for the kernels on architectures that have none. None is ever made.

use super::panels::Panel;
use super::sparse::Nonzero;
use super::{Rows, Streams};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Kernels(());

impl Kernels {
    pub fn detect() -> Option<Self> {
        None
    }

    pub(super) fn round(self, _: &[f32], _: &mut [u16]) {}

    pub(super) fn round_rows(self, _: &[f32], _: usize, _: &mut [u16], _: usize) {}

    pub(in crate::cpu) fn quantize(self, _: &[f32], _: usize, _: &mut [u16], _: &mut [f32]) {}

    pub(super) fn interleave(self, _: &[u16], _: usize, _: usize, _: &mut [u16]) {}

    pub(super) fn multiply(self, _: Rows, _: Panel, _: &mut [f32], _: usize, _: Streams) {}

    pub(super) fn find_nonzero(self, _: Rows, _: &[usize], _: &mut Nonzero) {}

    pub(super) fn multiply_nonzero(self, _: &Nonzero, _: &[u16], _: &mut [f32], _: &mut [f32], _: usize, _: Streams) {}
}
