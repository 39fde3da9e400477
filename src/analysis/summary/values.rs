//! The values that rules read.

use std::sync::Arc;

use crate::eval::{Environment, Lookup, read_as_jsonata};
use crate::value::{Language, PartialValue, ReferencePath};

/// A larger value is not retained.
pub(super) const MAX_VALUE_BYTES: usize = 256;

/// The limit on the paths that are retained for one visit.
pub(super) const MAX_READS: usize = 4;

/// The value at a path, in bounded memory.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ObservedValue {
    Present(PartialValue),
    Absent,
    Large,
    Unknown,
}

/// A path, as the state writes it, and its value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ReadValue {
    pub path: Arc<str>,
    pub value: ObservedValue,
    /// In a rerun: the recorded value, if it differs.
    pub old_value: Option<ObservedValue>,
}

impl ObservedValue {
    pub(super) fn new(value: Option<&PartialValue>) -> Self {
        match value {
            None => Self::Absent,
            Some(value) if value.size().has_unknown => Self::Unknown,
            Some(value) if value.size().bytes > MAX_VALUE_BYTES => Self::Large,
            Some(value) => Self::Present(value.clone()),
        }
    }

    pub fn as_value(&self) -> Option<&PartialValue> {
        match self {
            Self::Present(value) => Some(value),
            _ => None,
        }
    }
}

impl ReadValue {
    /// Reads `path` from `environment`, to which `InputPath` has been applied.
    pub(super) fn read(
        path: &ReferencePath,
        language: Language,
        environment: &Environment,
    ) -> Self {
        let value = match environment.lookup(path) {
            Lookup::Unsupplied => ObservedValue::Unknown,
            Lookup::Missing if language == Language::Jsonata => {
                ObservedValue::new(read_as_jsonata(path, environment).as_ref())
            }
            lookup => ObservedValue::new(lookup.value()),
        };
        Self { path: path.written(language).into(), value, old_value: None }
    }
}
