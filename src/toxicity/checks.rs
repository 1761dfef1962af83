//! Showing each text to the model of every script that it uses, and joining what they say.

use itertools::Itertools;

use super::classifier::{Classifier, Scores, highest};
use super::disguise::{Reading, View};
use super::labels::{self, TOXIC};
use super::policy::{Criteria, Found, around};
use super::verdict::{Span, Verdict};
use crate::inference::{Job, Role};
use crate::text::{Language, LanguageChoice, Script};
use crate::{Error, Result};

/// Shorter words in a text's second script, such as `xD` or `и`, are not worth a second model.
const SHORTEST_FOREIGN_WORD: usize = 3;

struct Text<'a> {
    reading: Reading<'a>,
    terms: Found,
    language: Language,
    /// The check of the text's own language comes first.
    checks: Vec<Check>,
}

struct Check {
    model: Language,
    view: View,
    scores: Scores,
}

pub fn judge(job: &Job, texts: &[&str], criteria: &Criteria, with_words: bool) -> Result<Vec<Verdict>> {
    check_labels(job, criteria)?;
    let mut texts: Vec<Text> =
        texts.iter().map(|text| job.check().map(|()| Text::new(text, criteria))).try_collect()?;
    for language in [Language::En, Language::Ru] {
        let checks = texts.iter_mut().flat_map(|text| &mut text.checks).filter(|check| check.model == language);
        let checks = checks.collect_vec();
        if checks.is_empty() {
            continue;
        }
        let classifier = |role| Classifier::new(job, role, language, criteria.window);
        let scores = if with_words {
            let tagger = job.has(Role::ToxicWords, language).then(|| classifier(Role::ToxicWords)).transpose()?;
            classifier(Role::Toxicity)?
                .score_words(&checks.iter().map(|check| &check.view).collect_vec(), tagger.as_ref())?
        } else {
            let labels =
                classifier(Role::Toxicity)?.score(&checks.iter().map(|check| &*check.view.text).collect_vec())?;
            labels.into_iter().map(|labels| Scores { labels, words: Vec::new() }).collect()
        };
        checks.into_iter().zip(scores).for_each(|(check, scores)| check.scores = scores);
    }
    Ok(texts.into_iter().map(|text| text.verdict(criteria, with_words)).collect())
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
    fn new(text: &'a str, criteria: &Criteria) -> Self {
        let reading = criteria.read(text);
        let terms = criteria.terms_in(&reading);
        let by_script = reading.letters().language();
        let language = match criteria.language() {
            LanguageChoice::Auto => by_script,
            given => given.resolve(text),
        };
        let view = |shows: &dyn Fn(Option<Script>) -> bool| {
            reading.view(|word| shows(word.script) && around(&terms.allowed, &word.source).is_none())
        };
        let uses = |script| {
            let mut words = reading.words.iter().filter(|word| word.script == Some(script));
            words.any(|word| word.plain.chars().count() >= SHORTEST_FOREIGN_WORD)
        };
        let only = |script| uses(script).then(|| view(&|other| other == Some(script)));
        // The Russian model is multilingual and may see everything. The English one makes noise of other scripts.
        let (english, russian) = match (language, by_script) {
            (Language::En, Language::En) => {
                (Some(view(&|script| script != Some(Script::Cyrillic))), only(Script::Cyrillic))
            }
            (_, Language::En) => (Some(view(&|script| script != Some(Script::Cyrillic))), Some(view(&|_| true))),
            _ => (only(Script::Latin), Some(view(&|_| true))),
        };
        let views = [(Language::En, english), (Language::Ru, russian)].into_iter();
        let checks = views.filter_map(|(model, view)| Some(Check { model, view: view?, scores: Scores::default() }));
        let mut checks = checks.collect_vec();
        if language != Language::En {
            checks.reverse();
        }
        Self { reading, terms, language, checks }
    }

    fn verdict(self, criteria: &Criteria, with_words: bool) -> Verdict {
        let words = if with_words { self.words() } else { Vec::new() };
        let mut labels = self.checks.into_iter().map(|check| check.scores.labels).reduce(highest).unwrap_or_default();
        let blocked = !self.terms.blocked.is_empty();
        if blocked {
            labels.insert(TOXIC.to_owned(), 1.0);
        }
        let toxicity = labels[TOXIC];
        Verdict {
            language: self.language,
            toxicity,
            toxic: blocked || criteria.is_toxic(toxicity, &labels),
            labels,
            words,
        }
    }

    fn words(&self) -> Vec<Span> {
        let mut words =
            self.reading.words.iter().map(|word| Span { range: word.source.clone(), score: 0.0 }).collect_vec();
        // Where both models saw a word, the English one, which comes last here, has the say on Latin letters.
        for check in self.checks.iter().sorted_by_key(|check| check.model == Language::En) {
            for (&(index, _), &score) in check.view.words.iter().zip(&check.scores.words) {
                if check.model == Language::Ru
                    || self.checks.len() == 1
                    || self.reading.words[index].script == Some(Script::Latin)
                {
                    words[index].score = score;
                }
            }
        }
        if !self.terms.blocked.is_empty() {
            words.retain(|word| around(&self.terms.blocked, &word.range).is_none());
            words.extend(self.terms.blocked.iter().map(|term| Span { range: term.clone(), score: 1.0 }));
            words.sort_by_key(|word| word.range.start);
        }
        words
    }
}
