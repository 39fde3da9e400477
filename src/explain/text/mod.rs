//! The building blocks of every explanation: annotations, lines, values and shared sentences.

pub(super) mod annotation;
pub mod assumption;
pub mod line;
pub(super) mod missing_path;
pub(super) mod unknown_reason;
pub mod value;
