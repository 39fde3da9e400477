//! Applies the backward transfer function along a timeline.

use super::origin::{Origin, OriginKind, ProvenanceEdge, UntracedReason};
use crate::collections::HashMap;
use crate::definition::{
    Field, FlowSource, Machine, Source, State, TransitionKind, preserves_key, trace_field_read,
    trace_map_item, trace_output_path, trace_scope_input,
};
use crate::eval::{ExpressionExecutor, read_as_jsonata};
use crate::execution::failed_catcher::{FailedCatcher, find_failed_catcher};
use crate::execution::reevaluate::reevaluate_step;
use crate::execution::timeline::Timeline;
use crate::ids::StepId;
use crate::value::{Accessor, Language, PartialValue, ReferencePath, Root, keys};

/// A value that is moved more often, as in a long loop, keeps its first and its last moves.
const MAX_EDGES: usize = 100;

/// Traces the values of one timeline. It memoizes origins, so that each iteration of a loop is
/// traced once.
pub struct Tracer<'t> {
    pub machine: &'t Machine,
    pub timeline: &'t Timeline,
    pub(super) executor: &'t mut dyn ExpressionExecutor,
    traced: HashMap<(StepId, ReferencePath), Origin>,
    /// For a recording: the transition of each step, or why the definition cannot be followed there.
    ways: HashMap<StepId, Result<TransitionKind, UntracedReason>>,
    /// For each path and step: the latest earlier step whose input had that path.
    pub(super) holders: HashMap<ReferencePath, HashMap<StepId, Option<StepId>>>,
}

/// A point on the timeline, with the path that the value has there.
enum Point {
    Before(StepId, ReferencePath),
    After(StepId, ReferencePath),
    Source(Box<Origin>),
}

fn end_at_source(
    kind: OriginKind,
    step: Option<StepId>,
    field: Option<Field>,
    from: Option<ReferencePath>,
) -> Point {
    Point::Source(Box::new(Origin { from, ..Origin::new(kind, step, field) }))
}

fn end_untraced(reason: UntracedReason, step: StepId) -> Point {
    end_at_source(OriginKind::Unknown(reason), Some(step), None, None)
}

impl<'t> Tracer<'t> {
    pub fn new(
        machine: &'t Machine,
        timeline: &'t Timeline,
        executor: &'t mut dyn ExpressionExecutor,
    ) -> Self {
        Self {
            machine,
            timeline,
            executor,
            traced: HashMap::default(),
            ways: HashMap::default(),
            holders: HashMap::default(),
        }
    }

    /// The transition that a step took or failed in. A recording has it only once it is inferred.
    pub fn get_known_transition(&self, step_id: StepId) -> Option<TransitionKind> {
        let step = &self.timeline.steps[step_id];
        step.transition
            .or(step.stopped_way)
            .or_else(|| self.ways.get(&step_id)?.ok())
            .or_else(|| Some(TransitionKind::Catch(self.find_failed_catcher(step_id)?.index)))
    }

    pub fn find_failed_catcher(&self, step_id: StepId) -> Option<FailedCatcher> {
        let step = &self.timeline.steps[step_id];
        find_failed_catcher(self.machine.state(&step.state)?, step)
    }

    pub fn executor(&mut self) -> &mut dyn ExpressionExecutor {
        self.executor
    }

    /// The origin of `address`, as the step at `step_id` is entered and before its `InputPath`.
    pub fn trace_origin(&mut self, step_id: StepId, address: &ReferencePath) -> Origin {
        let value = self.read_value(step_id, address);
        let origin = self.follow(step_id, address);
        match value {
            Err(reason) => {
                Origin { kind: OriginKind::Unknown(reason), step: Some(step_id), ..origin }
            }
            Ok(Some(value)) => Origin { value: Some(value), ..origin },
            Ok(None) => self.find_loss(step_id, address, &origin).unwrap_or(origin),
        }
    }

    /// The origin of a path as a rule reads it, which is after `InputPath`.
    pub fn trace_rule_read(&mut self, step_id: StepId, read: &ReferencePath) -> Origin {
        let state = self.machine.state(&self.timeline.steps[step_id].state);
        match state.map_or(Some(read.clone()), |state| state.flow.locate(read)) {
            Some(address) => self.trace_origin(step_id, &address),
            None => {
                let kind = OriginKind::Unknown(UntracedReason::Opaque);
                Origin::new(kind, Some(step_id), Some(Field::InputPath))
            }
        }
    }

