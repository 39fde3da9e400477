use super::prelude::*;
use crate::definition::{self, Domain, Machine, Path, State};
use crate::lint::report::Finding;
use crate::source::{FieldChange, FieldEdit, Member, Node, Severity, Span};

pub const LINT: Lint = Lint {
    code: Code::warning("literal-path"),
    summary: "A path is treated as literal text",
    example: "`\"id\": \"$.id\"`; `\"StringEquals\": \"$.b\"`; `\"id.$\"` in `Result`; \
              `\"$states.input.id\"`",
    remedy: "Use the form that evaluates a path: `\"id.$\"`, `StringEqualsPath`, `Parameters` \
              or `{% %}`",
    checks: &[
        Check::ReadError(describe_error),
        Check::Postprocess(downgrade_deliberate_path),
        Check::Machine(check_operands),
    ],
};

fn describe_error(error: &ReadError, report: &mut Report<'_>) {
    match &error.kind {
        Kind::PathAsText { key, text } => {
            let message = format!("`{key}` is the plain text \"{text}\", since its key lacks `.$`");
            report
                .add_mut(error.into(), message, format!("write \"{key}.$\""))
                .propose_candidate(FixCandidate::Key(format!("{key}.$")));
        }
        Kind::PathInResult { key } => {
            let message =
                format!("`{key}` is not worked out, since Result is taken as it is written");
            report.add(error, message, "use Parameters in place of Result");
        }
        Kind::ExpressionAsText { text } => {
            let message = format!("\"{text}\" is plain text, since it lacks {{% %}}");
            let expression = format!("{{% {text} %}}");
            report
                .add_mut(error.into(), message, format!("write \"{expression}\""))
                .propose_candidate(FixCandidate::Value(expression.into()));
        }
        Kind::InterpolationAsText { joined } => {
            let message = "this is plain text, since {% %} does not enclose the whole string";
            report.add(error, message, format!("write \"{}\"", shorten(joined, 120)));
        }
        _ => {}
    }
}

/// Removes the fix of a finding of [`describe_error`] if the receiver may evaluate the path. If that
/// is the user's own code, the finding also becomes a note.
fn downgrade_deliberate_path(machine: &Machine, finding: &mut Finding) {
    if let Some(state) = finding.diagnostic.state.as_ref().and_then(|name| machine.state(name))
        && let Some(span) = finding.diagnostic.span
        && machine.find_state_node(&state.name).is_some_and(|node| is_deliberate(node, span))
    {
        finding.fix_candidates.clear();
        if is_function_call(state) {
            finding.diagnostic.severity = Severity::Note;
        }
    }
}

/// Replaces a finding and the `invalid-value` error that follows it at the same span with that error,
/// which takes over the help and the fix.
pub(in crate::lint) fn merge_into_errors(findings: &mut Vec<Finding>) {
    findings.dedup_by(|error, literal| {
        let has_same_cause = literal.diagnostic.code == LINT.code
            && error.diagnostic.code == super::invalid_value::LINT.code
            && error.diagnostic.span == literal.diagnostic.span;
        if has_same_cause {
            error.diagnostic.help = literal.diagnostic.help.take();
            std::mem::swap(&mut error.diagnostic, &mut literal.diagnostic);
        }
        has_same_cause
    });
}

/// Returns whether `state` calls the user's own code, which may evaluate a path.
fn is_function_call(state: &State) -> bool {
    state.task().is_some_and(|task| {
        !task.resource.contains(":states:::") || task.resource.contains(":lambda:invoke")
    })
}

/// Returns whether the text path at `span` in the `Parameters` of `state` has a key that names a
/// path, or is in an object of text paths only while another object does use `.$`.
fn is_deliberate(state: &Node, span: Span) -> bool {
    const KEY_SUFFIXES: [&str; 6] =
        ["path", "selector", "expression", "query", "filter", "pattern"];
    fn has_computed_member(node: &Node) -> bool {
        node.members().iter().any(|member| member.key.ends_with(".$"))
            || node.children().any(has_computed_member)
    }
    let is_text_path = |member: &Member| {
        !member.key.ends_with(".$") && member.value.text().is_some_and(is_reference_path)
    };
    let Some(parameters) = state.get("Parameters") else { return false };
    parameters.find_member_at(span).is_some_and(|(object, member)| {
        KEY_SUFFIXES.iter().any(|suffix| member.key.to_lowercase().ends_with(suffix))
            || object.members().len() > 1
                && object.members().iter().all(is_text_path)
                && parameters.members().iter().any(|other| {
                    other.key != "FunctionName.$"
                        && (other.key.ends_with(".$") || has_computed_member(&other.value))
                })
    })
}

fn check_operands(context: &Context<'_>, report: &mut Report<'_>) {
    for (choice, test, kind) in context.tests() {
        if let RuleNodeKind::Data(data) = kind
            && let definition::Check::Literal(Domain::String, _, operand) = &data.check
            && let Some(text) = operand.as_str().filter(|text| is_reference_path(text))
        {
            let operator = data.operator();
            let message = format!("{operator} takes \"{text}\" as plain text, not as a path");
            let key = format!("{operator}Path");
            let finding =
                report.add_mut(Site::at_test(choice, test), message, format!("use {key}"));
            let change =
                FieldChange::Rename { old_key: operator.to_string(), key, value: text.into() };
            finding.propose_fix([FieldEdit { container: choice.tests[test].span, change }]);
        }
    }
}

pub(super) fn is_reference_path(text: &str) -> bool {
    (text.starts_with("$.") || text.starts_with("$$.")) && Path::parse_reference(text).is_ok()
}
