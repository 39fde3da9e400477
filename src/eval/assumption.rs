//! Results that rest on behaviour of AWS which nobody has recorded.

use super::compare::{order, reads_whole_input};
use super::environment::Environment;
use super::outcome::{ConditionResult, EvalError, Failure};
use crate::definition::timestamp::{self, TimestampError};
use crate::definition::{
    Check, Choice, DataTest, Domain, Operator, Part, Path, Relation, RuleNode, RuleNodeKind,
    TypeTest,
};
use crate::value::{Accessor, PartialValue, Root};

/// A corner in which AWS's behaviour is inferred, since nobody has recorded it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Assumption {
    MemberOfScalar,
    BothMissing,
    UnsetVariable,
    NullInput,
    OperandFailure,
    NonNumberAsZero,
    FalseAgainstNonBoolean,
    BeyondDoubles,
    OpenEscape,
    UnknownEscape,
    StarAcrossLines,
    LooseTimestamp,
    BelowMillisecond,
    UnusualName,
    JsonataNoMatch,
    JsonataTypeWord,
    JsonataOrdering,
    CountOfNull,
    IntrinsicWording,
}

impl Assumption {
    /// Whether a visit of `choice` in which no rule fails may have an assumption.
    pub fn may_apply_to(choice: &Choice) -> bool {
        choice.tests.iter().any(is_candidate)
    }

    /// Whether it concerns only the text of an error's cause.
    pub fn is_about_cause(self) -> bool {
        matches!(self, Self::BothMissing | Self::JsonataNoMatch | Self::JsonataTypeWord)
    }
}

/// The assumption of one test that was evaluated to `answer`.
pub(super) fn find_in_test(
    test: &RuleNode,
    answer: &ConditionResult,
    environment: &Environment,
) -> Option<Assumption> {
    match &test.kind {
        RuleNodeKind::Data(data) => find_in_data_test(data, answer, environment),
        RuleNodeKind::Jsonata(part) if calls_count(part) => {
            let is_null = |read| environment.lookup(read).value() == Some(&PartialValue::Null);
            part.expression.reads.iter().any(is_null).then_some(Assumption::CountOfNull)
        }
        _ => None,
    }
}

/// Whether `test` may have an assumption when it is true or false, and so does not fail.
pub(super) fn is_candidate(test: &RuleNode) -> bool {
    match &test.kind {
        RuleNodeKind::Data(data) => {
            data.paths().any(|path| path.has_unusual_name)
                || !needs_no_assumption(data, &ConditionResult::True)
                || !needs_no_assumption(data, &ConditionResult::False)
        }
        RuleNodeKind::Jsonata(part) => part.expression.needs.functions.contains("count"),
        _ => false,
    }
}

fn calls_count(part: &Part) -> bool {
    part.connective.is_none() && part.expression.needs.functions.contains("count")
}

fn find_in_data_test(
    test: &DataTest,
    answer: &ConditionResult,
    environment: &Environment,
) -> Option<Assumption> {
    if test.paths().any(|path| path.has_unusual_name) {
        return Some(Assumption::UnusualName);
    }
    if needs_no_assumption(test, answer) {
        return None;
    }
    let value = |path: &Path| environment.lookup(&path.address).value();
    let right = test.other_path().map(value);
    match (answer, value(&test.variable), right) {
        (ConditionResult::Stop(EvalError::Unknown(_)), ..) => None,
        (_, None, Some(None)) => Some(Assumption::BothMissing),
        (_, None, _) => find_in_missing_path(&test.variable, environment),
        (_, _, Some(None)) => find_in_missing_path(test.other_path()?, environment),
        (ConditionResult::Stop(EvalError::Fails(failure)), ..)
            if *failure != Failure::NullInput =>
        {
            find_in_operand_failure(test.operator(), failure)
        }
        (_, Some(PartialValue::Null), _) if reads_whole_input(test) => {
            let is_recorded = matches!(
                test.check,
                Check::Is(TypeTest::Null | TypeTest::Of(Domain::String | Domain::Timestamp), _)
            );
            (!is_recorded).then_some(Assumption::NullInput)
        }
        (_, Some(left), right) => match &test.check {
            Check::Literal(domain, _, literal) => find_in_values(*domain, left, literal),
            Check::Path(domain, ..) => find_in_values(*domain, left, right??),
            Check::Is(TypeTest::Of(Domain::Timestamp), _) => {
                is_loose_timestamp(left).then_some(Assumption::LooseTimestamp)
            }
            Check::Matches(pattern) if pattern.has_unknown_escape => {
                Some(Assumption::UnknownEscape)
            }
            Check::Matches(_) => (*answer == ConditionResult::True
                && left.as_str()?.contains('\n'))
            .then_some(Assumption::StarAcrossLines),
            Check::Is(..) => None,
        },
    }
}

