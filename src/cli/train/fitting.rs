//! The flags of every command that fits an adapter.

use std::path::PathBuf;

use evenkeel_engine::train::Options;

#[derive(Clone, Debug, clap::Args)]
#[group(id = "fitting")]
pub struct Fitting {
    /// The folder to write the adapter to
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// The model to start from: a hub name, a folder, or an adapter such as built-in/ru-toxicity [default: the task's]
    #[arg(long, value_name = "MODEL")]
    base: Option<String>,
    /// Passes over the examples, which may be a fraction [default: the task's]
    #[arg(long)]
    epochs: Option<f32>,
    /// The peak learning rate [default: the task's]
    #[arg(long, value_name = "RATE")]
    learning_rate: Option<f64>,
    /// The adapter's rank [default: the task's]
    #[arg(long)]
    rank: Option<usize>,
    /// Examples a step
    #[arg(long, value_name = "N", default_value_t = 32)]
    batch_size: usize,
    /// Leave the lowest N layers as they are, which makes each step faster
    #[arg(long, value_name = "N", default_value_t = 0)]
    frozen_layers: usize,
    /// Leave out longer examples, and say how many [default: the model's window]
    #[arg(long, value_name = "N")]
    max_tokens: Option<usize>,
    /// The share of the examples to hold out
    #[arg(long, value_name = "SHARE", default_value_t = 0.05)]
    validation: f64,
    /// Decides the first weights, the held-out part and the order of the examples
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Stop after this step, leaving a checkpoint and the adapter as it then is
    #[arg(long, value_name = "STEP")]
    stop_after: Option<usize>,
    /// Go on from the checkpoint in the output folder
    #[arg(long)]
    resume: bool,
}

impl From<Fitting> for Options {
    fn from(flags: Fitting) -> Self {
        Self {
            output: flags.output,
            base: flags.base,
            epochs: flags.epochs,
            learning_rate: flags.learning_rate,
            rank: flags.rank,
            batch_size: flags.batch_size,
            frozen_layers: flags.frozen_layers,
            max_tokens: flags.max_tokens,
            validation: flags.validation,
            seed: flags.seed,
            stop_after: flags.stop_after,
            resume: flags.resume,
        }
    }
}
