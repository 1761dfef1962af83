//! Writing a dialogue for each item, so that a run that stops can be taken up again.

use std::fs::{File, OpenOptions};
use std::io::{self, Cursor, Read, Write};
use std::path::Path;

use evenkeel_common::{Error, Result, progress};
use foldhash::HashSet;
use futures_util::{StreamExt, stream};
use serde_json::Value;

use super::dialogue::{Dialogue, DialogueFormat};
use super::{Corpus, Endpoint, script};
use crate::input::Input;
use crate::{Catalog, Item};

/// Above the conversation ids of real data sets.
const FIRST_ID: u64 = 1_000_000_000;
/// This many failures before the first success mean that the model or the prompt is wrong, not the items.
const MAX_INITIAL_FAILURES: usize = 20;

/// Where dialogues go, a line of ReDial each, as soon as they are written.
pub struct Journal {
    output: Box<dyn Write>,
    done: HashSet<String>,
}

impl Journal {
    pub fn stdout() -> Self {
        Self { output: Box::new(io::stdout()), done: HashSet::default() }
    }

    /// Keeps the dialogues that the file has, and drops a last line that was cut off.
    pub fn resume(path: &Path) -> Result<Self> {
        let file = OpenOptions::new().read(true).append(true).create(true).open(path);
        let (mut file, mut bytes): (File, _) = (file.map_err(Error::file(path))?, Vec::new());
        file.read_to_end(&mut bytes).map_err(Error::file(path))?;
        let last_line = memchr::memrchr(b'\n', &bytes).map_or(0, |end| end + 1);
        let is_cut = serde_json::from_slice::<Value>(&bytes[last_line..]).is_err_and(|cause| cause.is_eof());
        bytes.truncate(if is_cut { last_line } else { bytes.len() });
        let (length, lacks_line_end) = (bytes.len() as u64, bytes.len() > last_line);

        let earlier = Corpus::read_any(Input::new(path.display().to_string(), Cursor::new(bytes)))?;
        file.set_len(length).map_err(Error::file(path))?;
        file.write_all(if lacks_line_end { b"\n" } else { b"" }).map_err(Error::file(path))?;
        let done = earlier.dialogues().filter_map(|dialogue| dialogue.targets().last().map(str::to_owned)).collect();
        Ok(Self { output: Box::new(file), done })
    }

    fn add(&mut self, place: usize, dialogue: &Dialogue) -> Result<()> {
        let line = format!("{}\n", dialogue.render(DialogueFormat::Redial, FIRST_ID + place as u64, &Value::Null));
        self.output.write_all(line.as_bytes()).map_err(evenkeel_common::table::write_failed)
    }
}

/// Writes the dialogues that the journal lacks, from templates where there is no endpoint. Gives how many.
pub async fn synthesize(
    catalog: &Catalog,
    endpoint: Option<&Endpoint>,
    concurrency: usize,
    mut journal: Journal,
) -> Result<usize> {
    let missing: Vec<(usize, &Item)> =
        catalog.items().iter().enumerate().filter(|(_, item)| !journal.done.contains(&item.id)).collect();
    let bar = progress::rows("dialogues", Some(missing.len() as u64));
    let write = async |(place, item): (usize, &Item)| match endpoint {
        Some(endpoint) => (place, endpoint.dialogue(item).await),
        None => (place, Ok(Ok(script::from_template(item)))),
    };
    let mut outcomes = stream::iter(missing).map(write).buffer_unordered(concurrency);
    let (mut written, mut failures) = (0, Vec::new());
    while let Some((place, outcome)) = outcomes.next().await {
        match outcome? {
            Ok(dialogue) => written += journal.add(place, &dialogue).map(|()| 1)?,
            Err(cause) => failures.push(format!("{}: {cause}", catalog.items()[place].id)),
        }
        if written == 0 && journal.done.is_empty() && failures.len() == MAX_INITIAL_FAILURES {
            break;
        }
        bar.inc(1);
    }
    bar.finish_and_clear();
    match failures.first() {
        None => Ok(written),
        Some(first) => Err(Error::Invalid(format!(
            "{written} dialogues were written, and {} items got no usable reply ({first}); run this again to retry",
            failures.len()
        ))),
    }
}
