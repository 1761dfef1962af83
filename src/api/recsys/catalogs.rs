//! `/v1/catalogs`.

use axum::extract::State;
use axum::http::StatusCode;
use evenkeel_common::Result;
use evenkeel_recsys::input::Format;
use evenkeel_recsys::store::{CatalogChange, CatalogInfo};
use evenkeel_recsys::time::{self, Micros};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::Name;
use super::upload::{Upload, UploadedFile};
use crate::api::{AppState, Json, Path, Problem, Query};

pub fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new()
        .routes(routes!(list_catalogs))
        .routes(routes!(put_catalog, get_catalog, delete_catalog))
        .routes(routes!(put_item_order))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct CatalogUpload {
    /// Without it or a `Content-Type`, the file is JSON if it starts as JSON, and otherwise a table.
    #[param(inline)]
    format: Option<Format>,
    /// Makes this a version that counts for turns from this time on, until the next version: RFC 3339, a date, epoch
    /// seconds or milliseconds, or `now`. Without it, the upload replaces every version.
    #[param(min_length = 1)]
    from: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Version {
    /// The start of a version.
    #[param(min_length = 1)]
    from: Option<String>,
}

pub(super) fn version_start(parameter: &str, text: Option<String>) -> Result<Option<Micros>> {
    text.map(|text| time::parse_bound(parameter, &text, time::now())).transpose()
}

/// List the catalogs
#[utoipa::path(get, path = "/v1/catalogs", tag = "catalogs",
    responses((status = 200, description = "By name", body = Vec<CatalogInfo>)))]
async fn list_catalogs(State(state): State<AppState>) -> Result<Json<Vec<CatalogInfo>>, Problem> {
    Ok(Json(state.store()?.catalog_infos().await?))
}

/// Create or replace a catalog, or add a version
///
/// The items that can be recommended, each with its count in the training data: a table or JSON Lines with `item_id`,
/// `count` and perhaps `title`; a JSON object of counts; ReDial's `movies_with_mentions.csv`; or ReDial dialogues,
/// whose mentions are counted. The body is the file, or a multipart form with one file, and may be gzipped.
#[utoipa::path(put, path = "/v1/catalogs/{name}", tag = "catalogs",
    params(("name" = inline(Name), Path), CatalogUpload),
    request_body(content((UploadedFile = "application/octet-stream", example = "item_id,count\nm1,120\nm2,7\nm3,0\n"))),
    responses((status = 200, description = "Stored", body = CatalogInfo)))]
async fn put_catalog(
    State(state): State<AppState>,
    Path(Name(name)): Path<Name>,
    Query(query): Query<CatalogUpload>,
    upload: Upload,
) -> Result<Json<CatalogInfo>, Problem> {
    let mut change = CatalogChange::starting(version_start("from", query.from)?);
    change.read_items(upload.into_input(query.format)).await?;
    Ok(Json(state.store()?.change_catalog(&name, change).await?))
}

/// Describe a catalog
///
/// `logs` are those whose figures an upload with the same `from`, or with none, would change.
#[utoipa::path(get, path = "/v1/catalogs/{name}", tag = "catalogs", params(("name" = inline(Name), Path), Version),
    responses((status = 200, description = "The catalog", body = CatalogInfo)))]
async fn get_catalog(
    State(state): State<AppState>,
    Path(Name(name)): Path<Name>,
    Query(query): Query<Version>,
) -> Result<Json<CatalogInfo>, Problem> {
    Ok(Json(state.store()?.catalog_info(&name, version_start("from", query.from)?).await?))
}

/// Delete a catalog, or one version
///
/// With `from`, only the version that starts then is deleted, and its turns fall to the version before it.
#[utoipa::path(delete, path = "/v1/catalogs/{name}", tag = "catalogs", params(("name" = inline(Name), Path), Version),
    responses((status = 204, description = "Deleted"), 
        (status = 409, description = "A log uses the catalog, or the version is its only one", body = Problem)))]
async fn delete_catalog(
    State(state): State<AppState>,
    Path(Name(name)): Path<Name>,
    Query(query): Query<Version>,
) -> Result<StatusCode, Problem> {
    match version_start("from", query.from)? {
        Some(from) => state.store()?.delete_catalog_version(&name, from).await?,
        None => state.store()?.delete_catalog(&name).await?,
    }
    Ok(StatusCode::NO_CONTENT)
}

/// Set a catalog's item order
///
/// A JSON array of item ids, such as Bias-CRS's `movie_ids.json`: what each position in that project's logs stands for.
#[utoipa::path(put, path = "/v1/catalogs/{name}/order", tag = "catalogs", params(("name" = inline(Name), Path)),
    request_body(content((UploadedFile = "application/octet-stream", example = "[\"m2\", \"m1\", \"m3\"]"))),
    responses((status = 200, description = "Stored", body = CatalogInfo)))]
async fn put_item_order(
    State(state): State<AppState>,
    Path(Name(name)): Path<Name>,
    upload: Upload,
) -> Result<Json<CatalogInfo>, Problem> {
    let mut change = CatalogChange::default();
    change.read_order(upload.into_input(None)).await?;
    Ok(Json(state.store()?.change_catalog(&name, change).await?))
}
