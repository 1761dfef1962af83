//! SQLite, with a write-ahead log (WAL).
//!
//! A write lands in the WAL, and a checkpoint copies it to the main file. If writes fill the disk before that, the
//! checkpoint has no room, nor has the deletion that would make some. So a write may not take the space that those need.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::Duration;

use evenkeel_common::Result;
use sqlx::sqlite::{SqliteAutoVacuum, SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous};
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, Executor, SqlitePool, Transaction};

use super::{MAX_CONNECTIONS, TIMEOUT, cannot_open};

/// Kept free on the disk. Deleting a chunk overwrites it, which passes through the WAL like any write.
const RESERVED_BYTES: u64 = 4 << 20;
/// Writers wait while a checkpoint waits for readers, so it soon gives up on a long one, such as a backup.
const CHECKPOINT: &str = "PRAGMA busy_timeout = 500; PRAGMA wal_checkpoint(TRUNCATE)";

pub struct Sqlite {
    pool: SqlitePool,
    path: PathBuf,
    wal_path: PathBuf,
    page_bytes: u64,
}

pub fn default_options() -> Result<SqliteConnectOptions> {
    let folders = directories::ProjectDirs::from("", "", "evenkeel");
    let folders = folders.ok_or_else(|| cannot_open("there is no home folder to keep it in"))?;
    Ok(SqliteConnectOptions::new().filename(folders.data_dir().join("evenkeel.db")))
}

impl Sqlite {
    pub async fn open(options: SqliteConnectOptions) -> Result<Self> {
        let path = std::path::absolute(options.get_filename()).map_err(cannot_open)?;
        let _lock = lock_beside(&path)?;
        let options = options
            .filename(&path)
            .create_if_missing(true)
            .busy_timeout(Duration::from_secs(30))
            .page_size(16384)
            .journal_mode(SqliteJournalMode::Wal)
            // Keeps an acknowledged write through a power cut.
            .synchronous(SqliteSynchronous::Full)
            .pragma("secure_delete", "ON")
            .pragma("journal_size_limit", "67108864")
            .disable_statement_logging();
        // `auto_vacuum` lets a new file shrink. Setting it takes the write lock, so the pool's connections don't.
        let mut connection =
            options.clone().auto_vacuum(SqliteAutoVacuum::Full).connect().await.map_err(cannot_open)?;
        sqlx::migrate!("../../migrations").run_direct(None, &mut connection, false).await.map_err(cannot_open)?;
        let page_bytes =
            sqlx::query_scalar("PRAGMA page_size").fetch_one(&mut connection).await.map_err(cannot_open)?;
        connection.close().await.map_err(cannot_open)?;

        // SQLite follows links before it names the WAL.
        let path = fs::canonicalize(path).map_err(cannot_open)?;
        let mut wal_path = path.clone();
        wal_path.as_mut_os_string().push("-wal");
        // The last connection to close deletes the WAL and its index, and on a full disk they couldn't be made again.
        let pool = SqlitePoolOptions::new().min_connections(1).max_connections(MAX_CONNECTIONS);
        let pool = pool.acquire_timeout(TIMEOUT).connect_with(options).await.map_err(cannot_open)?;
        Ok(Self { pool, path, wal_path, page_bytes })
    }

    pub async fn begin_read(&self) -> sqlx::Result<Transaction<'static, sqlx::Sqlite>> {
        self.pool.begin().await
    }

    /// A write that would grow the database too far fails as on a full disk.
    pub async fn begin_write(&self) -> sqlx::Result<Transaction<'static, sqlx::Sqlite>> {
        // What waits in the WAL counts against the growth allowed below. This keeps it to half of that.
        let wal_bytes = fs::metadata(&self.wal_path).map_or(0, |wal| wal.len());
        if 4 * wal_bytes > self.spare_bytes()? {
            self.checkpoint().await?;
        }
        // New pages need room twice: in the WAL and in the main file.
        let max_bytes = fs::metadata(&self.path)?.len() + self.spare_bytes()? / 2;
        let begin = format!("PRAGMA max_page_count = {}; BEGIN", max_bytes / self.page_bytes);
        self.pool.begin_with(AssertSqlSafe(begin)).await
    }

    /// Moves the WAL into the main file, and cuts both to what they need.
    pub async fn checkpoint(&self) -> sqlx::Result<()> {
        let mut connection = self.pool.connect_options().connect().await?;
        connection.execute(sqlx::raw_sql(CHECKPOINT)).await?;
        connection.close().await
    }

    fn spare_bytes(&self) -> std::io::Result<u64> {
        Ok(fs4::available_space(&self.path)?.saturating_sub(RESERVED_BYTES))
    }
}

/// Makes servers that start together migrate in turn.
fn lock_beside(database: &Path) -> Result<File> {
    let path = database.with_added_extension("lock");
    let lock = || {
        path.parent().map(fs::create_dir_all).transpose()?;
        let file = File::create(&path)?;
        file.lock().map(|()| file)
    };
    lock().map_err(|cause| cannot_open(format!("{}: {cause}", path.display())))
}
