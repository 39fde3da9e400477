//! Walks back from a read, along the edges of the graph or along the steps of one run. The result
//! is an over-approximation: a value that cannot be followed starts as [`Start::Open`].

use super::backward::{BackwardAnalyzer, Transfer};
use super::reads::Read;
use super::walk::{Earlier, Link, Point, Purpose, Start, Walk};
use crate::collections::HashMap;
use crate::definition::{
    Derivation, Ending, Field, FlowSource, Operation, PathEdge, Source, State, StateId, StateKind,
    StateType, Template, TransitionKind, trace_field_read, trace_map_item, trace_scope_input,
};
use crate::execution::Timeline;
use crate::ids::StepId;
use crate::limits;
use crate::value::{Accessor, Content, Integration, Language, ReferencePath, Root, keys};

/// The memory of one walk. It bounds the time too, since each step adds a link.
const MAX_WALK_BYTES: usize = 8 * limits::MIB;
/// A loop that descends into its data gives a longer path on each iteration. Further paths at one
/// state are widened to any value, as is a path that is deeper than the data of a run can be.
const MAX_POINTS_PER_STATE: usize = 16;

impl BackwardAnalyzer<'_> {
    /// Walks back from `read` in `state`, over no edge that `is_excluded`.
    pub(super) fn walk(
        &self,
        state: &State,
        read: &Read,
        purpose: Purpose,
        is_excluded: impl Fn(&PathEdge) -> bool,
    ) -> Walk {
        Walker::new(self, state, purpose, &is_excluded, None).walk_from(state, read, None)
    }

    /// Walks back from `read` at `step` of a run, along the route of that run. Every operand of a
    /// merge and both branches of a conditional count, so the result holds whatever the data.
    pub(super) fn walk_run(
        &self,
        state: &State,
        read: &Read,
        purpose: Purpose,
        timeline: &Timeline,
        step: StepId,
    ) -> Walk {
        Walker::new(self, state, purpose, &|_| false, Some(timeline)).walk_from(
            state,
            read,
            Some(step),
        )
    }
}

/// The state of one walk.
struct Walker<'w> {
    analyzer: &'w BackwardAnalyzer<'w>,
    purpose: Purpose,
    /// The query language of the state that reads.
    language: Language,
    is_excluded: &'w dyn Fn(&PathEdge) -> bool,
    timeline: Option<&'w Timeline>,
    point_counts: HashMap<(StateId, Option<StepId>), usize>,
    walk: Walk,
}

/// A state that is being walked back through.
#[derive(Clone, Copy)]
struct PendingLink {
    /// The index of the point after it; `None` is the read itself.
    to: Option<usize>,
    edge: PathEdge,
    /// Its step, while the walk follows a run.
    step: Option<StepId>,
    /// Whether a later state requires the value to be present.
    is_sure: bool,
}

impl PendingLink {
    fn or_sure(self, is_sure: bool) -> Self {
        Self { is_sure: self.is_sure || is_sure, ..self }
    }
}

impl<'w> Walker<'w> {
    fn new(
        analyzer: &'w BackwardAnalyzer<'w>,
        reader: &State,
        purpose: Purpose,
        is_excluded: &'w dyn Fn(&PathEdge) -> bool,
        timeline: Option<&'w Timeline>,
    ) -> Self {
        let language = reader.flow.language;
        let (point_counts, walk) = Default::default();
        Self { analyzer, purpose, language, is_excluded, timeline, point_counts, walk }
    }

    fn walk_from(mut self, state: &State, read: &Read, step: Option<StepId>) -> Walk {
        let mut sources = match read.address.strip_map_item() {
            Some(inside) if state.map().is_some() => trace_map_item(state, 0, inside),
            _ => trace_field_read(
                state.flow_of(read.transition.unwrap_or(TransitionKind::Next)),
                read.field,
                &read.address,
            ),
        };
        for lead in &mut sources {
            lead.is_sure &= lead.field != Some(read.field);
        }
        let edge = PathEdge { state: state.id, transition: read.transition };
        self.follow_sources(PendingLink { to: None, edge, step, is_sure: false }, sources);
        let mut index = 0;
        while let Some(point) = self.walk.points.get_index(index).cloned() {
            if self.walk.byte_count() > MAX_WALK_BYTES {
                self.walk.is_truncated = true;
                self.walk.end(None, None, Start::Open, false);
                break;
            }
            if self.walk.points.len() == 1
                && self.analyzer.writes.is_unmodified_input(point.state, &point.address)
            {
                let start = match self.purpose {
                    Purpose::Presence | Purpose::Origin => Start::Caller(point.address),
                    Purpose::Value => Start::Open,
                };
                self.walk.end(Some(index), None, start, point.is_sure);
            } else {
                self.expand_point(index, &point);
            }
            index += 1;
        }
        self.walk
    }

