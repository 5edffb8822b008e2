//! The one-way move off aws-auth: `examples/access-migration`.

use serde_json::{Value, json};
use testkit::{MustReplace, finish};

use crate::harness::kubernetes::Kubernetes;
use crate::harness::{
    Aws, Engine, Output, Workspace, access_set, admin_entry, cluster, entry, role, wait_until,
};

const EXAMPLE: &str = include_str!("../../../../examples/access-migration/main.tf");
pub const AWS_AUTH: &str = include_str!("../../../../examples/access-migration/aws-auth.yaml");
const ADDRESS: &str = "eksward_cluster_access.legacy";

under_both_engines!(
    one_apply_with_every_entry_in_place_before_the_last_step,
    a_failed_or_lost_write_costs_nobody_access,
    an_interrupt_or_an_outage_after_any_write_is_finished_by_the_next_apply,
    the_guard_refuses_each_kind_of_loss,
    the_last_step_waits_for_the_entries_that_eks_makes,
    what_migrate_writes_applies_as_it_is,
    the_creator_is_never_demoted_or_deleted_unasked,
    the_last_step_does_not_make_a_half_made_entry_final,
);

/// A CONFIG_MAP cluster with the example's aws-auth, a managed node group and a Fargate profile.
pub fn legacy_cluster() -> Aws {
    let aws = Aws::sandbox();
    aws.control("settings", json!({"operation_millis": 1}));
    aws.create_cluster(json!({"name": "legacy"}));
    aws.create_nodes(json!({}));
    aws.create_fargate_profile();
    tell_aws_auth(&aws);
    aws.requests();
    aws
}

fn tell_aws_auth(aws: &Aws) {
    let mappings = json!([
        {"arn": role("karpenter"), "username": "system:node:{{EC2PrivateDNSName}}", "groups": ["system:bootstrappers", "system:nodes"]},
        {"arn": role("admin"), "username": "admin", "groups": ["system:masters"]},
        {"arn": role("platform"), "username": "platform", "groups": ["system:masters"]},
        {"arn": role("deployer"), "username": "deployer", "groups": ["deployers"]},
    ]);
    aws.control(
        "aws-auth",
        json!({"cluster": aws.cluster()["name"], "mappings": mappings}),
    );
}

fn example(engine: Engine, aws: &Aws) -> Workspace {
    let workspace = Workspace::new(engine, aws, EXAMPLE);
    workspace.write_file("aws-auth.yaml", AWS_AUTH);
    workspace
}

/// For each change of access since the start, the principals that have less than they started with.
fn shortfalls(aws: &Aws) -> Vec<(Value, Vec<String>)> {
    let history = aws.access_history();
    let start = history
        .iter()
        .rposition(|moment| moment["after"] == "aws-auth")
        .unwrap();
    let before = history[start]["access"].as_object().unwrap();
    assert_eq!(before.len(), 6);
    let keeps = |had: &Value, has: &Value| match had["admin"] == true {
        true => has["admin"] == true,
        false => has["username"] == had["username"] && has["groups"] == had["groups"],
    };
    let at = |moment: &Value| {
        let losers = before
            .iter()
            .filter(|(arn, had)| !keeps(had, &moment["access"][arn]));
        (
            moment["after"].clone(),
            losers.map(|(arn, _)| arn.clone()).collect(),
        )
    };
    history[start..].iter().map(at).collect()
}

/// Asserts that nobody lost access, except between the creation of their access entry and the
/// association of its policy. EKS makes that gap unavoidable, and only one principal may be in it
/// at a time.
fn assert_only_the_known_gap(aws: &Aws) {
    for (after, losers) in shortfalls(aws) {
        assert!(
            losers.is_empty() || (after == "CreateAccessEntry" && losers == [role("platform")]),
            "after {after}: {losers:?}"
        );
    }
}

pub fn assert_nobody_is_out(aws: &Aws) {
    assert_only_the_known_gap(aws);
    assert_eq!(shortfalls(aws).pop().unwrap().1, [""; 0]);
}

fn assert_migrated(aws: &Aws) {
    assert_nobody_is_out(aws);
    assert_eq!(aws.mode(), "API");
    assert_eq!(
        aws.entry_names(),
        [
            "admin",
            "deployer",
            "fargate",
            "karpenter",
            "nodes",
            "platform"
        ]
    );
    assert_eq!(
        (
            aws.access_of("admin")["username"].clone(),
            aws.access_of("platform")["username"].clone()
        ),
        (json!("admin"), json!("platform"))
    );
}

