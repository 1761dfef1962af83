//! Downloads, from a hub on loopback that can misbehave.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use axum::extract::{Path, State};
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Redirect};
use axum::routing::get;
use axum::{Json, Router};
use evenkeel_engine::inference::Model;
use serde_json::json;
use sha2::{Digest, Sha256};
use tempfile::{TempDir, tempdir};

use crate::support::checkpoint::{Architecture, Checkpoint};
use crate::{formats, probabilities, try_load};

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
const XET_HASH: &str = "abababababababababababababababababababababababababababababababab";
const ERROR_BODY: &str = r#"{"error": "try again later"}"#;
const WEIGHTS: &str = "model.safetensors";

type Fault = fn(&mut StatusCode, &mut Vec<u8>);

const RATE_LIMIT: Fault = |status, body| (*status, *body) = (StatusCode::TOO_MANY_REQUESTS, ERROR_BODY.into());
const OUTAGE: Fault = |status, body| (*status, *body) = (StatusCode::INTERNAL_SERVER_ERROR, ERROR_BODY.into());
const ERROR_AS_SUCCESS: Fault = |_, body| *body = ERROR_BODY.into();

struct Files {
    folder: PathBuf,
    /// What the next downloads of each file suffer.
    faults: Mutex<HashMap<String, Vec<Fault>>>,
    requests: AtomicUsize,
}

struct MockHub {
    files: Arc<Files>,
    address: String,
    home: TempDir,
    _runtime: tokio::runtime::Runtime,
}

impl MockHub {
    fn start() -> Self {
        let home = tempdir().unwrap();
        let folder =
            Checkpoint::new(Architecture::Bert).labels(&["toxic"]).flagging(&["idiot"]).write(home.path().join("hub"));
        Self::serving(folder, home)
    }

    fn serving(folder: PathBuf, home: TempDir) -> Self {
        let files = Arc::new(Files { folder, faults: Mutex::default(), requests: AtomicUsize::new(0) });
        let routes = Router::new()
            .route("/api/models/owner/model/revision/main", get(about))
            .route("/owner/model/resolve/{commit}/{file}", get(renamed))
            .route("/owner/renamed/resolve/{commit}/{file}", get(resolve))
            .route("/storage/{file}", get(content));
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let address = format!("http://{}", listener.local_addr().unwrap());
        runtime.spawn(axum::serve(listener, routes.with_state(files.clone())).into_future());
        Self { files, address, home, _runtime: runtime }
    }

    fn spoil(&self, file: &str, faults: &[Fault]) {
        self.files.faults.lock().unwrap().insert(file.to_owned(), faults.to_vec());
    }

    fn flags(&self) -> [&str; 4] {
        ["--hub", &self.address, "--models-dir", self.home.path().to_str().unwrap()]
    }

    fn load(&self, name: &str, flags: &[&str]) -> Result<Model, String> {
        try_load(name, &[&self.flags(), flags].concat()).map_err(|error| error.to_string())
    }

    fn assert_cached(&self, file: &str) {
        assert_eq!(std::fs::read(self.cached(file)).unwrap(), std::fs::read(self.files.folder.join(file)).unwrap());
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

async fn renamed(Path((commit, name)): Path<(String, String)>) -> Redirect {
    Redirect::temporary(&format!("/owner/renamed/resolve/{commit}/{name}"))
}

/// As the hub answers for a file that it keeps in Xet storage.
async fn resolve(State(files): State<Arc<Files>>, Path((_, name)): Path<(String, String)>) -> impl IntoResponse {
    let bytes = std::fs::read(files.folder.join(&name)).unwrap();
    let digest: String = Sha256::digest(&bytes).iter().map(|byte| format!("{byte:02x}")).collect();
    let headers = [("x-linked-etag", format!("\"{digest}\"")), ("x-xet-hash", XET_HASH.to_owned())];
    (headers, Redirect::temporary(&format!("/storage/{name}")))
}

async fn content(State(files): State<Arc<Files>>, method: Method, Path(name): Path<String>) -> impl IntoResponse {
    let (mut status, mut bytes) = (StatusCode::OK, std::fs::read(files.folder.join(&name)).unwrap());
    if let Some(fault) = files.faults.lock().unwrap().entry(name).or_default().pop_if(|_| method == Method::GET) {
        fault(&mut status, &mut bytes);
    }
    (status, [("etag", XET_HASH)], bytes)
}

#[test]
fn an_errors_body_is_never_kept_as_a_file() {
    let hub = MockHub::start();
    hub.spoil("vocab.txt", &[RATE_LIMIT, ERROR_AS_SUCCESS]);
    hub.spoil("tokenizer_config.json", &[OUTAGE; 4]);
    let message = hub.load("owner/model", &[]).err().unwrap();
    assert!(message.contains("500"), "{message}");
    assert!(hub.load("owner/model", &["--offline"]).is_err());
    hub.assert_loads(&[]);
    hub.assert_cached("vocab.txt");
    hub.assert_cached("tokenizer_config.json");
}

#[test]
fn a_cache_that_took_an_errors_body_for_a_file_is_named_offline_and_repaired_online() {
    let hub = MockHub::start();
    hub.assert_loads(&[]);
    let manifest_path = hub.home.path().join("models--owner--model/evenkeel/main.json");
    for file in ["tokenizer_config.json", "vocab.txt"] {
        std::fs::write(hub.cached(file), ERROR_BODY).unwrap();
        let mut manifest: serde_json::Value = serde_json::from_slice(&std::fs::read(&manifest_path).unwrap()).unwrap();
        manifest["sizes"][file] = ERROR_BODY.len().into();
        std::fs::write(&manifest_path, manifest.to_string()).unwrap();
        let message = hub.load("owner/model", &["--offline"]).err().unwrap();
        assert!(message.contains(&format!("{file} is missing or damaged")), "{message}");
        hub.assert_loads(&[]);
        hub.assert_cached(file);
    }
}

#[test]
fn shards_and_a_sentencepiece_file_are_fetched() {
    let hub = MockHub::serving(formats::recorded("t5"), tempdir().unwrap());
    formats::assert_generates_as_recorded("owner/model", &hub.flags());
}

#[test]
fn a_download_writes_nothing_under_the_home_folder() {
    let (hub, home) = (MockHub::start(), tempdir().unwrap());
    let mut pull = std::process::Command::new(env!("CARGO_BIN_EXE_evenkeel"));
    pull.env_clear().env("HOME", home.path()).args(hub.flags());
    let output =
        pull.args(["models", "pull", "--role", "embedding", "--use", "embedding=owner/model"]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    hub.assert_cached(WEIGHTS);
    assert_eq!(home.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_cut_or_corrupt_download_is_fetched_again_and_the_next_start_asks_nothing() {
    let hub = MockHub::start();
    hub.spoil(WEIGHTS, &[|_, bytes| bytes.truncate(5000), |_, bytes| bytes[9000..].fill(0)]);
    hub.assert_loads(&[]);
    assert!(hub.files.faults.lock().unwrap()[WEIGHTS].is_empty());
    hub.assert_loads(&[]);
    assert_eq!(hub.files.requests.load(Ordering::Relaxed), 1);
}

#[test]
fn a_file_lost_from_the_cache_is_named_offline_and_fetched_online() {
    let hub = MockHub::start();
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
    let hub = MockHub::start();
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
    let message = MockHub::start().load("owner/absent", &[]).err().unwrap();
    assert!(message.contains("owner/absent") && message.contains("check the name"), "{message}");
}