    fn expand_point(&mut self, index: usize, point: &Point) {
        let analyzer = self.analyzer;
        let (to, is_sure) = (Some(index), point.is_sure);
        if let Some((timeline, step)) = self.timeline.zip(point.step) {
            let step = &timeline.steps[step];
            return match step.previous {
                Some(previous) => self.leave_step(to, timeline, previous, &point.address, is_sure),
                None => self.enter_graph(index, point, step.lane.parent, step.lane.index),
            };
        }
        let machine = analyzer.machine;
        if machine.graphs[machine[point.state].graph].first() == Some(point.state) {
            self.enter_graph(index, point, None, 0);
        }
        let incoming = machine.control_flow().incoming_edges(point.state);
        for edge in incoming.filter(|edge| edge.transition.is_some()) {
            self.leave_state(PendingLink { to, edge, step: None, is_sure }, &point.address);
        }
    }

    /// Back from the first state of a graph, which has `item_index` if it is a Map's iteration.
    fn enter_graph(
        &mut self,
        index: usize,
        point: &Point,
        parent_step: Option<StepId>,
        item_index: usize,
    ) {
        let machine = self.analyzer.machine;
        let graph_index = machine[point.state].graph;
        let graph = &machine.graphs[graph_index];
        let is_assigned = |name| self.analyzer.writes.is_assigned(graph_index, name);
        self.walk.is_written |= point.address.variable().is_some_and(is_assigned);
        let (to, is_sure, address) = (Some(index), point.is_sure, point.address.clone());
        let Some(parent) = graph.parent.map(|parent| &machine[parent]) else {
            let is_input = address.root == Root::Input;
            let start = if is_input { Start::Caller(address) } else { Start::Absent };
            return self.walk.end(to, None, start, is_sure);
        };
        let edge = PathEdge { state: parent.id, transition: None };
        let pending = PendingLink { to, edge, step: parent_step, is_sure };
        match address.root {
            Root::Input => {}
            _ if graph.is_isolated => return self.end_at(pending, Start::Absent),
            _ => return self.add_point(pending, address),
        }
        let mut sources = trace_scope_input(parent, item_index, &address.steps);
        // Only one item is followed, and the others may differ from it.
        if let Some(map) = parent.map().filter(|_| self.purpose == Purpose::Value) {
            let lists_items = map
                .items
                .as_ref()
                .is_some_and(|items| !matches!(items.value, Template::Computed(_)));
            for lead in &mut sources {
                let is_same_for_all = lead.field == Some(Field::ItemSelector)
                    && matches!(lead.source, Source::Literal(_) | Source::Missing);
                if !is_same_for_all {
                    lead.source = Source::Opaque;
                    lead.is_sure &= !lists_items;
                }
            }
        }
        self.follow_sources(pending, sources);
    }

    /// Back through one step of the run, from `address` in its output.
    fn leave_step(
        &mut self,
        to: Option<usize>,
        timeline: &Timeline,
        step: StepId,
        address: &ReferencePath,
        is_sure: bool,
    ) {
        let record = &timeline.steps[step];
        match self.analyzer.machine.state(&record.state).filter(|_| record.transition.is_some()) {
            Some(state) => {
                let edge = PathEdge { state: state.id, transition: record.transition };
                self.leave_state(PendingLink { to, edge, step: Some(step), is_sure }, address);
            }
            None => self.walk.end(to, None, Start::Open, is_sure),
        }
    }

    /// Back through one state, from `address` in its output.
    fn leave_state(&mut self, pending: PendingLink, address: &ReferencePath) {
        if (self.is_excluded)(&pending.edge) {
            return;
        }
        let state = &self.analyzer.machine[pending.edge.state];
        let transition = pending.edge.transition.unwrap_or(TransitionKind::Next);
        let sources = match self.analyzer.transfer(state, transition, address) {
            Transfer::Preserved => return self.trace_to_entry(pending, address.clone()),
            Transfer::Opaque => return self.end_at(pending, Start::Open),
            Transfer::Sources(sources) => sources,
        };
        for lead in &sources {
            let is_same = matches!(&lead.source, Source::Read(source) if source == address);
            let is_copy = is_same && lead.field != Some(Field::ResultPath);
            self.walk.is_written |= self.purpose == Purpose::Presence
                && !pending.is_sure
                && !is_copy
                && self.analyzer.writes(state, lead, address);
        }
        self.follow_sources(pending, sources);
    }

