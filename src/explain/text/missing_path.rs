//! Renders a path that selects nothing: where it stops, what is there, and the hint.

use super::annotation::{Annotation, fact, help, note};
use super::value::{format_brief, format_with_type};
use crate::analysis::diagnosis::{MissingPath, PathHint};
use crate::text::{format_count, format_list, shorten};
use crate::value::{Accessor, Language, PartialValue, Root, json_path};

/// `written` is the path as the definition has it, and `input_name` is what `$` refers to.
pub(crate) fn describe_missing_path(
    missing: &MissingPath,
    written: &str,
    language: Language,
    input_name: &str,
) -> Vec<Annotation> {
    let MissingPath { path, depth, parent, .. } = missing;
    let name = match (path.root, depth) {
        (Root::Input, 0) => input_name.to_owned(),
        (Root::Context, 0) => "the context object".to_owned(),
        _ => path.prefix(*depth).written(language),
    };
    let is_variable = *depth == 0 && path.root == Root::Variables;
    // A key of about the absent one's length may be its misspelling, so it is shown whole.
    let max_length = (path.key(*depth).map_or(0, str::len) + 8).max(30);
    let list_keys = || format_list(parent.keys().map(|name| Key { name, max_length }));
    let reason = match (&path.steps[*depth], parent) {
        (Accessor::Key(key), PartialValue::Object(members)) => {
            match (is_variable, members.is_empty()) {
                (true, true) => "no variable is set".to_owned(),
                (true, false) => format!("there is no variable {key}, only {}", list_keys()),
                (false, true) => format!("{name} is an empty object"),
                (false, false) => format!("{name} has {}, but no `{key}`", list_keys()),
            }
        }
        (Accessor::Key(_), PartialValue::Unknown(unknown))
            if let Some(integration) = unknown.integration =>
        {
            format!("no result of {} has it", integration.name)
        }
        (Accessor::Index(_), PartialValue::Array(items)) => {
            format!("{name} is a list of {}, counted from 0", format_count(items.len(), "item"))
        }
        (Accessor::Key(_), other) => {
            format!("{name} is {}, not an object", format_with_type(other))
        }
        (Accessor::Index(_), other) => format!("{name} is {}, not a list", format_with_type(other)),
    };
    let hint = describe_hint(missing, &name, language);
    [fact(format!("{written} is absent: {reason}."))].into_iter().chain(hint).collect()
}

fn describe_hint(missing: &MissingPath, parent: &str, language: Language) -> Option<Annotation> {
    let value = format_brief(&missing.value);
    Some(help(match (missing.hint.as_ref()?, language) {
        (PathHint::ParentIsJsonString, _) => {
            let found = missing.value.as_ref().map(|_| format!(", in which this is {value}"));
            let remedy = match language {
                Language::Jsonata => "read it with $parse(...)",
                Language::JsonPath => "parse it in an earlier state with States.StringToJson",
            };
            format!("the string holds JSON{}; {remedy}", found.unwrap_or_default())
        }
        (PathHint::InJsonString(path), _) => {
            let path = path.written(language);
            let remedy = match language {
                Language::Jsonata => "read it with $parse",
                Language::JsonPath => "parse that first, with States.StringToJson",
            };
            format!("it is {value} inside the JSON text at {path}; {remedy}({path})")
        }
        (PathHint::LengthProperty, Language::Jsonata) => {
            "a path cannot measure a value; use $count(...) or $length(...)".to_owned()
        }
        (PathHint::LengthProperty, Language::JsonPath) => format!(
            "a path cannot measure a value; test an item such as {parent}[0] with IsPresent, or \
             compute States.ArrayLength earlier"
        ),
        (PathHint::BeforeInputPath, _) => {
            let text =
                format!("it is {value} in the input as given, but InputPath has moved the root");
            return Some(note(text));
        }
        (PathHint::AfterResultPath(path), _) => {
            return Some(fact(format!(
                "OutputPath applies after ResultPath, which has already put the result at {}.",
                path.written(language)
            )));
        }
        (PathHint::DifferingItems { array, steps }, _) => {
            return Some(note(format!(
                "the items differ, so no single one stands for all: {}[*]{} is {value}",
                array.written(language),
                json_path(steps).trim_start_matches('$')
            )));
        }
        // Reading that path would turn a visible failure into a branch or a value that may be wrong.
        (PathHint::LikelyPath(path), _)
            if missing.is_tested && !missing.would_match || !missing.suggests_path() =>
        {
            return Some(note(format!("a similar path, {}, is {value}", path.written(language))));
        }
        (PathHint::LikelyPath(path), _) => {
            let effect = if missing.would_match { " and would make this test true" } else { "" };
            format!("did you mean {}? It is {value}{effect}", path.written(language))
        }
    }))
}

/// Formats a key lazily, since `format_list` shows only the first few.
struct Key<'k> {
    name: &'k str,
    max_length: usize,
}

impl std::fmt::Display for Key<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`{}`", shorten(self.name, self.max_length))
    }
}
