//! SQLite and PostgreSQL behind one interface. All that differs between them is in this module.
//!
//! sqlx's own `Any` driver takes options only as a URL, which can't hold those that PgBouncer needs.

mod postgres;
mod sqlite;
mod statement;

use std::sync::Arc;
use std::time::Duration;

use evenkeel_common::{Error, Result};
pub use statement::{Row, Statement, Transaction, sql};

use self::postgres::Postgres;
use self::sqlite::Sqlite;

const MAX_CONNECTIONS: u32 = 10;
/// How long a request waits for a database that is away.
const TIMEOUT: Duration = Duration::from_secs(5);

/// Cheap to clone.
#[derive(Clone)]
pub enum Database {
    Sqlite(Arc<Sqlite>),
    Postgres(Arc<Postgres>),
}

impl Database {
    /// Connects and migrates.
    pub async fn open(url: Option<&str>) -> Result<Self> {
        Ok(match url {
            None => Self::Sqlite(Sqlite::open(sqlite::default_options()?).await?.into()),
            Some(url) if url.starts_with("sqlite:") && !url.contains(":memory:") => {
                Self::Sqlite(Sqlite::open(url.parse().map_err(cannot_open)?).await?.into())
            }
            Some(url) if url.starts_with("postgres://") || url.starts_with("postgresql://") => {
                Self::Postgres(Postgres::open(url.parse().map_err(cannot_open)?).await?.into())
            }
            Some(_) => {
                return Err(Error::Invalid("--database should be sqlite://PATH or postgres://USER@HOST/NAME".into()));
            }
        })
    }

    pub async fn begin_read(&self) -> sqlx::Result<Transaction> {
        match self {
            Self::Sqlite(sqlite) => sqlite.begin_read().await.map(Transaction::Sqlite),
            Self::Postgres(postgres) => postgres.begin().await.map(Transaction::Postgres),
        }
    }

    /// Its first statement must be a write, since SQLite doesn't wait for the lock in a transaction that has read.
    pub async fn begin_write(&self) -> sqlx::Result<Transaction> {
        match self {
            Self::Sqlite(sqlite) => sqlite.begin_write().await.map(Transaction::Sqlite),
            Self::Postgres(postgres) => postgres.begin().await.map(Transaction::Postgres),
        }
    }

    /// Runs a query in a transaction of its own.
    pub async fn read<T: Row>(&self, query: Statement<'_>) -> sqlx::Result<Vec<T>> {
        self.with_timeout(async {
            let mut transaction = self.begin_read().await?;
            let rows = query.fetch_all(&mut transaction).await?;
            transaction.commit().await.map(|()| rows)
        })
        .await
    }

    /// Runs a write in a transaction of its own, and gives the number of rows that it changed.
    pub async fn write(&self, write: Statement<'_>) -> sqlx::Result<u64> {
        self.with_timeout(async {
            let mut transaction = self.begin_write().await?;
            let changed = write.execute(&mut transaction).await?;
            transaction.commit().await.map(|()| changed)
        })
        .await
    }

    /// Cancels the work once the database has been silent for [`TIMEOUT`]. Otherwise it may take any time.
    pub async fn with_timeout<T, E: From<sqlx::Error>>(
        &self,
        work: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E> {
        let Self::Postgres(postgres) = self else { return work.await };
        tokio::select! {
            biased;
            outcome = work => outcome,
            cause = postgres.silence() => Err(cause.into()),
        }
    }

    /// Returns the space of deleted rows to the disk. PostgreSQL sees to that itself.
    pub async fn reclaim_space(&self) -> sqlx::Result<()> {
        match self {
            Self::Sqlite(sqlite) => sqlite.checkpoint().await,
            Self::Postgres(_) => Ok(()),
        }
    }
}

fn cannot_open(cause: impl std::fmt::Display) -> Error {
    Error::Unavailable(format!("the database can't be opened: {cause}; check --database"))
}
