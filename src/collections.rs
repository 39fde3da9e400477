//! The collections of all stages. Their hash function is several times as fast as the default.

use foldhash::fast::RandomState;
pub(crate) use foldhash::{HashMap, HashSet};

pub(crate) type IndexMap<Key, Value> = indexmap::IndexMap<Key, Value, RandomState>;
pub(crate) type IndexSet<Item> = indexmap::IndexSet<Item, RandomState>;

/// A list that allocates only beyond four items.
pub(crate) type ShortList<Item> = smallvec::SmallVec<Item, 4>;
