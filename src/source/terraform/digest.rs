//! The hash of Terraform source text.

use crate::source::formula::Formula;

/// The hash of an expression and of its declarations.
#[derive(Clone, Copy, Default)]
pub(super) struct Digest {
    pub formula: Formula,
    pub may_read_file: bool,
}

impl Digest {
    pub(super) fn from_formula(formula: Formula) -> Self {
        Self { formula, may_read_file: false }
    }

    pub(super) fn combine(self, other: Self) -> Self {
        let may_read_file = self.may_read_file || other.may_read_file;
        Self { formula: self.formula.combine(other.formula), may_read_file }
    }

    /// Returns the formula of an expression that was not evaluated, so that no file of it was read.
    pub(super) fn into_unevaluated(self) -> Formula {
        if self.may_read_file { Formula::Unread } else { self.formula }
    }
}
