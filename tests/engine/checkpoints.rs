use std::fs;

use candle_core::{DType, Device, Tensor};
use candle_transformers::models::bert;
use evenkeel_common::text::Script;
use tempfile::tempdir;

use crate::support::checkpoint::{Architecture, Checkpoint, LAYERS};
use crate::{assert_close, load, probabilities, try_load};

const ARCHITECTURES: [Architecture; 3] = [Architecture::Bert, Architecture::Roberta, Architecture::DistilBert];
const TEXTS: [&str; 4] = ["hello there", "", "a somewhat longer text, with commas", "привет"];

#[test]
fn the_encoder_agrees_with_candles_own_bert() {
    let folder = tempdir().unwrap();
    let model = load(&Checkpoint::new(Architecture::Bert).write(&folder), "f32");
    let config: bert::Config = serde_json::from_slice(&fs::read(folder.path().join("config.json")).unwrap()).unwrap();
    let tensors = candle_core::safetensors::load(folder.path().join("model.safetensors"), &Device::Cpu).unwrap();
    let theirs =
        bert::BertModel::load(candle_nn::VarBuilder::from_tensors(tensors, DType::F32, &Device::Cpu), &config).unwrap();
    for states in model.token_states(&TEXTS, LAYERS).unwrap() {
        let ids = Tensor::new(&states.ids[..], &Device::Cpu).unwrap().unsqueeze(0).unwrap();
        let expected = theirs.forward(&ids, &ids.zeros_like().unwrap(), None).unwrap();
        assert_close(&states.values, &expected.flatten_all().unwrap().to_vec1().unwrap(), 1e-4);
    }
}

#[test]
fn each_precision_stays_near_f32_and_scores_a_text_the_same_in_any_batch() {
    for architecture in ARCHITECTURES {
        let folder = tempdir().unwrap();
        Checkpoint::new(architecture).classes(&["a", "b", "c"]).write(&folder);
        let exact = probabilities(&load(folder.path(), "f32"), &TEXTS);
        assert_close(&probabilities(&load(folder.path(), "f16"), &TEXTS), &exact, 0.01);
        for precision in ["f32", "int8"] {
            let model = load(folder.path(), precision);
            let together = probabilities(&model, &TEXTS);
            assert_close(&together, &exact, 0.04);
            assert_eq!(together, TEXTS.map(|text| probabilities(&model, &[text])).concat());
        }
    }
}

#[test]
fn a_pickle_with_no_model_type_is_the_same_model() {
    for architecture in ARCHITECTURES {
        let (folder, checkpoint) = (tempdir().unwrap(), Checkpoint::new(architecture).classes(&["neutral", "toxic"]));
        let plain = load(&checkpoint.write(folder.path().join("plain")), "f32");
        let pickled = load(&checkpoint.pickled().write(folder.path().join("pickled")), "f32");
        assert_eq!(probabilities(&pickled, &TEXTS), probabilities(&plain, &TEXTS));
    }
}

#[test]
fn both_heads_find_a_word_glued_to_an_emoji_at_the_end_of_a_long_text() {
    let folder = tempdir().unwrap();
    let model = load(
        &Checkpoint::new(Architecture::Bert)
            .labels(&["toxic"])
            .tags(&["O", "TOXIC"])
            .flagging(&["idiot"])
            .write(&folder),
        "auto",
    );
    let text = "All is well. ".repeat(30) + "You 🚀🚀idiot🚀.";
    let (windows, tokens) = model.classify_and_tag(&[&text]).unwrap().remove(0);
    let flags: Vec<bool> = windows.iter().map(|window| model.probabilities(&window.logits)[0] > 0.9).collect();
    assert_eq!(flags, [false, false, true]);
    let tagged = tokens.iter().filter(|token| token.logits[1] > token.logits[0]);
    assert_eq!(tagged.map(|token| &text[token.range.clone()]).collect::<Vec<_>>(), ["idiot"]);
}

#[test]
fn a_mask_is_filled_with_whole_words_of_the_script_however_long_the_text() {
    for architecture in ARCHITECTURES {
        let folder = tempdir().unwrap();
        let model = load(&Checkpoint::new(architecture).words(&["кошка", "cat"]).write(&folder), "auto");
        let text = "слово ".repeat(500);
        let candidates = model.fill(&[(&text, 2200..2210)], Script::CYRILLIC, 100).unwrap().remove(0);
        assert_eq!(candidates.len(), 34, "the alphabet and one word");
        assert!(
            candidates.is_sorted_by(|a, b| a.logit >= b.logit)
                && candidates.iter().any(|candidate| candidate.word == "кошка")
        );
    }
}

