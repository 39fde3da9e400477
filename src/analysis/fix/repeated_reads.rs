//! Finds the reads that repeat a misspelling which a fix corrects elsewhere. A JSONata read tolerates
//! an absent path and a mock ignores its arguments, so the outcome of a rerun does not show them.

use super::ambiguity::has_fallback;
use super::candidates::{Candidate, Proposer, StepSite};
use super::paths::find_respelled_path;
use crate::analysis::diagnosis::{Diagnoser, MissingPath, diagnose_missing_path};
use crate::analysis::{Read, list_expression_reads};
use crate::collections::IndexMap;
use crate::eval::Environment;
use crate::execution::reevaluate_step;
use crate::ids::StepId;
use crate::value::Accessor;

/// Returns `None` unless the timeline of `diagnoser` evaluates a misspelled path that has one of
/// `keys`. Otherwise returns the candidates that correct such a path, which may be none.
pub(super) fn propose_repeated_reads(
    diagnoser: &mut Diagnoser<'_>,
    keys: &[&Accessor],
) -> Option<Vec<Candidate>> {
    const MAX_VISITS: usize = 10;
    keys.first()?;
    let mut proposer = Proposer::new(diagnoser);
    let mut visits: IndexMap<&str, Vec<StepSite<'_>>> = IndexMap::default();
    for (id, step) in proposer.timeline.steps.iter_enumerated() {
        let sites = visits.entry(&step.state).or_default();
        if sites.len() < MAX_VISITS {
            sites.extend(proposer.locate_step(id));
        }
    }
    let mut has_misspelling = false;
    for sites in visits.values() {
        let reads = sites.first().map_or_default(|site| list_expression_reads(site.state));
        for read in reads {
            if keys.iter().any(|key| read.address.steps.contains(key)) {
                has_misspelling |= proposer.propose_repeated_read(sites, &read).is_some();
            }
        }
    }
    has_misspelling.then(|| proposer.into_candidates())
}

impl<'d> Proposer<'_, 'd> {
    /// Returns `None` unless `read` is misspelled at one of `sites`, which are visits of its state.
    fn propose_repeated_read(&mut self, sites: &[StepSite<'d>], read: &Read<'_>) -> Option<()> {
        let (site, missing) = sites.iter().find_map(|&site| {
            let missing = self.find_missing_path(site.step, read)?;
            find_respelled_path(&missing).is_some().then_some((site, missing))
        })?;
        // A path that another visit finds must stay.
        let is_always_absent = sites.iter().all(|site| {
            let origin =
                self.diagnoser.tracer.trace_field_origin(site.step, read.field, &read.address);
            origin.value.is_none()
        });
        let diagnosed = self.diagnoser.diagnose_field_read(site.step, read.field, &read.address);
        if is_always_absent
            && let Some(path) = self.find_evident_path(site, read.field, &diagnosed, Some(&missing))
            && !has_fallback(site.state, read.field, (&read.address, &path), None)
        {
            self.propose_replacements(site, read.field, &[(diagnosed.read, path)], true);
        }
        Some(())
    }

    /// Returns `None` if `step` finds a value at `read`, or takes a transition without it.
    fn find_missing_path(&mut self, step: StepId, read: &Read<'_>) -> Option<MissingPath> {
        let executor = self.diagnoser.tracer.executor();
        let step = reevaluate_step(self.machine, self.timeline, step, executor)
            .filter(|step| read.transition.is_none_or(|own| own == step.transition))?;
        let input = step.read_operand(read.field).clone();
        diagnose_missing_path(&Environment { input, ..step.environment }, None, &read.address)
    }
}
