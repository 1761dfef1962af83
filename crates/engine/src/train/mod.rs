//! Training on the CPU: a LoRA adapter and heads on a frozen encoder, and a classifier's early `exits`.

mod base;
mod examples;
pub mod exits;
mod input;
mod optimizer;
mod student;
mod variables;

use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::path::PathBuf;
use std::time::Instant;

use candle_core::Tensor;
use evenkeel_common::{Error, Result, progress};
use xxhash_rust::xxh3::Xxh3;

use self::base::Base;
use self::examples::{Encoded, Split};
pub use self::input::Input;
use self::optimizer::{Adam, schedule};
use self::student::{Outputs, Student};
use crate::inference;

const CHECKPOINT_FILE: &str = "checkpoint.safetensors";
const CHECKPOINT_STEPS: usize = 100;

#[derive(Clone, Debug, Default)]
pub struct Example {
    pub text: String,
    /// The second text, for a cross-encoder.
    pub pair: Option<String>,
    /// For each of the task's labels a probability, or `None` where it is unknown. May be empty.
    pub targets: Vec<Option<f32>>,
    /// Byte ranges of `text` with an index into the task's tags; tokens outside them get tag 0. `None` where unknown.
    pub spans: Option<Vec<(Range<usize>, usize)>>,
    /// Examples of one group are held out together or not at all.
    pub group: u64,
    /// The number of a data set that draws its labels' lines elsewhere than the task does. Each such source learns biases
    /// of its own, which the adapter leaves out, so it teaches the order of texts and not where the line is.
    pub source: Option<usize>,
}

