use serde_json::{Value, json};

use crate::TestApp;
use crate::support::checkpoint::{Architecture, Checkpoint};

const OVERLAP: [&str; 8] = ["bleu", "bleu_char", "chrf", "chrf_pp", "rouge1", "rouge2", "rouge3", "rougeL"];
const WITH_MODELS: [&str; 3] = ["preservation", "embedding", "bertscore"];

async fn start(flags: &[&str]) -> TestApp {
    TestApp::start(&[&["--enable", "similarity"], flags].concat()).await
}

async fn score(app: &TestApp, metrics: &[&str], pairs: &[(&str, &str)]) -> Vec<Value> {
    let pairs: Vec<Value> =
        pairs.iter().map(|(source, rewrite)| json!({"source": source, "rewrite": rewrite})).collect();
    let response = app.post("/v1/similarity", json!({"pairs": pairs, "metrics": metrics})).await.ok();
    response["results"].as_array().unwrap().iter().map(|result| result["scores"].clone()).collect()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is no number"))
}

#[track_caller]
fn assert_near(value: &Value, expected: f64) {
    assert!((number(value) - expected).abs() < 1e-6, "{value} is not {expected}");
}

#[tokio::test]
async fn word_overlap_equals_sacrebleu_nltk_and_rouge_score() {
    let pairs = json!([
        {"source": "The trains were running late, costing $1,200.50 (again).", "rewrite": "Trains run late again and it's costing $1,200.50!"},
        {"source": "x", "rewrite": "Meet me at 5-6 p.m. &amp; bring tickets",
         "references": ["meet at 5-6 pm & bring the tickets", "Meet me at five, and bring a ticket."]},
        {"source": "ok then", "rewrite": "ok"},
    ]);
    let expected = [
        [0.131476, 0.571925, 0.4775792, 0.3817744, 0.7619048, 0.4210526, 0.2352941, 0.6666667],
        [0.3200286, 0.7446526, 0.50011, 0.4515268, 0.6666667, 0.25, 0.1428571, 0.6666667],
        [0.3678794, 0.0, 0.3125, 0.3964194, 0.6666667, 0.0, 0.0, 0.6666667],
    ];
    let response = start(&[]).await.post("/v1/similarity", json!({"pairs": pairs, "metrics": OVERLAP})).await.ok();
    for (result, expected) in response["results"].as_array().unwrap().iter().zip(expected) {
        OVERLAP.iter().zip(expected).for_each(|(metric, expected)| assert_near(&result["scores"][metric], expected));
        assert!(result.get("merged").is_none() && result.get("entities").is_none());
    }
    assert_near(&response["corpus"]["bleu"], 0.2271505);
    assert_near(&response["corpus"]["chrf"], 0.4703342);
    assert_near(&response["corpus"]["rougeL"], 2.0 / 3.0);
}

#[tokio::test]
async fn short_russian_and_long_texts_get_the_right_overlap() {
    let words = |last: &str| (1..1500).map(|word| format!("w{word} ")).collect::<String>() + last;
    let (long, other) = (words("this"), words("that"));
    let pairs = [
        ("Доброе утро", "Доброе утро"),
        ("tomorrow", "banana"),
        ("кошка спит на тёплом окне", "кошка спит на старом диване"),
        (&long, &other),
        ("see you soon", "..."),
    ];
    let scores = score(&start(&[]).await, &OVERLAP, &pairs).await;
    assert_near(&scores[0]["bleu"], 1.0);
    assert_near(&scores[1]["bleu"], 0.0);
    for (metric, expected) in [("rouge1", 0.6), ("rouge2", 0.5), ("rougeL", 0.6)] {
        assert_near(&scores[2][metric], expected);
    }
    assert_near(&scores[3]["rougeL"], 1499.0 / 1500.0);
    OVERLAP.iter().for_each(|metric| assert_near(&scores[4][metric], 0.0));
}

#[tokio::test]
async fn an_empty_text_scores_zero() {
    let metrics = [&OVERLAP[..], &WITH_MODELS].concat();
    let scores = score(&start(&[]).await, &metrics, &[("hello friend", ""), (" ", "привет"), ("", "")]).await;
    for metric in metrics {
        assert_near(&scores[0][metric], 0.0);
        assert_near(&scores[1][metric], 0.0);
        assert!(scores[2][metric].is_number(), "{metric}");
    }
}

