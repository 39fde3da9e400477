//! Encodes an atom as a truth table over the candidates. The real evaluator computes each row, so
//! the solver does not duplicate the semantics of the operators.

use super::candidate::{Candidate, ContainerShape};
use super::circuit::{Circuit, Lit};
use super::path_variables::{PathVariable, PathVariables};
use super::usage::Usage;
use crate::analysis::atom::{Atom, Subject};
use crate::analysis::constraint::{Constraint, ValueType};
use crate::definition::{Choice, Computation, RuleNodeKind};
use crate::eval;
use crate::eval::{ConditionResult, Environment, EvalError, ExpressionExecutor, compare_utf16};
use crate::value::{Limit, PartialValue, Root, UnknownReason};

/// The limit on the rows of one atom's table. Most rows of a covered atom reuse an earlier result.
const MAX_COVERED_ROWS: usize = 4_000_000;
const MAX_UNCOVERED_ROWS: usize = 3_000;

/// At most one of these holds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Formula {
    pub yes: Lit,
    pub no: Lit,
    /// JSONata's undefined.
    pub nothing: Lit,
    pub fails: Lit,
}

/// A position in [`Formula::parts`].
type Part = usize;

impl Formula {
    pub(crate) fn from_parts([yes, no, nothing, fails]: [Lit; 4]) -> Self {
        Self { yes, no, nothing, fails }
    }

    pub(crate) fn parts(self) -> [Lit; 4] {
        [self.yes, self.no, self.nothing, self.fails]
    }
}

fn get_part(answer: &ConditionResult) -> Option<Part> {
    match answer {
        ConditionResult::True => Some(0),
        ConditionResult::False => Some(1),
        ConditionResult::Nothing => Some(2),
        ConditionResult::Stop(EvalError::Fails(_)) => Some(3),
        ConditionResult::Stop(EvalError::Unknown(_)) => None,
    }
}

/// Builds a test's formula from its answer on each candidate.
pub(super) struct Tabulator<'t> {
    pub choice: &'t Choice,
    pub atom: &'t Atom<'t>,
    /// The index of the variable for each path that `atom` reads.
    pub located: &'t [usize],
    pub variables: &'t PathVariables,
    pub environment: &'t Environment,
    pub executor: &'t mut dyn ExpressionExecutor,
    /// The remaining budget for evaluating atoms that are not covered.
    pub trials: &'t mut u64,
}

