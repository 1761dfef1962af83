use std::fs;
use std::path::Path;

use itertools::Itertools;

use crate::support::checkpoint::{Architecture, Checkpoint};
use crate::{Run, evenkeel};

fn column(output: &str, separator: char, index: usize) -> Vec<&str> {
    output.lines().map(|line| line.split(separator).nth(index).unwrap()).collect()
}

#[test]
fn each_line_gets_one_line() {
    let output = evenkeel(&["toxicity", "--spans", "--block", "spam"], "you idiot\r\n\r\nпривет\r\nsp4m").ok();
    assert_eq!(column(&output, '\t', 1), ["toxic", "clean", "clean", "toxic"]);
    assert_eq!(column(&output, '\t', 3), ["idiot", "", "", "sp4m"]);
    let results = evenkeel(&["toxicity", "--json", "--allow", "idiot"], "you idiot\nты дурак\n").json();
    assert_eq!([&results[0]["toxic"], &results[1]["toxic"]], [false, true]);
}

#[test]
fn a_table_keeps_its_other_columns() {
    let output = evenkeel(&["toxicity", "--column", "message"], "id;Message\n7;you idiot\n8;hello\n").ok();
    assert_eq!(column(&output, ';', 0), ["id", "7", "8"]);
    assert_eq!(column(&output, ';', 3), ["verdict", "toxic", "clean"]);
}

const NOUNS: [&str; 6] = ["cat", "dog", "bus", "tree", "boat", "lamp"];

/// Trains on a table of this name and content, from a base with random weights.
fn train(folder: &Path, file: &str, content: &str, flags: &[&str]) -> Run {
    let words = [&NOUNS[..], &["the", "and", "grumpy"]].concat();
    let base = Checkpoint::new(Architecture::Bert).words(&words).write(folder.join("base"));
    let (table, output) = (folder.join(file), folder.join("adapter"));
    fs::write(&table, content).unwrap();
    let [table, base, output] = [&table, &base, &output].map(|path| path.to_str().unwrap());
    let fitting = ["--base", base, "-o", output, "--epochs", "5", "--learning-rate", "0.02", "--batch-size", "8"];
    evenkeel(&[&["train", "toxicity", table], &fitting[..], flags].concat(), "")
}

fn phrases() -> impl Iterator<Item = String> {
    NOUNS.iter().cartesian_product(NOUNS).map(|(first, second)| format!("{first} and {second}"))
}

fn score_with_adapter(folder: &Path) -> String {
    let choice = format!("en.toxicity={}", folder.join("adapter").display());
    evenkeel(&["toxicity", "--spans", "--use", &choice], "The GRUMPY lamp\nthe lamp\n").ok()
}

#[test]
fn pairs_teach_both_the_text_s_score_and_its_words() {
    let folder = tempfile::tempdir().unwrap();
    let pairs = phrases().map(|phrase| format!("the grumpy {phrase},the {phrase}")).join("\n");
    train(folder.path(), "pairs.csv", &format!("toxic,neutral\n{pairs}"), &["--ngram-weight", "0.2"]).ok();
    let output = score_with_adapter(folder.path());
    assert_eq!(column(&output, '\t', 1), ["toxic", "clean"]);
    assert_eq!(column(&output, '\t', 3), ["GRUMPY", ""]);
}

#[test]
fn calibrating_one_language_moves_no_other() {
    let folder = tempfile::tempdir().unwrap();
    let rows = phrases().map(|phrase| format!("the grumpy {phrase},1\nthe {phrase},0")).join("\n");
    train(folder.path(), "rows.csv", &format!("text,toxic\n{rows}"), &[]).ok();
    let [adapter, rows] = ["adapter", "rows.csv"].map(|name| folder.path().join(name).display().to_string());
    let scores = || {
        let output =
            evenkeel(&["toxicity", "--use", &format!("toxicity={adapter}")], "the lamp\nэто просто лампа\n").ok();
        column(&output, '\t', 0).iter().map(|score| score.parse::<f32>().unwrap()).collect_vec()
    };
    let before = scores();
    evenkeel(&["train", "calibration", &adapter, &rows, "--language", "en", "--strictness", "9"], "").ok();
    let after = scores();
    assert!(before[0] < 0.5 && after[0] > 0.5 && after[1] == before[1], "{before:?} {after:?}");
}

#[test]
fn a_few_labels_move_the_line_in_their_language_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).display().to_string();
    let base =
        Checkpoint::new(Architecture::Bert).labels(&["toxic", "insult"]).tags(&["O", "toxic"]).flagging(&["idiot"]);
    std::fs::write(base.write(path("base")).join("toxicity.json"), r#"{"lowercase": true}"#).unwrap();
    let adapt = |rows: &str| {
        std::fs::write(path("rows.csv"), format!("text,toxic\n{rows}")).unwrap();
        evenkeel(&["train", "toxicity", &path("rows.csv"), "--base", &path("base"), "-o", &path("adapted")], "")
    };
    let score = |model: &str| {
        let texts = "this is the grumpy thing\nthis is the thing\nthis is the idiot\nэто просто лампа\n";
        evenkeel(&["toxicity", "--json", "--spans", "--use", &format!("toxicity={}", path(model))], texts).json()
    };

    let rows = |word: &str| phrases().map(|it| format!("this is the {word} {it},1\nthis is the {it},0")).join("\n");
    let run = adapt(&format!("{}\n{}", rows("grumpy"), rows("idiot")));
    assert!(run.stderr.contains("before           0.667") && !run.stderr.contains("no better"), "{run:?}");
    let (before, after) = (score("base"), score("adapted"));
    assert_eq!(after.iter().map(|result| result["toxic"] == true).collect_vec(), [true, false, true, false]);
    assert_eq!((&after[3], &after[2]["spans"]), (&before[3], &before[2]["spans"]));
    assert_eq!(after[0]["labels"]["insult"], before[0]["labels"]["insult"]);

    assert!(adapt(&rows("idiot")).stderr.contains("no better than its base"));
    assert!(adapt("idiot,1\nhello,0").failure().contains("30 rows of one language"));
}

#[test]
fn a_teacher_labels_plain_texts() {
    let folder = tempfile::tempdir().unwrap();
    let teacher = Checkpoint::new(Architecture::Bert).labels(&["toxic", "rude"]).flagging(&["grumpy"]);
    let teacher = teacher.write(folder.path().join("teacher"));
    let texts = phrases().map(|phrase| format!("the grumpy {phrase}\nthe {phrase}")).join("\n");
    train(folder.path(), "texts.txt", &texts, &["--teacher", teacher.to_str().unwrap()]).ok();
    assert_eq!(column(&score_with_adapter(folder.path()), '\t', 1), ["toxic", "clean"]);
}

#[test]
fn a_bad_table_is_refused_before_training() {
    for (content, cause) in [
        ("text,toxic\ncat,0\ndog,0\n", "every row is clean"),
        ("text,rating\ncat,0\n", "no column named toxic"),
        ("text,toxic\ncat,0\ndog,maybe\n", "line 3, column toxic"),
        ("text,toxic\n", "has no rows"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let message = train(folder.path(), "table.csv", content, &[]).failure();
        assert!(message.contains(cause) && !folder.path().join("adapter").exists(), "{message}");
    }
}
