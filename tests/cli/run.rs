//! Running a command to its end.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::support;

/// Runs the binary offline with this standard input. Each role has a tiny model unless `args` give it another.
pub fn evenkeel(args: &[&str], input: &str) -> Run {
    let home = tempfile::tempdir().unwrap();
    Run::of(support::isolated_binary(home.path()).args(support::models::with_tiny_models(home.path(), args)), input)
}

#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command, input: &str) -> Self {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            // A command that fails early reads none of it.
            scope.spawn(move || stdin.write_all(input.as_bytes()).ok());
            child.wait_with_output().unwrap()
        });
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    /// Asserts success, and gives standard output.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, Some(0), "{}", self.stderr);
        self.stdout
    }

    /// Asserts success, and gives each JSON value of standard output.
    #[track_caller]
    pub fn json(self) -> Vec<Value> {
        serde_json::Deserializer::from_str(&self.ok()).into_iter().collect::<Result<_, _>>().unwrap()
    }

    /// Asserts a failure that is no panic, and gives standard error.
    #[track_caller]
    pub fn failure(self) -> String {
        assert!(matches!(self.code, Some(1 | 2)), "{self:?}");
        self.stderr
    }
}
