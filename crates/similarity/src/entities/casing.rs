//! Giving names in lower case their capitals back, for a tagger that relies on them.

use std::borrow::Cow;

use evenkeel_common::{Result, text};
use evenkeel_engine::inference::Model;
use evenkeel_language::Language;
use evenkeel_models::{Job, Role};
use foldhash::HashMap;
use rayon::prelude::*;

use super::names::is_capitalized_in_sentence;

/// The texts with the same offsets. Only English needs it, since the multilingual tagger was trained on lower case too.
pub fn restore<'a>(job: &Job, texts: &[&'a str], language: Language) -> Result<Vec<Cow<'a, str>>> {
    if texts.is_empty() || language != Language::english() || !job.has(Role::Entities, language) {
        return Ok(texts.iter().map(|&text| text.into()).collect());
    }
    let tagger = job.model(Role::Entities, language)?;
    texts.par_iter().map(|text| capitalize(&tagger, text)).collect()
}

fn capitalize<'a>(tagger: &Model, text: &'a str) -> Result<Cow<'a, str>> {
    // A writer who uses capitals means their absence too.
    if text::words(text).any(|word| is_capitalized_in_sentence(text, word)) {
        return Ok(text.into());
    }
    let (mut cased, mut known) = (text.to_owned(), HashMap::default());
    for range in text::words(text) {
        let word = text[range.clone()].split(['\'', '’']).next().unwrap_or_default();
        if word.len() < 3 || !word.bytes().all(|byte| byte.is_ascii_lowercase()) {
            continue;
        }
        if !known.contains_key(word) {
            known.insert(word, is_name(tagger, word)?);
        }
        if known[word] {
            cased[range.start..=range.start].make_ascii_uppercase();
        }
    }
    Ok(cased.into())
}

/// A cased vocabulary has `Boston` whole and `boston` only in pieces, and the reverse for an ordinary word.
fn is_name(tagger: &Model, word: &str) -> Result<bool> {
    let pieces = tagger.token_ids(word)?.len();
    Ok(pieces > 1 && tagger.token_ids(&format!("{}{}", word[..1].to_uppercase(), &word[1..]))?.len() == 1)
}
