//! The stored forms of a set, and of a map whose keys are not text.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use trycore_base::stored::Mirror;

#[derive(Serialize, Deserialize)]
pub struct Set<T>(Vec<T>);

#[derive(Serialize, Deserialize)]
pub struct Keyed<K: Ord, V>(BTreeMap<K, V>);

impl<K: Ord, V> Default for Keyed<K, V> {
    fn default() -> Self {
        Keyed(BTreeMap::new())
    }
}

impl<Live: Ord, T: Mirror<Live>> Mirror<BTreeSet<Live>> for Set<T> {
    fn of(live: &BTreeSet<Live>) -> Self {
        Set(live.iter().map(T::of).collect())
    }

    fn live(self) -> Result<BTreeSet<Live>, String> {
        self.0.into_iter().map(T::live).collect()
    }
}

impl<A: Ord, B, K: Mirror<A> + Ord, V: Mirror<B>> Mirror<BTreeMap<A, B>> for Keyed<K, V> {
    fn of(live: &BTreeMap<A, B>) -> Self {
        Keyed(live.iter().map(|(key, value)| (K::of(key), V::of(value))).collect())
    }

    fn live(self) -> Result<BTreeMap<A, B>, String> {
        self.0.into_iter().map(|(key, value)| Ok((key.live()?, value.live()?))).collect()
    }
}
