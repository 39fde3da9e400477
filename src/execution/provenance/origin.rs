//! The story of one value.

use crate::definition::{Derivation, Field};
use crate::ids::StepId;
use crate::value::{PartialValue, ReferencePath};

/// Where the value at one path came from or, if it is absent, why it is not there.
#[derive(Clone, Debug)]
pub struct Origin {
    /// `None` is absent.
    pub value: Option<PartialValue>,
    pub kind: OriginKind,
    /// The step that made it, lost it or lacks it. `None` is the execution itself.
    pub step: Option<StepId>,
    /// The field that made it or lost it.
    pub field: Option<Field>,
    /// Its path in that source.
    pub from: Option<ReferencePath>,
    /// Each later move, oldest first.
    pub via: Vec<ProvenanceEdge>,
    /// The last Task on its way, be that its source or a step that it passed through.
    pub last_task: Option<StepId>,
}

/// One move of a value.
#[derive(Clone, Debug)]
pub struct ProvenanceEdge {
    pub step: StepId,
    pub field: Field,
    /// Where the field put it.
    pub path: ReferencePath,
}

/// The kind of source.
#[derive(Clone, Debug)]
pub enum OriginKind {
    Input,
    Result,
    Error,
    Literal,
    Context,
    Computed(Derivation),
    /// It was there, with this value, until the step dropped it.
    Lost {
        held: PartialValue,
        was_in_result: bool,
    },
    /// A variable that no earlier step has assigned.
    Unassigned,
    Unknown(UntracedReason),
}

/// Why a value cannot be followed any further.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UntracedReason {
    /// The record lacks events or data there.
    Truncated,
    /// The definition gives other data there than was recorded.
    Disagrees,
    /// It rests on a value that is not known, or on a selection of several.
    Opaque,
}

impl Origin {
    /// A source by itself, with no value and no moves yet.
    pub(super) fn new(kind: OriginKind, step: Option<StepId>, field: Option<Field>) -> Self {
        Self { value: None, kind, step, field, from: None, via: Vec::new(), last_task: None }
    }

    /// Returns the path of the value in the input of `step`, which lies between its source and its reader.
    pub fn get_path_at(&self, step: StepId) -> Option<&ReferencePath> {
        let last_move = self.via.iter().rfind(|edge| edge.step < step);
        last_move.map(|edge| &edge.path).or(self.from.as_ref())
    }

    /// The name of its source in JSON.
    pub fn source_name(&self) -> &'static str {
        match (&self.kind, &self.value) {
            (OriginKind::Unknown(_), _) => "unknown",
            (OriginKind::Lost { .. }, _) => "lost",
            (_, None) | (OriginKind::Unassigned, _) => "never",
            (OriginKind::Input, _) => "input",
            (OriginKind::Result, _) => "result",
            (OriginKind::Error, _) => "error",
            (OriginKind::Literal, _) => "literal",
            (OriginKind::Context, _) => "context",
            (OriginKind::Computed(_), _) => "computed",
        }
    }
}
