//! The limits on a request's size. Those on uploads are the store's.

use evenkeel_common::{Error, Result};

#[derive(clap::Args)]
pub struct Limits {
    /// The longest text, in bytes
    #[arg(long, value_name = "BYTES", env = "EVENKEEL_MAX_TEXT_BYTES", default_value_t = 64 << 10)]
    pub max_text_bytes: usize,
    /// The most texts or pairs in a request
    #[arg(long, value_name = "N", env = "EVENKEEL_MAX_TEXTS", default_value_t = 1024)]
    pub max_texts: usize,
    /// The most rows in an evaluation
    #[arg(long, value_name = "N", env = "EVENKEEL_MAX_EVALUATION_ROWS", default_value_t = 100_000)]
    pub max_evaluation_rows: usize,
    /// The largest body of an evaluation, in bytes
    #[arg(long, value_name = "BYTES", env = "EVENKEEL_MAX_EVALUATION_BYTES", default_value_t = 64 << 20)]
    pub max_evaluation_bytes: usize,
    /// The largest other JSON body, in bytes
    #[arg(long, value_name = "BYTES", env = "EVENKEEL_MAX_BODY_BYTES", default_value_t = 16 << 20)]
    pub max_body_bytes: usize,
}

impl Limits {
    /// `check_count` and `check_lengths` for a list of texts.
    pub fn check_texts(&self, field: &str, texts: &[String]) -> Result<()> {
        self.check_count(field, texts.len())?;
        self.check_lengths(field, texts)
    }

    /// A request has at least one text or pair, and at most `--max-texts`.
    pub fn check_count(&self, field: &str, count: usize) -> Result<()> {
        check_count(field, count, self.max_texts, "--max-texts")
    }

    /// An evaluation has at least one row, and at most `--max-evaluation-rows`.
    pub fn check_rows(&self, field: &str, count: usize) -> Result<()> {
        check_count(field, count, self.max_evaluation_rows, "--max-evaluation-rows")
    }

    pub fn check_lengths(&self, field: &str, texts: &[String]) -> Result<()> {
        texts.iter().enumerate().try_for_each(|(index, text)| self.check_text(format_args!("{field}[{index}]"), text))
    }

    pub fn check_text(&self, field: impl std::fmt::Display, text: &str) -> Result<()> {
        let (bytes, limit) = (text.len(), self.max_text_bytes);
        if bytes > limit {
            return Err(Error::TooLarge(format!(
                "{field} has {bytes} bytes and the limit is {limit}; split the text, or raise --max-text-bytes"
            )));
        }
        Ok(())
    }
}

fn check_count(field: &str, count: usize, limit: usize, flag: &str) -> Result<()> {
    match count {
        0 => Err(Error::Invalid(format!("{field} is empty; send at least one"))),
        _ if count > limit => Err(Error::TooLarge(format!(
            "{field} has {count} entries and the limit is {limit}; send several requests, or raise {flag}"
        ))),
        _ => Ok(()),
    }
}
