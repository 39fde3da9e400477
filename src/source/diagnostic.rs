//! The one type for anything that is wrong: a file that cannot be read, a fault, or a finding.

use std::fmt;

use super::code::{Code, Severity};
use super::location::{Location, Span};
use crate::ids::RuleId;
use crate::text::suggestion;

/// The way to a definition that only a deployment can work out.
pub(super) const FETCH_DEFINITION: &str = "save the deployed definition with `aws stepfunctions \
                                           describe-state-machine --state-machine-arn ARN > \
                                           machine.json`";

/// What is wrong, where, and what to do about it.
#[derive(Clone, Debug, PartialEq)]
pub struct Diagnostic {
    pub code: Code,
    pub severity: Severity,
    pub message: String,
    pub help: Option<Box<str>>,
    /// Where it is in a definition. [`super::Files::place`] turns this into a `location`.
    pub span: Option<Span>,
    pub location: Option<Box<Location>>,
    pub state: Option<Box<str>>,

    pub rule: Option<RuleId>,
}

impl Diagnostic {
    /// An error that has no place in a definition.
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            code: Code::UNREADABLE,
            severity: Severity::Error,
            message: message.into(),
            help: None,
            span: None,
            location: None,
            state: None,
            rule: None,
        }
    }

    pub fn finding(code: Code, message: impl Into<String>, span: Span) -> Self {
        Self { span: Some(span), ..Self::new(message).with_code(code) }
    }

    /// For a file that is broken at `span`.
    pub fn unreadable(message: impl Into<String>, span: Span) -> Self {
        Self::finding(Code::UNREADABLE, message, span)
    }

    /// For a sound file whose definition takes a deployment tool to work out.
    pub fn out_of_reach(message: impl Into<String>, span: Span) -> Self {
        Self::unreadable(message, span).with_severity(Severity::Note).help(FETCH_DEFINITION)
    }

    pub fn with_code(self, code: Code) -> Self {
        Self { code, severity: code.severity, ..self }
    }

    pub fn with_severity(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into().into()), ..self }
    }

    /// Suggests the nearest of `known` to `written`, or else gives `otherwise` as the help.
    pub fn suggest<'a>(
        self,
        written: &str,
        known: impl IntoIterator<Item = &'a str>,
        otherwise: &str,
    ) -> Self {
        self.help(suggestion(written, known, otherwise))
    }

    pub fn at(self, location: Location) -> Self {
        Self { location: Some(Box::new(location)), ..self }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// The message and the help on one line.
    pub fn text(&self) -> String {
        match &self.help {
            Some(help) => format!("{}; {help}", self.message),
            None => self.message.clone(),
        }
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(location) = &self.location {
            write!(f, "{location}: ")?;
        }
        f.write_str(&self.text())
    }
}

impl std::error::Error for Diagnostic {}
