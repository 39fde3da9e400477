//! [`PartialValue`] from JSON, and back.

use std::str::FromStr;

use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use super::partial_value::PartialValue;

impl PartialValue {
    pub fn to_value(&self) -> Value {
        serde_json::to_value(self).unwrap_or_default()
    }
}

impl From<&Value> for PartialValue {
    fn from(value: &Value) -> Self {
        // The visitor takes every JSON value.
        Self::deserialize(value).unwrap_or(Self::Null)
    }
}

impl From<Value> for PartialValue {
    fn from(value: Value) -> Self {
        Self::from(&value)
    }
}

impl FromStr for PartialValue {
    type Err = serde_json::Error;

    fn from_str(text: &str) -> serde_json::Result<Self> {
        serde_json::from_str(text)
    }
}

impl Serialize for PartialValue {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(flag) => flag.serialize(serializer),
            Self::Number(number) => number.serialize(serializer),
            Self::String(text) => text.serialize(serializer),
            Self::Array(list) => serializer.collect_seq(list.iter()),
            Self::Object(_) => {
                serializer.collect_map(self.members().map(|pair| (&pair.key, &pair.value)))
            }
            Self::Unknown(unknown) => unknown.placeholder_text().serialize(serializer),
        }
    }
}
