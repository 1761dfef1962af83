//! `evenkeel train toxicity`: one adapter with a head for texts and a head for words.

mod adapt;
pub mod calibration;
pub mod exits;
mod linear;
mod sample;
pub mod tables;
mod variants;
mod word_labels;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use evenkeel_common::table::Lines;
use evenkeel_common::{Error, Result, progress};
pub use evenkeel_engine::train::Input;
use evenkeel_engine::train::{Defaults, Example, Options, Task, fit};
use evenkeel_language::{Language, LanguageChoice};
use evenkeel_models::{Job, Models, Role};
use itertools::Itertools;
use rand::SeedableRng;
use rand::rngs::StdRng;
use sample::Slots;
use tables::{Label, Text};
use word_labels::Obscenities;

use crate::toxicity::adaptation;
use crate::toxicity::classifier::{Classifier, lowercase};
use crate::toxicity::labels::{self, TOXIC};
use crate::toxicity::ngrams::{self, Ngrams};
use crate::toxicity::usage::{Blend, USAGE_FILE, Usage};

const ENGLISH_BASE: &str = "unitary/toxic-bert";
const MULTILINGUAL_BASE: &str = "sentence-transformers/paraphrase-multilingual-mpnet-base-v2";
const TAGS: [&str; 2] = ["O", TOXIC];

const ADAPTED_BASE: &str = "built-in/harm";
/// From this many rows on, the encoder learns too.
const MANY_ROWS: usize = 5000;

/// One group in this many is kept from the encoder and the n-grams alike, to calibrate their blend.
const CALIBRATION_ONE_IN: u64 = 50;
const FEWEST_TO_CALIBRATE: usize = 100;
const SCORING_CHUNK: usize = 256;

/// What to train on, and how. `evenkeel train toxicity --help` explains each field.
#[derive(Clone, Debug)]
pub struct Recipe {
    pub tables: Vec<Input>,
    pub trusted: Vec<Input>,
    pub auxiliary: Vec<Input>,
    pub language: LanguageChoice,
    pub teacher: Option<String>,
    pub variants: usize,
    pub ngram_weight: Option<f32>,
    pub doubt: f32,
    pub obscene_words: Option<PathBuf>,
    pub slots: Option<PathBuf>,
    pub window: u16,
    pub cut_window: Option<u16>,
    pub length_penalty: f32,
    pub strictness: f32,
    pub options: Options,
}

/// One file's texts.
struct Part {
    rows: Option<usize>,
    doubt: f32,
    texts: Vec<Text>,
}

