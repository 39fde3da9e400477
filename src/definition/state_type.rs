//! The `Type` field of a state.

use std::fmt;

use crate::source::STATE_TYPES;

/// The type of a state, in a definition or a history event. The variants are in the order of
/// [`STATE_TYPES`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub enum StateType {
    Choice,
    Task,
    Pass,
    Wait,
    Succeed,
    Fail,
    Map,
    Parallel,
    /// The `Type` is missing, misspelled or a placeholder.
    #[serde(rename = "")]
    Unknown,
}

impl StateType {
    pub fn parse(name: &str) -> Self {
        use StateType::{Choice, Fail, Map, Parallel, Pass, Succeed, Task, Wait};
        let known = [Choice, Task, Pass, Wait, Succeed, Fail, Map, Parallel];
        known.into_iter().find(|known| known.as_str() == name).unwrap_or(Self::Unknown)
    }

    pub fn as_str(self) -> &'static str {
        STATE_TYPES.get(self as usize).copied().unwrap_or_default()
    }

    /// Whether the state has a result of its own, and may have `Retry` and `Catch`.
    pub fn does_work(self) -> bool {
        matches!(self, Self::Task | Self::Map | Self::Parallel)
    }
}

impl fmt::Display for StateType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}
