//! The `camouflage` command.

fn main() {}
