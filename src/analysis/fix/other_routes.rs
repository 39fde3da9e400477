//! The rule for every edit to a read. A rerun verifies one route, so no other route may depend on
//! the read as it is written.

use super::candidates::Proposer;
use crate::analysis::types::Kinds;
use crate::definition::Field;
use crate::ids::StepId;
use crate::value::ReferencePath;

/// What an edit changes about a read.
#[derive(Clone, Copy)]
pub(super) enum ReadChange<'c> {
    /// It reads this path instead.
    Path(&'c ReferencePath),
    /// Its comparison suits these kinds of value instead.
    Type(Kinds),
}

impl Proposer<'_, '_> {
    /// Returns whether `change` to `path`, as `field` of `step` reads it, breaks no other route.
    pub(super) fn preserves_other_routes(
        &mut self,
        step: StepId,
        field: Field,
        path: &ReferencePath,
        change: ReadChange<'_>,
    ) -> bool {
        let unaffected = match change {
            ReadChange::Path(_) => Kinds::NONE,
            ReadChange::Type(kinds) => kinds,
        };
        let sources = self.diagnoser.list_other_sources(step, field, path);
        if sources.iter().any(|source| source.kinds.intersects(Kinds::PRESENT - unaffected)) {
            return false;
        }
        // If `path` has a value, another route from the same source may lack the new path.
        let ReadChange::Path(new_path) = change else { return true };
        self.diagnoser.tracer.trace_field_origin(step, field, path).value.is_none()
            || self.diagnoser.list_other_sources(step, field, new_path).is_empty()
    }
}