impl Tabulator<'_> {
    /// Returns the formula, and whether it has a row for every combination of candidates. Returns
    /// `None` if a result is unknown.
    pub(super) fn build_formula(&mut self, circuit: &mut Circuit) -> Option<(Formula, bool)> {
        let all = &self.variables.all;
        let rows = self
            .located
            .iter()
            .map(|&index| all[index].candidates.len())
            .fold(1, usize::saturating_mul);
        let is_whole = self.located.len() <= 2
            && rows <= if self.atom.is_covered { MAX_COVERED_ROWS } else { MAX_UNCOVERED_ROWS };
        let pivots = Usage::from_constraints(
            self.atom.reads.last().map_or(&[], |(_, constraints)| constraints),
        );
        let parts = match *self.located {
            [only] if is_whole => {
                self.tabulate_row(&all[only], &pivots, circuit, |candidate| vec![candidate])?
            }
            [left, right] if is_whole && left == right => {
                self.tabulate_row(&all[left], &pivots, circuit, |candidate| vec![candidate; 2])?
            }
            [left, right] if is_whole => {
                self.tabulate_pairs(&all[left], &all[right], &pivots, circuit)?
            }
            _ => self.tabulate_samples(circuit)?,
        };
        Some((Formula::from_parts(self.with_lists_hidden(parts, circuit)?), is_whole))
    }

    /// Tabulates the results for all candidates of `variable`. Adjacent candidates that `pivots`
    /// cannot distinguish share one evaluation.
    fn tabulate_row<'c>(
        &mut self,
        variable: &'c PathVariable,
        pivots: &Usage,
        circuit: &mut Circuit,
        values: impl Fn(&'c Candidate) -> Vec<&'c Candidate>,
    ) -> Option<[Lit; 4]> {
        let mut runs: [Vec<Lit>; 4] = Default::default();
        let (mut open, mut last_class): (Option<(usize, Part)>, _) = (None, None);
        for (position, candidate) in variable.candidates.iter().enumerate() {
            let class = classify_candidate(
                candidate,
                self.atom.reads.last().map_or(&[], |(_, constraints)| constraints),
                pivots,
            )
            .filter(|_| self.atom.is_covered);
            if class.is_some() && class == last_class {
                continue;
            }
            last_class = class;
            let part = self.evaluate_atom(&values(candidate))?;
            if let Some((start, closed)) = open.take_if(|(_, open_part)| *open_part != part) {
                runs[closed].push(variable.encode_range(circuit, start..position));
            }
            open.get_or_insert((position, part));
        }
        let (start, part) = open?;
        runs[part].push(variable.encode_range(circuit, start..variable.candidates.len()));
        Some(runs.map(|runs| circuit.any(runs)))
    }

    fn tabulate_pairs(
        &mut self,
        left: &PathVariable,
        right: &PathVariable,
        pivots: &Usage,
        circuit: &mut Circuit,
    ) -> Option<[Lit; 4]> {
        let mut cells: [Vec<Lit>; 4] = Default::default();
        for (position, fixed) in left.candidates.iter().enumerate() {
            let mut pivots = pivots.clone();
            fixed
                .get_observed_value(&self.atom.reads[0].1)
                .inspect(|value| pivots.add_constant(value));
            let picked = left.encode_range(circuit, position..position + 1);
            for (part, holds) in self
                .tabulate_row(right, &pivots.into_sorted(), circuit, |candidate| {
                    vec![fixed, candidate]
                })?
                .into_iter()
                .enumerate()
            {
                cells[part].push(circuit.all([picked, holds]));
            }
        }
        Some(cells.map(|cells| circuit.any(cells)))
    }

    /// Tabulates an atom that reads many paths, on samples: the current values, the absent ones
    /// replaced by each type, and each variable varied alone.
    fn tabulate_samples(&mut self, circuit: &mut Circuit) -> Option<[Lit; 4]> {
        let variables: Vec<&PathVariable> =
            self.located.iter().map(|&index| &self.variables.all[index]).collect();
        let filled = |variable: &PathVariable, kind: Option<ValueType>| {
            let current = variable
                .find_current_index()
                .filter(|&current| kind.is_none() || variable.candidates[current].value.is_some());
            let kind = if variable.children.is_empty() { kind } else { Some(ValueType::Object) };
            let fitting = variable.candidates.iter().enumerate().filter(|(_, candidate)| {
                candidate.value.as_ref().map(ValueType::from_value) == kind
            });
            current
                .or(fitting
                    .max_by_key(|(_, candidate)| std::cmp::Reverse(candidate.cost))
                    .map(|(position, _)| position))
                .unwrap_or_default()
        };
        let fills = [None, Some(ValueType::String), Some(ValueType::Number), Some(ValueType::List)];
        let bases: Vec<Vec<usize>> = fills
            .iter()
            .map(|kind| variables.iter().map(|variable| filled(variable, *kind)).collect())
            .collect();
        let variations = bases.iter().flat_map(|base| {
            let alternatives = variables.iter().enumerate().flat_map(|(slot, variable)| {
                (0..variable.candidates.len()).map(move |other| (slot, other))
            });
            alternatives
                .take(MAX_UNCOVERED_ROWS / 10)
                .map(|(slot, other)| [&base[..slot], &[other], &base[slot + 1..]].concat())
        });
        let mut cells: [Vec<Lit>; 4] = Default::default();
        for picks in bases.iter().cloned().chain(variations) {
            let part = self.evaluate_atom(
                &variables
                    .iter()
                    .zip(&picks)
                    .map(|(variable, &pick)| &variable.candidates[pick])
                    .collect::<Vec<_>>(),
            )?;
            let picked: Vec<Lit> = variables
                .iter()
                .zip(picks)
                .map(|(variable, pick)| variable.encode_range(circuit, pick..pick + 1))
                .collect();
            cells[part].push(circuit.all(picked));
        }
        Some(cells.map(|cells| circuit.any(cells)))
    }

    /// JSONPath sees no member inside a list.
    fn with_lists_hidden(&mut self, parts: [Lit; 4], circuit: &mut Circuit) -> Option<[Lit; 4]> {
        let ancestors = self
            .located
            .iter()
            .flat_map(|&index| self.variables.iter_with_ancestors(index).skip(1))
            .filter(|variable| variable.in_jsonata);
        let ancestors = ancestors.filter(|_| !self.atom.is_jsonata);
        let in_list: Vec<Lit> = ancestors
            .map(|variable| {
                variable.encode_predicate(circuit, |candidate| {
                    matches!(candidate.holds, ContainerShape::MembersInList(_))
                })
            })
            .collect();
        if in_list.is_empty() {
            return Some(parts);
        }
        let hidden = circuit.any(in_list);
        let when_absent = self
            .evaluate_atom(&vec![&Candidate::new(None, &Usage::default()); self.located.len()])?;
        Some(std::array::from_fn(|part| {
            if part == when_absent {
                circuit.any([parts[part], hidden])
            } else {
                circuit.all([parts[part], !hidden])
            }
        }))
    }

    fn evaluate_atom(&mut self, picks: &[&Candidate]) -> Option<Part> {
        if !self.atom.is_covered {
            *self.trials = self.trials.checked_sub(get_trial_cost(self.choice, self.atom))?;
        }
        let value = |slot: usize| picks.get(slot)?.get_observed_value(&self.atom.reads[slot].1);
        let answer = match self.atom.subject {
            Subject::Presence => {
                if value(0).is_some() {
                    ConditionResult::True
                } else {
                    eval::Failure::Undefined.into()
                }
            }
            Subject::Test(test) if let RuleNodeKind::Data(data) = &self.choice.tests[test].kind => {
                eval::compare(data, value(0), value(1))
            }
            Subject::Test(test) => eval::evaluate_test(
                &self.choice.tests[test],
                &build_environment(self.atom, self.environment, picks),
                self.executor,
            ),
            Subject::Effect(computed) => {
                let environment = build_environment(self.atom, self.environment, picks);
                eval::check_computation(computed, &environment, self.executor)
                    .map_or_else(ConditionResult::Stop, |()| ConditionResult::True)
            }
        };
        // After an expression has exceeded its time or memory limit, no other is evaluated.
        if let ConditionResult::Stop(EvalError::Unknown(unknown_reason)) = &answer
            && matches!(**unknown_reason, UnknownReason::Limit(Limit::Time | Limit::Memory))
        {
            *self.trials = 0;
        }
        get_part(&answer)
    }
}

