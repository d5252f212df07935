//! Reads and writes many datagrams in one system call. The structures are those of Linux.

use std::ffi::c_void;
use std::mem::size_of;
use std::ptr::null_mut;

const MAX_DATAGRAM: usize = 65535;
/// The size of `sockaddr_in6`. A shorter address is padded with zeros.
const ADDRESS_SIZE: usize = 28;
/// With the most segments that the kernel takes, this keeps a run within one UDP packet's size.
const MAX_SEGMENT: usize = 1000;
const MAX_CALLS: usize = 1024;
const MSG_DONTWAIT: i32 = 0x40;
const SOL_UDP: i32 = 17;
const UDP_SEGMENT: i32 = 103;

#[repr(C)]
struct IoVec {
    start: *mut u8,
    length: usize,
}

#[repr(C)]
struct MsgHdr {
    address: *mut u8,
    address_length: u32,
    data: *mut IoVec,
    data_count: usize,
    control: *mut SegmentSize,
    control_length: usize,
    flags: i32,
}

#[repr(C)]
struct MMsgHdr {
    header: MsgHdr,
    length: u32,
}

#[repr(C)]
struct SegmentSize {
    length: usize,
    level: i32,
    kind: i32,
    size: u16,
}

extern "C" {
    fn recvmmsg(fd: i32, calls: *mut MMsgHdr, count: u32, flags: i32, timeout: *mut c_void) -> i32;
    fn sendmmsg(fd: i32, calls: *mut MMsgHdr, count: u32, flags: i32) -> i32;
}

fn call_for(data: &mut IoVec) -> MMsgHdr {
    let header = MsgHdr {
        address: null_mut(),
        address_length: 0,
        data,
        data_count: 1,
        control: null_mut(),
        control_length: 0,
        flags: 0,
    };
    MMsgHdr { header, length: 0 }
}

/// Room for one batch. Only the pages that a datagram has touched take up memory.
pub struct Receiver {
    buffers: Vec<u8>,
    addresses: Vec<[u8; ADDRESS_SIZE]>,
    reply: Vec<u8>,
}

impl Receiver {
    pub fn new(capacity: usize) -> Receiver {
        Receiver {
            buffers: vec![0; capacity * MAX_DATAGRAM],
            addresses: vec![[0; ADDRESS_SIZE]; capacity],
            reply: Vec::new(),
        }
    }

    /// The datagrams that are waiting, in the form that `native/sockets.py` describes.
    pub fn receive(&mut self, socket: i32) -> &[u8] {
        let lengths = self.fill(socket);
        let datagrams = self.buffers.chunks(MAX_DATAGRAM).zip(&lengths);
        let (mut senders, mut are_whole_lines) = (Vec::new(), true);
        self.reply.clear();
        for ((buffer, &length), address) in datagrams.zip(&self.addresses) {
            let datagram = &buffer[..length];
            let sender = senders.iter().position(|known| *known == address).unwrap_or_else(|| {
                senders.push(address);
                senders.len() - 1
            });
            are_whole_lines &= datagram.ends_with(b"\n") && !datagram.starts_with(b"$");
            self.reply.extend((sender as u32).to_le_bytes());
            self.reply.extend((length as u32).to_le_bytes());
            self.reply.extend(datagram);
        }
        self.reply.extend(senders.iter().copied().flatten());
        for number in [lengths.len(), lengths.iter().sum(), senders.len(), are_whole_lines.into()] {
            self.reply.extend((number as u32).to_le_bytes());
        }
        &self.reply
    }

    fn fill(&mut self, socket: i32) -> Vec<usize> {
        let buffers = self.buffers.chunks_mut(MAX_DATAGRAM);
        let mut data: Vec<_> =
            buffers.map(|each| IoVec { start: each.as_mut_ptr(), length: each.len() }).collect();
        let mut calls: Vec<_> = data.iter_mut().map(call_for).collect();
        for (call, address) in calls.iter_mut().zip(&mut self.addresses) {
            address.fill(0);
            call.header.address = address.as_mut_ptr();
            call.header.address_length = ADDRESS_SIZE as u32;
        }
        // SAFETY: Each call points to a buffer and an address of its own, with their true sizes.
        let count = unsafe {
            recvmmsg(socket, calls.as_mut_ptr(), calls.len() as u32, MSG_DONTWAIT, null_mut())
        };
        calls[..count.max(0) as usize].iter().map(|call| call.length as usize).collect()
    }
}

/// How much has left, and the `errno` that stopped the rest, or 0 if the kernel gave none.
#[repr(C)]
#[derive(Default)]
pub struct Sent {
    lines: usize,
    bytes: usize,
    error: i32,
}

/// Lines of one length, which the kernel cuts apart.
struct Run {
    start: usize,
    length: usize,
    lines: usize,
    line_length: usize,
}

fn runs_of(lines: &[u8], longest_run: usize) -> Vec<Run> {
    let (mut runs, mut start) = (Vec::<Run>::new(), 0);
    for length in lines.split_inclusive(|&byte| byte == b'\n').map(<[u8]>::len) {
        match runs.last_mut() {
            Some(run)
                if run.lines < longest_run
                    && run.line_length == length
                    && length <= MAX_SEGMENT =>
            {
                run.length += length;
                run.lines += 1;
            }
            _ => runs.push(Run { start, length, lines: 1, line_length: length }),
        }
        start += length;
    }
    runs
}

/// Sends each line as a datagram on a connected socket, and stops at the first that fails.
pub fn send(socket: i32, lines: &[u8], longest_run: usize) -> Sent {
    let mut sent = Sent::default();
    for runs in runs_of(lines, longest_run).chunks(MAX_CALLS) {
        let count = send_runs(socket, lines, runs).unwrap_or_else(|error| {
            sent.error = error.raw_os_error().unwrap_or(0);
            0
        });
        for run in &runs[..count] {
            sent.lines += run.lines;
            sent.bytes += run.length;
        }
        if count < runs.len() {
            break;
        }
    }
    sent
}

fn send_runs(socket: i32, lines: &[u8], runs: &[Run]) -> std::io::Result<usize> {
    let mut parts: Vec<_> = runs
        .iter()
        .map(|run| {
            let start = lines[run.start..][..run.length].as_ptr() as *mut u8;
            let length = size_of::<usize>() + 2 * size_of::<i32>() + size_of::<u16>();
            let size = run.line_length as u16;
            let segments = SegmentSize { length, level: SOL_UDP, kind: UDP_SEGMENT, size };
            (IoVec { start, length: run.length }, Some(segments).filter(|_| run.lines > 1))
        })
        .collect();
    let mut calls = Vec::with_capacity(runs.len());
    for (data, segments) in &mut parts {
        let mut call = call_for(data);
        if let Some(segments) = segments {
            call.header.control = segments;
            call.header.control_length = size_of::<SegmentSize>();
        }
        calls.push(call);
    }
    // SAFETY: Each call points into `parts` and `lines`, which the kernel only reads.
    let count = unsafe { sendmmsg(socket, calls.as_mut_ptr(), calls.len() as u32, MSG_DONTWAIT) };
    usize::try_from(count).map_err(|_| std::io::Error::last_os_error())
}
