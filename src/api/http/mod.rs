//! What every resource stands on.

pub mod extract;
pub mod limits;
pub mod problem;
pub mod server;
