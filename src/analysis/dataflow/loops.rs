//! Loops that a Choice cannot end.

use super::backward::BackwardAnalyzer;
use super::reads::Read;
use super::walk::{Earlier, Link, Purpose, Start};
use super::walker::is_successful_end;
use crate::collections::HashSet;
use crate::definition::expression::Syntax;
use crate::definition::{
    BranchId, Check, Choice, DataTest, Domain, Edge, Ending, Expression, Filter, FlowSource,
    Machine, MapState, PathEdge, Relation, RuleNode, RuleNodeKind, Source, State, StateId,
    StateKind, Template, TransitionKind, matches_error, trace_output_path,
};
use crate::value::{Language, PartialValue, ReferencePath};

/// Why a loop through a Choice never ends.
#[derive(Debug)]
pub enum EndlessLoop {
    /// After this exit, nothing changes what the rules read.
    Unchanged { exit: BranchId, reads: Vec<ReferencePath> },
    /// This test compares a counter that keeps its first value.
    StuckCounter { test: usize, counter: ReferencePath, value: PartialValue, set_by: StateId },
    /// This test compares a counter that a state inside the loop sets back to a constant.
    ResetCounter { test: usize, counter: ReferencePath, value: PartialValue, reset_by: StateId },
}

/// Finds the loops that no execution leaves successfully.
pub struct LoopDetector {
    /// The states from which the execution may succeed.
    may_succeed: HashSet<StateId>,
}

impl LoopDetector {
    pub fn new(machine: &Machine) -> Self {
        let mut detector = Self { may_succeed: HashSet::default() };
        // Each graph comes after the graphs that enclose it, whose catchers it depends on.
        for graph in 0..machine.graphs.len() {
            let ends = (machine.get_graph_states(graph).iter())
                .filter(|state| is_successful_end(state) || detector.is_recovered(machine, state));
            let ancestors = machine.control_flow().find_ancestors(ends.map(|state| state.id));
            detector.may_succeed.extend(ancestors);
        }
        detector
    }

    /// Returns whether `state` is a Fail state whose error an enclosing state may retry, tolerate,
    /// or catch on a path to success.
    fn is_recovered(&self, machine: &Machine, state: &State) -> bool {
        let StateKind::Fail { error, .. } = &state.kind else { return false };
        let mut is_renamed = false;
        machine.iter_enclosing_states(state.id).any(|parent| {
            // A Distributed Map reports the failure of a child under an error name of its own.
            is_renamed |= parent.map().is_some_and(|map| map.is_distributed);
            let may_match = |names: &[_]| match error.as_ref().map(|error| &error.value) {
                None if !is_renamed => matches_error(names, None),
                Some(Template::Literal(name)) if !is_renamed => matches_error(names, name.as_str()),
                _ => true,
            };
            let is_recovery = |edge: &Edge| {
                matches!(edge.transition, TransitionKind::Catch(index) if may_match(&parent.catchers[index].errors))
                    && edge.target.is_some_and(|target| self.may_succeed.contains(&target))
            };
            parent.map().is_some_and(MapState::may_tolerate_failures)
                || parent.retriers.iter().any(|retrier| may_match(&retrier.errors))
                || parent.edges.iter().any(is_recovery)
        })
    }

    /// Returns whether a test of `choice` compares a path with a limit.
    pub fn tests_counter(choice: &Choice) -> bool {
        choice.tests.iter().any(|test| get_counter(test).is_some())
    }

