//! `evenkeel train replacements`: the editor behind `auto`, from toxic texts and people's rewrites of them.

mod count;
mod gain;
mod learn;

use std::path::PathBuf;

use evenkeel_common::table::Lines;
use evenkeel_common::{Error, NO_DEADLINE, Result, progress};
use evenkeel_language::{Language, LanguageChoice};
use evenkeel_models::Models;
use evenkeel_similarity::overlap::ChrfCounts;
use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64;

use super::pairs::{self, Pair};
use crate::detox::edit::apply;
use crate::detox::editor::{Editor, Saved, Usage};
use crate::detox::mend::mend;
use crate::detox::passage::Passage;
use crate::detox::protect::protected;
use crate::toxicity::thresholds::LIKELY;
use crate::toxicity::{self, Choices, Toxicity, Verdict};

const FEWEST_PAIRS: usize = 20;
const SCORED_AT_ONCE: usize = 256;

/// What to train on, and how. `evenkeel train replacements --help` explains each field.
#[derive(Clone, Debug)]
pub struct Recipe {
    pub tables: Vec<PathBuf>,
    pub glossary: Vec<PathBuf>,
    pub ordinary: Vec<PathBuf>,
    pub output: PathBuf,
    pub held_out: u64,
    pub seed: u64,
}

/// A toxic text, with its words scored, and people's rewrites.
pub struct Row<'a> {
    passage: Passage<'a>,
    rewrites: &'a [String],
    /// Equal texts share a fold.
    group: u64,
}

pub fn run(recipe: Recipe, models: &evenkeel_models::Settings) -> Result<()> {
    let read = |paths: &[PathBuf]| paths.iter().map(|path| pairs::read_rewritten(path)).flatten_ok().try_collect();
    let (pairs, glossary): (Vec<Pair>, Vec<Pair>) = (read(&recipe.tables)?, read(&recipe.glossary)?);
    let language = language_of(&pairs)?;
    let mut ordinary = Usage::empty();
    for path in &recipe.ordinary {
        Lines::open(path)?.try_for_each(|line| line.map(|line| count::add_text(&mut ordinary, &line)))?;
    }
    std::fs::create_dir_all(&recipe.output).map_err(Error::file(&recipe.output))?;

    let verdicts = score_words(&pairs, models)?;
    let rows = pairs.iter().zip(&verdicts).map(|(pair, verdict)| {
        let mut passage = Passage::new(&pair.toxic, &verdict.words, language, NO_DEADLINE)?;
        protected(&pair.toxic, Vec::new()).iter().for_each(|range| passage.lock(range));
        Ok(Row { passage, rewrites: &pair.neutral, group: xxh3_64(pair.toxic.as_bytes()) })
    });
    let rows = rows.collect::<Result<Vec<_>>>()?;
    let (held_out, training): (Vec<&Row>, Vec<&Row>) =
        rows.iter().partition(|row| (row.group >> 32) % 100 < recipe.held_out);

    let ranker = learn::fit(&mut learn::examples(&training, &glossary, &ordinary), recipe.seed);
    let saved = Saved { counts: count::count(&training, &glossary), usage: count::usage(&training, &ordinary), ranker };
    saved.clone().write(&recipe.output, language)?;
    eprintln!(
        "Learned {language} replacements from {} texts, and wrote them to {}",
        training.len(),
        recipe.output.display()
    );
    if !held_out.is_empty() {
        let [copied, edited] = chrf(&Editor::new(saved), &held_out);
        eprintln!(
            "chrF of {} held-out texts: {copied:.1} as they are, {edited:.1} after the editor's first choice",
            held_out.len()
        );
    }
    Ok(())
}

fn language_of(pairs: &[Pair]) -> Result<Language> {
    if pairs.len() < FEWEST_PAIRS {
        return Err(Error::Invalid(format!(
            "the tables have {} rewritten texts; give at least {FEWEST_PAIRS}",
            pairs.len()
        )));
    }
    let counts = pairs.iter().counts_by(|pair| LanguageChoice::Auto.resolve(&pair.toxic));
    let most =
        counts.into_iter().find(|(language, count)| *language != Language::other() && 5 * count >= 4 * pairs.len());
    most.map(|(language, _)| language).ok_or_else(|| {
        Error::Invalid("the texts are not mostly in one language that has a pack; train one language at a time".into())
    })
}

fn score_words(pairs: &[Pair], models: &evenkeel_models::Settings) -> Result<Vec<Verdict>> {
    let toxicity = Toxicity::new(
        &toxicity::Settings { threshold: LIKELY, toxicity_window: None, full_pass: true },
        Default::default(),
    )?;
    let job = Models::new(models)?.job();
    let criteria = toxicity.criteria(&job, Choices::default())?;
    let bar = progress::rows("Finding toxic words", Some(pairs.len() as u64));
    let verdicts = pairs.chunks(SCORED_AT_ONCE).map(|pairs| {
        bar.inc(pairs.len() as u64);
        toxicity.score_words(&job, &pairs.iter().map(|pair| pair.toxic.as_str()).collect_vec(), &criteria)
    });
    verdicts.flatten_ok().try_collect()
}

/// Corpus chrF, from 0 to 100, before and after editing.
fn chrf(editor: &Editor, rows: &[&Row]) -> [f64; 2] {
    let mut sums = [ChrfCounts::default(); 2];
    for Row { passage, rewrites, .. } in rows {
        let changes = editor.options(passage).best(passage, 1, |_| 0.0).swap_remove(0).changes;
        let references = crate::detox::as_strs(rewrites);
        sums[0] += ChrfCounts::new(passage.text, references.iter().copied());
        sums[1] +=
            ChrfCounts::new(&apply(passage.text, &mend(passage.text, &changes, &[], passage.classes)), references);
    }
    sums.map(|sum| 100.0 * sum.score())
}
