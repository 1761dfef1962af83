//! Other services' protocols, so that their clients work with only the address changed.

mod openai;
mod perspective;

use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use utoipa_axum::router::OpenApiRouter;

pub use self::openai::OpenAiError;
pub use self::perspective::GoogleError;
use super::{AppState, Json, Problem};

pub fn routes() -> OpenApiRouter<AppState> {
    perspective::routes().merge(openai::routes())
}

#[derive(Clone, Copy, PartialEq)]
pub enum Protocol {
    Perspective,
    OpenAi,
}

impl Protocol {
    pub fn of(path: &str) -> Option<Self> {
        match path {
            "/v1/moderations" => Some(Self::OpenAi),
            "/batch" => Some(Self::Perspective),
            _ if path.starts_with("/v1alpha1/") || path.starts_with("/$discovery/") => Some(Self::Perspective),
            _ => None,
        }
    }
}

/// Gives each problem on these routes, a wrong key or overload too, the shape that the protocol's clients parse.
pub async fn reshape_errors(request: Request, next: Next) -> Response {
    let protocol = Protocol::of(request.uri().path());
    let response = next.run(request).await;
    let (Some(protocol), Some(problem)) = (protocol, response.extensions().get::<Problem>()) else { return response };
    let status = status_of(problem);
    let body = match protocol {
        Protocol::Perspective => GoogleError::from(problem.clone()).into_response(),
        Protocol::OpenAi => Json(OpenAiError::new(status, &problem.detail)).into_response(),
    };
    let (mut parts, _) = response.into_parts();
    parts.status = status;
    parts.headers.remove(CONTENT_TYPE);
    parts.headers.remove(CONTENT_LENGTH);
    (parts, body).into_response()
}

/// Neither protocol has 422.
fn status_of(problem: &Problem) -> StatusCode {
    if problem.status == 422 { StatusCode::BAD_REQUEST } else { problem.status }
}
