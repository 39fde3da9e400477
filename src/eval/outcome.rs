//! What evaluating a test or a state can come to.

use crate::definition::{BranchId, Choice, Computed, Path, SettingKind};
use crate::ids::RuleId;
use crate::value::{Language, PartialValue, UnknownReason};

/// The result of one test.
#[derive(Clone, Debug, PartialEq)]
pub enum ConditionResult {
    True,
    False,
    /// JSONata's undefined, inside a condition: `and` and `or` take it as false, and `$not` passes
    /// it on.
    Nothing,
    Stop(EvalError),
}

impl From<bool> for ConditionResult {
    fn from(holds: bool) -> Self {
        if holds { Self::True } else { Self::False }
    }
}

impl From<Failure> for ConditionResult {
    fn from(failure: Failure) -> Self {
        Self::Stop(EvalError::Fails(failure))
    }
}

/// Why there is no result: AWS fails, or we do not know.
#[derive(Clone, Debug, PartialEq)]
pub enum EvalError {
    Fails(Failure),
    Unknown(Box<UnknownReason>),
}

impl From<UnknownReason> for EvalError {
    fn from(unknown_reason: UnknownReason) -> Self {
        Self::Unknown(Box::new(unknown_reason))
    }
}

impl From<Failure> for EvalError {
    fn from(failure: Failure) -> Self {
        Self::Fails(failure)
    }
}

/// Why AWS would fail the state.
#[derive(Clone, Debug, PartialEq)]
pub enum Failure {
    /// A path of a rule selects nothing.
    Missing(Side),
    NullInput,
    NullOperand,
    InvalidOperand,
    OpenEscape,
    NoMatch,
    /// `InputPath`, `OutputPath` or a path in `Assign` selects nothing after `found` steps.
    NoResult {
        path: Box<Path>,
        found: usize,
    },
    /// `ResultPath` leads into something that is no object, or `ItemsPath` to nothing.
    PathConflict(Box<Path>),
    /// The output is over 256 KiB.
    TooLarge,
    /// A field such as `Seconds` has a value that it cannot take.
    BadSetting {
        kind: SettingKind,
        language: Language,
        value: PartialValue,
    },
    Intrinsic(Box<str>),
    Undefined,
    NotBoolean(PartialValue),
    Function,
    /// JSONata's code and message.
    Threw(Box<str>),
}

/// `Variable`, or the operand of a `...Path` operator.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Side {
    Left,
    Right,
}

/// The part of the state at which it stopped.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ErrorSite {
    InputPath,
    Test(usize),
    /// After the last rule, with no Default.
    End,
    /// A position in [`crate::definition::Branch::computed`].
    Effect(BranchId, usize),
    OutputPath(BranchId),
}

/// A stop, with its place in the state.
#[derive(Clone, Debug, PartialEq)]
pub struct ChoiceError {
    pub site: ErrorSite,
    pub stop: EvalError,
}

/// What a branch passes on and assigns, where that differs from its input.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Effects {
    /// `None` passes on the input, as `InputPath` left it.
    pub output: Option<PartialValue>,
    pub assigned: Option<PartialValue>,
}

/// How a Choice state ends.
#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    Taken(BranchId, Effects),
    Halted(ChoiceError),
}

/// A decision without its details, for counting and comparing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Outcome {
    Taken(BranchId),
    /// AWS's name for the error.
    Failed(&'static str),
    Undecided,
}

impl Failure {
    /// JSONata's T1006.
    pub fn is_call_of_non_function(&self) -> bool {
        matches!(self, Self::Threw(message) if message.split(':').next() == Some("T1006"))
    }
    pub fn error(&self) -> &'static str {
        match self {
            Self::Undefined | Self::NotBoolean(_) | Self::Function | Self::Threw(_) => {
                "States.QueryEvaluationError"
            }
            Self::BadSetting { language: Language::Jsonata, .. } => "States.QueryEvaluationError",
            Self::PathConflict(_) => "States.ReferencePathConflict",
            Self::TooLarge => "States.DataLimitExceeded",
            _ => "States.Runtime",
        }
    }
}

impl ErrorSite {
    pub fn computed(self, choice: &Choice) -> Option<&Computed> {
        let Self::Effect(exit, position) = self else { return None };
        choice.branch(exit)?.computed().get(position).copied()
    }
}

impl Decision {
    pub fn outcome(&self) -> Outcome {
        match self {
            Self::Taken(exit, _) => Outcome::Taken(*exit),
            Self::Halted(ChoiceError { stop: EvalError::Fails(failure), .. }) => {
                Outcome::Failed(failure.error())
            }
            Self::Halted(_) => Outcome::Undecided,
        }
    }

    pub fn halt(&self) -> Option<&ChoiceError> {
        match self {
            Self::Taken(..) => None,
            Self::Halted(halt) => Some(halt),
        }
    }

    /// The branch that the rules chose, even if the state then failed.
    pub fn chosen(&self) -> Option<BranchId> {
        match self {
            Self::Taken(exit, _)
            | Self::Halted(ChoiceError {
                site: ErrorSite::Effect(exit, _) | ErrorSite::OutputPath(exit),
                ..
            }) => Some(*exit),
            Self::Halted(_) => None,
        }
    }

    /// The rule that matched, or at which the state stopped.
    pub fn rule(&self, choice: &Choice) -> Option<RuleId> {
        match self {
            Self::Halted(ChoiceError { site: ErrorSite::Test(test), .. }) => {
                Some(choice.tests[*test].rule)
            }
            _ => self.chosen()?.rule(),
        }
    }

    pub fn next<'c>(&self, choice: &'c Choice) -> Option<&'c str> {
        match self {
            Self::Taken(exit, _) => choice.next(*exit),
            Self::Halted(_) => None,
        }
    }
}
