//! Accepting connections, and draining them at the end. axum's own `serve` sets no time limits.

use std::net::SocketAddr;
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;

use crate::{Error, Result};

#[derive(clap::Args)]
pub struct Timeouts {
    /// How long a client may take over its headers, or leave its connection idle
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    #[arg(env = "EVENKEEL_HEADER_TIMEOUT", default_value = "10s")]
    pub header_timeout: Duration,
}

pub async fn bind(address: SocketAddr) -> Result<TcpListener> {
    TcpListener::bind(address)
        .await
        .map_err(|cause| Error::Invalid(format!("can't listen on {address}: {cause}; give another with --listen")))
}

pub async fn run(mut listener: TcpListener, router: Router, timeouts: &Timeouts) -> Result<()> {
    let mut http = hyper::server::conn::http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(timeouts.header_timeout);
    let connections = GracefulShutdown::new();
    let address = listener.local_addr().map_err(Error::internal)?;
    tracing::info!(%address, "listening on http://{address}");
    loop {
        let (stream, _) = Listener::accept(&mut listener).await;
        stream.set_nodelay(true).ok();
        let service = TowerToHyperService::new(router.clone());
        tokio::spawn(connections.watch(http.serve_connection(TokioIo::new(stream), service)));
    }
}
