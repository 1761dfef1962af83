//! Python's literals, as pandas saves a list in a cell.

use std::borrow::Cow;

use evenkeel_common::table::replace_lone_surrogates;

/// Takes off the string that `text` starts with, in either kind of quotes.
pub fn take_string<'a>(text: &mut &'a str) -> Result<Cow<'a, str>, String> {
    let (quote, inside) = text.split_at(1);
    let mut escaped = false;
    let closes = |c: char| {
        !std::mem::replace(&mut escaped, false) && {
            escaped = c == '\\';
            quote.starts_with(c)
        }
    };
    let end = inside.find(closes).ok_or("a quote in the list is not closed")?;
    *text = &inside[end + 1..];
    unescape(&inside[..end])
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

/// Lists, tuples and dicts of strings and numbers as JSON. JSON itself passes through.
pub fn to_json(mut rest: &str) -> Result<String, String> {
    let mut json = String::with_capacity(rest.len());
    // NumPy 2 prints a number as `np.float32(0.5)`.
    let mut in_call = false;
    while let Some(first) = rest.chars().next() {
        if matches!(first, '"' | '\'') {
            json += &serde_json::Value::from(take_string(&mut rest)?).to_string();
            continue;
        }
        let word = rest.find(|c: char| !c.is_ascii_alphanumeric() && !"._+-".contains(c)).unwrap_or(rest.len());
        let token;
        (token, rest) = rest.split_at(word.max(first.len_utf8()));
        match token {
            _ if token.starts_with("np.") && rest.starts_with('(') => (in_call, rest) = (true, &rest[1..]),
            ")" if in_call => in_call = false,
            // A NumPy array has no commas between its entries.
            "{" if json.trim_end().ends_with('}') => json += ",{",
            "(" => json += "[",
            ")" => json += "]",
            "None" | "nan" => json += "null",
            "True" | "False" => json += &token.to_lowercase(),
            // A dict's keys may be numbers.
            _ if word > 0 && rest.trim_start_matches(')').starts_with(':') => json += &format!("\"{token}\""),
            _ => json += token,
        }
    }
    Ok(json)
}
