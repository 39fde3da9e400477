//! Backward symbolic execution: refutes every path to a transition, one at a time.
//!
//! A value that a state computes or receives is unconstrained, so the path condition
//! over-approximates the executions along the path.

use super::Prover;
use crate::analysis::dataflow::{BackwardAnalyzer, Transfer};
use crate::analysis::solver::{Locations, Solver, SolverBudget};
use crate::analysis::types::Type;
use crate::definition::{
    Argument, BranchId, Choice, Computation, Field, PathEdge, Source, State, StateId,
    TransitionKind,
};
use crate::eval::Environment;
use crate::eval::ExpressionExecutor;
use crate::value::{Accessor, Language, PartialValue, ReferencePath, Root};

const MAX_SOLVER_CALLS: usize = 100;
const MAX_TRANSITIONS: usize = 1_000;

/// A value that the path condition mentions.
#[derive(Clone)]
struct Symbol {
    /// Its address on entry to the state at `depth`.
    address: ReferencePath,
    /// An index into [`PathSuffix::states`]. Earlier states no longer affect a symbol whose depth
    /// is not the last index.
    depth: usize,
    constraints: Vec<Constraint>,
}

#[derive(Clone)]
enum Constraint {
    Present,
    Absent,
    Equal(PartialValue),
}

/// A Choice on the path, with the index of the symbol for each address that its rules read.
#[derive(Clone)]
struct BranchCondition<'m> {
    choice: &'m Choice,
    exit: BranchId,
    symbols: Vec<(ReferencePath, usize)>,
}

/// The last transitions of a path, with the condition under which they are all taken.
#[derive(Clone)]
struct PathSuffix<'m> {
    /// From the goal backward.
    states: Vec<StateId>,
    /// The two languages resolve one address differently, so only reads in this one are modelled.
    language: Language,
    symbols: Vec<Symbol>,
    branches: Vec<BranchCondition<'m>>,
}

impl Prover<'_> {
    /// Returns true only if every path to `goal` is infeasible. A feasible suffix that reaches
    /// `StartAt` or closes a loop, or an exhausted budget, gives false.
    pub(super) fn refute_all_paths(
        &mut self,
        goal: PathEdge,
        executor: &mut dyn ExpressionExecutor,
    ) -> bool {
        let machine = self.analyzer.machine;
        let empty = PathSuffix {
            states: Vec::new(),
            language: machine[goal.state].flow.language,
            symbols: Vec::new(),
            branches: Vec::new(),
        };
        let mut pending = vec![(goal, empty)];
        let mut solver_calls = 0;
        for _ in 0..MAX_TRANSITIONS {
            let Some((edge, mut path)) = pending.pop() else { return true };
            let state = &machine[edge.state];
            let is_unreachable =
                self.reachable.as_ref().is_some_and(|all| !all.contains(&state.id));
            if is_unreachable || self.prove_locally(edge, executor).is_some() {
                continue;
            }
            if state.is_adjustable || solver_calls == MAX_SOLVER_CALLS {
                return false;
            }
            let closes_loop = path.states.contains(&state.id);
            let constraint_count = path.count_constraints();
            path.prepend(&self.analyzer, state, edge.transition);
            if path.count_constraints() > constraint_count {
                solver_calls += 1;
                if path.is_infeasible(self.given, executor) {
                    continue;
                }
            }
            if closes_loop || machine.get_start_state() == Some(state.id) {
                return false;
            }
            let incoming = machine.control_flow().incoming_edges(state.id);
            pending.extend(incoming.map(|edge| (edge, path.clone())));
        }
        false
    }
}

impl<'m> PathSuffix<'m> {
    fn count_constraints(&self) -> usize {
        self.branches.len()
            + self.symbols.iter().map(|symbol| symbol.constraints.len()).sum::<usize>()
    }

    /// Extends the path backward through `state`. With no `transition`, the path enters a branch or an
    /// iteration of `state`, and no symbol is traced further.
    fn prepend(
        &mut self,
        analyzer: &BackwardAnalyzer<'m>,
        state: &'m State,
        transition: Option<TransitionKind>,
    ) {
        let depth = self.states.len();
        self.states.push(state.id);
        let Some(transition) = transition else { return };
        for symbol in self.symbols.iter_mut().filter(|symbol| symbol.depth + 1 == depth) {
            symbol.trace_back(analyzer, state, transition, self.language);
        }
        if state.flow.language != self.language {
            return;
        }
        for address in list_required_paths(state, transition) {
            self.symbols.push(Symbol { address, depth, constraints: vec![Constraint::Present] });
        }
        if let Some((choice, exit)) = state.choice().zip(transition.exit()) {
            self.add_branch_condition(choice, exit, depth);
        }
    }

    /// Leaves out a Choice whose result depends on more than the values at its addresses.
    fn add_branch_condition(&mut self, choice: &'m Choice, exit: BranchId, depth: usize) {
        let locate = |read: &ReferencePath| {
            let address = choice.locate(read).filter(|_| !read.steps.is_empty())?;
            Some((read.clone(), address))
        };
        let reads: Option<Vec<_>> = choice.rule_reads().into_iter().map(locate).collect();
        let Some(reads) = reads.filter(|_| choice.is_pure() && !choice.has_placeholder_text) else {
            return;
        };
        let mut symbols = Vec::new();
        for (read, address) in reads {
            symbols.push((read, self.symbols.len()));
            self.symbols.push(Symbol { address, depth, constraints: Vec::new() });
        }
        self.branches.push(BranchCondition { choice, exit, symbols });
    }

