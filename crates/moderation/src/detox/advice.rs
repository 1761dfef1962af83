//! What the edit tagger, which reads a whole sentence, would do with each word.
//!
//! The editor's counts know many replacements but see two words on either side. The tagger knows few, but sees whether
//! the sentence needs a word, and in which form.

use std::ops::Range;

use evenkeel_common::{Error, Result, stats};
use evenkeel_engine::inference::TokenScores;
use evenkeel_language::Language;
use evenkeel_models::{Job, Role};
use itertools::Itertools;

use super::passage::{CERTAIN_ABUSE, Passage, Word};

/// The first tags of a tagger. Each later one is a replacement's text, and `replace` stands for all other texts.
pub const ACTIONS: [&str; 4] = ["keep", "delete", "refuse", "replace"];
pub const KEEP: usize = 0;
pub const DELETE: usize = 1;
/// The whole message has nothing to save.
pub const REFUSE: usize = 2;
pub const REPLACE: usize = 3;

const TEXTS_KEPT: usize = 6;
/// The share of `replace` that goes to any one text that the tagger has no tag for.
const UNNAMED_SHARE: f32 = 0.15;
/// No action is ruled out, since the tagger errs too.
const LEAST_CHANCE: f32 = 0.003;

/// Chances for one word. `delete` and `replace` suppose that the message is not refused.
#[derive(Clone, Debug, PartialEq)]
pub struct Advice {
    refuse: f32,
    delete: f32,
    replace: f32,
    /// Shares of `replace`: the likeliest texts, and the rest of the texts that have no tag.
    texts: Vec<(String, f32)>,
    unnamed: f32,
}

impl Advice {
    /// Of a word that `must_go`, such as a community's blocked term, the tagger only says how.
    fn new(tags: &[String], tokens: &[TokenScores], must_go: bool) -> Self {
        let mean = |tag: usize| tokens.iter().map(|token| token.logits[tag]).sum::<f32>() / tokens.len() as f32;
        let logits = (0..tags.len()).map(mean).collect_vec();
        let highest = logits.iter().copied().fold(f32::MIN, f32::max);
        let weights = logits.iter().map(|logit| (logit - highest).exp().max(1e-20)).collect_vec();
        let replacing: f32 = weights[REPLACE..].iter().sum();
        let unrefused = if must_go { 0.0 } else { weights[KEEP] } + weights[DELETE] + replacing;
        let named = tags.iter().zip(&weights).skip(ACTIONS.len()).k_largest_by(TEXTS_KEPT, |a, b| a.1.total_cmp(b.1));
        Self {
            refuse: weights[REFUSE] / weights.iter().sum::<f32>(),
            delete: weights[DELETE] / unrefused,
            replace: replacing / unrefused,
            texts: named.map(|(text, weight)| (text.clone(), weight / replacing)).collect(),
            unnamed: weights[REPLACE] / replacing,
        }
    }

    /// The chance that the word is deleted or replaced.
    pub fn edit(&self) -> f32 {
        self.delete + self.replace
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.texts.iter().map(|(text, _)| text.as_str())
    }

    fn share(&self, replacement: &str) -> f32 {
        let named = self.texts.iter().find(|(text, _)| text == replacement);
        named.map_or(0.0, |(_, share)| *share) + UNNAMED_SHARE * self.unnamed
    }
}

fn log(chance: f32) -> f32 {
    (chance.max(0.0) + LEAST_CHANCE).ln()
}

fn of(words: &[Word]) -> impl Iterator<Item = &Advice> {
    words.iter().filter(|word| !word.locked).filter_map(|word| word.advice.as_ref())
}

/// The chance that the message has nothing to save. Like the next three, it is 0 with no tagger.
pub fn refusal(words: &[Word]) -> f32 {
    stats::mean(of(words).map(|advice| f64::from(advice.refuse))).unwrap_or(0.0) as f32
}

/// The log chance that all of these words stay.
pub fn keeping_chance(words: &[Word]) -> f32 {
    of(words).map(|advice| log(1.0 - advice.edit())).sum()
}

/// The log odds of deleting these words, or of replacing them, against keeping them.
pub fn action_odds(words: &[Word], replacement: &str) -> f32 {
    let action = |advice: &Advice| if replacement.is_empty() { advice.delete } else { advice.replace };
    of(words).map(|advice| log(action(advice)) - log(1.0 - advice.edit())).sum()
}

/// The log chance that a replacement of these words is this text.
pub fn text_chance(words: &[Word], replacement: &str) -> f32 {
    let shares = of(words).filter(|_| !replacement.is_empty()).map(|advice| f64::from(advice.share(replacement)));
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

/// Gives each word its advice, if a tagger is configured.
pub(super) fn advise(job: &Job, language: Language, passages: &mut [Passage]) -> Result<()> {
    if !job.has(Role::Edits, language) {
        return Ok(());
    }
    let tagger = job.model(Role::Edits, language)?;
    if !tagger.tags().iter().take(ACTIONS.len()).eq(ACTIONS) {
        let remedy = "--use the output of `evenkeel train edits`, or none";
        return Err(Error::Invalid(format!("{} is no edit tagger; {remedy}", tagger.name())));
    }
    let spelled = passages.iter().map(spelled_out).collect_vec();
    let tagged = tagger.tag(&spelled.iter().map(|(text, _)| text.as_str()).collect_vec())?;
    for (passage, (_, places), tokens) in itertools::izip!(passages, spelled, tagged) {
        for (word, place) in passage.words.iter_mut().zip(places) {
            let first = tokens.partition_point(|token| token.range.end <= place.start);
            let count = tokens[first..].partition_point(|token| token.range.start < place.end);
            let (tokens, must_go) = (&tokens[first..first + count], word.score >= CERTAIN_ABUSE);
            word.advice = (count > 0).then(|| Advice::new(tagger.tags(), tokens, must_go));
        }
    }
    Ok(())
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
