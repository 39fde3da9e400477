//! Encodes the control flow of a Choice state: which tests are evaluated, and which branch is
//! taken.

use super::circuit::{Circuit, Lit};
use super::table::Formula;
use crate::analysis::atom::Atom;
use crate::definition::{BranchId, Choice, Connective, Filter, RuleNodeKind};
use crate::ids::RuleId;

/// The atoms of one state, or the formula of each.
pub(crate) struct StateAtoms<T> {
    pub input_path: Option<T>,
    pub output_path: Option<T>,
    /// One for each test that is neither a group nor a constant.
    pub tests: Vec<Option<T>>,
    /// For each rule, then for the Default.
    pub effects: Vec<Vec<T>>,
}

impl<'c> StateAtoms<Atom<'c>> {
    pub(crate) fn from_rules(choice: &'c Choice) -> Self {
        let tests = (0..choice.tests.len()).map(|test| Atom::from_test(choice, test)).collect();
        Self {
            input_path: None,
            output_path: None,
            tests,
            effects: (0..=choice.rules.len()).map(|_| Vec::new()).collect(),
        }
    }

    pub(crate) fn from_choice(choice: &'c Choice) -> Self {
        let of_filter = |filter: &Filter| {
            filter
                .path()
                .filter(|path| !path.finds_a_list())
                .map(|path| Atom::from_path(&path.address, false))
        };
        let of_branch = |exit| {
            choice
                .branch(exit)
                .map(|branch| branch.computed())
                .unwrap_or_default()
                .into_iter()
                .map(Atom::from_effect)
                .collect()
        };
        Self {
            input_path: of_filter(&choice.flow.input_path),
            output_path: of_filter(&choice.flow.output_path),
            effects: choice.outcomes().map(of_branch).collect(),
            ..Self::from_rules(choice)
        }
    }
}

impl<T> StateAtoms<T> {
    /// The second argument of `convert` is whether the atom reads the input from before
    /// `InputPath`.
    pub(crate) fn map<U>(self, mut convert: impl FnMut(T, bool) -> U) -> StateAtoms<U> {
        StateAtoms {
            input_path: self.input_path.map(|atom| convert(atom, true)),
            tests: self
                .tests
                .into_iter()
                .map(|test| test.map(|atom| convert(atom, false)))
                .collect(),
            effects: self
                .effects
                .into_iter()
                .map(|branch| branch.into_iter().map(|atom| convert(atom, false)).collect())
                .collect(),
            output_path: self.output_path.map(|atom| convert(atom, false)),
        }
    }
}

/// The formulas for the results of one state's tests, in AWS's evaluation order.
pub(crate) struct Flow {
    pub tests: Vec<Formula>,
    /// `InputPath` succeeds.
    pub starts: Lit,
    /// For each rule, then for the Default: no earlier rule matched or failed.
    reached: Vec<Lit>,
    /// For each rule, then for the Default: the result of `Output`, `Assign` and `OutputPath`.
    effects: Vec<Formula>,
}

impl Flow {
    pub(crate) fn new(choice: &Choice, atoms: StateAtoms<Formula>, circuit: &mut Circuit) -> Self {
        let constant = |holds: bool| {
            Formula::from_parts(
                [holds, !holds, false, false].map(|part| circuit.get_constant(part)),
            )
        };
        let yes = constant(true);
        let no = constant(false);
        let mut tests = vec![no; choice.tests.len()];
        for (position, test) in choice.tests.iter().enumerate().rev() {
            tests[position] = match (test.connective(), atoms.tests[position]) {
                (Some(connective), _) => encode_group(
                    connective,
                    choice.members(position).map(|member| tests[member]),
                    circuit,
                ),
                (None, Some(formula)) => formula,
                (None, None) => {
                    if matches!(test.kind, RuleNodeKind::Constant(true)) {
                        yes
                    } else {
                        no
                    }
                }
            };
        }
        let starts = atoms.input_path.map_or(circuit.always, |formula| formula.yes);
        let mut reached = vec![starts];
        for (index, rule) in choice.rules.iter_enumerated() {
            // A whole condition that is undefined fails the state.
            let whole = &mut tests[rule.test];
            *whole = Formula {
                fails: circuit.any([whole.fails, whole.nothing]),
                nothing: !circuit.always,
                ..*whole
            };
            reached.push(circuit.all([reached[index.index()], whole.no]));
        }
        let effects = atoms.effects.into_iter().map(|branch| {
            encode_group(Connective::And, branch.into_iter().chain(atoms.output_path), circuit)
        });
        Self { tests, starts, reached, effects: effects.collect() }
    }

