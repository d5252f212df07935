//! The ways in which feeds say when a message was heard. All give whole Unix seconds.

use crate::nmea::scanner::starts_with_checksum;
use crate::nmea::sentence::{are_digits, checksum_is_right, number};

const MAX_TRAILING_FIELDS: usize = 16;
const MAX_TRAILING_FIELD: usize = 64;
const MAX_PGHP_REST: usize = 80;

/// Ten digits are seconds, and AIS-catcher adds a fraction to them. Thirteen are milliseconds.
pub fn unix_seconds(text: &[u8]) -> Option<u128> {
    let seconds = number(text.get(..10)?).filter(|_| text[0] != b'0')?;
    let is_time = match &text[10..] {
        [] => true,
        [b'.', fraction @ ..] => fraction.len() <= 9 && are_digits(fraction),
        milliseconds => milliseconds.len() == 3 && are_digits(milliseconds),
    };
    is_time.then_some(seconds)
}

/// The US Coast Guard's logs add fields after the checksum, of which the last is the time.
pub fn trailing_time(after_sentence: &[u8]) -> Option<u128> {
    let rest = after_sentence.strip_prefix(b",")?;
    let end = rest.iter().position(|byte| b"!\r\n".contains(byte)).unwrap_or(rest.len());
    if rest.get(end) == Some(&b'!') {
        return None;
    }
    let mut fields = rest[..end].rsplit(|&byte| byte == b',');
    let last = fields.next()?;
    let time = unix_seconds(&last[..=last.iter().rposition(|&byte| byte != b' ')?])?;
    let mut others = fields.enumerate();
    let fit = others.all(|(n, field)| n < MAX_TRAILING_FIELDS && field.len() <= MAX_TRAILING_FIELD);
    fit.then_some(time)
}

/// The time of the last sound `$PGHP` sentence, which Gatehouse feeds put before a message.
pub fn pghp_time(data: &[u8]) -> Option<u128> {
    (0..data.len()).rev().filter(|&at| data[at] == b'$').find_map(|at| announced(&data[at..]))
}

fn announced(data: &[u8]) -> Option<u128> {
    const OPENING: &[u8] = b"$PGHP,1,";
    let rest = data.strip_prefix(OPENING)?;
    let (body, ending) = rest.split_at(rest.iter().position(|byte| b"*$!".contains(byte))?);
    if !(starts_with_checksum(ending) && checksum_is_right(&data[..OPENING.len() + body.len() + 3]))
    {
        return None;
    }
    let mut fields = body.splitn(7, |&byte| byte == b',');
    let year = number(fields.next().filter(|year| year.len() == 4)?)?;
    let mut next = |limit| number(fields.next().filter(|it| it.len() <= 2)?).filter(|&n| n < limit);
    let (month, day, hour, minute, second) =
        (next(13)?, next(32)?, next(24)?, next(60)?, next(60)?);
    fields.next().filter(|rest| rest.len() <= MAX_PGHP_REST)?;
    let days = days_since_1970(year, month, day)?;
    Some(((days * 24 + hour) * 60 + minute) * 60 + second).filter(|&time| time > 0)
}

fn days_since_1970(year: u128, month: u128, day: u128) -> Option<u128> {
    let whole_years = year.checked_sub(1970)?;
    let leap_days_before = |year: u128| (year - 1) / 4 - (year - 1) / 100 + (year - 1) / 400;
    let february = 28 + leap_days_before(year + 1) - leap_days_before(year);
    let lengths = [31, february, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    let (this_month, earlier_months) = lengths[..month as usize].split_last()?;
    let leap_days = leap_days_before(year) - leap_days_before(1970);
    (1..=*this_month)
        .contains(&day)
        .then(|| 365 * whole_years + leap_days + earlier_months.iter().sum::<u128>() + day - 1)
}
