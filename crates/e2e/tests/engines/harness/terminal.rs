//! Runs a command with a terminal as one of its output streams.

use std::collections::BTreeMap;
use std::process::Command;

use serde_json::json;

use super::python;

const ON_A_TERMINAL: &str = r#"
import json, os, pty, subprocess, sys
terminal, far_end = pty.openpty()
streams = {"stdout": subprocess.DEVNULL, sys.argv[1]: far_end}
command = subprocess.Popen(**json.loads(sys.argv[2]), **streams)
os.close(far_end)
shown = b""
try:
    while part := os.read(terminal, 4096):
        shown += part
except OSError:
    pass
print(json.dumps([command.wait(), shown.decode()]))
"#;

/// `stream` is "stdout" or "stderr". Returns the exit status, and what the terminal received.
pub fn on_a_terminal(command: &Command, stream: &str) -> (i32, String) {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    let environment: BTreeMap<_, _> = (command.get_envs())
        .filter_map(|(name, value)| Some((name.to_str()?, value?.to_str()?)))
        .collect();
    let settings = json!({
        "args": Vec::from_iter(words.map(|word| word.to_str().unwrap())),
        "cwd": command.get_current_dir(),
        "env": environment,
    });
    serde_json::from_value(python(ON_A_TERMINAL, &[stream, &settings.to_string()])).unwrap()
}
