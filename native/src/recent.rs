//! A table that forgets its oldest entry to make room for a new one.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

/// An entry's age counts from when it was last inserted.
pub struct Recent<K, V, const CAPACITY: usize> {
    entries: HashMap<K, (u64, V)>,
    by_age: BTreeMap<u64, K>,
    insertions: u64,
}

impl<K, V, const CAPACITY: usize> Default for Recent<K, V, CAPACITY> {
    fn default() -> Self {
        Recent { entries: HashMap::new(), by_age: BTreeMap::new(), insertions: 0 }
    }
}

impl<K: Clone + Eq + Hash, V, const CAPACITY: usize> Recent<K, V, CAPACITY> {
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn get(&self, key: &K) -> Option<&V> {
        self.entries.get(key).map(|(_, value)| value)
    }

    pub fn remove(&mut self, key: &K) -> Option<V> {
        let (age, value) = self.entries.remove(key)?;
        self.by_age.remove(&age);
        Some(value)
    }

    pub fn insert(&mut self, key: K, value: V) {
        self.remove(&key);
        if self.entries.len() == CAPACITY {
            if let Some(oldest) = self.by_age.values().next().cloned() {
                self.remove(&oldest);
            }
        }
        self.insertions += 1;
        self.by_age.insert(self.insertions, key.clone());
        self.entries.insert(key, (self.insertions, value));
    }
}
