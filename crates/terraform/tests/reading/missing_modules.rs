//! Modules whose source is not there.

use std::collections::BTreeSet;
use std::fs;

use eksward_terraform::{NoteKind, ParsedPlan, Value};
use serde_json::{Value as Json, json};

use crate::example::{OFFICE, TEMPLATE, edited_source, peer};
use crate::{after, id, load_fixture, note_kinds};

/// A plan of two modules from a registry, each with ten instances. `.terraform/modules` gets
/// `modules.json` if `has_manifest`, and these empty folders.
fn load_uninstalled(has_manifest: bool, empty_folders: &[&str]) -> ParsedPlan {
    let root = tempfile::tempdir().unwrap();
    let (mut source, mut changes, mut installed) = (String::new(), Vec::<Json>::new(), Vec::new());
    for name in ["eks", "vpc"] {
        source +=
            &format!("module {name:?} {{\n source = \"example/{name}/aws\"\n count = 10\n}}\n");
        installed.push(json!({ "Key": name, "Dir": format!(".terraform/modules/{name}") }));
        changes.extend((0..10).map(|index| json!({
            "module_address": format!("module.{name}[{index}]"),
            "mode": "managed", "type": "aws_security_group", "name": "this",
            "change": { "actions": ["create"], "after": {}, "after_unknown": { "vpc_id": true } },
        })));
    }
    fs::write(root.path().join("main.tf"), source).unwrap();
    let modules = root.path().join(".terraform/modules");
    if has_manifest {
        fs::create_dir_all(&modules).unwrap();
        fs::write(
            modules.join("modules.json"),
            json!({ "Modules": installed }).to_string(),
        )
        .unwrap();
    }
    for folder in empty_folders {
        fs::create_dir_all(modules.join(folder)).unwrap();
    }
    let plan = json!({ "format_version": "1.2", "resource_changes": changes });
    eksward_terraform::load(plan.to_string().as_bytes(), Some(root.path())).unwrap()
}

#[test]
fn modules_that_are_not_installed_are_said_once_with_the_command() {
    for plan in [
        load_uninstalled(false, &[]),
        load_uninstalled(true, &[]),
        load_uninstalled(true, &["eks"]),
    ] {
        assert_eq!(note_kinds(&plan), [NoteKind::MissingModule]);
        assert_eq!(
            plan.notes[0].message,
            "module.eks, module.vpc are not installed, so values that depend on them are unknown. \
             Run `terraform init` or `tofu init` in the root module's folder."
        );
        let reasons: BTreeSet<Option<String>> = plan
            .instances
            .iter()
            .map(|instance| instance.after.as_ref()?.get("vpc_id").unknown_reason())
            .collect();
        assert_eq!(reasons, [Some("a module is not installed".into())].into());
    }
}

#[test]
fn a_missing_folder_is_named_and_makes_only_its_own_values_unknown() {
    let source = edited_source("./pool", "./gone");
    let plan = load_fixture("opentofu.json", Some(source.path()));
    assert_eq!(note_kinds(&plan), [NoteKind::MissingModule]);
    assert_eq!(
        plan.notes[0].message,
        "The folder network/gone does not exist, so values that depend on module.network.module.pool are unknown. \
         Restore the folder, then run `terraform init` or `tofu init` in the root module's folder."
    );
    assert_eq!(peer(&plan, "metrics"), &id(OFFICE));
    assert_eq!(
        after(&plan, TEMPLATE).get("vpc_security_group_ids"),
        &Value::unknown("a module is not installed")
    );
}

#[test]
fn the_cause_of_an_unreadable_module_is_only_in_its_note() {
    let source = edited_source(r#"variable "groups" {"#, r#"variable "groups" {{"#);
    let plan = load_fixture("opentofu.json", Some(source.path()));
    assert_eq!(note_kinds(&plan), [NoteKind::MissingModule]);
    assert!(
        plan.notes[0]
            .message
            .contains("network/pool/main.tf, line 1")
    );
    assert_eq!(
        after(&plan, TEMPLATE).get("vpc_security_group_ids"),
        &Value::unknown("a module's source was not read")
    );
}
