//! Each sample against its expected result. Those are model-labelled, from aws-iam-authenticator's
//! source and the EKS user guide; none was run against EKS.

use serde_json::json;

use crate::run::{
    IAM, Output, assert_says, config_map, eksward, finish, on_input, role_row, sample,
};

const NODE: &str = "role/otter-nodes EC2_LINUX - - -";

fn run(command: &str, name: &str, more: &[&str]) -> Output {
    finish(
        eksward(&[command, "--aws-auth"])
            .arg(sample(name))
            .args(more),
        b"",
    )
}

#[track_caller]
fn migrates(name: &str, outcomes: &str, entries: &[&str]) -> Output {
    let ran = run("migrate", name, &["--format", "json"]);
    assert_eq!(ran.outcomes(), outcomes);
    assert_eq!(ran.entries(), entries);
    let (status, mode) = if outcomes.contains("blocked") {
        (1, "API_AND_CONFIG_MAP")
    } else {
        (0, "API")
    };
    assert_eq!(
        (ran.status, &ran.json()["authentication_mode"]),
        (status, &json!(mode))
    );
    ran
}

#[test]
fn kubectl_get_is_read_without_its_annotation() {
    let admin = "role/otter-admin STANDARD otter-admin otter-oncall ClusterAdmin()";
    let reader = "user/audit-bot STANDARD audit-bot otter-viewers -";
    let ran = migrates(
        "kubectl-get.yaml",
        "converted,converted,converted",
        &[NODE, admin, reader],
    );
    assert_eq!(ran.notes().matches("omits a role's path").count(), 1);
    assert_says(&ran.notes(), "managed node groups");
    assert!(
        !run("migrate", "kubectl-get.yaml", &[])
            .stdout
            .contains("otter-retired")
    );

    assert_eq!(ran.json()["version"], 1);
    let subject = format!("{IAM}role/otter-admin");
    let policy = "arn:aws:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy";
    let entry = json!({
        "principal_arn": subject, "type": "STANDARD", "user_name": "otter-admin",
        "kubernetes_groups": ["otter-oncall"], "policies": [{"policy_arn": policy, "namespaces": []}],
    });
    let mapping = json!({
        "section": "mapRoles", "index": 1, "line": 9, "subject": subject, "outcome": "converted",
        "reason": "The mapping becomes an access entry of type STANDARD.",
    });
    assert_eq!(
        (&ran.json()["entries"][1], &ran.json()["mappings"][1]),
        (&entry, &mapping)
    );
}

#[test]
fn kubectl_describe_is_read() {
    let entries = [
        NODE,
        "role/lynx-admin STANDARD lynx-admin - ClusterAdmin()",
        "user/lynx-reader STANDARD lynx-reader lynx-viewers -",
    ];
    let ran = migrates(
        "kubectl-describe.txt",
        "converted,converted,converted",
        &entries,
    );
    assert_eq!(ran.list("mappings")[2]["line"], 26);
}

#[test]
fn of_a_list_only_aws_auth_is_read() {
    migrates(
        "list-wrapper.json",
        "converted,converted",
        &[NODE, "role/wren-dev STANDARD wren-dev wren-devs -"],
    );
}

#[test]
fn a_row_without_groups_is_kept() {
    let entries = [
        NODE,
        "role/ibis-admin STANDARD ibis-admin - ClusterAdmin()",
        "role/ibis-bound-by-name STANDARD ibis-named - -",
    ];
    migrates(
        "terraform-yamlencode.yaml",
        "converted,converted,converted",
        &entries,
    );
}

#[test]
fn an_administrator_without_a_username_is_to_be_confirmed() {
    let ran = migrates(
        "escaped-scalar.yaml",
        "converted,converted",
        &[NODE, "role/vole-admin STANDARD - - ClusterAdmin()"],
    );
    assert_says(&ran.reason(1), "EKS will generate one");
    assert_says(
        &ran.reason(1),
        "confirm that this principal should be an administrator",
    );
}

