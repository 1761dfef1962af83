//! `evenkeel train fluency`: a corruption detector, from natural texts and damaged copies of them.

mod damage;
mod rewrites;

use std::path::{Path, PathBuf};

use damage::Damager;
use itertools::Itertools;
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use xxhash_rust::xxh3::xxh3_64;

use super::toxicity::tables::{Pair, read_pairs};
use super::{Defaults, Example, Options, Task, Validated, fit};
use crate::table::{Lines, Names, Table};
use crate::text::{LanguageChoice, fold, words};
use crate::toxicity::fluency::NATURAL;
use crate::{Error, Result, inference, stats};

const TEXT: Names = &["text", "sentence", "comment", "message"];
const PAIR: Names = &["toxic", "toxic_comment", "toxic_sentence"];
const ACCEPTABLE: Names = &["acceptable", "fluent", "natural"];
/// One damaged word is lost in a longer text, which also costs more to learn from.
const MOST_WORDS: usize = 20;

#[derive(Clone, Debug, clap::Args)]
pub struct Args {
    /// .txt lists of natural texts; tables with `text` and perhaps `acceptable`; tables of `toxic` and `neutral` pairs
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The most texts to take from each list or table of texts, at random; each gives two examples
    #[arg(long, value_name = "COUNT")]
    max_texts: Option<usize>,
    /// The same for each table of pairs
    #[arg(long, value_name = "COUNT")]
    max_pairs: Option<usize>,
    #[command(flatten)]
    options: Options,
}

/// A text and the chance that it is natural.
type Labelled = (String, f32);

enum Corpus {
    Texts(Vec<Labelled>),
    Pairs(Vec<Pair>),
}

pub fn run(args: Args, models: &inference::Settings) -> Result<()> {
    let mut random = StdRng::seed_from_u64(args.options.seed);
    let corpora: Vec<Corpus> = args.files.iter().map(|path| read(path)).try_collect()?;
    let mut damager = Damager::default();
    for corpus in &corpora {
        match corpus {
            Corpus::Texts(texts) => texts.iter().for_each(|(text, _)| damager.learn(text)),
            Corpus::Pairs(pairs) => pairs.iter().for_each(|pair| rewrites::learn(&mut damager, pair)),
        }
    }
    let examples = corpora.into_iter().flat_map(|corpus| examples(corpus, &args, &damager, &mut random)).collect_vec();
    if !examples.iter().any(|example| example.targets[0] < Some(0.5)) {
        return Err(Error::Invalid(format!("no text could be damaged; give sentences of 3 to {MOST_WORDS} words")));
    }
    let defaults = Defaults { base: "FacebookAI/xlm-roberta-base", epochs: 1.0, learning_rate: 6e-4, rank: 8 };
    let task = Task { labels: vec![NATURAL.to_owned()], tags: Vec::new(), examples, defaults };
    report(&fit(task, &args.options, models)?.validation);
    Ok(())
}

fn read(path: &Path) -> Result<Corpus> {
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("txt")) {
        return Lines::open(path)?.map_ok(|line| (line.trim().to_owned(), 1.0)).try_collect().map(Corpus::Texts);
    }
    let table = Table::open(path, &[&[TEXT, PAIR].concat()])?;
    let Some(text) = table.optional(TEXT) else { return read_pairs(path).map(Corpus::Pairs) };
    let acceptable = table.optional(ACCEPTABLE);
    let texts = table.map(|row| {
        let row = row?;
        let label = acceptable.map_or(Ok(1.0), |column| super::toxicity::tables::probability(&row, column))?;
        Ok((row.text(text).to_owned(), label))
    });
    texts.try_collect().map(Corpus::Texts)
}

fn examples(corpus: Corpus, args: &Args, damager: &Damager, random: &mut StdRng) -> Vec<Example> {
    let is_short = |text: &str| (1..=MOST_WORDS).contains(&words(text).count());
    let (mut groups, most): (Vec<Vec<Labelled>>, _) = match corpus {
        Corpus::Texts(texts) => {
            let with_copy = |(text, label): Labelled| {
                let damaged = if label >= 0.5 { damager.damage(&text, random) } else { None };
                [(text, label)].into_iter().chain(damaged).collect()
            };
            (texts.into_iter().filter(|(text, _)| is_short(text)).map(with_copy).collect(), args.max_texts)
        }
        Corpus::Pairs(pairs) => {
            let short = pairs.iter().filter(|pair| is_short(&pair.toxic));
            (short.map(|pair| rewrites::examples(damager, pair, random)).collect(), args.max_pairs)
        }
    };
    groups.shuffle(random);
    let examples = groups.into_iter().take(most.unwrap_or(usize::MAX)).flat_map(|texts| {
        let group = xxh3_64(fold(&texts[0].0).as_bytes());
        texts.into_iter().map(move |(text, label)| Example {
            text,
            targets: vec![Some(label)],
            group,
            ..Example::default()
        })
    });
    examples.collect()
}

fn report(validation: &[Validated]) {
    let by_language = validation.iter().into_group_map_by(|row| LanguageChoice::Auto.resolve(&row.example.text));
    for (language, rows) in by_language.into_iter().sorted_by_key(|(language, _)| *language) {
        let (scores, natural): (Vec<f64>, Vec<bool>) =
            rows.iter().map(|row| (f64::from(row.logits[0]), row.example.targets[0] >= Some(0.5))).unzip();
        if let Some(auc) = stats::roc_auc(&scores, &natural) {
            eprintln!("ROC AUC on {} held-out {language} texts and damaged copies: {auc:.3}", rows.len());
        }
    }
}
