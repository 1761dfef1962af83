//! The bias report, its rows, and comparisons.

use axum::extract::{FromRequestParts, State};
use axum::http::header::CONTENT_TYPE;
use axum::http::request::Parts;
use axum::http::{HeaderMap, Uri};
use axum::response::{IntoResponse, Response};
use evenkeel_common::{Error, Result};
use evenkeel_recsys::analysis::{Comparison, Metric, Report, RowsQuery, Scoring, TimeRange, Tradeoff, TradeoffQuery};
use evenkeel_recsys::input::Format;
use evenkeel_recsys::{Ties, analysis};
use indexmap::IndexMap;
use itertools::Itertools;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{Name, answer_format, media_type_of};
use crate::api::http::problem::Problem;
use crate::api::{AppState, Json, Path, Query};

const MAX_ROWS: usize = 250_000;
const MAX_SEGMENT_VALUES: usize = 1000;

pub fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new()
        .routes(routes!(bias_report))
        .routes(routes!(bias_rows))
        .routes(routes!(list_segments))
        .routes(routes!(tradeoff))
        .routes(routes!(compare_bias))
        .routes(routes!(bias_metrics))
}

/// The parameters that all these routes take. Dashboards send an unset one as empty, so an empty one is left out.
#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct Common {
    /// Lists are cut after this many items.
    #[param(minimum = 1, default = 50)]
    k: Option<usize>,
    /// The share of the catalog, by count, that is popular.
    #[param(exclusive_minimum = 0, maximum = 1, default = 0.1)]
    popular: Option<f64>,
    #[param(inline)]
    ties: Option<Ties>,
    /// Only turns from this time on: RFC 3339, epoch seconds or milliseconds, or like `now-15m`.
    from: Option<String>,
    /// Only turns before this time.
    to: Option<String>,
    /// Only this model's turns.
    model: Option<String>,
    /// Only this user's turns.
    user_id: Option<String>,
    /// Only turns of this segment, like `country:de`. Repeat it for either of two values, or for both of two names.
    #[serde(default)]
    #[param(required = false)]
    segment: Vec<String>,
}

const COMMON_NAMES: [&str; 7] = ["k", "popular", "ties", "from", "to", "model", "user_id"];

/// The common parameters and a route's own. serde's `flatten` can neither read numbers from a query nor refuse a typo.
struct Selection<T>(analysis::Query, T);

impl<T: DeserializeOwned + Send> FromRequestParts<AppState> for Selection<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &AppState) -> Result<Self, Problem> {
        let is_unset = |pair: &str| pair.split_once('=').is_some_and(|(_, value)| value.is_empty());
        let given = parts.uri.query().unwrap_or_default().split('&').filter(|pair| !is_unset(pair));
        let is_common = |pair: &&str| pair.split_once('=').is_some_and(|(name, _)| COMMON_NAMES.contains(&name));
        let (common, own): (Vec<_>, Vec<_>) = given.partition(is_common);
        let (segments, own): (Vec<_>, Vec<_>) = own.into_iter().partition(|pair| pair.starts_with("segment="));
        let with_query = |pairs: Vec<&str>| {
            let mut parts = parts.clone();
            parts.uri = Uri::try_from(format!("/?{}", pairs.join("&"))).map_err(Error::internal)?;
            Ok::<_, Error>(parts)
        };
        let (mut common, mut segments, mut own) = (with_query(common)?, with_query(segments)?, with_query(own)?);
        let Query(mut common) = Query::<Common>::from_request_parts(&mut common, state).await?;
        let Query(segments) = Query::<Vec<(String, String)>>::from_request_parts(&mut segments, state).await?;
        common.segment.extend(segments.into_iter().map(|(_, segment)| segment));
        let mut query = analysis::Query {
            scoring: Scoring::new(common.k, common.popular, common.ties)?,
            range: TimeRange::parse(common.from.as_deref(), common.to.as_deref())?,
            model: common.model,
            ..analysis::Query::default()
        };
        query.select(common.user_id.as_deref(), &common.segment)?;
        Ok(Self(query, Query::from_request_parts(&mut own, state).await?.0))
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct ReportParameters {
    /// Add each mean's `histogram`, and `popularity_bands`.
    distributions: Option<bool>,
}

fn definitions() -> String {
    let rows = Metric::ALL.iter().map(|metric| format!("| `{metric}` | {} |", metric.definition())).join("\n");
    format!(
        "An item's popularity score is `1 - rank / N` by training count, and 0 outside the catalog. A turn's values \
         come from its whole conversation, before any filter. A repeated item takes a slot and earns nothing.\n\n\
         | metric | definition |\n|---|---|\n{rows}"
    )
}

#[utoipa::path(get, path = "/v1/logs/{name}/bias", tag = "bias", summary = "Report a log's bias",
    description = definitions(), params(("name" = inline(Name), Path), Common, ReportParameters),
    responses((status = 200, description = "The report", body = Report)))]
