//! The report, its rows, and comparisons.

use serde_json::json;

use super::{append, assert_reference_report, fixture, on_each_database, report, serve, serve_films, turn};
use crate::TestApp;

on_each_database!(a_log_has_the_reference_report_whole_or_in_pieces, a_log_follows_its_catalog);

async fn a_log_has_the_reference_report_whole_or_in_pieces(database: &str) {
    let app = serve_films(database).await;
    app.put("/v1/logs/chat?catalog=films", fixture("log.jsonl")).await.ok();
    assert_reference_report(&app).await;
    let whole = report(&app, "").await;

    app.delete("/v1/logs/chat").await.ok();
    for line in fixture("log.jsonl").lines() {
        append(&app, line.to_owned()).await.ok();
        report(&app, "").await;
    }
    assert_eq!(report(&app, "").await, whole);
    drop(app);
    assert_reference_report(&serve(database).await).await;
}

async fn a_log_follows_its_catalog(database: &str) {
    let (app, replica) = (serve_films(database).await, serve(database).await);
    append(&app, turn(1, json!({}))).await.ok();
    assert_eq!(report(&replica, "").await["warnings"], json!([]));

    app.put("/v1/catalogs/films", r#"{"other": 1}"#).await.ok();
    let stale = report(&replica, "").await;
    assert_eq!(stale["unknown_items"], 2);
    assert!(stale["warnings"][0].as_str().unwrap().contains("100.00% of the recommendations match nothing"));

    assert!(app.delete("/v1/catalogs/films").await.problem(409).contains("chat"));
    app.delete("/v1/logs/chat").await.ok();
    app.delete("/v1/catalogs/films").await.ok();
    replica.get("/v1/logs/chat/bias").await.problem(404);
    assert_eq!(replica.get("/v1/catalogs").await.ok(), json!([]));
}

/// Two models, over two hours. `a` is the one popular item.
async fn two_models() -> TestApp {
    let app = TestApp::start(&["--enable", "bias"]).await;
    app.put("/v1/catalogs/films", "item_id,count,title\na,8,<b>A</b>\nb,1,=1+1\nc,1,\n").await.ok();
    let log = "conversation_id,timestamp,model,recommended\n\
        1,2025-01-01T10:00:00Z,old,a\n1,2025-01-01T11:00:00Z,old,a\n2,2025-01-01T11:30:00Z,new,b\n3,,new,b|c\n";
    app.put("/v1/logs/chat?catalog=films", log).await.ok();
    app
}

#[tokio::test]
async fn a_time_range_is_half_open_and_keeps_each_turn_in_its_conversation() {
    let app = two_models().await;
    let second_turn = report(&app, "from=2025-01-01T12:00:00+01:00&to=1735731000000&model=&k=").await;
    assert_eq!((&second_turn["turns"], &second_turn["metrics"]["repetition"]["count"]), (&json!(1), &json!(1)));
    let nothing = report(&app, "from=now-15m").await;
    assert_eq!((&nothing["turns"], &nothing["metrics"]["pop_bias"]["value"]), (&json!(0), &json!(null)));
}

#[tokio::test]
async fn a_model_whose_name_ends_in_an_equals_sign_still_filters() {
    let app = two_models().await;
    append(&app, turn(9, json!({"model": "djI="}))).await.ok();
    assert_eq!(report(&app, "model=djI=").await["turns"], 1);
}

#[tokio::test]
async fn rows_break_the_log_down() {
    let app = two_models().await;
    let rows = async |query: &str| app.get(&format!("/v1/logs/chat/bias/rows?{query}")).await;
    assert_eq!(
        rows("by=time,model&interval=1d&metrics=pop_bias,coverage").await.ok(),
        json!([
            {"time": "2025-01-01T00:00:00Z", "model": "new", "turns": 1, "conversations": 1,
                "pop_bias": 0.0, "coverage": 1.0 / 3.0},
            {"time": "2025-01-01T00:00:00Z", "model": "old", "turns": 2, "conversations": 1,
                "pop_bias": 1.0, "coverage": 1.0 / 3.0},
            {"time": null, "model": "new", "turns": 1, "conversations": 1, "pop_bias": 0.0, "coverage": 2.0 / 3.0},
        ])
    );
    let by_turn = rows("by=turn&metrics=hit&min_turns=2&format=csv").await.text;
    assert_eq!(by_turn, "turn,turns,conversations,hit\n1,3,3,\n");
    assert_eq!(rows("by=conversation&sort=-pop_bias&limit=1").await.ok()[0]["conversation"], "1");
    let top = rows("by=item&sort=-over_exposure&limit=1&format=csv").await.text;
    assert!(top.lines().nth(1).unwrap().starts_with("b,2,'=1+1,1,0.5,0,0.4,0.1,0.3"), "{top}");

    for (query, cause) in [
        ("by=day", "use any of turn, time"),
        ("metrics=bias", "use any of pop_bias"),
        ("by=time&interval=0s", "like 5m"),
        ("sort=title", "use one of turns"),
        ("form=now", "unknown field `form`"),
        ("k=0", "at least 1"),
        ("popular=10", "such as 0.1"),
        ("from=yesterday", "from: yesterday is not a time"),
    ] {
        assert!(rows(query).await.problem(422).contains(cause), "{query}");
    }
}

#[tokio::test]
async fn two_logs_or_two_models_are_compared() {
    let app = two_models().await;
    let models = app.get("/v1/bias/compare?logs=chat&models=old,new").await.ok();
    assert_eq!(
        models["metrics"]["pop_bias"],
        json!({"values": [1.0, 0.0], "difference": -1.0, "interval": null, "significant": false, "p_value": null})
    );
    let itself = app.get("/v1/bias/compare?logs=chat,chat").await.ok();
    assert_eq!(itself["metrics"]["pop_bias"]["interval"], json!([0.0, 0.0]));
    assert!(app.get("/v1/bias/compare?logs=chat").await.problem(422).contains("two sides"));
    app.get("/v1/bias/compare?logs=chat,other").await.problem(404);
}

#[tokio::test]
async fn a_comparison_takes_names_exactly() {
    let app = two_models().await;
    app.put("/v1/logs/chat%20?catalog=films", turn(1, json!({"recommended": ["a"], "model": "x, y"}))).await.ok();
    let turns = async |query: &str| {
        let sides = app.get(&format!("/v1/bias/compare?{query}")).await.ok()["logs"].take();
        [0, 1].map(|side| sides[side]["turns"].as_u64().unwrap())
    };
    assert_eq!(turns("logs=chat%20,%20chat").await, [1, 4]);
    assert_eq!(turns("logs=chat%20,chat&first_model=x,%20y&second_model=old").await, [1, 2]);
}

#[tokio::test]
async fn popnudge_draws_below_each_target_and_repeats_with_its_seed() {
    let app = two_models().await;
    let draw = async |seed: u64| {
        app.post("/v1/catalogs/films/popnudge", json!({"targets": ["a", "b", 7], "k": 40, "seed": seed})).await.ok()
    };
    let drawn = draw(1).await;
    let samples: Vec<Vec<String>> = serde_json::from_value(drawn["samples"].clone()).unwrap();
    assert_eq!(samples.iter().map(Vec::len).collect::<Vec<_>>(), [40, 0, 0]);
    assert!(samples[0].iter().all(|item| item == "b" || item == "c"));
    assert_eq!(drawn["unknown_targets"], 1);
    assert_eq!(draw(1).await, drawn);
    assert_ne!(draw(2).await, drawn);
    app.post("/v1/catalogs/films/popnudge", json!({"targets": ["a"], "k": 2_000_000})).await.problem(422);
    app.post("/v1/catalogs/films/popnudge", json!({"targets": ["a", "b"], "k": 600_000})).await.problem(413);
}
