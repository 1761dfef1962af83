//! The fixed scores by which rules judge a word or a label. Whether a text is toxic is a policy's choice.

/// A word is worth trying to edit. An edit of a milder one would only change spelling or style, which are the writer's.
pub const SUSPECT: f32 = 0.15;
/// A word may be what keeps a rewrite toxic.
pub const FAINT: f32 = 0.25;
/// Even odds: a word is abuse, and a label holds unless the policy has a threshold for it.
pub const LIKELY: f32 = 0.5;
/// A word is edited, whatever the editor and the edit tagger prefer.
pub const CERTAIN: f32 = 0.9;
