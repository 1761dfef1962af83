//! Checkpoints, tokenizers, the encoder and its heads.
//!
//! A `Source` names a model, a `Checkpoint` is its files, and a `LoadedEncoder` or `Generator` is ready to run.

pub mod adapter;
mod batch;
mod calibration;
mod checkpoint;
mod config;
mod deberta;
mod device;
mod digest;
mod encoder;
pub(crate) mod exits;
mod file;
mod generator;
mod heads;
mod hub;
mod layout;
mod loaded;
mod network;
mod packed;
mod source;
mod stored;
mod tokenizer;
mod weights;
mod word_vectors;

pub use batch::Batch;
pub use calibration::{Agreement, profile_inputs};
pub use checkpoint::Checkpoint;
pub use config::{Architecture, Config, softmax};
pub use device::{DeviceChoice, Devices, Precision};
pub use encoder::{Encoder, Projection};
pub use generator::{Generation, Generator};
pub use heads::{HeadLayout, Heads, TOKEN_HEAD};
pub use hub::Hub;
pub use loaded::{LoadOptions, LoadedEncoder};
pub use network::{Network, Readout};
pub use source::{Library, Source};
pub use tokenizer::{Sequence, Token, Tokenizer, Window};
pub use weights::Weights;
pub use word_vectors::WordVectors;
