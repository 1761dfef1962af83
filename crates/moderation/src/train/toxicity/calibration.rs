//! `evenkeel train calibration`: making one score mean the same in each language.

use std::fs;
use std::path::PathBuf;

use evenkeel_common::stats::{logit, roc_auc};
use evenkeel_common::{Error, Result};
use evenkeel_language::{LanguageChoice, identify};
use itertools::{Itertools, izip};
use rand::SeedableRng;
use rand::rngs::StdRng;

use super::tables::{self, Text};
use super::{classifier, linear, require_own, write_usage};
use crate::toxicity::classifier::{Classifier, lowercase};
use crate::toxicity::labels::TOXIC;
use crate::toxicity::ngrams::{self, Ngrams};
use crate::toxicity::usage::{Blend, Calibration};

/// Many languages share the table.
const FEATURES: usize = 8 * ngrams::FEATURES;
const FEWEST_OF_A_LANGUAGE: usize = 30;

/// `evenkeel train calibration --help` explains each field.
#[derive(Clone, Debug)]
pub struct Recipe {
    pub model: PathBuf,
    pub tables: Vec<PathBuf>,
    pub ngrams: Vec<PathBuf>,
    pub ngram_weight: f32,
    pub language: LanguageChoice,
    pub length_penalty: f32,
    pub strictness: f32,
}

/// A text's logit by the encoder and by the n-grams.
#[derive(Clone, Copy)]
pub(super) struct Logits {
    encoder: f32,
    ngrams: f32,
}

pub fn run(recipe: Recipe, models: &evenkeel_models::Settings) -> Result<()> {
    require_own(&recipe.model)?;
    let texts: Vec<Text> = recipe.tables.iter().map(|path| tables::read(path, false)).flatten_ok().try_collect()?;
    let fitted = (!recipe.ngrams.is_empty()).then(|| fit_ngrams(&recipe.ngrams)).transpose()?;
    let classifier = classifier(models, &recipe.model.to_string_lossy())?;
    let (mut usage, encoder) = (classifier.usage().clone(), classifier.uncalibrated());
    let ngrams = fitted.as_ref().or(encoder.ngrams());
    let logits = logits(&texts, &encoder, ngrams)?;
    let toxic = texts.iter().map(Text::is_toxic).collect_vec();
    let fit = |ngram_weight| {
        let blend = fit_blend(&logits, &toxic, ngram_weight);
        blend.ok_or_else(|| Error::Invalid("the tables need toxic and clean rows that the model can tell apart".into()))
    };

    let blend = fit(if ngrams.is_some() { recipe.ngram_weight } else { 0.0 })?;
    let language = |text: &Text| recipe.language.given().unwrap_or_else(|| identify(&text.text).language);
    let languages = izip!(&texts, &logits, &toxic).into_group_map_by(|(text, ..)| language(text));
    for (language, rows) in languages.into_iter().filter(|(_, rows)| rows.len() >= FEWEST_OF_A_LANGUAGE) {
        let (blended, toxic): (Vec<_>, Vec<_>) =
            rows.into_iter().map(|(_, logits, &toxic)| (blend.logit(logits.encoder, logits.ngrams), toxic)).unzip();
        let bias = blend.bias + linear::fit_offset(&blended, &toxic) + recipe.strictness;
        let calibration = Calibration { blend: Blend { bias, ..blend }, length_penalty: recipe.length_penalty };
        usage.by_language.insert(language.to_string(), calibration);
    }
    if recipe.language == LanguageChoice::Auto {
        // Any other language is one that the n-grams have not seen.
        let blend = fit(0.0)?;
        usage.blend = Some(Blend { bias: blend.bias + recipe.strictness, ..blend });
    }
    if let Some(ngrams) = &fitted {
        let path = recipe.model.join(ngrams::FILE);
        fs::write(&path, ngrams.to_bytes()).map_err(Error::file(&path))?;
    }
    write_usage(&recipe.model, &usage)
}

/// Each table may draw its line elsewhere, so each is a source of its own.
fn fit_ngrams(paths: &[PathBuf]) -> Result<Ngrams> {
    let mut texts = Vec::new();
    for (source, path) in paths.iter().enumerate() {
        texts.extend(tables::read(path, false)?.into_iter().map(|text| Text { source: Some(source), ..text }));
    }
    Ok(linear::fit_ngrams(&texts.iter().collect_vec(), None, FEATURES, &mut StdRng::seed_from_u64(1)).0)
}

pub(super) fn logits(texts: &[Text], encoder: &Classifier, ngrams: Option<&Ngrams>) -> Result<Vec<Logits>> {
    let scores = encoder.score(&texts.iter().map(|text| text.text.as_str()).collect_vec())?;
    let logits = texts.iter().zip(scores).map(|(text, scores)| Logits {
        encoder: logit(scores[TOXIC]),
        ngrams: ngrams.map_or(0.0, |ngrams| ngrams.score(&lowercase(&text.text))),
    });
    Ok(logits.collect())
}

/// The blend in these proportions whose scores are probabilities. `None` if there is none.
pub(super) fn fit_blend(logits: &[Logits], toxic: &[bool], ngram_weight: f32) -> Option<Blend> {
    let scaled = |slope: f32, bias| Blend { encoder: slope * (1.0 - ngram_weight), ngrams: slope * ngram_weight, bias };
    let mixed = logits.iter().map(|logits| scaled(1.0, 0.0).logit(logits.encoder, logits.ngrams)).collect_vec();
    if let Some(auc) = roc_auc(&mixed.iter().copied().map(f64::from).collect_vec(), toxic) {
        let count = logits.len();
        eprintln!("calibrated on {count} held-out texts, where the ROC AUC is {auc:.3} with n-grams at {ngram_weight}");
    }
    linear::fit_scaling(&mixed, toxic).map(|(slope, bias)| scaled(slope, bias))
}
