//! Versions of a catalog, and a catalog that is uploaded together with a log.

use reqwest::Method;
use reqwest::multipart::{Form, Part};
use serde_json::{Value, json};

use super::{append, on_each_database, report, serve, turn};
use crate::{Reply, TestApp};

on_each_database!(
    a_turn_is_scored_against_the_version_of_its_time,
    a_log_and_its_catalog_are_stored_together_or_not_at_all
);

const JANUARY: &str = r#"{"m1": 9, "m2": 1}"#;
const FEBRUARY: &str = r#"{"m1": 1, "m2": 9, "m3": 0}"#;

fn dated(date: &str) -> String {
    turn(1, json!({"recommended": ["m1"], "timestamp": date}))
}

async fn bias(app: &TestApp, query: &str) -> Value {
    report(app, query).await["metrics"]["pop_bias"]["value"].take()
}

async fn a_turn_is_scored_against_the_version_of_its_time(database: &str) {
    let (app, replica) = (serve(database).await, serve(database).await);
    app.put("/v1/catalogs/films", JANUARY).await.ok();
    append(&app, dated("2025-01-15") + &dated("2025-02-01")).await.ok();
    app.put("/v1/logs/old?catalog=films", dated("2025-01-02")).await.ok();
    assert_eq!(bias(&replica, "").await, 1.0);
    assert_eq!(app.get("/v1/catalogs/films").await.ok()["logs"], json!(["chat", "old"]));
    assert_eq!(app.get("/v1/catalogs/films?from=2025-02-01").await.ok()["logs"], json!(["chat"]));

    let stored = app.put("/v1/catalogs/films?from=2025-02-01", FEBRUARY).await.ok();
    assert_eq!([&stored["items"], &stored["versions"][0]["from"]], [&json!(3), &json!(null)]);
    assert_eq!(stored["versions"][1]["from"], "2025-02-01T00:00:00Z");
    assert_eq!([bias(&replica, "to=2025-02-01").await, bias(&replica, "from=2025-02-01").await], [1.0, 0.0]);

    // A version of the future isn't in force for live lists yet.
    assert_eq!(app.put("/v1/catalogs/films?from=2999-01-01", JANUARY).await.ok()["items"], 3);
    let live = replica.post("/v1/catalogs/films/rerank", json!({"lists": [["m2", "m1"]], "strength": 1})).await.ok();
    assert_eq!(live["lists"], json!([["m1", "m2"]]));

    app.put("/v1/catalogs/films?from=", JANUARY).await.problem(422);
    app.delete("/v1/catalogs/films?from=2025-02-02").await.problem(404);
    app.delete("/v1/catalogs/films?from=2025-02-01").await.ok();
    assert_eq!(bias(&replica, "").await, 1.0);
    assert_eq!(app.put("/v1/catalogs/films", FEBRUARY).await.ok()["versions"].as_array().unwrap().len(), 1);
    assert_eq!(bias(&replica, "").await, 0.0);

    app.put("/v1/catalogs/books?from=2025-01-01", JANUARY).await.ok();
    assert!(app.delete("/v1/catalogs/books?from=2025-01-01").await.problem(409).contains("only version"));
    app.delete("/v1/catalogs/books").await.ok();
}

async fn put_form(app: &TestApp, path: &str, parts: &[(&'static str, &str)]) -> Reply {
    let file = |name: &str, text: &str| Part::text(text.to_owned()).file_name(format!("{name}.txt"));
    let form = parts.iter().fold(Form::new(), |form, &(name, text)| form.part(name, file(name, text)));
    Reply::of(app.request(Method::PUT, path).multipart(form)).await
}

async fn a_log_and_its_catalog_are_stored_together_or_not_at_all(database: &str) {
    let (app, log) = (serve(database).await, dated("2025-01-15"));
    put_form(&app, "/v1/logs/chat?catalog=films", &[("catalog", JANUARY), ("log", "{")]).await.problem(400);
    assert_eq!(app.get("/v1/catalogs").await.ok(), json!([]));
    let positions = ",conv_id,Prediction,target_item_index\n0,1,\"[1]\",m1\n";
    let parts = [("order", r#"["m2", "m1"]"#), ("catalog", JANUARY), ("log", positions)];
    put_form(&app, "/v1/logs/chat?catalog=films", &parts).await.ok();
    let catalogs = app.get("/v1/catalogs").await.ok();

    let (catalog, order) = (("catalog", FEBRUARY), ("order", r#"["m3"]"#));
    for (parts, cause) in [
        (&[catalog, order, ("log", "conversation_id,recommended\n1,x\n")][..], "hardly matches"),
        (&[catalog, order, ("log", "{\"turn\": 1}")], "the log log.txt, line 1"),
        // Refused only once the transaction has begun.
        (&[catalog, order, ("log", "")], "has no turns"),
        (&[("catalog", "item_id,count\nm1,lots\n"), ("log", &log)], "the catalog catalog.txt, line 2"),
        (&[catalog, ("order", "[]"), ("log", &log)], "the item order order.txt"),
        (&[("log", &log), catalog], "before it"),
        (&[catalog], "one file"),
    ] {
        let problem = put_form(&app, "/v1/logs/chat", parts).await.problem(422);
        assert!(problem.contains(cause), "{problem}");
        assert_eq!((app.get("/v1/catalogs").await.ok(), bias(&app, "").await), (catalogs.clone(), json!(1.0)));
    }

    let path = "/v1/logs/next?catalog=films&catalog_from=2025-02-01";
    assert!(put_form(&app, path, &[("log", &log)]).await.problem(422).contains("catalog_from"));
    put_form(&app, path, &[catalog, ("log", &dated("2025-02-02"))]).await.ok();
    assert_eq!(app.get("/v1/logs/next/bias").await.ok()["metrics"]["pop_bias"]["value"], 0.0);
    assert_eq!(bias(&app, "").await, 1.0);
}
