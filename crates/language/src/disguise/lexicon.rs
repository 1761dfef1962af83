//! How likely words and letters are in English and Russian, as a hash table that is read in place.
//!
//! A cost is a negative log probability in nats. `evenkeel train spelling` writes the table.

use std::borrow::Cow;
use std::sync::LazyLock;

use evenkeel_common::text::Script;

/// A letter of either alphabet, or a mark for a word's edge.
pub type Letter = u8;

/// The scripts of the table's two alphabets.
pub const SCRIPTS: [Script; 2] = [Script::LATIN, Script::CYRILLIC];
const LATIN: std::ops::RangeInclusive<Letter> = 1..=26;
const CYRILLIC: std::ops::RangeInclusive<Letter> = 27..=58;
pub const WORD_END: Letter = 59;

/// The letter model looks this many letters back.
pub const CONTEXT: usize = 4;

const SLOT_BYTES: usize = 4;
const STEPS_A_NAT: f32 = 10.0;
const UNSEEN_LETTER: f32 = 10.0;

/// Takes lower case, and reads ё as е.
pub fn letter(character: char) -> Option<Letter> {
    match character {
        'a'..='z' => Some(character as u8 - b'a' + LATIN.start()),
        'а'..='я' => Some((character as u32 - 'а' as u32) as u8 + CYRILLIC.start()),
        'ё' => letter('е'),
        _ => None,
    }
}

pub fn character(letter: Letter) -> char {
    let (first, code) = if LATIN.contains(&letter) { ('a', LATIN.start()) } else { ('а', CYRILLIC.start()) };
    char::from_u32(first as u32 + u32::from(letter - code)).expect("both alphabets are runs of code points")
}

pub fn alphabet(script: Script) -> std::ops::RangeInclusive<Letter> {
    if script == Script::LATIN { LATIN } else { CYRILLIC }
}

pub fn script_of(letter: Letter) -> Script {
    if LATIN.contains(&letter) { Script::LATIN } else { Script::CYRILLIC }
}

/// The letters of a folded word that keeps to one alphabet, apostrophes aside.
pub fn spell(word: &str) -> Option<Vec<Letter>> {
    let letters: Vec<Letter> = word.chars().filter(|c| !matches!(c, '\'' | '’')).map(letter).collect::<Option<_>>()?;
    let script = script_of(*letters.first()?);
    letters.iter().all(|&letter| script_of(letter) == script).then_some(letters)
}

/// The hash of a word's letters so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Prefix(u64);

impl Prefix {
    pub fn of(letters: &[Letter]) -> Self {
        letters.iter().fold(Self::default(), |prefix, &letter| prefix.then(letter))
    }

    /// `None` if any of them is no letter.
    pub fn then_all(self, mut letters: impl Iterator<Item = Option<Letter>>) -> Option<Self> {
        letters.try_fold(self, |prefix, letter| Some(prefix.then(letter?)))
    }

    pub fn then(self, letter: Letter) -> Self {
        Self((self.0.rotate_left(23) ^ u64::from(letter)).wrapping_mul(0x9e37_79b9_7f4a_7c15))
    }
}

/// The last few letters, one a byte, the latest lowest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Gram(u64);

impl Gram {
    pub fn word_start(script: Script) -> Self {
        Self(u64::from(WORD_END) + if script == Script::LATIN { 1 } else { 2 })
    }

    pub fn then(self, letter: Letter) -> Self {
        Self(self.last(CONTEXT).0 << 8 | u64::from(letter))
    }

    pub fn last(self, letters: usize) -> Self {
        Self(self.0 & ((1 << (8 * letters)) - 1))
    }

    pub fn without_last(self) -> Self {
        Self(self.0 >> 8)
    }

