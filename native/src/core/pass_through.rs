//! Decides who gets a sentence other than AIS. `core/pass_through.py` gives the rules.

use crate::core::deduplicator::{Digest, SecretKey};
use crate::core::plan::{Name, Target};
use crate::recent::Recent;

const ECHO_TIME: f64 = 2.0;
const MAX_REMEMBERED: usize = 4096;

/// Whether a list such as [RMC, PGRME] names the sentence with this address, such as GPRMC.
pub fn is_wanted(address: &[u8], target: &Target) -> bool {
    let names = |name: &[u8]| target.pass_through.iter().any(|wanted| wanted == name);
    if address.starts_with(b"P") {
        return names(address) || names(b"*") && !address.starts_with(b"PAMX");
    }
    names(address) || names(&address[2..]) || names(b"*")
}

/// Remembers which peer each sentence has lately come from.
#[derive(Default)]
pub struct PassThrough {
    passed: Recent<Digest, (Name, f64), MAX_REMEMBERED>,
    secret: SecretKey,
}

impl PassThrough {
    pub fn is_new(&mut self, sentence: &[u8], target: &Target, peer: &Name, now: f64) -> bool {
        let key = self.secret.digest((sentence, target.id));
        if matches!(self.passed.get(&key), Some((last, at)) if last != peer && now - at < ECHO_TIME)
        {
            return false;
        }
        self.passed.insert(key, (peer.clone(), now));
        true
    }
}
