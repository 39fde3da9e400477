//! Selects the actual source of a value that has several candidates, as after `$merge`.

use super::tracer::Tracer;
use crate::definition::{Condition, Derivation, Field, FlowSource, MapState, Source};
use crate::eval::{Budget, Environment, FlowEvaluator};
use crate::execution::reevaluate::reevaluate_step;
use crate::ids::StepId;
use crate::value::{Accessor, PartialValue, ReferencePath, Root, Unknown, Unsupported};

impl Tracer<'_> {
    /// The candidate whose conditions held at this step; `None` if that is not known. `item` is the
    /// iteration whose input the candidates are for.
    pub(super) fn select_candidate<'m>(
        &mut self,
        step_id: StepId,
        mut candidates: Vec<FlowSource<'m>>,
        item: Option<usize>,
    ) -> Option<FlowSource<'m>> {
        if candidates.len() == 1 {
            return candidates.pop();
        }
        let reevaluated = reevaluate_step(self.machine, self.timeline, step_id, self.executor)?;
        let mut environment = reevaluated.environment;
        if let (Some(index), Some(map)) = (item, reevaluated.state.map()) {
            let unknown = || Unknown::derived(Unsupported::NotRecorded.into()).into();
            let items = self.evaluate_items(map, &environment);
            let value = items
                .and_then(|items| items.as_list()?.get(index).cloned())
                .unwrap_or_else(unknown);
            environment = environment.at_item(index, value);
        }
        for candidate in candidates {
            if self.holds(step_id, &candidate, &environment)? {
                return Some(candidate);
            }
        }
        None
    }

    /// Whether the step at `step_id` is a Distributed Map over the entries of an object.
    pub(super) fn iterates_object(&mut self, step_id: StepId, map: &MapState) -> bool {
        map.is_distributed
            && reevaluate_step(self.machine, self.timeline, step_id, self.executor)
                .and_then(|reevaluated| self.evaluate_items(map, &reevaluated.environment))
                .is_some_and(|items| matches!(items, PartialValue::Object(_)))
    }

    /// `None` for items that an `ItemReader` read.
    fn evaluate_items(
        &mut self,
        map: &MapState,
        environment: &Environment,
    ) -> Option<PartialValue> {
        let mut budget = Budget::for_state();
        let mut flow = FlowEvaluator::new(environment.clone(), self.executor, &mut budget);
        match &map.items {
            _ if map.has_reader => None,
            Some(items) => flow.fill(items.field, &items.value).ok(),
            None => Some(environment.input.clone()),
        }
    }

    fn holds(
        &mut self,
        step_id: StepId,
        candidate: &FlowSource<'_>,
        environment: &Environment,
    ) -> Option<bool> {
        // The parent of a result's place comes from the input only if the input had it.
        if let (Some(Field::ResultPath), Source::Read(address)) =
            (candidate.field, &candidate.source)
            && candidate.is_sure
            && address.root == Root::Input
            && self.read_value(step_id, address).ok()?.is_none()
        {
            return Some(false);
        }
        for condition in &candidate.conditions {
            let mut budget = Budget::for_state();
            let mut flow = FlowEvaluator::new(environment.clone(), self.executor, &mut budget);
            let is_met = match condition {
                Condition::Holds(expression) => flow.holds(expression)?,
                Condition::Has(operand, key) => match flow.evaluate(operand).ok()? {
                    Some(PartialValue::Unknown(_) | PartialValue::Array(_)) => return None,
                    value => value.is_some_and(|value| value.child(key).is_some()),
                },
                Condition::HasMember { steps_below } => {
                    self.has_member(step_id, &candidate.source, *steps_below)?
                }
            };
            if !is_met {
                return Some(false);
            }
        }
        Some(true)
    }

    /// The computation, where JSONata gathers the source of `candidate` from a list's items or takes a
    /// lone value for a list. Its path then names no one place.
    pub(super) fn find_array_mapping(
        &self,
        step_id: StepId,
        candidate: &FlowSource<'_>,
    ) -> Option<Derivation> {
        let (Source::Read(source), Some(read)) = (&candidate.source, candidate.jsonata) else {
            return None;
        };
        let (path, rest) =
            source.steps.split_at(source.steps.len().checked_sub(read.steps_beyond)?);
        let start = source.prefix(usize::from(source.root == Root::Variables));
        let path = path.get(start.steps.len()..).filter(|path| !path.is_empty())?;
        let document = self.read_known_value(step_id, &start)??;
        let (found, deepest) = document.resolve_prefix(path);
        let is_gathered = match (path.get(found)?, deepest.as_list()) {
            (key @ Accessor::Key(_), Some(items)) => {
                items.iter().any(|item| item.child(key).is_some() || item.as_list().is_some())
            }
            (Accessor::Index(0), None) => deepest.unknown().is_none(),
            _ => false,
        };
        is_gathered.then(|| Derivation::new(read.computed, None, rest))
    }

    /// What a step's fields find at `address`; `None` if that is not known.
    fn read_known_value(
        &self,
        step_id: StepId,
        address: &ReferencePath,
    ) -> Option<Option<PartialValue>> {
        match address.root {
            Root::Result => Some(self.timeline.result(step_id)?.at(&address.steps)),
            Root::Error => None,
            _ => self.read_value(step_id, address).ok(),
        }
    }

    /// Whether `source`, but for its last steps, is there; `None` if that is not known.
    fn has_member(&self, step_id: StepId, source: &Source, steps_below: usize) -> Option<bool> {
        let address = match source {
            Source::Read(address) => address.prefix(address.steps.len().checked_sub(steps_below)?),
            Source::Literal(_) | Source::Built => return Some(true),
            Source::Missing if steps_below == 0 => return Some(false),
            _ => return None,
        };
        match self.read_known_value(step_id, &address)? {
            Some(PartialValue::Unknown(unknown)) if !unknown.is_present => None,
            value => Some(value.is_some()),
        }
    }
}
