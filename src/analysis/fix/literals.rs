//! Edits that replace a string literal of a rule.

use super::expressions::replace_member;
use crate::definition::{RuleNode, RuleNodeKind};
use crate::source::{FieldEdit, Node};

/// Replaces the string literal `old` in `test` of the Choice at `state_node`. `None` if a JSONata
/// condition has that literal more than once.
pub fn replace_literal(
    state_node: &Node,
    test: &RuleNode,
    old: &str,
    new: &str,
) -> Option<FieldEdit> {
    if let RuleNodeKind::Data(data) = &test.kind {
        let operator = data.operator().to_string();
        return replace_member(state_node.find_container(test.span)?, &operator, &operator, new);
    }
    let rule = state_node.get("Choices")?.items().get(test.rule.index())?;
    replace_quoted_literal(rule, old, |quoted| quoted.replace(old, new))
}

/// Rewrites the only occurrence of the string literal `text`, with its quotes, in the `Condition`
/// of `rule`.
pub(super) fn replace_quoted_literal(
    rule: &Node,
    text: &str,
    rewrite: impl Fn(&str) -> String,
) -> Option<FieldEdit> {
    let condition = rule.text_of("Condition")?;
    let spellings = [format!("'{text}'"), format!("\"{text}\"")];
    let mut occurrences = spellings.iter().flat_map(|quoted| condition.matches(quoted.as_str()));
    let quoted = occurrences.next().filter(|_| occurrences.next().is_none())?;
    replace_member(rule, "Condition", "Condition", condition.replace(quoted, &rewrite(quoted)))
}
