//! The data of a step: its payloads, the responses to its calls, and its error.

use std::sync::{Arc, LazyLock};

use crate::definition::Choice;
use crate::execution::raw_json::RecordedText;
use crate::value::{PartialValue, Projection};

/// A value that is computed on first use.
#[derive(Clone, Debug)]
pub struct LazyValue(Arc<LazyLock<PartialValue, Box<dyn FnOnce() -> PartialValue + Send>>>);

impl LazyValue {
    pub fn new(compute: impl FnOnce() -> PartialValue + Send + 'static) -> Self {
        Self(Arc::new(LazyLock::new(Box::new(compute))))
    }

    pub fn get(&self) -> &PartialValue {
        &self.0
    }
}

/// An input, an output or a result. A recorded one stays text until it is needed.
#[derive(Clone, Debug)]
pub enum Payload {
    Data(PartialValue),
    Text(RecordedText),
    Omitted,
    Truncated,
}

/// What one call of a Task comes to.
#[derive(Clone, Debug)]
pub enum Response {
    Return(Payload),
    Throw(StateError),
}

/// An error. Either part may be null, or unknown.
#[derive(Clone, Debug)]
pub struct StateError {
    pub error: PartialValue,
    pub cause: PartialValue,
}

impl Payload {
    /// `None` where the record lacks it, or it is no JSON.
    pub fn data(&self) -> Option<PartialValue> {
        match self {
            Self::Data(data) => Some(data.clone()),
            Self::Text(text) => serde_json::from_str(&text.decode()?).ok(),
            Self::Omitted | Self::Truncated => None,
        }
    }

    /// Whether the two could be the same JSON; `None` if either has no data.
    pub fn agrees_with(&self, other: &Self) -> Option<bool> {
        match (self, other) {
            (Self::Text(left), Self::Text(right)) if left == right => Some(true),
            (Self::Text(text), Self::Data(data)) if is_serialization(text, data) => Some(true),
            _ => Some(self.data()?.agrees_with(&other.data()?)),
        }
    }

    /// Whether the two are one value in memory or the same bytes. Equal JSON need not be identical.
    pub(crate) fn is_identical(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Data(left), Self::Data(right)) => left.is_shared_with(right),
            (Self::Text(left), Self::Text(right)) => left.has_same_bytes(right),
            _ => false,
        }
    }

    /// As [`Self::data`], but of a text only what `choice` reads is parsed.
    pub(super) fn project_for_choice(&self, choice: &Choice) -> Option<PartialValue> {
        let Self::Text(text) = self else { return self.data() };
        Projection::from_reads(choice.reads()).parse(&text.decode()?).ok()
    }
}

/// Whether `text` is the compact JSON of `data`. In the `backtest` benchmark, writing `data` takes
/// a third of the time of parsing and comparing `text`.
fn is_serialization(text: &RecordedText, data: &PartialValue) -> bool {
    text.decode().is_some_and(|text| {
        let mut json = Vec::with_capacity(text.len());
        text.len() == data.size().bytes
            && serde_json::to_writer(&mut json, data).is_ok()
            && json == text.as_bytes()
    })
}

impl Response {
    pub fn returning(result: &PartialValue) -> Self {
        Self::Return(Payload::Data(result.clone()))
    }

    /// Whether it only stands in for the result of a Task that has no mock.
    pub fn is_unknown(&self) -> bool {
        matches!(self, Self::Return(Payload::Data(PartialValue::Unknown(_))))
    }
}

impl StateError {
    /// Returns whether it is the failure of a JSONata expression in a catcher.
    pub fn is_from_catcher(&self) -> bool {
        self.name() == Some("States.QueryEvaluationError")
            && self.cause.as_str().is_some_and(|cause| cause.contains("for the field 'Catch["))
    }

    pub fn new(error: Option<&str>, cause: Option<&str>) -> Self {
        Self {
            error: error.map_or(PartialValue::Null, PartialValue::from),
            cause: cause.map_or(PartialValue::Null, PartialValue::from),
        }
    }

    pub fn name(&self) -> Option<&str> {
        self.error.as_str()
    }

    /// What a catcher gets.
    pub fn output(&self) -> PartialValue {
        let is_bare_timeout =
            self.name() == Some("States.Timeout") && matches!(self.cause, PartialValue::Null);
        PartialValue::object([
            ("Error", self.error.clone()),
            ("Cause", if is_bare_timeout { "".into() } else { self.cause.clone() }),
        ])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::value::value;

    fn record_payload(json: &str) -> Payload {
        let quoted = Arc::new(serde_json::to_vec(json).unwrap());
        Payload::Text(RecordedText::new(&quoted, 0..quoted.len() as u32, false))
    }

    #[test]
    fn a_recorded_payload_agrees_with_equal_data_in_any_notation() {
        let data = Payload::Data(value!({"a": 1, "b": "x"}));
        for (json, expected) in [
            (r#"{"a":1,"b":"x"}"#, Some(true)),
            (r#"{"b":"x","a":1}"#, Some(true)),
            (r#"{"a": 1.0, "b": "\u0078"}"#, Some(true)),
            (r#"{"a":2,"b":"x"}"#, Some(false)),
            (r#"{"a":1}"#, Some(false)),
            (r#"{"a":1,"b":"x"]"#, None),
        ] {
            assert_eq!(record_payload(json).agrees_with(&data), expected, "{json}");
        }
        assert_eq!(Payload::Truncated.agrees_with(&data), None);
    }
}
