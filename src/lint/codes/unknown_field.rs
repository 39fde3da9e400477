use super::prelude::*;
use crate::definition::{
    BRANCH_FIELDS, FieldOwner, Operator, SELECTORS, StateType, Violation,
    find_state_types_with_field,
};
use crate::text::{find_closest, format_list, suggestion};

pub const LINT: Lint = Lint {
    code: Code::error("unknown-field"),
    summary: "A field name is not valid here",
    example: "`\"Varible\"`",
    remedy: "Use the name that the finding suggests",
    checks: &[Check::ReadError(describe_error)],
};

const COMMENT_HELP: &str =
    "AWS accepts a comment only as one `Comment` string; move the text there";

fn describe_error(error: &ReadError, report: &mut Report<'_>) {
    match &error.kind {
        Kind::Violation(Violation::UnknownField { key, owner, present_fields }) => {
            let intended = find_intended_name(key, owner.fields().map(|field| field.name))
                .filter(|name| !present_fields.contains(name));
            report
                .add_mut(
                    error.into(),
                    format!("{owner} cannot have `{key}`"),
                    suggest_field(key, *owner, present_fields),
                )
                .propose_candidate(intended.map(|name| FixCandidate::Key(name.into())));
        }
        Kind::UnknownRuleField { key } if BRANCH_FIELDS.contains(&key.as_str()) => {
            let message = format!("a test inside And, Or or Not cannot have `{key}`");
            report.add(error, message, "move it to the outermost rule");
        }
        Kind::UnknownRuleField { key } => {
            let fields = list_rule_fields();
            let intended = find_intended_name(key, fields.iter().map(String::as_str));
            report
                .add_mut(
                    error.into(),
                    format!("a rule cannot have `{key}`"),
                    suggest_rule_field(key),
                )
                .propose_candidate(intended.map(|name| FixCandidate::Key(name.into())));
        }
        _ => {}
    }
}

fn suggest_field(key: &str, owner: FieldOwner, present_fields: &[&str]) -> String {
    let list_names = || owner.fields().map(|field| field.name);
    let is_choice = owner == FieldOwner::State(StateType::Choice);
    match (key, owner, find_state_types_with_field(key)) {
        ("Next" | "End", ..) if is_choice => {
            "a Choice leaves by a rule's Next or by its Default".into()
        }
        ("Catch" | "Retry", ..) if is_choice => {
            "a Choice cannot catch its failures; guard its paths instead".into()
        }
        (_, FieldOwner::State(_), state_types @ [_, ..]) => {
            format!("only {} states have it", format_list(state_types))
        }
        _ if is_comment_key(key) && list_names().any(|name| name == "Comment") => {
            COMMENT_HELP.into()
        }
        _ => match find_closest(key, list_names()).filter(|name| present_fields.contains(name)) {
            Some(name) => {
                format!("it already has `{name}`; keep only that, with the intended value")
            }
            None => suggestion(key, list_names(), "remove it"),
        },
    }
}

/// Returns whether `key` is a convention for a comment in JSON: `_comment`, `$comment2`, `//`, `#`.
fn is_comment_key(key: &str) -> bool {
    let word = key.trim_matches(|c: char| !c.is_alphabetic()).to_lowercase();
    key.starts_with("//")
        || key.starts_with('#')
        || word.starts_with("comment") && key.contains(|c: char| !c.is_alphabetic())
}

fn suggest_rule_field(key: &str) -> String {
    let fallback = match key {
        "End" => {
            return "a rule cannot end the execution; send it to a Succeed state with Next".into();
        }
        "Default" => return "Default belongs to the state, beside Choices".into(),
        _ if is_comment_key(key) => return COMMENT_HELP.into(),
        _ if key.contains("NotEqual") => return "put the Equals test inside a Not".into(),
        _ if key.contains("Contains") || key.contains("With") => {
            return "use StringMatches, with * for any text".into();
        }
        _ => "a test has a Variable and one operator, such as StringEquals",
    };
    suggestion(key, list_rule_fields().iter().map(String::as_str), fallback)
}

fn list_rule_fields() -> Vec<String> {
    let others = SELECTORS.into_iter().chain(BRANCH_FIELDS).chain(["Comment"]);
    Operator::names().chain(others.map(String::from)).collect()
}
