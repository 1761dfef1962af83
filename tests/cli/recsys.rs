//! `evenkeel bias` and `evenkeel augment`.

use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::evenkeel;

const LOG: &str = "tests/fixtures/recsys/log.jsonl";
const CATALOG: &str = "tests/fixtures/recsys/catalog.tsv";

fn file(folder: &TempDir, name: &str, text: &str) -> String {
    std::fs::write(folder.path().join(name), text).unwrap();
    folder.path().join(name).display().to_string()
}

#[test]
fn bias_prints_a_table_json_or_rows() {
    let bias = |flags: &[&str]| {
        evenkeel(&[&["bias", LOG, "--catalog", CATALOG, "-k", "5", "--popular", "0.25"], flags].concat(), "")
    };
    let expected: Value = include_str!("../fixtures/recsys/report.json").parse().unwrap();
    let cep = |report: &Value| report["metrics"]["cep"]["value"].as_f64().unwrap();
    assert!((cep(&bias(&["--json"]).json()[0]) - cep(&expected)).abs() < 1e-9);
    let table = bias(&[]).ok();
    assert!(
        table.lines().any(|line| line.contains("| cep ") && line.contains(&format!("{:.4}", cep(&expected)))),
        "{table}"
    );
    assert!(bias(&["--by", "model", "--metrics", "hit"]).ok().starts_with("model,turns,conversations,hit\na,"));
}

#[test]
fn bias_refuses_a_log_that_would_pass_for_unbiased() {
    let bias = |log| evenkeel(&["bias", "-", "--catalog", CATALOG], log).failure();
    assert!(bias("conversation_id,recommended\n1,5|6\n").contains("hardly matches its catalog"));
    assert!(bias("").contains("has no turns"));
}