    pub fn length(self) -> usize {
        8 - self.0.leading_zeros() as usize / 8
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct KnownWord {
    pub cost: f32,
    /// Seen almost only in toxic texts, so that people have a reason to disguise it.
    pub rude: bool,
}

/// One row of the table.
pub enum Entry {
    Word(Prefix, KnownWord),
    RudePrefix(Prefix),
    /// `cost` is of the last letter after the others, and `backoff` of an unseen letter after them all.
    Letters {
        gram: Gram,
        cost: f32,
        backoff: f32,
    },
}

#[derive(Clone, Copy)]
enum Kind {
    Word,
    RudePrefix,
    Letters,
}

/// Open addressing. A slot is a 16-bit fingerprint, never 0, and two bytes of values.
pub struct Lexicon(Cow<'static, [u8]>);

impl Lexicon {
    pub fn built_in() -> &'static Self {
        static BUILT_IN: LazyLock<Lexicon> =
            LazyLock::new(|| Lexicon(include_bytes!("../../../../models/spelling/spelling.bin").into()));
        &BUILT_IN
    }

    pub fn new(entries: &[Entry]) -> Self {
        let steps = |cost: f32| (cost * STEPS_A_NAT).round() as u8;
        let mut table = Self(vec![0; (entries.len() * 5 / 4 + 1) * SLOT_BYTES].into());
        for entry in entries {
            let (kind, key, values) = match *entry {
                Entry::Word(word, known) => (Kind::Word, word.0, [steps(known.cost), known.rude.into()]),
                Entry::RudePrefix(prefix) => (Kind::RudePrefix, prefix.0, [0, 0]),
                Entry::Letters { gram, cost, backoff } => (Kind::Letters, gram.0, [steps(cost), steps(backoff)]),
            };
            if let Err((at, fingerprint)) = table.find(kind, key) {
                table.0.to_mut()[at..at + SLOT_BYTES].copy_from_slice([fingerprint, values].as_flattened());
            }
        }
        table
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn word(&self, word: Prefix) -> Option<KnownWord> {
        self.find(Kind::Word, word.0).ok().map(|[cost, rude]| KnownWord { cost: nats(cost), rude: rude != 0 })
    }

    pub fn starts_rude_word(&self, prefix: Prefix) -> bool {
        self.find(Kind::RudePrefix, prefix.0).is_ok()
    }

    /// The cost of the gram's last letter after the others.
    pub fn letter_cost(&self, gram: Gram) -> f32 {
        let mut backed_off = 0.0;
        for length in (1..=gram.length()).rev() {
            let gram = gram.last(length);
            if let Ok([cost, _]) = self.find(Kind::Letters, gram.0) {
                return backed_off + nats(cost);
            }
            backed_off += self.find(Kind::Letters, gram.without_last().0).map_or(0.0, |[_, backoff]| nats(backoff));
        }
        backed_off + UNSEEN_LETTER
    }

    /// The cost of spelling out a word that the table lacks.
    pub fn spelling_cost(&self, letters: &[Letter]) -> f32 {
        let mut gram = Gram::word_start(letters.first().map_or(Script::LATIN, |&first| script_of(first)));
        let costs = letters.iter().chain(&[WORD_END]).map(|&letter| {
            gram = gram.then(letter);
            self.letter_cost(gram)
        });
        costs.sum()
    }

    /// The key's values, or else where its slot would start and its fingerprint.
    fn find(&self, kind: Kind, key: u64) -> Result<[u8; 2], (usize, [u8; 2])> {
        let (slots, _) = self.0.as_chunks::<SLOT_BYTES>();
        let hash = xxhash_rust::xxh3::xxh3_64_with_seed(&key.to_le_bytes(), kind as u64);
        let fingerprint = (hash as u16).max(1).to_le_bytes();
        let mut index = (((hash >> 32) * slots.len() as u64) >> 32) as usize;
        loop {
            match slots[index] {
                [0, 0, ..] => return Err((index * SLOT_BYTES, fingerprint)),
                [low, high, first, second] if [low, high] == fingerprint => return Ok([first, second]),
                _ => index = if index + 1 == slots.len() { 0 } else { index + 1 },
            }
        }
    }
}

fn nats(steps: u8) -> f32 {
    f32::from(steps) / STEPS_A_NAT
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gives_back_what_was_stored() {
        let word = |text| Prefix::of(&spell(text).unwrap());
        let known = KnownWord { cost: 7.5, rude: true };
        let lexicon = Lexicon::new(&[Entry::Word(word("ёж"), known), Entry::RudePrefix(word("е"))]);
        assert_eq!(lexicon.word(word("еж")), Some(known));
        assert_eq!(lexicon.word(word("е")), None);
        assert!(lexicon.starts_rude_word(word("е")));
    }

    #[test]
    fn an_unseen_gram_backs_off_to_a_shorter_one() {
        let start = Gram::word_start(Script::LATIN);
        let lexicon = Lexicon::new(&[
            Entry::Letters { gram: start, cost: 0.0, backoff: 2.0 },
            Entry::Letters { gram: start.then(1).last(1), cost: 3.0, backoff: 0.0 },
        ]);
        assert_eq!(lexicon.letter_cost(start.then(1)), 5.0);
    }
}
