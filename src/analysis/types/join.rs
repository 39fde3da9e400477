//! The join and the widening of types.

use std::sync::Arc;

use imbl::ordmap::DiffItem;

use super::kinds::Kinds;
use super::lattice::{Constraints, Items, MAX_LITERALS, Provenance, Record, Type, is_equal_scalar};
use crate::value::PartialValue;

/// The number of differing members and items that one join visits. Beyond it the result is
/// unconstrained, so a join takes constant time however large its operands are.
const JOIN_FUEL: usize = 256;
const MAX_ORIGINS: usize = 8;

impl Type {
    /// Returns an upper bound of both types. It equals `self` if `other` adds no value.
    pub fn join(&self, other: &Self) -> Self {
        Joiner { fuel: JOIN_FUEL, is_widening: false }.join(self, other)
    }

    /// Like [`Self::join`], but a set of numbers that grows becomes every number.
    pub(super) fn widen(&self, other: &Self) -> Self {
        Joiner { fuel: JOIN_FUEL, is_widening: true }.join(self, other)
    }

    pub(super) fn join_all(types: impl IntoIterator<Item = Self>) -> Self {
        types.into_iter().fold(Self::NEVER, |joined, other| joined.join(&other))
    }

    /// Returns the join of the items of an array.
    pub(super) fn get_item_type(&self) -> Self {
        self.get_items().map_or(Self::PRESENT, Items::join_items)
    }
}

impl Items {
    fn join_items(&self) -> Type {
        match self {
            Self::Tuple(items) if items.len() > JOIN_FUEL => Type::PRESENT,
            Self::Tuple(items) => Type::join_all(items.iter().cloned()),
            Self::Uniform(item) => item.clone(),
        }
    }
}

struct Joiner {
    fuel: usize,
    is_widening: bool,
}

impl Joiner {
    fn join(&mut self, left: &Type, right: &Type) -> Type {
        let kinds = left.kinds | right.kinds;
        if !right.may_be(Kinds::PRESENT) || left.shares_constraints(right) {
            return Type { kinds, ..left.clone() };
        }
        if !left.may_be(Kinds::PRESENT) {
            return Type { kinds, ..right.clone() };
        }
        // The top absorbs provenance too, so that an open record drops the members of past states.
        let is_top =
            |side: &Type| side.constraints.is_none() && side.kinds | Kinds::ABSENT == Kinds::ALL;
        if is_top(left) || is_top(right) || !self.consume_fuel() {
            return kinds.into();
        }
        let unconstrained = Constraints::default();
        let [own, other] =
            [left, right].map(|side| side.constraints.as_deref().unwrap_or(&unconstrained));
        let has_kind = |kind| [left.may_be(kind), right.may_be(kind)];
        let (has_array, max_numbers) =
            (has_kind(Kinds::ARRAY), if self.is_widening { 0 } else { MAX_LITERALS });
        let joined = Constraints {
            numbers: join_kind(has_kind(Kinds::NUMBER), &own.numbers, &other.numbers, |a, b| {
                join_literals(a, b, max_numbers)
            }),
            strings: join_kind(has_kind(Kinds::STRING), &own.strings, &other.strings, |a, b| {
                join_literals(a, b, MAX_LITERALS)
            }),
            items: join_kind(has_array, &own.items, &other.items, |a, b| {
                Some(self.join_items(a, b))
            }),
            projections: join_kind(has_array, &own.projections, &other.projections, |a, b| {
                self.join_records([a, b], [&unconstrained.provenance; 2])
            }),
            record: match has_kind(Kinds::OBJECT) {
                // An unconstrained object still has to merge the provenance of the members.
                [true, true] if own.record.is_some() || other.record.is_some() => {
                    let open = Record::new(Type::ANY);
                    let records = [own, other].map(|side| side.record.as_ref().unwrap_or(&open));
                    self.join_records(records, [&own.provenance, &other.provenance])
                }
                has_object => join_kind(has_object, &own.record, &other.record, |_, _| None),
            },
            provenance: join_provenance(&own.provenance, &other.provenance),
            depth: own.depth,
        };
        if joined == *own {
            return Type { kinds, ..left.clone() };
        }
        Type::new(kinds, Constraints { depth: own.depth.max(other.depth), ..joined })
    }

