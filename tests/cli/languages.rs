//! Adding a language by data alone.

use std::fs;

use serde_json::json;
use tempfile::TempDir;

use crate::support::checkpoint::{Architecture, Checkpoint};
use crate::{Run, evenkeel};

const RUDE: &str = "ᚠᚢᚦ";
const KIND: &str = "ᚨᚱᚲ";

/// A folder with the pack of a made-up language in runes, whose classifier has a label that no other has.
fn runish() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let pack = folder.path().join("runish");
    let classifier = Checkpoint::new(Architecture::Bert).words(&[KIND]).labels(&["toxic", "curse"]);
    let model = classifier.flagging(&[RUDE]).raising(&["toxic", "curse"]).write(pack.join("model"));
    fs::write(pack.join("language.toml"), "scripts = ['Runic']").unwrap();
    fs::write(pack.join("models.toml"), format!("[default]\ntoxicity = '{}'", model.display())).unwrap();
    folder
}

fn run(packs: &TempDir, args: &[&str], input: &str) -> Run {
    let home = tempfile::tempdir().unwrap();
    let mut command = crate::support::isolated_binary(home.path());
    Run::of(command.args(args).arg("--languages-dir").arg(packs.path()), input)
}

#[test]
fn a_made_up_language_is_scored_by_its_own_model_and_is_not_rewritten() {
    let (packs, texts) = (runish(), format!("{KIND} {RUDE}\n{KIND}\n"));
    for language in ["auto", "runish"] {
        let results = run(&packs, &["detox", "--json", "--fallback", "block", "--language", language], &texts).json();
        let [rude, kind] = &results[..] else { panic!("{results:?}") };
        assert_eq!(json!([rude["language"], rude["status"], rude["reason"]]), json!(["runish", "blocked", "language"]));
        assert!(rude["labels"]["curse"].as_f64().unwrap() > 0.5);
        assert_eq!(kind["text"], KIND);
    }
}

#[test]
fn what_a_pack_lacks_is_off() {
    let listed = run(&runish(), &["models", "list", "--json"], "").json();
    let roles: Vec<_> = listed.iter().filter(|model| model["language"] == "runish").map(|it| &it["role"]).collect();
    assert_eq!(roles, ["toxicity"]);
}

#[test]
fn a_fault_in_a_pack_is_named() {
    let packs = runish();
    fs::write(packs.path().join("runish/language.toml"), "scripts = ['Runes']").unwrap();
    let message = run(&packs, &["toxicity"], "").failure();
    assert!(message.contains("language.toml") && message.contains("Runes is no script"), "{message}");
    assert!(evenkeel(&["toxicity", "--language", "runish"], "").failure().contains("unknown language"));
}
