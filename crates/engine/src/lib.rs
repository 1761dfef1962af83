//! Runs and adapts transformer encoders on Candle, behind a batching queue.
//!
//! It loads BERT, RoBERTa, XLM-R, DistilBERT and DeBERTa checkpoints, with or without a LoRA adapter, from a folder or
//! the Hugging Face hub. On the CPU they run in int8.
//!
//! ```no_run
//! use evenkeel_engine::inference::{Engine, Kind, Settings};
//! use evenkeel_engine::model::Hub;
//!
//! let engine = Engine::new(&Settings::new(Hub::new(Hub::usual_folder())))?;
//! let slot = engine.slot("unitary/toxic-bert".parse()?, Kind::Encoder);
//! let classifier = engine.job().encoder(&slot)?;
//!
//! // A text that is longer than the model's window gets scores for each of its windows.
//! for windows in classifier.classify(&["Have a nice day", "You are an idiot"])? {
//!     let scores = classifier.probabilities(&windows[0].logits);
//!     println!("{:?}", classifier.labels().iter().zip(scores).collect::<Vec<_>>());
//! }
//! # Ok::<(), evenkeel_engine::Error>(())
//! ```

pub mod inference;
#[allow(unsafe_code)]
pub mod kernels;
pub mod model;
pub mod train;

pub use evenkeel_common::{Error, Result};
