//! The built-in methods, each as a choice of parts, and a user's variants of them.

mod baselines;
mod choice;
mod config;
mod method;
mod variant;

pub(crate) use choice::Choice;
pub use config::{PatternConfig, TrainingConfig};
pub use method::{Kind, Method};
pub use variant::{Basis, Variant, VariantRecord};
pub(crate) use variant::{is_plain_name, program_hash};
