//! Aligning a toxic text with its neutral rewrite, word by word.

use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::text::{fold, words};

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
