//! The structural diff of two definitions: the fields whose text differs.

use serde_json::Value;

use crate::collections::{IndexMap, IndexSet};
use crate::definition::{ErrorName, Machine, State, read_machine};
use crate::source::{Definition, Member, Node, NodeKind};

/// A field or a state that was added, removed or modified.
#[derive(Clone, Debug)]
pub struct FieldDifference {
    /// The innermost state that holds the field. `None` at the top level.
    pub state: Option<String>,
    /// As in `ResultPath` or `ItemProcessor.StartAt`. `None` for a whole state.
    pub field: Option<String>,
    /// The member in the old and in the new version.
    pub members: [Option<Member>; 2],
    /// The keys and indexes from the root of the definition to the member's object.
    parent_path: Vec<String>,
}

impl FieldDifference {
    pub fn is_comment(&self) -> bool {
        self.field.is_some() && self.members.iter().flatten().all(|member| member.key == "Comment")
    }

    /// The value in the old and in the new version.
    pub fn to_values(&self) -> [Option<Value>; 2] {
        self.members.each_ref().map(|member| Some(member.as_ref()?.value.to_value()))
    }

    /// Returns `machine` with this member as `version` has it: 0 is the old version.
    pub(super) fn apply(&self, machine: &Machine, version: usize) -> Option<Machine> {
        let mut tree = machine.tree().clone();
        let parent =
            self.parent_path.iter().try_fold(&mut tree, |node, key| get_child(node, key))?;
        let NodeKind::Map(members) = &mut parent.kind else { return None };
        let key = &self.members.iter().flatten().next()?.key;
        members.retain(|member| member.key != key);
        members.extend(self.members[version].clone());
        Some(rebuild_machine(machine, tree))
    }
}

pub(super) fn rebuild_machine(machine: &Machine, tree: Node) -> Machine {
    let definition = Definition { tree, extent: machine.extent };
    read_machine(machine.name.clone(), definition, machine.is_express)
}

fn get_child<'n>(node: &'n mut Node, key: &str) -> Option<&'n mut Node> {
    match &mut node.kind {
        NodeKind::List(items) => items.get_mut(key.parse::<usize>().ok()?),
        NodeKind::Map(members) => {
            members.iter_mut().rfind(|member| member.key == key).map(|member| &mut member.value)
        }
        _ => None,
    }
}

/// Whether the nodes are equal in every deployment. The order of members counts, since
/// `States.JsonToString` and `$keys` expose it.
pub(super) fn is_same_node(old: &Node, new: &Node) -> bool {
    match (&old.kind, &new.kind) {
        (NodeKind::List(old), NodeKind::List(new)) => {
            old.len() == new.len() && old.iter().zip(new).all(|(old, new)| is_same_node(old, new))
        }
        (NodeKind::Map(old), NodeKind::Map(new)) => {
            let is_same = |(old, new): (&Member, &Member)| {
                old.key == new.key && is_same_node(&old.value, &new.value)
            };
            old.len() == new.len() && old.iter().zip(new).all(is_same)
        }
        _ => {
            let [old_names, new_names] = [old, new].map(|node| {
                node.placeholders.iter().filter(|own| own.is_open()).map(|own| &own.name)
            });
            old_names.eq(new_names)
                && old.interpolated() == new.interpolated()
                && old.to_value() == new.to_value()
        }
    }
}

/// One error name for each class of errors that the literal names in the retriers and catchers of
/// `states` distinguish.
pub(in crate::analysis) fn list_distinct_errors<'s>(states: &[&'s State]) -> IndexSet<&'s str> {
    const UNLISTED_ERROR: &str = "Example.UnlistedError";
    const PREDEFINED_ERRORS: [&str; 4] = [
        "States.Timeout",
        "States.HeartbeatTimeout",
        "States.DataLimitExceeded",
        "States.QueryEvaluationError",
    ];
    let retried =
        states.iter().flat_map(|state| &state.retriers).flat_map(|retrier| &retrier.errors);
    let caught =
        states.iter().flat_map(|state| &state.catchers).flat_map(|catcher| &catcher.errors);
    let listed = retried.chain(caught).filter_map(ErrorName::as_literal);
    let names = listed.filter(|name| !matches!(*name, "States.ALL" | "States.TaskFailed"));
    names.chain([UNLISTED_ERROR]).chain(PREDEFINED_ERRORS).collect()
}

/// Lists the differences in the order of the new definition, then what only the old one has.
pub fn list_field_differences(old: &Machine, new: &Machine) -> Vec<FieldDifference> {
    let mut collector = DifferenceCollector::default();
    collector.compare_objects([old.tree(), new.tree()], None, "");
    collector.differences
}

#[derive(Default)]
struct DifferenceCollector {
    differences: Vec<FieldDifference>,
    path: Vec<String>,
}

impl DifferenceCollector {
    /// Compares two machines, states, branches or item processors. `prefix` starts the field names.
    fn compare_objects(&mut self, objects: [&Node; 2], state: Option<&str>, prefix: &str) {
        let are_objects = |nodes: [&Node; 2]| nodes.iter().all(|node| node.as_map().is_some());
        for (key, members) in pair_members(objects) {
            let field = || format!("{prefix}{key}");
            let [Some(old), Some(new)] = members.map(|member| Some(&member?.value)) else {
                self.record(state, Some(field()), members);
                continue;
            };
            match key {
                _ if is_same_node(old, new) => {}
                "States" if are_objects([old, new]) => self.descend(key, |collector| {
                    for (name, members) in pair_members([old, new]) {
                        match members.map(|member| Some(&member?.value)) {
                            [Some(old), Some(new)] if is_same_node(old, new) => {}
                            [Some(old), Some(new)] if are_objects([old, new]) => collector
                                .descend(name, |collector| {
                                    collector.compare_objects([old, new], Some(name), "")
                                }),
                            _ => collector.record(Some(name), None, members),
                        }
                    }
                }),
                "ItemProcessor" | "Iterator" if are_objects([old, new]) => self
                    .descend(key, |collector| {
                        collector.compare_objects([old, new], state, &(field() + "."))
                    }),
                "Branches" | "Catch" | "Retry"
                    if old.items().len() == new.items().len()
                        && !old.items().is_empty()
                        && old.children().chain(new.children()).all(|n| n.as_map().is_some()) =>
                {
                    self.descend(key, |collector| {
                        for (index, (old, new)) in old.children().zip(new.children()).enumerate() {
                            collector.descend(&index.to_string(), |collector| {
                                let prefix = format!("{}[{index}].", field());
                                collector.compare_objects([old, new], state, &prefix)
                            });
                        }
                    })
                }
                _ => self.record(state, Some(field()), members),
            }
        }
    }

    fn descend(&mut self, key: &str, compare: impl FnOnce(&mut Self)) {
        self.path.push(key.to_owned());
        compare(self);
        self.path.pop();
    }

    fn record(&mut self, state: Option<&str>, field: Option<String>, members: MemberPair<'_>) {
        self.differences.push(FieldDifference {
            state: state.map(str::to_owned),
            field,
            members: members.map(|member| member.cloned()),
            parent_path: self.path.clone(),
        });
    }
}

type MemberPair<'n> = [Option<&'n Member>; 2];

pub(super) fn pair_members(objects: [&Node; 2]) -> IndexMap<&str, MemberPair<'_>> {
    let mut pairs: IndexMap<&str, MemberPair<'_>> = IndexMap::default();
    for version in [1, 0] {
        for member in objects[version].members() {
            pairs.entry(&member.key).or_default()[version] = Some(member);
        }
    }
    pairs
}
