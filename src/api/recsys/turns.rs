//! `/v1/logs/{name}/turns`.

use axum::body::Body;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use evenkeel_common::{Error, Result};
use evenkeel_recsys::analysis::TimeRange;
use evenkeel_recsys::input::Format;
use evenkeel_recsys::store::{Removal, Stored};
use evenkeel_recsys::{Details, export, input, time};
use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::upload::{Upload, UploadedFile};
use super::{Name, answer_format, media_type_of};
use crate::api::{AppState, Json, Path, Problem, Query};

const MAX_KEY_BYTES: usize = 255;

pub fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new().routes(routes!(append_turns, export_turns, delete_turns))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Append {
    /// With it, a log that doesn't exist is created.
    #[param(inline)]
    catalog: Option<Name>,
    #[param(inline)]
    format: Option<Format>,
    /// Where fields are that have other names or are nested, like `conversation_id=session.id,segments.plan=user.plan`.
    map: Option<String>,
    /// Whether an item that is no id of the catalog is looked up among its titles.
    #[param(default = true)]
    titles: Option<bool>,
}

/// Append turns
///
/// All or nothing, in any format that a whole log may have. A conversation may go on across appends, and its turns may
/// arrive out of order if they are numbered. A turn whose `id` is stored already is skipped and counted, and one with
/// no `timestamp` gets the time of arrival.
#[utoipa::path(post, path = "/v1/logs/{name}/turns", tag = "logs",
    params(("name" = inline(Name), Path), Append, ("Idempotency-Key" = Option<String>, Header, nullable = false,
        max_length = 255, description = "For seven days, a repeat of this request with the same key stores nothing")),
    request_body(content((UploadedFile = "application/octet-stream",
        example = r#"{"conversation_id": "c1", "turn": 2, "recommended": ["m1", "m3"]}"#))),
    responses((status = 200, description = "Stored", body = Stored),
        (status = 409, description = "The key was used for another body, or the log has another catalog",
            body = Problem)))]
async fn append_turns(
    State(state): State<AppState>,
    Path(Name(name)): Path<Name>,
    Query(query): Query<Append>,
    headers: HeaderMap,
    upload: Upload,
) -> Result<Json<Stored>, Problem> {
    let key = headers.get("idempotency-key").map(|key| {
        let key = key.to_str().ok().filter(|key| (1..=MAX_KEY_BYTES).contains(&key.len())).map(str::to_owned);
        key.ok_or_else(|| Error::Invalid(format!("Idempotency-Key should be 1 to {MAX_KEY_BYTES} ASCII characters")))
    });
    let catalog = query.catalog.map(|Name(catalog)| catalog);
    let log = upload.into_log(query.format, query.map.as_deref(), query.titles)?;
    Ok(Json(state.store()?.append(name, catalog, key.transpose()?, log).await?))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Export {
    /// Without it, the first type in `Accept`, or else JSON Lines.
    #[param(inline)]
    format: Option<Format>,
    /// Only turns from this time on.
    #[param(min_length = 1)]
    from: Option<String>,
    /// Only turns before this time.
    #[param(min_length = 1)]
    to: Option<String>,
    /// Only this user's turns.
    #[param(min_length = 1)]
    user_id: Option<String>,
}

/// Export a log
///
/// The turns in their order of arrival, streamed. In a table, a cell that a spreadsheet would take for a formula gets a
/// leading `'`. If turns are deleted meanwhile, the connection is cut.
#[utoipa::path(get, path = "/v1/logs/{name}/turns", tag = "logs", params(("name" = inline(Name), Path), Export),
    responses((status = 200, description = "The turns",
        content((String = "application/x-ndjson"), (String = "text/csv"), (String = "text/tab-separated-values")))))]
async fn export_turns(
    State(state): State<AppState>,
    Path(Name(name)): Path<Name>,
    Query(query): Query<Export>,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let (format, user) = (answer_format(query.format, &headers), user_id(query.user_id)?);
    let range = TimeRange::parse(query.from.as_deref(), query.to.as_deref())?;
    let keep = move |turn: Details| range.contains(turn.time) && user.as_ref().is_none_or(|user| user == turn.user);
    let pieces = stream::try_unfold(state.store()?.turns(&name).await?, move |mut turns| {
        let keep = keep.clone();
        async move { Ok::<_, Error>(turns.next(format, keep).await?.map(|bytes| (bytes, turns))) }
    });
    let body = Body::from_stream(stream::iter([Ok(export::header(format))]).chain(pieces));
    Ok(([(CONTENT_TYPE, media_type_of(format))], body).into_response())
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Deletion {
    /// Delete turns before this time.
    #[param(min_length = 1)]
    before: Option<String>,
    /// Delete this user's turns.
    #[param(min_length = 1)]
    user_id: Option<String>,
}

#[derive(Serialize, ToSchema)]
struct DeletedTurns {
    deleted: i64,
    /// The turns that are left.
    turns: i64,
}

/// Delete turns by age or by user
///
/// At least one of the two is needed. With both, a turn is deleted if it meets both.
#[utoipa::path(delete, path = "/v1/logs/{name}/turns", tag = "logs", params(("name" = inline(Name), Path), Deletion),
    responses((status = 200, description = "Deleted", body = DeletedTurns)))]
async fn delete_turns(
    State(state): State<AppState>,
    Path(Name(name)): Path<Name>,
    Query(query): Query<Deletion>,
) -> Result<Json<DeletedTurns>, Problem> {
    let before = query.before.map(|text| time::parse_bound("before", &text, time::now())).transpose()?;
    let removal = Removal { before, user: user_id(query.user_id)? };
    if removal.before.is_none() && removal.user.is_none() {
        return Err(Error::Invalid("give before or user_id; to delete every turn, delete the log".into()).into());
    }
    let (deleted, turns) = state.store()?.remove_turns(&name, removal).await?;
    Ok(Json(DeletedTurns { deleted, turns }))
}

/// An empty one is refused, not ignored: a script's unset variable must not widen a deletion.
fn user_id(text: Option<String>) -> Result<Option<String>> {
    let id = |text: String| match input::id(&text) {
        Ok(id) if id.is_empty() => Err("it is empty; give an id, or leave it out".to_owned()),
        other => other.map(Into::into),
    };
    text.map(id).transpose().map_err(|cause| Error::Invalid(format!("user_id: {cause}")))
}
