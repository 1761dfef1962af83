//! `evenkeel train preservation`: a cross-encoder from people's judgements, people's rewrites and made-up losses.

mod blend;
mod examples;
mod losses;
mod rehearsal;

use std::fs::File;
use std::path::{Path, PathBuf};

use evenkeel_common::{Error, Result, stats, table};
use evenkeel_engine::train::{Defaults, Example, Options, Task, fit};
use evenkeel_language::{Language, LanguageChoice};
use evenkeel_models::{Models, Role};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use rand::SeedableRng;
use rand::rngs::StdRng;

use self::examples::Judged;
use super::save;
use crate::blend::Blend;
use crate::cross_encoder;
use crate::validation::TrainingSet;

/// What to train on, and how. `evenkeel train preservation --help` explains each field.
#[derive(Clone, Debug)]
pub struct Recipe {
    pub judged: Vec<PathBuf>,
    pub parallel: Option<PathBuf>,
    pub parallel_rows: Option<usize>,
    pub rehearse: Option<PathBuf>,
    pub rehearse_rows: usize,
    pub language: LanguageChoice,
    pub no_blend: bool,
    pub held_out: Option<PathBuf>,
    pub options: Options,
}

const ENGLISH: Defaults =
    Defaults { base: "cross-encoder/stsb-roberta-base", epochs: 1.0, learning_rate: 6e-4, rank: 8 };
const MULTILINGUAL: Defaults = Defaults {
    base: "sentence-transformers/paraphrase-multilingual-mpnet-base-v2",
    epochs: 1.0,
    learning_rate: 8e-4,
    rank: 6,
};

pub fn run(recipe: Recipe, models: &evenkeel_models::Settings) -> Result<()> {
    if let Some(path) = &recipe.held_out {
        table::check_not_input(path, recipe.judged.iter().chain(&recipe.parallel).chain(&recipe.rehearse))?;
    }
    let mut random = StdRng::seed_from_u64(recipe.options.seed);
    let judged: Vec<Judged> = recipe.judged.iter().map(|path| Judged::read(path)).try_collect()?;
    let mut all = judged.iter().flat_map(|table| table.examples.clone()).collect_vec();
    all.extend(examples::negated(&all, &mut random));
    if let Some(path) = &recipe.parallel {
        all.extend(examples::parallel(path, recipe.parallel_rows, &mut random)?);
    }
    let language = recipe.language.resolve(&all.iter().map(|example| &example.text).join(" "));
    let multilingual = language != Language::english();
    let defaults = if multilingual { MULTILINGUAL } else { ENGLISH };
    let with_model = |model: &str| Models::new(&models.clone().with_model(language, Role::Preservation, model));
    if let Some(path) = &recipe.rehearse {
        let base = with_model(recipe.options.base.as_deref().unwrap_or(defaults.base))?;
        all.extend(rehearsal::examples(path, recipe.rehearse_rows, &base.job(), language, &mut random)?);
    }
    // The English base is a cross-encoder already. The other has yet to learn to look across at the second text.
    let tags = if multilingual { examples::tag_missing_words(&mut all) } else { Vec::new() };
    let task = Task { labels: vec!["preserved".into()], tags, tag_weight: 1.0, examples: all, defaults };

    let folder = &recipe.options.output;
    let validation =
        fit(task, &recipe.options, &models.engine)?.validation.into_iter().map(|it| it.example).collect_vec();
    let held_out_groups: HashSet<u64> = validation.iter().map(|example| example.group).collect();
    let is_held_out = |example: &&Example| held_out_groups.contains(&example.group);
    let trained_on = judged
        .iter()
        .unique_by(|table| table.examples.iter().map(texts).collect_vec())
        .map(|table| TrainingSet::new(&table.name, table.examples.iter().filter(|it| !is_held_out(it)).map(texts)));
    save(&folder.join(TrainingSet::FILE), &trained_on.collect_vec())?;

    // A blend left by an earlier run would be applied to weights that it wasn't fitted to.
    let blend_path = folder.join(Blend::FILE);
    if blend_path.exists() {
        std::fs::remove_file(&blend_path).map_err(Error::file(&blend_path))?;
    }
    if validation.is_empty() {
        eprintln!("Nothing was held out, so the adapter is not measured and has no blend; see --validation");
        return Ok(());
    }
    let held_out = judged.iter().map(|table| table.examples.iter().filter(is_held_out).collect_vec()).collect_vec();
    let (job, pairs) = (with_model(&folder.to_string_lossy())?.job(), validation.iter().map(texts).collect_vec());
    let scores = if recipe.no_blend {
        cross_encoder::preservation(&job, &pairs, language)?
    } else {
        let signals = Blend::signals(&job, &job.model(Role::Preservation, language)?, &pairs, language, multilingual)?;
        // Each table of judgements has an equal say, however many rows it has.
        let largest = held_out.iter().map(Vec::len).max().unwrap_or(0);
        let weighted = held_out.iter().flat_map(|table| table.iter().map(|it| (texts(it), largest / table.len())));
        let weights: HashMap<_, _> = weighted.collect();
        let rows = validation.iter().zip(signals).map(|(example, signals)| blend::Row {
            signals,
            target: target(example),
            group: example.group,
            judged_weight: weights.get(&texts(example)).copied(),
        });
        let rows = rows.collect_vec();
        save(&blend_path, &blend::fit(&rows))?;
        blend::cross_validated(&rows)
    };
    let scores: HashMap<_, _> = pairs.into_iter().zip(scores).collect();
    for (table, examples) in judged.iter().zip(&held_out) {
        let scored = examples.iter().filter_map(|it| Some((*scores.get(&texts(it))?, target(it))));
        let (scores, targets): (Vec<_>, Vec<_>) = scored.unzip();
        if let Some(spearman) = stats::spearman(&scores, &targets) {
            eprintln!("Spearman correlation on {} held-out pairs of {}: {spearman:.4}", scores.len(), table.name);
        }
    }
    recipe.held_out.map_or(Ok(()), |path| write_pairs(&path, &held_out.concat()))
}

fn texts(example: &Example) -> (&str, &str) {
    (&example.text, example.pair.as_deref().unwrap_or_default())
}

fn target(example: &Example) -> f64 {
    example.targets[0].unwrap_or_default().into()
}

fn write_pairs(path: &Path, examples: &[&Example]) -> Result<()> {
    let mut writer = table::Writer::new(File::create(path).map_err(Error::file(path))?, b'\t');
    writer.row(["source", "rewrite", "human"])?;
    for example in examples {
        let (source, rewrite) = texts(example);
        writer.row([source, rewrite, &format!("{:.6}", target(example))])?;
    }
    writer.flush()
}
