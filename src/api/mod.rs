//! The HTTP service. Each file here is a resource, with its request, response, handler and OpenAPI note together.
//! `http/` is what they all stand on: connections, keys, limits, extractors and errors.

mod compat;
mod detox;
mod detox_evaluation;
mod fluency;
mod http;
mod metric_evaluation;
mod moderation_request;
mod openapi;
mod operations;
mod pages;
mod policies;
mod recsys;
mod reload;
mod settings;
mod similarity;
mod state;
mod toxicity;
mod toxicity_evaluation;
mod work;

use axum::Router;
use axum::extract::{DefaultBodyLimit, Request};
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn, from_fn_with_state, map_response};
use axum::response::IntoResponse;
use evenkeel_common::{Error, Result};
use evenkeel_recsys::store;
use strum::VariantArray;
use tower::ServiceBuilder;
use tower_http::catch_panic::CatchPanicLayer;
use tower_http::timeout::RequestBodyTimeoutLayer;
use utoipa_axum::router::OpenApiRouter;

use self::http::access::{self, Access};
use self::http::extract::{EvaluationJson, Json, Path, Query};
use self::http::problem::{PANICKED, Problem};
use self::http::{observe, server, unread};
pub use self::reload::Reread;
use self::settings::Feature;
pub use self::settings::{DEFAULT_ADDRESS, Settings};
use self::state::AppState;
use self::work::{Timeout, Work};
use crate::config::Config;

/// Serves until SIGTERM or Ctrl-C, then lets the requests in flight finish.
pub async fn serve(settings: Settings, store: &store::Settings, config: &Config, reread: Reread) -> Result<()> {
    let hangups = reload::hangups().map_err(Error::internal)?;
    let access = Access::new(&settings.access, settings.listen)?;
    let listener = server::bind(settings.listen)?;
    observe::start_metrics();
    let state = AppState::new(settings, access, store, config).await?;
    tokio::spawn(reload::on_each(hangups, reread, state.clone()));
    server::run(listener, router(&state), &state.settings.timeouts).await
}

/// The one list of routes, from which both the router and the OpenAPI document are built.
fn routes(enabled: &[Feature]) -> OpenApiRouter<AppState> {
    Feature::VARIANTS.iter().fold(operations::routes().merge(policies::routes()), |all, &feature| {
        let routes = match feature {
            Feature::Toxicity => toxicity::routes().merge(toxicity_evaluation::routes()).merge(compat::routes()),
            Feature::Detox => detox::routes().merge(fluency::routes()).merge(detox_evaluation::routes()),
            Feature::Similarity => similarity::routes().merge(metric_evaluation::routes()),
            Feature::Bias => recsys::routes(),
        };
        let refuse = move |_: Request, _: Next| async move {
            Problem::new(StatusCode::NOT_FOUND, format!("this server doesn't serve `{feature}`; add it to --enable"))
        };
        all.merge(if enabled.contains(&feature) { routes } else { routes.layer(from_fn(refuse)) })
    })
}

fn router(state: &AppState) -> Router {
    let timeouts = &state.settings.timeouts;
    // Outermost first.
    let layers = ServiceBuilder::new()
        .layer(from_fn(observe::layer))
        .layer(from_fn(unread::announce_close))
        .layer(map_response(pages::protect))
        .layer(from_fn(compat::reshape_errors))
        .layer(CatchPanicLayer::custom(|_| Problem::from(Error::internal(PANICKED)).into_response()))
        .layer(from_fn_with_state(state.clone(), access::layer))
        .layer(from_fn_with_state(timeouts.request_timeout, server::limit_reads))
        .layer(RequestBodyTimeoutLayer::new(timeouts.body_timeout))
        .layer(DefaultBodyLimit::disable());
    Router::from(routes(&state.settings.enable))
        .merge(pages::routes())
        .fallback(async || Problem::new(StatusCode::NOT_FOUND, "there is no such route; /docs lists them"))
        .method_not_allowed_fallback(async || {
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, "this route takes another method; see the Allow header")
        })
        .layer(layers)
        .with_state(state.clone())
}
