//! `eksward_cluster_access` on clusters that already have entries, and its data source.

use serde_json::{Value, json};
use testkit::MustReplace;

use crate::harness::{
    Aws, Engine, Journey, Workspace, access_set, admin_entry, cluster, entry, role,
};

const ADDRESS: &str = "eksward_cluster_access.main";
const POLICIES: &str = "arn:aws:eks::aws:cluster-access-policy";

under_both_engines!(
    journey,
    every_type_of_entry,
    grants_come_before_removals,
    the_last_administrator_and_node_roles_in_use_are_protected,
    an_existing_entry_stays_unowned_until_adopted,
    exclusive_spares_services_nodes_and_other_sets,
    a_dead_entry_is_made_again,
    a_node_role_keeps_an_entry_that_serves_it,
    what_eks_would_refuse_is_refused_at_plan,
    principals_that_are_not_known_yet_are_judged_at_apply,
);

fn policy(name: &str, namespaces: &str) -> String {
    format!(
        "policy_associations = {{ it = {{ policy_arn = \"{POLICIES}/AmazonEKS{name}Policy\", access_scope = {{ type = \"namespace\", namespaces = {namespaces} }} }} }}"
    )
}

fn journey(engine: Engine) {
    let aws = Aws::sandbox();
    let config = |entries: &[&str]| {
        let set = access_set("main", "", entries).must_replace(
            "cluster_name = \"main\"",
            "cluster_name = eksward_cluster.main.id",
        );
        cluster("", "access_config { authentication_mode = \"API\" }") + &set
    };
    let deployer = entry(
        "deployer",
        &format!(
            "user_name = \"ci\"\nkubernetes_groups = [\"deployers\"]\n{}",
            policy("Edit", "[\"apps\"]")
        ),
    );
    Journey {
        address: ADDRESS,
        first: config(&[&entry("deployer", ""), &entry("viewer", "")]),
        second: config(&[&deployer, &entry("karpenter", "type = \"EC2_LINUX\"")]),
        assert_second: &|_| {
            assert_eq!(aws.entry_names(), ["admin", "deployer", "karpenter"]);
            let access = aws.access_of("deployer");
            assert_eq!((&access["username"], &access["groups"]), (&json!("ci"), &json!(["deployers"])));
            assert_eq!(
                access["policies"],
                json!([{"policyArn": format!("{POLICIES}/AmazonEKSEditPolicy"), "namespaces": ["apps"]}])
            );
        },
        import_needs_update: true,
        drift: &|_| {
            aws.rest("POST", &Aws::entry_path("deployer"), json!({"kubernetesGroups": ["by-hand"]}));
            aws.rest("DELETE", &Aws::entry_path("karpenter"), Value::Null);
        },
        delete_outside: &|_| aws.delete("/clusters/main", "clusters"),
        assert_gone: &|_| aws.assert_is_as_new(),
    }
    .run(engine, &aws);
}

fn every_type_of_entry(engine: Engine) {
    let aws = Aws::with_cluster_in("API", true);
    ["self-managed", "windows", "hybrid", "hyperpod", "auto-mode"]
        .iter()
        .for_each(|name| aws.create_role(name, "/"));
    let workspace = Workspace::new(
        engine,
        &aws,
        include_str!("../../../../examples/access-entries/main.tf"),
    );
    workspace.write_file("terraform.tfvars", "cluster_name = \"main\"");
    workspace.converges();
    let types = workspace.output("types");
    for (name, kind) in [
        ("admin", "STANDARD"),
        ("karpenter", "EC2_LINUX"),
        ("windows", "EC2_WINDOWS"),
        ("fargate", "FARGATE_LINUX"),
        ("hybrid", "HYBRID_LINUX"),
        ("hyperpod", "HYPERPOD_LINUX"),
        ("auto-mode", "EC2"),
    ] {
        assert_eq!(
            (&types[role(name)], &aws.entry_of(name)["type"]),
            (&json!(kind), &json!(kind))
        );
    }
    let listed = workspace.attribute("eksward_cluster_access.all", "entries");
    let viewer = listed
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["principal_arn"] == role("viewer"))
        .unwrap();
    let view = json!([{"policy_arn": format!("{POLICIES}/AmazonEKSViewPolicy"), "scope": "namespace", "namespaces": ["apps", "dev-*"]}]);
    assert_eq!(
        (&viewer["policies"], &viewer["set"]),
        (&view, &json!("default"))
    );
}

