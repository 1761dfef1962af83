//! The models and the settings of one request, as every method uses them.

use std::ops::Range;

use evenkeel_common::Result;
use evenkeel_language::Language;
use evenkeel_models::Job;
use itertools::Itertools;

use super::edit::Edit;
use super::editor::Editors;
use super::{Prompt, Request, fidelity, protect};
use crate::toxicity::{Toxicity, Verdict};

/// What every method needs in order to score texts for one request.
#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub job: &'a Job,
    pub toxicity: &'a Toxicity,
    pub request: &'a Request,
    pub editors: &'a Editors,
    pub prompt: &'a Prompt,
}

impl Context<'_> {
    pub fn score(&self, texts: &[&str]) -> Result<Vec<Verdict>> {
        self.toxicity.score(self.job, texts, &self.request.criteria)
    }

    pub fn score_words(&self, texts: &[&str]) -> Result<Vec<Verdict>> {
        self.toxicity.score_words(self.job, texts, &self.request.criteria)
    }

    /// What no edit may touch: the policy's allowed terms, code, links, mentions and numbers.
    pub fn protected(&self, text: &str) -> Result<Vec<Range<usize>>> {
        self.job.check()?;
        Ok(protect::protected(text, self.request.criteria.allowed(text, &|| self.job.check())?))
    }

    pub fn is_faithful(&self, text: &str, edits: &[Edit], language: Language) -> Result<bool> {
        fidelity::is_faithful(text, edits, language.word_classes(), &|| self.job.check())
    }

    /// For parts of messages. A whole message whose words are scored already is not read again.
    pub fn score_words_of(&self, parts: &[(&Message, &str)]) -> Result<Vec<Verdict>> {
        let is_known = |(message, part): &(&Message, &str)| *part == message.text && !message.verdict.words.is_empty();
        let unknown = parts.iter().filter(|part| !is_known(part)).map(|(_, part)| *part).collect_vec();
        let mut scored = self.score_words(&unknown)?.into_iter();
        Ok(parts
            .iter()
            .filter_map(|part| if is_known(part) { Some(part.0.verdict.clone()) } else { scored.next() })
            .collect())
    }
}

/// A text that has been scored.
#[derive(Clone, Copy)]
pub(super) struct Message<'a> {
    pub text: &'a str,
    pub verdict: &'a Verdict,
}