    fn is_infeasible(&self, given: &Environment, executor: &mut dyn ExpressionExecutor) -> bool {
        if self.branches.is_empty() {
            return false;
        }
        let choices: Vec<&Choice> = self.branches.iter().map(|branch| branch.choice).collect();
        let locate_reads = |branch: &BranchCondition<'_>| -> Locations {
            let locate = |(read, index): &(ReferencePath, usize)| {
                (read.clone(), self.symbols[*index].to_solver_address())
            };
            branch.symbols.iter().map(locate).collect()
        };
        let locations = self.branches.iter().map(locate_reads).collect();
        let constraints: Vec<(ReferencePath, &Constraint)> = self
            .symbols
            .iter()
            .flat_map(|symbol| {
                symbol.constraints.iter().map(|constraint| (symbol.to_solver_address(), constraint))
            })
            .collect();
        // The solver has a variable only for an address with a test or a constant.
        let constants: Vec<(ReferencePath, PartialValue)> = constraints
            .iter()
            .map(|(address, constraint)| match constraint {
                Constraint::Equal(value) => (address.clone(), value.clone()),
                Constraint::Present | Constraint::Absent => (address.clone(), PartialValue::Null),
            })
            .collect();
        let blank = given.blank();
        let mut solver = Solver::new_joint(
            &choices,
            locations,
            &constants,
            &blank,
            executor,
            SolverBudget::RULE,
        );
        let mut goal = Vec::new();
        for (address, constraint) in &constraints {
            goal.extend(solver.encode_assumption(address, |value| constraint.admits(value)));
        }
        for (flow, branch) in solver.flows.iter().zip(&self.branches) {
            goal.extend(flow.list_selection_conditions(branch.choice, branch.exit));
        }
        solver.is_possible(&goal) == Some(false)
    }
}

impl Symbol {
    /// Moves the symbol from the output of `state` to its input if the state only copies it, and
    /// constrains it if the state sets it to a scalar or omits it.
    fn trace_back(
        &mut self,
        analyzer: &BackwardAnalyzer<'_>,
        state: &State,
        transition: TransitionKind,
        language: Language,
    ) {
        let flow = state.flow_of(transition);
        let leads = match analyzer.transfer(state, transition, &self.address) {
            Transfer::Preserved => return self.depth += 1,
            Transfer::Opaque => return,
            Transfer::Sources(sources) => sources,
        };
        let [lead] = &leads[..] else { return };
        // A JSONata path maps over arrays, so it is more than a copy.
        let is_json_path = language == Language::JsonPath && flow.language == language;
        match &lead.source {
            _ if !lead.conditions.is_empty() => {}
            Source::Read(source)
                if matches!(source.root, Root::Input | Root::Variables)
                    && (is_json_path || (lead.field.is_none() && *source == self.address))
                    && has_only_keys(source) =>
            {
                self.address = source.clone();
                self.depth += 1;
            }
            Source::Literal(value) if !value.is_array() && !value.is_object() => {
                self.constraints.push(Constraint::Equal(value.clone()))
            }
            Source::Missing if is_json_path => self.constraints.push(Constraint::Absent),
            _ => {}
        }
    }

    /// Returns its address in the solver's document, which has one member for each depth and root.
    fn to_solver_address(&self) -> ReferencePath {
        let key = format!("{} {}", self.depth, self.address.root.name());
        ReferencePath::new(Root::Input, &[Accessor::Key(key.into())]).join(&self.address.steps)
    }
}

impl Constraint {
    fn admits(&self, value: Option<&PartialValue>) -> bool {
        match self {
            Self::Present => value.is_some(),
            Self::Absent => value.is_none(),
            Self::Equal(expected) => Type::from_value(expected).admits(value),
        }
    }
}

fn has_only_keys(address: &ReferencePath) -> bool {
    address.steps.iter().all(|step| step.key().is_some())
}

/// Returns the input paths in `InputPath` and `Parameters`, without which `state` fails instead of
/// leaving by `transition`.
fn list_required_paths(state: &State, transition: TransitionKind) -> Vec<ReferencePath> {
    if matches!(transition, TransitionKind::Catch(_)) || state.map().is_some() {
        return Vec::new();
    }
    let flow = &state.flow;
    let parameters = flow.templates().filter(|(field, _)| *field == Field::Parameters);
    let in_parameters =
        parameters.flat_map(|(_, template)| template.computed()).filter_map(|computed| {
            match &computed.source {
                Computation::JsonPath(_, Argument::Path(path)) if path.query.is_empty() => {
                    flow.locate(&path.address)
                }
                _ => None,
            }
        });
    in_parameters
        .chain(flow.locate(&ReferencePath::root(Root::Input)))
        .filter(|address| {
            address.root == Root::Input && !address.steps.is_empty() && has_only_keys(address)
        })
        .collect()
}
