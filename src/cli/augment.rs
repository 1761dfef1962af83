//! `evenkeel augment`.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use evenkeel_common::table::{Lines, check_not_input};
use evenkeel_common::{Error, Result};
use evenkeel_recsys::augment::{Corpus, DialogueFormat, Endpoint, Journal, PopNudge, Synthetic};
use evenkeel_recsys::input::Input;
use evenkeel_recsys::{Catalog, Ties, augment, input};
use itertools::Itertools;
use serde_json::Value;

use super::io::Output;
use super::trial;
use crate::config::{Config, choice};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

impl Args {
    pub fn log_filter(&self) -> Option<&str> {
        if let Command::Trial(args) = &self.command { args.log_filter() } else { None }
    }
}

#[derive(clap::Subcommand)]
enum Command {
    /// Write a dialogue that recommends each catalog item, as ReDial's JSON Lines
    Synthesize(Synthesize),
    /// Print the training dialogues with every synthetic one added (Once-Aug)
    Once {
        #[command(flatten)]
        data: Data,
        /// [default: that of the training dialogues]
        #[arg(long, value_parser = choice::<DialogueFormat>())]
        format: Option<DialogueFormat>,
    },
    /// Print one epoch's training dialogues, each followed by those of less popular items (PopNudge)
    Popnudge {
        #[command(flatten)]
        data: Data,
        /// [default: that of the training dialogues]
        #[arg(long, value_parser = choice::<DialogueFormat>())]
        format: Option<DialogueFormat>,
        /// The items drawn for each target
        #[arg(short, long, default_value_t = 5)]
        k: usize,
        /// Give each epoch its own
        #[arg(long, default_value_t = 0)]
        seed: u64,
        /// With `order`, an item of the target's count in a later row also ranks below it
        #[arg(long, default_value = "shared", value_parser = choice::<Ties>())]
        ties: Ties,
    },
    /// Train a recommender, and report its accuracy and bias as it is and with Once-Aug, PopNudge and re-ranking
    Trial(Box<trial::Args>),
}

#[derive(clap::Args)]
struct Synthesize {
    /// The items, with their titles
    #[arg(long, value_name = "FILE")]
    catalog: PathBuf,
    /// Add to this file, skipping the items that it has [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// An OpenAI-compatible base URL, such as http://localhost:8000/v1 [default: none, and templates are used]
    #[arg(long, value_name = "URL", requires = "model")]
    endpoint: Option<String>,
    /// The endpoint's language model
    #[arg(long, value_name = "NAME", requires = "endpoint")]
    model: Option<String>,
    /// The endpoint's API key
    #[arg(long, value_name = "KEY", env = "EVENKEEL_ENDPOINT_KEY", hide_env_values = true)]
    endpoint_key: Option<String>,
    /// A prompt of your own, with {title} for the item
    #[arg(long, value_name = "FILE", requires = "endpoint")]
    prompt: Option<PathBuf>,
    /// Requests at a time
    #[arg(long, default_value = "8")]
    concurrency: NonZeroUsize,
    /// Further attempts after a failure or an unusable reply
    #[arg(long, default_value_t = 5)]
    retries: u32,
}

#[derive(clap::Args)]
pub(super) struct Data {
    /// The training dialogues: ReDial's JSON Lines, or CRSLab's JSON of ReDial or TG-ReDial
    training: PathBuf,
    /// What `synthesize` wrote [default: dialogues from templates]
    #[arg(long, value_name = "FILE")]
    synthetic: Option<PathBuf>,
    /// The items and their counts [default: counted in the training dialogues]
    #[arg(long, value_name = "FILE")]
    catalog: Option<PathBuf>,
}

