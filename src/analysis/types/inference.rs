//! The worklist algorithm, and the queries on its fixed point.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::environment::{TypeEnvironment, join_environments};
use super::lattice::Type;
use super::transfer::{Exit, StateTypes, interpret_state};
use crate::definition::{Ending, Field, Machine, PathEdge, State, StateId, TransitionKind};
use crate::source::Extent;
use crate::value::Language;

/// After this many changes the entry of a state is unconstrained, which makes the pass linear.
const MAX_ENTRY_CHANGES: usize = 12;

/// The types at every state of a machine. A query returns `None` for a point that no execution
/// reaches.
pub struct TypeInference {
    nodes: Vec<Node>,
}

#[derive(Default)]
struct Node {
    /// The index of the state in the iteration order.
    rank: usize,
    /// The rank of the first state of its strongly connected component.
    component_rank: usize,
    entry: Option<TypeEnvironment>,
    /// The join of the outputs that have arrived since its last visit.
    pending: Option<TypeEnvironment>,
    change_count: usize,
    types: StateTypes,
}

impl TypeInference {
    pub fn new(machine: &Machine) -> Self {
        let is_obscured = |state: &State| {
            let lacks_start = |&graph: &usize| machine.graphs[graph].first().is_none();
            state.may_hide_transitions() || state.inner_graphs().iter().any(lacks_start)
        };
        let start = machine.get_start_state();
        let Some(start) = start.filter(|_| {
            machine.extent == Extent::Machine && !machine.states.iter().any(is_obscured)
        }) else {
            // An unknown edge may lead to any state.
            return Self::unconstrained(machine);
        };
        let mut nodes: Vec<Node> = machine.states.iter().map(|_| Node::default()).collect();
        let order = machine.control_flow().sort_topologically(start);
        let mut component_rank = 0;
        for (rank, state) in order.iter().enumerate() {
            if !machine.control_flow().is_same_component(*state, order[component_rank]) {
                component_rank = rank;
            }
            (nodes[state.0].rank, nodes[state.0].component_rank) = (rank, component_rank);
        }
        let outputs = vec![Type::NEVER; machine.graphs.len()];
        let mut solver = FixedPointSolver { machine, nodes, outputs };
        let entry = TypeEnvironment::new(Language::JsonPath, Type::PRESENT, Type::NEVER);
        solver.analyze_graph(0, entry);
        Self { nodes: solver.nodes }
    }

    /// Assumes nothing about the input, the variables or the context object of any state.
    pub fn unconstrained(machine: &Machine) -> Self {
        let create_node = |state: &State| {
            let entry = TypeEnvironment::unconstrained(state.flow.language);
            let types = interpret_state(state, &entry, &mut |_, _| Type::PRESENT);
            Node { entry: Some(entry), types, ..Node::default() }
        };
        Self { nodes: machine.states.iter().map(create_node).collect() }
    }

    /// Returns the raw input and the variables on entry to `state`.
    pub fn get_entry(&self, state: StateId) -> Option<&TypeEnvironment> {
        self.nodes[state.0].entry.as_ref()
    }

    /// Returns what `field` of `state` reads. `transition` is `None` for a field that precedes
    /// the state's work, such as `InputPath`, `Parameters` or `ItemsPath`.
    pub fn get_field_environment(
        &self,
        state: StateId,
        transition: Option<TransitionKind>,
        field: Field,
    ) -> Option<&TypeEnvironment> {
        let fields = &self.nodes[state.0].types.fields;
        let first = fields.partition_point(|(own, ..)| *own < transition);
        let mut candidates = fields[first..].iter().take_while(|(own, ..)| *own == transition);
        candidates.find(|(_, own, _)| *own == field).map(|(.., environment)| environment)
    }

    /// Returns what the test at index `test` of a Choice reads, narrowed by the tests before it.
    pub fn get_test_environment(&self, state: StateId, test: usize) -> Option<&TypeEnvironment> {
        self.nodes[state.0].types.tests.get(test)?.as_ref()
    }

    /// Returns the output, as `$`, and the variables after `transition` of `state`.
    pub fn get_output(
        &self,
        state: StateId,
        transition: TransitionKind,
    ) -> Option<&TypeEnvironment> {
        self.find_exit(state, transition)?.output.as_ref()
    }

