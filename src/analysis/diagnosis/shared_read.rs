//! Detects a read that is wrong for one step but may be right for others, so that an edit to the
//! read would break those.

use super::diagnoser::Diagnoser;
use super::missing_path::MissingPath;
use super::model::{Anomaly, DiagnosedRead, OtherSupplier};
use crate::analysis::UnobservedSource;
use crate::analysis::types::Kinds;
use crate::definition::Field;
use crate::ids::StepId;
use crate::value::{Accessor, PartialValue, ReferencePath};

/// The number of visits to a state whose values are compared.
const MAX_VISITS: usize = 20;

impl Diagnoser<'_> {
    /// Lists the sources that `field` of `step` may read `path` from, except those of the visits
    /// that find a value of the same JSON type as `step` does, or also find none.
    pub fn list_other_sources(
        &mut self,
        step: StepId,
        field: Field,
        path: &ReferencePath,
    ) -> Vec<UnobservedSource> {
        let Some(state) = self.get_state(step) else { return Vec::new() };
        let own_type = self.find_value_type(step, field, path);
        let mut visits = self.list_other_visits(step);
        visits.retain(|&visit| self.find_value_type(visit, field, path) == own_type);
        visits.push(step);
        let site = (field, self.tracer.get_known_transition(step));
        self.get_analyzer().list_unobserved_sources(
            state,
            site,
            path,
            self.tracer.timeline,
            &visits,
        )
    }

    /// Sets the anomaly of `read` if `missing` suggests another path, although the path as written
    /// may have a value elsewhere.
    pub(super) fn mark_shared_read(
        &mut self,
        step: StepId,
        field: Field,
        read: &mut DiagnosedRead,
        missing: Option<&MissingPath>,
    ) {
        if read.diagnosis.anomaly.is_none() && missing.is_some_and(MissingPath::suggests_path) {
            let supplier = self.find_other_supplier(step, field, read);
            read.diagnosis.anomaly = supplier.map(Anomaly::SharedRead);
        }
    }

    fn find_other_supplier(
        &mut self,
        step: StepId,
        field: Field,
        read: &DiagnosedRead,
    ) -> Option<OtherSupplier> {
        if is_in_other_item(read) {
            return Some(OtherSupplier::Item);
        }
        let steps = &self.tracer.timeline.steps;
        let mut visits = self.list_other_visits(step).into_iter();
        if let Some(visit) =
            visits.find(|&visit| self.find_value_type(visit, field, &read.read).is_some())
        {
            let is_same_lane = steps[visit].lane.label == steps[step].lane.label;
            return Some(if is_same_lane { OtherSupplier::Visit } else { OtherSupplier::Item });
        }
        let sources = self.list_other_sources(step, field, &read.read);
        let source = sources.iter().find(|source| source.kinds.intersects(Kinds::PRESENT))?;
        Some(OtherSupplier::Route(source.state.map(|id| self.tracer.machine[id].name.clone())))
    }

    fn list_other_visits(&self, step: StepId) -> Vec<StepId> {
        let steps = &self.tracer.timeline.steps;
        let is_other_visit = |&id: &StepId| id != step && steps[id].state == steps[step].state;
        steps.indices().filter(is_other_visit).take(MAX_VISITS).collect()
    }

    /// Returns `None` if `path` is absent.
    fn find_value_type(
        &mut self,
        step: StepId,
        field: Field,
        path: &ReferencePath,
    ) -> Option<&'static str> {
        self.tracer
            .trace_field_origin(step, field, path)
            .value
            .as_ref()
            .map(PartialValue::type_name)
    }
}

/// Returns whether `read` leads into a Map's item, and another item of its source has the path. The
/// iteration of that item may not have started.
fn is_in_other_item(DiagnosedRead { read, diagnosis, evidence, .. }: &DiagnosedRead) -> bool {
    let path = &diagnosis.source_path;
    let count_indexes =
        |steps: &[Accessor]| steps.iter().filter(|step| step.key().is_none()).count();
    // The reader's own indexes are last, and the one before them selects the item.
    let mut indexes = (0..path.len()).rev().filter(|&depth| path[depth].key().is_none());
    indexes.nth(count_indexes(&read.steps)).is_some_and(|depth| {
        let array = evidence.source_value.as_ref().and_then(|source| source.find(&path[..depth]));
        let items = array.and_then(PartialValue::as_list).unwrap_or_default();
        items.iter().any(|item| item.find(&path[depth + 1..]).is_some())
    })
}
