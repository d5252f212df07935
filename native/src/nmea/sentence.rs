//! The fields of a sentence that the scanner has found, and NMEA's checksum.

use std::borrow::Cow;

/// A sentence from its `!` or `$` to its two hex digits. It is printable ASCII.
pub type Text<'a> = Cow<'a, [u8]>;

const MAX_DIGITS: usize = 20;

/// A sentence's place in its message. Sequence id and channel are opaque, and may be empty.
pub struct Fragment<'a> {
    pub total: u128,
    pub ordinal: u128,
    pub sequence_id: &'a [u8],
    pub channel: &'a [u8],
}

impl Fragment<'_> {
    /// None if the sentence has too few fields, or an impossible total or ordinal.
    pub fn of(sentence: &[u8]) -> Option<Fragment> {
        let mut fields = fields(sentence).skip(1);
        let (total, ordinal) = (number(fields.next()?)?, number(fields.next()?)?);
        let (sequence_id, channel) = (fields.next()?, fields.next()?);
        fields.nth(1)?;
        (1..=total).contains(&ordinal).then_some(Fragment { total, ordinal, sequence_id, channel })
    }
}

/// The value of 1 to `MAX_DIGITS` digits.
pub fn number(text: &[u8]) -> Option<u128> {
    (are_digits(text) && text.len() <= MAX_DIGITS)
        .then(|| text.iter().fold(0, |value, digit| 10 * value + u128::from(digit - b'0')))
}

pub fn are_digits(text: &[u8]) -> bool {
    !text.is_empty() && text.iter().all(u8::is_ascii_digit)
}

/// The fields between the commas, from the address up to the `*`.
pub fn fields(sentence: &[u8]) -> impl Iterator<Item = &[u8]> {
    sentence[1..sentence.len() - 3].split(|&byte| byte == b',')
}

pub fn address_of(sentence: &[u8]) -> &[u8] {
    fields(sentence).next().unwrap_or_default()
}

/// The payload, and the field that says how many of its last bits are padding, unchecked.
pub fn payload_and_fill(sentence: &[u8]) -> (&[u8], &[u8]) {
    let mut last = fields(sentence).skip(5);
    (last.next().unwrap_or_default(), last.next().unwrap_or_default())
}

pub fn checksum(body: &[u8]) -> u8 {
    body.iter().fold(0, |sum, byte| sum ^ byte)
}

pub fn hex(byte: u8) -> [u8; 2] {
    [byte >> 4, byte & 15].map(|digit| b"0123456789ABCDEF"[usize::from(digit)])
}

fn stated_checksum(sentence: &[u8]) -> u8 {
    let digits = sentence[sentence.len() - 2..].iter();
    digits.fold(0, |sum, &digit| sum << 4 | char::from(digit).to_digit(16).unwrap_or(0) as u8)
}

pub fn checksum_is_right(sentence: &[u8]) -> bool {
    checksum(&sentence[1..sentence.len() - 3]) == stated_checksum(sentence)
}

/// Whether an AIS sentence is a VDO.
pub fn is_own_ship(sentence: &[u8]) -> bool {
    sentence[5] == b'O'
}

/// An AIS message as VDM or as VDO. Checksums are adjusted, so a wrong one stays wrong.
pub fn with_last_letter(sentences: &[Text], letter: u8) -> Vec<Text<'static>> {
    let change = |sentence: &Text| {
        let mut text = sentence.to_vec();
        if text[5] != letter {
            let digits = hex(stated_checksum(sentence) ^ text[5] ^ letter);
            text[sentence.len() - 2..].copy_from_slice(&digits);
            text[5] = letter;
        }
        Cow::Owned(text)
    };
    sentences.iter().map(change).collect()
}

/// The MMSI of the vessel that sent the message which starts with this sentence.
pub fn mmsi_of(sentence: &[u8]) -> Option<i64> {
    let mut head = payload_and_fill(sentence).0.get(..7)?.iter();
    let bits = head.try_fold(0, |bits, &character| match character {
        48..=87 => Some(bits << 6 | i64::from(character - 48)),
        96..=119 => Some(bits << 6 | i64::from(character - 56)),
        _ => None,
    })?;
    Some(bits >> 4 & 0x3FFF_FFFF)
}
