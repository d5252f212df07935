//! Remembers which messages each scope has seen. Entries expire in the order in which they came.

use std::collections::hash_map::RandomState;
use std::collections::{HashSet, VecDeque};
use std::hash::{BuildHasher, Hash, Hasher};

use crate::core::plan::Tables;

/// 128 bits under a key that nobody else knows, so two messages never share one by design.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Digest(pub u128);

impl Digest {
    fn in_scope(self, scope: i64) -> Digest {
        Digest(self.0 ^ scope as u128)
    }
}

#[derive(Default)]
pub struct SecretKey([RandomState; 2]);

impl SecretKey {
    pub fn digest(&self, thing: impl Hash) -> Digest {
        let half = |state: &RandomState| {
            let mut hasher = state.build_hasher();
            thing.hash(&mut hasher);
            u128::from(hasher.finish())
        };
        Digest(half(&self.0[0]) << 64 | half(&self.0[1]))
    }
}

#[derive(Default)]
pub struct Deduplicator {
    pub tables: Tables,
    live: HashSet<Digest>,
    by_age: VecDeque<(f64, Digest)>,
    peak: usize,
    accepted: u64,
    duplicates: u64,
    expired: u64,
    evicted: u64,
}

impl Deduplicator {
    pub fn is_unique(&mut self, key: Digest, scope: i64, now: f64) -> bool {
        self.expire(now);
        let entry = key.in_scope(scope);
        if !self.live.insert(entry) {
            self.duplicates += 1;
            return false;
        }
        while self.by_age.len() >= self.tables.max_entries.max(1) {
            self.forget_oldest();
            self.evicted += 1;
        }
        self.by_age.push_back((now, entry));
        self.accepted += 1;
        self.peak = self.peak.max(self.by_age.len());
        true
    }

    pub fn has_seen(&mut self, key: Digest, scope: i64, now: f64) -> bool {
        self.expire(now);
        self.live.contains(&key.in_scope(scope))
    }

    pub fn expire(&mut self, now: f64) {
        while self.by_age.front().map_or(false, |(time, _)| now - time >= self.tables.dedup_ttl) {
            self.forget_oldest();
            self.expired += 1;
        }
    }

    /// In the order of `DeduplicatorStats`.
    pub fn stats(&self) -> [u64; 7] {
        let (size, peak, resets) = (self.live.len() as u64, self.peak as u64, 0);
        [size, peak, self.accepted, self.duplicates, self.expired, self.evicted, resets]
    }

    fn forget_oldest(&mut self) {
        if let Some((_, entry)) = self.by_age.pop_front() {
            self.live.remove(&entry);
        }
    }
}
