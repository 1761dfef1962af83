//! The flags of `evenkeel train meaning`.

use std::path::PathBuf;

use evenkeel_engine::train::Input;
use evenkeel_similarity::train::meaning::Recipe;

use super::fitting::Fitting;

#[derive(Clone, Debug, clap::Args)]
#[group(id = "meaning")]
pub struct Args {
    /// Tables of source, rewrite and any of kept, forward, backward, contradicted, inoffensive, grammatical and true,
    /// each from 0 to 1, or empty where unknown. FILE:ROWS takes that many rows, or repeats a smaller table
    #[arg(value_name = "FILE[:ROWS]", required_unless_present = "calibration")]
    tables: Vec<Input>,
    /// Such a table to calibrate on, besides the held-out rows. With no other table, --output is only calibrated again
    #[arg(long, value_name = "FILE")]
    calibration: Vec<PathBuf>,
    /// Write the rows that were held out to this TSV file
    #[arg(long, value_name = "FILE", requires = "tables")]
    held_out: Option<PathBuf>,
    #[command(flatten)]
    options: Fitting,
}

impl From<Args> for Recipe {
    fn from(Args { tables, calibration, held_out, options }: Args) -> Self {
        Self { tables, calibration, held_out, options: options.into() }
    }
}
