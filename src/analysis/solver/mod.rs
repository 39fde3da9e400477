//! Encodes Choice states as a SAT problem over finitely many candidate values.
//!
//! The problem has two modes. For a proof, an atom that the candidates do not cover is
//! unconstrained, so "no solution" holds for every real input. For an example, each atom has the
//! result that the evaluator gave on the selected candidates.

mod candidate;
mod circuit;
mod flow;
mod goals;
mod inclusion;
mod incompleteness;
mod path_variables;
mod problem;
mod scalars;
mod search;
mod strings;
mod table;
mod usage;
mod values;
pub(super) use problem::Locations;

pub(super) use circuit::Lit;
pub(super) use problem::{Solver, SolverBudget};
pub(super) use scalars::get_neighbours;
pub(super) use search::Preference;
