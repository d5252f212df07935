//! The unfinished groups that either assembler keeps, with what their TAG blocks have said.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use crate::core::guarded_assembler::{Candidate, Header};
use crate::core::plan::{Name, Tables};
use crate::nmea::sentence::Text;
use crate::nmea::tags::{clean_label, Tag};

/// Of groups that are equally old, the one with the lowest key is given up first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Key {
    pub peer: Name,
    pub sequence_id: Vec<u8>,
    pub channel: Vec<u8>,
    pub total: u128,
}

/// A fragment that is within the limits, and where and when it came from.
pub struct Arrival<'a> {
    pub ordinal: u128,
    pub text: &'a [u8],
    pub tag: &'a Tag,
    pub source: &'a Name,
    pub time: f64,
}

/// A whole message, and its fragments' TAG blocks merged into one.
pub type Whole = (Vec<Text<'static>>, Tag);

#[derive(Default)]
pub struct Group {
    pub fragments: BTreeMap<u128, Vec<u8>>,
    /// Only the guarded assembler keeps this.
    pub candidate: Option<Candidate>,
    source: Option<Name>,
    progressed: f64,
    tag: Tag,
    ids_disagree: bool,
}

impl Group {
    pub fn note(&mut self, tag: &Tag) {
        self.note_time_and_id(tag);
        if tag.is_grouped && tag.source.is_some() {
            // An `s` of spaces cleans to nothing, yet it must still win over the later fallbacks.
            let or_space = |label: String| if label.is_empty() { " ".into() } else { label };
            self.tag.source = tag.name().map(clean_label).map(or_space);
        }
    }

    pub fn finish(mut self, last: &Arrival) -> Whole {
        self.note_time_and_id(last.tag);
        self.fragments.insert(last.ordinal, last.text.to_vec());
        let tag = Tag {
            source: last.tag.name().map(str::to_owned).or(self.tag.source),
            group_id: self.tag.group_id.filter(|_| !self.ids_disagree),
            ..self.tag
        };
        (self.fragments.into_values().map(Cow::Owned).collect(), tag)
    }

    fn note_time_and_id(&mut self, tag: &Tag) {
        self.tag.timestamp = self.tag.timestamp.into_iter().chain(tag.timestamp).min();
        if let Some(id) = &tag.group_id {
            let before = self.tag.group_id.replace(id.clone());
            self.ids_disagree |= before.map_or(false, |before| before != *id);
        }
    }
}

/// In the order of `AssemblerStats`, after the four sizes.
#[derive(Clone, Copy)]
pub enum Event {
    Single,
    Invalid,
    LimitExceeded,
    Pending,
    Duplicate,
    Conflict,
    Complete,
    Expired,
    CapacityEvicted,
    ResetDiscarded,
    Reset,
}

#[derive(Default)]
pub struct Groups {
    pub tables: Tables,
    /// The source of each group that has been given up, until the engine reports it.
    pub lost: Vec<Name>,
    groups: BTreeMap<Rc<Key>, Group>,
    by_age: BTreeSet<(i64, Rc<Key>)>,
    by_header: BTreeMap<Rc<Header>, Vec<Rc<Key>>>,
    fragments: usize,
    bytes: usize,
    peak_groups: usize,
    peak_fragments: usize,
    events: [u64; Event::Reset as usize + 1],
}

impl Groups {
    pub fn count(&mut self, event: Event) {
        self.events[event as usize] += 1;
    }

    pub fn get(&mut self, key: &Key) -> Option<&mut Group> {
        self.groups.get_mut(key)
    }

    /// The candidates that wait under a header, oldest first.
    pub fn rivals(&self, header: &Header) -> Vec<(&Rc<Key>, &Group, &Candidate)> {
        let keys = self.by_header.get(header).into_iter().flatten();
        let groups = keys.map(|key| (key, &self.groups[key]));
        groups.filter_map(|(key, group)| Some((key, group, group.candidate.as_ref()?))).collect()
    }

    /// Add a fragment to its group. A group that is new starts with this candidate.
    pub fn store(&mut self, key: &Rc<Key>, arrival: &Arrival, candidate: Option<Candidate>) {
        if let Some(candidate) = &candidate {
            self.by_header.entry(candidate.header.clone()).or_default().push(key.clone());
        }
        let source = Some(arrival.source.clone());
        let new = || Group { candidate, source, ..Group::default() };
        let group = self.groups.entry(key.clone()).or_insert_with(new);
        self.by_age.remove(&(sortable(group.progressed), key.clone()));
        self.by_age.insert((sortable(arrival.time), key.clone()));
        group.progressed = arrival.time;
        group.fragments.insert(arrival.ordinal, arrival.text.to_vec());
        group.note(arrival.tag);
        self.fragments += 1;
        self.bytes += arrival.text.len();
        self.peak_groups = self.peak_groups.max(self.groups.len());
        self.peak_fragments = self.peak_fragments.max(self.fragments);
        self.count(Event::Pending);
    }

    /// Take a group out of the table, and count why.
    pub fn remove(&mut self, key: &Rc<Key>, why: Event) -> Group {
        let group = self.groups.remove(key).expect("only a group that waits is removed");
        self.by_age.remove(&(sortable(group.progressed), key.clone()));
        if let Some(Candidate { header, .. }) = &group.candidate {
            let rivals = self.by_header.entry(header.clone()).or_default();
            rivals.retain(|rival| !Rc::ptr_eq(rival, key));
            if rivals.is_empty() {
                self.by_header.remove(header);
            }
        }
        self.fragments -= group.fragments.len();
        self.bytes -= group.fragments.values().map(Vec::len).sum::<usize>();
        self.count(why);
        group
    }

    pub fn discard(&mut self, key: &Rc<Key>, why: Event) {
        let group = self.remove(key, why);
        self.lost.extend(group.source);
    }

    pub fn expire(&mut self, now: f64) {
        self.discard_oldest_while(Event::Expired, |table, oldest| {
            now - table.groups[oldest].progressed >= table.tables.fragment_ttl
        });
    }

    /// Make room for a fragment of this size in the group with this key, or else in a new one.
    pub fn make_room(&mut self, key: Option<&Key>, size: usize) {
        self.discard_oldest_while(Event::CapacityEvicted, |table, _| {
            let is_new = !key.map_or(false, |key| table.groups.contains_key(key));
            table.bytes + size > table.tables.max_pending_bytes
                || is_new && table.groups.len() >= table.tables.max_pending_groups
        });
    }

    pub fn discard_all(&mut self) {
        self.discard_oldest_while(Event::ResetDiscarded, |_, _| true);
    }

    pub fn stats(&self) -> impl Iterator<Item = u64> {
        let sizes = [self.groups.len(), self.peak_groups, self.fragments, self.peak_fragments];
        sizes.map(|size| size as u64).into_iter().chain(self.events)
    }

    fn discard_oldest_while(&mut self, why: Event, must_go: impl Fn(&Groups, &Key) -> bool) {
        while let Some((_, oldest)) = self.by_age.iter().next().cloned() {
            if !must_go(self, &oldest) {
                break;
            }
            self.discard(&oldest, why);
        }
    }
}

/// A number that sorts as the time does.
fn sortable(time: f64) -> i64 {
    let magnitude = time.abs().to_bits() as i64;
    magnitude * time.signum() as i64
}
