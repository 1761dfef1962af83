//! A list of ids in one cell of a table.

use std::borrow::Cow;

use std::ops::Range;

use super::python;
use super::record::Value;
use crate::Catalog;
use crate::input::fields::{is_digits, not_an_id};
use crate::input::json::digit_count;

const MAX_TITLE_BYTES: usize = 200;
/// How Python, R and SQL write a missing value.
const MISSING: [&str; 7] = ["None", "nan", "NaN", "NA", "null", "NULL", "\\N"];

/// Reads a JSON or Python list, a tuple, a NumPy or PostgreSQL array, or ids set apart by `|`, `;`, `,` or spaces.
/// A catalog id such as `Monsters, Inc.` or `[REC]` is never split. Unless `is_list`, only brackets or `|` make a list.
pub fn split<'a>(cell: &'a str, catalog: &Catalog, is_list: bool) -> Result<Vec<Cow<'a, str>>, String> {
    if cell.is_empty() {
        return Ok(Vec::new());
    }
    if catalog.place(cell).is_some() || is_title(cell, catalog) {
        return Ok(vec![cell.into()]);
    }
    let literal =
        ["tensor(", "array("].iter().find_map(|call| cell.strip_prefix(call)?.strip_suffix(')')).unwrap_or(cell);
    let brackets = [('[', ']'), ('(', ')'), ('{', '}')];
    let inside = brackets.iter().find_map(|&(open, close)| literal.strip_prefix(open)?.strip_suffix(close));
    // In `(500) Days of Summer|Up (2009)` the first bracket closes before the last opens.
    let encloses = |inside: &&str| {
        !literal.starts_with('(') || inside.find(')').zip(inside.find('(')).is_none_or(|(close, open)| close > open)
    };
    if let Some(inside) = inside.filter(encloses) {
        return if inside.contains(['"', '\'']) { quoted(inside) } else { bare(inside, catalog) };
    }
    if literal.starts_with('[') && !literal.contains(']') {
        return Err("the list has no closing bracket; it may be cut short, or its cell may need quotes".into());
    }
    if is_list || cell.contains('|') {
        return bare(cell, catalog);
    }
    Ok(if MISSING.contains(&cell) { Vec::new() } else { vec![cell.into()] })
}

fn bare<'a>(text: &'a str, catalog: &Catalog) -> Result<Vec<Cow<'a, str>>, String> {
    let is_id = |word: &str| is_digits(word) || word == "..." || catalog.place(word).is_some();
    let mostly_ids =
        || 2 * text.split_whitespace().filter(|word| is_id(word)).count() > text.split_whitespace().count();
    let ids: Vec<&str> = match ['|', ';', ','].into_iter().find(|&mark| text.contains(mark)) {
        Some(mark) => text.split(mark).map(str::trim).collect(),
        None if catalog.place(text.trim()).is_none() && mostly_ids() => text.split_whitespace().collect(),
        None => vec![text.trim()],
    };
    ids.into_iter().filter(|id| !id.is_empty()).map(bare_id).collect()
}

fn bare_id(text: &str) -> Result<Cow<'_, str>, String> {
    match text {
        "..." => Err("the list was shortened with `...` when it was saved; save it whole".into()),
        "None" | "null" | "nan" => Err(not_an_id(text)),
        _ if text.starts_with('[') => Err("the list holds another list; write the ids in one flat list".into()),
        // NumPy 2 prints a list of its integers as `[np.int64(7), ..]`.
        _ => Ok(text.strip_prefix("np.int64(").and_then(|call| call.strip_suffix(')')).unwrap_or(text).into()),
    }
}

fn quoted(mut rest: &str) -> Result<Vec<Cow<'_, str>>, String> {
    let mut ids = Vec::new();
    loop {
        rest = rest.trim_start_matches(|c: char| c == ',' || c.is_whitespace());
        if rest.starts_with(['"', '\'']) {
            ids.push(python::take_string(&mut rest)?);
        } else if rest.is_empty() {
            return Ok(ids);
        } else {
            let id;
            (id, rest) = rest.split_at(rest.find(',').unwrap_or(rest.len()));
            ids.push(bare_id(id.trim_end())?);
        }
    }
}