const WRITES: [&str; 8] = [
    "UpdateClusterConfig",
    "UpdateAccessEntry",
    "TagResource",
    "CreateAccessEntry",
    "CreateAccessEntry",
    "CreateAccessEntry",
    "AssociateAccessPolicy",
    "UpdateClusterConfig",
];

fn one_apply_with_every_entry_in_place_before_the_last_step(engine: Engine) {
    let aws = legacy_cluster();
    let workspace = example(engine, &aws);
    let before = aws.get("/_sandbox/state");
    workspace
        .run(&["apply", "-auto-approve", "-var", "forget_deployer=true"])
        .exits(1)
        .says(&format!(
            "{} (aws-auth line 17) has no access entry",
            role("deployer")
        ));
    assert_eq!(
        (aws.writes().len(), aws.get("/_sandbox/state")),
        (0, before)
    );

    workspace
        .converges()
        .says("from CONFIG_MAP to API_AND_CONFIG_MAP and then to API")
        .says("node group \"workers\"");
    // The last writes put the new set's id on its four entries.
    assert_eq!(aws.writes(), [&WRITES[..], &["TagResource"; 4]].concat());
    assert_migrated(&aws);

    workspace
        .write(&EXAMPLE.must_replace("mode = \"API\"", "mode = \"API_AND_CONFIG_MAP\""))
        .is_refused(&aws)
        .says("cannot change a cluster back");
    workspace
        .write(EXAMPLE)
        .destroy()
        .says(&format!("{}: the last administrator", role("admin")));
    assert_eq!(
        (aws.mode(), aws.entry_names()),
        (
            "API".to_owned(),
            ["admin", "fargate", "nodes"].map(String::from).into()
        )
    );
}

/// Points the workspace at a new cluster, and deletes its state.
fn start_over(workspace: &mut Workspace) -> Aws {
    let aws = legacy_cluster();
    workspace.environment.clone_from(&aws.environment);
    std::fs::remove_file(workspace.path("terraform.tfstate")).ok();
    aws
}

fn refusal(operation: &str, skip: usize, times: u32, after_effect: bool) -> Value {
    json!({"operation": operation, "skip": skip, "times": times, "status": 400, "code": "Injected", "message": "no", "after_effect": after_effect})
}

fn assert_the_next_apply_finishes(workspace: &Workspace, aws: &Aws) {
    assert!(workspace.instance(ADDRESS)["status"].is_null());
    aws.clear_faults();
    workspace.apply();
    assert_migrated(aws);
}

/// Fails each request of the apply in turn, reads included. There are many, and the engine makes no
/// difference, so only OpenTofu runs this.
#[test]
fn the_failure_of_any_one_request_costs_nobody_access() {
    let mut workspace = example(Engine::OpenTofu, &Aws::sandbox());
    let aws = start_over(&mut workspace);
    workspace.run(&["plan", "-out=saved"]).exits(0);
    aws.requests();
    workspace.run(&["apply", "saved"]).exits(0);
    let requests = aws.requests();
    // Before the first write there is nothing to lose.
    let first_write = requests
        .iter()
        .position(|request| request["write"] == true)
        .unwrap();
    for skip in first_write..requests.len() {
        let aws = start_over(&mut workspace);
        aws.control("faults", refusal("*", skip, 1, false));
        workspace
            .run(&["apply", "saved"])
            .omits("Saved plan is stale");
        assert_nobody_is_out(&aws);
        assert_the_next_apply_finishes(&workspace, &aws);
    }
}

fn a_failed_or_lost_write_costs_nobody_access(engine: Engine) {
    let mut workspace = example(engine, &Aws::sandbox());
    for (skip, after_effect) in (0..WRITES.len()).flat_map(|skip| [(skip, false), (skip, true)]) {
        let aws = start_over(&mut workspace);
        aws.control("faults", refusal("*write", skip, 1, after_effect));
        let output = workspace.run(&["apply", "-auto-approve"]);
        assert!(output.status == 1 || after_effect, "{}", output.text);
        assert_nobody_is_out(&aws);
        assert_the_next_apply_finishes(&workspace, &aws);
    }
}

