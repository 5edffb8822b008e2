//! No change of rules cuts a path that a live cluster needs.

use serde_json::json;

use crate::harness::{Aws, BASTION, Engine, Workspace, rule_set};

const EGRESS_ONLY: &str = "exclusive = [\"egress\"]";
const INSIDE: &str = "inside = { type = \"egress\", protocol = \"-1\", self = true }";
const S3: &str = "s3 = { type = \"egress\", protocol = \"tcp\", from_port = 443, prefix_list_ids = [\"pl-00000000000000001\"] }";

under_both_engines!(
    a_first_apply_is_refused_until_it_keeps_the_documented_minimum,
    a_public_only_cluster_needs_the_internet,
    protects_nodes_that_carry_another_group,
    what_is_unknown_at_plan_warns_and_is_judged_before_the_revocation,
    two_sets_cannot_each_remove_half_of_a_path,
    what_cannot_be_read_warns_and_is_left_on_destroy,
    a_cluster_without_nodes_only_warns,
);

fn live_cluster() -> (Aws, String) {
    let aws = Aws::sandbox();
    let group = aws.create_cluster(json!({}));
    aws.create_nodes(json!({}));
    (aws, group)
}

fn egress_to_self(protocol: &str, port: u16) -> String {
    format!(
        "{protocol}{port} = {{ type = \"egress\", protocol = \"{protocol}\", from_port = {port}, self = true }}"
    )
}

fn a_first_apply_is_refused_until_it_keeps_the_documented_minimum(engine: Engine) {
    let (aws, group) = live_cluster();
    let minimum = [
        egress_to_self("tcp", 443),
        egress_to_self("tcp", 10250),
        egress_to_self("tcp", 53),
        egress_to_self("udp", 53),
        S3.to_owned(),
    ];
    let paths = [
        "to the Kubernetes API (tcp 443",
        "the path from the control plane to the kubelets",
        "DNS (tcp 53",
        "DNS (udp 53",
        "HTTPS egress",
    ];
    let workspace = Workspace::new(engine, &aws, "");
    for (missing, path) in minimum.iter().zip(paths) {
        let rules: Vec<&str> = minimum
            .iter()
            .filter(|rule| *rule != missing)
            .map(String::as_str)
            .collect();
        let output = workspace
            .write(&rule_set("main", &group, EGRESS_ONLY, &rules))
            .is_refused(&aws);
        output
            .says(path)
            .says("allow_disruption = true")
            .says("second apply");
        paths
            .iter()
            .filter(|other| **other != path)
            .for_each(|other| _ = output.omits(other));
        if missing != S3 {
            output.says(&format!(
                "To keep it open: {}",
                missing.split_once(" = ").unwrap().1
            ));
        }
    }
    workspace.write(&rule_set(
        "main",
        &group,
        EGRESS_ONLY,
        &minimum.each_ref().map(String::as_str),
    ));
    workspace
        .plans_a_change()
        .says("egress all traffic to 0.0.0.0/0");
    workspace.converges();
    assert_eq!(
        aws.writes(),
        [
            "AuthorizeSecurityGroupEgress",
            "RevokeSecurityGroupEgress",
            "CreateTags"
        ]
    );

    workspace
        .write(&rule_set(
            "main",
            &group,
            &format!("{EGRESS_ONLY}\nallow_disruption = true"),
            &[],
        ))
        .converges();
    assert_eq!(aws.rules(&group), ["ingress all self"]);
}

fn a_public_only_cluster_needs_the_internet(engine: Engine) {
    let aws = Aws::sandbox();
    let group = aws
        .create_cluster(json!({"resourcesVpcConfig": {"endpointPublicAccess": true, "endpointPrivateAccess": false}}));
    aws.create_nodes(json!({}));
    let workspace = Workspace::new(
        engine,
        &aws,
        &rule_set("main", &group, EGRESS_ONLY, &[INSIDE, S3]),
    );
    workspace
        .is_refused(&aws)
        .says("to the public endpoint")
        .says("from_port = 443, cidr_blocks = [\"0.0.0.0/0\"]");
}

