//! `evenkeel train preservation`: a cross-encoder from people's judgements, people's rewrites and made-up losses.

mod blend;
mod examples;
mod losses;
mod rehearsal;

use std::fs::File;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use rand::SeedableRng;
use rand::rngs::StdRng;

use self::examples::Judged;
use super::{Defaults, Example, Options, Task, fit};
use crate::inference::{self, Engine, Role};
use crate::similarity::blend::Blend;
use crate::similarity::cross_encoder;
use crate::similarity::validation::TrainingSet;
use crate::text::{Language, LanguageChoice};
use crate::{Error, Result, stats, table};

#[derive(clap::Args)]
#[group(id = "preservation")]
pub struct Args {
    /// A table of source, rewrite and human, on any scale. With a split column, only its train rows are used
    #[arg(long, value_name = "FILE", required_unless_present = "parallel")]
    judged: Vec<PathBuf>,
    /// A table of toxic, neutral1, neutral2..: rewrites that change only the tone
    #[arg(long, value_name = "FILE")]
    parallel: Option<PathBuf>,
    /// Take at most this many rows of --parallel
    #[arg(long, value_name = "N", requires = "parallel")]
    parallel_rows: Option<usize>,
    /// Ordinary texts, one a line. Edited copies with the base model's own scores keep the adapter general
    #[arg(long, value_name = "FILE")]
    rehearse: Option<PathBuf>,
    /// How many pairs to make of --rehearse
    #[arg(long, value_name = "N", default_value_t = 1000)]
    rehearse_rows: usize,
    /// Chooses the base model and the defaults
    #[arg(long, value_enum, default_value_t)]
    language: LanguageChoice,
    /// Fit no blend of the logit with other signals
    #[arg(long)]
    no_blend: bool,
    /// Write the judged pairs that were held out to this TSV file
    #[arg(long, value_name = "FILE")]
    held_out: Option<PathBuf>,
    #[command(flatten)]
    options: Options,
}

const ENGLISH: Defaults =
    Defaults { base: "cross-encoder/stsb-roberta-base", epochs: 1.0, learning_rate: 6e-4, rank: 8 };
const RUSSIAN: Defaults = Defaults {
    base: "sentence-transformers/paraphrase-multilingual-mpnet-base-v2",
    epochs: 1.0,
    learning_rate: 8e-4,
    rank: 6,
};

pub fn run(args: Args, models: &inference::Settings) -> Result<()> {
    let mut random = StdRng::seed_from_u64(args.options.seed);
    let judged: Vec<Judged> = args.judged.iter().map(|path| Judged::read(path)).try_collect()?;
    let mut all = judged.iter().flat_map(|table| table.examples.clone()).collect_vec();
    all.extend(examples::negated(&all, &mut random));
    if let Some(path) = &args.parallel {
        all.extend(examples::parallel(path, args.parallel_rows, &mut random)?);
    }
    let language = args.language.resolve(&all.iter().map(|example| &example.text).join(" "));
    let (language, defaults) = if language == Language::En { (language, ENGLISH) } else { (Language::Ru, RUSSIAN) };
    let with_model = |model: &str| Engine::new(&models.clone().with_model(language, Role::Preservation, model));
    if let Some(path) = &args.rehearse {
        let base = with_model(args.options.base.as_deref().unwrap_or(defaults.base))?;
        all.extend(rehearsal::examples(path, args.rehearse_rows, &base.job(), language, &mut random)?);
    }
    // The English base is a cross-encoder already. The other has yet to learn to look across at the second text.
    let tags = if language == Language::Ru { examples::tag_missing_words(&mut all) } else { Vec::new() };
    let task = Task { labels: vec!["preserved".into()], tags, tag_weight: 1.0, examples: all, defaults };

    let folder = &args.options.output;
    let validation = fit(task, &args.options, models)?.validation.into_iter().map(|it| it.example).collect_vec();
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
    let scores = if args.no_blend {
        cross_encoder::preservation(&job, &pairs, language)?
    } else {
        let signals = Blend::signals(&job, &pairs, language, language == Language::Ru)?;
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
    args.held_out.map_or(Ok(()), |path| write_pairs(&path, &held_out.concat()))
}

fn texts(example: &Example) -> (&str, &str) {
    (&example.text, example.pair.as_deref().unwrap_or_default())
}

fn target(example: &Example) -> f64 {
    example.targets[0].unwrap_or_default().into()
}

fn save(path: &Path, value: &impl serde::Serialize) -> Result<()> {
    std::fs::write(path, serde_json::to_vec(value).map_err(Error::internal)?).map_err(Error::file(path))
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
