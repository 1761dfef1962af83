//! Google's shape of an error, with Perspective's details.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use serde_json::{Value, json};
use utoipa::ToSchema;

use crate::api::compat::status_of;
use crate::api::{Json, Problem};

#[derive(Clone, Serialize, ToSchema)]
pub struct GoogleError {
    #[schema(inline)]
    error: Status,
}

#[derive(Clone, Serialize, ToSchema)]
struct Status {
    code: u16,
    message: String,
    status: &'static str,
    /// For a wrong request, one entry whose `errorType` says what is wrong.
    #[schema(value_type = Vec<Object>)]
    details: Vec<Value>,
}

impl From<Problem> for GoogleError {
    fn from(problem: Problem) -> Self {
        let (code, message) = (status_of(&problem), problem.detail);
        let status = match code.as_u16() {
            400 => return Self::refusal("INVALID_REQUEST", &message),
            401 => "UNAUTHENTICATED",
            403 => "PERMISSION_DENIED",
            404 | 405 => "NOT_FOUND",
            408 | 504 => "DEADLINE_EXCEEDED",
            429 => "RESOURCE_EXHAUSTED",
            500 => "INTERNAL",
            503 => "UNAVAILABLE",
            _ => "INVALID_ARGUMENT",
        };
        Self { error: Status { code: code.as_u16(), message, status, details: Vec::new() } }
    }
}

impl GoogleError {
    pub fn status(&self) -> StatusCode {
        StatusCode::from_u16(self.error.code).unwrap_or(StatusCode::BAD_REQUEST)
    }

    /// A 400 with one of Perspective's `errorType`s.
    pub fn refusal(error_type: &str, message: &str) -> Self {
        let detail =
            json!({"@type": "type.googleapis.com/google.commentanalyzer.v1alpha1.Error", "errorType": error_type});
        let (message, details) = (message.to_owned(), vec![detail]);
        Self { error: Status { code: 400, message, status: "INVALID_ARGUMENT", details } }
    }

    pub fn language_not_supported(attribute: &str, languages: &[&str]) -> Self {
        let message = format!("Attribute {attribute} does not support request languages: {}", languages.join(","));
        let mut refusal = Self::refusal("LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE", &message);
        refusal.error.details[0]["languageNotSupportedByAttributeError"] =
            json!({"detectedLanguages": languages, "attribute": attribute});
        refusal
    }
}

impl IntoResponse for GoogleError {
    fn into_response(self) -> Response {
        (self.status(), Json(self)).into_response()
    }
}
