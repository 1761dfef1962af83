//! A pair's result as callers see it, with offsets in code points.

use std::collections::BTreeMap;

use evenkeel_common::text::CodePoints;
use serde::Serialize;
use utoipa::ToSchema;

use super::bertscore::BertScore;
use super::entities::{Comparison, Entity, Kind};
use super::meaning::VerdictReport;
use super::{Metric, Pair, Scored};

#[derive(Serialize, ToSchema)]
pub struct PairReport {
    scores: BTreeMap<Metric, f64>,
    /// Each score times `1 - share`, plus `overlap` times `share`.
    #[serde(skip_serializing_if = "Option::is_none")]
    merged: Option<BTreeMap<Metric, f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bertscore: Option<BertScore>,
    #[serde(skip_serializing_if = "Option::is_none")]
    entities: Option<EntitiesReport>,
    #[serde(skip_serializing_if = "Option::is_none")]
    verdict: Option<VerdictReport>,
}

#[derive(Serialize, ToSchema)]
pub struct EntitiesReport {
    /// The Jaccard index of the two texts' normalized entities, and 1 when neither has any.
    overlap: f64,
    /// The part of both texts' words that lie in an entity.
    share: f64,
    source: Vec<EntityReport>,
    rewrite: Vec<EntityReport>,
    /// Each mention of the source's entities that the rewrite lacks.
    lost: Vec<EntityReport>,
    /// Each mention of the rewrite's entities that the source lacks.
    added: Vec<EntityReport>,
}

#[derive(Serialize, ToSchema)]
pub struct EntityReport {
    text: String,
    kind: Kind,
    normalized: String,
    start: usize,
    end: usize,
}

impl PairReport {
    pub fn new(pair: &Pair, scored: Scored) -> Self {
        let entities = scored.entities.as_ref().map(|found: &Comparison| EntitiesReport {
            overlap: found.overlap,
            share: found.share,
            source: locate(&pair.source, &found.source),
            rewrite: locate(&pair.rewrite, &found.rewrite),
            lost: locate(&pair.source, found.lost()),
            added: locate(&pair.rewrite, found.added()),
        });
        let verdict = scored.verdict.as_ref().map(|verdict| VerdictReport::new(pair, verdict));
        Self { merged: scored.merged(), scores: scored.scores, bertscore: scored.bertscore, entities, verdict }
    }
}

fn locate<'a>(text: &str, entities: impl IntoIterator<Item = &'a Entity>) -> Vec<EntityReport> {
    let mut offsets = CodePoints::new(text);
    let report = |entity: &Entity| EntityReport {
        text: text[entity.range.clone()].to_owned(),
        kind: entity.kind,
        normalized: entity.normalized.clone(),
        start: offsets.at(entity.range.start),
        end: offsets.at(entity.range.end),
    };
    entities.into_iter().map(report).collect()
}
