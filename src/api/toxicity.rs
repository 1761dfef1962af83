//! `POST /v1/toxicity`.

use std::collections::BTreeMap;

use axum::extract::State;
use axum::response::Response;
use evenkeel_common::Result;
use evenkeel_engine::inference::Priority;
use evenkeel_language::LanguageChoice;
use evenkeel_moderation::toxicity::{Choices, Policy, PolicyChoice, Report, Term, Threshold};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{AppState, Json, Timeout, Work};
use crate::api::http::problem::Problem;

pub fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new().routes(routes!(score_toxicity))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"texts": ["You are an idiot", "Спасибо за помощь"], "spans": true}))]
struct ToxicityRequest {
    #[schema(min_items = 1)]
    texts: Vec<String>,
    language: Option<LanguageChoice>,
    /// The score from which a text is toxic. By default the server's, which is 0.5 unless set.
    #[schema(minimum = 0, maximum = 1)]
    threshold: Option<f32>,
    /// Whether to list the toxic words.
    spans: Option<bool>,
    policy: Option<PolicyChoice>,
    /// More terms that are never toxic, beside the policy's.
    #[schema(value_type = Option<Vec<Term>>)]
    allow: Option<Vec<String>>,
    /// More terms that are always toxic, beside the policy's.
    #[schema(value_type = Option<Vec<Term>>)]
    block: Option<Vec<String>>,
    /// Labels' own thresholds, over the policy's.
    #[schema(value_type = Option<BTreeMap<String, Threshold>>)]
    thresholds: Option<BTreeMap<String, f32>>,
    priority: Option<Priority>,
    timeout_ms: Option<Timeout>,
}

#[derive(Serialize, ToSchema)]
struct ToxicityResponse {
    results: Vec<Report>,
    /// The models, revisions, precision and settings behind the results.
    signature: String,
}

/// Score texts for toxicity
///
/// A text is read through its disguises and scored whole, however long, by the model of each script that it uses.
#[utoipa::path(
    post,
    path = "/v1/toxicity",
    tag = "toxicity",
    request_body = ToxicityRequest,
    responses((status = 200, description = "One result for each text, in order", body = ToxicityResponse)),
)]
async fn score_toxicity(
    State(state): State<AppState>,
    Json(request): Json<ToxicityRequest>,
) -> Result<Response, Problem> {
    state.limits().check_texts("texts", &request.texts)?;
    let work = Work::chat("toxicity", &request.texts).asked(request.priority, request.timeout_ms);
    let choices = Choices {
        language: request.language.unwrap_or_default(),
        threshold: request.threshold,
        policy: request.policy,
        own: Policy {
            allow: request.allow.unwrap_or_default(),
            block: request.block.unwrap_or_default(),
            thresholds: request.thresholds.unwrap_or_default(),
        },
    };
    let (texts, spans) = (request.texts, request.spans.unwrap_or_default());
    let answer = state.run(work, move |state, job| {
        let criteria = state.toxicity.criteria(choices)?;
        let results = state.toxicity.report(job, &texts.iter().map(String::as_str).collect_vec(), &criteria, spans)?;
        Ok(ToxicityResponse { results, signature: job.signature(&criteria.to_string()) })
    });
    answer.await
}
