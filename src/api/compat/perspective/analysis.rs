//! Scoring comments, and the response of `comments:analyze`.

use std::collections::BTreeMap;
use std::ops::Range;

use evenkeel_common::{Result, text};
use evenkeel_language::Language;
use evenkeel_language::identify::sure_code;
use evenkeel_models::Job;
use evenkeel_moderation::toxicity::perspective::{self, Attribute};
use evenkeel_moderation::toxicity::{Choices, PolicyChoice, Toxicity, Verdict};
use itertools::Itertools;
use serde::Serialize;
use utoipa::ToSchema;

use super::GoogleError;
use super::request::{Comment, Requested, ScoreType};

pub type Answer = Result<AnalyzeCommentResponse, GoogleError>;
type Scores = BTreeMap<Attribute, f32>;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AnalyzeCommentResponse {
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

/// An answer for each comment, in order. Those under one policy are scored together.
pub fn analyze(toxicity: &Toxicity, job: &Job, comments: &[&Comment]) -> Result<Vec<Answer>> {
    let named = toxicity.policies();
    // Clients send a community's id whether or not it has a policy here, and `games` may be any community's.
    let policies = comments.iter().map(|it| it.community.as_deref().filter(|name| named.is_configured(name)));
    text::by_group(&policies.collect_vec(), comments, |policy, comments| {
        let policy = policy.map(|name| PolicyChoice::Named(name.to_owned()));
        let criteria = toxicity.criteria(job, Choices { policy, ..Choices::default() })?;
        let texts = job.map(comments, |comment| texts_of(comment))?;
        let mut verdicts = toxicity.score(job, &texts.concat(), &criteria)?.into_iter();
        let signature = job.signature(&criteria.to_string());
        let answers = comments.iter().zip(&texts).map(|(comment, texts)| {
            let verdicts = verdicts.by_ref().take(texts.len()).collect_vec();
            criteria.count(&verdicts[0]);
            let scores: Vec<Scores> = verdicts.iter().map(|verdict| perspective::scores(job, verdict)).try_collect()?;
            Ok(answer(comment, detected(&comment.text, &verdicts[0]), texts, &scores, &signature))
        });
        answers.collect()
    })
}

/// The whole comment, and then its sentences if they are wanted and it has several.
fn texts_of(comment: &Comment) -> Vec<&str> {
    let whole = comment.text.as_str();
    let sentences = comment.by_sentence.then(|| text::sentences(whole).map(|range| &whole[range]).collect_vec());
    [whole].into_iter().chain(sentences.filter(|sentences| sentences.len() > 1).into_iter().flatten()).collect()
}

fn detected(text: &str, verdict: &Verdict) -> &'static str {
    match verdict.language {
        _ if !text.contains(char::is_alphabetic) => "und",
        language if language == Language::other() => sure_code(text).unwrap_or("und"),
        language => language.code(),
    }
}

fn answer(comment: &Comment, language: &str, texts: &[&str], scores: &[Scores], signature: &str) -> Answer {
    // Without sentences, the one span is the whole text.
    let first_span = usize::from(texts.len() > 1);
    let spans = utf16_ranges(&texts[first_span..]).zip(&scores[first_span..]).collect_vec();
    let mut attribute_scores = BTreeMap::new();
    for requested in &comment.attributes {
        if !scores[0].contains_key(&requested.attribute) && !comment.drop_unsupported {
            return Err(GoogleError::language_not_supported(&requested.name, &[language]));
        }
        attribute_scores.extend(reaching(requested, &scores[0], &spans).map(|found| (requested.name.clone(), found)));
    }
    let detected_languages = vec![language.to_owned()];
    Ok(AnalyzeCommentResponse {
        attribute_scores,
        languages: if comment.languages.is_empty() { detected_languages.clone() } else { comment.languages.clone() },
        detected_languages,
        client_token: comment.client_token.clone(),
        signature: signature.to_owned(),
    })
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
fn reaching(requested: &Requested, whole: &Scores, spans: &[(Range<usize>, &Scores)]) -> Option<AttributeScores> {
    let score = |scores: &Scores| {
        let value = *scores.get(&requested.attribute)?;
        (value >= requested.threshold).then_some(AttributeScore { value, r#type: ScoreType::Probability })
    };
    let span = |(range, scores): &(Range<usize>, &Scores)| {
        Some(AttributeSpanScore { begin: range.start, end: range.end, score: score(scores)? })
    };
    let (summary_score, span_scores) = (score(whole), spans.iter().filter_map(span).collect_vec());
    (summary_score.is_some() || !span_scores.is_empty()).then_some(AttributeScores { span_scores, summary_score })
}
