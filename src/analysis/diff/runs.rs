//! Searches for executions on which two versions of a machine diverge. Concolic execution reaches
//! the changed state and the reads after it; mutation of those executions finds the rest.

use super::choices::{Comparison, diff_choices};
use super::fields::list_distinct_errors;
use crate::analysis::concolic::{
    RouteGoal, Scenario, create_minimal_result, find_route, find_run_through_edge,
};
use crate::analysis::cover_runs::cover_from_start;
use crate::collections::HashSet;
use crate::definition::{ExcludedEdges, Machine, PathEdge, State, StateType, TransitionKind};
use crate::eval::ExpressionExecutor;
use crate::execution::{
    ComparisonStatus, End, OriginKind, Response, RunConfig, StateError, Step, Timeline, Tracer,
    Transition, compare_executions, run,
};
use crate::value::{Accessor, PartialValue, value};

/// The number of concolic searches that one comparison may start, and of those that may fail.
const MAX_SEARCHES: usize = 120;
const MAX_FAILED_SEARCHES: usize = 10;
/// The number of steps that one comparison may run outside those searches.
const MAX_STEPS: usize = 400_000;
/// What one run costs besides its steps.
const STEPS_PER_RUN: usize = 20;
const MAX_MUTATED_PATHS: usize = 40;
const MAX_COVERED_STATES: usize = 100;

/// The first transition in which two runs differ.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct RouteDivergence {
    /// `None` for the top-level `StartAt`.
    pub state: Option<String>,
    pub old: Transition,
    pub new: Transition,
}

/// A scenario, and the runs of both versions that confirm their divergence on it.
#[derive(Debug)]
pub struct DivergentExecution {
    pub scenario: Scenario,
    pub divergence: RouteDivergence,
    pub timelines: [Timeline; 2],
}

impl DivergentExecution {
    /// Whether neither version fails on the generated data at the divergence.
    pub(super) fn is_silent(&self) -> bool {
        let is_runtime_error = |transition: &Transition| matches!(transition, Transition::Fail(Some(error)) if error.starts_with("States."));
        !is_runtime_error(&self.divergence.old) && !is_runtime_error(&self.divergence.new)
    }
}

/// The input, or the result of one call of a state.
type Document<'s> = Option<(&'s str, usize)>;

pub(super) struct DivergenceSearch<'s> {
    machines: [&'s Machine; 2],
    blank: &'s Scenario,
    pub executor: &'s mut dyn ExpressionExecutor,
    step_count: usize,
    search_count: usize,
    failed_search_count: usize,
}

