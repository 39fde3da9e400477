//! The types that describe why a path has its value, or is absent.

use std::sync::Arc;

use crate::definition::{BranchId, Field, TransitionKind};
use crate::execution::{Origin, UntracedReason};
use crate::source::Span;
use crate::value::{Accessor, PartialValue, ReferencePath};

/// The diagnosis of one path that one step reads.
#[derive(Clone, Debug)]
pub struct DiagnosedRead {
    /// The path as the step writes it.
    pub read: ReferencePath,
    pub origin: Origin,
    pub diagnosis: Diagnosis,
    pub evidence: Evidence,
}

/// The cause of a value or of its absence. It holds no step index and no runtime value, so
/// executions with the same cause have equal diagnoses.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Diagnosis {
    pub source: Source,
    /// The state that produced, dropped or lacks the value. `None` is the execution itself.
    pub site: Option<Site>,
    /// The path of the value in that source.
    pub source_path: Vec<Accessor>,
    pub remedy: Option<Remedy>,
    pub alternative: Option<Alternative>,
    pub result_hint: Option<ResultHint>,
    pub anomaly: Option<Anomaly>,
    /// The index, in the findings of the state at `site`, of a path written as a string literal.
    pub literal_path: Option<usize>,
}

/// The runtime values that support a [`Diagnosis`].
#[derive(Clone, Debug, Default)]
pub struct Evidence {
    /// The whole input, result or template output that lacks the path.
    pub source_value: Option<PartialValue>,
    /// The first operands of a computed value.
    pub operands: Vec<(ReferencePath, PartialValue)>,
    /// The value at the path that [`Diagnosis::remedy`] suggests.
    pub remedy_value: Option<PartialValue>,
    /// The value of [`Diagnosis::alternative`].
    pub alternative_value: Option<PartialValue>,
    /// The value that [`ResultHint::WrapperConstant`] found in the payload.
    pub payload_value: Option<PartialValue>,
    /// The value that shows [`Diagnosis::anomaly`].
    pub anomaly_value: Option<PartialValue>,
}

/// A state of the definition, or one of its fields.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    pub state: Arc<str>,
    pub field: Option<Field>,
    pub span: Option<Span>,
}

/// Where the provenance of a path ends. Each `branch` is the one that the lost value would select.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Present(Producer),
    /// The producer never had the path.
    Absent(Producer),
    /// A state dropped the value. `writer` last wrote it; `None` is the execution's input.
    Lost {
        writer: Option<Arc<str>>,
        loss: Loss,
        branch: Option<BranchId>,
    },
    /// The raw result had the value, and a field filtered it out.
    FilteredFromResult {
        branch: Option<BranchId>,
    },
    /// `"ResultPath": null` discarded a result that the reader expects at `result_path`.
    DiscardedResult {
        result_path: Vec<Accessor>,
    },
    /// A catcher wrote its error output over the path.
    ReplacedByError(Loss),
    /// The path leads into the `Error` or `Cause` string of an error output.
    InsideErrorString,
    /// The variable is unassigned, possibly despite an `Assign` field.
    Unassigned(Option<(Site, IneffectiveAssign)>),
    Untraced(UntracedReason),
}

/// The kind of source that a value has.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Producer {
    Input,
    Result,
    Error,
    Literal,
    Context,
    Computed { expression: String },
}

/// How a state dropped part of its input.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Loss {
    /// A Map passed only the item to each iteration.
    Iteration(Site),
    Filtered(Site),
    /// The result or the error output was stored at `result_path`, or replaced the whole input.
    Overwritten {
        site: Site,
        result_path: Option<String>,
        is_error: bool,
        is_default: bool,
    },
}

/// Why an `Assign` field did not define the variable for its reader.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum IneffectiveAssign {
    /// It belongs to the reader, and takes effect only in the next state.
    SameState,
    /// It ran in a branch or an iteration of `parent`.
    InnerScope { parent: Arc<str> },
    /// It belongs to a transition that was not taken. Unless `reader_fails`, the reader handles
    /// the absence, which may be intended.
    OtherTransition { transition: TransitionKind, reader_fails: bool },
}

/// A change that gives an absent value to its reader.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Remedy {
    /// The value has only moved to this path.
    ReadMovedPath(ReferencePath),
    /// The result of `task` has a newer value at `path`, which differs from the read only in format.
    ReadResultMember { task: Arc<str>, path: ReferencePath },
    /// The reader's own result or error output has the value at `path`. If `is_evident`, the
    /// read starts with one of its documented members, such as `Payload`, and the input has neither
    /// that member nor a similar path.
    ReadOwnResult { path: ReferencePath, is_evident: bool },
    /// The read misspells this path of an `Error` or a `Cause`.
    ReadErrorMember(ReferencePath),
    /// The field at the span dropped the value.
    PreserveInField(Field, Span),
}

/// Another value that the rule was probably meant to read, with which the Choice would not decide
/// as it did. Each `branch` is the one that it would take instead.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Alternative {
    /// The definition turned a number or a boolean into a string.
    Stringified(Stringifier),
    /// A literal overwrote a value from the result of `task`, or else from the execution's input.
    Overwritten { task: Option<Arc<str>>, branch: BranchId },
    /// A later Task returned a value at `path`, and no rule reads its result. A `result_path` of
    /// `None` discards the result.
    UnreadResult { site: Site, path: Vec<Accessor>, result_path: Option<String>, branch: BranchId },
    /// `path` is another member of the same object, and has a value that a rule expects.
    Sibling { path: ReferencePath, branch: BranchId },
    /// `path` differs from the path that the rule reads only in one array index.
    OtherItem { path: ReferencePath, branch: BranchId },
}

