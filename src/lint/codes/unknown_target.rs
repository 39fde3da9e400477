use super::prelude::*;
use crate::definition::{Edge, Graph, Machine, State};
use crate::text::find_closest;

pub const LINT: Lint = Lint {
    code: Code::error("unknown-target"),
    summary: "A transition names no state",
    example: "`\"Next\": \"Donne\"`",
    remedy: "Correct the state name",
    checks: &[Check::Machine(check_targets)],
};

fn check_targets(context: &Context<'_>, report: &mut Report<'_>) {
    for (graph, states) in context.complete_graphs() {
        let mut check_edge = |edge: &Edge, site: Site<'_>| {
            if edge.target.is_some() || edge.placeholder.is_some() {
                return;
            }
            let names = states.iter().map(|state| &*state.name);
            let help = match context.machine.state(&edge.name) {
                Some(_) => "a transition cannot enter or leave a Map or a Parallel branch".into(),
                None => match find_likely_target(context.machine, graph, edge) {
                    Some(state) if find_closest(&edge.name, [&*state.name]).is_none() => {
                        format!(
                            "no transition leads to `{}`; name it, or another state",
                            state.name
                        )
                    }
                    Some(state) => format!("did you mean `{}`?", state.name),
                    None => "add the state, or name another".into(),
                },
            };
            let message = format!("there is no state `{}` here", edge.name);
            let target = find_intended_name(&edge.name, names)
                .filter(|_| context.machine.state(&edge.name).is_none());
            report
                .add_mut(site, message, help)
                .propose_candidate(target.map(|name| FixCandidate::Value(name.into())));
        };
        graph.start.iter().for_each(|start| check_edge(start, start.span.into()));
        for state in states {
            for edge in &state.edges {
                let rule = edge.transition.exit().and_then(BranchId::rule);
                check_edge(edge, Site::in_state(state, edge.span, rule));
            }
        }
    }
}

/// Returns the state that `edge` is probably meant for, if it names no state. That is one with a
/// similar name, or else the only one without an incoming transition.
pub(super) fn find_likely_target<'m>(
    machine: &'m Machine,
    graph: &Graph,
    edge: &Edge,
) -> Option<&'m State> {
    if edge.target.is_some() || machine.state(&edge.name).is_some() {
        return None;
    }
    let states = &machine.states[graph.states.clone()];
    let orphans = Vec::from_iter(states.iter().filter(|state| {
        Some(state.id) != graph.first()
            && machine.control_flow().incoming_edges(state.id).all(|edge| edge.transition.is_none())
    }));
    let candidates = orphans.iter().copied().chain(states);
    let name = find_closest(&edge.name, candidates.map(|state| &*state.name));
    match (name, &orphans[..]) {
        (None, [only]) => Some(only),
        _ => states.iter().find(|state| Some(&*state.name) == name),
    }
}
