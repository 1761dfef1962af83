use serde_json::{Value, json};

use crate::TestApp;
use crate::support::checkpoint::{Architecture, Checkpoint};

const ROUTE: &str = "/v1/toxicity";

async fn start(flags: &[&str]) -> TestApp {
    TestApp::start(&[&["--enable", "toxicity"], flags].concat()).await
}

async fn results(app: &TestApp, request: Value) -> Vec<Value> {
    app.post(ROUTE, request).await.ok()["results"].as_array().unwrap().clone()
}

async fn verdicts(app: &TestApp, request: Value) -> Vec<bool> {
    results(app, request).await.iter().map(|result| result["toxic"] == true).collect()
}

fn spans(result: &Value) -> Vec<(u64, u64, &str)> {
    let spans = result["spans"].as_array().unwrap().iter();
    spans
        .map(|span| (span["start"].as_u64().unwrap(), span["end"].as_u64().unwrap(), span["text"].as_str().unwrap()))
        .collect()
}

#[tokio::test]
async fn half_an_emoji_counts_as_one_character() {
    let app = start(&[]).await;
    let body = r#"{"texts": ["\ude00\ud83d\ude00 you idiot \ud83d", "hello"], "spans": true}"#;
    let response = crate::Reply::of(app.request(reqwest::Method::POST, ROUTE).body(body)).await.ok();
    assert_eq!(spans(&response["results"][0]), [(7, 12, "idiot")]);
}

#[tokio::test]
async fn each_text_gets_its_language_s_labels_and_a_verdict() {
    let app = start(&[]).await;
    let results = results(&app, json!({"texts": ["you idiot", "привет", "", "🎉🎉", "こんにちは"]})).await;
    let field = |name: &str| Value::from_iter(results.iter().map(|result| result[name].clone()));
    assert_eq!(field("language"), json!(["en", "ru", "en", "en", "ja"]));
    assert_eq!(field("toxic"), json!([true, false, false, false, false]));
    assert_eq!(results[0]["toxicity"], results[0]["labels"]["toxic"]);
    assert_eq!([0, 1].map(|index| results[index]["labels"].as_object().unwrap().len()), [6, 4]);
    assert!(results[0].get("spans").is_none());
    assert_eq!(verdicts(&app, json!({"texts": ["you idiot"], "threshold": 1})).await, [false]);
}

#[tokio::test]
async fn a_second_opinion_counts_only_where_the_first_is_unsure() {
    let folder = tempfile::tempdir().unwrap();
    let classifier = || Checkpoint::new(Architecture::Bert).labels(&["toxic", "insult"]);
    let unsure = format!("en.toxicity={}", classifier().write(folder.path().join("random")).display());
    let second = classifier().flagging(&["hello"]).write(folder.path().join("second"));
    let second = format!("en.second_opinion={}", second.display());
    let scores = async |flags: &[&str]| {
        let results = results(&start(flags).await, json!({"texts": ["hello", "idiot"]})).await;
        [0, 1].map(|text| results[text]["toxicity"].as_f64().unwrap())
    };

    assert!(scores(&["--use", &unsure]).await.iter().all(|score| (0.2..0.8).contains(score)));
    let [hello, idiot] = scores(&["--use", &unsure, "--use", &second]).await;
    assert!(hello > 0.9 && idiot < 0.1);
    assert_eq!(scores(&["--use", &second]).await, scores(&[]).await);
}

#[tokio::test]
async fn every_script_in_a_text_is_checked_whatever_language_is_given() {
    let folder = tempfile::tempdir().unwrap();
    let model = |language: &str, word| {
        let checkpoint = Checkpoint::new(Architecture::Bert).labels(&["toxic"]).flagging(&[word]);
        format!("{language}.toxicity={}", checkpoint.write(folder.path().join(language)).display())
    };
    let app = start(&["--use", &model("en", "idiot"), "--use", &model("ru", "дурак")]).await;
    let texts = ["привет, как дела, idiot", "hello my good old friend, дурак", "idiot", "дурак", "ty durak"];
    for language in ["auto", "en", "ru"] {
        assert_eq!(verdicts(&app, json!({"texts": texts, "language": language})).await, [true; 5], "{language}");
    }
}

#[tokio::test]
async fn abuse_at_the_end_of_a_long_text_is_found() {
    let polite = "hello friend. ".repeat(300);
    let request = json!({"texts": [polite, format!("{polite}you idiot")], "spans": true});
    let results = results(&start(&[]).await, request).await;
    assert_eq!([&results[0]["toxic"], &results[1]["toxic"]], [false, true]);
    assert_eq!(spans(&results[1]), [(4204, 4209, "idiot")]);
}

#[tokio::test]
async fn spans_count_code_points_of_the_disguised_text() {
    let folder = tempfile::tempdir().unwrap();
    let two_heads = Checkpoint::new(Architecture::Bert).labels(&["toxic"]).tags(&["O", "toxic"]);
    let two_heads = two_heads.flagging(&["shit", "idiot", "дурак"]).write(folder.path());
    // The default test models have no head for words, so both ways of finding them are tried.
    for app in [start(&[]).await, start(&["--use", &format!("toxicity={}", two_heads.display())]).await] {
        let texts = ["🚀🚀shit, hello", "you 1d\u{200b}10t", "ты д у р а к", "hello friend"];
        let results = results(&app, json!({"texts": texts, "spans": true})).await;
        assert_eq!(spans(&results[0]), [(2, 6, "shit")]);
        assert_eq!(spans(&results[1]), [(4, 10, "1d\u{200b}10t")]);
        assert_eq!(spans(&results[2]), [(3, 12, "д у р а к")]);
        assert_eq!(spans(&results[3]), []);
    }
}

