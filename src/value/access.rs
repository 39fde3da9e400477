//! Type tests, accessors and conversions of [`PartialValue`], named after those of `serde_json::Value`.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::sync::Arc;

use serde_json::Number;

use super::partial_value::pair;
use super::partial_value::{Object, Pair, PartialValue};
use super::unknown::Unknown;

impl PartialValue {
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn is_boolean(&self) -> bool {
        matches!(self, Self::Bool(_))
    }

    pub fn is_number(&self) -> bool {
        matches!(self, Self::Number(_))
    }

    pub fn is_string(&self) -> bool {
        matches!(self, Self::String(_))
    }

    pub fn is_array(&self) -> bool {
        matches!(self, Self::Array(_))
    }

    pub fn is_object(&self) -> bool {
        matches!(self, Self::Object(_))
    }

    pub fn is_empty_object(&self) -> bool {
        matches!(self, Self::Object(members) if members.is_empty())
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(flag) = self { Some(*flag) } else { None }
    }

    pub fn as_f64(&self) -> Option<f64> {
        if let Self::Number(number) = self { number.as_f64() } else { None }
    }

    pub fn as_i64(&self) -> Option<i64> {
        if let Self::Number(number) = self { number.as_i64() } else { None }
    }

    pub fn keys(&self) -> impl ExactSizeIterator<Item = &str> {
        self.members().map(|pair| pair.key.as_str())
    }

    /// The name of the JSON type, or `unknown`.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "boolean",
            Self::Number(_) => "number",
            Self::String(_) => "string",
            Self::Array(_) => "array",
            Self::Object(_) => "object",
            Self::Unknown(_) => "unknown",
        }
    }
}

impl Deref for Object {
    type Target = [Arc<Pair>];

    fn deref(&self) -> &[Arc<Pair>] {
        &self.children
    }
}

/// JSON equality: the order of an object's members is not significant.
impl PartialEq for PartialValue {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            _ if self.is_shared_with(other) => true,
            (Self::Null, Self::Null) => true,
            (Self::Bool(left), Self::Bool(right)) => left == right,
            (Self::Number(left), Self::Number(right)) => left == right,
            (Self::String(left), Self::String(right)) => left == right,
            (Self::Array(left), Self::Array(right)) => left == right,
            (Self::Object(left), Self::Object(right)) => {
                left.size == right.size
                    && left.len() == right.len()
                    && left.iter().zip(right.iter()).all(|(left, right)| {
                        let is_aligned = left.key == right.key;
                        let value =
                            if is_aligned { Some(&right.value) } else { other.member(&left.key) };
                        value == Some(&left.value)
                    })
            }
            (Self::Unknown(left), Self::Unknown(right)) => left == right,
            _ => false,
        }
    }
}

impl Eq for PartialValue {}

impl PartialEq<str> for PartialValue {
    fn eq(&self, text: &str) -> bool {
        self.as_str() == Some(text)
    }
}

/// A container contributes only its size, which does not depend on the order of its members.
impl Hash for PartialValue {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Number(number) => number.hash(state),
            Self::String(text) => text.hash(state),
            _ => self.size().bytes.hash(state),
        }
    }
}

/// Compact JSON, or indented JSON with `{:#}`.
impl fmt::Display for PartialValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let serialize =
            if f.alternate() { serde_json::to_string_pretty } else { serde_json::to_string };
        f.write_str(&serialize(self).map_err(|_| fmt::Error)?)
    }
}

impl Default for PartialValue {
    /// An empty object.
    fn default() -> Self {
        Self::from_distinct_pairs(Vec::new())
    }
}

impl From<bool> for PartialValue {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

impl From<usize> for PartialValue {
    fn from(count: usize) -> Self {
        Self::Number(count.into())
    }
}

impl From<Number> for PartialValue {
    fn from(number: Number) -> Self {
        Self::Number(number)
    }
}

impl From<&str> for PartialValue {
    fn from(text: &str) -> Self {
        Self::String(text.into())
    }
}

impl From<String> for PartialValue {
    fn from(text: String) -> Self {
        Self::String(text.into())
    }
}

impl From<Unknown> for PartialValue {
    fn from(unknown: Unknown) -> Self {
        Self::Unknown(unknown.into())
    }
}

impl FromIterator<Self> for PartialValue {
    fn from_iter<I: IntoIterator<Item = Self>>(items: I) -> Self {
        Self::list(items.into_iter().collect())
    }
}

impl<'k> FromIterator<(&'k str, Self)> for PartialValue {
    fn from_iter<I: IntoIterator<Item = (&'k str, Self)>>(members: I) -> Self {
        Self::from_pairs(members.into_iter().map(|(key, value)| pair(key, value)).collect())
    }
}
