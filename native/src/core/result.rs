//! What the engine gives, written as the JSON and the lines that `native/engine.py` reads.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::io::Write;

use crate::core::encoder::{encode, Message};
use crate::core::plan::{Name, Plan, Target};
use crate::nmea::sentence::Text;

/// The totals, and then the reasons for a drop.
#[derive(Clone, Copy)]
pub enum Count {
    Messages,
    First,
    Duplicates,
    OtherNmea,
    BadChecksum,
    ConflictingFragment,
    Echo,
    Malformed,
    NoRoute,
    NotAis,
    RepeatedFragment,
    TooManyFragments,
}

#[derive(Clone, Copy, Default)]
pub struct Counts([u64; Count::TooManyFragments as usize + 1]);

impl Counts {
    pub fn add(&mut self, count: Count) {
        self.0[count as usize] += 1;
    }
}

#[derive(Default)]
pub struct Output {
    counts: BTreeMap<Name, Counts>,
    receptions: Vec<u8>,
    deliveries: Vec<u8>,
    /// The lines for each of the plan's outlets, if they are in use.
    pub lines: Vec<Vec<u8>>,
}

impl Output {
    pub fn count(&mut self, source: &Name, counts: Counts) {
        let sums = self.counts.entry(source.clone()).or_default();
        sums.0.iter_mut().zip(counts.0).for_each(|(sum, count)| *sum += count);
    }

    pub fn receive(&mut self, source: &[u8], sentences: &[Text]) {
        open_entry(&mut self.receptions, source, sentences);
        self.receptions.push(b']');
    }

    /// Each target gets either its lines, or the message itself.
    pub fn deliver(&mut self, source: &[u8], message: &Message, targets: &[&Target], plan: &Plan) {
        let mut takers = Vec::new();
        for target in targets {
            match target.outlet.filter(|_| !self.lines.is_empty()) {
                Some(outlet) => encode(message, &plan.outlets[outlet], &mut self.lines[outlet]),
                None => takers.push(target.id),
            }
        }
        if takers.is_empty() && !targets.is_empty() {
            return;
        }
        let out = &mut self.deliveries;
        open_entry(out, source, message.sentences);
        let Message { is_ais, timestamp, label, .. } = message;
        let group_id = message.group_id.as_deref().unwrap_or_default();
        put(out, format_args!(r#",{is_ais},{timestamp},"{label}","{group_id}","#));
        list(out, takers, put);
        out.push(b']');
    }

    /// The JSON, and then each outlet's lines after a NUL.
    pub fn write(&self, lost_groups: &[Name], out: &mut Vec<u8>) {
        out.push(b'[');
        list(out, &self.counts, |out, (source, counts)| {
            out.push(b'[');
            out.extend(source.iter());
            for (kind, count) in counts.0.iter().enumerate().filter(|(_, &count)| count > 0) {
                put(out, format_args!(",[{kind},{count}]"));
            }
            out.push(b']');
        });
        out.push(b',');
        list(out, lost_groups, |out, source| out.extend(source.iter()));
        for entries in [&self.receptions, &self.deliveries] {
            out.extend(b",[");
            out.extend(entries);
            out.push(b']');
        }
        out.push(b']');
        for lines in &self.lines {
            out.push(0);
            out.extend(lines);
        }
    }
}

/// Of the characters that a sentence may have, only the quotation mark needs escaping.
fn open_entry(out: &mut Vec<u8>, source: &[u8], sentences: &[Text]) {
    out.extend(if out.is_empty() { &b"["[..] } else { b",[" });
    out.extend(source);
    out.push(b',');
    list(out, sentences, |out, sentence| {
        out.push(b'"');
        for (n, part) in sentence.split(|&byte| byte == b'"').enumerate() {
            out.extend(if n == 0 { &b""[..] } else { b"\\\"" });
            out.extend(part);
        }
        out.push(b'"');
    });
}

pub fn put(out: &mut Vec<u8>, value: impl Display) {
    write!(out, "{value}").expect("a vector takes everything");
}

pub fn list<T>(
    out: &mut Vec<u8>,
    items: impl IntoIterator<Item = T>,
    mut write: impl FnMut(&mut Vec<u8>, T),
) {
    out.push(b'[');
    for (n, item) in items.into_iter().enumerate() {
        if n > 0 {
            out.push(b',');
        }
        write(out, item);
    }
    out.push(b']');
}
