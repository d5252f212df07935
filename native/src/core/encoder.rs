//! Turns a message into lines of NMEA.

use crate::core::plan::Form;
use crate::core::result::put;
use crate::nmea::sentence::{checksum, hex, is_own_ship, with_last_letter, Text};

pub struct Message<'a> {
    pub sentences: &'a [Text<'a>],
    pub is_ais: bool,
    pub timestamp: u128,
    pub label: &'a str,
    pub group_id: Option<String>,
}

pub fn encode(message: &Message, form: &Form, out: &mut Vec<u8>) {
    let (mut sentences, as_vdm) = (message.sentences, &mut Vec::new());
    if form.own_ship_as_vdm && message.is_ais && is_own_ship(&sentences[0]) {
        *as_vdm = with_last_letter(sentences, b'M');
        sentences = as_vdm;
    }
    for (ordinal, sentence) in (1..).zip(sentences) {
        if form.is_tagged {
            write_block(message, form, ordinal, out);
        }
        out.extend_from_slice(sentence);
        out.extend(b"\r\n");
    }
}

fn write_block(message: &Message, form: &Form, ordinal: usize, out: &mut Vec<u8>) {
    out.push(b'\\');
    let start = out.len();
    if ordinal == 1 {
        if !(form.omits_no_time && message.timestamp == 0) {
            put(out, format_args!("c:{},", message.timestamp));
        }
        out.extend(b"s:");
        out.extend(message.label.as_bytes());
    }
    if let Some(id) = &message.group_id {
        let (comma, total) = (if ordinal == 1 { "," } else { "" }, message.sentences.len());
        put(out, format_args!("{comma}g:{ordinal}-{total}-{id}"));
    }
    let [high, low] = hex(checksum(&out[start..]));
    out.extend([b'*', high, low, b'\\']);
}