    /// Where a path comes from as `field` of a step reads it, whether anything is there or not.
    pub fn trace_field_source(
        &mut self,
        step_id: StepId,
        field: Field,
        read: &ReferencePath,
    ) -> Origin {
        let mut edges = Vec::new();
        let point = self.trace_read(step_id, field, read, &mut edges);
        self.walk(point, edges)
    }

    fn trace_read(
        &mut self,
        step_id: StepId,
        field: Field,
        read: &ReferencePath,
        edges: &mut Vec<ProvenanceEdge>,
    ) -> Point {
        let step = &self.timeline.steps[step_id];
        match self.machine.state(&step.state) {
            Some(state)
                if state.map().is_some()
                    && let Some(steps) = read.strip_map_item() =>
            {
                self.find_item_lacking(step_id, state, steps)
            }
            Some(state) => {
                let transition = self.get_known_transition(step_id).unwrap_or(TransitionKind::Next);
                let candidate = self.select_candidate(
                    step_id,
                    trace_field_read(state.flow_of(transition), field, read),
                    None,
                );
                self.follow_candidate(step_id, candidate, edges)
            }
            None => end_untraced(UntracedReason::Disagrees, step_id),
        }
    }

    /// A failed selector starts no iteration. It failed at the first item that lacks `path`.
    fn find_item_lacking(&mut self, step_id: StepId, map: &State, path: &[Accessor]) -> Point {
        // In a recording each item costs a parse of the input.
        const MAX_ITEMS: usize = 1_000;
        for item in 0..MAX_ITEMS {
            let candidate = self.select_candidate(step_id, trace_map_item(map, item, path), None);
            let point = self.follow_candidate(step_id, candidate, &mut Vec::new());
            let is_there = match &point {
                Point::Before(at, address) => matches!(self.read_value(*at, address), Ok(Some(_))),
                _ => false,
            };
            if !is_there {
                return point;
            }
        }
        end_untraced(UntracedReason::Opaque, step_id)
    }

    /// The origin of a path as `field` of a step reads it. It may lie in the step's own result.
    pub fn trace_field_origin(
        &mut self,
        step_id: StepId,
        field: Field,
        read: &ReferencePath,
    ) -> Origin {
        let mut edges = Vec::new();
        let point = self.trace_read(step_id, field, read, &mut edges);
        if let Point::Before(at, address) = &point {
            return self.trace_origin(*at, address);
        }
        let mut origin = self.walk(point, edges);
        origin.value = match (&origin.kind, origin.step, &origin.from) {
            (OriginKind::Result, Some(step), Some(from)) => {
                self.timeline.result(step).and_then(|result| result.at(&from.steps))
            }
            (OriginKind::Error, Some(step), Some(from)) => {
                reevaluate_step(self.machine, self.timeline, step, self.executor)
                    .and_then(|step| step.result?.at(&from.steps))
            }
            _ => None,
        };
        origin
    }

    /// The loss of an earlier value at the path of its input that `field` of a step reads.
    pub fn find_field_loss(
        &mut self,
        step_id: StepId,
        field: Field,
        read: &ReferencePath,
    ) -> Option<Origin> {
        let Point::Before(at, address) = self.trace_read(step_id, field, read, &mut Vec::new())
        else {
            return None;
        };
        let traced = self.follow(at, &address);
        self.find_loss(at, &address, &traced)
    }

    /// What the step at `step_id` was given at `address`.
    pub fn read_value(
        &self,
        step_id: StepId,
        address: &ReferencePath,
    ) -> Result<Option<PartialValue>, UntracedReason> {
        let step = &self.timeline.steps[step_id];
        let input = if address.root == Root::Input {
            step.input.data().ok_or(UntracedReason::Truncated)?
        } else {
            PartialValue::Null
        };
        let is_jsonata = self
            .machine
            .state(&step.state)
            .is_some_and(|state| state.flow.language == Language::Jsonata);
        if address.root == Root::Input && !is_jsonata {
            return Ok(input.at(&address.steps));
        }
        let environment = self.timeline.environment(step_id, input, address.root == Root::Context);
        Ok(if is_jsonata {
            read_as_jsonata(address, &environment)
        } else {
            environment.at(address)
        })
    }

    /// Where `address` comes from by the definition, whether anything is there or not.
    pub fn follow(&mut self, step_id: StepId, address: &ReferencePath) -> Origin {
        let origin = self.walk(Point::Before(step_id, address.clone()), Vec::new());
        self.traced.insert((step_id, address.clone()), origin.clone());
        origin
    }

