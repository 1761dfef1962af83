//! One language's classifier: the encoder's heads, with whatever its training left beside them.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use evenkeel_common::stats::{mean, sigmoid};
use evenkeel_common::text::by_group;
use evenkeel_common::{Error, Result};
use evenkeel_engine::inference::{Model, TokenScores, WindowScores};
use evenkeel_language::Language;
use evenkeel_language::disguise::{Respelling, View};
use evenkeel_models::{Job, Role};
use indexmap::IndexMap;
use itertools::Itertools;

use super::adaptation::Adaptation;
use super::labels::{self, QUOTED, SELF_HARM, TOXIC};
use super::ngrams::{self, Ngrams};
use super::occlusion;
use super::thresholds::LIKELY;
use super::usage::{USAGE_FILE, Usage};

/// Abuse is diluted in a long window, so a text that must be cut anyway is cut small.
const WINDOW_OF_CUT_TEXTS: usize = 40;

/// What a classifier says of one view.
#[derive(Default)]
pub struct Scores {
    /// Each label's highest score in any window.
    pub labels: IndexMap<String, f32>,
    /// One for each word of the view, if they were asked for.
    pub words: Vec<f32>,
}

pub struct Classifier {
    job: Job,
    model: Model,
    usage: Arc<Usage>,
    ngrams: Option<Arc<Ngrams>>,
    adaptation: Option<Adaptation>,
    window: Option<usize>,
}

impl Classifier {
    pub fn new(job: &Job, role: Role, language: Language, window: Option<usize>) -> Result<Self> {
        let model = job.model(role, language)?;
        if role != Role::ToxicWords && model.labels().is_empty() {
            let name = model.name();
            return Err(Error::Invalid(format!("{name} has no classification head; --use a classifier for {role}")));
        }
        let damaged = |cause| Error::Invalid(format!("{USAGE_FILE} of {} can't be read: {cause}", model.name()));
        let usage: Arc<Usage> =
            model.attachment(USAGE_FILE, |bytes| serde_json::from_slice(bytes).map_err(damaged))?.unwrap_or_default();
        let ngrams = model.attachment(ngrams::FILE, Ngrams::parse)?;
        Ok(Self { job: job.clone(), window, adaptation: Adaptation::of(&model)?, model, usage, ngrams })
    }

    /// The same classifier, which spends less on plainly clean text and gives its words no scores.
    pub fn with_exits(self) -> Self {
        Self { model: self.model.with_exits(), ..self }
    }

    pub fn usage(&self) -> &Usage {
        &self.usage
    }

    pub fn ngrams(&self) -> Option<&Ngrams> {
        self.ngrams.as_deref()
    }

    pub fn is_adapted(&self) -> bool {
        self.adaptation.is_some()
    }

    pub fn copy_to(&self, folder: &Path) -> Result<()> {
        self.model.encoder().checkpoint.copy_adapter(folder)
    }

    /// The same classifier with the encoder's own overall score.
    pub fn uncalibrated(self) -> Self {
        let usage = Usage { blend: None, by_language: Default::default(), ..self.usage().clone() };
        Self { usage: usage.into(), adaptation: None, ..self }
    }

    /// Our own models learned from plain spelling. Any other sees casual spelling as written, to give its published scores.
    pub fn respelling(&self) -> Respelling {
        if self.usage.lowercase { Respelling::Everything } else { Respelling::OnlyDisguises }
    }

    pub fn score(&self, texts: &[&str]) -> Result<Vec<IndexMap<String, f32>>> {
        self.run(texts, Model::classify, |text, windows| self.labels(text, &windows))
    }

    /// With a score for each word: from `tagger`, or with none, by how far the text's score falls without the word.
    pub fn score_words(&self, views: &[View], tagger: Option<&Self>) -> Result<Vec<Scores>> {
        let texts = views.iter().map(|view| view.text.as_str()).collect_vec();
        let tagged = match tagger.filter(|tagger| !tagger.model.tags().is_empty()) {
            Some(tagger) if tagger.model.is(&self.model) => {
                self.run(&texts, Model::classify_and_tag, |text, (windows, tokens)| {
                    (self.labels(text, &windows), tokens)
                })?
            }
            Some(tagger) => {
                self.score(&texts)?.into_iter().zip(tagger.run(&texts, Model::tag, |_, tokens| tokens)?).collect()
            }
            None => {
                let toxicity = |texts: &[&str]| Ok(self.score(texts)?.iter().map(|labels| labels[TOXIC]).collect());
                let words = occlusion::word_scores(views, toxicity)?;
                return Ok(self
                    .score(&texts)?
                    .into_iter()
                    .zip(words)
                    .map(|(labels, words)| Scores { labels, words })
                    .collect());
            }
        };
        let tagger = tagger.unwrap_or(self);
        self.job.map(tagged.into_iter().zip(views), |((labels, tokens), view)| Scores {
            labels,
            words: view.words.iter().map(|(_, word)| tagger.word_score(&tokens, word)).collect(),
        })
    }

