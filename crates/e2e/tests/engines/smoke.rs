//! `eksward smoke-test`, on the sandbox in front of moto.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;
use testkit::MustReplace;

use crate::harness::{Aws, Engine, Moto, Output, Workspace, binary, start_moto, tool, wait_until};

/// Runs a command whose standard input is a terminal, on which the first argument has been typed.
const AT_A_TERMINAL: &str = "import os, subprocess, sys
keyboard, terminal = os.openpty()
os.write(keyboard, sys.argv[1].encode())
sys.exit(subprocess.call(sys.argv[2:], stdin=terminal))";

/// An AWS account, and the machine on which its owner runs the smoke test.
struct Owner {
    aws: Aws,
    engine: Engine,
    /// The owner's home folder. Its CLI configuration names a mirror that has hashicorp/aws.
    home: Workspace,
    folder: TempDir,
}

impl Owner {
    fn new(engine: Engine, aws: Aws) -> Self {
        Self {
            home: Workspace::new(engine, &aws, ""),
            aws,
            engine,
            folder: TempDir::new().unwrap(),
        }
    }

    fn smoke_test(&self, typed: Option<&str>, arguments: &[&str]) -> Command {
        let mut command = Command::new(if typed.is_some() {
            tool("EKSWARD_MOTO").with_file_name("python")
        } else {
            binary().into()
        });
        command.args(
            typed
                .into_iter()
                .flat_map(|typed| ["-c", AT_A_TERMINAL, typed, binary()]),
        );
        command
            .args(["smoke-test", "--engine"])
            .arg(self.engine.path())
            .args(arguments);
        command
            .current_dir(self.folder.path())
            .env_clear()
            .envs(self.aws.environment.iter().cloned());
        command
            .env("HOME", self.home.path(""))
            .env("TF_CLI_CONFIG_FILE", self.home.path("cli.tfrc"));
        // The owner set these for other work, and the smoke test must ignore them.
        command.envs([("TF_CLI_ARGS", "-nonsense"), ("TF_WORKSPACE", "prod")]);
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .process_group(0);
        command
    }

    fn run(&self, typed: Option<&str>, arguments: &[&str]) -> Output {
        Output::of(self.smoke_test(typed, arguments).output().unwrap())
    }

    fn folders(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.folder.path()).unwrap();
        entries
            .map(|entry| entry.unwrap().path().display().to_string())
            .collect()
    }

    #[track_caller]
    fn assert_nothing_is_left(&self) {
        assert!(self.aws.has_seen("CreateVpc"));
        assert_eq!(self.aws.all("clusters").len(), 0);
        for action in [
            "DescribeVpcs",
            "DescribeSubnets",
            "DescribeSecurityGroups",
            "DescribeInternetGateways",
        ] {
            let reply = self.aws.ec2(action, "");
            assert!(
                !reply.contains("eksward-smoke") && !reply.contains("10.213."),
                "{reply}"
            );
        }
        assert!(
            !self
                .aws
                .query("iam", "ListRoles", "")
                .contains("eksward-smoke")
        );
        assert_eq!(self.folders(), [""; 0]);
    }
}

#[test]
fn a_full_run_keeps_every_promise_and_leaves_nothing() {
    let moto = start_moto(&[Moto::MANAGED_POLICIES]);
    let owner = Owner::new(Engine::OpenTofu, Aws::sandbox_before(&moto));
    // The sandbox treats every caller as this role.
    owner.aws.query(
        "iam",
        "CreateRole",
        "RoleName=admin&AssumeRolePolicyDocument={}",
    );
    let output = owner.run(Some("yes\n"), &[]).exits(0);
    output
        .says("Every promise was kept.")
        .says("kept The change is refused")
        .says("kept A second plan is empty.");
    output
        .says("confirmed An update of an access entry resets")
        .says("unchecked eksward's token lets the cluster's creator read aws-auth");
    for assumption in [
        "A tag on a rule shows in every read after 5 seconds.",
        "A tag on an access entry shows in every read after 5 seconds.",
        "Writing a tag of a rule again replaces its value.",
        "Writing a tag of an access entry again replaces its value.",
        "A tag of a rule can be given an empty value.",
        "A tag of an access entry can be given an empty value.",
        "A tag of a rule can be removed.",
        "A tag of an access entry can be removed.",
        "EKS accepts an entry for a role of another account",
        "A reply of EKS carries a request id.",
        "An error of EKS carries a request id.",
        "An error of EC2 carries a request id.",
        "AWS manages the control plane's egress",
    ] {
        output.says(&format!("confirmed {assumption}"));
    }
    let modes = owner.aws.get("/_sandbox/requests");
    let modes = modes
        .as_array()
        .unwrap()
        .iter()
        .filter(|it| it["operation"] == "UpdateClusterConfig" && it["status"] == 200);
    let modes: Vec<_> = modes
        .map(|it| &it["params"]["accessConfig"]["authenticationMode"])
        .collect();
    assert_eq!(modes, ["API_AND_CONFIG_MAP", "API"]);
    owner.assert_nothing_is_left();
    // moto adds the other rule, so this shows that an experiment can come out either way.
    output.says("DIFFERS A call with one duplicate rule");
}

