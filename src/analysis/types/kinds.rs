//! Sets of JSON types.

use std::ops::{BitAnd, BitOr, Sub};

use crate::definition::Domain;
use crate::definition::expression::signatures::SignatureType;
use crate::value::PartialValue;

/// A bit set of the JSON types, and of absence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kinds(u8);

impl Kinds {
    pub const NONE: Self = Self(0);
    /// A path that selects nothing: JSONata's undefined.
    pub const ABSENT: Self = Self(1);
    pub const NULL: Self = Self(1 << 1);
    pub const FALSE: Self = Self(1 << 2);
    pub const TRUE: Self = Self(1 << 3);
    pub const NUMBER: Self = Self(1 << 4);
    pub const STRING: Self = Self(1 << 5);
    pub const ARRAY: Self = Self(1 << 6);
    pub const OBJECT: Self = Self(1 << 7);
    pub const BOOLEAN: Self = Self(Self::FALSE.0 | Self::TRUE.0);
    pub const CONTAINER: Self = Self(Self::ARRAY.0 | Self::OBJECT.0);
    pub const PRESENT: Self = Self(!Self::ABSENT.0);
    pub const ALL: Self = Self(u8::MAX);

    pub fn from_value(value: &PartialValue) -> Self {
        match value {
            PartialValue::Null => Self::NULL,
            PartialValue::Bool(false) => Self::FALSE,
            PartialValue::Bool(true) => Self::TRUE,
            PartialValue::Number(_) => Self::NUMBER,
            PartialValue::String(_) => Self::STRING,
            PartialValue::Array(_) => Self::ARRAY,
            PartialValue::Object(_) => Self::OBJECT,
            PartialValue::Unknown(_) => Self::ALL,
        }
    }

    /// The kinds of the values that an operator of `domain` compares.
    pub fn from_domain(domain: Domain) -> Self {
        match domain {
            Domain::String | Domain::Timestamp => Self::STRING,
            Domain::Numeric => Self::NUMBER,
            Domain::Boolean => Self::BOOLEAN,
        }
    }

    /// The kinds of a parameter or a result of a function.
    pub fn from_signature_type(signature_type: SignatureType) -> Self {
        match signature_type {
            SignatureType::Any => Self::PRESENT,
            SignatureType::Boolean => Self::BOOLEAN,
            SignatureType::Number => Self::NUMBER,
            SignatureType::Numeral => Self::NUMBER | Self::STRING,
            SignatureType::Text | SignatureType::Timestamp => Self::STRING,
            SignatureType::Array | SignatureType::Numbers => Self::ARRAY,
            SignatureType::Object => Self::OBJECT,
        }
    }

    /// Iterates over the names of the JSON types in the set.
    pub fn list_names(self) -> impl Iterator<Item = &'static str> {
        let names = [
            (Self::STRING, "string"),
            (Self::NUMBER, "number"),
            (Self::BOOLEAN, "boolean"),
            (Self::ARRAY, "array"),
            (Self::OBJECT, "object"),
            (Self::NULL, "null"),
        ];
        names.into_iter().filter(move |(kind, _)| self.intersects(*kind)).map(|(_, name)| name)
    }

    pub fn intersects(self, other: Self) -> bool {
        self & other != Self::NONE
    }
}

impl BitOr for Kinds {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Kinds {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for Kinds {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}
