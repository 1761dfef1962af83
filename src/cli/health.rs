//! `evenkeel health`, for images that have no shell and no curl.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use evenkeel_common::{Error, Result};

use crate::api;

#[derive(clap::Args)]
pub struct Args {
    /// The address that the server listens on
    #[arg(long, value_name = "IP:PORT", env = "EVENKEEL_LISTEN", default_value = api::DEFAULT_ADDRESS)]
    listen: SocketAddr,
    /// Also require that every enabled model is loaded
    #[arg(long)]
    ready: bool,
}

#[tokio::main(flavor = "current_thread")]
pub async fn run(Args { mut listen, ready }: Args) -> Result<()> {
    if listen.ip().is_unspecified() {
        listen.set_ip(if listen.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    let url = format!("http://{listen}/{}", if ready { "ready" } else { "health" });
    let client = reqwest::Client::builder().no_proxy().timeout(Duration::from_secs(3)).build();
    let response = client.map_err(Error::internal)?.get(&url).send().await;
    let response = response.map_err(|_| Error::Unavailable(format!("{url} does not answer; check --listen")))?;
    if response.status().is_success() {
        return Ok(());
    }
    Err(Error::Unavailable(format!("{url} answers {}", response.text().await.map_err(Error::internal)?)))
}
