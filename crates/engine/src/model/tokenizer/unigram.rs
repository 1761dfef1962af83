//! SentencePiece's unigram model: the most probable way to spell a word in known pieces.
//!
//! The tokenizers crate has one, but for XLM-R's 250,000 pieces its trie takes about 300 MB and a second to build.
//! A hash map gives the same tokens in a tenth of both.

use std::sync::Arc;

use foldhash::HashMap;
use tokenizers::Token;

/// How much less likely than any piece an unknown character is, as in SentencePiece.
const UNKNOWN_PENALTY: f64 = 10.0;

pub struct Unigram {
    pub pieces: Vec<Arc<str>>,
    pub ids: HashMap<Arc<str>, u32>,
    scores: Vec<f64>,
    longest: usize,
    unknown: u32,
    unknown_score: f64,
}

impl Unigram {
    pub fn new(vocabulary: impl IntoIterator<Item = (impl AsRef<str>, f64)>, unknown: u32) -> Self {
        let (pieces, scores): (Vec<Arc<str>>, Vec<f64>) =
            vocabulary.into_iter().map(|(piece, score)| (piece.as_ref().into(), score)).unzip();
        Self {
            ids: pieces.iter().cloned().zip(0..).collect(),
            longest: pieces.iter().map(|piece| piece.chars().count()).max().unwrap_or(1),
            unknown_score: scores.iter().copied().fold(f64::INFINITY, f64::min) - UNKNOWN_PENALTY,
            pieces,
            scores,
            unknown,
        }
    }

    pub fn tokenize(&self, word: &str) -> Vec<Token> {
        // For each end, the best spelling up to there: its score, and its last piece's start and id.
        let mut best = vec![(f64::NEG_INFINITY, 0, self.unknown); word.len() + 1];
        best[0].0 = 0.0;
        for (start, _) in word.char_indices() {
            for (taken, (at, character)) in word[start..].char_indices().take(self.longest).enumerate() {
                let end = start + at + character.len_utf8();
                let (id, score) = match self.ids.get(&word[start..end]) {
                    Some(&id) => (id, self.scores[id as usize]),
                    None if taken == 0 => (self.unknown, self.unknown_score),
                    None => continue,
                };
                if best[start].0 + score > best[end].0 {
                    best[end] = (best[start].0 + score, start, id);
                }
            }
        }
        let (mut tokens, mut end) = (Vec::new(), word.len());
        while end > 0 {
            let (_, mut start, id) = best[end];
            // A run of unknown characters is one token.
            while id == self.unknown && start > 0 && best[start].2 == self.unknown {
                start = best[start].1;
            }
            tokens.push(Token::new(id, word[start..end].to_owned(), (start, end)));
            end = start;
        }
        tokens.reverse();
        tokens
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::btree_map;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use tokenizers::Model;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn gives_the_librarys_tokens(pieces in btree_map("[abя]{1,4}", -8..-1i32, 0..20), word in "[abя🚀]{0,16}") {
            let pieces = pieces.into_iter().map(|(piece, score)| (piece, f64::from(score)));
            let vocabulary: Vec<(String, f64)> = [("<unk>".to_owned(), 0.0)].into_iter().chain(pieces).collect();
            let library = tokenizers::models::unigram::Unigram::from(vocabulary.clone(), Some(0), false).unwrap();
            prop_assert_eq!(Unigram::new(vocabulary, 0).tokenize(&word), library.tokenize(&word).unwrap());
        }
    }
}
