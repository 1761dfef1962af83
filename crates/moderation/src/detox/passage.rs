//! A stretch of text as the words that can be edited, and what stands between them.

use std::ops::Range;

use evenkeel_common::text::{Script, words};
use evenkeel_common::{Check, NO_DEADLINE, Result};
use evenkeel_language::{Language, LanguageChoice, Letters, WordClasses, stem};
use itertools::Itertools;

use super::advice::Advice;
use super::mend::{SENTENCE_ENDS, is_soft, is_space};
use crate::toxicity::thresholds::{CERTAIN, SUSPECT};
use crate::toxicity::{Span, plain_spelling};

/// A part of a run-together word with this many letters may be a word of its own.
const SHORTEST_LOOSE_WORD: usize = 5;

/// What parts a word from the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Gap {
    /// Spaces, or a mark inside a word, such as a hyphen. One edit may reach across it.
    Space,
    /// A comma or a dash.
    Pause,
    /// The edge of the text or of a sentence, a line break, an emoji, a quotation mark.
    Stop,
}

impl Gap {
    /// `next` is the folded word after it.
    pub fn of(between: &str, next: &str) -> Self {
        let in_contraction =
            matches!(between, " '" | " ’") && matches!(next, "t" | "s" | "m" | "d" | "re" | "ve" | "ll");
        if between.chars().all(is_space) || matches!(between, "-" | "*" | "**" | "***") || in_contraction {
            Self::Space
        } else if between.chars().all(is_soft) {
            Self::Pause
        } else {
            Self::Stop
        }
    }
}

#[derive(Clone, Debug)]
pub struct Word {
    pub range: Range<usize>,
    /// In plain spelling and lower case.
    pub form: String,
    pub stem: String,
    /// How toxic the classifier finds it.
    pub score: f32,
    pub gap: Gap,
    /// No edit may touch it.
    pub locked: bool,
    pub advice: Option<Advice>,
}

impl Word {
    /// How likely it is to need an edit, by the classifier or by the edit tagger.
    pub fn suspicion(&self) -> f32 {
        self.advice.as_ref().map_or(0.0, Advice::edit).max(self.score)
    }
}

#[derive(Clone, Debug)]
pub struct Passage<'a> {
    pub text: &'a str,
    pub words: Vec<Word>,
    pub classes: WordClasses,
}

impl<'a> Passage<'a> {
    pub fn new(text: &'a str, scored: &[Span], language: Language, check: Check) -> Result<Self> {
        let mut previous_end = None;
        let as_written = scored.iter().cloned().coalesce(|first, second| match is_compound(text, &first, &second) {
            true => Ok(Span { range: first.range.start..second.range.end, score: first.score.max(second.score) }),
            false => Err((first, second)),
        });
        let words = as_written.map(|Span { range, score }| {
            let between = previous_end.replace(range.end).and_then(|end| text.get(end..range.start));
            let form = plain_spelling(&text[range.clone()], check)?.replace('’', "'");
            let gap = between.map_or(Gap::Stop, |between| Gap::of(between, &form));
            Ok(Word { range, stem: stem(&form), form, score, gap, locked: false, advice: None })
        });
        Ok(Self { text, words: words.collect::<Result<_>>()?, classes: language.word_classes() })
    }

    pub fn unscored(text: &'a str) -> Self {
        let words = words(text).map(|range| Span { range, score: 0.0 });
        Self::new(text, &words.collect_vec(), LanguageChoice::Auto.resolve(text), NO_DEADLINE)
            .expect("only the check can fail")
    }

    /// The indices of the words that overlap these bytes.
    pub fn within(&self, bytes: &Range<usize>) -> Range<usize> {
        let start = self.words.partition_point(|word| word.range.end <= bytes.start);
        start..self.words.partition_point(|word| word.range.start < bytes.end).max(start)
    }

    pub fn lock(&mut self, bytes: &Range<usize>) {
        let words = self.within(bytes);
        self.words[words].iter_mut().for_each(|word| word.locked = true);
    }

    /// The bytes of a run of words, which is not empty.
    pub fn bytes(&self, words: &Range<usize>) -> Range<usize> {
        self.words[words.start].range.start..self.words[words.end - 1].range.end
    }

    /// What stands before the word at `index`, which may be one past the last.
    pub fn gap(&self, index: usize) -> Gap {
        self.words.get(index).map_or(Gap::Stop, |word| word.gap)
    }

    /// Whether a sentence starts with the word at `index`. One past the last counts too.
    pub fn starts_sentence(&self, index: usize) -> bool {
        let Some([before, word]) = self.words.get(index.wrapping_sub(1)..=index) else { return true };
        let between = self.text.get(before.range.end..word.range.start).unwrap_or_default();
        between.contains(SENTENCE_ENDS) || between.contains('\n')
    }

