//! The phrases that findings share with the `explain` stage.

use std::io;

use serde::Serialize;

use crate::analysis::diagnosis::ErrorRule;
use crate::analysis::types::{Kinds, Type};
use crate::analysis::{InconclusiveReason, UnreachableReason, ValueFact, ValueFactKind};
use crate::collections::IndexSet;
use crate::definition::{BranchId, Choice, Machine, TransitionKind};
use crate::ids::RuleId;
use crate::text::{format_list, quote_shell_word, shorten};
use crate::value::{Content, PartialValue};

/// `rule 2 → Express`
pub fn format_branch(choice: &Choice, branch: BranchId) -> String {
    choice.next(branch).map_or_else(|| branch.to_string(), |next| format!("{branch} → {next}"))
}

pub fn describe_dead_branch(
    machine: &Machine,
    branch: BranchId,
    reason: &UnreachableReason,
) -> String {
    describe_dead_transition(machine, TransitionKind::Choice(branch), reason)
}

/// Explains why the branch or catcher `transition` is never taken.
pub fn describe_dead_transition(
    machine: &Machine,
    transition: TransitionKind,
    reason: &UnreachableReason,
) -> String {
    let one_of = |earlier: &[RuleId]| {
        format!("{}{}", if earlier.len() == 1 { "" } else { "one of " }, format_rules(earlier))
    };
    let inputs = if transition == TransitionKind::Choice(BranchId::Default) {
        "on every input"
    } else {
        "on every input that it would match"
    };
    let reason = match reason {
        UnreachableReason::NoDefault => return "this state has no Default".to_owned(),
        UnreachableReason::Contradiction => {
            "it contradicts itself, so no input makes it true".to_owned()
        }
        UnreachableReason::Shadowed(earlier) => {
            format!("{inputs}, {} matches first", one_of(earlier))
        }
        UnreachableReason::FailsFirst(earlier) => {
            format!("{inputs}, {} fails the state first", one_of(earlier))
        }
        UnreachableReason::Blocked(earlier) => {
            format!("{inputs}, {} matches or fails first", one_of(earlier))
        }
        UnreachableReason::Settled(facts) => describe_facts(machine, facts),
        UnreachableReason::NoRoute => {
            "every route to it contradicts itself or fails on the way".to_owned()
        }
        UnreachableReason::Unreachable => {
            "no transition leads from StartAt to its state".to_owned()
        }
        UnreachableReason::CatcherShadowed => {
            "each error that it lists is caught earlier, or cannot be caught".to_owned()
        }
        UnreachableReason::EffectsFail => format!("{inputs}, what it passes on or assigns fails"),
    };
    format!("{} can never be taken: {reason}", format_transition(transition))
}

pub fn describe_inconclusive(reason: &InconclusiveReason) -> String {
    match reason {
        InconclusiveReason::Uncovered(text) => {
            format!("the solver cannot cover every case of `{}`", shorten(text, 80))
        }
        InconclusiveReason::Placeholder(name) => {
            format!("the placeholder {name} has no value; {}", format_set_option(name))
        }
        InconclusiveReason::Adjustable(name) => {
            format!(
                "the answer rests on the default of {name}, which a deployment may replace; {}",
                format_set_option(name)
            )
        }
        InconclusiveReason::OtherDeployment => {
            "the versions may differ in another deployment".to_owned()
        }
        InconclusiveReason::Stuck(state) => {
            format!("no input or mock that was tried gives {state} the required outcome")
        }
        InconclusiveReason::FieldFails { state, field } => {
            format!("the {field} of {state} fails, and no input or mock was found that repairs it")
        }
        InconclusiveReason::EmptyMap(state) => {
            format!("no input or mock was found that gives the Map {state} an item")
        }
        InconclusiveReason::RoutesConflict => {
            "no route that was tried gives an example, and there is no proof".to_owned()
        }
        InconclusiveReason::CrashesLater(state) => {
            format!("the generated run takes it, but then fails at {state} with a runtime error")
        }
        InconclusiveReason::LoopsLater(state) => {
            format!("the generated run takes it, but then never leaves the loop through {state}")
        }
        InconclusiveReason::UndecidedLater(state) => {
            format!("the generated run takes it, but is then undecided at {state}")
        }
        InconclusiveReason::Budget => {
            "the search ended with neither an example nor a proof".to_owned()
        }
    }
}

