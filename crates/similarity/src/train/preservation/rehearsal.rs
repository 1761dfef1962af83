//! Pairs from another domain with the base model's own scores, so that the adapter doesn't forget what its base knew.

use std::path::Path;

use evenkeel_common::Result;
use evenkeel_common::table::Lines;
use evenkeel_engine::train::Example;
use evenkeel_language::Language;
use evenkeel_models::Job;
use itertools::Itertools;
use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};

use super::examples::example;
use crate::cross_encoder;

const WORDS: std::ops::RangeInclusive<usize> = 5..=18;
/// The most of a text's words that are edited.
const EDITED_SHARE: f64 = 0.5;

/// `base` has the base model in its `preservation` role.
pub fn examples(
    path: &Path,
    count: usize,
    base: &Job,
    language: Language,
    random: &mut StdRng,
) -> Result<Vec<Example>> {
    let lines: Vec<String> = Lines::open(path)?.try_collect()?;
    let mut texts = lines.iter().filter(|line| WORDS.contains(&line.split_whitespace().count())).unique().collect_vec();
    let words =
        texts.iter().flat_map(|text| text.split_whitespace()).filter(|word| word.chars().all(char::is_lowercase));
    let words = words.collect_vec();
    texts.shuffle(random);
    let edited = texts.iter().take(count).map(|text| edit(text, &words, random)).collect_vec();
    let pairs = texts.iter().zip(&edited).map(|(text, edited)| (text.as_str(), edited.as_str())).collect_vec();
    let scores = cross_encoder::preservation(base, &pairs, language)?;
    Ok(pairs.iter().zip(scores).map(|((text, edited), score)| example(text, edited, score as f32)).collect())
}

/// Replaces, drops, adds and moves words, as a weak rewriting system does.
fn edit<'a>(text: &'a str, others: &[&'a str], random: &mut StdRng) -> String {
    let mut words = text.split_whitespace().collect_vec();
    let edits = (words.len() as f64 * random.random_range(0.05..EDITED_SHARE)).ceil() as usize;
    for _ in 0..edits {
        let (place, other) = (random.random_range(0..words.len()), others.choose(random));
        match (random.random_range(0..6), other) {
            (0, Some(other)) => words.insert(place, other),
            (1, _) => _ = words.remove(place),
            (2, _) | (_, None) => words.swap(place, place.saturating_sub(1)),
            (_, Some(other)) => words[place] = other,
        }
    }
    words.join(" ")
}
