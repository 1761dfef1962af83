//! Showing each text to the model of every script that it uses, and joining what they say.

use std::cmp::Reverse;
use std::ops::Range;

use evenkeel_common::text::Script;
use evenkeel_common::{Error, Result};
use evenkeel_language::disguise::{Reading, Respelling, View, Word};
use evenkeel_language::{Identified, Language};
use evenkeel_models::{Job, Role};
use indexmap::IndexMap;
use itertools::Itertools;

use super::classifier::{Classifier, Scores, highest};
use super::criteria::{Criteria, Found, around};
use super::labels::{self, QUOTED, TOXIC};
use super::policy::Policy;
use super::thresholds::LIKELY;
use super::verdict::{Span, Verdict};

/// Shorter words in a text's second script, such as `xD` or `и`, are not worth a second model.
const SHORTEST_FOREIGN_WORD: usize = 3;
/// A small classifier parts from a large one mostly within these scores.
const UNSURE: Range<f32> = 0.2..0.8;
const ROLES: [Role; 3] = [Role::Toxicity, Role::ToxicWords, Role::SecondOpinion];

struct Text<'a> {
    reading: Reading<'a>,
    terms: Found,
    language: Language,
    is_language_sure: bool,
    assignments: Vec<Assignment>,
    labels: IndexMap<String, f32>,
    /// One for each word of the reading, if they are wanted.
    word_scores: Vec<f32>,
}

/// One language's models, and the words of a text that they are shown.
#[derive(Clone)]
struct Assignment {
    language: Language,
    words: Selection,
}

#[derive(Clone)]
enum Selection {
    Only(Script),
    Without(Vec<Script>),
}

impl Selection {
    fn has(&self, script: Option<Script>) -> bool {
        match self {
            Self::Only(only) => script == Some(*only),
            Self::Without(others) => script.is_none_or(|script| !others.contains(&script)),
        }
    }
}

pub fn judge(job: &Job, texts: &[&str], criteria: &Criteria, with_words: bool) -> Result<Vec<Verdict>> {
    check_labels(job, criteria.policy())?;
    let mut texts: Vec<Text> = texts.iter().map(|text| Text::new(job, text, criteria)).try_collect()?;
    let languages = texts.iter().flat_map(|text| &text.assignments).map(|assignment| assignment.language).unique();
    // Models that read fewer scripts go later, so that they have the say on a word that several saw.
    let mut languages = languages.sorted_by_key(|language| Reverse(language.borrowed_scripts().len())).collect_vec();
    while let Some(&language) = languages.first() {
        let alike = languages.extract_if(.., |other| job.shares_models(&ROLES, [language, *other])).collect_vec();
        let assignments =
            texts.iter().enumerate().flat_map(|(index, text)| text.assignments.iter().map(move |it| (index, it)));
        let assignments = assignments.filter(|(_, assignment)| alike.contains(&assignment.language)).collect_vec();
        let shown = assignments.iter().map(|&(index, assignment)| (&texts[index], assignment)).collect_vec();
        let scored = run_models(job, language, &shown, criteria, with_words)?;
        for (index, (view, scores)) in assignments.iter().map(|(index, _)| *index).zip(scored).collect_vec() {
            texts[index].take(&view, scores);
        }
    }
    job.map(texts, |text| text.verdict(criteria, with_words))
}

fn run_models(
    job: &Job,
    language: Language,
    shown: &[(&Text, &Assignment)],
    criteria: &Criteria,
    with_words: bool,
) -> Result<Vec<(View, Scores)>> {
    let load = |role| Classifier::new(job, role, language, criteria.window);
    let classifier = load(Role::Toxicity)?;
    // A user's own labels may find toxic what the exits take for plainly clean.
    let classifier =
        if criteria.allows_exits() && !classifier.is_adapted() { classifier.with_exits() } else { classifier };
    let views = job.map(shown, |(text, assignment)| text.view(assignment, classifier.respelling()))?;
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
        let views = job.map(&unsure, |&at| shown[at].0.view(shown[at].1, second.respelling()))?;
        let labels = second.score(&views.iter().map(|view| view.text.as_str()).collect_vec())?;
        unsure.into_iter().zip(labels).for_each(|(at, labels)| scores[at].labels = labels);
    }
    Ok(views.into_iter().zip(scores).collect())
}

