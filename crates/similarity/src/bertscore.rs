//! BERTScore (Zhang and others, 2020), as `bert_score` computes it, but over every token of a long text.

use evenkeel_common::{Error, Result};
use evenkeel_engine::inference::{Model, TokenStates};
use evenkeel_language::{Language, LanguageChoice};
use evenkeel_models::{Job, Role};
use foldhash::HashMap;
use itertools::Itertools;
use rayon::prelude::*;
use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_tensor::Matrix;
use serde::Serialize;
use utoipa::ToSchema;

use super::{Pair, batches};

/// The layers that `bert_score` found best, for the models of its list whose architecture we run.
const LAYERS: &[(usize, &[&str])] = &[
    (4, &["distilbert-base-uncased-distilled-squad", "distilbert-base-turkish-cased"]),
    (5, &["distilroberta-base", "distilbert-base-uncased", "distilbert-base-multilingual-cased"]),
    (7, &["roberta-base-openai-detector"]),
    (8, &["bert-base-chinese", "scibert_scivocab_uncased", "spanbert-base-cased"]),
    (9, &["bert-base-uncased", "bert-base-multilingual-cased", "bert-base-cased-finetuned-mrpc", "xlm-roberta-base"]),
    (9, &["scibert_scivocab_cased", "deberta-base", "deberta-base-mnli"]),
    (10, &["roberta-base", "finbert", "bert-base-turkish-cased"]),
    (15, &["roberta-large-openai-detector"]),
    (16, &["deberta-large"]),
    (17, &["roberta-large", "xlm-roberta-large", "spanbert-large-cased"]),
    (18, &["bert-large-uncased", "deberta-large-mnli", "deberta-xlarge"]),
    (19, &["roberta-large-mnli"]),
    (40, &["deberta-xlarge-mnli"]),
];
/// A token's state takes about a thousand times its bytes, so only this much text is encoded at once.
const TEXT_BYTES_AT_ONCE: usize = 48 << 10;
/// So many tokens of each text are matched at a time.
const TILE: usize = 512;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, ToSchema)]
pub struct BertScore {
    pub precision: f64,
    pub recall: f64,
    pub f1: f64,
}

/// For each model's tokens, in how many references each stands.
#[derive(Default)]
pub struct Idf(HashMap<String, Frequencies>);

#[derive(Default)]
struct Frequencies {
    pairs: usize,
    texts: usize,
    containing: HashMap<u32, usize>,
}

impl Idf {
    pub fn add(&mut self, job: &Job, pairs: &[Pair], language: LanguageChoice) -> Result<()> {
        for pair in pairs {
            let model = job.model(Role::Bertscore, pair.language(language))?;
            let frequencies = self.0.entry(model.name().to_owned()).or_default();
            frequencies.pairs += 1;
            for text in pair.targets() {
                frequencies.texts += 1;
                for id in model.token_ids(text.trim())?.into_iter().unique() {
                    *frequencies.containing.entry(id).or_default() += 1;
                }
            }
        }
        Ok(())
    }
}

impl Frequencies {
    /// Without texts that differ, a rewrite's shared tokens would weigh nothing and its new ones everything.
    fn tell_tokens_apart(&self) -> bool {
        self.pairs > 1 && self.containing.values().any(|&count| count < self.texts)
    }

    fn weight(&self, id: u32) -> f64 {
        ((self.texts + 1) as f64 / (self.containing.get(&id).unwrap_or(&0) + 1) as f64).ln()
    }
}

pub(super) fn layer(model: &Model, asked: Option<usize>) -> Result<usize> {
    let name = model.name().trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    let listed = LAYERS.iter().find(|(_, names)| names.contains(&name)).map(|&(layer, _)| layer);
    let layer = asked.or(listed).unwrap_or(model.layers());
    if layer > model.layers() {
        let (name, layers) = (model.name(), model.layers());
        return Err(Error::Invalid(format!("{name} has no layer {layer}; give --bertscore-layer from 1 to {layers}")));
    }
    Ok(layer)
}

