//! Aligning a toxic text with its neutral rewrite, word by word.

use std::ops::Range;

use evenkeel_common::text::{fold, words};
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::mend;

/// Longer replacements are paraphrases that fit only their own sentence.
pub const LONGEST_REPLACEMENT: usize = 3;
const LONGEST_REPLACED: usize = 6;

/// A run of whole words that the rewrite changed, in bytes. One side is empty for a deletion or an insertion.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub source: Range<usize>,
    pub rewrite: Range<usize>,
}

/// The changes in order. Case, ё and punctuation don't count.
pub fn changes(source: &str, rewrite: &str) -> Vec<Change> {
    let (source_words, source_keys) = keyed_words(source);
    let (rewrite_words, rewrite_keys) = keyed_words(rewrite);
    let mut runs: Vec<(Range<usize>, Range<usize>)> = Vec::new();
    for operation in capture_diff_slices(Algorithm::Myers, &source_keys, &rewrite_keys) {
        let (tag, old, new) = operation.as_tag_tuple();
        match runs.last_mut() {
            _ if tag == DiffTag::Equal => {}
            Some(run) if run.0.end == old.start && run.1.end == new.start => {
                (run.0.end, run.1.end) = (old.end, new.end)
            }
            _ => runs.push((old, new)),
        }
    }
    runs.into_iter()
        .map(|(old, new)| Change { source: bytes(&source_words, old), rewrite: bytes(&rewrite_words, new) })
        .collect()
}

impl Change {
    /// `don 't` written as `don't`.
    pub fn only_respells(&self, source: &str, rewrite: &str) -> bool {
        let letters = |text: &str| fold(text).replace(|mark: char| !mark.is_alphanumeric(), "");
        letters(&source[self.source.clone()]) == letters(&rewrite[self.rewrite.clone()])
    }
}

/// The rewrite's changes in lower case, if it only deletes words and replaces a few.
pub fn local_changes(source: &str, rewrite: &str) -> Option<Vec<mend::Change>> {
    let real = changes(source, rewrite).into_iter().filter(|change| !change.only_respells(source, rewrite));
    real.map(|change| {
        let (old, new) = (&source[change.source.clone()], &rewrite[change.rewrite]);
        let is_short = words(old).count() <= LONGEST_REPLACED && words(new).count() <= LONGEST_REPLACEMENT;
        (!old.is_empty() && (new.is_empty() || is_short)).then(|| mend::Change::new(change.source, &new.to_lowercase()))
    })
    .collect()
}

fn keyed_words(text: &str) -> (Vec<Range<usize>>, Vec<String>) {
    words(text).map(|word| (word.clone(), fold(&text[word]))).unzip()
}

/// An empty run stands at the end of the word before it.
fn bytes(words: &[Range<usize>], run: Range<usize>) -> Range<usize> {
    let end = run.end.checked_sub(1).map_or(0, |last| words[last].end);
    if run.is_empty() { end..end } else { words[run.start].start..end }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn changed<'a>(source: &'a str, rewrite: &'a str) -> Vec<(&'a str, &'a str)> {
        changes(source, rewrite).into_iter().map(|change| (&source[change.source], &rewrite[change.rewrite])).collect()
    }

    #[test]
    fn finds_deletions_replacements_and_insertions() {
        assert_eq!(changed("what the hell is this crap", "What is this stuff?"), [("the hell", ""), ("crap", "stuff")]);
        assert_eq!(changed("иди сюда", "пожалуйста, иди сюда"), [("", "пожалуйста")]);
    }

    #[test]
    fn case_and_punctuation_are_no_change() {
        assert_eq!(changed("еще раз,ок", "Ещё раз. Ок!"), []);
    }
}
