//! The flags of `evenkeel train calibration`.

use std::path::PathBuf;

use evenkeel_language::LanguageChoice;
use evenkeel_moderation::train::toxicity::calibration::Recipe;

use super::toxicity::logit_weight;
use crate::config::share;

#[derive(Clone, Debug, clap::Args)]
pub struct Args {
    /// A folder from `train toxicity`, which is changed in place
    #[arg(value_name = "DIR")]
    model: PathBuf,
    /// Tables as for `train toxicity`, with rows that the model has not learned from
    #[arg(required = true, value_name = "FILE")]
    tables: Vec<PathBuf>,
    /// Fit the character n-grams anew to these tables
    #[arg(long, value_name = "FILE", num_args = 1..)]
    ngrams: Vec<PathBuf>,
    /// The n-grams' share of the score, if the model has any
    #[arg(long, value_name = "SHARE", default_value_t = 0.5, value_parser = share)]
    ngram_weight: f32,
    /// Calibrate only this language; `auto` does each that has 30 rows or more
    #[arg(long, default_value = "auto")]
    language: LanguageChoice,
    /// Lowers the logit of a long window by this, times the log of its length over a short message's
    #[arg(long, value_name = "WEIGHT", default_value_t = 0.0, value_parser = logit_weight)]
    length_penalty: f32,
    /// Added to the logit, to flag more than the tables' own labels do, or less
    #[arg(long, value_name = "LOGIT", default_value_t = 0.0, value_parser = logit_weight, allow_negative_numbers = true)]
    strictness: f32,
}

impl From<Args> for Recipe {
    fn from(Args { model, tables, ngrams, ngram_weight, language, length_penalty, strictness }: Args) -> Self {
        Self { model, tables, ngrams, ngram_weight, language, length_penalty, strictness }
    }
}
