//! Asking for the value of an expression, here or in another process.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::definition::Expression;
use crate::definition::expression::ExpressionDependencies;
use crate::eval::environment::Environment;
use crate::value::{Limit, PartialValue, UnknownReason};

/// What an expression comes to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ExpressionResult {
    /// With what JSONata casts it to as a boolean.
    Value(PartialValue, bool),
    Nothing,
    Function,
    Threw(String),
    Unknown(UnknownReason),
}

/// Why an expression is evaluated.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Purpose {
    /// A condition that AWS evaluates.
    Verdict,
    /// `Output` or `Assign`: the only purpose for which a large value is kept whole.
    Effect,
    /// A part or an unreached rule, which may be left out when time is short.
    Display,
}

/// An expression to evaluate.
#[derive(Debug, Serialize, Deserialize)]
pub struct Request<'e> {
    pub expression: Cow<'e, Expression>,
    pub purpose: Purpose,
    /// Gives each rule its own random sequence.
    pub salt: u64,
}

/// What a [`Request`] is evaluated against.
#[derive(Clone, Copy)]
pub struct Bindings<'b> {
    pub environment: &'b Environment,
    /// The parts of `environment` that the requests read.
    pub needs: &'b ExpressionDependencies,
    /// False if the executor's previous request had the same bindings.
    pub is_new: bool,
}

/// Somewhere to evaluate an expression that may never end or may exhaust memory.
pub trait ExpressionExecutor {
    fn evaluate(&mut self, bindings: Bindings<'_>, request: Request<'_>) -> ExpressionResult;

    /// Whether the caller will discard the result, so that a run may stop at its next step.
    fn is_cancelled(&self) -> bool {
        false
    }
}

/// Leaves out each expression that may run away and that the verdict does not need.
pub struct VerdictOnly<'i>(pub &'i mut dyn ExpressionExecutor);

impl ExpressionExecutor for VerdictOnly<'_> {
    fn evaluate(&mut self, bindings: Bindings<'_>, request: Request<'_>) -> ExpressionResult {
        if request.purpose == Purpose::Display {
            return ExpressionResult::Unknown(UnknownReason::Limit(Limit::NotRun));
        }
        self.0.evaluate(Bindings { is_new: true, ..bindings }, request)
    }

    fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }
}
