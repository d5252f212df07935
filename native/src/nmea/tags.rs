//! Parses TAG blocks, whose checksums are never verified, and cleans the labels that they give.

use std::borrow::Cow;
use std::str::from_utf8;

use crate::nmea::sentence::{are_digits, number};
use crate::nmea::times::unix_seconds;

const IEC_450_HEADER: &[u8] = b"UdPbC\0";
const LABEL_LENGTH: usize = 15;

/// The fields `s`, `c` and `g`. `group_id` is the last part of `g`, if that is a number.
#[derive(Default)]
pub struct Tag {
    pub source: Option<String>,
    pub timestamp: Option<u128>,
    pub is_grouped: bool,
    pub group_id: Option<String>,
}

impl Tag {
    /// If a key is repeated, its last value wins.
    pub fn parse(blocks: &[u8]) -> Tag {
        let text = without_broken_characters(blocks);
        let (mut source, mut time, mut group) = (None, "", "");
        for (key, value) in fields(&text) {
            match key {
                "s" => source = Some(value),
                "c" => time = value,
                "g" => group = value,
                _ => {}
            }
        }
        let id = last_part_of(group);
        Tag {
            source: source.map(str::to_owned),
            timestamp: unix_seconds(time.as_bytes()).or_else(|| number(time.as_bytes())),
            is_grouped: id.is_some(),
            group_id: id.filter(|id| number(id.as_bytes()).is_some()).map(str::to_owned),
        }
    }

    /// Its `s`, unless that is empty.
    pub fn name(&self) -> Option<&str> {
        self.source.as_deref().filter(|name| !name.is_empty())
    }
}

fn last_part_of(group: &str) -> Option<&str> {
    let (ordinal, rest) = group.split_once('-')?;
    let (total, id) = rest.split_once('-')?;
    (are_digits(ordinal.as_bytes()) && are_digits(total.as_bytes())).then_some(id)
}

fn fields(blocks: &str) -> impl Iterator<Item = (&str, &str)> {
    let bodies = blocks.split('\\').filter_map(|block| block.split('*').next());
    bodies.flat_map(|body| body.split(',')).filter_map(|field| field.split_once(':'))
}

fn without_broken_characters(mut bytes: &[u8]) -> Cow<str> {
    let mut text = Cow::Borrowed("");
    loop {
        match from_utf8(bytes) {
            Ok(rest) => return text + rest,
            Err(error) => {
                let (sound, rest) = bytes.split_at(error.valid_up_to());
                text += from_utf8(sound).unwrap_or_default();
                bytes = &rest[error.error_len().unwrap_or(rest.len())..];
            }
        }
    }
}

/// The label from the first `s` of the TAG block at the start of a frame, if there is one.
pub fn leading_label(payload: &[u8]) -> Option<String> {
    let payload = payload.strip_prefix(IEC_450_HEADER).unwrap_or(payload);
    let mut parts = payload.splitn(3, |&byte| byte == b'\\');
    let (before, block, _) = (parts.next()?, parts.next()?, parts.next()?);
    if !before.iter().all(|byte| matches!(byte, b' ' | b'\t'..=b'\r')) {
        return None;
    }
    let text = without_broken_characters(block);
    let (_, source) = fields(&text).find(|(key, _)| *key == "s")?;
    (!source.is_empty()).then(|| clean_label(source))
}

/// A name, cut and cleaned so that TAG `s` may carry it.
pub fn clean_label(name: &str) -> String {
    // Python counts the four ASCII separators as white space too.
    let name =
        name.trim_matches(|each: char| each.is_whitespace() || matches!(each, '\x1c'..='\x1f'));
    let clean = |each: char| if each.is_ascii_alphanumeric() { each } else { '_' };
    name.chars().take(LABEL_LENGTH).map(clean).collect()
}
