//! Finding a policy's words and phrases in a text, in any inflected form.

use std::ops::Range;

use evenkeel_common::text::{fold, words};
use evenkeel_common::{Check, Result};
use evenkeel_language::disguise::{Expected, Reading};
use evenkeel_language::stem;
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

#[derive(Clone, Debug, Default)]
pub struct Terms {
    /// Terms by their words' hashes.
    phrases: Trie,
    /// For the hash of a stem, those of the terms' words that have it.
    words_by_stem: HashMap<u64, Vec<u64>>,
    /// Terms with emoji or symbols, by their characters. They are matched as written, in any case.
    literals: Trie,
}

impl Terms {
    /// Also tells the reader of disguises to expect the term's words.
    pub fn add(&mut self, term: &str, expected: &mut Expected) {
        let term = term.trim();
        let written = words(term).map(|word| spelling(&term[word])).collect_vec();
        let read =
            Reading::new(term, &Expected::default()).words.iter().map(|word| spelling(&word.plain)).collect_vec();
        if read != written {
            self.add_phrase(&read, expected);
        }
        if written.is_empty() || has_symbols(term) {
            self.literals.insert(term.chars().map(lowercase_key));
        } else {
            self.add_phrase(&written, expected);
        }
    }

    fn add_phrase(&mut self, words: &[String], expected: &mut Expected) {
        self.phrases.insert(words.iter().map(|word| hash(word)));
        for word in words {
            expected.add(word);
            for stem in stems(word).filter(|stem| stem != word) {
                expected.add(&stem);
                let with_stem = self.words_by_stem.entry(hash(&stem)).or_default();
                if !with_stem.contains(&hash(word)) {
                    with_stem.push(hash(word));
                }
            }
        }
    }

    /// The terms' places in the text, in order, with overlapping ones merged.
    pub fn find(&self, reading: &Reading, check: Check) -> Result<Vec<Range<usize>>> {
        let mut found = [self.find_literals(reading.text, check)?, self.find_phrases(reading, check)?].concat();
        found.sort_by_key(|range| range.start);
        let merged = |a: Range<usize>, b: Range<usize>| {
            if b.start < a.end { Ok(a.start..a.end.max(b.end)) } else { Err((a, b)) }
        };
        Ok(found.into_iter().coalesce(merged).collect())
    }

    /// The longest phrase that ends with each word.
    fn find_phrases(&self, reading: &Reading, check: Check) -> Result<Vec<Range<usize>>> {
        let mut found = Vec::new();
        // Each open match is a node and the start of its first word. The earliest come first.
        let mut open: Vec<(Node, usize)> = Vec::new();
        for word in reading.words.iter().take_while(|_| !self.phrases.is_empty()) {
            let spelled = spelling(&word.plain);
            let own = [hash(&stem(&spelled)), hash(&spelled)];
            let related = own.iter().filter_map(|form| self.words_by_stem.get(form)).flatten();
            let keys = own.iter().chain(related).unique().collect_vec();
            for (node, start) in std::mem::take(&mut open).into_iter().chain([(Trie::ROOT, word.source.start)]) {
                check()?;
                open.extend(keys.iter().filter_map(|&&key| Some((self.phrases.child(node, key)?, start))));
            }
            let longest = open.iter().find(|(node, _)| self.phrases.ends_at(*node));
            found.extend(longest.map(|&(_, start)| start..word.source.end));
        }
        Ok(found)
    }

    /// From left to right, the longest literal at each place. None starts or ends between two letters or digits.
    fn find_literals(&self, text: &str, check: Check) -> Result<Vec<Range<usize>>> {
        let is_edge =
            |at: usize| !(text[..at].ends_with(char::is_alphanumeric) && text[at..].starts_with(char::is_alphanumeric));
        let mut found: Vec<Range<usize>> = Vec::new();
        for (start, _) in text.char_indices().take_while(|_| !self.literals.is_empty()) {
            if !is_edge(start) || found.last().is_some_and(|last| start < last.end) {
                continue;
            }
            check()?;
            let path = text[start..].char_indices().scan(Trie::ROOT, |node, (offset, character)| {
                *node = self.literals.child(*node, lowercase_key(character))?;
                Some((*node, start + offset + character.len_utf8()))
            });
            let longest = path.filter(|&(node, end)| self.literals.ends_at(node) && is_edge(end)).last();
            found.extend(longest.map(|(_, end)| start..end));
        }
        Ok(found)
    }
}

/// The hash of the keys that lead to it, which keeps a trie of millions of nodes small.
type Node = u64;

#[derive(Clone, Debug, Default)]
struct Trie {
    nodes: HashSet<Node>,
    ends: HashSet<Node>,
}

impl Trie {
    const ROOT: Node = 0;

    fn step(node: Node, key: u64) -> Node {
        xxh3_64_with_seed(&key.to_le_bytes(), node)
    }

    fn insert(&mut self, keys: impl Iterator<Item = u64>) {
        let mut node = Self::ROOT;
        for key in keys {
            node = Self::step(node, key);
            self.nodes.insert(node);
        }
        self.ends.insert(node);
    }

    fn child(&self, node: Node, key: u64) -> Option<Node> {
        self.nodes.get(&Self::step(node, key)).copied()
    }

    fn ends_at(&self, node: Node) -> bool {
        self.ends.contains(&node)
    }

    fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }
}

fn hash(word: &str) -> u64 {
    xxh3_64(word.as_bytes())
}

fn lowercase_key(character: char) -> u64 {
    character.to_lowercase().next().unwrap_or(character).into()
}

/// Folded, with one kind of apostrophe, since phones type the other.
fn spelling(text: &str) -> String {
    fold(text).replace('’', "'")
}

fn has_symbols(term: &str) -> bool {
    spelling(term).chars().any(|c| !c.is_alphanumeric() && !c.is_whitespace() && !"-'.,".contains(c))
}

/// What the stem of any form of the word may be, unless it is the word itself, as `банан` is for `бананы`. Snowball
/// doesn't know that `козёл` loses a vowel in `козла`.
fn stems(word: &str) -> impl Iterator<Item = String> {
    let letters = word.chars().collect_vec();
    let without_vowel = match letters[..] {
        [_, _, .., 'е' | 'о', last @ ('к' | 'л' | 'ц')] => {
            Some(letters[..letters.len() - 2].iter().chain([&last]).collect())
        }
        _ => None,
    };
    [stem(word)].into_iter().chain(without_vowel)
}
