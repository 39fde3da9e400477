//! Converts a model to an example: minimises the changes, selects natural values, and confirms the
//! result with the evaluator.

use super::candidate::{Candidate, ContainerShape};
use super::circuit::Lit;
use super::path_variables::PathVariable;
use super::problem::{Preferences, Solver};
use super::usage::Usage;
use crate::analysis::atom::Atom;
use crate::analysis::change::{Example, collect_changes};
use crate::analysis::constraint::ValueType;
use crate::eval::{Decision, decide};
use crate::ids::RuleId;
use crate::value::{PartialValue, ReferencePath, Root};

/// The number of models to try, until the evaluator confirms one.
const MAX_ATTEMPTS: usize = 8;

/// The primary objective for an example.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Preference {
    /// Any example is acceptable.
    Any,
    /// New values are near the constants of this rule.
    FewestChanges(Option<RuleId>),
    ExpectedTypes(Option<RuleId>),
}

impl Solver<'_> {
    /// An environment that meets `goal`, and for whose decisions, one for each state, `confirm` holds.
    pub(crate) fn find_example(
        &mut self,
        goal: &[Lit],
        preference: Preference,
        confirm: impl Fn(&[Decision]) -> bool,
    ) -> Option<Example> {
        let mut required = [&[self.exact], goal].concat();
        for _ in 0..MAX_ATTEMPTS {
            self.circuit.solve(&required)?.then_some(())?;
            let picks = if preference == Preference::Any {
                self.get_selected_indexes()
            } else {
                self.find_best_indexes(&required, preference)?
            };
            let mut example = self.build_example(&picks);
            // Variables that the user did not give are brought in only if the state gets to one.
            for has_all_variables in [example.environment.has_all_variables, true] {
                example.environment.has_all_variables = has_all_variables;
                let decisions: Vec<_> = self
                    .choices
                    .iter()
                    .filter(|_| self.locations.is_empty())
                    .map(|choice| decide(choice, &example.environment, self.executor))
                    .collect();
                if confirm(&decisions) {
                    return Some(example);
                }
            }
            let same: Vec<Lit> = self
                .variables
                .all
                .iter()
                .zip(picks)
                .map(|(variable, pick)| variable.encode_range(&mut self.circuit, pick..pick + 1))
                .collect();
            required.push(!self.circuit.all(same));
        }
        None
    }

    fn get_selected_indexes(&self) -> Vec<usize> {
        self.variables
            .all
            .iter()
            .map(|variable| variable.get_selected_index(&self.circuit))
            .collect()
    }

    fn encode_preferences(&mut self) -> Preferences {
        let all = &self.variables.all;
        let circuit = &mut self.circuit;
        let preferences = self.preferences.get_or_insert_with(|| {
            let mut unchanged = Vec::new();
            let mut well_typed = Vec::new();
            for variable in all {
                // A container that only appears in order to hold a new value is no change of its
                // own.
                let new_children =
                    variable.children.iter().map(|&child| &all[child]).filter(|child| {
                        child.candidates[0].is_current && child.candidates[0].value.is_none()
                    });
                let mut reasons: Vec<Lit> =
                    new_children.map(|child| child.encode_presence(circuit)).collect();
                reasons.push(variable.encode_predicate(circuit, |candidate| candidate.is_current));
                unchanged.push(circuit.any(reasons));
                well_typed.push(variable.encode_predicate(circuit, |candidate| {
                    candidate.is_current || candidate.is_expected()
                }));
            }
            Preferences { unchanged, well_typed: circuit.all(well_typed) }
        });
        preferences.clone()
    }

    fn find_best_indexes(
        &mut self,
        required: &[Lit],
        preference: Preference,
    ) -> Option<Vec<usize>> {
        let Preferences { unchanged, well_typed } = self.encode_preferences();
        let mut assumed = required.to_vec();
        if matches!(preference, Preference::ExpectedTypes(_)) {
            self.try_assuming(&mut assumed, well_typed);
        }
        assumed = self.circuit.solve_max_sat(&assumed, unchanged)?;
        let mut picks = self.get_selected_indexes();
        if self.try_assuming(&mut assumed, well_typed) {
            picks = self.get_selected_indexes();
        }
        let (staying, changing): (Vec<usize>, _) = (0..picks.len())
            .partition(|&index| self.variables.all[index].candidates[picks[index]].is_current);
        assumed.extend(staying.into_iter().map(|index| {
            self.variables.all[index]
                .encode_range(&mut self.circuit, picks[index]..picks[index] + 1)
        }));
        let focus = self.list_rule_usages(preference);
        for index in changing {
            self.minimize_rank(
                index,
                focus.iter().find(|(focused, _)| *focused == index).map(|(_, usage)| usage),
                &mut assumed,
                &mut picks,
            );
        }
        Some(picks)
    }

    fn try_assuming(&mut self, assumed: &mut Vec<Lit>, extra: Lit) -> bool {
        assumed.push(extra);
        self.circuit.solve(assumed) == Some(true) || assumed.pop().is_none()
    }

    /// Lists how the rule of `preference` uses each variable, by the variable's index.
    fn list_rule_usages(&self, preference: Preference) -> Vec<(usize, Usage)> {
        let (Preference::FewestChanges(Some(rule)) | Preference::ExpectedTypes(Some(rule))) =
            preference
        else {
            return Vec::new();
        };
        let choice = self.choices[0];
        let reads = choice
            .get_test_range(rule)
            .filter_map(|test| Atom::from_test(choice, test))
            .flat_map(|atom| atom.reads);
        let located = reads.filter_map(|(address, constraints)| {
            Some((
                self.variables.find(&self.get_location(0, &address)?)?,
                Usage::from_constraints(&constraints),
            ))
        });
        located.filter(|(_, usage)| !usage.expected.is_empty()).collect()
    }

    /// Assumes the feasible candidate of lowest rank for the variable at `position`, found by
    /// binary search.
    fn minimize_rank(
        &mut self,
        position: usize,
        focus: Option<&Usage>,
        assumed: &mut Vec<Lit>,
        picks: &mut Vec<usize>,
    ) {
        let ranks = rank_candidates(&self.variables.all[position], focus);
        let mut min_rank = 0;
        while min_rank < ranks[picks[position]] {
            let bound =
                if min_rank == 0 { 0 } else { min_rank.midpoint(ranks[picks[position]] - 1) };
            let within_bound = self.variables.all[position]
                .encode_indexes(&mut self.circuit, |candidate| ranks[candidate] <= bound);
            if self.try_assuming(assumed, within_bound) {
                *picks = self.get_selected_indexes();
            } else {
                min_rank = bound + 1;
            }
        }
        assumed.push(
            self.variables.all[position]
                .encode_range(&mut self.circuit, picks[position]..picks[position] + 1),
        );
    }

    fn build_example(&self, picks: &[usize]) -> Example {
        let mut example = Example { environment: self.base.clone(), changes: Vec::new() };
        for root in Root::ALL {
            let address = ReferencePath::root(root);
            let Some(index) = self.variables.find(&address) else { continue };
            let old = self.environment.document(root);
            let first = example.changes.len();
            collect_changes(
                &address,
                Some(old),
                self.build_value(index, picks, Some(old.clone())).as_ref(),
                &mut example.changes,
            );
            for change in &example.changes[first..] {
                example
                    .environment
                    .document_mut(root)
                    .put(&change.address.steps, change.new.clone());
                example.environment.has_all_variables |= root == Root::Variables;
            }
        }
        example
    }

    /// Builds the selected value of the variable at `position`, keeping as much of `old` as
    /// possible.
    fn build_value(
        &self,
        position: usize,
        picks: &[usize],
        old: Option<PartialValue>,
    ) -> Option<PartialValue> {
        let variable = &self.variables.all[position];
        let pick = &variable.candidates[picks[position]];
        let mut value = match (pick.holds, old) {
            (_, old) if pick.is_current => old?,
            _ if pick.is_sample => pick.value.clone()?,
            (
                ContainerShape::Members | ContainerShape::MembersInList(_),
                Some(old @ PartialValue::Object(_)),
            ) if !variable.children.is_empty() => old,
            (ContainerShape::Members | ContainerShape::MembersInList(_), _)
                if !variable.children.is_empty() && !variable.usage.tests_truthiness =>
            {
                PartialValue::default()
            }
            (ContainerShape::Items(length), old)
                if variable.usage.members.is_empty() && !variable.usage.compares_whole =>
            {
                let mut items =
                    old.as_ref().and_then(PartialValue::as_list).unwrap_or_default().to_vec();
                items.resize(length, items.last().cloned().unwrap_or("item".into()));
                PartialValue::list(items)
            }
            (ContainerShape::MembersInList(_), _) => {
                pick.value.as_ref()?.as_list()?.first()?.clone()
            }
            _ => pick.value.clone()?,
        };
        for &child in &variable.children {
            let steps = &self.variables.all[child].address.steps[variable.address.steps.len()..];
            let old = value.find(steps).cloned();
            let was_present = old.is_some();
            match self.build_value(child, picks, old) {
                None if !was_present => {}
                new => value.put(steps, new),
            }
        }
        Some(match pick.holds {
            ContainerShape::MembersInList(length) => [value]
                .into_iter()
                .chain(std::iter::repeat(PartialValue::default()))
                .take(length)
                .collect(),
            _ => value,
        })
    }
}

