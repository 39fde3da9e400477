//! The States Language by itself: a whole machine, or a piece of one as guides print it.

use super::tree::{Node, NodeKind};
pub const STATE_TYPES: [&str; 8] =
    ["Choice", "Task", "Pass", "Wait", "Succeed", "Fail", "Map", "Parallel"];

/// A machine's tree, whichever form it came in.
#[derive(Debug)]
pub struct Definition {
    /// An object with `States`.
    pub tree: Node,
    pub extent: Extent,
}

/// How much of a machine a file holds. What lies around a pasted piece is not known.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Extent {
    Machine,
    States,
    Rules,
}

/// What a pasted piece calls a state that has no name.
pub const UNNAMED_STATE: &str = "Choice";

pub(super) fn is_machine(tree: &Node) -> bool {
    tree.get("States").is_some() && has_start(tree)
}

/// Beside a `States` list of plain strings, such as regions, `StartAt` means something else.
pub(super) fn has_start(tree: &Node) -> bool {
    let is_literal = |item: &Node| item.text().is_some() && !item.is_unresolved();
    let items = tree.get("States").map(Node::items).unwrap_or_default();
    tree.get("StartAt").is_some() && (items.is_empty() || !items.iter().all(is_literal))
}

/// The first machine below `tree`, as an object or as JSON in a string.
pub(super) fn find_nested_machine(tree: &Node) -> Option<&Node> {
    tree.children().find_map(|child| {
        let is_embedded = |text: &str| {
            ["\"StartAt\"", "\"States\"", "\"Type\""].iter().all(|key| text.contains(key))
        };
        let is_match =
            (has_start(child) && has_states(child)) || child.text().is_some_and(is_embedded);
        if is_match { Some(child) } else { find_nested_machine(child) }
    })
}

/// Whether `tree` lists states under `States`, in any letter case.
pub(super) fn has_states(tree: &Node) -> bool {
    tree.members().iter().any(|member| {
        member.key.eq_ignore_ascii_case("States") && member.value.children().any(is_state)
    })
}

/// Whether `tree` is neither a machine, nor a broken one, nor a piece of one.
pub(super) fn lacks_states(tree: &Node) -> bool {
    !has_start(tree) && !has_states(tree) && piece(tree.clone()).is_none()
}

/// A piece as a machine with `States` and no `StartAt`; `None` if `tree` is no piece either.
pub(super) fn piece(tree: Node) -> Option<Definition> {
    let span = tree.span;
    let machine = |states| Node::implied_map([("States", states)], span);
    let only_state = |state| machine(Node::implied_map([(UNNAMED_STATE, state)], span));
    let choosing = |rules| only_state(Node::implied_map([("Choices", rules)], span));
    let (tree, extent) = if is_state(&tree) {
        (only_state(tree), Extent::States)
    } else if is_rule(&tree) {
        (choosing(Node::new(NodeKind::List(vec![tree]), span)), Extent::Rules)
    } else if tree.items().first().is_some_and(is_rule) {
        (choosing(tree), Extent::Rules)
    } else if let [only] = tree.items() {
        if has_states(only) {
            return Some(Definition { tree: only.clone(), extent: Extent::States });
        }
        return piece(only.clone());
    } else if tree.members().iter().any(|member| is_state(&member.value)) {
        (machine(tree), Extent::States)
    } else {
        return None;
    };
    Some(Definition { tree, extent })
}

pub(super) fn is_state(node: &Node) -> bool {
    node.get("Choices").is_some()
        || node.text_of("Type").is_some_and(|kind| STATE_TYPES.contains(&kind))
}

fn is_rule(node: &Node) -> bool {
    ["Variable", "And", "Or", "Not", "Condition"]
        .iter()
        .any(|key| node.get(key).is_some_and(|value| !is_state(value)))
}
