use std::path::Path;

use clap::Parser;
use evenkeel_engine::train::{Defaults, Example, Task, Trained, exits, fit};
use tempfile::tempdir;

use crate::support::checkpoint::{Architecture, Checkpoint};
use crate::{assert_close, load, settings};

const WORDS: [&str; 8] = ["bad", "sun", "tree", "road", "milk", "door", "rain", "bird"];

/// Every text of three words: does it hold the first word, and where?
fn task() -> Task {
    let example = |number: usize| {
        let text = [number % 8, number / 8 % 8, number / 64].map(|word| WORDS[word]).join(" ");
        let spans: Vec<_> = text.match_indices(WORDS[0]).map(|(start, word)| (start..start + word.len(), 1)).collect();
        Example {
            targets: vec![Some(f32::from(!spans.is_empty()))],
            spans: Some(spans),
            group: number as u64,
            text,
            ..Example::default()
        }
    };
    let defaults = Defaults { base: "none", epochs: 1.0, learning_rate: 0.02, rank: 2 };
    Task {
        tag_weight: 1.0,
        labels: vec!["bad".into()],
        tags: vec!["O".into(), "BAD".into()],
        examples: (0..512).map(example).collect(),
        defaults,
    }
}

fn train(base: &Path, output: &Path, flags: &[&str]) -> evenkeel_common::Result<Trained> {
    train_on(task(), base, output, flags)
}

fn train_on(task: Task, base: &Path, output: &Path, flags: &[&str]) -> evenkeel_common::Result<Trained> {
    #[derive(Parser)]
    struct Flags {
        #[command(flatten)]
        options: evenkeel::cli::Fitting,
    }
    let common = ["train", "--batch-size", "8", "--base", base.to_str().unwrap(), "--output", output.to_str().unwrap()];
    fit(task, &Flags::parse_from(common.iter().chain(flags)).options.into(), &settings(&["--offline"]).engine)
}

/// The written adapter, merged into its base, gives the logits that training ended on.
fn assert_loads_as_trained(output: &Path, trained: &Trained) {
    let texts: Vec<&str> = trained.validation.iter().map(|row| row.example.text.as_str()).collect();
    let model = load(output, "f32");
    let expected: Vec<f32> = trained.validation.iter().flat_map(|row| model.probabilities(&row.logits)).collect();
    assert_close(&crate::probabilities(&model, &texts), &expected, 0.03);
}

#[test]
fn a_tiny_model_learns_both_heads() {
    let folder = tempdir().unwrap();
    let (base, output) = (
        Checkpoint::new(Architecture::Bert).words(&WORDS).write(folder.path().join("base")),
        folder.path().join("out"),
    );
    let trained = train(&base, &output, &[]).unwrap();
    assert!(trained.validation.len() > 15);
    assert!(trained.validation.iter().all(|row| (row.logits[0] > 0.0) == row.example.text.contains("bad")));
    assert_loads_as_trained(&output, &trained);
    let tokens = load(&output, "auto").tag(&["sun bad door"]).unwrap().remove(0);
    assert_eq!(tokens.iter().map(|token| token.logits[1] > token.logits[0]).collect::<Vec<_>>(), [false, true, false]);
}

#[test]
fn clean_texts_take_an_early_exit_alone_and_in_any_batch() {
    let folder = tempdir().unwrap();
    let base = Checkpoint::new(Architecture::Bert).words(&WORDS).write(folder.path().join("base"));
    let output = folder.path().join("out");
    train(&base, &output, &[]).unwrap();
    let texts: Vec<String> = task().examples.into_iter().map(|example| example.text).collect();
    let repeated: Vec<String> = texts.iter().cycle().take(10 * texts.len()).cloned().collect();
    let report = exits::fit(&output, &repeated, &texts, &settings(&["--offline"]).engine).unwrap();
    assert!(report.left[0].1 > 0.2 && report.lost[0].2 == 0, "{:?} {:?}", report.left, report.lost);

    let (whole, texts) = (load(&output, "auto"), texts.iter().step_by(7).map(String::as_str).collect::<Vec<_>>());
    let early = whole.clone().with_exits();
    let results = early.classify_and_tag(&texts).unwrap();
    assert!(results.iter().any(|(_, tokens)| tokens.is_empty()));
    for ((text, (windows, tokens)), full_pass) in texts.iter().zip(results).zip(whole.classify(&texts).unwrap()) {
        assert_eq!(windows[0].logits, early.classify(&[text]).unwrap()[0][0].logits);
        assert_eq!(windows[0].logits == full_pass[0].logits, !tokens.is_empty());
        assert_eq!(windows[0].logits[0] > 0.0, full_pass[0].logits[0] > 0.0);
    }

    // They were fitted to the weights that this replaces.
    train(&base, &output, &["--stop-after", "1"]).unwrap();
    assert!(!output.join("exits.safetensors").exists());
}