fn grants_come_before_removals(engine: Engine) {
    let aws = Aws::with_cluster_in("API", false);
    let viewer = |groups: &str, rest: &str| {
        entry(
            "viewer",
            &format!("user_name = \"v\"\nkubernetes_groups = {groups}\n{rest}"),
        )
    };
    let first = [
        admin_entry("platform"),
        viewer("[\"a\"]", &policy("View", "[\"x\", \"y\"]")),
        entry("karpenter", ""),
    ];
    let workspace = Workspace::applied(
        engine,
        &aws,
        &access_set("main", "", &first.each_ref().map(String::as_str)),
    );
    let second = [
        admin_entry("deployer"),
        viewer("[\"b\"]", &policy("View", "[\"y\", \"z\"]")),
        entry("karpenter", "type = \"EC2_LINUX\""),
    ];
    workspace.write(&access_set(
        "main",
        "",
        &second.each_ref().map(String::as_str),
    ));
    workspace
        .converges()
        .says(&format!("the access entry of {}", role("platform")))
        .says("the Kubernetes groups [\"a\"]");
    let grants = [
        "AssociateAccessPolicy",
        "CreateAccessEntry",
        "AssociateAccessPolicy",
    ];
    let removals = [
        "DeleteAccessEntry",
        "CreateAccessEntry",
        "UpdateAccessEntry",
        "AssociateAccessPolicy",
        "DeleteAccessEntry",
    ];
    assert_eq!(aws.writes(), [&grants[..], &removals].concat());
    assert_eq!(aws.access_of("viewer")["username"], "v");

    workspace
        .write(&access_set(
            "main",
            "",
            &[&admin_entry("deployer"), &entry("viewer", "")],
        ))
        .converges();
    let access = aws.access_of("viewer");
    assert_eq!(
        (&access["groups"], &access["policies"]),
        (&json!([]), &json!([]))
    );
    assert_eq!(
        access["username"],
        "arn:aws:sts::111122223333:assumed-role/viewer/{{SessionName}}"
    );
}

fn the_last_administrator_and_node_roles_in_use_are_protected(engine: Engine) {
    let aws = Aws::with_cluster_in("API", false);
    let (admin, nodes) = (
        admin_entry("platform"),
        entry("nodes", "type = \"EC2_LINUX\""),
    );
    let workspace = Workspace::applied(
        engine,
        &aws,
        &access_set("main", "", &[&admin, &nodes, &entry("viewer", "")]),
    );
    aws.create_nodes(json!({}));
    workspace
        .write(&access_set("main", "", &[&nodes]))
        .is_refused(&aws)
        .says(&format!(
            "{} stops being an administrator",
            role("platform")
        ));
    workspace
        .write(&access_set("main", "", &[&entry("platform", ""), &nodes]))
        .is_refused(&aws)
        .says("stops being an administrator");
    workspace
        .write(&access_set("main", "", &[&admin]))
        .is_refused(&aws)
        .says("is the role of node group \"workers\"");

    workspace
        .write(&access_set("main", "", &[&admin, &nodes]))
        .destroy()
        .says("the last administrator")
        .says("the role of node group");
    assert_eq!(aws.entry_names(), ["nodes", "platform"]);
    workspace.converges();
    assert_eq!(aws.entry_of("platform")["tags"]["eksward:set"], "default");
    workspace
        .write(&access_set(
            "main",
            &format!("accept_access_loss = [\"{}\"]", role("platform")),
            &[&nodes],
        ))
        .converges();
    assert_eq!(aws.entry_names(), ["nodes"]);
}