    /// Runs some of the heads over the texts as this model expects them.
    fn run<Raw, T>(
        &self,
        texts: &[&str],
        heads: impl Fn(&Model, &[&str]) -> Result<Vec<Raw>>,
        finish: impl Fn(&str, Raw) -> T,
    ) -> Result<Vec<T>> {
        let texts: Vec<Cow<str>> =
            self.job.map(texts, |&text| if self.usage.lowercase { lowercase(text).into() } else { text.into() })?;
        let windows: Vec<usize> = texts.iter().map(|text| self.window_for(text)).try_collect()?;
        by_group(&windows, &texts.iter().map(AsRef::as_ref).collect_vec(), |window, texts: &[&str]| {
            let outputs = heads(&self.model.clone().with_window(window), texts)?;
            self.job.map(texts.iter().zip(outputs), |(text, raw)| finish(text, raw))
        })
    }

    /// A model that names no window of its own sees a text whole if it can, and so gives its published scores.
    fn window_for(&self, text: &str) -> Result<usize> {
        self.job.check()?;
        let (whole, cut) = match (self.window, self.usage.window) {
            (Some(chosen), _) => (chosen, chosen),
            (None, Some(own)) => (own, self.usage.cut_window.unwrap_or(own)),
            (None, None) => (self.model.window(), WINDOW_OF_CUT_TEXTS),
        };
        let whole = whole.min(self.model.window());
        let fits =
            cut >= whole || text.len() <= whole || self.model.clone().with_window(whole).windows(text)?.len() == 1;
        Ok(if fits { whole } else { cut })
    }

    fn labels(&self, text: &str, windows: &[WindowScores]) -> IndexMap<String, f32> {
        let scores = windows.iter().map(|window| self.window_labels(&text[window.range.clone()], &window.logits));
        scores.reduce(highest).unwrap_or_default()
    }

    fn window_labels(&self, text: &str, logits: &[f32]) -> IndexMap<String, f32> {
        let mut scores = labels::scores(self.model.labels(), &self.model.probabilities(logits));
        if let Some(toxicity) = self.usage.calibrated(text, scores[TOXIC], self.ngrams()) {
            let kinds = scores.iter_mut().filter(|(label, _)| labels::is_abuse(label));
            kinds.for_each(|(_, kind)| *kind = kind.min(toxicity));
            scores[TOXIC] = toxicity;
        }
        if let Some(toxicity) = self.adaptation.as_ref().and_then(|adaptation| adaptation.score(text, &scores)) {
            scores[TOXIC] = toxicity;
        }
        // Words of death and self-hatred look toxic, so such a text is toxic only by a kind of abuse that it also has.
        if scores.get(SELF_HARM).is_some_and(|&score| score >= LIKELY) {
            let kinds = scores.iter().filter(|(label, _)| *label != TOXIC && labels::is_abuse(label));
            scores[TOXIC] = kinds.map(|(_, &kind)| kind).fold(0.0, f32::max).min(scores[TOXIC]);
        }
        scores
    }

    /// The mean, over the word's tokens, of the chance of any tag but the clean one.
    fn word_score(&self, tokens: &[TokenScores], word: &Range<usize>) -> f32 {
        let clean = self.model.tags().iter().position(|tag| labels::is_clean(tag)).unwrap_or(0);
        let first = tokens.partition_point(|token| token.range.end <= word.start);
        let inside = tokens[first..].iter().take_while(|token| token.range.start < word.end);
        let chances = inside.map(|token| match token.logits[..] {
            [only] => sigmoid(only),
            ref logits => 1.0 - 1.0 / logits.iter().map(|other| (other - logits[clean]).exp()).sum::<f32>(),
        });
        mean(chances.map(f64::from)).unwrap_or(0.0) as f32
    }
}

/// Each label's higher score, in the order of `first`. Only the more toxic side says whether the abuse is quoted, so that a
/// report in one part of a text excuses nothing in another.
pub fn highest(mut first: IndexMap<String, f32>, mut second: IndexMap<String, f32>) -> IndexMap<String, f32> {
    let milder = if first.get(TOXIC) < second.get(TOXIC) { &mut first } else { &mut second };
    milder.shift_remove(QUOTED);
    for (label, score) in second {
        first.entry(label).and_modify(|highest| *highest = highest.max(score)).or_insert(score);
    }
    first
}

/// Lower case with ё as е, and every offset unchanged: a letter whose lower case is of another length stays.
pub fn lowercase(text: &str) -> String {
    let lower = |letter: char| match letter.to_lowercase().exactly_one() {
        Ok('ё') => 'е',
        Ok(lower) if lower.len_utf8() == letter.len_utf8() => lower,
        _ => letter,
    };
    text.chars().map(lower).collect()
}
