//! From a tree to a typed machine, noting on the way everything that AWS would reject.

mod choice;
mod condition;
mod data_test;
mod flow;
mod interpolation;
mod reader;
mod rule;
mod state;
mod template;
mod validation;

use crate::collections::{HashMap, HashSet};
use crate::threads;
use std::sync::Arc;

use self::reader::{Position, Reader, check_language, edge, read_language};
use super::choice::StateId;
use super::machine::{Graph, Machine, inner_bodies};
use super::placeholder::{TextRole, is_token};
use super::read_error::ReadError;
use super::schema::{FieldOwner, MACHINE};
use super::state::{Edge, State, TransitionKind};
use crate::source::{Definition, Extent, Member, Node, Token};
use crate::text::find_closest;
use crate::value::Language;

pub use rule::{BRANCH_FIELDS, SELECTORS};

pub fn read_machine(name: Option<String>, definition: Definition, is_express: bool) -> Machine {
    let (machine, tokens) = read_graphs(name, definition, is_express);
    if tokens.is_empty() {
        return machine;
    }
    // Only reading reveals a token, so the machine is read again with each as a placeholder.
    let Machine { name, extent, tree, .. } = machine;
    let mut tree = Arc::unwrap_or_clone(tree);
    tree.mark_tokens(&tokens);
    read_graphs(name, Definition { tree, extent }, is_express).0
}

/// Reads every state of every graph, and then ties each edge to its target.
fn read_graphs(
    name: Option<String>,
    definition: Definition,
    is_express: bool,
) -> (Machine, HashSet<Token>) {
    let mut tokens = HashSet::default();
    let Definition { tree, extent } = definition;
    // A `QueryLanguage` misplaced in `States` is one error, not one for each JSONata field.
    let language = read_language(&tree).or_else(|| read_language(tree.get("States")?));
    let mut bodies = vec![Body { node: &tree, parent: None, is_isolated: false }];
    let mut states = Vec::new();
    let mut graphs = Vec::new();
    while let Some(&Body { node, parent, is_isolated }) = bodies.get(graphs.len()) {
        let written = node.get("States");
        let members = written.map(Node::members).unwrap_or_default();
        let first = states.len();
        let start_name = node.text_of("StartAt").filter(|_| graphs.is_empty());
        let mut placed = Vec::new();
        for member in members {
            let id = StateId(first + placed.len());
            let first_inner = bodies.len();
            for node in inner_bodies(&member.value) {
                let mode = node.get("ProcessorConfig").and_then(|config| config.text_of("Mode"));
                bodies.push(Body {
                    node,
                    parent: Some(id),
                    is_isolated: mode == Some("DISTRIBUTED"),
                });
            }
            let position = Position {
                id,
                graph: graphs.len(),
                inner_graphs: first_inner..bodies.len(),
                is_first: start_name == Some(&member.key),
                is_distributed: bodies[first_inner..].iter().any(|body| body.is_isolated),
            };
            placed.push((member, position));
        }
        let results = threads::map(&placed, |(member, position)| {
            Reader::new(member, language, extent).read_state(member, position)
        });
        states.extend(results.into_iter().map(|(state, state_tokens)| {
            tokens.extend(state_tokens);
            state
        }));
        let mut start = node.get("StartAt").map(|start| edge(TransitionKind::Next, start));
        link_states(&mut states[first..], members, start.as_mut());
        let unresolved =
            node.unresolved_name().or(written.and_then(Node::unresolved_name)).map(str::to_owned);
        graphs.push(Graph {
            start,
            states: first..states.len(),
            parent,
            is_isolated,
            span: node.span,
            unresolved,
        });
    }
    tokens.extend(list_target_tokens(&states));
    let by_name = states.iter().map(|state| (Arc::clone(&state.name), state.id)).collect();
    let timeout_seconds =
        tree.get("TimeoutSeconds").and_then(|seconds| seconds.to_value().as_u64());
    let machine = Machine {
        name,
        extent,
        states,
        graphs,
        timeout_seconds,
        is_express,
        is_type_unknown: false,
        variability: Default::default(),
        by_name,
        errors: validate_machine(&tree, extent),
        tree: Arc::new(tree),
        control_flow: Default::default(),
    };
    (machine, tokens)
}

/// Lists the targets that are tokens. One that resembles the name of a state is a misspelling.
fn list_target_tokens(states: &[State]) -> impl Iterator<Item = Token> {
    let has_token = |edge: &&Edge| {
        edge.target.is_none()
            && edge.placeholder.is_none()
            && is_token(&edge.name, TextRole::Name)
            && find_closest(&edge.name, states.iter().map(|state| &*state.name)).is_none()
    };
    let edges = states.iter().flat_map(|state| &state.edges);
    edges.filter(has_token).map(|edge| (edge.span, edge.name.to_string()))
}

/// Returns the errors in the top-level fields of `tree`.
fn validate_machine(tree: &Node, extent: Extent) -> Vec<ReadError> {
    let mut reader = Reader::with_language(Language::JsonPath, extent);
    reader.errors.extend(tree.get("QueryLanguage").and_then(check_language));
    if extent == Extent::Machine {
        reader.validate_object(tree, FieldOwner::Object(&MACHINE));
    }
    reader.errors
}

/// An object with `StartAt` and `States` that is still to be read.
#[derive(Clone, Copy)]
struct Body<'t> {
    node: &'t Node,
    parent: Option<StateId>,
    is_isolated: bool,
}

fn link_states(states: &mut [State], members: &[Member], start: Option<&mut Edge>) {
    let ids: HashMap<&str, StateId> = members
        .iter()
        .zip(&*states)
        .map(|(member, state)| (member.key.as_str(), state.id))
        .collect();
    for edge in states.iter_mut().flat_map(|state| &mut state.edges).chain(start) {
        edge.target = ids.get(edge.name.as_str()).copied();
    }
}