fn protects_nodes_that_carry_another_group(engine: Engine) {
    let aws = Aws::sandbox();
    let group = aws.create_cluster(json!({}));
    let from = |peer: &str| {
        format!("nodes = {{ type = \"ingress\", protocol = \"tcp\", from_port = 443, {peer} }}")
    };
    let with = |peer: &str| rule_set("main", &group, "", &[&from(peer)]);
    let workspace = Workspace::applied(
        engine,
        &aws,
        &with(&format!("security_groups = [\"{BASTION}\"]")),
    );
    aws.create_nodes(json!({"launchTemplate": {"id": aws.create_template(BASTION)}}));

    // The nodes are in 10.0.1.0/24.
    workspace
        .write(&with("cidr_blocks = [\"10.0.2.0/24\"]"))
        .is_refused(&aws)
        .says("to the Kubernetes API (tcp 443")
        .says(BASTION);
    workspace
        .write(&with("cidr_blocks = [\"10.0.1.0/25\"]"))
        .plans_a_change()
        .says("may close a network path");
    workspace
        .write(&with("cidr_blocks = [\"10.0.1.0/25\", \"10.0.1.128/25\"]"))
        .converges()
        .omits("may close a network path");
    workspace.destroy().says("Rules were left");
    assert_eq!(
        aws.rules(&group)
            .iter()
            .filter(|rule| rule.starts_with("ingress tcp 443"))
            .count(),
        2
    );
}

fn what_is_unknown_at_plan_warns_and_is_judged_before_the_revocation(engine: Engine) {
    let (aws, group) = live_cluster();
    let config = |range: &str| {
        let later = "later = { type = \"egress\", protocol = \"-1\", cidr_blocks = [terraform_data.range.output] }";
        format!("resource \"terraform_data\" \"range\" {{ input = \"{range}\" }}\n")
            + &rule_set("main", &group, EGRESS_ONLY, &[later])
    };
    let workspace = Workspace::new(engine, &aws, &config("192.168.0.0/16"));
    workspace
        .plans_a_change()
        .says("may close a network path")
        .says("unless the rule set turns out to declare them");
    workspace
        .is_refused(&aws)
        .says("would break a live cluster");
    workspace.write(&config("10.0.0.0/16")).converges();
    assert_eq!(
        aws.rules(&group),
        ["egress all 10.0.0.0/16", "ingress all self"]
    );
}

fn two_sets_cannot_each_remove_half_of_a_path(engine: Engine) {
    let (aws, group) = live_cluster();
    let by_range =
        "inside = { type = \"egress\", protocol = \"-1\", cidr_blocks = [\"10.0.0.0/16\"] }";
    let sets = |first: &[&str], second: &[&str]| {
        rule_set("a", &group, EGRESS_ONLY, first) + &rule_set("b", &group, "name = \"b\"", second)
    };
    let workspace = Workspace::applied(engine, &aws, &sets(&[INSIDE, S3], &[by_range]));
    workspace.write(&sets(&[S3], &[])).plans_a_change();
    workspace.apply_fails().says("would break a live cluster");
    assert_eq!(
        aws.rules(&group)
            .iter()
            .filter(|rule| rule.starts_with("egress all"))
            .count(),
        1
    );
}

fn what_cannot_be_read_warns_and_is_left_on_destroy(engine: Engine) {
    let (aws, group) = live_cluster();
    let workspace = Workspace::new(engine, &aws, &rule_set("main", &group, EGRESS_ONLY, &[S3]));
    aws.fault(
        "ListClusters",
        1000,
        403,
        "AccessDeniedException",
        "not authorized",
    );
    workspace
        .is_refused(&aws)
        .says("would break a live cluster");

    aws.fault(
        "DescribeCluster",
        1000,
        403,
        "AccessDeniedException",
        "not authorized",
    );
    workspace
        .write(&rule_set("main", &group, EGRESS_ONLY, &[S3, INSIDE]))
        .apply()
        .says("eks:DescribeCluster is denied");
    workspace.destroy().says("may still need these rules");
    assert_eq!(
        aws.rules(&group),
        [
            "egress all self",
            "egress tcp 443 pl-00000000000000001",
            "ingress all self"
        ]
    );
}

fn a_cluster_without_nodes_only_warns(engine: Engine) {
    let aws = Aws::sandbox();
    let group = aws.create_cluster(json!({"version": "1.33"}));
    let workspace = Workspace::new(
        engine,
        &aws,
        &rule_set(
            "main",
            &group,
            "exclusive = [\"ingress\", \"egress\"]\nadopt_existing = true",
            &[INSIDE],
        ),
    );
    workspace
        .converges()
        .says("closes a network path that nodes will need")
        .says("HTTPS egress");
    workspace.destroy();
    assert_eq!(aws.rules(&group), ["egress all self", "ingress all self"]);
}
