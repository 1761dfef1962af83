//! Names of people, places and organizations: read from a tagger, normalized, and recognized in another text.

use std::ops::Range;

use evenkeel_common::text;
use evenkeel_engine::inference::TokenScores;
use evenkeel_language::Language;
use evenkeel_language::values::Symbol;
use foldhash::{HashMap, HashSet};
use itertools::Itertools;

use super::{Entity, Kind, Reading};

/// The names that a tagger marks, with IO, BIO or BILOU tags. A word takes its first piece's tag.
pub fn decode(text: &str, tags: &[String], tokens: &[TokenScores]) -> Vec<Entity> {
    let mut spans: Vec<(Range<usize>, Kind)> = Vec::new();
    let mut tokens = tokens.iter().peekable();
    let mut continues = false;
    for word in text::words(text) {
        while tokens.next_if(|token| token.range.end <= word.start).is_some() {}
        let token = tokens.peek().filter(|token| token.range.start < word.end);
        let best = token.and_then(|token| token.logits.iter().position_max_by(|a, b| a.total_cmp(b)));
        let tag = best.map_or("O", |best| &tags[best]);
        let (position, label) = tag.split_once('-').unwrap_or(("I", tag));
        let kind = Kind::of_label(label);
        match (spans.last_mut(), kind) {
            (Some((span, open)), Some(kind))
                if continues
                    && *open == kind
                    && !["B", "U", "S"].contains(&position)
                    && joins(&text[span.end..word.start]) =>
            {
                span.end = word.end;
            }
            (_, Some(kind)) => spans.push((word, kind)),
            (_, None) => {}
        }
        continues = kind.is_some();
    }
    let name = |(mut range, kind): (Range<usize>, Kind)| {
        // Taggers run on into the next word. Where the writer gave the name capitals, it ends with the last of them.
        let capitalized = text::words(&text[range.clone()])
            .filter(|word| !text[range.start + word.start..].starts_with(char::is_lowercase));
        range.end = capitalized.last().map_or(range.end, |word| range.start + word.end);
        let normalized = keys(&text[range.clone()]).map(|(key, _)| key).join(" ");
        (!normalized.is_empty()).then(|| Entity::new(range, Reading::new(kind, normalized)))
    };
    spans.into_iter().filter_map(name).collect()
}

/// The words that tell names apart: `The Inn and Spa` is `Inn & Spa`.
fn keys(text: &str) -> impl Iterator<Item = (String, Range<usize>)> {
    // `UA123` is `UA 123`.
    let pieces = text::words(text).flat_map(|word| {
        let letters = text[word.clone()].char_indices().tuple_windows();
        let edges = letters.filter(|((_, a), (_, b))| a.is_ascii_digit() != b.is_ascii_digit());
        let edges = edges.map(move |(_, (at, _))| word.start + at);
        itertools::chain!([word.start], edges, [word.end]).tuple_windows().map(|(start, end)| start..end)
    });
    pieces.map(|word| (key(&text[word.clone()]), word)).filter(|(key, _)| !["the", "and"].contains(&&**key))
}

/// Whether two words after a name's first are one: `Avenue` and `Ave`, `Boulevard` and `Blvd`.
fn same_word(a: &str, b: &str) -> bool {
    let (short, long) = if a.len() < b.len() { (a, b) } else { (b, a) };
    let contracted = short.is_ascii() && !short.contains(['a', 'e', 'i', 'o', 'u']) && is_contraction(short, long);
    let cut = long.starts_with(short) && (3..=4).contains(&short.chars().count()) && long.chars().count() > 5;
    short == long || (short.chars().all(char::is_alphabetic) && (contracted || cut))
}

fn is_contraction(short: &str, long: &str) -> bool {
    let mut rest = long.chars();
    short.chars().next() == long.chars().next() && short.chars().all(|letter| rest.any(|it| it == letter))
}

/// Whether what stands between two words may stand inside one name.
fn joins(gap: &str) -> bool {
    gap.chars().all(|mark| matches!(mark, ' ' | '\u{a0}' | '-' | '.' | '&' | '\'' | '’'))
}

