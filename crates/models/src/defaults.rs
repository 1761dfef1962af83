//! The models that a language's pack names, in its `models.toml`.

use std::collections::BTreeMap;

use evenkeel_common::{Error, Result};
use evenkeel_language::Language;
use serde::Deserialize;

use crate::{Preset, Role};

const FILE: &str = "models.toml";

pub type Defaults = BTreeMap<Role, String>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    /// The code of a language whose `default` models fill the roles that this file leaves open.
    extends: Option<String>,
    default: Defaults,
    papers: Defaults,
    fast: Defaults,
}

pub fn of(language: Language, preset: Preset) -> Result<Defaults> {
    let file: File = language.part(FILE)?;
    let unknown = |cause| Error::Invalid(format!("`extends` in the {FILE} of {language}: {cause}"));
    let mut models = match file.extends {
        Some(code) => code.parse::<Language>().map_err(unknown)?.part::<File>(FILE)?.default,
        None => Defaults::new(),
    };
    models.extend(file.default);
    models.extend(match preset {
        Preset::Default => Defaults::new(),
        Preset::Papers => file.papers,
        Preset::Fast => file.fast,
    });
    Ok(models)
}
