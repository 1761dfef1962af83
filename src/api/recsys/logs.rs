//! `/v1/logs`.

use axum::extract::State;
use axum::http::StatusCode;
use evenkeel_common::{Error, Result};
use evenkeel_recsys::input::Format;
use evenkeel_recsys::store::{CatalogChange, LogInfo, Stored};
use evenkeel_recsys::time;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::Name;
use super::catalogs::version_start;
use super::upload::{Files, Part, UploadedFile};
use crate::api::{AppState, Json, Path, Problem, Query};

pub fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new()
        .routes(routes!(list_logs))
        .routes(routes!(put_log, get_log, delete_log))
        .routes(routes!(put_retention))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct LogUpload {
    /// The catalog to score the log against. A new log needs one.
    #[param(inline)]
    catalog: Option<Name>,
    /// Without it or a `Content-Type`, the file is JSON if it starts as JSON, and otherwise a table.
    /// Parquet is always known by its start.
    #[param(inline)]
    format: Option<Format>,
    /// Where fields are that have other names or are nested, like `conversation_id=session.id,segments.plan=user.plan`.
    map: Option<String>,
    /// Whether an item that is no id of the catalog is looked up among its titles.
    #[param(default = true)]
    titles: Option<bool>,
    /// How long to keep turns, such as `30d`. Left out, the log keeps the period that it has.
    #[param(min_length = 1)]
    retention: Option<String>,
    /// Stores the form's `catalog` as a version that starts at this time. Without it, that replaces every version.
    #[param(min_length = 1)]
    catalog_from: Option<String>,
}

/// A log with the files that it needs, in this order.
#[derive(ToSchema)]
#[expect(dead_code, reason = "only its schema is used")]
struct LogForm {
    /// Creates or replaces the catalog that `?catalog=` names.
    #[schema(nullable = false)]
    catalog: Option<UploadedFile>,
    /// Sets that catalog's item order.
    #[schema(nullable = false)]
    order: Option<UploadedFile>,
    log: UploadedFile,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"retention": "30d"}))]
struct RetentionRequest {
    /// How long to keep turns, or null for ever.
    #[serde(deserialize_with = "Option::deserialize")]
    #[schema(required, min_length = 1)]
    retention: Option<String>,
}

/// List the logs
#[utoipa::path(get, path = "/v1/logs", tag = "logs",
    responses((status = 200, description = "By name", body = Vec<LogInfo>)))]
async fn list_logs(State(state): State<AppState>) -> Result<Json<Vec<LogInfo>>, Problem> {
    Ok(Json(state.store()?.log_infos().await?))
}

/// Create or replace a log
///
/// All or nothing. A turn in JSON Lines has `conversation_id` and `recommended` (ids, titles or `{"id", "score"}`, best
/// first), and perhaps `targets`, `turn`, `timestamp`, `model`, `user_id`, `segments` and `id`. A table, of text or
/// Parquet, has the same columns with a list in a cell, or a row for each `item_id` and its `rank` or `score`. Bias-CRS's
/// `bias_analytic_data.csv` needs the catalog's item order. The body is the file, or a multipart form with one file,
/// and may be gzipped. A log with under a tenth of its recommendations in the catalog is refused.
///
/// A form may have the parts `catalog` and `order` before the log. They are stored together with it, or not at all.
#[utoipa::path(put, path = "/v1/logs/{name}", tag = "logs", params(("name" = inline(Name), Path), LogUpload),
    request_body(content((UploadedFile = "application/octet-stream",
        example = r#"{"conversation_id": "c1", "recommended": ["m1", "m2"], "targets": ["m2"]}"#),
        (LogForm = "multipart/form-data"))),
    responses((status = 200, description = "Stored", body = Stored),
        (status = 409, description = "The upload paused for over an hour", body = Problem)))]
async fn put_log(
    State(state): State<AppState>,
    Path(Name(name)): Path<Name>,
    Query(query): Query<LogUpload>,
    mut files: Files,
) -> Result<Json<Stored>, Problem> {
    let retention = query.retention.map(|text| time::parse_period("retention", &text)).transpose()?;
    let catalog = query.catalog.map(|Name(catalog)| catalog);
    let from = version_start("catalog_from", query.catalog_from)?;
    let (mut change, mut has_catalog) = (CatalogChange::starting(from), false);
    let log = loop {
        match files.next().await? {
            (Part::Catalog, file) => {
                change.read_items(file.into_input(None)).await?;
                has_catalog = true;
            }
            (Part::Order, file) => change.read_order(file.into_input(None)).await?,
            (Part::Main, file) => break file.into_log(query.format, query.map.as_deref(), query.titles)?,
        }
    };
    if from.is_some() && !has_catalog {
        return Err(Error::Invalid("catalog_from dates the form's catalog part, and there is none".into()).into());
    }
    Ok(Json(state.store()?.put_log(name, catalog, change, retention, log).await?))
}

/// Describe a log
#[utoipa::path(get, path = "/v1/logs/{name}", tag = "logs", params(("name" = inline(Name), Path)),
    responses((status = 200, description = "The log", body = LogInfo)))]
async fn get_log(State(state): State<AppState>, Path(Name(name)): Path<Name>) -> Result<Json<LogInfo>, Problem> {
    Ok(Json(state.store()?.log_info(&name).await?))
}

/// Delete a log
#[utoipa::path(delete, path = "/v1/logs/{name}", tag = "logs", params(("name" = inline(Name), Path)),
    responses((status = 204, description = "Deleted")))]
async fn delete_log(State(state): State<AppState>, Path(Name(name)): Path<Name>) -> Result<StatusCode, Problem> {
    state.store()?.delete_log(&name).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Set how long a log keeps its turns
///
/// Turns that are older are deleted now, and others as they grow old. A turn with no time is kept.
#[utoipa::path(put, path = "/v1/logs/{name}/retention", tag = "logs", params(("name" = inline(Name), Path)),
    request_body = RetentionRequest, responses((status = 200, description = "The log", body = LogInfo)))]
async fn put_retention(
    State(state): State<AppState>,
    Path(Name(name)): Path<Name>,
    Json(request): Json<RetentionRequest>,
) -> Result<Json<LogInfo>, Problem> {
    let retention = request.retention.map(|text| time::parse_period("retention", &text)).transpose()?;
    Ok(Json(state.store()?.set_retention(&name, retention).await?))
}