/// Work is counted, never timed, so that an answer does not depend on the machine's load.
fn get_trial_cost(choice: &Choice, atom: &Atom<'_>) -> u64 {
    let expression = match atom.subject {
        Subject::Test(test) if let RuleNodeKind::Jsonata(part) = &choice.tests[test].kind => {
            &part.expression
        }
        Subject::Effect(computed) if let Computation::Jsonata(expression) = &computed.source => {
            expression
        }
        _ => return 1,
    };
    match (expression.is_bounded(), expression.is_open_ended) {
        (true, _) => 1,
        (false, false) => 10,
        (false, true) => 5_000,
    }
}

/// Builds an environment that holds only the values of `picks`.
fn build_environment(atom: &Atom<'_>, base: &Environment, picks: &[&Candidate]) -> Environment {
    let mut documents = Root::ALL.map(|_| PartialValue::default());
    let mut reads: Vec<_> = atom
        .reads
        .iter()
        .zip(picks)
        .map(|((address, constraints), pick)| (address, pick.get_observed_value(constraints)))
        .collect();
    reads.sort_by_key(|(address, _)| address.steps.len());
    for (address, value) in reads {
        // A context field that is absent would be unknown; the caller rules that pick out.
        let is_field = address.root == Root::Context && address.steps.len() == 2;
        documents[address.root as usize]
            .put(&address.steps, value.cloned().or(is_field.then_some(PartialValue::Null)));
    }
    let [input, variables, context] = documents;
    Environment { input, variables, context, has_all_variables: true, ..base.blank() }
}

type Rank = Result<usize, usize>;

/// All that a covered atom can observe of a number, a string, or an array whose length it tests.
#[derive(Clone, Copy, PartialEq)]
enum EquivalenceClass {
    Number(Rank),
    Length(Rank),
    String { text: Rank, instant: Option<Rank>, numeral: Option<Rank>, matches: bool },
}

fn classify_candidate(
    candidate: &Candidate,
    constraints: &[Constraint],
    pivots: &Usage,
) -> Option<EquivalenceClass> {
    let among = |pivots: &[f64], number: f64| {
        pivots.binary_search_by(|pivot| (pivot + 0.0).total_cmp(&(number + 0.0)))
    };
    let among_numbers = |number| among(&pivots.numbers, number);
    match candidate.get_observed_value(constraints)? {
        PartialValue::Number(number) => {
            Some(EquivalenceClass::Number(among_numbers(number.as_f64()?)))
        }
        // JSONata may take a list of one for its item.
        PartialValue::Array(items)
            if items.len() > 1 && matches!(constraints, [Constraint::Count(_), ..]) =>
        {
            Some(EquivalenceClass::Length(among(&pivots.counts, items.len() as f64)))
        }
        // `$number` also reads spellings that JSON lacks, such as 0x1F.
        PartialValue::String(_)
            if candidate.numeral.is_none() && pivots.expected.contains(&ValueType::Numeral) =>
        {
            None
        }
        PartialValue::String(text) => Some(EquivalenceClass::String {
            text: pivots.strings.binary_search_by(|pivot| compare_utf16(pivot, text)),
            instant: candidate.instant.map(|instant| pivots.instants.binary_search(&instant)),
            numeral: candidate.numeral.map(among_numbers),
            matches: pivots.patterns.iter().any(|(_, pattern)| pattern.check(text).is_ok()),
        }),
        _ => None,
    }
}
