//! Perspective's `comments:analyze`. As in protobuf's JSON, a field may also be spelled in snake case, or be null.

use std::collections::BTreeMap;
use std::ops::Range;

use axum::extract::State;
use axum::response::{IntoResponse, Response};
use evenkeel_common::{Error, Result, text};
use evenkeel_engine::inference::Priority;
use evenkeel_language::{Language, LanguageChoice, identify};
use evenkeel_models::Job;
use evenkeel_moderation::toxicity::{Choices, Criteria, PolicyChoice, Toxicity, Verdict};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::openapi::{ObjectBuilder, Type};
use utoipa::{PartialSchema, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::GoogleError;
use crate::api::http::problem::Problem;
use crate::api::{AppState, Json, Timeout, Work};

pub fn routes() -> OpenApiRouter<AppState> {
    OpenApiRouter::new().routes(routes!(analyze_comment))
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(example = json!({"comment": {"text": "You are an idiot."}, "requestedAttributes": {"TOXICITY": {}}}))]
struct AnalyzeCommentRequest {
    #[schema(required, value_type = TextEntry)]
    comment: Option<TextEntry>,
    #[serde(alias = "requested_attributes")]
    #[schema(required, schema_with = requested_attributes_schema)]
    requested_attributes: Option<BTreeMap<String, Option<AttributeParameters>>>,
    /// Score each sentence too.
    #[serde(alias = "span_annotations")]
    span_annotations: Option<ProtoBool>,
    /// Leave out an attribute that the language's model lacks, in place of failing.
    #[serde(alias = "drop_unsupported_attributes")]
    drop_unsupported_attributes: Option<ProtoBool>,
    /// Echoed. The text itself decides how it is scored.
    languages: Option<Languages>,
    /// Echoed.
    #[serde(alias = "client_token")]
    client_token: Option<String>,
    /// The policy of this name applies, if the config file has one.
    #[serde(alias = "community_id")]
    community_id: Option<String>,
    /// Nothing is stored, whatever this says.
    #[serde(rename = "doNotStore", alias = "do_not_store")]
    _do_not_store: Option<ProtoBool>,
    /// Not used.
    #[serde(rename = "sessionId", alias = "session_id")]
    _session_id: Option<String>,
    /// Not used.
    #[serde(rename = "context")]
    #[schema(value_type = Option<Object>)]
    _context: Option<BTreeMap<String, serde::de::IgnoredAny>>,
    priority: Option<Priority>,
    #[serde(rename = "timeout_ms")]
    timeout_ms: Option<Timeout>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct TextEntry {
    #[schema(required, value_type = String, min_length = 1)]
    text: Option<String>,
    #[serde(rename = "type")]
    _type: Option<TextType>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum TextType {
    #[serde(alias = "TEXT_TYPE_UNSPECIFIED")]
    PlainText,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct AttributeParameters {
    /// Scores below this are left out.
    #[serde(alias = "score_threshold")]
    score_threshold: Option<f32>,
    #[serde(rename = "scoreType", alias = "score_type")]
    #[schema(inline)]
    _score_type: Option<ScoreType>,
}

#[derive(Deserialize, Serialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum ScoreType {
    #[serde(alias = "SCORE_TYPE_UNSPECIFIED")]
    Probability,
}

/// Google also takes a boolean as a string.
#[derive(Deserialize, ToSchema)]
#[serde(untagged, expecting = "expected true or false")]
enum ProtoBool {
    Plain(bool),
    Quoted(#[schema(inline)] QuotedBool),
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum QuotedBool {
    True,
    False,
}

fn is_set(flag: &Option<ProtoBool>) -> bool {
    matches!(flag, Some(ProtoBool::Plain(true) | ProtoBool::Quoted(QuotedBool::True)))
}

/// Google also takes a lone value for a list.
#[derive(Deserialize, ToSchema)]
#[serde(untagged, expecting = "expected a list of language codes")]
enum Languages {
    List(Vec<String>),
    One(String),
}

/// Each attribute and the label that measures it.
const ATTRIBUTES: [(&str, &str); 7] = [
    ("TOXICITY", "toxic"),
    ("SEVERE_TOXICITY", "severe_toxic"),
    ("IDENTITY_ATTACK", "identity_hate"),
    ("INSULT", "insult"),
    ("PROFANITY", "obscene"),
    ("THREAT", "threat"),
    ("SEXUALLY_EXPLICIT", "sexual"),
];
/// Perspective's other attribute for chat. No default model has this label.
const UNMEASURED: [(&str, &str); 1] = [("FLIRTATION", "flirtation")];

fn requested_attributes_schema() -> ObjectBuilder {
    let names = ObjectBuilder::new().schema_type(Type::String).enum_values(Some(ATTRIBUTES.map(|(name, _)| name)));
    let object = ObjectBuilder::new().min_properties(Some(1)).property_names(Some(names));
    object.additional_properties(Some(Option::<AttributeParameters>::schema()))
}

fn label_of(attribute: &str) -> Result<&'static str> {
    let name = attribute.strip_suffix("_EXPERIMENTAL").unwrap_or(attribute);
    let known = ATTRIBUTES.iter().chain(&UNMEASURED).find(|(known, _)| *known == name);
    known.map(|(_, label)| *label).ok_or_else(|| {
        let names = ATTRIBUTES.iter().map(|(name, _)| name).join(", ");
        Error::Invalid(format!("Unknown requested attribute: {attribute}; use {names}"))
    })
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct AnalyzeCommentResponse {
    attribute_scores: BTreeMap<String, AttributeScores>,
    languages: Vec<String>,
    detected_languages: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    client_token: Option<String>,
    signature: String,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct AttributeScores {
    span_scores: Vec<AttributeSpanScore>,
    #[serde(skip_serializing_if = "Option::is_none")]
    summary_score: Option<AttributeScore>,
}

/// `begin` and `end` count UTF-16 units.
#[derive(Serialize, ToSchema)]
struct AttributeSpanScore {
    begin: usize,
    end: usize,
    score: AttributeScore,
}

#[derive(Serialize, ToSchema)]
struct AttributeScore {
    value: f32,
    #[schema(inline)]
    r#type: ScoreType,
}

/// Score a comment as Perspective does
#[utoipa::path(
    post, path = "/v1alpha1/comments:analyze", tag = "compatibility", request_body = AnalyzeCommentRequest,
    responses((status = 200, description = "The requested attributes' scores", body = AnalyzeCommentResponse))
)]
async fn analyze_comment(
    State(state): State<AppState>,
    Json(mut request): Json<AnalyzeCommentRequest>,
) -> Result<Response, Problem> {
    let text = request.comment.take().and_then(|comment| comment.text).unwrap_or_default();
    if text.is_empty() {
        return Ok(GoogleError::refusal("COMMENT_EMPTY", "Comment must be non-empty.").into_response());
    }
    if let Err(cause) = state.limits().check_text("comment.text", &text) {
        return Ok(GoogleError::refusal("COMMENT_TOO_LONG", &format!("Comment text too long: {cause}")).into_response());
    }
    let Some(attributes) = request.requested_attributes.as_ref().filter(|attributes| !attributes.is_empty()) else {
        return Ok(GoogleError::refusal("NO_REQUESTED_ATTRIBUTES", "Missing requested_attributes").into_response());
    };
    attributes.keys().try_for_each(|attribute| label_of(attribute).map(drop))?;

    let kind = if is_set(&request.span_annotations) { "perspective_spans" } else { "perspective" };
    let work = Work::chat(kind, &[&text]).asked(request.priority, request.timeout_ms);
    state.respond(work, Box::new(move |state, job| analyze(&state.toxicity, job, &text, request))).await
}

fn analyze(toxicity: &Toxicity, job: &Job, text: &str, request: AnalyzeCommentRequest) -> Result<Response> {
    let criteria = criteria(toxicity, job, text, request.community_id)?;
    let mut texts = vec![text];
    if is_set(&request.span_annotations) {
        texts.extend(text::sentences(text).map(|range| &text[range]));
    }
    let verdicts = toxicity.score(job, &texts, &criteria)?;
    let whole = &verdicts[0];
    criteria.count(whole);
    // Without sentences, the one span is the whole text.
    let first_span = usize::from(texts.len() > 1);
    let spans = utf16_ranges(&texts[first_span..]).zip(&verdicts[first_span..]).collect_vec();
    let language = if whole.language == Language::other() { "und" } else { whole.language.code() };

    let mut attribute_scores = BTreeMap::new();
    for (attribute, parameters) in request.requested_attributes.into_iter().flatten() {
        let label = label_of(&attribute)?;
        if label == "toxic" || whole.labels.contains_key(label) {
            let threshold = parameters.and_then(|parameters| parameters.score_threshold).unwrap_or(0.0);
            attribute_scores.extend(scores(label, threshold, whole, &spans).map(|scores| (attribute, scores)));
        } else if !is_set(&request.drop_unsupported_attributes) {
            return Ok(GoogleError::language_not_supported(&attribute, language).into_response());
        }
    }
    let detected_languages = vec![language.to_owned()];
    let languages = match request.languages {
        Some(Languages::List(codes)) if !codes.is_empty() => codes,
        Some(Languages::One(code)) => vec![code],
        _ => detected_languages.clone(),
    };
    let (client_token, signature) = (request.client_token, job.signature(&criteria.to_string()));
    let response = AnalyzeCommentResponse { attribute_scores, languages, detected_languages, client_token, signature };
    Ok(Json(response).into_response())
}

/// Fixes the whole comment's language, so that each of its sentences has the same labels.
fn criteria(toxicity: &Toxicity, job: &Job, text: &str, community: Option<String>) -> Result<Criteria> {
    let language = LanguageChoice::Given(identify(text).language);
    // Clients send a community's id whether or not it has a policy here, and `games` may be any community's.
    let policy = community.filter(|name| toxicity.policies().is_configured(name)).map(PolicyChoice::Named);
    toxicity.criteria(job, Choices { language, policy, ..Choices::default() })
}

/// The ranges of consecutive pieces of a text, in UTF-16 units.
fn utf16_ranges<'a>(pieces: &'a [&str]) -> impl Iterator<Item = Range<usize>> + 'a {
    pieces.iter().scan(0, |end, piece| {
        let begin = *end;
        *end += piece.encode_utf16().count();
        Some(begin..*end)
    })
}

/// `None` if nothing reaches the threshold.
fn scores(label: &str, threshold: f32, whole: &Verdict, spans: &[(Range<usize>, &Verdict)]) -> Option<AttributeScores> {
    let score = |verdict: &Verdict| {
        let value = if label == "toxic" { verdict.toxicity } else { verdict.label(label) };
        (value >= threshold).then_some(AttributeScore { value, r#type: ScoreType::Probability })
    };
    let span = |(range, verdict): &(Range<usize>, &Verdict)| {
        Some(AttributeSpanScore { begin: range.start, end: range.end, score: score(verdict)? })
    };
    let (summary_score, span_scores) = (score(whole), spans.iter().filter_map(span).collect_vec());
    (summary_score.is_some() || !span_scores.is_empty()).then_some(AttributeScores { span_scores, summary_score })
}
