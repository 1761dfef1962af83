//! Building a tokenizer from `tokenizer.json`, or from the vocabulary or SentencePiece files that older checkpoints have instead.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError, Weak};

use evenkeel_common::{Error, Result};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokenizers::models::TrainerWrapper;
use tokenizers::{
    DecoderWrapper, Model, ModelWrapper, NormalizerWrapper, PostProcessorWrapper, PreTokenizerWrapper, Token,
    TokenizerImpl,
};
use xxhash_rust::xxh3::xxh3_128;

use super::sentencepiece;
use super::unigram::Unigram;
use crate::model::source::Folder;

pub type Pipeline = TokenizerImpl<Pieces, NormalizerWrapper, PreTokenizerWrapper, PostProcessorWrapper, DecoderWrapper>;

/// The sets of files that can make a tokenizer, the best first.
pub const FILES: &[&[&str]] = &[
    &["tokenizer.json"],
    &["vocab.txt"],
    &["vocab.json", "merges.txt"],
    &["spiece.model"],
    &["sentencepiece.bpe.model"],
    &["spm.model"],
];

/// Models with the same tokenizer share it.
static LOADED: Mutex<Vec<(u128, Weak<Pipeline>)>> = Mutex::new(Vec::new());

pub fn find(folder: &Folder) -> Result<&'static str> {
    let found = FILES.iter().map(|files| files[0]).find(|file| folder.has(file));
    found.ok_or_else(|| {
        Error::NotFound(format!(
            "{} is missing, and there is no vocab.txt, vocab.json or SentencePiece model; transformers writes it with AutoTokenizer.from_pretrained(..).save_pretrained(..)",
            folder.path("tokenizer.json").display()
        ))
    })
}

pub fn load(folder: &Folder) -> Result<Arc<Pipeline>> {
    let file = find(folder)?;
    let settings = || Ok::<Value, Error>(folder.json("tokenizer_config.json")?.unwrap_or_default());
    let description = match file {
        "vocab.txt" => word_pieces(&text(folder, file)?, &settings()?).to_string().into(),
        "vocab.json" => byte_pairs(&folder.json(file)?.unwrap_or_default(), &text(folder, "merges.txt")?, &settings()?)
            .to_string()
            .into(),
        "tokenizer.json" => folder.require(file)?,
        _ => sentencepiece::describe(folder, file, &settings()?)?.to_string().into(),
    };
    let digest = xxh3_128(&description);
    // The tokenizers crate panics on some damaged files, which must fail only their own model.
    let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(pipeline) =
        loaded.iter().filter(|(other, _)| *other == digest).find_map(|(_, pipeline)| pipeline.upgrade())
    {
        return Ok(pipeline);
    }
    let mut pipeline: Pipeline = serde_json::from_slice(&description).map_err(folder.unreadable(file))?;
    pipeline.with_padding(None).with_truncation(None).map_err(Error::internal)?;
    // A user who types [SEP] or [MASK] has typed text.
    pipeline.set_encode_special_tokens(true);
    let pipeline = Arc::new(pipeline);
    loaded.push((digest, Arc::downgrade(&pipeline)));
    Ok(pipeline)
}

fn text(folder: &Folder, file: &str) -> Result<String> {
    String::from_utf8(folder.require(file)?.into()).map_err(folder.unreadable(file))
}

