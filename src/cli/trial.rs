//! `evenkeel augment trial`.

use std::fs::OpenOptions;
use std::num::{NonZeroU16, NonZeroUsize};
use std::path::{Path, PathBuf};

use evenkeel_common::table::check_not_input;
use evenkeel_common::{Error, Result};
use evenkeel_recsys::analysis::{Metric, Scoring};
use evenkeel_recsys::augment::trial::{Inputs, Method, Outcome, Run, Trial};
use evenkeel_recsys::augment::{Graph, Graphs, Recommender, Synthetic};
use evenkeel_recsys::input::Format;
use evenkeel_recsys::{Catalog, export, rerank};
use indexmap::IndexMap;
use itertools::Itertools;
use serde_json::json;

use super::augment::Data;
use super::bias::{figure, figure_table};
use super::io::Output;
use super::logging;
use crate::config::choice;

/// These are printed with their intervals, and as changes.
const MAIN_METRICS: [Metric; 3] = [Metric::Hit, Metric::Ndcg, Metric::PopBias];
const OTHER_METRICS: [Metric; 4] = [Metric::Cep, Metric::Uiop, Metric::Coverage, Metric::Gini];

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    data: Data,
    /// More files of dialogues
    more: Vec<PathBuf>,
    #[arg(long, default_value = "redial", value_parser = choice::<Recommender>())]
    recommender: Recommender,
    /// The knowledge graph of kbrd and kgsf: a table with head, relation and tail, in which an item is @id
    #[arg(long, value_name = "FILE")]
    graph: Option<PathBuf>,
    /// kgsf's graph of words: a table with head and tail [default: words that stand together in the dialogues]
    #[arg(long, value_name = "FILE")]
    word_graph: Option<PathBuf>,
    /// PopNudge's values of k
    #[arg(short, long, value_delimiter = ',', default_value = "1,5,10,50")]
    k: Vec<usize>,
    /// The strength of the re-ranking, from 0 to 1
    #[arg(long, value_name = "SHARE", default_value_t = 0.3)]
    strength: f64,
    /// The length of the lists that are scored
    #[arg(long, default_value_t = 50)]
    cutoff: usize,
    /// The length of the lists that are re-ranked and written
    #[arg(long, default_value_t = 500)]
    candidates: usize,
    /// How long each model is trained. Its best epoch on the validation dialogues is kept
    #[arg(long, default_value = "12")]
    epochs: NonZeroUsize,
    /// The first seed. Each decides a split, the first weights and the draws
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many seeds to run
    #[arg(long, value_name = "N", default_value = "3")]
    seeds: NonZeroU16,
    /// Write the first seed's log of the recommender with no augmentation here. A level such as `warn` sets the logging
    #[arg(long = "log", value_name = "FILE")]
    log_file: Option<PathBuf>,
    // A flag with the id of the global `--log` keeps that one out of this command.
    #[arg(id = "log", long = "log-filter", hide = true)]
    _log_filter: Option<String>,
    /// Write catalog.jsonl and the first seed's log of each method here, for `tradeoff` or the dashboard
    #[arg(short, long, value_name = "FOLDER")]
    output: Option<PathBuf>,
    /// Print each method's figures and whole reports as a line of JSON
    #[arg(long)]
    json: bool,
}

/// What a file is to hold.
#[derive(Clone, Copy)]
enum Content {
    Catalog,
    Log(Method),
}

impl Args {
    /// `--log warn` means here what it does in every command.
    pub fn log_filter(&self) -> Option<&str> {
        self.log_file.as_deref()?.to_str().filter(|value| logging::names_levels(value))
    }

    fn graphs(&self) -> Result<Graphs> {
        let read = |flag: &str, path: &Option<PathBuf>, is_used: bool| {
            if path.is_some() && !is_used {
                eprintln!("warning: {} makes no use of {flag}", self.recommender);
            }
            path.as_deref().filter(|_| is_used).map(Graph::read).transpose()
        };
        Ok(Graphs {
            entities: read("--graph", &self.graph, self.recommender.uses_graph())?,
            words: read("--word-graph", &self.word_graph, self.recommender.uses_word_graph())?,
        })
    }

    /// Each is opened now, so that a wrong path doesn't cost a whole trial.
    fn files(&self, methods: &[Method]) -> Result<Vec<(PathBuf, Content)>> {
        let log = self.log_file.clone().filter(|_| self.log_filter().is_none());
        let mut files = Vec::from_iter(log.map(|path| (path, Content::Log(Method::None))));
        if let Some(folder) = &self.output {
            std::fs::create_dir_all(folder).map_err(Error::file(folder))?;
            let name = |method: Method| method.to_string().to_lowercase().replace("k=", "").replace(' ', "-");
            files.push((folder.join("catalog.jsonl"), Content::Catalog));
            files.extend(methods.iter().map(|&method| (folder.join(name(method) + ".jsonl"), Content::Log(method))));
        }
        for (path, _) in &files {
            check_not_input(path, self.data.paths().chain(&self.more).chain(&self.graph).chain(&self.word_graph))?;
            OpenOptions::new().append(true).create(true).open(path).map_err(Error::file(path))?;
        }
        Ok(files)
    }
}

