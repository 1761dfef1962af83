//! Our results against those of Python's transformers and peft, which `reference.py` recorded.

use std::collections::BTreeMap;

use evenkeel_common::text::Script;
use evenkeel_engine::inference::Model;
use evenkeel_engine::model::softmax;
use evenkeel_language::Language;
use evenkeel_models::{Models, Role};
use serde::Deserialize;

use crate::{assert_close, probabilities, settings, try_load};

const BOUND: f32 = 1e-4;

#[derive(Deserialize)]
struct Recorded {
    texts: Vec<String>,
    pairs: Vec<(String, String)>,
    masked: (String, String),
    prompts: Vec<String>,
    deberta: Results,
    deberta_v2: Results,
    deberta_v3: Results,
    encoders: BTreeMap<String, Results>,
    generated: Vec<String>,
}

#[derive(Deserialize)]
struct Results {
    head: String,
    values: Vec<f32>,
    #[serde(default)]
    words: Vec<String>,
}

fn borrowed(texts: &[String]) -> Vec<&str> {
    texts.iter().map(String::as_str).collect()
}

impl Recorded {
    fn read() -> Self {
        serde_json::from_str(include_str!("recorded/results.json")).unwrap()
    }

    fn assert_matched(&self, model: &Model, expected: &Results) {
        let texts = borrowed(&self.texts);
        let values: Vec<f32> = match expected.head.as_str() {
            "sequence" => probabilities(model, &texts),
            "tokens" => model.tag(&texts).unwrap().iter().flatten().flat_map(|token| softmax(&token.logits)).collect(),
            "pooled" => model.embed(&texts).unwrap().concat(),
            "pairs" => {
                let pairs: Vec<(&str, &str)> = self.pairs.iter().map(|(first, second)| (&**first, &**second)).collect();
                model.classify_pairs(&pairs).unwrap().iter().flat_map(|logits| model.probabilities(logits)).collect()
            }
            _ => {
                let (before, after) = &self.masked;
                let best =
                    model.fill(&[(&format!("{before}x{after}"), before.len()..before.len() + 1)], Script::LATIN, 5);
                let (words, logits): (Vec<_>, Vec<_>) =
                    best.unwrap().remove(0).into_iter().map(|best| (best.word, best.logit)).unzip();
                assert_eq!(words, expected.words);
                softmax(&logits)
            }
        };
        assert_close(&values, &expected.values, BOUND);
    }
}

#[test]
fn small_debertas_give_transformers_states() {
    let recorded = Recorded::read();
    for (name, expected) in [("", &recorded.deberta), ("-v2", &recorded.deberta_v2), ("-v3", &recorded.deberta_v3)] {
        let load = |precision| try_load(&format!("tests/engine/recorded/deberta{name}"), &["--precision", precision]);
        recorded.assert_matched(&load("f32").unwrap(), expected);
        // f16 takes the plain operations, as a GPU does.
        assert_close(&load("f16").unwrap().embed(&borrowed(&recorded.texts)).unwrap().concat(), &expected.values, 0.03);
    }
}

#[test]
#[ignore = "downloads models"]
fn real_encoders_and_adapters_give_transformers_results_in_f32() {
    let recorded = Recorded::read();
    for (name, expected) in &recorded.encoders {
        println!("{name}");
        recorded.assert_matched(&try_load(name, &["--precision", "f32"]).unwrap(), expected);
    }
}

#[test]
#[ignore = "downloads models"]
fn real_models_stay_within_a_hundredth_in_f16() {
    let recorded = Recorded::read();
    let model = try_load("unitary/toxic-bert", &["--precision", "f16"]).unwrap();
    assert_close(
        &probabilities(&model, &borrowed(&recorded.texts)),
        &recorded.encoders["unitary/toxic-bert"].values,
        0.01,
    );
}

#[test]
#[ignore = "downloads models"]
fn real_t5_generates_transformers_tokens() {
    let recorded = Recorded::read();
    let engine =
        Models::new(&settings(&[]).with_model(Language::english(), Role::Generator, "google/flan-t5-small")).unwrap();
    let outputs = engine.job().generate(Language::english(), &borrowed(&recorded.prompts), 64).unwrap();
    assert_eq!(outputs.into_iter().flatten().collect::<Vec<_>>(), recorded.generated);
}

#[test]
#[ignore = "downloads models"]
fn real_toxic_bert_stays_within_its_int8_bounds() {
    let agreement = try_load("unitary/toxic-bert", &["--precision", "int8"]).unwrap().encoder().check(&[]).unwrap();
    assert!(agreement.mean_error <= 0.003 && agreement.worst_error <= 0.04, "{agreement:?}");
}
