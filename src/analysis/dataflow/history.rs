//! Where the value of one read of a Choice starts, and which earlier Choices test it before the read.

use super::backward::has_index;
use super::walk::{Earlier, Link, Start, Walk};
use crate::analysis::guards::as_presence_test;
use crate::analysis::solver::{Lit, Solver};
use crate::analysis::types::{Kinds, Type};
use crate::definition::{BranchId, Choice, Field, Filter, Machine, PathEdge, StateId};
use crate::value::{Content, Language, PartialValue, ReferencePath, value};

/// A constraint that an earlier state puts on a value that a Choice reads.
#[derive(Clone, Debug, PartialEq)]
pub struct ValueFact {
    /// As the rules write it.
    pub read: ReferencePath,
    /// The path of the same value in the output of `by`.
    pub source_path: ReferencePath,
    pub by: PathEdge,
    pub field: Option<Field>,
    pub fact: ValueFactKind,
}

/// What a [`ValueFact`] asserts about the value.
#[derive(Clone, Debug, PartialEq)]
pub enum ValueFactKind {
    Absent,
    Present,
    /// A variable that has no value when the execution starts.
    Unassigned(ReferencePath),
    Literal(PartialValue),
    Member(Content),
    /// An earlier Choice has tested it.
    Tested,
    /// Type inference shows that the value, where it is present, has this type.
    Typed(Type),
}

/// The walk back from one read.
pub(super) struct History<'m> {
    /// As the rules write it.
    pub read: &'m ReferencePath,
    pub walk: Walk,
    /// One entry for each link of `walk`.
    tests: Vec<Option<EarlierTest<'m>>>,
}

/// An earlier Choice that tests the very value which a link carries past it.
#[derive(Clone, Copy)]
pub(super) struct EarlierTest<'m> {
    pub choice: &'m Choice,
    pub exit: BranchId,
    /// The value's path in that Choice.
    pub address: &'m ReferencePath,
}

impl<'m> EarlierTest<'m> {
    /// Tests with the same key share one formula.
    pub(super) fn get_key(
        &self,
        read: &'m ReferencePath,
    ) -> (StateId, &'m ReferencePath, &'m ReferencePath) {
        (self.choice.id, self.address, read)
    }

    /// The size of its formula. Each comparison of the value with another path enlarges the table
    /// of every other such comparison.
    pub(super) fn estimate_cost(&self) -> usize {
        const CHOICE_COST: usize = 10;
        const PAIR_COST: usize = 250;
        let pair_count =
            count_operands(self.choice, self.address).filter(|&count| count > 1).count();
        CHOICE_COST + self.choice.tests.len() + PAIR_COST * pair_count
    }
}

/// For each comparison in `choice` that reads `address`, how many paths it reads.
fn count_operands(choice: &Choice, address: &ReferencePath) -> impl Iterator<Item = usize> {
    let comparisons = choice.tests.iter().filter(|test| test.connective().is_none());
    let operands = comparisons.map(|test| test.reads());
    operands.filter(move |reads| reads.contains(&address)).map(|reads| reads.len())
}

impl<'m> History<'m> {
    pub(super) fn new(
        machine: &'m Machine,
        reader: &Choice,
        read: &'m ReferencePath,
        walk: Walk,
    ) -> Self {
        let is_moved = walk.points.iter().any(|point| point.address != walk.points[0].address);
        // A JSONata path maps over arrays, and a JSONPath template turns a missing item into null.
        let may_be_reshaped = |address: &ReferencePath| match reader.language {
            Language::Jsonata => is_moved,
            Language::JsonPath => walk.has_jsonata_move || (is_moved && has_index(address)),
        };
        let find_test = |link: &Link| {
            let (edge, Earlier::Point(before)) = (link.edge?, &link.from) else { return None };
            let choice = machine[edge.state].choice()?;
            let address = &walk.points[*before].address;
            let is_same = *address == walk.points[link.to?].address
                && choice.language == reader.language
                && matches!(choice.flow.input_path, Filter::Whole)
                && !may_be_reshaped(address);
            // A comparison with another path, which may hold anything, says little about the value.
            let is_informative = count_operands(choice, address).any(|count| count == 1);
            let mut reads = choice.tests.iter().flat_map(|test| test.reads());
            let address = reads.find(|read| *read == address)?;
            let test = EarlierTest { choice, exit: edge.transition?.exit()?, address };
            (choice.is_pure() && !choice.has_placeholder_text && is_same && is_informative)
                .then_some(test)
        };
        Self { read, tests: walk.links.iter().map(find_test).collect(), walk }
    }

