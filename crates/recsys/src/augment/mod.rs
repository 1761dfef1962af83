//! Training data that counters popularity bias (Wang et al. 2023): a synthetic dialogue for each item, added once or
//! drawn by PopNudge, and a trial that shows what each way does to a recommender.

mod corpus;
mod dialogue;
mod endpoint;
mod popnudge;
mod recommender;
mod script;
mod synthesize;
pub mod trial;

pub use corpus::{Corpus, Synthetic};
pub use dialogue::{Dialogue, DialogueFormat};
pub use endpoint::Endpoint;
pub use popnudge::PopNudge;
pub use recommender::{Graph, Graphs, Recommender};
pub use script::DEFAULT_PROMPT;
pub use synthesize::{Journal, synthesize};
