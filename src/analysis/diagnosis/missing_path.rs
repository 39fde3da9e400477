//! Diagnoses a path that selects nothing: where it stops, and which path was probably meant.

use std::cmp::Ordering;
use std::iter::successors;

use super::names::compare_paths;
use super::similarity::parse_embedded_json;
use crate::collections::IndexSet;
use crate::definition::expression::{Comparator, Syntax};
use crate::definition::{DataTest, Domain, Expression, Part, Path};
use crate::eval::{ConditionResult, Environment, Lookup, Side, Trace, compare, order};
use crate::text::find_closest;
use crate::value::{Accessor, PAYLOAD_MEMBERS, PartialValue, ReferencePath, Root, keys};

/// A path whose first `depth` steps lead to `parent`, and whose next step selects nothing.
#[derive(Clone, Debug)]
pub struct MissingPath {
    pub path: ReferencePath,
    pub depth: usize,
    pub parent: PartialValue,
    pub hint: Option<PathHint>,
    /// The value that `hint` locates.
    pub value: Option<PartialValue>,
    /// Whether the test that reads `path` would be true of `value`.
    pub would_match: bool,
    /// Whether a test reads `path`, as opposed to a data-flow field.
    pub is_tested: bool,
}

/// Where the value of a missing path probably is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum PathHint {
    /// The parent is a string that contains JSON.
    ParentIsJsonString,
    /// The value is inside the JSON string at this path.
    InJsonString(ReferencePath),
    /// The path ends in `length` or `size()`, which paths do not support.
    LengthProperty,
    /// The path exists in the input before `InputPath` is applied.
    BeforeInputPath,
    /// `OutputPath` names a part of the result, which `ResultPath` has moved to this path.
    AfterResultPath(ReferencePath),
    /// The path omits an index, and the items of the array have different values for it. The value
    /// is the list of those.
    DifferingItems {
        array: ReferencePath,
        steps: Vec<Accessor>,
    },
    LikelyPath(ReferencePath),
}

impl MissingPath {
    /// Returns whether `hint` is a path to read instead of `path`.
    pub fn suggests_path(&self) -> bool {
        matches!(&self.hint, Some(PathHint::LikelyPath(likely)) if self.is_probably_meant(likely))
    }

    /// Returns whether `hint` is a path that differs from `path` only in the spelling of its keys.
    pub fn is_misspelled(&self) -> bool {
        matches!(&self.hint, Some(PathHint::LikelyPath(likely))
            if likely.steps.len() == self.path.steps.len() && self.suggests_path())
    }

    /// Returns whether `likely` probably names the value that `path` was meant for, as opposed to a
    /// namesake that belongs to another object.
    fn is_probably_meant(&self, likely: &ReferencePath) -> bool {
        let to_keys = |path: &ReferencePath| {
            let names = path.steps.iter().filter_map(Accessor::key).flat_map(keys);
            ReferencePath { root: path.root, steps: names.collect() }
        };
        let is_outer_namesake = self.path.steps.ends_with(&likely.steps);
        compare_paths(&to_keys(&self.path), &to_keys(likely)).is_some()
            || self.would_match && is_outer_namesake
    }
}

/// Diagnoses `path` as the traced Choice reads it. Returns `None` if it has a value.
pub fn diagnose_missing_read(trace: &Trace, path: &ReferencePath) -> Option<MissingPath> {
    let is_filtered = trace.choice.flow.input_path.path().is_some() && !trace.facts.is_empty();
    let raw_input = is_filtered.then_some(&trace.environment.input);
    diagnose_missing_path(&trace.effective_environment, raw_input, path)
}

/// Diagnoses the first missing path that `expression` reads.
pub fn diagnose_missing_in_expression(
    trace: &Trace,
    expression: &Expression,
) -> Option<MissingPath> {
    let is_missing =
        |read: &&ReferencePath| trace.effective_environment.lookup(read) == Lookup::Missing;
    diagnose_missing_read(trace, expression.reads.iter().find(is_missing)?)
}

/// Diagnoses the path on `side` of `test`. Returns `None` if it has a value.
pub fn diagnose_missing_operand(trace: &Trace, test: &DataTest, side: Side) -> Option<MissingPath> {
    let read = |path: &Path| trace.effective_environment.lookup(&path.address).value();
    let path = test.other_path().filter(|_| side == Side::Right).unwrap_or(&test.variable);
    let missing = diagnose_missing_read(trace, &path.address)?;
    let (left, right) = match side {
        Side::Left => (missing.value.as_ref(), test.other_path().and_then(read)),
        Side::Right => (read(&test.variable), missing.value.as_ref()),
    };
    let would_match = compare(test, left, right) == ConditionResult::True;
    Some(MissingPath { would_match, is_tested: true, ..missing })
}