/// What transformers' `BertTokenizer` makes of a `vocab.txt`.
fn word_pieces(lines: &str, settings: &Value) -> Value {
    let vocabulary: serde_json::Map<String, Value> =
        lines.lines().zip(0u32..).map(|(piece, id)| (piece.to_owned(), id.into())).collect();
    let special = |token: &str| json!([token, vocabulary.get(token)]);
    json!({
        "normalizer": {
            "type": "BertNormalizer",
            "clean_text": true,
            "handle_chinese_chars": settings["tokenize_chinese_chars"].as_bool().unwrap_or(true),
            "strip_accents": settings["strip_accents"].as_bool(),
            "lowercase": settings["do_lower_case"].as_bool().unwrap_or(true),
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": special("[CLS]"), "sep": special("[SEP]")},
        "model": {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 100, "vocab": vocabulary},
    })
}

/// What transformers' `RobertaTokenizer` makes of a `vocab.json` and `merges.txt`. DeBERTa's frames its texts as BERT's does.
fn byte_pairs(vocabulary: &Value, merges: &str, settings: &Value) -> Value {
    let prefix_space = settings["add_prefix_space"].as_bool().unwrap_or(false);
    let bytes = json!({"type": "ByteLevel", "add_prefix_space": prefix_space, "trim_offsets": true});
    let special = |token: &str| json!([token, vocabulary[token]]);
    let frame = match vocabulary.get("[CLS]") {
        Some(_) => json!({"type": "BertProcessing", "cls": special("[CLS]"), "sep": special("[SEP]")}),
        None => {
            json!({"type": "RobertaProcessing", "cls": special("<s>"), "sep": special("</s>"), "trim_offsets": true, "add_prefix_space": prefix_space})
        }
    };
    let merges: Vec<&str> = merges.lines().filter(|line| !line.is_empty() && !line.starts_with("#version")).collect();
    json!({"pre_tokenizer": bytes, "decoder": bytes, "post_processor": frame, "model": {"type": "BPE", "vocab": vocabulary, "merges": merges}})
}

/// The step that splits a word into pieces.
pub enum Pieces {
    Unigram(Unigram),
    Library(Box<ModelWrapper>),
}

impl Pieces {
    pub fn unknown_word(&self) -> Option<u32> {
        match self {
            Self::Library(model) if let ModelWrapper::WordPiece(pieces) = &**model => {
                pieces.token_to_id(&pieces.unk_token)
            }
            _ => None,
        }
    }
}

impl<'de> Deserialize<'de> for Pieces {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Piece<'a>(#[serde(borrow)] Cow<'a, str>, f64);
        #[derive(Deserialize)]
        struct UnigramFile<'a> {
            unk_id: u32,
            #[serde(default)]
            byte_fallback: bool,
            #[serde(borrow)]
            vocab: Vec<Piece<'a>>,
        }
        let json = <&RawValue>::deserialize(deserializer)?.get();
        match serde_json::from_str(json) {
            Ok(UnigramFile { unk_id, byte_fallback: false, vocab }) => {
                Ok(Self::Unigram(Unigram::new(vocab.into_iter().map(|Piece(piece, score)| (piece, score)), unk_id)))
            }
            _ => serde_json::from_str(json).map(Self::Library).map_err(serde::de::Error::custom),
        }
    }
}

impl Model for Pieces {
    type Trainer = TrainerWrapper;

    fn tokenize(&self, word: &str) -> tokenizers::Result<Vec<Token>> {
        match self {
            Self::Unigram(model) => Ok(model.tokenize(word)),
            Self::Library(model) => model.tokenize(word),
        }
    }

    fn token_to_id(&self, token: &str) -> Option<u32> {
        match self {
            Self::Unigram(model) => model.ids.get(token).copied(),
            Self::Library(model) => model.token_to_id(token),
        }
    }

    fn id_to_token(&self, id: u32) -> Option<String> {
        match self {
            Self::Unigram(model) => model.pieces.get(id as usize).map(ToString::to_string),
            Self::Library(model) => model.id_to_token(id),
        }
    }

    fn get_vocab(&self) -> HashMap<String, u32> {
        (0..self.get_vocab_size() as u32).filter_map(|id| Some((self.id_to_token(id)?, id))).collect()
    }

    fn get_vocab_size(&self) -> usize {
        match self {
            Self::Unigram(model) => model.pieces.len(),
            Self::Library(model) => model.get_vocab_size(),
        }
    }

    fn save(&self, _: &Path, _: Option<&str>) -> tokenizers::Result<Vec<PathBuf>> {
        Err("a loaded tokenizer is only read".into())
    }

    fn get_trainer(&self) -> TrainerWrapper {
        tokenizers::models::unigram::UnigramTrainer::default().into()
    }
}