/// A title may have commas or brackets, as `(500) Days of Summer (2009)` has.
fn is_title(cell: &str, catalog: &Catalog) -> bool {
    cell.len() <= MAX_TITLE_BYTES
        && !cell.contains('|')
        && !(cell.starts_with('[') && cell.ends_with(']'))
        && cell.contains(char::is_alphabetic)
        && cell.contains([',', ';', ' ', '('])
        && catalog.titles().find(cell).is_some()
}

pub fn is_one_id(cell: &str, catalog: &Catalog) -> bool {
    split(cell, catalog, true).is_ok_and(|ids| ids == [cell])
}

/// The ids of any kind of cell.
pub fn ids<'a>(value: Value<'a>, catalog: &Catalog, is_list: bool) -> Result<Vec<Cow<'a, str>>, String> {
    match value {
        Value::Text(cell) => split(cell, catalog, is_list),
        Value::List(entries) if entries.items.has_gaps => Err(not_an_id("null")),
        Value::List(entries) => Ok(entries.items.iter().map(|id| id.text()).collect()),
        number => Ok(vec![number.text()]),
    }
}

/// Empty unless the cell is a list of numbers.
pub fn numbers(value: Value) -> Vec<f64> {
    if let Value::List(entries) = value {
        return entries.items.numbers().collect();
    }
    let text = value.text();
    let words = text.split(|c: char| "[](){},;|".contains(c) || c.is_whitespace());
    let words = words.filter(|word| !word.is_empty() && !word.starts_with("np."));
    words.map(|word| Value::Text(word).number()).collect::<Option<_>>().unwrap_or_default()
}

/// Whether the cell holds objects or pairs, and not bare ids.
pub fn has_entries(cell: &str) -> bool {
    let inside = cell.get(1..).unwrap_or_default().trim_start();
    let is_pairs = || inside.starts_with(['(', '[']) && (cell.ends_with("]]") || cell.ends_with(")]"));
    match cell.as_bytes() {
        [b'[', ..] => inside.starts_with('{') || is_pairs() && cell.contains(','),
        [b'{', ..] => {
            python::to_json(cell).is_ok_and(|json| serde_json::from_str::<serde::de::IgnoredAny>(&json).is_ok())
        }
        _ => false,
    }
}

/// A quick way to the ids that [`split`] would give, for the usual lists: of digits or simply quoted, with one kind of
/// separator. False for any other cell.
pub fn find_plain_ids(cell: &str, is_list: bool, spans: &mut Vec<Range<usize>>) -> bool {
    let bytes = cell.as_bytes();
    let is_bracketed = matches!(bytes, [b'[', .., b']']);
    let (mut at, end) = if is_bracketed { (1, bytes.len() - 1) } else { (0, bytes.len()) };
    let (mut separator, mut has_quotes) = (None, false);
    spans.clear();
    while at < end {
        let digits = digit_count(&bytes[at..]);
        if digits > 0 {
            spans.push(at..at + digits);
            at += digits;
        } else {
            let (quote, start) = (bytes[at], at + 1);
            let length = bytes[start..end].iter().position(|&byte| byte == quote || byte == b'\\');
            let is_quoted =
                |&length: &usize| is_bracketed && matches!(quote, b'"' | b'\'') && bytes[start + length] == quote;
            let Some(length) = length.filter(is_quoted) else { return false };
            spans.push(start..start + length);
            (at, has_quotes) = (start + length + 1, true);
        }
        if at == end {
            return match separator {
                None => true,
                Some(separator) if has_quotes => separator == b',',
                Some(separator) => separator == b'|' || (is_list || is_bracketed) && b",; ".contains(&separator),
            };
        }
        if *separator.get_or_insert(bytes[at]) != bytes[at] {
            return false;
        }
        at += 1 + usize::from(bytes.get(at + 1) == Some(&b' '));
    }
    false
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn the_quick_way_finds_the_same_ids(
            inside in r#"(([0-9]{1,10}|'[a,"é\\]{0,2}'|"[b' ]{0,2}")(,|, |\||;| )?){0,4}"#,
            is_bracketed in any::<bool>(),
            is_list in any::<bool>(),
        ) {
            let (cell, mut spans) = (if is_bracketed { format!("[{inside}]") } else { inside }, Vec::new());
            if find_plain_ids(&cell, is_list, &mut spans) {
                let found: Vec<_> = spans.into_iter().map(|span| Cow::from(&cell[span])).collect();
                prop_assert_eq!(Ok(found), split(&cell, &Catalog::of(&[("a", 1.0)]), is_list));
            }
        }
    }
}