/// Diagnoses the first missing path of `operand`, which is `part` or one of its operands.
pub fn diagnose_missing_in_test(
    trace: &Trace,
    part: &Part,
    operand: &Expression,
) -> Option<MissingPath> {
    let missing = diagnose_missing_in_expression(trace, operand)?;
    let resolve = |expression: &Expression| match expression.syntax() {
        Syntax::Read(path) if *path == missing.path => missing.value.clone(),
        Syntax::Read(path) => trace.effective_environment.lookup(path).value().cloned(),
        Syntax::Literal(value) => Some(value.clone()),
        _ => None,
    };
    let would_match = match part.expression.syntax() {
        Syntax::Comparison(Comparator::In, operands)
            if let Syntax::List(items) = operands[1].syntax() =>
        {
            resolve(&operands[0])
                .is_some_and(|value| items.iter().filter_map(resolve).any(|item| item == value))
        }
        Syntax::Comparison(comparator, operands) => resolve(&operands[0])
            .zip(resolve(&operands[1]))
            .is_some_and(|(left, right)| is_satisfied(*comparator, &left, &right)),
        Syntax::Call(name, _) if name == "exists" => missing.value.is_some(),
        _ => resolve(&part.expression) == Some(true.into()),
    };
    Some(MissingPath { would_match, is_tested: true, ..missing })
}

fn is_satisfied(comparator: Comparator, left: &PartialValue, right: &PartialValue) -> bool {
    let ordering = order(Domain::Numeric, left, right).or(order(Domain::String, left, right));
    match comparator {
        Comparator::Equal => left.agrees_with(right),
        Comparator::NotEqual => !left.agrees_with(right),
        Comparator::Less => ordering.is_some_and(Ordering::is_lt),
        Comparator::LessOrEqual => ordering.is_some_and(Ordering::is_le),
        Comparator::Greater => ordering.is_some_and(Ordering::is_gt),
        Comparator::GreaterOrEqual => ordering.is_some_and(Ordering::is_ge),
        Comparator::In => right.as_list().map_or(left == right, |items| items.contains(left)),
    }
}

/// `raw_input` is the input before `InputPath`, if that selects a part of it.
pub fn diagnose_missing_path(
    environment: &Environment,
    raw_input: Option<&PartialValue>,
    path: &ReferencePath,
) -> Option<MissingPath> {
    let (depth, parent) = environment.resolve_prefix(path);
    let rest = &path.steps[depth..];
    let is_length = matches!(rest.first()?.key(), Some("length" | "length()" | "size()"));
    let (hint, value) = if let Some(parsed) = parent.as_str().and_then(parse_embedded_json)
        && (parsed.is_object() || parsed.is_array())
    {
        (Some(PathHint::ParentIsJsonString), parsed.find(rest).cloned())
    } else if let Some((steps, value)) = find_in_json_string(parent, rest) {
        (Some(PathHint::InJsonString(path.prefix(depth).join(&steps))), Some(value))
    } else if is_length && !parent.is_object() {
        (Some(PathHint::LengthProperty), None)
    } else if path.root == Root::Input
        && let Some(value) = raw_input.and_then(|input| input.find(&path.steps))
    {
        (Some(PathHint::BeforeInputPath), Some(value.clone()))
    } else {
        let likely = find_likely_path(environment, path, depth, parent);
        let to_hint = |(likely, value): (ReferencePath, &PartialValue)| {
            find_differing_items(environment, path, &likely)
                .unwrap_or_else(|| (PathHint::LikelyPath(likely), value.clone()))
        };
        likely.map(to_hint).unzip()
    };
    let (path, parent) = (path.clone(), parent.clone());
    Some(MissingPath { path, depth, parent, hint, value, would_match: false, is_tested: false })
}

/// Finds an array of which `likely` selects one item and `path` does not, and in which another item
/// has a different value.
fn find_differing_items(
    environment: &Environment,
    path: &ReferencePath,
    likely: &ReferencePath,
) -> Option<(PathHint, PartialValue)> {
    let is_added_index = |&depth: &usize| {
        likely.key(depth).is_none() && !path.starts_with(&likely.prefix(depth + 1))
    };
    (0..likely.steps.len()).filter(is_added_index).find_map(|depth| {
        let (array, steps) = (likely.prefix(depth), likely.steps[depth + 1..].to_vec());
        let items = environment.lookup(&array).value()?.as_list()?;
        let values = Vec::from_iter(items.iter().filter_map(|item| item.find(&steps)).cloned());
        let has_difference = values.array_windows().any(|[left, right]| !left.agrees_with(right));
        has_difference
            .then(|| (PathHint::DifferingItems { array, steps }, PartialValue::list(values)))
    })
}

/// Finds a member of `parent` that is a JSON string in which `rest` selects a value.
fn find_in_json_string(
    parent: &PartialValue,
    rest: &[Accessor],
) -> Option<(Vec<Accessor>, PartialValue)> {
    const MEMBERS: [&str; 7] =
        ["Output", "body", "Body", "Cause", "Payload", "Payload.body", "ResponseBody"];
    MEMBERS.into_iter().map(keys).find_map(|steps| {
        let parsed = parse_embedded_json(parent.find(&steps)?.as_str()?)?;
        Some((steps, parsed.find(rest)?.clone()))
    })
}

