//! For an absent value: whether it was there earlier, and which field dropped it.

use super::origin::{Origin, OriginKind, ProvenanceEdge, UntracedReason};
use super::tracer::Tracer;
use crate::definition::{Field, Product, Slot, TransitionKind};
use crate::execution::reevaluate::reevaluate_step;
use crate::ids::StepId;
use crate::value::{Accessor, Language, PartialValue, ReferencePath, Root, keys};

impl Tracer<'_> {
    /// `traced` is where the backward trace ends. `None` if the value was never there.
    pub(super) fn find_loss(
        &mut self,
        step_id: StepId,
        address: &ReferencePath,
        traced: &Origin,
    ) -> Option<Origin> {
        // A newer value in the payload supersedes one that the input once had.
        let is_in_payload = matches!(traced.kind, OriginKind::Result)
            && (traced.step.zip(traced.from.as_ref()))
                .is_some_and(|(step, from)| self.find_in_result(step, &from.steps).is_some());
        let is_replaced = is_in_payload || self.is_polled_member(step_id, traced) == Some(true);
        let from_input = self
            .find_input_loss(step_id, address)
            .filter(|loss| !is_replaced && !self.is_superseded(loss, traced));
        let from_result = self.find_result_loss(traced);
        let latest =
            [from_input, from_result].into_iter().flatten().max_by_key(|loss| loss.step)?;
        // Nothing is known of what lies before a break in the record.
        let is_hidden = matches!(
            traced.kind,
            OriginKind::Unknown(UntracedReason::Truncated | UntracedReason::Disagrees)
        ) && traced.step >= latest.step;
        (!is_hidden).then_some(latest)
    }

    /// Returns whether `reader` is a Choice that loops on a documented member of the result at
    /// `traced`. Its absence is then the Task's answer, whatever the first call was given.
    fn is_polled_member(&self, reader: StepId, traced: &Origin) -> Option<bool> {
        let get_state = |step: StepId| self.machine.state(&self.timeline.steps[step].state);
        let (choice, writer) = (get_state(reader)?.choice()?, get_state(traced.step?)?);
        let key = traced.from.as_ref()?.key(0)?;
        Some(
            matches!(traced.kind, OriginKind::Result)
                && self.machine.control_flow().is_same_component(choice.id, writer.id)
                && writer.task()?.integration.list_member_names().any(|name| name == key),
        )
    }

    /// Returns whether the value of `loss` is from an earlier visit of the state at which `traced`
    /// ends, as the token of the previous page is. To keep it would hide the newer outcome.
    fn is_superseded(&mut self, loss: &Origin, traced: &Origin) -> bool {
        let steps = &self.timeline.steps;
        let (Some(holder), Some(address), Some(latest)) = (loss.step, &loss.from, traced.step)
        else {
            return false;
        };
        let earlier = self.follow(holder, address);
        let mut writers = earlier.via.iter().map(|edge| edge.step).chain(earlier.step);
        !steps[latest].is_caught()
            && writers.any(|writer| writer < latest && steps[writer].state == steps[latest].state)
    }

    /// Returns the loss of the value that the input of an earlier step had at `address`.
    pub fn find_input_loss(&mut self, step_id: StepId, address: &ReferencePath) -> Option<Origin> {
        if address.root != Root::Input {
            return None;
        }
        let holder = self.find_last_holder(step_id, address)?;
        let held = self.read_value(holder, address).ok()??;
        let encloses =
            self.timeline.list_enclosing_steps(step_id).skip(1).any(|step| step == holder);
        let field = if encloses {
            self.find_scope_input_field(holder)?
        } else {
            self.find_dropping_field(holder, address)?
        };
        Some(build_loss(held, false, holder, field, address.clone()))
    }

    /// The latest earlier step whose input had `address`.
    fn find_last_holder(&mut self, step_id: StepId, address: &ReferencePath) -> Option<StepId> {
        let known_holders = self.holders.get(address);
        let mut holder = None;
        for earlier in self.timeline.before(step_id) {
            let Ok(value) = self.read_value(earlier, address) else { break };
            if value.is_some_and(|value| !matches!(value, PartialValue::Unknown(_))) {
                holder = Some(earlier);
                break;
            }
            if let Some(known) = known_holders.and_then(|holders| holders.get(&earlier)) {
                holder = *known;
                break;
            }
        }
        self.holders.entry(address.clone()).or_default().insert(step_id, holder);
        holder
    }

    fn find_scope_input_field(&self, step_id: StepId) -> Option<Field> {
        let state = self.machine.state(&self.timeline.steps[step_id].state)?;
        let flow = &state.flow;
        Some(match state.map() {
            Some(map) => map
                .selector
                .as_ref()
                .map_or(map.items_field(flow.language), |selector| selector.field),
            None => flow
                .find_operation(Slot::Arguments)
                .map_or(Field::InputPath, |operation| operation.field),
        })
    }

    fn find_dropping_field(&mut self, step_id: StepId, address: &ReferencePath) -> Option<Field> {
        let (state, transition) = self.find_transition(step_id).ok()?;
        let flow = state.flow_of(transition);
        if flow.language == Language::Jsonata {
            return Some(Field::Output);
        }
        let reevaluated = reevaluate_step(self.machine, self.timeline, step_id, self.executor)?;
        let merged = reevaluated.read_operand(Field::OutputPath);
        // A Pass state that builds an object with some of its old members has omitted the others.
        let (depth, new_parent) = merged.resolve_prefix(&address.steps);
        let old_parent = reevaluated.input.at(&address.steps[..depth]).unwrap_or_default();
        let is_rebuilt = old_parent.keys().any(|key| new_parent.member(key).is_some())
            && flow.product == Product::Arguments
            && flow.span_of(Field::Parameters).is_some();
        let kept =
            merged.at(&address.steps).filter(|value| value.find_lacking_integration().is_none());
        Some(match (kept, flow.resolve_slot(Slot::Merged)) {
            (Some(_), _) if flow.find_operation(Slot::Output).is_some() => Field::OutputPath,
            (_, Slot::RawInput | Slot::Input) => Field::InputPath,
            _ if is_rebuilt => Field::Parameters,
            _ => Field::ResultPath,
        })
    }

    /// A field after the work that kept the path out, although the raw result had it.
    fn find_result_loss(&mut self, traced: &Origin) -> Option<Origin> {
        let source_edge = traced
            .step
            .zip(traced.field)
            .zip(traced.from.clone())
            .map(|((step, field), path)| ProvenanceEdge { step, field, path });
        let shaping = source_edge.iter().chain(&traced.via).filter(|edge| {
            matches!(edge.field, Field::ResultSelector | Field::OutputPath | Field::Output)
        });
        shaping.rev().find_map(|ProvenanceEdge { step, field, path }| {
            let (steps, held) = self.find_in_result(*step, &path.steps)?;
            let (_, transition) = self.find_transition(*step).ok()?;
            let from = ReferencePath::new(Root::Input, &steps);
            (transition == TransitionKind::Next)
                .then(|| build_loss(held, true, *step, *field, from))
        })
    }

    /// Looks `path` up in the raw result of `step_id`, and then in its payload. Returns the full path
    /// and the value, unless that is unknown.
    pub fn find_in_result(
        &self,
        step_id: StepId,
        path: &[Accessor],
    ) -> Option<(Vec<Accessor>, PartialValue)> {
        let result = self.timeline.result(step_id)?;
        let task = self.machine.state(&self.timeline.steps[step_id].state)?.task();
        // A placeholder may hide that a Resource is `lambda:invoke`, and a function may relay a result.
        let wrapper = task.map(|task| task.integration.payload().map_or("Payload", |own| own.name));
        let wrapped = wrapper.map(|name| [&keys(name), path].concat());
        [path.to_vec()].into_iter().chain(wrapped).find_map(|path| {
            let value = result.at(&path).filter(|value| value.unknown().is_none())?;
            Some((path, value))
        })
    }
}

fn build_loss(
    held: PartialValue,
    was_in_result: bool,
    step: StepId,
    field: Field,
    from: ReferencePath,
) -> Origin {
    let kind = OriginKind::Lost { held, was_in_result };
    Origin { from: Some(from), ..Origin::new(kind, Some(step), Some(field)) }
}