fn an_interrupt_or_an_outage_after_any_write_is_finished_by_the_next_apply(engine: Engine) {
    let mut workspace = example(engine, &Aws::sandbox());
    for (skip, write) in WRITES.into_iter().enumerate() {
        let aws = start_over(&mut workspace);
        aws.control(
            "faults",
            json!({"operation": "*write", "skip": skip, "times": 1, "delay_millis": 500}),
        );
        let applying = workspace.spawn(&["apply", "-auto-approve"]);
        let writes = || {
            aws.get("/_sandbox/requests")
                .as_array()
                .unwrap()
                .iter()
                .filter(|it| it["write"] == true)
                .count()
        };
        wait_until("the write is under way", || writes() > skip);
        workspace.interrupt(applying);
        assert_nobody_is_out(&aws);
        assert_the_next_apply_finishes(&workspace, &aws);

        // If every later write fails, the rollback fails too, and the gap stays open until the next
        // apply.
        let aws = start_over(&mut workspace);
        aws.control("faults", refusal("*write", skip, 100, false));
        let output = workspace.apply_fails();
        if write == "AssociateAccessPolicy" {
            output.says("Apply again now");
        }
        assert_only_the_known_gap(&aws);
        assert_the_next_apply_finishes(&workspace, &aws);
    }
}

fn the_guard_refuses_each_kind_of_loss(engine: Engine) {
    let aws = legacy_cluster();
    let workspace = example(engine, &aws);
    let without_file = EXAMPLE.must_replace("aws_auth ", "# aws_auth ");
    workspace
        .write(&without_file)
        .is_refused(&aws)
        .says("Cannot confirm that API mode is safe")
        .says("kubectl get configmap aws-auth");
    let halfway =
        |config: &str| config.must_replace("mode = \"API\"", "mode = \"API_AND_CONFIG_MAP\"");
    workspace
        .write(&halfway(&without_file))
        .plans_a_change()
        .says("Cannot compare the new access entries");
    workspace
        .write(&halfway(&EXAMPLE.must_replace("[\"deployers\"]", "[]")))
        .is_refused(&aws)
        .says("overrides its aws-auth mapping, and loses the Kubernetes group \"deployers\"");
    workspace
        .write(&EXAMPLE.must_replace("user_name           = \"platform\"", ""))
        .is_refused(&aws)
        .says("loses the username \"platform\"");
    workspace
        .write(&EXAMPLE.must_replace(
            "role/karpenter\"\n      type          = \"EC2_LINUX\"",
            "role/nodes\"",
        ))
        .is_refused(&aws)
        .says("is the role of node group \"workers\"");

    workspace.write(EXAMPLE);
    workspace.write_file("aws-auth.yaml", &format!("{AWS_AUTH}      oops: [\n"));
    workspace
        .is_refused(&aws)
        .says("mapRoles has a syntax error");
    workspace.write_file(
        "aws-auth.yaml",
        &format!("{AWS_AUTH}  mapAccounts: |\n    - \"111122223333\"\n"),
    );
    workspace
        .is_refused(&aws)
        .says("accept_access_loss = [\"111122223333\"]");

    let accepting = |listed: &str| {
        EXAMPLE.must_replace(
            "adopt_existing = true",
            &format!("adopt_existing = true\naccept_access_loss = [{listed}]"),
        )
    };
    workspace.write_file("terraform.tfvars", "forget_deployer = true");
    workspace
        .write(&accepting("\"111122223333\""))
        .is_refused(&aws)
        .says(&role("deployer"));
    workspace
        .write(&accepting(&format!(
            "\"111122223333\", \"{}\"",
            role("deployer")
        )))
        .converges()
        .says("Principals in accept_access_loss will lose access");
    assert_eq!(
        (aws.mode(), aws.access_of("deployer")),
        ("API".to_owned(), Value::Null)
    );
}

fn the_last_step_waits_for_the_entries_that_eks_makes(engine: Engine) {
    let aws = legacy_cluster();
    aws.update(
        "/clusters/legacy/update-config",
        json!({"accessConfig": {"authenticationMode": "API_AND_CONFIG_MAP"}}),
    );
    aws.rest(
        "DELETE",
        &Aws::entry_path("fargate").must_replace("/main/", "/legacy/"),
        Value::Null,
    );
    example(engine, &aws).is_refused(&aws).says(
        "is the role of Fargate profile \"apps\", which needs an access entry of type FARGATE_LINUX",
    );
}

fn the_creator_is_never_demoted_or_deleted_unasked(engine: Engine) {
    let aws = Aws::with_cluster_in("CONFIG_MAP", true);
    let settings = |more: &str| {
        format!("authentication_mode = \"API\"\naws_auth = \"mapRoles: '[]'\"\n{more} = true")
    };
    let workspace = Workspace::new(
        engine,
        &aws,
        &access_set("main", &settings("exclusive"), &[&entry("viewer", "")]),
    );
    workspace
        .is_refused(&aws)
        .says("knows of no other administrator");
    workspace.write(&access_set(
        "main",
        &settings("adopt_existing"),
        &[&entry("admin", ""), &admin_entry("platform")],
    ));
    workspace.apply_fails().says("would demote the creator");
    assert_eq!(
        (aws.writes(), &aws.access_of("admin")["admin"]),
        (vec!["UpdateClusterConfig".to_owned()], &json!(true))
    );
}