#[test]
fn a_deberta_adapter_loads_as_it_was_trained() {
    for (name, adapts_queries) in [("deberta-v2", true), ("deberta-v3", false)] {
        let output = tempdir().unwrap();
        let base = Path::new("tests/engine/recorded").join(name);
        assert_loads_as_trained(output.path(), &train(&base, output.path(), &["--epochs", "0.1"]).unwrap());
        let config = std::fs::read_to_string(output.path().join("adapter_config.json")).unwrap();
        assert!(config.contains("value_proj") && config.contains("query_proj") == adapts_queries, "{config}");
    }
}

#[test]
fn an_adapter_can_be_the_base_of_the_next() {
    for architecture in [Architecture::Roberta, Architecture::DistilBert] {
        let folder = tempdir().unwrap();
        let [base, first, second] = ["base", "first", "second"].map(|name| folder.path().join(name));
        train(&Checkpoint::new(architecture).words(&WORDS).write(&base), &first, &["--epochs", "0.1"]).unwrap();
        let trained = train(&first, &second, &["--epochs", "0.1", "--frozen-layers", "1", "--rank", "3"]).unwrap();
        std::fs::remove_dir_all(first).unwrap();
        assert_loads_as_trained(&second, &trained);
    }
}

#[test]
fn a_tagger_that_goes_on_from_another_keeps_each_tag_by_its_name() {
    let folder = tempdir().unwrap();
    let [base, first, second] = ["base", "first", "second"].map(|name| folder.path().join(name));
    let tagging = |tags: [&str; 2]| {
        let examples = task().examples.into_iter().map(|example| Example { targets: Vec::new(), ..example });
        Task { labels: Vec::new(), tags: tags.map(String::from).into(), examples: examples.collect(), ..task() }
    };
    train_on(tagging(["O", "BAD"]), &Checkpoint::new(Architecture::Bert).words(&WORDS).write(base), &first, &[])
        .unwrap();
    train_on(tagging(["BAD", "O"]), &first, &second, &["--learning-rate", "1e-6", "--stop-after", "1"]).unwrap();
    let tokens = load(&second, "auto").tag(&["sun bad door"]).unwrap().remove(0);
    assert_eq!(tokens.iter().map(|token| token.logits[0] > token.logits[1]).collect::<Vec<_>>(), [false, true, false]);
}

#[test]
fn a_resumed_run_ends_on_the_same_weights() {
    let folder = tempdir().unwrap();
    let [base, whole, resumed] = ["base", "whole", "resumed"].map(|name| folder.path().join(name));
    Checkpoint::new(Architecture::Bert).words(&WORDS).write(&base);
    train(&base, &whole, &["--epochs", "0.1"]).unwrap();
    train(&base, &resumed, &["--epochs", "0.1", "--stop-after", "3"]).unwrap();
    let weights = |folder: &Path| std::fs::read(folder.join("adapter_model.safetensors")).unwrap();
    assert_ne!(weights(&resumed), weights(&whole));

    let refusal = train(&base, &resumed, &["--epochs", "0.1", "--resume", "--seed", "2"]).err().unwrap();
    assert!(refusal.to_string().contains("other examples or settings"), "{refusal}");
    train(&base, &resumed, &["--epochs", "0.1", "--resume"]).unwrap();
    assert_eq!(weights(&resumed), weights(&whole));
}
