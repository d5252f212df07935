//! The first half of the engine: a frame in, and whole messages out, repeats included.

use std::borrow::Cow;

use crate::core::assembler::Assembler;
use crate::core::groups::{Arrival, Event};
use crate::core::pass_through::{is_wanted, PassThrough};
use crate::core::plan::{Name, Plan, Sender, Target, Times};
use crate::core::result::{Count, Counts};
use crate::nmea::scanner::{is_ais, is_nmea, may_pass_through, sentences, tags_before};
use crate::nmea::sentence::{address_of, checksum_is_right, Fragment, Text};
use crate::nmea::tags::Tag;
use crate::nmea::times::{pghp_time, trailing_time};
use crate::recent::Recent;

const MAX_ANNOUNCING_PEERS: usize = 1024;
const ANNOUNCEMENT_GOOD_FOR: f64 = 2.0;

pub struct Frame<'a> {
    pub payload: &'a [u8],
    pub sender: &'a Sender<'a>,
    pub times: Times,
}

/// A message's sentences and TAG. Only one that is passed through has its targets already.
pub struct Heard<'a> {
    pub sentences: Vec<Text<'a>>,
    pub tag: Tag,
    pub targets: Option<Vec<&'a Target>>,
}

#[derive(Default)]
pub struct FrameReader {
    pub assembler: Assembler,
    /// The time of a `$PGHP` line that waits for its sentence, and when it came, by peer.
    announced: Recent<Name, (u128, f64), MAX_ANNOUNCING_PEERS>,
    pass_through: PassThrough,
}

impl FrameReader {
    pub fn configure(&mut self, plan: &Plan) {
        if plan.tables.is_guarded != self.assembler.groups.tables.is_guarded {
            self.announced = Recent::default();
        }
        self.assembler.configure(plan.tables);
    }

    /// Adds the messages that this frame holds or completes to `heard`, in order.
    pub fn read<'a>(
        &mut self,
        frame: &Frame<'a>,
        plan: &Plan,
        counts: &mut Counts,
        heard: &mut Vec<Heard<'a>>,
    ) {
        let data = frame.payload;
        let (mut announced, mut position, mut is_usable) = (self.announcement(frame), 0, false);
        for span in sentences(data) {
            let text = &data[span.clone()];
            let tag = || tags_before(data, span.start).map(Tag::parse).unwrap_or_default();
            if is_ais(text) {
                let mut tag = tag();
                let announced = announced.take();
                tag.timestamp = (tag.timestamp)
                    .or_else(|| trailing_time(&data[span.end..]))
                    .or_else(|| pghp_time(&data[position..span.start]))
                    .or(announced);
                (position, is_usable) = (span.end, true);
                match self.assemble(text, tag, frame, plan) {
                    Ok(message) => heard.extend(message),
                    Err(reason) => counts.add(reason),
                }
            } else if let Some(takers) = takers_of(text, frame.sender.route) {
                is_usable = true;
                match self.pass(text, takers, frame, counts) {
                    Ok(targets) => heard.push(Heard {
                        sentences: vec![Cow::Borrowed(text)],
                        tag: tag(),
                        targets: Some(targets),
                    }),
                    Err(reason) => counts.add(reason),
                }
            }
        }
        if let Some(time) = pghp_time(&data[position..]) {
            self.announced.insert(frame.sender.peer.clone(), (time, frame.times.heard));
        }
        if !is_usable {
            count_unusable(data, counts);
        }
    }

    fn announcement(&mut self, frame: &Frame) -> Option<u128> {
        if self.announced.is_empty() {
            return None;
        }
        let (time, came) = self.announced.remove(&frame.sender.peer)?;
        (frame.times.heard - came < ANNOUNCEMENT_GOOD_FOR).then_some(time)
    }

    fn assemble<'a>(
        &mut self,
        text: &'a [u8],
        tag: Tag,
        frame: &Frame,
        plan: &Plan,
    ) -> Result<Option<Heard<'a>>, Count> {
        if plan.verifies_checksums && !checksum_is_right(text) {
            return Err(Count::BadChecksum);
        }
        let whole = match Fragment::of(text) {
            None => {
                self.assembler.groups.count(Event::Invalid);
                return Err(Count::Malformed);
            }
            Some(Fragment { total: 1, .. }) => {
                self.assembler.groups.count(Event::Single);
                Some((vec![Cow::Borrowed(text)], tag))
            }
            Some(fragment) => {
                let (Sender { source, peer, .. }, time) = (frame.sender, frame.times.now);
                let arrival = Arrival { ordinal: fragment.ordinal, text, tag: &tag, source, time };
                self.assembler.feed(peer, &fragment, &arrival, plan)?
            }
        };
        Ok(whole.map(|(sentences, tag)| Heard { sentences, tag, targets: None }))
    }

    fn pass<'a>(
        &mut self,
        text: &[u8],
        mut takers: Vec<&'a Target>,
        frame: &Frame,
        counts: &mut Counts,
    ) -> Result<Vec<&'a Target>, Count> {
        if !checksum_is_right(text) {
            return Err(Count::BadChecksum);
        }
        counts.add(Count::OtherNmea);
        let (peer, now) = (&frame.sender.peer, frame.times.heard);
        takers.retain(|target| self.pass_through.is_new(text, target, peer, now));
        Some(takers).filter(|takers| !takers.is_empty()).ok_or(Count::Echo)
    }
}

fn takers_of<'a>(sentence: &[u8], route: &'a [Target]) -> Option<Vec<&'a Target>> {
    let address = may_pass_through(sentence).then(|| address_of(sentence))?;
    let takers: Vec<_> = route.iter().filter(|target| is_wanted(address, target)).collect();
    Some(takers).filter(|takers| !takers.is_empty())
}

/// Count a frame that has no AIS sentence in it, by what it has instead.
fn count_unusable(data: &[u8], counts: &mut Counts) {
    if data.windows(4).any(|part| part == b"VDM," || part == b"VDO,") {
        return counts.add(Count::Malformed);
    }
    counts.add(Count::NotAis);
    if sentences(data).any(|span| is_nmea(&data[span])) {
        counts.add(Count::OtherNmea);
    }
}
