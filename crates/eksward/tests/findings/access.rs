//! Findings about access, and `eksward access` on a plan.

use serde_json::{Value, json};

use crate::plan::{
    ADMIN_ENTRY, ADMIN_POLICY, AWS_AUTH, BOTH, CLUSTER, CREATOR, NODES, Plan, SENSITIVE, UNKNOWN,
    mapping, role,
};

fn oncall() -> Value {
    mapping("oncall", "responders")
}

fn oncall_entry() -> Value {
    json!({"user_name": "oncall", "kubernetes_groups": ["responders"]})
}

fn with_only_aws_auth() -> Plan {
    let plan = Plan::new_cluster()
        .without(ADMIN_POLICY)
        .without(ADMIN_ENTRY);
    plan.in_mode("CONFIG_MAP").set(CLUSTER, CREATOR, true)
}

#[test]
fn no_admin() {
    Plan::running_cluster().without(ADMIN_POLICY).gives(&[
        "error no-admin aws_eks_cluster.main",
        "warning access-loss aws_eks_access_entry.admin",
    ]);
    Plan::new_cluster()
        .without(ADMIN_POLICY)
        .gives(&["warning no-admin aws_eks_cluster.main"]);
    Plan::new_cluster()
        .set(CLUSTER, CREATOR, true)
        .applied()
        .without(ADMIN_POLICY)
        .gives(&["warning access-loss aws_eks_access_entry.admin"]);
    Plan::running_cluster()
        .set(ADMIN_POLICY, "principal_arn", UNKNOWN)
        .gives(&[
            "undetermined no-admin aws_eks_cluster.main",
            "undetermined access-loss aws_eks_access_entry.admin",
            "undetermined invalid-access-entry aws_eks_access_policy_association.admin",
            "undetermined admin-granted aws_eks_access_policy_association.admin",
        ]);
}

#[test]
fn handing_over_to_another_administrator_is_ordinary_offboarding() {
    let plan = Plan::running_cluster()
        .without(ADMIN_POLICY)
        .with_entry("ops", "ops", json!({}))
        .with_policy("ops", "ClusterAdmin");
    plan.gives(&[
        "warning access-loss aws_eks_access_entry.admin",
        "note admin-granted aws_eks_access_policy_association.ops",
    ]);
    let principals =
        plan.run("access", &["--format", "json"]).exits(0).json()["clusters"][0]["principals"]
            .take();
    let of = |name: &str| {
        principals
            .as_array()
            .unwrap()
            .iter()
            .find(|row| row["principal"] == role(name))
            .unwrap()
    };
    assert_eq!(of("admin")["loses"], json!(["administrator"]));
    assert_eq!(of("ops")["gains"], json!(["administrator", "sign-in"]));
    plan.run("access", &[]).says("loses administrator access");
}

#[test]
fn access_loss_by_a_mode_step() {
    let step = Plan::new_cluster()
        .in_mode(BOTH)
        .with_aws_auth(&[oncall()])
        .applied()
        .in_mode("API");
    step.gives(&["error access-loss aws_eks_cluster.main"])
        .says("role/oncall");
    Plan::new_cluster()
        .in_mode(BOTH)
        .with_aws_auth(&[oncall()])
        .with_entry("oncall", "oncall", oncall_entry())
        .applied()
        .in_mode("API")
        .gives(&[]);
    Plan::new_cluster()
        .in_mode(BOTH)
        .applied()
        .in_mode("API")
        .gives(&["undetermined access-loss aws_eks_cluster.main"]);
}

#[test]
fn access_loss_by_an_override() {
    let plan = Plan::new_cluster()
        .in_mode(BOTH)
        .with_aws_auth(&[oncall()])
        .applied();
    plan.with_entry("oncall", "oncall", json!({"user_name": "oncall"}))
        .gives(&["error access-loss aws_eks_access_entry.oncall"])
        .says("responders");
}

