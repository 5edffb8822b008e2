//! The sets respect what EKS and AWS make themselves: Capabilities, Auto Mode's nodes and prefix lists.

use serde_json::json;

use crate::harness::{Aws, BASTION, Engine, Workspace, access_set, admin_entry, rule_set};

under_both_engines!(
    exclusive_leaves_the_entry_of_a_capability,
    the_guard_sees_the_hidden_nodes_of_auto_mode,
    aws_s_prefix_lists_count_with_their_weights,
);

fn exclusive_leaves_the_entry_of_a_capability(engine: Engine) {
    let aws = Aws::with_cluster_in("API", false);
    aws.create_capability("deployer");
    // The same policy on a role that no Capability has.
    aws.create_entry("viewer", json!({}));
    aws.rest(
        "POST",
        &format!("{}/access-policies", Aws::entry_path("viewer")),
        json!({"policyArn": "arn:aws:eks::aws:cluster-access-policy/AmazonEKSACKPolicy", "accessScope": {"type": "cluster"}}),
    );
    let config = access_set("main", "exclusive = true", &[&admin_entry("platform")]);

    aws.fault("ListCapabilities", 1000, 403, "AccessDeniedException", "no");
    let workspace = Workspace::applied(engine, &aws, &config);
    assert_eq!(aws.entry_names(), ["deployer", "platform", "viewer"]);

    aws.clear_faults();
    workspace.converges();
    assert_eq!(aws.entry_names(), ["deployer", "platform"]);
}

fn the_guard_sees_the_hidden_nodes_of_auto_mode(engine: Engine) {
    let aws = Aws::sandbox();
    let group = aws.create_cluster(json!({}));
    let from_nodes = format!(
        "nodes = {{ type = \"ingress\", protocol = \"tcp\", from_port = 443, security_groups = [\"{BASTION}\"] }}"
    );
    let workspace = Workspace::applied(engine, &aws, &rule_set("main", &group, "", &[&from_nodes]));
    let interface = json!({"subnet": "subnet-00000000000000001", "security_groups": [BASTION]});
    aws.control(
        "instances",
        json!({"cluster": "main", "auto_mode": true, "interfaces": [interface]}),
    );
    assert!(!aws.ec2("DescribeNetworkInterfaces", "").contains(BASTION));
    workspace
        .write(&rule_set("main", &group, "", &[]))
        .is_refused(&aws)
        .says("the path from nodes such as i-")
        .says("to the Kubernetes API (tcp 443)");
}

fn aws_s_prefix_lists_count_with_their_weights(engine: Engine) {
    let aws = Aws::sandbox();
    let group = aws.create_group("main");
    // Route 53's health checks, Lattice, S3 Express, Ground Station and Instance Connect.
    let lists: Vec<String> = (3..=7)
        .map(|number| format!("pl-0000000000000000{number}"))
        .collect();
    let rule = format!(
        "aws = {{ type = \"ingress\", protocol = \"tcp\", from_port = 443, prefix_list_ids = {lists:?} }}"
    );
    let with = |settings: &str| rule_set("main", &group, settings, &[&rule]);
    let workspace = Workspace::new(engine, &aws, &with("rule_quota = 47"));
    workspace
        .is_refused(&aws)
        .says("would have 48 IPv4 ingress rules");

    aws.control("settings", json!({"rule_quota": 47}));
    workspace
        .write(&with(""))
        .apply_fails()
        .says("RulesPerSecurityGroupLimitExceeded");
    aws.control("settings", json!({"rule_quota": 48}));
    workspace.write(&with("rule_quota = 48")).converges();
}
