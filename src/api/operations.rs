//! The probes, the metrics and the list of models.

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use evenkeel_common::{Error, Result};
use evenkeel_models::ModelStatus;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::http::observe;
use super::{AppState, Json, Problem};

pub fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new()
        .routes(routes!(health))
        .routes(routes!(ready))
        .routes(routes!(metrics))
        .routes(routes!(list_models))
}

#[derive(Serialize, ToSchema)]
struct Probe {
    status: &'static str,
}

/// Whether the process lives
#[utoipa::path(
    get, path = "/health", tag = "operation",
    responses(
        (status = 200, description = "It does", body = Probe),
        (status = 503, description = "A GPU has failed, and the process needs a restart", body = Problem),
    )
)]
async fn health(State(state): State<AppState>) -> Result<Json<Probe>, Problem> {
    state.models.health()?;
    Ok(Json(Probe { status: "ok" }))
}

/// Whether every enabled model is loaded
///
/// The database has no say in this, so that chat is still served while it is away.
#[utoipa::path(
    get, path = "/ready", tag = "operation",
    responses(
        (status = 200, description = "It is", body = Probe),
        (status = 503, description = "A model is loading or can't be loaded", body = Problem),
    )
)]
async fn ready(State(state): State<AppState>) -> Result<Json<Probe>, Problem> {
    state.models.ready()?;
    Ok(Json(Probe { status: "ready" }))
}

/// Metrics for Prometheus
#[utoipa::path(
    get, path = "/metrics", tag = "operation",
    responses((status = 200, description = "The text exposition format", body = String, content_type = "text/plain"))
)]
async fn metrics() -> Result<impl IntoResponse, Problem> {
    let text = tokio::task::spawn_blocking(observe::render_metrics).await.map_err(Error::internal)?;
    Ok(([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text))
}

#[derive(Serialize, ToSchema)]
struct ModelList {
    models: Vec<ModelStatus>,
}

/// The model in each role, and its state
#[utoipa::path(
    get, path = "/v1/models", tag = "operation",
    responses((status = 200, description = "One entry for each role and language", body = ModelList))
)]
async fn list_models(State(state): State<AppState>) -> Json<ModelList> {
    Json(ModelList { models: state.models.statuses() })
}
