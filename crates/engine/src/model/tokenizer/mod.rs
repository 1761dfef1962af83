//! From text to a model's tokens, with byte offsets. Nothing is truncated: a long text becomes several windows.

mod files;
mod sentencepiece;
mod unigram;
mod windows;

use std::ops::Range;
use std::sync::Arc;

use evenkeel_common::text::Script;
use evenkeel_common::{Error, Result};
use tokenizers::{Decoder, Model as _};

pub(super) use self::files::FILES;
use self::files::Pipeline;
pub use self::windows::Window;
use super::Checkpoint;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Token {
    pub id: u32,
    /// With no space around it.
    pub range: Range<usize>,
    pub starts_word: bool,
}

/// What the encoder takes: tokens with the special ones around them.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Sequence {
    pub ids: Vec<u32>,
    /// How many tokens have segment 0. The rest have segment 1.
    pub first_segment: usize,
    /// The token that a head reads: the first, or a mask.
    pub focus: usize,
}

/// The special tokens around one text and around a pair.
struct Template {
    single: [Vec<u32>; 2],
    pair: [Vec<u32>; 3],
    /// How many of a pair's middle tokens have segment 0, if its second text has segment 1.
    middle_in_first_segment: Option<usize>,
}

#[derive(Clone)]
pub struct Tokenizer {
    pipeline: Arc<Pipeline>,
    template: Arc<Template>,
    /// WordPiece's token for a word with a character that it doesn't know.
    unknown_word: Option<u32>,
}

impl Tokenizer {
    pub fn open(checkpoint: &Checkpoint) -> Result<Self> {
        let pipeline = files::load(&checkpoint.base)?;
        Ok(Self {
            template: Arc::new(Template::of(&pipeline)?),
            unknown_word: pipeline.get_model().unknown_word(),
            pipeline,
        })
    }

    pub(super) fn find(folder: &super::source::Folder) -> Result<()> {
        files::find(folder).map(drop)
    }

    pub(super) fn size(&self) -> usize {
        self.pipeline.get_model().get_vocab_size()
    }

    /// How many of a sequence's `max_tokens` are left for a text.
    pub fn text_budget(&self, max_tokens: usize) -> usize {
        max_tokens.saturating_sub(self.template.single.iter().map(Vec::len).sum())
    }

    pub fn pair_budget(&self, max_tokens: usize) -> usize {
        max_tokens.saturating_sub(self.template.pair.iter().map(Vec::len).sum())
    }

    /// How many special tokens come before a single text.
    pub fn prefix_len(&self) -> usize {
        self.template.single[0].len()
    }

    pub fn mask(&self) -> Option<u32> {
        ["[MASK]", "<mask>"].iter().find_map(|mask| self.pipeline.token_to_id(mask))
    }

    pub fn tokens(&self, text: &str) -> Result<Vec<Token>> {
        let mut tokens = Vec::new();
        self.add_tokens(text, 0..text.len(), &mut tokens)?;
        Ok(tokens)
    }

    fn add_tokens(&self, text: &str, part: Range<usize>, tokens: &mut Vec<Token>) -> Result<()> {
        let encoding = self.pipeline.encode(&text[part.clone()], false).map_err(Error::internal)?;
        for (&id, &(start, end)) in encoding.get_ids().iter().zip(encoding.get_offsets()) {
            let (start, end) =
                (text.floor_char_boundary(part.start + start), text.ceil_char_boundary(part.start + end));
            let (start, piece) = (end - text[start..end].trim_start().len(), text[start..end].trim());
            let end = start + piece.len();
            // WordPiece would lose the whole of a word that is glued to an emoji.
            if Some(id) == self.unknown_word && piece.contains(char::is_alphanumeric) && piece.contains(is_symbol) {
                let characters: Vec<(usize, char)> = piece.char_indices().collect();
                for run in characters.chunk_by(|(_, a), (_, b)| is_symbol(*a) == is_symbol(*b)) {
                    let length: usize = run.iter().map(|(_, character)| character.len_utf8()).sum();
                    self.add_tokens(text, start + run[0].0..start + run[0].0 + length, tokens)?;
                }
                continue;
            }
            let inside_word =
                text[..start].ends_with(char::is_alphanumeric) && piece.starts_with(char::is_alphanumeric);
            let repeats = tokens.last().is_some_and(|last| last.range.end > start);
            tokens.push(Token { id, range: start..end, starts_word: !inside_word && !repeats });
        }
        Ok(())
    }

