//! Installing eksward, starting its provider, and `eksward demo`.

use tempfile::TempDir;
use testkit::{finish, isolated};

use crate::harness::{Aws, Engine, Workspace, cluster, eksward, repository, tool};

under_both_engines!(
    install_puts_the_provider_where_the_engine_looks_by_default,
    the_demo_uses_only_its_own_sandbox,
    without_a_unix_socket_the_provider_serves_on_a_loopback_port
);

fn install_puts_the_provider_where_the_engine_looks_by_default(engine: Engine) {
    let aws = Aws::sandbox();
    let workspace = Workspace::new(engine, &aws, &cluster("", ""));
    workspace.write_file("cli.tfrc", "");
    std::fs::remove_dir_all(workspace.path(".terraform")).unwrap();
    std::fs::remove_file(workspace.path(".terraform.lock.hcl")).unwrap();
    // The second run installs over the first.
    for _ in 0..2 {
        finish(eksward(&["install"]).env("HOME", workspace.path("")), b"")
            .exits(0)
            .says(".terraform.d/plugins")
            .omits("filesystem_mirror");
    }
    workspace.run(&["init"]).exits(0);
    workspace.plans_a_change();
}

/// This is the only way on Windows.
fn without_a_unix_socket_the_provider_serves_on_a_loopback_port(engine: Engine) {
    let aws = Aws::sandbox();
    let mut workspace = Workspace::new(engine, &aws, &cluster("", ""));
    let too_deep = workspace.path(&"deep".repeat(30));
    std::fs::create_dir(&too_deep).unwrap();
    workspace
        .environment
        .push(("TMPDIR".into(), too_deep.to_str().unwrap().into()));
    workspace.run(&["apply", "-auto-approve"]).exits(0);
    workspace.run(&["plan", "-detailed-exitcode"]).exits(0);
}

#[test]
fn the_release_workflow_passes_actionlint() {
    let mut actionlint = isolated(
        tool("EKSWARD_ACTIONLINT"),
        &[".github/workflows/release.yml"],
    );
    let output = finish(actionlint.current_dir(repository()), b"");
    assert_eq!(output.exits(0).text, "");
}

fn the_demo_uses_only_its_own_sandbox(engine: Engine) {
    // Stands for the user's real account: every setting that could lead anywhere leads here.
    let (account, scratch) = (Aws::sandbox(), TempDir::new().unwrap());
    let settings = scratch.path().join("config");
    std::fs::write(
        &settings,
        format!("[default]\nendpoint_url = {}\n", account.url),
    )
    .unwrap();
    let mut demo = eksward(&["demo", "--engine", engine.path().to_str().unwrap()]);
    demo.envs(account.environment.iter().cloned())
        .env("AWS_CONFIG_FILE", &settings)
        .env("TMPDIR", scratch.path());
    for name in [
        "AWS_ENDPOINT_URL_EKS",
        "AWS_ENDPOINT_URL_EC2",
        "HTTP_PROXY",
        "HTTPS_PROXY",
        "ALL_PROXY",
    ] {
        demo.env(name, &account.url);
    }
    finish(demo.env("TF_CLI_ARGS", "-nonsense"), b"")
        .exits(0)
        .says(
            "out all traffic to 0.0.0.0/0 EKS's out all traffic to the group itself EKS's == After",
        )
        .says("in tcp 443 from group \"bastion\" the set's")
        .says("Did you mean \"security_groups\"?")
        .says("would break a live cluster")
        .says("error[nodes-to-aws]")
        .says("The plan cuts off cluster prod")
        .says("as it was at the start")
        .says("role/deployer (aws-auth line 17) has no access entry")
        .says("UpdateClusterConfig API role admin by entry administrator");
    assert_eq!(account.requests().len(), 0);
    assert_eq!(std::fs::read_dir(scratch.path()).unwrap().count(), 1);
}
