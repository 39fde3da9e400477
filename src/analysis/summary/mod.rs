//! Aggregation of many executions: groups by cause, branch counts, and the changes that a rerun
//! finds. Each execution is reduced to a small record on its own thread, and its timeline dropped.

mod branches;
mod builder;
mod cause;
mod classification;
mod default_values;
mod error_message;
mod groups;
mod reruns;
mod values;
mod verdicts;

pub use branches::{ChoiceCounts, ChoiceVisit, OutcomeCount, OutcomeCounts};
pub use builder::{Summary, SummaryBuilder, SummaryGaps};
pub use cause::{Cause, CauseKind, NearMissCause, ValueSource};
pub use classification::{Classification, classify_execution};
pub use default_values::{DefaultValues, NewValue};
pub use groups::{Finding, Group, Member, Occurrence, Population, ValueGroup};
pub use reruns::{
    RerunChange, RerunResult, RerunSummary, RerunSummaryBuilder, UnknownCause, rerun_execution,
};
pub use values::{ObservedValue, ReadValue};
pub use verdicts::VerdictCache;
