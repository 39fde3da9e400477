//! Terraform in JSON: what `terraform show -json` prints for a state or a plan.

use super::module::needs_terraform;
use crate::source::diagnostic::Diagnostic;
use crate::source::json;
use crate::source::loader::{Found, Loader};
use crate::source::splice::Replacement;
use crate::source::tree::{Node, NodeKind, Placeholder};

pub(super) const MACHINE_TYPES: [&str; 2] =
    ["aws_sfn_state_machine", "awscc_stepfunctions_state_machine"];

/// The attribute that holds the machine's type, in each of [`MACHINE_TYPES`].
pub(super) const TYPE_ATTRIBUTES: [&str; 2] = ["type", "state_machine_type"];

/// `None` if `tree` is nothing of Terraform's.
pub(in crate::source) fn read_json(loader: &mut Loader<'_>, tree: &Node) -> Option<Vec<Found>> {
    if let Some(machines) = MACHINE_TYPES.iter().find_map(|kind| tree.get("resource")?.get(kind)) {
        let fault = needs_terraform("sfnwhy does not read Terraform's JSON syntax", machines.span);
        return Some(vec![Found::from_fault(None, fault)]);
    }
    tree.get("terraform_version")?;
    // Terraform prints every value on one line, the sensitive ones included.
    loader.redact(tree.span);
    let Some(values) = tree.get("planned_values").or(tree.get("values")) else {
        let fault = needs_terraform("this is Terraform's own state file", tree.span);
        return Some(vec![Found::from_fault(None, fault)]);
    };
    let mut found = Vec::new();
    let mut modules: Vec<&Node> = values.get("root_module").into_iter().collect();
    while let Some(module) = modules.pop() {
        modules.extend(module.get("child_modules").into_iter().flat_map(Node::items).rev());
        for resource in module.get("resources").into_iter().flat_map(Node::items) {
            let is_machine =
                resource.text_of("type").is_some_and(|kind| MACHINE_TYPES.contains(&kind));
            if is_machine {
                let name = resource.text_of("address").map(str::to_owned);
                let machine_type =
                    TYPE_ATTRIBUTES.iter().find_map(|key| resource.get("values")?.get(key));
                found.push(Found::new(name, definition(loader, resource), machine_type));
            }
        }
    }
    Some(found)
}

fn definition(loader: &mut Loader<'_>, resource: &Node) -> Result<Node, Diagnostic> {
    let value = |name| resource.get("values")?.get(name).filter(|value| !value.is_null());
    let Some(written) = value("definition").or(value("definition_string")) else {
        let fault =
            Diagnostic::out_of_reach("this definition is known only after apply", resource.span);
        return Err(fault.help("apply the plan, then save `terraform show -json`"));
    };
    let flags = resource.get("sensitive_values").map(Node::members).unwrap_or_default();
    let is_sensitive =
        flags.iter().any(|flag| flag.key.starts_with("definition") && has_true(&flag.value));
    if is_sensitive && loader.withhold_value() {
        return Err(Diagnostic::out_of_reach("this definition is sensitive", written.span));
    }
    let content = loader.text_of(written);
    let mut text = loader.files.embed(content, resource.text_of("address").unwrap_or("definition"));
    if let Some(substitutions) = value("definition_substitutions") {
        text = loader.expand(&text, &|name| {
            Replacement::Placeholder(match substitutions.get(name) {
                Some(value) => {
                    Placeholder::filled(name, value.interpolated(), "definition_substitutions")
                }
                None => Placeholder::unresolved(name),
            })
        })?;
    }
    json::parse(&text)
}

fn has_true(flags: &Node) -> bool {
    matches!(flags.kind, NodeKind::Bool(true)) || flags.children().any(has_true)
}