    pub(super) fn earlier_tests(&self) -> impl Iterator<Item = &EarlierTest<'m>> {
        self.tests.iter().flatten()
    }

    fn links(&self) -> impl Iterator<Item = (&Link, &Option<EarlierTest<'m>>)> {
        self.walk.links.iter().zip(&self.tests)
    }

    /// The literals that the value may start as.
    pub(super) fn get_constants(&self) -> impl Iterator<Item = PartialValue> {
        self.walk.links.iter().filter_map(|link| match &link.from {
            Earlier::Start { start: Start::Literal(value), .. } => Some(value.clone()),
            Earlier::Start { start: Start::Member(Content::Always(number)), .. } => {
                Some(value!(number))
            }
            _ => None,
        })
    }

    /// Lists the constraints that [`Self::encode_values`] encodes, each with the state to blame.
    /// `found` is the inferred type of the read in `reader`.
    pub(super) fn list_facts(
        &self,
        reader: &Choice,
        found: Type,
    ) -> impl Iterator<Item = ValueFact> {
        let container = found.restrict(Kinds::CONTAINER);
        let mut comparisons = reader.tests.iter().filter(|test| as_presence_test(test).is_none());
        let blames_type =
            !container.is_never() && comparisons.any(|test| test.reads().contains(&self.read));
        let is_point_present = |index: usize| self.walk.points[index].is_sure;
        // No state supplies the execution's input, so the state that requires it is to blame.
        let has_required_input = self.walk.links.iter().any(|link| {
            link.edge.is_none() && matches!(link.from, Earlier::Start { is_sure: true, .. })
        });
        self.links().filter_map(move |(link, test)| {
            let (fact, field) = match &link.from {
                Earlier::Point(_) if test.is_some() => (ValueFactKind::Tested, None),
                Earlier::Point(index) => {
                    let requires_value =
                        is_point_present(*index) && !link.to.is_some_and(is_point_present);
                    (has_required_input && requires_value)
                        .then_some((ValueFactKind::Present, None))?
                }
                Earlier::Start { start, field, is_sure } => {
                    let fact = match (start, is_sure) {
                        (Start::Absent, _) if link.edge.is_none() => {
                            ValueFactKind::Unassigned(self.walk.points[link.to?].address.prefix(1))
                        }
                        (Start::Absent, false) => ValueFactKind::Absent,
                        (Start::Literal(value), _) => ValueFactKind::Literal(value.clone()),
                        (Start::Member(content), _) => ValueFactKind::Member(*content),
                        (Start::Container, _) if blames_type => {
                            ValueFactKind::Typed(container.clone())
                        }
                        (Start::Container, _) | (_, true) => ValueFactKind::Present,
                        _ => return None,
                    };
                    (fact, *field)
                }
            };
            let by = match fact {
                ValueFactKind::Unassigned(_) => {
                    PathEdge { state: self.walk.points[link.to?].state, transition: None }
                }
                _ => link.edge?,
            };
            let source_path = self.get_path(link.to).clone();
            Some(ValueFact { read: self.read.clone(), source_path, by, field, fact })
        })
    }

    /// Returns the path of the value at the point with `index`, or else at the read.
    fn get_path(&self, index: Option<usize>) -> &ReferencePath {
        index.map_or(self.read, |index| &self.walk.points[index].address)
    }

    /// Blames the inferred type `found` on the only state that writes the value, or else on `reader`.
    pub(super) fn blame_type(&self, reader: StateId, found: Type) -> ValueFact {
        let mut writers = self.walk.links.iter().filter_map(|link| match link.from {
            Earlier::Start { field, .. } => Some((link.edge, field, link.to)),
            Earlier::Point(_) => None,
        });
        let is_narrowed = self.earlier_tests().next().is_some();
        let (by, field, point) = match (writers.next(), writers.next()) {
            (Some((Some(edge), field, point)), None) if !is_narrowed => (edge, field, point),
            _ => (PathEdge { state: reader, transition: None }, None, None),
        };
        let (read, source_path) = (self.read.clone(), self.get_path(point).clone());
        ValueFact { read, source_path, by, field, fact: ValueFactKind::Typed(found) }
    }

    /// The starts from which a value gets to the read with no Choice testing it on the way, each
    /// with whether the value is surely present.
    pub(super) fn get_untested_starts(&self) -> Vec<(&Start, bool)> {
        let mut is_untested = vec![false; self.walk.points.len()];
        let mut starts = Vec::new();
        for (link, test) in self.links() {
            if link.to.is_some_and(|to| !is_untested[to]) || test.is_some() {
                continue;
            }
            match &link.from {
                Earlier::Point(point) => is_untested[*point] = true,
                Earlier::Start { start, is_sure, .. } => starts.push((start, *is_sure)),
            }
        }
        starts
    }

    /// That the value is one that some route brings. `encode_test` gives the condition for passing
    /// an earlier Choice, if the solver has it. A loop is taken to allow anything that enters it.
    pub(super) fn encode_values(
        &self,
        solver: &mut Solver<'_>,
        encode_test: impl Fn(&mut Solver<'_>, &EarlierTest<'m>) -> Option<Lit>,
    ) -> Lit {
        let always = solver.circuit.always;
        // Index 0 is the read, and each point follows. Points were found nearest first, so going
        // through them backwards meets the earlier ones first.
        let mut links_by_target = vec![Vec::new(); self.walk.points.len() + 1];
        for (link, test) in self.links() {
            links_by_target[link.to.map_or(0, |point| point + 1)].push((link, test));
        }
        let mut values = vec![always; links_by_target.len()];
        let mut starts = Vec::new();
        for (target, links) in links_by_target.iter().enumerate().rev() {
            let mut alternatives = Vec::new();
            for (link, test) in links {
                alternatives.push(match &link.from {
                    Earlier::Start { start, is_sure, .. } => {
                        let found = start.get_type(*is_sure);
                        let fits = solver.encode_assumption(self.read, |value| found.admits(value));
                        let fits = fits.unwrap_or(always);
                        starts.push(fits);
                        fits
                    }
                    Earlier::Point(earlier) => {
                        let passes = test.and_then(|test| encode_test(solver, &test));
                        solver.circuit.all([values[earlier + 1], passes.unwrap_or(always)])
                    }
                });
            }
            values[target] = solver.circuit.any(alternatives);
        }
        let from_any_start = solver.circuit.any(starts);
        solver.circuit.all([values[0], from_any_start])
    }
}
