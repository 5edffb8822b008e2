//! A root module in a temporary folder, with a plan that creates `aws_vpc.it` and `aws_subnet.it`.

use std::fs;
use std::path::PathBuf;

use eksward_terraform::{ParsedPlan, Value};
use serde_json::{Value as Json, json};
use tempfile::TempDir;

use crate::after;

pub struct Folder(TempDir);

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        files
            .iter()
            .for_each(|(name, text)| folder.write(name, text));
        folder
    }

    /// It is one level down, so that a test can put a file outside it.
    pub fn root(&self) -> PathBuf {
        self.0.path().join("root")
    }

    pub fn write(&self, name: &str, text: &str) {
        let path: PathBuf = self.root().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    pub fn load(&self, more_changes: &[Json], workspace: Option<&str>) -> ParsedPlan {
        let create = |type_name: &str, unknown: &str| {
            let change =
                json!({ "actions": ["create"], "after": {}, "after_unknown": { unknown: true } });
            json!({ "mode": "managed", "type": type_name, "name": "it", "change": change })
        };
        let changes = [
            &[create("aws_vpc", "id"), create("aws_subnet", "result")],
            more_changes,
        ]
        .concat();
        let plan: String =
            json!({ "format_version": "1.2", "resource_changes": changes }).to_string();
        eksward_terraform::load_with_modules(plan.as_bytes(), Some(&self.root()), workspace)
            .map(|(plan, _)| plan)
            .unwrap()
    }

    pub fn evaluate(&self, expression: &str, workspace: Option<&str>) -> Value {
        self.write(
            "main.tf",
            &format!("resource \"aws_vpc\" \"it\" {{}}\nresource \"aws_subnet\" \"it\" {{\nresult = {expression}\n}}\n"),
        );
        after(&self.load(&[], workspace), "aws_subnet.it")
            .get("result")
            .clone()
    }
}
