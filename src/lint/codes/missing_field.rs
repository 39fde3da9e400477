use super::prelude::*;
use crate::definition::{Ending, Presence, StateType, TransitionKind, Violation};

pub const LINT: Lint = Lint {
    code: Code::error("missing-field"),
    summary: "A required field is missing",
    example: "A rule without `Next`",
    remedy: "Add the field",
    checks: &[Check::ReadError(describe_error), Check::Machine(check_transitions)],
};

fn describe_error(error: &ReadError, report: &mut Report<'_>) {
    match &error.kind {
        Kind::MissingChoices => {
            report.add(error, "this state has no Choices", "add a list of rules")
        }
        Kind::MissingNext(rule) => {
            let message = format!("{} has no Next", BranchId::Rule(*rule));
            report.add(error, message, "name the state that it leads to");
        }
        Kind::MissingTest(language) => {
            let is_jsonata = *language == Language::Jsonata;
            let required =
                if is_jsonata { "a Condition" } else { "one of Variable, And, Or and Not" };
            report.add(error, "this rule tests nothing", format!("add {required}"));
        }
        Kind::MissingStateField { state_type, field } => {
            report.add(error, format!("this {state_type} state has no {field}"), "add it")
        }
        Kind::Violation(Violation::MissingField { field, owner }) => {
            let condition = match field.presence {
                Presence::RequiredIf(sibling, value) => format!(" whose {sibling} is {value}"),
                Presence::RequiredUnless(sibling) => format!(" without {sibling}"),
                Presence::Required | Presence::Optional => String::new(),
            };
            report.add(error, format!("{owner}{condition} needs {}", field.name), "add it");
        }
        _ => {}
    }
}

fn check_transitions(context: &Context<'_>, report: &mut Report<'_>) {
    for (graph, states) in context.graphs() {
        if graph.unresolved.is_none() && (graph.start.is_none() || states.is_empty()) {
            let message = "a machine or branch needs StartAt and at least one state";
            report.add(graph.span, message, "give it both StartAt and States");
        }
    }
    for state in context.complete_graphs().flat_map(|(_, states)| states) {
        let needs_next = state.ending == Ending::GoesOn
            && !matches!(state.get_type(), StateType::Choice | StateType::Unknown);
        if needs_next && state.edge(TransitionKind::Next).is_none() {
            let message = format!("state `{}` has neither `Next` nor `\"End\": true`", state.name);
            report.add(state, message, "add one of them");
        }
    }
}
