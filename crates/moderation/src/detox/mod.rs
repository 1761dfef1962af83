//! Rewriting toxic messages, and evaluating rewrites.
//!
//! Every message is scored, and a clean one goes back at once. The policy may pass or block a toxic one
//! (`unedited`). Otherwise a method drafts edits (`auto`, `baseline`, `mlm`, `generate`), and the edited message is scored
//! again before anyone sees it.

mod abuse;
pub mod advice;
mod auto;
mod baseline;
pub mod edit;
pub mod editor;
pub mod evaluation;
mod fidelity;
mod generate;
pub mod mend;
mod mlm;
mod outcome;
pub mod passage;
mod piece;
pub mod protect;
pub mod tagger;
mod unedited;
mod vocabulary;

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use editor::Editors;
use evenkeel_common::text::{by_group, words};
use evenkeel_common::{Error, Result};
use evenkeel_models::{Job, Role};
pub use generate::Prompt;
use itertools::Itertools;
use outcome::Draft;
pub use outcome::{Outcome, Reason, Status};
use piece::Piece;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use vocabulary::Vocabulary;

use crate::toxicity::thresholds::SUSPECT;
use crate::toxicity::{Action, Criteria, Toxicity, Verdict};

/// Toxic messages are rewritten this many at a time, so that when time runs out the finished ones are kept.
const REWRITTEN_TOGETHER: usize = 16;

/// The flags of the same names explain each field.
#[derive(Clone, Debug)]
pub struct Settings {
    pub vocabulary: Option<PathBuf>,
    pub replacements: Option<PathBuf>,
    pub generator_prompt: Prompt,
}

/// How a toxic text is rewritten.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    ToSchema,
    strum::EnumMessage,
    strum::VariantArray,
    strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[schema(as = DetoxMethod)]
pub enum Method {
    /// The best of several whole rewrites
    #[default]
    Auto,
    /// Stars in place of toxic words
    Mask,
    /// A masked language model's word in place of each toxic word
    Mlm,
    /// Toxic words removed
    Delete,
    /// No change
    Duplicate,
    /// The output of the configured generator
    Generate,
}

/// What happens to a toxic text when there is no rewrite, or no time for one.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Deserialize,
    ToSchema,
    strum::EnumMessage,
    strum::VariantArray,
    strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[schema(as = DetoxFallback)]
pub enum Fallback {
    Block,
    #[default]
    Mask,
}

pub struct Request {
    pub criteria: Criteria,
    pub method: Method,
    pub fallback: Fallback,
    /// A text of more bytes is blocked unread.
    pub longest_text: usize,
}

pub struct Detox {
    toxicity: Arc<Toxicity>,
    vocabulary: Option<Vocabulary>,
    editors: Editors,
    prompt: Prompt,
    /// The settings, for signatures.
    description: String,
}

/// What every method needs in order to score texts for one request.
#[derive(Clone, Copy)]
struct Judge<'a> {
    job: &'a Job,
    toxicity: &'a Toxicity,
    criteria: &'a Criteria,
    editors: &'a Editors,
}

impl Judge<'_> {
    fn score(&self, texts: &[&str]) -> Result<Vec<Verdict>> {
        self.toxicity.score(self.job, texts, self.criteria)
    }

    fn score_words(&self, texts: &[&str]) -> Result<Vec<Verdict>> {
        self.toxicity.score_words(self.job, texts, self.criteria)
    }

    /// What no edit may touch: the policy's allowed terms, code, links, mentions and numbers.
    fn protected(&self, text: &str) -> Result<Vec<Range<usize>>> {
        self.job.check()?;
        Ok(protect::protected(text, self.criteria.allowed(text, &|| self.job.check())?))
    }

    /// For parts of messages. A whole message whose words are scored already is not read again.
    fn score_words_of(&self, parts: &[(&Message, &str)]) -> Result<Vec<Verdict>> {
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
struct Message<'a> {
    text: &'a str,
    verdict: &'a Verdict,
}

impl Detox {
    /// The roles that rewriting and its evaluation call, in the order in which to load them.
    pub const ROLES: &[Role] = &[
        Role::Toxicity,
        Role::ToxicWords,
        Role::SecondOpinion,
        Role::Edits,
        Role::Fluency,
        Role::Embedding,
        Role::Entities,
        Role::MaskedLm,
        Role::WordVectors,
        Role::Generator,
    ];

