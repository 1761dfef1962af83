//! Catalogs, logs of recommendations, and the bias in them.

mod bias;
mod catalogs;
mod logs;
mod popnudge;
mod rerank;
mod turns;
mod upload;

use axum::http::HeaderMap;
use axum::http::header::ACCEPT;
use evenkeel_recsys::input::Format;
use serde::Deserialize;
use utoipa_axum::router::OpenApiRouter;

use super::AppState;

const MAX_NAME_CHARS: usize = 100;
const NOT_IN_NAMES: &str = r#"/\,?#%&"<>"#;

pub fn routes() -> OpenApiRouter<AppState> {
    [catalogs::routes(), popnudge::routes(), rerank::routes(), logs::routes(), turns::routes(), bias::routes()]
        .into_iter()
        .fold(OpenApiRouter::new(), OpenApiRouter::merge)
}

/// Any text without control characters or `/\,?#%&"<>`, that doesn't start with a point or a space.
#[derive(Deserialize, utoipa::ToSchema)]
#[serde(try_from = "String")]
#[schema(as = StoredName, example = "films", min_length = 1, max_length = 100,
    pattern = r#"^[^\x00-\x20\x7f./\\,?#%&"<>][^\x00-\x1f\x7f/\\,?#%&"<>]*$"#)]
struct Name(String);

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let is_plain = !name.contains(|c: char| c.is_ascii_control() || NOT_IN_NAMES.contains(c));
        if is_plain && (1..=MAX_NAME_CHARS).contains(&name.chars().count()) && !name.starts_with(['.', ' ']) {
            return Ok(Self(name));
        }
        Err(format!("a name has 1 to {MAX_NAME_CHARS} characters, none of {NOT_IN_NAMES}, and no point or space first"))
    }
}

fn format_of(media_type: &str) -> Option<Format> {
    match media_type.split([';', ',']).next()?.trim().to_ascii_lowercase().as_str() {
        "application/json" | "application/x-ndjson" | "application/jsonl" | "application/x-jsonlines" => {
            Some(Format::Jsonl)
        }
        "text/csv" => Some(Format::Csv),
        "text/tab-separated-values" => Some(Format::Tsv),
        _ => None,
    }
}

fn media_type_of(format: Format) -> &'static str {
    match format {
        Format::Jsonl => "application/x-ndjson",
        Format::Csv => "text/csv; charset=utf-8",
        Format::Tsv => "text/tab-separated-values; charset=utf-8",
    }
}

/// `?format=`, or else what `Accept` names first, or else JSON.
fn answer_format(asked: Option<Format>, headers: &HeaderMap) -> Format {
    asked.or_else(|| format_of(headers.get(ACCEPT)?.to_str().ok()?)).unwrap_or(Format::Jsonl)
}
