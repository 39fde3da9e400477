//! The three answers that a search can give.

use crate::definition::Field;

/// A confirmed example, a proof that there is none, or neither.
#[derive(Clone, Debug)]
pub enum SolverResult<T, P = ()> {
    Found(T),
    Impossible(P),
    Unknown(InconclusiveReason),
}

/// Why the solver has neither an example nor a proof.
#[derive(Clone, Debug, PartialEq)]
pub enum InconclusiveReason {
    /// The text of a test or template that it cannot reason about.
    Uncovered(String),
    Placeholder(String),
    /// The answer rests on this placeholder's default, which a deployment may replace.
    Adjustable(String),
    /// The versions may differ in a value that only another deployment uses.
    OtherDeployment,
    /// In no run that was tried does this state take the transition that the route requires.
    Stuck(String),
    /// `field` of a state on the route fails, and the search cannot repair it.
    FieldFails {
        state: String,
        field: Field,
    },
    /// The route enters this Map, and the search cannot give it an item.
    EmptyMap(String),
    /// On each route that was tried, the values that the search can change contradict a rule or
    /// make a state fail. This is no proof: the search does not model every value or every route.
    RoutesConflict,
    /// The generated run takes the transition, but then fails at run time in this state.
    CrashesLater(String),
    /// The generated run takes the transition, but then loops through this state without end.
    LoopsLater(String),
    /// The generated run takes the transition, but is then undecided at this state.
    UndecidedLater(String),
    Budget,
}

impl<T, P> SolverResult<T, P> {
    /// Keeps the verdict `Impossible`, but not its evidence.
    pub fn discard_proof(self) -> SolverResult<T> {
        match self {
            Self::Found(found) => SolverResult::Found(found),
            Self::Impossible(_) => SolverResult::Impossible(()),
            Self::Unknown(gap) => SolverResult::Unknown(gap),
        }
    }

    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> SolverResult<U, P> {
        match self {
            Self::Found(found) => SolverResult::Found(change(found)),
            Self::Impossible(proof) => SolverResult::Impossible(proof),
            Self::Unknown(gap) => SolverResult::Unknown(gap),
        }
    }
}
