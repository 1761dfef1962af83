//! The likeliest words behind a run of glyphs, by a beam search over stand-ins, repeats and missing spaces.

use std::ops::Range;

use evenkeel_common::Check;
use evenkeel_common::text::Script;
use foldhash::HashSet;

use super::glyphs::Glyph;
use super::lexicon::{self, Gram, KnownWord, Letter, Lexicon, Prefix, WORD_END};
use super::stand_ins;

const BEAM: usize = 12;
const BEAM_WIDTH_NATS: f32 = 12.0;
const LONGEST_WORD: u8 = 32;
/// A stand-in may add three letters to a word that is one short of the longest.
const WORD_CAPACITY: usize = LONGEST_WORD as usize + 2;

/// What a word costs, beyond its letters, for being missing from the lexicon.
const UNKNOWN_WORD: f32 = 3.5;
const MISSING_SPACE: f32 = 3.0;
const DOUBLED_LETTER: f32 = 4.0;
const STRETCHED_LETTER: f32 = 1.0;
const MASKED_LETTER: f32 = 2.0;
/// People disguise rude words far more often than others.
const RUDE_BONUS: f32 = 3.5;

/// A policy's term counts as a fairly common rude word, with an ending of up to this many letters.
const TERM: KnownWord = KnownWord { cost: 9.0, rude: true };
const TERM_LETTER: f32 = 0.5;
const LONGEST_ENDING: u8 = 3;
const ENDING_LETTER: f32 = 2.5;
const LETTERS_OF_ENDINGS: &str = "sedingаеиоуыэюяйьмхвгт";

/// Words that the search should expect although no lexicon has them.
#[derive(Clone, Debug, Default)]
pub struct Expected {
    prefixes: HashSet<Prefix>,
    words: HashSet<Prefix>,
}

impl Expected {
    /// Takes a folded word or stem.
    pub fn add(&mut self, word: &str) {
        let Some(letters) = lexicon::spell(word) else { return };
        self.prefixes.extend((1..=letters.len().min(WORD_CAPACITY)).map(|length| Prefix::of(&letters[..length])));
        self.words.insert(Prefix::of(&letters));
    }
}

#[derive(Clone, Debug)]
pub struct Piece {
    pub word: String,
    pub source: Range<usize>,
    pub known: Option<KnownWord>,
}

#[derive(Clone, Debug)]
pub struct Decoded {
    pub pieces: Vec<Piece>,
    pub cost: f32,
}

impl Decoded {
    pub fn is_known(&self) -> bool {
        self.pieces.iter().all(|piece| piece.known.is_some())
    }

    pub fn is_rude(&self) -> bool {
        self.pieces.iter().any(|piece| piece.known.is_some_and(|known| known.rude))
    }
}

#[derive(Clone, Copy)]
pub struct Decoder<'a> {
    pub lexicon: &'a Lexicon,
    pub expected: &'a Expected,
    /// Once this fails, nothing more is decoded.
    pub check: Check<'a>,
}

#[derive(Clone, Copy)]
struct Hypothesis {
    /// Of the finished words, and of every stand-in so far.
    cost: f32,
    /// Of the open word's letters.
    spelling: f32,
    word: Prefix,
    gram: Gram,
    /// The open word is the first `length` of them.
    letters: [Letter; WORD_CAPACITY],
    length: u8,
    /// How many letters ago the open word was an expected one.
    past_expected: Option<u8>,
    disguised: bool,
    masked: bool,
    /// The index of the last finished word.
    previous: Option<usize>,
}

/// The best word to end at some glyph. The search keeps nothing else of its past, so a run may be of any length.
struct Finished {
    /// Of the reading up to the word's end.
    cost: f32,
    letters: [Letter; WORD_CAPACITY],
    length: u8,
    /// The glyph after it.
    end: usize,
    known: Option<KnownWord>,
    previous: Option<usize>,
}