    fn get_branch_index(&self, exit: BranchId) -> usize {
        exit.rule().map_or(self.reached.len() - 1, RuleId::index)
    }

    /// Lists the conditions under which the rules select `exit`. A missing Default is selected if
    /// no rule matches.
    pub(crate) fn list_selection_conditions(&self, choice: &Choice, exit: BranchId) -> Vec<Lit> {
        [self.reached[self.get_branch_index(exit)]]
            .into_iter()
            .chain(exit.rule().map(|rule| self.tests[choice.rules[rule].test].yes))
            .collect()
    }

    /// Encodes that the state takes `exit` without failing.
    pub(crate) fn encode_taken(
        &self,
        choice: &Choice,
        exit: BranchId,
        circuit: &mut Circuit,
    ) -> Lit {
        let exists = circuit.get_constant(choice.branch(exit).is_some());
        circuit.all(
            self.list_selection_conditions(choice, exit)
                .into_iter()
                .chain([self.effects[self.get_branch_index(exit)].yes, exists]),
        )
    }

    pub(crate) fn encode_failure(&self, choice: &Choice, circuit: &mut Circuit) -> Lit {
        let mut cases = vec![!self.starts];
        for (index, rule) in choice.rules.iter_enumerated() {
            cases.push(circuit.all([self.reached[index.index()], self.tests[rule.test].fails]));
        }
        for exit in choice.outcomes() {
            let effects_fail = if choice.branch(exit).is_some() {
                self.effects[self.get_branch_index(exit)].fails
            } else {
                circuit.always
            };
            cases.push(circuit.all(
                self.list_selection_conditions(choice, exit).into_iter().chain([effects_fail]),
            ));
        }
        circuit.any(cases)
    }

    /// Lists the conditions under which AWS evaluates `test`.
    pub(crate) fn list_evaluation_conditions(
        &self,
        choice: &Choice,
        test: usize,
        circuit: &mut Circuit,
    ) -> Vec<Lit> {
        let mut conditions = vec![self.reached[choice.tests[test].rule.index()]];
        for group in choice.ancestors(test) {
            let connective = choice.tests[group].connective().unwrap_or(Connective::Not);
            let earlier =
                choice.members(group).take_while(|&member| choice.tests[member].end <= test);
            conditions.extend(
                earlier.map(|member| encode_continuation(connective, self.tests[member], circuit)),
            );
        }
        conditions
    }
}

/// Encodes that `member` does not short-circuit its group.
fn encode_continuation(connective: Connective, member: Formula, circuit: &mut Circuit) -> Lit {
    if connective == Connective::And {
        member.yes
    } else {
        circuit.any([member.no, member.nothing])
    }
}

fn encode_group(
    connective: Connective,
    members: impl Iterator<Item = Formula>,
    circuit: &mut Circuit,
) -> Formula {
    let mut reached = circuit.always;
    let mut settled = Vec::new();
    let mut fails = Vec::new();
    for member in members {
        let settles = match connective {
            Connective::Not => return Formula { yes: member.no, no: member.yes, ..member },
            Connective::And => encode_continuation(Connective::Or, member, circuit),
            Connective::Or => member.yes,
        };
        settled.push(circuit.all([reached, settles]));
        fails.push(circuit.all([reached, member.fails]));
        let continues = encode_continuation(connective, member, circuit);
        reached = circuit.all([reached, continues]);
    }
    let settled = circuit.any(settled);
    let (yes, no) =
        if connective == Connective::And { (reached, settled) } else { (settled, reached) };
    Formula { yes, no, nothing: !circuit.always, fails: circuit.any(fails) }
}
