//! Folding a word's forms together.

use evenkeel_common::text::fold;
use rust_stemmers::{Algorithm, Stemmer};

use super::{Language, Letters};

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
    fn forms_of_a_word_share_a_stem() {
        assert_eq!(stem("Ёжики"), stem("ежиков"));
        assert_eq!(stem("Trains"), stem("train"));
    }
}
