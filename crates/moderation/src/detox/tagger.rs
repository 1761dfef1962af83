//! Running the edit tagger on passages, and how likely it finds an edit of their words.
//!
//! The editor knows many replacements but sees two words on either side. The tagger knows few, but reads the whole
//! sentence, so it sees whether a word is needed there, and in which form.

use std::ops::Range;

use evenkeel_common::{Error, Result, stats};
use evenkeel_engine::inference::TokenScores;
use evenkeel_language::Language;
use evenkeel_models::{Job, Role};
use itertools::Itertools;

use super::advice::{ACTIONS, Advice};
use super::passage::{Passage, Word};
use crate::toxicity::thresholds::CERTAIN;

/// No action is ruled out, since the tagger errs too.
const LEAST_CHANCE: f32 = 0.003;

fn log(chance: f32) -> f32 {
    (chance.max(0.0) + LEAST_CHANCE).ln()
}

fn advice_on(words: &[Word]) -> impl Iterator<Item = &Advice> {
    words.iter().filter(|word| !word.locked).filter_map(|word| word.advice.as_ref())
}

/// The chance that the message has nothing to save. Like the next three, it is 0 with no tagger.
pub fn refusal(words: &[Word]) -> f32 {
    stats::mean(advice_on(words).map(|advice| f64::from(advice.refuse))).unwrap_or(0.0) as f32
}

/// The log chance that all of these words stay.
pub fn keeping_chance(words: &[Word]) -> f32 {
    advice_on(words).map(|advice| log(1.0 - advice.edit())).sum()
}

/// The log odds of deleting these words, or of replacing them, against keeping them.
pub fn action_odds(words: &[Word], replacement: &str) -> f32 {
    let action = |advice: &Advice| if replacement.is_empty() { advice.delete } else { advice.replace };
    advice_on(words).map(|advice| log(action(advice)) - log(1.0 - advice.edit())).sum()
}

/// The log chance that a replacement of these words is this text.
pub fn text_chance(words: &[Word], replacement: &str) -> f32 {
    let shares =
        advice_on(words).filter(|_| !replacement.is_empty()).map(|advice| f64::from(advice.share(replacement)));
    stats::mean(shares).map_or(0.0, |share| log(share as f32))
}

/// The passage as the tagger reads it, with its words in plain spelling, and where each of them stands.
pub fn spelled_out(passage: &Passage) -> (String, Vec<Range<usize>>) {
    let (mut text, mut places, mut copied) = (String::new(), Vec::new(), 0);
    for word in &passage.words {
        // Words that were run together are read apart.
        text += if copied == 0 || copied < word.range.start { &passage.text[copied..word.range.start] } else { " " };
        places.push(text.len()..text.len() + word.form.len());
        text += &word.form;
        copied = word.range.end;
    }
    (text + &passage.text[copied..], places)
}

/// Keeps what it has read, since the judge asks about each candidate's original again.
#[derive(Default)]
pub struct Tagger {
    read: foldhash::HashMap<(Language, String), Vec<TokenScores>>,
}

impl Tagger {
    /// Gives each word its advice, if a tagger is configured.
    pub(super) fn advise(&mut self, job: &Job, language: Language, passages: &mut [Passage]) -> Result<()> {
        if !job.has(Role::Edits, language) {
            return Ok(());
        }
        let model = job.model(Role::Edits, language)?;
        if !model.tags().iter().take(ACTIONS.len()).eq(ACTIONS) {
            let remedy = "--use the output of `evenkeel train edits`, or none";
            return Err(Error::Invalid(format!("{} is no edit tagger; {remedy}", model.name())));
        }
        let spelled = job.map(passages.iter(), spelled_out)?;
        let keys = spelled.iter().map(|(text, _)| (language, text.clone()));
        let new = keys.filter(|key| !self.read.contains_key(key)).unique().collect_vec();
        let tagged = model.tag(&new.iter().map(|(_, text)| text.as_str()).collect_vec())?;
        self.read.extend(new.into_iter().zip(tagged));
        for (passage, (text, places)) in passages.iter_mut().zip(spelled) {
            job.check()?;
            let tokens = &self.read[&(language, text)];
            for (word, place) in passage.words.iter_mut().zip(places) {
                let first = tokens.partition_point(|token| token.range.end <= place.start);
                let count = tokens[first..].partition_point(|token| token.range.start < place.end);
                let (tokens, must_go) = (&tokens[first..first + count], word.score >= CERTAIN);
                word.advice = (count > 0).then(|| Advice::new(model.tags(), tokens, must_go));
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_needed_word_is_better_replaced_and_best_by_the_named_text() {
        let tags = ACTIONS.into_iter().chain(["people", "stuff"]).map(String::from).collect_vec();
        let token = TokenScores { range: 0..6, starts_word: true, logits: vec![0.0, 1.0, 9.0, 3.0, 5.0, -5.0] };
        let mut passage = Passage::unscored("idiots");
        let odds = |passage: &Passage, text| action_odds(&passage.words, text) + text_chance(&passage.words, text);
        assert_eq!(odds(&passage, "people"), 0.0);

        passage.words[0].advice = Some(Advice::new(&tags, std::slice::from_ref(&token), false));
        let [named, deleted, unnamed] = ["people", "", "folks"].map(|text| odds(&passage, text));
        assert!(named > deleted + 3.0 && named > unnamed + 3.0 && unnamed > 0.0, "{named} {deleted} {unnamed}");
        assert!(refusal(&passage.words) > 0.9);
        assert!((Advice::new(&tags, &[token], true).edit() - 1.0).abs() < 1e-6);
    }

    #[test]
    fn the_tagger_reads_plain_spelling() {
        let (text, places) = spelled_out(&Passage::unscored("Ну, ЁЖ 🎉 ушёл!"));
        assert_eq!((text.as_str(), &text[places[2].clone()]), ("ну, еж 🎉 ушел!", "ушел"));
    }
}
