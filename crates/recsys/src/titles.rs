//! Finding a catalog's items by their titles, as people and language models write them.

use foldhash::HashMap;
use itertools::Itertools;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;
use xxhash_rust::xxh3::xxh3_64;

use crate::Item;

const YEARS: std::ops::Range<u16> = 1800..2100;
/// Sources often differ by a year, as between a premiere and a release.
const YEAR_TOLERANCE: u16 = 1;

#[derive(Debug)]
pub struct Titles {
    /// The most popular first.
    by_letters: HashMap<Box<str>, Vec<Candidate>>,
}

#[derive(Debug)]
struct Candidate {
    place: u32,
    year: Option<u16>,
    spelling: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Match {
    pub place: usize,
    /// Another item fits as well, or this one is of another year.
    pub is_guess: bool,
}

impl Titles {
    /// `items` run from the most to the least popular. Without titles, ids stand in if they look like titles.
    pub fn new(items: &[Item]) -> Self {
        let ids_are_titles = items.iter().all(|item| item.title.is_none())
            && 4 * items.iter().filter(|item| item.id.contains(' ')).count() >= items.len();
        let mut by_letters: HashMap<_, Vec<_>> = HashMap::default();
        for (place, item) in (0..).zip(items) {
            let Some(title) = item.title.as_ref().or(ids_are_titles.then_some(&item.id)) else { continue };
            let Title { letters, year, spelling } = Title::parse(title);
            by_letters.entry(letters.into()).or_default().push(Candidate { place, year, spelling });
        }
        by_letters.remove("");
        Self { by_letters }
    }

    pub fn is_empty(&self) -> bool {
        self.by_letters.is_empty()
    }

    pub fn find(&self, text: &str) -> Option<Match> {
        let text = text.trim();
        let unnumbered = text
            .split_once(['.', ')'])
            .filter(|(number, rest)| number.trim_start_matches('*').parse::<u8>().is_ok() && rest.starts_with(' '));
        [Some(text), unnumbered.map(|(_, rest)| rest)].into_iter().flatten().find_map(|text| {
            self.best(&Title::parse(text), |_| true).or_else(|| {
                // A number after a space may be part of a title, as in `Blade Runner 2049`, so it has to fit.
                let (name, year) = undecorated(text).rsplit_once(' ')?;
                let (year, is_set_off) = (parse_year(year)?, name.ends_with([',', '-', '–', '—']));
                let fits = |own: Option<u16>| is_set_off || own.is_some_and(|own| own.abs_diff(year) <= YEAR_TOLERANCE);
                self.best(&Title::new(name.trim_end_matches([',', '-', '–', '—', ' ']), Some(year)), fits)
            })
        })
    }

    /// By the year, then by the punctuation, and then by popularity, since that is what a bare title mostly means.
    fn best(&self, title: &Title, fits: impl Fn(Option<u16>) -> bool) -> Option<Match> {
        let distance = |candidate: &&Candidate| {
            let years = match (title.year, candidate.year) {
                (None, _) => 0,
                (Some(_), None) => YEAR_TOLERANCE + 1,
                (Some(given), Some(own)) if given.abs_diff(own) <= YEAR_TOLERANCE => given.abs_diff(own),
                (Some(given), Some(own)) => given.abs_diff(own) + 1,
            };
            (years, candidate.spelling != title.spelling)
        };
        let candidates = self.by_letters.get(title.letters.as_str())?.iter().filter(|candidate| fits(candidate.year));
        let best = candidates.min_set_by_key(distance);
        let first = best.first()?;
        Some(Match { place: first.place as usize, is_guess: best.len() > 1 || distance(first).0 > YEAR_TOLERANCE + 1 })
    }
}

struct Title {
    /// Without the year, case, accents, spaces and punctuation.
    letters: String,
    year: Option<u16>,
    /// A hash that also tells `It` from `I.T.`.
    spelling: u64,
}

impl Title {
    /// Takes off a year in brackets, as in `Up (2009)` or `Lost (2004–2010)`.
    fn parse(text: &str) -> Self {
        let text = undecorated(text);
        let bracket = text.strip_suffix([')', ']', '）']).and_then(|rest| rest.rsplit_once(['(', '[', '（']));
        let year = |inside: &str| parse_year(inside.trim_start().split(|c: char| !c.is_ascii_digit()).next()?);
        match bracket.filter(|(name, _)| !name.is_empty()).and_then(|(name, inside)| Some((name, year(inside)?))) {
            Some((name, year)) => Self::new(undecorated(name), Some(year)),
            None => Self::new(text, None),
        }
    }

