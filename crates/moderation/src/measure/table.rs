//! Reading a team's labelled texts.

use std::path::Path;

use evenkeel_common::table::{Names, Row, Table, same_name};
use evenkeel_common::{Error, Result};
use indexmap::IndexMap;
use itertools::Itertools;

use super::Labelled;
use crate::toxicity::labels::{self, TOXIC};
use crate::train::pairs::TEXT;
use crate::train::toxicity::tables::probability;

/// `toxicity` comes last, since `evenkeel toxicity` writes its own scores under that name.
const VERDICT: Names = &["toxic", "is_toxic", "label", "labels", "toxicity"];
const TOXIC_WORDS: [&str; 6] = [TOXIC, "offensive", "abusive", "hateful", "harmful", "unsafe"];

/// `text` and `toxic` name those columns, where they have unusual names.
pub fn read_table(path: &Path, text: Option<&str>, toxic: Option<&str>) -> Result<Labelled> {
    let text = text.as_ref().map_or(TEXT, std::slice::from_ref);
    let table = Table::open(path, &[text])?;
    let named = table.header().iter().enumerate().filter_map(|(at, name)| Some((labels::standard_name(name)?, at)));
    let kinds = named.filter(|(kind, _)| *kind != TOXIC).unique_by(|(kind, _)| *kind).collect_vec();
    let abuse = kinds.iter().filter(|(kind, _)| labels::is_abuse(kind)).collect_vec();
    let verdict = match toxic {
        Some(name) => Some(table.column(&[name])?),
        None if abuse.is_empty() => Some(table.column(VERDICT)?),
        None => table.optional(VERDICT),
    };
    let mut labelled = Labelled::default();
    if verdict.is_none() {
        let names = abuse.iter().map(|(_, at)| &table.header()[*at]).join(" or ");
        labelled.notes.push(format!("With no column named toxic, a text counts as toxic if it has {names}."));
    }
    let (text, mut shares, mut rows) = (table.column(text)?, 0, Vec::new());
    for row in table {
        let row = row?;
        let mut yes = |column| {
            let share = probability(&row, column)?;
            shares += usize::from(share.fract() != 0.0);
            Ok::<_, Error>(share >= 0.5)
        };
        let mut has = IndexMap::new();
        for &(kind, column) in kinds.iter().filter(|(_, column)| !row.text(*column).is_empty()) {
            has.insert(kind, yes(column)?);
        }
        let is_toxic = match verdict {
            Some(column) if probability(&row, column).is_ok() => yes(column)?,
            Some(column) => read_names(&row, column, &mut has)?,
            None if has.is_empty() => return Err(row.error("the row has no label; give it one or remove it")),
            None => has.iter().any(|(kind, &has)| has && labels::is_abuse(kind)),
        };
        labelled.texts.push(row.raw(text).to_owned());
        labelled.toxic.push(is_toxic);
        labelled.lines.push(row.line());
        rows.push(has);
    }
    if rows.is_empty() {
        return Err(Error::Invalid(format!("{} has a header and no rows; add the labelled texts", path.display())));
    }
    for kind in labels::BUILT_IN.into_iter().filter(|kind| rows.iter().any(|has| has.contains_key(kind))) {
        // A kind that is named in cells is absent from a text that is clean or names others. A blank in a column is unknown.
        let in_cells = !kinds.iter().any(|(column, _)| *column == kind);
        let truth = |(has, &toxic): (&IndexMap<_, bool>, &bool)| {
            has.get(kind).copied().or((in_cells && (!toxic || !has.is_empty())).then_some(false))
        };
        labelled.labels.insert(kind.into(), rows.iter().zip(&labelled.toxic).map(truth).collect());
    }
    if shares > 0 {
        labelled.notes.push(format!("{shares} of the labels lie between 0 and 1, and count as 1 from 0.5."));
    }
    Ok(labelled)
}

/// A cell such as `clean`, `non-hateful` or `insult, threat`. A word that we don't know is never guessed at.
fn read_names(row: &Row, column: usize, has: &mut IndexMap<&'static str, bool>) -> Result<bool> {
    let is_toxic_word = |name: &str| TOXIC_WORDS.iter().any(|word| same_name(word, name));
    let mut toxic = false;
    for name in row.text(column).split([',', ';', '|']).map(|name| name.trim().to_lowercase()) {
        let is_denied = ["non", "not"].iter().any(|not| name.strip_prefix(not).is_some_and(is_toxic_word));
        match labels::standard_name(&name) {
            _ if labels::is_clean(&name) || is_denied || name == "safe" => {}
            _ if is_toxic_word(&name) => toxic = true,
            Some(TOXIC) => toxic = true,
            Some(kind) => {
                has.insert(kind, true);
                toxic |= labels::is_abuse(kind);
            }
            None => {
                return Err(
                    row.error_in(column, "give 1 or 0, true or false, toxic or clean, or labels such as insult")
                );
            }
        }
    }
    Ok(toxic)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(content: &str) -> Result<Labelled> {
        let file = tempfile::NamedTempFile::with_suffix(".csv").unwrap();
        std::fs::write(&file, content).unwrap();
        read_table(file.path(), None, None)
    }

    #[test]
    fn labels_come_as_numbers_words_or_columns() {
        for content in [
            "Text;Toxic\na;0,25\nb;TRUE\n",
            "message,label\na,non-hateful\nb,Hateful\n",
            "text,toxicity,label\na,0.9,0\nb,0.1,1\n",
            "text,self_harm,identity_attack\na,1,0\nb,0,1\n",
        ] {
            assert_eq!(read(content).unwrap().toxic, [false, true], "{content}");
        }
    }

    #[test]
    fn a_label_is_unknown_where_its_cell_is_blank_or_the_text_only_toxic() {
        assert_eq!(read("text,toxic,threat\na,1,\nb,0,0\n").unwrap().labels["threat"], [None, Some(false)]);
        let named = read("text,label\na,NORMAL\nb,insult|threat\nc,toxic\nd,insult\n").unwrap();
        assert_eq!(named.labels["threat"], [Some(false), Some(true), None, Some(false)]);
    }

    #[test]
    fn a_label_that_is_missing_or_unknown_is_named() {
        for (content, place) in [
            ("text,toxic\na,1\nb,2\n", "line 3, column toxic"),
            ("text,label\na,approved\n", "line 2, column label"),
            ("text,toxic\na,\n", "line 2, column toxic"),
            ("text,score\na,1\n", "no column named toxic"),
            ("text,toxic\n", "no rows"),
        ] {
            let message = read(content).err().unwrap().to_string();
            assert!(message.contains(place), "{message}");
        }
    }
}
