//! The findings of `check`. Each code has one file in `codes`, with its documentation, its
//! detection and its messages. To add a code, add that file and its line in `codes/mod.rs`.

mod choice_analysis;
pub mod codes;
mod context;
mod driver;
pub mod fix;
mod fix_candidate;
mod report;
mod witness;
pub mod wording;

pub use codes::endless_loop::describe_endless_loop;
pub use codes::{LINTS, Lint, find_lint};
pub use context::LintOptions;
pub use driver::{describe_read_error, lint_machine};
pub use report::{AbsenceCause, Finding, FindingFix};
pub use witness::Witness;
