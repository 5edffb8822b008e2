//! Pastes the remedies of a report, plans again, and expects their findings to be gone and no error to come.

mod eksward_provider;
mod hashicorp_provider;
mod locations;
mod paste;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use tempfile::TempDir;

use crate::harness::Workspace;

/// The copy of aws-auth that `check` is given, if a test writes it.
const AWS_AUTH: &str = "aws-auth.json";

/// Plans the workspace's configuration, and returns the findings.
fn findings(workspace: &Workspace) -> Vec<Value> {
    workspace.run(&["plan", "-out=saved"]).exits(0);
    let mut arguments: Vec<&str> = vec!["check", "saved", "--format", "json"];
    if workspace.path(AWS_AUTH).exists() {
        arguments.extend(["--aws-auth", AWS_AUTH]);
    }
    workspace.eksward(&arguments).list("findings")
}

fn remedy(finding: &Value) -> &str {
    finding["remedy"].as_str().unwrap()
}

/// Each remedy goes into the file that its finding points at. `expected` are the ids of the findings that
/// have configuration to paste. Returns the first report's findings.
#[track_caller]
fn assert_remedies_work(workspace: &Workspace, expected: &[&str]) -> Vec<Value> {
    let before: Vec<Value> = findings(workspace);
    let has_code = |finding: &&Value| {
        remedy(finding).contains("\n\n") && !remedy(finding).contains("\n\neksward ")
    };
    let mut files: BTreeMap<&str, String> = BTreeMap::new();
    let mut pasted: BTreeSet<&str> = BTreeSet::new();
    for finding in before.iter().filter(has_code) {
        let name: &str = finding["file"].as_str().unwrap();
        assert!(!name.contains(".terraform"), "{finding:#}");
        let read = || std::fs::read_to_string(workspace.path(name)).unwrap();
        let text: &mut String = files.entry(name).or_insert_with(read);
        *text = paste::paste(text, remedy(finding));
        pasted.insert(finding["id"].as_str().unwrap());
    }
    assert_eq!(Vec::from_iter(pasted.clone()), expected, "{before:#?}");

    files
        .iter()
        .for_each(|(name, text)| workspace.write_file(name, text));
    let config: String = files.into_values().collect();
    for finding in findings(workspace) {
        let is_gone: bool = !pasted.contains(finding["id"].as_str().unwrap());
        assert!(
            is_gone && finding["severity"] != "error",
            "{finding:#}\nis left in\n{config}"
        );
    }
    before
}

/// A module that `init` installs, as it does one that the user did not write.
fn published_module(text: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("main.tf"), text).unwrap();
    folder
}
