//! The abstract value.

use std::sync::Arc;

use compact_str::CompactString;
use imbl::OrdMap;

use super::kinds::Kinds;
use crate::definition::{StateId, is_placeholder_text};
use crate::value::{Accessor, Language, PartialValue};

/// Deeper types and longer paths are unconstrained, which bounds every recursion.
pub(super) const MAX_DEPTH: usize = 32;
/// A larger set of literals widens to every number or string.
pub(super) const MAX_LITERALS: usize = 16;

/// A set of values: a union of [`Kinds`], each optionally constrained. A clone shares its structure.
#[derive(Clone, Debug)]
pub struct Type {
    pub(super) kinds: Kinds,
    pub(super) constraints: Option<Arc<Constraints>>,
}

/// A field is `None` if its kind is unconstrained, and meaningless if the type lacks that kind.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Constraints {
    pub numbers: Option<Arc<[PartialValue]>>,
    pub strings: Option<Arc<[PartialValue]>>,
    pub items: Option<Items>,
    /// For an array, the narrowed types of paths into it, by their text. JSONata maps a key over
    /// an array, so the result is the type of no single item.
    pub projections: Option<Record>,
    pub record: Option<Record>,
    pub provenance: Provenance,
    /// An upper bound on the nesting of the types above.
    pub depth: usize,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Items {
    /// An array of exactly these items.
    Tuple(Arc<[Type]>),
    /// An array of any length.
    Uniform(Type),
}

/// An object. A member is optional if its type has [`Kinds::ABSENT`].
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Record {
    pub members: OrdMap<CompactString, Type>,
    /// The type of every other member: [`Type::ABSENT`] in a closed record.
    pub rest: Type,
}

/// The Task results that a value may be copied from. It excludes no value, so no proof uses it.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Provenance {
    pub origins: Vec<ResultOrigin>,
    /// Whether `origins` accounts for every route on which the value is present.
    pub is_complete: bool,
}

/// A path into the raw result of a Task, which the API model of that Task may describe.
#[derive(Clone, Debug, PartialEq)]
pub struct ResultOrigin {
    pub task: StateId,
    pub steps: Vec<Accessor>,
    /// JSONata if any of `steps` was read in JSONata, where a key maps over an array.
    pub language: Language,
}

/// Identity, in constant time. Equal types have the same values, but so may unequal ones.
impl PartialEq for Type {
    fn eq(&self, other: &Self) -> bool {
        self.kinds == other.kinds && self.shares_constraints(other)
    }
}

impl From<Kinds> for Type {
    fn from(kinds: Kinds) -> Self {
        Self { kinds, constraints: None }
    }
}

impl Record {
    pub(super) fn new(rest: Type) -> Self {
        Self { members: OrdMap::new(), rest }
    }

    pub(super) fn get_member(&self, key: &str) -> &Type {
        self.members.get(key).unwrap_or(&self.rest)
    }
}

impl Type {
    /// The bottom of the lattice: the type of a computation that fails or is never reached.
    pub const NEVER: Self = Self { kinds: Kinds::NONE, constraints: None };
    pub const ABSENT: Self = Self { kinds: Kinds::ABSENT, constraints: None };
    pub const PRESENT: Self = Self { kinds: Kinds::PRESENT, constraints: None };
    /// The top of the lattice.
    pub const ANY: Self = Self { kinds: Kinds::ALL, constraints: None };

    pub(super) fn new(kinds: Kinds, constraints: Constraints) -> Self {
        let is_empty = matches!(&constraints, Constraints {
            numbers: None, strings: None, items: None, projections: None, record: None, provenance, depth: _,
        } if *provenance == Provenance::default());
        Self { kinds, constraints: (!is_empty).then(|| Arc::new(constraints)) }
    }

    /// The type of a literal. A deployment may replace a placeholder in a string by any text.
    pub fn from_value(value: &PartialValue) -> Self {
        let literals = || Some(Arc::from([value.clone()]));
        match value {
            PartialValue::Number(_) => {
                Self::new(Kinds::NUMBER, Constraints { numbers: literals(), ..Default::default() })
            }
            PartialValue::String(text) if !is_placeholder_text(text) => {
                Self::new(Kinds::STRING, Constraints { strings: literals(), ..Default::default() })
            }
            PartialValue::Array(items) => Self::tuple(items.iter().map(Self::from_value)),
            PartialValue::Object(_) => Self::record(
                value.members().map(|pair| (pair.key.as_str(), Self::from_value(&pair.value))),
                Self::ABSENT,
            ),
            _ => Kinds::from_value(value).into(),
        }
    }