    /// Like [`Self::get_entry`], narrowed to the executions that leave by `transition`. For a
    /// Choice without a Default, that branch stands for "no rule matches".
    pub fn get_narrowed_entry(
        &self,
        state: StateId,
        transition: TransitionKind,
    ) -> Option<&TypeEnvironment> {
        self.find_exit(state, transition).map(|exit| &exit.entry)
    }

    /// Returns false only if no execution takes `edge`.
    pub fn is_feasible(&self, edge: PathEdge) -> bool {
        match edge.transition {
            Some(transition) => self.find_exit(edge.state, transition).is_some(),
            None => self.get_entry(edge.state).is_some(),
        }
    }

    fn find_exit(&self, state: StateId, transition: TransitionKind) -> Option<&Exit> {
        let exits = &self.nodes[state.0].types.exits;
        exits
            .binary_search_by_key(&transition, |exit| exit.transition)
            .ok()
            .map(|index| &exits[index])
    }
}

struct FixedPointSolver<'m> {
    machine: &'m Machine,
    nodes: Vec<Node>,
    /// The output of each graph.
    outputs: Vec<Type>,
}

impl FixedPointSolver<'_> {
    /// Adds `entry` to the start of `graph`, and returns the type of the graph's output. Components
    /// are visited in topological order, each in sweeps in reverse post-order until it is stable.
    fn analyze_graph(&mut self, graph: usize, mut entry: TypeEnvironment) -> Type {
        let machine = self.machine;
        let Some(start) = machine.graphs[graph].first() else { return Type::PRESENT };
        if graph == 0 || machine.graphs[graph].is_isolated {
            entry.variables = Type::record([], Type::ABSENT);
        }
        self.nodes[start.0].pending = Some(entry);
        let mut worklist = BinaryHeap::from([Reverse((0, 0, 0, start))]);
        while let Some(Reverse((_, sweep, _, id))) = worklist.pop() {
            let state = &machine[id];
            let is_merge =
                id == start || machine.control_flow().incoming_edges(id).nth(1).is_some();
            let Some(entry) = self.nodes[id.0].update_entry(state, is_merge) else { continue };
            let types = interpret_state(state, &entry, &mut |inner, entry| {
                self.analyze_graph(inner, entry)
            });
            let Node { rank, component_rank, .. } = self.nodes[id.0];
            for Exit { transition, output, .. } in &types.exits {
                let Some(output) = output else { continue };
                if *transition == TransitionKind::Next && state.ending != Ending::GoesOn {
                    self.outputs[graph] = self.outputs[graph].join(&output.input);
                }
                let Some(target) = state.edge(*transition).and_then(|edge| edge.target) else {
                    continue;
                };
                let node = &mut self.nodes[target.0];
                if node.pending.is_none() {
                    let sweep = match node.component_rank == component_rank {
                        true => sweep + usize::from(node.rank <= rank),
                        false => 0,
                    };
                    worklist.push(Reverse((node.component_rank, sweep, node.rank, target)));
                }
                // The result shares the structure of the newer output, as later outputs will.
                node.pending = join_environments(Some(output.clone()), node.pending.take());
            }
            self.nodes[id.0].types = types;
        }
        self.outputs[graph].clone()
    }
}

impl Node {
    /// Moves the pending types into the entry, and returns that if it has changed. Every cycle has
    /// a state that `is_merge`, so only those accumulate and widen.
    fn update_entry(&mut self, state: &State, is_merge: bool) -> Option<TypeEnvironment> {
        let pending = TypeEnvironment { language: state.flow.language, ..self.pending.take()? };
        let entry = match self.entry.as_ref().filter(|_| is_merge) {
            Some(old) if self.change_count > MAX_ENTRY_CHANGES => {
                old.combine(&pending, |old, new| (old.kinds | new.kinds).into())
            }
            Some(old) => old.combine(&pending, Type::widen),
            None => pending,
        };
        self.change_count += usize::from(self.entry.as_ref() != Some(&entry));
        (self.entry.replace(entry.clone()).as_ref() != Some(&entry)).then_some(entry)
    }
}