/// The language that was found, and the given one if it can read the text, see all that their models can read. The
/// words of each other script go to that script's language. No model sees a word twice.
fn assign(job: &Job, reading: &Reading, given: Option<Language>) -> Vec<Assignment> {
    let Identified { language: found, by_script, .. } = reading.language;
    let reads = |language: Language, script: Script| {
        let owner = Language::of_script(script);
        language.is_written_in(script)
            || language.borrowed_scripts().contains(&script)
            || owner.scripts().is_empty()
            || job.shares_models(&ROLES, [language, owner])
    };
    let scripts = reading.words.iter().filter_map(|word| word.script).unique().collect_vec();
    let given = given.filter(|&it| by_script.scripts().iter().any(|&script| reads(it, script)));
    let whole = given.into_iter().chain([found]).map(|language| {
        let unread = scripts.iter().copied().filter(|&script| !reads(language, script));
        Assignment { language, words: Selection::Without(unread.collect()) }
    });
    let mut assignments: Vec<Assignment> =
        whole.dedup_by(|a, b| job.shares_models(&ROLES, [a.language, b.language])).collect();
    let is_dense = |word: &Word| {
        word.script.is_some_and(|script| Language::of_script(script).letter_weight() >= SHORTEST_FOREIGN_WORD)
    };
    let long_words =
        reading.words.iter().filter(|word| word.plain.chars().count() >= SHORTEST_FOREIGN_WORD || is_dense(word));
    for script in long_words.filter_map(|word| word.script).unique() {
        let language = if by_script.is_written_in(script) { found } else { found.of_words_in(script) };
        let covers = |assignment: &Assignment| {
            assignment.words.has(Some(script)) && job.shares_models(&ROLES, [assignment.language, language])
        };
        if !language.scripts().is_empty() && !assignments.iter().any(covers) {
            assignments.push(Assignment { language, words: Selection::Only(script) });
        }
    }
    assignments
}

/// A misspelt label would otherwise be a rule that silently does nothing.
pub(super) fn check_labels(job: &Job, policy: &Policy) -> Result<()> {
    for (field, label) in policy.labels().filter(|(_, label)| !labels::BUILT_IN.contains(label)) {
        let served = Language::all().filter(|&language| job.has(Role::Toxicity, language));
        let models: Vec<_> = served.map(|language| job.model(Role::Toxicity, language)).try_collect()?;
        let theirs = models
            .iter()
            .flat_map(|model| model.labels())
            .map(String::as_str)
            .filter(|&l| !labels::is_clean(l) && l != QUOTED);
        let known = labels::BUILT_IN.into_iter().chain(theirs).unique().collect_vec();
        if !known.contains(&label) {
            return Err(Error::Invalid(format!("{field}.{label}: no model has this label; use {}", known.join(", "))));
        }
    }
    Ok(())
}

impl<'a> Text<'a> {
    fn new(job: &Job, text: &'a str, criteria: &Criteria) -> Result<Self> {
        let reading = criteria.read(text, &|| job.check())?;
        let (found, given) = (reading.language, criteria.language().given());
        let language = given.unwrap_or(found.language);
        let is_language_sure = if given.is_some() { language == found.language || !found.sure } else { found.sure };
        let assignments = assign(job, &reading, given);
        let (terms, word_scores) = (criteria.terms_in(&reading, &|| job.check())?, vec![0.0; reading.words.len()]);
        Ok(Self { reading, terms, language, is_language_sure, assignments, labels: IndexMap::new(), word_scores })
    }

    fn view(&self, assignment: &Assignment, respelling: Respelling) -> View {
        let is_allowed = |word: &Range<usize>| around(&self.terms.allowed, word).is_some();
        self.reading.view(respelling, |word| assignment.words.has(word.script) && !is_allowed(&word.source))
    }

    fn take(&mut self, view: &View, scores: Scores) {
        self.labels = highest(scores.labels, std::mem::take(&mut self.labels));
        view.words.iter().zip(scores.words).for_each(|(&(word, _), score)| self.word_scores[word] = score);
    }

    fn verdict(self, criteria: &Criteria, with_words: bool) -> Verdict {
        let scored = self.reading.words.iter().zip(self.word_scores).filter(|_| with_words);
        let words = scored.map(|(word, score)| Span { range: word.source.clone(), score }).collect();
        let (mut labels, blocked) = (self.labels, self.terms.blocked);
        let verdict = Verdict {
            language: self.language,
            is_language_sure: self.is_language_sure,
            quoted: labels.shift_remove(QUOTED).is_some_and(|score| score >= LIKELY),
            toxicity: labels[TOXIC],
            toxic: criteria.is_toxic(labels[TOXIC], &labels),
            flags: criteria.flags(&labels),
            labels,
            words,
            without_blocked_terms: None,
        };
        if blocked.is_empty() { verdict } else { with_blocked_terms(verdict, &blocked, criteria, with_words) }
    }
}

/// The text scores 1, and each blocked term stands as one word in place of those that it covers.
fn with_blocked_terms(verdict: Verdict, terms: &[Range<usize>], criteria: &Criteria, with_words: bool) -> Verdict {
    let others = verdict.words.iter().filter(|word| around(terms, &word.range).is_none()).cloned();
    let terms = terms.iter().filter(|_| with_words).map(|term| Span { range: term.clone(), score: 1.0 });
    let words = others.merge_by(terms, |a, b| a.range.start <= b.range.start).collect();
    let mut labels = verdict.labels.clone();
    labels.insert(TOXIC.to_owned(), 1.0);
    let (flags, without_blocked_terms) = (criteria.flags(&labels), Some(verdict.clone().into()));
    Verdict { toxicity: 1.0, toxic: true, labels, flags, words, without_blocked_terms, ..verdict }
}
