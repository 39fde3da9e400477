//! Searches for a fix of one execution. Diagnoses give candidate edits, and a candidate becomes a
//! [`Fix`] only if a rerun of the whole execution on the edited machine verifies it.

mod ambiguity;
mod candidates;
mod error_names;
mod expressions;
mod literals;
mod lost_values;
mod operators;
mod other_routes;
mod paths;
mod readers;
mod repeated_reads;
mod search;
mod verification;

use std::sync::Arc;

pub use expressions::replace_path;
pub use literals::replace_literal;
pub use lost_values::build_result_key;
pub use readers::{is_output_read_whole, list_optional_reads};
pub use search::{apply_edits, search_fix};

use crate::definition::{Field, Machine};
use crate::execution::Timeline;
use crate::ids::StepId;
use crate::source::{FieldEdit, SourceChange};

/// A verified change to a definition.
#[derive(Clone, Debug)]
pub struct Fix {
    /// The step of the original execution whose outcome the fix changes.
    pub step: StepId,
    /// What the edits correct, in the order in which the execution meets it. Never empty.
    pub corrections: Vec<Correction>,
    pub edits: Vec<FieldEdit>,
    pub change: SourceChange,
    /// The edited machine. Its spans refer to the unedited files.
    pub machine: Arc<Machine>,
    /// The whole execution on `machine`.
    pub rerun: Timeline,
    /// The Tasks that `rerun` assumes to succeed, for lack of a mock or a recorded result.
    pub assumed_tasks: Vec<Arc<str>>,
    /// Whether the fix is right only because a Task's payload lacks the path that it restores.
    pub depends_on_payload: bool,
}

/// One mistake that a fix corrects in `state`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Correction {
    pub state: Arc<str>,
    pub kind: CorrectionKind,
}

/// The classes of mistake that have a fix.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum CorrectionKind {
    /// An `ErrorEquals` list gets the name of the error that was raised.
    ErrorName { error: String },
    /// A read gets `path`, as the state's language writes it.
    Path { path: String },
    /// A comparison gets the operator or the literal that suits its value.
    Comparison,
    /// A string literal becomes the path or the expression that it spells.
    LiteralPath,
    /// `field` keeps the value that a later state reads at `path`.
    LostValue { field: Field, path: String },
}
