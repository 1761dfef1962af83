//! A table named on the command line.

use std::convert::Infallible;
use std::path::PathBuf;
use std::str::FromStr;

/// `FILE` or `FILE:ROWS`.
#[derive(Clone, Debug)]
pub struct Input {
    pub path: PathBuf,
    pub rows: Option<usize>,
}

impl FromStr for Input {
    type Err = Infallible;

    fn from_str(argument: &str) -> Result<Self, Infallible> {
        let counted = argument.rsplit_once(':').and_then(|(path, rows)| Some((path, Some(rows.parse().ok()?))));
        let (path, rows) = counted.unwrap_or((argument, None));
        Ok(Self { path: path.into(), rows })
    }
}