impl Decoder<'_> {
    pub fn known(&self, word: Prefix) -> Option<KnownWord> {
        let known = self.lexicon.word(word);
        if self.expected.words.contains(&word) {
            return Some(KnownWord { cost: known.map_or(TERM.cost, |known| known.cost.min(TERM.cost)), ..TERM });
        }
        known
    }

    /// The cost of these letters as one word, just as they stand.
    pub fn word_cost(&self, letters: &[Letter]) -> f32 {
        let known = self.known(Prefix::of(letters));
        known.map_or_else(|| UNKNOWN_WORD + self.lexicon.spelling_cost(letters), |known| known.cost)
    }

    /// `word_cost` for a word of a reading. One that has digits or foreign letters costs as if its letters were random.
    pub fn cost_of(&self, word: &str) -> f32 {
        let folded = word.to_lowercase();
        lexicon::spell(&folded).map_or(UNKNOWN_WORD * (1 + word.len()) as f32, |letters| self.word_cost(&letters))
    }

    /// The best reading in one alphabet, if it has a stand-in for every glyph.
    pub fn decode(&self, glyphs: &[Glyph], script: Script) -> Option<Decoded> {
        let written: Vec<char> = glyphs.iter().map(Glyph::lower).collect();
        let mut finished: Vec<Finished> = Vec::new();
        let mut beams = vec![Vec::new(); written.len() + 1];
        beams[0].push(Hypothesis::opening(script, 0.0, None));
        for at in 0..written.len() {
            (self.check)().ok()?;
            let mut beam = pruned(std::mem::take(&mut beams[at]));
            let ended = beam.iter().filter_map(|&open| self.end_word(open, at, false));
            if let Some(word) = ended.min_by(|a, b| a.cost.total_cmp(&b.cost)) {
                beam.push(Hypothesis::opening(script, word.cost + MISSING_SPACE, Some(finished.len())));
                finished.push(word);
            }
            let rules = stand_ins::starting_with(written[at], script);
            for open in beam.into_iter().filter(|open| open.length < LONGEST_WORD) {
                for rule in rules.iter().filter(|rule| written[at + 1..].starts_with(&rule.written[1..])) {
                    // Spelling a sound in the other alphabet is no sign of a wish to hide the word.
                    let hides = rule.cost > 0.0 && !written[at].is_ascii_alphabetic();
                    let start = Hypothesis { cost: open.cost + rule.cost, disguised: open.disguised || hides, ..open };
                    let next = rule.meant.iter().fold(start, |open, &letter| self.extend(open, letter));
                    beams[at + rule.written.len()].push(next);
                }
                if let Some(cost) = repeat_cost(&written, at).filter(|_| open.length > 0) {
                    let disguised = open.disguised || cost < DOUBLED_LETTER;
                    beams[at + 1].push(Hypothesis { cost: open.cost + cost, disguised, ..open });
                }
                if stand_ins::is_mask(written[at]) && open.length > 0 {
                    let start = Hypothesis { cost: open.cost + MASKED_LETTER, disguised: true, masked: true, ..open };
                    let hidden = lexicon::alphabet(script).filter(|&letter| self.may_hide(open.word.then(letter)));
                    beams[at + 1].extend(hidden.map(|letter| self.extend(start, letter)));
                }
            }
        }
        let ended = beams[written.len()].iter().filter_map(|&open| self.end_word(open, written.len(), true));
        let last = ended.min_by(|a, b| a.cost.total_cmp(&b.cost))?;
        Some(Decoded { pieces: pieces(&last, &finished, glyphs), cost: last.cost })
    }

    pub fn may_hide(&self, prefix: Prefix) -> bool {
        self.expected.prefixes.contains(&prefix) || self.lexicon.starts_rude_word(prefix)
    }

    fn extend(&self, mut open: Hypothesis, letter: Letter) -> Hypothesis {
        let (word, gram) = (open.word.then(letter), open.gram.then(letter));
        let expected = self.expected.prefixes.contains(&word);
        let past_expected = match open.past_expected {
            _ if expected && self.expected.words.contains(&word) => Some(0),
            _ if open.past_expected.is_none() || !LETTERS_OF_ENDINGS.contains(lexicon::character(letter)) => None,
            past => past.map(|letters| letters + 1).filter(|&letters| letters <= LONGEST_ENDING),
        };
        open.letters[usize::from(open.length)] = letter;
        Hypothesis {
            spelling: open.spelling + if expected { TERM_LETTER } else { self.lexicon.letter_cost(gram) },
            length: open.length + 1,
            word,
            gram,
            past_expected,
            ..open
        }
    }

    /// Ends the open word before `glyph`, if it may end there.
    fn end_word(&self, open: Hypothesis, glyph: usize, last: bool) -> Option<Finished> {
        let inflected =
            || open.past_expected.map(|n| KnownWord { cost: TERM.cost + ENDING_LETTER * f32::from(n), ..TERM });
        let known = self.known(open.word).or_else(inflected);
        let rude = known.is_some_and(|known| known.rude);
        let alone = last && open.previous.is_none();
        let cost = match known {
            _ if open.length == 0 || (open.masked && !rude) => return None,
            Some(known) if !alone && !rude && !is_likely_piece(open.length, known.cost) => return None,
            Some(known) => known.cost - if rude && open.disguised { RUDE_BONUS } else { 0.0 },
            None if alone => UNKNOWN_WORD + open.spelling + self.lexicon.letter_cost(open.gram.then(WORD_END)),
            None => return None,
        };
        let Hypothesis { letters, length, previous, .. } = open;
        Some(Finished { cost: open.cost + cost, letters, length, end: glyph, known, previous })
    }
}

