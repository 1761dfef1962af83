//! Checks a GPU against f32 on the CPU, and times it. It needs no network: the models have random weights.
//!
//! `cargo run --release -p evenkeel-engine --features cuda --example check_card [cpu]`

use std::collections::HashMap;
use std::path::Path;
use std::time::Instant;

use candle_core::{Device, Tensor};
use evenkeel_engine::inference::{Engine, Kind, Model, Settings};
use evenkeel_engine::model::{Architecture, DeviceChoice, Hub, Precision, Readout, Sequence, Source};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::json;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const WIDTH: usize = 768;
const LAYERS: usize = 12;
const TEXTS: usize = 512;
/// Of a logit in f32.
const TOLERANCE: f32 = 1e-3;

fn main() -> Result<()> {
    let (device, precisions) = match std::env::args().nth(1).as_deref() {
        Some("cpu") => (DeviceChoice::Cpu, [Precision::F32, Precision::Int8].as_slice()),
        _ => (DeviceChoice::Cuda, [Precision::F32, Precision::F16, Precision::Bf16].as_slice()),
    };
    let mut all_pass = true;
    let mut report = |name: String, passes: bool| {
        println!("{}  {name}", if passes { "ok    " } else { "FAILED" });
        all_pass &= passes;
    };
    for architecture in [Architecture::Bert, Architecture::DebertaV2] {
        let folder = tempfile::tempdir()?;
        write_model(folder.path(), architecture)?;
        let (_, on_cpu) = load(folder.path(), DeviceChoice::Cpu, Precision::F32)?;
        let samples = on_cpu.encoder().sequences(&[])?;
        for &precision in precisions {
            let (name, (engine, model)) =
                (format!("{architecture:?} in {precision}"), load(folder.path(), device, precision)?);
            if precision == Precision::F32 {
                // First, so that a worker reads the weights right after the loader's thread has sent them.
                let run = |model: &Model| model.run(Readout::EarlyLabels { tags: false }, samples.iter().cloned());
                let (ours, exact) = (run(&model)?.concat(), run(&on_cpu)?.concat());
                let agrees = ours.iter().zip(&exact).all(|(ours, exact)| (ours - exact).abs() < TOLERANCE);
                report(format!("{name}: early exits give the CPU's logits"), agrees);
            }
            let unknown = Sequence { ids: vec![1_000_000], first_segment: 1, focus: 0 };
            let is_refused = model.run(Readout::Labels, [unknown].into_iter()).is_err();
            report(
                format!("{name}: an unknown token is refused, and the device lives"),
                is_refused && engine.health().is_ok(),
            );
            let agreement = model.encoder().check(&[])?;
            report(format!("{name}: the worst error is {:.5}", agreement.worst_error), agreement.is_acceptable());

            let chat = |text: usize| Sequence { ids: vec![5; 6 + text % 19], first_segment: usize::MAX, focus: 0 };
            let started = Instant::now();
            model.run(Readout::Labels, (0..TEXTS).map(chat))?;
            println!(
                "        {name}: {:.0} texts of 15 tokens a second",
                TEXTS as f64 / started.elapsed().as_secs_f64()
            );
        }
    }
    if all_pass { Ok(()) } else { Err("some checks failed".into()) }
}

fn load(folder: &Path, device: DeviceChoice, precision: Precision) -> Result<(Engine, Model)> {
    let engine = Engine::new(&Settings { device, precision, ..Settings::new(Hub::new(folder.to_owned())) })?;
    let model = engine.job().encoder(&engine.slot(Source::Path(folder.join("adapter")), Kind::Encoder))?;
    Ok((engine, model))
}

/// A base-size classifier that spells words by letters, and an adapter that adds only early exits.
fn write_model(folder: &Path, architecture: Architecture) -> Result<()> {
    let letters = ('a'..='z').flat_map(|letter| [letter.to_string(), format!("##{letter}")]);
    let vocabulary: Vec<String> =
        ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"].map(String::from).into_iter().chain(letters).collect();
    let is_bert = architecture == Architecture::Bert;
    let config = json!({
        "model_type": if is_bert { "bert" } else { "deberta-v2" }, "num_hidden_layers": LAYERS, "num_attention_heads": 12,
        "max_position_embeddings": 128, "problem_type": "multi_label_classification", "position_biased_input": is_bert,
        "relative_attention": true, "pos_att_type": "p2c|c2p", "position_buckets": 64, "share_att_key": true,
    });
    let mut linears = vec![("pooler.dense".to_owned(), WIDTH, WIDTH), ("classifier".to_owned(), 1, WIDTH)];
    let mut norms = vec!["embeddings.LayerNorm".to_owned()];
    for layer in 0..LAYERS {
        let (prefix, names) = architecture.layer(layer);
        let square = names.qkv.iter().chain([&names.attention_output]).map(|&name| (name, WIDTH, WIDTH));
        let all = square.chain([(names.ffn_up, 4 * WIDTH, WIDTH), (names.ffn_down, WIDTH, 4 * WIDTH)]);
        linears.extend(all.map(|(name, outputs, inputs)| (format!("{prefix}.{name}"), outputs, inputs)));
        norms.extend([names.attention_norm, names.output_norm].map(|name| format!("{prefix}.{name}")));
    }
    let tables = [("embeddings.word", vocabulary.len()), ("embeddings.position", 128), ("encoder.rel", 128)];
    linears.extend(tables.map(|(name, rows)| (format!("{name}_embeddings"), rows, WIDTH)));
    let mut tensors = random_linears(linears)?;
    for norm in norms {
        for (part, value) in [("weight", 1f32), ("bias", 0.0)] {
            tensors.insert(format!("{norm}.{part}"), Tensor::new(vec![value; WIDTH], &Device::Cpu)?);
        }
    }
    let exit = |layer| [(format!("{layer}.tokens"), 8, WIDTH), (format!("{layer}.output"), 1, 16)];
    let mut exits = random_linears([2, 4, 6].into_iter().flat_map(exit))?;
    exits.insert("ceilings".into(), Tensor::new(&[0f32], &Device::Cpu)?);

    let adapter = json!({"peft_type": "LORA", "base_model_name_or_path": folder, "r": 1, "lora_alpha": 1});
    std::fs::create_dir(folder.join("adapter"))?;
    for (file, text) in [
        ("vocab.txt", vocabulary.join("\n")),
        ("config.json", config.to_string()),
        ("adapter/adapter_config.json", adapter.to_string()),
    ] {
        std::fs::write(folder.join(file), text)?;
    }
    for (file, tensors) in [("model", tensors), ("adapter/exits", exits), ("adapter/adapter_model", HashMap::new())] {
        candle_core::safetensors::save(&tensors, folder.join(format!("{file}.safetensors")))?;
    }
    Ok(())
}

/// From each one's name, outputs and inputs.
fn random_linears(linears: impl IntoIterator<Item = (String, usize, usize)>) -> Result<HashMap<String, Tensor>> {
    let (mut random, mut tensors) = (StdRng::seed_from_u64(1), HashMap::new());
    for (name, outputs, inputs) in linears {
        let bound = (inputs as f32).sqrt().recip();
        for (part, shape) in [("weight", vec![outputs, inputs]), ("bias", vec![outputs])] {
            let values = (0..shape.iter().product()).map(|_| random.random_range(-bound..bound)).collect();
            tensors.insert(format!("{name}.{part}"), Tensor::from_vec(values, shape, &Device::Cpu)?);
        }
    }
    Ok(tensors)
}
