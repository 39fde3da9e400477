use super::prelude::*;
use crate::analysis::diagnosis::{ErrorMismatch, UnraisableError, find_unraisable_errors};
use crate::collections::HashSet;
use crate::definition::{State, StateKind, Template};
use crate::source::FieldEdit;
use crate::text::format_list;
use crate::value::api_model::get_model_version;

use crate::threads;

pub const LINT: Lint = Lint {
    code: Code::warning("unknown-error"),
    summary: "A retrier or catcher names an error that its state cannot raise",
    example: "`S3.NoSuchKey` for `S3.NoSuchKeyException`",
    remedy: "Use the name that the finding suggests",
    checks: &[Check::Machine(check_error_names)],
};

fn check_error_names(context: &Context<'_>, report: &mut Report<'_>) {
    let raised_names: HashSet<_> =
        context.linked_states().iter().filter_map(get_raised_error).collect();
    let errors = threads::map(context.linked_states(), find_unraisable_errors);
    for (state, errors) in context.linked_states().iter().zip(errors) {
        for UnraisableError { rule, name_index, mismatch, has_custom_errors } in errors {
            let name = &rule.get_error_names(state)[name_index];
            let (listed, span) = (name.as_written(), name.span);
            // A Map or a Parallel state raises the errors of the Fail states inside it.
            if state.task().is_none() && raised_names.contains(&Some(listed)) {
                continue;
            }
            let subject = format!("{rule} lists `{}`", shorten(listed, 80));
            let mut edit = None;
            let (reason, help) = match mismatch {
                ErrorMismatch::Misspelled { intended } => {
                    // A prefix with other letters may be that of a custom error.
                    let names = listed.split_once('.').zip(intended.split_once('.'));
                    let has_same_prefix =
                        names.is_none_or(|(left, right)| left.0.eq_ignore_ascii_case(right.0));
                    let may_be_computed = state.task().is_none() && raised_names.contains(&None);
                    if (has_same_prefix || !has_custom_errors) && !may_be_computed {
                        edit = FieldEdit::replace_value(context.machine.tree(), span, &*intended);
                    }
                    (format!("but the error is named `{intended}`"), format!("write `{intended}`"))
                }
                ErrorMismatch::NotPredefined => (
                    "which is not a predefined error".into(),
                    "`States.TaskFailed` matches every error that a Task's work raises".into(),
                ),
                ErrorMismatch::Wildcard => (
                    "but `*` is not a wildcard in ErrorEquals".into(),
                    "list each name, or use `States.TaskFailed` or `States.ALL`".into(),
                ),
                ErrorMismatch::ChildFailure => (
                    "but a failed child execution raises `States.TaskFailed`".into(),
                    "catch `States.TaskFailed`, and read the child's error from its Cause".into(),
                ),
                ErrorMismatch::NotModelled { service_error, candidates, general } => {
                    let version = get_model_version();
                    let reason = match service_error {
                        Some(name) => format!(
                            "but the service names that error `{name}`, and {version} lists it \
                             only for other actions"
                        ),
                        None => format!("which this action does not have in {version}"),
                    };
                    let help = match &candidates[..] {
                        [] => format!("an error that the model does not list is named `{general}`"),
                        names => {
                            let quoted = names.iter().map(|name| format!("`{name}`"));
                            format!("this action can raise {}", format_list(quoted))
                        }
                    };
                    (reason, help)
                }
            };
            let site = Site::in_state(state, span, None);
            report.add_mut(site, format!("{subject}, {reason}"), help).propose_fix(edit);
        }
    }
}

/// Returns the `Error` of a Fail state that has one. The inner `None` is a computed name.
fn get_raised_error(state: &State) -> Option<Option<&str>> {
    let StateKind::Fail { error: Some(error), .. } = &state.kind else { return None };
    Some(if let Template::Literal(name) = &error.value { name.as_str() } else { None })
}
