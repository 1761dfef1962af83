//! The operations tuned for the CPU. Instructions are chosen at run time, and work is shared on the current rayon pool.
//!
//! Every row is computed the same way wherever it stands, so a text gets the same result alone and in any batch.

mod activation;
mod attention;
mod float;
mod int8;
mod low_rank;
mod matrix;
mod norm;
mod quantize;
mod small_product;
#[cfg(target_arch = "x86_64")]
mod vnni;

pub use attention::attend;
pub use float::FloatLinear;
pub use int8::Int8Linear;
pub use low_rank::LowRankLinear;
pub use norm::add_norm;
pub use quantize::{InputProfile, Quantized, weight_limit};
