//! Cutting a long text's tokens into windows: at a sentence where one ends in time, else at a word, else anywhere.

use std::ops::Range;

use evenkeel_common::text;

use super::Token;

#[derive(Clone, Debug)]
pub struct Window {
    pub range: Range<usize>,
    pub tokens: Vec<Token>,
}

impl Window {
    pub fn ids(&self) -> impl Iterator<Item = u32> {
        self.tokens.iter().map(|token| token.id)
    }
}

pub fn cut(text: &str, tokens: &[Token], budget: usize) -> Vec<Window> {
    let budget = budget.max(1);
    let mut starts_sentence = vec![false; tokens.len() + 1];
    if tokens.len() > budget {
        for sentence in text::sentences(text) {
            starts_sentence[tokens.partition_point(|token| token.range.start < sentence.start)] = true;
        }
    }
    let (mut windows, mut first, mut start) = (Vec::new(), 0, 0);
    while tokens.len() - first > budget {
        let cuts = (first + 1..=first + budget).rev();
        let at_sentence = cuts.clone().find(|&cut| starts_sentence[cut]);
        let cut = at_sentence.or_else(|| cuts.clone().find(|&cut| tokens[cut].starts_word)).unwrap_or(first + budget);
        let end = tokens[cut].range.start.max(start);
        windows.push(Window { range: start..end, tokens: tokens[first..cut].to_vec() });
        (first, start) = (cut, end);
    }
    windows.push(Window { range: start..text.len(), tokens: tokens[first..].to_vec() });
    windows
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// A token for each character but a space.
    fn letters(text: &str) -> Vec<Token> {
        let token = |(at, letter): (usize, char)| Token {
            id: 0,
            range: at..at + letter.len_utf8(),
            starts_word: text[..at].ends_with(' '),
        };
        text.char_indices().filter(|(_, letter)| *letter != ' ').map(token).collect()
    }

    #[test]
    fn a_sentence_is_the_best_place_and_a_word_the_next() {
        let text = "Hi. So it goes on forevermore";
        let parts: Vec<&str> = cut(text, &letters(text), 8).into_iter().map(|window| &text[window.range]).collect();
        assert_eq!(parts, ["Hi. ", "So it goes ", "on ", "foreverm", "ore"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn windows_fit_and_lose_nothing(text in "[aЯ🚀 .\n]{0,60}", budget in 1..12usize) {
            let windows = cut(&text, &letters(&text), budget);
            prop_assert!(windows.iter().all(|window| window.tokens.len() <= budget));
            prop_assert_eq!(windows.iter().map(|window| &text[window.range.clone()]).collect::<String>(), text.clone());
            prop_assert_eq!(windows.into_iter().flat_map(|window| window.tokens).collect::<Vec<_>>(), letters(&text));
        }
    }
}