impl Hypothesis {
    fn opening(script: Script, cost: f32, previous: Option<usize>) -> Self {
        Self {
            cost,
            spelling: 0.0,
            word: Prefix::default(),
            gram: Gram::word_start(script),
            letters: [0; WORD_CAPACITY],
            length: 0,
            past_expected: None,
            disguised: false,
            masked: false,
            previous,
        }
    }

    fn rank(&self) -> f32 {
        self.cost + self.spelling
    }
}

/// Nearly any two or three letters are some rare word, so short pieces must be common ones.
fn is_likely_piece(length: u8, cost: f32) -> bool {
    match length {
        1 | 2 => cost < 8.8,
        3 => cost < 11.5,
        _ => cost < 14.5,
    }
}

/// The cost of skipping the glyph as a repeat of the one before.
fn repeat_cost(written: &[char], at: usize) -> Option<f32> {
    let same = |other: Option<usize>| other.and_then(|other| written.get(other)) == Some(&written[at]);
    let (before, two_before) = (same(at.checked_sub(1)), same(at.checked_sub(2)));
    match () {
        _ if !before || stand_ins::is_mask(written[at]) => None,
        _ if two_before => Some(0.0),
        _ if same(Some(at + 1)) => Some(STRETCHED_LETTER),
        _ => Some(DOUBLED_LETTER),
    }
}

fn pruned(mut beam: Vec<Hypothesis>) -> Vec<Hypothesis> {
    beam.sort_by(|a, b| a.rank().total_cmp(&b.rank()));
    let limit = beam.first().map_or(0.0, Hypothesis::rank) + BEAM_WIDTH_NATS;
    let mut kept: Vec<Hypothesis> = Vec::with_capacity(BEAM + 1);
    for next in beam.into_iter().take_while(|next| next.rank() <= limit) {
        if kept.len() < BEAM && kept.iter().all(|better| better.word != next.word) {
            kept.push(next);
        }
    }
    kept
}

/// The words that lead up to `last`, in order.
fn pieces(last: &Finished, finished: &[Finished], glyphs: &[Glyph]) -> Vec<Piece> {
    let previous = |word: &Finished| word.previous.map(|index| &finished[index]);
    let piece = |word: &Finished| Piece {
        word: word.letters[..word.length.into()].iter().map(|&letter| lexicon::character(letter)).collect(),
        source: glyphs[previous(word).map_or(0, |before| before.end)].source.start..glyphs[word.end - 1].source.end,
        known: word.known,
    };
    let mut pieces: Vec<Piece> = std::iter::successors(Some(last), |word| previous(word)).map(piece).collect();
    pieces.reverse();
    pieces
}
