//! Propagates a requirement on a value backwards, through moves and computations, to the slots of a
//! scenario.

use std::slice;

use super::computation::find_computation;
use super::scenario::{Scenario, Slot};
use crate::analysis::atom::is_buildable;
use crate::analysis::inversion::{
    MAX_PREIMAGES, Preimage, Requirement, combine_preimages, invert_computation,
};
use crate::definition::{Field, Machine, Template};
use crate::execution::{Origin, OriginKind, Tracer};
use crate::ids::StepId;
use crate::value::{Accessor, ReferencePath, Root, value};

/// The most computations that one propagation inverts.
const MAX_INVERSIONS: usize = 32;

/// Requirements on slots that hold together.
pub(super) type Patch = Preimage<Slot>;

pub(super) struct BackPropagator<'p, 't> {
    tracer: &'p mut Tracer<'t>,
    remaining_inversions: usize,
}

impl<'p, 't> BackPropagator<'p, 't> {
    pub(super) fn new(tracer: &'p mut Tracer<'t>) -> Self {
        Self { tracer, remaining_inversions: MAX_INVERSIONS }
    }

    /// Lists patches for `preimages`, whose paths are read by `field` of the step at `step_id`.
    /// Without a `field`, they are paths of the step's own input and variables.
    pub(super) fn list_patches(
        &mut self,
        step_id: StepId,
        field: Option<Field>,
        preimages: Vec<Preimage>,
    ) -> Vec<Patch> {
        let mut patches = Vec::new();
        for preimage in preimages {
            let requirements = preimage.into_iter().filter(|(path, _)| is_buildable(path));
            patches.extend(combine_preimages(requirements.map(|(path, requirement)| {
                let origin = match field {
                    Some(field) => self.tracer.trace_field_source(step_id, field, &path),
                    None => self.tracer.follow(step_id, &path),
                };
                self.propagate(&origin, requirement)
            })));
        }
        patches
    }

    /// Lists patches with which `rest` of the items of the Map at `step_id` meets `requirement`.
    pub(super) fn list_item_patches(
        &mut self,
        step_id: StepId,
        rest: &[Accessor],
        requirement: &Requirement,
    ) -> Vec<Patch> {
        let state = self.tracer.machine.state(&self.tracer.timeline.steps[step_id].state);
        let Some((state, map)) = state.and_then(|state| Some((state, state.map()?))) else {
            return Vec::new();
        };
        let preimages = match map.items.as_ref().map(|items| &items.value) {
            _ if map.has_reader => Vec::new(),
            Some(Template::Computed(items)) => invert_computation(&items.source, rest, requirement),
            Some(_) => Vec::new(),
            None => vec![vec![(ReferencePath::new(Root::Input, rest), requirement.clone())]],
        };
        self.list_patches(step_id, Some(map.items_field(state.flow.language)), preimages)
    }

    fn propagate(&mut self, origin: &Origin, requirement: Requirement) -> Vec<Patch> {
        if let Some(slot) = Slot::from_origin(origin, self.tracer) {
            return vec![vec![(slot, requirement)]];
        }
        let (Some(step_id), 1..) = (origin.step, self.remaining_inversions) else {
            return Vec::new();
        };
        // The result of a Map lacks an item as long as the Map's own items lack it.
        if let (OriginKind::Result, Some(path)) = (&origin.kind, &origin.from)
            && let (Some(index @ Accessor::Index(_)), Some(_)) =
                (path.steps.first(), requirement.get_value())
        {
            self.remaining_inversions -= 1;
            let item = Requirement::Present(value!({}));
            return self.list_item_patches(step_id, slice::from_ref(index), &item);
        }
        let Some((computed, rest)) = find_computation(origin, self.tracer) else {
            return Vec::new();
        };
        self.remaining_inversions -= 1;
        let preimages = invert_computation(&computed.source, &rest, &requirement);
        let mut patches = self.list_patches(step_id, origin.field, preimages);
        patches.truncate(MAX_PREIMAGES);
        patches
    }
}

impl Scenario {
    /// Returns whether `patch` changed anything.
    pub(super) fn apply_patch(&mut self, machine: &Machine, patch: &Patch) -> bool {
        let mut is_changed = false;
        for (slot, requirement) in patch {
            let is_removal_of_document =
                slot.path.is_empty() && *requirement == Requirement::Absent;
            if !is_removal_of_document
                && !requirement.is_met_by(self.get_value(machine, slot).as_ref())
            {
                self.set(machine, slot, requirement.get_value().cloned());
                is_changed = true;
            }
        }
        is_changed
    }
}
