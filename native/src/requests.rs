//! Reads the requests that `native/requests.py` writes, field by field, and answers them.

use std::borrow::Cow;

use crate::core::engine::Engine;
use crate::core::frame_reader::Frame;
use crate::core::plan::{Form, Plan, Sender, Tables, Target, Times};
use crate::core::result::{list, put, Counts, Output};

const CONFIGURE: usize = 0;
const PROCESS: usize = 1;
const EXPIRE: usize = 2;
const NEW_TARGETS: usize = 3;
const HAS_SEEN: usize = 4;
const STATS: usize = 5;

#[derive(Default)]
pub struct Session {
    engine: Engine,
    plan: Plan,
    reply: Vec<u8>,
}

impl Session {
    pub fn answer(&mut self, request: &[u8]) -> &[u8] {
        let (fields, Session { engine, plan, reply }) = (&mut Fields(request), self);
        let mut output = Output::default();
        reply.clear();
        match fields.size() {
            CONFIGURE => {
                *plan = read_plan(fields);
                engine.configure(plan);
            }
            PROCESS => process(engine, plan, fields, &mut output),
            EXPIRE => engine.expire(fields.float()),
            question => {
                tell(question, engine, plan, fields, reply);
                return reply;
            }
        }
        output.write(&std::mem::take(&mut engine.reader.assembler.groups.lost), reply);
        reply
    }
}

fn process(engine: &mut Engine, plan: &Plan, fields: &mut Fields, output: &mut Output) {
    if fields.flag() {
        output.lines = vec![Vec::new(); plan.outlets.len()];
    }
    let senders = fields.list(|fields| Sender {
        source: fields.bytes().into(),
        peer: fields.bytes().into(),
        route: &plan.routes[fields.size()],
        label: Some((fields.flag(), fields.text())).filter(|it| it.0).map(|it| it.1),
        label_of_last_resort: fields.text(),
    });
    let mut counts = vec![Counts::default(); senders.len()];
    while !fields.0.is_empty() {
        let (now, heard, unix) = (fields.float(), fields.float(), fields.float());
        let (times, mut frames) =
            (Times { now, heard, heard_unix: unix as u128 }, Fields(fields.bytes()));
        while !frames.0.is_empty() {
            let (sender, payload) = (frames.short(), frames.bytes());
            let frame = Frame { payload, sender: &senders[sender], times };
            engine.process(&frame, plan, &mut counts[sender], output);
        }
    }
    for (sender, counts) in senders.iter().zip(counts) {
        output.count(&sender.source, counts);
    }
}

fn tell(question: usize, engine: &mut Engine, plan: &Plan, fields: &mut Fields, out: &mut Vec<u8>) {
    match question {
        NEW_TARGETS => {
            let (now, route) = (fields.float(), &plan.routes[fields.size()]);
            let sentences = fields.bytes().split(|&byte| byte == b'\n').map(Cow::Borrowed);
            match engine.repeats.new_targets(&sentences.collect::<Vec<_>>(), route, plan, now) {
                Some(targets) => list(out, targets, |out, target| put(out, target.id)),
                None => put(out, "null"),
            }
        }
        HAS_SEEN => {
            let (now, scope) = (fields.float(), fields.integer());
            put(out, engine.repeats.has_seen(fields.bytes(), scope, now));
        }
        STATS => {
            let of_repeats = engine.repeats.deduplicator.stats();
            list(out, engine.reader.assembler.groups.stats().chain(of_repeats), put);
        }
        _ => panic!("there is no request {question}"),
    }
}

fn read_plan(fields: &mut Fields) -> Plan {
    Plan {
        keeps_time: fields.flag(),
        keeps_group_id: fields.flag(),
        groups_singles: fields.flag(),
        group_id_digits: fields.size() as u32,
        counts_group_ids: fields.flag(),
        verifies_checksums: fields.flag(),
        compares_payloads: fields.flag(),
        is_per_target: fields.flag(),
        has_as_vdm_targets: fields.flag(),
        keeps_receptions: fields.flag(),
        own_mmsi: Some(fields.integer()).filter(|&mmsi| mmsi >= 0),
        tables: Tables {
            is_guarded: fields.flag(),
            dedup_ttl: fields.float(),
            max_entries: fields.size(),
            max_pending_groups: fields.size(),
            max_fragments_per_group: fields.size(),
            max_pending_bytes: fields.size(),
            fragment_ttl: fields.float(),
        },
        lengths: fields.list(|it| (it.size() as u8, it.integer()..=it.integer())),
        outlets: fields.list(|it| Form {
            is_tagged: it.flag(),
            own_ship_as_vdm: it.flag(),
            omits_no_time: it.flag(),
        }),
        routes: fields.list(|it| it.list(read_target)),
    }
}

fn read_target(fields: &mut Fields) -> Target {
    Target {
        id: fields.integer(),
        scope: fields.integer(),
        takes_vdo_as_vdm: fields.flag(),
        outlet: fields.integer().try_into().ok(),
        pass_through: fields.list(|it| it.bytes().to_vec()),
    }
}

/// The rest of a request. Our own code writes it, so one that ends too soon is a bug.
struct Fields<'a>(&'a [u8]);

impl<'a> Fields<'a> {
    fn take(&mut self, length: usize) -> &'a [u8] {
        let taken;
        (taken, self.0) = self.0.split_at(length);
        taken
    }

    fn array<const LENGTH: usize>(&mut self) -> [u8; LENGTH] {
        self.take(LENGTH).try_into().expect("it has that length")
    }

    fn short(&mut self) -> usize {
        u32::from_le_bytes(self.array()) as usize
    }

    fn integer(&mut self) -> i64 {
        i64::from_le_bytes(self.array())
    }

    fn size(&mut self) -> usize {
        self.integer() as usize
    }

    fn flag(&mut self) -> bool {
        self.integer() != 0
    }

    fn float(&mut self) -> f64 {
        f64::from_le_bytes(self.array())
    }

    fn bytes(&mut self) -> &'a [u8] {
        let length = self.short();
        self.take(length)
    }

    fn text(&mut self) -> &'a str {
        std::str::from_utf8(self.bytes()).expect("a label is ASCII")
    }

    fn list<T>(&mut self, read: impl Fn(&mut Self) -> T) -> Vec<T> {
        (0..self.size()).map(|_| read(self)).collect()
    }
}
