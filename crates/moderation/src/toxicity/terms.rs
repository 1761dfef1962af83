//! Finding a policy's words and phrases in a text, in any inflected form.

use std::cmp::Reverse;
use std::ops::Range;

use evenkeel_common::text::{fold, words};
use evenkeel_common::{Error, Result};
use evenkeel_language::disguise::{Expected, Reading};
use evenkeel_language::stem;
use foldhash::HashMap;
use itertools::Itertools;
use regex::{Regex, RegexBuilder};

/// A trie of terms by their words' stems. Node 0 is the root.
#[derive(Debug)]
pub struct Terms {
    nodes: Vec<Node>,
    /// Terms with emoji or symbols, which are matched as written.
    literals: Option<Regex>,
}

#[derive(Debug, Default)]
struct Node {
    children: HashMap<String, usize>,
    /// The same children by each of their `forms`.
    next: HashMap<String, Vec<usize>>,
    ends_term: bool,
}

impl Terms {
    /// Also tells the reader of disguises to expect the terms' words.
    pub fn new(terms: &[String], expected: &mut Expected) -> Result<Self> {
        let mut found = Self { nodes: vec![Node::default()], literals: None };
        let mut literals = Vec::new();
        // Of the literals that start at one place, the pattern takes the first, which should be the longest.
        for term in terms.iter().map(|term| term.trim()).sorted_by_key(|term| Reverse(term.len())) {
            let written = words(term).map(|word| spelling(&term[word])).collect_vec();
            let read =
                Reading::new(term, &Expected::default()).words.iter().map(|word| spelling(&word.plain)).collect_vec();
            if read != written {
                found.add(&read, expected);
            }
            if written.is_empty() || has_symbols(term) {
                let edge = |c: Option<char>| if c.is_some_and(char::is_alphanumeric) { r"\b" } else { "" };
                literals.push([edge(term.chars().next()), &regex::escape(term), edge(term.chars().last())].concat());
            } else {
                found.add(&written, expected);
            }
        }
        if !literals.is_empty() {
            let pattern = RegexBuilder::new(&literals.join("|")).case_insensitive(true).build();
            let too_many = |_| Error::TooLarge("too many terms have emoji or symbols in them; give fewer".to_owned());
            found.literals = Some(pattern.map_err(too_many)?);
        }
        Ok(found)
    }

    fn add(&mut self, words: &[String], expected: &mut Expected) {
        let mut node = 0;
        for word in words {
            let fresh = self.nodes.len();
            let child = *self.nodes[node].children.entry(word.clone()).or_insert(fresh);
            if child == fresh {
                self.nodes.push(Node::default());
                for form in forms(word) {
                    expected.add(&form);
                    self.nodes[node].next.entry(form).or_default().push(child);
                }
            }
            node = child;
        }
        self.nodes[node].ends_term = node != 0;
    }

    /// The terms' places in the text, in order, with overlapping ones merged.
    pub fn find(&self, reading: &Reading) -> Vec<Range<usize>> {
        let mut found =
            self.literals.iter().flat_map(|terms| terms.find_iter(reading.text)).map(|m| m.range()).collect_vec();
        // Each open match is a node and the start of its first word.
        let mut open: Vec<(usize, usize)> = Vec::new();
        for word in reading.words.iter().take_while(|_| self.nodes.len() > 1) {
            let spelled = spelling(&word.plain);
            let keys = [stem(&spelled), spelled];
            open.push((0, word.source.start));
            let steps = open.iter().cartesian_product(&keys).flat_map(|(&(node, start), key)| {
                self.nodes[node].next.get(key).into_iter().flatten().map(move |&child| (child, start))
            });
            open = steps.unique().collect();
            found.extend(
                open.iter().filter(|(node, _)| self.nodes[*node].ends_term).map(|&(_, start)| start..word.source.end),
            );
        }
        found.sort_by_key(|range| range.start);
        let merged = |a: Range<usize>, b: Range<usize>| {
            if b.start < a.end { Ok(a.start..a.end.max(b.end)) } else { Err((a, b)) }
        };
        found.into_iter().coalesce(merged).collect()
    }
}

/// Folded, with one kind of apostrophe, since phones type the other.
fn spelling(text: &str) -> String {
    fold(text).replace('’', "'")
}

fn has_symbols(term: &str) -> bool {
    spelling(term).chars().any(|c| !c.is_alphanumeric() && !c.is_whitespace() && !"-'.,".contains(c))
}

/// What the stem of any form of the word may be. Snowball cuts `банан` shorter than `бананы`, and doesn't know that
/// `козёл` loses a vowel in `козла`.
fn forms(word: &str) -> impl Iterator<Item = String> {
    let letters = word.chars().collect_vec();
    let without_vowel = match letters[..] {
        [_, _, .., 'е' | 'о', last @ ('к' | 'л' | 'ц')] => {
            Some(letters[..letters.len() - 2].iter().chain([&last]).collect())
        }
        _ => None,
    };
    [word.to_owned(), stem(word)].into_iter().chain(without_vowel).unique()
}
