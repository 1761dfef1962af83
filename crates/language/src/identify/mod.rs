//! Telling languages apart: by script, and within a script by a fastText classifier.

mod choice;
mod letters;
pub mod train;

use std::iter::repeat_n;
use std::sync::LazyLock;

use evenkeel_common::text::{Script, fold, is_spaceless, words};
use fasttext::FastText;
use itertools::Itertools;

pub use self::choice::LanguageChoice;
pub use self::letters::Letters;
use crate::Language;

const LABEL_PREFIX: &str = "__label__";
const GUESSES: usize = 4;
/// fastText averages its evidence, so one word convinces it as much as a page. A text of fewer letters counts for less.
const CONVINCING_LETTERS: f32 = 20.0;
/// Before any evidence, the default language of a script is this many times as likely as another.
const ODDS_OF_DEFAULT: f32 = 4.0;
const SURE: f32 = 0.9;

struct Classifier {
    model: FastText,
    codes: Vec<String>,
}

static CLASSIFIER: LazyLock<Classifier> = LazyLock::new(|| {
    let mut file: &[u8] = include_bytes!("../../../../models/identifier/identifier.ftz");
    let model = FastText::load(&mut file).expect("the built-in identifier is valid");
    Classifier { codes: model.get_labels().0.iter().map(|label| code_of(label).to_owned()).collect(), model }
});

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Identified {
    /// The best guess.
    pub language: Language,
    pub sure: bool,
    /// The default language of the text's main script.
    pub by_script: Language,
}

impl Identified {
    pub fn or_default(self) -> Language {
        if self.sure { self.language } else { self.by_script }
    }
}

pub fn identify(text: &str) -> Identified {
    let (by_script, sample) = sample(text);
    let Classifier { model, codes } = &*CLASSIFIER;
    if !codes.iter().any(|code| code == by_script.code()) {
        return Identified { language: by_script, sure: true, by_script };
    }
    let evidence = (by_script.letter_weight() * sample.chars().filter(|&letter| letter != ' ').count()) as f32;
    let weight = (evidence / CONVINCING_LETTERS).min(1.0);
    let guesses = model.predict(&sample, GUESSES, 0.0).into_iter().filter_map(|guess| {
        let language = code_of(&guess.label).parse().unwrap_or_else(|_| Language::other());
        let prior = if language == by_script { ODDS_OF_DEFAULT } else { 1.0 };
        can_be_written_as(language, by_script).then(|| (language, prior * guess.prob.powf(weight)))
    });
    let guesses = guesses.collect_vec();
    let total: f32 = guesses.iter().map(|(_, odds)| odds).sum();
    let (language, odds) = guesses.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or((by_script, 0.0));
    Identified { language, sure: odds > SURE * total, by_script }
}

/// The code of the language that a text is surely in, even of one that has no pack.
pub fn sure_code(text: &str) -> Option<&'static str> {
    let (by_script, sample) = sample(text);
    let Classifier { model, codes } = &*CLASSIFIER;
    let known = |code: &str| codes.iter().map(String::as_str).find(|known| *known == code);
    known(by_script.code())?;
    known(code_of(&model.predict(&sample, 1, SURE).first()?.label))
}

/// Any language may be typed in Latin letters.
fn can_be_written_as(language: Language, by_script: Language) -> bool {
    let shares_script = by_script.scripts().iter().any(|&script| language.is_written_in(script));
    shares_script || by_script.is_written_in(Script::LATIN) || language.scripts().is_empty()
}

fn code_of(label: &str) -> &str {
    label.trim_start_matches(LABEL_PREFIX)
}

/// The language of the text's main script, and the folded words in that script, without mentions, links or codes.
fn sample(text: &str) -> (Language, String) {
    let by_script = Letters::count(text).language();
    let mut sample = String::with_capacity(text.len());
    for chunk in text.split_whitespace().filter(|chunk| !chunk.starts_with('@') && !chunk.contains("://")) {
        for word in words(chunk).map(|word| &chunk[word]).filter(|word| !word.contains(char::is_numeric)) {
            if word.chars().find_map(Script::of).is_some_and(|script| by_script.is_written_in(script)) {
                sample.extend((!word.starts_with(is_spaceless)).then_some(' '));
                let folded = fold(word).replace('’', "'");
                // A stretched letter would outweigh the rest of a short text.
                sample.extend(
                    folded.chars().dedup_with_count().flat_map(|(count, letter)| repeat_n(letter, count.min(2))),
                );
            }
        }
    }
    (by_script, sample)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sentence_is_surely_in_its_language() {
        for (text, code) in [
            ("where did you leave the car keys", "en"),
            ("dónde dejaste las llaves del coche", "es"),
            ("var har du lagt bilnycklarna någonstans", "sv"),
            ("gaadi ki chabi kahan rakhi hai tumne", "hi"),
            ("куда ты положил ключи от машины", "ru"),
            ("kuda ty polozhil klyuchi ot mashiny", "ru"),
            ("куди ти поклав ключі від машини", "uk"),
            ("你把车钥匙放在哪里了", "zh"),
            ("車の鍵はどこに置いたの", "ja"),
            ("mihin sinä jätit auton avaimet", "other"),
            ("πού άφησες τα κλειδιά", "other"),
        ] {
            let found = identify(text);
            assert_eq!((found.language.code(), found.sure), (code, true), "{text}");
        }
    }

    #[test]
    fn with_too_little_to_go_by_it_is_not_sure() {
        for text in ["", "42 :)", "taxi", "@dónde_estás_ahora ok"] {
            assert_eq!(identify(text).or_default(), Language::english(), "{text}");
        }
        assert!(!identify("taxi").sure);
    }
}
