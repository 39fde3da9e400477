use super::prelude::*;
use crate::analysis::diagnosis::ErrorRule;
use crate::definition::{ErrorName, Machine, State};
use crate::source::Severity;

pub const LINT: Lint = Lint {
    code: Code::warning("shadowed-error"),
    summary: "An earlier retrier or catcher always matches an error that a later one lists",
    example: "`States.TaskFailed` before `CardDeclined`",
    remedy: "Put the specific retrier or catcher first, or remove the name",
    checks: &[Check::Machine(check_rules)],
};

fn check_rules(context: &Context<'_>, report: &mut Report<'_>) {
    for state in context.linked_states() {
        let retriers = (0..state.retriers.len()).map(ErrorRule::Retry);
        for rule in retriers.chain((0..state.catchers.len()).map(ErrorRule::Catch)) {
            let names = rule.get_error_names(state);
            let shadowed = Vec::from_iter(
                names
                    .iter()
                    .filter_map(|name| Some((name, find_shadowing_rule(state, rule, name)?))),
            );
            // A repeated name is often only redundant in a rule that still matches other errors.
            let harmful = shadowed.iter().find(|&&(name, earlier)| {
                (shadowed.len() == names.len() || !earlier.lists_name(state, name.as_written()))
                    && !has_same_effect(context.machine, state, earlier, rule)
            });
            let Some(&(name, earlier)) = harmful.or(shadowed.first()) else { continue };
            let message = wording::describe_shadowed_error(rule, name.as_written(), earlier);
            let help = match earlier.lists_name(state, name.as_written()) {
                true => "remove the name from the one that should not handle it".into(),
                false => format!("list the name before {earlier}, or remove it"),
            };
            let finding = report.add_mut(Site::in_state(state, name.span, None), message, help);
            if harmful.is_none() {
                finding.diagnostic.severity = Severity::Note;
            }
        }
    }
}

/// `invalid-value` covers a misplaced `States.ALL`. No wildcard is assumed to match a predefined
/// error, since AWS does not document all of its exclusions.
fn find_shadowing_rule(state: &State, rule: ErrorRule, name: &ErrorName) -> Option<ErrorRule> {
    // Two conditionals on one condition have the same placeholder, but not the same value.
    let name = name.as_literal()?;
    let earlier = rule.find_earlier_match(state, name)?;
    let is_custom = !name.starts_with("States.");
    let is_shadowed = is_custom || earlier.lists_name(state, name);
    (is_shadowed && !earlier.lists_name(state, "States.ALL")).then_some(earlier)
}

fn has_same_effect(machine: &Machine, state: &State, left: ErrorRule, right: ErrorRule) -> bool {
    let get_settings = |index: usize| {
        let own = &state.retriers[index];
        let timing =
            (&own.interval_seconds, &own.backoff_rate, &own.max_delay_seconds, own.has_jitter);
        (&own.max_attempts, (own.max_attempts.get() != Ok(0)).then_some(timing))
    };
    let get_fields = |index: usize| {
        let catcher = machine.find_state_node(&state.name)?.get("Catch")?.items().get(index)?;
        let mut fields = catcher.to_value();
        fields.as_object_mut()?.retain(|key, _| key != "ErrorEquals" && key != "Comment");
        Some(fields)
    };
    match (left, right) {
        (ErrorRule::Retry(left), ErrorRule::Retry(right)) => {
            get_settings(left) == get_settings(right)
        }
        (ErrorRule::Catch(left), ErrorRule::Catch(right)) => get_fields(left) == get_fields(right),
        _ => false,
    }
}
