//! A real server on a free port, and a client for it.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use reqwest::header::HeaderMap;
use reqwest::{Method, RequestBuilder};
use serde_json::Value;
use tempfile::TempDir;

use crate::support;

pub struct TestApp {
    pub address: String,
    client: reqwest::Client,
    child: Child,
    log: Arc<Mutex<String>>,
    home: Option<TempDir>,
}

impl TestApp {
    /// Starts `evenkeel serve` with these flags, offline and with an empty database, and waits until it is ready.
    /// Each role has a tiny model unless the flags give it another.
    pub async fn start(flags: &[&str]) -> Self {
        let home = tempfile::tempdir().unwrap();
        let flags = support::models::with_tiny_models(home.path(), flags);
        let flags: Vec<&str> = flags.iter().map(String::as_str).collect();
        let mut app = Self::start_command(support::isolated_binary(home.path()), &flags).await;
        app.home = Some(home);
        app
    }

    /// `start` with the real models, which it downloads.
    pub async fn with_real_models(flags: &[&str]) -> Self {
        Self::start_command(support::binary(), flags).await
    }

    async fn start_command(command: Command, flags: &[&str]) -> Self {
        let app = Self::spawn(command, flags).await.unwrap_or_else(|log| panic!("the server did not start:\n{log}"));
        while app.get("/ready").await.status != 200 {
            let models = app.get("/v1/models").await.text;
            assert!(!models.contains(r#""state":"failed""#), "{models}");
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        app
    }

    /// Waits only until the server listens. If it exits first, the error is what it printed.
    pub async fn spawn(mut command: Command, flags: &[&str]) -> Result<Self, String> {
        command.env("EVENKEEL_LISTEN", "127.0.0.1:0").arg("serve").args(flags);
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
        let log = Arc::new(Mutex::new(String::new()));
        let (stderr, lines) = (BufReader::new(child.stderr.take().unwrap()), log.clone());
        let (sender, mut addresses) = tokio::sync::mpsc::unbounded_channel();
        std::thread::spawn(move || {
            for line in stderr.lines().map_while(Result::ok) {
                lines.lock().unwrap().push_str(&format!("{line}\n"));
                if let Some(address) = serde_json::from_str::<Value>(&line).unwrap_or_default()["address"].as_str() {
                    sender.send(address.replace("0.0.0.0", "127.0.0.1")).ok();
                }
            }
        });
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let mut app = Self { address: String::new(), client, child, log, home: None };
        app.address = addresses.recv().await.ok_or_else(|| app.log())?;
        Ok(app)
    }

    /// Everything that the server has logged so far.
    pub fn log(&self) -> String {
        self.log.lock().unwrap().clone()
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn terminate(&self) {
        self.signal("TERM");
    }

    pub fn signal(&self, name: &str) {
        assert!(Command::new("sh").arg("-c").arg(format!("kill -{name} {}", self.pid())).status().unwrap().success());
    }

    pub async fn exit_code(&mut self) -> Option<i32> {
        until("the server exits", async || self.child.try_wait().unwrap().is_some()).await;
        self.child.wait().unwrap().code()
    }

    /// The sum of a metric's series that hold this text, such as a label.
    pub async fn metric(&self, name: &str, holding: &str) -> f64 {
        let metrics = self.get("/metrics").await.text;
        let series =
            metrics.lines().filter(|line| line.split(['{', ' ']).next() == Some(name) && line.contains(holding));
        series.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
    }

    /// For a request with headers of its own; finish it with `Reply::of`.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("http://{}{path}", self.address))
    }

    pub async fn get(&self, path: &str) -> Reply {
        Reply::of(self.request(Method::GET, path)).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Reply {
        Reply::of(self.request(Method::POST, path).json(&body)).await
    }

    /// Sends a file as the body, with no `Content-Type`.
    pub async fn put(&self, path: &str, file: impl Into<reqwest::Body>) -> Reply {
        Reply::of(self.request(Method::PUT, path).body(file)).await
    }

    pub async fn delete(&self, path: &str) -> Reply {
        Reply::of(self.request(Method::DELETE, path)).await
    }
}

/// Waits for something that must happen. The limit is there only so that a failing test ends.
pub async fn until(what: &str, mut condition: impl AsyncFnMut() -> bool) {
    let wait = async {
        while !condition().await {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(120), wait).await.unwrap_or_else(|_| panic!("never happened: {what}"));
}

impl Drop for TestApp {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
        if std::thread::panicking() {
            eprintln!("the server's log:\n{}", self.log());
        }
    }
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub text: String,
}

impl Reply {
    pub async fn of(request: RequestBuilder) -> Self {
        let response = request.send().await.unwrap();
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Self { status, headers, text: response.text().await.unwrap() }
    }

    /// The body as JSON, or null for none.
    #[track_caller]
    pub fn json(&self) -> Value {
        if self.text.is_empty() { Value::Null } else { serde_json::from_str(&self.text).unwrap() }
    }

    /// Asserts success, and gives the body.
    #[track_caller]
    pub fn ok(&self) -> Value {
        assert!((200..300).contains(&self.status), "{}: {}", self.status, self.text);
        self.json()
    }

    /// Asserts a problem with this status, and gives its `detail`.
    #[track_caller]
    pub fn problem(&self, status: u16) -> String {
        assert_eq!(self.status, status, "{}", self.text);
        assert_eq!(self.headers["content-type"], "application/problem+json");
        self.json()["detail"].as_str().unwrap().to_owned()
    }
}
