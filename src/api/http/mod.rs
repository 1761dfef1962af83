//! What every resource stands on.

pub mod access;
pub mod body;
pub mod extract;
mod key;
pub mod limits;
pub mod observe;
pub mod problem;
pub mod server;
mod socket;
pub mod unread;
