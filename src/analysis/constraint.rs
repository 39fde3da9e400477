//! What a test can ask of a value.

use crate::definition::{Domain, Pattern};
use crate::value::{PartialValue, value};

/// The time in examples, and the clock of `cover`.
pub const TIMESTAMP: &str = "2026-03-02T09:00:00Z";

/// One thing that is asked of a value.
#[derive(Clone, Debug)]
pub(super) enum Constraint {
    Presence,
    Type(ValueType),
    Equal(PartialValue),
    /// A number or a string.
    Order(PartialValue),
    Time(String),
    Match(Pattern),
    /// `$number` of it is compared with this.
    Numeral(f64),
    /// `$count` of it is compared with this.
    Count(f64),
    /// This is looked for in it with `in`.
    Member(PartialValue),
    Truthiness,
    /// A value that is worth trying as it is.
    Sample(PartialValue),
    /// It is a list whose items have this field, for which these values are worth trying.
    ItemField(String, Vec<PartialValue>),
    /// It is compared with the probe's other value.
    Pair {
        as_strings: bool,
        ordered: bool,
    },
}

/// The JSON type of a value, with timestamps set apart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum ValueType {
    Null,
    Boolean,
    Number,
    String,
    Timestamp,
    Numeral,
    List,
    Object,
}

impl ValueType {
    pub(super) fn from_value(value: &PartialValue) -> Self {
        match value {
            PartialValue::Null => Self::Null,
            PartialValue::Bool(_) => Self::Boolean,
            PartialValue::Number(_) => Self::Number,
            // The solver replaces an unknown value as it would a string that matches nothing.
            PartialValue::String(_) | PartialValue::Unknown(_) => Self::String,
            PartialValue::Array(_) => Self::List,
            PartialValue::Object(_) => Self::Object,
        }
    }

    /// Returns a value of this type other than `null`.
    pub(super) fn get_example(self) -> Option<PartialValue> {
        Some(match self {
            Self::Null => return None,
            Self::Boolean => true.into(),
            Self::Number | Self::Numeral => 1.into(),
            Self::String => "example".into(),
            Self::Timestamp => TIMESTAMP.into(),
            Self::List => value!(["example"]),
            Self::Object => value!({}),
        })
    }

    pub(super) fn from_domain(domain: Domain) -> Self {
        match domain {
            Domain::String => Self::String,
            Domain::Numeric => Self::Number,
            Domain::Timestamp => Self::Timestamp,
            Domain::Boolean => Self::Boolean,
        }
    }
}

impl Constraint {
    /// The kind of value that the author evidently expects.
    pub(super) fn expects(&self) -> Option<ValueType> {
        match self {
            Self::Presence | Self::Pair { .. } => None,
            Self::Type(kind) => Some(*kind),
            Self::Equal(value) | Self::Order(value) | Self::Sample(value) => {
                Some(ValueType::from_value(value))
            }
            Self::Time(_) => Some(ValueType::Timestamp),
            Self::Match(_) => Some(ValueType::String),
            Self::Numeral(_) => Some(ValueType::Numeral),
            Self::Count(_) | Self::Member(_) | Self::ItemField(..) => Some(ValueType::List),
            Self::Truthiness => Some(ValueType::Boolean),
        }
    }
}
