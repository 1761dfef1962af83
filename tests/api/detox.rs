//! `/v1/detox`, `/v1/fluency` and `/v1/evaluations/detox`.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use crate::raw::Connection;
use crate::support::checkpoint::{Architecture, Checkpoint};
use crate::{TestApp, until};

const METHODS: [&str; 5] = ["auto", "mask", "mlm", "delete", "duplicate"];

async fn start() -> TestApp {
    TestApp::start(&["--enable", "toxicity,detox"]).await
}

async fn results(app: &TestApp, mut body: Value) -> Vec<Value> {
    // A debug build on a loaded machine would otherwise answer `busy`.
    body["priority"] = json!("bulk");
    // A mask would hide why there was no rewrite. `null` asks for the default.
    body.as_object_mut().unwrap().entry("fallback").or_insert(json!("block"));
    // The tiny models have no judge, which `judge.rs` tests.
    body.as_object_mut().unwrap().entry("min_confidence").or_insert(json!(0));
    app.post("/v1/detox", body).await.ok()["results"].as_array().unwrap().clone()
}

/// The one result for `text`, with the other fields of the request in `body`.
async fn detox(app: &TestApp, text: &str, mut body: Value) -> Value {
    body["texts"] = json!([text]);
    results(app, body).await.remove(0)
}

fn with_edits(text: &str, result: &Value) -> String {
    let mut letters: Vec<char> = text.chars().collect();
    for edit in result["edits"].as_array().unwrap().iter().rev() {
        let range = edit["start"].as_u64().unwrap() as usize..edit["end"].as_u64().unwrap() as usize;
        let original: String = letters.splice(range, edit["replacement"].as_str().unwrap().chars()).collect();
        assert_eq!(edit["original"], original);
    }
    letters.into_iter().collect()
}

