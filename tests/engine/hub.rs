//! Downloads, from a hub on loopback that can misbehave.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use axum::extract::{Path, State};
use axum::http::Method;
use axum::response::IntoResponse;
use axum::routing::get;
use axum::{Json, Router};
use evenkeel_engine::inference::Model;
use serde_json::json;
use sha2::{Digest, Sha256};
use tempfile::{TempDir, tempdir};

use crate::support::checkpoint::{Architecture, Checkpoint};
use crate::{probabilities, try_load};

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
const WEIGHTS: &str = "model.safetensors";

type Fault = fn(&mut Vec<u8>);

struct Files {
    folder: PathBuf,
    /// What the next downloads of the weights suffer.
    faults: Mutex<Vec<Fault>>,
    requests: AtomicUsize,
}

struct MockHub {
    files: Arc<Files>,
    address: String,
    home: TempDir,
    _runtime: tokio::runtime::Runtime,
}

impl MockHub {
    fn start(faults: &[Fault]) -> Self {
        let home = tempdir().unwrap();
        let folder =
            Checkpoint::new(Architecture::Bert).labels(&["toxic"]).flagging(&["idiot"]).write(home.path().join("hub"));
        let files = Arc::new(Files { folder, faults: Mutex::new(faults.to_vec()), requests: AtomicUsize::new(0) });
        let routes = Router::new()
            .route("/api/models/owner/model/revision/main", get(about))
            .route("/owner/model/resolve/{commit}/{file}", get(file));
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        runtime.spawn(axum::serve(listener, routes.with_state(files.clone())).into_future());
        Self { files, address, home, _runtime: runtime }
    }

    fn load(&self, name: &str, flags: &[&str]) -> Result<Model, String> {
        let common = ["--hub", &self.address, "--models-dir", self.home.path().to_str().unwrap()];
        try_load(name, &[&common, flags].concat()).map_err(|error| error.to_string())
    }

    fn assert_loads(&self, flags: &[&str]) {
        assert!(probabilities(&self.load("owner/model", flags).unwrap(), &["idiot"])[0] > 0.9);
    }

    fn cached(&self, file: &str) -> PathBuf {
        self.home.path().join("models--owner--model/snapshots").join(COMMIT).join(file)
    }
}

async fn about(State(files): State<Arc<Files>>) -> impl IntoResponse {
    files.requests.fetch_add(1, Ordering::Relaxed);
    let listed =
        files.folder.read_dir().unwrap().map(|entry| json!({"rfilename": entry.unwrap().file_name().to_str()}));
    Json(json!({"id": "owner/model", "sha": COMMIT, "siblings": listed.collect::<Vec<_>>()}))
}

async fn file(
    State(files): State<Arc<Files>>,
    method: Method,
    Path((_, name)): Path<(String, String)>,
) -> impl IntoResponse {
    let mut bytes = std::fs::read(files.folder.join(&name)).unwrap();
    let digest: String = Sha256::digest(&bytes).iter().map(|byte| format!("{byte:02x}")).collect();
    if let Some(fault) = files.faults.lock().unwrap().pop_if(|_| method == Method::GET && name == WEIGHTS) {
        fault(&mut bytes);
    }
    ([("etag", format!("\"{digest}\"")), ("x-repo-commit", COMMIT.to_owned())], bytes)
}

#[test]
fn a_cut_or_corrupt_download_is_fetched_again_and_the_next_start_asks_nothing() {
    let hub = MockHub::start(&[|bytes| bytes.truncate(5000), |bytes| bytes[9000..].fill(0)]);
    hub.assert_loads(&[]);
    assert!(hub.files.faults.lock().unwrap().is_empty());
    hub.assert_loads(&[]);
    assert_eq!(hub.files.requests.load(Ordering::Relaxed), 1);
}

#[test]
fn a_file_lost_from_the_cache_is_named_offline_and_fetched_online() {
    let hub = MockHub::start(&[]);
    assert!(hub.load("owner/model", &["--offline"]).err().unwrap().contains("evenkeel models pull"));
    hub.assert_loads(&[]);
    hub.assert_loads(&["--offline"]);
    std::fs::remove_file(hub.cached("tokenizer_config.json")).unwrap();
    assert!(hub.load("owner/model", &["--offline"]).err().unwrap().contains("tokenizer_config.json is missing"));
    let size = hub.cached(WEIGHTS).metadata().unwrap().len() as usize;
    hub.assert_loads(&[]);
    std::fs::write(hub.cached(WEIGHTS), vec![0xff; size]).unwrap();
    hub.assert_loads(&[]);
}

#[test]
fn what_training_wrote_beside_a_model_is_fetched_with_it() {
    let hub = MockHub::start(&[]);
    let files = ["toxicity.json", "ngrams.bin", "blend.json", "training_sets.json"];
    for file in files {
        std::fs::write(hub.files.folder.join(file), format!("{file:?}")).unwrap();
    }
    let model = hub.load("owner/model", &[]).unwrap();
    for file in files {
        assert!(model.encoder().checkpoint.attachment(file).unwrap().is_some(), "{file}");
    }
}

#[test]
fn a_model_that_the_hub_lacks_is_an_error_that_says_what_to_do() {
    let message = MockHub::start(&[]).load("owner/absent", &[]).err().unwrap();
    assert!(message.contains("owner/absent") && message.contains("check the name"), "{message}");
}
