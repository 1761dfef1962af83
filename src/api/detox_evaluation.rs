//! `POST /v1/evaluations/detox`.

use axum::extract::State;
use axum::response::Response;
use evenkeel_common::{Error, Result};
use evenkeel_engine::inference::Priority;
use evenkeel_language::LanguageChoice;
use evenkeel_moderation::detox::evaluation::{Evaluation, Scores, Summary};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::{AppState, EvaluationJson, Timeout, Work};
use crate::api::http::problem::Problem;

/// Bounds the memory that the judges' outputs take.
const ROWS_AT_ONCE: usize = 1024;

pub fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new().routes(routes!(evaluate_detox))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({
    "inputs": ["Where the fuck is my order?"],
    "outputs": ["Where is my order?"],
    "references": [["Where is my order?", "What happened to my order?"]],
}))]
struct DetoxEvaluationRequest {
    #[schema(min_items = 1)]
    inputs: Vec<String>,
    /// One for each input.
    #[schema(min_items = 1)]
    outputs: Vec<String>,
    /// For each input, people's rewrites of it.
    references: Option<Vec<Vec<String>>>,
    language: Option<LanguageChoice>,
    priority: Option<Priority>,
    timeout_ms: Option<Timeout>,
}

#[derive(Serialize, ToSchema)]
struct DetoxEvaluationResponse {
    #[serde(flatten)]
    summary: Summary,
    rows: Vec<Scores>,
    /// The models, revisions, precision and settings behind the results.
    signature: String,
}

/// Evaluate a detoxifier's outputs
///
/// Gives style accuracy, content similarity, fluency and their product for each row and on average, and corpus chrF
/// when there are references.
#[utoipa::path(
    post,
    path = "/v1/evaluations/detox",
    tag = "detox",
    request_body = DetoxEvaluationRequest,
    responses((status = 200, description = "The means, the judges and each row's scores", body = DetoxEvaluationResponse)),
)]
async fn evaluate_detox(
    State(state): State<AppState>,
    EvaluationJson(request): EvaluationJson<DetoxEvaluationRequest>,
) -> Result<Response, Problem> {
    let DetoxEvaluationRequest { inputs, outputs, references, language, priority, timeout_ms } = request;
    let limits = state.limits();
    limits.check_rows("inputs", inputs.len())?;
    check_aligned("outputs", outputs.len(), inputs.len())?;
    limits.check_lengths("inputs", &inputs)?;
    limits.check_lengths("outputs", &outputs)?;
    if let Some(references) = &references {
        check_aligned("references", references.len(), inputs.len())?;
        for (row, texts) in references.iter().enumerate() {
            let field = format!("references[{row}]");
            limits.check_count(&field, texts.len().max(1))?;
            limits.check_lengths(&field, texts)?;
        }
    }

    let work = Work::evaluation("detox_evaluation", inputs.iter().chain(&outputs)).asked(priority, timeout_ms);
    let answer = state.run(work, move |state, job| {
        let mut evaluation = Evaluation::new(job, &state.toxicity, language.unwrap_or_default())?;
        let pairs = inputs.iter().zip(&outputs).map(|(input, output)| (input.as_str(), output.as_str())).collect_vec();
        let rows = pairs.chunks(ROWS_AT_ONCE).map(|pairs| evaluation.add(pairs)).flatten_ok().try_collect()?;
        for (output, references) in outputs.iter().zip(references.iter().flatten()) {
            evaluation.add_references(output, references)?;
        }
        Ok(DetoxEvaluationResponse {
            summary: evaluation.summary(&state.models.statuses()),
            rows,
            signature: evaluation.signature(),
        })
    });
    answer.await
}

fn check_aligned(field: &str, count: usize, inputs: usize) -> Result<()> {
    if count == inputs {
        return Ok(());
    }
    Err(Error::Invalid(format!("{field}: it has {count} and `inputs` has {inputs}; give one for each input")))
}
