//! `POST /v1/catalogs/{name}/rerank`.

use axum::extract::State;
use evenkeel_common::{Error, Result};
use evenkeel_recsys::rerank::{Entry, Reranker};
use evenkeel_recsys::{Catalog, Ties};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;
use utoipa::openapi::schema::{ArrayBuilder, ArrayItems, ObjectBuilder, OneOfBuilder, SchemaType, Type};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::Name;
use crate::api::{AppState, Json, Path, Problem};

pub fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new().routes(routes!(rerank))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"lists": [["m1", "m2", "m3"]], "k": 2, "strength": 0.4}))]
struct RerankRequest {
    #[schema(schema_with = candidate_lists)]
    lists: Vec<Vec<Entry>>,
    /// The share of the first places that is due to items that aren't popular. 0 changes nothing.
    #[schema(minimum = 0, maximum = 1)]
    strength: f64,
    /// Lists are cut after this many items. Without it they keep their length.
    #[schema(minimum = 1)]
    k: Option<usize>,
    #[schema(schema_with = histories)]
    #[serde(default)]
    histories: Option<Vec<Vec<Entry>>>,
    /// The share of the catalog, by count, that is popular.
    #[schema(exclusive_minimum = 0, maximum = 1, default = 0.1)]
    popular: Option<f64>,
    ties: Option<Ties>,
}

#[derive(Serialize, ToSchema)]
struct RerankResponse {
    #[schema(schema_with = reranked_lists)]
    lists: Vec<Vec<Value>>,
    /// Such as that the catalog lacks some of the items.
    warnings: Vec<String>,
}

fn id() -> ObjectBuilder {
    ObjectBuilder::new().schema_type(SchemaType::from_iter([Type::String, Type::Integer]))
}

fn lists_of(entry: impl Into<ArrayItems>, description: &str) -> ArrayBuilder {
    ArrayBuilder::new().items(ArrayBuilder::new().items(entry)).description(Some(description))
}

fn candidate_lists() -> ArrayBuilder {
    let score = ObjectBuilder::new().schema_type(Type::Number);
    let scored = ObjectBuilder::new().property("id", id()).required("id").property("score", score);
    lists_of(OneOfBuilder::new().item(id()).item(scored), "Each user's candidates, best first.")
}

fn histories() -> ArrayBuilder {
    let description = "For each list, the items that its user named or chose. The more of them are popular, the less \
        the list is changed.";
    lists_of(id(), description).schema_type(SchemaType::from_iter([Type::Array, Type::Null]))
}

fn reranked_lists() -> ArrayBuilder {
    lists_of(id(), "The ids as they were written, in their new order.")
}

/// Re-rank lists to lower their popularity bias
///
/// Moves each list's best unpopular items up until they hold the share `strength` of the places so far. Send several
/// times more candidates than `k`. `/v1/logs/{name}/tradeoff` shows what each strength costs in accuracy.
#[utoipa::path(post, path = "/v1/catalogs/{name}/rerank", tag = "catalogs", params(("name" = inline(Name), Path)),
    request_body = RerankRequest, responses((status = 200, description = "The new lists", body = RerankResponse)))]
async fn rerank(
    State(state): State<AppState>,
    Path(Name(name)): Path<Name>,
    Json(request): Json<RerankRequest>,
) -> Result<Json<RerankResponse>, Problem> {
    let catalog = state.store()?.catalog(&name).await?;
    Ok(tokio::task::spawn_blocking(move || reorder(&catalog, request).map(Json)).await.map_err(Error::internal)??)
}

fn reorder(catalog: &Catalog, request: RerankRequest) -> Result<RerankResponse> {
    let RerankRequest { lists, strength, k, histories, popular, ties } = request;
    let histories = histories.unwrap_or_else(|| vec![Vec::new(); lists.len()]);
    if histories.len() != lists.len() {
        let (histories, lists) = (histories.len(), lists.len());
        return Err(Error::Invalid(format!("there are {histories} histories for {lists} lists; give one for each")));
    }
    let mut reranker = Reranker::new(catalog, strength, k, popular, ties)?;
    let rerank = |at: usize| {
        reranker.rerank(&lists[at], &histories[at]).map_err(|error| error.prefixed(&format!("lists[{at}]")))
    };
    let lists = (0..lists.len()).map(rerank).collect::<Result<_>>()?;
    Ok(RerankResponse { lists, warnings: reranker.warnings() })
}
