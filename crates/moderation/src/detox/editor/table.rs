//! What people put in place of each word and phrase, and what follows from that for words that they never met.

use std::collections::BTreeMap;

use evenkeel_language::stem;
use foldhash::HashMap;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

/// How often something was seen, how often people changed it, and into what. The empty replacement is a deletion.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub seen: u32,
    pub changed: u32,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub became: BTreeMap<String, u32>,
}

/// The counts that training saves.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Counts {
    /// Changes of exactly this phrase.
    pub phrases: BTreeMap<String, Tally>,
    /// Changes that took this word with them.
    pub words: BTreeMap<String, Tally>,
}

/// A way to look at a toxic word, from the most exact to the most general.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum View {
    Form,
    Stem,
    Root,
    LongEnding,
    Ending,
}

impl View {
    pub const ALL: [Self; 5] = [Self::Form, Self::Stem, Self::Root, Self::LongEnding, Self::Ending];

    fn key<'a>(self, form: &'a str, stem: &'a str) -> &'a str {
        match self {
            Self::Form => form,
            Self::Stem => stem,
            Self::Root => form.char_indices().nth(5).map_or(form, |(end, _)| &form[..end]),
            Self::LongEnding => ending(form, 4),
            Self::Ending => ending(form, 2),
        }
    }
}

pub fn ending(word: &str, letters: usize) -> &str {
    word.char_indices().nth_back(letters - 1).map_or(word, |(start, _)| &word[start..])
}

/// An index into `Table::replacements`.
pub type ReplacementId = usize;
pub const DELETION: ReplacementId = 0;

#[derive(Debug)]
pub struct Replacement {
    pub text: String,
    /// Shared by the forms of one word: `человека` and `человеку`.
    pub family: usize,
    pub uses: u32,
    /// The highest rate at which people changed one of its words: some of their replacements are rude too.
    pub rudeness: f32,
}

/// A tally, indexed.
#[derive(Debug, Default)]
pub struct Entry {
    pub seen: u32,
    pub changed: u32,
    pub by_replacement: HashMap<ReplacementId, u32>,
    pub by_family: HashMap<usize, u32>,
    /// The most frequent replacements, best first.
    pub best: Vec<ReplacementId>,
}

impl Entry {
    /// The share of times that people changed it, drawn towards 0 where it was seldom seen.
    pub fn rate(&self) -> f32 {
        self.changed as f32 / (self.seen as f32 + 1.0)
    }
}

#[derive(Debug, Default)]
pub struct Table {
    /// In the order of their texts.
    pub replacements: Vec<Replacement>,
    families: Vec<Vec<ReplacementId>>,
    phrases: HashMap<String, Entry>,
    views: [HashMap<String, Entry>; View::ALL.len()],
    /// For a toxic word's ending, how often its replacement had each ending.
    endings: HashMap<String, HashMap<String, u32>>,
}

impl Table {
    pub fn new(counts: &Counts) -> Self {
        let mut table = Self::default();
        let ids = table.index_replacements(counts);
        let add = |entry: &mut Entry, tally: &Tally| {
            entry.seen += tally.seen;
            entry.changed += tally.changed;
            for (text, count) in &tally.became {
                let id = ids[text.as_str()];
                *entry.by_replacement.entry(id).or_default() += count;
                *entry.by_family.entry(table.replacements[id].family).or_default() += count;
            }
        };
        for (phrase, tally) in &counts.phrases {
            add(table.phrases.entry(phrase.clone()).or_default(), tally);
        }
        for (form, tally) in &counts.words {
            let stem = stem(form);
            for view in View::ALL {
                // An ending says how to inflect a replacement, so only words that had one count.
                if !tally.became.is_empty() || !matches!(view, View::LongEnding | View::Ending) {
                    add(table.views[view as usize].entry(view.key(form, &stem).to_owned()).or_default(), tally);
                }
            }
            for (text, count) in tally.became.iter().filter(|(text, _)| !text.is_empty()) {
                let endings = table.endings.entry(ending(form, 2).to_owned()).or_default();
                *endings.entry(ending(text, 2).to_owned()).or_default() += count;
            }
        }
        // A word's replacements may have stood for a longer phrase around it, so one that was seen only once is dropped.
        let views = table.views.iter_mut().flat_map(HashMap::values_mut).map(|entry| (entry, 2));
        for (entry, fewest) in table.phrases.values_mut().map(|entry| (entry, 1)).chain(views) {
            let replacements = entry.by_replacement.iter().filter(|(id, count)| **id != DELETION && **count >= fewest);
            let by_count = replacements.k_smallest_by_key(8, |(id, count)| (std::cmp::Reverse(**count), **id));
            entry.best = by_count.map(|(id, _)| *id).collect();
        }
        table
    }

