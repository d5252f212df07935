//! Frames in, and messages out. Nothing here does I/O or reads a clock.
//!
//! Every table is a tree, or hashes with SipHash under a random key, so that chosen input cannot
//! make it slow.

pub mod assembler;
pub mod deduplicator;
pub mod encoder;
pub mod engine;
pub mod frame_reader;
pub mod groups;
pub mod guarded_assembler;
pub mod pass_through;
pub mod peer_history;
pub mod plan;
pub mod repeats;
pub mod result;