impl Data {
    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.synthetic.iter().chain(&self.catalog).chain([&self.training])
    }

    /// `more` are further files of training dialogues.
    pub fn read(&self, more: &[PathBuf]) -> Result<(Corpus, Catalog, Option<Synthetic>)> {
        let mut corpus = Corpus::read(Input::file(&self.training)?)?;
        for path in more {
            corpus.append(Corpus::read(Input::file(path)?)?);
        }
        let catalog = self.catalog.as_deref().map_or_else(|| corpus.catalog(&[], corpus.dialogues()), read_catalog)?;
        if !corpus.dialogues().flat_map(|dialogue| dialogue.mentions()).any(|id| catalog.place(id).is_some()) {
            return Err(Error::Invalid(
                "the dialogues mention no item of the catalog; check that both use the same ids".into(),
            ));
        }
        let synthetic = self.synthetic.as_deref().map(|path| Synthetic::read(Input::file(path)?)).transpose()?;
        Ok((corpus, catalog, synthetic))
    }
}

pub fn run(args: Args, _: &Config) -> Result<()> {
    match args.command {
        Command::Synthesize(args) => synthesize(args),
        Command::Once { data, format } => {
            let (corpus, catalog, synthetic) = data.read(&[])?;
            let synthetic = synthetic.unwrap_or_else(|| Synthetic::from_templates(&catalog));
            let format = format.unwrap_or(corpus.format());
            print_dialogues(format, |write| corpus.once(&synthetic, format, write))
        }
        Command::Popnudge { data, format, k, seed, ties } => {
            let (corpus, catalog, synthetic) = data.read(&[])?;
            let synthetic = synthetic.unwrap_or_else(|| Synthetic::from_templates(&catalog));
            synthetic.require_drawable(&catalog)?;
            let (format, nudge) = (format.unwrap_or(corpus.format()), PopNudge::new(&catalog, ties, seed));
            print_dialogues(format, |write| corpus.popnudge(&synthetic, (nudge, k), format, write))
        }
        Command::Trial(args) => trial::run(&args),
    }
}

fn read_catalog(path: &Path) -> Result<Catalog> {
    input::read_catalog(Input::file(path)?)
}

fn synthesize(args: Synthesize) -> Result<()> {
    let catalog = read_catalog(&args.catalog)?;
    if args.endpoint.is_some()
        && catalog.items().iter().all(|item| item.title.is_none() && item.id.parse::<u64>().is_ok())
    {
        return Err(Error::Invalid("the catalog has only numbers to name its items by; add a title column".into()));
    }
    let prompt = match &args.prompt {
        Some(path) => Lines::open(path)?.process_results(|mut lines| lines.join("\n"))?,
        None => augment::DEFAULT_PROMPT.to_owned(),
    };
    let endpoint = args.endpoint.zip(args.model);
    let endpoint =
        endpoint.map(|(url, model)| Endpoint::new(&url, model, args.endpoint_key, prompt, args.retries)).transpose()?;
    args.output.iter().try_for_each(|output| check_not_input(output, args.prompt.iter().chain([&args.catalog])))?;
    let journal = args.output.as_deref().map_or_else(|| Ok(Journal::stdout()), Journal::resume)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Error::internal)?;
    let written =
        runtime.block_on(augment::synthesize(&catalog, endpoint.as_ref(), args.concurrency.get(), journal))?;
    eprintln!("wrote {written} dialogues; {} were there already", catalog.items().len() - written);
    Ok(())
}

/// A dialogue a line, inside one array for the formats that CRSLab loads.
fn print_dialogues(
    format: DialogueFormat,
    each: impl FnOnce(&mut dyn FnMut(Value) -> Result<()>) -> Result<()>,
) -> Result<()> {
    let mut output = Output::stdout();
    if format == DialogueFormat::Redial {
        each(&mut |dialogue| output.line(dialogue))?;
    } else {
        let mut before = '[';
        each(&mut |dialogue| output.line(format_args!("{}{dialogue}", std::mem::replace(&mut before, ','))))?;
        output.line(']')?;
    }
    output.flush()
}
