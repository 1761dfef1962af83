//! The flags that say which log to read, against which catalog, and which of its turns count.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use evenkeel_common::{Error, Result, progress};
use evenkeel_recsys::analysis::{Analysis, Query, Scoring, TimeRange};
use evenkeel_recsys::input::{Format, Input, LogReader, Mapping};
use evenkeel_recsys::{CatalogVersions, Ties, input, time};

use crate::config::{RecordFlags, choice};

#[derive(clap::Args)]
pub struct LogFlags {
    /// JSON Lines, CSV, TSV or Parquet, perhaps gzipped; - for standard input
    #[arg(value_name = "LOG")]
    pub log_file: PathBuf,
    /// The items and their training counts: a table, JSON, or ReDial dialogues to count
    #[arg(long, value_name = "FILE")]
    catalog: PathBuf,
    /// A version of the catalog that counts for turns from this time on, like 2025-02-01=february.csv
    #[arg(long, value_name = "TIME=FILE")]
    catalog_from: Vec<String>,
    /// For a Bias-CRS log: its movie_ids.json
    #[arg(long, value_name = "FILE")]
    item_order: Option<PathBuf>,
    /// The log's format [default: JSON if it starts as JSON, and otherwise a table]
    #[arg(long, value_parser = choice::<Format>())]
    format: Option<Format>,
    /// Where a field is that has another name or is nested, like conversation_id=session.id or segments.plan=user.plan
    #[arg(long, value_name = "FIELD=PATH")]
    map: Vec<String>,
    /// Don't look among the catalog's titles for an item that is no id of it
    #[arg(long)]
    no_titles: bool,
    /// Cut lists after this many items [default: 50]
    #[arg(short, long, value_name = "N")]
    k: Option<usize>,
    /// The share of the catalog that is popular [default: 0.1]
    #[arg(long, value_name = "SHARE")]
    popular: Option<f64>,
    /// How items with equal counts are ranked [default: shared]
    #[arg(long, value_parser = choice::<Ties>())]
    ties: Option<Ties>,
    /// Only turns from this time on
    #[arg(long, value_name = "TIME")]
    from: Option<String>,
    /// Only turns before this time
    #[arg(long, value_name = "TIME")]
    to: Option<String>,
    /// Only this model's turns
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// Only this user's turns
    #[arg(long, alias = "user-id", value_name = "ID")]
    user: Option<String>,
    /// Only turns with this value in a segment or any other field, like country=de
    #[arg(long, value_name = "NAME=VALUE")]
    segment: Vec<String>,
    #[command(flatten)]
    limits: RecordFlags,
}

impl LogFlags {
    pub fn query(&self) -> Result<Query> {
        let mut query = Query {
            scoring: Scoring::new(self.k, self.popular, self.ties)?,
            range: TimeRange::parse(self.from.as_deref(), self.to.as_deref())?,
            model: self.model.clone(),
            ..Query::default()
        };
        query.select(self.user.as_deref(), &self.segment)?;
        Ok(query)
    }

    /// Reads the catalog. The logs will keep the fields that are filtered by, and those named in `segments`.
    pub fn logs<'a>(&self, segments: impl IntoIterator<Item = &'a str>) -> Result<Logs<'_>> {
        let mut mapping = Mapping::parse(&self.map.join(","))?;
        self.query()?.segments.iter().for_each(|filter| mapping.keep_segment(&filter.name));
        segments.into_iter().for_each(|name| mapping.keep_segment(name));

        let read = |path: &Path| input::read_catalog(self.open(path)?).map(Arc::new);
        let mut versions = vec![(None, read(&self.catalog)?)];
        for text in &self.catalog_from {
            let wrong =
                || Error::Invalid("--catalog-from takes a time and a file, like 2025-02-01=february.csv".into());
            let (start, path) = text.split_once('=').ok_or_else(wrong)?;
            versions.push((Some(time::parse_bound("--catalog-from", start, time::now())?), read(Path::new(path))?));
        }
        let catalog = CatalogVersions::new(versions).expect("there is a first version");
        let order = self.item_order.as_deref().map(|path| input::read_item_order(self.open(path)?)).transpose()?;
        let reader = LogReader { catalog: catalog.union(), item_order: order.map(Arc::from) };
        Ok(Logs { flags: self, catalog, reader, mapping })
    }

    fn open(&self, path: &Path) -> Result<Input> {
        Ok(Input { limits: self.limits.into(), ..Input::file(path)? })
    }
}

pub struct Logs<'a> {
    flags: &'a LogFlags,
    catalog: CatalogVersions,
    reader: LogReader,
    mapping: Mapping,
}

impl Logs<'_> {
    pub fn read(&self, path: &Path) -> Result<Analysis> {
        let Self { flags, catalog, reader, mapping } = self;
        let log =
            Input { format: flags.format, mapping: mapping.clone(), titles: !flags.no_titles, ..flags.open(path)? };
        let (name, mut analysis) = (log.name.clone(), Analysis::new(catalog.clone()));
        let bar = progress::rows("turns", None);
        let receipt = reader.read(log, |chunk| {
            bar.inc(chunk.len() as u64);
            analysis.extend(chunk, 0);
            Ok(())
        });
        bar.finish_and_clear();
        let receipt = receipt?;
        receipt.require_match(&reader.catalog).map_err(|error| error.prefixed(&name))?;
        if receipt.added == 0 {
            return Err(Error::Invalid(format!("{name} has no turns; check that it was saved whole")));
        }
        if receipt.skipped > 0 {
            eprintln!("note: {name}: {} turns were skipped because an earlier turn has the same id", receipt.skipped);
        }
        if receipt.matched_titles > 0 {
            eprintln!("note: {name}: {} recommendations were matched by their titles", receipt.matched_titles);
        }
        for guess in &receipt.guessed_titles {
            eprintln!("note: {:?} was taken for {:?}, the item {}", guess.title, guess.item_title, guess.item);
        }
        receipt.warnings.iter().for_each(|warning| eprintln!("warning: {name}: {warning}"));
        Ok(analysis)
    }
}