pub fn run(recipe: Recipe, models: &evenkeel_models::Settings) -> Result<()> {
    let mut random = StdRng::seed_from_u64(recipe.options.seed);
    let mut parts = read_parts(&recipe, &mut random)?;
    if only_adapts(&recipe, &parts) {
        let base = recipe.options.base.as_deref().unwrap_or(ADAPTED_BASE);
        if let Some(base) = own_classifier(models, base)? {
            let texts = parts.into_iter().flat_map(|part| part.texts).collect_vec();
            return adapt::run(&texts, &base, &recipe.options.output, &mut random);
        }
    }
    let language = recipe.language.resolve(&parts[0].texts.iter().take(200).map(|text| &text.text).join(" "));
    let is_english = language == Language::english();
    let ngram_weight = recipe.ngram_weight.unwrap_or(if is_english || recipe.teacher.is_some() { 0.0 } else { 0.5 });
    let calibration = if recipe.teacher.is_none() { set_aside(&mut parts) } else { Vec::new() };

    let default_base = if is_english { ENGLISH_BASE } else { MULTILINGUAL_BASE };
    let Inherited { mut labels, ngrams: base_ngrams, has_word_head } =
        inherit(models, recipe.options.base.as_deref().unwrap_or(default_base))?;
    let (ngrams, mut texts) = choose_texts(&recipe, parts, base_ngrams, &mut random)?;
    if let Some(teacher) = &recipe.teacher {
        texts.extend(variants::make(&texts, recipe.variants, &mut random));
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
        tags: if has_spans || has_word_head { TAGS.map(str::to_owned).to_vec() } else { Vec::new() },
        tag_weight: 3.0,
        defaults: Defaults { base: default_base, epochs: 1.0, learning_rate: 6e-4, rank: 8 },
    };
    fit(task, &recipe.options, &models.engine)?;

    let output = &recipe.options.output;
    // An adaptation that was in this folder belongs to other weights.
    fs::remove_file(output.join(adaptation::FILE)).ok();
    let mut usage = Usage {
        lowercase: true,
        window: Some(recipe.window.into()),
        cut_window: recipe.cut_window.map(usize::from),
        blend: None,
        by_language: BTreeMap::new(),
        length_penalty: recipe.length_penalty,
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
    if recipe.strictness != 0.0 || recipe.length_penalty != 0.0 {
        usage.blend.get_or_insert(Blend { encoder: 1.0, ngrams: 0.0, bias: 0.0 });
    }
    usage.blend.iter_mut().for_each(|blend| blend.bias += recipe.strictness);
    write_usage(output, &usage)
}

/// Whether there are only a few labelled texts, and no flag asks for more than adapting to them.
fn only_adapts(recipe: &Recipe, parts: &[Part]) -> bool {
    let Options { epochs, learning_rate, rank, .. } = recipe.options;
    let mut texts = parts.iter().flat_map(|part| &part.texts);
    let asks_for_more = [epochs.is_some(), learning_rate.is_some(), rank.is_some(), recipe.teacher.is_some()];
    !asks_for_more.contains(&true)
        && recipe.auxiliary.is_empty()
        && texts.clone().count() < MANY_ROWS
        && texts.all(|text| text.rewrites.is_empty() && text.spans.as_ref().is_none_or(Vec::is_empty))
}

/// `None` for a model that this command did not make.
fn own_classifier(models: &evenkeel_models::Settings, name: &str) -> Result<Option<Classifier>> {
    let job = job_with(models, Role::Toxicity, name)?;
    let is_own = job.model(Role::Toxicity, Language::english())?.encoder().checkpoint.attachment(USAGE_FILE)?.is_some();
    is_own.then(|| Classifier::new(&job, Role::Toxicity, Language::english(), None)).transpose()
}

fn require_own(folder: &Path) -> Result<()> {
    if folder.join(USAGE_FILE).exists() {
        return Ok(());
    }
    let folder = folder.display();
    Err(Error::Invalid(format!("{folder} has no {USAGE_FILE}; give the --output of `evenkeel train toxicity`")))
}

/// Reads every file, so that a fault in any of them shows before training starts.
fn read_parts(recipe: &Recipe, random: &mut StdRng) -> Result<Vec<Part>> {
    let slots = recipe.slots.as_deref().map(Slots::read).transpose()?.unwrap_or_default();
    let inputs = itertools::chain!(
        recipe.tables.iter().map(|input| (input, recipe.doubt, None)),
        recipe.trusted.iter().map(|input| (input, 0.0, None)),
        recipe.auxiliary.iter().enumerate().map(|(source, input)| (input, 0.0, Some(source))),
    );
    let mut parts = Vec::new();
    for (input, doubt, source) in inputs {
        let texts = tables::read(&input.path, recipe.teacher.is_some())?;
        if texts.is_empty() {
            return Err(Error::Invalid(format!("{} has no rows; add some or leave it out", input.path.display())));
        }
        let texts = texts.into_iter().flat_map(|text| slots.fill(Text { source, ..text }, random)).collect();
        parts.push(Part { rows: input.rows, doubt, texts });
    }
    match parts.iter().flat_map(|part| &part.texts).map(Text::is_toxic).all_equal_value() {
        Ok(toxic) if recipe.teacher.is_none() => {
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
    let is_chosen = |text: &Text| text.source.is_none() && text.group.is_multiple_of(CALIBRATION_ONE_IN);
    if parts.iter().flat_map(|part| &part.texts).filter(|text| is_chosen(text)).count() < FEWEST_TO_CALIBRATE {
        return Vec::new();
    }
    parts.iter_mut().flat_map(|part| part.texts.extract_if(.., |text| is_chosen(text))).collect()
}

/// Fits the n-grams on everything, and with their help labels words and draws the encoder's texts.
fn choose_texts(
    recipe: &Recipe,
    mut parts: Vec<Part>,
    start: Option<Ngrams>,
    random: &mut StdRng,
) -> Result<(Ngrams, Vec<Text>)> {
    let all = || parts.iter().flat_map(|part| &part.texts);
    let list: Option<Vec<String>> =
        recipe.obscene_words.as_deref().map(|path| Lines::open(path)?.collect()).transpose()?;
    let obscenities = list.map(|list| Obscenities::new(&list, all()));
    let (ngrams, guesses) = linear::fit_ngrams(&all().collect_vec(), start, ngrams::FEATURES, random);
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

fn job_with(models: &evenkeel_models::Settings, role: Role, name: &str) -> Result<Job> {
    Ok(Models::new(&models.clone().with_model(Language::english(), role, name))?.job())
}

fn classifier(models: &evenkeel_models::Settings, name: &str) -> Result<Classifier> {
    Classifier::new(&job_with(models, Role::Toxicity, name)?, Role::Toxicity, Language::english(), None)
}

/// What a base that already scores toxicity passes on, so that it keeps its heads.
struct Inherited {
    labels: Vec<String>,
    ngrams: Option<Ngrams>,
    has_word_head: bool,
}

fn inherit(models: &evenkeel_models::Settings, base: &str) -> Result<Inherited> {
    let base = job_with(models, Role::Embedding, base)?.model(Role::Embedding, Language::english())?;
    let fits =
        base.labels().iter().any(|label| label == TOXIC) && !base.labels().iter().any(|label| labels::is_clean(label));
    let labels = if fits { base.labels().to_vec() } else { vec![TOXIC.to_owned()] };
    let ngrams = base.attachment(ngrams::FILE, Ngrams::parse)?.as_deref().cloned();
    Ok(Inherited { labels, ngrams, has_word_head: base.tags() == TAGS })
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
    // What another source calls clean may still swear.
    let is_clean = !text.is_toxic() && text.source.is_none();
    let target = |label: &String| match label.as_str() {
        TOXIC => Some(text.toxic),
        kind => text.kinds.get(kind).copied().or(is_clean.then_some(0.0)),
    };
    let spans = text.spans.as_ref().filter(|_| with_spans && text.source.is_none());
    Example {
        text: lowercase(&text.text),
        pair: None,
        targets: labels.iter().map(target).collect(),
        spans: spans.map(|spans| spans.iter().map(|span| (span.clone(), 1)).collect()),
        group: text.group,
        source: text.source,
    }
}

fn calibrate(texts: &[Text], encoder: &Classifier, ngrams: &Ngrams, ngram_weight: f32) -> Result<Option<Blend>> {
    let logits = calibration::logits(texts, encoder, Some(ngrams))?;
    let toxic = texts.iter().map(Text::is_toxic).collect_vec();
    Ok(calibration::fit_blend(&logits, &toxic, ngram_weight))
}

fn write_usage(folder: &Path, usage: &Usage) -> Result<()> {
    let path = folder.join(USAGE_FILE);
    fs::write(&path, serde_json::to_string_pretty(usage).map_err(Error::internal)? + "\n").map_err(Error::file(&path))
}
