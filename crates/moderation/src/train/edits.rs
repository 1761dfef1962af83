//! `evenkeel train edits`: a tagger that says which words of a toxic text to keep, delete or replace, and with what.

use std::ops::Range;
use std::path::PathBuf;

use evenkeel_common::{Error, Result};
use evenkeel_engine::train::{Defaults, Example, Options, Task, fit};
use itertools::Itertools;
use xxhash_rust::xxh3::xxh3_64;

use super::pairs::{self, Pair};
use crate::detox::advice::{ACTIONS, DELETE, REFUSE, REPLACE};
use crate::detox::align::local_changes;
use crate::detox::mend::Change;
use crate::detox::passage::Passage;
use crate::detox::tagger::spelled_out;

const DEFAULTS: Defaults = Defaults { base: "FacebookAI/xlm-roberta-base", epochs: 3.0, learning_rate: 1e-3, rank: 8 };
/// A rarer replacement would not be learned.
const FEWEST_USES: usize = 5;

/// What to train on, and how. `evenkeel train edits --help` explains each field.
#[derive(Clone, Debug)]
pub struct Recipe {
    pub tables: Vec<PathBuf>,
    pub replacements_named: usize,
    pub options: Options,
}

pub fn run(recipe: Recipe, models: &evenkeel_models::Settings) -> Result<()> {
    let pairs: Vec<Pair> = recipe.tables.iter().map(|path| pairs::read(path)).flatten_ok().try_collect()?;
    let edited = pairs.iter().flat_map(|pair| {
        pair.neutral.iter().filter_map(|rewrite| Some((pair.toxic.as_str(), local_changes(&pair.toxic, rewrite)?)))
    });
    let edited = edited.collect_vec();
    if edited.iter().all(|(_, changes)| changes.is_empty()) {
        return Err(Error::Invalid("no rewrite only deletes or replaces a few words; add some that do".into()));
    }
    let uses = edited.iter().flat_map(|(_, changes)| changes).map(|change| change.replacement.as_str()).counts();
    let common = uses.into_iter().filter(|(text, uses)| *uses >= FEWEST_USES && !text.is_empty());
    let named = common.k_largest_by_key(recipe.replacements_named, |&(text, uses)| (uses, text)).map(|(text, _)| text);
    let tags = ACTIONS.into_iter().chain(named).unique().map(String::from).collect_vec();

    let tag = |change: &Change| match change.replacement.as_str() {
        "" => DELETE,
        text => tags.iter().skip(ACTIONS.len()).position(|tag| tag == text).map_or(REPLACE, |at| ACTIONS.len() + at),
    };
    let edited = edited
        .iter()
        .map(|(text, changes)| example(text, changes.iter().map(|change| (change.range.clone(), tag(change)))));
    let refused = pairs.iter().filter(|pair| pair.neutral.is_empty());
    let examples = edited.chain(refused.map(|pair| example(&pair.toxic, [(0..pair.toxic.len(), REFUSE)]))).collect();
    fit(
        Task { labels: Vec::new(), tags, tag_weight: 1.0, examples, defaults: DEFAULTS },
        &recipe.options,
        &models.engine,
    )
    .map(drop)
}

fn example(text: &str, tagged: impl IntoIterator<Item = (Range<usize>, usize)>) -> Example {
    let passage = Passage::unscored(text);
    let (spelled, places) = spelled_out(&passage);
    let spans = tagged.into_iter().flat_map(|(bytes, tag)| passage.within(&bytes).map(move |word| (word, tag)));
    Example {
        spans: Some(spans.map(|(word, tag)| (places[word].clone(), tag)).collect()),
        group: xxh3_64(spelled.as_bytes()),
        text: spelled,
        ..Example::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tags_follow_their_words_into_plain_spelling() {
        let text = "Ёлки, ЭТИ уроды";
        let example = example(text, [(text.find('Э').unwrap()..text.len(), REPLACE)]);
        let tagged = example.spans.unwrap().into_iter().map(|(span, _)| &example.text[span]).collect_vec();
        assert_eq!(tagged, ["эти", "уроды"]);
    }
}
