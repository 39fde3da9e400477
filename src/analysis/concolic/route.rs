//! Shortest paths for the concolic search.

use crate::definition::{
    Ending, ExcludedEdges, Machine, PathEdge, State, StateId, StateType, TransitionKind,
};
use crate::source::Extent;

/// Returns the shortest path from the start of `machine` to the entry of `target`.
pub(in crate::analysis) fn find_route(
    machine: &Machine,
    target: StateId,
    excluded: &ExcludedEdges,
) -> Option<Vec<PathEdge>> {
    let fragment_start = machine.states.first().filter(|_| machine.extent != Extent::Machine);
    let start = machine.get_start_state().or(fragment_start.map(|state| state.id))?;
    machine.control_flow().find_shortest_path(start, |state| state == target, excluded)
}

/// Returns the transitions of `state` from which its graph can succeed without another visit to
/// `state`, shortest path first.
pub(super) fn find_transitions_to_success(machine: &Machine, state: &State) -> Vec<TransitionKind> {
    let is_success = |id: StateId| {
        let end = &machine[id];
        end.graph == state.graph && end.ending == Ending::Ends && end.get_type() != StateType::Fail
    };
    let excluded = state
        .edges
        .iter()
        .map(|edge| PathEdge { state: state.id, transition: Some(edge.transition) })
        .collect();
    let mut transitions: Vec<_> = (state.edges.iter())
        .filter_map(|edge| {
            let path =
                machine.control_flow().find_shortest_path(edge.target?, is_success, &excluded)?;
            Some((
                path.iter().filter(|edge| edge.is_catcher()).count(),
                path.len(),
                edge.transition,
            ))
        })
        .collect();
    transitions.sort_unstable();
    transitions.into_iter().map(|(_, _, transition)| transition).collect()
}
