//! `POST /v1/fluency`.

use axum::extract::State;
use axum::response::Response;
use evenkeel_common::Result;
use evenkeel_engine::inference::Priority;
use evenkeel_language::LanguageChoice;
use evenkeel_moderation::detox::as_strs;
use evenkeel_moderation::toxicity::fluency;
use evenkeel_moderation::toxicity::fluency::Report;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{AppState, Json, Timeout, Work};
use crate::api::http::problem::Problem;

pub fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new().routes(routes!(score_fluency))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"texts": ["We missed the train", "We missed the", "Начни с себя"]}))]
struct FluencyRequest {
    #[schema(min_items = 1)]
    texts: Vec<String>,
    language: Option<LanguageChoice>,
    priority: Option<Priority>,
    timeout_ms: Option<Timeout>,
}

#[derive(Serialize, ToSchema)]
struct FluencyResponse {
    results: Vec<Report>,
    /// The models, revisions, precision and settings behind the results.
    signature: String,
}

/// Score how natural texts are
///
/// The detector looks for the damage that editing does: a needed word cut, a wrong word or form put in, a preposition
/// or a comma left hanging. Informal spelling, lower case and rudeness are not damage.
#[utoipa::path(
    post,
    path = "/v1/fluency",
    tag = "detox",
    request_body = FluencyRequest,
    responses((status = 200, description = "One result for each text, in order", body = FluencyResponse)),
)]
async fn score_fluency(
    State(state): State<AppState>,
    Json(request): Json<FluencyRequest>,
) -> Result<Response, Problem> {
    state.limits().check_texts("texts", &request.texts)?;
    let work = Work::bulk("fluency", &request.texts).asked(request.priority, request.timeout_ms);
    let answer = state.run(work, move |_, job| {
        let results = fluency::report(job, &as_strs(&request.texts), request.language.unwrap_or_default())?;
        Ok(FluencyResponse { results, signature: job.signature("") })
    });
    answer.await
}
