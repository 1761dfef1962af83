//! Which of the database's errors will pass.

use super::Error;

impl From<sqlx::Error> for Error {
    fn from(cause: sqlx::Error) -> Self {
        let is_passing = match &cause {
            sqlx::Error::Io(_) | sqlx::Error::Tls(_) | sqlx::Error::PoolTimedOut | sqlx::Error::WorkerCrashed => true,
            sqlx::Error::Database(refusal) => refusal.code().is_some_and(|code| is_passing(&code)),
            _ => false,
        };
        if !is_passing {
            return Self::Internal(format!("the database failed: {cause}"));
        }
        Self::Unavailable(format!("the database is away, busy or out of space ({cause}); retry later"))
    }
}

fn is_passing(code: &str) -> bool {
    match code.parse::<u32>() {
        // SQLite's busy, locked, I/O error, full and can't open.
        Ok(number) if code.len() < 5 => matches!(number & 0xff, 5 | 6 | 10 | 13 | 14),
        // PostgreSQL's connection, rollback, resources, shutdown and system classes, and a standby that is read-only.
        _ => ["08", "40", "53", "57", "58", "25006"].iter().any(|class| code.starts_with(class)),
    }
}
