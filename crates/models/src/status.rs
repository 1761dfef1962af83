//! What `/v1/models` and `evenkeel models list` say of each role.

use evenkeel_engine::inference::{Kind, Slot, State};
use evenkeel_language::Language;

use crate::Role;

#[derive(Clone, Debug, serde::Serialize, utoipa::ToSchema)]
pub struct ModelStatus {
    pub role: Role,
    pub language: Language,
    pub name: String,
    /// The hub's commit or a digest of the files. An adapter's is joined to its base's by `+`.
    pub revision: Option<String>,
    pub device: String,
    pub precision: Option<String>,
    pub state: ModelState,
    pub error: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, utoipa::ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ModelState {
    /// Loaded on first use.
    Idle,
    Loading,
    Ready,
    Failed,
}

impl ModelStatus {
    pub(crate) fn remote(language: Language, name: String) -> Self {
        let (role, device, state) = (Role::Generator, "endpoint".to_owned(), ModelState::Ready);
        Self { role, language, name, revision: None, device, precision: None, state, error: None }
    }

    pub(crate) fn new(role: Role, language: Language, slot: &Slot, device: &str) -> Self {
        let current = slot.current_state();
        let (state, about, error) = match &current {
            State::Idle => (ModelState::Idle, None, None),
            State::Loading => (ModelState::Loading, None, None),
            State::Ready(loaded) => (ModelState::Ready, loaded.revision_and_precision(), None),
            State::Failed(cause, _) => (ModelState::Failed, None, Some(cause.to_string())),
        };
        let (revision, precision) =
            about.map(|(revision, precision)| (revision.to_owned(), precision.to_string())).unzip();
        let device = if slot.kind == Kind::WordVectors { "cpu" } else { device }.to_owned();
        Self { role, language, name: slot.source.to_string(), revision, device, precision, state, error }
    }
}
