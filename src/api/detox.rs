//! `POST /v1/detox`.

use axum::extract::State;
use axum::response::Response;
use evenkeel_common::{Error, Result};
use evenkeel_language::LanguageChoice;
use evenkeel_moderation::detox::{Fallback, MIN_CONFIDENCE, Method, Outcome, Request, as_strs};
use itertools::Itertools;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::moderation_request::moderation_request;
use super::{AppState, Json, Work};
use crate::api::http::problem::Problem;

pub fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new().routes(routes!(detoxify))
}

moderation_request! {
    #[schema(example = json!({"texts": ["Where the fuck is my order?", "Спасибо за помощь"]}))]
    struct DetoxRequest {
        /// A text over the limit on length is blocked as `too_long`, and the others go on.
        #[schema(min_items = 1)]
        texts: Vec<String>,
        language: Option<LanguageChoice>,
        /// The score from which a text, or a rewrite, is toxic.
        #[schema(minimum = 0, maximum = 1)]
        threshold: Option<f32>,
        method: Option<Method>,
        fallback: Option<Fallback>,
        /// A rewrite is shown only if its `confidence` is at least this.
        #[schema(minimum = 0, maximum = 1, default = 0.8)]
        min_confidence: Option<f32>,
        /// Also list the rewrites that were weighed, with their scores.
        explain: Option<bool>,
    }
}

#[derive(Serialize, ToSchema)]
struct DetoxResponse {
    results: Vec<Outcome>,
    /// The models, revisions, precision and settings behind the results.
    signature: String,
}

/// Pass, rewrite or block chat messages
///
/// A clean text comes back untouched. A toxic one is rewritten if the rewrite is surely right, and otherwise masked, or
/// blocked with a reason. Under overload scoring goes on, and rewriting gives way to masking.
#[utoipa::path(
    post,
    path = "/v1/detox",
    tag = "detox",
    request_body = DetoxRequest,
    responses((status = 200, description = "One result for each text, in order", body = DetoxResponse)),
)]
async fn detoxify(State(state): State<AppState>, Json(mut request): Json<DetoxRequest>) -> Result<Response, Problem> {
    let choices = request.take_choices();
    let DetoxRequest { texts, method, fallback, explain, .. } = request;
    let min_confidence = request.min_confidence.unwrap_or(MIN_CONFIDENCE);
    if !(0.0..=1.0).contains(&min_confidence) {
        return Err(Error::Invalid("min_confidence: give a number from 0 to 1".into()).into());
    }
    state.limits().check_count("texts", texts.len())?;
    let longest_text = state.limits().max_text_bytes;
    let read = texts.iter().map(|text| if text.len() <= longest_text { text.as_str() } else { "" }).collect_vec();
    let work = Work::chat("detox", &read).asked(request.priority, request.timeout_ms);

    let answer = state.run(work, move |state, job| {
        let (method, fallback) = (method.unwrap_or_default(), fallback.unwrap_or_default());
        let (criteria, explain) = (state.toxicity.criteria(job, choices)?, explain.unwrap_or_default());
        let request = Request { criteria, method, fallback, min_confidence, explain, longest_text };
        let results = state.detox.run(job, &as_strs(&texts), &request)?;
        Ok(DetoxResponse { results, signature: state.detox.signature(job, &request) })
    });
    answer.await
}
