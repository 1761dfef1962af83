//! Metrics that count shared words and characters, on 0 to 1. Each equals the Python library that papers report it with.
//!
//! References are taken one at a time and nothing long follows the last, so a caller can stop the work between two.

mod bleu;
mod chrf;
mod ngrams;
mod porter;
mod rouge;

pub use bleu::BleuCounts;
pub use chrf::ChrfCounts;
pub use rouge::Rouge;

/// What Python's `str.split` splits at, which is four control characters more than Unicode's white space.
fn is_space(letter: char) -> bool {
    letter.is_whitespace() || ('\u{1c}'..='\u{1f}').contains(&letter)
}
