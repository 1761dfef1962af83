//! The flags of `evenkeel train identifier`.

use std::path::PathBuf;

#[derive(Clone, Debug, clap::Args)]
pub struct Args {
    /// A table of `text` and the code of its `language`, in random order
    pub table: PathBuf,
    /// The file to write
    #[arg(short, long)]
    pub output: PathBuf,
}
