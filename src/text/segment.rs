//! Cutting a text into words and sentences, and folding a word's forms together.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_segmentation::UnicodeSegmentation;

use super::{Language, Letters};

static WORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"[\p{L}\p{N}][\p{L}\p{M}\p{N}]*(?:['’]\p{L}[\p{L}\p{M}]*)*").expect("the pattern is valid")
});

/// Runs of letters and digits, with apostrophes inside. Unlike Unicode's word rules, this parts `был.ты`, as chat needs.
pub fn words(text: &str) -> impl Iterator<Item = Range<usize>> + '_ {
    WORD.find_iter(text).map(|word| word.range())
}

/// Sentences with the space that follows each, so that together they cover the text.
pub fn sentences(text: &str) -> impl Iterator<Item = Range<usize>> + '_ {
    text.split_sentence_bound_indices().map(|(start, sentence)| start..start + sentence.len())
}

/// Lower case and composed, with ё as е.
pub fn fold(text: &str) -> String {
    text.nfc().flat_map(char::to_lowercase).map(|letter| if letter == 'ё' { 'е' } else { letter }).collect()
}

/// The Snowball stem of the folded word, in the language of its script.
pub fn stem(word: &str) -> String {
    let algorithm = match Letters::count(word).language() {
        Language::Ru => Algorithm::Russian,
        Language::En | Language::Other => Algorithm::English,
    };
    Stemmer::create(algorithm).stem(&fold(word)).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_end_at_punctuation_and_emoji() {
        let text = "🚀don't там был.ты 9:15";
        assert_eq!(words(text).map(|word| &text[word]).collect::<Vec<_>>(), ["don't", "там", "был", "ты", "9", "15"]);
    }

    #[test]
    fn sentences_cover_the_text() {
        let text = "One. Two?\nthree";
        assert_eq!(sentences(text).map(|part| &text[part]).collect::<Vec<_>>(), ["One. ", "Two?\n", "three"]);
    }

    #[test]
    fn forms_of_a_word_share_a_stem() {
        assert_eq!(stem("Ёжики"), stem("ежиков"));
        assert_eq!(stem("Trains"), stem("train"));
    }
}
