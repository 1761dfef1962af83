//! How much closer one edit brings a text to a person's rewrite of it.
//!
//! Like chrF it counts shared character n-grams, but it is a sum over edits, so a lattice can be searched by it.

use std::ops::Range;

use evenkeel_common::text::fold;
use foldhash::HashMap;

const ORDERS: usize = 6;

/// Letters that a rewrite has gained or lost.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Gain {
    /// Those that the person's rewrite has too, as a mean over the orders of n-grams.
    pub matched: f32,
    pub written: f32,
}

pub struct Target<'a> {
    source: &'a str,
    /// How many more of each n-gram the person's rewrite has than the source.
    wanted: HashMap<u64, i32>,
}

impl<'a> Target<'a> {
    pub fn new(source: &'a str, rewrite: &str) -> Self {
        let mut wanted = HashMap::default();
        add_ngrams(&mut wanted, &letters(rewrite), 1);
        add_ngrams(&mut wanted, &letters(source), -1);
        Self { source, wanted }
    }

    pub fn gain(&self, edit: &Difference) -> Gain {
        let matched = edit.ngrams.iter().map(|(ngram, added)| {
            let wanted = self.wanted.get(ngram).copied().unwrap_or(0);
            wanted.min(*added) - wanted.min(0)
        });
        Gain { matched: matched.sum::<i32>() as f32 / ORDERS as f32, written: edit.letters }
    }

    pub fn difference(&self, range: Range<usize>, replacement: &str) -> Difference {
        let (before, after) = (letters(&self.source[..range.start]), letters(&self.source[range.end..]));
        let (before, after) =
            (&before[before.len().saturating_sub(ORDERS - 1)..], &after[..after.len().min(ORDERS - 1)]);
        let (old, new) = (letters(&self.source[range]), letters(replacement));
        let mut ngrams = HashMap::default();
        add_ngrams(&mut ngrams, &[before, &new, after].concat(), 1);
        add_ngrams(&mut ngrams, &[before, &old, after].concat(), -1);
        ngrams.retain(|_, added| *added != 0);
        Difference { ngrams, letters: new.len() as f32 - old.len() as f32 }
    }
}

/// The n-grams that an edit adds and takes away.
pub struct Difference {
    ngrams: HashMap<u64, i32>,
    letters: f32,
}

fn letters(text: &str) -> Vec<char> {
    fold(text).chars().filter(|letter| letter.is_alphanumeric()).collect()
}

fn add_ngrams(counts: &mut HashMap<u64, i32>, letters: &[char], sign: i32) {
    for start in 0..letters.len() {
        let mut hash = 0u64;
        for letter in letters[start..].iter().take(ORDERS) {
            hash = hash.wrapping_mul(0x0100_0000_01b3).wrapping_add(u64::from(*letter));
            *counts.entry(hash).or_default() += sign;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_edit_that_a_person_made_gains_most() {
        let target = Target::new("put that crap away", "Put that stuff away.");
        let matched = |range, replacement| target.gain(&target.difference(range, replacement)).matched;
        assert!(matched(9..13, "stuff") > matched(9..13, "junk") + 5.0);
        assert!(matched(9..13, "") > matched(4..13, ""));
    }
}
