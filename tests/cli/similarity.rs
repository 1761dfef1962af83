use serde_json::json;

use crate::evenkeel;
use crate::support::checkpoint::{Architecture, Checkpoint};

/// In the layout of SGDD-TST's own file.
const JUDGED: &str = "\
INPUT:text_first,INPUT:text_second,vote_type,vote_different,vote_some_details_lost,vote_OK,average
\"Anna comes at 5 pm, by train.\",anna comes by train at five pm,3,0,0,3,3
Book a table for 2.,Book a table.,3,0,3,0,2
It costs $52.,It costs five dollars.,3,2,1,0,1.333333333
Thank you <b>friend</b>.,thanks friend,3,0,1,2,2.666666667
We leave on March 4.,We leave on March 5.,3,3,0,0,1
";

#[test]
fn scores_are_added_to_the_table_as_it_was_saved() {
    let table = "Pairs of May\r\n\r\nID;Source;Rewrite;rouge1\r\n7;Book a table for 2.;Book a table.;old\r\n;;;\r\n8;=1+1;=1+1;old\r\n";
    assert_eq!(
        evenkeel(&["similarity", "-", "--metrics", "rouge1", "--entities"], table).ok(),
        "ID;Source;Rewrite;rouge1;rouge1_merged;overlap;share;lost;added\n\
         7;Book a table for 2.;Book a table.;0.750000000;0.656250000;0.000000000;0.125000000;2;\n\
         8;'=1+1;'=1+1;1.000000000;1.000000000;1.000000000;1.000000000;;\n"
    );
}

#[test]
fn a_column_named_like_a_new_one_is_kept() {
    let output = evenkeel(&["similarity", "-", "--metrics", "chrf"], "source,rewrite,chrF++,CHRF\na,a,1,2\n").ok();
    assert_eq!(output, "source,rewrite,chrF++,CHRF,chrf\na,a,1,2,1.000000000\n");
}

#[test]
fn json_lines_carry_references_and_other_columns() {
    let table = "source\trewrite\treference1\treference2\tnote\nother\tgood day\t\tgood day\tkept\n";
    let rows = evenkeel(&["similarity", "-", "--metrics", "chrf", "--json"], table).json();
    assert_eq!(json!([rows[0]["scores"], rows[0]["columns"]["note"]]), json!([{"chrf": 1.0}, "kept"]));
}

#[test]
fn a_table_scored_again_is_the_same_table() {
    let table = "source,rewrite,@delta\n@anna see u later,@anna see you later,-0.5\n- buy milk,- Buy milk.,-1\n+1 agree,I agree,2\n";
    let score = |table: &str| evenkeel(&["similarity", "-", "--metrics", "chrf,bleu"], table).ok();
    let scored = score(table);
    assert!(scored.contains("\n'@anna see u later,'@anna see you later,-0.5,"), "{scored}");
    assert_eq!(score(&scored), scored);
}

#[test]
fn references_are_found_under_their_usual_names_and_in_json_lines() {
    let tables =
        ["ref", "ref1", "Ref_2", "refA", "reference_text"].map(|name| format!("source,rewrite,{name}\nx,Hi.,Hi.\n"));
    let others = [
        "source;rewrite;references\nx;Hi.;[\"y\", \"Hi.\"]\n",
        "{\"source\": \"Hi.\", \"rewrite\": \"Hi.\"}\n{\"source\": \"x\", \"rewrite\": \"Hi.\", \"references\": [\"y\", \"Hi.\"]}",
    ];
    for table in tables.iter().map(String::as_str).chain(others) {
        let rows = evenkeel(&["similarity", "-", "--metrics", "chrf", "--json"], table).json();
        assert_eq!(rows.last().unwrap()["scores"]["chrf"], 1.0, "{table}");
    }
}

#[test]
fn correlate_reads_the_routes_pairs_as_json_lines() {
    let pair = |human| json!({"source": "a", "rewrite": "b", "human": human, "votes": [human, human], "scores": {"mine": human}});
    let report = &evenkeel(&["correlate", "-", "--json"], &format!("{}\n{}\n{}", pair(1), pair(2), pair(3))).json()[0];
    let metric = &report["metrics"][0];
    assert_eq!(
        json!([metric["metric"], metric["spearman"], report["agreement"]["interval"]]),
        json!(["mine", 1.0, 1.0])
    );
}

#[test]
fn a_column_of_ids_is_no_metric() {
    let table = "pair_id,n,dialogueId,ticket,source,rewrite,human\n7,1,4,900,a,b,1\n7,2,4,130,b,b,3\n2,3,1,512,c,d,2\n";
    let report = &evenkeel(&["correlate", "-", "--json"], table).json()[0];
    assert_eq!(report["metrics"][0]["metric"], "preservation");
    assert!(report["notes"][0].as_str().unwrap().contains("pair_id looks like ids"));
    assert_eq!(
        evenkeel(&["correlate", "-", "--json", "--metrics", "n"], table).json()[0]["metrics"][0]["spearman"],
        0.5
    );

    let table = "source,rewrite,human,judge,jaccard_index\na,b,1,20,0.1\nb,b,3,90,1\nc,d,2,55,0.5\n";
    assert_eq!(evenkeel(&["correlate", "-", "--json"], table).json()[0]["comparisons"].as_array().unwrap().len(), 1);
}

#[test]
fn the_report_never_overwrites_its_input() {
    let folder = tempfile::tempdir().unwrap();
    let (path, link) = (folder.path().join("judged.csv"), folder.path().join("link.csv"));
    std::fs::write(&path, JUDGED).unwrap();
    std::fs::hard_link(&path, &link).unwrap();
    let error = evenkeel(&["correlate", path.to_str().unwrap(), "--html", link.to_str().unwrap()], "").failure();
    assert!(error.contains("is an input"), "{error}");
    assert_eq!(std::fs::read_to_string(path).unwrap(), JUDGED);
}

