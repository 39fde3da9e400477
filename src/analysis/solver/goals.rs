//! Encodes predicates on the values of paths, from which callers build goals.

use std::cmp::Ordering;

use super::candidate::Candidate;
use super::incompleteness::encode_inexact_ancestors;
use super::problem::Solver;
use crate::analysis::solver::Lit;
use crate::value::{PartialValue, ReferencePath};

impl Solver<'_> {
    /// Encodes that `fits` accepts the value at `address`. It gets `None` for an absent value, and
    /// a placeholder for an array or an object.
    pub(crate) fn encode_value(
        &mut self,
        address: &ReferencePath,
        fits: impl Fn(Option<&PartialValue>) -> bool,
    ) -> Option<Lit> {
        Some(
            self.variables.all[self.variables.find(address)?]
                .encode_predicate(&mut self.circuit, |candidate| fits(candidate.value.as_ref())),
        )
    }

    /// Like [`Self::encode_value`], for an assumption of a proof: it also holds for each candidate that
    /// represents a value which `admits` accepts. In JSONata a value is its own item 0, so an array
    /// represents any indexed value, and the variables below a non-array are unconstrained.
    pub(crate) fn encode_assumption(
        &mut self,
        address: &ReferencePath,
        admits: impl Fn(Option<&PartialValue>) -> bool,
    ) -> Option<Lit> {
        let index = self.variables.find(address)?;
        let variable = &self.variables.all[index];
        let mut children = self.variables.iter_children(variable);
        let mut values =
            variable.candidates.iter().filter_map(|candidate| candidate.value.as_ref());
        let admits_arrays = children.any(|(step, child)| step.key().is_none() && child.in_jsonata)
            && values.any(|value| admits(Some(value)));
        let is_admitted =
            variable.encode_predicate(&mut self.circuit, |Candidate { value, .. }| {
                admits(value.as_ref())
                    || (admits_arrays && value.as_ref().is_some_and(PartialValue::is_array))
            });
        let is_inexact = encode_inexact_ancestors(index, &self.variables, &mut self.circuit);
        Some(self.circuit.any([is_admitted, is_inexact]))
    }

    /// Encodes that no value at or below `address` changes.
    pub(crate) fn encode_unchanged(&mut self, address: &ReferencePath) -> Lit {
        let below =
            self.variables.all.iter().filter(|variable| variable.address.starts_with(address));
        let unchanged: Vec<Lit> = below
            .map(|variable| {
                variable.encode_predicate(&mut self.circuit, |candidate| candidate.is_current)
            })
            .collect();
        self.circuit.all(unchanged)
    }

    pub(crate) fn encode_absence(&mut self, address: &ReferencePath) -> Option<Lit> {
        Some(!self.variables.all[self.variables.find(address)?].encode_presence(&mut self.circuit))
    }

    /// Encodes that the value at `address` has an expected type, and `magnitude` as its number,
    /// length or Unix time.
    pub(crate) fn encode_magnitude(
        &mut self,
        address: &ReferencePath,
        magnitude: f64,
    ) -> Option<Lit> {
        let fits = |candidate: &Candidate| {
            candidate.is_expected() && candidate.get_magnitude() == Some(magnitude)
        };
        Some(
            self.variables.all[self.variables.find(address)?]
                .encode_predicate(&mut self.circuit, fits),
        )
    }

    /// Encodes that the number or time at `left` compares with the one at `right` as `order`.
    pub(crate) fn encode_order(
        &mut self,
        left: &ReferencePath,
        order: Ordering,
        right: &ReferencePath,
    ) -> Option<Lit> {
        let left = &self.variables.all[self.variables.find(left)?];
        let right = &self.variables.all[self.variables.find(right)?];
        let scale =
            |candidate: &Candidate| candidate.get_magnitude().filter(|_| candidate.is_expected());
        let circuit = &mut self.circuit;
        let mut cases = Vec::new();
        for (position, magnitude) in left
            .candidates
            .iter()
            .map(scale)
            .enumerate()
            .filter(|(_, magnitude)| magnitude.is_some())
        {
            let fits = |other: &Candidate| {
                scale(other).is_some() && magnitude.partial_cmp(&scale(other)) == Some(order)
            };
            let both = [
                left.encode_range(circuit, position..position + 1),
                right.encode_predicate(circuit, fits),
            ];
            cases.push(circuit.all(both));
        }
        Some(circuit.any(cases))
    }

    /// Encodes that every value is present, and has a type that the rules expect.
    pub(crate) fn encode_complete(&mut self) -> Lit {
        let read = self.variables.all.iter().filter(|variable| variable.is_read);
        let fitting: Vec<Lit> = read
            .map(|variable| variable.encode_predicate(&mut self.circuit, Candidate::is_expected))
            .collect();
        self.circuit.all(fitting)
    }

    /// Encodes that every value has a type that the rules expect, or is absent where they allow
    /// that.
    pub(crate) fn encode_well_formed(&mut self) -> Lit {
        let mut conditions = Vec::new();
        for (position, variable) in
            self.variables.all.iter().enumerate().filter(|(_, variable)| variable.is_read)
        {
            let fits = variable.encode_predicate(&mut self.circuit, Candidate::is_expected);
            let optional = self.variables.iter_with_ancestors(position).filter(|variable| {
                variable.usage.tests_presence
                    || variable.address.steps.last().is_some_and(|step| step.key().is_none())
            });
            let excused: Vec<Lit> =
                optional.map(|variable| !variable.encode_presence(&mut self.circuit)).collect();
            conditions.push(self.circuit.any(excused.into_iter().chain([fits])));
        }
        self.circuit.all(conditions)
    }
}
