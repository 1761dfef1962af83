//! `evenkeel train meaning`: one adapter with a head for each question that the tables answer.

mod calibration;
mod tables;

use std::path::PathBuf;

use evenkeel_common::{Error, Result, table};
use evenkeel_engine::train::{Defaults, Example, Input, Options, Task, attachment_of, fit_from, labels_of};
use evenkeel_language::Language;
use evenkeel_models::{Models, Role, Settings};
use foldhash::HashSet;
use itertools::Itertools;
use rand::SeedableRng;
use rand::rngs::StdRng;
use strum::VariantArray;

use self::tables::Labelled;
use super::{missing_words, save};
use crate::meaning::{Calibration, Head, Nli};
use crate::validation::TrainingSet;

const DEFAULTS: Defaults =
    Defaults { base: "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli", epochs: 1.0, learning_rate: 6e-4, rank: 16 };

/// `evenkeel train meaning --help` explains each field.
#[derive(Clone, Debug)]
pub struct Recipe {
    pub tables: Vec<Input>,
    pub calibration: Vec<PathBuf>,
    pub held_out: Option<PathBuf>,
    pub options: Options,
}

pub fn run(recipe: Recipe, models: &Settings) -> Result<()> {
    if let Some(path) = &recipe.held_out {
        table::check_not_input(path, recipe.tables.iter().map(|input| &input.path).chain(&recipe.calibration))?;
    }
    let mut unseen: Vec<Labelled> = recipe.calibration.iter().map(|it| tables::read(it)).flatten_ok().try_collect()?;
    if !recipe.tables.is_empty() {
        unseen.extend(train(&recipe, models)?);
    }
    let folder = &recipe.options.output;
    let trained = models.clone().with_model(Language::english(), Role::Meaning, &folder.to_string_lossy());
    save(&folder.join(Calibration::FILE), &calibration::fit(&Models::new(&trained)?.job(), &unseen)?)
}

/// Gives the rows that were held out.
fn train(recipe: &Recipe, models: &Settings) -> Result<Vec<Labelled>> {
    let (mut random, options) = (StdRng::seed_from_u64(recipe.options.seed), &recipe.options);
    let drawn: Vec<_> = recipe.tables.iter().map(|input| tables::draw(input, &mut random)).try_collect()?;
    let rows = || drawn.iter().flatten();
    let base = options.base.as_deref().unwrap_or(DEFAULTS.base);
    let of_base = labels_of(base, &models.engine)?;
    let seen_by_base = attachment_of(base, TrainingSet::FILE, &models.engine)?;
    let seen_by_base = seen_by_base.map_or(Ok(Vec::new()), |bytes| TrainingSet::parse(&bytes))?;
    let is_wanted =
        |head: &Head| of_base.contains(&head.to_string()) || rows().any(|row| row.targets.get(*head).is_some());
    let heads = Head::VARIANTS.iter().copied().filter(is_wanted).collect_vec();
    let task = Task {
        labels: heads.iter().map(Head::to_string).collect(),
        tags: ["O", "omitted"].map(String::from).into(),
        tag_weight: 1.0,
        examples: rows().map(|row| example(row, &heads)).collect(),
        defaults: DEFAULTS,
    };
    let start = heads.iter().map(|&head| start(head, &of_base)).collect_vec();
    let start = start.iter().flatten().any(|&weight| weight != 0.0).then_some(start);

    // One left by an earlier run would be applied to weights that it wasn't fitted to.
    let stale = options.output.join(Calibration::FILE);
    let validation = fit_from(task, start, options, &models.engine)?.validation;
    if stale.exists() {
        std::fs::remove_file(&stale).map_err(Error::file(&stale))?;
    }
    let groups: HashSet<u64> = validation.iter().map(|row| row.example.group).collect();
    let graded = recipe.tables.iter().zip(&drawn).filter_map(|(input, rows)| {
        let seen = rows.iter().filter(|row| !groups.contains(&row.group) && row.targets.get(Head::Kept).is_some());
        let name = input.path.file_name()?.to_string_lossy();
        seen.clone().next().map(|_| TrainingSet::new(&name, seen.map(Labelled::texts)))
    });
    save(&options.output.join(TrainingSet::FILE), &TrainingSet::joined(seen_by_base.into_iter().chain(graded)))?;
    let held_out = rows().filter(|row| groups.contains(&row.group)).unique_by(|row| row.texts()).cloned().collect_vec();
    recipe.held_out.iter().try_for_each(|path| tables::write(path, &held_out))?;
    Ok(held_out)
}

/// An NLI base looks only for the second text's words in the first. Tags on what was omitted teach it the other way.
fn example(row: &Labelled, heads: &[Head]) -> Example {
    let omitted = |backward| if backward < 0.5 { missing_words(&row.source, &row.rewrite) } else { Vec::new() };
    Example {
        text: row.source.clone(),
        pair: Some(row.rewrite.clone()),
        targets: heads.iter().map(|&head| row.targets.get(head)).collect(),
        spans: row.targets.get(Head::Backward).map(omitted),
        group: row.group,
        source: None,
    }
}

/// The weights of the base's logits that a head begins as: its namesake's, or what NLI's classes tell of it.
fn start(head: Head, of_base: &[String]) -> Vec<f32> {
    let Some(nli) = Nli::of(of_base) else {
        return of_base.iter().map(|label| f32::from(label.parse() == Ok(head))).collect();
    };
    let [entailment, neutral, contradiction] = match head {
        Head::Forward => [0.8, -0.5, -0.3],
        Head::Contradicted => [-0.4, -0.4, 0.8],
        Head::Kept | Head::Backward | Head::True => [0.25, 0.0, -0.25],
        Head::Inoffensive | Head::Grammatical => [0.0; 3],
    };
    let weight = |class| match class {
        class if class == nli.entailment => entailment,
        class if Some(class) == nli.contradiction => contradiction,
        _ => neutral,
    };
    (0..of_base.len()).map(weight).collect()
}
