use super::prelude::*;

pub const LINT: Lint = Lint {
    code: Code::error("invalid-path"),
    summary: "A path is not valid",
    example: "`\"Variable\": \"total\"`",
    remedy: "Write a path such as `$.total`",
    checks: &[Check::ReadError(describe_error)],
};

fn describe_error(error: &ReadError, report: &mut Report<'_>) {
    match &error.kind {
        Kind::InvalidReferencePath { field, text, reason } => {
            let message = format!("{field} is not a reference path: {reason}");
            let is_bare_path = field == "Variable"
                && text.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '.'));
            report
                .add_mut(error.into(), message, suggest_reference_path(field, text))
                .propose_candidate(
                    is_bare_path.then(|| FixCandidate::Value(format!("$.{text}").into())),
                );
        }
        Kind::InvalidResultPath => {
            let message = "ResultPath must be a reference path into the input";
            report.add(error, message, "write a path such as `$.result`");
        }
        Kind::InvalidFilterPath { field, reason } => {
            let message = format!("{field} is not a path: {reason}");
            report.add(error, message, "write a path such as `$.order`");
        }
        Kind::InvalidComputation { key, text, reason } => {
            let literal_key = key.trim_end_matches(".$").trim_end_matches("Path");
            let help = match text.trim_start() {
                text if text.starts_with("States.") => "correct the intrinsic function call".into(),
                text if text.starts_with('$') => "write a path such as `$.order.id`".into(),
                _ => format!("for a fixed value, call it `{literal_key}`"),
            };
            report.add(error, format!("`{key}` cannot be evaluated: {reason}"), help);
        }
        _ => {}
    }
}

fn suggest_reference_path(field: &str, text: &str) -> String {
    match field.strip_suffix("Path") {
        _ if text.starts_with("States.") => "intrinsic functions are not allowed here; compute \
                                             the value in an earlier state, or test an item such \
                                             as $.list[0] with IsPresent"
            .into(),
        _ if text.starts_with("{%") => "a JSONata expression goes in a Condition".into(),
        Some(operator) if !text.starts_with('$') => {
            format!("to compare with a fixed value, use {operator}")
        }
        None if !text.starts_with('$') => format!("write `$.{text}`"),
        _ => "name one value, as in `$.items[0].id`; compute anything else in an earlier state"
            .into(),
    }
}
