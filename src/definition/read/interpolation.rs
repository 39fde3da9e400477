//! Rewrites a string that embeds `{% %}` in other text, which JSONata states do not interpolate.

use crate::definition::expression::{Expression, Syntax};

/// Returns the one expression that concatenates the parts of `text`. `None` unless it has
/// delimited parts, and each is a valid expression that is not a constant, unlike a template tag.
pub(super) fn join_interpolation(text: &str) -> Option<String> {
    let trimmed = text.trim();
    let mut rest =
        if trimmed.starts_with("{%") && trimmed.ends_with("%}") { trimmed } else { text };
    let mut operands = Vec::new();
    while let Some((literal, tail)) = rest.split_once("{%") {
        let (source, tail) = tail.split_once("%}")?;
        let expression = Expression::parse(source).ok().filter(|own| !own.is_constant())?;
        operands.extend(quote_literal(literal));
        operands.push(match expression.syntax() {
            Syntax::Read(_) => expression.text,
            _ => format!("({})", expression.text),
        });
        rest = tail;
    }
    operands.first()?;
    operands.extend(quote_literal(rest));
    Some(format!("{{% {} %}}", operands.join(" & ")))
}

/// Returns `None` for an empty `text`. JSONata has JSON's escapes, so none for a single quote.
fn quote_literal(text: &str) -> Option<String> {
    let needs_escapes = text.contains(|c: char| matches!(c, '\'' | '\\') || c.is_control());
    (!text.is_empty()).then(|| match needs_escapes {
        true => serde_json::Value::from(text).to_string(),
        false => format!("'{text}'"),
    })
}
