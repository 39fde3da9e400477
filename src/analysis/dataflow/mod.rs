//! What the states before a read make of it, along every route of the graph.

mod absences;
pub mod api_usage;
mod backward;
mod facts;
mod history;
mod loops;
mod misdirected_results;
mod reads;
mod unobserved_sources;
mod walk;
mod walker;
mod write_index;

pub use absences::{Absence, Blame, find_absences};
pub use backward::BackwardAnalyzer;
pub(super) use backward::Transfer;
pub use facts::Facts;
pub(super) use facts::prove_unreachable;
pub use history::{ValueFact, ValueFactKind};
pub use loops::{EndlessLoop, LoopDetector};
pub use misdirected_results::{MisdirectedResult, find_misdirected_results};
pub use reads::{Read, list_expression_reads, list_located_reads};
pub use unobserved_sources::UnobservedSource;
