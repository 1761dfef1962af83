//! `evenkeel train identifier`.

use std::fmt::Write;
use std::path::Path;

use evenkeel_common::table::Table;
use evenkeel_common::{Error, Result};
use fasttext::FastText;
use fasttext::args::Args;

use super::{LABEL_PREFIX, sample};

/// Fits a classifier to a table of `text` and `language`, in the table's order, and writes it quantized.
pub fn run(table: &Path, output: &Path) -> Result<()> {
    let table = Table::open(table, &[&["text"], &["language"]])?;
    let (text, language) = (table.column(&["text"])?, table.column(&["language"])?);
    let mut lines = String::new();
    for row in table {
        let row = row?;
        let (_, sample) = sample(row.text(text));
        if !sample.is_empty() {
            writeln!(lines, "{LABEL_PREFIX}{} {sample}", row.text(language)).map_err(Error::internal)?;
        }
    }
    // fastText reads only from a file, which the model then replaces.
    std::fs::write(output, lines).map_err(Error::file(output))?;
    let mut args = Args { input: output.to_owned(), ..Args::default() };
    args.apply_supervised_defaults();
    // One thread gives the same file every time.
    let sizes = Args { minn: 1, maxn: 5, bucket: 250_000, dim: 24, min_count: 30, dsub: 2, qnorm: true, ..args };
    let args = Args { epoch: 5, lr: 0.8, thread: 1, verbose: 0, ..sizes };
    let mut model = FastText::train(args.clone()).map_err(|cause| Error::Invalid(cause.to_string()))?;
    model.quantize(&args).and_then(|()| model.save_model(output)).map_err(Error::internal)
}