    fn new(name: &str, year: Option<u16>) -> Self {
        let mut name = name.to_lowercase();
        // MovieLens and libraries write `Matrix, The`.
        if let Some((rest, article @ ("the" | "a" | "an"))) = name.rsplit_once(", ") {
            name = format!("{article}{rest}");
        }
        name.retain(|c| !c.is_whitespace());
        // Other scripts' marks change a letter, and `C#` is not `C`.
        let counts = |&c: &char| {
            c.is_alphanumeric()
                || matches!(c, '+' | '#')
                || is_combining_mark(c) && !('\u{300}'..'\u{370}').contains(&c)
        };
        let letters = name.replace('&', "and").nfkd().filter(counts).collect();
        Self { letters, year, spelling: xxh3_64(name.as_bytes()) }
    }
}

/// Without Markdown's emphasis and quotes around it.
fn undecorated(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || "*_\"“”«»《》".contains(c))
}

fn parse_year(text: &str) -> Option<u16> {
    text.parse().ok().filter(|year| YEARS.contains(year))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn titles(names: &[&str]) -> Titles {
        let item = |title: &&str| Item { id: String::new(), count: 1.0, title: Some((*title).into()) };
        Titles::new(&names.iter().map(item).collect_vec())
    }

    #[test]
    fn a_title_is_found_whatever_its_case_spacing_punctuation_or_year() {
        let names =
            ["Matrix, The  (1999)", "Amélie (2001)", "Fast & Furious", "Blade Runner (1982)", "2012 (2009)", "Брат"];
        let titles = titles(&names);
        for (text, place) in [
            ("the matrix", 0),
            ("3. **The Matrix** (1999)", 0),
            ("THE  MATRIX [2000]", 0),
            ("The Matrix 1999", 0),
            ("\"Amelie\" (2001 film)", 1),
            ("Fast and Furious - 2009", 2),
            ("Bladerunner", 3),
            ("2012", 4),
            ("«брат» (1997)", 5),
        ] {
            assert_eq!(titles.find(text), Some(Match { place, is_guess: false }), "{text}");
        }
        for text in ["Blade Runner 2049", "The Matrix 2", "Fast & Furious 6", "(1999)", "?", ""] {
            assert_eq!(titles.find(text), None, "{text}");
        }
    }

    #[test]
    fn among_namesakes_the_year_decides_and_anything_less_is_a_guess() {
        let titles = titles(&["It (2017)", "It (1990)", "I.T.", "Dune (1984)"]);
        for (text, place, is_guess) in [
            ("It (1990)", 1, false),
            ("it", 0, true),
            ("I.T.", 2, false),
            ("It (1991)", 1, false),
            ("Dune (2021)", 3, true),
        ] {
            assert_eq!(titles.find(text), Some(Match { place, is_guess }), "{text}");
        }
    }

    #[test]
    fn ids_stand_in_for_titles_only_if_they_look_like_them() {
        let find = |ids: [&str; 2], text| crate::Catalog::of(&ids.map(|id| (id, 1.0))).titles().find(text);
        assert_eq!(find(["Up", "Toy Story"], "UP (2009)").map(|found| found.place), Some(0));
        assert_eq!(find(["aB3", "x-1"], "ab3"), None);
    }
}
