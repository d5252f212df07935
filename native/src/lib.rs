//! The compiled engine: the functions that `aismixer/native/` calls.
//!
//! Only this file and `sockets.rs` may use `unsafe`, and neither looks inside a sentence. The
//! modules in `nmea/` and `core/` mirror the Python ones of the same names, which are the reference.

#[forbid(unsafe_code)]
mod core;
#[forbid(unsafe_code)]
mod nmea;
#[forbid(unsafe_code)]
mod recent;
#[forbid(unsafe_code)]
mod requests;
mod sockets;

use crate::requests::Session;
use crate::sockets::{Receiver, Sent};

/// Bytes that stay valid until the next call on the object that gave them.
#[repr(C)]
pub struct Reply {
    start: *const u8,
    length: usize,
}

impl Reply {
    fn of(bytes: &[u8]) -> Reply {
        Reply { start: bytes.as_ptr(), length: bytes.len() }
    }
}

/// Raise this, and `INTERFACE` in `library.py`, whenever a rule, a request or a reply changes.
#[no_mangle]
pub extern "C" fn aismixer_interface() -> u32 {
    1
}

#[no_mangle]
pub extern "C" fn aismixer_new_engine() -> Box<Session> {
    Box::default()
}

#[no_mangle]
pub extern "C" fn aismixer_free_engine(_: Box<Session>) {}

/// # Safety
/// `request` must point to `length` bytes.
#[no_mangle]
pub unsafe extern "C" fn aismixer_ask(
    session: &mut Session,
    request: *const u8,
    length: usize,
) -> Reply {
    Reply::of(session.answer(std::slice::from_raw_parts(request, length)))
}

#[no_mangle]
pub extern "C" fn aismixer_new_receiver(capacity: usize) -> Box<Receiver> {
    Box::new(Receiver::new(capacity))
}

#[no_mangle]
pub extern "C" fn aismixer_free_receiver(_: Box<Receiver>) {}

#[no_mangle]
pub extern "C" fn aismixer_receive(receiver: &mut Receiver, socket: i32) -> Reply {
    Reply::of(receiver.receive(socket))
}

/// # Safety
/// `lines` must point to `length` bytes.
#[no_mangle]
pub unsafe extern "C" fn aismixer_send(
    socket: i32,
    lines: *const u8,
    length: usize,
    longest_run: usize,
) -> Sent {
    sockets::send(socket, std::slice::from_raw_parts(lines, length), longest_run)
}
