use super::prelude::*;
use crate::collections::HashSet;
use crate::definition::timestamp::TimestampError;
use crate::definition::{FieldSchema, ValueKind, Violation};
use crate::limits::AWS_LABEL_CHARS;
use crate::source::Severity;
use crate::text::{format_count, suggestion};
use crate::value::PartialValue;
use crate::value::api_model::Resource;

pub const LINT: Lint = Lint {
    code: Code::error("invalid-value"),
    summary: "AWS rejects the value of a field",
    example: "`\"BackoffRate\": 0.5`; `States.ALL` before another catcher",
    remedy: "Write a value of the type and range that the finding names",
    checks: &[Check::ReadError(describe_error), Check::Machine(check_labels)],
};

fn describe_error(error: &ReadError, report: &mut Report<'_>) {
    let Kind::Violation(violation) = &error.kind else { return };
    match violation {
        Violation::InvalidValue { field, expected: ValueKind::InputReferencePath, actual }
            if actual.as_str().is_some_and(|text| text.starts_with("$$")) =>
        {
            let message =
                format!("AWS may reject a path into the context object in {}", field.name);
            let help = "copy the value to the state's input, and give that path here".into();
            report.add_mut(error.into(), message, help).diagnostic.severity = Severity::Note;
        }
        Violation::InvalidValue { expected: ValueKind::Resource, actual, .. }
            if let Some(resource) = actual.as_str().and_then(Resource::parse)
                && resource.supports_pattern(resource.suffix) == Some(false) =>
        {
            let Resource { service, suffix, .. } = resource;
            let message = format!("the integration `{service}` does not support `{suffix}`");
            report.add(error, message, suggest_pattern(resource));
        }
        Violation::InvalidValue { field, expected, actual } => {
            let subject = if field.kind == *expected { "" } else { "each item of " };
            let message = format!(
                "{subject}{} must be {}, not {}",
                field.name,
                format_value_kind(*expected),
                shorten(&actual.to_string(), 80)
            );
            report.add(error, message, suggest_value(field, *expected, actual));
        }
        Violation::LeadingWhitespace => {
            let message = "a path or an intrinsic function cannot start with white space";
            report.add(error, message, "remove it");
        }
        Violation::WildcardNotAlone => {
            let message = "States.ALL must be the only name in its ErrorEquals";
            report.add(error, message, "move the other names to an earlier item, or remove them");
        }
        Violation::WildcardNotLast { field } => {
            let message = format!("States.ALL must be in the last item of {field}");
            report.add(error, message, "move this item to the end");
        }
        Violation::ArgumentCount { function, expected, actual } => {
            let count = match (*expected.start(), *expected.end()) {
                (minimum, usize::MAX) => format!("at least {}", format_count(minimum, "argument")),
                (minimum, maximum) if minimum == maximum => format_count(minimum, "argument"),
                (minimum, maximum) => format!("{minimum} or {maximum} arguments"),
            };
            let message = format!("States.{function} takes {count}, not {actual}");
            report.add(error, message, format!("pass {count}"));
        }
        _ => {}
    }
}

/// Suggests how to wait for `resource`, whose service does not support its suffix.
fn suggest_pattern(resource: Resource<'_>) -> &'static str {
    match (resource.suffix, resource.supports_pattern(".sync")) {
        (".sync", _) if resource.is_sdk() => {
            "use the service's optimized integration if it has one with `.sync`, or remove the suffix and poll"
        }
        (".sync", _) => "remove the suffix; if the call starts a job, poll for its result",
        (_, Some(true)) => {
            "use `.sync` if the action starts a job; for a callback, use an `aws-sdk:` integration"
        }
        _ => "for a callback, use an `aws-sdk:` integration, whose error names have another prefix",
    }
}

fn format_value_kind(kind: ValueKind) -> String {
    let format_range = |noun: &str, minimum: u32, maximum: Option<u32>| match maximum {
        Some(maximum) => format!("{noun} from {minimum} to {maximum}"),
        None => format!("{noun} of at least {minimum}"),
    };
    match kind {
        ValueKind::Integer(minimum, maximum) => format_range("an integer", minimum, maximum),
        ValueKind::Number(minimum, maximum) => format_range("a number", minimum, maximum),
        ValueKind::Enum(values) => format!("one of {}", values.join(", ")),
        ValueKind::Label => {
            format!(
                "a name of 1 to {AWS_LABEL_CHARS} characters, without spaces or special characters"
            )
        }
        ValueKind::Any => "a value".into(),
        ValueKind::Text => "a string".into(),
        ValueKind::Boolean => "true or false".into(),
        ValueKind::Timestamp => "an RFC 3339 timestamp".into(),
        ValueKind::Resource => "the ARN of a function, an activity or an integration".into(),
        ValueKind::Path => "a path".into(),
        ValueKind::ReferencePath | ValueKind::InputReferencePath => "the path of one value".into(),
        ValueKind::Object | ValueKind::Nested(_) => "an object".into(),
        ValueKind::Collection => "an array or an object".into(),
        ValueKind::List(_) => "an array".into(),
    }
}

fn suggest_value(field: &FieldSchema, expected: ValueKind, actual: &PartialValue) -> String {
    let fallback = "correct the value";
    let is_computed = |text: &str| text.starts_with('$') || text.starts_with("{%");
    match (expected, actual.as_str()) {
        (ValueKind::List(_), _) if !actual.is_null() => "put [ ] around it".into(),
        (ValueKind::Path | ValueKind::ReferencePath | ValueKind::InputReferencePath, _) => {
            "compute the value in an earlier state, and give its path here".into()
        }
        (ValueKind::Object, Some(text)) if text.starts_with('$') => {
            format!("write {{ \"name.$\": \"{}\" }}", shorten(text, 60))
        }
        (ValueKind::Collection, Some(text)) if text.starts_with('$') => {
            "put an expression in {% %}".into()
        }
        (_, Some(text)) if is_computed(text) && field.accepts_expression => {
            format!(
                "compute it with {{% %}} in a JSONata state{}",
                match expected {
                    ValueKind::Object => String::new(),
                    _ => format!(", or with {}Path in a JSONPath state", field.name),
                }
            )
        }
        (_, Some(text)) if is_computed(text) => "this field takes only a constant".into(),
        (ValueKind::Resource, Some(text)) if text.contains('.') => {
            "the suffixes are .waitForTaskToken, .sync for an optimized integration that runs a \
             job, and .sync:2 for states:startExecution"
                .into()
        }
        (ValueKind::Timestamp, Some(text)) => TimestampError::from_text(text).describe().into(),
        (ValueKind::Enum(values), Some(text)) => suggestion(text, values.iter().copied(), fallback),
        (ValueKind::Integer(..) | ValueKind::Number(..) | ValueKind::Boolean, Some(text))
            if text.parse::<PartialValue>().is_ok() =>
        {
            "remove the quotes".into()
        }
        _ => fallback.into(),
    }
}

fn check_labels(context: &Context<'_>, report: &mut Report<'_>) {
    let mut labels = HashSet::default();
    for state in context.linked_states() {
        if let Some((label, span)) = state.map().and_then(|map| map.label.as_ref())
            && !labels.insert(label)
        {
            let message = format!("another Map already has the Label `{label}`");
            report.add(Site::in_state(state, *span, None), message, "rename one of them");
        }
    }
}
