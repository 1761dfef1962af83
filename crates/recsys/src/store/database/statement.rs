//! Statements and transactions for either database.

use futures_util::TryStreamExt;
use futures_util::stream::BoxStream;
use sqlx::postgres::PgRow;
use sqlx::sqlite::SqliteRow;
use sqlx::{FromRow, Postgres, Sqlite};

/// Dropping it rolls it back.
pub enum Transaction {
    Sqlite(sqlx::Transaction<'static, Sqlite>),
    Postgres(sqlx::Transaction<'static, Postgres>),
}

impl Transaction {
    pub async fn commit(self) -> sqlx::Result<()> {
        match self {
            Self::Sqlite(transaction) => transaction.commit().await,
            Self::Postgres(transaction) => transaction.commit().await,
        }
    }
}

/// A tuple of columns.
pub trait Row: for<'r> FromRow<'r, SqliteRow> + for<'r> FromRow<'r, PgRow> + Send + Unpin + 'static {}

impl<T: for<'r> FromRow<'r, SqliteRow> + for<'r> FromRow<'r, PgRow> + Send + Unpin + 'static> Row for T {}

pub struct Statement<'a> {
    sql: &'static str,
    parameters: Vec<Parameter<'a>>,
}

pub fn sql<'a>(sql: &'static str) -> Statement<'a> {
    Statement { sql, parameters: Vec::new() }
}

/// The schema's three types.
enum Parameter<'a> {
    Integer(Option<i64>),
    Text(Option<&'a str>),
    Bytes(&'a [u8]),
}

/// A macro, since sqlx's kinds of query share no trait with `bind`.
macro_rules! bind {
    ($query:expr, $parameters:expr) => {
        $parameters.into_iter().fold($query, |query, parameter| match parameter {
            Parameter::Integer(value) => query.bind(value),
            Parameter::Text(value) => query.bind(value),
            Parameter::Bytes(value) => query.bind(value),
        })
    };
}

impl<'a> Statement<'a> {
    pub fn integer(mut self, value: impl Into<Option<i64>>) -> Self {
        self.parameters.push(Parameter::Integer(value.into()));
        self
    }

    pub fn text(self, value: &'a str) -> Self {
        self.optional_text(Some(value))
    }

    pub fn optional_text(mut self, value: Option<&'a str>) -> Self {
        self.parameters.push(Parameter::Text(value));
        self
    }

    pub fn bytes(mut self, value: &'a [u8]) -> Self {
        self.parameters.push(Parameter::Bytes(value));
        self
    }

    /// Gives the number of rows changed.
    pub async fn execute(self, transaction: &mut Transaction) -> sqlx::Result<u64> {
        let Self { sql, parameters } = self;
        Ok(match transaction {
            Transaction::Sqlite(db) => {
                bind!(sqlx::query::<Sqlite>(sql), parameters).execute(&mut **db).await?.rows_affected()
            }
            Transaction::Postgres(db) => {
                bind!(sqlx::query::<Postgres>(sql), parameters).execute(&mut **db).await?.rows_affected()
            }
        })
    }

    pub fn fetch<T: Row>(self, transaction: &'a mut Transaction) -> BoxStream<'a, sqlx::Result<T>> {
        let Self { sql, parameters } = self;
        match transaction {
            Transaction::Sqlite(db) => bind!(sqlx::query_as::<Sqlite, T>(sql), parameters).fetch(&mut **db),
            Transaction::Postgres(db) => bind!(sqlx::query_as::<Postgres, T>(sql), parameters).fetch(&mut **db),
        }
    }

    pub async fn fetch_all<T: Row>(self, transaction: &mut Transaction) -> sqlx::Result<Vec<T>> {
        self.fetch(transaction).try_collect().await
    }
}