pub fn run(args: &Args) -> Result<()> {
    let trial = Trial {
        recommender: args.recommender,
        scoring: Scoring::new(Some(args.cutoff), None, None)?,
        draws: args.k.clone(),
        strength: rerank::check_strength(args.strength)?,
        candidates: args.candidates,
        epochs: args.epochs.get(),
        seeds: (0..args.seeds.get()).map(|at| args.seed.wrapping_add(at.into())).collect(),
    };
    let ((corpus, catalog, synthetic), graphs) = (args.data.read(&args.more)?, args.graphs()?);
    synthetic.iter().try_for_each(|synthetic| tell_coverage(synthetic, &catalog))?;
    let files = args.files(&trial.methods())?;
    let inputs =
        Inputs { corpus: &corpus, other_items: catalog.items(), synthetic: synthetic.as_ref(), graphs: &graphs };
    let outcomes = trial.run(&inputs)?;
    files.iter().try_for_each(|(path, content)| write(path, *content, &outcomes))?;
    let mut output = Output::stdout();
    if args.json {
        outcomes.iter().try_for_each(|outcome| output.json(&as_json(&trial, outcome, &outcomes[0])))?;
    } else {
        output.line(describe(&trial, &outcomes))?;
    }
    output.flush()
}

fn tell_coverage(synthetic: &Synthetic, catalog: &Catalog) -> Result<()> {
    let (items, written) = (catalog.items(), catalog.items().iter().filter_map(|item| synthetic.get(&item.id)).count());
    if written == 0 {
        return Err(Error::Invalid(
            "the synthetic dialogues recommend no item of the catalog; check that both use the same ids".into(),
        ));
    }
    if written < items.len() {
        eprintln!("{written} of {} items have a synthetic dialogue; the others get one from templates", items.len());
    }
    Ok(())
}

fn write(path: &Path, content: Content, outcomes: &[Outcome]) -> Result<()> {
    let pieces: Vec<Vec<u8>> = match content {
        Content::Catalog => {
            outcomes[0].catalog.items().iter().map(|item| format!("{}\n", json!(item)).into()).collect()
        }
        Content::Log(method) => {
            let chunks = outcomes.iter().filter(|outcome| outcome.method == method).flat_map(|outcome| &outcome.log);
            chunks.map(|chunk| export::turns(chunk, Format::Jsonl)).try_collect()?
        }
    };
    std::fs::write(path, pieces.concat()).map_err(Error::file(path))
}

fn as_json(trial: &Trial, outcome: &Outcome, base: &Outcome) -> serde_json::Value {
    let first = &outcome.runs[0];
    let metrics: IndexMap<_, _> = first.report.metrics.keys().map(|&at| (at, outcome.figure(at, base))).collect();
    let run = |Run { seed, epoch, report }: &Run| json!({"seed": seed, "epoch": epoch, "report": report});
    json!({
        "recommender": trial.recommender.to_string(),
        "method": outcome.method.to_string(),
        "metrics": metrics,
        "epoch": first.epoch,
        "report": first.report,
        "seeds": outcome.runs.iter().map(run).collect_vec(),
    })
}

fn describe(trial: &Trial, outcomes: &[Outcome]) -> String {
    let base = &outcomes[0];
    let with_interval = |value, interval: Option<[f64; 2]>| {
        figure(value) + &interval.map(|[low, high]| format!(" ({low:.3} to {high:.3})")).unwrap_or_default()
    };
    let values = outcomes.iter().map(|outcome| {
        let epochs = outcome.runs.iter().filter_map(|run| run.epoch).join(" ");
        let main = MAIN_METRICS.map(|at| outcome.figure(at, base)).map(|it| with_interval(it.value, it.interval));
        let others = OTHER_METRICS.map(|metric| figure(outcome.figure(metric, base).value));
        [outcome.method.to_string(), epochs].into_iter().chain(main).chain(others).collect()
    });
    let changes = outcomes[1..].iter().map(|outcome| {
        let figures = MAIN_METRICS.map(|metric| outcome.figure(metric, base));
        let cells = figures.map(|it| with_interval(it.difference, it.difference_interval));
        [outcome.method.to_string()].into_iter().chain(cells).collect()
    });
    let names = MAIN_METRICS.into_iter().chain(OTHER_METRICS).map(Into::into);
    let header = ["method", "epoch"].into_iter().chain(names).collect_vec();
    let change_header = ["change from none"].into_iter().chain(MAIN_METRICS.map(Into::into)).collect_vec();
    format!(
        "Lists of {} items, on {} held-out dialogues for each seed ({}), by {}. Re-ranking has strength {}, and \
         intervals are at 95%.\n\n{}\n\n{}",
        trial.scoring.k,
        base.runs[0].report.conversations,
        trial.seeds.iter().join(", "),
        trial.recommender,
        trial.strength,
        figure_table(&header, 1..header.len(), values),
        figure_table(&change_header, 1..change_header.len(), changes),
    )
}