async fn bias_report(
    State(state): State<AppState>,
    Path(Name(name)): Path<Name>,
    Selection(query, own): Selection<ReportParameters>,
) -> Result<Json<Report>, Problem> {
    let distributions = own.distributions.unwrap_or_default();
    Ok(Json(state.store()?.analyse(&name, move |log| Ok(log.report(&query, distributions))).await?))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct RowsParameters {
    /// Any of `turn`, `time`, `model`, `user`, `conversation`, `item` and the names of the log's segments, set apart by
    /// commas. A segment may also be written `segments.NAME`. Without it there is one row.
    by: Option<String>,
    /// With `by=item`, only the items that the catalog lacks.
    unknown: Option<bool>,
    /// The period of a row by time, counted from 1970 in UTC.
    #[param(default = "1h")]
    interval: Option<String>,
    /// Names set apart by commas. By default, those that are means over turns or targets.
    metrics: Option<String>,
    /// Leave out rows with fewer turns.
    #[param(format = "uint32")]
    min_turns: Option<u32>,
    /// A column, after `-` for a falling order. By default the `by` columns rise, and items fall by `turns`.
    sort: Option<String>,
    /// Only the first so many rows.
    limit: Option<usize>,
    /// Without it, the first type in `Accept`, or else JSON.
    #[param(inline)]
    format: Option<Format>,
}

/// Break a log's bias down into rows
///
/// A row has its `by` columns, `turns`, `conversations` and the metrics. `turn` is the turn's number, or where it has
/// none its place in the conversation from 1. With `by=item` a row has `turns` (the lists that hold the item), `title`,
/// `count`, `popularity` (its score), `popular` (its weight), `exposure_share`, `training_share` and `over_exposure`
/// (the first share less the second).
#[utoipa::path(get, path = "/v1/logs/{name}/bias/rows", tag = "bias",
    params(("name" = inline(Name), Path), Common, RowsParameters),
    responses((status = 200, description = "The rows",
        content((Vec<Object> = "application/json"), (String = "text/csv"), (String = "text/tab-separated-values")))))]
async fn bias_rows(
    State(state): State<AppState>,
    Path(Name(name)): Path<Name>,
    Selection(query, own): Selection<RowsParameters>,
    headers: HeaderMap,
) -> Result<Response, Problem> {
    let mut rows =
        RowsQuery::parse(own.by.as_deref(), own.metrics.as_deref(), own.interval.as_deref(), own.sort.as_deref())?;
    if own.unknown == Some(true) {
        rows.keep_only_unknown_items()?;
    }
    rows.min_turns = own.min_turns.unwrap_or(1).try_into().unwrap_or(i32::MAX);
    (rows.limit, rows.max_rows) = (own.limit, MAX_ROWS);
    let format = answer_format(own.format, &headers);
    let respond = move |log: &mut analysis::Analysis| {
        let rows = log.rows(&query, &rows)?;
        Ok(match format.separator() {
            Some(separator) => ([(CONTENT_TYPE, media_type_of(format))], rows.to_table(separator)?).into_response(),
            None => Json(rows).into_response(),
        })
    };
    Ok(state.store()?.analyse(&name, respond).await?)
}

/// List a log's segments
#[utoipa::path(get, path = "/v1/logs/{name}/segments", tag = "bias", params(("name" = inline(Name), Path)),
    responses((status = 200, description = "Each segment's name, and the first 1,000 of its values by alphabet",
        body = HashMap<String, Vec<String>>)))]
