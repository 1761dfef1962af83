//! ROUGE's F-measure. On English it equals `rouge_score` with its stemmer, which drops the words of other scripts.

use std::ops::Range;

use evenkeel_common::text::Script;
use evenkeel_common::{Result, text};
use evenkeel_language::stem;
use itertools::Itertools;
use unicode_normalization::char::is_combining_mark;

use super::ngrams::{Ngrams, Vocabulary};
use super::porter;

/// A text and its references as stems, ready for each kind of ROUGE. A score is the best reference's.
#[derive(Default)]
pub struct Rouge {
    text: Vec<u32>,
    references: Vec<Vec<u32>>,
    distinct_words: usize,
}

impl Rouge {
    pub fn new<'a>(text: &str, references: impl IntoIterator<Item = &'a str>) -> Self {
        let (stems, mut vocabulary) = (Stems::new(text), Vocabulary::new());
        let text = stems.iter().map(|stem| vocabulary.id(stem)).collect();
        let ids = |reference| Stems::new(reference).iter().map(|stem| vocabulary.find(stem)).collect_vec();
        Self { text, references: references.into_iter().map(ids).collect(), distinct_words: vocabulary.size() + 1 }
    }

    /// ROUGE-N for an `order` of 1 to 3. An error of `check` stops it.
    pub fn ngrams(&self, order: usize, check: impl Fn() -> Result<()>) -> Result<f64> {
        let text = Ngrams::<3>::new(&self.text);
        self.best(|reference| {
            check()?;
            let reference = Ngrams::new(reference);
            Ok((text.shared(&reference, order), text.count(order) + reference.count(order)))
        })
    }

    /// ROUGE-L. An error of `check` stops it.
    pub fn subsequence(&self, check: impl Fn() -> Result<()>) -> Result<f64> {
        self.best(|reference| {
            let shared = longest_common_subsequence(&self.text, reference, self.distinct_words, &check)?;
            Ok((shared, self.text.len() + reference.len()))
        })
    }

    fn best(&self, shared_and_total: impl Fn(&[u32]) -> Result<(usize, usize)>) -> Result<f64> {
        let counts = self.references.iter().map(|reference| shared_and_total(reference));
        counts.map_ok(|(shared, total)| 2.0 * shared as f64 / total.max(1) as f64).fold_ok(0.0, f64::max)
    }
}

/// A text's stems in one buffer.
struct Stems {
    letters: String,
    ranges: Vec<Range<usize>>,
}

impl Stems {
    fn new(text: &str) -> Self {
        let mut stems = Self { letters: String::with_capacity(text.len()), ranges: Vec::with_capacity(text.len() / 4) };
        let mut word = String::with_capacity(32);
        for letter in text.chars() {
            if letter.is_ascii_alphanumeric() {
                word.push(letter.to_ascii_lowercase());
            } else if letter.is_ascii() {
                stems.push(&mut word);
            } else if matches!(letter, '\u{3041}'..='\u{30fa}' | '\u{3400}'..='\u{9fff}') {
                // Chinese and Japanese have no spaces, so each character counts as a word.
                stems.push(&mut word);
                stems.push(&mut letter.to_string());
            } else if letter.is_alphanumeric() || (is_combining_mark(letter) && !word.is_empty()) {
                word.push(letter);
            } else {
                stems.push(&mut word);
            }
        }
        stems.push(&mut word);
        stems
    }

    /// Leaves `word` empty.
    fn push(&mut self, word: &mut String) {
        let start = self.letters.len();
        if word.is_empty() {
            return;
        } else if word.is_ascii() {
            if word.len() > 3 {
                porter::stem(word);
            }
            self.letters.push_str(word);
        } else if word.chars().nth(3).is_some() && word.starts_with(|first| Script::of(first) == Some(Script::CYRILLIC))
        {
            self.letters.push_str(&stem(word));
        } else {
            self.letters.push_str(&text::fold(word));
        }
        self.ranges.push(start..self.letters.len());
        word.clear();
    }

    fn iter(&self) -> impl Iterator<Item = &str> {
        self.ranges.iter().map(|range| &self.letters[range.clone()])
    }
}

/// The bit-parallel method of Crochemore and others (2001), 64 columns at a time so that memory stays linear.
fn longest_common_subsequence(
    rows: &[u32],
    columns: &[u32],
    distinct: usize,
    check: impl Fn() -> Result<()>,
) -> Result<usize> {
    let mut places = vec![0u64; distinct];
    let mut carries = vec![false; rows.len()];
    let mut length = 0;
    for block in columns.chunks(64) {
        check()?;
        block.iter().enumerate().for_each(|(bit, &word)| places[word as usize] |= 1 << bit);
        let mut unmatched = u64::MAX;
        for (&word, carry) in rows.iter().zip(&mut carries) {
            let matches = places[word as usize];
            let sum;
            (sum, *carry) = unmatched.carrying_add(unmatched & matches, *carry);
            unmatched = sum | unmatched & !matches;
        }
        length += unmatched.count_zeros() as usize;
        block.iter().for_each(|&word| places[word as usize] = 0);
    }
    Ok(length)
}

#[cfg(test)]
mod tests {
    use evenkeel_common::Error;
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 40, ..ProptestConfig::default() })]
        #[test]
        fn the_subsequence_equals_the_textbook_one(rows in vec(0u32..9, 0..150), columns in vec(0u32..9, 0..150)) {
            let mut table = vec![vec![0; columns.len() + 1]; rows.len() + 1];
            for (i, j) in (0..rows.len()).cartesian_product(0..columns.len()) {
                table[i + 1][j + 1] = table[i][j + 1].max(table[i + 1][j]).max(table[i][j] + usize::from(rows[i] == columns[j]));
            }
            prop_assert_eq!(longest_common_subsequence(&rows, &columns, 9, || Ok(())).unwrap(), table[rows.len()][columns.len()]);
        }
    }

    #[test]
    fn words_of_every_script_count() {
        assert_eq!(Rouge::new("Тёплые окна", ["теплое окно"]).ngrams(2, || Ok(())).unwrap(), 1.0);
        assert_eq!(Rouge::new("我爱猫咪", ["我爱小狗"]).ngrams(1, || Ok(())).unwrap(), 0.5);
        assert_eq!(Rouge::new("Καλή μέρα ❤️", ["καλή μέρα"]).subsequence(|| Ok(())).unwrap(), 1.0);
    }

    #[test]
    fn a_subsequence_can_be_stopped_within_one_reference() {
        let (text, checks) = ("word ".repeat(200), std::cell::Cell::new(0));
        let check = || if checks.replace(checks.get() + 1) < 2 { Ok(()) } else { Err(Error::Cancelled) };
        assert!(matches!(Rouge::new(&text, [&*text]).subsequence(check), Err(Error::Cancelled)));
    }
}
