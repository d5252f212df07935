//! Decides which targets have not had a message yet. `core/repeats.py` gives the rules.

use crate::core::deduplicator::{Deduplicator, Digest, SecretKey};
use crate::core::plan::{Plan, Target};
use crate::nmea::sentence::{
    checksum_is_right, is_own_ship, payload_and_fill, with_last_letter, Text,
};

// A target's own scope is never negative.
const GLOBAL: i64 = -1;
const SENT_AS_VDM: i64 = -2;

#[derive(Default)]
pub struct RepeatFilter {
    pub deduplicator: Deduplicator,
    secret: SecretKey,
    has_heard_own_ship: bool,
    key: Vec<u8>,
}

impl RepeatFilter {
    /// The route's targets to which the message is new, or None if it is a duplicate.
    pub fn new_targets<'a>(
        &mut self,
        sentences: &[Text],
        route: &'a [Target],
        plan: &Plan,
        now: f64,
    ) -> Option<Vec<&'a Target>> {
        let key = self.key_of(sentences, plan);
        let mut vdm_key = key;
        if plan.has_as_vdm_targets && is_own_ship(&sentences[0]) {
            self.has_heard_own_ship = true;
            vdm_key = self.key_of(&with_last_letter(sentences, b'M'), plan);
        }

        let fresh: Vec<_> = if plan.is_per_target {
            let is_new = |target: &&Target| {
                let key = if target.takes_vdo_as_vdm { vdm_key } else { key };
                self.deduplicator.is_unique(key, target.scope, now)
            };
            route.iter().filter(is_new).collect()
        } else if !self.deduplicator.is_unique(key, GLOBAL, now) {
            return None;
        } else if self.has_heard_own_ship && self.has_gone_out_as_vdm(key, vdm_key, now) {
            route.iter().filter(|target| !target.takes_vdo_as_vdm).collect()
        } else {
            return Some(route.iter().collect());
        };
        Some(fresh).filter(|fresh| !fresh.is_empty())
    }

    /// `key` is what `message_key` gives in Python, with a line end between sentences.
    pub fn has_seen(&mut self, key: &[u8], scope: i64, now: f64) -> bool {
        self.deduplicator.has_seen(self.secret.digest(key), scope, now)
    }

    fn key_of(&mut self, sentences: &[Text], plan: &Plan) -> Digest {
        let key = &mut self.key;
        key.clear();
        if plan.compares_payloads {
            let mut fill_bits: &[u8] = b"";
            key.push(sentences[0][5]);
            for (payload, fill) in sentences.iter().map(|each| payload_and_fill(each)) {
                key.extend(payload);
                fill_bits = fill;
            }
            key.push(b',');
            key.extend(fill_bits);
            if !(plan.verifies_checksums || sentences.iter().all(|each| checksum_is_right(each))) {
                key.push(b'*');
            }
        } else {
            for sentence in sentences {
                key.extend_from_slice(sentence);
                key.push(b'\n');
            }
            key.pop();
        }
        self.secret.digest(key.as_slice())
    }

    /// Whether the twin of a new message, of the other kind, has gone to the as_vdm targets.
    fn has_gone_out_as_vdm(&mut self, key: Digest, vdm_key: Digest, now: f64) -> bool {
        let table = &mut self.deduplicator;
        if key == vdm_key {
            return table.has_seen(key, SENT_AS_VDM, now);
        }
        table.has_seen(vdm_key, GLOBAL, now) || !table.is_unique(vdm_key, SENT_AS_VDM, now)
    }
}
