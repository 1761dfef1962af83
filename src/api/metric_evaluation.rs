//! `POST /v1/evaluations/metrics`.

use axum::extract::State;
use axum::response::Response;
use evenkeel_common::{Error, Result};
use evenkeel_engine::inference::Priority;
use evenkeel_language::LanguageChoice;
use evenkeel_similarity::validation::{DEFAULT_WORST, Judgements, Study, Validation};
use evenkeel_similarity::{Pair, systems};
use indexmap::IndexMap;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::similarity::check_texts;
use super::{AppState, EvaluationJson, Timeout, Work};
use crate::api::http::problem::Problem;

/// Each listed pair repeats its texts, once for each metric.
const MAX_WORST: usize = 1000;

pub fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new().routes(routes!(evaluate_metrics))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"metrics": ["chrf"], "pairs": [
    {"source": "See you at 5 pm.", "rewrite": "see u at five pm", "human": 3},
    {"source": "See you at 5 pm.", "rewrite": "See you at 6 pm.", "human": 1},
    {"source": "A table for 2, please.", "rewrite": "A table, please.", "human": 2},
    {"source": "Thank you.", "rewrite": "thanks", "human": 3}]}))]
struct MetricEvaluationRequest {
    #[schema(min_items = 1)]
    pairs: Vec<JudgedPair>,
    /// The metrics to compute. The pairs' own `scores` are always evaluated too, and replace a metric of the same name.
    #[serde(default)]
    #[schema(required = true, min_items = 1, max_items = 64)]
    metrics: Vec<String>,
    /// How many of each metric's worst-ranked pairs to list, 35 by default.
    #[schema(maximum = 1000)]
    worst: Option<usize>,
    #[serde(default)]
    language: LanguageChoice,
    priority: Option<Priority>,
    timeout_ms: Option<Timeout>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct JudgedPair {
    source: String,
    rewrite: String,
    /// On any scale, higher for more content kept.
    human: f64,
    /// Scores computed elsewhere. Every pair has the same names, with `null` where it has no score.
    #[serde(default)]
    scores: IndexMap<String, Option<f64>>,
    /// Each person's score, for Krippendorff's alpha.
    #[serde(default)]
    votes: Vec<f64>,
    /// With `share`, for every pair or none: the entities' figures to merge with, in place of ours.
    overlap: Option<f64>,
    share: Option<f64>,
    /// The system that made the rewrite, for the correlation at the level of systems.
    system: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct MetricEvaluationResponse {
    #[serde(flatten)]
    validation: Validation,
    signature: String,
}

/// Measure how well similarity metrics agree with human judgements
#[utoipa::path(post, path = "/v1/evaluations/metrics", tag = "evaluation", request_body = MetricEvaluationRequest,
    responses((status = 200, description = "Correlations, tests and worst-ranked pairs", body = MetricEvaluationResponse)))]
async fn evaluate_metrics(
    State(state): State<AppState>,
    EvaluationJson(request): EvaluationJson<MetricEvaluationRequest>,
) -> Result<Response, Problem> {
    let MetricEvaluationRequest { pairs, mut metrics, worst, language, priority, timeout_ms } = request;
    state.limits().check_rows("pairs", pairs.len())?;
    let worst = worst.unwrap_or(DEFAULT_WORST);
    if worst > MAX_WORST {
        return Err(Error::Invalid(format!(
            "worst is {worst}; ask for at most {MAX_WORST}, or use `evenkeel correlate`"
        ))
        .into());
    }
    let judgements = into_columns(pairs)?;
    check_texts(&state, &judgements.pairs)?;
    systems::check_count(judgements.systems.iter().unique().count())?;
    metrics.extend(judgements.scores.keys().cloned());
    let lengths = judgements.pairs.iter().map(|pair| pair.source.len() + pair.rewrite.len());
    let (listed, limit) =
        (lengths.k_largest(worst).sum::<usize>() * metrics.len(), state.limits().max_evaluation_bytes);
    if listed > limit {
        return Err(Error::Invalid(format!(
            "the worst pairs of {} metrics could take {listed} bytes, over the limit of {limit}; lower worst",
            metrics.len()
        ))
        .into());
    }

    let texts = judgements.pairs.iter().flat_map(|pair| [&pair.source, &pair.rewrite]);
    let work = Work::evaluation("metric_evaluation", texts).asked(priority, timeout_ms);
    state
        .run(work, move |state, job| {
            let validation =
                state.similarity.validate(job, &judgements, &Study { metrics: &metrics, language, worst }, &|_| ())?;
            let signature =
                job.signature(&validation.metrics.iter().map(|it| format!("{}=({})", it.metric, it.method)).join(" "));
            Ok(MetricEvaluationResponse { validation, signature })
        })
        .await
}

/// The first pair says which scores are given, and whether entities are.
fn into_columns(pairs: Vec<JudgedPair>) -> Result<Judgements> {
    let mut judgements = Judgements {
        scores: pairs[0].scores.keys().map(|name| (name.clone(), Vec::new())).collect(),
        entities: pairs[0].overlap.map(|_| Vec::new()),
        ..Judgements::default()
    };
    for (index, JudgedPair { source, rewrite, human, scores, votes, overlap, share, system }) in
        pairs.into_iter().enumerate()
    {
        let extra = scores.keys().find(|name| !judgements.scores.contains_key(*name));
        if let Some(name) = extra.or_else(|| judgements.scores.keys().find(|name| !scores.contains_key(*name))) {
            return Err(Error::Invalid(format!(
                "only one of pairs[0].scores and pairs[{index}].scores has {name}; give every pair the same names, with null for a missing score"
            )));
        }
        judgements.scores.iter_mut().for_each(|(name, column)| column.push(scores[name].unwrap_or(f64::NAN)));
        match (&mut judgements.entities, overlap, share) {
            (Some(entities), Some(overlap), Some(share)) => entities.push((overlap, share)),
            (None, None, None) => {}
            _ => {
                return Err(Error::Invalid(format!(
                    "pairs[{index}]: give both overlap and share for every pair, or for none"
                )));
            }
        }
        judgements.pairs.push(Pair { source, rewrite, references: Vec::new() });
        judgements.human.push(human);
        judgements.votes.push(votes);
        judgements.systems.push(system.unwrap_or_default());
    }
    Ok(judgements)
}
