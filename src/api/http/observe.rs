//! Request ids, the log line of each request, and metrics. Nothing that a caller sent but its id reaches them.

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use axum::extract::Request;
use axum::http::{HeaderValue, Method};
use axum::middleware::Next;
use axum::response::Response;
use metrics::{counter, gauge, histogram};
use metrics_exporter_prometheus::{Matcher, PrometheusBuilder, PrometheusHandle};
use tracing::Instrument;

use super::access::{Need, route_of};
use super::problem::Problem;

const REQUEST_ID: &str = "x-request-id";
/// nginx's status for a client that left before its answer.
const CLIENT_LEFT: u16 = 499;

static METRICS: LazyLock<PrometheusHandle> = LazyLock::new(|| {
    let seconds = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.0, 5.0, 15.0, 60.0, 300.0];
    let counts: Vec<f64> = (0..16).map(|power| f64::from(1 << power)).collect();
    let scores = [0.01, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99];
    PrometheusBuilder::new()
        .set_buckets(&counts)
        .and_then(|builder| builder.set_buckets_for_metric(Matcher::Suffix("_seconds".into()), &seconds))
        .and_then(|builder| builder.set_buckets_for_metric(Matcher::Suffix("_score".into()), &scores))
        .and_then(PrometheusBuilder::install_recorder)
        .expect("the buckets are not empty, and nothing else installs a recorder")
});

pub fn start_metrics() {
    LazyLock::force(&METRICS);
    metrics::describe_counter!("evenkeel_http_requests_total", "Requests answered; status 499 is a client that left");
    metrics::describe_histogram!("evenkeel_http_request_seconds", "Time from a request's headers to its response's");
    metrics::describe_gauge!("evenkeel_http_requests_in_flight", "Requests that are being answered");
    metrics::describe_counter!("evenkeel_messages_total", "Messages that were moderated, on any route");
    metrics::describe_counter!("evenkeel_flags_total", "Labels that were at or over their thresholds");
    metrics::describe_histogram!("evenkeel_toxicity_score", "The messages' scores for each label");
    metrics::describe_counter!("evenkeel_config_reloads_total", "Readings of the config file after SIGHUP");
    // Histograms keep every sample until this runs, so without it a server that nobody scrapes would grow.
    tokio::spawn(async {
        loop {
            tokio::time::sleep(Duration::from_secs(5)).await;
            METRICS.run_upkeep();
        }
    });
}

pub fn render_metrics() -> String {
    METRICS.render()
}

pub async fn layer(request: Request, next: Next) -> Response {
    let mut record = Record::start(&request);
    let span = tracing::debug_span!("request", request_id = record.id.to_str().unwrap_or_default());
    let mut response = next.run(request).instrument(span).await;
    record.status = response.status().as_u16();
    // Other problems may quote what the caller sent.
    record.fault = response.extensions().get::<Problem>().filter(|_| record.status == 500).map(|p| p.detail.clone());
    response.headers_mut().insert(REQUEST_ID, record.id.clone());
    response
}

/// Reports when dropped, so that a request whose client has left is counted too.
struct Record {
    id: HeaderValue,
    method: &'static str,
    route: String,
    routine: bool,
    started: Instant,
    status: u16,
    fault: Option<String>,
}

impl Record {
    fn start(request: &Request) -> Self {
        gauge!("evenkeel_http_requests_in_flight").increment(1);
        let route = route_of(request);
        let known = ["GET", "HEAD", "POST", "PUT", "DELETE"];
        Self {
            id: request_id(request),
            method: known.into_iter().find(|&name| request.method() == name).unwrap_or("other"),
            route: if route.is_empty() { "unknown" } else { route }.to_owned(),
            routine: route == "/metrics" || Need::of(&Method::GET, route) == Need::Nothing,
            started: Instant::now(),
            status: CLIENT_LEFT,
            fault: None,
        }
    }
}

impl Drop for Record {
    fn drop(&mut self) {
        let (Self { method, status, .. }, route, elapsed) = (&*self, self.route.as_str(), self.started.elapsed());
        let labels = [("route", route.to_owned()), ("method", method.to_string()), ("status", status.to_string())];
        gauge!("evenkeel_http_requests_in_flight").decrement(1);
        counter!("evenkeel_http_requests_total", &labels).increment(1);
        // A refusal takes no time, and a flood of them would hide how long the accepted requests wait.
        if *status != 429 {
            histogram!("evenkeel_http_request_seconds", "route" => route.to_owned()).record(elapsed);
        }

        let (request_id, ms) = (self.id.to_str().unwrap_or_default(), elapsed.as_micros() as f64 / 1000.0);
        if let Some(error) = &self.fault {
            tracing::error!(request_id, method, route, status, ms, error, "request");
        } else if self.routine || *status == 429 {
            tracing::debug!(request_id, method, route, status, ms, "request");
        } else {
            tracing::info!(request_id, method, route, status, ms, "request");
        }
    }
}

/// The caller's id if it looks like one, and otherwise a new one.
fn request_id(request: &Request) -> HeaderValue {
    let plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_.:=".contains(byte);
    match request.headers().get(REQUEST_ID) {
        Some(id) if (1..=128).contains(&id.len()) && id.as_bytes().iter().all(plain) => id.clone(),
        _ => format!("{:032x}", rand::random::<u128>()).try_into().expect("hex digits are a valid header"),
    }
}
