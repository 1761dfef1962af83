//! Showing each text to the model of every script that it uses, and joining what they say.

use std::ops::Range;

use evenkeel_common::text::Script;
use evenkeel_common::{Error, Result};
use evenkeel_language::disguise::{Reading, Respelling, View, Word};
use evenkeel_language::{Language, LanguageChoice};
use evenkeel_models::{Job, Role};
use indexmap::IndexMap;
use itertools::{Itertools, izip};

use super::classifier::{Classifier, Scores, highest};
use super::labels::{self, TOXIC};
use super::policy::{Criteria, Found, around};
use super::verdict::{Span, Verdict};

/// Shorter words in a text's second script, such as `xD` or `и`, are not worth a second model.
const SHORTEST_FOREIGN_WORD: usize = 3;
/// A small classifier parts from a large one mostly within these scores.
const UNSURE: Range<f32> = 0.2..0.8;

struct Text<'a> {
    reading: Reading<'a>,
    terms: Found,
    language: Language,
    /// What the English and the Russian model see of it.
    sights: [Option<Sight>; 2],
    labels: IndexMap<String, f32>,
    /// One for each word of the reading, if they are wanted.
    word_scores: Vec<f32>,
}

#[derive(Clone, Copy, PartialEq)]
enum Sight {
    Whole,
    Only(Script),
    Without(Script),
}

pub fn judge(job: &Job, texts: &[&str], criteria: &Criteria, with_words: bool) -> Result<Vec<Verdict>> {
    check_labels(job, criteria)?;
    let mut texts: Vec<Text> = texts.iter().map(|text| Text::new(job, text, criteria)).try_collect()?;
    // English is last, so that it has the say on a Latin word that both models saw.
    for (model, language) in [Language::En, Language::Ru].into_iter().enumerate().rev() {
        let seen = texts.iter_mut().filter_map(|text| Some((text.sights[model]?, text))).collect_vec();
        if seen.is_empty() {
            continue;
        }
        let load = |role| Classifier::new(job, role, language, criteria.window);
        let classifier = load(Role::Toxicity)?;
        let views = job.map(&seen, |(sight, text)| text.view(*sight, classifier.respelling()))?;
        let mut scores = if with_words {
            let tagger = job.has(Role::ToxicWords, language).then(|| load(Role::ToxicWords)).transpose()?;
            classifier.score_words(&views, tagger.as_ref())?
        } else {
            let labels = classifier.score(&views.iter().map(|view| view.text.as_str()).collect_vec())?;
            labels.into_iter().map(|labels| Scores { labels, words: Vec::new() }).collect()
        };
        if job.has(Role::SecondOpinion, language) {
            let second = load(Role::SecondOpinion)?;
            let unsure = scores.iter().positions(|scores| UNSURE.contains(&scores.labels[TOXIC])).collect_vec();
            let views = job.map(&unsure, |&at| seen[at].1.view(seen[at].0, second.respelling()))?;
            let labels = second.score(&views.iter().map(|view| view.text.as_str()).collect_vec())?;
            unsure.into_iter().zip(labels).for_each(|(at, labels)| scores[at].labels = labels);
        }
        izip!(seen, views, scores).for_each(|((_, text), view, scores)| text.take(&view, scores));
    }
    job.map(texts, |text| text.verdict(criteria, with_words))
}

/// A misspelt label would otherwise be a threshold that silently does nothing.
fn check_labels(job: &Job, criteria: &Criteria) -> Result<()> {
    for label in criteria.thresholds().keys().filter(|label| !labels::BUILT_IN.contains(&label.as_str())) {
        let models: Vec<_> =
            [Language::En, Language::Ru].iter().map(|&l| job.model(Role::Toxicity, l)).try_collect()?;
        let theirs =
            models.iter().flat_map(|model| model.labels()).map(String::as_str).filter(|l| !labels::is_clean(l));
        let known = labels::BUILT_IN.into_iter().chain(theirs).unique().collect_vec();
        if !known.contains(&label.as_str()) {
            return Err(Error::Invalid(format!(
                "thresholds.{label}: no model has this label; use {}",
                known.join(", ")
            )));
        }
    }
    Ok(())
}

impl<'a> Text<'a> {
    fn new(job: &Job, text: &'a str, criteria: &Criteria) -> Result<Self> {
        let reading = criteria.read(text, &|| job.check())?;
        let by_script = reading.letters().language();
        let language = match criteria.language() {
            LanguageChoice::Auto => by_script,
            given => given.resolve(text),
        };
        let only = |script| {
            let mut words = reading.words.iter().filter(|word| word.script == Some(script));
            words.any(|word| word.plain.chars().count() >= SHORTEST_FOREIGN_WORD).then_some(Sight::Only(script))
        };
        // The Russian model is multilingual and may see everything. The English one makes noise of Cyrillic.
        let sights = match (language, by_script) {
            (Language::En, Language::En) => [Some(Sight::Without(Script::Cyrillic)), only(Script::Cyrillic)],
            (_, Language::En) => [Some(Sight::Without(Script::Cyrillic)), Some(Sight::Whole)],
            _ => [only(Script::Latin), Some(Sight::Whole)],
        };
        let (terms, word_scores) = (criteria.terms_in(&reading, &|| job.check())?, vec![0.0; reading.words.len()]);
        Ok(Self { reading, terms, language, sights, labels: IndexMap::new(), word_scores })
    }

    fn view(&self, sight: Sight, respelling: Respelling) -> View {
        let in_sight = |word: &Word| match sight {
            Sight::Whole => true,
            Sight::Only(script) => word.script == Some(script),
            Sight::Without(script) => word.script != Some(script),
        };
        self.reading.view(respelling, |word| in_sight(word) && around(&self.terms.allowed, &word.source).is_none())
    }

    fn take(&mut self, view: &View, scores: Scores) {
        self.labels = highest(scores.labels, std::mem::take(&mut self.labels));
        view.words.iter().zip(scores.words).for_each(|(&(word, _), score)| self.word_scores[word] = score);
    }

    fn verdict(self, criteria: &Criteria, with_words: bool) -> Verdict {
        let scored = self.reading.words.iter().zip(self.word_scores).filter(|_| with_words);
        let words = scored.map(|(word, score)| Span { range: word.source.clone(), score }).collect();
        let (labels, blocked) = (self.labels, self.terms.blocked);
        let toxicity = labels[TOXIC];
        let toxic = criteria.is_toxic(toxicity, &labels);
        let verdict = Verdict { language: self.language, toxicity, toxic, labels, words, without_blocked_terms: None };
        if blocked.is_empty() { verdict } else { with_blocked_terms(verdict, &blocked, with_words) }
    }
}

/// The text scores 1, and each blocked term stands as one word in place of those that it covers.
fn with_blocked_terms(verdict: Verdict, terms: &[Range<usize>], with_words: bool) -> Verdict {
    let others = verdict.words.iter().filter(|word| around(terms, &word.range).is_none()).cloned();
    let terms = terms.iter().filter(|_| with_words).map(|term| Span { range: term.clone(), score: 1.0 });
    let words = others.merge_by(terms, |a, b| a.range.start <= b.range.start).collect();
    let (language, mut labels) = (verdict.language, verdict.labels.clone());
    labels.insert(TOXIC.to_owned(), 1.0);
    Verdict { language, toxicity: 1.0, toxic: true, labels, words, without_blocked_terms: Some(verdict.into()) }
}
