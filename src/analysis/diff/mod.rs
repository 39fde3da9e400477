//! Compares two versions of a Choice state, or of a whole machine.

mod bindings;
pub(super) mod choices;
pub(super) mod fields;
mod formulas;
mod machines;
mod runs;

pub use bindings::bind_placeholders;
pub use choices::{Comparison, diff_choices};
pub use fields::{FieldDifference, list_field_differences};
pub use formulas::find_formula_difference;
pub use machines::{MachineComparison, RouteEffect, compare_machines};
pub use runs::DivergentExecution;