    /// The word that runs on into the one at `index`, or nothing if punctuation stands there.
    pub fn word_before(&self, index: usize) -> &str {
        if self.gap(index) == Gap::Space { &self.words[index - 1].form } else { "" }
    }

    /// The word at `index`, or nothing if punctuation stands before it.
    pub fn word_after(&self, index: usize) -> &str {
        if self.gap(index) == Gap::Space { &self.words[index].form } else { "" }
    }

    /// Whether a cut before the word at `index` would part `don 't`.
    pub fn splits_word(&self, index: usize) -> bool {
        self.gap(index) == Gap::Space && self.text[..self.words[index].range.start].ends_with(['\'', '’'])
    }

    pub fn phrase(&self, words: Range<usize>) -> String {
        self.words[words].iter().map(|word| word.form.as_str()).collect::<Vec<_>>().join(" ")
    }
}

/// Whether two words that the classifier read apart must be edited as one, since half of `dumbhead` is no word. Russian
/// chat also just loses spaces, and then a long innocent word must not be removed with the abuse beside it.
fn is_compound(text: &str, first: &Span, second: &Span) -> bool {
    let [start, end] = [first, second].map(|part| &text[part.range.clone()]);
    let touch = first.range.end == second.range.start
        && start.ends_with(char::is_alphabetic)
        && end.starts_with(char::is_alphabetic);
    let stands_alone =
        |part: &str, score: f32| score < SUSPECT && Letters::count(part).of(Script::CYRILLIC) >= SHORTEST_LOOSE_WORD;
    // `о` and `е` join the parts of a true compound.
    let lost_a_space =
        (stands_alone(start, first.score) && second.score >= CERTAIN && !start.ends_with(['о', 'е', 'О', 'Е']))
            || (stands_alone(end, second.score) && first.score >= CERTAIN);
    touch && !lost_a_space
}

#[cfg(test)]
impl<'a> Passage<'a> {
    /// A passage in which just these words are toxic.
    pub fn flagging(text: &'a str, toxic: &[&str]) -> Self {
        let mut passage = Self::unscored(text);
        passage.words.iter_mut().filter(|word| toxic.contains(&word.form.as_str())).for_each(|word| word.score = 0.99);
        passage
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gaps_tell_spaces_from_pauses_and_stops() {
        let passage = Passage::flagging("well, half-baked plan 🎉 ok\nbye", &[]);
        let gaps: Vec<_> = passage.words.iter().map(|word| word.gap).collect();
        assert_eq!(gaps, [Gap::Stop, Gap::Pause, Gap::Space, Gap::Space, Gap::Stop, Gap::Stop]);
    }

    #[test]
    fn an_opening_quote_is_no_contraction() {
        let gaps = Passage::unscored("don 't say\u{a0}so 'now'").words.into_iter().map(|word| word.gap).collect_vec();
        assert_eq!(gaps, [Gap::Stop, Gap::Space, Gap::Space, Gap::Space, Gap::Stop]);
    }

    #[test]
    fn a_compound_that_was_read_in_parts_is_edited_whole() {
        let parts = [(0..4, 0.9), (4..8, 0.1), (9..13, 0.0)].map(|(range, score)| Span { range, score });
        let words = Passage::new("dumbhead here", &parts, Language::english(), NO_DEADLINE).unwrap().words;
        assert_eq!(words.into_iter().map(|word| (word.range, word.score)).collect_vec(), [(0..8, 0.9), (9..13, 0.0)]);
    }

    #[test]
    fn a_word_that_only_lost_its_space_is_not_edited_with_the_abuse() {
        let count = |start: &str, end: &str, scores: [f32; 2]| {
            let text = format!("{start}{end}");
            let parts = [0..start.len(), start.len()..text.len()].into_iter().zip(scores);
            let parts = parts.map(|(range, score)| Span { range, score }).collect_vec();
            Passage::new(&text, &parts, Language::english(), NO_DEADLINE).unwrap().words.len()
        };
        assert_eq!([count("гады", "потеряли", [0.99, 0.0]), count("делать", "блин", [0.0, 0.99])], [2, 2]);
        assert_eq!(count("кремле", "гады", [0.0, 0.99]), 1);
    }

    #[test]
    fn finds_the_words_that_a_range_touches() {
        let passage = Passage::flagging("one two three", &[]);
        assert_eq!(passage.within(&(5..9)), 1..3);
        assert!(passage.within(&(3..4)).is_empty());
    }
}
