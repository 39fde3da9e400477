//! Compares what a machine reads from its Tasks' results with AWS's API models. A model may be out
//! of date, so these results support warnings and never a proof.

mod comparisons;
mod job_control;
mod members;

mod sources;
mod status_classes;
mod statuses;

pub use comparisons::{ComparisonMismatch, MismatchKind, find_literals};
pub use members::UnknownMember;
pub use sources::is_list_projection;
pub(in crate::analysis) use status_classes::is_success_status;
pub use statuses::{StatusHandling, UnhandledStatus};

use self::comparisons::TestedValue;
use super::backward::BackwardAnalyzer;
use crate::definition::State;
use crate::eval::{Environment, ExpressionExecutor};
use crate::threads;

/// Where a machine disagrees with the API models.
#[derive(Default)]
pub struct ApiUsage<'m> {
    pub unknown_members: Vec<UnknownMember>,
    pub mismatches: Vec<ComparisonMismatch<'m>>,
    pub unhandled_statuses: Vec<UnhandledStatus<'m>>,
}

impl<'m> ApiUsage<'m> {
    pub fn analyze(
        analyzer: &BackwardAnalyzer<'m>,
        blank: &Environment,
        executor: &mut dyn ExpressionExecutor,
    ) -> Self {
        let machine = analyzer.machine;
        let is_modelled =
            |state: &&State| state.task().is_some_and(|task| task.integration.shape.is_some());
        let tasks = Vec::from_iter(machine.states.iter().filter(is_modelled).map(|state| state.id));
        // Only these states can read a modelled result. It leaves a branch through its Map or Parallel state.
        let enclosing = tasks.iter().flat_map(|&task| machine.iter_enclosing_states(task));
        let starts = enclosing.map(|state| state.id).chain(tasks.iter().copied());
        let reachable = machine.control_flow().find_reachable(starts, |_, _| true);
        let readers =
            Vec::from_iter(machine.states.iter().filter(|state| reachable.contains(&state.id)));
        let types = &analyzer.types;
        let choices = readers.iter().filter_map(|state| state.choice());
        let tested_values: Vec<_> =
            choices.flat_map(|choice| TestedValue::list(machine, types, choice)).collect();
        let unknown_members =
            threads::map(&readers, |state| members::find_unknown_members(analyzer, types, state));
        Self {
            unknown_members: unknown_members.into_iter().flatten().collect(),
            mismatches: tested_values.iter().flat_map(TestedValue::find_mismatches).collect(),
            unhandled_statuses: statuses::find_unhandled_statuses(
                machine,
                types,
                &tested_values,
                blank,
                executor,
            ),
        }
    }
}