/// Labels are independent (sigmoid), and tags exclude each other (softmax). Either list may be empty.
pub struct Task {
    pub labels: Vec<String>,
    pub tags: Vec<String>,
    /// The weight of an example's mean loss on tags, against the sum of its losses on labels.
    pub tag_weight: f32,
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

/// How to fit an adapter. `docs/training.md` explains each field.
#[derive(Clone, Debug)]
pub struct Options {
    pub output: PathBuf,
    pub base: Option<String>,
    pub epochs: Option<f32>,
    pub learning_rate: Option<f64>,
    pub rank: Option<usize>,
    pub batch_size: usize,
    pub frozen_layers: usize,
    pub max_tokens: Option<usize>,
    pub validation: f64,
    pub seed: u64,
    pub stop_after: Option<usize>,
    pub resume: bool,
}

pub struct Validated {
    pub example: Example,
    pub logits: Vec<f32>,
}

/// The adapter is in the output folder, ready for `--use LANGUAGE.ROLE=FOLDER`.
pub struct Trained {
    pub validation: Vec<Validated>,
}

/// The labels of the sequence head that a base has already.
pub fn labels_of(base: &str, models: &inference::Settings) -> Result<Vec<String>> {
    Ok(Base::open(base, models)?.config.labels)
}

/// A file that lies beside the base, if that is an adapter.
pub fn attachment_of(base: &str, file: &str, models: &inference::Settings) -> Result<Option<Vec<u8>>> {
    Ok(crate::model::Checkpoint::open(&base.parse()?, &models.hub)?.attachment(file)?.map(|bytes| bytes.to_vec()))
}

pub fn fit(task: Task, options: &Options, models: &inference::Settings) -> Result<Trained> {
    fit_from(task, None, options, models)
}

/// With `start`, each label's logit begins as a weighted sum of the base's: a row for each label, a weight for each of [`labels_of`].
pub fn fit_from(
    task: Task,
    start: Option<Vec<Vec<f32>>>,
    options: &Options,
    models: &inference::Settings,
) -> Result<Trained> {
    on_threads(models, || fit_on_pool(task, start, options, models))
}

fn on_threads<T: Send>(models: &inference::Settings, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    rayon::ThreadPoolBuilder::new().num_threads(models.thread_count()).build().map_err(Error::internal)?.install(work)
}

/// Binary cross-entropy, in the form that no logit overflows.
fn cross_entropy(logits: &Tensor, targets: &Tensor) -> Result<Tensor> {
    let softplus = (logits.relu()? + (logits.abs()?.neg()?.exp()? + 1.0)?.log()?)?;
    Ok((softplus - logits.broadcast_mul(targets)?)?)
}

fn fit_on_pool(
    task: Task,
    start: Option<Vec<Vec<f32>>>,
    options: &Options,
    models: &inference::Settings,
) -> Result<Trained> {
    let epochs = options.epochs.unwrap_or(task.defaults.epochs);
    let learning_rate = options.learning_rate.unwrap_or(task.defaults.learning_rate);
    let rank = options.rank.unwrap_or(task.defaults.rank);
    let sizes = [
        ("epochs", f64::from(epochs)),
        ("learning-rate", learning_rate),
        ("rank", rank as f64),
        ("batch-size", options.batch_size as f64),
    ];
    if let Some((flag, _)) = sizes.iter().find(|(_, size)| !(size.is_finite() && *size > 0.0)) {
        return Err(Error::Invalid(format!("--{flag} must be above 0")));
    }
    if !(0.0..1.0).contains(&options.validation) {
        return Err(Error::Invalid("--validation must be at least 0 and below 1".into()));
    }
    if options.output.join("config.json").exists() {
        return Err(Error::Conflict(format!(
            "{} holds a whole model; give --output a folder of its own",
            options.output.display()
        )));
    }
    std::fs::create_dir_all(&options.output).map_err(Error::file(&options.output))?;

    let mut base = Base::open(options.base.as_deref().unwrap_or(task.defaults.base), models)?;
    base.config.reads_pairs = task.examples.iter().all(|example| example.pair.is_some());
    let sources = task.examples.iter().filter_map(|example| example.source).max().map_or(0, |last| last + 1);
    let split = Split::new(task.examples, &base, (task.labels.len(), task.tags.len()), options)?;
    let outputs = Outputs { labels: task.labels, tags: task.tags, tag_weight: task.tag_weight, sources, start };
    let student = Student::new(base, outputs, rank, options, models.precision)?;
    let batches = split.batches(epochs, options);

    let mut run = Xxh3::new();
    (&split.training, &batches, student.base_revision(), learning_rate.to_bits(), rank, options.frozen_layers)
        .hash(&mut run);
    let (checkpoint, mut adam) = (options.output.join(CHECKPOINT_FILE), Adam::new(student.variables(), run.finish())?);
    if options.resume {
        adam.restore(&checkpoint)?;
    }
    let (steps, last_step) = (batches.len(), batches.len().min(options.stop_after.unwrap_or(usize::MAX)));
    let bar = progress::rows("training", Some(steps as u64)).with_position(adam.step as u64);
    let (mut since, mut tokens, mut losses) = (Instant::now(), 0, Vec::new());
    while adam.step < last_step {
        let batch: Vec<&Encoded> = batches[adam.step].iter().map(|&example| &split.training[example]).collect();
        let (loss, gradients) = student.gradients(&batch)?;
        if !loss.is_finite() {
            return Err(Error::Invalid(format!("training diverged at step {}; lower --learning-rate", adam.step + 1)));
        }
        adam.update(&gradients, learning_rate * schedule(adam.step, steps))?;
        tokens += batch.iter().map(|example| example.sequence.ids.len()).sum::<usize>();
        losses.push(loss);
        let loss = format!("{:.4}", losses.iter().sum::<f32>() / losses.len() as f32);
        bar.set_message(format!("loss {loss}"));
        bar.inc(1);
        if adam.step % CHECKPOINT_STEPS == 0 || adam.step == last_step {
            adam.save(&checkpoint)?;
            if bar.is_hidden() {
                tracing::info!(%loss, tokens_a_second = (tokens as f64 / since.elapsed().as_secs_f64()) as u64, "step {} of {steps}", adam.step);
            }
            (since, tokens, losses) = (Instant::now(), 0, Vec::new());
        }
    }
    bar.finish_and_clear();
    student.write(&options.output)?;
    if adam.step == steps {
        std::fs::remove_file(&checkpoint).map_err(Error::file(&checkpoint))?;
    }

    let (examples, encoded): (Vec<Example>, Vec<Encoded>) = split.validation.into_iter().unzip();
    let (loss, logits) = student.evaluate(&encoded)?;
    if !encoded.is_empty() {
        tracing::info!(loss = %format!("{loss:.4}"), examples = encoded.len(), "held out");
    }
    Ok(Trained {
        validation: examples.into_iter().zip(logits).map(|(example, logits)| Validated { example, logits }).collect(),
    })
}
