//! Renders an execution: its route, its ending and the diagnoses of its values.

mod absence;
mod anomaly;
pub(super) mod cause;
pub mod children;
pub mod ending;
mod error_cause;
mod error_rules;
pub(super) mod explainer;
mod failures;
mod folded_values;
pub mod lead;
pub mod markdown;
pub mod run;
pub mod run_json;
mod source;
mod timeouts;
pub mod visit;
