//! Perspective's `comments:analyze`, alone or in a batch, and its discovery document.

mod analysis;
mod batch;
mod discovery;
mod google_error;
mod multipart;
mod request;

use axum::extract::State;
use axum::response::{IntoResponse, Response};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use self::analysis::{AnalyzeCommentResponse, analyze};
pub use self::google_error::GoogleError;
use self::request::AnalyzeCommentRequest;
use crate::api::{AppState, Json, Problem, Work};

pub fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new().routes(routes!(analyze_comment)).merge(batch::routes()).merge(discovery::routes())
}

/// Score a comment as Perspective does
#[utoipa::path(
    post, path = "/v1alpha1/comments:analyze", tag = "compatibility", request_body = AnalyzeCommentRequest,
    responses((status = 200, description = "The requested attributes' scores", body = AnalyzeCommentResponse))
)]
async fn analyze_comment(
    State(state): State<AppState>,
    Json(request): Json<AnalyzeCommentRequest>,
) -> Result<Response, Problem> {
    let (priority, timeout) = (request.priority, request.timeout_ms);
    let comment = match request.check(state.limits()) {
        Ok(comment) => comment,
        Err(refusal) => return Ok(refusal.into_response()),
    };
    let kind = if comment.by_sentence { "perspective_spans" } else { "perspective" };
    let work = Work::chat(kind, &[&comment.text]).asked(priority, timeout);
    let answer = state.respond(
        work,
        Box::new(move |state, job| Ok(analyze(&state.toxicity, job, &[&comment])?.remove(0).map(Json).into_response())),
    );
    answer.await
}
