//! Weighs the evidence before it joins two fragments. `core/guarded_assembler.py` gives the reasons.

use std::rc::Rc;

use crate::core::assembler::Outcome;
use crate::core::deduplicator::{Digest, SecretKey};
use crate::core::groups::{Arrival, Event, Group, Groups, Key};
use crate::core::peer_history::{differ, Delivery, PeerHistory};
use crate::core::plan::{Name, Plan};
use crate::core::result::{put, Count};
use crate::nmea::sentence::{address_of, payload_and_fill};
use crate::recent::Recent;

const MAX_PEERS: usize = 1024;
const MAX_RIVALS: usize = 16;
const MAX_SOURCE_LENGTH: usize = 64;

/// What all the fragments of one message have in common.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Header {
    key: Key,
    address: Vec<u8>,
}

/// What is known of a waiting group, apart from its sentences.
pub struct Candidate {
    pub header: Rc<Header>,
    /// Its place among the messages that its peer has begun.
    number: i128,
    /// The delivered message whose head this group repeats, if any.
    original: Option<Rc<Delivery>>,
    group_id: Option<String>,
    source: Option<String>,
    highest_ordinal: u128,
}

/// What a fragment means for one waiting group.
#[derive(Clone, Copy, PartialEq)]
enum Match {
    Joins,
    Repeats,
    Supersedes,
    Unrelated,
}

#[derive(Default)]
pub struct Guard {
    histories: Recent<Name, Box<PeerHistory>, MAX_PEERS>,
    serial: i128,
    secret: SecretKey,
}

impl Guard {
    pub fn place(
        &mut self,
        groups: &mut Groups,
        key: Key,
        arrival: &Arrival,
        plan: &Plan,
    ) -> Outcome {
        let peer = key.peer.clone();
        // A peer whose history was evicted may still have groups waiting. Starting its count at
        // `serial` gives its new messages higher numbers than any of those.
        let new_history = || Box::new(PeerHistory::starting_at(self.serial));
        let mut history = self.histories.remove(&peer).unwrap_or_else(new_history);
        let (digest, group_id) =
            (self.secret.digest(arrival.text), arrival.tag.group_id.as_deref());
        let outcome = Placing {
            header: Rc::new(Header { key, address: address_of(arrival.text).to_vec() }),
            source: arrival.tag.name().map(|name| name.chars().take(MAX_SOURCE_LENGTH).collect()),
            original: history.original_of(digest, group_id, arrival.time, plan.tables.fragment_ttl),
            history: &mut history,
            secret: &self.secret,
            serial: &mut self.serial,
            arrival,
            digest,
            group_id,
            plan,
        }
        .place(groups);
        self.histories.insert(peer, history);
        outcome
    }
}

/// One fragment on its way into a group, with the evidence that it brings.
struct Placing<'a> {
    arrival: &'a Arrival<'a>,
    header: Rc<Header>,
    digest: Digest,
    group_id: Option<&'a str>,
    source: Option<String>,
    original: Option<Rc<Delivery>>,
    history: &'a mut PeerHistory,
    secret: &'a SecretKey,
    serial: &'a mut i128,
    plan: &'a Plan,
}

