//! Cutting a text into words and sentences, and folding its case.

use std::ops::Range;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use unicode_normalization::UnicodeNormalization;
use unicode_script::{Script, UnicodeScript};
use unicode_segmentation::UnicodeSegmentation;

/// A gap between words of more bytes than this ends a sentence, whatever is in it.
const LONG_GAP: usize = 100;

const SPACELESS: [Script; 7] =
    [Script::Han, Script::Hiragana, Script::Katakana, Script::Thai, Script::Lao, Script::Khmer, Script::Myanmar];
/// Hiragana and Katakana share it, so it has neither script.
const LONG_VOWEL_MARK: char = 'ー';

static WORD: LazyLock<Regex> = LazyLock::new(|| {
    // `Alphabetic` has the circled and boxed letters, which `L` lacks.
    let scripts = SPACELESS.iter().map(|script| format!(r"\p{{{}}}", script.full_name())).join("");
    let spaceless = format!(r"[\p{{Alphabetic}}&&[{scripts}{LONG_VOWEL_MARK}]--\p{{M}}]");
    let letter = format!(r"[\p{{Alphabetic}}--\p{{M}}--{spaceless}]");
    let rest = format!(r"[{letter}\p{{M}}\p{{N}}]*");
    let pattern = format!(r"{spaceless}\p{{M}}*|[{letter}\p{{N}}]{rest}(?:['’]{letter}{rest})*");
    Regex::new(&pattern).expect("the pattern is valid")
});

/// Runs of letters and digits, with apostrophes inside. Unlike Unicode's word rules, this parts `был.ты`, as chat needs.
/// In a script that has no spaces, each letter is a word.
pub fn words(text: &str) -> impl Iterator<Item = Range<usize>> + '_ {
    WORD.find_iter(text).map(|word| word.range())
}

/// Whether the character is of a script that puts no spaces between words.
pub fn is_spaceless(character: char) -> bool {
    character >= '\u{e00}' && (character == LONG_VOWEL_MARK || SPACELESS.contains(&character.script()))
}

/// Sentences with the space that follows each, so that together they cover the text.
pub fn sentences(text: &str) -> impl Iterator<Item = Range<usize>> + '_ {
    let (mut edges, mut from) = (vec![0], 0);
    // `unicode_segmentation` takes quadratic time over the spaces and brackets after a full stop, so it sees no long gap.
    for gap in long_gaps(text).chain(std::iter::once(text.len()..text.len())) {
        edges.extend(text[from..gap.start].split_sentence_bound_indices().map(|(start, _)| from + start));
        from = gap.end;
    }
    edges.push(text.len());
    edges.into_iter().dedup().tuple_windows::<(usize, usize)>().map(|(start, end)| start..end)
}

fn long_gaps(text: &str) -> impl Iterator<Item = Range<usize>> + '_ {
    // The half-width sound marks are the only letters that the rules for sentences pass over.
    let letters = words(text).filter(move |word| !text[word.start..].starts_with(['\u{ff9e}', '\u{ff9f}']));
    let edges = std::iter::once(0).chain(letters.flat_map(|word| [word.start, word.end])).chain([text.len()]);
    edges.tuples::<(usize, usize)>().filter(|&(start, end)| end - start > LONG_GAP).map(|(start, end)| start..end)
}

/// Lower case and composed, with ё as е.
pub fn fold(text: &str) -> String {
    text.nfc().flat_map(char::to_lowercase).map(|letter| if letter == 'ё' { 'е' } else { letter }).collect()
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
    fn styled_letters_make_words_and_a_lone_mark_does_not() {
        let text = "ⓨⓞⓤ 🅱🅰🅳 𝐝𝐚𝐲 ❤\u{fe0f} नमस्ते";
        assert_eq!(words(text).map(|word| &text[word]).collect_vec(), ["ⓨⓞⓤ", "🅱🅰🅳", "𝐝𝐚𝐲", "नमस्ते"]);
    }

    #[test]
    fn in_a_script_with_no_spaces_each_letter_is_a_word() {
        let text = "買うiPhoneケー2、안녕";
        assert_eq!(words(text).map(|word| &text[word]).collect_vec(), ["買", "う", "iPhone", "ケ", "ー", "2", "안녕"]);
    }

    #[test]
    fn sentences_cover_the_text() {
        let text = "One. Two?\nthree";
        assert_eq!(sentences(text).map(|part| &text[part]).collect::<Vec<_>>(), ["One. ", "Two?\n", "three"]);
    }

    #[test]
    fn a_long_gap_after_a_full_stop_takes_linear_time() {
        for filler in [" ", ")", " \u{ff9e}"] {
            let gap = filler.repeat(200_000);
            let (first, second) = (format!("One.{gap} "), format!("Two.{gap}"));
            let text = format!("{first}{second}");
            assert_eq!(sentences(&text).map(|part| part.len()).collect_vec(), [first.len(), second.len()]);
        }
        assert_eq!(sentences(&format!("{}One", " ".repeat(200))).collect_vec(), [0..200, 200..203]);
        assert_eq!(sentences("").count(), 0);
    }
}
