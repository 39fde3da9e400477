//! Gives the placeholders and tokens of a template the values of a deployed definition.

use std::collections::BTreeSet;

use super::fields::{pair_members, rebuild_machine};
use crate::collections::{HashMap, HashSet};
use crate::definition::{Machine, TextPattern};
use crate::source::{Member, Node, NodeKind, Span};

/// The names of a template's placeholders, by how they compare with a deployed definition.
#[derive(Default)]
pub struct PlaceholderBindings {
    /// Those that are assumed to keep their deployed values.
    pub bound: BTreeSet<String>,
    /// Those whose default does not give the deployed text. The next deployment may use it.
    pub conflicting: BTreeSet<String>,
    /// Those that occur several times, and would need different values. They are as written.
    pub inconsistent: BTreeSet<String>,
}

/// Returns `template` with each open placeholder replaced by the value that `deployed` has at the
/// same path. The text around a placeholder, and its default if it has one, must match.
pub fn bind_placeholders(template: &Machine, deployed: &Machine) -> (Machine, PlaceholderBindings) {
    let mut tree = template.tree().clone();
    let mut pairs = Vec::new();
    collect_open_scalars(&mut tree, deployed.tree(), &mut pairs);
    // A conditional or a mapping cannot give every value, so it is not assumed to keep its own.
    pairs.retain(|(scalar, _)| {
        (scalar.placeholders.iter())
            .all(|own| own.filling.is_some() || own.formula.is_unrestricted())
    });
    let values = collect_placeholder_values(&pairs);
    let inconsistent =
        values.iter().filter(|(_, own)| own.len() > 1).map(|(name, _)| name.clone()).collect();
    let mut bindings = PlaceholderBindings { inconsistent, ..Default::default() };
    for (scalar, deployed) in pairs {
        let is_instance = match TextPattern::read(scalar) {
            Some(pattern) => {
                let find_value = |name: &str| Some(values.get(name)?.iter().next()?.as_str());
                pattern.substitute(find_value).may_equal(&deployed.interpolated())
                    && !pattern.list_placeholders().any(|own| bindings.inconsistent.contains(own))
            }
            None => !scalar.is_unresolved() && scalar.to_value() == deployed.to_value(),
        };
        let open = scalar.placeholders.iter().filter(|placeholder| placeholder.is_open());
        if is_instance {
            bindings.bound.extend(open.map(|placeholder| placeholder.name.clone()));
            *scalar = relocate_node(deployed, scalar.span);
        } else {
            let defaults = open.filter(|placeholder| placeholder.is_adjustable());
            bindings.conflicting.extend(defaults.map(|placeholder| placeholder.name.clone()));
        }
    }
    (rebuild_machine(template, tree), bindings)
}

/// Adds each scalar of `template` that has an open placeholder to `pairs`, with the node at the same
/// path in `deployed`.
fn collect_open_scalars<'n>(
    template: &'n mut Node,
    deployed: &'n Node,
    pairs: &mut Vec<(&'n mut Node, &'n Node)>,
) {
    if !template.has_open_placeholder() {
        return;
    }
    if template.children().next().is_none() {
        return pairs.push((template, deployed));
    }
    match &mut template.kind {
        NodeKind::List(items) => {
            // A deployed item that the template has at another index is no counterpart.
            let fixed = items.iter().filter(|item| !item.has_open_placeholder());
            let fixed: HashSet<_> = fixed.map(Node::to_value).collect();
            for (item, counterpart) in items.iter_mut().zip(deployed.items()) {
                if !fixed.contains(&counterpart.to_value()) {
                    collect_open_scalars(item, counterpart, pairs);
                }
            }
        }
        NodeKind::Map(members) => {
            let counterparts = pair_members([deployed, deployed]);
            for member in members {
                if let Some(&[Some(counterpart), _]) = counterparts.get(member.key.as_str()) {
                    collect_open_scalars(&mut member.value, &counterpart.value, pairs);
                }
            }
        }
        _ => {}
    }
}

/// Only a scalar with one placeholder determines its value.
fn collect_placeholder_values(pairs: &[(&mut Node, &Node)]) -> HashMap<String, HashSet<String>> {
    let mut values: HashMap<String, HashSet<String>> = HashMap::default();
    for (scalar, deployed) in pairs {
        if let Some(pattern) = TextPattern::read(scalar)
            && let Some((placeholder, value)) = pattern.capture_value(&deployed.interpolated())
        {
            values.entry(placeholder.to_owned()).or_default().insert(value.to_owned());
        }
    }
    values
}

/// A copy of `node` in which every span is `span`, since its own refer to another project's files.
fn relocate_node(node: &Node, span: Span) -> Node {
    let relocate_member = |member: &Member| Member {
        key: member.key.clone(),
        key_span: span,
        value: relocate_node(&member.value, span),
    };
    let kind = match &node.kind {
        NodeKind::List(items) => {
            NodeKind::List(items.iter().map(|item| relocate_node(item, span)).collect())
        }
        NodeKind::Map(members) => NodeKind::Map(members.iter().map(relocate_member).collect()),
        scalar => scalar.clone(),
    };
    Node::new(kind, span)
}