    /// Windows of at most `budget` tokens that together cover the text. An empty text has one.
    pub fn windows(&self, text: &str, budget: usize) -> Result<Vec<Window>> {
        Ok(windows::cut(text, &self.tokens(text)?, budget))
    }

    pub fn single(&self, ids: impl Iterator<Item = u32>) -> Sequence {
        let [before, after] = &self.template.single;
        let ids: Vec<u32> = before.iter().copied().chain(ids).chain(after.iter().copied()).collect();
        Sequence { first_segment: ids.len(), focus: 0, ids }
    }

    pub fn pair(&self, first: &[u32], second: &[u32]) -> Sequence {
        let [before, middle, after] = &self.template.pair;
        let ids = [before, first, middle, second, after].concat();
        let first_segment =
            self.template.middle_in_first_segment.map_or(ids.len(), |middle| before.len() + first.len() + middle);
        Sequence { ids, first_segment, focus: 0 }
    }

    pub(super) fn decode(&self, ids: &[u32]) -> Result<String> {
        self.pipeline.decode(ids, true).map_err(Error::internal)
    }

    /// The tokens that start a word and are all letters of this script, each with its spelling.
    pub(super) fn whole_words(&self, script: Script) -> impl Iterator<Item = (u32, String)> {
        (0..self.size() as u32).filter_map(move |id| {
            let piece = self.pipeline.id_to_token(id)?;
            let word = match (self.unknown_word, piece.strip_prefix('▁')) {
                (Some(_), _) => piece,
                (None, Some(word)) => word.to_owned(),
                (None, None) if piece.starts_with('Ġ') => {
                    self.pipeline.get_decoder()?.decode(vec![piece]).ok()?.trim_start().to_owned()
                }
                (None, None) => return None,
            };
            (!word.is_empty() && word.chars().all(|letter| Script::of(letter) == Some(script))).then_some((id, word))
        })
    }
}

fn is_symbol(character: char) -> bool {
    !character.is_alphanumeric() && !unicode_normalization::char::is_combining_mark(character)
}

impl Template {
    /// Asks the post-processor what it puts around two placeholder tokens.
    fn of(pipeline: &Pipeline) -> Result<Self> {
        let text =
            || tokenizers::Encoding::from_tokens(vec![tokenizers::Token::new(u32::MAX, String::new(), (0, 0))], 0);
        let mut second = text();
        second.set_type_ids(vec![1]);
        let single = pipeline.post_process(text(), None, true).map_err(Error::internal)?;
        let pair = pipeline.post_process(text(), Some(second), true).map_err(Error::internal)?;
        let around = |ids: &[u32]| ids.split(|&id| id == u32::MAX).map(<[u32]>::to_vec).collect::<Vec<_>>();
        let (Ok(single), Ok(around_pair)) =
            (around(single.get_ids()).try_into(), <[Vec<u32>; 3]>::try_from(around(pair.get_ids())))
        else {
            return Err(Error::Invalid("its tokenizer repeats or drops a text when it adds special tokens".into()));
        };
        let second_segment = pair.get_type_ids().iter().position(|&segment| segment == 1);
        let middle_in_first_segment = second_segment.map(|start| start.saturating_sub(around_pair[0].len() + 1));
        Ok(Self { single, pair: around_pair, middle_in_first_segment })
    }
}
