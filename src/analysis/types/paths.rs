//! Reads, narrows and writes the type at a path.

use compact_str::CompactString;

use super::kinds::Kinds;
use super::lattice::{Items, MAX_DEPTH, Provenance, Record, ResultOrigin, Type};
use crate::value::{Accessor, Language, ReferencePath, Root};

impl Provenance {
    /// The provenance of the value at `steps`.
    fn select(&self, steps: &[Accessor], language: Language) -> Self {
        let extend = |origin: &ResultOrigin| ResultOrigin {
            task: origin.task,
            steps: [&origin.steps, steps].concat(),
            language: if language == Language::Jsonata { language } else { origin.language },
        };
        if self.origins.iter().any(|origin| origin.steps.len() > MAX_DEPTH) {
            return Self::default();
        }
        Self { origins: self.origins.iter().map(extend).collect(), is_complete: self.is_complete }
    }
}

impl Record {
    /// The member `key` of an object that has `provenance`.
    fn select_member(&self, key: &CompactString, provenance: &Provenance) -> Type {
        self.members.get(key).cloned().unwrap_or_else(|| self.select_rest(key, provenance))
    }

    /// As [`Self::select_member`], for a `key` that is not among `members`.
    pub(super) fn select_rest(&self, key: &CompactString, provenance: &Provenance) -> Type {
        if provenance.origins.is_empty() && self.rest.list_origins().is_empty() {
            return self.rest.clone();
        }
        let steps = [Accessor::Key(key.clone())];
        self.rest.clone().with_provenance(provenance.select(&steps, Language::JsonPath))
    }
}

impl Type {
    /// Returns the type of what `language` finds at `steps`.
    pub fn select(&self, steps: &[Accessor], language: Language) -> Self {
        let Some((step, rest)) = steps.split_first() else { return self.clone() };
        if steps.len() > MAX_DEPTH || (self.constraints.is_none() && self.may_be_container(step)) {
            return Self::ANY;
        }
        let indexed = get_indexed_kinds(step, language);
        let mut found = if self.may_be(Kinds::ALL - indexed) { Self::ABSENT } else { Self::NEVER };
        match step {
            Accessor::Key(key) if self.may_be(Kinds::OBJECT) => {
                let record = self.get_record();
                found = found.join(&match record.and_then(|record| record.members.get(key)) {
                    Some(member) => member.select(rest, language),
                    None => {
                        let member = record.map_or(&Self::ANY, |record| &record.rest);
                        self.inherit_provenance(member.select(rest, language), steps, language)
                    }
                });
            }
            // JSONata takes any other value for its own item 0.
            Accessor::Index(_) if self.may_be(indexed - Kinds::ARRAY) => {
                found = self.inherit_provenance(Self::ANY, steps, language);
            }
            _ => {}
        }
        if self.may_be(indexed & Kinds::ARRAY) {
            found = found.join(&self.select_in_array(steps, language));
        }
        found
    }

    fn may_be_container(&self, step: &Accessor) -> bool {
        self.may_be(get_indexed_kinds(step, Language::JsonPath))
    }

    fn select_in_array(&self, steps: &[Accessor], language: Language) -> Self {
        let projections = self.constraints.as_ref().and_then(|own| own.projections.as_ref());
        if let Some(narrowed) =
            projections.and_then(|own| own.members.get(&format_projection(steps, language)))
        {
            return narrowed.clone();
        }
        let item = match (&steps[0], self.get_items()) {
            (index @ Accessor::Index(_), Some(Items::Tuple(items))) => {
                let item = index.position(items.len()).and_then(|index| items.get(index));
                item.cloned().unwrap_or(Self::ABSENT)
            }
            _ => self.get_item_type().into_optional(),
        };
        let found = match (&steps[0], language) {
            (_, Language::JsonPath) => item.select(&steps[1..], language),
            // JSONata flattens nested arrays, and unwraps a sequence of one item.
            _ if item.may_be(Kinds::ARRAY) => Self::ANY,
            (Accessor::Index(_), _) => Some(item.select(&steps[1..], language))
                .filter(|found| !found.may_be(Kinds::ARRAY))
                .unwrap_or(Self::ANY),
            _ if item.select(&steps[..1], language).may_be(Kinds::PRESENT) => Self::ANY,
            _ => Self::ABSENT,
        };
        self.inherit_provenance(found, steps, language)
    }

    /// Marks `found` as the value at `steps` in each origin of `self`.
    fn inherit_provenance(&self, found: Self, steps: &[Accessor], language: Language) -> Self {
        match self.constraints.as_ref().filter(|own| !own.provenance.origins.is_empty()) {
            Some(own) => found.with_provenance(own.provenance.select(steps, language)),
            None => found,
        }
    }

    /// Returns the type of an arbitrary item of an array.
    pub(super) fn select_any_item(&self) -> Self {
        self.inherit_provenance(self.get_item_type(), &[Accessor::Index(0)], Language::JsonPath)
    }

