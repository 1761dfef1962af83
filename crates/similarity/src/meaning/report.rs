//! A verdict as callers see it, with offsets in code points.

use std::ops::Range;

use evenkeel_common::text::CodePoints;
use serde::Serialize;
use utoipa::ToSchema;

use super::{Reason, ReasonKind, Verdict};
use crate::Pair;

/// Whether the rewrite says what its source says, no more and no less.
#[derive(Serialize, ToSchema)]
#[schema(as = MeaningVerdict)]
pub struct VerdictReport {
    kept: bool,
    /// The chance that `kept` is right, from 0.5 to 1.
    confidence: f64,
    /// Empty when the meaning is kept.
    reasons: Vec<ReasonReport>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = MeaningReason)]
struct ReasonReport {
    kind: ReasonKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<SpanReport>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rewrite: Option<SpanReport>,
}

#[derive(Serialize, ToSchema)]
#[schema(as = MeaningSpan)]
struct SpanReport {
    text: String,
    start: usize,
    end: usize,
}

impl VerdictReport {
    pub fn new(pair: &Pair, verdict: &Verdict) -> Self {
        let (mut in_source, mut in_rewrite) = (locator(&pair.source), locator(&pair.rewrite));
        let report = |reason: &Reason| ReasonReport {
            kind: reason.kind,
            source: reason.source.clone().map(&mut in_source),
            rewrite: reason.rewrite.clone().map(&mut in_rewrite),
        };
        Self {
            kept: verdict.kept,
            confidence: verdict.confidence,
            reasons: verdict.reasons.iter().map(report).collect(),
        }
    }
}

fn locator(text: &str) -> impl FnMut(Range<usize>) -> SpanReport {
    let mut offsets = CodePoints::new(text);
    move |span| SpanReport { start: offsets.at(span.start), end: offsets.at(span.end), text: text[span].to_owned() }
}