#[test]
fn nothing_is_created_without_a_yes() {
    let owner = Owner::new(Engine::OpenTofu, Aws::sandbox());
    for typed in ["no\n", "\n", "\x04"] {
        let output = owner.run(Some(typed), &[]).exits(1);
        output
            .says("Account 111122223333 Region us-east-1")
            .says("US dollars")
            .says("minutes")
            .says("Nothing was created.");
    }
    owner.run(None, &[]).exits(2).says("give --yes");
    owner
        .run(None, &["--clean-up", "."])
        .exits(2)
        .says("is not a smoke test's folder");
    let without_providers = owner.home.path("empty.tfrc");
    let mirror = format!(
        "provider_installation {{\n filesystem_mirror {{\n path = {:?}\n }}\n}}\n",
        owner.folder.path()
    );
    std::fs::write(&without_providers, mirror).unwrap();
    let output = owner
        .smoke_test(None, &["--yes"])
        .env("TF_CLI_CONFIG_FILE", without_providers)
        .output()
        .unwrap();
    Output::of(output)
        .exits(2)
        .says("nothing was created: cannot install hashicorp/aws");
    assert_eq!(owner.aws.writes(), [""; 0]);
    assert_eq!(owner.folders(), [""; 0]);
}

/// These cases are one test because they share moto, which is slow to start.
#[test]
fn a_run_that_ends_early_cleans_up() {
    let moto = start_moto(&[Moto::MANAGED_POLICIES]);
    a_failure_half_way_leaves_nothing(&Owner::new(Engine::Terraform, Aws::sandbox_before(&moto)));
    after_ctrl_c_a_failed_clean_up_says_how_to_finish(&Owner::new(
        Engine::OpenTofu,
        Aws::sandbox_before(&moto),
    ));
}

fn a_failure_half_way_leaves_nothing(owner: &Owner) {
    let failure = json!({"operation": "CreateNodegroup", "code": "AsgInstanceLaunchFailures", "message": "no capacity"});
    owner.aws.control("fail-next", failure);
    owner
        .run(None, &["--yes"])
        .exits(1)
        .says("FAILED")
        .says("no capacity")
        .says("Nothing is left in AWS");
    owner.assert_nothing_is_left();
}

fn after_ctrl_c_a_failed_clean_up_says_how_to_finish(owner: &Owner) {
    let aws = &owner.aws;
    aws.fault(
        "DeleteCluster",
        u32::MAX,
        403,
        "AccessDeniedException",
        "not today",
    );
    // The cluster never becomes active, so Ctrl-C always comes during its creation.
    aws.control("settings", json!({"operation_millis": 3_600_000}));
    let running = owner.smoke_test(None, &["--yes"]).spawn().unwrap();
    wait_until("the cluster is asked for", || aws.has_seen("CreateCluster"));
    let output = owner.home.interrupt(running).exits(2);
    let [kept] = &owner.folders()[..] else {
        panic!("{}", output.text)
    };
    output
        .says("Stopping.")
        .says("not today")
        .says(&format!("--clean-up '{kept}'"))
        .omits("Nothing is left");

    aws.control("settings", json!({"operation_millis": 150}));
    aws.control("finish", json!({}));
    wait_until("the cluster is active", || {
        aws.cluster()["status"] == "ACTIVE"
    });
    let edit_state = |change: &dyn Fn(&mut Value)| {
        let path = format!("{kept}/terraform.tfstate");
        let mut state: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        change(
            state["resources"]
                .as_array_mut()
                .unwrap()
                .iter_mut()
                .find(|it| it["type"] == "eksward_cluster")
                .unwrap(),
        );
        std::fs::write(path, state.to_string()).unwrap();
    };
    // A tainted cluster must not stop the clean-up, which goes on to ask EKS to delete it.
    edit_state(&|cluster| cluster["instances"][0]["status"] = json!("tainted"));
    owner
        .run(None, &["--clean-up", kept])
        .exits(2)
        .says("not today");

    // As if the engine had been killed before it recorded the cluster or its nodes.
    edit_state(&|cluster| cluster["instances"] = json!([]));
    let cluster = aws.cluster();
    let role = cluster["roleArn"]
        .as_str()
        .unwrap()
        .must_replace("-cluster", "-nodes");
    aws.create_nodes(
        json!({"nodegroupName": "one", "nodeRole": role, "subnets": cluster["resourcesVpcConfig"]["subnetIds"]}),
    );
    aws.clear_faults();
    let output = owner.run(None, &["--clean-up", kept]).exits(0);
    output
        .says("lacks the node group")
        .says("lacks the cluster")
        .says("Nothing is left in AWS");
    owner.assert_nothing_is_left();
}
