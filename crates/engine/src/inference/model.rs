//! A loaded encoder as the jobs call it: texts in, scores out. Offsets are bytes.
//!
//! A text over the model's window is cut into windows, and equal sequences in one call are computed once.

use std::any::Any;
use std::ops::Range;
use std::sync::{Arc, PoisonError};

use evenkeel_common::text::Script;
use evenkeel_common::{Error, Result};
use foldhash::HashMap;
use itertools::Itertools;

use super::Job;
use super::registry::Resident;
use crate::model::{LoadedEncoder, Readout, Sequence, Window};

/// Masks scored at a time. Each has a logit for every word of a script.
const MASKS_A_CALL: usize = 128;

#[derive(Clone)]
pub struct Model {
    job: Job,
    resident: Arc<Resident>,
    window: usize,
    takes_exits: bool,
}

#[derive(Clone, Debug)]
pub struct WindowScores {
    pub range: Range<usize>,
    pub logits: Vec<f32>,
}

#[derive(Clone, Debug)]
pub struct TokenScores {
    /// With no space around it.
    pub range: Range<usize>,
    /// False for a word's later pieces.
    pub starts_word: bool,
    pub logits: Vec<f32>,
}

/// The states of every window's tokens, special ones included and marked: `values` is `ids.len()` rows of `width`.
#[derive(Clone, Debug, Default)]
pub struct TokenStates {
    pub ids: Vec<u32>,
    pub special: Vec<bool>,
    pub width: usize,
    pub values: Vec<f32>,
}

#[derive(Clone, Debug)]
pub struct Candidate {
    pub word: String,
    pub logit: f32,
}

impl Model {
    pub(super) fn new(job: Job, resident: Arc<Resident>) -> Self {
        let window = resident.encoder.tokenizer.text_budget(resident.encoder.config.max_tokens);
        Self { job, resident, window, takes_exits: false }
    }

    pub fn encoder(&self) -> &LoadedEncoder {
        &self.resident.encoder
    }

    /// The hub name, folder or `built-in/NAME`.
    pub fn name(&self) -> &str {
        &self.resident.lane.name
    }

