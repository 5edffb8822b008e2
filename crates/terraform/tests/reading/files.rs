//! The files that the source reads, and the workspace.

use std::fs;
use std::path::Path;

use eksward_terraform::{ParsedPlan, Value};

use crate::folder::Folder;
use crate::{after, fixture, id};

fn reason(folder: &Folder, expression: &str) -> String {
    folder
        .evaluate(expression, None)
        .unknown_reason()
        .unwrap_or_default()
}

#[test]
fn a_module_reads_the_files_in_its_own_folder() {
    let folder = Folder::with(&[
        ("calls.tf", "module \"shared\" { source = \"../shared\" }"),
        (
            "../shared/main.tf",
            "output \"text\" { value = templatefile(\"${path.module}/a.tftpl\", { name = \"b\" }) }",
        ),
        ("../shared/a.tftpl", "a${name}"),
    ]);
    assert_eq!(
        folder.evaluate("module.shared.text", None),
        Value::string("ab")
    );
}

#[test]
fn no_path_leads_outside_the_configuration() {
    let folder = Folder::with(&[("inside.txt", "a"), ("../outside/secret.txt", "hunter2")]);
    let absolute = folder
        .root()
        .join("../outside/secret.txt")
        .canonicalize()
        .unwrap();
    let mut paths: Vec<String> = vec![
        "../outside/secret.txt".into(),
        absolute.display().to_string(),
    ];
    #[cfg(unix)]
    for (link, target, path) in [
        ("link.txt", "../outside/secret.txt", "link.txt"),
        ("linked", "../outside", "linked/secret.txt"),
    ] {
        std::os::unix::fs::symlink(target, folder.root().join(link)).unwrap();
        paths.push(path.into());
        assert!(reason(&folder, r#"fileset(".", "**")"#).contains("outside"));
    }
    for path in paths {
        for call in [
            "file(@)",
            "filemd5(@)",
            "fileexists(@)",
            "templatefile(@, {})",
            "fileset(dirname(@), \"*\")",
        ] {
            let call: String = call.replace('@', &format!("{path:?}"));
            assert!(
                reason(&folder, &call).contains("outside the configuration"),
                "{call}"
            );
        }
    }
    assert_eq!(
        folder.evaluate(r#"file("../root/inside.txt")"#, None),
        Value::string("a")
    );
}

#[test]
fn a_file_that_is_not_at_hand_is_unknown_and_not_absent() {
    let folder = Folder::with(&[]);
    for expression in [
        r#"try(file("a"), "b")"#,
        r#"fileexists("a")"#,
        r#"fileset("a", "*")"#,
        r#"file(".")"#,
    ] {
        assert!(
            reason(&folder, expression).contains("--source"),
            "{expression}"
        );
    }
}

#[test]
fn large_files_and_endless_templates_stop_at_a_limit() {
    let folder = Folder::with(&[
        ("large.txt", &"a".repeat(1_000_001)),
        ("self.tftpl", r#"${templatefile("self.tftpl", {})}"#),
    ]);
    assert!(reason(&folder, r#"file("large.txt")"#).contains("limit of 1000000 bytes"));
    assert!(reason(&folder, r#"templatefile("self.tftpl", {})"#).contains("limit of 16 templates"));
}

#[test]
fn the_workspace_of_plan_json_is_the_one_given_or_selected() {
    let folder = Folder::with(&[]);
    assert!(reason(&folder, "terraform.workspace").ends_with("give it with --workspace"));
    folder.write(".terraform/environment", "selected");
    assert_eq!(
        folder.evaluate("terraform.workspace", None),
        Value::string("selected")
    );
    assert_eq!(
        folder.evaluate("tofu.workspace", Some("given")),
        Value::string("given")
    );
}

#[test]
fn a_saved_plan_knows_its_workspace_and_reads_files_only_beside_its_own_source() {
    for name in ["opentofu.tfplan", "terraform.tfplan"] {
        let tags = |source: &Path| -> Value {
            let bytes: Vec<u8> = fs::read(fixture("syntax").join(name)).unwrap();
            let plan: ParsedPlan =
                eksward_terraform::load_with_modules(&bytes, Some(source), Some("other"))
                    .unwrap()
                    .0;
            after(&plan, "aws_security_group.tagged")
                .get("tags")
                .clone()
        };
        let at_hand: Value = tags(&fixture("syntax"));
        assert_eq!(at_hand.get("prod"), &id("aws_vpc.main"));
        assert_eq!(at_hand.get("templated"), &id("aws_vpc.main"));

        let other = Folder::with(&[("main.tf", ""), ("id.tftpl", "${id}")]);
        assert!(matches!(
            tags(&other.root()).get("templated"),
            Value::Unknown(_)
        ));
    }
}
