//! Collects the findings of one code.

use super::fix_candidate::FixCandidate;
use super::witness::Witness;
use crate::analysis::diagnosis::DiagnosedRead;
use crate::definition::{BranchId, Choice, ReadError, State, StateId};
use crate::ids::RuleId;
use crate::source::{Code, Diagnostic, FieldEdit, Hunk, Replacement, Severity, Span};

/// A diagnostic, with the name of its machine and the run that confirms it, if any.
pub struct Finding {
    pub diagnostic: Diagnostic,
    pub machine: Option<String>,
    pub witness: Option<Witness>,
    pub cause: Option<AbsenceCause>,
    /// The unverified fixes, in order of preference.
    pub(super) fix_candidates: Vec<FixCandidate>,
    pub fix: Option<FindingFix>,
    /// Whether the finding is an inconclusive search for an input that lacks a caller-supplied path.
    pub(super) concerns_caller: bool,
}

/// Why a path is absent in the witness run of a finding.
pub struct AbsenceCause {
    /// The state whose output cannot contain the path.
    pub state: StateId,
    pub read: Box<DiagnosedRead>,
    /// Whether another route may supply the path as it is written.
    pub is_shared: bool,
}

/// A verified fix of a finding.
pub struct FindingFix {
    pub hunks: Vec<Hunk>,
    /// Empty where the text is generated or fetched, or no text edit means the same.
    pub replacements: Vec<Replacement>,
}

impl Finding {
    /// Returns whether the finding is unlikely to be a bug, and so is shown only on request.
    pub fn is_optional_note(&self) -> bool {
        let Diagnostic { severity, code, .. } = self.diagnostic;
        self.concerns_caller || severity == Severity::Note && code.severity == Severity::Warning
    }

    /// Adds a fix candidate that consists of `edits`, unless there are none. Verification shows only
    /// that a candidate removes the finding, so propose one only where the intent is unambiguous.
    pub(super) fn propose_fix(&mut self, edits: impl IntoIterator<Item = FieldEdit>) -> &mut Self {
        let edits = Vec::from_iter(edits);
        if !edits.is_empty() {
            self.fix_candidates.push(FixCandidate::Edits(edits));
        }
        self
    }

    /// Like [`Self::propose_fix`], for a candidate that is relative to the finding.
    pub(super) fn propose_candidate(&mut self, candidate: impl Into<Option<FixCandidate>>) {
        self.fix_candidates.extend(candidate.into());
    }
}

impl From<Diagnostic> for Finding {
    fn from(diagnostic: Diagnostic) -> Self {
        Self {
            diagnostic,
            machine: None,
            witness: None,
            cause: None,
            fix_candidates: Vec::new(),
            fix: None,
            concerns_caller: false,
        }
    }
}

/// The position of a finding.
#[derive(Clone, Copy)]
pub(super) struct Site<'m> {
    span: Span,
    state: Option<&'m str>,
    rule: Option<RuleId>,
}

impl<'m> Site<'m> {
    pub(super) fn in_state(state: &'m State, span: Span, rule: Option<RuleId>) -> Self {
        Self { span, state: Some(&state.name), rule }
    }

    pub(super) fn at_test(choice: &'m Choice, test: usize) -> Self {
        let node = &choice.tests[test];
        Self { span: node.span, state: Some(&choice.name), rule: Some(node.rule) }
    }

    /// The Default is reported at the name of its state.
    pub(super) fn at_branch(choice: &'m Choice, branch: BranchId) -> Self {
        branch.rule().map_or(choice.into(), |rule| Self::at_test(choice, choice.rules[rule].test))
    }
}

impl From<Span> for Site<'_> {
    fn from(span: Span) -> Self {
        Self { span, state: None, rule: None }
    }
}

impl From<&ReadError> for Site<'_> {
    fn from(error: &ReadError) -> Self {
        Self { rule: error.rule, ..error.span.into() }
    }
}

impl<'m> From<&'m State> for Site<'m> {
    fn from(state: &'m State) -> Self {
        Self::in_state(state, state.span, None)
    }
}

impl<'m> From<&'m Choice> for Site<'m> {
    fn from(choice: &'m Choice) -> Self {
        Self { state: Some(&choice.name), ..choice.span.into() }
    }
}

/// The output of a check. It gives each finding the code of that check.
pub(super) struct Report<'f> {
    pub code: Code,
    pub findings: &'f mut Vec<Finding>,
}

impl Report<'_> {
    pub(super) fn add<'m>(
        &mut self,
        site: impl Into<Site<'m>>,
        message: impl Into<String>,
        help: impl Into<String>,
    ) {
        self.add_mut(site.into(), message.into(), help.into());
    }

    /// Like [`Self::add`], and returns the finding so that a check can set its other fields.
    pub(super) fn add_mut(
        &mut self,
        site: Site<'_>,
        message: String,
        help: String,
    ) -> &mut Finding {
        let diagnostic = Diagnostic {
            state: site.state.map(Into::into),
            rule: site.rule,
            ..Diagnostic::finding(self.code, message, site.span).help(help)
        };
        self.findings.push_mut(diagnostic.into())
    }
}
