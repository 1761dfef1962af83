//! The probes, the metrics and the list of models.

use axum::extract::State;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{AppState, Json};
use crate::Result;
use crate::inference::ModelStatus;

pub fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new().routes(routes!(health)).routes(routes!(ready)).routes(routes!(list_models))
}

#[derive(Serialize, ToSchema)]
struct Probe {
    status: &'static str,
}

/// Whether the process lives
#[utoipa::path(get, path = "/health", tag = "Operation", responses((status = 200, description = "It does", body = Probe)))]
async fn health() -> Json<Probe> {
    Json(Probe { status: "ok" })
}

/// Whether every enabled model is loaded
#[utoipa::path(get, path = "/ready", tag = "Operation", responses((status = 200, description = "It is", body = Probe)))]
async fn ready(State(state): State<AppState>) -> Result<Json<Probe>> {
    state.engine.ready()?;
    Ok(Json(Probe { status: "ready" }))
}

#[derive(Serialize, ToSchema)]
struct ModelList {
    models: Vec<ModelStatus>,
}

/// The model in each role, and its state
#[utoipa::path(
    get, path = "/v1/models", tag = "Operation",
    responses((status = 200, description = "One entry for each role and language", body = ModelList))
)]
async fn list_models(State(state): State<AppState>) -> Json<ModelList> {
    Json(ModelList { models: state.engine.models() })
}