#[test]
fn a_special_token_that_a_user_types_is_text() {
    let folder = tempdir().unwrap();
    let model = load(&Checkpoint::new(Architecture::Bert).write(&folder), "f32");
    assert_eq!(model.token_ids("[SEP]").unwrap(), model.token_ids("[ sep ]").unwrap());
}

#[test]
fn packed_weights_are_made_again_when_damaged_or_stale() {
    let (folder, checkpoint) = (tempdir().unwrap(), Checkpoint::new(Architecture::Bert).labels(&["a"]));
    let scores = || probabilities(&load(folder.path(), "int8"), &TEXTS);
    checkpoint.write(&folder);
    let first = scores();
    let packed = folder.path().join("cache/evenkeel-packed").read_dir().unwrap().next().unwrap().unwrap().path();
    let whole = fs::read(&packed).unwrap();
    let zeroed = [&whole[..whole.len() / 2], &vec![0; whole.len().div_ceil(2)]].concat();
    for damaged in [&zeroed[..], &whole[..20], &[]] {
        fs::remove_file(&packed).unwrap();
        fs::write(&packed, damaged).unwrap();
        assert_eq!(scores(), first);
        assert_eq!(fs::read(&packed).unwrap(), whole);
    }
    checkpoint.seed(2).write(&folder);
    assert_close(&scores(), &probabilities(&load(folder.path(), "f32"), &TEXTS), 0.04);
}

#[test]
fn a_folder_that_is_overwritten_changes_nothing_until_it_is_loaded_again_under_another_revision() {
    for precision in ["f32", "int8"] {
        let (folder, checkpoint) = (tempdir().unwrap(), Checkpoint::new(Architecture::Bert).labels(&["a"]));
        let model = load(&checkpoint.write(&folder), precision);
        let before = probabilities(&model, &TEXTS);
        checkpoint.clone().seed(2).write(&folder);
        fs::write(folder.path().join("blend.json"), "{}").unwrap();
        assert_eq!(probabilities(&model, &TEXTS), before);
        assert_eq!(model.encoder().checkpoint.attachment("blend.json").unwrap(), None);

        let revision = || load(folder.path(), precision).encoder().checkpoint.revision.clone();
        fs::remove_file(folder.path().join("blend.json")).unwrap();
        assert_ne!(revision(), model.encoder().checkpoint.revision);
        checkpoint.write(&folder);
        assert_eq!(revision(), model.encoder().checkpoint.revision);
    }
}

#[test]
fn a_model_that_cannot_be_loaded_is_an_error_that_names_it_and_the_cause() {
    let damages = [
        ("vocab.txt", None, "tokenizer.json is missing"),
        ("model.safetensors", None, "model.safetensors is missing"),
        ("model.safetensors", Some("cut"), "model.safetensors can't be read"),
        ("config.json", Some(r#"{"model_type": "gpt2"}"#), "its model_type is gpt2; use a BERT"),
    ];
    for (file, content, cause) in damages {
        let folder = tempdir().unwrap();
        let path = Checkpoint::new(Architecture::Bert).write(&folder).join(file);
        content.map_or_else(|| fs::remove_file(&path), |content| fs::write(&path, content)).unwrap();
        let name = folder.path().to_str().unwrap();
        let message = try_load(name, &["--offline"]).err().unwrap().to_string();
        assert!(message.contains(name) && message.contains(cause), "{message}");
    }
}

#[test]
fn a_tokenizer_that_panics_as_it_is_read_fails_only_its_own_model() {
    let (folder, checkpoint) = (tempdir().unwrap(), Checkpoint::new(Architecture::Bert));
    let damaged = checkpoint.write(folder.path().join("damaged"));
    fs::write(damaged.join("tokenizer.json"), r#"{"normalizer": {"type": "Precompiled"}}"#).unwrap();
    assert!(try_load(damaged.to_str().unwrap(), &["--offline"]).is_err());
    load(&checkpoint.write(folder.path().join("whole")), "f32");
}

#[test]
#[cfg(not(feature = "cuda"))]
fn asking_for_a_gpu_that_is_not_there_is_an_error() {
    assert!(try_load("none", &["--device", "cuda"]).err().unwrap().to_string().contains("--features cuda"));
}
