//! How long work that knows nothing of requests learns that it should stop.

use crate::Result;

/// Fails once the deadline has passed or the caller has left, and from then on. Cheap enough to call for every word.
pub type Check<'a> = &'a dyn Fn() -> Result<()>;

pub const NO_DEADLINE: Check = &|| Ok(());