    /// Whether two roles are filled by one loaded model.
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.resident, &other.resident)
    }

    /// The sequence head's labels. Empty without that head.
    pub fn labels(&self) -> &[String] {
        &self.encoder().config.labels
    }

    /// The token head's labels. Empty without that head.
    pub fn tags(&self) -> &[String] {
        &self.encoder().config.tags
    }

    pub fn layers(&self) -> usize {
        self.encoder().config.layers
    }

    /// Of the sequence head's logits: sigmoid for independent labels or a single one, and softmax otherwise.
    pub fn probabilities(&self, logits: &[f32]) -> Vec<f32> {
        self.encoder().config.probabilities(logits)
    }

    /// A file that lies beside the weights, such as n-gram weights, parsed once and kept with the model.
    pub fn attachment<T: Send + Sync + 'static>(
        &self,
        file: &str,
        parse: impl FnOnce(&[u8]) -> Result<T>,
    ) -> Result<Option<Arc<T>>> {
        let mut attachments = self.resident.attachments.lock().unwrap_or_else(PoisonError::into_inner);
        if !attachments.contains_key(file) {
            let parsed = self.encoder().checkpoint.attachment(file)?.map(|bytes| parse(&bytes)).transpose()?;
            attachments.insert(file.to_owned(), parsed.map(|parsed| Arc::new(parsed) as Arc<dyn Any + Send + Sync>));
        }
        attachments[file]
            .clone()
            .map(|kept| kept.downcast().map_err(|_| Error::Internal(format!("{file} is read as two types"))))
            .transpose()
    }

    /// The most tokens of text in a window, special ones aside.
    pub fn window(&self) -> usize {
        self.window
    }

    /// The same model with windows of at most this many tokens.
    pub fn with_window(self, tokens: usize) -> Self {
        Self { window: tokens.clamp(1, self.window), ..self }
    }

    /// The same model, but a window that plainly has no label may take an early exit, if there are any. It then gets that
    /// exit's guess at the logits, and no scores for its tokens.
    pub fn with_exits(self) -> Self {
        Self { takes_exits: self.encoder().network().has_exits(), ..self }
    }

    /// The most tokens in the two texts of a pair together.
    pub fn pair_window(&self) -> usize {
        self.encoder().tokenizer.pair_budget(self.encoder().config.max_tokens)
    }

    /// The range and the number of tokens of each window. They cover the text, and an empty text has one.
    pub fn windows(&self, text: &str) -> Result<Vec<(Range<usize>, usize)>> {
        self.job.check()?;
        Ok(self
            .encoder()
            .tokenizer
            .windows(text, self.window)?
            .into_iter()
            .map(|window| (window.range, window.tokens.len()))
            .collect())
    }

    pub fn token_ids(&self, text: &str) -> Result<Vec<u32>> {
        self.job.check()?;
        Ok(self.encoder().tokenizer.tokens(text)?.iter().map(|token| token.id).collect())
    }

    pub fn classify(&self, texts: &[&str]) -> Result<Vec<Vec<WindowScores>>> {
        let readout = if self.takes_exits { Readout::EarlyLabels { tags: false } } else { Readout::Labels };
        self.fold_windows(texts, readout, |scores: &mut Vec<_>, window, logits| {
            scores.push(WindowScores { range: window.range, logits: logits.to_vec() });
        })
    }

    pub fn tag(&self, texts: &[&str]) -> Result<Vec<Vec<TokenScores>>> {
        self.fold_windows(texts, Readout::Tags, |scores: &mut Vec<_>, window, logits| {
            scores.extend(self.token_scores(window, logits))
        })
    }

    /// Both heads in one pass.
    pub fn classify_and_tag(&self, texts: &[&str]) -> Result<Vec<(Vec<WindowScores>, Vec<TokenScores>)>> {
        let readout = if self.takes_exits { Readout::EarlyLabels { tags: true } } else { Readout::LabelsAndTags };
        self.fold_windows(texts, readout, |(windows, tokens): &mut (Vec<_>, Vec<_>), window, logits| {
            let (labels, tags) = logits.split_at(self.labels().len());
            windows.push(WindowScores { range: window.range.clone(), logits: labels.to_vec() });
            tokens.extend(self.token_scores(window, tags));
        })
    }

    /// The sequence head's logits for each pair. A pair over `pair_window` tokens is an error.
    pub fn classify_pairs(&self, pairs: &[(&str, &str)]) -> Result<Vec<Vec<f32>>> {
        let sequences = pairs.iter().map(|(first, second)| {
            let (first, second) = (self.token_ids(first)?, self.token_ids(second)?);
            if first.len() + second.len() > self.pair_window() {
                return Err(Error::Internal(format!(
                    "a pair exceeds the {} tokens that {} takes",
                    self.pair_window(),
                    self.name()
                )));
            }
            Ok(self.encoder().tokenizer.pair(&first, &second))
        });
        let (outputs, places) = self.run_distinct(Readout::Labels, sequences)?;
        Ok(places.into_iter().map(|place| outputs[place].clone()).collect())
    }

    /// Pooled as the checkpoint says, with windows averaged by their tokens. Not normalized.
    pub fn embed(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let means =
            self.fold_windows(texts, Readout::Pooled, |(mean, seen): &mut (Vec<f32>, usize), window, pooled| {
                let tokens = window.tokens.len().max(1);
                *seen += tokens;
                mean.resize(pooled.len(), 0.0);
                mean.iter_mut()
                    .zip(pooled)
                    .for_each(|(mean, value)| *mean += (value - *mean) * (tokens as f32 / *seen as f32));
            })?;
        Ok(means.into_iter().map(|(mean, _)| mean).collect())
    }

    /// The states after `layers` layers.
    pub fn token_states(&self, texts: &[&str], layers: usize) -> Result<Vec<TokenStates>> {
        let tokenizer = &self.encoder().tokenizer;
        self.fold_windows(texts, Readout::States(layers), |states: &mut TokenStates, window, values| {
            let (ids, text) = (
                tokenizer.single(window.ids()).ids,
                tokenizer.prefix_len()..tokenizer.prefix_len() + window.tokens.len(),
            );
            states.width = values.len() / ids.len();
            states.special.extend((0..ids.len()).map(|token| !text.contains(&token)));
            states.ids.extend(ids);
            states.values.extend(values);
        })
    }

    /// Puts one mask in place of each range, and gives the best `count` whole words of the script for it, best first.
    pub fn fill(&self, masks: &[(&str, Range<usize>)], script: Script, count: usize) -> Result<Vec<Vec<Candidate>>> {
        let words = self.encoder().words(script)?;
        if words.is_empty() {
            return Ok(vec![Vec::new(); masks.len()]);
        }
        let best = |logits: &[f32]| {
            let best = words.iter().zip(logits).k_largest_by(count, |(_, a), (_, b)| a.total_cmp(b));
            best.map(|(word, &logit)| Candidate { word: word.clone(), logit }).collect()
        };
        let mut candidates = Vec::with_capacity(masks.len());
        for masks in masks.chunks(MASKS_A_CALL) {
            let (outputs, places) =
                self.run_distinct(Readout::Masked(script), masks.iter().map(|(text, range)| self.masked(text, range)))?;
            candidates.extend(places.into_iter().map(|place| best(&outputs[place])));
        }
        Ok(candidates)
    }

    /// Queues sequences as they are.
    pub fn run(&self, readout: Readout, sequences: impl Iterator<Item = Sequence>) -> Result<Vec<Vec<f32>>> {
        self.job.run(&self.resident.lane, readout, sequences.map(Ok))
    }

    /// The mask, with as much of the text around it as fits.
    fn masked(&self, text: &str, range: &Range<usize>) -> Result<Sequence> {
        let tokenizer = &self.encoder().tokenizer;
        let mask = tokenizer.mask().ok_or_else(|| {
            Error::Invalid(format!("{} has no mask token; give masked_lm another model with --use", self.name()))
        })?;
        // No token is this long, and it keeps a mask's cost from growing with the text.
        let reach = self.window * 32;
        let before =
            self.token_ids(text[text.floor_char_boundary(range.start.saturating_sub(reach))..range.start].trim_end())?;
        let after = self.token_ids(&text[range.end..text.ceil_char_boundary(range.end + reach)])?;
        let room = self.window - 1;
        let before = &before[before.len().saturating_sub(room - after.len().min(room / 2))..];
        let ids = before.iter().chain([&mask]).chain(after.iter().take(room - before.len())).copied();
        Ok(Sequence { focus: tokenizer.prefix_len() + before.len(), ..tokenizer.single(ids) })
    }

    fn token_scores(&self, window: Window, logits: &[f32]) -> impl Iterator<Item = TokenScores> {
        let logits = logits.chunks(self.tags().len()).skip(self.encoder().tokenizer.prefix_len());
        window.tokens.into_iter().zip(logits).map(|(token, logits)| TokenScores {
            range: token.range,
            starts_word: token.starts_word,
            logits: logits.to_vec(),
        })
    }

    /// Runs every window, and folds each text's windows and their outputs into its result.
    fn fold_windows<T: Default>(
        &self,
        texts: &[&str],
        readout: Readout,
        add: impl Fn(&mut T, Window, &[f32]),
    ) -> Result<Vec<T>> {
        let (tokenizer, mut windows) = (&self.encoder().tokenizer, Vec::new());
        let sequences = texts.iter().enumerate().map(|(owner, text)| {
            self.job.check()?;
            let cut = tokenizer.windows(text, self.window)?;
            let sequences: Vec<Sequence> = cut.iter().map(|window| tokenizer.single(window.ids())).collect();
            windows.extend(cut.into_iter().map(|window| (owner, window)));
            Ok(sequences)
        });
        let (outputs, places) = self.run_distinct(readout, sequences.flatten_ok())?;
        let mut results: Vec<T> = texts.iter().map(|_| T::default()).collect();
        windows
            .into_iter()
            .zip(places)
            .for_each(|((owner, window), place)| add(&mut results[owner], window, &outputs[place]));
        Ok(results)
    }

    /// The outputs of the distinct sequences, and for each sequence the place of its own among them.
    fn run_distinct(
        &self,
        readout: Readout,
        sequences: impl Iterator<Item = Result<Sequence>>,
    ) -> Result<(Vec<Vec<f32>>, Vec<usize>)> {
        let (mut seen, mut places) = (HashMap::default(), Vec::new());
        let distinct = sequences.filter_ok(|sequence| {
            let next = seen.len();
            places.push(*seen.entry(sequence.clone()).or_insert(next));
            seen.len() > next
        });
        let outputs = self.job.run(&self.resident.lane, readout, distinct)?;
        // NaN is below every threshold, so it would pass for a clean text.
        if !outputs.iter().flatten().all(|value| value.is_finite()) {
            let remedy = "its weights are damaged; download or train it again";
            return Err(Error::Internal(format!("{} gave a score that is not a number: {remedy}", self.name())));
        }
        Ok((outputs, places))
    }
}
