//! Compares two versions in the deployments that were not loaded.

use crate::collections::IndexMap;
use crate::definition::Machine;
use crate::source::{Formula, Node, Span};

/// The fields of a Task that only make its request. Its result is the same in both versions.
const REQUEST_FIELDS: [&str; 4] = ["Resource", "Parameters", "Arguments", "Credentials"];

/// The formulas and the span of each scalar that has one, by the keys and indexes that lead to it.
type Formulas = IndexMap<Vec<String>, (Vec<Formula>, Span)>;

/// Returns a value that depends on the deployment, if the versions may differ in another one. With it
/// comes its version: 0 is the old one.
pub fn find_formula_difference(machines: [&Machine; 2]) -> Option<(usize, Span)> {
    // Any edit may matter to a branch that was not selected, so only equal sources are proved the same.
    let [old, new] = machines.map(|machine| machine.variability);
    let selection = (new.selection.map(|span| (1, span))).or(old.selection.map(|span| (0, span)));
    if selection.is_some() {
        return selection.filter(|_| old.source != new.source || new.source == Formula::Unread);
    }
    let versions = machines.map(|machine| {
        let mut formulas = Formulas::default();
        collect_formulas(machine.tree(), false, &mut Vec::new(), &mut formulas);
        formulas
    });
    [1, 0].into_iter().find_map(|version| {
        let (_, (_, span)) = versions[version].iter().find(|(path, (own, _))| {
            own.contains(&Formula::Unread)
                || versions[1 - version].get(*path).is_none_or(|(other, _)| other != own)
        })?;
        Some((version, *span))
    })
}

fn collect_formulas(
    node: &Node,
    is_request: bool,
    path: &mut Vec<String>,
    formulas: &mut Formulas,
) {
    if !node.has_open_placeholder() {
        return;
    }
    let own = node.placeholders.iter().map(|placeholder| placeholder.formula);
    let own = Vec::from_iter(own.filter(|formula| *formula != Formula::Direct));
    // In a request, a path or an expression can fail, and the invocation type changes the result.
    let is_inert = is_request
        && path.last().is_some_and(|key| !key.ends_with(".$") && key != "InvocationType")
        && node.text().is_none_or(|text| !text.starts_with("{%"));
    if !own.is_empty() && !is_inert {
        formulas.insert(path.clone(), (own, node.span));
    }
    let is_task = node.text_of("Type") == Some("Task");
    let members = node.members().iter().map(|member| (member.key.to_string(), &member.value));
    let items = node.items().iter().enumerate().map(|(index, item)| (index.to_string(), item));
    for (key, child) in members.chain(items) {
        let is_request = is_request || is_task && REQUEST_FIELDS.contains(&key.as_str());
        path.push(key);
        collect_formulas(child, is_request, path, formulas);
        path.pop();
    }
}
