//! Bounds on how far references may expand a file.

use super::diagnostic::Diagnostic;
use super::location::Span;
use crate::limits;

/// How much more one file may grow through aliases, includes and substitutions.
pub(super) struct ExpansionBudget {
    bytes: usize,
}

impl Default for ExpansionBudget {
    fn default() -> Self {
        Self { bytes: limits::EXPANSION_BYTES }
    }
}

impl ExpansionBudget {
    pub(super) fn spend(&mut self, bytes: usize, span: Span) -> Result<(), Diagnostic> {
        let Some(left) = self.bytes.checked_sub(bytes) else {
            let limit = limits::EXPANSION_BYTES / limits::MIB;
            let message = format!("aliases and references expand past the limit of {limit} MiB");
            return Err(Diagnostic::unreadable(message, span));
        };
        self.bytes = left;
        Ok(())
    }
}

/// The depth after following one more reference.
pub(super) fn one_reference_deeper(depth: usize, span: Span) -> Result<usize, Diagnostic> {
    let limit = limits::REFERENCE_DEPTH;
    if depth < limit {
        return Ok(depth + 1);
    }
    let message = format!("references form a cycle, or a chain over the limit of {limit}");
    Err(Diagnostic::unreadable(message, span))
}
