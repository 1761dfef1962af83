//! `evenkeel train toxicity`: one adapter with a head for texts and a head for words.

mod linear;
mod sample;
pub mod tables;
mod variants;
mod word_labels;

use std::fs;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use rand::SeedableRng;
use rand::rngs::StdRng;
use sample::{Input, Slots};
use tables::{Label, Text};
use word_labels::Obscenities;

use super::{Defaults, Example, Options, Task, fit};
use crate::inference::{self, Engine, Job, Role};
use crate::table::Lines;
use crate::text::{Language, LanguageChoice};
use crate::toxicity::classifier::{Blend, Classifier, USAGE_FILE, Usage, logit, lowercase};
use crate::toxicity::labels::{self, TOXIC};
use crate::toxicity::ngrams::{self, Ngrams};
use crate::{Error, Result, progress, stats};

const ENGLISH_BASE: &str = "unitary/toxic-bert";
const MULTILINGUAL_BASE: &str = "sentence-transformers/paraphrase-multilingual-mpnet-base-v2";
const TAGS: [&str; 2] = ["O", TOXIC];

/// One group in this many is kept from the encoder and the n-grams alike, to calibrate their blend.
const CALIBRATION_ONE_IN: u64 = 50;
const FEWEST_TO_CALIBRATE: usize = 100;
const SCORING_CHUNK: usize = 256;

#[derive(Clone, Debug, clap::Args)]
pub struct Args {
    /// Tables with `text` and `toxic`, `label` or `spans`; tables of `toxic` and `neutral` pairs; .txt lists of ordinary
    /// texts. FILE:ROWS shows the encoder that many rows, balanced and hard ones first, or repeats a smaller table
    #[arg(required = true, value_name = "FILE[:ROWS]")]
    tables: Vec<Input>,
    /// More tables, whose labels are certain and not subject to --doubt
    #[arg(long, value_name = "FILE[:ROWS]")]
    trusted: Vec<Input>,
    /// Chooses the default base and whether n-grams are used; `auto` goes by the first table
    #[arg(long, value_enum, default_value_t)]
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
    options: Options,
}

fn share(flag: &str) -> Result<f32, &'static str> {
    flag.parse().ok().filter(|share| (0.0..=1.0).contains(share)).ok_or("give a number from 0 to 1")
}

fn logit_weight(flag: &str) -> Result<f32, &'static str> {
    flag.parse().ok().filter(|weight| (-10.0..=10.0).contains(weight)).ok_or("give a number from -10 to 10")
}

/// One file's texts.
struct Part {
    rows: Option<usize>,
    doubt: f32,
    texts: Vec<Text>,
}

pub fn run(args: Args, models: &inference::Settings) -> Result<()> {
    let mut random = StdRng::seed_from_u64(args.options.seed);
    let mut parts = read_parts(&args, &mut random)?;
    let language = args.language.resolve(&parts[0].texts.iter().take(200).map(|text| &text.text).join(" "));
    let is_english = language == Language::En;
    let ngram_weight = args.ngram_weight.unwrap_or(if is_english || args.teacher.is_some() { 0.0 } else { 0.5 });
    let calibration = if args.teacher.is_none() { set_aside(&mut parts) } else { Vec::new() };

    let default_base = if is_english { ENGLISH_BASE } else { MULTILINGUAL_BASE };
    let (mut labels, base_ngrams) = inherit(models, args.options.base.as_deref().unwrap_or(default_base))?;
    let (ngrams, mut texts) = choose_texts(&args, parts, base_ngrams, &mut random)?;
    if let Some(teacher) = &args.teacher {
        texts.extend(variants::make(&texts, args.variants, &mut random));
        teach(&mut texts, &classifier(models, teacher)?)?;
    }
    let kinds = texts.iter().flat_map(|text| text.kinds.keys()).unique().cloned();
    labels.extend(
        kinds.sorted_by_key(|kind| labels::BUILT_IN.iter().position(|known| known == kind).unwrap_or(usize::MAX)),
    );
    let labels = labels.into_iter().unique().collect_vec();

    let has_spans = texts.iter().any(|text| text.spans.as_ref().is_some_and(|spans| !spans.is_empty()));
    let task = Task {
        examples: texts.iter().map(|text| example(text, &labels, has_spans)).collect(),
        labels,
        tags: if has_spans { TAGS.map(str::to_owned).to_vec() } else { Vec::new() },
        tag_weight: 1.0,
        defaults: Defaults { base: default_base, epochs: 1.0, learning_rate: 6e-4, rank: 8 },
    };
    fit(task, &args.options, models)?;

    let output = &args.options.output;
    let mut usage = Usage {
        lowercase: true,
        window: Some(args.window.into()),
        cut_window: args.cut_window.map(usize::from),
        blend: None,
        length_penalty: args.length_penalty,
    };
    write_usage(output, &usage)?;
    if ngram_weight > 0.0 {
        let path = output.join(ngrams::FILE);
        fs::write(&path, ngrams.to_bytes()).map_err(Error::file(&path))?;
        usage.blend = Some(Blend { encoder: 1.0 - ngram_weight, ngrams: ngram_weight, bias: 0.0 });
    }
    if !calibration.is_empty() {
        let encoder = classifier(models, &output.to_string_lossy())?;
        usage.blend = calibrate(&calibration, &encoder, &ngrams, ngram_weight)?.or(usage.blend);
    }
    if args.strictness != 0.0 || args.length_penalty != 0.0 {
        usage.blend.get_or_insert(Blend { encoder: 1.0, ngrams: 0.0, bias: 0.0 });
    }
    usage.blend.iter_mut().for_each(|blend| blend.bias += args.strictness);
    write_usage(output, &usage)
}

