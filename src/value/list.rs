//! The items of an array. A longer copy shares those that it keeps.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use super::size::{Measure, Size};

/// A chain of chunks. Each is over twice as long as the next, so the chain's length is logarithmic.
#[derive(Debug)]
pub struct List<T> {
    /// The items before `chunk`.
    prefix: Option<Arc<Self>>,
    chunk: Vec<T>,
    pub(super) length: usize,
    pub(super) size: Size,
    /// Every item, once a list with a prefix has been asked for a slice.
    contiguous: OnceLock<Box<[T]>>,
}

impl<T: Measure> List<T> {
    pub(super) fn new(prefix: Option<Arc<Self>>, chunk: Vec<T>) -> Self {
        let prefix = prefix.filter(|prefix| prefix.length > 0);
        let item_sizes = chunk.iter().map(T::measure);
        let size = match &prefix {
            Some(prefix) => prefix.size.extend(item_sizes),
            None => Size::from_children(item_sizes),
        };
        let length = prefix.as_ref().map_or(0, |prefix| prefix.length) + chunk.len();
        Self { prefix, chunk, length, size, contiguous: OnceLock::new() }
    }

    /// This list followed by `items`, and the bytes that it newly allocates.
    pub(crate) fn append(self: &Arc<Self>, mut items: Vec<T>) -> (Arc<Self>, usize) {
        if items.is_empty() {
            return (Arc::clone(self), 0);
        }
        let mut prefix = Some(self);
        while let Some(short) = prefix.filter(|prefix| prefix.chunk.len() <= 2 * items.len()) {
            items = [&short.chunk[..], &items].concat();
            prefix = short.prefix.as_ref();
        }
        let allocated_bytes = size_of::<Self>() + size_of_val(&items[..]);
        (Arc::new(Self::new(prefix.cloned(), items)), allocated_bytes)
    }

    /// This list, then each of its prefixes.
    fn iter_prefixes(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |list| list.prefix.as_deref())
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = &T> {
        let prefixes: Vec<&Self> = self.iter_prefixes().skip(1).collect();
        prefixes.into_iter().rev().flat_map(|prefix| &prefix.chunk).chain(&self.chunk)
    }

    pub(crate) fn get(&self, index: usize) -> Option<&T> {
        self.iter_prefixes()
            .find_map(|list| list.chunk.get(index.checked_sub(list.length - list.chunk.len())?))
    }

    /// Whether `other` starts with these items, by `is_same`. The chunks that both share are skipped.
    pub(crate) fn is_prefix_of(&self, other: &Self, is_same: impl Fn(&T, &T) -> bool) -> bool {
        let is_shared = |own: &&Self| other.iter_prefixes().any(|list| std::ptr::eq(list, *own));
        let shared_count = self.iter_prefixes().find(is_shared).map_or(0, |shared| shared.length);
        let mut pairs = self.iter().skip(shared_count).zip(other.iter().skip(shared_count));
        self.length <= other.length && pairs.all(|(own, other)| is_same(own, other))
    }

    pub(super) fn as_slice(&self) -> &[T] {
        match self.prefix {
            None => &self.chunk,
            Some(_) => self.contiguous.get_or_init(|| self.iter().cloned().collect()),
        }
    }
}

impl<T: Measure> Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        self.as_slice()
    }
}

impl<T: Measure + PartialEq> PartialEq for List<T> {
    fn eq(&self, other: &Self) -> bool {
        self.length == other.length && self.iter().eq(other.iter())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As large as a runtime value.
    type Item = [usize; 3];

    impl Measure for Item {
        fn measure(&self) -> Size {
            Size { bytes: self[0], ..Size::default() }
        }
    }

    #[test]
    fn appending_equals_building_at_once_and_allocates_little() {
        const ITEM_COUNT: usize = 1_000;
        let mut list = Arc::new(List::new(None, Vec::new()));
        let mut total_bytes = 0;
        for index in 0..ITEM_COUNT {
            let (longer, allocated_bytes) = list.append(vec![[index; 3]]);
            assert!(list.is_prefix_of(&longer, Item::eq) && !longer.is_prefix_of(&list, Item::eq));
            assert!(!longer.is_prefix_of(&list.append(vec![[ITEM_COUNT; 3]]).0, Item::eq));
            list = longer;
            total_bytes += allocated_bytes;
            assert_eq!(list.get(index / 2), Some(&[index / 2; 3]));
            assert_eq!(list.get(index + 1), None);
        }
        let expected = List::new(None, (0..ITEM_COUNT).map(|index| [index; 3]).collect());
        assert_eq!(list.as_slice(), expected.as_slice());
        assert_eq!(list.size, expected.size);
        assert!(total_bytes < 20 * ITEM_COUNT * size_of::<Item>(), "{total_bytes} bytes");
    }
}