#[test]
fn access_loss_of_a_node_role() {
    let nodes = json!({"rolearn": role("nodes"), "username": "system:node:{{EC2PrivateDNSName}}", "groups": ["system:bootstrappers", "system:nodes"]});
    let running = with_only_aws_auth()
        .with_aws_auth(&[nodes.clone(), oncall()])
        .applied();
    running
        .clone()
        .with_aws_auth(&[oncall()])
        .gives(&["error access-loss aws_eks_cluster.main + aws_eks_node_group.workers"]);
    running
        .with_aws_auth(&[nodes])
        .gives(&["warning access-loss aws_eks_cluster.main"]);
    let imported = Plan::new_cluster()
        .with_entry("nodes", "nodes", json!({"type": "EC2_LINUX"}))
        .applied();
    imported
        .without("aws_eks_access_entry.nodes")
        .gives(&["error access-loss aws_eks_access_entry.nodes + aws_eks_node_group.workers"]);
}

#[test]
fn auth_mode_step() {
    let running = with_only_aws_auth().with_aws_auth(&[]).applied();
    running
        .clone()
        .in_mode("API")
        .gives(&["error auth-mode-step aws_eks_cluster.main"])
        .says(BOTH);
    running.in_mode(BOTH).gives(&[]);
    Plan::running_cluster()
        .in_mode(BOTH)
        .gives(&["error auth-mode-step aws_eks_cluster.main"])
        .says("cannot go back");
}

#[test]
fn invalid_access_entry() {
    let adding = |entry: Value| Plan::running_cluster().with_entry("new", "karpenter", entry);
    adding(json!({"type": "EC2_LINUX"})).gives(&[]);
    adding(json!({"type": "EC2_LINUX", "kubernetes_groups": ["workers"]}))
        .gives(&["error invalid-access-entry aws_eks_access_entry.new"]);
    adding(json!({"kubernetes_groups": ["system:masters"]}))
        .gives(&["error invalid-access-entry aws_eks_access_entry.new"]);
    adding(json!({"type": "EC2_LINUX"}))
        .with_policy("karpenter", "View")
        .gives(&["error invalid-access-entry aws_eks_access_policy_association.karpenter"]);
    with_only_aws_auth()
        .with_entry("new", "ops", json!({}))
        .gives(&["error invalid-access-entry aws_eks_access_entry.new"])
        .says("CONFIG_MAP");
}

#[test]
fn what_eks_generated_for_a_node_entry_is_not_held_against_it() {
    let generated = json!({"type": "EC2_LINUX", "kubernetes_groups": ["system:nodes"], "user_name": "system:node:{{EC2PrivateDNSName}}"});
    let plan = Plan::new_cluster()
        .with_entry("own", "karpenter", generated)
        .applied();
    plan.set(
        "aws_eks_access_entry.own",
        "tags",
        json!({"team": "platform"}),
    )
    .gives(&[]);
}

#[test]
fn duplicate_access_entry() {
    Plan::running_cluster()
        .with_entry("again", "admin", json!({}))
        .gives(&[
            "error duplicate-access-entry aws_eks_access_entry.again + aws_eks_access_entry.admin",
        ]);
    let for_nodes = |plan: Plan| plan.with_entry("nodes", "nodes", json!({"type": "EC2_LINUX"}));
    for_nodes(Plan::running_cluster()).gives(&[
        "error duplicate-access-entry aws_eks_access_entry.nodes + aws_eks_node_group.workers",
    ]);
    for_nodes(Plan::new_cluster()).gives(&[
        "warning duplicate-access-entry aws_eks_access_entry.nodes + aws_eks_node_group.workers",
    ]);

    let caller = json!({"arn": "arn:aws:sts::111122223333:assumed-role/admin/ci"});
    let by_admin = Plan::new_cluster().with("data.aws_caller_identity.me", caller);
    by_admin.gives(&[]);
    by_admin
        .set(CLUSTER, CREATOR, true)
        .gives(&["error duplicate-access-entry aws_eks_access_entry.admin"]);
}

