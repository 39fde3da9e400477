//! Why a value or a result is not known.

use serde::{Deserialize, Serialize};

use super::integration::Integration;
use super::reference_path::{Accessor, ReferencePath};
use crate::ids::StepId;

/// What stands for an unknown value wherever JSON is shown.
pub const UNKNOWN_TEXT: &str = "<unknown>";

/// Why sfnwhy cannot tell.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum UnknownReason {
    /// A variable or a context field that the user has not given.
    Unsupplied(ReferencePath),
    Placeholder(String),
    /// `path` of the result of a state that has no mock, at a step of a run.
    Result {
        state: String,
        step: StepId,
        path: Vec<Accessor>,
    },
    Unsupported(Unsupported),
    Limit(Limit),
}

/// What sfnwhy cannot work out as AWS would.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Unsupported {
    /// With the library's own words.
    Regex(String),
    Library(String),
    Sandbox(String),
    Path {
        text: String,
        reason: String,
    },
    /// An argument on which the library and AWS are known or likely to differ.
    Argument {
        function: String,
        argument: UnsupportedArgument,
    },
    /// An integer that a double cannot hold.
    WideInteger(ReferencePath),
    /// A random or clock value of the execution, which its recording lacks.
    Chance,
    NotRecorded,
    ToleratedFailure,
    ResultWriter,
    BatchSize,
    LargeVariables,
    /// The order of the items that `States.ArrayUnique` gives.
    UniqueOrder,
}

/// What it is about an argument that makes a function's result unknown.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum UnsupportedArgument {
    BeyondBasicPlane,
    ComputedBrace,
    UnusualSpace,
    Escape,
    Null,
    EmptyList,
    NestedList,
    LongFraction,
    Fraction,
    Hexadecimal,
    HugeNumber,
    NoSuchDate,
    PictureWithoutYear,
    ZoneName,
    Seed,
    TextForNumber,
    FromContext,
}

/// Which bound stopped the work.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Limit {
    Time,
    Memory,
    Depth,
    /// Another expression has used up the time for this decision.
    NotRun,
    RunSteps,
    RunMemory,
    DataNesting,
}

/// A value that is not known, which a run carries on until something depends on it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unknown {
    pub unknown_reason: UnknownReason,
    /// It is surely there, whatever it is.
    pub is_present: bool,
    /// It was computed from the value that `unknown_reason` names, so its parts are not parts of that.
    pub is_derived: bool,
    /// For a placeholder: the text that holds it.
    pub written: Option<String>,
    /// For a Task's result, or a part of it: the integration that defines the result's members.
    #[serde(skip)]
    pub integration: Option<Integration>,
}

impl Unknown {
    pub fn new(unknown_reason: UnknownReason) -> Self {
        Self {
            unknown_reason,
            is_present: true,
            is_derived: false,
            written: None,
            integration: None,
        }
    }

    /// The result of the state `state_name`, which has no mock, at index `step` of a run.
    pub fn unmocked_result(
        state_name: &str,
        integration: Option<Integration>,
        step: StepId,
    ) -> Self {
        Self {
            integration,
            ..Self::new(UnknownReason::Result {
                state: state_name.to_owned(),
                step,
                path: Vec::new(),
            })
        }
    }

    pub fn derived(unknown_reason: UnknownReason) -> Self {
        Self { is_derived: true, ..Self::new(unknown_reason) }
    }

    /// The string that stands for it in JSON.
    pub fn placeholder_text(&self) -> &str {
        self.written.as_deref().unwrap_or(UNKNOWN_TEXT)
    }

    /// The part of it at `steps`.
    pub fn below(&self, steps: &[Accessor]) -> Self {
        let mut part = self.clone();
        part.is_present &= steps.is_empty();
        match &mut part.unknown_reason {
            UnknownReason::Result { path, .. } if !self.is_derived => path.extend_from_slice(steps),
            UnknownReason::Unsupplied(address) if !self.is_derived => {
                address.steps.extend_from_slice(steps)
            }
            _ => {}
        }
        part
    }
}

impl From<Unsupported> for UnknownReason {
    fn from(unsupported: Unsupported) -> Self {
        Self::Unsupported(unsupported)
    }
}
