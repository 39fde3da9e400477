use super::literal_path::is_reference_path;
use super::prelude::*;
use crate::definition::Domain;
use crate::definition::timestamp::TimestampError;
use crate::value::PartialValue;

pub const LINT: Lint = Lint {
    code: Code::error("wrong-type"),
    summary: "A value has the wrong type",
    example: "`\"NumericEquals\": \"5\"`",
    remedy: "Write a value of the type that the field requires",
    checks: &[Check::ReadError(describe_error)],
};

fn describe_error(error: &ReadError, report: &mut Report<'_>) {
    match &error.kind {
        Kind::TargetNotName { field, is_scalar } => {
            let help = if *is_scalar { "put it in quotes" } else { "name the state to go to" };
            report.add(error, format!("{field} must be the name of a state"), help);
        }
        Kind::RulesNotList { field } => {
            report.add(error, format!("{field} must be a list of rules"), "put [ ] around it")
        }
        Kind::RuleNotObject { is_list } => {
            let help = match is_list {
                true => "Not takes one rule, not a list; in YAML, remove the dash",
                false => "write { \"Variable\": ... }",
            };
            report.add(error, "a rule must be an object", help);
        }
        Kind::AssignNotObject => {
            report.add(error, "Assign must be an object", "give each variable's name and value")
        }
        Kind::WrongOperandType { key, expected, actual } => {
            let written = shorten(&actual.to_string(), 60).into_owned();
            let message = format!("{key} needs {}, not {written}", format_domain(*expected));
            report
                .add_mut(error.into(), message, suggest_operand(key, *expected, actual))
                .propose_candidate(propose_operand(key, actual));
        }
        _ => {}
    }
}

pub(super) fn format_domain(domain: Domain) -> &'static str {
    match domain {
        Domain::String => "a string",
        Domain::Numeric => "a number",
        Domain::Boolean => "true or false",
        Domain::Timestamp => "a timestamp",
    }
}

fn suggest_operand(key: &str, expected: Domain, actual: &PartialValue) -> String {
    match (actual, expected) {
        (PartialValue::String(text), _) if text.starts_with('$') && !key.starts_with("Is") => {
            format!("to compare with another value, use {key}Path")
        }
        (PartialValue::String(text), Domain::Timestamp) => {
            TimestampError::from_text(text).describe().into()
        }
        (PartialValue::String(text), _) if text.parse::<PartialValue>().is_ok() => {
            "remove the quotes".into()
        }
        (PartialValue::Null, _) => "to test for null, use IsNull".into(),
        (PartialValue::Array(_), _) => {
            "to allow several values, put one test for each inside an Or".into()
        }
        (PartialValue::Number(_) | PartialValue::Bool(_), Domain::String) => {
            "put it in quotes, or use the operator for its type".into()
        }
        _ => format!("write {}", format_domain(expected)),
    }
}

/// Proposes to evaluate a path, or to remove the quotes around a number or a boolean.
fn propose_operand(key: &str, actual: &PartialValue) -> Option<FixCandidate> {
    let text = actual.as_str()?;
    if is_reference_path(text) {
        return Some(FixCandidate::Key(format!("{key}Path")));
    }
    let value: serde_json::Value = text.parse().ok()?;
    (value.is_number() || value.is_boolean()).then_some(FixCandidate::Value(value))
}
