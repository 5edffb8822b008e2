//! The action under actionlint, and its script with a stand-in for GitHub's `gh`.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use testkit::{MustReplace, Output, assert_says, finish, isolated};

use super::{EXAMPLE, cluster_without_a_way_to_aws, recipe};
use crate::harness::{Aws, Engine, Workspace, binary, repository, tool};

/// Lists the comment that it was last sent as number 7, and logs how each was sent.
const GH: &str = r#"#!/bin/bash
[[ -z ${IS_READ_ONLY:-} ]] || exit 1
if [[ $2 == --paginate ]]; then
  [[ -f sent.md && $5 == *"$(head -n 1 sent.md)"* ]] && echo 7
  exit 0
fi
body=${*: -1}
cp "${body#body=@}" sent.md
echo "${*:3:$#-4}" >> gh.log
"#;

fn lint(workflow: &str) -> Output {
    let folder = tempfile::tempdir().unwrap();
    for name in [".git", ".github/workflows"] {
        std::fs::create_dir_all(folder.path().join(name)).unwrap();
    }
    symlink(repository().join("action"), folder.path().join("action")).unwrap();
    let workflow = workflow.must_replace("OWNER/eksward/action@REF", "./action");
    std::fs::write(folder.path().join(".github/workflows/plan.yml"), workflow).unwrap();
    finish(
        isolated(tool("EKSWARD_ACTIONLINT"), &[]).current_dir(folder.path()),
        b"",
    )
}

#[test]
fn the_workflow_and_the_action_pass_actionlint() {
    let workflow = recipe("GitHub Actions");
    assert_eq!(lint(workflow).exits(0).text, "");
    // This shows that actionlint reads the action.
    lint(&workflow.must_replace("only-new:", "only-old:"))
        .exits(1)
        .says("\"only-new\"");
}

fn run_script(workspace: &Workspace, more: &[(&str, &str)]) -> Output {
    let script = repository().join("action/check.sh");
    let here = workspace.path("");
    let folders = [
        &here,
        Path::new(binary()).parent().unwrap(),
        Path::new("/usr/bin"),
        Path::new("/bin"),
    ];
    let mut bash = isolated("/bin/bash", &[script.to_str().unwrap()]);
    bash.current_dir(&here)
        .env("PATH", std::env::join_paths(folders).unwrap())
        .env("RUNNER_TEMP", &here)
        .envs([
            ("PLAN", "my plan\n"),
            ("SOURCE", "."),
            ("FAIL_ON", "error"),
            ("ONLY_NEW", "true"),
            ("COMMENT", "true"),
            ("PULL_REQUEST", "12"),
            ("GITHUB_REPOSITORY", "team/live"),
            ("GITHUB_STEP_SUMMARY", "summary.md"),
            ("GITHUB_OUTPUT", "outputs"),
        ])
        .envs(more.iter().copied());
    finish(&mut bash, b"")
}

#[test]
fn the_script_keeps_one_comment_and_ends_as_the_check_does() {
    let aws = Aws::sandbox();
    let workspace = Workspace::new(Engine::OpenTofu, &aws, &cluster_without_a_way_to_aws());
    workspace.write_file("gh", GH);
    std::fs::set_permissions(workspace.path("gh"), PermissionsExt::from_mode(0o755)).unwrap();
    let read = |name: &str| std::fs::read_to_string(workspace.path(name)).unwrap();
    let plan = || workspace.run(&["plan", "-out", "my plan"]);

    run_script(&workspace, &[]).exits(2);
    assert_says(&read("sent.md"), "could not run");

    plan().exits(0);
    run_script(&workspace, &[])
        .exits(1)
        .says("error[nodes-to-aws]");
    assert_says(&read("sent.md"), "eksward check: 1 error");
    assert_says(&read("summary.md"), "eksward check: 1 error");
    let outputs = read("outputs");
    assert_says(
        &read(outputs.trim().strip_prefix("sarif=").unwrap()),
        "nodes-to-aws",
    );
    run_script(&workspace, &[("IS_READ_ONLY", "1"), ("FAIL_ON", "never")])
        .exits(0)
        .says("could not comment");

    workspace.write(EXAMPLE).apply();
    workspace.write(&cluster_without_a_way_to_aws());
    plan().exits(1).says("would break a live cluster");
    run_script(&workspace, &[]).exits(2);
    let comment: String = read("sent.md");
    assert_says(&comment, "the plan has errors");
    assert_says(
        &comment,
        "### Where planning stopped\n\n- `eksward_security_group_rules.",
    );
    assert_says(&comment, "would close a path");
    assert_eq!(comment.matches("\n- ").count(), 1, "{comment}");

    let replaced = "--method PATCH repos/team/live/issues/comments/7\n";
    assert_eq!(
        read("gh.log"),
        format!("repos/team/live/issues/12/comments\n{replaced}{replaced}")
    );
}