/// Completes "it can never be taken: ...".
pub fn describe_facts(machine: &Machine, facts: &[ValueFact]) -> String {
    const MAX_REASONS: usize = 3;
    let mut reasons = IndexSet::default();
    for ValueFact { read, source_path, by, field, fact } in facts {
        let state = &machine[by.state];
        let [read, mut path] = [read, source_path].map(|own| own.written(state.flow.language));
        if path != read {
            path = format!("{path} (read as {read})");
        }
        let source = match (by.transition, field) {
            (Some(TransitionKind::Catch(_)), _) => format!("a catcher of {}", state.name),
            (_, Some(field)) => format!("{} ({field})", state.name),
            (_, None) => state.name.to_string(),
        };
        reasons.insert(match fact {
            ValueFactKind::Absent => format!("{path} is never there after {source}"),
            ValueFactKind::Present => format!("{path} is always there after {source}"),
            ValueFactKind::Literal(value) => {
                format!("{source} sets {path} to {}", format_with_type(value))
            }
            ValueFactKind::Member(Content::Always(number)) => format!(
                "{path} belongs to the wrapper around the result of {}, and is {number} whenever \
                 that succeeds",
                state.name
            ),
            ValueFactKind::Member(content) => {
                format!("{path} is always {} after {source}", format_content(*content))
            }
            ValueFactKind::Unassigned(variable) => format!(
                "{} is unassigned when the execution starts",
                variable.written(state.flow.language)
            ),
            ValueFactKind::Typed(found) if by.transition.is_none() && field.is_none() => {
                format!("{path} can only be {} in {source}", format_type(found))
            }
            ValueFactKind::Typed(found) => {
                format!("{path} can only be {} after {source}", format_type(found))
            }
            ValueFactKind::Tested => format!("{} has already tested {path}", state.name),
        });
    }
    format_list(reasons.into_iter().take(MAX_REASONS))
}

/// Describes the present values of `found`: `the number 1`, `"a" or "b"`, `a string or null`.
pub(super) fn format_type(found: &Type) -> String {
    const MAX_VALUES: usize = 4;
    match found.list_values().as_deref() {
        Some([value]) => format_with_type(value),
        Some(values)
            if values.len() <= MAX_VALUES && found.may_be(Kinds::NUMBER | Kinds::STRING) =>
        {
            values.iter().map(format_brief).collect::<Vec<_>>().join(" or ")
        }
        _ => format_kinds(found.kinds()),
    }
}

pub(super) fn format_kinds(kinds: Kinds) -> String {
    let add_article = |name| match name {
        "null" => name.to_owned(),
        "array" | "object" => format!("an {name}"),
        _ => format!("a {name}"),
    };
    kinds.list_names().map(add_article).collect::<Vec<_>>().join(" or ")
}

fn format_content(content: Content) -> &'static str {
    match content {
        Content::Number | Content::Always(_) => "a number",
        Content::Text => "a string",
        Content::JsonText => "JSON text",
        Content::List => "a list",
        Content::Item => "an object",
        Content::Anything | Content::Payload => "there",
    }
}

pub fn format_transition(transition: TransitionKind) -> String {
    match transition {
        TransitionKind::Choice(branch) => branch.to_string(),
        TransitionKind::Catch(catcher) => format!("catcher {}", catcher + 1),
        TransitionKind::Next => "Next".to_owned(),
    }
}

/// "rule 2", "rules 2 and 5", from rules counted from 0.
pub fn format_rules(rules: &[RuleId]) -> String {
    format!(
        "rule{} {}",
        if rules.len() == 1 { "" } else { "s" },
        format_list(rules.iter().map(|rule| rule.to_number()))
    )
}

/// As in `Catch 2 lists Busy, but Catch 1 matches first`.
pub fn describe_shadowed_error(rule: ErrorRule, error: &str, earlier: ErrorRule) -> String {
    format!("{rule} lists {}, but {earlier} matches first", shorten(error, 80))
}

pub fn format_set_option(placeholder: &str) -> String {
    if crate::source::Placeholder::is_token_name(placeholder) {
        return format!("replace {placeholder} in the definition with its deployed value");
    }
    format!("add --set {}", quote_shell_word(&format!("{placeholder}=VALUE")))
}

const COLUMNS: usize = 60;

/// Stores a prefix of the bytes written to it, and rejects the rest.
struct PrefixWriter(Vec<u8>);

impl io::Write for PrefixWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let taken = bytes.len().min((COLUMNS * 8).saturating_sub(self.0.len()));
        self.0.extend_from_slice(&bytes[..taken]);
        Ok(taken)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The value as JSON, cut short; a large one costs no more than a small one.
pub fn format_brief(value: &impl Serialize) -> String {
    let mut start = PrefixWriter(Vec::new());
    let _ = serde_json::to_writer(&mut start, value);
    shorten(&String::from_utf8_lossy(&start.0), COLUMNS).into_owned()
}

/// `the string "5"`, for where the type is the point.
pub fn format_with_type(value: &PartialValue) -> String {
    match value {
        PartialValue::Null | PartialValue::Unknown(_) => format_brief(value),
        PartialValue::Array(_) => format!("the list {}", format_brief(value)),
        _ => format!("the {} {}", value.type_name(), format_brief(value)),
    }
}

pub fn format_optional(value: Option<&PartialValue>) -> String {
    value.map_or_else(|| "absent".to_owned(), format_brief)
}
