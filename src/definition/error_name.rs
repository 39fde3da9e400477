//! An item of `ErrorEquals`.

use std::fmt;

use compact_str::{CompactString, format_compact};

use super::placeholder::TextPattern;
use crate::source::{Node, Span};

/// The name of an error, which a deployment may complete.
#[derive(Clone, Debug)]
pub struct ErrorName {
    text: CompactString,
    pub span: Span,
    unresolved: Option<Box<UnresolvedName>>,
}

#[derive(Clone, Debug)]
struct UnresolvedName {
    /// The name of the first placeholder.
    placeholder: String,
    /// `None` if it can deploy as any name.
    pattern: Option<TextPattern>,
}

impl ErrorName {
    pub(super) fn read(node: &Node) -> Self {
        let pattern = TextPattern::read(node);
        let text = match (node.unresolved_name(), node.text()) {
            (Some(placeholder), _) if pattern.is_none() => format_compact!("${{{placeholder}}}"),
            (_, Some(text)) => text.into(),
            (_, None) => node.interpolated().into(),
        };
        let unresolved = node.unresolved_name().map(|placeholder| {
            let pattern = pattern.filter(|pattern| !pattern.has_token());
            Box::new(UnresolvedName { placeholder: placeholder.to_owned(), pattern })
        });
        Self { text, span: node.span, unresolved }
    }

    /// The text, with any placeholders.
    pub fn as_written(&self) -> &str {
        &self.text
    }

    /// `None` if the name has a placeholder.
    pub fn as_literal(&self) -> Option<&str> {
        self.unresolved.is_none().then_some(&self.text)
    }

    /// Returns the name of the placeholder whose value decides whether this is `name`, if any.
    pub fn find_deciding_placeholder(&self, name: &str) -> Option<&str> {
        let UnresolvedName { placeholder, pattern } = self.unresolved.as_deref()?;
        pattern.as_ref().is_none_or(|pattern| pattern.may_equal(name)).then_some(placeholder)
    }
}

impl PartialEq<str> for ErrorName {
    fn eq(&self, text: &str) -> bool {
        self.text == text
    }
}

impl fmt::Display for ErrorName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(f)
    }
}
