//! Metrics that are the cosine of one vector for each text. An empty text scores 0.

use evenkeel_common::{Result, stats, text};
use evenkeel_language::Language;
use evenkeel_models::{Job, Role};
use itertools::Itertools;
use rayon::prelude::*;

/// The cosine of each pair's sentence embeddings.
pub fn embedding(job: &Job, pairs: &[(&str, &str)], language: Language) -> Result<Vec<f64>> {
    let model = job.model(Role::Embedding, language)?;
    let vectors = model.embed(&pairs.iter().flat_map(|&(a, b)| [a, b]).collect_vec())?;
    let cosines = pairs.iter().zip(vectors.chunks(2)).map(|((a, b), vectors)| {
        if a.trim().is_empty() || b.trim().is_empty() { 0.0 } else { stats::cosine(&vectors[0], &vectors[1]) }
    });
    Ok(cosines.collect())
}

/// The cosine of each pair's mean word vectors. Punctuation and words that have no vector are left out.
pub fn word_vectors(job: &Job, pairs: &[(&str, &str)], language: Language) -> Result<Vec<f64>> {
    let vectors = job.word_vectors(language)?;
    let sum = |text: &str| {
        let known = text::words(text).filter_map(|word| vectors.vector(&text[word]));
        known.reduce(|sum, vector| sum.into_iter().zip(vector).map(|(a, b)| a + b).collect()).unwrap_or_default()
    };
    pairs.par_iter().map(|(a, b)| job.check().map(|()| stats::cosine(&sum(a), &sum(b)))).collect()
}
