//! Questions about all inputs at once. One solver answers them: it offers an example only after
//! the real evaluator has confirmed it, and says "impossible" only with a proof.

mod answer;
mod atom;
mod change;
mod concolic;
mod constraint;
mod cover;
mod cover_runs;
mod dataflow;
mod defects;
pub mod diagnosis;
mod diff;
mod example;
pub mod fix;
mod guards;
mod inversion;
mod model_violations;
mod proof;
mod reach;
mod reach_runs;
mod rule_by_rule;
mod solver;
pub mod summary;
mod trials;
pub mod types;

pub use answer::{InconclusiveReason, SolverResult};
pub use atom::is_read_as_text;
pub use change::{Change, Example, list_changes};
pub use concolic::{Scenario, WitnessRun, create_minimal_result, generate_input, generate_mock};
pub use cover::{Coverage, cover};
pub use cover_runs::{Uncovered, collect_transitions, cover_from_start};
pub use dataflow::{
    Absence, BackwardAnalyzer, Blame, EndlessLoop, Facts, LoopDetector, MisdirectedResult, Read,
    UnobservedSource, ValueFact, ValueFactKind, api_usage, find_absences, find_misdirected_results,
    list_expression_reads, list_located_reads,
};
pub use defects::{AnalysisDepth, Defect, find_defects};
pub use diff::{
    Comparison, DivergentExecution, FieldDifference, MachineComparison, RouteEffect,
    bind_placeholders, compare_machines, diff_choices, find_formula_difference,
    list_field_differences,
};
pub use example::{TIMESTAMP, example};
pub use guards::{GuardFlaw, build_guard_check, find_guard_flaw, find_guarded_test};
pub use model_violations::{ModelViolation, ViolationKind, list_run_violations, list_violations};
pub use proof::ProofFailure;
pub use reach::{Reach, Reached, UnreachableReason, find_example_assumptions, reach};
pub use reach_runs::{ReachFromStart, find_witness_assumptions, reach_from_start};
