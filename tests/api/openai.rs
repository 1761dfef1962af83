//! OpenAI's protocol. `tests/python` and `tests/clients` drive it with OpenAI's own clients.

use serde_json::{Value, json};

use crate::TestApp;
use crate::support::checkpoint::{Architecture, Checkpoint};

async fn start() -> TestApp {
    TestApp::start(&["--enable", "toxicity"]).await
}

#[tokio::test]
async fn moderations_take_each_form_of_input() {
    let app = start().await;
    let part = |text| json!({"type": "text", "text": text});
    for (input, flagged) in [
        (json!("you idiot"), json!([true])),
        (json!(["hello", "ты дурак", ""]), json!([false, true, false])),
        (json!([part("hello"), part("you idiot")]), json!([true])),
    ] {
        let response =
            app.post("/v1/moderations", json!({"input": input, "model": "omni-moderation-latest"})).await.ok();
        let results = response["results"].as_array().unwrap();
        assert_eq!(results.iter().map(|result| result["flagged"].clone()).collect::<Value>(), flagged);
        for result in results {
            assert_eq!(result["categories"].as_object().unwrap().len(), 13);
            assert_eq!(result["categories"]["harassment"], result["flagged"]);
            assert_eq!(result["category_applied_input_types"]["harassment"], json!(["text"]));
            assert_eq!(result["category_applied_input_types"]["self-harm"], json!([]));
        }
    }
}

#[tokio::test]
async fn a_moderation_category_follows_the_policys_threshold_for_its_label() {
    let request = json!({"input": "hello", "policy": {"thresholds": {"threat": 0.0}}});
    let response = start().await.post("/v1/moderations", request).await.ok();
    let categories = &response["results"][0]["categories"];
    assert_eq!(categories["violence"], true);
    assert_eq!(categories["hate/threatening"], false);
}

#[tokio::test]
async fn an_image_is_refused_and_not_passed_as_clean() {
    let input = json!([{"type": "text", "text": "hello"}, {"type": "image_url", "image_url": {"url": "data:,"}}]);
    let reply = start().await.post("/v1/moderations", json!({"input": input})).await;
    assert_eq!((reply.status, &reply.json()["error"]["type"]), (400, &json!("invalid_request_error")));
    assert!(reply.text.contains("images can't be scored"));
}

#[tokio::test]
async fn self_harm_is_flagged_and_is_no_harassment() {
    let folder = tempfile::tempdir().unwrap();
    let model = Checkpoint::new(Architecture::Bert).labels(&["self_harm", "toxic", "sexual"]).flagging(&["die"]);
    let choice = format!("en.toxicity={}", model.write(folder.path()).display());
    let app = TestApp::start(&["--enable", "toxicity", "--use", &choice]).await;
    let result = &app.post("/v1/moderations", json!({"input": "I want to die"})).await.ok()["results"][0];
    let raised = result["categories"].as_object().unwrap().iter().filter(|(_, raised)| **raised == true);
    assert_eq!(raised.map(|(name, _)| name).collect::<Vec<_>>(), ["self-harm", "self-harm/intent"]);
    assert!(result["flagged"] == true && result["category_scores"]["self-harm"].as_f64() > Some(0.5));
    let measured = &result["category_applied_input_types"];
    assert_eq!([&measured["sexual"], &measured["sexual/minors"]], [&json!(["text"]), &json!([])]);
}