fn the_last_step_does_not_make_a_half_made_entry_final(engine: Engine) {
    let aws = Aws::with_cluster_in("API_AND_CONFIG_MAP", true);
    aws.create_entry("platform", json!({"username": "ops"}));
    let workspace = Workspace::new(engine, &aws, "");
    workspace.write_file(
        "aws-auth.yaml",
        &format!(
            "mapRoles: |\n  - {{rolearn: {:?}, username: ops, groups: ['system:masters']}}\n",
            role("platform")
        ),
    );
    let to_api = access_set(
        "main",
        "authentication_mode = \"API\"\naws_auth = file(\"aws-auth.yaml\")",
        &[],
    );
    workspace
        .write(&to_api)
        .is_refused(&aws)
        .says("loses administrator access");
    migrate(&aws, "main", &workspace)
        .exits(1)
        .says("lacks only the admin policy");

    // An access entry that grants less on purpose already overrides the aws-auth mapping, so the
    // step to `API` takes nothing more away.
    aws.rest(
        "POST",
        &Aws::entry_path("platform"),
        json!({"kubernetesGroups": ["viewers"]}),
    );
    workspace
        .converges()
        .says("already override their aws-auth mappings");
}

fn migrate(aws: &Aws, cluster: &str, workspace: &Workspace) -> Output {
    let mut migrate = aws.eksward(&["migrate", "--standalone", "--cluster", cluster]);
    migrate
        .arg("--aws-auth")
        .arg(workspace.path("aws-auth.yaml"));
    finish(&mut migrate, b"")
}

fn what_migrate_writes_applies_as_it_is(engine: Engine) {
    let aws = legacy_cluster();
    let workspace = example(engine, &aws);
    // EKS keeps the entry of the node group, whose role may go with it.
    let copied = AWS_AUTH.to_owned()
        + "    - rolearn: arn:aws:iam::111122223333:role/nodes\n      username: system:node:{{EC2PrivateDNSName}}\n      groups: [system:bootstrappers, system:nodes]\n";
    workspace.write_file("aws-auth.yaml", &copied);
    let written = migrate(&aws, "legacy", &workspace).exits(0).stdout;
    assert!(!written.contains(&format!("principal_arn = \"{}\"", role("nodes"))));
    workspace
        .write(&written)
        .run(&["fmt", "-check", "main.tf"])
        .exits(0);
    workspace.converges();
    assert_migrated(&aws);
}

/// One test for both engines, since the server takes seconds to start.
#[test]
fn a_live_aws_auth_wins_over_the_file_and_guards_the_cluster_resource_too() {
    let aws = Aws::sandbox();
    let with_mode = |mode: &str| {
        cluster(
            "",
            &format!("access_config {{ authentication_mode = \"{mode}\" }}"),
        )
        .must_replace("= \"main\"", "= \"legacy\"")
    };
    let owner = Workspace::applied(Engine::OpenTofu, &aws, &with_mode("CONFIG_MAP"));
    let kubernetes = Kubernetes::start(&format!("{}/_sandbox/token-review/legacy", aws.url));
    aws.control("kubernetes", json!({"cluster": "legacy", "endpoint": kubernetes.endpoint, "certificate_authority": kubernetes.certificate_authority}));
    kubernetes.apply_aws_auth(
        format!(
            "{AWS_AUTH}    - rolearn: {}\n      username: viewer\n",
            role("viewer")
        )
        .as_bytes(),
    );

    for engine in [Engine::OpenTofu, Engine::Terraform] {
        example(engine, &aws)
            .is_refused(&aws)
            .says(&role("viewer"))
            .omits(&format!("{} (aws-auth", role("deployer")));
    }
    owner
        .write(&with_mode("API"))
        .is_refused(&aws)
        .says(&role("deployer"))
        .says("eksward migrate --cluster legacy");

    kubernetes.apply_aws_auth(
        AWS_AUTH
            .must_replace(
                &AWS_AUTH[AWS_AUTH.find("  mapRoles").unwrap()..],
                "  mapRoles: \"[]\"\n",
            )
            .as_bytes(),
    );
    owner.converges();
    assert_eq!(
        (aws.writes(), aws.mode()),
        (vec!["UpdateClusterConfig".to_owned(); 2], "API".to_owned())
    );
}
