use serde_json::Value;

use crate::run::evenkeel;

const NLI: &str = "tests/engine/recorded/deberta-v3";

#[test]
fn a_meaning_model_is_trained_calibrated_and_calibrated_again() {
    let folder = tempfile::tempdir().unwrap();
    let [table, model, held_out] =
        ["pairs.tsv", "model", "held_out.tsv"].map(|name| folder.path().join(name).to_str().unwrap().to_owned());
    let rows = (0..120u8).map(|row| {
        let source = String::from_utf8(vec![b'a' + row % 12, b'a' + row / 12]).unwrap();
        let (rewrite, same) = [("zzz", 0), ("y", 1)][usize::from(row % 2)];
        format!("{source}\t{rewrite}\t{same}\t{same}\t\n")
    });
    std::fs::write(&table, "source\trewrite\tforward\tbackward\ttrue\n".to_owned() + &rows.collect::<String>())
        .unwrap();
    let base = std::fs::canonicalize(NLI).unwrap();
    let flags = ["--base", base.to_str().unwrap(), "-o", &model, "--held-out", &held_out, "--validation", "0.4"];
    let pace = ["--learning-rate", "0.02", "--batch-size", "4", "--rank", "2"];
    evenkeel(&[&["train", "meaning", &format!("{table}:200")], &flags[..], &pace].concat(), "").ok();

    let read =
        |name: &str| serde_json::from_slice::<Value>(&std::fs::read(format!("{model}/{name}")).unwrap()).unwrap();
    assert_eq!(read("heads.json")["labels"], serde_json::json!(["forward", "backward"]));
    assert_eq!(read("heads.json")["pairs"], true);
    let first = read("meaning.json");
    assert!(first["heads"]["backward"][1].as_f64().unwrap() > 0.0, "{first}");
    std::fs::remove_file(format!("{model}/meaning.json")).unwrap();
    evenkeel(&["train", "meaning", "--calibration", &held_out, "-o", &model], "").ok();
    assert_eq!(read("meaning.json"), first);

    let (role, pairs) = (format!("meaning={model}"), "source,rewrite\nab,y\nab,zzz\n");
    let rows = evenkeel(&["similarity", "-", "--metrics", "chrf", "--verdict", "--json", "--use", &role], pairs).json();
    assert!(rows[0]["verdict"]["kept"] == true && rows[1]["verdict"]["kept"] == false, "{rows:?}");
    let failure = evenkeel(&["similarity", "-", "--use", &role, "--use", "preservation=none"], pairs).failure();
    assert!(failure.contains("needs a head named kept"), "{failure}");
}

#[test]
fn a_table_gets_the_verdict_in_three_columns() {
    let table = evenkeel(&["similarity", "-"], "source,rewrite\nWe always pay,We never pay\nHi.,Hi\n").ok();
    let lines: Vec<&str> = table.lines().collect();
    assert!(lines[0].ends_with(",verdict_kept,verdict_confidence,verdict_reasons"), "{table}");
    assert!(lines[1].contains(",false,0.9") && lines[1].ends_with(",contradicted: always -> never"), "{table}");
    assert!(lines[2].ends_with(",true,1.000000000,"), "{table}");
}

#[test]
fn a_table_with_no_labels_or_a_wrong_one_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let table = folder.path().join("pairs.csv");
    for (content, cause) in
        [("source,rewrite,human\na,b,1\n", "no labelled row"), ("source,rewrite,kept\na,b,3\n", "line 2, column kept")]
    {
        std::fs::write(&table, content).unwrap();
        let failure = evenkeel(&["train", "meaning", table.to_str().unwrap(), "-o", "unused"], "").failure();
        assert!(failure.contains(cause), "{failure}");
    }
}