/// The usual tests, whose values need not be looked up again.
fn needs_no_assumption(test: &DataTest, answer: &ConditionResult) -> bool {
    match (&test.check, answer) {
        (_, ConditionResult::Stop(_)) | (Check::Literal(Domain::Timestamp, ..), _) => false,
        (Check::Literal(_, _, literal), _) => literal.as_f64().is_none_or(is_exact),
        (Check::Is(TypeTest::Present, expected), _) => {
            *answer == ConditionResult::from(*expected) && !reads_whole_input(test)
        }
        _ => false,
    }
}

/// Whether a double this large still holds every integer.
fn is_exact(number: f64) -> bool {
    number.abs() < (1_u64 << f64::MANTISSA_DIGITS) as f64
}

fn find_in_missing_path(path: &Path, environment: &Environment) -> Option<Assumption> {
    let (found, parent) = environment.resolve_prefix(&path.address);
    match path.address.steps.get(found)? {
        _ if found == 0 && path.address.root == Root::Variables => Some(Assumption::UnsetVariable),
        Accessor::Key(_) if !parent.is_object() => Some(Assumption::MemberOfScalar),
        _ => None,
    }
}

fn find_in_operand_failure(operator: Operator, failure: &Failure) -> Option<Assumption> {
    match (failure, operator) {
        (Failure::OpenEscape, _) => Some(Assumption::OpenEscape),
        (Failure::NullOperand, Operator::Path(Domain::String, Relation::Equals))
        | (Failure::InvalidOperand, Operator::Path(_, Relation::GreaterThan)) => None,
        _ => Some(Assumption::OperandFailure),
    }
}

fn find_in_values(domain: Domain, left: &PartialValue, right: &PartialValue) -> Option<Assumption> {
    match domain {
        Domain::String => None,
        Domain::Boolean => (*left == PartialValue::Bool(false) && !right.is_boolean())
            .then_some(Assumption::FalseAgainstNonBoolean),
        Domain::Numeric if !right.is_number() => {
            left.is_number().then_some(Assumption::NonNumberAsZero)
        }
        Domain::Numeric => (!is_exact(left.as_f64()?) && order(domain, left, right)?.is_eq())
            .then_some(Assumption::BeyondDoubles),
        Domain::Timestamp if is_loose_timestamp(left) || is_loose_timestamp(right) => {
            Some(Assumption::LooseTimestamp)
        }
        Domain::Timestamp => {
            let left = timestamp::parse(left.as_str()?)?;
            let right = timestamp::parse(right.as_str()?)?;
            (left != right && left.timestamp_millis() == right.timestamp_millis())
                .then_some(Assumption::BelowMillisecond)
        }
    }
}

fn is_loose_timestamp(value: &PartialValue) -> bool {
    let flaw = value
        .as_str()
        .filter(|text| text.len() < 64 && timestamp::parse(text).is_none())
        .map(TimestampError::from_text);
    matches!(
        flaw,
        Some(
            TimestampError::LowerCase
                | TimestampError::NoSeconds
                | TimestampError::NoZone
                | TimestampError::LeapSecond
                | TimestampError::NoSuchTime
        )
    )
}

pub(super) fn find_in_failure(failure: &Failure, is_jsonata: bool) -> Option<Assumption> {
    match failure {
        Failure::NoMatch if is_jsonata => Some(Assumption::JsonataNoMatch),
        Failure::NotBoolean(value) if !value.is_string() && !value.is_number() => {
            Some(Assumption::JsonataTypeWord)
        }
        Failure::Threw(message) if message.starts_with("T2009") || message.starts_with("T2010") => {
            Some(Assumption::JsonataOrdering)
        }
        Failure::Intrinsic(_) => Some(Assumption::IntrinsicWording),
        _ => None,
    }
}
