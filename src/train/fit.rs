//! INTERFACE SKETCH: the signatures are final, the body lands soon.
#![allow(unused_variables)]

use std::ops::Range;
use std::path::PathBuf;

use crate::{Result, inference};

#[derive(Clone, Debug, Default)]
pub struct Example {
    pub text: String,
    /// The second text, for a cross-encoder.
    pub pair: Option<String>,
    /// For each of the task's labels a probability (soft ones are fine), or `None` where unknown. May be empty.
    pub targets: Vec<Option<f32>>,
    /// Byte ranges of `text` with an index into the task's tags; tokens outside them get tag 0. `None` where unknown.
    pub spans: Option<Vec<(Range<usize>, usize)>>,
    /// Examples of one group are held out together or not at all; hash the source text.
    pub group: u64,
}

/// Labels are independent (sigmoid, binary cross-entropy). Tags exclude each other (softmax). Either list may be empty.
/// A base's own sequence head is kept as the start when it has as many labels.
pub struct Task {
    pub labels: Vec<String>,
    pub tags: Vec<String>,
    pub examples: Vec<Example>,
    pub defaults: Defaults,
}

/// What a task uses where the user gives no flag.
pub struct Defaults {
    pub base: &'static str,
    pub epochs: f32,
    pub learning_rate: f64,
    pub rank: usize,
}

/// Also gets --base, --epochs, --learning-rate, --rank, --batch-size, --frozen-layers, --max-tokens (longer examples are
/// left out and counted), --validation (share of groups) and --resume.
#[derive(Clone, Debug, clap::Args)]
#[group(id = "fitting")]
pub struct Options {
    /// The folder to write the adapter to
    #[arg(short, long)]
    pub output: PathBuf,
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
}

pub struct Validated {
    pub example: Example,
    pub logits: Vec<f32>,
}

/// The adapter is already in `options.output`, ready for `--use LANGUAGE.ROLE=FOLDER`; put attachments beside it.
pub struct Trained {
    pub validation: Vec<Validated>,
}

pub fn fit(task: Task, options: &Options, models: &inference::Settings) -> Result<Trained> {
    unimplemented!()
}
