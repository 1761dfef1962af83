//! `evenkeel detox`, `evenkeel evaluate`, and training what they use.

use std::fs;

use itertools::Itertools;
use tempfile::TempDir;

use crate::evenkeel;
use crate::support::checkpoint::{Architecture, Checkpoint};
use crate::support::models::judge_sure_of;

const THINGS: [&str; 8] = ["box", "bag", "cup", "pen", "hat", "map", "toy", "key"];
const VERBS: [&str; 5] = ["took", "sold", "found", "lost", "moved"];

/// Writes a file and gives its path.
fn file(folder: &TempDir, name: &str, content: &str) -> String {
    let path = folder.path().join(name);
    fs::write(&path, content).unwrap();
    path.display().to_string()
}

/// The tiny models have no judge, so without this every rewrite gives way to a mask.
const UNJUDGED: &str = "--min-confidence=0";

#[test]
fn detox_prints_one_line_for_each_input() {
    let input = "hello friend\n\nthe stupid train\nidiot\n";
    assert_eq!(evenkeel(&["detox", UNJUDGED, "--method", "delete"], input).ok(), "hello friend\n\nthe train\n***\n");
    let blocking = ["detox", "--method", "duplicate", "--fallback", "block"];
    assert_eq!(evenkeel(&blocking, input).ok(), "hello friend\n\n\n\n");
    assert_eq!(evenkeel(&[&blocking[..], &["--attempts"]].concat(), input).ok(), input);
}

#[test]
fn delete_takes_any_form_of_a_listed_word() {
    let folder = tempfile::tempdir().unwrap();
    let vocabulary = file(&folder, "words.txt", "\u{feff}Идиот\r\n\r\nболван\r\n");
    let output = evenkeel(
        &["detox", UNJUDGED, "--method", "delete", "--vocabulary", &vocabulary],
        "идиот позвал болванов в гости\n",
    );
    assert_eq!(output.ok(), "позвал в гости\n");

    let empty = file(&folder, "empty.txt", "\n");
    assert!(evenkeel(&["detox", "--vocabulary", &empty], "").failure().contains("has no words"));
}

#[test]
fn mlm_takes_the_closest_word_by_the_configured_vectors() {
    let folder = tempfile::tempdir().unwrap();
    // The tiny masked model's whole words are mostly letters. Each stands further from `stupid` than the one before.
    let chosen = |letters: Vec<char>| {
        let rows = letters.iter().zip(1..).map(|(letter, distance)| format!("{letter} 1 {distance}\n")).join("");
        let vectors = format!("en.word_vectors={}", file(&folder, "words.vec", &format!("27 2\nstupid 1 0\n{rows}")));
        let output = evenkeel(&["detox", UNJUDGED, "--method", "mlm", "--use", &vectors], "the stupid train\n").ok();
        output.strip_prefix("the ").unwrap().strip_suffix(" train\n").unwrap().parse::<char>().unwrap()
    };
    assert!(chosen(('a'..='z').collect()) < chosen(('a'..='z').rev().collect()));
}

#[test]
fn evaluate_adds_a_row_to_the_table_each_time() {
    let folder = tempfile::tempdir().unwrap();
    let (inputs, table) = (file(&folder, "in.txt", "you idiot\nstupid friend\n"), folder.path().join("results.md"));
    let evaluate = |name| {
        evenkeel(
            &[
                "evaluate",
                "-i",
                &inputs,
                "-p",
                &inputs,
                "-r",
                &inputs,
                "-b",
                "1",
                "-m",
                name,
                "-f",
                table.to_str().unwrap(),
            ],
            "",
        )
        .ok()
    };

    let printed = evaluate("Duplicate");
    assert!(printed.contains("CS: 1.00\nFL: 1.00\n") && printed.contains("chrF: 100.0"), "{printed}");
    evaluate("a|b");
    let table = fs::read_to_string(table).unwrap();
    let [header, _, first, second] = table.lines().collect_array().unwrap();
    assert_eq!(header, "Method | STA | CS | FL | JS");
    assert!(first.starts_with("Duplicate | 0.0") && first.contains("| 1.00 | 1.00 | **0.0"), "{first}");
    assert!(second.starts_with("a\\|b | "));
}

#[test]
fn evaluate_names_both_counts_when_the_files_differ() {
    let folder = tempfile::tempdir().unwrap();
    let (inputs, outputs) = (file(&folder, "in.txt", "a\n"), file(&folder, "out.txt", "a\nb\nc\n"));
    let message = evenkeel(&["evaluate", "-i", &inputs, "-p", &outputs], "").failure();
    assert!(message.contains("has 1 lines") && message.contains("has 3"), "{message}");
}