#[test]
fn the_last_duplicate_wins_but_users_that_differ_in_case_are_blocked() {
    let entries = [
        NODE,
        "role/finch-ops STANDARD finch-viewer finch-viewers -",
        "user/finch-bot STANDARD bot-two finch-b -",
    ];
    let outcomes = "shadowed,shadowed,converted,converted,shadowed,converted,blocked,blocked";
    let ran = migrates("duplicates.yaml", outcomes, &entries);
    assert_says(&ran.reason(1), "mapRoles[3] (line 22)");
    assert_says(&ran.reason(3), "spells the name Finch-Ops");
    assert_says(&ran.reason(6), "Either mapping may match");
}

#[test]
fn a_path_makes_a_row_inert_and_an_sso_role_needs_one() {
    let entries = ["role/newt-deploy STANDARD newt-deploy newt-deployers -"];
    let ran = migrates(
        "sso-and-paths.yaml",
        "blocked,inert,inert,converted",
        &entries,
    );
    assert_says(&ran.reason(0), "aws-reserved/sso.amazonaws.com/[REGION/]");
    assert_says(&ran.reason(3), "role/teams/newt/newt-deploy");
    let hcl = run("migrate", "sso-and-paths.yaml", &[]);
    assert_says(
        &hcl.stdout,
        r#"#   user_name     = "platform:{{SessionName}}""#,
    );
    assert_says(&hcl.stderr, "blocked: mapRoles[0] (line 8)");
}

#[test]
fn only_templates_that_an_entry_takes_are_converted() {
    let entries = [
        "role/pika-ok STANDARD pika:{{SessionName}} pika-devs -",
        "role/pika-raw STANDARD pika:{{SessionNameRaw}} pika-devs -",
        "role/pika-account STANDARD acct:111122223333:{{SessionName}} pika-devs -",
    ];
    let ran = migrates(
        "templates.yaml",
        "converted,blocked,blocked,converted,converted,blocked",
        &entries,
    );
    assert_says(&ran.reason(1), "\"pika-bare:{{SessionName}}\"");
    assert_says(&ran.reason(2), "bindings to the old name");
    assert_says(&ran.reason(5), "templates in groups");
}

#[test]
fn an_account_is_blocked_once_and_never_becomes_its_root() {
    migrates("map-accounts.yaml", "converted,blocked,shadowed", &[NODE]);
    assert_eq!(
        run("access", "map-accounts.yaml", &["--format", "json"]).json()["accounts"],
        json!(["111122223333"])
    );
}

#[test]
fn an_empty_config_map_says_so() {
    for name in ["empty-sections.yaml", "no-data.json"] {
        let notes = migrates(name, "", &[]).notes();
        assert_says(&notes, "no mappings");
        assert_says(&notes, "is not listed in aws-auth");
    }
}

#[test]
fn a_syntax_error_voids_its_whole_section_and_no_other() {
    let entries = ["user/yak-rescue STANDARD yak-rescue - ClusterAdmin()"];
    let ran = migrates("misindented-groups.yaml", "blocked,converted", &entries);
    let voided = &ran.list("mappings")[0];
    assert_eq!(
        [&voided["section"], &voided["index"], &voided["line"]],
        [&json!("mapRoles"), &json!(null), &json!(15)]
    );
    assert_says(&ran.reason(0), "line 8 of that section");
}

#[test]
fn the_partition_comes_from_the_region_or_else_the_nodes() {
    let entries = [
        "arn:aws-us-gov:iam::111122223333:role/elk-nodes EC2_LINUX - - -",
        "arn:aws-us-gov:iam::111122223333:role/elk-admin STANDARD elk-admin - \
         arn:aws-us-gov:eks::aws:cluster-access-policy/ClusterAdmin()",
    ];
    migrates("govcloud.yaml", "converted,converted,inert", &entries);
    let commercial = run(
        "migrate",
        "govcloud.yaml",
        &["--format", "json", "--region", "eu-west-1"],
    );
    assert_eq!(commercial.outcomes(), "inert,inert,converted");

    let china = json!({"rolearn": "arn:aws-cn:iam::111122223333:role/b", "username": "b"});
    let undecided = on_input(
        "migrate",
        "json",
        &config_map(json!([role_row("a", "a", &[]), china]), json!([])),
    );
    assert_eq!(undecided.outcomes(), "blocked,blocked");
}