#[test]
fn the_callers_own_arn_is_refused_only_if_it_is_a_session() {
    let entry_for = |arn: &str| {
        let plan = Plan::new_cluster().with("data.aws_caller_identity.me", json!({"arn": arn}));
        plan.with_entry("me", "me", json!({}))
            .set("aws_eks_access_entry.me", "principal_arn", arn)
    };
    entry_for("arn:aws:sts::111122223333:assumed-role/ci/job")
        .gives(&["error invalid-access-entry aws_eks_access_entry.me"]);
    entry_for("arn:aws:sts::111122223333:user/emulated").gives(&[]);
}

#[test]
fn hashicorp_aws_makes_the_creator_an_administrator_only_without_an_access_config_block() {
    let nobody_named = || {
        Plan::new_cluster()
            .without(ADMIN_POLICY)
            .without(ADMIN_ENTRY)
    };
    nobody_named()
        .set(CLUSTER, CREATOR, ())
        .gives(&["warning no-admin aws_eks_cluster.main"])
        .omits("cluster's creator");
    nobody_named()
        .set(CLUSTER, "access_config", ())
        .gives(&[])
        .says("cluster's creator");
    nobody_named()
        .set(CLUSTER, CREATOR, ())
        .renaming(CLUSTER, "eksward_cluster.main", false)
        .gives(&[])
        .says("cluster's creator");
}

#[test]
fn a_policy_association_grants_nothing_without_its_entry() {
    Plan::new_cluster().without(ADMIN_ENTRY).gives(&[
        "error invalid-access-entry aws_eks_access_policy_association.admin",
        "warning no-admin aws_eks_cluster.main",
    ]);
    Plan::running_cluster().without(ADMIN_ENTRY).gives(&[
        "error no-admin aws_eks_cluster.main",
        "warning access-loss aws_eks_access_entry.admin",
    ]);
    // An entry of a running cluster may have been made elsewhere.
    Plan::running_cluster()
        .with_policy("dev", "View")
        .gives(&["warning invalid-access-entry aws_eks_access_policy_association.dev"])
        .omits("AmazonEKSViewPolicy on");
    let dev = Plan::new_cluster()
        .with_entry("dev", "dev", json!({}))
        .applied();
    dev.without("aws_eks_access_entry.dev")
        .with_policy("dev", "View")
        .gives(&[
            "error invalid-access-entry aws_eks_access_policy_association.dev",
            "warning access-loss aws_eks_access_entry.dev",
        ]);
}

#[test]
fn a_replaced_entry_loses_the_associations_that_are_not_replaced_with_it() {
    let plan = Plan::running_cluster().replacing(ADMIN_ENTRY);
    plan.gives(&[
        "error no-admin aws_eks_cluster.main",
        "warning access-loss aws_eks_access_entry.admin",
    ]);
    plan.replacing(ADMIN_POLICY).gives(&[]);
}

#[test]
fn an_administrator_whose_role_is_deleted_or_made_again_is_none() {
    let running = || Plan::new_cluster().with_role("admin").applied();
    running()
        .without("aws_iam_role.admin")
        .gives(&[
            "error no-admin aws_eks_cluster.main + aws_iam_role.admin",
            "warning access-loss aws_eks_access_entry.admin",
        ])
        .says("The plan deletes aws_iam_role.admin");
    let recreated = running().replacing("aws_iam_role.admin");
    recreated
        .gives(&[
            "error no-admin aws_eks_cluster.main + aws_iam_role.admin",
            "warning access-loss aws_eks_access_entry.admin",
        ])
        .says("matches only the old role or user");
    recreated
        .replacing(ADMIN_ENTRY)
        .replacing(ADMIN_POLICY)
        .gives(&[]);
    running().forgetting("aws_iam_role.admin").gives(&[]);
}

#[test]
fn a_mapping_dies_with_its_role_but_matches_one_that_is_made_again() {
    let plan = Plan::new_cluster()
        .without(ADMIN_POLICY)
        .without(ADMIN_ENTRY)
        .in_mode(BOTH)
        .with_role("ops");
    let running = plan
        .with_aws_auth(&[mapping("ops", "system:masters")])
        .applied();
    running.clone().without("aws_iam_role.ops").gives(&[
        "error no-admin aws_eks_cluster.main + aws_iam_role.ops",
        "warning access-loss aws_eks_cluster.main",
    ]);
    running.replacing("aws_iam_role.ops").gives(&[]);
}

