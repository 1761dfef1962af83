//! `evenkeel rerank`.

use std::path::PathBuf;

use evenkeel_common::{Error, Result};
use evenkeel_recsys::input::Input;
use evenkeel_recsys::rerank::{Entry, Reranker};
use evenkeel_recsys::{Ties, input};
use serde::Deserialize;
use serde_json::Value;

use super::io::{Output, line_chunks};
use crate::config::{Config, choice};

const LINES_AT_ONCE: usize = 256;

#[derive(clap::Args)]
pub struct Args {
    /// A line is a JSON array of ids or of {"id", "score"}, best first, or an object with such an array as
    /// `recommended`, and perhaps the user's own items as `history` [default: standard input]
    file: Option<PathBuf>,
    /// The items and their training counts: a table, JSON, or ReDial dialogues to count
    #[arg(long, value_name = "FILE")]
    catalog: PathBuf,
    /// The share of the first places that is due to items that aren't popular, from 0 to 1
    #[arg(long, value_name = "SHARE")]
    strength: f64,
    /// Cut lists after this many items [default: keep them whole]
    #[arg(short, long, value_name = "N")]
    k: Option<usize>,
    /// The share of the catalog that is popular [default: 0.1]
    #[arg(long, value_name = "SHARE")]
    popular: Option<f64>,
    /// How items with equal counts are ranked [default: shared]
    #[arg(long, value_parser = choice::<Ties>())]
    ties: Option<Ties>,
}

pub fn run(args: Args, _: &Config) -> Result<()> {
    let catalog = input::read_catalog(Input::file(&args.catalog)?)?;
    let mut reranker = Reranker::new(&catalog, args.strength, args.k, args.popular, args.ties)?;
    let (mut output, mut number) = (Output::stdout(), 0);
    for lines in line_chunks(args.file.as_deref(), LINES_AT_ONCE)? {
        for line in lines? {
            number += 1;
            if line.trim().is_empty() {
                output.line("")?;
            } else {
                output
                    .line(rerank(&mut reranker, &line).map_err(|error| error.prefixed(&format!("line {number}")))?)?;
            }
        }
        output.flush()?;
    }
    reranker.warnings().iter().for_each(|warning| eprintln!("warning: {warning}"));
    Ok(())
}

/// An object's other fields pass through.
fn rerank(reranker: &mut Reranker, line: &str) -> Result<Value> {
    // Making a `Value` of each scored entry would take longer than all the rest.
    if let Ok(list) = serde_json::from_str::<Vec<Entry>>(line) {
        return reranker.rerank(&list, &[]).map(Value::Array);
    }
    let wrong = |cause: &str| format!("{cause}; write a JSON array of ids, or an object with one as recommended");
    let mut value: Value = line.parse().map_err(|_| Error::Unreadable(wrong("this is not valid JSON")))?;
    let entries = |list: &Value| Vec::<Entry>::deserialize(list).map_err(|cause| Error::Invalid(cause.to_string()));
    if value.is_array() {
        return reranker.rerank(&entries(&value)?, &[]).map(Value::Array);
    }
    let list = entries(value.get("recommended").ok_or_else(|| Error::Invalid(wrong("there is no list")))?);
    let history = value.get("history").filter(|history| !history.is_null()).map(entries).transpose();
    let history = history.map_err(|error| error.prefixed("history"))?.unwrap_or_default();
    value["recommended"] = reranker.rerank(&list.map_err(|error| error.prefixed("recommended"))?, &history)?.into();
    Ok(value)
}
