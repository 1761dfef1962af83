//! The flags of `evenkeel train toxicity`.

use std::path::PathBuf;

use evenkeel_language::LanguageChoice;
use evenkeel_moderation::train::toxicity::{Input, Recipe};

use super::fitting::Fitting;
use crate::config::share;

#[derive(Clone, Debug, clap::Args)]
pub struct Args {
    /// Tables with `text` and `toxic`, `label` or `spans`; tables of `toxic` and `neutral` pairs; .txt lists of ordinary
    /// texts. FILE:ROWS shows the encoder that many rows, balanced and hard ones first, or repeats a smaller table
    #[arg(required = true, value_name = "FILE[:ROWS]")]
    tables: Vec<Input>,
    /// More tables, whose labels are certain and not subject to --doubt
    #[arg(long, value_name = "FILE[:ROWS]")]
    trusted: Vec<Input>,
    /// More tables, labelled by other rules than yours. They teach which texts are worse, and not where the line is
    #[arg(long, value_name = "FILE[:ROWS]", num_args = 1..)]
    auxiliary: Vec<Input>,
    /// Chooses the default base and whether n-grams are used; `auto` goes by the first table
    #[arg(long, default_value = "auto")]
    language: LanguageChoice,
    /// A classifier whose scores are the targets of every row that has no label of its own
    #[arg(long, value_name = "MODEL")]
    teacher: Option<String>,
    /// Also show this many altered copies of those rows, with the teacher's scores
    #[arg(long, value_name = "COUNT", default_value_t = 0, requires = "teacher")]
    variants: usize,
    /// The character n-grams' share of the score [default: 0.5 for Russian with no teacher, otherwise 0]
    #[arg(long, value_name = "SHARE", value_parser = share)]
    ngram_weight: Option<f32>,
    /// A clean row that looks toxic to the n-grams gets up to this target instead of 0
    #[arg(long, value_name = "TARGET", default_value_t = 0.0, value_parser = share)]
    doubt: f32,
    /// Obscene words, one a line: they label `obscene`, and toxic texts are also shown without them
    #[arg(long, value_name = "FILE")]
    obscene_words: Option<PathBuf>,
    /// A table of `slot` and `values` (parted by |) with which to fill each {slot} in a text
    #[arg(long, value_name = "FILE")]
    slots: Option<PathBuf>,
    /// The model will see a text of up to this many tokens whole
    #[arg(long, value_name = "TOKENS", default_value_t = 96, value_parser = clap::value_parser!(u16).range(8..))]
    window: u16,
    /// It will cut a longer one into windows of this many [default: --window]
    #[arg(long, value_name = "TOKENS", value_parser = clap::value_parser!(u16).range(8..))]
    cut_window: Option<u16>,
    /// Lowers the calibrated logit of a long window by this, times the log of its length over a short message's
    #[arg(long, value_name = "WEIGHT", default_value_t = 0.0, value_parser = logit_weight)]
    length_penalty: f32,
    /// Added to the calibrated logit, to flag more than the tables' own labels do, or less
    #[arg(long, value_name = "LOGIT", default_value_t = 0.0, value_parser = logit_weight, allow_negative_numbers = true)]
    strictness: f32,
    #[command(flatten)]
    options: Fitting,
}

impl From<Args> for Recipe {
    fn from(flags: Args) -> Self {
        Self {
            tables: flags.tables,
            trusted: flags.trusted,
            auxiliary: flags.auxiliary,
            language: flags.language,
            teacher: flags.teacher,
            variants: flags.variants,
            ngram_weight: flags.ngram_weight,
            doubt: flags.doubt,
            obscene_words: flags.obscene_words,
            slots: flags.slots,
            window: flags.window,
            cut_window: flags.cut_window,
            length_penalty: flags.length_penalty,
            strictness: flags.strictness,
            options: flags.options.into(),
        }
    }
}

pub(super) fn logit_weight(flag: &str) -> Result<f32, &'static str> {
    flag.parse().ok().filter(|weight| (-10.0..=10.0).contains(weight)).ok_or("give a number from -10 to 10")
}