    /// `sources` are alternatives, such as the operands of a merge. A path is absent only if all of
    /// them lack it, so one that lacks it says nothing while another may supply it.
    fn follow_sources(&mut self, pending: PendingLink, sources: Vec<FlowSource<'_>>) {
        let is_supplier = |lead: &FlowSource<'_>| {
            matches!(lead.source, Source::Literal(_) | Source::Built | Source::Computed(_))
        };
        // No absence can be proved through a default value, so its alternatives could only set
        // `is_written`.
        if self.purpose == Purpose::Presence
            && self.walk.is_written
            && sources.iter().any(is_supplier)
        {
            return self.end_at(pending, Start::Open);
        }
        let first_link = self.walk.links.len();
        let has_alternatives = sources.len() > 1;
        for lead in sources {
            self.follow_source(pending.or_sure(lead.is_sure), lead);
        }
        let is_absent =
            |link: &Link| matches!(link.from, Earlier::Start { start: Start::Absent, .. });
        if has_alternatives
            && self.purpose == Purpose::Presence
            && !self.walk.links[first_link..].iter().all(is_absent)
        {
            self.walk.links.extract_if(first_link.., |link| is_absent(link)).for_each(drop);
        }
    }

    fn follow_source(&mut self, pending: PendingLink, lead: FlowSource<'_>) {
        let PendingLink { to, edge, is_sure, .. } = pending;
        if is_sure && self.purpose == Purpose::Presence {
            return self.end_at(pending, Start::Open);
        }
        let state = &self.analyzer.machine[edge.state];
        self.walk.has_jsonata_move |= lead.jsonata.is_some();
        let start = match lead.source {
            Source::Read(source) => match source.root {
                Root::Input | Root::Variables if to.is_none() => {
                    return self.add_point(pending, source);
                }
                Root::Input | Root::Variables => return self.trace_to_entry(pending, source),
                Root::Result => return self.follow_result(pending, &source.steps),
                Root::Error => match &source.steps[..] {
                    [] => Start::Container,
                    [Accessor::Key(key), rest @ ..] if key == "Error" || key == "Cause" => {
                        if rest.is_empty() {
                            return self.end_at(pending.or_sure(true), Start::Open);
                        }
                        let has_key = rest.iter().any(|step| step.key().is_some());
                        if has_key { Start::Absent } else { self.get_mismatch_start() }
                    }
                    [Accessor::Key(_), ..] => Start::Absent,
                    _ => self.get_mismatch_start(),
                },
                Root::Context => match source.steps.strip_prefix(&keys("Execution.Input")[..]) {
                    Some(inside @ [_, ..]) if !self.analyzer.is_in_child_execution(state) => {
                        Start::Caller(ReferencePath::new(Root::Input, inside))
                    }
                    _ => Start::Open,
                },
            },
            _ if state.is_adjustable => Start::Open,
            Source::Literal(value) => Start::Literal(value),
            Source::Built => Start::Container,
            Source::Missing => Start::Absent,
            Source::Mismatched => self.get_mismatch_start(),
            Source::Computed(Derivation {
                operation: Some(Operation::Count | Operation::Add(_)),
                rest,
                ..
            }) if rest.is_empty() && is_sure => Start::Member(Content::Number),
            Source::Computed(_) | Source::Opaque | Source::ReaderItem(_) => Start::Open,
        };
        let from = Earlier::Start { start, field: lead.field, is_sure };
        self.walk.links.push(Link { to, edge: Some(edge), from });
    }

    /// For a name in an array, or an index in any other value: only JSONata finds something there.
    fn get_mismatch_start(&self) -> Start {
        let may_read_as_jsonata = match self.purpose {
            // The walk of the witness run checks its one route again.
            Purpose::Presence | Purpose::Origin => {
                self.language == Language::Jsonata || self.walk.has_jsonata_move
            }
            Purpose::Value => self.analyzer.has_jsonata,
        };
        if may_read_as_jsonata { Start::Open } else { Start::Absent }
    }

    /// A Task's result has its integration's shape. That of a Map or a Parallel is the list of its
    /// branch or iteration outputs.
    fn follow_result(&mut self, pending: PendingLink, steps: &[Accessor]) {
        let state = &self.analyzer.machine[pending.edge.state];
        let (start, is_present) = match (&state.kind, steps.split_first()) {
            (StateKind::Task(task), _) => self.get_task_start(task.integration, steps),
            (StateKind::Map(map), _) if map.has_writer || map.has_reader => {
                (Start::Open, steps.is_empty())
            }
            (_, None) => (Start::Container, true),
            (_, Some((Accessor::Key(_), _))) => (self.get_mismatch_start(), false),
            // The entry of a tolerated failure is no output of the processor.
            (StateKind::Map(map), _)
                if self.purpose == Purpose::Value || map.may_tolerate_failures() =>
            {
                (Start::Open, false)
            }
            (_, Some((index, inside))) => {
                return self.leave_child(pending, index, &ReferencePath::new(Root::Input, inside));
            }
        };
        self.end_at(pending.or_sure(is_present), start);
    }

    /// The start of `steps` in a Task's result, and whether it is always present.
    fn get_task_start(&self, integration: Integration, steps: &[Accessor]) -> (Start, bool) {
        let member = steps.first().and_then(Accessor::key).and_then(|key| integration.member(key));
        let is_mismatched = steps.iter().any(|step| step.key().is_none())
            || member.is_some_and(|member| member.content == Content::List);
        match (integration.has(steps), member.filter(|_| steps.len() == 1)) {
            (Some(false), _) if is_mismatched => (self.get_mismatch_start(), false),
            (Some(false), _) => (Start::Absent, false),
            (has, Some(member)) => (Start::Member(member.content), has == Some(true)),
            (has, None) => (Start::Open, has == Some(true)),
        }
    }

    /// Back from `address` in the output of the branch or iteration at `index`.
    fn leave_child(&mut self, pending: PendingLink, index: &Accessor, address: &ReferencePath) {
        if let Some((timeline, step)) = self.timeline.zip(pending.step)
            && let ends = &timeline.steps[step].lane_ends
            && let Some(&Some(last)) = index.position(ends.len()).and_then(|lane| ends.get(lane))
        {
            return self.leave_step(pending.to, timeline, last, address, pending.is_sure);
        }
        let machine = self.analyzer.machine;
        let state = &machine[pending.edge.state];
        let graphs = state.inner_graphs();
        let lane = if state.map().is_some() { Some(0) } else { index.position(graphs.len()) };
        let Some(&graph) = lane.and_then(|lane| graphs.get(lane)) else {
            return self.end_at(pending, Start::Absent);
        };
        for last in machine.get_graph_states(graph).iter().filter(|inner| is_successful_end(inner))
        {
            let edge = PathEdge { state: last.id, transition: Some(TransitionKind::Next) };
            self.leave_state(PendingLink { edge, step: None, ..pending }, address);
        }
    }

    /// Goes on to `address` on entry to the state.
    fn trace_to_entry(&mut self, pending: PendingLink, address: ReferencePath) {
        let state = &self.analyzer.machine[pending.edge.state];
        let reader = (self.purpose, self.language);
        let requires_path =
            |transition| self.analyzer.requires_path(state, transition, &address, reader);
        let is_sure = pending.is_sure || pending.edge.transition.is_some_and(requires_path);
        let pending = pending.or_sure(is_sure);
        if is_sure && self.purpose == Purpose::Presence {
            self.end_at(pending, Start::Open);
        } else {
            self.add_point(pending, address);
        }
    }

    fn add_point(&mut self, pending: PendingLink, address: ReferencePath) {
        let PendingLink { to, edge, step, is_sure } = pending;
        if address.steps.len() > limits::DATA_NESTING {
            return self.end_at(pending, Start::Open);
        }
        let point = Point { state: edge.state, step, address, is_sure };
        let point_count = self.point_counts.entry((edge.state, step)).or_default();
        if *point_count == MAX_POINTS_PER_STATE && !self.walk.points.contains(&point) {
            return self.end_at(pending, Start::Open);
        }
        *point_count += usize::from(self.walk.add_point(to, edge, point));
    }

    fn end_at(&mut self, pending: PendingLink, start: Start) {
        self.walk.end(pending.to, Some(pending.edge), start, pending.is_sure);
    }
}

/// Whether `state` may end its graph with an output.
pub(super) fn is_successful_end(state: &State) -> bool {
    state.ending != Ending::GoesOn && state.get_type() != StateType::Fail
}
