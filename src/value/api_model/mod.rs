//! AWS's API models: the output shape and the error names of the operation that a Task calls.
//!
//! Services add members, enum values and operations after the table is generated. A model is
//! therefore evidence for a warning, and never for a proof.

mod operation;
mod shape;
mod table;

pub use operation::{Operation, Resource};
pub use shape::{Member, Shape, ShapeKind};
pub use table::{Service, Waiter, get_model_version};
