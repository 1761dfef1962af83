//! Google's batches: many calls of `comments:analyze` in one request, each with its own key and its own answer.

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use evenkeel_common::{Error, Result};
use itertools::Itertools;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::GoogleError;
use super::analysis::analyze;
use super::multipart::{self, Part, Writer};
use super::request::{AnalyzeCommentRequest, Comment};
use crate::api::http::access::presented_key;
use crate::api::http::body;
use crate::api::{AppState, Problem, Work};

const ANALYZE: &str = "/v1alpha1/comments:analyze";

pub fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new().routes(routes!(analyze_batch))
}

struct Call {
    id: Option<String>,
    comment: Result<Comment, GoogleError>,
}

/// Score a batch of comments as Perspective does
///
/// Each part is an HTTP request for `comments:analyze`, with its own key or else the batch's, and counts towards that
/// key's rate. A batch is bulk work.
#[utoipa::path(
    post, path = "/batch", tag = "compatibility",
    request_body(content = String, content_type = "multipart/mixed"),
    responses((status = 200, description = "An HTTP response for each part", body = String, content_type = "multipart/mixed"))
)]
async fn analyze_batch(State(state): State<AppState>, request: Request) -> Result<Response, Problem> {
    let (boundary, key) = (multipart::boundary(request.headers())?, presented_key(request.uri(), request.headers()));
    let reader = state.clone();
    let read = move |body: &mut [u8]| read_calls(&reader, body, &boundary, key.as_deref());
    let calls = state.batch_bodies.parsed(request, state.limits().max_body_bytes, "--max-body-bytes", read).await?;
    let is_stranger =
        |call: &Call| call.comment.as_ref().is_err_and(|error| error.status() == StatusCode::UNAUTHORIZED);
    if calls.iter().all(is_stranger) {
        return Err(Problem::new(StatusCode::UNAUTHORIZED, "no call in the batch has one of this server's keys"));
    }
    let work = Work::bulk("perspective_batch", comments(&calls).map(|comment| &comment.text));
    let answer = state.respond(
        work,
        Box::new(move |state, job| {
            let mut answers = analyze(&state.toxicity, job, &comments(&calls).collect_vec())?.into_iter();
            let mut writer = Writer::default();
            for Call { id, comment } in calls {
                match comment.and_then(|_| answers.next().expect("each comment has an answer")) {
                    Ok(scores) => writer.add(id.as_deref(), StatusCode::OK, &scores)?,
                    Err(error) => writer.add(id.as_deref(), error.status(), &error)?,
                }
            }
            Ok(([(CONTENT_TYPE, writer.content_type())], writer.finish()).into_response())
        }),
    );
    answer.await
}

fn comments(calls: &[Call]) -> impl Iterator<Item = &Comment> {
    calls.iter().filter_map(|call| call.comment.as_ref().ok())
}

fn read_calls(state: &AppState, body: &[u8], boundary: &str, batch_key: Option<&str>) -> Result<Vec<Call>> {
    let parts = multipart::split(body, boundary)?;
    state.limits().check_count("the batch", parts.clone().count())?;
    let call = |part: Part| {
        let request = read_request(state, part.content, batch_key).map_err(GoogleError::from);
        Call { id: part.id, comment: request.and_then(|request| request.check(state.limits())) }
    };
    Ok(parts.map(Part::read).map(call).collect())
}

fn read_request(state: &AppState, content: &[u8], batch_key: Option<&str>) -> Result<AnalyzeCommentRequest, Problem> {
    let request = multipart::request(content);
    let own_key = request.as_ref().ok().and_then(|request| presented_key(request.uri(), request.headers()));
    state.access.check_call(own_key.as_deref().or(batch_key))?;
    let request = request?;
    if request.method() != "POST" || request.uri().path() != ANALYZE {
        return Err(Error::NotFound(format!("a batch holds only calls of POST {ANALYZE}")).into());
    }
    Ok(body::parse(&mut request.body().to_vec())?)
}