/// A name's word without its case, possessive or inflection.
///
/// Snowball would take the `ев` of `Ковалев` for an ending, but not that of `Ковалева`. Taking endings off until none is
/// left gives both forms one stem.
fn key(word: &str) -> String {
    const ENDINGS: [&str; 14] =
        ["ами", "ями", "ого", "его", "ому", "ему", "ом", "ем", "ым", "им", "ах", "ях", "ых", "их"];
    let folded = text::fold(word).replace('’', "'");
    let mut stem = folded.strip_suffix("'s").unwrap_or(&folded);
    if stem.is_ascii() {
        return stem.replace('\'', "");
    }
    if let Some([Symbol::Street(short), ..]) = Language::russian().values().meanings(stem) {
        return (*short).into();
    }
    loop {
        let shorter = ENDINGS.iter().filter_map(|ending| stem.strip_suffix(ending));
        let mut shorter = shorter.chain(stem.strip_suffix(|last| "аеиоуыюяйь".contains(last)));
        // An ending of one letter must leave two, and a longer one three.
        let leaves_enough = |rest: &&str| {
            let least = if stem.len() - rest.len() > 'а'.len_utf8() { 3 } else { 2 };
            rest.chars().nth(least - 1).is_some()
        };
        match shorter.find(leaves_enough) {
            Some(shorter) => stem = shorter,
            None => break,
        }
    }
    // The vowel of `Павел`, `Елец` and `Лев` drops out in the other cases.
    let fleeting =
        ["л", "ц"].iter().find_map(|last| Some(format!("{}{last}", stem.strip_suffix(last)?.strip_suffix('е')?)));
    fleeting.unwrap_or_else(|| if stem == "лев" { "лв".into() } else { stem.replace('ь', "") })
}

/// Where the `names` stand in `text`, in whatever case and form, tagged or not. Two mentions of one name never overlap.
pub fn recognize<'a, E>(
    text: &str,
    names: impl Iterator<Item = &'a Entity>,
    check: impl Fn() -> Result<(), E>,
) -> Result<Vec<Entity>, E> {
    let mut by_first_word: HashMap<&str, Vec<(&Entity, usize)>> = HashMap::default();
    for name in names.unique_by(|name| &name.normalized) {
        by_first_word.entry(name.normalized.split(' ').next().unwrap_or("")).or_default().push((name, 0));
    }
    if by_first_word.is_empty() {
        return Ok(Vec::new());
    }
    let words = keys(text).collect_vec();
    let mut found = Vec::new();
    for (index, (first, start)) in words.iter().enumerate() {
        let Some(names) = by_first_word.get_mut(first.as_str()) else { continue };
        check()?;
        for (name, last_end) in names.iter_mut().filter(|(_, last_end)| *last_end <= start.start) {
            let mut here = words[index..].iter();
            let mut wanted = name.normalized.split(' ');
            let end = wanted.try_fold(0, |_, wanted| {
                here.next().filter(|(key, _)| same_word(key, wanted)).map(|(_, word)| word.end)
            });
            *last_end = end.unwrap_or(*last_end);
            found.extend(end.map(|end| Entity { range: start.start..end, ..(*name).clone() }));
        }
    }
    Ok(found)
}

/// Whether one name is another way to write the other: `NYC`, `GA`, `N Main St`, `Ковалёв Пётр`.
pub fn abbreviates(short_as_written: &str, short: &str, long: &str) -> bool {
    let (short_words, long_words) = (short.split(' '), long.split(' '));
    let (short_count, long_count) = (short_words.clone().count(), long_words.clone().count());
    if short_count == long_count && long_count > 1 {
        return short_words.clone().zip(long_words.clone()).all(|(short, long)| same_word(short, long))
            || (short.len() == long.len() && short_words.sorted().eq(long_words.sorted()));
    }
    let letters = text::fold(short_as_written).replace(['.', ' '], "");
    if !(2..=4).contains(&letters.chars().count())
        || short.len() >= long.len()
        || short_as_written.contains(char::is_lowercase) && long_count == 1
    {
        return false;
    }
    let initials: String = long_words.filter_map(|word| word.chars().next()).collect();
    if long_count == 1 {
        is_contraction(&letters, long)
    } else {
        letters.starts_with(&initials) || initials.starts_with(&letters)
    }
}

/// Whether a word has a capital that neither the start of a sentence nor shouting explains.
pub fn is_capitalized_in_sentence(text: &str, word: Range<usize>) -> bool {
    let mut letters = text[word.clone()].chars();
    let capitalized = letters.next().is_some_and(char::is_uppercase) && letters.next().is_some_and(char::is_lowercase);
    capitalized
        && text[..word.start].trim_end_matches(' ').ends_with(|last: char| last.is_alphanumeric() || last == ',')
}

/// The source's capitalized words that the rewrite has in no form: a guess at lost names that needs no tagger.
pub fn missing_capitalized(source: &str, rewrite: &str) -> Vec<Range<usize>> {
    let mut words = text::words(source).filter(|word| is_capitalized_in_sentence(source, word.clone())).collect_vec();
    if !words.is_empty() {
        let kept: HashSet<String> = text::words(rewrite).map(|word| key(&rewrite[word])).collect();
        words.retain(|word| !kept.contains(&key(&source[word.clone()])));
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_repeats_one_word_is_not_found_at_every_word() {
        let name = Entity::new(0..0, Reading::new(Kind::Place, "bora bora"));
        let found = recognize("Bora Bora Bora Bora", [&name].into_iter(), || Ok::<_, ()>(())).unwrap();
        assert_eq!(found.into_iter().map(|entity| entity.range).collect_vec(), [0..9, 10..19]);
    }
}
