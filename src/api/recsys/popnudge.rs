//! `POST /v1/catalogs/{name}/popnudge`.

use axum::extract::State;
use evenkeel_common::{Error, Result};
use evenkeel_recsys::augment::PopNudge;
use evenkeel_recsys::input::id_from_json;
use evenkeel_recsys::{Catalog, Ties};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use utoipa::openapi::schema::{ArrayBuilder, ObjectBuilder, SchemaType, Type};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::Name;
use crate::api::http::problem::Problem;
use crate::api::{AppState, Json, Path};

const MAX_DRAWS: usize = 1_000_000;

pub fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new().routes(routes!(popnudge))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"targets": ["m1"], "k": 5, "seed": 1}))]
struct PopNudgeRequest {
    #[schema(schema_with = item_ids)]
    targets: Vec<Value>,
    /// The items drawn for each target.
    #[schema(minimum = 1, maximum = 1_000_000)]
    k: usize,
    /// The same seed gives the same draws, so give each batch its own. Random if left out.
    #[schema(format = "uint64")]
    seed: Option<u64>,
    ties: Option<Ties>,
}

fn item_ids() -> ArrayBuilder {
    let id = ObjectBuilder::new().schema_type(SchemaType::from_iter([Type::String, Type::Integer]));
    ArrayBuilder::new().items(id).description(Some("The item ids of a training batch."))
}

#[derive(Serialize, ToSchema)]
struct PopNudgeResponse {
    /// For each target `k` item ids, or none if no mentioned item ranks below it.
    samples: Vec<Vec<String>>,
    /// How many targets the catalog lacks. They draw nothing.
    unknown_targets: usize,
}

/// Draw less popular items for a training batch
///
/// PopNudge: for each target, `k` items drawn with replacement from those ranked below it, weighted by count.
#[utoipa::path(post, path = "/v1/catalogs/{name}/popnudge", tag = "catalogs", params(("name" = inline(Name), Path)),
    request_body = PopNudgeRequest, responses((status = 200, description = "The draws", body = PopNudgeResponse)))]
async fn popnudge(
    State(state): State<AppState>,
    Path(Name(name)): Path<Name>,
    Json(request): Json<PopNudgeRequest>,
) -> Result<Json<PopNudgeResponse>, Problem> {
    if !(1..=MAX_DRAWS).contains(&request.k) {
        return Err(
            Error::Invalid(format!("k is {}; draw from 1 to {MAX_DRAWS} items for each target", request.k)).into()
        );
    }
    if request.targets.len().saturating_mul(request.k) > MAX_DRAWS {
        return Err(Error::TooLarge(format!("targets times k is over {MAX_DRAWS} draws; send smaller batches")).into());
    }
    let catalog = state.store()?.catalog(&name).await?;
    Ok(tokio::task::spawn_blocking(move || draw(&catalog, &request).map(Json)).await.map_err(Error::internal)??)
}

fn draw(catalog: &Catalog, request: &PopNudgeRequest) -> Result<PopNudgeResponse> {
    let mut nudge = PopNudge::new(catalog, request.ties.unwrap_or_default(), request.seed.unwrap_or_else(rand::random));
    let mut response = PopNudgeResponse { samples: Vec::new(), unknown_targets: 0 };
    for (at, target) in request.targets.iter().enumerate() {
        let target = id_from_json(target).map_err(|cause| Error::Invalid(format!("targets[{at}]: {cause}")))?;
        response.unknown_targets += usize::from(catalog.place(&target).is_none());
        response.samples.push(nudge.draw(&target, request.k).into_iter().map(|item| item.id.clone()).collect());
    }
    Ok(response)
}
