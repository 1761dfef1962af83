//! The HTTP service. Each file here is a resource, with its request, response, handler and OpenAPI note together.
//! `http/` is what they all stand on: connections, keys, limits, extractors and errors.
#![allow(dead_code, unused_imports)]

mod detox;
mod detox_evaluation;
mod fluency;
mod http;
mod metric_evaluation;
mod operations;
mod recsys;
mod settings;
mod similarity;
mod state;
mod toxicity;
mod work;

use axum::Router;
use axum::middleware::from_fn_with_state;
use utoipa_axum::router::OpenApiRouter;

use self::http::extract::{EvaluationJson, Json, Path, Query};
use self::http::problem::Problem;
use self::settings::Feature;
pub use self::settings::Settings;
use self::state::AppState;
use self::work::{Timeout, Work};
use crate::config::Config;
use crate::{Result, store};

/// Serves until SIGTERM or Ctrl-C, then lets the requests in flight finish.
pub async fn serve(settings: Settings, store: &store::Settings, config: &Config) -> Result<()> {
    let listener = http::server::bind(settings.listen).await?;
    let state = AppState::new(settings, store, config).await?;
    http::server::run(listener, router(&state), &state.settings.timeouts).await
}

/// The one list of routes, from which both the router and the OpenAPI document are built.
fn routes(feature: Feature) -> OpenApiRouter<AppState> {
    match feature {
        Feature::Toxicity => toxicity::routes(),
        Feature::Detox => detox::routes().merge(fluency::routes()).merge(detox_evaluation::routes()),
        Feature::Similarity => similarity::routes().merge(metric_evaluation::routes()),
        Feature::Bias => recsys::routes(),
    }
}

fn router(state: &AppState) -> Router {
    let mut all = operations::routes();
    for &feature in &state.settings.enable {
        all = all.merge(routes(feature));
    }
    Router::from(all).with_state(state.clone())
}