    fn walk(&mut self, mut point: Point, mut edges: Vec<ProvenanceEdge>) -> Origin {
        let mut last_task = None;
        let mut origin = loop {
            point = match point {
                Point::Source(origin) => break *origin,
                Point::Before(step, address) => {
                    let key = (step, address);
                    if self.timeline.steps[step].is_choice()
                        && let Some(known) = self.traced.get(&key)
                    {
                        break known.clone();
                    }
                    self.trace_entry(step, key.1, &mut edges)
                }
                Point::After(step, address) => {
                    if self.timeline.steps[step].is_task() {
                        last_task.get_or_insert(step);
                    }
                    self.trace_exit(step, address, &mut edges)
                }
            };
        };
        origin.last_task = last_task.or(origin.last_task);
        // A literal or a computation is the source itself, not a move.
        if origin.via.is_empty()
            && edges.last().is_some_and(|edge: &ProvenanceEdge| {
                (Some(edge.step), Some(edge.field)) == (origin.step, origin.field)
            })
        {
            origin.from = edges.pop().map(|edge| edge.path);
        }
        origin.via.extend(edges.into_iter().rev());
        if origin.via.len() > MAX_EDGES {
            origin.via.drain(MAX_EDGES / 2..origin.via.len() - MAX_EDGES / 2);
        }
        origin
    }

    fn trace_entry(
        &mut self,
        step_id: StepId,
        address: ReferencePath,
        edges: &mut Vec<ProvenanceEdge>,
    ) -> Point {
        let step = &self.timeline.steps[step_id];
        if address.root == Root::Context {
            return match address.steps.strip_prefix(&keys("Execution.Input")[..]) {
                // A child execution's input is that of its first state.
                Some(steps) if step.child_context.is_some() => {
                    let is_child_start = |index: &StepId| {
                        let step = &self.timeline.steps[*index];
                        let state = self.machine.state(&step.state);
                        step.previous.is_none()
                            && state
                                .is_some_and(|state| self.machine.graphs[state.graph].is_isolated)
                    };
                    let mut earlier = [step_id].into_iter().chain(self.timeline.before(step_id));
                    match earlier.find(is_child_start) {
                        Some(first) => Point::Before(first, ReferencePath::new(Root::Input, steps)),
                        None => end_untraced(UntracedReason::Opaque, step_id),
                    }
                }
                Some(steps)
                    if self.timeline.given.context.at(&keys("Execution.Input")).is_none() =>
                {
                    end_at_source(
                        OriginKind::Input,
                        None,
                        None,
                        Some(ReferencePath::new(Root::Input, steps)),
                    )
                }
                _ => end_at_source(OriginKind::Context, Some(step_id), None, Some(address)),
            };
        }
        match (step.previous, step.lane.parent, address.root) {
            (Some(previous), ..) => Point::After(previous, address),
            (None, Some(parent), Root::Input) => {
                self.trace_scope_entry(parent, step_id, &address, edges)
            }
            (None, Some(parent), _)
                if !self
                    .machine
                    .state(&step.state)
                    .is_some_and(|state| self.machine.graphs[state.graph].is_isolated) =>
            {
                Point::Before(parent, address)
            }
            (None, None, _) if !step.variables.is_complete => {
                end_untraced(UntracedReason::Truncated, step_id)
            }
            (None, _, Root::Input) => end_at_source(OriginKind::Input, None, None, Some(address)),
            (None, ..) => end_at_source(OriginKind::Unassigned, None, None, Some(address)),
        }
    }

    fn trace_scope_entry(
        &mut self,
        parent: StepId,
        first: StepId,
        address: &ReferencePath,
        edges: &mut Vec<ProvenanceEdge>,
    ) -> Point {
        let Some(state) = self.machine.state(&self.timeline.steps[parent].state) else {
            return end_untraced(UntracedReason::Disagrees, parent);
        };
        if state.map().is_some_and(|map| self.iterates_object(parent, map)) {
            return end_untraced(UntracedReason::Opaque, parent);
        }
        let item = self.timeline.steps[first].lane.index;
        let candidate = self.select_candidate(
            parent,
            trace_scope_input(state, item, &address.steps),
            Some(item),
        );
        // A record has no entry for what a selector built, so the value itself must bear the
        // definition out.
        let point = self.follow_candidate(parent, candidate, edges);
        if let (Some(_), Point::Before(_, source)) = (&self.timeline.record, &point)
            && let (Ok(outer), Ok(inner)) =
                (self.read_value(parent, source), self.read_value(first, address))
            && !outer
                .as_ref()
                .zip(inner.as_ref())
                .map_or(outer.is_none() == inner.is_none(), |(outer, inner)| {
                    outer.agrees_with(inner)
                })
        {
            return end_untraced(UntracedReason::Disagrees, parent);
        }
        point
    }

