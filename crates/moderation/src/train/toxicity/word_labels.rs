//! Labels for words and for obscenity, worked out from pairs and a word list.

use std::ops::Range;

use evenkeel_common::stats::sigmoid;
use evenkeel_common::text::{fold, words};
use evenkeel_language::stem;
use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::tables::Text;
use crate::detox::align::changes;
use crate::toxicity::ngrams::Ngrams;

/// The n-grams' opinion of a word counts as this many sightings of it.
const PRIOR_SIGHTINGS: f32 = 2.0;
const TOXIC_IF_CHANGED: f32 = 0.62;
const TOXIC_EVEN_IF_KEPT: f32 = 0.85;

/// Gives the toxic side of each pair its spans. People also mend spelling and reword freely, so a changed word counts
/// only if it is changed nearly wherever it stands.
pub fn tag_pairs(texts: &mut [&mut Text], ngrams: &Ngrams) {
    let changed = texts.iter().map(|text| changed_words(text)).collect_vec();
    let mut tallies: HashMap<String, (f32, f32)> = HashMap::default();
    for (text, words) in texts.iter().zip(&changed) {
        for (word, share) in words {
            let (changes, sightings) = tallies.entry(stem(&text.text[word.clone()])).or_default();
            (*changes, *sightings) = (*changes + share, *sightings + 1.0);
        }
    }
    for (text, words) in texts.iter_mut().zip(changed).filter(|(text, _)| !text.rewrites.is_empty()) {
        let is_toxic = |(word, share): &(Range<usize>, f32)| {
            let word = &text.text[word.clone()];
            let (changes, sightings) = tallies[&stem(word)];
            let prior = sigmoid(ngrams.score(&fold(word)));
            let rate = (changes + PRIOR_SIGHTINGS * prior) / (sightings + PRIOR_SIGHTINGS);
            rate >= if *share >= 0.5 { TOXIC_IF_CHANGED } else { TOXIC_EVEN_IF_KEPT }
        };
        let spans = words.into_iter().filter(is_toxic).map(|(word, _)| word).collect_vec();
        text.spans = (!spans.is_empty()).then_some(spans);
    }
}

/// Each word of a pair's toxic side, with the share of the rewrites that changed it.
fn changed_words(text: &Text) -> Vec<(Range<usize>, f32)> {
    if text.rewrites.is_empty() {
        return Vec::new();
    }
    let all = text.rewrites.iter().flat_map(|rewrite| changes(&text.text, rewrite)).collect_vec();
    let share = |word: &Range<usize>| {
        all.iter().filter(|change| change.source.contains(&word.start)).count() as f32 / text.rewrites.len() as f32
    };
    words(&text.text).map(|word| (word.clone(), share(&word))).collect()
}

/// The words of a list that the tables bear out: such lists hold innocent words too.
pub struct Obscenities(HashSet<String>);

impl Obscenities {
    pub fn new<'a>(list: &[String], texts: impl Iterator<Item = &'a Text>) -> Self {
        let mut balance: HashMap<String, i32> = list.iter().map(|word| (fold(word.trim()), 0)).collect();
        for text in texts {
            for word in words(&text.text) {
                balance
                    .entry(fold(&text.text[word]))
                    .and_modify(|balance| *balance += if text.is_toxic() { 1 } else { -3 });
            }
        }
        Self(balance.into_iter().filter(|&(_, balance)| balance > 0).map(|(word, _)| word).collect())
    }

    fn find(&self, text: &str) -> Vec<Range<usize>> {
        words(text).filter(|word| self.0.contains(&fold(&text[word.clone()]))).collect()
    }

    /// Says of a toxic text whether it is obscene, unless its table already says that it is.
    pub fn label(&self, text: &mut Text) {
        if text.is_toxic() {
            let found = f32::from(!self.find(&text.text).is_empty());
            text.kinds.entry("obscene".to_owned()).and_modify(|known| *known = known.max(found)).or_insert(found);
        }
    }

    /// The text as a word filter leaves it, if it is then still toxic: other toxic words remain, or it is a threat.
    pub fn half_cleaned(&self, text: &Text) -> Option<Text> {
        let obscene = self.find(&text.text);
        let left = text
            .spans
            .iter()
            .flatten()
            .filter(|span| !obscene.iter().any(|word| word.start < span.end && span.start < word.end));
        let shifted = |span: &Range<usize>| {
            let removed: usize = obscene.iter().filter(|word| word.end <= span.start).map(Range::len).sum();
            span.start - removed..span.end - removed
        };
        let spans = left.map(shifted).collect_vec();
        if obscene.is_empty() || (spans.is_empty() && text.kinds.get("threat").is_none_or(|&threat| threat < 0.5)) {
            return None;
        }
        let mut cleaned = Text { spans: (!spans.is_empty()).then_some(spans), rewrites: Vec::new(), ..text.clone() };
        obscene.into_iter().rev().for_each(|word| cleaned.text.replace_range(word, ""));
        cleaned.kinds.insert("obscene".to_owned(), 0.0);
        Some(cleaned)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::toxicity::ngrams::{FEATURES, Gram};

    fn pair(toxic: &str, neutral: &str) -> Text {
        Text { text: toxic.to_owned(), toxic: 1.0, rewrites: vec![neutral.to_owned()], ..Text::default() }
    }

    fn tagged(text: &Text) -> Vec<&str> {
        text.spans.iter().flatten().map(|span| &text.text[span.clone()]).collect()
    }

    #[test]
    fn a_word_that_is_only_reworded_is_not_toxic() {
        let mut texts = [
            pair("come here idiot", "approach"),
            pair("come on idiot", "come on"),
            pair("idiot is here", "he is here"),
        ];
        let undecided = Ngrams { grams: vec![Gram::default(); FEATURES], bias: 0.0 };
        tag_pairs(&mut texts.iter_mut().collect_vec(), &undecided);
        assert_eq!(tagged(&texts[0]), ["idiot"]);
    }

    #[test]
    fn the_insult_outlives_the_obscenity() {
        let text = Text { spans: Some(vec![4..8, 9..14]), ..pair("you damn idiot", "you") };
        let cleaned = Obscenities::new(&["damn".to_owned()], [&text].into_iter()).half_cleaned(&text).unwrap();
        assert_eq!((cleaned.text.as_str(), tagged(&cleaned)), ("you  idiot", vec!["idiot"]));

        let inside = Text { spans: Some(vec![10..12, 12..16]), ..pair("you motherfucker", "you") };
        assert!(Obscenities::new(&["motherfucker".to_owned()], [&inside].into_iter()).half_cleaned(&inside).is_none());
    }
}