    fn index_replacements<'a>(&mut self, counts: &'a Counts) -> HashMap<&'a str, ReplacementId> {
        let mut uses = BTreeMap::from([("", 0)]);
        for (text, count) in counts.words.values().chain(counts.phrases.values()).flat_map(|tally| &tally.became) {
            *uses.entry(text).or_default() += count;
        }
        let rate = |word| counts.words.get(word).map_or(0.0, |tally| tally.changed as f32 / (tally.seen as f32 + 1.0));
        let mut families = HashMap::default();
        for (id, (&text, &uses)) in uses.iter().enumerate() {
            let family = *families.entry(text.split(' ').map(stem).join(" ")).or_insert_with(|| {
                self.families.push(Vec::new());
                self.families.len() - 1
            });
            self.families[family].push(id);
            let rudeness = text.split(' ').map(rate).fold(0.0, f32::max);
            self.replacements.push(Replacement { text: text.to_owned(), family, uses, rudeness });
        }
        uses.into_keys().zip(0..).collect()
    }

    pub fn find(&self, text: &str) -> Option<ReplacementId> {
        self.replacements.binary_search_by(|replacement| replacement.text.as_str().cmp(text)).ok()
    }

    pub fn phrase(&self, phrase: &str) -> Option<&Entry> {
        self.phrases.get(phrase)
    }

    pub fn word(&self, view: View, form: &str, stem: &str) -> Option<&Entry> {
        self.views[view as usize].get(view.key(form, stem))
    }

    /// How likely a replacement with this one's ending is for a word with that one's.
    pub fn agreement(&self, form: &str, replacement: ReplacementId) -> f32 {
        let Some(endings) = self.endings.get(ending(form, 2)) else { return 0.0 };
        let count = endings.get(ending(&self.replacements[replacement].text, 2)).copied().unwrap_or(0);
        count as f32 / (endings.values().sum::<u32>() as f32 + 1.0)
    }

    /// The form of the replacement that agrees best with the word.
    pub fn inflect(&self, replacement: ReplacementId, form: &str) -> ReplacementId {
        let forms = self.families[self.replacements[replacement].family].iter().copied();
        forms.max_by(|a, b| self.agreement(form, *a).total_cmp(&self.agreement(form, *b))).unwrap_or(replacement)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_replacement_takes_the_form_of_a_word_that_was_never_seen() {
        let tally = |text: &str| Tally { seen: 2, changed: 2, became: BTreeMap::from([(text.to_owned(), 2)]) };
        let words = [("хрень", "ерунда"), ("фигню", "ерунду"), ("бредятина", "чепуха"), ("мазню", "чепуху")];
        let words = words.map(|(word, text)| (word.to_owned(), tally(text))).into();
        let table = Table::new(&Counts { words, ..Counts::default() });

        let usual = table.word(View::Stem, "хреню", &stem("хреню")).unwrap().best[0];
        assert_eq!(table.replacements[usual].text, "ерунда");
        assert_eq!(table.replacements[table.inflect(usual, "хреню")].text, "ерунду");
    }
}
