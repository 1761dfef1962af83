use serde_json::json;

use crate::evenkeel;
use crate::support::checkpoint::{Architecture, Checkpoint};

const LABELLED: &str =
    "text,toxic\nyou idiot,1\nhello,0\nthanks,0\n<b>my cat</b>,1\nты дурак,1\nwhat an idiot I was,0\n";

#[test]
fn a_table_is_measured_with_its_errors_named_by_line() {
    let report = &evenkeel(&["measure", "-", "--json"], LABELLED).json()[0];
    assert_eq!(
        json!([report["true_positives"], report["false_positives"], report["false_negatives"]]),
        json!([2, 1, 1])
    );
    let missed = report["errors"].as_array().unwrap().iter().find(|error| error["toxic"] == true).unwrap();
    assert_eq!(json!([missed["line"], missed["index"], report["by_language"]["ru"]["texts"]]), json!([5, 3, 1]));
    let printed = evenkeel(&["measure", "-"], LABELLED).ok();
    assert!(printed.starts_with("6 texts, 3 of them toxic") && printed.contains("line 7, "), "{printed}");
}

#[test]
fn a_second_model_stands_beside_the_first_on_a_page_that_keeps_texts_as_text() {
    let folder = tempfile::tempdir().unwrap();
    let (model, page) = (folder.path().join("model"), folder.path().join("report.html"));
    Checkpoint::new(Architecture::Bert).labels(&["toxic"]).flagging(&["cat"]).raising(&["toxic"]).write(&model);
    let flags = ["measure", "-", "--json", "--against", model.to_str().unwrap(), "--html", page.to_str().unwrap()];
    let against = &evenkeel(&flags, LABELLED).json()[0]["against"];
    assert_eq!(
        json!([against["difference"]["only_first_right"], against["difference"]["only_second_right"]]),
        json!([2, 2])
    );
    let page = std::fs::read_to_string(page).unwrap();
    assert!(page.contains("&lt;b&gt;my cat") && page.matches("<polyline").count() == 8);
    assert!(!["<b>", "<script", "src=", "href="].iter().any(|markup| page.contains(markup)));
}

#[test]
fn clean_texts_alone_give_the_false_alarms_and_a_note() {
    let folder = tempfile::tempdir().unwrap();
    let page = folder.path().join("report.html");
    let printed = evenkeel(&["measure", "-", "--html", page.to_str().unwrap()], "text,toxic\nhello,0\nidiot,0\n").ok();
    assert!(
        printed.contains("0.500 (0.095 to 0.905)") && printed.contains("No text is labelled as toxic"),
        "{printed}"
    );
    assert!(!std::fs::read_to_string(page).unwrap().contains("<svg"));
}