/// Returns the most similar existing path, with its value. The first `depth` steps of `path` lead
/// to `parent`.
fn find_likely_path<'e>(
    environment: &'e Environment,
    path: &ReferencePath,
    depth: usize,
    parent: &PartialValue,
) -> Option<(ReferencePath, &'e PartialValue)> {
    let resolve =
        |path: ReferencePath| environment.lookup(&path).value().map(|value| (path, value));
    let prefix = path.prefix(depth);
    let rest = &path.steps[depth..];
    // A member of the payload takes precedence over a namesake elsewhere in its wrapper.
    let find_in_payload = |member| resolve(prefix.join(&keys(member)).join(rest));
    if let Some(found) = PAYLOAD_MEMBERS.into_iter().find_map(find_in_payload) {
        return Some(found);
    }
    let respelled = find_similar_key(parent, &rest[0])
        .filter(|key| !is_wrapper_status(parent, key))
        .map(|key| prefix.join(&[key]));
    // A similar key may be the parent of the exact one, as `order` is of `orderId`.
    let found = respelled.as_ref().and_then(|similar| {
        resolve(similar.join(rest)).or_else(|| resolve(similar.join(&rest[1..])))
    });
    if let Some(found) = found.or_else(|| resolve(prefix.join(&[join_keys(rest)?]))) {
        return Some(found);
    }
    let last_key = path.steps.iter().rposition(|step| step.key().is_some()).unwrap_or(depth);
    let mut searches = IndexSet::from_iter([(prefix, rest)]);
    for root in [path.root, Root::Input, Root::Variables] {
        searches.insert((ReferencePath::root(root), rest));
        searches.insert((ReferencePath::root(root), &path.steps[last_key..]));
    }
    for (start, suffix) in searches.into_iter().filter(|(_, suffix)| suffix[0].key().is_some()) {
        let select = |value: &PartialValue| value.find(suffix).map(|_| suffix.to_vec());
        if let Some(found) = search_breadth_first(environment, start, select) {
            return Some(found);
        }
    }
    // Both the first missing key and the last key may be wrong.
    let respelled = respelled?;
    let select = |value: &PartialValue| Some(vec![find_related_key(value, rest[1..].last()?)?]);
    search_breadth_first(environment, respelled.clone(), select).or_else(|| resolve(respelled))
}

/// Finds the shallowest value at or below `start` for which `select` returns further steps.
fn search_breadth_first(
    environment: &Environment,
    start: ReferencePath,
    select: impl Fn(&PartialValue) -> Option<Vec<Accessor>>,
) -> Option<(ReferencePath, &PartialValue)> {
    const MAX_VISITED: usize = 300;
    // Each value has the index of its parent and its position there, so that only one path is built.
    let mut queue: Vec<(_, Option<(usize, usize)>)> =
        vec![(environment.document(start.root).find(&start.steps)?, None)];
    for index in 0..MAX_VISITED {
        let (value, edge) = *queue.get(index)?;
        if let Some(steps) = select(value) {
            let mut route: Vec<Accessor> = successors(edge, |&(parent, _)| queue[parent].1)
                .filter_map(|(parent, position)| Some(queue[parent].0.children().nth(position)?.0))
                .collect();
            route.reverse();
            return Some((start.join(&route).join(&steps), value.find(&steps)?));
        }
        let members = value.members().take(MAX_VISITED).map(|pair| &pair.value);
        let children = value.child(&Accessor::Index(0)).into_iter().chain(members).enumerate();
        let containers = children.filter(|(_, child)| child.is_object() || child.is_array());
        for (position, child) in containers.take(MAX_VISITED - queue.len()) {
            queue.push((child, Some((index, position))));
        }
    }
    None
}

const MAX_KEYS: usize = 2_000;

/// Lambda's own `StatusCode` is 200 whatever the function returned, so it is never a meant `statusCode`.
fn is_wrapper_status(object: &PartialValue, key: &Accessor) -> bool {
    key.key() == Some("StatusCode") && object.member("Payload").is_some()
}

/// Returns the key of `object` that `step` most likely misspells.
fn find_similar_key(object: &PartialValue, step: &Accessor) -> Option<Accessor> {
    Some(Accessor::Key(find_closest(step.key()?, object.keys().take(MAX_KEYS))?.into()))
}

/// Returns a similar key, or else one that contains that of `step`, as `paperSize` contains `paper`.
fn find_related_key(object: &PartialValue, step: &Accessor) -> Option<Accessor> {
    const MIN_LENGTH: usize = 4;
    let part = step.key()?.to_lowercase();
    let contains_part = |key: &&str| part.len() >= MIN_LENGTH && key.to_lowercase().contains(&part);
    find_similar_key(object, step)
        .or_else(|| Some(Accessor::Key(object.keys().take(MAX_KEYS).find(contains_part)?.into())))
}

/// Joins `steps` into one key, since `a.b` may name a key that contains a dot.
fn join_keys(steps: &[Accessor]) -> Option<Accessor> {
    let keys: Option<Vec<&str>> = steps.iter().map(Accessor::key).collect();
    Some(Accessor::Key(keys?.join(".").into()))
}
