//! `POST /v1/toxicity`.

use axum::extract::State;
use axum::response::Response;
use evenkeel_common::Result;
use evenkeel_language::LanguageChoice;
use evenkeel_moderation::toxicity::Report;
use itertools::Itertools;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::moderation_request::moderation_request;
use super::{AppState, Json, Work};
use crate::api::http::problem::Problem;

pub fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new().routes(routes!(score_toxicity))
}

moderation_request! {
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
    }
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
    Json(mut request): Json<ToxicityRequest>,
) -> Result<Response, Problem> {
    state.limits().check_texts("texts", &request.texts)?;
    let work = Work::chat("toxicity", &request.texts).asked(request.priority, request.timeout_ms);
    let choices = request.take_choices();
    let (texts, spans) = (request.texts, request.spans.unwrap_or_default());
    let answer = state.run(work, move |state, job| {
        let criteria = state.toxicity.criteria(job, choices)?;
        let results = state.toxicity.report(job, &texts.iter().map(String::as_str).collect_vec(), &criteria, spans)?;
        results.iter().for_each(|result| criteria.count_scores(result.language, &result.labels, &result.flags));
        Ok(ToxicityResponse { results, signature: job.signature(&criteria.to_string()) })
    });
    answer.await
}
