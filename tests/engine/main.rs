//! The engine, through its public interface: on small checkpoints, and on real models against transformers' results.

#[path = "../support/mod.rs"]
mod support;

mod checkpoints;
mod formats;
mod hub;
mod training;
mod transformers;

use std::path::Path;

use clap::Parser;
use evenkeel_engine::inference::Model;
use evenkeel_language::Language;
use evenkeel_models::{Models, Role, Settings};

fn settings(flags: &[&str]) -> Settings {
    #[derive(Parser)]
    struct Flags {
        #[command(flatten)]
        settings: evenkeel::config::ModelFlags,
    }
    let mut settings = Flags::parse_from(["evenkeel"].iter().chain(flags)).settings;
    // A test's own hub is on loopback, and must be asked even where the developer works offline.
    settings.offline_by_variable &= !flags.contains(&"--hub");
    settings.into()
}

fn try_load(model: &str, flags: &[&str]) -> evenkeel_common::Result<Model> {
    Models::new(&settings(flags).with_model(Language::english(), Role::Embedding, model))?
        .job()
        .model(Role::Embedding, Language::english())
}

/// Loads a folder with no network, keeping packed weights inside it.
fn load(folder: &Path, precision: &str) -> Model {
    let cache = folder.join("cache");
    try_load(
        folder.to_str().unwrap(),
        &["--offline", "--precision", precision, "--models-dir", cache.to_str().unwrap()],
    )
    .unwrap()
}

fn probabilities(model: &Model, texts: &[&str]) -> Vec<f32> {
    model.classify(texts).unwrap().iter().flatten().flat_map(|window| model.probabilities(&window.logits)).collect()
}

#[track_caller]
fn assert_close(actual: &[f32], expected: &[f32], bound: f32) {
    assert_eq!(actual.len(), expected.len());
    assert!(!actual.is_empty());
    let worst = actual.iter().zip(expected).map(|(a, b)| (a - b).abs()).max_by(f32::total_cmp).unwrap();
    assert!(worst <= bound, "an error of {worst} exceeds {bound}");
}