    pub fn new(settings: &Settings, toxicity: Arc<Toxicity>) -> Result<Self> {
        let vocabulary = settings.vocabulary.as_deref().map(Vocabulary::read).transpose()?;
        let editors = Editors::new(settings.replacements.as_deref())?;
        let files = [("vocabulary", &settings.vocabulary), ("replacements", &settings.replacements)];
        let files = files
            .into_iter()
            .filter_map(|(name, path)| Some(format!("|{name}:{}", path.as_ref()?.file_name()?.display())));
        let description = files.chain(settings.generator_prompt.description()).collect();
        Ok(Self { toxicity, vocabulary, editors, prompt: settings.generator_prompt.clone(), description })
    }

    pub fn signature(&self, job: &Job, request: &Request) -> String {
        let Request { criteria, method, fallback, .. } = request;
        job.signature(&format!("{criteria}|method:{method}|fallback:{fallback}{}", self.description))
    }

    /// One outcome for each text, in order.
    pub fn run(&self, job: &Job, texts: &[&str], request: &Request) -> Result<Vec<Outcome>> {
        let judge = Judge { job, toxicity: &self.toxicity, criteria: &request.criteria, editors: &self.editors };
        if request.method == Method::Generate {
            generate::require_generator(job)?;
        }
        let legal = texts.iter().copied().filter(|text| text.len() <= request.longest_text).unique().collect_vec();
        // These methods need little but word scores, which cost a few percent more in this pass and a whole pass later.
        let wants_words =
            matches!(request.method, Method::Mlm | Method::Mask | Method::Delete) || request.fallback == Fallback::Mask;
        let verdicts = if wants_words { judge.score_words(&legal)? } else { judge.score(&legal)? };
        let messages = legal.iter().zip(&verdicts).map(|(&text, verdict)| Message { text, verdict }).collect_vec();
        let actions = verdicts.iter().map(|verdict| request.criteria.actions().on(verdict)).collect_vec();
        let treated = by_group(&actions, &messages, |action, messages| self.act(judge, messages, action, request))?;
        let outcomes: foldhash::HashMap<_, _> = legal.into_iter().zip(treated).collect();

        let too_long = |text| Outcome::too_long(text, &request.criteria, request.longest_text);
        let outcomes = texts.iter().map(|text| outcomes.get(text).cloned().unwrap_or_else(|| too_long(text)));
        Ok(outcomes.inspect(|outcome| outcome.count(&request.criteria)).collect())
    }

    fn act(
        &self,
        judge: Judge,
        messages: &[Message],
        action: Option<Action>,
        request: &Request,
    ) -> Result<Vec<Outcome>> {
        match action {
            None => Ok(messages.iter().copied().map(Outcome::unchanged).collect()),
            Some(Action::Pass) => unedited::pass(judge, messages),
            Some(Action::Block) => Ok(unedited::block(judge, messages)),
            Some(action) => {
                let asked = if action == Action::Mask { Method::Mask } else { request.method };
                let methods = messages.iter().map(|it| self.method_for(judge.job, it.verdict, asked)).collect_vec();
                by_group(&methods, messages, |method, messages| self.treat(judge, messages, method, request.fallback))
            }
        }
    }

    /// The method that may be used in place of the one that was asked for. `None` if the text can't be reworded.
    fn method_for(&self, job: &Job, verdict: &Verdict, asked: Method) -> Option<Method> {
        match asked {
            Method::Duplicate | Method::Mask => Some(asked),
            _ if !verdict.is_language_sure => None,
            _ if self.editors.has(verdict.language) => Some(asked),
            Method::Auto | Method::Generate if job.has(Role::Generator, verdict.language) => Some(Method::Generate),
            _ => None,
        }
    }

