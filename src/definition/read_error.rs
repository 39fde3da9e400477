//! What the reader finds wrong in a definition, as data. The `lint` stage words each kind.

use std::ops::RangeInclusive;

use super::expression::Rejection;
use super::operator::Domain;
use super::schema::{FieldOwner, FieldSchema, ValueKind};
use super::state_type::StateType;
use crate::ids::RuleId;
use crate::source::Span;
use crate::value::{Language, PartialValue, Root};

/// An invalid or doubtful field.
#[derive(Clone, Debug, PartialEq)]
pub struct ReadError {
    pub kind: ReadErrorKind,
    pub span: Span,
    /// The Choice rule that contains the field.
    pub rule: Option<RuleId>,
}

/// A `key` or a `field` is the name of the field as the definition writes it.
#[derive(Clone, Debug, PartialEq)]
pub enum ReadErrorKind {
    Violation(Violation),
    UnknownRuleField { key: String },
    MissingChoices,
    MissingNext(RuleId),
    MissingTest(Language),
    MissingStateField { state_type: String, field: &'static str },
    MissingOperator,
    OperatorBesideSelector { operator: String, selector: String },
    ConflictingRuleFields(String, String),
    TargetNotName { field: String, is_scalar: bool },
    RulesNotList { field: String },
    RuleNotObject { is_list: bool },
    AssignNotObject,
    WrongOperandType { key: String, expected: Domain, actual: PartialValue },
    EmptyList { field: String },
    ChoicesInOtherType,
    UnknownType { state: String, written: String },
    MachineFieldInStates { key: String },
    UnresolvedState { placeholder: String },
    InvalidReferencePath { field: String, text: String, reason: String },
    InvalidResultPath,
    InvalidFilterPath { field: String, reason: String },
    InvalidComputation { key: String, text: String, reason: String },
    ConditionNotExpression { text: String },
    MissingDelimiter { is_padded: bool },
    InvalidInterpolation { joined: Option<String> },
    UnavailableRoot(Root),
    RejectedExpression(Rejection),
    InvalidVariable { name: String },
    TooManyAssignments,
    InvalidLanguage { written: String },
    JsonPathInJsonataMachine,
    FieldOfOtherLanguage { key: String, required: Language },
    QuotedPlaceholder { key: String, expected: Domain, placeholder: String },
    DuplicateKey { key: String },
    PathAsText { key: String, text: String },
    PathInResult { key: String },
    ExpressionAsText { text: String },
    InterpolationAsText { joined: String },
    FormatArgumentCount { expected: usize, actual: usize },
    MalformedFormatTemplate,
    RequiresDistributedMode { key: &'static str },
}

/// A reason for AWS to reject a definition that can nevertheless be read and run.
#[derive(Clone, Debug, PartialEq)]
pub enum Violation {
    UnknownField {
        key: String,
        owner: FieldOwner,
        /// The valid fields that the object has.
        present_fields: Vec<&'static str>,
    },
    MissingField {
        field: &'static FieldSchema,
        owner: FieldOwner,
    },
    OtherLanguage {
        key: &'static str,
        required: Language,
    },
    ConflictingFields(String, String),
    /// `expected` is the kind of `field`, or of its items.
    InvalidValue {
        field: &'static FieldSchema,
        expected: ValueKind,
        actual: PartialValue,
    },
    /// White space precedes a path or an intrinsic function.
    LeadingWhitespace,
    EmptyErrorList,
    WildcardNotAlone,
    WildcardNotLast {
        field: &'static str,
    },
    ArgumentCount {
        function: &'static str,
        expected: RangeInclusive<usize>,
        actual: usize,
    },
}

impl ReadError {
    /// Returns whether this error makes its state faulty, so that the state cannot be run.
    pub fn is_fault(&self) -> bool {
        // The unknown field may be a misspelled `Default`, which would change the decision.
        if let ReadErrorKind::Violation(Violation::UnknownField { owner, .. }) = self.kind {
            return owner == FieldOwner::State(StateType::Choice);
        }
        !matches!(
            self.kind,
            ReadErrorKind::Violation(_)
                | ReadErrorKind::QuotedPlaceholder { .. }
                | ReadErrorKind::DuplicateKey { .. }
                | ReadErrorKind::PathAsText { .. }
                | ReadErrorKind::PathInResult { .. }
                | ReadErrorKind::ExpressionAsText { .. }
                | ReadErrorKind::InterpolationAsText { .. }
                | ReadErrorKind::FormatArgumentCount { .. }
                | ReadErrorKind::MalformedFormatTemplate
                | ReadErrorKind::RequiresDistributedMode { .. }
        )
    }
}
