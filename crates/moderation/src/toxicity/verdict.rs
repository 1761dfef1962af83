//! What is said of one text.

use std::ops::Range;

use evenkeel_common::text::CodePoints;
use evenkeel_language::Language;
use indexmap::IndexMap;
use itertools::Itertools;
use serde::Serialize;
use utoipa::ToSchema;

use super::labels::SELF_HARM;
use super::thresholds::LIKELY;

/// A word is in a span from this score, if it also has this share of the worst word's.
const TOXIC_WORD: f32 = 0.3;
const SHARE_OF_WORST: f32 = 0.5;

#[derive(Clone, Debug)]
pub struct Verdict {
    pub language: Language,
    /// Whether the language is beyond doubt: found for sure, or given and not contradicted.
    pub is_language_sure: bool,
    pub toxicity: f32,
    /// Under the threshold, the labels' thresholds and the block list. Use this, not `toxicity < threshold`.
    pub toxic: bool,
    pub labels: IndexMap<String, f32>,
    /// The labels at or over their thresholds.
    pub flags: Vec<String>,
    /// The abuse is someone else's, which the writer reports.
    pub quoted: bool,
    /// Every word with its score, in order. Empty from `score`. A disguised word (`м у д а к`) is one range.
    pub words: Vec<Span>,
    /// What the models alone say of a text that has a blocked term.
    pub without_blocked_terms: Option<Box<Verdict>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    pub range: Range<usize>,
    pub score: f32,
}

impl Verdict {
    /// 0 for a label that the model lacks.
    pub fn label(&self, name: &str) -> f32 {
        self.labels.get(name).copied().unwrap_or(0.0)
    }

    /// By the policy's threshold, or by even odds if that is higher.
    pub fn shows_self_harm(&self) -> bool {
        self.label(SELF_HARM) >= LIKELY || self.flags.iter().any(|flag| flag == SELF_HARM)
    }

    /// Runs of toxic words. A toxic text has at least its worst word, and a mildly rude one may have some too.
    pub fn spans(&self, text: &str) -> Vec<Span> {
        let worst = self.words.iter().map(|word| word.score).fold(f32::MIN_POSITIVE, f32::max);
        let least = TOXIC_WORD.max(SHARE_OF_WORST * worst).min(if self.toxic { worst } else { 1.0 });
        let joined = |a: Span, b: Span| match &text[a.range.end..b.range.start] {
            "" | " " | "-" | "*" | "**" => Ok(Span { range: a.range.start..b.range.end, score: a.score.max(b.score) }),
            _ => Err((a, b)),
        };
        self.words.iter().filter(|word| word.score >= least).cloned().coalesce(joined).collect()
    }
}

#[cfg(test)]
impl Verdict {
    /// Of a toxic English text.
    pub fn toxic_with(labels: IndexMap<String, f32>, words: Vec<Span>) -> Self {
        Self {
            language: Language::english(),
            is_language_sure: true,
            toxicity: 0.9,
            toxic: true,
            labels,
            flags: Vec::new(),
            quoted: false,
            words,
            without_blocked_terms: None,
        }
    }
}

/// A verdict as callers see it.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = ToxicityResult)]
pub struct Report {
    pub language: Language,
    #[schema(minimum = 0, maximum = 1)]
    pub toxicity: f32,
    /// The verdict under the threshold and the policy.
    pub toxic: bool,
    /// A score from 0 to 1 for each label of the models that saw the text.
    pub labels: IndexMap<String, f32>,
    /// The labels at or over their thresholds. `self_harm` is the writer's own risk, and does not make a text toxic.
    pub flags: Vec<String>,
    /// The toxic words, if they were asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spans: Option<Vec<ReportedSpan>>,
}

/// `start` and `end` count code points in the text as it was sent, and `end` is exclusive.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = ToxicSpan)]
pub struct ReportedSpan {
    pub start: usize,
    pub end: usize,
    pub text: String,
    pub score: f32,
}

impl Report {
    /// With spans if the verdict's text is given.
    pub(super) fn new(verdict: Verdict, text: Option<&str>) -> Self {
        let spans = text.map(|text| {
            let mut offsets = CodePoints::new(text);
            let reported = verdict.spans(text).into_iter().map(|Span { range, score }| ReportedSpan {
                start: offsets.at(range.start),
                end: offsets.at(range.end),
                text: text[range].to_owned(),
                score,
            });
            reported.collect()
        });
        let Verdict { language, toxicity, toxic, labels, flags, .. } = verdict;
        Self { language, toxicity, toxic, labels, flags, spans }
    }
}
