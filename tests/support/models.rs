//! A tiny model for every role that has a default, so that any route or command runs offline.

use std::path::Path;

use super::checkpoint::{Architecture, Checkpoint};

pub const TOXIC_WORDS: &[&str] = &["idiot", "stupid", "shit", "дурак", "идиот"];

/// Writes the models under `home`, and gives `args` with a `--use` for each. A `--use` in `args` still wins.
///
/// The toxicity models flag `TOXIC_WORDS` as `toxic` and `insult`, and the meaning model takes `never` for a
/// contradiction. The others' weights are random.
pub fn with_tiny_models(home: &Path, args: &[&str]) -> Vec<String> {
    let plain = || Checkpoint::new(Architecture::Bert).words(&["hello", "friend", "you", "number", "привет", "ты"]);
    let toxicity = |labels| plain().labels(labels).flagging(TOXIC_WORDS).raising(&["toxic", "insult"]);
    let models = [
        ("toxicity", toxicity(&["toxic", "obscene", "threat", "insult"])),
        ("en.toxicity", toxicity(&["toxic", "severe_toxic", "obscene", "threat", "insult", "identity_hate"])),
        ("edits", plain().tags(&["keep", "delete", "refuse", "replace"]).flagging(TOXIC_WORDS)),
        ("fluency", plain().classes(&["corrupted", "natural"])),
        ("entities", plain().tags(&["O", "B-PER", "I-PER"]).flagging(&["anna", "анна"])),
        ("preservation", plain().labels(&["LABEL_0"])),
        ("en.grader", plain().labels(&["LABEL_0"])),
        ("meaning", plain().classes(&["contradiction", "entailment"]).flagging(&["never"])),
        ("masked_lm", plain()),
        ("embedding", plain()),
        ("bertscore", plain()),
    ];
    let choices = models.iter().flat_map(|(role, checkpoint)| {
        ["--use".to_owned(), format!("{role}={}", checkpoint.write(home.join("tiny").join(role)).display())]
    });
    let mut args: Vec<String> = args.iter().map(|&arg| arg.to_owned()).collect();
    let first_choice = args.iter().position(|arg| arg.starts_with("--use")).unwrap_or(args.len());
    args.splice(first_choice..first_choice, choices);
    args
}

/// A meaning model that is sure of a rewrite if either text has this word, and of no other.
pub fn judge_sure_of(word: &str) -> Checkpoint {
    let heads = ["inoffensive", "grammatical", "true"];
    Checkpoint::new(Architecture::Bert).labels(&heads).flagging(&[word]).raising(&heads)
}
