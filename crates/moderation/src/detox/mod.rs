//! Rewriting toxic messages, and evaluating rewrites.
//!
//! Every message is scored, and a clean one goes back at once. The policy may pass or block a toxic one
//! (`unedited`). Otherwise a method drafts edits (`auto`, `baseline`, `mlm`, `generate`), and the edited message is scored
//! again and judged before anyone sees it (`review`).

mod abuse;
pub mod advice;
pub(crate) mod align;
mod auto;
mod baseline;
mod context;
pub mod edit;
pub mod editor;
pub mod evaluation;
mod fidelity;
mod generate;
pub mod judge;
pub mod mend;
mod mlm;
mod outcome;
pub mod passage;
mod piece;
pub mod protect;
mod request;
mod review;
pub mod tagger;
mod unedited;
mod vocabulary;

use std::path::PathBuf;
use std::sync::Arc;

use context::{Context, Message};
use editor::Editors;
use evenkeel_common::text::by_group;
use evenkeel_common::{Error, Result};
use evenkeel_models::{Job, Role};
pub use generate::Prompt;
use itertools::Itertools;
use outcome::Draft;
pub use outcome::{Outcome, Reason, Status};
use piece::Piece;
pub use request::{Fallback, MIN_CONFIDENCE, Method, Request};
use vocabulary::Vocabulary;

use crate::toxicity::thresholds::{LIKELY, SUSPECT};
use crate::toxicity::{Action, Span, Toxicity, Verdict};

/// Toxic messages are rewritten this many at a time, so that when time runs out the finished ones are kept.
const REWRITTEN_TOGETHER: usize = 16;

/// The flags of the same names explain each field.
#[derive(Clone, Debug)]
pub struct Settings {
    pub vocabulary: Option<PathBuf>,
    pub replacements: Option<PathBuf>,
    pub generator_prompt: Prompt,
}

pub struct Detox {
    toxicity: Arc<Toxicity>,
    vocabulary: Option<Vocabulary>,
    editors: Editors,
    prompt: Prompt,
    /// The settings, for signatures.
    description: String,
}

impl Detox {
    /// The roles that rewriting and its evaluation call, in the order in which to load them.
    pub const ROLES: &[Role] = &[
        Role::Toxicity,
        Role::ToxicWords,
        Role::SecondOpinion,
        Role::Edits,
        Role::Meaning,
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
        let Request { criteria, method, fallback, min_confidence, .. } = request;
        let choices = format!("{criteria}|method:{method}|fallback:{fallback}|min_confidence:{min_confidence}");
        job.signature(&(choices + &self.description))
    }

    /// One outcome for each text, in order.
    pub fn run(&self, job: &Job, texts: &[&str], request: &Request) -> Result<Vec<Outcome>> {
        let context = Context { job, toxicity: &self.toxicity, request, editors: &self.editors, prompt: &self.prompt };
        if request.method == Method::Generate {
            generate::require_generator(job)?;
        }
        let legal = texts.iter().copied().filter(|text| text.len() <= request.longest_text).unique().collect_vec();
        // These methods need little but word scores, which cost a few percent more in this pass and a whole pass later.
        let wants_words =
            matches!(request.method, Method::Mlm | Method::Mask | Method::Delete) || request.fallback == Fallback::Mask;
        let verdicts = if wants_words { context.score_words(&legal)? } else { context.score(&legal)? };
        let messages = legal.iter().zip(&verdicts).map(|(&text, verdict)| Message { text, verdict }).collect_vec();
        let actions = verdicts.iter().map(|verdict| request.criteria.actions().on(verdict)).collect_vec();
        let treated = by_group(&actions, &messages, |action, messages| self.act(context, messages, action))?;
        let outcomes: foldhash::HashMap<_, _> = legal.into_iter().zip(treated).collect();

        let too_long = |text| Outcome::too_long(text, &request.criteria, request.longest_text);
        let outcomes = texts.iter().map(|text| outcomes.get(text).cloned().unwrap_or_else(|| too_long(text)));
        Ok(outcomes.inspect(|outcome| outcome.count(&request.criteria)).collect())
    }

