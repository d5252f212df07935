//! Finds the sentences in some bytes, in order and in linear time.

use std::ops::Range;

use crate::nmea::sentence::address_of;

const MAX_TAG_BLOCKS: usize = 8;

/// Each stretch of printable text from a `!` or `$` to a `*` and two hex digits. A sentence that
/// was cut off ends where the next begins, so no byte is looked at for more than one sentence.
pub fn sentences(data: &[u8]) -> impl Iterator<Item = Range<usize>> + '_ {
    let mut position = 0;
    std::iter::from_fn(move || loop {
        let start = position + data[position..].iter().position(|byte| b"!$".contains(byte))?;
        let body = data[start + 1..].iter();
        position = start + 1 + body.take_while(|&&byte| is_in_body(byte)).count();
        if starts_with_checksum(&data[position..]) {
            return Some(start..position + 3);
        }
    })
}

fn is_in_body(byte: u8) -> bool {
    matches!(byte, b' '..=b'~') && !matches!(byte, b'!' | b'$' | b'*')
}

pub fn starts_with_checksum(data: &[u8]) -> bool {
    matches!(data, [b'*', high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit())
}

/// Shore networks use talkers such as "B1", "=I" and "--".
pub fn is_ais(sentence: &[u8]) -> bool {
    matches!(sentence, [b'!', _, _, b'V', b'D', b'M' | b'O', b',', ..])
        && !sentence[1..3].contains(&b',')
        && !sentence.contains(&b'\\')
}

/// Whether a sentence that is not AIS is well enough formed to be passed on.
pub fn may_pass_through(sentence: &[u8]) -> bool {
    let address = address_of(sentence);
    (4..=10).contains(&address.len())
        && address.iter().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit())
        && !sentence.contains(&b'\\')
}

/// Whether it looks like NMEA at all, as a GPS receiver's does.
pub fn is_nmea(sentence: &[u8]) -> bool {
    sentence.contains(&b',') && (3..=10).contains(&address_of(sentence).len())
}

/// The text of the TAG blocks that stand in a row before the sentence at `start`.
pub fn tags_before(data: &[u8], start: usize) -> Option<&[u8]> {
    let mut span = tag_before(data, start)?;
    for _ in 1..MAX_TAG_BLOCKS {
        match tag_before(data, span.start - 1) {
            Some(earlier) if looks_like_block(&data[earlier.clone()]) => span.start = earlier.start,
            _ => break,
        }
    }
    Some(&data[span])
}

fn tag_before(data: &[u8], start: usize) -> Option<Range<usize>> {
    let before = data[..start].strip_suffix(b"\\")?;
    Some(before.iter().rposition(|&byte| byte == b'\\')? + 1..before.len())
}

/// A block that does not touch the sentence must look like one, or an earlier line could pass for it.
fn looks_like_block(text: &[u8]) -> bool {
    matches!(text, [b'a'..=b'z', b':', ..]) && !text.iter().any(|byte| b"!$\r\n".contains(byte))
}