/// Each pair is a reference and a rewrite.
pub(super) fn score(
    job: &Job,
    pairs: &[(&str, &str)],
    language: Language,
    asked_layer: Option<usize>,
    idf: Option<&Idf>,
) -> Result<Vec<BertScore>> {
    let model = job.model(Role::Bertscore, language)?;
    let layer = layer(&model, asked_layer)?;
    let frequencies = idf.and_then(|idf| idf.0.get(model.name())).filter(|counted| counted.tell_tokens_apart());
    let mut scores = Vec::with_capacity(pairs.len());
    for now in batches::by_bytes(pairs, TEXT_BYTES_AT_ONCE) {
        let mut states =
            model.token_states(&now.iter().flat_map(|(a, b)| [a.trim(), b.trim()]).collect_vec(), layer)?;
        let matched = states.par_chunks_mut(2).map(|pair| {
            pair.iter_mut().for_each(normalize);
            greedy_match(job, &pair[0], &pair[1], frequencies)
        });
        scores.extend(matched.collect::<Result<Vec<_>>>()?);
    }
    Ok(scores)
}

fn normalize(states: &mut TokenStates) {
    for state in states.values.chunks_exact_mut(states.width) {
        let scale = state.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::MIN_POSITIVE).recip();
        state.iter_mut().for_each(|value| *value *= scale);
    }
}

/// Special tokens weigh nothing, but other tokens may match them.
fn greedy_match(
    job: &Job,
    reference: &TokenStates,
    rewrite: &TokenStates,
    idf: Option<&Frequencies>,
) -> Result<BertScore> {
    if [reference, rewrite].iter().any(|states| !states.special.contains(&false)) {
        return Ok(BertScore::default());
    }
    let (mut for_rewrite, mut for_reference) = (vec![f32::MIN; rewrite.ids.len()], vec![f32::MIN; reference.ids.len()]);
    let (width, gemm, mut cosines) = (reference.width, GemmExecutor::<f32>::new(), Vec::new());
    for (rows, for_rows) in rewrite.values.chunks(TILE * width).zip(for_rewrite.chunks_mut(TILE)) {
        for (columns, for_columns) in reference.values.chunks(TILE * width).zip(for_reference.chunks_mut(TILE)) {
            job.check()?;
            cosines.resize(for_rows.len() * for_columns.len(), 0.0);
            let rows = GemmInputA::Unpacked(Matrix::from_data([for_rows.len(), width], rows));
            let columns = Matrix::from_data([for_columns.len(), width], columns);
            gemm.gemm(&mut cosines, rows, GemmInputB::Unpacked(columns.transposed()), GemmOptions::default())
                .map_err(Error::internal)?;
            for (row, best) in cosines.chunks_exact(for_columns.len()).zip(&mut *for_rows) {
                *best = row.iter().copied().fold(*best, f32::max);
                for_columns.iter_mut().zip(row).for_each(|(best, &cosine)| *best = best.max(cosine));
            }
        }
    }
    let (precision, recall) =
        (weighted_mean(&for_rewrite, rewrite, idf), weighted_mean(&for_reference, reference, idf));
    let f1 = if precision + recall > 0.0 { 2.0 * precision * recall / (precision + recall) } else { 0.0 };
    Ok(BertScore { precision, recall, f1 })
}

/// Where each of a text's tokens stands in every reference, IDF says nothing and the weights are equal.
fn weighted_mean(best: &[f32], states: &TokenStates, idf: Option<&Frequencies>) -> f64 {
    let tokens = itertools::izip!(best, &states.ids, &states.special).filter(|(.., special)| !**special);
    let idf = idf.filter(|idf| tokens.clone().any(|(_, &id, _)| idf.weight(id) > 0.0));
    let weighted = tokens.map(|(&best, &id, _)| (f64::from(best.min(1.0)), idf.map_or(1.0, |idf| idf.weight(id))));
    let (sum, weights) =
        weighted.fold((0.0, 0.0), |(sum, weights), (best, weight)| (sum + best * weight, weights + weight));
    sum / weights
}
