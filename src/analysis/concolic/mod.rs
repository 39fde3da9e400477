//! Concolic execution: selects a route, solves each Choice on it, traces each change back to the
//! execution's input or a Task's result, and confirms it by running.
//!
//! This concolic search under-approximates the machine, so it returns an example or an
//! `InconclusiveReason`, never a proof.

mod back_propagation;
mod choice_solving;
mod computation;
mod driver;
mod example_mock;
mod forced_run;
mod model_conformance;
mod model_values;
mod mutation;
mod path_constraints;
mod repair;
mod route;
mod scenario;
mod search;
mod state_repair;

pub use driver::WitnessRun;
pub(super) use driver::{FailingRead, RouteGoal};
pub use example_mock::{generate_input, generate_mock};
pub(super) use route::find_route;
pub use scenario::Scenario;
pub use scenario::create_minimal_result;
pub(super) use search::{SearchTarget, find_run_through_edge, get_route, search};