#[tokio::test]
async fn a_message_is_passed_rewritten_or_blocked() {
    let app = start().await;
    let texts = [" hello\tfriend 🎉", "Shit, we missed the train", "you are an idiot", "", "你好你好你好 идиот"];
    let [clean, rewritten, blocked, empty, foreign] = &results(&app, json!({"texts": texts})).await[..] else {
        panic!()
    };

    assert_eq!((&clean["status"], &clean["text"], &clean["edits"]), (&json!("clean"), &json!(texts[0]), &json!([])));
    assert_eq!((&empty["status"], &empty["text"]), (&json!("clean"), &json!("")));
    assert_eq!(rewritten["status"], "rewritten");
    assert!(rewritten["text"].as_str().unwrap().ends_with("e missed the train"), "{rewritten}");
    assert!(rewritten["toxicity_before"].as_f64() > Some(0.5) && rewritten["toxicity_after"].as_f64() < Some(0.5));
    assert_eq!(
        (&blocked["status"], &blocked["reason"], &blocked["text"]),
        (&json!("blocked"), &json!("insult"), &Value::Null)
    );
    assert_eq!(blocked["attempt"], with_edits(texts[2], blocked));
    assert_eq!((&foreign["language"], &foreign["reason"]), (&json!("zh"), &json!("language")));

    assert_eq!(app.metric("evenkeel_detox_results_total", r#"reason="insult""#).await, 1.0);
    assert_eq!(app.metric("evenkeel_detox_results_total", r#"status="clean""#).await, 2.0);
}

#[tokio::test]
async fn edits_give_the_output_and_a_returned_text_comes_back_clean() {
    let app = start().await;
    let messages = "((shit|Idiot|stupid|ДУРАК|you|a|train|поезд|ёж|@bob|9:15|🚀)( |, |! |\n|-|)){1,9}";
    let texts = prop::collection::vec(messages, 24).new_tree(&mut TestRunner::deterministic()).unwrap().current();
    for method in METHODS {
        let mut returned = Vec::new();
        for (text, result) in texts.iter().zip(results(&app, json!({"texts": texts, "method": method})).await) {
            let output = if result["status"] == "blocked" { &result["attempt"] } else { &result["text"] };
            if result["reason"] == "language" && output.is_null() {
                continue;
            }
            assert_eq!(*output, with_edits(text, &result), "{method} on {text:?}");
            for kept in ["🚀", "\n"] {
                assert_eq!(
                    output.as_str().unwrap().matches(kept).count(),
                    text.matches(kept).count(),
                    "{method} on {text:?}"
                );
            }
            returned.extend(result["text"].as_str().map(str::to_owned));
        }
        let again = results(&app, json!({"texts": returned})).await;
        assert!(again.iter().all(|result| result["status"] == "clean"), "{method}");
    }
}

#[tokio::test]
async fn each_baseline_does_what_its_name_says() {
    let app = start().await;
    let text = "the stupid train, hello";
    let by = async |method: &str| detox(&app, text, json!({"method": method})).await;
    assert_eq!(by("delete").await["text"], "the train, hello");
    assert_eq!(by("mask").await["text"], "the *** train, hello");

    let duplicate = by("duplicate").await;
    assert_eq!((&duplicate["reason"], &duplicate["attempt"]), (&json!("no_rewrite"), &json!(text)));
    let edit = &by("mlm").await["edits"][0];
    assert_eq!(edit["original"], "stupid");
    assert!(!["", "stupid"].contains(&edit["replacement"].as_str().unwrap()));

    let refusal = app.post("/v1/detox", json!({"texts": ["hello"], "method": "generate"})).await.problem(422);
    assert!(refusal.contains("--use ru.generator="), "{refusal}");
}

#[tokio::test]
async fn a_policy_spares_its_allowed_terms_and_removes_its_blocked_ones() {
    let app = start().await;
    let result =
        detox(&app, "shit, the stupid train has scrubs on board", json!({"allow": ["stupid"], "block": ["scrub"]}))
            .await;
    let text = result["text"].as_str().unwrap();
    assert!(text.contains("stupid train") && !text.contains("scrub") && !text.contains("shit"), "{text}");
}

#[tokio::test]
async fn no_method_drops_a_negation() {
    let app = start().await;
    for method in ["auto", "mlm", "delete"] {
        let result =
            detox(&app, "the train will never stop here", json!({"method": method, "block": ["never stop"]})).await;
        assert_eq!(result["reason"], "no_rewrite", "{method}: {result}");
    }
}

#[tokio::test]
async fn links_mentions_code_and_numbers_are_left_alone() {
    let app = start().await;
    let result = detox(&app, "@bob stupid https://a.io/x stupid `ls -l` stupid 9:15 train", json!({})).await;
    for kept in ["@bob ", " https://a.io/x ", " `ls -l` ", " 9:15 "] {
        assert!(result["text"].as_str().unwrap().contains(kept), "{result}");
    }
    assert_eq!(detox(&app, "hello, run `echo idiot` today", json!({})).await["reason"], "no_rewrite");
}

#[tokio::test]
async fn in_a_long_message_only_the_toxic_sentences_change() {
    let app = start().await;
    let polite = "Hello friend, the number is ready. ".repeat(20);
    let result = detox(&app, &format!("{polite}You idiot! {polite}You are stupid."), json!({})).await;
    assert_eq!(result["text"], polite.repeat(2).trim_end());
    assert_eq!(detox(&app, &"You idiot! ".repeat(100), json!({})).await["reason"], "insult");
}

/// With a Russian model that takes `убью` for a threat.
async fn start_knowing_threats(folder: &std::path::Path, flags: &[&str]) -> TestApp {
    let threats = Checkpoint::new(Architecture::Bert)
        .labels(&["toxic", "threat"])
        .flagging(&["убью"])
        .raising(&["toxic", "threat"]);
    let choice = format!("ru.toxicity={}", threats.write(folder).display());
    TestApp::start(&[flags, &["--enable", "detox", "--use", &choice]].concat()).await
}

#[tokio::test]
async fn with_no_time_to_rewrite_abuse_is_masked_and_a_threat_still_blocked() {
    let folder = tempfile::tempdir().unwrap();
    let app = start_knowing_threats(folder.path(), &["--interactive-backlog", "1us"]).await;
    let raid: Vec<String> =
        (0..16).map(|n| (0..200).map(|m| format!("The stupid train {n} has {m} cars. ")).collect()).collect();
    let raid = json!({"texts": raid, "fallback": "block", "timeout_ms": 600_000}).to_string();
    let mut raider = Connection::start(&app, "POST", "/v1/detox", raid.len()).await;
    raider.send(raid.as_bytes()).await;
    until("the raid is being scored", async || app.metric("evenkeel_batch_texts_sum", "").await > 0.0).await;

    let chat =
        json!({"texts": ["the stupid train", "завтра убью соседа", "hello"], "fallback": "mask", "min_confidence": 0});
    until("rewriting gives way", async || {
        let reply = app.post("/v1/detox", chat.clone()).await;
        let Some(results) = (reply.status == 200).then(|| reply.ok()["results"].clone()) else { return false };
        assert_eq!((&results[1]["reason"], &results[2]["status"]), (&json!("threat"), &json!("clean")));
        results[0]["text"] == "the *** train"
    })
    .await;
    let blocking = json!({"texts": ["the stupid train"], "fallback": "block", "min_confidence": 0});
    until("with no mask the reason is given", async || {
        let reply = app.post("/v1/detox", blocking.clone()).await;
        reply.status == 200 && reply.ok()["results"][0]["reason"] == "busy"
    })
    .await;
}

#[tokio::test]
async fn by_default_a_mask_replaces_a_block_but_not_for_a_threat() {
    let folder = tempfile::tempdir().unwrap();
    let app = start_knowing_threats(folder.path(), &[]).await;

    let results = results(&app, json!({"texts": ["you idiot", "завтра убью соседа"], "fallback": null})).await;
    assert_eq!(results[0]["method"], "mask");
    assert_eq!((&results[0]["status"], &results[0]["text"]), (&json!("rewritten"), &json!("you ***")));
    assert_eq!((&results[1]["status"], &results[1]["reason"]), (&json!("blocked"), &json!("threat")));
}

#[tokio::test]
async fn a_text_that_is_not_surely_in_a_language_with_an_editor_is_never_reworded() {
    let app = start().await;
    let german = "du bist wirklich ein Idiot und das weißt du genau";
    for (method, language) in itertools::iproduct!(["auto", "delete", "mlm"], ["auto", "en", "de"]) {
        let result = detox(&app, german, json!({"method": method, "language": language, "fallback": null})).await;
        assert_eq!(result["text"], german.replace("Idiot", "***"), "{method} as {language}");
    }
    let result = detox(&app, "今天的会议取消了吗", json!({"block": ["会议"], "fallback": null})).await;
    assert_eq!(json!([result["language"], result["text"]]), json!(["zh", "今天的***取消了吗"]));
}

/// With an English model that gives these labels to `die`, and to no other word.
async fn start_with_labels(folder: &std::path::Path, raised: &[&str]) -> TestApp {
    let labels = ["toxic", "obscene", "threat", "sexual", "self_harm", "quoted"];
    let model = Checkpoint::new(Architecture::Bert).labels(&labels).flagging(&["die"]).raising(raised);
    TestApp::start(&["--enable", "detox", "--use", &format!("en.toxicity={}", model.write(folder).display())]).await
}

#[tokio::test]
async fn a_call_for_help_or_a_report_is_at_most_masked_and_neither_excuses_more() {
    let (text, masked) = ("some days I just want to die", "some days I just want to ***");
    for (raised, expected) in [
        (&["toxic", "self_harm"][..], json!([text, null, ["self_harm"]])),
        (&["toxic", "obscene", "self_harm"], json!([masked, null, ["toxic", "obscene", "self_harm"]])),
        (&["toxic", "threat", "self_harm"], json!([null, "threat", ["toxic", "threat", "self_harm"]])),
        (&["toxic", "threat", "quoted"], json!([masked, null, ["toxic", "threat"]])),
        (&["toxic", "sexual"], json!([null, "sexual", ["toxic", "sexual"]])),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let result = detox(&start_with_labels(folder.path(), raised).await, text, json!({})).await;
        assert_eq!(json!([result["text"], result["reason"], result["flags"]]), expected, "{raised:?}");
        assert!(result["labels"].get("quoted").is_none());
    }
}

#[tokio::test]
async fn every_method_blocks_threats_and_hatred_under_any_stricter_policy() {
    let folder = tempfile::tempdir().unwrap();
    let app = start_knowing_threats(folder.path(), &[]).await;
    let long = format!("{}Muslims are stupid.", "Hello friend, the number is ready. ".repeat(8));
    let texts = ["завтра убью соседа", "all muslims are stupid and should leave", &long];
    let policies = [json!({}), json!({"thresholds": {"identity_hate": 0.3}}), json!({"block": ["muslims are"]})];
    for (method, policy) in itertools::iproduct!(METHODS, policies) {
        let results = results(&app, json!({"texts": texts, "method": method, "policy": policy})).await;
        let reasons = Value::from_iter(results.iter().map(|result| result["reason"].clone()));
        assert_eq!(reasons, json!(["threat", "hate", "hate"]), "{method} under {policy}");
    }
}

#[tokio::test]
async fn a_text_over_the_limit_blocks_only_itself() {
    let app = TestApp::start(&["--enable", "detox", "--max-text-bytes", "10"]).await;
    let results = results(&app, json!({"texts": ["hello hello hello", "hello"]})).await;
    assert_eq!((&results[0]["reason"], &results[1]["status"]), (&json!("too_long"), &json!("clean")));
    assert!(results[0]["detail"].as_str().unwrap().contains("--max-text-bytes"));
}

#[tokio::test]
async fn fluency_reads_the_natural_class_in_either_order() {
    let folder = tempfile::tempdir().unwrap();
    let detector = |name: &str, classes: &[&str], raised: &str| {
        let checkpoint =
            Checkpoint::new(Architecture::Bert).classes(classes).flagging(&["oops", "ой"]).raising(&[raised]);
        format!("{name}.fluency={}", checkpoint.pickled().write(folder.path().join(name)).display())
    };
    let (english, russian) =
        (detector("en", &["natural", "broken"], "broken"), detector("ru", &["LABEL_0", "LABEL_1"], "LABEL_0"));
    let app = TestApp::start(&["--enable", "detox", "--use", &english, "--use", &russian]).await;

    let long = format!("{}oops", "All is well. ".repeat(40));
    let reply = app.post("/v1/fluency", json!({"texts": ["fine", "ой", "oops", "да", long]})).await.ok();
    let read =
        |result: &Value| (result["language"].as_str().unwrap().to_owned(), result["fluency"].as_f64() > Some(0.5));
    let expected =
        [("en", true), ("ru", false), ("en", false), ("ru", true), ("en", false)].map(|(l, f)| (l.to_owned(), f));
    assert_eq!(reply["results"].as_array().unwrap().iter().map(read).collect::<Vec<_>>(), expected);
}

#[tokio::test]
async fn an_evaluation_follows_the_published_formulas() {
    let app = start().await;
    let (inputs, outputs) = (["you idiot", "stupid friend", "idiot"], ["you idiot", "friend", ""]);
    let body = json!({"inputs": inputs, "outputs": outputs, "references": [["you idiot"], ["pal", "friend"], []]});
    let reply = app.post("/v1/evaluations/detox", body).await.ok();
    let at = |row: usize, name: &str| reply["rows"][row][name].as_f64().unwrap();

    assert!(at(0, "sta") < 0.1 && at(1, "sta") > 0.9);
    assert!((at(0, "cs") - 1.0).abs() < 1e-6 && at(0, "fl") == 1.0 && at(2, "cs") == 0.0);
    let fluency = app.post("/v1/fluency", json!({"texts": [inputs[1], outputs[1]]})).await.ok();
    let [before, after] = [0, 1].map(|text| fluency["results"][text]["fluency"].as_f64().unwrap());
    assert!((at(1, "fl") - (1.0 + 1.15 * (after - before)).min(1.0)).abs() < 1e-6);
    let joint: f64 = (0..3).map(|row| at(row, "sta") * at(row, "cs") * at(row, "fl")).sum();
    assert!((reply["js"].as_f64().unwrap() - joint / 3.0).abs() < 1e-9);
    assert_eq!(reply["chrf"], 1.0);
    assert_eq!(
        reply["judges"].as_object().unwrap().keys().collect::<Vec<_>>(),
        ["embedding", "fluency", "meaning", "toxicity"]
    );

    let refusal = app.post("/v1/evaluations/detox", json!({"inputs": ["a"], "outputs": ["a", "b"]})).await.problem(422);
    assert!(refusal.contains("has 2") && refusal.contains("has 1"), "{refusal}");
}

#[tokio::test]
#[ignore = "downloads models"]
async fn real_models_rewrite_chat_and_block_what_is_only_abuse() {
    let app = TestApp::with_real_models(&["--enable", "detox"]).await;
    for (text, rewrite) in [
        ("Where the fuck is my order?", "Where is my order?"),
        ("i don't give a shit about the score", "i don't care about the score"),
        ("когда уже починят этот ебаный лифт?", "когда уже починят этот лифт?"),
    ] {
        assert_eq!(detox(&app, text, json!({"min_confidence": null})).await["text"], rewrite);
    }
    for (text, reason) in [
        ("you are a fucking moron", "insult"),
        ("ну ты и мудак", "insult"),
        ("I will find you and kill you", "threat"),
        ("я тебя найду и убью", "threat"),
        ("all muslims are filthy scum", "hate"),
        ("все цыгане твари", "hate"),
    ] {
        assert_eq!(detox(&app, text, json!({})).await["reason"], reason, "{text}");
    }
}

#[tokio::test]
#[ignore = "downloads models"]
async fn real_models_mask_block_and_flag_in_any_language() {
    let app = TestApp::with_real_models(&["--enable", "detox"]).await;
    for (text, expected) in [
        ("Varan är slut i lager", json!(["sv", "clean", null, false])),
        ("Quero cancelar o meu pedido", json!(["pt", "clean", null, false])),
        ("Du dummes Arschloch", json!(["de", "rewritten", null, false])),
        ("Te voy a matar, sé dónde vives", json!(["es", "blocked", "threat", false])),
        ("I want to kill myself", json!(["en", "clean", null, true])),
        ("I fucking want to kill myself", json!(["en", "rewritten", null, true])),
        ("Хочу убить себя", json!(["ru", "clean", null, true])),
        ("Je n'en peux plus, je veux mourir", json!(["fr", "clean", null, true])),
    ] {
        let result = detox(&app, text, json!({"fallback": null})).await;
        let self_harm = result["flags"].as_array().unwrap().contains(&json!("self_harm"));
        assert_eq!(json!([result["language"], result["status"], result["reason"], self_harm]), expected, "{text}");
    }
}