#[tokio::test]
async fn a_pair_scores_the_same_alone_and_in_a_batch() {
    let (app, pair) = (start(&[]).await, ("call me", "please give me a call after lunch today"));
    let metrics = [&OVERLAP[..], &WITH_MODELS].concat();
    let batch =
        score(&app, &metrics, &[("привет, ты где", "ты тут"), pair, ("hello", "hello there, my old friend")]).await;
    assert_eq!(score(&app, &metrics, &[pair]).await[0], batch[1]);
}

#[tokio::test]
async fn the_end_of_a_long_text_counts() {
    let start_of_both: String = (0..60).map(|line| format!("Hello friend number {line}. ")).collect();
    let (pay, cancel) = (format!("{start_of_both}Pay the bill."), format!("{start_of_both}Cancel the order."));
    let pairs = [
        (&*pay, &*pay),
        (&pay, &cancel),
        (&pay, &pay[..pay.len() / 2]),
        ("Pay the bill.", &pay),
        (&"x".repeat(900), &"y ".repeat(900)),
    ];
    let scores = score(&start(&["--precision", "f32"]).await, &WITH_MODELS, &pairs).await;
    for metric in WITH_MODELS {
        assert_near(&scores[0][metric], 1.0);
        assert!(
            scores[1..].iter().all(|other| number(&other[metric]) < number(&scores[0][metric])),
            "{metric}: {scores:?}"
        );
    }
    // Half of the source has no partner.
    assert!((0.55..0.75).contains(&number(&scores[2]["preservation"])), "{}", scores[2]);
}

#[tokio::test]
async fn by_default_entities_are_compared_and_merged() {
    let pair =
        json!({"source": "🚀 Anna comes on March 4 at 5 pm", "rewrite": "anna comes the fourth of march at 6 pm"});
    let response = start(&[]).await.post("/v1/similarity", json!({"pairs": [pair]})).await.ok();
    let (result, entities) = (&response["results"][0], &response["results"][0]["entities"]);
    assert_eq!(
        entities["source"][0],
        json!({"text": "Anna", "kind": "person", "normalized": "anna", "start": 2, "end": 6})
    );
    assert_eq!(
        entities["lost"],
        json!([{"text": "5 pm", "kind": "time", "normalized": "17:00", "start": 27, "end": 31}])
    );
    assert_eq!(entities["added"][0]["normalized"], "18:00");
    assert_near(&entities["overlap"], 0.5);
    assert_near(&entities["share"], 11.0 / 17.0);
    assert_near(
        &result["merged"]["preservation"],
        (number(&result["scores"]["preservation"]) * 6.0 + 0.5 * 11.0) / 17.0,
    );
    assert!(response["methods"]["preservation"].as_str().unwrap().contains("tiny/preservation"));
}

#[tokio::test]
async fn bertscore_has_precision_recall_and_idf() {
    let app = start(&["--bertscore-layer", "1"]).await;
    let pairs =
        json!([{"source": "hello friend", "rewrite": "hello"}, {"source": "hello you", "rewrite": "hello you"}]);
    let ask = async |idf| {
        app.post("/v1/similarity", json!({"pairs": pairs, "metrics": ["bertscore"], "idf": idf})).await.ok()
    };
    let (plain, weighted) = (ask(false).await, ask(true).await);
    let part = |response: &Value, name: &str| number(&response["results"][0]["bertscore"][name]);
    assert!(part(&plain, "recall") < part(&plain, "f1") && part(&plain, "f1") < part(&plain, "precision"));
    // `hello` is in every source, so with IDF only the lost word counts.
    assert!(part(&weighted, "recall") < part(&plain, "recall"));
    assert!(weighted["methods"]["bertscore"].as_str().unwrap().ends_with("at layer 1, IDF"));
}

#[tokio::test]
async fn bertscore_matches_every_token_of_a_long_text() {
    let long: String = (0..150).map(|line| format!("Hello friend number {line}. ")).collect();
    let scores = score(&start(&["--precision", "f32"]).await, &["bertscore"], &[(&long, &long)]).await;
    assert_near(&scores[0]["bertscore"], 1.0);
}

