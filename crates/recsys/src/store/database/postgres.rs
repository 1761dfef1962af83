//! PostgreSQL, directly or through a pooler.
//!
//! A pooler in transaction mode lends a session for one transaction. So every statement runs in one, since sqlx
//! prepares and executes in separate round trips, and no setting, lock or prepared statement outlives it.

use std::io;
use std::time::Duration;

use evenkeel_common::Result;
use sqlx::migrate::Migrator;
use sqlx::postgres::{PgConnectOptions, PgPoolOptions};
use sqlx::{ConnectOptions, Connection, Executor, PgConnection, PgPool, Transaction};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::{MAX_CONNECTIONS, TIMEOUT, cannot_open};

const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(1);

/// A replica whose machine vanishes in the middle of a write must not keep the log locked.
const BEGIN: &str = "BEGIN; SET LOCAL idle_in_transaction_session_timeout = '60s'";
/// The lock's key is `evenkeel` in ASCII.
const LOCK_FOR_MIGRATION: &str =
    "SET LOCAL client_min_messages = warning; SELECT pg_advisory_xact_lock(x'6576656e6b65656c'::bigint)";

pub struct Postgres {
    pool: PgPool,
    heartbeats: watch::Receiver<()>,
}

impl Postgres {
    pub async fn open(options: PgConnectOptions) -> Result<Self> {
        // PgBouncer refuses a client that sets `extra_float_digits`, and no column is a float.
        let options = options.extra_float_digits(None).statement_cache_capacity(0).disable_statement_logging();
        // Outside the pool, which reports every failure to connect as a timeout.
        let connecting = timeout(2 * TIMEOUT, options.connect()).await;
        let mut connection = connecting.map_err(|_| cannot_open("it does not answer"))?.map_err(cannot_open)?;
        migrate(&mut connection).await.map_err(cannot_open)?;

        let (sender, heartbeats) = watch::channel(());
        tokio::spawn(send_heartbeats(connection, options.clone(), sender));
        let pool = PgPoolOptions::new()
            .max_connections(MAX_CONNECTIONS - 1)
            .acquire_timeout(TIMEOUT)
            // sqlx's own check has no time limit, so connections to a vanished host would use up the pool.
            .after_release(|connection, _| Box::pin(async move { in_time(connection.ping()).await.map(|()| true) }));
        Ok(Self { pool: pool.connect_lazy_with(options), heartbeats })
    }

    pub async fn begin(&self) -> sqlx::Result<Transaction<'static, sqlx::Postgres>> {
        self.pool.begin_with(BEGIN).await
    }

    /// Ends once there has been no heartbeat for [`TIMEOUT`].
    pub async fn silence(&self) -> sqlx::Error {
        let mut heartbeats = self.heartbeats.clone();
        while let Ok(Ok(())) = timeout(TIMEOUT, heartbeats.changed()).await {}
        no_answer()
    }
}

async fn migrate(connection: &mut PgConnection) -> sqlx::Result<()> {
    let (common, own) = (sqlx::migrate!("../../migrations"), sqlx::migrate!("../../migrations/postgres"));
    let mut migrator = Migrator::with_migrations(common.iter().chain(own.iter()).cloned().collect());
    // sqlx's lock belongs to the session.
    migrator.set_locking(false);
    let mut transaction = connection.begin_with(BEGIN).await?;
    transaction.execute(sqlx::raw_sql(LOCK_FOR_MIGRATION)).await?;
    migrator.run_direct(None, &mut *transaction, false).await?;
    transaction.commit().await
}

/// Tells a server that is frozen or cut off from one that is only slow with a large statement or waits for a lock.
async fn send_heartbeats(mut connection: PgConnection, options: PgConnectOptions, heartbeats: watch::Sender<()>) {
    while !heartbeats.is_closed() {
        while in_time(connection.execute(sqlx::raw_sql("SELECT 1"))).await.is_ok() && heartbeats.send(()).is_ok() {
            sleep(HEARTBEAT_INTERVAL).await;
        }
        connection = loop {
            sleep(HEARTBEAT_INTERVAL).await;
            if let Ok(connection) = in_time(options.connect()).await {
                break connection;
            }
        };
    }
}

async fn in_time<T>(round_trip: impl Future<Output = sqlx::Result<T>>) -> sqlx::Result<T> {
    timeout(TIMEOUT, round_trip).await.map_err(|_| no_answer())?
}

fn no_answer() -> sqlx::Error {
    io::Error::new(io::ErrorKind::TimedOut, format!("no answer in {} s", TIMEOUT.as_secs())).into()
}