#[test]
fn with_hashicorp_aws_the_entries_must_be_applied_before_the_step_to_api() {
    let running = Plan::new_cluster()
        .in_mode(BOTH)
        .with_aws_auth(&[oncall()])
        .applied();
    let with_entry = running.with_entry("oncall", "oncall", oncall_entry());
    with_entry.gives(&[]);
    with_entry.clone().applied().in_mode("API").gives(&[]);
    let at_once = with_entry.in_mode("API");
    at_once
        .gives(&["error access-loss aws_eks_cluster.main + aws_eks_access_entry.oncall"])
        .says("Apply the access entries first");
    at_once
        .configured(json!({"address": CLUSTER, "depends_on": ["aws_eks_access_entry.oncall"]}))
        .gives(&[]);
}

#[test]
fn the_step_to_api_is_one_finding_however_many_it_locks_out() {
    let mappings: Vec<Value> = (0..30)
        .map(|number| mapping(&format!("team-{number}"), "devs"))
        .collect();
    let step = Plan::new_cluster()
        .in_mode(BOTH)
        .with_aws_auth(&mappings)
        .applied()
        .in_mode("API");
    step.gives(&["error access-loss aws_eks_cluster.main"])
        .says("role/team-0 ")
        .says("role/team-29 ");
}

fn aws_auth_file(mappings: &[Value]) -> String {
    let metadata = json!({"name": "aws-auth", "namespace": "kube-system"});
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"mapRoles": json!(mappings).to_string()}}).to_string()
}

#[test]
fn an_aws_auth_file_describes_the_cluster_before_the_plan() {
    let ops = [mapping("ops", "system:masters")];
    let plan = Plan::new_cluster()
        .without(ADMIN_POLICY)
        .without(ADMIN_ENTRY)
        .in_mode(BOTH)
        .with_file("aws-auth.yaml", aws_auth_file(&ops));
    let with_file = ["--aws-auth", "aws-auth.yaml"];
    plan.clone().applied().gives_with(&with_file, &[]);
    plan.with_aws_auth(&ops)
        .applied()
        .without(AWS_AUTH)
        .gives_with(
            &with_file,
            &[
                "error no-admin aws_eks_cluster.main",
                "warning access-loss aws_eks_cluster.main",
            ],
        );
}

#[test]
fn an_aws_auth_file_is_that_of_the_chosen_cluster() {
    let both = Plan::new_cluster()
        .in_mode(BOTH)
        .beside(Plan::new_cluster())
        .applied();
    let step = both
        .in_mode("API")
        .with_file("aws-auth.yaml", aws_auth_file(&[oncall()]));
    step.gives_with(
        &["--aws-auth", "aws-auth.yaml", "--cluster", "main"],
        &["error access-loss aws_eks_cluster.main"],
    );
    step.gives_with(
        &["--aws-auth", "aws-auth.yaml"],
        &["undetermined access-loss aws_eks_cluster.main"],
    )
    .says("--cluster NAME");
}

#[test]
fn a_wider_scope_is_no_loss_and_another_username_is_one() {
    let association = "aws_eks_access_policy_association.dev";
    let in_namespaces = |names: &[&str]| json!([{"type": "namespace", "namespaces": names}]);
    let plan = Plan::new_cluster()
        .with_entry("dev", "dev", json!({"user_name": "dev"}))
        .with_policy("dev", "View");
    let running = || {
        plan.clone()
            .set(association, "access_scope", in_namespaces(&["a", "b"]))
            .applied()
    };
    running()
        .set(association, "access_scope", in_namespaces(&["a", "b", "c"]))
        .gives(&[]);
    running()
        .set(association, "access_scope", json!([{"type": "cluster"}]))
        .gives(&[]);
    running()
        .set(association, "access_scope", in_namespaces(&["a"]))
        .gives(&["warning access-loss aws_eks_access_entry.dev"])
        .says("loses AmazonEKSViewPolicy in namespace b.");
    running()
        .set("aws_eks_access_entry.dev", "user_name", "developer")
        .gives(&["warning access-loss aws_eks_access_entry.dev"])
        .says("loses Kubernetes username dev.");
}

