//! What a `tokenizer.json` would say of a SentencePiece model, for checkpoints that have only that.

use std::collections::{BTreeMap, HashMap};

use base64::Engine;
use evenkeel_common::{Error, Result};
use itertools::Itertools;
use prost::Message;
use serde_json::{Value, json};

use crate::model::source::Folder;

/// SentencePiece writes a space so.
const SPACE: &str = "▁";

// The fields that are needed of `sentencepiece_model.proto`.
#[derive(Message)]
struct ModelProto {
    #[prost(message, repeated, tag = "1")]
    pieces: Vec<Piece>,
    #[prost(message, required, tag = "2")]
    trainer: TrainerSpec,
    #[prost(message, required, tag = "3")]
    normalizer: NormalizerSpec,
}

#[derive(Message)]
struct Piece {
    #[prost(string, tag = "1")]
    text: String,
    #[prost(float, tag = "2")]
    score: f32,
    #[prost(int32, optional, tag = "3", default = "1")]
    kind: Option<i32>,
}

const NORMAL: i32 = 1;
const UNKNOWN: i32 = 2;
const CONTROL: i32 = 3;
const USER_DEFINED: i32 = 4;

#[derive(Message)]
struct TrainerSpec {
    #[prost(int32, optional, tag = "3", default = "1")]
    model_type: Option<i32>,
    #[prost(bool, tag = "24")]
    treat_whitespace_as_suffix: bool,
    #[prost(bool, tag = "35")]
    byte_fallback: bool,
}

const UNIGRAM: i32 = 1;
const BPE: i32 = 2;

#[derive(Message)]
struct NormalizerSpec {
    #[prost(bytes = "vec", tag = "2")]
    precompiled_charsmap: Vec<u8>,
    #[prost(bool, optional, tag = "3", default = "true")]
    add_dummy_prefix: Option<bool>,
    #[prost(bool, optional, tag = "4", default = "true")]
    remove_extra_whitespaces: Option<bool>,
}

impl Piece {
    fn new(text: &str, kind: i32) -> Self {
        Self { text: text.to_owned(), score: 0.0, kind: Some(kind) }
    }
}

/// The file gives the pieces. Their ids and the special tokens around a text are up to transformers' class.
pub fn describe(folder: &Folder, file: &str, settings: &Value) -> Result<Value> {
    let mut model = ModelProto::decode(folder.require(file)?).map_err(folder.unreadable(file))?;
    let config: Value = folder.json("config.json")?.unwrap_or_default();
    let names = [&settings["tokenizer_class"], &config["tokenizer_class"], &config["model_type"]];
    let class =
        names.into_iter().find_map(Value::as_str).unwrap_or(if file == "spiece.model" { "t5" } else { "xlm-roberta" });
    let (single, pair): (&[&str], &[&str]) = match class.trim_end_matches("Fast") {
        "T5Tokenizer" | "MT5Tokenizer" | "t5" | "mt5" => {
            let sentinels = (0..settings["extra_ids"].as_u64().unwrap_or(100).min(u16::MAX.into())).rev();
            model.pieces.extend(sentinels.map(|number| Piece::new(&format!("<extra_id_{number}>"), CONTROL)));
            (&["A", "</s>"], &["A", "</s>", "B", "</s>"])
        }
        "XLMRobertaTokenizer" | "xlm-roberta" => {
            // fairseq's four special tokens take the place of SentencePiece's three.
            let specials = [("<s>", CONTROL), ("<pad>", CONTROL), ("</s>", CONTROL), ("<unk>", UNKNOWN)];
            model.pieces.splice(..model.pieces.len().min(3), specials.map(|(text, kind)| Piece::new(text, kind)));
            model.pieces.push(Piece::new("<mask>", CONTROL));
            (&["<s>", "A", "</s>"], &["<s>", "A", "</s>", "</s>", "B", "</s>"])
        }
        "DebertaV2Tokenizer" | "deberta-v2" => {
            if settings["do_lower_case"] == true || settings["split_by_punct"] == true {
                return Err(unsupported("has do_lower_case or split_by_punct"));
            }
            if model.pieces.iter().all(|piece| piece.text != "[MASK]") {
                model.pieces.push(Piece::new("[MASK]", CONTROL));
            }
            (&["[CLS]", "A", "[SEP]"], &["[CLS]", "A", "[SEP]", "B", "[SEP]"])
        }
        other => return Err(unsupported(&format!("is for {other}"))),
    };
    let ids: HashMap<&str, usize> = model.pieces.iter().map(|piece| piece.text.as_str()).zip(0..).collect();
    let unknown = model.pieces.iter().position(|piece| piece.kind() == UNKNOWN);
    let (Some(unknown), true) = (unknown, ids.contains_key(single[single.len() - 1])) else {
        return Err(folder.unreadable(file)("it has no piece for unknown text, or none for a text's end"));
    };

    let byte_fallback = model.trainer.byte_fallback;
    let pieces = match model.trainer.model_type() {
        _ if model.trainer.treat_whitespace_as_suffix => return Err(unsupported("marks the ends of words")),
        UNIGRAM => {
            let vocabulary = model.pieces.iter().map(|piece| (&piece.text, piece.score)).collect_vec();
            json!({"type": "Unigram", "unk_id": unknown, "byte_fallback": byte_fallback, "vocab": vocabulary})
        }
        BPE => json!({
            "type": "BPE", "unk_token": model.pieces[unknown].text, "fuse_unk": true, "byte_fallback": byte_fallback,
            "vocab": ids.iter().collect::<BTreeMap<_, _>>(), "merges": model.merges(),
            "ignore_merges": model.of_kind(USER_DEFINED).next().is_some(),
        }),
        _ => return Err(unsupported("is neither unigram nor BPE")),
    };
    let template = |parts: &[&str]| {
        let kind = |part| if ["A", "B"].contains(part) { "Sequence" } else { "SpecialToken" };
        parts.iter().map(|part| json!({kind(part): {"id": part, "type_id": 0}})).collect_vec()
    };
    let specials: BTreeMap<_, _> = pair
        .iter()
        .copied()
        .filter(|part| !["A", "B"].contains(part))
        .filter_map(|text| Some((text, json!({"id": text, "ids": [ids.get(text)?], "tokens": [text]}))))
        .collect();
    let space = json!({"type": "Metaspace", "replacement": SPACE, "prepend_scheme": "always"});
    Ok(json!({
        "added_tokens": added_tokens(folder, settings, &model.pieces)?,
        "normalizer": {"type": "Sequence", "normalizers": model.normalizers()},
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": model.pre_tokenizers()},
        "post_processor": {"type": "TemplateProcessing", "single": template(single), "pair": template(pair), "special_tokens": specials},
        "decoder": {"type": "Sequence", "decoders": [space, {"type": "ByteFallback"}]},
        "model": pieces,
    }))
}

