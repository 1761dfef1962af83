//! A turn's own labels, such as its country or plan, packed into one text.

use evenkeel_common::table::same_name;

const AFTER_NAME: char = '\u{1f}';
const AFTER_VALUE: char = '\u{1e}';
const MAX_BYTES: usize = 4096;

/// Each name and its value.
pub fn pairs(packed: &str) -> impl Iterator<Item = (&str, &str)> {
    packed.split(AFTER_VALUE).filter_map(|pair| pair.split_once(AFTER_NAME))
}

pub fn value<'a>(packed: &'a str, name: &str) -> Option<&'a str> {
    pairs(packed).find(|&(own, _)| own == name || same_name(own, name)).map(|(_, value)| value)
}

/// An empty value is a missing one. Of two values of one name, the first counts.
pub fn add(packed: &mut String, name: &str, value: &str) -> Result<(), String> {
    if value.is_empty() || pairs(packed).any(|(own, _)| own == name) {
        return Ok(());
    }
    if [name, value].iter().any(|text| text.contains([AFTER_NAME, AFTER_VALUE])) {
        return Err("a segment holds a control character; remove it".into());
    }
    if packed.len() + name.len() + value.len() + 2 > MAX_BYTES {
        return Err(format!("the turn's segments are longer than {MAX_BYTES} bytes; keep fewer or shorter ones"));
    }
    for (text, end) in [(name, AFTER_NAME), (value, AFTER_VALUE)] {
        packed.push_str(text);
        packed.push(end);
    }
    Ok(())
}
