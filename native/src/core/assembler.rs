//! Collects the fragments of multipart messages. `core/assembler.py` gives the contract's rules.

use std::rc::Rc;

use crate::core::groups::{Arrival, Event, Groups, Key, Whole};
use crate::core::guarded_assembler::Guard;
use crate::core::plan::{Name, Plan, Tables};
use crate::core::result::Count;
use crate::nmea::sentence::Fragment;

/// The message if it is now whole, or the reason why the fragment was dropped.
pub type Outcome = Result<Option<Whole>, Count>;

#[derive(Default)]
pub struct Assembler {
    pub groups: Groups,
    guard: Guard,
}

impl Assembler {
    /// The other kind of assembly starts afresh, and what was waiting is lost.
    pub fn configure(&mut self, tables: Tables) {
        if tables.is_guarded != self.groups.tables.is_guarded {
            self.groups.discard_all();
            let lost = std::mem::take(&mut self.groups.lost);
            *self = Assembler::default();
            self.groups.lost = lost;
        }
        self.groups.tables = tables;
    }

    pub fn feed(
        &mut self,
        peer: &Name,
        fragment: &Fragment,
        arrival: &Arrival,
        plan: &Plan,
    ) -> Outcome {
        let tables = &plan.tables;
        if fragment.total > tables.max_fragments_per_group as u128
            || arrival.text.len() > tables.max_pending_bytes
        {
            self.groups.count(Event::LimitExceeded);
            return Err(Count::TooManyFragments);
        }
        self.groups.expire(arrival.time);
        let key = Key {
            peer: peer.clone(),
            sequence_id: fragment.sequence_id.to_vec(),
            channel: fragment.channel.to_vec(),
            total: fragment.total,
        };
        if tables.is_guarded {
            self.guard.place(&mut self.groups, key, arrival, plan)
        } else {
            place(&mut self.groups, Rc::new(key), arrival)
        }
    }
}

fn place(groups: &mut Groups, key: Rc<Key>, arrival: &Arrival) -> Outcome {
    if let Some(group) = groups.get(&key) {
        match group.fragments.get(&arrival.ordinal) {
            Some(held) if held == arrival.text => {
                group.note(arrival.tag);
                groups.count(Event::Duplicate);
                return Err(Count::RepeatedFragment);
            }
            Some(_) => {
                groups.discard(&key, Event::Conflict);
                return Err(Count::ConflictingFragment);
            }
            None if group.fragments.len() as u128 + 1 == key.total => {
                return Ok(Some(groups.remove(&key, Event::Complete).finish(arrival)));
            }
            None => {}
        }
    }
    groups.make_room(Some(&key), arrival.text.len());
    groups.store(&key, arrival, None);
    Ok(None)
}