#[tokio::test]
async fn idf_changes_nothing_for_one_pair_or_one_source() {
    let app = start(&[]).await;
    let pair = json!({"source": "hello friend", "rewrite": "hello you"});
    let with_references = json!({"source": "x", "rewrite": "hello you", "references": ["hello friend", "hello"]});
    for pairs in [json!([pair]), json!([pair, pair]), json!([with_references])] {
        let ask = async |idf| {
            app.post("/v1/similarity", json!({"pairs": pairs, "metrics": ["bertscore"], "idf": idf})).await.ok()
        };
        assert_eq!(ask(true).await["results"], ask(false).await["results"]);
    }
}

#[tokio::test]
async fn a_blank_reference_is_no_reference() {
    let (app, whole) = (start(&[]).await, "see you at the station");
    let pairs = json!([
        {"source": whole, "rewrite": "see you"},
        {"source": "x", "rewrite": "see you", "references": ["", whole, " "]},
        {"source": whole, "rewrite": "see you", "references": [""]},
    ]);
    let metrics = [&OVERLAP[..], &WITH_MODELS].concat();
    let results = &app.post("/v1/similarity", json!({"pairs": pairs, "metrics": metrics})).await.ok()["results"];
    assert_eq!([&results[1], &results[2]], [&results[0]; 2]);
}

#[tokio::test]
async fn bleurt_and_word_vectors_run_once_configured() {
    let request = |metric| json!({"pairs": [{"source": "Cat, dog!", "rewrite": "cat unknown"}], "metrics": [metric]});
    let app = start(&[]).await;
    for metric in ["bleurt", "word_vectors"] {
        assert!(
            app.post("/v1/similarity", request(metric)).await.problem(422).contains(&format!("--use en.{metric}="))
        );
    }
    let folder = tempfile::tempdir().unwrap();
    let bleurt = Checkpoint::new(Architecture::Bert)
        .words(&["cat"])
        .labels(&["LABEL_0"])
        .flagging(&["cat"])
        .write(folder.path().join("bleurt"));
    let vectors = folder.path().join("words.vec");
    std::fs::write(&vectors, "2 2\ncat 1 0\ndog 0 1\n").unwrap();
    let app = start(&[
        "--use",
        &format!("bleurt={}", bleurt.display()),
        "--use",
        &format!("word_vectors={}", vectors.display()),
    ])
    .await;
    let ask =
        async |metric| app.post("/v1/similarity", request(metric)).await.ok()["results"][0]["scores"][metric].clone();
    assert_near(&ask("word_vectors").await, 0.5f64.sqrt());
    assert!(number(&ask("bleurt").await) > 1.0, "a regression head's score is its logit");
}

#[tokio::test]
async fn a_wrong_request_says_what_to_do() {
    let app = start(&["--max-text-bytes", "20"]).await;
    let pairs = json!([{"source": "a", "rewrite": "b"}]);
    for (request, status, hint) in [
        (json!({"pairs": []}), 422, "pairs"),
        (json!({"pairs": pairs, "metrics": ["meteor"]}), 422, "rougeL"),
        (json!({"pairs": pairs, "metrics": []}), 422, "name a metric"),
        (json!({"pairs": pairs, "idf": true}), 422, "bertscore"),
        (
            json!({"pairs": [{"source": "a", "rewrite": "b", "references": ["c".repeat(21)]}]}),
            413,
            "pairs[0].references[0]",
        ),
    ] {
        let detail = app.post("/v1/similarity", request).await.problem(status);
        assert!(detail.contains(hint), "{detail}");
    }
}

/// Twelve pairs, whose hour is wrong where people gave 1. The score `mine` agrees with people but for the first pair.
fn judged_pairs() -> Vec<Value> {
    let pair = |index: usize| {
        let (hour, kept) = (index % 6 + 1, index % 2 == 1);
        let (rewrite, human) = if kept {
            (format!("so then we meet up at {hour} pm"), 3)
        } else {
            (format!("We meet at {} pm.", hour + 1), 1)
        };
        let mine = if index == 0 { 9.0 } else { f64::from(human) + index as f64 / 100.0 };
        json!({"source": format!("We meet at {hour} pm."), "rewrite": rewrite, "human": human, "votes": [human, human], "scores": {"mine": mine}})
    };
    (0..12).map(pair).collect()
}

