//! Candidates for an `ErrorEquals` list that misspells the error that was raised.

use super::CorrectionKind;
use super::candidates::{Proposer, StepSite};
use super::expressions::replace_item;
use crate::analysis::diagnosis::{ErrorNearMiss, ErrorRule, find_intended_error_name};
use crate::source::FieldEdit;

impl<'d> Proposer<'_, 'd> {
    /// Proposes to correct the name in all retriers and catchers of the step together.
    pub(super) fn propose_error_name(&mut self, site: StepSite<'d>) -> Option<()> {
        let attempt = self.diagnoser.trace_error_rules(site.step)?.attempts.pop()?;
        let steps = self.timeline.steps.iter().filter(|step| step.state == site.state.name);
        let mut raised_errors =
            steps.flat_map(|step| &step.failed_attempts).map(|failed| &failed.error);
        let corrections: Vec<(&ErrorNearMiss, String)> = attempt
            .near_misses
            .iter()
            .filter_map(|near_miss @ ErrorNearMiss { listed, actual, difference, .. }| {
                Some((near_miss, find_intended_error_name(listed, actual, *difference)?))
            })
            .collect();
        let (ErrorNearMiss { listed, .. }, name) = corrections.first()?;
        // A name that an attempt raised is valid, and several similar names form a family.
        if raised_errors.any(|error| error.name() == Some(listed))
            || corrections.iter().any(|(other, _)| other.listed != *listed)
        {
            return None;
        }
        let edits =
            corrections.iter().filter_map(|(near_miss, name)| correct_name(site, near_miss, name));
        let kind = CorrectionKind::ErrorName { error: name.clone() };
        self.add_candidate(site.step, site.state, kind, edits.collect(), true);
        Some(())
    }
}

fn correct_name(site: StepSite<'_>, near_miss: &ErrorNearMiss, name: &str) -> Option<FieldEdit> {
    let (field, index) = match near_miss.rule {
        ErrorRule::Retry(index) => ("Retry", index),
        ErrorRule::Catch(index) => ("Catch", index),
    };
    let rules = site.node.get(field)?.items();
    let names = rules.get(index)?.get("ErrorEquals")?;
    // AWS accepts `States.ALL` only alone, and in the last rule.
    if name == "States.ALL" && (names.items().len() > 1 || index + 1 < rules.len()) {
        return None;
    }
    replace_item(names, near_miss.name_index, name)
}