#[test]
fn what_no_entry_can_express_is_blocked_and_what_never_matched_is_inert() {
    let entries = [
        "root STANDARD moth-root - ClusterAdmin()",
        "role/moth-in-users STANDARD moth-in-users moth-devs -",
    ];
    let ran = migrates(
        "unmigratable.yaml",
        "blocked,blocked,blocked,inert,inert,converted,inert,converted",
        &entries,
    );
    let causes = [
        "service-linked",
        "reserves",
        "system:monitoring",
        "session",
        "wildcard",
        "only the root user",
        "IAM group",
    ];
    for (position, cause) in causes.into_iter().enumerate() {
        assert_says(&ran.reason(position), cause);
    }
}

#[test]
fn each_kind_of_node_gets_its_type() {
    let node = |name: &str, template: &str, extra: &[&str]| {
        let groups = [&["system:bootstrappers", "system:nodes"], extra].concat();
        role_row(name, &format!("system:node:{{{{{template}}}}}"), &groups)
    };
    let roles = json!([
        node("windows", "EC2PrivateDNSName", &["eks:kube-proxy-windows"]),
        node("fargate", "SessionName", &["system:node-proxier"]),
        node("hybrid", "SessionName", &[]),
        node("mighty", "EC2PrivateDNSName", &["system:masters"]),
    ]);
    let users =
        json!([{"userarn": "arn:aws:sts::111122223333:federated-user/ann", "username": "ann"}]);
    let ran = on_input("migrate", "json", &config_map(roles, users));
    assert_eq!(
        ran.outcomes(),
        "converted,converted,converted,blocked,blocked"
    );
    let entries = [
        "role/windows EC2_WINDOWS - - -",
        "role/fargate FARGATE_LINUX - - -",
        "role/hybrid HYBRID_LINUX - - -",
    ];
    assert_eq!(ran.entries(), entries);
    assert_says(&ran.reason(3), "would lose administrator access");
    assert_says(&ran.reason(4), "federated user");
}

#[test]
fn a_named_creator_stays_an_administrator_with_or_without_a_row() {
    let with_creator = |command: &str, resource: &str| {
        run(
            command,
            "list-wrapper.json",
            &["--format", "json", "--creator", &format!("{IAM}{resource}")],
        )
    };
    assert_eq!(
        with_creator("migrate", "user/ann").entries()[2],
        "user/ann STANDARD - - ClusterAdmin()"
    );
    assert_eq!(
        with_creator("access", "user/ann").principals()[2],
        "creator: user/ann STANDARD - system:masters -"
    );
    let merged = with_creator("migrate", "role/a/wren-dev");
    assert_eq!(
        merged.entries(),
        [
            NODE,
            "role/a/wren-dev STANDARD wren-dev wren-devs ClusterAdmin()"
        ]
    );
    with_creator("migrate", "group/ops").assert_refused("IAM group");
}

#[test]
fn access_shows_what_works_and_what_does_not() {
    let ran = finish(
        eksward(&["access"]).arg(sample("misindented-groups.yaml")),
        b"",
    );
    let expected = format!(
        "{IAM}user/yak-rescue  (administrator)\n  from      aws-auth, line 18\n  username  yak-rescue\n  \
         groups    system:masters\n\nWithout effect\n- mapRoles (line 15)\n  mapRoles is ignored completely"
    );
    assert!(
        ran.status == 0 && ran.stdout.starts_with(&expected),
        "{}",
        ran.stdout
    );

    let ran = run("access", "duplicates.yaml", &["--format", "json"]);
    assert_eq!(
        ran.principals()[0],
        "aws-auth: role/finch-ops STANDARD finch-viewer finch-viewers -"
    );
    let lines: Vec<_> = ran
        .list("without_effect")
        .iter()
        .map(|idle| idle["line"].clone())
        .collect();
    assert_eq!(lines, [8, 13, 27]);
    assert_says(&ran.notes(), "either mapping may match");
}