async fn list_segments(
    State(state): State<AppState>,
    Path(Name(name)): Path<Name>,
) -> Result<Json<IndexMap<String, Vec<String>>>, Problem> {
    Ok(Json(state.store()?.analyse(&name, |log| Ok(log.segments(MAX_SEGMENT_VALUES))).await?))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct TradeoffParameters {
    /// Numbers from 0 to 1, set apart by commas. By default every tenth.
    strengths: Option<String>,
    /// Spare users who ask for popular items, judging by the targets of their conversation's earlier turns.
    calibrated: Option<bool>,
}

/// Weigh bias against accuracy under re-ranking
///
/// Replays the log with each list re-ranked as `/v1/catalogs/{name}/rerank` does it, and cut at `k`. Set `k` to the
/// number of items that users see, and log longer lists than that, so that there are items to bring in.
#[utoipa::path(get, path = "/v1/logs/{name}/tradeoff", tag = "bias",
    params(("name" = inline(Name), Path), Common, TradeoffParameters),
    responses((status = 200, description = "Every metric at each strength", body = Tradeoff)))]
async fn tradeoff(
    State(state): State<AppState>,
    Path(Name(name)): Path<Name>,
    Selection(query, own): Selection<TradeoffParameters>,
) -> Result<Json<Tradeoff>, Problem> {
    let tradeoff = TradeoffQuery::parse(own.strengths.as_deref(), own.calibrated.unwrap_or_default())?;
    Ok(Json(state.store()?.analyse(&name, move |log| Ok(log.tradeoff(&query, &tradeoff))).await?))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct CompareParameters {
    /// Two logs set apart by a comma, or one with two `models`.
    #[param(min_length = 1)]
    logs: String,
    /// Two models set apart by a comma: the first side's and the second's.
    models: Option<String>,
    /// In place of `models`, the first side's model exactly as it is named, commas and all.
    first_model: Option<String>,
    /// The second side's.
    second_model: Option<String>,
}

/// Compare two logs, or two models of one log
#[utoipa::path(get, path = "/v1/bias/compare", tag = "bias", params(CompareParameters, Common),
    responses((status = 200, description = "Each metric on both sides", body = Comparison)))]
async fn compare_bias(
    State(state): State<AppState>,
    Selection(query, own): Selection<CompareParameters>,
) -> Result<Json<Comparison>, Problem> {
    let models = match (own.models, own.first_model, own.second_model) {
        (None, None, None) => None,
        (None, first, second) => Some(vec![first, second]),
        (Some(models), None, None) => Some(models.split(',').map(|model| Some(model.trim().to_owned())).collect()),
        _ => return Err(Error::Invalid("give models, or first_model and second_model, but not both".into()).into()),
    };
    let sides = match (own.logs.split(',').collect_vec().as_slice(), models.as_deref(), &query.model) {
        (&[first, second], None, model) => [(first, model.clone()), (second, model.clone())],
        (&([first @ second] | [first, second]), Some([a, b]), None) => [(first, a.clone()), (second, b.clone())],
        _ => return Err(Error::Invalid("name two sides, as logs=a,b or as logs=a&models=x,y".into()).into()),
    };
    let report = async |(name, model): (&str, Option<String>)| {
        // A name may end with a space, but never starts with one.
        let Name(name) = name
            .trim_start_matches(' ')
            .to_owned()
            .try_into()
            .map_err(|cause| Error::Invalid(format!("logs: {cause}")))?;
        let query = analysis::Query { model, ..query.clone() };
        let report = state.store()?.analyse(&name, move |log| Ok(log.report(&query, false))).await?;
        Ok::<_, Error>((name, report))
    };
    let [first, second] = sides;
    Ok(Json(Comparison::new([report(first).await?, report(second).await?])))
}

#[derive(Serialize, ToSchema)]
struct MetricDefinition {
    name: Metric,
    definition: &'static str,
}

/// Define the bias metrics
#[utoipa::path(get, path = "/v1/bias/metrics", tag = "bias",
    responses((status = 200, description = "In the order of a report", body = Vec<MetricDefinition>)))]
async fn bias_metrics() -> Json<Vec<MetricDefinition>> {
    Json(Metric::ALL.iter().map(|&name| MetricDefinition { name, definition: name.definition() }).collect())
}
