//! BLEU over words, as sacrebleu computes it, and over characters, as NLTK does.

use std::borrow::Cow;
use std::ops::AddAssign;

use itertools::Itertools;

use super::is_space;
use super::ngrams::{Ngrams, Vocabulary};

const ORDER: usize = 4;

/// The counts behind a score. Those of several texts add up to the corpus's.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct BleuCounts {
    reference_length: usize,
    shared: [usize; ORDER],
    total: [usize; ORDER],
}

impl BleuCounts {
    /// With the `13a` tokenizer.
    pub fn of_words<'a>(text: &str, references: impl IntoIterator<Item = &'a str>) -> Self {
        let (text, mut vocabulary, mut ids) = (unescape(text), Vocabulary::new(), Vec::with_capacity(48));
        tokenize(&text, |token| ids.push(vocabulary.id(token)));
        let text = Ngrams::new(&ids);
        let ngrams = |reference| {
            ids.clear();
            tokenize(&unescape(reference), |token| ids.push(vocabulary.find(token)));
            Ngrams::new(&ids)
        };
        Self::new(&text, references.into_iter().map(ngrams))
    }

    pub fn of_characters<'a>(text: &str, references: impl IntoIterator<Item = &'a str>) -> Self {
        let ngrams = |text: &str| Ngrams::new(&text.chars().map(u32::from).collect_vec());
        Self::new(&ngrams(text), references.into_iter().map(ngrams))
    }

    fn new(text: &Ngrams<ORDER>, references: impl Iterator<Item = Ngrams<ORDER>>) -> Self {
        let mut lengths = Vec::new();
        let shared = text.shared_with_any(references.inspect(|reference| lengths.push(reference.count(1))));
        let closest = lengths.into_iter().min_by_key(|&length| (length.abs_diff(text.count(1)), length));
        Self {
            reference_length: closest.unwrap_or(0),
            shared,
            total: std::array::from_fn(|order| text.count(order + 1)),
        }
    }

    /// With exponential smoothing, over the orders that the text is long enough for.
    pub fn smoothed(&self) -> f64 {
        if self.shared[0] == 0 {
            return 0.0;
        }
        let orders = self.total.iter().take_while(|&&total| total > 0).count();
        let mut stand_in = 1.0;
        let precisions = self.shared.iter().zip(&self.total).take(orders).map(|(&shared, &total)| {
            if shared == 0 {
                stand_in /= 2.0;
            }
            (shared as f64).max(stand_in) / total as f64
        });
        let brevity = (1.0 - self.reference_length as f64 / self.total[0] as f64).exp().min(1.0);
        brevity * precisions.product::<f64>().powf(1.0 / orders as f64)
    }

    /// 0 when any order has no match.
    pub fn unsmoothed(&self) -> f64 {
        if self.shared.contains(&0) { 0.0 } else { self.smoothed() }
    }
}

impl AddAssign for BleuCounts {
    fn add_assign(&mut self, other: Self) {
        self.reference_length += other.reference_length;
        for order in 0..ORDER {
            self.shared[order] += other.shared[order];
            self.total[order] += other.total[order];
        }
    }
}

fn unescape(text: &str) -> Cow<'_, str> {
    const ESCAPES: [(&str, &str); 6] =
        [("<skipped>", ""), ("-\n", ""), ("&quot;", "\""), ("&amp;", "&"), ("&lt;", "<"), ("&gt;", ">")];
    let text = text.trim_end_matches(is_space);
    if memchr::memchr3(b'<', b'\n', b'&', text.as_bytes()).is_none() {
        return text.into();
    }
    ESCAPES.iter().fold(text.to_owned(), |text, (escape, plain)| text.replace(escape, plain)).into()
}

/// The four substitutions of `mteval-v13a.pl` in one pass.
fn tokenize<'a>(text: &'a str, mut token: impl FnMut(&'a str)) {
    let digit_at = |index: usize| text.as_bytes().get(index).is_some_and(u8::is_ascii_digit);
    let mut start = 0;
    // The script's matches don't overlap, so of several stops in a row it parts only every other from what precedes it.
    let mut last_parted_stop = None;
    for (index, letter) in text.char_indices() {
        if letter.is_ascii_alphanumeric() {
            continue;
        }
        let previous = index.wrapping_sub(1);
        let alone = match letter {
            '.' | ',' if !digit_at(previous) && last_parted_stop != Some(previous) => {
                last_parted_stop = Some(index);
                true
            }
            '.' | ',' => !digit_at(index + 1),
            '-' => digit_at(previous),
            '\'' => false,
            _ => letter.is_ascii_punctuation(),
        };
        if alone || is_space(letter) {
            if start < index {
                token(&text[start..index]);
            }
            start = index + letter.len_utf8();
            if alone {
                token(&text[index..start]);
            }
        }
    }
    if start < text.len() {
        token(&text[start..]);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::LazyLock;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use regex::Regex;

    use super::*;

    static SUBSTITUTIONS: LazyLock<[(Regex, &str); 4]> = LazyLock::new(|| {
        [
            (r"([\{-\~\[-\` -\&\(-\+\:-\@/])", " $1 "),
            (r"([^0-9])([\.,])", "$1 $2 "),
            (r"([\.,])([^0-9])", " $1 $2"),
            (r"([0-9])(-)", "$1 $2 "),
        ]
        .map(|(pattern, replacement)| (Regex::new(pattern).unwrap(), replacement))
    });

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1000, ..ProptestConfig::default() })]
        #[test]
        fn tokenizes_as_the_script_does(text in "[aя5.,' $\n-]{0,12}") {
            let spaced = SUBSTITUTIONS.iter().fold(format!(" {text} "), |text, (from, to)| from.replace_all(&text, *to).into());
            let mut tokens = Vec::new();
            tokenize(&text, |token| tokens.push(token));
            prop_assert_eq!(tokens, spaced.split_whitespace().collect_vec());
        }
    }
}
