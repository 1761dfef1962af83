//! The TOML file of settings.
//!
//! A setting is a flag that has an `EVENKEEL_*` variable. The file's keys become those flags' default values, so each
//! setting is declared once, and clap itself lets a flag beat a variable and a variable beat the file.

use std::collections::BTreeMap;
use std::error::Error as _;
use std::path::{Path, PathBuf};

use clap::{Arg, ArgAction, Command};
use evenkeel_common::{Error, Result};
use evenkeel_moderation::toxicity::Policy;
use itertools::Itertools;

/// A config file that has been parsed, but not yet matched with the flags.
#[derive(Default)]
pub struct File {
    path: PathBuf,
    settings: toml::Table,
    pub policies: BTreeMap<String, Policy>,
}

impl File {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(path, &std::fs::read_to_string(path).map_err(Error::file(path))?)
    }

    fn parse(path: &Path, text: &str) -> Result<Self> {
        let mut settings: toml::Table = toml::from_str(text).map_err(|cause| {
            // toml's own display quotes the line, which may hold a key.
            let line = 1 + text[..cause.span().map_or(0, |span| span.start)].matches('\n').count();
            Error::Unreadable(format!("{}, line {line}: not valid TOML: {}", path.display(), cause.message()))
        })?;
        let policies = settings.remove("policies").map(serde_path_to_error::deserialize).transpose();
        let policies = policies.map_err(|cause| {
            Error::Invalid(format!("{}: policies.{}: {}", path.display(), cause.path(), cause.inner().message()))
        })?;
        Ok(Self { path: path.to_owned(), settings, policies: policies.unwrap_or_default() })
    }

    /// A setting that is needed before the others can be checked.
    pub fn path_setting(&self, name: &str) -> Option<PathBuf> {
        self.settings.iter().find(|(key, _)| key.replace('_', "-") == name)?.1.as_str().map(PathBuf::from)
    }

    /// Makes the file's values the defaults of `command` and its subcommands.
    pub fn apply(&self, command: Command) -> Result<Command> {
        let settings = settings_of(&command);
        let mut defaults = BTreeMap::new();
        for (key, value) in &self.settings {
            let wrong = |cause: String| Error::Invalid(format!("{}: `{key}` {cause}", self.path.display()));
            let name = key.replace('_', "-");
            let Some(setting) = settings.get(name.as_str()) else {
                return Err(wrong(format!("is not a setting; the settings are {}", settings.keys().join(", "))));
            };
            if defaults.insert(name, values_for(setting, value).map_err(wrong)?).is_some() {
                return Err(wrong("is given twice; keep one spelling".into()));
            }
        }
        Ok(with_defaults(command, &defaults))
    }
}

fn setting_name(arg: &Arg) -> Option<&str> {
    arg.get_env().and(arg.get_long()).filter(|&name| name != "config")
}

fn settings_of(command: &Command) -> BTreeMap<&str, &Arg> {
    let own = command.get_arguments().filter_map(|arg| Some((setting_name(arg)?, arg)));
    own.chain(command.get_subcommands().flat_map(settings_of)).collect()
}

/// Spells a TOML value as the flag's values, and checks them now so that an error can name the file.
fn values_for(setting: &Arg, value: &toml::Value) -> Result<Vec<&'static str>, String> {
    let values = spell(value);
    if values.len() != 1 && !matches!(setting.get_action(), ArgAction::Append) {
        return Err("takes one value, not a list or a table".into());
    }
    let parser = match setting.get_action() {
        ArgAction::SetTrue => clap::value_parser!(bool),
        _ => setting.get_value_parser().clone(),
    };
    let choices = parser.possible_values().into_iter().flatten().map(|choice| choice.get_name().to_owned()).join(", ");
    let mut probe = Command::new("file").no_binary_name(true).color(clap::ColorChoice::Never);
    probe = probe.arg(Arg::new("value").value_parser(parser).value_delimiter(setting.get_value_delimiter()));
    for value in &values {
        probe.try_get_matches_from_mut(["--", value]).map_err(|refusal| {
            let cause = refusal.source().map_or_else(|| format!("use one of {choices}"), ToString::to_string);
            format!("has a wrong value: {cause}")
        })?;
    }
    // clap keeps defaults as static strings, so each reading of the file leaks these few bytes.
    Ok(values.into_iter().map(|value| &*value.leak()).collect())
}

/// A list repeats its flag, and a table gives `KEY=VALUE`, so that `use.ru.toxicity = "x"` is `--use ru.toxicity=x`.
fn spell(value: &toml::Value) -> Vec<String> {
    match value {
        toml::Value::String(text) => vec![text.clone()],
        toml::Value::Array(items) => items.iter().flat_map(spell).collect(),
        toml::Value::Table(table) => table
            .iter()
            .flat_map(|(key, inner)| {
                let joint = if inner.is_table() { '.' } else { '=' };
                spell(inner).into_iter().map(move |rest| format!("{key}{joint}{rest}"))
            })
            .collect(),
        scalar => vec![scalar.to_string()],
    }
}

fn with_defaults(command: Command, defaults: &BTreeMap<String, Vec<&'static str>>) -> Command {
    let command = command.mut_args(|arg| match setting_name(&arg).and_then(|name| defaults.get(name)) {
        Some(values) => {
            let secret = arg.is_hide_env_values_set();
            let arg = arg.default_values(values);
            if secret { arg.hide_default_value(true) } else { arg }
        }
        None => arg,
    });
    command.mut_subcommands(|subcommand| with_defaults(subcommand, defaults))
}