    /// Returns why a loop through `choice` never ends, if that can be proved.
    pub fn find_endless_loop(
        &self,
        analyzer: &BackwardAnalyzer<'_>,
        choice: &Choice,
    ) -> Option<EndlessLoop> {
        let is_unresolved = |test: &RuleNode| matches!(test.kind, RuleNodeKind::Unresolved(_));
        if analyzer.is_obscured || !choice.is_pure() || choice.tests.iter().any(is_unresolved) {
            return None;
        }
        let machine = analyzer.machine;
        let state = &machine[choice.id];
        let is_on_cycle = |id: &StateId| machine.control_flow().is_same_component(*id, state.id);
        let mut loop_branches = (state.edges.iter())
            .filter_map(|edge| Some((edge.transition.exit()?, edge.target.filter(is_on_cycle)?)))
            .peekable();
        loop_branches.peek()?;
        let unchanged = loop_branches.find_map(|(exit, target)| {
            let body = self.find_closed_body(machine, state.id, target)?;
            let is_outside = |edge: &PathEdge| {
                if edge.state == state.id {
                    edge.transition != Some(TransitionKind::Choice(exit))
                } else {
                    !body.contains(&edge.state) && machine[edge.state].graph == state.graph
                }
            };
            let reads = choice.rule_reads();
            (reads.iter().all(|read| is_unchanged(analyzer, choice, read, is_outside))).then(|| {
                EndlessLoop::Unchanged { exit, reads: reads.into_iter().cloned().collect() }
            })
        });
        unchanged.or_else(|| {
            (0..choice.tests.len()).find_map(|test| {
                find_stuck_counter(analyzer, choice, test)
                    .or_else(|| find_reset_counter(analyzer, choice, test))
            })
        })
    }

    /// Returns the states on the paths from `start` back to `head`, if they leave the loop only by
    /// a catch-all catcher after which the execution cannot succeed.
    fn find_closed_body(
        &self,
        machine: &Machine,
        head: StateId,
        start: StateId,
    ) -> Option<HashSet<StateId>> {
        let graph = machine.control_flow();
        let is_in_loop = |id| graph.is_same_component(id, head);
        let mut body =
            graph.find_reachable([start], |edge, target| edge.state != head && is_in_loop(target));
        body.remove(&head);
        let is_closed = |state: &State| {
            let is_catch_all = |edge: &Edge| {
                let TransitionKind::Catch(index) = edge.transition else { return false };
                let mut errors = state.catchers[index].errors.iter();
                errors.any(|name| name == "States.ALL" || name == "States.TaskFailed")
            };
            let is_no_exit = |edge: &Edge| {
                edge.target.is_some_and(|target| {
                    is_in_loop(target)
                        || (is_catch_all(edge) && !self.may_succeed.contains(&target))
                })
            };
            state.ending == Ending::GoesOn && state.edges.iter().all(is_no_exit)
        };
        body.iter().all(|&id| is_closed(&machine[id])).then_some(body)
    }
}

/// Returns whether `address` has the same value on each visit to `choice` within the loop.
fn is_unchanged(
    analyzer: &BackwardAnalyzer<'_>,
    choice: &Choice,
    address: &ReferencePath,
    is_outside: impl Fn(&PathEdge) -> bool,
) -> bool {
    let machine = analyzer.machine;
    if analyzer.writes.is_unmodified_input(choice.id, address)
        && matches!(choice.flow.input_path, Filter::Whole)
    {
        return true;
    }
    let walk = analyzer.walk(
        &machine[choice.id],
        &Read::by_rules(choice, address),
        Purpose::Value,
        is_outside,
    );
    let Some(first) = walk.points.first().filter(|_| !walk.is_truncated) else { return false };
    let is_same_path =
        walk.points.iter().all(|point| point.state != choice.id || point.address == first.address);
    let is_written = |link: &Link| {
        matches!(link.from, Earlier::Start { .. })
            && link.edge.is_some_and(|edge| edge.transition.is_some())
    };
    let leaves_graph =
        walk.points.iter().any(|point| machine[point.state].graph > machine[choice.id].graph);
    is_same_path && !leaves_graph && !walk.links.iter().any(is_written)
}