    /// An object with `members`, in which every other member has the type `rest`.
    pub(super) fn record<'k>(
        members: impl IntoIterator<Item = (&'k str, Self)>,
        rest: Self,
    ) -> Self {
        let mut constraints = Constraints::default();
        let mut record = Record::new(constraints.nest(rest));
        for (key, member) in members {
            if member.is_never() {
                return Self::NEVER;
            }
            record.members.insert(key.into(), constraints.nest(member));
        }
        Self::new(Kinds::OBJECT, Constraints { record: Some(record), ..constraints })
    }

    pub(super) fn tuple(items: impl IntoIterator<Item = Self>) -> Self {
        let mut constraints = Constraints::default();
        let items: Arc<[Self]> = items.into_iter().map(|item| constraints.nest(item)).collect();
        if items.iter().any(Self::is_never) {
            return Self::NEVER;
        }
        Self::new(Kinds::ARRAY, Constraints { items: Some(Items::Tuple(items)), ..constraints })
    }

    pub(super) fn array(item: Self) -> Self {
        let mut constraints = Constraints::default();
        let items = Some(Items::Uniform(constraints.nest(item)));
        Self::new(Kinds::ARRAY, Constraints { items, ..constraints })
    }

    pub fn kinds(&self) -> Kinds {
        self.kinds
    }

    pub fn is_never(&self) -> bool {
        self.kinds == Kinds::NONE
    }

    pub fn may_be(&self, kinds: Kinds) -> bool {
        self.kinds.intersects(kinds)
    }

    /// Returns the Task results that the value is copied from on some route.
    pub fn list_origins(&self) -> &[ResultOrigin] {
        self.constraints.as_ref().map_or(&[], |constraints| &constraints.provenance.origins)
    }

    /// Returns whether the value has one of [`Self::list_origins`] wherever it is present.
    pub fn has_only_result_origins(&self) -> bool {
        self.constraints.as_ref().is_some_and(|constraints| constraints.provenance.is_complete)
    }

    /// Returns every present value, if they are a finite set of scalars.
    pub fn list_values(&self) -> Option<Vec<PartialValue>> {
        let constants = [PartialValue::Null, false.into(), true.into()];
        let mut values: Vec<_> =
            constants.into_iter().filter(|value| self.may_be(Kinds::from_value(value))).collect();
        for kind in [Kinds::NUMBER, Kinds::STRING, Kinds::ARRAY, Kinds::OBJECT] {
            if self.may_be(kind) {
                values.extend_from_slice(self.get_literals(kind)?);
            }
        }
        Some(values)
    }

    /// Returns whether `value` belongs to the type. `None` is absence, and an unknown part matches.
    pub fn admits(&self, value: Option<&PartialValue>) -> bool {
        let Some(value) = value else { return self.may_be(Kinds::ABSENT) };
        let admits_contents = || match (value, self.get_items(), self.get_record()) {
            (PartialValue::Array(items), Some(Items::Uniform(expected)), _) => {
                items.iter().all(|item| expected.admits(Some(item)))
            }
            (PartialValue::Array(items), Some(Items::Tuple(expected)), _) => {
                items.iter().count() == expected.len()
                    && items.iter().zip(&**expected).all(|(item, own)| own.admits(Some(item)))
            }
            (PartialValue::Object(_), _, Some(record)) if value.other_members().is_none() => {
                let declared = record.members.keys().map(CompactString::as_str);
                (declared.chain(value.keys()))
                    .all(|key| record.get_member(key).admits(value.member(key)))
            }
            _ => (self.get_literals(Kinds::from_value(value)))
                .is_none_or(|literals| literals.iter().any(|own| is_equal_scalar(own, value))),
        };
        self.may_be(Kinds::from_value(value)) && admits_contents()
    }

    /// Returns the intersection with `kinds`.
    pub fn restrict(&self, kinds: Kinds) -> Self {
        Self { kinds: self.kinds & kinds, constraints: self.constraints.clone() }
    }

    /// Returns the union with absence.
    pub(super) fn into_optional(self) -> Self {
        Self { kinds: self.kinds | Kinds::ABSENT, ..self }
    }