#[tokio::test]
async fn a_policy_comes_by_name_in_full_or_as_fields() {
    let folder = tempfile::tempdir().unwrap();
    let config = folder.path().join("evenkeel.toml");
    std::fs::write(&config, "[policies.chess]\nallow = ['idiot']\nblock = ['checkers']\n").unwrap();
    let app = start(&["--config", config.to_str().unwrap()]).await;
    let texts = ["you idiots, you idiot", "stupid idiot", "hello ch3ck3r5"];
    let (allow, block) = (["idiot"], ["checkers"]);
    for request in [
        json!({"texts": texts, "policy": "chess"}),
        json!({"texts": texts, "policy": {"allow": allow, "block": block}}),
        json!({"texts": texts, "allow": allow, "block": block}),
    ] {
        assert_eq!(verdicts(&app, request).await, [false, true, true]);
    }
    assert_eq!(
        verdicts(&app, json!({"texts": texts, "policy": "chess", "allow": ["stupid"]})).await,
        [false, false, true]
    );

    let results = results(&app, json!({"texts": texts, "policy": "chess", "spans": true})).await;
    assert_eq!([spans(&results[1]), spans(&results[2])], [[(0, 6, "stupid")], [(6, 14, "ch3ck3r5")]]);
    assert_eq!(verdicts(&app, json!({"texts": ["hello"], "thresholds": {"threat": 0.001}})).await, [true]);
    assert_eq!(verdicts(&app, json!({"texts": ["you idiot"], "thresholds": {"insult": 1}})).await, [false]);

    let signature = async |request| app.post(ROUTE, request).await.ok()["signature"].clone();
    assert_ne!(signature(json!({"texts": ["a"]})).await, signature(json!({"texts": ["a"], "policy": "chess"})).await);
}

#[tokio::test]
async fn a_score_that_is_not_a_number_is_an_error() {
    for damaged in
        ["classifier.weight", "bert.embeddings.word_embeddings.weight", "bert.encoder.layer.0.output.dense.weight"]
    {
        let folder = tempfile::tempdir().unwrap();
        let model = Checkpoint::new(Architecture::Bert).labels(&["toxic"]).write(folder.path());
        let file = model.join("model.safetensors");
        let mut tensors = candle_core::safetensors::load(&file, &candle_core::Device::Cpu).unwrap();
        tensors.insert(damaged.to_owned(), (&tensors[damaged] * f64::NAN).unwrap());
        candle_core::safetensors::save(&tensors, file).unwrap();

        let app = start(&["--use", &format!("en.toxicity={}", model.display())]).await;
        let detail = app.post(ROUTE, json!({"texts": ["you idiot"]})).await.problem(500);
        assert!(detail.contains("not a number"), "{damaged}: {detail}");
    }
}

#[tokio::test]
async fn a_wrong_choice_is_named() {
    let app = start(&[]).await;
    for (field, value, named) in [
        ("threshold", json!(50), "from 0 to 1"),
        ("policy", json!("nowhere"), "nowhere"),
        ("policy", json!({"alow": []}), "alow"),
        ("policy", json!({"allow": ["Noob"], "block": ["noob"]}), "block[0] is also in allow"),
        ("block", json!(["fine", " "]), "block[1]"),
        ("thresholds", json!({"insults": 0.5}), "thresholds.insults"),
    ] {
        let detail = app.post(ROUTE, json!({"texts": ["hello"], field: value})).await.problem(422);
        assert!(detail.contains(named), "{detail}");
    }
}

#[tokio::test]
async fn a_classifier_laid_out_as_the_papers_has_its_second_class_toxic() {
    for classes in [["neutral", "toxic"], ["LABEL_0", "LABEL_1"]] {
        let folder = tempfile::tempdir().unwrap();
        let checkpoint =
            Checkpoint::new(Architecture::Bert).classes(&classes).flagging(&["дурак"]).raising(&classes[1..]);
        let choice = format!("ru.toxicity={}", checkpoint.pickled().write(folder.path()).display());
        let results = results(&start(&["--use", &choice]).await, json!({"texts": ["ты дурак", "привет"]})).await;
        assert_eq!([&results[0]["toxic"], &results[1]["toxic"]], [true, false]);
        assert_eq!(results[0]["labels"], json!({"toxic": results[0]["toxicity"]}));
    }
}

#[tokio::test]
#[ignore = "downloads models"]
async fn real_models_judge_the_moderation_cases() {
    let cases = include_str!("../data/moderation.jsonl").lines().map(|line| serde_json::from_str(line).unwrap());
    let cases: Vec<Value> = cases.collect();
    let app = TestApp::with_real_models(&["--enable", "toxicity"]).await;
    let texts = Value::from_iter(cases.iter().map(|case| case["text"].clone()));
    let verdicts = verdicts(&app, json!({"texts": texts})).await;
    let wrong = cases.iter().zip(verdicts).filter(|(case, toxic)| *toxic != (case["expect"] == "toxic"));
    assert_eq!(wrong.map(|(case, _)| &case["text"]).collect::<Vec<_>>(), [] as [&Value; 0]);
}
