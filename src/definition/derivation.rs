//! Values that are computed rather than moved.

use super::expression::{Expression, Syntax};
use super::template::{Argument, Computation, Computed};
use crate::value::{Accessor, ReferencePath};

/// A value that a function or an expression works out.
#[derive(Clone, Debug)]
pub struct Derivation {
    pub text: String,
    /// What it reads, as written.
    pub operands: Vec<ReferencePath>,
    /// Set where it does one simple thing to its only operand.
    pub operation: Option<Operation>,
    /// The path that was asked for, inside its result.
    pub rest: Vec<Accessor>,
}

/// A computation whose type is known, and that can be undone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    ParseJson,
    Count,
    Add(i64),
}

impl Derivation {
    /// `part` is the piece of a JSONata expression that gives the value.
    pub fn new(computed: &Computed, part: Option<&Expression>, rest: &[Accessor]) -> Self {
        let (operands, operation) = match (&computed.source, part) {
            (_, Some(part)) => (part.reads.clone(), Operation::from_expression(part)),
            (source, None) => {
                (source.reads().into_iter().cloned().collect(), Operation::from_intrinsic(source))
            }
        };
        Self { text: computed.source.text().to_owned(), operands, operation, rest: rest.to_vec() }
    }
}

impl Operation {
    fn from_intrinsic(source: &Computation) -> Option<Self> {
        let Computation::JsonPath(_, Argument::Call(name, arguments)) = source else { return None };
        let [Argument::Path(operand), others @ ..] = &arguments[..] else { return None };
        match (*name, others) {
            _ if !operand.query.is_empty() => None,
            ("StringToJson", []) => Some(Self::ParseJson),
            ("ArrayLength", []) => Some(Self::Count),
            ("MathAdd", [Argument::Literal(step)]) => step.as_i64().map(Self::Add),
            _ => None,
        }
    }

    fn from_expression(expression: &Expression) -> Option<Self> {
        let Syntax::Call(name, arguments) = expression.syntax() else { return None };
        match (name.as_str(), &arguments[..]) {
            (_, [operand]) if operand.as_address().is_none() => None,
            ("parse", [_]) => Some(Self::ParseJson),
            ("count", [_]) => Some(Self::Count),
            _ => None,
        }
    }
}