fn find_stuck_counter(
    analyzer: &BackwardAnalyzer<'_>,
    choice: &Choice,
    test: usize,
) -> Option<EndlessLoop> {
    let node = &choice.tests[test];
    let counter = get_counter(node)?;
    list_counter_values(analyzer, choice, test, counter)?;
    let walk = analyzer.walk(
        &analyzer.machine[choice.id],
        &Read::by_rules(choice, counter),
        Purpose::Value,
        |_| false,
    );
    let mut first = None;
    for link in &walk.links {
        match (&link.from, link.edge) {
            (Earlier::Point(_), _) => {}
            // A counter starts from 0 or 1; any other constant is more likely a limit.
            (Earlier::Start { start: Start::Literal(value), .. }, Some(edge))
                if matches!(value.as_i64(), Some(0 | 1))
                    && first.as_ref().is_none_or(|(known, _)| known == value) =>
            {
                first = Some((value.clone(), edge.state))
            }
            _ => return None,
        }
    }
    let is_outside = |edge: &PathEdge| {
        !analyzer.machine.control_flow().is_same_component(edge.state, choice.id)
            && analyzer.machine[edge.state].graph == analyzer.machine[choice.id].graph
    };
    let is_limit_constant = node
        .reads()
        .into_iter()
        .filter(|other| *other != counter)
        .all(|other| is_unchanged(analyzer, choice, other, is_outside));
    first.filter(|_| is_limit_constant).map(|(value, set_by)| EndlessLoop::StuckCounter {
        test,
        counter: counter.clone(),
        value,
        set_by,
    })
}

fn find_reset_counter(
    analyzer: &BackwardAnalyzer<'_>,
    choice: &Choice,
    test: usize,
) -> Option<EndlessLoop> {
    let counter = get_counter(&choice.tests[test])?;
    let [value] = list_counter_values(analyzer, choice, test, counter)?.try_into().ok()?;
    let (machine, address) = (analyzer.machine, choice.locate(counter)?);
    let is_reset = |source: &FlowSource<'_>| matches!(&source.source, Source::Literal(own) if own.is_number() && *own != value);
    let resets_counter = |state: &&State| {
        machine.control_flow().is_same_component(state.id, choice.id)
            && state.flows().any(|(_, flow)| trace_output_path(flow, &address).iter().any(is_reset))
    };
    let reset_by =
        machine.get_graph_states(machine[choice.id].graph).iter().find(resets_counter)?.id;
    Some(EndlessLoop::ResetCounter { test, counter: counter.clone(), value, reset_by })
}

/// Returns the values that `counter` may have at `test`, if they are a finite set.
fn list_counter_values(
    analyzer: &BackwardAnalyzer<'_>,
    choice: &Choice,
    test: usize,
    counter: &ReferencePath,
) -> Option<Vec<PartialValue>> {
    let environment = analyzer.types.get_test_environment(choice.id, test)?;
    // In JSONata `$count` may also be the built-in function, so it has no type there.
    let is_variable = counter.variable().is_some() && counter.steps.len() == 1;
    let language = if is_variable { Language::JsonPath } else { choice.language };
    environment.get_path_type_in(counter, language).list_values()
}

/// The path that `test` compares with a limit: a number above 1, or another path in an ordering.
/// A value that is compared with 0 or 1 may be a flag.
fn get_counter(test: &RuleNode) -> Option<&ReferencePath> {
    let is_limit = |value: &PartialValue| value.as_f64().is_some_and(|number| number > 1.0);
    match &test.kind {
        RuleNodeKind::Data(DataTest { variable, check }) => match check {
            Check::Literal(Domain::Numeric, _, value) => is_limit(value),
            Check::Path(Domain::Numeric, relation, _) => *relation != Relation::Equals,
            _ => false,
        }
        .then_some(&variable.address),
        RuleNodeKind::Jsonata(part)
            if let Syntax::Comparison(comparator, sides) = part.expression.syntax() =>
        {
            match sides.each_ref().map(Expression::syntax) {
                [Syntax::Read(counter), Syntax::Literal(value)]
                | [Syntax::Literal(value), Syntax::Read(counter)] => {
                    is_limit(value).then_some(counter)
                }
                [Syntax::Read(counter), _] => comparator.is_ordering().then_some(counter),
                _ => None,
            }
        }
        _ => None,
    }
}
