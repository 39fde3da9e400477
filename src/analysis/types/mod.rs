//! Type inference: a forward abstract interpretation of a whole machine.
//!
//! It is sound: in every execution, each value belongs to its inferred [`Type`], provided that the
//! results of Tasks have the shapes in `value::Integration`.

mod environment;
mod errors;
mod inference;
mod join;
mod kinds;
mod lattice;
mod narrowing;
mod paths;
mod service_types;
mod templates;
mod transfer;

pub use environment::TypeEnvironment;
pub use errors::{TypeError, TypeErrorKind};
pub use inference::TypeInference;
pub use kinds::Kinds;
pub use lattice::{ResultOrigin, Type};