    fn act(&self, context: Context, messages: &[Message], action: Option<Action>) -> Result<Vec<Outcome>> {
        match action {
            None => Ok(messages.iter().copied().map(Outcome::unchanged).collect()),
            Some(Action::Pass) => unedited::pass(context, messages),
            Some(Action::Block) => Ok(unedited::block(context, messages)),
            Some(action) => {
                let asked = if action == Action::Mask { Method::Mask } else { context.request.method };
                let methods = messages.iter().map(|it| self.method_for(context.job, it.verdict, asked)).collect_vec();
                by_group(&methods, messages, |method, messages| self.treat(context, messages, method))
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

    fn treat(&self, context: Context, messages: &[Message], method: Option<Method>) -> Result<Vec<Outcome>> {
        // Masking is as cheap as scoring, and goes first because there may be no time left afterwards.
        let masked = match (method, context.request.fallback) {
            (Some(Method::Mask), _) => return self.mask(context, messages),
            (_, Fallback::Mask) => self.mask(context, messages)?,
            (_, Fallback::Block) => Vec::new(),
        };
        let untried = |message: &Message, reason| {
            Outcome::untried(
                message.verdict,
                abuse::by_label(message.verdict, &context.request.criteria).unwrap_or(reason),
            )
        };
        let mut outcomes = Vec::with_capacity(messages.len());
        for messages in messages.chunks(REWRITTEN_TOGETHER) {
            let bytes = messages.iter().map(|message| message.text.len()).sum();
            let rewrite =
                |method| self.rewrite(Context { job: &context.job.rewriting(bytes)?, ..context }, messages, method);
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
                outcome.fall_back(masked);
            }
        }
        Ok(outcomes)
    }

    /// Where the text is still toxic without its worst words, masks every word that is at all suspect.
    fn mask(&self, context: Context, messages: &[Message]) -> Result<Vec<Outcome>> {
        let mut outcomes = self.rewrite(context, messages, Method::Mask)?;
        let failed = outcomes.iter().positions(|outcome| outcome.reason == Some(Reason::NoRewrite)).collect_vec();
        let wholes = failed.iter().map(|&at| (&messages[at], messages[at].text)).collect_vec();
        let mut verdicts = context.score_words_of(&wholes)?;
        for (verdict, (_, text)) in verdicts.iter_mut().zip(wholes) {
            // A mention or a number is not starred on mere suspicion.
            let spared = context.protected(text)?;
            let least = |word: &Span| if protect::touches(&spared, &word.range) { LIKELY } else { SUSPECT };
            verdict.words.iter_mut().filter(|word| word.score >= least(word)).for_each(|word| word.score = 1.0);
        }
        let again =
            failed.iter().zip(&verdicts).map(|(&at, verdict)| Message { verdict, ..messages[at] }).collect_vec();
        for (at, outcome) in failed.iter().zip(self.rewrite(context, &again, Method::Mask)?) {
            if outcome.reason.is_none() {
                outcomes[*at] = outcome;
            }
        }
        Ok(outcomes)
    }

    fn rewrite(&self, context: Context, messages: &[Message], method: Method) -> Result<Vec<Outcome>> {
        if messages.is_empty() {
            return Ok(Vec::new());
        }
        let pieces = piece::toxic_pieces(context, messages)?;
        let mut drafts = match (method, &self.vocabulary) {
            (Method::Auto, _) => auto::draft(context, messages, &pieces)?,
            (Method::Mask, _) => baseline::mask(context, messages)?,
            (Method::Mlm, _) => mlm::draft(context, messages, &pieces)?,
            (Method::Delete, Some(vocabulary)) => baseline::delete_listed(context, vocabulary, messages)?,
            (Method::Delete, None) => baseline::delete_marked(context, messages)?,
            (Method::Duplicate, _) => vec![Draft::default(); messages.len()],
            (Method::Generate, _) => generate::draft(context.job, &self.prompt, messages, &pieces)?,
        };
        let is_foreign = |piece: &&Piece| piece.verdict.is_language_sure && piece.verdict.language != piece.language;
        for piece in pieces.iter().filter(is_foreign).filter(|_| method != Method::Mask) {
            drafts[piece.message].refusal = Some(Reason::Language);
        }
        for piece in pieces.iter().filter(|piece| piece.grave_reason.is_some()) {
            drafts[piece.message].refusal = piece.grave_reason;
        }
        review::review(context, messages, method, drafts)
    }
}

pub fn as_strs(texts: &[String]) -> Vec<&str> {
    texts.iter().map(String::as_str).collect()
}