    fn trace_exit(
        &mut self,
        step_id: StepId,
        address: ReferencePath,
        edges: &mut Vec<ProvenanceEdge>,
    ) -> Point {
        let step = &self.timeline.steps[step_id];
        if let Some(name) = address.variable()
            && step.assigned.as_ref().is_none_or(|assigned| assigned.member(name).is_none())
        {
            return Point::Before(step_id, address);
        }
        let (state, transition) = match self.find_transition(step_id) {
            Ok(found) => found,
            Err(reason) => return end_untraced(reason, step_id),
        };
        let flow = state.flow_of(transition);
        if address.root == Root::Input
            && address.steps.first().is_some_and(|key| preserves_key(flow, key))
        {
            return Point::Before(step_id, address);
        }
        let candidate = self.select_candidate(step_id, trace_output_path(flow, &address), None);
        self.follow_candidate(step_id, candidate, edges)
    }

    /// The state of a step and its transition, if the definition agrees with the recording.
    pub fn find_transition(
        &mut self,
        step_id: StepId,
    ) -> Result<(&'t State, TransitionKind), UntracedReason> {
        let step = &self.timeline.steps[step_id];
        let state = self.machine.state(&step.state).ok_or(UntracedReason::Disagrees)?;
        if let Some(transition) =
            step.transition.or(self.ways.get(&step_id).copied().transpose()?)
        {
            return Ok((state, transition));
        }
        let transition = match reevaluate_step(self.machine, self.timeline, step_id, self.executor)
        {
            _ if step.input.data().is_none() => Err(UntracedReason::Truncated),
            Some(reevaluated) if reevaluated.agrees && reevaluated.passed.is_some() => {
                Ok(reevaluated.transition)
            }
            Some(reevaluated)
                if reevaluated.agrees && !step.is_choice() && step.error.is_none() =>
            {
                Err(UntracedReason::Truncated)
            }
            _ => Err(UntracedReason::Disagrees),
        };
        self.ways.insert(step_id, transition);
        Ok((state, transition?))
    }

    /// Moves to the source of `candidate`. If that is `None`, the origin is unknown.
    fn follow_candidate(
        &self,
        step_id: StepId,
        candidate: Option<FlowSource<'_>>,
        edges: &mut Vec<ProvenanceEdge>,
    ) -> Point {
        let Some(candidate) = candidate else {
            return end_untraced(UntracedReason::Opaque, step_id);
        };
        let mapping = self.find_array_mapping(step_id, &candidate);
        edges.extend(candidate.moves.into_iter().map(|(field, path)| ProvenanceEdge {
            step: step_id,
            field,
            path,
        }));
        let here = |kind| end_at_source(kind, Some(step_id), candidate.field, None);
        match mapping.map_or(candidate.source, Source::Computed) {
            Source::Read(address) => match address.root {
                Root::Result => self.trace_result(step_id, address),
                Root::Error => end_at_source(
                    OriginKind::Error,
                    Some(step_id),
                    None,
                    Some(ReferencePath::new(Root::Input, &address.steps)),
                ),
                _ => Point::Before(step_id, address),
            },
            Source::ReaderItem(steps) => end_at_source(
                OriginKind::Result,
                Some(step_id),
                None,
                Some(ReferencePath::new(Root::Input, &steps)),
            ),
            Source::Literal(_) | Source::Built | Source::Missing | Source::Mismatched => {
                here(OriginKind::Literal)
            }
            Source::Computed(derivation) => here(OriginKind::Computed(derivation)),
            Source::Opaque => here(OriginKind::Unknown(UntracedReason::Opaque)),
        }
    }

    /// An item of a Map's or a Parallel's result is the output of an iteration or a branch.
    fn trace_result(&self, step_id: StepId, address: ReferencePath) -> Point {
        let step = &self.timeline.steps[step_id];
        let lane = address
            .steps
            .first()
            .filter(|_| step.writer_result.is_none())
            .and_then(|index| index.position(step.lane_ends.len()))
            .and_then(|index| *step.lane_ends.get(index)?);
        match lane {
            Some(last) => Point::After(last, ReferencePath::new(Root::Input, &address.steps[1..])),
            None => end_at_source(
                OriginKind::Result,
                Some(step_id),
                None,
                Some(ReferencePath::new(Root::Input, &address.steps)),
            ),
        }
    }
}
