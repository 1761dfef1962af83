//! Numbers as spreadsheets write them.

use std::sync::LazyLock;

use regex::Regex;

/// Thousands set off by commas, points or spaces, with an optional fraction after the other mark.
static GROUPED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^-?[1-9][0-9]{0,2}((?<comma>(,[0-9]{3})+(\.[0-9]+)?)|((\.[0-9]{3})+|(\s[0-9]{3})+)(,[0-9]+)?)$")
        .expect("the pattern is valid")
});

/// `decimal_commas` says that the file has semicolons, which spreadsheets use where the comma is the decimal mark.
pub fn parse(text: &str, decimal_commas: bool) -> Result<f64, String> {
    let finite = |text: &str| text.parse().ok().filter(|number: &f64| number.is_finite());
    if let Some(number) = finite(text) {
        return Ok(number);
    }
    if text.is_empty() {
        return Err("the cell is empty; put a number in it".into());
    }
    let signed = text.replace('\u{2212}', "-");
    let plain = match GROUPED.captures(&signed).map(|groups| groups.name("comma").map(|group| group.len())) {
        Some(Some(4)) if decimal_commas => signed.replace(',', "."),
        Some(Some(4)) => {
            return Err(format!("the comma in {text} may mark thousands or a fraction; write the number without it"));
        }
        Some(Some(_)) => signed.replace(',', ""),
        Some(None) => signed.replace(|c: char| c == '.' || c.is_whitespace(), "").replace(',', "."),
        None => signed.replace(',', "."),
    };
    finite(&plain).ok_or_else(|| format!("{text:.40} is not a number; write one like 12 or 0.5"))
}
