use super::prelude::*;
use crate::analysis::types::{Kinds, TypeError, TypeErrorKind};
use crate::definition::{Field, Machine, TransitionKind};
use crate::threads;
use crate::value::PartialValue;

pub const LINT: Lint = Lint {
    code: Code::warning("type-mismatch"),
    summary: "A value never has the type that a field, a function or a comparison needs",
    example: "`ResultPath` into the array from a Map; `ItemsPath` of a string",
    remedy: "Correct the path, or convert the value",
    checks: &[Check::Machine(check_operations)],
};

fn check_operations(context: &Context<'_>, report: &mut Report<'_>) {
    let (machine, Some(types)) = (context.machine, context.types) else { return };
    // How an invalid state would behave is moot, and its own finding names the field.
    let valid_states =
        Vec::from_iter(context.linked_states().iter().filter(|state| state.errors.is_empty()));
    let errors = threads::map(&valid_states, |state| types.find_errors(machine, state));
    for error in errors.iter().flatten().filter(|error| !is_dead_branch_cause(context, error)) {
        let state = &machine[error.state];
        let rule = error.test.zip(state.choice()).map(|(test, choice)| choice.tests[test].rule);
        let site = Site::in_state(state, error.span, rule);
        report.add(site, describe_error(machine, error), suggest_remedy(machine, error));
    }
}

/// Returns whether a finding about a dead branch already names the operand of `error`.
fn is_dead_branch_cause(context: &Context<'_>, error: &TypeError) -> bool {
    let index = context.choices.binary_search_by_key(&error.state, |own| own.choice.id);
    let dead_branches = index.iter().flat_map(|&index| &context.choices[index].dead_branches);
    let mut facts = dead_branches.filter(|dead| !dead.is_harmless()).flat_map(|dead| &dead.facts);
    error.test.is_some() && facts.any(|fact| Some(&fact.read) == error.operand.as_ref())
}

fn describe_error(machine: &Machine, error: &TypeError) -> String {
    let language = machine[error.state].flow.language;
    let operand =
        error.operand.as_ref().map_or("its operand".into(), |path| path.written(language));
    let found = wording::format_type(&error.found);
    let expected = wording::format_kinds(error.expected);
    let route = error.predecessor.map_or(String::new(), |edge| match edge.transition {
        Some(TransitionKind::Catch(_)) => {
            format!(" after a catcher of {}", machine[edge.state].name)
        }
        _ => format!(" after {}", machine[edge.state].name),
    });
    match &error.kind {
        TypeErrorKind::ResultPath { is_catcher } => format!(
            "{}ResultPath fails{route}: it writes into {operand}, which is {found}, not {expected}",
            if *is_catcher { "the catcher's " } else { "" }
        ),
        TypeErrorKind::OutputPath(target) => format!(
            "OutputPath is applied after ResultPath has moved the result to {}, so it reads \
             {operand} from the state's input, and discards the result",
            target.written(language)
        ),
        TypeErrorKind::Setting(field) if field.gives_items() && lacks_items(machine, error) => {
            format!(
                "this Map has no {field}, so its input must be {expected}, but {operand} is {found}"
            )
        }
        TypeErrorKind::Setting(field) => {
            format!("{field} fails: it needs {expected}, but {operand} is {found}")
        }
        TypeErrorKind::Call(name) => {
            format!("{name} fails: it needs {expected}, but {operand} is {found}")
        }
        TypeErrorKind::Comparison => {
            format!(
                "this compares {expected} with {operand}, which is {found}, so they never match"
            )
        }
    }
}

fn suggest_remedy(machine: &Machine, error: &TypeError) -> String {
    let language = machine[error.state].flow.language;
    let select =
        |json_path, jsonata| if language == Language::JsonPath { json_path } else { jsonata };
    let is_text = error.found.kinds() - Kinds::NULL == Kinds::STRING;
    let help = match (&error.kind, &error.operand) {
        (TypeErrorKind::ResultPath { .. }, Some(parent)) if parent.steps.is_empty() => {
            "keep the input an object: give the state that produces it a ResultPath or an \
             ItemSelector"
        }
        (TypeErrorKind::ResultPath { .. }, _) => "store the result at another path",
        (TypeErrorKind::OutputPath(_), _) => {
            "remove OutputPath, and select the members of the result with ResultSelector"
        }
        (TypeErrorKind::Setting(Field::Setting(_)), Some(path))
            if error.expected.intersects(Kinds::ARRAY)
                && let Some(key) = find_payload_member(machine, error) =>
        {
            return format!("the value that was returned is in {}.{key}", path.written(language));
        }

        (TypeErrorKind::Setting(_), _)
            if error.expected == Kinds::ARRAY && error.found.may_be(Kinds::OBJECT) =>
        {
            let remedy = if lacks_items(machine, error) {
                select("add ItemsPath", "add Items")
            } else {
                "check the path"
            };
            return format!(
                "an inline Map takes only an array; {remedy}, or set ProcessorConfig.Mode to \
                 DISTRIBUTED to iterate over an object's members"
            );
        }
        (TypeErrorKind::Call(name), _) if name == "arithmetic" && is_text => {
            let is_numeric = |value: &PartialValue| {
                value.as_str().is_some_and(|text| text.parse::<f64>().is_ok())
            };
            match error.found.list_values() {
                Some(values) if !values.iter().any(is_numeric) => "join strings with `&`",
                _ => "convert it with $number, or join strings with `&`",
            }
        }
        _ if is_text && error.expected == Kinds::NUMBER => {
            select("convert it with States.StringToJson first", "convert it with $number")
        }
        (TypeErrorKind::Comparison, _) => "compare it with a value of its own type",
        _ if is_text => select(
            "if it holds JSON, parse it with States.StringToJson first",
            "if it holds JSON, parse it with $parse",
        ),
        _ if error.expected == Kinds::STRING => {
            select("convert it with States.JsonToString first", "convert it with $string")
        }
        _ => "check the path, and what the states before this one pass on",
    };
    help.into()
}

/// Returns the member that holds the payload, if the operand is the wrapper of a Task's result.
fn find_payload_member(machine: &Machine, error: &TypeError) -> Option<&'static str> {
    let [origin] = error.found.list_origins() else { return None };
    let payload = machine[origin.task].task()?.integration.payload()?;
    origin.steps.is_empty().then_some(payload.name)
}

/// Returns whether the state of `error` is a Map without `ItemsPath` or `Items`.
fn lacks_items(machine: &Machine, error: &TypeError) -> bool {
    machine[error.state].map().is_some_and(|map| map.items.is_none())
}
