//! The parts of a long text that its rewrite changed. The judge learned from chat messages, and reads one part at a time.

use std::ops::Range;

use evenkeel_common::text::{sentences, words};
use itertools::Itertools;

use crate::detox::edit::{Edit, apply, diff};
use crate::detox::piece::MOST_WORDS;

/// Pairs of a part and its rewrite: at least one, and for a short text the whole.
pub(super) fn changed(source: &str, rewrite: &str) -> Vec<(String, String)> {
    let words = words(source).collect_vec();
    let edits = if words.len() > MOST_WORDS { diff(source, rewrite) } else { Vec::new() };
    if edits.is_empty() {
        return vec![(source.to_owned(), rewrite.to_owned())];
    }
    let sentences = sentences(source).collect_vec();
    let parts = edits.into_iter().map(|edit| (around(&edit, &sentences, &words), vec![edit]));
    let parts = parts.coalesce(|(a, mut edits), (b, more)| match b.start < a.end {
        true => {
            edits.extend(more);
            Ok((a.start.min(b.start)..a.end.max(b.end), edits))
        }
        false => Err(((a, edits), (b, more))),
    });
    let texts = |(part, edits): (Range<usize>, Vec<Edit>)| {
        let inside =
            |Edit { range, replacement }| Edit::new(range.start - part.start..range.end - part.start, replacement);
        let rewritten = apply(&source[part.clone()], &edits.into_iter().map(inside).collect_vec());
        (source[part].trim().to_owned(), rewritten.trim().to_owned())
    };
    parts.map(texts).collect()
}

/// The edit with the sentences of the words on either side of it, so that a deleted sentence is not judged against nothing.
fn around(Edit { range, .. }: &Edit, sentences: &[Range<usize>], words: &[Range<usize>]) -> Range<usize> {
    let before = words.partition_point(|word| word.end <= range.start).saturating_sub(1);
    let after = words.partition_point(|word| word.start < range.end).min(words.len() - 1);
    let sentence = |word: usize| &sentences[sentences.partition_point(|sentence| sentence.end <= words[word].start)];
    // A sentence may run on for pages.
    let floor = before.checked_sub(MOST_WORDS / 2).map_or(0, |word| words[word].start);
    let ceiling = words.get(after + MOST_WORDS / 2).map_or(usize::MAX, |word| word.end);
    sentence(before).start.max(floor).min(range.start)..sentence(after).end.min(ceiling).max(range.end)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn only_the_changed_sentences_of_a_long_text_are_judged() {
        let polite = "Thanks for the quick reply. ".repeat(9);
        let source = format!("{polite}My damn order is late. {polite}See you. You idiot!");
        let rewrite = format!("{polite}My order is late. {polite}See you.");
        let expected = [("My damn order is late.", "My order is late."), ("See you. You idiot!", "See you.")];
        assert_eq!(changed(&source, &rewrite), expected.map(|(a, b)| (a.to_owned(), b.to_owned())));
        assert_eq!(changed("a b. c d.", "a b. c."), [("a b. c d.".to_owned(), "a b. c.".to_owned())]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_new_word_escapes_the_judge(source in "((a|Я|7|🎉)( |\\. |\n|, )){60,120}", at in 0..120usize, cut in 0..60usize) {
            let [start, end] = [at, at + cut].map(|byte| source.floor_char_boundary(byte));
            let rewrite = format!("{} new {}", &source[..start], &source[end..]);
            prop_assert!(changed(&source, &rewrite).iter().any(|(_, part)| part.contains("new")));
        }
    }
}
