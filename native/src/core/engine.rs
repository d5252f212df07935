//! Scans, assembles, routes, deduplicates and encodes. `core/python_engine.py` is the reference.

use std::borrow::Cow;

use crate::core::deduplicator::SecretKey;
use crate::core::encoder::Message;
use crate::core::frame_reader::{Frame, FrameReader, Heard};
use crate::core::plan::{Plan, Target};
use crate::core::repeats::RepeatFilter;
use crate::core::result::{Count, Counts, Output};
use crate::nmea::sentence::{mmsi_of, with_last_letter};
use crate::nmea::tags::{clean_label, leading_label};

#[derive(Default)]
pub struct Engine {
    pub reader: FrameReader,
    pub repeats: RepeatFilter,
    group_ids_made: u128,
    secret: SecretKey,
}

impl Engine {
    pub fn configure(&mut self, plan: &Plan) {
        self.reader.configure(plan);
        self.repeats.deduplicator.tables = plan.tables;
    }

    pub fn expire(&mut self, now: f64) {
        self.reader.assembler.groups.expire(now);
        self.repeats.deduplicator.expire(now);
    }

    pub fn process(&mut self, frame: &Frame, plan: &Plan, counts: &mut Counts, out: &mut Output) {
        let (sender, mut all_heard, mut frame_label) = (frame.sender, Vec::new(), None);
        self.reader.read(frame, plan, counts, &mut all_heard);
        for mut heard in all_heard {
            let is_ais = heard.targets.is_none();
            let passed = heard.targets.take();
            let targets = match passed.or_else(|| self.route(&mut heard, frame, plan, counts, out))
            {
                Some(targets) => targets,
                None => continue,
            };
            let label = match (sender.label, heard.tag.name()) {
                (Some(label), _) => Cow::Borrowed(label),
                (None, Some(name)) => Cow::Owned(clean_label(name)),
                // This is worked out once, however many sentences the frame has.
                (None, None) => frame_label
                    .get_or_insert_with(|| leading_label(frame.payload))
                    .as_deref()
                    .unwrap_or(sender.label_of_last_resort)
                    .into(),
            };
            let is_single = heard.sentences.len() == 1;
            // On a single sentence c:0 means "unknown", while on a group it is kept.
            let is_kept = |&time: &u128| plan.keeps_time && !(time == 0 && is_single);
            let kept_id = heard.tag.group_id.filter(|_| plan.keeps_group_id);
            let message = Message {
                sentences: &heard.sentences,
                is_ais,
                timestamp: heard.tag.timestamp.filter(is_kept).unwrap_or(frame.times.heard_unix),
                label: &label,
                group_id: (plan.groups_singles || !is_single)
                    .then(|| kept_id.unwrap_or_else(|| self.new_group_id(plan))),
            };
            out.deliver(&sender.source, &message, &targets, plan);
        }
    }

    /// Record and count an AIS message, and give the targets to which it is new.
    fn route<'a>(
        &mut self,
        heard: &mut Heard,
        frame: &Frame<'a>,
        plan: &Plan,
        counts: &mut Counts,
        out: &mut Output,
    ) -> Option<Vec<&'a Target>> {
        let (sentences, route) = (&mut heard.sentences, frame.sender.route);
        if plan.keeps_receptions {
            out.receive(&frame.sender.source, sentences);
        }
        if plan.own_mmsi.is_some() && mmsi_of(&sentences[0]) == plan.own_mmsi {
            *sentences = with_last_letter(sentences, b'O');
        }
        counts.add(Count::Messages);
        if plan.is_per_target && route.is_empty() {
            counts.add(Count::NoRoute);
            return None;
        }
        let targets = self.repeats.new_targets(sentences, route, plan, frame.times.now);
        counts.add(if targets.is_some() { Count::First } else { Count::Duplicates });
        targets
    }

    fn new_group_id(&mut self, plan: &Plan) -> String {
        let (serial, lowest) = (self.group_ids_made, 10u128.pow(plan.group_id_digits - 1));
        self.group_ids_made += 1;
        let number = if plan.counts_group_ids { serial } else { self.secret.digest(serial).0 };
        (lowest + number % (9 * lowest)).to_string()
    }
}