#[test]
fn a_config_map_named_aws_auth_counts_only_in_kube_system() {
    let plan = Plan::new_cluster()
        .without(ADMIN_POLICY)
        .in_mode(BOTH)
        .with_aws_auth(&[mapping("ops", "system:masters")]);
    plan.gives(&[]);
    plan.clone()
        .set(AWS_AUTH, "metadata.namespace", "staging")
        .gives(&["warning no-admin aws_eks_cluster.main"]);
    plan.set(AWS_AUTH, "metadata.namespace", ())
        .gives(&["warning no-admin aws_eks_cluster.main"]);
}

#[test]
fn an_aws_auth_that_cannot_be_read_leaves_the_administrators_undetermined() {
    let plan = with_only_aws_auth()
        .with_aws_auth(&[])
        .set(AWS_AUTH, "data", UNKNOWN);
    plan.gives(&[
        "undetermined node-not-admitted aws_eks_node_group.workers",
        "undetermined no-admin aws_eks_cluster.main",
        "undetermined ineffective-mapping kubernetes_config_map_v1_data.aws_auth",
    ])
    .omits("No other administrator is known");
}

#[test]
fn a_node_mapping_may_be_for_a_node_group_whose_role_is_not_known() {
    let nodes = json!({"rolearn": role("nodes"), "username": "system:node:{{EC2PrivateDNSName}}", "groups": ["system:bootstrappers", "system:nodes"]});
    let step = Plan::new_cluster()
        .in_mode(BOTH)
        .with_aws_auth(&[nodes])
        .applied()
        .in_mode("API");
    step.gives(&[]);
    step.set(NODES, "node_role_arn", UNKNOWN)
        .gives(&["undetermined access-loss aws_eks_cluster.main"]);
}

#[test]
fn an_exclusive_set_that_takes_the_creators_entry_needs_another_administrator() {
    let plan = Plan::new_cluster()
        .without(ADMIN_POLICY)
        .without(ADMIN_ENTRY)
        .set(CLUSTER, CREATOR, true)
        .applied();
    let set = json!({"cluster_name": "main", "exclusive": true, "entries": {}});
    plan.with("eksward_cluster_access.all", set).gives(&[
        "error no-admin aws_eks_cluster.main",
        "warning access-loss aws_eks_cluster.main",
    ]);
}

const LOCK_OUT: [&str; 2] = [
    "error no-admin aws_eks_cluster.main",
    "warning access-loss aws_eks_access_entry.admin",
];

#[test]
fn destroying_one_resource_deletes_the_access_that_another_still_declares() {
    let running = Plan::running_cluster;
    running().replacing(ADMIN_POLICY).gives(&[]);
    running()
        .replacing_new_one_first(ADMIN_POLICY)
        .gives(&LOCK_OUT);
    let imported = || running().importing("aws_eks_access_policy_association.new", ADMIN_POLICY);
    imported().without(ADMIN_POLICY).gives(&LOCK_OUT);
    imported().forgetting(ADMIN_POLICY).gives(&[]);
    running()
        .importing("aws_eks_access_entry.new", ADMIN_ENTRY)
        .without(ADMIN_ENTRY)
        .gives(&[
            "error no-admin aws_eks_cluster.main",
            "warning access-loss aws_eks_access_entry.new",
        ]);
}

#[test]
fn a_new_address_without_a_moved_block_races_its_own_deletion() {
    let renamed = |has_moved_block: bool| {
        Plan::running_cluster().renaming(
            ADMIN_POLICY,
            "aws_eks_access_policy_association.new",
            has_moved_block,
        )
    };
    renamed(true).gives(&[]);
    renamed(false)
        .gives(&["undetermined no-admin aws_eks_cluster.main"])
        .says("a moved or removed block");
}

