//! Sentences, TAG blocks and the times that feeds state.

pub mod scanner;
pub mod sentence;
pub mod tags;
pub mod times;
