//! The one error type. Its variants say whose fault it is; `api` maps them to HTTP statuses.

// Only the crate that defines a type may convert others into it, so these two lie here, behind features.
#[cfg(feature = "candle")]
mod candle;
#[cfg(feature = "database")]
mod database;

use std::io;
use std::path::Path;
use std::time::Duration;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Each message names the field or line, the cause and the remedy, and never quotes a user's chat message.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The input can't be parsed at all.
    #[error("{0}")]
    Unreadable(String),
    /// The input parses, but a value in it is wrong.
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    TooLarge(String),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Conflict(String),
    /// Something that the work needs, such as a model or the database, isn't there yet or for now.
    #[error("{0}")]
    Unavailable(String),
    #[error("about {:.1} s of work is waiting ahead of this request; retry later, or add replicas", .ahead.as_secs_f64())]
    Overloaded { ahead: Duration },
    #[error("the deadline passed before the work was done; raise timeout_ms or send fewer texts")]
    DeadlinePassed,
    #[error("the caller stopped waiting")]
    Cancelled,
    #[error("{0}")]
    Internal(String),
}

impl Error {
    /// For `map_err` on reading or writing a file that the user named.
    pub fn file(path: &Path) -> impl FnOnce(io::Error) -> Self + '_ {
        move |cause| match cause.kind() {
            io::ErrorKind::NotFound => Self::NotFound(format!("{} does not exist; check the path", path.display())),
            _ => Self::Internal(format!("{}: {cause}", path.display())),
        }
    }

    /// The same kind of error, said of `subject`.
    pub fn prefixed(mut self, subject: &str) -> Self {
        if let Self::Unreadable(message)
        | Self::Invalid(message)
        | Self::TooLarge(message)
        | Self::NotFound(message)
        | Self::Conflict(message)
        | Self::Unavailable(message)
        | Self::Internal(message) = &mut self
        {
            *message = format!("{subject}: {message}");
        }
        self
    }

    /// For `map_err` on a failure that the caller can do nothing about.
    pub fn internal(cause: impl std::fmt::Display) -> Self {
        Self::Internal(cause.to_string())
    }
}