#[test]
fn an_entry_cannot_be_created_before_the_old_one_is_destroyed() {
    let plan = Plan::running_cluster()
        .replacing_new_one_first(ADMIN_ENTRY)
        .replacing(ADMIN_POLICY);
    plan.gives(&["error duplicate-access-entry aws_eks_access_entry.admin"]);
}

#[test]
fn a_sensitive_arn_gives_the_same_findings_and_is_never_printed() {
    let marked =
        Plan::new_cluster().with_every(&role("admin"), &format!("{SENSITIVE}{}", role("hush")));
    let role_with_sensitive_name = json!({"name": format!("{SENSITIVE}hush"), "arn": role("hush")});
    let of_marked_role = Plan::new_cluster()
        .with_every(&role("admin"), &role("hush"))
        .with("aws_iam_role.admin", role_with_sensitive_name);
    for plan in [marked, of_marked_role] {
        plan.gives(&[]).omits("hush");
        plan.applied()
            .without(ADMIN_POLICY)
            .without(ADMIN_ENTRY)
            .gives(&LOCK_OUT)
            .omits("hush");
    }
}

#[test]
fn the_step_to_api_needs_no_entry_for_a_deleted_role_or_for_new_nodes() {
    let running = |mapping: Value| {
        Plan::new_cluster()
            .in_mode(BOTH)
            .with_role("oncall")
            .with_aws_auth(&[mapping])
    };
    let tidied = running(oncall())
        .applied()
        .in_mode("API")
        .without(AWS_AUTH)
        .without("aws_iam_role.oncall");
    tidied.gives(&["warning access-loss aws_eks_cluster.main"]);
    let nodes = json!({"rolearn": role("nodes"), "username": "system:node:{{EC2PrivateDNSName}}", "groups": ["system:bootstrappers", "system:nodes"]});
    let node_group = Plan::new_cluster().resources()[NODES].clone();
    running(nodes)
        .without(NODES)
        .applied()
        .in_mode("API")
        .with(NODES, node_group)
        .gives(&[]);
}

#[test]
fn an_aws_auth_file_shows_which_cluster_a_config_map_is_in() {
    let ops = [mapping("ops", "system:masters")];
    let plan = Plan::new_cluster()
        .without(ADMIN_POLICY)
        .without(ADMIN_ENTRY)
        .in_mode(BOTH)
        .with_aws_auth(&ops);
    let deleted = plan
        .beside(Plan::new_cluster())
        .applied()
        .without(AWS_AUTH)
        .with_file("aws-auth.yaml", aws_auth_file(&ops));
    deleted.gives_with(
        &["--aws-auth", "aws-auth.yaml", "--cluster", "main"],
        &[
            "error no-admin aws_eks_cluster.main",
            "warning access-loss aws_eks_cluster.main",
        ],
    );
}

#[test]
fn a_cluster_that_moves_to_another_resource_is_still_one_cluster() {
    let moved = Plan::running_cluster()
        .importing("eksward_cluster.main", CLUSTER)
        .forgetting(CLUSTER);
    moved.gives(&[]);
    moved.without(ADMIN_POLICY).gives(&[
        "error no-admin eksward_cluster.main",
        "warning access-loss aws_eks_access_entry.admin",
    ]);
}

#[test]
fn clusters_of_one_name_are_told_apart_by_their_modules() {
    let healthy = Plan::new_cluster();
    let mut plan = Plan::default();
    for module in ["a", "b"] {
        for address in [CLUSTER, ADMIN_ENTRY, ADMIN_POLICY] {
            plan = plan.with(
                &format!("module.{module}.{address}"),
                healthy.resources()[address].clone(),
            );
        }
        let cluster = format!("module.{module}.{CLUSTER}");
        plan = plan
            .set(&cluster, "vpc_config.endpoint_public_access", true)
            .set(
                &cluster,
                "vpc_config.public_access_cidrs",
                ["203.0.113.0/24"],
            );
    }
    plan.applied()
        .without(&format!("module.b.{ADMIN_POLICY}"))
        .gives(&[
            "error no-admin module.b.aws_eks_cluster.main",
            "warning access-loss module.b.aws_eks_access_entry.admin",
        ]);
}