impl<'s> DivergenceSearch<'s> {
    pub(super) fn new(
        machines: [&'s Machine; 2],
        blank: &'s Scenario,
        executor: &'s mut dyn ExpressionExecutor,
    ) -> Self {
        Self { machines, blank, executor, step_count: 0, search_count: 0, failed_search_count: 0 }
    }

    pub(super) fn is_exhausted(&self) -> bool {
        self.step_count > MAX_STEPS
    }

    pub(super) fn run_machine(&mut self, machine: &Machine, scenario: &Scenario) -> Timeline {
        const MAX_LOOP_STEPS: usize = 1_500;
        let max_steps = machine.states.len() + MAX_LOOP_STEPS;
        let timeline =
            run(machine, &RunConfig { max_steps, ..scenario.plan.clone() }, self.executor);
        self.step_count += timeline.steps.len() + STEPS_PER_RUN;
        timeline
    }

    /// Runs both versions, and leaves `scenario` with a mock for each Task that they call.
    fn run_versions(&mut self, scenario: &mut Scenario) -> [Timeline; 2] {
        // `run` rejects a mock for a state that its version lacks.
        let machines = self.machines;
        let takes_mock = |name: &str| {
            machines.iter().all(|machine| {
                machine.state(name).is_some_and(|state| state.get_type().does_work())
            })
        };
        scenario.plan.mocks.states.retain(|name, _| takes_mock(name));
        let mut complete = scenario.clone();
        add_missing_mocks(&mut complete, machines[1], takes_mock);
        let timelines = machines.map(|machine| self.run_machine(machine, &complete));
        let steps = timelines.iter().flat_map(|timeline| &timeline.steps);
        let visited: HashSet<&str> = steps.map(|step| &*step.state).collect();
        complete.plan.mocks.states.retain(|name, _| visited.contains(name.as_str()));
        *scenario = complete;
        timelines
    }

    pub(super) fn confirm(&mut self, mut scenario: Scenario) -> Option<DivergentExecution> {
        let timelines = self.run_versions(&mut scenario);
        let divergence = find_divergence(&timelines[0], &timelines[1])?;
        Some(DivergentExecution { scenario, divergence, timelines })
    }

    /// Reduces the mock of each state that is called once to one response, if the divergence remains.
    pub(super) fn simplify_mocks(&mut self, execution: DivergentExecution) -> DivergentExecution {
        let mut scenario = execution.scenario.clone();
        for (name, mock) in &mut scenario.plan.mocks.states {
            let steps = execution.timelines.iter().flat_map(|timeline| &timeline.steps);
            let last_call =
                steps.filter(|step| *step.state == **name).filter_map(Step::last_call).max();
            if last_call == Some(0) {
                mock.otherwise = mock.response(0).cloned();
                mock.numbered.clear();
            }
        }
        self.confirm(scenario)
            .filter(|other| other.divergence == execution.divergence)
            .unwrap_or(execution)
    }

    /// The scenarios that cover the branches of `version`, or none for a large machine.
    pub(super) fn list_covering_scenarios(&mut self, version: usize) -> Vec<Scenario> {
        let machine = self.machines[version];
        if machine.states.len() > MAX_COVERED_STATES || self.is_exhausted() {
            return Vec::new();
        }
        let coverage = cover_from_start(machine, self.blank, None, self.executor);
        coverage.runs.into_iter().map(|run| run.scenario).collect()
    }

    /// Lists the routes that take each transition of `changed`, and then each of a `target`.
    pub(super) fn list_goals(&self, changed: Option<&str>, targets: &[&str]) -> Vec<Goal> {
        let mut goals = Vec::new();
        for (target, version) in targets.iter().flat_map(|target| [(target, 0), (target, 1)]) {
            let machine = self.machines[version];
            let Some(target) = machine.state(target) else { continue };
            let source = changed.and_then(|name| machine.state(name));
            let routes = match source.filter(|source| source.id != target.id) {
                Some(source) => list_routes_between(machine, source, target),
                None => vec![None],
            };
            for route in routes {
                let to_goal = |edge| Goal { version, route: route.clone(), edge };
                goals.extend(list_edges(target).into_iter().map(to_goal));
            }
            if goals.len() > MAX_SEARCHES {
                break;
            }
        }
        goals
    }

    /// Returns a scenario that meets `goal`, and if possible one that also keeps the other version
    /// from failing on the way.
    pub(super) fn reach_goal(&mut self, goal: &Goal) -> Vec<Scenario> {
        let [machine, other] =
            [goal.version, 1 - goal.version].map(|version| self.machines[version]);
        let Some(scenario) = self.search(machine, self.blank, goal.edge, goal.route.clone()) else {
            return Vec::new();
        };
        let mut scenarios = vec![scenario.clone()];
        let timeline = self.run_machine(other, &scenario);
        let has_crashed = matches!(timeline.end, End::Failed(_, Some(step))
            if timeline.steps[step].state_type != StateType::Fail);
        if let Some(state) = other.state(&machine[goal.edge.state].name).filter(|_| has_crashed) {
            let edges = list_edges(state).into_iter().take(2);
            scenarios.extend(edges.filter_map(|edge| self.search(other, &scenario, edge, None)));
        }
        scenarios
    }

    fn search(
        &mut self,
        machine: &Machine,
        start: &Scenario,
        edge: PathEdge,
        route: Option<Vec<PathEdge>>,
    ) -> Option<Scenario> {
        if self.search_count == MAX_SEARCHES || self.failed_search_count == MAX_FAILED_SEARCHES {
            return None;
        }
        // The search leaves an unknown result alone, which no complete run could reproduce.
        let mut start = start.clone();
        start.plan.mocks.states.retain(|name, _| machine.state(name).is_some());
        add_missing_mocks(&mut start, machine, |_| true);
        let goal = RouteGoal::TakeAndEnd;
        let found = find_run_through_edge(machine, &start, edge, route, goal, self.executor);
        self.search_count += 1;
        self.failed_search_count += usize::from(found.is_err());
        Some(found.ok()?.scenario)
    }

    /// Variants of `base` in which the Choice `name` reads values on which its two versions differ.
    pub(super) fn inject_examples(&mut self, base: &Scenario, name: &str) -> Vec<Scenario> {
        let [Some(old), Some(new)] = self.machines.map(|machine| machine.choice(name)) else {
            return Vec::new();
        };
        let mut base = base.clone();
        let [timeline, _] = self.run_versions(&mut base);
        let visit = timeline.visits().find(|step| &*timeline.steps[*step].state == name);
        let (Some(visit), Comparison::Different(examples)) =
            (visit, diff_choices(old, new, &base.plan.given, self.executor))
        else {
            return Vec::new();
        };
        let mut tracer = Tracer::new(self.machines[0], &timeline, self.executor);
        let mut scenarios = vec![base; examples.len()];
        for address in old.reads().chain(new.reads()) {
            let origin = tracer.follow(visit, &address);
            let step = origin.step.map(|step| &timeline.steps[step]);
            let document = match (&origin.kind, step) {
                (OriginKind::Input, _) => None,
                (OriginKind::Result, Some(step)) if let Some(call) = step.last_call() => {
                    Some((&*step.state, call))
                }
                _ => continue,
            };
            let path = origin.from.map_or_default(|from| from.steps);
            for (scenario, example) in scenarios.iter_mut().zip(&examples) {
                set_value(scenario, document, &path, example.at(&address));
            }
        }
        scenarios
    }

    /// Variants of `base` in which the state `name`, or a Task inside it, throws each distinct
    /// error: always, or for as many calls as a retrier allows.
    pub(super) fn inject_errors(&self, base: &Scenario, name: &str) -> Vec<Scenario> {
        let states: Vec<&State> =
            self.machines.iter().filter_map(|machine| machine.state(name)).collect();
        let Some(state) = states.last().filter(|state| state.get_type().does_work()) else {
            return Vec::new();
        };
        let attempts = states
            .iter()
            .flat_map(|state| &state.retriers)
            .filter_map(|retrier| retrier.max_attempts.get().ok());
        let mut counts: Vec<usize> = attempts.map(|count| count.min(1_000) as usize).collect();
        counts.extend([1, usize::MAX]);
        counts.retain(|count| *count > 0);
        counts.sort_unstable();
        counts.dedup();
        let mut scenarios = Vec::new();
        for error in list_distinct_errors(&states) {
            let throw = Response::Throw(StateError::new(Some(error), Some("example")));
            for &count in &counts {
                let mut scenario = base.clone();
                let mock = scenario.plan.mocks.states.entry(name.to_owned()).or_default();
                let mut success =
                    mock.numbered.iter().map(|(_, response)| response).chain(&mock.otherwise);
                let success =
                    success.find(|response| matches!(response, Response::Return(_))).cloned();
                let success =
                    success.unwrap_or_else(|| Response::returning(&create_minimal_result(state)));
                (mock.numbered, mock.otherwise) = match count {
                    usize::MAX => (Vec::new(), Some(throw.clone())),
                    _ => (vec![(0..=count - 1, throw.clone())], Some(success)),
                };
                scenarios.push(scenario);
            }
        }
        scenarios
    }

    /// Variants of `base` in which one value of the input or a result is absent or replaced.
    pub(super) fn mutate_values(&mut self, base: &Scenario) -> Vec<Scenario> {
        let mut base = base.clone();
        self.run_versions(&mut base);
        let replacements =
            [value!("other"), value!(2), value!({}), value!([]), value!(null), value!(true)];
        let results = base.plan.mocks.states.keys().map(|name| Some((name.as_str(), 0)));
        let mut scenarios = Vec::new();
        for document in [None].into_iter().chain(results) {
            let Some(content) = get_document(&base, document) else { continue };
            let task = document.and_then(|(name, _)| self.machines[1].state(name)?.task());
            let wrapper = task
                .map(|task| task.integration)
                .filter(|integration| integration.example() != value!({}));
            for path in list_paths(&content) {
                // An integration's own members are always present, with their own types.
                let is_required = wrapper.is_some_and(|integration| {
                    path.is_empty() || integration.has(&path) == Some(true)
                });
                let is_payload = matches!(&path[..], [Accessor::Key(key)]
                    if wrapper.and_then(|integration| integration.payload()).is_some_and(|payload| payload.name == key));
                let removal = (!is_required && !path.is_empty()).then_some(None);
                let values = replacements.iter().filter(|_| !is_required || is_payload);
                for value in removal.into_iter().chain(values.cloned().map(Some)) {
                    let mut scenario = base.clone();
                    set_value(&mut scenario, document, &path, value);
                    scenarios.push(scenario);
                }
            }
            if scenarios.len() > MAX_MUTATED_PATHS * replacements.len() {
                break;
            }
        }
        scenarios
    }
}

/// A transition to take in one version, and the route to try first.
pub(super) struct Goal {
    version: usize,
    route: Option<Vec<PathEdge>>,
    edge: PathEdge,
}

/// `None` unless the runs differ in a state that they visit or in how they end.
pub(super) fn find_divergence(old: &Timeline, new: &Timeline) -> Option<RouteDivergence> {
    let ComparisonStatus::Changed(found) = compare_executions(old, new).status else { return None };
    let is_decided = [old, new].iter().all(|run| !matches!(run.end, End::Undecided(..)));
    let is_certain = |transition: &Transition| {
        is_decided || transition.name().is_some() || *transition == Transition::End
    };
    let [old_error, new_error] = [old, new].map(|run| match &run.end {
        End::Failed(error, _) => Some(error.name()),
        _ => None,
    });
    let [old_states, new_states] = [old, new].map(|run| run.steps.iter().map(|step| &step.state));
    let is_visible = (is_decided && old_error != new_error) || old_states.ne(new_states);
    (is_visible && is_certain(&found.old) && is_certain(&found.new)).then(|| RouteDivergence {
        state: found.step.map(|step| new.steps[step].state.to_string()),
        old: found.old,
        new: found.new,
    })
}

/// Gives the least result of its integration to each call that has no mock.
fn add_missing_mocks(
    scenario: &mut Scenario,
    machine: &Machine,
    is_included: impl Fn(&str) -> bool,
) {
    for state in machine.states.iter().filter(|state| is_included(&state.name)) {
        if state.task().is_some() || state.map().is_some_and(|map| map.has_reader) {
            let mock = scenario.plan.mocks.states.entry(state.name.to_string()).or_default();
            mock.otherwise
                .get_or_insert_with(|| Response::returning(&create_minimal_result(state)));
        }
    }
}

/// The transitions of `state`, and the entry into its first lane.
fn list_edges(state: &State) -> Vec<PathEdge> {
    let ways = state.flows().map(|(transition, _)| Some(transition));
    let entry = state.map().map(|_| None);
    ways.chain(entry).map(|transition| PathEdge { state: state.id, transition }).collect()
}

/// For each transition of `source` that leads to `target`, the shortest route that takes it.
fn list_routes_between(
    machine: &Machine,
    source: &State,
    target: &State,
) -> Vec<Option<Vec<PathEdge>>> {
    let none_excluded = ExcludedEdges::new();
    let Some(prefix) = find_route(machine, source.id, &none_excluded) else { return Vec::new() };
    let find_suffix = |start| {
        machine.control_flow().find_shortest_path(start, |state| state == target.id, &none_excluded)
    };
    let lanes = source.inner_graphs().iter().map(|graph| (None, machine.graphs[*graph].first()));
    let edges = source.edges.iter().map(|edge| (Some(edge.transition), edge.target));
    let to_route = |(transition, start): (_, Option<_>)| {
        Some(
            [&prefix[..], &[PathEdge { state: source.id, transition }], &find_suffix(start?)?]
                .concat(),
        )
    };
    let mut routes: Vec<_> = lanes.chain(edges).filter_map(to_route).map(Some).collect();
    // The output of a lane reaches the states after its Map or Parallel.
    if routes.is_empty() && source.graph != 0 {
        let get_successor = |parent: &State| parent.edge(TransitionKind::Next)?.target;
        let suffix = machine
            .iter_enclosing_states(source.id)
            .find_map(|enclosing| find_suffix(get_successor(enclosing)?));
        let edge = list_edges(source).into_iter().take(1);
        routes.push(suffix.map(|suffix| prefix.into_iter().chain(edge).chain(suffix).collect()));
    }
    routes
}

/// The paths in `document`, deepest first.
fn list_paths(document: &PartialValue) -> Vec<Vec<Accessor>> {
    let mut paths = vec![(Vec::new(), document)];
    let mut index = 0;
    while let Some((path, value)) =
        paths.get(index).filter(|_| paths.len() < MAX_MUTATED_PATHS).cloned()
    {
        paths.extend(value.children().map(|(step, child)| ([&path[..], &[step]].concat(), child)));
        index += 1;
    }
    paths.into_iter().take(MAX_MUTATED_PATHS).map(|(path, _)| path).rev().collect()
}

fn get_document(scenario: &Scenario, document: Document<'_>) -> Option<PartialValue> {
    let Some((state, call)) = document else { return Some(scenario.input()) };
    match scenario.plan.mocks.states.get(state)?.response(call)? {
        Response::Return(result) => result.data(),
        Response::Throw(_) => None,
    }
}

fn set_value(
    scenario: &mut Scenario,
    document: Document<'_>,
    path: &[Accessor],
    value: Option<PartialValue>,
) {
    let Some(mut content) = get_document(scenario, document) else { return };
    content.put(path, value);
    match document {
        Some((state, call)) => scenario.plan.mocks.set(state, call, Response::returning(&content)),
        None => scenario.plan.given.input = content,
    }
}
