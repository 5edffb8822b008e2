//! The provider's lines in the engine's log, and a command's progress on a terminal.

use serde_json::json;

use crate::harness::{Aws, Engine, Workspace, cluster, on_a_terminal};

under_both_engines!(the_engine_logs_calls_retries_waits_and_guards_at_their_levels);

/// The lines that came from eksward, as the engine wrote them.
fn provider_lines(workspace: &Workspace) -> Vec<String> {
    let log: String = std::fs::read_to_string(workspace.path("engine.log")).unwrap();
    log.lines()
        .filter(|line| line.contains("@module=eksward"))
        .map(str::to_owned)
        .collect()
}

#[track_caller]
fn assert_has_line(lines: &[String], fragments: &[&str]) {
    assert!(
        lines
            .iter()
            .any(|line| fragments.iter().all(|fragment| line.contains(fragment))),
        "no line has {fragments:?}:\n{}",
        lines.join("\n")
    );
}

fn the_engine_logs_calls_retries_waits_and_guards_at_their_levels(engine: Engine) {
    let aws = Aws::sandbox();
    aws.control("settings", json!({"operation_millis": 2000}));
    let mut workspace = Workspace::new(engine, &aws, &cluster("", ""));
    workspace
        .environment
        .push(("TF_LOG".into(), "debug".into()));
    aws.fault(
        "CreateCluster",
        1,
        429,
        "ThrottlingException",
        "Rate exceeded",
    );
    workspace.apply();
    let lines = provider_lines(&workspace);
    let about = [
        "tf_resource_type=eksward_cluster",
        "name=main",
        "operation=apply",
    ];
    for fragments in [
        [
            "[DEBUG]",
            "AWS answered",
            "action=eks:CreateCluster",
            "status=429",
            "request_id=",
        ],
        [
            "[INFO]",
            "Retrying",
            "ThrottlingException: Rate exceeded",
            "(request id ",
            "pause=",
        ],
        [
            "[INFO]",
            "Waiting",
            "waiting_for=",
            "the cluster to become ACTIVE",
            "at_most=",
        ],
    ] {
        assert_has_line(&lines, &[&fragments[..], &about].concat());
    }

    workspace
        .environment
        .push(("TF_LOG_PROVIDER".into(), "info".into()));
    aws.fault(
        "DescribeCluster",
        1,
        429,
        "ThrottlingException",
        "Rate exceeded",
    );
    workspace.plans_nothing();
    let lines = provider_lines(&workspace);
    assert_has_line(&lines, &["[INFO]", "Retrying", "operation=read"]);
    assert!(!lines.concat().contains("AWS answered"));

    workspace
        .write(&cluster("endpoint_private_access = true", ""))
        .plans_a_change();
    assert_has_line(
        &provider_lines(&workspace),
        &["[INFO]", "guard allows the change", "operation=plan"],
    );
}

#[test]
fn a_command_that_waits_shows_for_what_on_a_terminal_and_erases_it() {
    let aws = Aws::with_cluster_in("API", true);
    aws.control(
        "faults",
        json!({"operation": "DescribeCluster", "delay_millis": 4000}),
    );
    let (status, shown) = on_a_terminal(&aws.eksward(&["access", "--cluster", "main"]), "stderr");
    assert_eq!(status, 0);
    assert!(
        shown.contains(&format!("Waiting for {} (2 s)", aws.url)),
        "{shown:?}"
    );
    assert!(
        shown.ends_with("  \r") && !shown.contains('\n'),
        "{shown:?}"
    );
}
