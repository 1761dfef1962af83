//! Accepting connections, and draining them at the end. axum's own `serve` sets no time limits.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::Response;
use axum::serve::Listener;
use evenkeel_common::{Error, Result};
use futures_util::stream::{self, BoxStream, StreamExt};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpSocket};

use super::problem::Problem;
use super::socket::Socket;

const BACKLOG: u32 = 4096;
const MAX_HEADER_BYTES: usize = 64 << 10;

#[derive(clap::Args)]
pub struct Timeouts {
    /// How long a client may take over its headers, or leave its connection idle
    #[arg(long, value_name = "TIME", value_parser = duration, env = "EVENKEEL_HEADER_TIMEOUT", default_value = "30s")]
    pub header_timeout: Duration,
    /// How long a client may stall while it sends a body or reads a response
    #[arg(long, value_name = "TIME", value_parser = duration, env = "EVENKEEL_BODY_TIMEOUT", default_value = "30s")]
    pub body_timeout: Duration,
    /// How long a GET, such as a report, may take; model routes have `timeout_ms`
    #[arg(long, value_name = "TIME", value_parser = duration, env = "EVENKEEL_REQUEST_TIMEOUT", default_value = "10m")]
    pub request_timeout: Duration,
    /// How long requests in flight may go on after SIGTERM
    #[arg(long, value_name = "TIME", value_parser = duration, env = "EVENKEEL_DRAIN_TIMEOUT", default_value = "60s")]
    pub drain_timeout: Duration,
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let sensible = Duration::from_millis(1)..=Duration::from_hours(24);
    let time = humantime::parse_duration(text).ok().filter(|time| sensible.contains(time));
    time.ok_or("give a time from 1ms to 24h with its unit, such as 30s")
}

pub fn bind(address: SocketAddr) -> Result<TcpListener> {
    let listen = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        // On Windows this option would let another process take the port.
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    };
    listen().map_err(|cause| Error::Invalid(format!("can't listen on {address}: {cause}; give another with --listen")))
}

pub async fn run(mut listener: TcpListener, router: Router, timeouts: &Timeouts) -> Result<()> {
    let mut stop = stop_signals().map_err(Error::internal)?;
    let mut http = hyper::server::conn::http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(timeouts.header_timeout).max_header_size(MAX_HEADER_BYTES);
    let connections = GracefulShutdown::new();
    let address = listener.local_addr().map_err(Error::internal)?;
    tracing::info!(%address, version = env!("CARGO_PKG_VERSION"), "listening on http://{address}");
    loop {
        // axum's `accept` waits out errors, such as running out of file descriptors.
        let (stream, _) = tokio::select! {
            accepted = Listener::accept(&mut listener) => accepted,
            _ = stop.next() => break,
        };
        let socket = TokioIo::new(Socket::new(stream, timeouts.body_timeout));
        tokio::spawn(connections.watch(http.serve_connection(socket, TowerToHyperService::new(router.clone()))));
    }

    drop(listener);
    tracing::info!(connections = connections.count(), "stopping once the requests in flight are answered");
    let cause = tokio::select! {
        () = connections.shutdown() => return Ok(()),
        () = tokio::time::sleep(timeouts.drain_timeout) => "--drain-timeout passed",
        _ = stop.next() => "a second signal came",
    };
    tracing::warn!("stopping with requests unanswered: {cause}");
    Ok(())
}

#[cfg(unix)]
fn stop_signals() -> io::Result<BoxStream<'static, ()>> {
    use tokio::signal::unix::{SignalKind, signal};

    let received = |kind| signal(kind).map(|mut signal| stream::poll_fn(move |context| signal.poll_recv(context)));
    Ok(stream::select(received(SignalKind::terminate())?, received(SignalKind::interrupt())?).boxed())
}

#[cfg(windows)]
fn stop_signals() -> io::Result<BoxStream<'static, ()>> {
    let mut signal = tokio::signal::windows::ctrl_c()?;
    Ok(stream::poll_fn(move |context| signal.poll_recv(context)).boxed())
}

/// Limits the time of requests that only read. An upload takes as long as its size needs, and a write that was cut off
/// would leave its caller unsure whether it took place.
pub async fn limit_reads(State(limit): State<Duration>, request: Request, next: Next) -> Result<Response, Problem> {
    if !request.method().is_safe() {
        return Ok(next.run(request).await);
    }
    tokio::time::timeout(limit, next.run(request)).await.map_err(|_| {
        Problem::new(StatusCode::GATEWAY_TIMEOUT, "the request took too long; ask for less, or raise --request-timeout")
    })
}
