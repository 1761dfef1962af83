//! Logs in JSON.

mod blocks;
mod keys;
mod lists;
mod scanner;
mod turns;

pub use blocks::{BLOCK_BYTES, Blocks, Shape, for_each_object};
pub use lists::ListReader;
pub use scanner::digit_count;
pub use turns::parse;
