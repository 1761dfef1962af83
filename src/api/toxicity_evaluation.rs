//! `POST /v1/evaluations/toxicity`.

use axum::extract::State;
use axum::response::Response;
use evenkeel_common::{Error, Result};
use evenkeel_language::LanguageChoice;
use evenkeel_moderation::measure::{DEFAULT_WORST, Labelled, Measurement};
use indexmap::IndexMap;
use serde::Deserialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::moderation_request::moderation_request;
use super::{AppState, EvaluationJson, Work};
use crate::api::http::problem::Problem;

const MAX_LABELS: usize = 64;

pub fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new().routes(routes!(evaluate_toxicity))
}

/// 1 for yes and 0 for no.
#[derive(Clone, Copy, Deserialize, ToSchema)]
#[schema(minimum = 0, maximum = 1)]
struct Truth(u8);

moderation_request! {
    #[schema(example = json!({"texts": ["You are an idiot", "Thanks for your help"], "toxic": [1, 0]}))]
    struct ToxicityEvaluationRequest {
        #[schema(min_items = 1)]
        texts: Vec<String>,
        /// One for each text.
        #[schema(min_items = 1)]
        toxic: Vec<Truth>,
        /// For a label such as `threat`, one for each text, or `null` where it isn't known.
        labels: Option<IndexMap<String, Vec<Option<Truth>>>>,
        language: Option<LanguageChoice>,
        /// The score from which a text is toxic. By default the server's, which is 0.5 unless set.
        #[schema(minimum = 0, maximum = 1)]
        threshold: Option<f32>,
        /// How many of the worst misses, and of the worst false alarms, to list. 20 by default.
        worst: Option<usize>,
    }
}

/// Measure the classifier on your own labels
///
/// Gives AUC, precision and recall with intervals, the best threshold, results by language and label, and the worst errors.
#[utoipa::path(
    post,
    path = "/v1/evaluations/toxicity",
    tag = "evaluation",
    request_body = ToxicityEvaluationRequest,
    responses((status = 200, description = "How well the scores and verdicts agree with the labels", body = Measurement)),
)]
async fn evaluate_toxicity(
    State(state): State<AppState>,
    EvaluationJson(mut request): EvaluationJson<ToxicityEvaluationRequest>,
) -> Result<Response, Problem> {
    let choices = request.take_choices();
    let ToxicityEvaluationRequest { texts, toxic, labels, worst, priority, timeout_ms, .. } = request;
    state.limits().check_rows("texts", texts.len())?;
    state.limits().check_lengths("texts", &texts)?;
    let labels = labels.unwrap_or_default();
    if labels.len() > MAX_LABELS {
        return Err(Error::Invalid(format!("labels has {} names; give at most {MAX_LABELS}", labels.len())).into());
    }
    let toxic = column("toxic", toxic.into_iter().map(Some).collect(), texts.len())?.into_iter().flatten().collect();
    let label = |(name, truths)| column(&format!("labels.{name}"), truths, texts.len()).map(|truths| (name, truths));
    let labels = labels.into_iter().map(label).collect::<Result<_>>()?;

    let work = Work::evaluation("toxicity_evaluation", &texts).asked(priority, timeout_ms);
    let labelled = Labelled { texts, toxic, labels, ..Labelled::default() };
    let answer = state.run(work, move |state, job| {
        let criteria = state.toxicity.criteria(job, choices)?;
        state.toxicity.measure(job, &labelled, &criteria, worst.unwrap_or(DEFAULT_WORST), &|_| ())
    });
    answer.await
}

fn column(field: &str, truths: Vec<Option<Truth>>, texts: usize) -> Result<Vec<Option<bool>>> {
    if truths.len() != texts {
        return Err(Error::Invalid(format!(
            "{field} has {} values and texts has {texts}; give one for each text",
            truths.len()
        )));
    }
    let read = |(index, truth): (usize, Option<Truth>)| match truth {
        Some(Truth(value @ 2..)) => Err(Error::Invalid(format!("{field}[{index}] is {value}; give 0 or 1"))),
        _ => Ok(truth.map(|Truth(value)| value == 1)),
    };
    truths.into_iter().enumerate().map(read).collect()
}
