//! What the engine is told of the config, the routing and a batch. `core/plan.py` explains it.

use std::ops::RangeInclusive;
use std::rc::Rc;

pub type Name = Rc<[u8]>;

#[derive(Default)]
pub struct Plan {
    pub keeps_time: bool,
    pub keeps_group_id: bool,
    pub groups_singles: bool,
    pub group_id_digits: u32,
    pub counts_group_ids: bool,
    pub verifies_checksums: bool,
    pub compares_payloads: bool,
    pub is_per_target: bool,
    pub has_as_vdm_targets: bool,
    pub keeps_receptions: bool,
    pub own_mmsi: Option<i64>,
    pub tables: Tables,
    /// The bits that a payload may have, by its first character.
    pub lengths: Vec<(u8, RangeInclusive<i64>)>,
    /// The form of each target that takes finished lines.
    pub outlets: Vec<Form>,
    pub routes: Vec<Vec<Target>>,
}

#[derive(Clone, Copy, Default)]
pub struct Tables {
    pub is_guarded: bool,
    pub dedup_ttl: f64,
    pub max_entries: usize,
    pub max_pending_groups: usize,
    pub max_fragments_per_group: usize,
    pub max_pending_bytes: usize,
    pub fragment_ttl: f64,
}

pub struct Form {
    pub is_tagged: bool,
    pub own_ship_as_vdm: bool,
    pub omits_no_time: bool,
}

pub struct Target {
    pub id: i64,
    pub scope: i64,
    pub takes_vdo_as_vdm: bool,
    /// Its place among the plan's `outlets`, if it has one.
    pub outlet: Option<usize>,
    pub pass_through: Vec<Vec<u8>>,
}

/// One peer of one source.
pub struct Sender<'a> {
    /// The source's name as JSON, which is only ever handed back.
    pub source: Name,
    pub peer: Name,
    pub route: &'a [Target],
    /// The label that wins over any TAG `s`.
    pub label: Option<&'a str>,
    pub label_of_last_resort: &'a str,
}

#[derive(Clone, Copy)]
pub struct Times {
    /// The clock by which the tables expire.
    pub now: f64,
    pub heard: f64,
    pub heard_unix: u128,
}
