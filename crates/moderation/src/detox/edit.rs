//! Edits to a text.

use std::ops::Range;

use itertools::Itertools;
use similar::{Algorithm, DiffTag, capture_diff_slices};
use unicode_segmentation::UnicodeSegmentation;

/// Bytes of the original and what takes their place. A list of edits is in order and never overlaps.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub range: Range<usize>,
    pub replacement: String,
}

impl Edit {
    pub fn new(range: Range<usize>, replacement: impl Into<String>) -> Self {
        Self { range, replacement: replacement.into() }
    }

    /// The same edit in a text that has `offset` more bytes before it.
    pub fn shifted(self, offset: usize) -> Self {
        Self { range: self.range.start + offset..self.range.end + offset, ..self }
    }
}

pub fn apply(text: &str, edits: &[Edit]) -> String {
    let mut edited = String::with_capacity(text.len());
    let mut copied = 0;
    for edit in edits {
        edited.push_str(&text[copied..edit.range.start]);
        edited.push_str(&edit.replacement);
        copied = edit.range.end;
    }
    edited + &text[copied..]
}

/// Where a byte of the edited text came from.
#[derive(Debug, PartialEq, Eq)]
pub enum Origin {
    Original(usize),
    /// The index of the edit that put it there.
    Edit(usize),
}

pub fn origin(edits: &[Edit], byte: usize) -> Origin {
    let mut original = byte;
    for (index, edit) in edits.iter().enumerate() {
        if original < edit.range.start {
            break;
        }
        if original < edit.range.start + edit.replacement.len() {
            return Origin::Edit(index);
        }
        original = original + edit.range.len() - edit.replacement.len();
    }
    Origin::Original(original)
}

/// The edits, of whole words, that turn `text` into `rewrite`.
pub fn diff(text: &str, rewrite: &str) -> Vec<Edit> {
    let (old, new) = (text.split_word_bounds().collect_vec(), rewrite.split_word_bounds().collect_vec());
    let mut edits: Vec<Edit> = Vec::new();
    let mut start = 0;
    for operation in capture_diff_slices(Algorithm::Myers, &old, &new) {
        let (tag, from, to) = operation.as_tag_tuple();
        let end = start + old[from].iter().map(|piece| piece.len()).sum::<usize>();
        match edits.last_mut() {
            _ if tag == DiffTag::Equal => {}
            Some(last) if last.range.end == start => {
                last.range.end = end;
                last.replacement += &new[to].concat();
            }
            _ => edits.push(Edit::new(start..end, new[to].concat())),
        }
        start = end;
    }
    edits
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn traces_bytes_back_through_edits() {
        let edits = [Edit::new(0..5, ""), Edit::new(9..13, "ok")];
        assert_eq!(apply("damn the crap car", &edits), "the ok car");
        let origins = [0, 4, 7].map(|byte| origin(&edits, byte));
        assert_eq!(origins, [Origin::Original(5), Origin::Edit(1), Origin::Original(14)]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_diff_applied_gives_the_rewrite(text in "[abя🎉 ,\n]{0,24}", rewrite in "[abя🎉 ,\n]{0,24}") {
            prop_assert_eq!(apply(&text, &diff(&text, &rewrite)), rewrite);
        }
    }
}