/// Each candidate's position when ordered by how natural it is: the expected type, then nearness to
/// the current value or else to a constant that it is compared with.
fn rank_candidates(variable: &PathVariable, focus: Option<&Usage>) -> Vec<usize> {
    let usage = focus.unwrap_or(&variable.usage);
    let current = variable
        .find_current_index()
        .map(|current| &variable.candidates[current])
        .filter(|current| current.is_expected());
    let seconds = usage.instants.first().map(|instant| instant.timestamp() as f64);
    let anchor = current
        .and_then(Candidate::get_magnitude)
        .or(usage.numbers.first().or(usage.counts.first()).copied())
        .or(seconds)
        .unwrap_or(1.0);
    let examples: Vec<String> =
        usage.patterns.iter().take(4).map(|(_, pattern)| pattern.example()).collect();
    let score = |candidate: &Candidate| {
        let distance = match (&candidate.value, candidate.get_magnitude()) {
            (Some(PartialValue::String(text)), _)
                if focus.is_some()
                    && usage.strings.iter().chain(&examples).any(|known| **known == **text) =>
            {
                0.0
            }
            (_, Some(magnitude)) => (magnitude - anchor).abs(),
            (Some(PartialValue::String(text)), _)
                if &**text == if usage.strings.is_empty() { "example" } else { "other" } =>
            {
                0.5
            }
            (Some(PartialValue::String(text)), _) => 1.0 + 1.0 / (1.0 + text.len() as f64),
            (Some(PartialValue::Bool(flag)), _) => f64::from(!flag),
            _ => 1.0,
        };
        let changes_type = current.is_some_and(|current| {
            current.value.as_ref().map(ValueType::from_value)
                != candidate.value.as_ref().map(ValueType::from_value)
        });
        (!candidate.is_current, !candidate.is_amended, candidate.cost, changes_type, distance)
    };
    let mut order: Vec<_> = variable.candidates.iter().map(score).zip(0_usize..).collect();
    order.sort_by(|(left, _), (right, _)| {
        left.partial_cmp(right).unwrap_or(std::cmp::Ordering::Equal)
    });
    let mut ranks = vec![0; order.len()];
    for (rank, (_, candidate)) in order.into_iter().enumerate() {
        ranks[candidate] = rank;
    }
    ranks
}
