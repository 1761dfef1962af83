//! The flags that tune the jobs on text.

use std::path::PathBuf;

use evenkeel_moderation::detox::{self, Prompt};
use evenkeel_moderation::toxicity;

#[derive(Clone, Debug, clap::Args)]
#[group(id = "toxicity-settings")]
pub struct ToxicityFlags {
    /// The score from which a text is toxic, where a request gives none
    #[arg(long, global = true, env = "EVENKEEL_THRESHOLD", default_value_t = 0.5)]
    threshold: f32,
    /// Score longer texts in windows of this many tokens [default: the model's own choice]
    #[arg(long, global = true, env = "EVENKEEL_TOXICITY_WINDOW", value_name = "TOKENS")]
    #[arg(value_parser = clap::value_parser!(u16).range(8..))]
    toxicity_window: Option<u16>,
    /// Take every text through all of the classifier's layers, even a plainly clean one
    #[arg(long, global = true, env = "EVENKEEL_FULL_PASS", value_parser = clap::builder::BoolishValueParser::new())]
    full_pass: bool,
}

impl From<ToxicityFlags> for toxicity::Settings {
    fn from(flags: ToxicityFlags) -> Self {
        Self { threshold: flags.threshold, toxicity_window: flags.toxicity_window, full_pass: flags.full_pass }
    }
}

#[derive(Clone, Debug, clap::Args)]
#[group(id = "detox-settings")]
pub struct DetoxFlags {
    /// Words for the `delete` method to remove, one a line; without it, `delete` asks the toxic-word classifier
    #[arg(long, global = true, env = "EVENKEEL_VOCABULARY", value_name = "FILE")]
    vocabulary: Option<PathBuf>,
    /// A folder from `evenkeel train replacements`, for `auto` to use in place of the built-in replacements
    #[arg(long, global = true, env = "EVENKEEL_REPLACEMENTS", value_name = "FOLDER")]
    replacements: Option<PathBuf>,
    /// What the generator is asked, with {text} for the message
    #[arg(long, global = true, env = "EVENKEEL_GENERATOR_PROMPT", value_name = "PROMPT", default_value = "{text}")]
    generator_prompt: Prompt,
}

impl From<DetoxFlags> for detox::Settings {
    fn from(flags: DetoxFlags) -> Self {
        Self {
            vocabulary: flags.vocabulary,
            replacements: flags.replacements,
            generator_prompt: flags.generator_prompt,
        }
    }
}

#[derive(Clone, Debug, clap::Args)]
#[group(id = "similarity-settings")]
pub struct SimilarityFlags {
    /// The layer whose states BERTScore compares [default: bert_score's for a model that it lists, else the last]
    #[arg(long, global = true, env = "EVENKEEL_BERTSCORE_LAYER", value_name = "N", help_heading = "Similarity")]
    bertscore_layer: Option<usize>,
}

impl From<SimilarityFlags> for evenkeel_similarity::Settings {
    fn from(flags: SimilarityFlags) -> Self {
        Self { bertscore_layer: flags.bertscore_layer }
    }
}
