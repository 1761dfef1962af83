//! `GET /v1/policies`.

use axum::extract::State;
use evenkeel_moderation::toxicity::PolicySummary;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{AppState, Json};

pub fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new().routes(routes!(list_policies))
}

#[derive(Serialize, ToSchema)]
struct PolicyList {
    policies: Vec<PolicySummary>,
}

/// The policies that a request may name
#[utoipa::path(
    get, path = "/v1/policies", tag = "toxicity",
    responses((status = 200, description = "The built-in and the configured policies, by name", body = PolicyList))
)]
async fn list_policies(State(state): State<AppState>) -> Json<PolicyList> {
    Json(PolicyList { policies: state.toxicity.policies().summaries() })
}
