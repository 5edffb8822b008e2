//! How many requests a refresh sends, and that sharing them changes no answer.

use std::collections::BTreeMap;

use serde_json::json;

use crate::harness::{Aws, Engine, VPC, Workspace, access_set, entry, start_moto};

under_both_engines!(groups_and_rule_sets_share_their_reads);

const BENCHMARK: &str = include_str!("../../../../bench/eksward/main.tf");

fn benchmark(engine: Engine, aws: &Aws, vpc: &str, groups: u32) -> Workspace {
    let workspace = Workspace::new(engine, aws, BENCHMARK);
    workspace.write_file(
        "terraform.tfvars",
        &format!("vpc_id = \"{vpc}\"\ngroups = {groups}\n"),
    );
    workspace.apply();
    aws.requests();
    workspace
}

/// Counts the requests since the last call, by operation.
fn counts(aws: &Aws) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    for request in aws.requests() {
        *counts
            .entry(request["operation"].as_str().unwrap().to_owned())
            .or_default() += 1;
    }
    counts
}

fn groups_and_rule_sets_share_their_reads(engine: Engine) {
    let aws = Aws::sandbox();
    let workspace = benchmark(engine, &aws, VPC, 10);
    workspace.plans_nothing();
    let sent = counts(&aws);
    assert!(sent.values().sum::<usize>() <= 11, "{sent:?}");

    let id = |name: &str| {
        let group = aws
            .all("security_groups")
            .into_iter()
            .find(|group| group["name"] == name)
            .unwrap();
        group["id"].as_str().unwrap().to_owned()
    };
    aws.ec2(
        "DeleteSecurityGroup",
        &format!("GroupId={}", id("eksward-3")),
    );
    aws.disallow(&id("eksward-7"), 2010, "10.1.0.0/16");
    let plan = workspace.plans_a_change();
    plan.says("2 to add, 1 to change, 0 to destroy")
        .says("group[3] will be created")
        .says("rules[7] will be updated");

    aws.deny_in_ec2("DescribeSecurityGroupRules", 1000);
    workspace
        .run(&["plan"])
        .exits(1)
        .says("needs permission for ec2:DescribeSecurityGroupRules");
}

#[test]
fn the_request_for_rules_does_not_wait_for_the_groups_reply() {
    let aws = Aws::sandbox();
    let workspace = benchmark(Engine::OpenTofu, &aws, VPC, 1);
    // The plan ends at the refusal, so a request that came after the reply would never be sent.
    aws.control("settings", json!({"latency_millis": 1000}));
    aws.deny_in_ec2("DescribeSecurityGroups", 1);
    workspace
        .run(&["plan"])
        .exits(1)
        .says("needs permission for ec2:DescribeSecurityGroups");
    assert_eq!(counts(&aws)["DescribeSecurityGroupRules"], 1);
}

#[test]
fn moto_answers_shared_reads_alike() {
    let moto = start_moto(&[]);
    let aws = Aws::sandbox_before(&moto);
    let vpc = aws.ec2_value("CreateVpc", "CidrBlock=10.0.0.0/16", "vpcId");
    benchmark(Engine::OpenTofu, &aws, &vpc, 3).plans_nothing();
}

#[test]
fn an_entry_takes_two_requests_and_many_roles_take_one() {
    const ENTRIES: usize = 45;
    let aws = Aws::with_cluster_in("API", true);
    let names: Vec<String> = (0..ENTRIES)
        .map(|number| format!("team_{number}"))
        .collect();
    names.iter().for_each(|name| aws.create_role(name, "/"));
    let entries: Vec<String> = names.iter().map(|name| entry(name, "")).collect();
    let config = access_set(
        "main",
        "",
        &entries.iter().map(String::as_str).collect::<Vec<_>>(),
    );
    let workspace = Workspace::applied(Engine::OpenTofu, &aws, &config);

    workspace.plans_nothing();
    let live = aws.all("access_entries").len();
    let expected = [
        ("DescribeAccessEntry", live),
        ("DescribeCluster", 1),
        ("GetCallerIdentity", 1),
        ("ListAccessEntries", 1),
        ("ListAssociatedAccessPolicies", live),
        ("ListRoles", 1),
    ];
    assert_eq!(
        counts(&aws),
        expected
            .map(|(operation, count)| (operation.to_owned(), count))
            .into()
    );

    aws.fault(
        "DescribeAccessEntry",
        12,
        429,
        "TooManyRequestsException",
        "Too Many Requests",
    );
    aws.fault("ListRoles", 1, 403, "AccessDenied", "not you");
    workspace.plans_nothing();
    assert_eq!(
        counts(&aws)["GetRole"],
        ENTRIES,
        "without the listing, each role is looked up"
    );

    aws.query("iam", "DeleteRole", "RoleName=team_7");
    workspace
        .run(&["plan", "-refresh-only", "-detailed-exitcode"])
        .exits(2)
        .says("team_7")
        .omits("team_8");
    // Since something is to change, the entries outside the set are looked up too.
    assert_eq!(
        counts(&aws)["GetRole"],
        1 + live - ENTRIES,
        "only a lookup may say that a role is gone"
    );
}
