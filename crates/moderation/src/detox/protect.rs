//! What a rewrite must leave as it is.

use std::ops::Range;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

static UNTOUCHABLE: LazyLock<Regex> = LazyLock::new(|| {
    // With no bound on a name, each match would first scan the rest of a long run for its `@` or its domain.
    let pattern = r"(?x)
        ```(?s:.*?)``` | `[^`\n]+`                       # code
        | (?i:https?://|www\.)\S*[^\s.,!?;:)]            # links
        | [\w.+-]{0,64}@\w+(?:[.-]\w+)*                  # mentions and addresses
        | \b[a-z0-9-]{1,63}\.(?:com|org|net|io|ru)\b(?:/\S*)? # links with no scheme
        | :[a-z][a-z0-9_]+:                              # emoji by name
        | [:;]-?[DPOdpo]\b                               # smileys
        | -?\b\d+(?:[.,:/-]\d+)*\b                       # numbers";
    Regex::new(pattern).expect("the pattern is valid")
});

/// Code, links, mentions and numbers, together with `more`: sorted and disjoint.
pub fn protected(text: &str, mut more: Vec<Range<usize>>) -> Vec<Range<usize>> {
    more.extend(UNTOUCHABLE.find_iter(text).filter(|found| !is_disguise(found.as_str())).map(|found| found.range()));
    more.sort_by_key(|range| range.start);
    let join =
        |a: Range<usize>, b: Range<usize>| if b.start < a.end { Ok(a.start..a.end.max(b.end)) } else { Err((a, b)) };
    more.into_iter().coalesce(join).collect()
}

/// In `b@stard` the sign stands for a letter.
fn is_disguise(found: &str) -> bool {
    found
        .split_once('@')
        .is_some_and(|(user, host)| user.ends_with(char::is_alphanumeric) && host.chars().all(char::is_alphanumeric))
}

/// Whether `range` overlaps one of `ranges`, which are sorted and disjoint.
pub fn touches(ranges: &[Range<usize>], range: &Range<usize>) -> bool {
    ranges.get(ranges.partition_point(|other| other.end <= range.start)).is_some_and(|other| other.start < range.end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_what_is_not_prose() {
        let text = "@bob see https://a.io/x?y=1, run `rm -f` at 9:15, mail me@a.org :fire: b@stard bull5h1t";
        let found: Vec<_> = protected(text, Vec::new()).into_iter().map(|range| &text[range]).collect();
        assert_eq!(found, ["@bob", "https://a.io/x?y=1", "`rm -f`", "9:15", "me@a.org", ":fire:"]);
    }

    #[test]
    fn a_long_run_of_numbers_takes_linear_time() {
        assert_eq!(protected(&format!("{}я", "1+".repeat(10_000)), Vec::new()).len(), 10_000);
    }

    #[test]
    fn overlapping_ranges_become_one() {
        let ranges = protected("at 9:15 sharp", vec![5..13, 0..2]);
        assert_eq!(ranges, [0..2, 3..13]);
        assert!(touches(&ranges, &(12..13)) && !touches(&ranges, &(2..3)));
    }
}
