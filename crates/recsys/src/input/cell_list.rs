//! A list of ids in one cell of a table.

use std::borrow::Cow;

use evenkeel_common::table::replace_lone_surrogates;

use super::fields::is_digits;
use crate::Catalog;

/// How Python, R and SQL write a missing value.
const MISSING: [&str; 7] = ["None", "nan", "NaN", "NA", "null", "NULL", "\\N"];

/// Reads a JSON or Python list, a tuple, a NumPy or PostgreSQL array, or ids set apart by `|`, `;`, `,` or spaces.
/// A catalog id such as `Monsters, Inc.` or `[REC]` is never split. Unless `is_list`, only brackets or `|` make a list.
pub fn split<'a>(cell: &'a str, catalog: &Catalog, is_list: bool) -> Result<Vec<Cow<'a, str>>, String> {
    if cell.is_empty() {
        return Ok(Vec::new());
    }
    if catalog.place(cell).is_some() {
        return Ok(vec![cell.into()]);
    }
    let literal =
        ["tensor(", "array("].iter().find_map(|call| cell.strip_prefix(call)?.strip_suffix(')')).unwrap_or(cell);
    let brackets = [('[', ']'), ('(', ')'), ('{', '}')];
    if let Some(inside) = brackets.iter().find_map(|&(open, close)| literal.strip_prefix(open)?.strip_suffix(close)) {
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
        "None" | "null" | "nan" => Err(super::fields::not_an_id(text)),
        _ if text.starts_with('[') => Err("the list holds another list; write the ids in one flat list".into()),
        // NumPy 2 prints a list of its integers as `[np.int64(7), ..]`.
        _ => Ok(text.strip_prefix("np.int64(").and_then(|call| call.strip_suffix(')')).unwrap_or(text).into()),
    }
}

fn quoted(mut rest: &str) -> Result<Vec<Cow<'_, str>>, String> {
    let mut ids = Vec::new();
    loop {
        rest = rest.trim_start_matches(|c: char| c == ',' || c.is_whitespace());
        let Some(first) = rest.chars().next() else { return Ok(ids) };
        let length = if matches!(first, '"' | '\'') {
            let mut escaped = false;
            let closes = |c: char| {
                !std::mem::replace(&mut escaped, false) && {
                    escaped = c == '\\';
                    c == first
                }
            };
            let end = 1 + rest[1..].find(closes).ok_or("a quote in the list is not closed")?;
            ids.push(unescape(&rest[1..end])?);
            end + 1
        } else {
            let end = rest.find(',').unwrap_or(rest.len());
            ids.push(bare_id(rest[..end].trim_end())?);
            end
        };
        rest = &rest[length..];
    }
}

/// Python's escapes are JSON's, with `\'` and `\xNN`.
fn unescape(text: &str) -> Result<Cow<'_, str>, String> {
    if !text.contains('\\') {
        return Ok(text.into());
    }
    let as_json =
        |part: &str| part.replace("\\'", "'").replace("\\x", "\\u00").replace("\\\"", "\"").replace('"', "\\\"");
    let json = text.split("\\\\").map(as_json).collect::<Vec<_>>().join("\\\\");
    let mut json = format!("\"{json}\"").into_bytes();
    replace_lone_surrogates(&mut json);
    serde_json::from_slice::<String>(&json)
        .map(Cow::Owned)
        .map_err(|_| format!("{text:.40} has an escape that can't be read; write the list as JSON"))
}
