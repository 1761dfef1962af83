//! A client that can stall, stop halfway or vanish.

use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use crate::TestApp;

pub struct Connection(BufReader<TcpStream>);

impl Connection {
    pub async fn open(app: &TestApp) -> Self {
        Self(BufReader::new(TcpStream::connect(&app.address).await.unwrap()))
    }

    /// Sends the headers of a request whose body has `length` bytes.
    pub async fn start(app: &TestApp, method: &str, path: &str, length: usize) -> Self {
        let mut connection = Self::open(app).await;
        let head = format!("{method} {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n");
        assert!(connection.send(head.as_bytes()).await);
        connection
    }

    /// Whether the connection was still open.
    pub async fn send(&mut self, bytes: &[u8]) -> bool {
        self.0.write_all(bytes).await.is_ok()
    }

    /// Waits for the response's status; `None` if the server closes the connection without one.
    pub async fn status(&mut self) -> Option<u16> {
        let mut line = String::new();
        self.0.read_line(&mut line).await.ok()?;
        line.split(' ').nth(1)?.parse().ok()
    }
}
