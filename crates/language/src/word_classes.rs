//! The closed classes of words, from each pack's `word-classes.toml`.

use foldhash::{HashMap, HashSet};
use regex::Regex;
use serde::Deserialize;

use self::Class::*;
use crate::Language;

/// `languages/README.md` explains the less usual ones.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Class {
    Prepositions,
    Determiners,
    Coordinators,
    Subordinators,
    Contrasts,
    Auxiliaries,
    Subjects,
    SecondPerson,
    ThirdPerson,
    Impersonal,
    Interrogatives,
    Fillers,
    Modifiers,
    Adjectives,
    BeforeVerbs,
    NeverLast,
    NeverDoubled,
    Negations,
    NegativeParticles,
    NegativeConcord,
    NegativePrefixes,
    Groups,
    Slurs,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Lists {
    strands_prepositions: bool,
    article_an: bool,
    words: HashMap<Class, Words>,
    patterns: HashMap<Class, Pattern>,
}

#[derive(Deserialize)]
#[serde(from = "String")]
struct Words(HashSet<String>);

impl From<String> for Words {
    fn from(list: String) -> Self {
        Self(list.split_whitespace().map(str::to_owned).collect())
    }
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct Pattern(Regex);

impl TryFrom<String> for Pattern {
    type Error = regex::Error;

    fn try_from(pattern: String) -> Result<Self, regex::Error> {
        Regex::new(&format!("(?x)^(?:{pattern})$")).map(Self)
    }
}

/// The classes of the words in one language's texts. Every method takes a folded word.
#[derive(Clone, Copy, Debug)]
pub struct WordClasses(pub(crate) Language);

impl WordClasses {
    fn lists(self, word: &str) -> &'static Lists {
        &self.0.of_word(word).0.word_classes
    }

    fn is_in(self, classes: &[Class], word: &str) -> bool {
        let Lists { words, patterns, .. } = self.lists(word);
        classes.iter().any(|class| {
            words.get(class).is_some_and(|words| words.0.contains(word))
                || patterns.get(class).is_some_and(|pattern| pattern.0.is_match(word))
        })
    }

    /// A people, a religion or a minority, by its own name.
    pub fn is_group(self, word: &str) -> bool {
        self.is_in(&[Groups], word)
    }

    pub fn is_slur(self, word: &str) -> bool {
        self.is_in(&[Slurs], word)
    }

    pub fn is_preposition(self, word: &str) -> bool {
        self.is_in(&[Prepositions], word)
    }

    pub fn is_auxiliary(self, word: &str) -> bool {
        self.is_in(&[Auxiliaries], word)
    }

    pub fn is_negation(self, word: &str) -> bool {
        self.is_in(&[Negations], word)
    }

    /// A word such as Russian `ничего`, which negates its clause only if no other word does.
    pub fn is_negative_concord(self, word: &str) -> bool {
        self.is_in(&[NegativeConcord], word)
    }

    /// What the word may be the opposite of.
    pub fn without_negative_prefix(self, word: &str) -> impl Iterator<Item = &str> {
        let prefixes = self.lists(word).words.get(&NegativePrefixes).into_iter().flat_map(|prefixes| &prefixes.0);
        prefixes.filter_map(|prefix| word.strip_prefix(prefix))
    }

    pub fn is_modifier(self, word: &str) -> bool {
        self.is_in(&[Modifiers, Adjectives], word)
    }

    pub fn is_person(self, word: &str) -> bool {
        self.is_in(&[SecondPerson, ThirdPerson], word)
    }

    pub fn is_second_person(self, word: &str) -> bool {
        self.is_in(&[SecondPerson], word)
    }

    pub fn is_impersonal(self, word: &str) -> bool {
        self.is_in(&[Impersonal], word)
    }

    pub fn is_pronoun(self, word: &str) -> bool {
        self.is_in(&[SecondPerson, ThirdPerson, Impersonal, Interrogatives], word)
    }

    /// A verb usually follows such a word.
    pub fn precedes_verb(self, word: &str) -> bool {
        self.is_in(&[Subjects, BeforeVerbs], word)
    }

    /// No sentence ends with such a word.
    pub fn needs_next(self, word: &str) -> bool {
        self.is_in(&[Prepositions, Determiners, Coordinators], word)
    }

    /// Whether `left` lacks its object when `right` follows it. An empty `right` is punctuation.
    pub fn leaves_hanging(self, left: &str, right: &str) -> bool {
        let needs_noun =
            self.is_in(&[Determiners], left) || (self.is_preposition(left) && !self.lists(left).strands_prepositions);
        (right.is_empty() && (self.needs_next(left) || self.is_in(&[NeverLast], left)))
            || (left == right && self.is_in(&[NeverDoubled], left))
            || (needs_noun && (self.needs_next(right) || self.is_auxiliary(right)))
    }

    /// No comma follows such a word, unless it sets something off.
    pub fn leans_on_next(self, word: &str) -> bool {
        self.needs_next(word) || self.is_in(&[Subordinators, Subjects, Auxiliaries], word)
    }

    /// A comma stands before such a word.
    pub fn opens_clause(self, word: &str) -> bool {
        self.is_in(&[Subordinators, Contrasts], word)
    }

    pub fn carries_meaning(self, word: &str) -> bool {
        !(self.leans_on_next(word) || self.is_pronoun(word) || self.is_in(&[Fillers, NegativeParticles], word))
    }

    /// Whether the article before it is `an` and not `a`. `None` in a language with no such rule.
    pub fn takes_an(self, word: &str) -> Option<bool> {
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| word.starts_with(prefix));
        self.lists(word).article_an.then(|| {
            starts(&["hour", "honest", "honor", "honour", "heir", "unin", "unim", "unid"])
                || (starts(&["a", "e", "i", "o", "u"]) && !starts(&["uni", "use", "usu", "eu", "one", "once", "uk"]))
        })
    }
}