fn an_existing_entry_stays_unowned_until_adopted(engine: Engine) {
    let aws = Aws::with_cluster_in("API", true);
    aws.create_entry("viewer", json!({"kubernetesGroups": ["a"]}));
    let (before, viewer) = (aws.all("access_entries"), |group: &str| {
        entry("viewer", &format!("kubernetes_groups = [\"{group}\"]"))
    });
    let workspace = Workspace::new(
        engine,
        &aws,
        &access_set("main", "", &[&viewer("a"), &admin_entry("admin")]),
    );
    workspace.run(&["import", ADDRESS, "main"]).exits(0);
    workspace
        .converges()
        .says("0 added, 1 changed, 0 destroyed");
    workspace
        .write(&access_set("main", "", &[&viewer("b")]))
        .is_refused(&aws)
        .says("was created outside this access set")
        .says("adopt_existing = true");
    workspace
        .write(&access_set("main", "", &[]))
        .plans_a_change()
        .says("but will not delete them");
    workspace.destroy();
    assert_eq!(aws.all("access_entries"), before);

    workspace
        .write(&access_set(
            "main",
            "adopt_existing = true",
            &[&viewer("b")],
        ))
        .converges();
    assert_eq!(aws.access_of("viewer")["groups"], json!(["b"]));
    workspace.destroy();
    assert_eq!(aws.entry_names(), ["admin"]);
}

fn exclusive_spares_services_nodes_and_other_sets(engine: Engine) {
    let aws = Aws::with_cluster_in("API", true);
    aws.create_nodes(json!({}));
    aws.create_fargate_profile();
    aws.create_entry("karpenter", json!({"type": "EC2_LINUX"}));
    let sets = |name: &str, first: &[&str], second: &[&str]| {
        access_set(
            "main",
            "exclusive = true\ndepends_on = [eksward_cluster_access.second]",
            first,
        ) + &access_set("second", &format!("name = \"{name}\""), second)
    };
    let (admin, viewer, deployer) = (
        admin_entry("platform"),
        entry("viewer", ""),
        entry("deployer", ""),
    );
    let workspace = Workspace::new(engine, &aws, &sets("default", &[&admin], &[&viewer]));
    workspace
        .is_refused(&aws)
        .says("are both named \"default\"");
    workspace
        .write(&sets("second", &[&admin, &deployer], &[&viewer]))
        .converges()
        .says(&format!("the access entry of {}", role("admin")));
    assert_eq!(
        aws.entry_names(),
        ["deployer", "fargate", "nodes", "platform", "viewer"]
    );
    assert_eq!(
        aws.all("access_entries").len(),
        6,
        "EKS's own entry is there too"
    );

    aws.requests();
    workspace
        .write(&sets("second", &[&admin], &[&viewer, &deployer]))
        .converges();
    assert_eq!(
        aws.writes(),
        ["TagResource", "TagResource", "UntagResource"],
        "shared, and then handed over"
    );
}

fn a_node_role_keeps_an_entry_that_serves_it(engine: Engine) {
    let aws = Aws::sandbox();
    aws.create_cluster(json!({
        "accessConfig": {"authenticationMode": "API"},
        "computeConfig": {"enabled": true, "nodePools": ["system"], "nodeRoleArn": role("karpenter")},
        "storageConfig": {"blockStorage": {"enabled": true}},
        "kubernetesNetworkConfig": {"elasticLoadBalancing": {"enabled": true}},
    }));
    aws.create_nodes(json!({}));
    let adopting = |name: &str, kind: &str| {
        access_set(
            "main",
            "adopt_existing = true",
            &[&entry(name, &format!("type = \"{kind}\""))],
        )
    };
    let workspace = Workspace::new(engine, &aws, &adopting("karpenter", "EC2"));
    workspace
        .is_refused(&aws)
        .says("with AmazonEKSAutoNodePolicy");

    // EKS gives Windows nodes with a custom image the Linux type.
    aws.fault(
        "CreateAccessEntry",
        1,
        403,
        "AccessDeniedException",
        "not authorized to perform iam:PassRole",
    );
    workspace
        .write(&adopting("nodes", "EC2_WINDOWS"))
        .apply_fails()
        .says("was restored");
    assert_eq!(aws.entry_of("nodes")["type"], "EC2_LINUX");
    workspace.converges().says("which now has type EC2_LINUX");
    assert_eq!(aws.entry_of("nodes")["type"], "EC2_WINDOWS");
}