    /// Keeps the enumerable values that satisfy `predicate`, where `None` is absence. Of arrays,
    /// objects, and unconstrained numbers and strings, it keeps those of `other_kinds`.
    pub(super) fn filter(
        &self,
        other_kinds: Kinds,
        predicate: impl Fn(Option<&PartialValue>) -> bool,
    ) -> Self {
        let mut filtered = self.clone();
        let mut retain_kind = |kind, is_kept: bool| {
            if !is_kept {
                filtered.kinds = filtered.kinds - kind;
            }
        };
        for constant in [None, Some(&PartialValue::Null), Some(&false.into()), Some(&true.into())] {
            let kind = constant.map_or(Kinds::ABSENT, Kinds::from_value);
            retain_kind(kind, self.may_be(kind) && predicate(constant));
        }
        let mut subsets = Vec::new();
        for kind in [Kinds::NUMBER, Kinds::STRING, Kinds::ARRAY, Kinds::OBJECT] {
            let Some(literals) = self.get_literals(kind) else {
                retain_kind(kind, other_kinds.intersects(kind));
                continue;
            };
            let kept: Vec<_> =
                literals.iter().filter(|own| predicate(Some(own))).cloned().collect();
            retain_kind(kind, !kept.is_empty());
            if (1..literals.len()).contains(&kept.len()) {
                subsets.push((kind, kept));
            }
        }
        subsets.into_iter().fold(filtered, |own, (kind, kept)| own.with_literals(kind, kept))
    }

    /// Returns the intersection with the scalars `values`.
    pub(super) fn restrict_to_values(&self, values: &[PartialValue]) -> Self {
        let admitted = || values.iter().filter(|value| self.admits(Some(value)));
        let kinds = admitted().fold(Kinds::NONE, |kinds, value| kinds | Kinds::from_value(value));
        [Kinds::NUMBER, Kinds::STRING].into_iter().fold(self.restrict(kinds), |own, kind| {
            let literals: Vec<_> =
                admitted().filter(|value| Kinds::from_value(value) == kind).cloned().collect();
            let is_enumerable = (1..=MAX_LITERALS).contains(&literals.len());
            if is_enumerable { own.with_literals(kind, literals) } else { own }
        })
    }

    fn with_literals(&self, kind: Kinds, literals: Vec<PartialValue>) -> Self {
        self.update(|constraints| match kind {
            Kinds::NUMBER => constraints.numbers = Some(literals.into()),
            _ => constraints.strings = Some(literals.into()),
        })
    }

    pub(super) fn with_provenance(self, provenance: Provenance) -> Self {
        if provenance.origins.is_empty() && self.list_origins().is_empty() {
            return self;
        }
        self.update(|constraints| constraints.provenance = provenance)
    }

    /// Returns a copy whose constraints `modify` has changed.
    pub(super) fn update(&self, modify: impl FnOnce(&mut Constraints)) -> Self {
        let mut constraints = self.constraints.as_deref().cloned().unwrap_or_default();
        modify(&mut constraints);
        Self::new(self.kinds, constraints)
    }

    pub(super) fn shares_constraints(&self, other: &Self) -> bool {
        self.constraints.as_ref().map(Arc::as_ptr) == other.constraints.as_ref().map(Arc::as_ptr)
    }

    pub(super) fn get_literals(&self, kind: Kinds) -> Option<&[PartialValue]> {
        let constraints = self.constraints.as_ref().filter(|_| self.may_be(kind))?;
        match kind {
            Kinds::NUMBER => constraints.numbers.as_deref(),
            Kinds::STRING => constraints.strings.as_deref(),
            _ => None,
        }
    }

    pub(super) fn get_items(&self) -> Option<&Items> {
        self.constraints.as_ref()?.items.as_ref()
    }

    pub(super) fn get_record(&self) -> Option<&Record> {
        self.constraints.as_ref()?.record.as_ref()
    }
}

impl Constraints {
    /// Accounts for the depth of `child`, and returns the type to store for it.
    pub(super) fn nest(&mut self, child: Type) -> Type {
        let depth = child.constraints.as_ref().map_or(0, |constraints| constraints.depth) + 1;
        if depth > MAX_DEPTH {
            return child.kinds.into();
        }
        self.depth = self.depth.max(depth);
        child
    }
}

/// Equality as both query languages define it, in which `1` equals `1.0`.
pub(super) fn is_equal_scalar(left: &PartialValue, right: &PartialValue) -> bool {
    if left.is_number() { left.as_f64() == right.as_f64() } else { left == right }
}
