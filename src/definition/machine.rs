//! A state machine: its states, and the graphs that they form.

use std::ops::{Index, Range};
use std::sync::{Arc, OnceLock};

use super::choice::{Choice, StateId};
use super::control_flow::ControlFlowGraph;
use super::read_error::ReadError;
use super::state::{Edge, State};
use crate::collections::HashMap;
use crate::limits;
use crate::source::{Extent, Node, Span, Variability};

/// Every state of a definition, typed. A fault in one state never keeps another from being used.
#[derive(Clone, Debug)]
pub struct Machine {
    pub name: Option<String>,
    pub extent: Extent,
    /// Those of every depth, each graph's before those inside it.
    pub states: Vec<State>,
    /// The top level first, then each Parallel branch and Map processor.
    pub graphs: Vec<Graph>,
    /// `TimeoutSeconds`, for the whole execution.
    pub timeout_seconds: Option<u64>,
    /// Whether its source file declares the type `EXPRESS`.
    pub is_express: bool,
    /// Whether it comes from a form without a type, such as ASL, so that either may be deployed.
    pub is_type_unknown: bool,
    pub variability: Variability,
    /// The errors in its top-level fields.
    pub errors: Vec<ReadError>,
    pub(super) by_name: HashMap<Arc<str>, StateId>,
    pub(super) tree: Arc<Node>,
    pub(super) control_flow: OnceLock<ControlFlowGraph>,
}

/// States that can lead to one another.
#[derive(Clone, Debug)]
pub struct Graph {
    /// `StartAt`.
    pub start: Option<Edge>,
    /// Positions in [`Machine::states`].
    pub states: Range<usize>,
    /// The Map or Parallel state around it.
    pub parent: Option<StateId>,
    /// Whether it is a Distributed Map's, which sees no outer variable.
    pub is_isolated: bool,
    pub span: Span,
    /// The placeholder that stands for all its states.
    pub unresolved: Option<String>,
}

impl Index<StateId> for Machine {
    type Output = State;

    fn index(&self, id: StateId) -> &State {
        &self.states[id.0]
    }
}

impl Graph {
    pub fn first(&self) -> Option<StateId> {
        self.start.as_ref()?.target
    }
}

impl Machine {
    /// The state that the top-level `StartAt` names, if it exists.
    pub fn get_start_state(&self) -> Option<StateId> {
        self.graphs.first()?.first()
    }

    pub fn state(&self, name: &str) -> Option<&State> {
        self.by_name.get(name).map(|id| &self[*id])
    }

    pub fn choice(&self, name: &str) -> Option<&Arc<Choice>> {
        self.state(name)?.choice()
    }

    /// The Choice states, sound or not.
    pub fn choice_states(&self) -> impl Iterator<Item = &State> + Clone {
        self.states.iter().filter(|state| state.is_choice())
    }

    pub fn get_graph_states(&self, graph: usize) -> &[State] {
        &self.states[self.graphs[graph].states.clone()]
    }

    /// The Map and Parallel states around `state`, innermost first.
    pub fn iter_enclosing_states(&self, state: StateId) -> impl Iterator<Item = &State> {
        let parent = |state: &State| self.graphs[state.graph].parent.map(|parent| &self[parent]);
        std::iter::successors(parent(&self[state]), move |state| parent(state))
    }

    /// Returns the control-flow graph, which is built on first use.
    pub fn control_flow(&self) -> &ControlFlowGraph {
        self.control_flow.get_or_init(|| {
            let first_states: Vec<_> = self.graphs.iter().map(Graph::first).collect();
            ControlFlowGraph::new(&self.states, &first_states)
        })
    }

    /// The definition as it is written.
    pub fn tree(&self) -> &Node {
        &self.tree
    }

    /// The object that defines the state `name`, at any depth.
    pub fn find_state_node(&self, name: &str) -> Option<&Node> {
        fn find_in<'n>(body: &'n Node, name: &str) -> Option<&'n Node> {
            let states = body.get("States")?;
            let mut nested = states.members().iter().flat_map(|state| inner_bodies(&state.value));
            states.get(name).or_else(|| nested.find_map(|body| find_in(body, name)))
        }
        find_in(&self.tree, name)
    }

    /// Whether AWS would refuse the definition for its size, however it is laid out.
    pub fn is_over_quota(&self) -> bool {
        self.tree.json_bytes() > limits::AWS_DEFINITION_BYTES
    }

    /// The object that defines each state, at any depth, by name.
    pub fn index_state_nodes(&self) -> HashMap<&str, &Node> {
        let mut nodes = HashMap::default();
        let mut bodies = vec![&*self.tree];
        while let Some(body) = bodies.pop() {
            for state in body.get("States").into_iter().flat_map(Node::members) {
                bodies.extend(inner_bodies(&state.value));
                nodes.insert(state.key.as_str(), &state.value);
            }
        }
        nodes
    }
}

/// The objects with `StartAt` and `States` directly inside a state.
pub(super) fn inner_bodies(state: &Node) -> impl Iterator<Item = &Node> {
    let processor = state.get("ItemProcessor").or(state.get("Iterator"));
    let branches = state
        .get("Branches")
        .map(|branches| branches.as_list().unwrap_or(std::slice::from_ref(branches)));
    branches.into_iter().flatten().chain(processor)
}
