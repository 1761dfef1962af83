//! The request of `comments:analyze`. As in protobuf's JSON, a field may also be spelled in snake case, or be null.

use std::collections::BTreeMap;

use evenkeel_engine::inference::Priority;
use evenkeel_language::LanguageChoice;
use evenkeel_moderation::toxicity::perspective::Attribute;
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use strum::VariantArray;
use utoipa::openapi::{ObjectBuilder, Type};
use utoipa::{PartialSchema, ToSchema};

use super::GoogleError;
use crate::api::Timeout;
use crate::api::http::limits::Limits;

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schema(example = json!({"comment": {"text": "You are an idiot."}, "requestedAttributes": {"TOXICITY": {}}}))]
pub struct AnalyzeCommentRequest {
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
    /// Echoed, and refused if evenkeel lacks one of them. The text itself decides how it is scored.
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
    pub priority: Option<Priority>,
    #[serde(rename = "timeout_ms")]
    pub timeout_ms: Option<Timeout>,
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
pub enum ScoreType {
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

fn requested_attributes_schema() -> ObjectBuilder {
    let names = Attribute::VARIANTS.iter().map(ToString::to_string);
    let names = ObjectBuilder::new().schema_type(Type::String).enum_values(Some(names));
    let object = ObjectBuilder::new().min_properties(Some(1)).property_names(Some(names));
    object.additional_properties(Some(Option::<AttributeParameters>::schema()))
}

/// A request that has been checked.
pub struct Comment {
    pub text: String,
    pub attributes: Vec<Requested>,
    pub by_sentence: bool,
    pub drop_unsupported: bool,
    pub languages: Vec<String>,
    pub client_token: Option<String>,
    pub community: Option<String>,
}

pub struct Requested {
    /// As the client spelled it.
    pub name: String,
    pub attribute: Attribute,
    pub threshold: f32,
}

impl AnalyzeCommentRequest {
    pub fn check(self, limits: &Limits) -> Result<Comment, GoogleError> {
        let text = self.comment.and_then(|comment| comment.text).unwrap_or_default();
        if text.is_empty() {
            return Err(GoogleError::refusal("COMMENT_EMPTY", "Comment must be non-empty."));
        }
        if let Err(cause) = limits.check_text("comment.text", &text) {
            return Err(GoogleError::refusal("COMMENT_TOO_LONG", &format!("Comment text too long: {cause}")));
        }
        let mut attributes: Vec<_> = self.requested_attributes.into_iter().flatten().map(requested).try_collect()?;
        let Some(first) = attributes.first() else {
            return Err(GoogleError::refusal("NO_REQUESTED_ATTRIBUTES", "Missing requested_attributes"));
        };
        let languages = match self.languages {
            None => Vec::new(),
            Some(Languages::List(tags)) => tags,
            Some(Languages::One(tag)) => vec![tag],
        };
        let lacking = languages.iter().map(String::as_str).filter(|tag| !is_supported(tag)).unique().collect_vec();
        let drop_unsupported = is_set(&self.drop_unsupported_attributes);
        if !lacking.is_empty() {
            if !drop_unsupported {
                return Err(GoogleError::language_not_supported(&first.name, &lacking));
            }
            attributes.clear();
        }
        let (by_sentence, client_token) = (is_set(&self.span_annotations), self.client_token);
        Ok(Comment {
            text,
            attributes,
            by_sentence,
            drop_unsupported,
            languages,
            client_token,
            community: self.community_id,
        })
    }
}

fn requested((name, parameters): (String, Option<AttributeParameters>)) -> Result<Requested, GoogleError> {
    let attribute = name.strip_suffix("_EXPERIMENTAL").unwrap_or(&name).parse().map_err(|_| {
        let known = Attribute::VARIANTS.iter().join(", ");
        GoogleError::refusal("INVALID_REQUEST", &format!("Unknown requested attribute: {name}; use {known}"))
    })?;
    Ok(Requested { name, attribute, threshold: parameters.and_then(|given| given.score_threshold).unwrap_or(0.0) })
}

/// A tag may have a region or a script, as `pt-BR` and `hi-Latn` do.
fn is_supported(tag: &str) -> bool {
    let code = tag.split(['-', '_']).next().unwrap_or(tag);
    matches!(code.to_lowercase().parse(), Ok(LanguageChoice::Given(_)))
}