#[test]
fn trained_replacements_follow_the_community_s_rewrites() {
    let folder = tempfile::tempdir().unwrap();
    let rows = VERBS.iter().cartesian_product(THINGS);
    let rows =
        rows.map(|(verb, thing)| format!("we {verb} the shit near a {thing},we {verb} the marmalade near a {thing}\n"));
    let pairs = file(&folder, "pairs.csv", &format!("toxic,neutral\n{}", rows.collect::<String>()));
    let output = folder.path().join("replacements").display().to_string();
    evenkeel(&["train", "replacements", &pairs, "-o", &output], "").ok();

    assert_eq!(
        evenkeel(
            &["detox", UNJUDGED, "--replacements", &output, "--use", "edits=none"],
            "we hid the shit near a tree\n"
        )
        .ok(),
        "we hid the marmalade near a tree\n"
    );
    let few = file(&folder, "few.csv", "toxic,neutral\na,b\n");
    assert!(evenkeel(&["train", "replacements", &few, "-o", &output], "").failure().contains("at least 20"));
}

#[test]
fn a_trained_edit_tagger_decides_whether_a_word_is_deleted_or_replaced() {
    let folder = tempfile::tempdir().unwrap();
    let base = Checkpoint::new(Architecture::Bert)
        .words(&[&THINGS[..], &VERBS, &["we", "the", "shit"]].concat())
        .write(folder.path().join("base"));
    let taught = |name: &str, replacement: &str| {
        let rows = VERBS.iter().cartesian_product(THINGS);
        let mut rows =
            rows.map(|(verb, thing)| format!("we {verb} the shit {thing},we {verb} the {replacement} {thing}"));
        let pairs = file(&folder, "pairs.csv", &format!("toxic,neutral\n{}", rows.join("\n")));
        let output = folder.path().join(name).display().to_string();
        let quickly = ["--epochs", "20", "--learning-rate", "0.02"];
        evenkeel(
            &[&["train", "edits", &pairs, "--base", base.to_str().unwrap(), "-o", &output], &quickly[..]].concat(),
            "",
        )
        .ok();
        evenkeel(&["detox", UNJUDGED, "--use", &format!("edits={output}")], "we took the shit box\n").ok()
    };
    assert_eq!(taught("deleting", ""), "we took the box\n");
    assert_eq!(taught("replacing", "poor"), "we took the poor box\n");

    let other = format!("edits={}", base.display());
    assert!(evenkeel(&["detox", "--use", &other], "the shit box\n").failure().contains("is no edit tagger"));
}

#[test]
fn a_trained_corruption_detector_serves_the_fluency_role() {
    let folder = tempfile::tempdir().unwrap();
    let base = Checkpoint::new(Architecture::Bert)
        .words(&[&THINGS[..], &VERBS, &["we", "the"]].concat())
        .write(folder.path().join("base"));
    let texts = file(
        &folder,
        "texts.txt",
        &VERBS.iter().cartesian_product(THINGS).map(|(verb, thing)| format!("we {verb} the {thing}")).join("\n"),
    );
    let output = folder.path().join("detector").display().to_string();
    evenkeel(&["train", "fluency", &texts, "--base", base.to_str().unwrap(), "-o", &output], "").ok();

    let printed = evenkeel(&["evaluate", "-i", &texts, "-p", &texts, "--use", &format!("fluency={output}")], "").ok();
    assert!(printed.contains(&format!("fluency by {output}")), "{printed}");
    let short = file(&folder, "short.txt", "hi\n");
    assert!(evenkeel(&["train", "fluency", &short, "-o", &output], "").failure().contains("no text could be damaged"));
}

#[test]
fn a_judge_learns_how_far_to_trust_the_meaning_model() {
    let folder = tempfile::tempdir().unwrap();
    let model = judge_sure_of("train").write(folder.path().join("judge")).display().to_string();
    // This model is sure of every text about a train, and right about three in five of those.
    let rows = (0..200).map(|n| match n % 2 {
        0 => format!("the stupid train,the train,{}", u8::from(n % 10 < 6)),
        _ => "the stupid bus,the bus,0".to_owned(),
    });
    let table = folder.path().join("verdicts.csv");
    std::fs::write(&table, format!("source,rewrite,acceptable\n{}", rows.collect::<Vec<_>>().join("\n"))).unwrap();
    let choice = format!("meaning={model}");
    let detox =
        || evenkeel(&["detox", "--method=delete", "--json", "--use", &choice], "the stupid train").json().remove(0);
    assert_eq!(detox()["text"], "the train");

    let run = evenkeel(&["train", "judge", &model, table.to_str().unwrap(), "--language=en"], "");
    assert!(run.stderr.contains("from 0.5: 50% are shown, and 60% of those are right"), "{run:?}");
    let result = detox();
    assert!((result["confidence"].as_f64().unwrap() - 0.6).abs() < 0.02 && result["method"] == "mask", "{result}");
}