    fn consume_fuel(&mut self) -> bool {
        self.fuel = self.fuel.saturating_sub(1);
        self.fuel > 0
    }

    fn join_items(&mut self, left: &Items, right: &Items) -> Items {
        match (left, right) {
            (Items::Tuple(left), Items::Tuple(right))
                if left.len() == right.len() && left.len() < self.fuel =>
            {
                self.fuel -= left.len();
                Items::Tuple(left.iter().zip(&**right).map(|(a, b)| self.join(a, b)).collect())
            }
            _ => {
                let [left, right] = [left, right].map(|items| match items {
                    Items::Tuple(items) if items.len() >= self.fuel => Type::PRESENT,
                    Items::Tuple(items) => {
                        items.iter().fold(Type::NEVER, |joined, item| self.join(&joined, item))
                    }
                    Items::Uniform(item) => item.clone(),
                });
                Items::Uniform(self.join(&left, &right))
            }
        }
    }

    /// Visits only the members that differ: the persistent map skips the subtrees that it shares.
    fn join_records(
        &mut self,
        [left, right]: [&Record; 2],
        [left_provenance, right_provenance]: [&Provenance; 2],
    ) -> Option<Record> {
        let rest = self.join(&left.rest, &right.rest);
        let has_origins =
            !left_provenance.origins.is_empty() || !right_provenance.origins.is_empty();
        let mut members = left.members.clone();
        for difference in left.members.diff(&right.members) {
            self.consume_fuel().then_some(())?;
            let (key, old, new) = match difference {
                DiffItem::Add(key, new) => (key, None, Some(new)),
                DiffItem::Remove(key, old) => (key, Some(old), None),
                DiffItem::Update { old: (key, old), new: (_, new) } => (key, Some(old), Some(new)),
            };
            let own = old.map_or_else(|| left.select_rest(key, left_provenance), Type::clone);
            let other = new.map_or_else(|| right.select_rest(key, right_provenance), Type::clone);
            let joined = self.join(&own, &other);
            if joined == rest && !has_origins {
                if old.is_some() {
                    members.remove(key);
                }
            } else if joined != own {
                members.insert(key.clone(), joined);
            }
        }
        (!members.is_empty() || rest != Type::ANY).then_some(Record { members, rest })
    }
}

/// Joins the constraints of one kind, given which of the two types have that kind.
fn join_kind<T: Clone>(
    has_kind: [bool; 2],
    left: &Option<T>,
    right: &Option<T>,
    join: impl FnOnce(&T, &T) -> Option<T>,
) -> Option<T> {
    match has_kind {
        [_, false] => left.clone(),
        [false, true] => right.clone(),
        [true, true] => join(left.as_ref()?, right.as_ref()?),
    }
}

/// Returns `None` if `left` would grow beyond `max_count` literals.
fn join_literals(
    left: &Arc<[PartialValue]>,
    right: &[PartialValue],
    max_count: usize,
) -> Option<Arc<[PartialValue]>> {
    let added = right.iter().filter(|value| !left.iter().any(|own| is_equal_scalar(own, value)));
    match added.clone().count() {
        0 => Some(Arc::clone(left)),
        count if left.len() + count > max_count => None,
        _ => Some(left.iter().chain(added).cloned().collect()),
    }
}

fn join_provenance(left: &Provenance, right: &Provenance) -> Provenance {
    let added = right.origins.iter().filter(|origin| !left.origins.contains(origin));
    let mut origins = left.origins.iter().chain(added);
    let kept = origins.by_ref().take(MAX_ORIGINS).cloned().collect();
    let is_complete = left.is_complete && right.is_complete && origins.next().is_none();
    Provenance { origins: kept, is_complete }
}
