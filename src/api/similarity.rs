//! `POST /v1/similarity`.

use std::collections::BTreeMap;

use axum::extract::State;
use axum::response::Response;
use evenkeel_common::{Error, Result};
use evenkeel_engine::inference::Priority;
use evenkeel_language::LanguageChoice;
use evenkeel_similarity::bertscore::Idf;
use evenkeel_similarity::{Metric, Options, Pair, PairReport, Summary};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{AppState, Json, Timeout, Work};
use crate::api::http::problem::Problem;

const MAX_REFERENCES: usize = 64;

pub fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new().routes(routes!(score_similarity))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"pairs": [{"source": "Book a table for 2 on March 4th.", "rewrite": "Please book a table for two."}]}))]
struct SimilarityRequest {
    #[schema(min_items = 1)]
    pairs: Vec<Pair>,
    #[serde(default)]
    language: LanguageChoice,
    /// `preservation` by default.
    #[schema(min_items = 1)]
    metrics: Option<Vec<Metric>>,
    /// Whether to compare entities and merge them into each score. By default, only when `metrics` is left out.
    entities: Option<bool>,
    /// Whether to say if the rewrite keeps its source's meaning, and if not, why. By default, only when `metrics` is left out.
    verdict: Option<bool>,
    /// Weighs BERTScore's tokens by how rare they are in this request's sources, or references.
    #[serde(default)]
    idf: bool,
    priority: Option<Priority>,
    timeout_ms: Option<Timeout>,
}

#[derive(Serialize, ToSchema)]
struct SimilarityResponse {
    results: Vec<PairReport>,
    /// BLEU and chrF over all pairs, and the other metrics' means.
    corpus: BTreeMap<Metric, f64>,
    /// The method, model and settings behind each metric.
    methods: BTreeMap<Metric, String>,
    signature: String,
}

/// Score how well rewrites keep their sources' content
#[utoipa::path(post, path = "/v1/similarity", tag = "similarity", request_body = SimilarityRequest,
    responses((status = 200, description = "One result for each pair, in order", body = SimilarityResponse)))]
async fn score_similarity(
    State(state): State<AppState>,
    Json(request): Json<SimilarityRequest>,
) -> Result<Response, Problem> {
    let SimilarityRequest { pairs, language, metrics, entities, verdict, idf, priority, timeout_ms } = request;
    state.limits().check_count("pairs", pairs.len())?;
    check_texts(&state, &pairs)?;
    let [entities, verdict] = [entities, verdict].map(|asked| asked.unwrap_or(metrics.is_none()));
    let metrics = metrics.unwrap_or(vec![Metric::Preservation]);
    if metrics.is_empty() && !entities && !verdict {
        return Err(Error::Invalid(
            "metrics is empty; name a metric, leave the field out, or set entities or verdict to true".into(),
        )
        .into());
    }
    if idf && !metrics.contains(&Metric::Bertscore) {
        return Err(
            Error::Invalid("idf applies only to bertscore; add that to metrics, or leave idf out".into()).into()
        );
    }

    // Admission learns a cost for each kind of work, and a model's is a thousand times that of counting words.
    let with_models = entities || verdict || metrics.iter().any(|metric| metric.role().is_some());
    let texts = pairs.iter().flat_map(|pair| pair.targets().flat_map(|target| [target, &pair.rewrite]));
    let beside_references = pairs.iter().filter(|pair| verdict && !pair.references.is_empty());
    let texts = texts.chain(beside_references.flat_map(|pair| [&*pair.source, &pair.rewrite]));
    let work = Work::bulk(if with_models { "similarity" } else { "word_overlap" }, texts).asked(priority, timeout_ms);
    state
        .run(work, move |state, job| {
            let mut options = Options { language, metrics, entities, verdict, idf: idf.then(Idf::default) };
            if let Some(idf) = &mut options.idf {
                idf.add(job, &pairs, language)?;
            }
            let mut summary = Summary::default();
            let scored = state.similarity.score(job, &pairs, &options, &mut summary)?;
            let results = job.map(pairs.iter().zip(scored), |(pair, scored)| PairReport::new(pair, scored))?;
            let methods = summary.methods();
            let signature =
                job.signature(&methods.iter().map(|(metric, method)| format!("{metric}=({method})")).join(" "));
            Ok(SimilarityResponse { results, corpus: summary.corpus(), methods, signature })
        })
        .await
}

pub(super) fn check_texts(state: &AppState, pairs: &[Pair]) -> Result<()> {
    for (index, pair) in pairs.iter().enumerate() {
        state.limits().check_text(format_args!("pairs[{index}].source"), &pair.source)?;
        state.limits().check_text(format_args!("pairs[{index}].rewrite"), &pair.rewrite)?;
        let count = pair.references.len();
        if count > MAX_REFERENCES {
            return Err(Error::TooLarge(format!(
                "pairs[{index}] has {count} references; send at most {MAX_REFERENCES}"
            )));
        }
        for (place, reference) in pair.references.iter().enumerate() {
            state.limits().check_text(format_args!("pairs[{index}].references[{place}]"), reference)?;
        }
    }
    Ok(())
}
