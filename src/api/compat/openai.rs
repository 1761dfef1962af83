//! OpenAI's `/v1/moderations`.

use axum::extract::State;
use axum::http::StatusCode;
use axum::response::Response;
use evenkeel_common::Result;
use evenkeel_engine::inference::Priority;
use evenkeel_moderation::toxicity::{Choices, PolicyChoice, Verdict};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use utoipa::openapi::{ArrayBuilder, OneOfBuilder};
use utoipa::{PartialSchema, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::api::http::problem::Problem;
use crate::api::{AppState, Json, Timeout, Work};

pub fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new().routes(routes!(moderate))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"input": "You are an idiot."}))]
struct ModerationRequest {
    #[schema(schema_with = input_schema)]
    input: ModerationInput,
    /// Any name is taken; the server's toxicity models answer.
    #[serde(rename = "model")]
    _model: Option<String>,
    /// A community's policy, or its name in the config file.
    policy: Option<PolicyChoice>,
    priority: Option<Priority>,
    timeout_ms: Option<Timeout>,
}

#[derive(Deserialize)]
#[serde(untagged)]
#[serde(
    expecting = r#"expected a string, strings, or parts like {"type": "text", "text": ".."}; images can't be scored"#
)]
enum ModerationInput {
    Text(String),
    Texts(Vec<String>),
    Parts(Vec<ModerationPart>),
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ModerationPart {
    #[serde(rename = "type")]
    #[schema(inline)]
    _type: PartType,
    text: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum PartType {
    Text,
}

fn input_schema() -> OneOfBuilder {
    let list = |item| ArrayBuilder::new().items(item).min_items(Some(1));
    let note = "A list of strings gets a result for each. A list of parts is one input, and gets one result.";
    let forms = OneOfBuilder::new().description(Some(note)).item(String::schema());
    forms.item(list(String::schema())).item(list(ModerationPart::schema()))
}

#[derive(Serialize, ToSchema)]
struct ModerationResponse {
    id: String,
    model: &'static str,
    results: Vec<Moderation>,
    signature: String,
}

#[derive(Default, Serialize, ToSchema)]
struct Moderation {
    flagged: bool,
    categories: IndexMap<&'static str, bool>,
    category_scores: IndexMap<&'static str, f32>,
    /// Empty for a category that no model measures in the text's language, whose score is then 0.
    category_applied_input_types: IndexMap<&'static str, Vec<&'static str>>,
}

/// Each category and the labels that measure it. Its score is the lowest of theirs.
const CATEGORIES: [(&str, &[&str]); 13] = [
    ("harassment", &["toxic"]),
    ("harassment/threatening", &["threat"]),
    ("hate", &["identity_hate"]),
    ("hate/threatening", &["identity_hate", "threat"]),
    ("illicit", &[]),
    ("illicit/violent", &[]),
    ("self-harm", &["self_harm"]),
    ("self-harm/instructions", &[]),
    ("self-harm/intent", &["self_harm"]),
    ("sexual", &["sexual"]),
    ("sexual/minors", &[]),
    ("violence", &["threat"]),
    ("violence/graphic", &[]),
];

/// `None` for no labels, or for one that the text's model lacks.
fn measure(labels: &[&str], verdict: &Verdict) -> Option<f32> {
    let scores: Option<Vec<f32>> = labels.iter().map(|&label| verdict.labels.get(label).copied()).collect();
    scores?.into_iter().reduce(f32::min)
}

fn is_flagged(labels: &[&str], verdict: &Verdict) -> bool {
    !labels.is_empty() && labels.iter().all(|&label| verdict.flags.iter().any(|flag| flag == label))
}

impl Moderation {
    /// Each category takes its worst score among the parts of one input.
    fn of(parts: &[Verdict]) -> Self {
        let mut result = Self::default();
        for (category, labels) in CATEGORIES {
            let score = parts.iter().filter_map(|part| measure(labels, part)).reduce(f32::max);
            let flagged = match category {
                "harassment" => parts.iter().any(|part| part.toxic),
                _ => parts.iter().any(|part| is_flagged(labels, part)),
            };
            result.flagged |= flagged;
            result.categories.insert(category, flagged);
            result.category_scores.insert(category, score.unwrap_or(0.0));
            result.category_applied_input_types.insert(category, score.map(|_| "text").into_iter().collect());
        }
        result
    }
}

/// Moderate texts as OpenAI does
#[utoipa::path(
    post, path = "/v1/moderations", tag = "compatibility", request_body = ModerationRequest,
    responses((status = 200, description = "A result for each input", body = ModerationResponse))
)]
async fn moderate(State(state): State<AppState>, Json(request): Json<ModerationRequest>) -> Result<Response, Problem> {
    let (parts_per_input, texts) = match request.input {
        ModerationInput::Text(text) => (1, vec![text]),
        ModerationInput::Texts(texts) => (1, texts),
        ModerationInput::Parts(parts) => (parts.len(), parts.into_iter().map(|part| part.text).collect()),
    };
    state.limits().check_texts("input", &texts)?;
    let work = Work::chat("moderations", &texts).asked(request.priority, request.timeout_ms);
    state
        .run(work, move |state, job| {
            let criteria = state.toxicity.criteria(job, Choices { policy: request.policy, ..Choices::default() })?;
            let texts: Vec<&str> = texts.iter().map(String::as_str).collect();
            let verdicts = state.toxicity.score(job, &texts, &criteria)?;
            verdicts.iter().for_each(|verdict| criteria.count(verdict));
            let inputs = verdicts.chunks(parts_per_input);
            Ok(ModerationResponse {
                id: format!("modr-{:032x}", rand::random::<u128>()),
                model: "evenkeel",
                results: inputs.map(Moderation::of).collect(),
                signature: job.signature(&criteria.to_string()),
            })
        })
        .await
}

#[derive(Serialize, ToSchema)]
pub struct OpenAiError {
    #[schema(inline)]
    error: ErrorObject,
}

#[derive(Serialize, ToSchema)]
struct ErrorObject {
    message: String,
    r#type: &'static str,
    param: Option<&'static str>,
    code: Option<&'static str>,
}

impl OpenAiError {
    pub fn new(status: StatusCode, message: &str) -> Self {
        let (r#type, code) = match status.as_u16() {
            401 => ("invalid_request_error", Some("invalid_api_key")),
            429 => ("rate_limit_error", Some("rate_limit_exceeded")),
            500.. => ("server_error", None),
            _ => ("invalid_request_error", None),
        };
        Self { error: ErrorObject { message: message.to_owned(), r#type, param: None, code } }
    }
}