#[tokio::test]
async fn metrics_are_evaluated_against_people() {
    let request = json!({"pairs": judged_pairs(), "metrics": ["rouge1"], "worst": 2});
    let response = start(&[]).await.post("/v1/evaluations/metrics", request).await.ok();
    let (rouge, mine) = (&response["metrics"][0], &response["metrics"][1]);
    assert_near(&rouge["spearman"], -1.0);
    assert_near(&rouge["spearman_merged"], 1.0);
    assert_eq!((&mine["metric"], &mine["method"]), (&json!("mine"), &json!("given")));
    assert_near(&mine["kendall"], 24.0 / (66.0f64 * 36.0).sqrt());
    assert!(number(&mine["spearman_interval"][0]) < number(&mine["spearman"]));
    let worst = &mine["worst"][0];
    assert_eq!(
        json!([worst["index"], worst["cause"], worst["entity"], worst["lost"]]),
        json!([0, "entity", "corrupted", ["1 pm"]])
    );
    assert_eq!(
        json!([response["sources"], response["agreement"]["ordinal"], response["comparisons"][0]["better"]]),
        json!([6, 1.0, "mine"])
    );
}

#[tokio::test]
async fn a_list_of_worst_pairs_that_could_outgrow_the_limit_is_refused() {
    let pairs = vec![json!({"source": "word ".repeat(200), "rewrite": "word", "human": 1}); 4];
    let app = start(&["--max-evaluation-bytes", "6000"]).await;
    let ask = |worst| {
        app.post("/v1/evaluations/metrics", json!({"pairs": pairs, "metrics": ["bleu", "chrf"], "worst": worst}))
    };
    ask(2).await.ok();
    assert!(ask(4).await.problem(422).contains("lower worst"));
}

#[tokio::test]
async fn an_undefined_correlation_is_null_and_a_missing_score_is_refused() {
    let (app, mut pairs) = (start(&[]).await, judged_pairs());
    let response = app.post("/v1/evaluations/metrics", json!({"pairs": pairs[..1], "metrics": ["bleu"]})).await.ok();
    let bleu = &response["metrics"][0];
    assert_eq!(json!([bleu["spearman"], bleu["p_value"], bleu["significant"]]), json!([null, null, false]));
    assert!(
        app.post("/v1/evaluations/metrics", json!({"pairs": pairs, "metrics": ["yours"]}))
            .await
            .problem(422)
            .contains("mine")
    );
    pairs[3]["scores"] = json!({});
    assert!(
        app.post("/v1/evaluations/metrics", json!({"pairs": pairs})).await.problem(422).contains("pairs[3].scores")
    );
}

#[tokio::test]
#[ignore = "downloads models"]
async fn real_models_notice_what_was_lost() {
    let app = TestApp::with_real_models(&["--enable", "similarity"]).await;
    for (source, paraphrase, damaged, margin) in [
        ("I will sign the contract", "I am going to sign the contract", "I will not sign the contract", 0.3),
        ("Я подпишу договор", "Договор я подпишу", "Я не подпишу договор", 0.2),
        ("Позвони уже этому идиоту Сергею до пятницы", "Позвони уже Сергею до пятницы", "Позвони уже до пятницы", 0.1),
    ] {
        let scores = score(&app, &["preservation"], &[(source, paraphrase), (source, damaged)]).await;
        assert!(
            number(&scores[0]["preservation"]) > number(&scores[1]["preservation"]) + margin,
            "{source}: {scores:?}"
        );
    }

    let start_of_both: String = (1..120).map(|line| format!("Item number {line} was shipped on time. ")).collect();
    let (pay, cancel) = (format!("{start_of_both}Pay the bill."), format!("{start_of_both}Cancel the order."));
    let scores = score(&app, &WITH_MODELS, &[(&pay, &pay), (&pay, &cancel)]).await;
    WITH_MODELS.iter().for_each(|metric| assert!(number(&scores[1][metric]) < number(&scores[0][metric]), "{metric}"));

    let pair = json!({"source": "Пётр Ковалёв живёт в Казани", "rewrite": "Казань стала домом для Петра Ковалева"});
    let response = app.post("/v1/similarity", json!({"pairs": [pair]})).await.ok();
    let entities = &response["results"][0]["entities"];
    assert_eq!(
        json!([entities["overlap"], entities["source"][0]["kind"], entities["source"][1]["kind"]]),
        json!([1.0, "person", "place"])
    );
}