#[test]
fn rerank_answers_each_line_and_keeps_the_other_fields() {
    let folder = TempDir::new().unwrap();
    let catalog = file(&folder, "catalog.json", r#"{"1": 9, "2": 1}"#);
    let rerank = |lines| evenkeel(&["rerank", "--catalog", &catalog, "--strength", "1"], lines);
    let lines = "[1, 2]\n{\"user\": 7, \"recommended\": [1, 2]}\n{\"recommended\": [1, 2], \"history\": [1]}\n";
    assert_eq!(
        rerank(lines).json(),
        [json!([2, 1]), json!({"user": 7, "recommended": [2, 1]}), json!({"recommended": [1, 2], "history": [1]})]
    );
    assert!(rerank("[1]\n\n1,2\n").failure().contains("line 3: this is not valid JSON"));
}

fn bias_of_form(name: &str, flags: &[&str]) -> crate::Run {
    let [log, catalog] = [name, "catalog.csv"].map(|name| format!("tests/fixtures/recsys/forms/{name}"));
    evenkeel(&[&["bias", &log, "--catalog", &catalog, "-k", "10"], flags].concat(), "")
}

#[test]
fn bias_reads_nested_fields_by_a_mapping() {
    let map = ["--map", "conversation_id=session.id", "--map", "recommended=response.items,targets=feedback.clicked"];
    assert_eq!(bias_of_form("nested.jsonl", &map).ok(), bias_of_form("plain.jsonl", &[]).ok());
    assert!(bias_of_form("nested.jsonl", &[]).failure().contains("session.id, response.items, feedback.clicked"));
}

#[test]
fn bias_selects_and_groups_by_any_column_and_lists_unknown_items() {
    let log = "conversation_id,user,Country,plan,items\n1,ann,de,pro,m1|x\n2,bob,fr,pro,m1\n3,ann,de,free,y|m1\n";
    let bias = |flags: &[&str]| evenkeel(&[&["bias", "-", "--catalog", CATALOG], flags].concat(), log);
    let rows = bias(&["--by", "country", "--metrics", "hit", "--segment", "plan=pro"]);
    assert!(rows.stderr.contains("such as \"x\""), "{rows:?}");
    assert_eq!(rows.ok(), "country,turns,conversations,hit\nde,1,1,\nfr,1,1,\n");
    assert_eq!(bias(&["--user", "ann", "--json"]).json()[0]["turns"], 2);
    assert_eq!(bias(&["--unknown"]).ok().lines().map(|line| &line[..2]).collect::<String>(), "itx,y,");
    assert!(bias(&["--by", "contry"]).failure().contains("contry is unknown"));
}

#[test]
fn bias_compares_two_logs_or_two_models() {
    let folder = tempfile::tempdir().unwrap();
    let log = |model, list| (0..40).map(|at| format!("{model}{at},{model},{list},m1\n")).collect::<String>();
    let (header, first, second) = ("conversation_id,model,items,target\n", log("a", "m1|m2"), log("b", "m3|m2"));
    let [a, b, both] = [("a", first.clone()), ("b", second.clone()), ("both", first + &second)]
        .map(|(name, rows)| file(&folder, name, &format!("{header}{rows}")));
    let bias = |flags: &[&str]| evenkeel(&[&["bias", "--catalog", CATALOG], flags].concat(), "");
    let hit = bias(&[&a, &b, "--json"]).json()[0]["metrics"]["hit"].take();
    assert_eq!((&hit["values"], &hit["significant"]), (&json!([1.0, 0.0]), &json!(true)));
    assert_eq!(bias(&[&both, "--models", "a,b", "--json"]).json()[0]["metrics"]["hit"], hit);
    let table = bias(&[&a, &b]).ok();
    assert!(
        table.lines().any(|line| line.contains("| hit ") && line.contains("-1.0000") && line.contains("yes")),
        "{table}"
    );
}

#[test]
fn a_later_version_of_the_catalog_counts_only_for_later_turns() {
    let folder = TempDir::new().unwrap();
    let (first, later) =
        (file(&folder, "1.json", r#"{"a": 9, "b": 1}"#), file(&folder, "2.json", r#"{"a": 1, "b": 9}"#));
    let log = "conversation_id,timestamp,recommended\n1,2025-01-31,a\n2,2025-02-01,a\n";
    let flags =
        ["bias", "-", "--catalog", &first, "--catalog-from", &format!("2025-02-01={later}"), "--by", "conversation"];
    let rows = evenkeel(&[&flags[..], &["--metrics", "pop_bias", "--json"]].concat(), log).json();
    assert_eq!([&rows[0][0]["pop_bias"], &rows[0][1]["pop_bias"]], [1.0, 0.0]);
}

#[test]
fn tradeoff_prints_each_strength_of_a_trials_log() {
    let folder = TempDir::new().unwrap();
    let path = |name: &str| folder.path().join(name).display().to_string();
    evenkeel(&["augment", "trial", "-", "-k", "1", "--cutoff", "1", "--epochs", "1", "-o", &path("")], &dialogues(100))
        .ok();
    let (log, catalog) = (path("popnudge-1.jsonl"), path("catalog.jsonl"));
    let flags = ["tradeoff", &log, "--catalog", &catalog, "-k", "2", "--popular", "0.5", "--strengths", "1"];
    let table = evenkeel(&flags, "").ok();
    assert!(table.starts_with("20 turns") && table.lines().last().unwrap().contains("| -100% ("), "{table}");
}

/// In each, the seeker names a film and the recommender the next one. The films numbered from 0 are ever rarer.
fn dialogues(count: usize) -> String {
    let dialogue = |at: usize| {
        let film = 100_000 + (at + 1).trailing_zeros();
        let messages = [
            json!({"senderWorkerId": 8, "text": format!("I liked @{film}")}),
            json!({"senderWorkerId": 9, "text": format!("Try @{}.", film + 1)}),
        ];
        format!(
            "{}\n",
            json!({"conversationId": at.to_string(), "initiatorWorkerId": 8, "respondentWorkerId": 9,
                "movieMentions": [], "messages": messages})
        )
    };
    (0..count).map(dialogue).collect()
}

fn recommended(dialogue: &Value) -> &str {
    dialogue["movieMentions"].as_object().unwrap().keys().next().unwrap()
}

#[test]
fn once_adds_a_dialogue_for_each_item_in_either_format() {
    let training = dialogues(3);
    let redial = evenkeel(&["augment", "once", "-"], &training).json();
    assert_eq!(redial[..3].iter().map(|dialogue| format!("{dialogue}\n")).collect::<String>(), training);
    assert_eq!(redial[3..].iter().map(recommended).collect::<Vec<_>>(), ["100001", "100000", "100002"]);
    assert_eq!(redial[3]["conversationId"], "3");

    let topic_guided = evenkeel(&["augment", "once", "-", "--format", "tgredial"], &training).ok();
    let added = &topic_guided.parse::<Value>().unwrap()[3];
    assert_eq!((&added["user_id"], &added["messages"][3]["role"]), (&json!(8), &json!("Recommender")));
    assert_eq!(added["messages"][3]["movie"], json!(["100001"]));
    assert_eq!(evenkeel(&["augment", "once", "-"], &topic_guided).json()[0].as_array().unwrap().len(), 9);
}

#[test]
fn tg_redial_written_as_redial_keeps_its_mentions() {
    let training = json!([{"conv_id": 1, "user_id": 1, "messages": [
        {"role": "Seeker", "text": ["Any", "ideas"], "movie": []},
        {"role": "Recommender", "text": ["Try", "《", "Up", "》"], "movie": ["7"]},
    ]}]);
    let redial = evenkeel(&["augment", "once", "-", "--format", "redial"], &training.to_string()).json();
    assert_eq!(redial[0]["messages"][1]["text"], "Try 《 Up 》 @7");
}

#[test]
fn popnudge_adds_less_popular_items_after_each_dialogue() {
    let epoch = |seed| evenkeel(&["augment", "popnudge", "-", "-k", "10", "--seed", seed], &dialogues(4)).json();
    // The counts are 2, 3, 2 and 1, and the targets 1, 2, 1 and 3.
    let written = epoch("1");
    assert_eq!(written.len(), 4 + 3 * 10);
    assert!(written[1..11].iter().all(|dialogue| recommended(dialogue) != "100001"));
    assert!(written[12..22].iter().all(|dialogue| recommended(dialogue) == "100003"));
    assert_ne!(epoch("2"), written);
}

#[test]
fn a_trial_reports_each_method() {
    let outcomes = evenkeel(
        &["augment", "trial", "-", "-k", "1,50", "--cutoff", "1", "--epochs", "5", "--seeds", "2", "--json"],
        &dialogues(100),
    )
    .json();
    let methods: Vec<_> = outcomes.iter().map(|outcome| outcome["method"].as_str().unwrap()).collect();
    assert_eq!(methods, ["none", "Once-Aug", "PopNudge k=1", "PopNudge k=50", "re-ranking", "most popular"]);
    assert!(outcomes[0]["report"]["metrics"]["hit"]["value"].as_f64().unwrap() > 0.7, "{}", outcomes[0]);

    let hit = |method: usize, seed: usize| &outcomes[method]["seeds"][seed]["report"]["metrics"]["hit"]["value"];
    let mean = |method| (hit(method, 0).as_f64().unwrap() + hit(method, 1).as_f64().unwrap()) / 2.0;
    let baseline = &outcomes[5]["metrics"]["hit"];
    assert!(baseline["value"] == mean(5) && baseline["interval"] == json!([0.0, 1.0]), "{baseline}");
    assert!(mean(5) < mean(0) && (baseline["difference"].as_f64().unwrap() - mean(5) + mean(0)).abs() < 1e-9);
}

#[test]
fn a_trial_takes_several_files_and_a_graph_and_writes_its_log() {
    let folder = TempDir::new().unwrap();
    let graph = file(&folder, "graph.tsv", "head\trelation\ttail\n@100000\tby\tStudio\n@100001\tby\tStudio\n");
    let (more, log) = (file(&folder, "more.jsonl", &dialogues(15)), file(&folder, "log.jsonl", ""));
    let trial = |flags: &[&str]| {
        let quick = ["augment", "trial", "-", &more, "-k", "1", "--epochs", "1", "--seeds", "1", "--recommender"];
        evenkeel(&[&quick, flags].concat(), &dialogues(15))
    };
    for recommender in ["kbrd", "kgsf", "tgredial"] {
        let table = trial(&[recommender, "--graph", &graph, "--log", &log]).ok();
        assert!(table.contains("on 6 held-out dialogues") && table.contains("change from none"), "{table}");
        let turns: Vec<Value> = std::fs::read_to_string(&log).unwrap().lines().map(|it| it.parse().unwrap()).collect();
        assert!(turns.len() == 6 && turns.iter().all(|turn| turn["model"] == recommender), "{turns:?}");
    }
    assert!(trial(&["kbrd"]).failure().contains("give --graph"));
    assert!(trial(&["kbrd", "--graph", &graph, "--log", &graph]).failure().contains("is an input"));
    trial(&["redial", "--log", "warn,evenkeel=debug"]).ok();
    assert!(!std::path::Path::new("warn,evenkeel=debug").exists());
}

/// The first request for each title fails in its own way. `Hopeless` gets no dialogue before its fourth.
async fn mock_endpoint() -> (String, Arc<Mutex<Vec<String>>>) {
    let asked = Arc::new(Mutex::new(Vec::new()));
    let seen = asked.clone();
    let complete = move |headers: HeaderMap, Json(request): Json<Value>| async move {
        let title = request["messages"][0]["content"].as_str().unwrap().split('"').nth(1).unwrap().to_owned();
        let mut seen = seen.lock().unwrap();
        seen.push(title.clone());
        let says = |text: String| {
            (StatusCode::OK, json!({"choices": [{"message": {"content": text}, "finish_reason": "stop"}]}))
        };
        let (status, body) = match (title.as_str(), seen.iter().filter(|earlier| **earlier == title).count()) {
            _ if headers["authorization"] != "Bearer secret" => {
                (StatusCode::UNAUTHORIZED, json!({"error": {"message": "wrong key"}}))
            }
            ("Crowded", 1) => (StatusCode::TOO_MANY_REQUESTS, json!({})),
            ("Rambling", 1) | ("Hopeless", ..=3) => says("I would rather not.".into()),
            _ => says(format!("Seeker: Any ideas?\nRecommender: Watch \"{title}\" tonight.")),
        };
        (status, [("retry-after", "0")], Json(body))
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/v1", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().route("/v1/chat/completions", post(complete))).into_future());
    (url, asked)
}

#[tokio::test(flavor = "multi_thread")]
async fn synthesize_retries_checks_replies_and_resumes() {
    let ((url, asked), folder) = (mock_endpoint().await, tempfile::tempdir().unwrap());
    let catalog = file(&folder, "catalog.csv", "item_id,count,title\n1,3,Crowded\n2,2,Rambling\n3,1,Hopeless\n");
    let output = file(&folder, "dialogues.jsonl", "");
    let flags = ["--catalog", &catalog, "-o", &output, "--endpoint", &url, "--model", "m", "--retries", "2"];
    let synthesize = |key| evenkeel(&[&["augment", "synthesize", "--endpoint-key", key], &flags[..]].concat(), "");

    let refusal = synthesize("secret").failure();
    assert!(refusal.contains("2 dialogues were written, and 1 items got no usable reply (3: "), "{refusal}");
    let cut_off = std::fs::read_to_string(&output).unwrap() + r#"{"conversationId": "1"#;
    std::fs::write(&output, cut_off).unwrap();
    asked.lock().unwrap().retain(|title| title == "Hopeless");
    synthesize("secret").ok();
    assert_eq!(*asked.lock().unwrap(), ["Hopeless"; 4]);

    let written = std::fs::read_to_string(&output).unwrap();
    let last: Vec<Value> =
        written.lines().map(|line| line.parse::<Value>().unwrap()["messages"][1]["text"].take()).collect();
    assert_eq!((last.len(), &last[2]), (3, &json!("Watch @3 tonight.")));

    std::fs::remove_file(&output).unwrap();
    assert!(synthesize("other").failure().contains("401 Unauthorized (wrong key)"));
}