    /// Keeps the values for which `narrow` keeps what `language` finds at `steps`.
    pub(super) fn narrow_at(
        &self,
        steps: &[Accessor],
        language: Language,
        narrow: &dyn Fn(&Self) -> Self,
    ) -> Self {
        let Some((step, rest)) = steps.split_first() else { return narrow(self) };
        if steps.len() > MAX_DEPTH {
            return self.clone();
        }
        let indexed = get_indexed_kinds(step, language);
        let requires_presence = narrow(&Self::ABSENT).is_never();
        let mut narrowed = self.restrict(if requires_presence { indexed } else { Kinds::ALL });
        if let Accessor::Key(key) = step
            && self.may_be(Kinds::OBJECT)
        {
            let old = self.select_member(key);
            match old.narrow_at(rest, language, narrow) {
                new if new.is_never() => narrowed.kinds = narrowed.kinds - Kinds::OBJECT,
                new if new != old => narrowed = narrowed.with_member(key, new),
                _ => {}
            }
        }
        if self.may_be(indexed & Kinds::ARRAY) {
            narrowed = narrowed.narrow_in_array(steps, language, narrow);
            for length in (1..steps.len()).filter(|_| requires_presence) {
                let require = |prefix: &Self| prefix.restrict(Kinds::PRESENT);
                narrowed = narrowed.narrow_in_array(&steps[..length], language, &require);
            }
        }
        narrowed
    }

    fn narrow_in_array(
        self,
        steps: &[Accessor],
        language: Language,
        narrow: &dyn Fn(&Self) -> Self,
    ) -> Self {
        let old = self.select_in_array(steps, language);
        match narrow(&old) {
            new if new.is_never() => self.restrict(Kinds::ALL - Kinds::ARRAY),
            new if new == old => self,
            new => self.update(|constraints| {
                let new = constraints.nest(new);
                let projections =
                    constraints.projections.get_or_insert_with(|| Record::new(Self::ANY));
                projections.members.insert(format_projection(steps, language), new);
            }),
        }
    }

    /// The member `key` of the objects of this type.
    fn select_member(&self, key: &CompactString) -> Self {
        let Some(own) = &self.constraints else { return Self::ANY };
        match &own.record {
            Some(record) => record.select_member(key, &own.provenance),
            None => Record::new(Self::ANY).select_member(key, &own.provenance),
        }
    }

    pub(super) fn with_member(&self, key: &str, member: Self) -> Self {
        self.update(|constraints| {
            let member = constraints.nest(member);
            let record = constraints.record.get_or_insert_with(|| Record::new(Self::ANY));
            record.members.insert(key.into(), member);
        })
    }

    /// Returns the type after `ResultPath` has written `value` at `steps`.
    pub(super) fn insert(&self, steps: &[Accessor], value: &Self) -> Self {
        let Some((step, rest)) = steps.split_first() else { return value.clone() };
        let Accessor::Key(key) = step else { return (self.kinds & Kinds::ARRAY).into() };
        if steps.len() > MAX_DEPTH {
            return Kinds::OBJECT.into();
        }
        let mut object = self.restrict(Kinds::OBJECT);
        // An absent parent is created. No recording shows what AWS does with a null one.
        if self.may_be(Kinds::ABSENT | Kinds::NULL) {
            object = object.join(&Self::record([], Self::ABSENT));
        }
        if rest.is_empty() {
            return object.with_member(key, value.clone());
        }
        let mut child = object.select_member(key);
        if child.may_be(Kinds::ABSENT) {
            child = child.with_provenance(Provenance::default());
        }
        match child.insert(rest, value) {
            child if child.is_never() => Self::NEVER,
            child => object.with_member(key, child),
        }
    }

    /// Returns the shallow merge of two objects, in which the members of `over` take precedence.
    pub(super) fn merge(&self, over: &Self) -> Self {
        const MAX_MERGED_MEMBERS: usize = 256;
        let is_small = |record: &&Record| record.members.len() <= MAX_MERGED_MEMBERS;
        let Some(record) = over.get_record().filter(is_small) else { return Kinds::OBJECT.into() };
        let is_closed = !record.rest.may_be(Kinds::PRESENT);
        let base = if is_closed { self.restrict(Kinds::OBJECT) } else { Kinds::OBJECT.into() };
        record.members.iter().fold(base, |merged, (key, member)| {
            let mut joined = member.restrict(Kinds::PRESENT);
            if member.may_be(Kinds::ABSENT) {
                joined = joined.join(&self.select_member(key));
            }
            merged.with_member(key, joined)
        })
    }
}

/// The kinds in which `step` may find a value.
fn get_indexed_kinds(step: &Accessor, language: Language) -> Kinds {
    match (step, language) {
        (Accessor::Key(_), Language::JsonPath) => Kinds::OBJECT,
        (Accessor::Key(_), Language::Jsonata) => Kinds::OBJECT | Kinds::ARRAY,
        (Accessor::Index(_), Language::JsonPath) => Kinds::ARRAY,
        (Accessor::Index(_), Language::Jsonata) => Kinds::PRESENT,
    }
}

fn format_projection(steps: &[Accessor], language: Language) -> CompactString {
    // A key is quoted in full, so that no two paths have the same text.
    let path = ReferencePath::new(Root::Input, steps).written(Language::JsonPath);
    compact_str::format_compact!("{}{path}", language as u8)
}
