//! A TCP stream that gives up on a client that stops reading, and that closes without losing its last response.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::{Instant, Sleep, sleep};

/// A closing connection is let go once its client has sent nothing for this long.
const LINGER: Duration = Duration::from_millis(500);

pub struct Socket {
    stream: TcpStream,
    patience: Duration,
    /// Runs while a write makes no progress.
    stalled: Option<Pin<Box<Sleep>>>,
    /// Once closing: the wait for more input, and when to stop even if it keeps coming.
    lingering: Option<(Pin<Box<Sleep>>, Instant)>,
}

impl Socket {
    pub fn new(stream: TcpStream, patience: Duration) -> Self {
        // This fails only for a connection that is already gone, which the first read reports.
        stream.set_nodelay(true).ok();
        Self { stream, patience, stalled: None, lingering: None }
    }
}

impl AsyncRead for Socket {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl AsyncWrite for Socket {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(self: Pin<&mut Self>, context: &mut Context, parts: &[IoSlice]) -> Poll<io::Result<usize>> {
        let Self { stream, patience, stalled, .. } = self.get_mut();
        let written = Pin::new(stream).poll_write_vectored(context, parts);
        if written.is_ready() {
            *stalled = None;
            return written;
        }
        ready!(stalled.get_or_insert_with(|| Box::pin(sleep(*patience))).as_mut().poll(context));
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    /// Closing with input unread resets the connection, and a client that is still sending a refused body would see the
    /// reset in place of the refusal. So the rest of its input is discarded first, as RFC 9112 advises.
    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        let Self { stream, patience, lingering, .. } = self.get_mut();
        if lingering.is_none() {
            ready!(Pin::new(&mut *stream).poll_shutdown(context))?;
        }
        let (quiet, end) = lingering.get_or_insert_with(|| (Box::pin(sleep(LINGER)), Instant::now() + *patience));
        let mut discarded = [0; 16 << 10];
        while Instant::now() < *end {
            let mut buffer = ReadBuf::new(&mut discarded);
            match Pin::new(&mut *stream).poll_read(context, &mut buffer) {
                Poll::Pending => return quiet.as_mut().poll(context).map(Ok),
                Poll::Ready(Ok(())) if !buffer.filled().is_empty() => quiet.as_mut().reset(Instant::now() + LINGER),
                Poll::Ready(_) => break,
            }
        }
        Poll::Ready(Ok(()))
    }
}
