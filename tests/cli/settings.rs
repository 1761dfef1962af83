//! Flags, variables and the config file, and how commands treat their pipes.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use tempfile::TempDir;

use crate::{Run, evenkeel, support};

fn config_file(text: &str) -> (TempDir, String) {
    let home = tempfile::tempdir().unwrap();
    let path = home.path().join("evenkeel.toml");
    std::fs::write(&path, text).unwrap();
    (home, path.display().to_string())
}

#[test]
fn a_flag_beats_a_variable_which_beats_the_file() {
    let (home, file) = config_file("[use]\nen.toxicity = 'from/file'\nru.toxicity = 'from/file-too'");
    let listed = |variable: Option<&str>, args: &[&str]| {
        let mut command = support::isolated_binary(home.path());
        command.envs(variable.map(|choice| ("EVENKEEL_USE", choice))).args(args);
        Run::of(&mut command, "").ok()
    };
    for args in [["--config", &file, "models", "list"], ["models", "list", "--config", &file]] {
        assert!(listed(None, &args).contains("from/file-too"));
        let by_variable = listed(Some("en.toxicity=from/variable"), &args);
        assert!(by_variable.contains("from/variable") && !by_variable.contains("from/file"));
        let by_flag =
            listed(Some("en.toxicity=from/variable"), &[&args[..], &["--use", "en.toxicity=from/flag"]].concat());
        assert!(by_flag.contains("from/flag") && !by_flag.contains("from/variable"));
    }
}

#[test]
fn one_file_holds_the_servers_settings_the_commands_and_the_policies() {
    let (_home, file) = config_file(
        "enable = ['toxicity', 'bias']\nmax_texts = 8\ndrain-timeout = '5s'\noffline = true\nthreshold = 0.6\n\
         [policies.garden]\nblock = ['hello']",
    );
    let toxic = |flags: &[&str]| {
        evenkeel(&[&["toxicity", "--json", "--config", &file], flags].concat(), "hello\n").json()[0]["toxic"].clone()
    };
    assert_eq!((toxic(&[]), toxic(&["--policy", "garden"])), (false.into(), true.into()));
}

#[test]
fn a_mistake_in_the_file_is_named_and_no_key_is_shown() {
    for (text, message) in [
        ("lisen = '127.0.0.1:1'", "`lisen` is not a setting"),
        ("max_texts = 'many'", "`max_texts` has a wrong value: invalid digit"),
        ("device = 'tpu'", "`device` has a wrong value: use one of auto, cpu, cuda"),
        ("offline = 'perhaps'", "`offline` has a wrong value: use one of true, false"),
        ("threads = [1, 2]", "`threads` takes one value"),
        ("max_texts = 1\nmax-texts = 2", "is given twice"),
        ("[policies.kids]\nblok = []", "policies.kids.blok: unknown field"),
        ("\napi_key = hush", "line 2: not valid TOML"),
    ] {
        let (_home, file) = config_file(text);
        let error = evenkeel(&["toxicity", "--config", &file], "").failure();
        assert!(error.contains(&file) && error.contains(message) && !error.contains("hush"), "{error}");
    }
}

#[test]
fn help_shows_no_secret() {
    let (home, file) = config_file("api_key = ['hush']\ndatabase = 'postgres://user:hush@db/keel'");
    let mut command = support::isolated_binary(home.path());
    command.env("EVENKEEL_CONFIG", file).env("EVENKEEL_API_KEY", "hush").args(["serve", "--help"]);
    assert!(!Run::of(&mut command, "").ok().contains("hush"));
}

#[test]
fn every_setting_is_in_the_manual() {
    let help = evenkeel(&["serve", "--help"], "").ok();
    let variables: Vec<_> =
        help.split("EVENKEEL_").skip(1).filter_map(|rest| rest.split(['=', ']', ' ']).next()).collect();
    assert!(variables.len() > 20, "{help}");
    for flag in variables.iter().map(|variable| format!("`--{}", variable.to_lowercase().replace('_', "-"))) {
        assert!(include_str!("../../docs/configuration.md").contains(&flag), "{flag}` is not in docs/configuration.md");
    }
}

#[test]
fn a_live_pipe_gets_each_answer_at_once_and_a_closed_one_ends_the_command_quietly() {
    let home = tempfile::tempdir().unwrap();
    let mut command = support::isolated_binary(home.path());
    command.args(support::models::with_tiny_models(home.path(), &["toxicity", "--json"]));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    writeln!(input, "you idiot").unwrap();
    assert!(output.next().unwrap().unwrap().contains(r#""toxic":true"#));

    drop(output);
    writeln!(input, "hello").unwrap();
    drop(input);
    let end = child.wait_with_output().unwrap();
    assert!(end.status.success() && !String::from_utf8_lossy(&end.stderr).contains("error"), "{end:?}");
}