    fn treat(
        &self,
        judge: Judge,
        messages: &[Message],
        method: Option<Method>,
        fallback: Fallback,
    ) -> Result<Vec<Outcome>> {
        // Masking is as cheap as scoring, and goes first because there may be no time left afterwards.
        let masked = match (method, fallback) {
            (Some(Method::Mask), _) => return self.mask(judge, messages),
            (_, Fallback::Mask) => self.mask(judge, messages)?,
            (_, Fallback::Block) => Vec::new(),
        };
        let untried = |message: &Message, reason| {
            Outcome::untried(message.verdict, abuse::by_label(message.verdict, judge.criteria).unwrap_or(reason))
        };
        let mut outcomes = Vec::with_capacity(messages.len());
        for messages in messages.chunks(REWRITTEN_TOGETHER) {
            let bytes = messages.iter().map(|message| message.text.len()).sum();
            let rewrite = |method| self.rewrite(Judge { job: &judge.job.rewriting(bytes)?, ..judge }, messages, method);
            match method.map(rewrite) {
                None => outcomes.extend(messages.iter().map(|message| untried(message, Reason::Language))),
                Some(Err(Error::Overloaded { .. } | Error::DeadlinePassed)) => {
                    outcomes.extend(messages.iter().map(|message| untried(message, Reason::Busy)));
                }
                Some(rewritten) => outcomes.extend(rewritten?),
            }
        }
        for (outcome, masked) in outcomes.iter_mut().zip(masked) {
            // Masking looks for threats and hatred too, which rewriting may have had no time for.
            let replaceable = outcome.reason.is_some_and(|reason| !reason.is_grave());
            if replaceable && masked.reason.is_none_or(Reason::is_grave) {
                *outcome = masked;
            }
        }
        Ok(outcomes)
    }

    /// Where the text is still toxic without its worst words, masks every word that is at all suspect.
    fn mask(&self, judge: Judge, messages: &[Message]) -> Result<Vec<Outcome>> {
        let mut outcomes = self.rewrite(judge, messages, Method::Mask)?;
        let failed = outcomes.iter().positions(|outcome| outcome.reason == Some(Reason::NoRewrite)).collect_vec();
        let wholes = failed.iter().map(|&at| (&messages[at], messages[at].text)).collect_vec();
        let mut verdicts = judge.score_words_of(&wholes)?;
        let words = verdicts.iter_mut().flat_map(|verdict| &mut verdict.words);
        words.filter(|word| word.score >= SUSPECT).for_each(|word| word.score = 1.0);
        let again =
            failed.iter().zip(&verdicts).map(|(&at, verdict)| Message { verdict, ..messages[at] }).collect_vec();
        for (at, outcome) in failed.iter().zip(self.rewrite(judge, &again, Method::Mask)?) {
            if outcome.reason.is_none() {
                outcomes[*at] = outcome;
            }
        }
        Ok(outcomes)
    }

    fn rewrite(&self, judge: Judge, messages: &[Message], method: Method) -> Result<Vec<Outcome>> {
        if messages.is_empty() {
            return Ok(Vec::new());
        }
        let pieces = piece::toxic_pieces(judge, messages)?;
        let mut drafts = match (method, &self.vocabulary) {
            (Method::Auto, _) => auto::draft(judge, &self.prompt, messages, &pieces)?,
            (Method::Mask, _) => baseline::mask(judge, messages)?,
            (Method::Mlm, _) => mlm::draft(judge, messages, &pieces)?,
            (Method::Delete, Some(vocabulary)) => baseline::delete_listed(judge, vocabulary, messages)?,
            (Method::Delete, None) => baseline::delete_marked(judge, messages)?,
            (Method::Duplicate, _) => vec![Draft::default(); messages.len()],
            (Method::Generate, _) => generate::draft(judge.job, &self.prompt, messages, &pieces)?,
        };
        let is_foreign = |piece: &&Piece| piece.verdict.is_language_sure && piece.verdict.language != piece.language;
        for piece in pieces.iter().filter(is_foreign).filter(|_| method != Method::Mask) {
            drafts[piece.message].refusal = Some(Reason::Language);
        }
        for piece in pieces.iter().filter(|piece| piece.grave_reason.is_some()) {
            drafts[piece.message].refusal = piece.grave_reason;
        }
        let edited =
            messages.iter().zip(&drafts).map(|(message, draft)| edit::apply(message.text, &draft.edits)).collect_vec();
        // A masked text shows where words were taken out, so it can't mislead and needs neither check.
        for (message, draft, text) in itertools::izip!(messages, &mut drafts, &edited) {
            if method == Method::Mask || draft.refusal.is_some() {
                continue;
            }
            if words(text).next().is_none() {
                draft.refusal = Some(Reason::Insult);
            } else if !fidelity::is_faithful(
                message.text,
                &draft.edits,
                message.verdict.language.word_classes(),
                &|| judge.job.check(),
            )? {
                draft.refusal = Some(Reason::NoRewrite);
            }
        }
        let verdicts = judge.score(&as_strs(&edited))?;
        let results = itertools::izip!(messages, drafts, edited, verdicts);
        judge.job.map(results, |(message, draft, text, after)| Outcome::tried(*message, method, draft, text, &after))
    }
}

pub fn as_strs(texts: &[String]) -> Vec<&str> {
    texts.iter().map(String::as_str).collect()
}