fn unsupported(fault: &str) -> Error {
    Error::Invalid(format!(
        "its SentencePiece model {fault}, which is not read; write a tokenizer.json with AutoTokenizer.from_pretrained(..).save_pretrained(..)"
    ))
}

impl ModelProto {
    fn of_kind(&self, kind: i32) -> impl Iterator<Item = &Piece> {
        self.pieces.iter().filter(move |piece| piece.kind() == kind)
    }

    /// SentencePiece joins the two neighbours that make the piece with the best score.
    fn merges(&self) -> Vec<(&str, &str)> {
        let known: foldhash::HashSet<&str> = self.of_kind(NORMAL).map(|piece| piece.text.as_str()).collect();
        let best_first = self.of_kind(NORMAL).sorted_by(|a, b| b.score.total_cmp(&a.score));
        let halves =
            best_first.flat_map(|piece| piece.text.char_indices().skip(1).map(|(at, _)| piece.text.split_at(at)));
        halves.filter(|(left, right)| known.contains(left) && known.contains(right)).collect()
    }

    fn normalizers(&self) -> Vec<Value> {
        let (spec, mut steps) = (&self.normalizer, Vec::new());
        if !spec.precompiled_charsmap.is_empty() {
            let map = base64::engine::general_purpose::STANDARD.encode(&spec.precompiled_charsmap);
            steps.push(json!({"type": "Precompiled", "precompiled_charsmap": map}));
        }
        if spec.remove_extra_whitespaces() {
            steps.push(json!({"type": "Replace", "pattern": {"Regex": r"\A +| +\z|(?<= ) +"}, "content": ""}));
        }
        if spec.add_dummy_prefix() {
            steps.push(json!({"type": "Prepend", "prepend": SPACE}));
        }
        steps
    }

    fn pre_tokenizers(&self) -> Vec<Value> {
        // Going word by word is quicker, and gives the same unless a piece reaches over a space.
        let by_word = !self.pieces.iter().any(|piece| piece.text.rfind(SPACE).is_some_and(|at| at > 0));
        let mut steps =
            vec![json!({"type": "Metaspace", "replacement": SPACE, "prepend_scheme": "never", "split": by_word})];
        let longest_first = self.of_kind(USER_DEFINED).sorted_by_key(|piece| piece.text.len()).rev();
        let literal = |text: &str| text.chars().map(|c| format!(r"\x{{{:x}}}", u32::from(c))).join("");
        let whole = longest_first.map(|piece| literal(&piece.text)).join("|");
        if self.trainer.model_type() == BPE && !whole.is_empty() {
            steps.push(json!({"type": "Split", "pattern": {"Regex": whole}, "behavior": "Isolated", "invert": false}));
        }
        steps
    }
}

/// The special tokens, which decoding leaves out, and the tokens that were added to the vocabulary for fine-tuning.
fn added_tokens(folder: &Folder, settings: &Value, pieces: &[Piece]) -> Result<Vec<Value>> {
    let mut added = BTreeMap::new();
    let listed: BTreeMap<String, usize> = folder.json("added_tokens.json")?.unwrap_or_default();
    added.extend(listed.iter().map(|(text, &id)| (id, (text.as_str(), false))));
    for (id, token) in settings["added_tokens_decoder"].as_object().into_iter().flatten() {
        added.extend(id.parse().ok().zip(token["content"].as_str().map(|text| (text, token["special"] == true))));
    }
    let added = added.split_off(&pieces.len());
    // The tokenizers crate numbers them in order, whatever ids it is told.
    if !added.keys().copied().eq(pieces.len()..pieces.len() + added.len()) {
        return Err(unsupported("has added tokens whose ids leave a gap"));
    }
    let specials = pieces.iter().enumerate().filter(|(_, piece)| [CONTROL, UNKNOWN].contains(&piece.kind()));
    let tokens = specials.map(|(id, piece)| (id, (piece.text.as_str(), true))).chain(added);
    let describe = |(id, (text, special)): (usize, (&str, bool))| json!({"id": id, "content": text, "special": special, "single_word": false, "lstrip": false, "rstrip": false, "normalized": false});
    Ok(tokens.map(describe).collect())
}
