//! Logs in a table, whether of text or Parquet.

mod cell_list;
mod item_rows;
mod layout;
mod python;
mod record;
mod turn_rows;

pub use cell_list::is_one_id;
pub use item_rows::ItemRows;
pub use layout::{Header, Layout, Shape, required_columns};
pub use record::{Entries, Record, Slice, Value, Values};
pub use turn_rows::TurnRows;
