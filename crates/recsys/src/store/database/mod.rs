//! Connecting and migrating, and what a failure of the database means to a client. All that differs between SQLite and
//! PostgreSQL is here.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use evenkeel_common::{Error, Result};
use sqlx::any::{AnyConnectOptions, AnyPoolOptions};
use sqlx::migrate::Migrator;
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AnyPool, ConnectOptions};

const MAX_CONNECTIONS: u32 = 10;
/// How long a request waits for a database that is away.
const PATIENCE: Duration = Duration::from_secs(5);

/// `synchronous` keeps an acknowledged write through a power cut, and `secure_delete` overwrites deleted turns.
const SQLITE_SETUP: &str = "PRAGMA busy_timeout = 30000; PRAGMA page_size = 16384; PRAGMA journal_mode = WAL; \
    PRAGMA synchronous = FULL; PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 67108864";
/// A replica whose machine vanishes in the middle of a write must not keep the log locked.
const POSTGRES_SETUP: &str = "SET idle_in_transaction_session_timeout = '60s'; SET client_min_messages = warning";

pub async fn open(url: Option<&str>) -> Result<AnyPool> {
    sqlx::any::install_default_drivers();
    let common = sqlx::migrate!("../../migrations");
    let sqlite = match url {
        None => SqliteConnectOptions::new().filename(default_file()?),
        Some(url) if url.starts_with("sqlite:") && !url.contains(":memory:") => url.parse().map_err(cannot_open)?,
        Some(url) if url.starts_with("postgres://") || url.starts_with("postgresql://") => {
            let own = sqlx::migrate!("../../migrations/postgres");
            let migrator = Migrator::with_migrations(common.iter().chain(own.iter()).cloned().collect());
            return connect(url, POSTGRES_SETUP, migrator).await;
        }
        Some(_) => {
            return Err(Error::Invalid("--database should be sqlite://PATH or postgres://USER@HOST/NAME".into()));
        }
    };
    let path = std::path::absolute(sqlite.get_filename()).map_err(cannot_open)?;
    let _alone = lock_beside(&path)?;
    let url = sqlite.filename(path).create_if_missing(true).to_url_lossy();
    connect(url.as_str(), SQLITE_SETUP, common).await
}

async fn connect(url: &str, setup: &'static str, migrator: Migrator) -> Result<AnyPool> {
    let options = AnyConnectOptions::from_str(url).map_err(cannot_open)?.disable_statement_logging();
    // On its own first, since a pool reports every failure to connect as a timeout.
    let connecting = tokio::time::timeout(2 * PATIENCE, options.connect()).await;
    let mut connection = connecting.map_err(|_| cannot_open("it does not answer"))?.map_err(cannot_open)?;
    sqlx::raw_sql(setup).execute(&mut connection).await.map_err(cannot_open)?;
    migrator.run_direct(None, &mut connection, false).await.map_err(cannot_open)?;
    let pool = AnyPoolOptions::new().max_connections(MAX_CONNECTIONS).acquire_timeout(PATIENCE).after_connect(
        move |connection, _| Box::pin(async move { sqlx::raw_sql(setup).execute(connection).await.map(drop) }),
    );
    pool.connect_with(options).await.map_err(cannot_open)
}

fn default_file() -> Result<PathBuf> {
    let folders = directories::ProjectDirs::from("", "", "evenkeel");
    let folders = folders.ok_or_else(|| cannot_open("there is no home folder to keep it in"))?;
    Ok(folders.data_dir().join("evenkeel.db"))
}

/// sqlx takes a lock for PostgreSQL's migrations, and none for SQLite's.
fn lock_beside(database: &Path) -> Result<File> {
    let path = database.with_added_extension("lock");
    let lock = || {
        path.parent().map(fs::create_dir_all).transpose()?;
        let file = File::create(&path)?;
        file.lock().map(|()| file)
    };
    lock().map_err(|cause| cannot_open(format!("{}: {cause}", path.display())))
}

fn cannot_open(cause: impl std::fmt::Display) -> Error {
    Error::Unavailable(format!("the database can't be opened: {cause}; check --database"))
}