/// Reads every file, so that a fault in any of them shows before training starts.
fn read_parts(args: &Args, random: &mut StdRng) -> Result<Vec<Part>> {
    let slots = args.slots.as_deref().map(Slots::read).transpose()?.unwrap_or_default();
    let inputs =
        args.tables.iter().map(|input| (input, args.doubt)).chain(args.trusted.iter().map(|input| (input, 0.0)));
    let mut parts = Vec::new();
    for (input, doubt) in inputs {
        let texts = tables::read(&input.path, args.teacher.is_some())?;
        if texts.is_empty() {
            return Err(Error::Invalid(format!("{} has no rows; add some or leave it out", input.path.display())));
        }
        let texts = texts.into_iter().flat_map(|text| slots.fill(text, random)).collect();
        parts.push(Part { rows: input.rows, doubt, texts });
    }
    match parts.iter().flat_map(|part| &part.texts).map(Text::is_toxic).all_equal_value() {
        Ok(toxic) if args.teacher.is_none() => {
            let (present, missing) = if toxic { ("toxic", "clean") } else { ("clean", "toxic") };
            Err(Error::Invalid(format!(
                "every row is {present}, and a classifier needs both classes; add {missing} texts, or give --teacher"
            )))
        }
        _ => Ok(parts),
    }
}

/// Takes the calibration texts out of the parts, if there are enough to be of use.
fn set_aside(parts: &mut [Part]) -> Vec<Text> {
    let is_chosen = |text: &Text| text.group.is_multiple_of(CALIBRATION_ONE_IN);
    if parts.iter().flat_map(|part| &part.texts).filter(|text| is_chosen(text)).count() < FEWEST_TO_CALIBRATE {
        return Vec::new();
    }
    parts.iter_mut().flat_map(|part| part.texts.extract_if(.., |text| is_chosen(text))).collect()
}

/// Fits the n-grams on everything, and with their help labels words and draws the encoder's texts.
fn choose_texts(
    args: &Args,
    mut parts: Vec<Part>,
    start: Option<Ngrams>,
    random: &mut StdRng,
) -> Result<(Ngrams, Vec<Text>)> {
    let all = || parts.iter().flat_map(|part| &part.texts);
    let list: Option<Vec<String>> =
        args.obscene_words.as_deref().map(|path| Lines::open(path)?.collect()).transpose()?;
    let obscenities = list.map(|list| Obscenities::new(&list, all()));
    let rows = all().map(|text| (text.text.as_str(), (text.label != Label::Missing).then_some(text.toxic)));
    let (ngrams, guesses) = linear::fit_ngrams(&rows.collect_vec(), start, random);
    word_labels::tag_pairs(&mut parts.iter_mut().flat_map(|part| &mut part.texts).collect_vec(), &ngrams);

    let (mut chosen, mut guesses) = (Vec::new(), guesses.as_slice());
    for Part { rows, doubt, texts } in parts {
        let own = guesses.split_off(..texts.len()).expect("there is a guess for each text");
        for index in sample::draw(&texts, own, rows.unwrap_or(texts.len()), random) {
            let mut text = texts[index].clone();
            text.toxic = text.toxic.max(doubt * own[index]);
            if let Some(obscenities) = &obscenities {
                obscenities.label(&mut text);
                chosen.extend(obscenities.half_cleaned(&text));
            }
            chosen.push(text);
        }
    }
    Ok((ngrams, chosen))
}

