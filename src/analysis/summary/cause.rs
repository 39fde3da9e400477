//! The keys by which executions are grouped. They hold no step index, Map index or identifier.

use std::hash::{Hash, Hasher};
use std::mem::discriminant;
use std::sync::Arc;

use crate::analysis::diagnosis::{Anomaly, Diagnosis, NearMiss, PathHint, Producer, Source};
use crate::definition::{BranchId, Field};
use crate::execution::{ExecutionStatus, Transition};
use crate::ids::RuleId;
use crate::value::{Accessor, PartialValue};

/// What went wrong in an execution.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Cause {
    /// `None` if the record does not show the state.
    pub state: Option<Arc<str>>,
    pub kind: CauseKind,
    /// The near miss in the rules of `state`.
    pub near_miss: Option<NearMissCause>,
    /// The path that nearly matched or is missing, with the diagnosis of its value.
    pub source: Option<(Arc<str>, ValueSource)>,
}

/// The part that the state of a [`Cause`] had.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum CauseKind {
    /// It raised an error, caught or not. `template` is the message without its variable tokens.
    Error { error: Option<Arc<str>>, template: Vec<Arc<str>> },
    /// It took a branch that led to `error`.
    Decision { branch: Option<BranchId>, error: Option<Arc<str>> },
    /// It was in progress, or kept a loop going, when the execution ended with `status`.
    Interruption { status: ExecutionStatus, error: Option<Arc<str>>, is_loop: bool },
    /// One of its rules nearly matched, and no failure followed from that.
    NearMiss,
    /// `replayed` is `None` if the definition has no Choice of that name.
    Disagreement { recorded: Option<Transition>, replayed: Option<Transition> },
}

/// A test that nearly had the opposite result. Equality ignores the details of `near_miss`, such
/// as the index at which two strings differ.
#[derive(Clone, Debug)]
pub struct NearMissCause {
    pub rule: RuleId,
    pub test: Arc<str>,
    pub(super) test_index: usize,
    /// Whether the test raised an error, because its operands have different types.
    pub(super) is_error: bool,
    /// The literal of an equality test.
    pub expected: Option<PartialValue>,
    pub near_miss: NearMiss,
    /// The string that nearly equals `expected`, the name of the wrong type, or null.
    pub(super) value: PartialValue,
}

/// The part of a [`Diagnosis`] that is independent of the value and of array indexes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ValueSource {
    /// `state` is `None` for the execution itself.
    Produced {
        producer: Producer,
        state: Option<Arc<str>>,
        keys: Vec<Accessor>,
        is_present: bool,
    },
    Dropped {
        state: Arc<str>,
        field: Option<Field>,
    },
    /// The value is absent or empty after `task` returned an error instead of throwing it.
    ErrorPayload {
        task: Arc<str>,
    },
    Unassigned,
    Untraced,
}

impl Cause {
    /// The name of the root error of a failure.
    pub fn get_error(&self) -> Option<&str> {
        match &self.kind {
            CauseKind::Error { error, .. }
            | CauseKind::Decision { error, .. }
            | CauseKind::Interruption { error, .. } => error.as_deref(),
            CauseKind::NearMiss | CauseKind::Disagreement { .. } => None,
        }
    }
}

impl NearMissCause {
    /// `None` unless the path is absent.
    pub fn get_path_hint(&self) -> Option<&PathHint> {
        if let NearMiss::Path(hint) = &self.near_miss { Some(hint) } else { None }
    }

    fn get_key(&self) -> impl Eq + Hash {
        (self.rule, &self.test, discriminant(&self.near_miss), &self.value)
    }
}

impl PartialEq for NearMissCause {
    fn eq(&self, other: &Self) -> bool {
        self.get_key() == other.get_key()
    }
}

impl Eq for NearMissCause {}

impl Hash for NearMissCause {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.get_key().hash(state);
    }
}

impl From<Diagnosis> for ValueSource {
    fn from(Diagnosis { source, site, source_path: mut keys, anomaly, .. }: Diagnosis) -> Self {
        if let Some(Anomaly::ReportedError { task, .. }) = anomaly {
            return Self::ErrorPayload { task };
        }
        keys.retain(|accessor| accessor.key().is_some());
        let is_present = matches!(source, Source::Present(_));
        match (source, site) {
            (Source::Present(producer) | Source::Absent(producer), site) => {
                Self::Produced { producer, state: site.map(|site| site.state), keys, is_present }
            }
            (Source::InsideErrorString, site) => {
                let state = site.map(|site| site.state);
                Self::Produced { producer: Producer::Error, state, keys, is_present }
            }
            (Source::Unassigned(_), _) => Self::Unassigned,
            (Source::Untraced(_), _) | (_, None) => Self::Untraced,
            (_, Some(site)) => Self::Dropped { state: site.state, field: site.field },
        }
    }
}