#[test]
fn a_scored_table_feeds_correlate() {
    let scored = evenkeel(&["similarity", "-", "--metrics", "chrf,rougeL", "--entities"], JUDGED).ok();
    let from_columns = &evenkeel(&["correlate", "-", "--json"], &scored).json()[0];
    let computed = &evenkeel(&["correlate", "-", "--json", "--metrics", "chrf,rougeL"], JUDGED).json()[0];
    assert_eq!(from_columns["metrics"].as_array().unwrap().len(), 2);
    for (metric, figure) in [(0, "spearman"), (0, "spearman_merged"), (1, "kendall"), (1, "causes")] {
        assert_eq!(from_columns["metrics"][metric][figure], computed["metrics"][metric][figure], "{figure}");
    }
    assert!(computed["agreement"]["ordinal"].as_f64().unwrap() > 0.7);
}

#[test]
fn the_report_is_self_contained_and_keeps_texts_as_text() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("report.html");
    let table = evenkeel(&["correlate", "-", "--html", path.to_str().unwrap()], JUDGED).ok();
    assert!(table.starts_with("5 pairs from 5 sources") && table.contains("| rougeL "), "{table}");
    let page = std::fs::read_to_string(path).unwrap();
    assert!(page.contains("Thank you &lt;b&gt;friend") && page.contains("Errors by metric"));
    assert!(!["<b>", "<script", "src=", "href="].iter().any(|markup| page.contains(markup)));
}

#[test]
fn a_pair_with_no_score_is_left_out_for_that_metric_alone() {
    let table = "source,rewrite,human,mine,yours\na,b,1,0.1,0.9\nb,c,2,,0.1\nc,d,3,0.7,0.5\n";
    let report = &evenkeel(&["correlate", "-", "--json"], table).json()[0];
    let figures = |index: usize| json!([report["metrics"][index]["pairs"], report["metrics"][index]["spearman"]]);
    assert_eq!([figures(0), figures(1)], [json!([2, 1.0]), json!([3, -0.5])]);
    assert!(report["notes"][0].as_str().unwrap().starts_with("mine has no score for 1"));
}

#[test]
fn a_faulty_table_names_the_line_or_the_column() {
    assert!(evenkeel(&["similarity", "-"], "source,target\na,b\n").failure().contains("no column named rewrite"));
    assert!(evenkeel(&["correlate", "-"], "source,rewrite,human\na,b,1\nTotal,,1\n").failure().contains("totals"));
    let unscored = "source,rewrite,human,mine\na,b,1,0.5\na,c,2,high\na,d,3,0.7\n";
    assert!(evenkeel(&["correlate", "-"], unscored).failure().contains("line 3, column mine"));
}

#[test]
fn a_share_given_as_a_percentage_is_refused() {
    let table = "source,rewrite,human,mine,overlap,share\na,b,1,0.5,1,0.2\na,c,2,0.6,1,35\n";
    assert!(evenkeel(&["correlate", "-"], table).failure().contains("pairs[1] has an overlap of 1 and a share of 35"));
}

#[test]
fn a_trained_adapter_fills_its_role_and_knows_its_training_set() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).to_str().unwrap().to_owned();
    Checkpoint::new(Architecture::Bert).write(path("base"));
    let rows = (0..24).map(|row| format!("go {row}\t{} {row}\t{}\n", ["stay", "go"][row % 2], row % 2));
    std::fs::write(path("judged.tsv"), "source\trewrite\thuman\n".to_owned() + &rows.collect::<String>()).unwrap();
    let (judged, base, adapter, held_out) = (path("judged.tsv"), path("base"), path("adapter"), path("held_out.tsv"));
    let flags = ["--judged", &judged, "--base", &base, "-o", &adapter, "--held-out", &held_out];
    evenkeel(&[&["train", "preservation", "--validation", "0.4"], &flags[..]].concat(), "").ok();

    let role = format!("preservation={adapter}");
    let correlate = |file| {
        evenkeel(&["correlate", file, "--metrics", "preservation", "--json", "--use", &role], "").json().remove(0)
    };
    let unseen = correlate(&held_out);
    assert!(unseen["metrics"][0]["spearman"].as_f64().unwrap() > 0.7 && unseen["notes"] == json!([]), "{unseen}");
    assert!(correlate(&judged)["notes"][0].as_str().unwrap().starts_with("preservation was trained on judged.tsv"));
}

#[test]
fn a_tagger_is_trained_from_another_taggers_labels() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).to_str().unwrap().to_owned();
    Checkpoint::new(Architecture::Bert).words(&["anna", "hello", "you", "привет", "анна"]).write(path("base"));
    std::fs::write(path("en.txt"), "hello Anna\nAnna hello\nyou hello\nyou Anna you\nhello you\n").unwrap();
    std::fs::write(path("ru.txt"), "привет Анна\nАнна привет\nпривет привет\n").unwrap();
    let (english, russian, base, adapter) = (path("en.txt"), path("ru.txt"), path("base"), path("adapter"));
    let flags = ["--english", &english, "--russian", &russian, "--base", &base, "-o", &adapter];
    evenkeel(
        &[&["train", "entities", "--epochs", "20", "--learning-rate", "0.02", "--validation", "0"], &flags[..]]
            .concat(),
        "",
    )
    .ok();

    let role = format!("entities={adapter}");
    let rows = evenkeel(&["similarity", "-", "--json", "--use", &role], "source,rewrite\nпривет Анна,привет\n").json();
    assert_eq!(rows[0]["entities"]["lost"][0]["text"], "Анна");
}