impl Placing<'_> {
    fn place(mut self, groups: &mut Groups) -> Outcome {
        let matches = self.matches(groups);
        let those = |wanted| matches.iter().filter(move |it| it.2 == wanted).map(|it| &it.0);
        let taker = matches.iter().find(|it| it.2 == Match::Joins);
        let repeated = those(Match::Repeats).next();
        let is_copied_tail = self.original.is_some() && self.arrival.ordinal > 1;
        if repeated.is_some() || taker.is_none() && is_copied_tail {
            if let Some(group) = repeated.and_then(|key| groups.get(key)) {
                group.note(self.arrival.tag);
            }
            groups.count(Event::Duplicate);
            return Err(Count::RepeatedFragment);
        }
        those(Match::Supersedes).for_each(|key| groups.discard(key, Event::Conflict));
        if let Some((_, false, _)) = taker {
            // No group id ties this fragment to the newest group, so it joins by order of arrival
            // alone. By the same reasoning, the older groups will get no more fragments.
            those(Match::Joins).skip(1).for_each(|key| groups.discard(key, Event::Conflict));
        }

        let key = taker.map(|it| &it.0);
        if let Some(key) = key.filter(|key| groups.get(key).map_or(false, |it| self.ends(it))) {
            return self.complete(groups.remove(key, Event::Complete));
        }
        groups.make_room(key.map(Rc::as_ref), self.arrival.text.len());
        let joined = key.and_then(|key| Some((key, groups.get(key)?.candidate.as_mut()?)));
        if let Some((key, candidate)) = joined {
            self.note(candidate);
            groups.store(key, self.arrival, None);
        } else {
            self.open(groups);
        }
        Ok(None)
    }

    /// Each group that TAG blocks do not rule out, whether it has the same `g`, and what the
    /// fragment means for it. Those with the same `g` come first, and then the newest.
    fn matches(&self, groups: &Groups) -> Vec<(Rc<Key>, bool, Match)> {
        let mut matches = Vec::new();
        for (key, group, candidate) in groups.rivals(&self.header).into_iter().rev() {
            let its_id = candidate.group_id.as_deref();
            if !differ(its_id, self.group_id)
                && !differ(candidate.source.as_deref(), self.source.as_deref())
            {
                matches.push((key.clone(), its_id == self.group_id, self.judge(group, candidate)));
            }
        }
        matches.sort_by_key(|(_, is_tagged_alike, _)| !is_tagged_alike);
        matches
    }

    fn judge(&self, group: &Group, candidate: &Candidate) -> Match {
        let Arrival { ordinal, text, .. } = *self.arrival;
        let held = group.fragments.get(&ordinal);
        let is_tagged_alike = candidate.group_id.as_deref() == self.group_id;
        let shared_id = self.group_id.filter(|_| is_tagged_alike);
        let takes_its_place = if is_tagged_alike { Match::Supersedes } else { Match::Unrelated };
        let is_foreign = |original: &Rc<Delivery>| !original.includes(self.digest, self.group_id);

        if self.history.has_moved_on(candidate.number, shared_id) {
            return takes_its_place;
        }
        if is_tagged_alike && held.map_or(false, |held| held == text) {
            return Match::Repeats;
        }
        if self.original.is_some() && ordinal == 1 {
            return Match::Unrelated;
        }
        if held.is_some() {
            return takes_its_place;
        }
        if candidate.original.as_ref().map_or(false, is_foreign) {
            return Match::Unrelated;
        }
        if ordinal < candidate.highest_ordinal
            && !self.history.ids_prove_identity(&self.header.key.sequence_id, shared_id)
        {
            return Match::Supersedes;
        }
        if self.ends(group) && !self.gives_possible_length(group) {
            return Match::Unrelated;
        }
        Match::Joins
    }

    fn ends(&self, group: &Group) -> bool {
        group.fragments.len() as u128 + 1 == self.header.key.total
    }

    fn gives_possible_length(&self, group: &Group) -> bool {
        let (mut first_character, mut bits, mut fill_bits) = (None, 0, 0);
        for ordinal in 1..=self.header.key.total {
            let text = group.fragments.get(&ordinal).map_or(self.arrival.text, Vec::as_slice);
            let (payload, fill) = payload_and_fill(text);
            first_character = first_character.or_else(|| payload.first());
            bits += 6 * payload.len() as i64;
            fill_bits = if let [digit @ b'0'..=b'5', ..] = fill { digit - b'0' } else { 0 };
        }
        let of_type = self.plan.lengths.iter().find(|(first, _)| Some(first) == first_character);
        of_type.map_or(true, |(_, possible)| possible.contains(&(bits - i64::from(fill_bits))))
    }

    fn open(mut self, groups: &mut Groups) {
        let rivals = groups.rivals(&self.header);
        if rivals.len() == MAX_RIVALS {
            let oldest = rivals[0].0.clone();
            groups.discard(&oldest, Event::CapacityEvicted);
        }
        let Key { peer, sequence_id, channel, total } = &self.header.key;
        let original = self.original.take().filter(|_| self.arrival.ordinal == 1);
        if original.is_none() {
            self.history.begin_message(self.secret.digest(sequence_id));
        }
        let mut sequence_id = sequence_id.clone();
        put(&mut sequence_id, format_args!(",{}", self.serial));
        *self.serial += 1;
        let key = Key { peer: peer.clone(), sequence_id, channel: channel.clone(), total: *total };
        let mut candidate = Candidate {
            header: self.header.clone(),
            number: self.history.number,
            original,
            group_id: None,
            source: None,
            highest_ordinal: 0,
        };
        self.note(&mut candidate);
        groups.store(&Rc::new(key), self.arrival, Some(candidate));
    }

    fn complete(mut self, mut group: Group) -> Outcome {
        let candidate = group.candidate.take();
        let (sentences, tag) = group.finish(self.arrival);
        if let Some(mut candidate) = candidate.filter(|it| it.original.is_none()) {
            self.note(&mut candidate);
            self.history.note_delivery(Delivery {
                number: candidate.number,
                time: self.arrival.time,
                group_id: candidate.group_id,
                fragments: sentences.iter().map(|text| self.secret.digest(&**text)).collect(),
            });
        }
        Ok(Some((sentences, tag)))
    }

    fn note(&mut self, candidate: &mut Candidate) {
        let ordinal = self.arrival.ordinal;
        candidate.group_id = candidate.group_id.take().or_else(|| self.group_id.map(Into::into));
        candidate.source = candidate.source.take().or_else(|| self.source.clone());
        candidate.highest_ordinal = candidate.highest_ordinal.max(ordinal);
        if candidate.original.is_none() {
            let Header { key, address } = &*self.header;
            self.history.note_fragment(
                candidate.number,
                ordinal > 1,
                self.secret.digest((address, &key.sequence_id, &key.channel, ordinal)),
                self.group_id.map(|id| self.secret.digest((id, ordinal))),
            );
        }
    }
}
