//! Explains the comparison of two values, in either query language.

use std::cmp::Ordering;

use super::near_miss::{describe_conversion, describe_difference};
use crate::analysis::diagnosis::{compare_strings, find_conversion, parse_embedded_json};
use crate::definition::timestamp::{self, TimestampError};
use crate::definition::{Domain, Relation};
use crate::eval::{belongs_to, order};
use crate::explain::text::annotation::{Annotation, fact, help, note};
use crate::explain::text::value::{format_brief, format_with_type};
use crate::value::PartialValue;

/// Two values that a test compared.
pub(super) struct Comparison<'c> {
    /// The left side as written.
    pub subject: &'c str,
    pub left: &'c PartialValue,
    /// The right side as written, unless it is a literal.
    pub object: Option<&'c str>,
    pub right: &'c PartialValue,
    pub domain: Domain,
    pub relation: Relation,
    /// The operator as the definition spells it.
    pub operator: &'c str,
    /// Whether the rule needs the comparison to be false, as under `Not`.
    pub is_negated: bool,
}

pub(super) fn describe_domain(domain: Domain) -> &'static str {
    match domain {
        Domain::String => "a string",
        Domain::Numeric => "a number",
        Domain::Timestamp => "a timestamp",
        Domain::Boolean => "true or false",
    }
}

/// Says that `value` is not of `domain`, as a sentence without its full stop.
pub(super) fn describe_type_mismatch(
    subject: &str,
    value: &PartialValue,
    domain: Domain,
) -> String {
    match (value, domain) {
        (PartialValue::String(text), Domain::Timestamp) => {
            format!(
                "{subject} is {}, which is no timestamp: {}",
                format_brief(value),
                TimestampError::from_text(text).describe()
            )
        }
        _ => format!("{subject} is {}, not {}", format_with_type(value), describe_domain(domain)),
    }
}

impl Comparison<'_> {
    pub(super) fn explain(&self) -> Vec<Annotation> {
        match order(self.domain, self.left, self.right) {
            Some(order) => [self.describe_order(order)]
                .into_iter()
                .chain(self.describe_surprising_order(order))
                .collect(),
            None if belongs_to(self.domain, self.left) => {
                vec![fact(format!(
                    "{}, so {} is false.",
                    describe_type_mismatch(
                        self.object.unwrap_or("The other side"),
                        self.right,
                        self.domain
                    ),
                    self.operator
                ))]
            }
            None => self.explain_type_mismatch(),
        }
    }

    fn format_right_side(&self) -> String {
        self.object.map_or_else(
            || format_brief(self.right),
            |object| format!("{object} ({})", format_brief(self.right)),
        )
    }

    fn describe_order(&self, order: Ordering) -> Annotation {
        let subject = self.subject;
        let left = format_brief(self.left);
        let other = self.format_right_side();
        let difference = self
            .left
            .as_str()
            .zip(self.right.as_str())
            .filter(|_| self.domain == Domain::String && order.is_ne());
        let words = match (self.domain, order) {
            (Domain::Timestamp, Ordering::Equal) => "is the same instant as",
            (_, Ordering::Equal)
                if self.relation == Relation::Equals && self.object.is_none() && left == other =>
            {
                return fact(format!("{subject} is {left}."));
            }
            (_, Ordering::Equal) => "equals",
            (Domain::Timestamp, Ordering::Less) => "is earlier than",
            (Domain::Timestamp, Ordering::Greater) => "is later than",
            _ if self.relation == Relation::Equals => {
                return match difference
                    .and_then(|(actual, expected)| compare_strings(actual, expected))
                    .map(describe_difference)
                {
                    Some(how) => {
                        fact(format!("{subject} is {left}, which differs from {other} {how}."))
                    }
                    None => fact(format!("{subject} is {left}, not {other}.")),
                };
            }
            (Domain::String, Ordering::Less) => "sorts before",
            (Domain::String, Ordering::Greater) => "sorts after",
            (_, Ordering::Less) => "is less than",
            (_, Ordering::Greater) => "is greater than",
        };
        let boundary = match (order, self.relation) {
            (Ordering::Equal, Relation::LessThan | Relation::GreaterThan) => {
                format!("; {} leaves the boundary itself out", self.operator)
            }
            _ => String::new(),
        };
        fact(format!("{subject} is {left}, which {words} {other}{boundary}."))
    }

    /// Explains an `order` that is counterintuitive.
    fn describe_surprising_order(&self, order: Ordering) -> Option<Annotation> {
        let left = self.left.as_str()?;
        let right = self.right.as_str()?;
        if self.domain == Domain::Timestamp {
            let [left_utc, right_utc] =
                [left, right].map(|text| timestamp::parse(text).map(timestamp::written));
            return (!left.ends_with('Z') || !right.ends_with('Z'))
                .then_some(note(format!("in UTC they are {} and {}", left_utc?, right_utc?)));
        }
        let as_numbers = left
            .parse::<f64>()
            .ok()
            .zip(right.parse::<f64>().ok())
            .and_then(|(left, right)| left.partial_cmp(&right));
        if as_numbers
            .is_some_and(|by_value| self.relation.holds(by_value) != self.relation.holds(order))
        {
            return Some(note("strings are compared character by character, not as numbers"));
        }
        let by_letter = left.to_lowercase().cmp(&right.to_lowercase());
        (self.relation != Relation::Equals && by_letter != order)
            .then(|| note("upper-case letters sort before all lower-case ones"))
    }

    fn explain_type_mismatch(&self) -> Vec<Annotation> {
        let mut annotations = vec![fact(format!(
            "{}, so {} is false.",
            describe_type_mismatch(self.subject, self.left, self.domain),
            self.operator
        ))];
        let holds_json = self
            .left
            .as_str()
            .and_then(parse_embedded_json)
            .is_some_and(|inner| inner.is_object() || inner.is_array());
        annotations.extend(
            match (find_conversion(self.left, |value| belongs_to(self.domain, value)), self.left) {
                (_, PartialValue::Null) if self.right == "null" || self.right == "" => {
                    Some(help(format!(
                        "null is not the string {}; test for null itself",
                        format_brief(self.right)
                    )))
                }
                (_, PartialValue::Number(_)) if self.domain == Domain::Timestamp => {
                    Some(help("convert an epoch time to a string such as \"2026-03-02T09:00:00Z\""))
                }
                (Some(conversion), _) => {
                    let advice = describe_conversion(self.left, &conversion);
                    let would_hold = order(self.domain, &conversion.1, self.right)
                        .is_some_and(|order| self.relation.holds(order));
                    let effect = match (would_hold, self.is_negated) {
                        (false, _) => "",
                        (true, false) => "; then it would match",
                        (true, true) => {
                            "; then the comparison would be true, and its negation false"
                        }
                    };
                    Some(help(format!("{advice}{effect}")))
                }
                (None, PartialValue::Array(items)) if items.contains(self.right) => {
                    Some(note(format!(
                        "the list holds {}, but is compared as a whole",
                        format_brief(self.right)
                    )))
                }
                _ => holds_json.then(|| {
                    note("the string holds JSON, which stays text until something parses it")
                }),
            },
        );
        annotations
    }
}
