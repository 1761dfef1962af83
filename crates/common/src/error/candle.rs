//! Candle's errors.

impl From<candle_core::Error> for crate::Error {
    fn from(cause: candle_core::Error) -> Self {
        match cause {
            // With RUST_BACKTRACE set, the message would carry a backtrace to the caller.
            candle_core::Error::WithBacktrace { inner, .. } => Self::from(*inner),
            cause => Self::internal(cause),
        }
    }
}