/// What turned a number or a boolean into a string.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stringifier {
    QuotedLiteral(Span),
    StatesFormat(Span),
    DynamoDbNumber,
}

/// A property of a result's shape that the path does not account for.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ResultHint {
    /// A Map or a Parallel state returns an array, but the path starts with a key.
    ArrayResult {
        is_map: bool,
    },
    /// The path reads a member of the integration's wrapper that is always `constant`. The payload
    /// may have a member of the same name.
    WrapperConstant {
        integration: &'static str,
        constant: u16,
        namesake: Option<PayloadPath>,
    },
    /// The path omits `member`, which wraps the payload.
    WrappedPayload {
        integration: &'static str,
        member: &'static str,
    },
    /// SDK integrations return PascalCase keys.
    PascalCase,
    DynamoDbItemNotFound,
    DynamoDbTypedAttribute,
}

/// The path of a member of a Task's payload.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum PayloadPath {
    /// The path at which the reader finds it.
    InInput(ReferencePath),
    InResult(Vec<Accessor>),
}

/// Why a value may not mean what its reader assumes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Anomaly {
    /// The mock of `task` contradicts its API model at `path`, or lacks that required member.
    InvalidMock { task: Arc<str>, path: Vec<Accessor> },
    /// The `ResultPath` at `site` is `written`, a near miss of the absent path `expected`. If a
    /// state reads `written`, the reader of `expected` probably has the misspelling.
    SimilarResultPath { site: Site, written: ReferencePath, expected: ReferencePath, is_read: bool },
    /// The result of `task` has a pagination token at `path`, which no state uses.
    UnusedPageToken { task: Arc<str>, path: Vec<Accessor> },
    /// `task` succeeded, but the object at `path` of its result reports an error.
    ReportedError { task: Arc<str>, path: Vec<Accessor> },
    /// The `Output` of `state` read `variable`, to which that state assigns another value.
    OutdatedVariable { state: Arc<str>, variable: String },
    /// An earlier iteration of a loop wrote the value, and the latest one did not replace it.
    StaleValue { writer: Arc<str>, reason: StaleReason },
    /// A JSONata sequence had one item, so `expression` returned that item instead of an array.
    SingletonSequence { site: Site, expression: String },
    /// The value was dropped, and the result of `state` has another one in `member`.
    NewerValue { state: Arc<str>, member: String },
    /// The path is absent in this step, but may have a value in others, which need it as written.
    SharedRead(OtherSupplier),
}

/// What may supply a path that one step lacks.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum OtherSupplier {
    /// Another item of the Map around the reader.
    Item,
    /// Another visit to the reader, in the same branch or iteration.
    Visit,
    /// Another route, which starts at this state or else at the execution's input.
    Route(Option<Arc<str>>),
}

/// Why the latest iteration of a loop did not replace a value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum StaleReason {
    /// The writer's latest result lacks the path.
    AbsentFromResult,
    /// The writer's latest visit raised an error.
    WriterFailed,
    /// The value is a caught error, and the writer's latest visit succeeded.
    WriterSucceeded,
    /// This Choice has since taken a branch that does not enter the writer.
    WriterSkipped(Arc<str>),
}

impl Diagnosis {
    pub fn has_similar_result_path(&self) -> bool {
        matches!(self.anomaly, Some(Anomaly::SimilarResultPath { .. }))
    }

    pub fn has_reported_error(&self) -> bool {
        matches!(self.anomaly, Some(Anomaly::ReportedError { .. }))
    }

    /// Returns whether an earlier state is at fault, so that a change to the reader, such as a
    /// guard, would only hide the fault.
    pub fn is_upstream_fault(&self) -> bool {
        match &self.source {
            // The filter may be intended, and the reader's path wrong.
            Source::FilteredFromResult { .. } => false,
            Source::ReplacedByError(_)
            | Source::DiscardedResult { .. }
            | Source::Absent(Producer::Error)
            | Source::Unassigned(Some((
                _,
                IneffectiveAssign::SameState
                | IneffectiveAssign::InnerScope { .. }
                | IneffectiveAssign::OtherTransition { reader_fails: true, .. },
            ))) => true,
            _ => {
                self.remedy.is_some()
                    || self.literal_path.is_some()
                    || matches!(
                        self.anomaly,
                        Some(
                            Anomaly::InvalidMock { .. }
                                | Anomaly::SimilarResultPath { .. }
                                | Anomaly::ReportedError { .. }
                                | Anomaly::OutdatedVariable { .. }
                                | Anomaly::SingletonSequence { .. }
                                | Anomaly::SharedRead(_)
                        )
                    )
                    || matches!(
                        self.alternative,
                        Some(
                            Alternative::Stringified(_)
                                | Alternative::UnreadResult { result_path: None, .. }
                        )
                    )
                    || matches!(
                        self.result_hint,
                        Some(ResultHint::WrapperConstant { namesake: Some(_), .. })
                    )
            }
        }
    }
}