fn job_with(models: &inference::Settings, role: Role, name: &str) -> Result<Job> {
    Ok(Engine::new(&models.clone().with_model(Language::En, role, name))?.job())
}

fn classifier(models: &inference::Settings, name: &str) -> Result<Classifier> {
    Classifier::new(&job_with(models, Role::Toxicity, name)?, Role::Toxicity, Language::En, None)
}

/// A base that already scores toxicity passes on its n-grams, and its labels, so that it keeps its head.
fn inherit(models: &inference::Settings, base: &str) -> Result<(Vec<String>, Option<Ngrams>)> {
    let base = job_with(models, Role::Embedding, base)?.model(Role::Embedding, Language::En)?;
    let fits =
        base.labels().iter().any(|label| label == TOXIC) && !base.labels().iter().any(|label| labels::is_clean(label));
    let labels = if fits { base.labels().to_vec() } else { vec![TOXIC.to_owned()] };
    Ok((labels, base.attachment(ngrams::FILE, Ngrams::parse)?.as_deref().cloned()))
}

/// Gives the teacher's scores to each text with no label of its own.
fn teach(texts: &mut [Text], teacher: &Classifier) -> Result<()> {
    let mut pupils = texts.iter_mut().filter(|text| text.label != Label::Given).collect_vec();
    // Repeats of a text then fall into one call, which scores them once.
    pupils.sort_by_key(|text| text.group);
    let bar = progress::rows("teacher", Some(pupils.len() as u64));
    for chunk in pupils.chunks_mut(SCORING_CHUNK) {
        let scores = teacher.score(&chunk.iter().map(|text| text.text.as_str()).collect_vec())?;
        for (text, mut scores) in chunk.iter_mut().zip(scores) {
            text.toxic = scores.shift_remove(TOXIC).expect("every classifier gives an overall score");
            text.kinds = scores.into_iter().collect();
            if text.is_toxic() {
                text.spans.take_if(|spans| spans.is_empty());
            }
        }
        bar.inc(chunk.len() as u64);
    }
    bar.finish_and_clear();
    Ok(())
}

fn example(text: &Text, labels: &[String], with_spans: bool) -> Example {
    let target = |label: &String| match label.as_str() {
        TOXIC => Some(text.toxic),
        kind => text.kinds.get(kind).copied().or((!text.is_toxic()).then_some(0.0)),
    };
    let spans = text.spans.as_ref().filter(|_| with_spans);
    Example {
        text: lowercase(&text.text),
        pair: None,
        targets: labels.iter().map(target).collect(),
        spans: spans.map(|spans| spans.iter().map(|span| (span.clone(), 1)).collect()),
        group: text.group,
    }
}

fn calibrate(texts: &[Text], encoder: &Classifier, ngrams: &Ngrams, ngram_weight: f32) -> Result<Option<Blend>> {
    let scores = encoder.score(&texts.iter().map(|text| text.text.as_str()).collect_vec())?;
    let blended = texts.iter().zip(scores).map(|(text, scores)| {
        let by_ngrams = ngrams.logit(&ngrams::features(&lowercase(&text.text)));
        (1.0 - ngram_weight) * logit(scores[TOXIC]) + ngram_weight * by_ngrams
    });
    let (logits, toxic) = (blended.collect_vec(), texts.iter().map(Text::is_toxic).collect_vec());
    if let Some(auc) = stats::roc_auc(&logits.iter().copied().map(f64::from).collect_vec(), &toxic) {
        eprintln!("calibrated on {} held-out texts, where the ROC AUC is {auc:.3}", texts.len());
    }
    let blend =
        |(slope, bias): (f32, f32)| Blend { encoder: slope * (1.0 - ngram_weight), ngrams: slope * ngram_weight, bias };
    Ok(linear::fit_scaling(&logits, &toxic).map(blend))
}

fn write_usage(folder: &Path, usage: &Usage) -> Result<()> {
    let path = folder.join(USAGE_FILE);
    fs::write(&path, serde_json::to_string_pretty(usage).map_err(Error::internal)? + "\n").map_err(Error::file(&path))
}
