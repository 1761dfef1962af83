//! What becomes of one text.

use evenkeel_common::text::CodePoints;
use evenkeel_language::Language;
use indexmap::IndexMap;
use serde::Serialize;
use utoipa::ToSchema;

use super::edit::Edit;
use super::judge::Judgement;
use super::{Message, Method};
use crate::toxicity::{Criteria, Verdict};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[schema(as = DetoxStatus)]
pub enum Status {
    Clean,
    /// The policy passes it unchanged, though it is not known to be clean.
    Flagged,
    Rewritten,
    Blocked,
}

/// Why a text is blocked. A flagged one has `too_long` if it was not read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[schema(as = DetoxReason)]
pub enum Reason {
    /// Nothing but abuse was said.
    Insult,
    Threat,
    /// The abuse is aimed at a group.
    Hate,
    /// Sexual harassment or explicit talk.
    Sexual,
    /// The policy's action for one of its flags is `block`.
    Policy,
    /// No rewrite was surely at once inoffensive, grammatical and true to the original.
    NoRewrite,
    /// It is not surely in a language that can be rewritten.
    Language,
    TooLong,
    /// There was no time to rewrite it.
    Busy,
}

impl Reason {
    /// No edit makes such a text harmless, not even stars.
    pub(super) fn is_grave(self) -> bool {
        matches!(self, Self::Threat | Self::Hate | Self::Sexual)
    }
}

/// A method's edits to one message.
#[derive(Clone, Debug, Default)]
pub(super) struct Draft {
    pub edits: Vec<Edit>,
    /// Why the message is blocked, however the edited text scores.
    pub refusal: Option<Reason>,
    /// Of the whole edited message. A method may leave them to `review`.
    pub verdict: Option<Verdict>,
    pub judgement: Option<Judgement>,
    pub candidates: Vec<ReportedCandidate>,
}

impl From<Vec<Edit>> for Draft {
    fn from(edits: Vec<Edit>) -> Self {
        Self { edits, ..Self::default() }
    }
}

#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = DetoxResult)]
pub struct Outcome {
    pub status: Status,
    /// What to show. The input when clean or flagged, a rewrite that scored below the threshold, or null when blocked.
    #[schema(required)]
    pub text: Option<String>,
    /// The best rewrite that was tried for a masked or blocked text. It may be offensive or false: don't show it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempt: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
    /// What to do about a text that is over the limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    pub language: Language,
    /// The input's score for each label.
    pub labels: IndexMap<String, f32>,
    /// The input's labels at or over their thresholds. With `self_harm` the writer may need help.
    pub flags: Vec<String>,
    /// The method that made `text`, if that is no longer the input.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<Method>,
    /// The chance that a reader finds the rewrite in `attempt`, or else in `text`, inoffensive, grammatical and true to
    /// the original. A mask has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(minimum = 0, maximum = 1)]
    pub confidence: Option<f32>,
    /// With `explain`, the rewrites that were weighed, in the order of preference. A long text has those of each part.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub candidates: Option<Vec<ReportedCandidate>>,
    /// Null for a text over the limit.
    #[schema(required)]
    pub toxicity_before: Option<f32>,
    /// The score of `text`, or with none of `attempt`; null with neither.
    #[schema(required)]
    pub toxicity_after: Option<f32>,
    /// Applied to the input, they give `text`, or with none `attempt`.
    pub edits: Vec<ReportedEdit>,
}

/// `start` and `end` count code points in the text as it was sent, and `end` is exclusive.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = DetoxEdit)]
pub struct ReportedEdit {
    pub start: usize,
    pub end: usize,
    pub original: String,
    pub replacement: String,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = DetoxCandidate)]
pub struct ReportedCandidate {
    pub text: String,
    pub method: Method,
    pub toxicity: f32,
    /// Whether it keeps the original's negations and script.
    pub faithful: bool,
    /// Absent for a candidate that is toxic or not faithful.
    #[serde(flatten)]
    pub judgement: Option<Judgement>,
}

impl Outcome {
    fn blocked(language: Language, reason: Reason) -> Self {
        Self {
            status: Status::Blocked,
            text: None,
            attempt: None,
            reason: Some(reason),
            detail: None,
            language,
            labels: IndexMap::new(),
            flags: Vec::new(),
            method: None,
            confidence: None,
            candidates: None,
            toxicity_before: None,
            toxicity_after: None,
            edits: Vec::new(),
        }
    }

    pub(super) fn too_long(text: &str, criteria: &Criteria, limit: usize) -> Self {
        let detail = format!("the text is longer than {limit} bytes; split it, or raise --max-text-bytes");
        let blocked =
            Self { detail: Some(detail), ..Self::blocked(criteria.language().resolve(text), Reason::TooLong) };
        match criteria.actions().pass_everything() {
            true => Self { status: Status::Flagged, text: Some(text.to_owned()), ..blocked },
            false => blocked,
        }
    }

    pub(super) fn untried(verdict: &Verdict, reason: Reason) -> Self {
        let (labels, flags) = (verdict.labels.clone(), verdict.flags.clone());
        Self { labels, flags, toxicity_before: Some(verdict.toxicity), ..Self::blocked(verdict.language, reason) }
    }

    pub(super) fn unchanged(Message { text, verdict }: Message) -> Self {
        let status = if verdict.toxic { Status::Flagged } else { Status::Clean };
        Self::untried(verdict, Reason::NoRewrite).passed(status, text.to_owned(), verdict)
    }

    pub(super) fn tried(message: Message, method: Method, draft: Draft, edited: String) -> Self {
        let after = draft.verdict.as_ref().expect("a draft is scored in review");
        let mut offsets = CodePoints::new(message.text);
        let edits = draft.edits.into_iter().map(|Edit { range, replacement }| ReportedEdit {
            start: offsets.at(range.start),
            end: offsets.at(range.end),
            original: message.text[range].to_owned(),
            replacement,
        });
        let blocked = Self {
            edits: edits.collect(),
            confidence: draft.judgement.map(|judgement| judgement.confidence),
            candidates: Some(draft.candidates).filter(|candidates| !candidates.is_empty()),
            ..Self::untried(message.verdict, draft.refusal.unwrap_or(Reason::NoRewrite))
        };
        if draft.refusal.is_some() || after.toxic {
            Self { attempt: Some(edited), toxicity_after: Some(after.toxicity), ..blocked }
        } else {
            Self { method: Some(method), ..blocked }.passed(Status::Rewritten, edited, after)
        }
    }

    /// Gives way to the masked text's outcome, and keeps what was tried.
    pub(super) fn fall_back(&mut self, masked: Self) {
        *self = match masked.status {
            Status::Blocked => masked,
            _ => Self {
                attempt: self.attempt.take(),
                confidence: self.confidence,
                candidates: self.candidates.take(),
                ..masked
            },
        };
    }

    fn passed(self, status: Status, text: String, verdict: &Verdict) -> Self {
        Self { status, text: Some(text), reason: None, toxicity_after: Some(verdict.toxicity), ..self }
    }

    pub(super) fn count(&self, criteria: &Criteria) {
        let (status, language): (&str, &str) = (self.status.into(), self.language.code());
        let reason: &str = self.reason.map_or("none", Into::into);
        let labels = [("status", status), ("reason", reason), ("language", language)];
        let labels = labels.iter().map(metrics::Label::from).chain([criteria.policy_label()]);
        metrics::counter!("evenkeel_detox_results_total", labels.collect::<Vec<_>>()).increment(1);
        criteria.count_scores(self.language, &self.labels, &self.flags);
    }
}