fn a_dead_entry_is_made_again(engine: Engine) {
    let aws = Aws::with_cluster_in("API", true);
    let workspace = Workspace::applied(
        engine,
        &aws,
        &access_set("main", "", &[&admin_entry("deployer")]),
    );
    aws.query("iam", "DeleteRole", "RoleName=deployer");
    workspace
        .plans_a_change()
        .says("Some IAM principals for cluster \"main\" do not exist");
    // IAM gives times in whole seconds.
    std::thread::sleep(std::time::Duration::from_millis(1100));
    aws.create_role("deployer", "/");
    assert_eq!(aws.access_of("deployer"), Value::Null);
    workspace
        .converges()
        .says("no longer works, because its IAM role or user was deleted or recreated");
    assert_eq!(aws.access_of("deployer")["admin"], true);
}

fn what_eks_would_refuse_is_refused_at_plan(engine: Engine) {
    let aws = Aws::with_cluster_in("API", true);
    aws.create_role("ops", "/teams/");
    let workspace = Workspace::new(engine, &aws, "");
    for (entry, key, fix) in [
        (
            entry(
                "karpenter",
                "type = \"EC2_LINUX\"\nkubernetes_groups = [\"a\"]",
            ),
            "[\"karpenter\"].kubernetes_groups",
            "Remove kubernetes_groups",
        ),
        (
            entry("viewer", "kubernetes_group = []"),
            "[\"viewer\"].kubernetes_group",
            "Did you mean \"kubernetes_groups\"?",
        ),
        (
            entry("viewer", &policy("Veiw", "[\"a\"]")),
            "[\"viewer\"].policy_associations",
            "Did you mean AmazonEKSViewPolicy?",
        ),
        (
            entry("ops", ""),
            "[\"ops\"].principal_arn",
            &format!("Use \"{}\"", role("teams/ops"))[..],
        ),
        (
            entry("nodes", "type = \"EC2_LINUX\"").must_replace("1111", "4444"),
            "[\"nodes\"].principal_arn",
            "own AWS account",
        ),
    ] {
        workspace
            .write(&access_set("main", "", &[&entry]))
            .is_refused(&aws)
            .says(&format!("Invalid entries{key} "))
            .says(fix);
    }
    workspace
        .write(&access_set("main", "aws_auth = \"\"", &[]))
        .is_refused(&aws)
        .says("Invalid aws_auth");

    let old = Aws::with_cluster_in("CONFIG_MAP", true);
    Workspace::new(
        engine,
        &old,
        &access_set("main", "", &[&entry("viewer", "")]),
    )
    .is_refused(&old)
    .says("does not accept access entries");
}

fn principals_that_are_not_known_yet_are_judged_at_apply(engine: Engine) {
    let aws = Aws::with_cluster_in("API", false);
    let workspace = Workspace::applied(
        engine,
        &aws,
        &access_set("main", "", &[&admin_entry("platform")]),
    );
    let later = |name: &str, entry: String| {
        let data = format!(
            "resource \"terraform_data\" \"later\" {{ input = \"{}\" }}\n",
            role(name)
        );
        data + &access_set(
            "main",
            "",
            &[&entry.must_replace(
                &format!("\"{}\"", role(name)),
                "terraform_data.later.output",
            )],
        )
    };
    workspace
        .write(&later("viewer", entry("viewer", "")))
        .plans_a_change()
        .says("unless entries turns out to include this principal");
    workspace
        .is_refused(&aws)
        .says("stops being an administrator");
    workspace
        .write(&later("deployer", admin_entry("deployer")))
        .converges();
    assert_eq!(aws.entry_names(), ["deployer"]);
}
