//! The mock file of Step Functions Local, which holds several test cases.

use jsonc_parser::common::Ranged;
use serde_json::Value;

use crate::definition::Machine;
use crate::source::{Diagnostic, data};
use crate::text::{format_count, format_list, quote_shell_word};

/// Whether `document` is a mock file of Step Functions Local.
pub(super) fn is_local_file(document: &Value) -> bool {
    document.get("StateMachines").is_some() && document.get("MockedResponses").is_some()
}

/// One test case of the Local file `text` as short-form JSON on one line, with each response spelled
/// as in `text`. `None` if `text` is no such file.
pub fn convert_local_file(text: &str, case: Option<&str>, machine: &Machine) -> Option<String> {
    let document = text.parse().ok().filter(is_local_file)?;
    let outline = data::outline(text)?;
    let responses = &outline.as_object()?.get_object("MockedResponses")?.properties;
    let mut members = Vec::new();
    for (state, name, _) in test_case(&document, case, machine).ok()? {
        let response = &responses.iter().rfind(|member| member.name.as_str() == name)?.value;
        // The short form has no empty mock.
        if !response.as_object()?.properties.is_empty() {
            members.push(format!("{}: {}", Value::from(state), response.text(text)));
        }
    }
    Some(format!("{{{}}}", members.join(", ")).replace(['\r', '\n'], ""))
}

/// The states of one test case, each with the name and the value of its responses.
pub(super) fn test_case<'d>(
    document: &'d Value,
    requested: Option<&str>,
    machine: &Machine,
) -> Result<Vec<(&'d str, &'d str, &'d Value)>, Diagnostic> {
    let members = |value: &'d Value| value.as_object().into_iter().flatten();
    let mut cases = Vec::new();
    for (owner, entry) in members(&document["StateMachines"]) {
        cases.extend(members(&entry["TestCases"]).map(|(name, states)| (owner, name, states)));
    }
    let names = format_list(cases.iter().map(|(_, name, _)| quote_shell_word(name)));
    cases.retain(|(owner, name, _)| {
        requested
            .is_none_or(|requested| requested == *name || requested == format!("{owner}#{name}"))
    });
    // Several machines may have a test case of one name.
    if cases.len() > 1 && requested.is_some() {
        cases.retain(|(_, _, states)| {
            members(states).all(|(state, _)| machine.state(state).is_some())
        });
    }
    let [(_, _, states)] = cases[..] else {
        let message = match requested {
            Some(requested) if cases.is_empty() => {
                format!("the mocks have no test case `{requested}` for this machine")
            }
            Some(requested) => format!(
                "several machines have a test case `{requested}`; write --case MACHINE#{requested}"
            ),
            None => format!("the mocks have {}", format_count(cases.len(), "test case")),
        };
        return Err(Diagnostic::new(message).help(format!("choose one with --case: {names}")));
    };
    let mut written = Vec::new();
    for (state, name) in members(states) {
        let response = name.as_str().and_then(|name| document["MockedResponses"].get(name));
        let missing = || {
            Diagnostic::new(format!(
                "the test case gives {state} the response {name}, which MockedResponses lacks"
            ))
        };
        written.push((
            state.as_str(),
            name.as_str().unwrap_or_default(),
            response.ok_or_else(missing)?,
        ));
    }
    Ok(written)
}
