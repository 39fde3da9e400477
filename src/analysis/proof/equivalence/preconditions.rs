//! The conditions under which a state does not fail, and their normal form.

use super::terms::{ABSENT, TermId, Terms};

/// A condition that fails the state unless it holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Precondition {
    /// A JSONPath finds this value. Otherwise the error is `States.Runtime`.
    Present(TermId),
    /// An intrinsic function accepts its arguments. Otherwise the error is `States.Runtime`.
    Accepts(TermId),
    /// A JSONata expression has this value, which is not undefined.
    Defined(TermId),
    /// Computing this term with JSONata throws no error.
    Evaluates(TermId),
    /// `ResultPath` can add a member to this value: it is an object or absent.
    Insertable(TermId),
    /// Computing this term raises no error, of whichever name.
    Succeeds(TermId),
}

impl Precondition {
    /// The name of the error, where it is always the same.
    pub(super) fn get_error(self) -> Option<&'static str> {
        match self {
            Self::Present(_) | Self::Accepts(_) => Some("States.Runtime"),
            Self::Defined(_) | Self::Evaluates(_) => Some("States.QueryEvaluationError"),
            Self::Insertable(_) => Some("States.ReferencePathConflict"),
            Self::Succeeds(_) => None,
        }
    }

    /// Whether it holds for every value of its term.
    pub(super) fn is_valid(self, terms: &Terms) -> bool {
        match self {
            Self::Present(term) | Self::Defined(term) => terms.is_present(term),
            Self::Insertable(term) => term == ABSENT,
            _ => false,
        }
    }

    /// Whether it holds wherever `other` does.
    pub(super) fn follows_from(self, other: Self, terms: &Terms) -> bool {
        match (self, other) {
            _ if self == other => true,
            (Self::Present(term), Self::Present(descendant)) => {
                terms.list_ancestors(descendant).any(|(ancestor, _)| ancestor == term)
            }
            (Self::Insertable(term), Self::Present(descendant)) => {
                terms.list_ancestors(descendant).any(|ancestor| ancestor == (term, true))
            }
            _ => false,
        }
    }
}

/// Linked lists of the preconditions that are known to hold. Each has its predecessor's index.
#[derive(Default)]
pub(super) struct FactStore(Vec<(Precondition, Option<usize>)>);

impl FactStore {
    /// Appends `list` to the list that ends at the index `facts`, and returns the new last index.
    pub(super) fn add_facts(
        &mut self,
        list: Vec<Precondition>,
        facts: Option<usize>,
    ) -> Option<usize> {
        list.into_iter().fold(facts, |previous, precondition| {
            self.0.push((precondition, previous));
            Some(self.0.len() - 1)
        })
    }

    /// Groups consecutive preconditions that raise the same error, and removes the redundant ones.
    pub(super) fn normalize_preconditions(
        &self,
        list: &[Precondition],
        facts: Option<usize>,
        terms: &mut Terms,
    ) -> Vec<Vec<Precondition>> {
        let mut known: Vec<Precondition> = std::iter::successors(facts, |index| self.0[*index].1)
            .map(|index| self.0[index].0)
            .collect();
        let fact_count = known.len();
        terms.work += list.len() * (fact_count + list.len());
        let terms = &*terms;
        for &precondition in list.iter().filter(|precondition| !precondition.is_valid(terms)) {
            if !known.iter().any(|fact| precondition.follows_from(*fact, terms)) {
                known.push(precondition);
            }
        }
        let groups = known[fact_count..].chunk_by(|left, right| {
            left.get_error().is_some() && left.get_error() == right.get_error()
        });
        let reduce_group = |group: &[Precondition]| {
            let is_implied = |precondition: &Precondition| {
                group
                    .iter()
                    .any(|other| other != precondition && precondition.follows_from(*other, terms))
            };
            let mut group: Vec<_> =
                group.iter().copied().filter(|precondition| !is_implied(precondition)).collect();
            group.sort_unstable();
            group
        };
        groups.map(reduce_group).collect()
    }
}
