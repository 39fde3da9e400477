//! What each JSONPath operator makes of its values.

use std::cmp::Ordering;

use super::outcome::{ConditionResult, Failure, Side};
use crate::definition::{Check, DataTest, Domain, Relation, TypeTest, timestamp};
use crate::value::{PartialValue, Root};

/// `None` is a path that selects nothing. `right` matters only to a `...Path` operator.
#[inline]
pub fn compare(
    test: &DataTest,
    left: Option<&PartialValue>,
    right: Option<&PartialValue>,
) -> ConditionResult {
    let left = match (&test.check, left) {
        (Check::Is(TypeTest::Present, expected), _) => return (left.is_some() == *expected).into(),
        (_, None) => return Failure::Missing(Side::Left).into(),
        (Check::Is(TypeTest::Null, expected), Some(left)) => {
            return (left.is_null() == *expected).into();
        }
        (_, Some(PartialValue::Null)) if reads_whole_input(test) => {
            return Failure::NullInput.into();
        }
        (_, Some(left)) => left,
    };
    match &test.check {
        Check::Is(asked, expected) => {
            (matches!(asked, TypeTest::Of(domain) if belongs_to(*domain, left)) == *expected).into()
        }
        Check::Matches(pattern) => match left.as_str() {
            Some(_) if pattern.has_open_escape => Failure::OpenEscape.into(),
            subject => subject.is_some_and(|subject| pattern.check(subject).is_ok()).into(),
        },
        Check::Literal(domain, relation, literal) => {
            evaluate_relation(*domain, *relation, left, literal)
        }
        Check::Path(domain, relation, _) => match (domain, right) {
            (_, None) => Failure::Missing(Side::Right).into(),
            (_, Some(PartialValue::Null)) => Failure::NullOperand.into(),
            // Here AWS departs from its specification, which makes every mismatch false.
            (Domain::Numeric, Some(right)) if !right.is_number() => {
                evaluate_relation(*domain, *relation, left, &PartialValue::from(0))
            }
            (Domain::Timestamp, Some(right)) if !right.is_string() => {
                Failure::InvalidOperand.into()
            }
            (Domain::String, Some(right))
                if !right.is_string() && *relation != Relation::Equals =>
            {
                Failure::InvalidOperand.into()
            }
            (_, Some(right)) => evaluate_relation(*domain, *relation, left, right),
        },
    }
}

pub(super) fn reads_whole_input(test: &DataTest) -> bool {
    test.variable.address.root == Root::Input && test.variable.address.steps.is_empty()
}

pub fn belongs_to(domain: Domain, value: &PartialValue) -> bool {
    order(domain, value, value).is_some()
}

fn evaluate_relation(
    domain: Domain,
    relation: Relation,
    left: &PartialValue,
    right: &PartialValue,
) -> ConditionResult {
    order(domain, left, right).is_some_and(|order| relation.holds(order)).into()
}

/// `None` unless both values belong to `domain`.
pub fn order(domain: Domain, left: &PartialValue, right: &PartialValue) -> Option<Ordering> {
    match domain {
        Domain::String => Some(compare_utf16(left.as_str()?, right.as_str()?)),
        Domain::Numeric => left.as_f64()?.partial_cmp(&right.as_f64()?),
        Domain::Timestamp => {
            Some(timestamp::parse(left.as_str()?)?.cmp(&timestamp::parse(right.as_str()?)?))
        }
        Domain::Boolean => Some(left.as_bool()?.cmp(&right.as_bool()?)),
    }
}

/// Java's `compareTo`: by UTF-16 unit, which puts emoji before the end of the basic plane.
pub fn compare_utf16(left: &str, right: &str) -> Ordering {
    if left.is_ascii() { left.cmp(right) } else { left.encode_utf16().cmp(right.encode_utf16()) }
}
