//! A list of words to delete, matched in any inflected form.
//!
//! A stemmer is too coarse for a list of 100,000 words: some entry shares its stem with `как`, `есть` or `никому`.
//! So a word matches if it, or a dictionary form that its ending could come from, is listed.

use std::ops::Range;
use std::path::Path;

use evenkeel_common::table::Lines;
use evenkeel_common::text::{fold, words};
use evenkeel_common::{Check, Error, Result};
use evenkeel_language::Language;
use foldhash::HashSet;
use itertools::Itertools;

/// Inflected endings, and the endings of the dictionary forms that take them.
const INFLECTIONS: [(&str, &[&str]); 9] = [
    ("а у ом е ы и ов ам ами ах ем", &[""]),
    ("ы и е у ой ам ами ах", &["а"]),
    ("а у ом е", &["о"]),
    ("я ю ем и ей ям ями ях ью", &["ь"]),
    ("ая ое ые ого ому ым ом ой ую ых ыми ие им их ими", &["ый", "ий", "ой"]),
    ("л ла ли ло ет ешь ют", &["ть"]),
    ("s es", &[""]),
    ("ed ing", &["", "e"]),
    ("ies ied", &["y"]),
];
/// Shorter roots are shared by too many innocent words.
const SHORTEST_ROOT: usize = 3;

pub struct Vocabulary {
    /// Folded words, and phrases with one space between their words.
    entries: HashSet<String>,
    longest_phrase: usize,
}

impl Vocabulary {
    pub fn read(path: &Path) -> Result<Self> {
        let vocabulary = Lines::open(path)?.process_results(|lines| Self::new(lines))?;
        if vocabulary.entries.is_empty() {
            return Err(Error::Invalid(format!("{} has no words; put one on each line", path.display())));
        }
        Ok(vocabulary)
    }

    fn new(lines: impl Iterator<Item = String>) -> Self {
        let entries = lines.map(|line| words(&line).map(|word| fold(&line[word])).join(" "));
        let entries: HashSet<String> = entries.filter(|entry| !entry.is_empty()).collect();
        let longest_phrase = entries.iter().map(|entry| entry.split(' ').count()).max().unwrap_or(0);
        Self { entries, longest_phrase }
    }

    /// Where listed words and phrases stand, by their start. They may overlap.
    pub fn find(&self, text: &str, check: Check) -> Result<Vec<Range<usize>>> {
        let (ranges, forms): (Vec<_>, Vec<_>) = words(text).map(|word| (word.clone(), fold(&text[word]))).unzip();
        let longest_at = |start: usize| {
            let mut ends = (start + 1..=forms.len().min(start + self.longest_phrase)).rev();
            let end = ends.find(|end| self.has(&forms[start..*end].join(" ")))?;
            Some(ranges[start].start..ranges[end - 1].end)
        };
        (0..forms.len()).map(|start| check().map(|()| longest_at(start))).flatten_ok().collect()
    }

    fn has(&self, phrase: &str) -> bool {
        let inflected = |(endings, lemmas): &(&str, &[&str])| {
            let roots = endings.split(' ').filter_map(|ending| phrase.strip_suffix(ending));
            let mut roots = roots.filter(|root| root.chars().count() >= SHORTEST_ROOT);
            roots.any(|root| lemmas.iter().any(|ending| self.entries.contains(&format!("{root}{ending}"))))
        };
        // `какая` is a pronoun, whatever verb it may also be a form of.
        !Language::other().word_classes().is_pronoun(phrase)
            && (self.entries.contains(phrase) || INFLECTIONS.iter().any(inflected))
    }
}

#[cfg(test)]
mod tests {
    use evenkeel_common::NO_DEADLINE;

    use super::*;

    #[test]
    fn matches_forms_and_phrases_but_not_look_alikes() {
        let vocabulary =
            Vocabulary::new(["Дурак", "тупой", "кака", "jerk", "half wit", ""].map(str::to_owned).into_iter());
        let text = "Какой из тупых ДУРАКОВ как дуршлаг? Jerks, jerky half-wits";
        let found = vocabulary.find(text, NO_DEADLINE).unwrap().into_iter().map(|range| &text[range]).collect_vec();
        assert_eq!(found, ["тупых", "ДУРАКОВ", "Jerks", "half-wits"]);
    }
}
