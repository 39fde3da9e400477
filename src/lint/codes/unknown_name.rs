use super::prelude::*;
use crate::analysis::diagnosis::compare_paths;
use crate::definition::expression::{is_function, signatures::SIGNATURES};
use crate::definition::{Expression, find_similar_context_field, list_context_fields};
use crate::text::find_closest;
use crate::value::{ReferencePath, Root};

pub const LINT: Lint = Lint {
    code: Code::warning("unknown-name"),
    summary: "A function, or a field of `$states` or the context, does not exist",
    example: "`$$.Execution.input`",
    remedy: "Correct the spelling",
    checks: &[Check::Machine(check_names), Check::Machine(check_map_item_reads)],
};

const STATES_MEMBERS: [&str; 4] = ["input", "context", "result", "errorOutput"];

fn check_names(context: &Context<'_>, report: &mut Report<'_>) {
    for (expression, site) in context.expressions() {
        check_expression(expression, site, report);
    }
    for (choice, test, kind) in context.tests() {
        if let RuleNodeKind::Data(data) = kind {
            let reads = data.paths().map(|path| &path.address);
            check_context_reads(reads, Language::JsonPath, Site::at_test(choice, test), report);
        }
    }
    let states = context.machine.states.iter();
    for state in
        states.filter(|state| state.uses_context && state.flow.language == Language::JsonPath)
    {
        for computed in state.templates().flat_map(|(_, _, template)| template.computed()) {
            let site = Site::in_state(state, computed.span, None);
            check_context_reads(computed.source.reads(), Language::JsonPath, site, report);
        }
    }
}

/// Only the fields of a Map state itself can read its current item.
fn check_map_item_reads(context: &Context<'_>, report: &mut Report<'_>) {
    let states = context.linked_states().iter();
    for state in states.filter(|state| state.uses_context && state.map().is_none()) {
        let tests = state.choice().into_iter().flat_map(|choice| &choice.tests);
        let in_rules = (tests.filter(|test| test.connective().is_none()))
            .map(|test| (test.reads(), Site::in_state(state, test.span, Some(test.rule))));
        let in_templates = (state.templates().flat_map(|(.., own)| own.computed()))
            .map(|own| (own.source.reads(), Site::in_state(state, own.span, None)));
        for (reads, site) in in_rules.chain(in_templates) {
            let mut context_reads = reads.into_iter().filter(|read| read.root == Root::Context);
            if let Some(read) = context_reads.find(|read| read.key(0) == Some("Map")) {
                let path = read.prefix(2).written(state.flow.language);
                let message = format!("the context object has {path} only in a Map's ItemSelector");
                report.add(
                    site,
                    message,
                    "copy the value to the iteration's input in ItemSelector",
                );
            }
        }
    }
}

fn check_expression(expression: &Expression, site: Site<'_>, report: &mut Report<'_>) {
    if let Some(name) = expression.needs.functions.iter().find(|name| !is_function(name)) {
        let help = match find_closest(name, SIGNATURES.iter().map(|signature| signature.name)) {
            Some(function) => format!("did you mean `${function}`?"),
            None => "AWS runs JSONata 2.0.6, without $eval".into(),
        };
        let message = format!("there is no function `${name}`, so the state fails here");
        let intended = find_intended_name(name, SIGNATURES.iter().map(|signature| signature.name));
        report.add_mut(site, message, help).propose_candidate(intended.map(|intended| {
            FixCandidate::Path { old: format!("${name}"), new: format!("${intended}") }
        }));
    } else if let Some(name) = &expression.unknown_states_member {
        let help = match find_closest(name, STATES_MEMBERS) {
            Some(member) => format!("did you mean `$states.{member}`?"),
            None => format!("a field of the input is `$states.input.{name}`"),
        };
        let message = format!("`$states` has no `{name}`, so this is always undefined");
        let intended = find_intended_name(name, STATES_MEMBERS);
        report.add_mut(site, message, help).propose_candidate(intended.map(|intended| {
            FixCandidate::Path {
                old: format!("$states.{name}"),
                new: format!("$states.{intended}"),
            }
        }));
    } else {
        check_context_reads(&expression.reads, Language::Jsonata, site, report);
    }
}

fn check_context_reads<'r>(
    reads: impl IntoIterator<Item = &'r ReferencePath>,
    language: Language,
    site: Site<'_>,
    report: &mut Report<'_>,
) {
    let mut context_reads = reads.into_iter().filter(|read| read.root == Root::Context);
    if let Some(read) = context_reads.find(|read| list_context_fields(read).next().is_none()) {
        let help = match find_similar_context_field(read) {
            Some(field) => format!("did you mean `{}`?", field.written(language)),
            None => "it has Execution, State, StateMachine, Map and Task".into(),
        };
        let path = read.prefix(2).written(language);
        let candidate = find_similar_context_field(read).and_then(|field| {
            let written = read.prefix(field.steps.len());
            compare_paths(&written, &field)?;
            Some(FixCandidate::Path {
                old: written.written(language),
                new: field.written(language),
            })
        });
        report
            .add_mut(site, format!("the context object never has {path}"), help)
            .propose_candidate(candidate);
    }
}
