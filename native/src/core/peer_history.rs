//! How one peer has been using its ids. Time is counted in the messages that it has begun.

use std::collections::VecDeque;
use std::rc::Rc;

use crate::core::deduplicator::Digest;
use crate::nmea::sentence::number;

/// Sequence ids run from 0 to 9. After half of that, an id is nearer to its next use than its last.
const HALF_CYCLE: i128 = 5;
/// For this many messages, a peer is remembered to have used an id, or to have reused one.
const MEMORY: usize = 32;
const DELIVERIES_KEPT: usize = 16;
/// Norway's shore network writes this TAG group id on every message.
const PLACEHOLDER_GROUP_ID: &str = "9999";

/// A message that has gone out, remembered so that copies of its fragments are recognised.
pub struct Delivery {
    pub number: i128,
    pub time: f64,
    pub group_id: Option<String>,
    pub fragments: Vec<Digest>,
}

impl Delivery {
    pub fn includes(&self, fragment: Digest, group_id: Option<&str>) -> bool {
        self.fragments.contains(&fragment) && !differ(self.group_id.as_deref(), group_id)
    }
}

/// Many feeds tag only the head, so a missing field contradicts nothing.
pub fn differ(ours: Option<&str>, theirs: Option<&str>) -> bool {
    ours.is_some() && theirs.is_some() && ours != theirs
}

/// The message numbers at which the latest few things were seen.
#[derive(Default)]
struct Sightings<const CAPACITY: usize>(VecDeque<(Digest, i128)>);

impl<const CAPACITY: usize> Sightings<CAPACITY> {
    /// Note a sighting, and give the number of the one before it.
    fn record(&mut self, thing: Digest, number: i128) -> Option<i128> {
        let place = self.0.iter().position(|(seen, _)| *seen == thing);
        let previous = place.and_then(|place| self.0.remove(place));
        self.0.push_front((thing, number));
        self.0.truncate(CAPACITY);
        previous.map(|(_, number)| number)
    }
}

#[derive(Default)]
pub struct PeerHistory {
    pub number: i128,
    newest_with_tail: i128,
    sequence_ids: VecDeque<Digest>,
    sequence_id_uses: Sightings<MEMORY>,
    group_id_uses: Sightings<{ 2 * MEMORY }>,
    deliveries: VecDeque<Rc<Delivery>>,
    doubt_sequence_ids_until: i128,
    doubt_group_ids_until: i128,
}

impl PeerHistory {
    pub fn starting_at(number: i128) -> PeerHistory {
        PeerHistory { number, ..PeerHistory::default() }
    }

    pub fn begin_message(&mut self, sequence_id: Digest) {
        self.number += 1;
        self.sequence_ids.push_front(sequence_id);
        self.sequence_ids.truncate(MEMORY);
    }

    /// Watch for ids that come back too soon to tell one message from another.
    pub fn note_fragment(
        &mut self,
        number: i128,
        is_tail: bool,
        sequence_id_use: Digest,
        group_id_use: Option<Digest>,
    ) {
        if is_tail {
            self.newest_with_tail = self.newest_with_tail.max(number);
        }
        let previous = self.sequence_id_uses.record(sequence_id_use, number);
        if previous.map_or(false, |previous| number - previous < HALF_CYCLE) {
            self.doubt_sequence_ids_until = self.number + MEMORY as i128;
        }
        if group_id_use.and_then(|it| self.group_id_uses.record(it, number)).is_some() {
            self.doubt_group_ids_until = self.number + MEMORY as i128;
        }
    }

    pub fn note_delivery(&mut self, delivery: Delivery) {
        self.deliveries.push_front(Rc::new(delivery));
        self.deliveries.truncate(DELIVERIES_KEPT);
    }

    /// The message, only just delivered, from which this fragment may be a copy.
    pub fn original_of(
        &self,
        fragment: Digest,
        group_id: Option<&str>,
        now: f64,
        ttl: f64,
    ) -> Option<Rc<Delivery>> {
        let mut recent = self.deliveries.iter().take_while(|delivery| now - delivery.time < ttl);
        let delivery = recent.find(|delivery| delivery.includes(fragment, group_id))?;
        (self.number - delivery.number < self.reach(group_id)).then(|| delivery.clone())
    }

    /// Whether the ids of that message could by now belong to a newer one.
    pub fn has_moved_on(&self, number: i128, group_id: Option<&str>) -> bool {
        self.newest_with_tail > number && self.number - number >= self.reach(group_id)
    }

    /// Whether sharing these ids is enough to join fragments that came out of order.
    pub fn ids_prove_identity(&self, sequence_id: &[u8], group_id: Option<&str>) -> bool {
        self.trusted(group_id).is_some()
            || !sequence_id.is_empty() && self.number >= self.doubt_sequence_ids_until
    }

    fn trusted(&self, group_id: Option<&str>) -> Option<u128> {
        let is_trusted =
            |id: &&str| *id != PLACEHOLDER_GROUP_ID && self.number >= self.doubt_group_ids_until;
        number(group_id.filter(is_trusted)?.as_bytes())
    }

    /// For how many more messages a message's ids are its own: half of their cycle.
    fn reach(&self, group_id: Option<&str>) -> i128 {
        let mut reach = HALF_CYCLE;
        if self.sequence_ids.len() == MEMORY {
            let mut ids: Vec<_> = self.sequence_ids.iter().map(|id| id.0).collect();
            ids.sort_unstable();
            ids.dedup();
            if ids.len() > 1 {
                reach = reach.min((ids.len() as i128 + 1) / 2);
            }
        }
        reach.max(self.trusted(group_id).unwrap_or(0) as i128 / 2)
    }
}
