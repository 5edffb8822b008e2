//! `eksward_security_group_rules`, apart from its guard.

use serde_json::json;

use crate::harness::{Aws, BASTION, CI, Engine, Journey, VPC, Workspace, rule_set, start_moto};

const ADDRESS: &str = "eksward_security_group_rules.main";
const EXCLUSIVE: &str = "exclusive = [\"ingress\", \"egress\"]";

under_both_engines!(
    journey,
    journey_on_moto,
    equal_rules_merge_and_only_the_difference_is_sent,
    a_failed_addition_keeps_the_old_rules_and_taints_nothing,
    the_quota_is_checked_at_plan_counting_the_peak,
    exclusive_lists_strays_and_spares_what_others_maintain,
    an_equal_rule_stays_unowned_until_adopted,
    sets_share_a_group_and_hand_rules_over,
    moving_a_set_never_drops_its_rules,
    requests_do_not_grow_with_the_rules,
);

fn ingress(name: &str, port: u16, rest: &str) -> String {
    format!("{name} = {{ type = \"ingress\", protocol = \"tcp\", from_port = {port}, {rest} }}")
}

fn from_ten(name: &str, port: u16) -> String {
    ingress(name, port, "cidr_blocks = [\"10.0.0.0/8\"]")
}

fn journey(engine: Engine) {
    run_journey(engine, &Aws::sandbox(), VPC);
}

fn journey_on_moto(engine: Engine) {
    let moto = start_moto(&[]);
    let aws = Aws::only(&moto);
    run_journey(
        engine,
        &aws,
        &aws.ec2_value("CreateVpc", "CidrBlock=10.0.0.0/16", "vpcId"),
    );
}

fn run_journey(engine: Engine, aws: &Aws, vpc: &str) {
    let peer = aws.create_group_in(vpc, "peer");
    let config = |rules: &[&str]| {
        let group = format!(
            "resource \"eksward_security_group\" \"main\" {{\n name = \"main\"\n vpc_id = \"{vpc}\"\n}}\n"
        );
        group
            + &rule_set(
                "main",
                "${eksward_security_group.main.id}",
                EXCLUSIVE,
                rules,
            )
    };
    let mixed = |description: &str| {
        ingress(
            "mixed",
            443,
            &format!(
                "description = \"{description}\", cidr_blocks = [\"10.1.2.3/16\"], ipv6_cidr_blocks = [\"2001:DB8::1/32\"], security_groups = [\"{peer}\"]"
            ),
        )
    };
    let inside =
        "inside = { type = \"egress\", protocol = -1, self = true, description = \"inside\" }";
    let ping = "ping = { type = \"ingress\", protocol = \"icmp\", from_port = 8, cidr_blocks = [\"10.0.0.0/8\"] }";
    let expected = [
        "egress all self",
        "ingress icmp 8..-1 10.0.0.0/8",
        "ingress tcp 443 10.1.0.0/16",
        "ingress tcp 443 2001:db8::/32",
        &format!("ingress tcp 443 {peer}"),
    ];
    Journey {
        address: ADDRESS,
        first: config(&[&mixed("old"), &from_ten("ssh", 22)]),
        second: config(&[&mixed("new"), inside, ping]),
        assert_second: &|id| assert_eq!(aws.rules(id), expected),
        import_needs_update: true,
        drift: &|id| {
            aws.allow(id, 22, "0.0.0.0/0", "by hand");
            aws.disallow(id, 443, "10.1.0.0/16");
        },
        delete_outside: &|id| drop(aws.ec2("DeleteSecurityGroup", &format!("GroupId={id}"))),
        assert_gone: &|id| assert!(!aws.ec2("DescribeSecurityGroups", "").contains(id)),
    }
    .run(engine, aws);
}

fn equal_rules_merge_and_only_the_difference_is_sent(engine: Engine) {
    let aws = Aws::sandbox();
    let group = aws.create_group("main");
    let respelt = "b = { type = \"ingress\", protocol = 6, from_port = \"443\", to_port = 443, cidr_blocks = [\"10.9.9.9/8\"], description = null }";
    let workspace = Workspace::new(
        engine,
        &aws,
        &rule_set(
            "main",
            &group,
            "",
            &[&from_ten("a", 443), respelt, "off = null"],
        ),
    );
    workspace.converges();
    assert_eq!(aws.rules(&group), ["ingress tcp 443 10.0.0.0/8"]);
    let id = aws.rule_to(&group, "10.0.0.0/8")["id"].clone();

    let change = |rule: &str| {
        aws.requests();
        workspace
            .write(&rule_set("main", &group, "", &[rule]))
            .converges();
        aws.writes()
    };
    assert_eq!(change(&from_ten("renamed", 443)), [""; 0]);
    assert_eq!(
        change(&ingress(
            "a",
            443,
            "cidr_blocks = [\"10.0.0.0/8\", \"172.16.0.0/12\"]"
        )),
        ["AuthorizeSecurityGroupIngress"]
    );
    assert_eq!(
        change(&ingress(
            "a",
            443,
            "cidr_blocks = [\"10.0.0.0/8\", \"172.16.0.0/12\"], description = \"VPN\""
        )),
        ["ModifySecurityGroupRules"]
    );
    assert_eq!(aws.rule_to(&group, "10.0.0.0/8")["description"], "VPN");
    assert_eq!(
        change(&ingress(
            "a",
            443,
            "cidr_blocks = [\"10.0.0.0/8\", \"192.168.0.0/16\"]"
        )),
        [
            "AuthorizeSecurityGroupIngress",
            "ModifySecurityGroupRules",
            "RevokeSecurityGroupIngress"
        ]
    );
    assert_eq!(aws.rule_to(&group, "10.0.0.0/8")["id"], id);

    let without_ports = |description: &str| {
        format!(
            "all = {{ type = \"egress\", protocol = \"-1\", self = true, description = \"{description}\" }}"
        )
    };
    change(&without_ports("old"));
    assert_eq!(change(&without_ports("new")), ["ModifySecurityGroupRules"]);
}

fn a_failed_addition_keeps_the_old_rules_and_taints_nothing(engine: Engine) {
    let aws = Aws::sandbox();
    let group = aws.create_group("main");
    let out = "out = { type = \"egress\", protocol = \"udp\", from_port = 123, cidr_blocks = [\"10.0.0.0/8\"] }";
    let workspace = Workspace::new(
        engine,
        &aws,
        &rule_set("main", &group, "", &[&from_ten("a", 80), out]),
    );
    aws.deny_in_ec2("AuthorizeSecurityGroupEgress", 1);
    workspace
        .apply_fails()
        .says("needs permission for ec2:AuthorizeSecurityGroupEgress");
    assert!(workspace.instance(ADDRESS).is_null());
    aws.lose_reply("AuthorizeSecurityGroupEgress");
    workspace.converges();
    assert_eq!(
        aws.rules(&group),
        ["egress udp 123 10.0.0.0/8", "ingress tcp 80 10.0.0.0/8"]
    );

    aws.fault(
        "AuthorizeSecurityGroupIngress",
        1,
        400,
        "RulesPerSecurityGroupLimitExceeded",
        "limit reached",
    );
    workspace
        .write(&rule_set("main", &group, "", &[&from_ten("a", 81)]))
        .apply_fails()
        .says("No rule was revoked");
    assert_eq!(
        aws.rules(&group),
        ["egress udp 123 10.0.0.0/8", "ingress tcp 80 10.0.0.0/8"]
    );
    assert!(workspace.instance(ADDRESS)["status"].is_null());
    aws.lose_reply("RevokeSecurityGroupIngress");
    workspace.converges();
    assert_eq!(aws.rules(&group), ["ingress tcp 81 10.0.0.0/8"]);
}

fn many(group: &str, settings: &str, ports: &str, types: &str) -> String {
    let rules = format!(
        "for pair in setproduct({types}, range({ports})) : join(\"-\", pair) => {{ type = pair[0], protocol = \"tcp\", from_port = pair[1], cidr_blocks = [\"10.0.0.0/8\"] }}"
    );
    rule_set("main", group, settings, &[&rules])
}

fn the_quota_is_checked_at_plan_counting_the_peak(engine: Engine) {
    let aws = Aws::sandbox();
    let group = aws.create_group("main");
    let with = |settings: &str, ports: &str| many(&group, settings, ports, "[\"ingress\"]");
    let workspace = Workspace::new(engine, &aws, &with("rule_quota = 60", "1000, 1061"));
    workspace
        .is_refused(&aws)
        .says("would have 61 IPv4 ingress rules, and the quota is 60");
    workspace
        .write(&with("", "1000, 1061"))
        .plans_a_change()
        .says("may exceed the account's quota");
    workspace
        .write(&with("rule_quota = 60", "1000, 1040"))
        .apply()
        .omits("quota is");
    workspace
        .write(&with("rule_quota = 60", "2000, 2040"))
        .is_refused(&aws)
        .says("peak of 80")
        .says("in a second");
}

fn exclusive_lists_strays_and_spares_what_others_maintain(engine: Engine) {
    let aws = Aws::sandbox();
    let group = aws.create_group("main");
    let balancer = aws.create_group("k8s-elb-a1b2");
    aws.allow(
        &group,
        1,
        "10.1.0.0/16",
        "elbv2.k8s.aws/targetGroupBinding=shared",
    );
    aws.allow(
        &group,
        2,
        "10.2.0.0/16",
        "kubernetes.io/rule/nlb/client=abc",
    );
    aws.allow(&group, 3, &balancer, "");
    aws.allow(&group, 4, "10.4.0.0/16", "scanner of the security team");
    aws.allow(&group, 5, "10.5.0.0/16", "");
    aws.ec2(
        "CreateTags",
        &format!(
            "ResourceId.1={}&Tag.1.Key=owner&Tag.1.Value=netops",
            aws.rule_to(&group, "10.5.0.0/16")["id"].as_str().unwrap()
        ),
    );
    let mut spared = aws.rules(&group);
    aws.allow(&group, 22, "0.0.0.0/0", "just for today");
    // A rule like this belongs to EKS only on the cluster security group.
    aws.ec2(
        "AuthorizeSecurityGroupIngress",
        &format!(
            "GroupId={group}&IpPermissions.1.IpProtocol=-1&IpPermissions.1.Groups.1.GroupId={group}"
        ),
    );

    let settings = "exclusive = [\"ingress\"]\nkeep = [\"scanner *\", \"tag:owner=net*\"]";
    let workspace = Workspace::new(
        engine,
        &aws,
        &rule_set("main", &group, settings, &[&from_ten("a", 9)]),
    );
    workspace
        .plans_a_change()
        .says("ingress tcp 22 from 0.0.0.0/0")
        .says("\"just for today\"")
        .omits("10.4.0.0/16");
    workspace.converges();
    spared.push("ingress tcp 9 10.0.0.0/8".to_owned());
    assert_eq!(aws.rules(&group), spared);

    aws.allow(&group, 3389, CI, "");
    workspace
        .plans_a_change()
        .says(&format!("undeclared: ingress tcp 3389 from {CI}"));
    workspace.destroy();
    assert_eq!(aws.rules(&group).len(), 6);
}

fn an_equal_rule_stays_unowned_until_adopted(engine: Engine) {
    let aws = Aws::sandbox();
    let group = aws.create_group("main");
    aws.allow(&group, 80, "10.0.0.0/8", "theirs");
    let (before, declared) = (
        aws.all("rules"),
        ingress(
            "a",
            80,
            "cidr_blocks = [\"10.0.0.0/8\"], description = \"ours\"",
        ),
    );
    let workspace = Workspace::new(engine, &aws, &rule_set("main", &group, "", &[&declared]));
    workspace.run(&["import", ADDRESS, &group]).exits(0);
    workspace
        .converges()
        .says("0 added, 1 changed, 0 destroyed");
    workspace
        .write(&rule_set("main", &group, "", &[]))
        .plans_a_change()
        .says("another set also declares them: - ingress tcp 80 from 10.0.0.0/8");
    workspace.destroy();
    assert_eq!(aws.all("rules"), before);

    workspace
        .write(&rule_set(
            "main",
            &group,
            "adopt_existing = true\nname = \"web\"",
            &[&declared],
        ))
        .converges();
    let adopted = aws.rule_to(&group, "10.0.0.0/8");
    assert_eq!(
        (&adopted["description"], &adopted["tags"]["eksward:set"]),
        (&json!("ours"), &json!("web"))
    );
    workspace
        .write(&rule_set(
            "main",
            &group,
            "name = \"renamed\"",
            &[&declared],
        ))
        .converges();
    assert_eq!(
        aws.rule_to(&group, "10.0.0.0/8")["tags"]["eksward:set"],
        "renamed"
    );
    workspace.destroy().says("ingress tcp 80 from 10.0.0.0/8");
    assert_eq!(aws.rules(&group), [""; 0]);
}

fn sets_share_a_group_and_hand_rules_over(engine: Engine) {
    let aws = Aws::sandbox();
    let group = aws.create_group("main");
    let (a, b, c) = (from_ten("a", 1), from_ten("b", 2), from_ten("c", 3));
    let sets = |name: &str, first: &[&str], second: &[&str]| {
        let after_second =
            format!("{EXCLUSIVE}\ndepends_on = [eksward_security_group_rules.second]");
        rule_set("main", &group, &after_second, first)
            + &rule_set("second", &group, &format!("name = \"{name}\""), second)
    };
    let workspace = Workspace::new(engine, &aws, &sets("default", &[&a], &[&c]));
    workspace
        .is_refused(&aws)
        .says("are both named \"default\"");
    workspace
        .write(&sets("second", &[&a, &b], &[&c]))
        .converges();
    assert_eq!(aws.rules(&group).len(), 3);

    aws.requests();
    workspace
        .write(&sets("second", &[&a], &[&b, &c]))
        .converges();
    assert_eq!(
        aws.writes(),
        ["CreateTags", "CreateTags", "DeleteTags"],
        "shared, and then handed over"
    );

    // A rule set in another state can be recognised only by the tags on its rules.
    let elsewhere = Workspace::new(
        engine,
        &aws,
        &rule_set("main", &group, "name = \"third\"", &[&b]),
    );
    elsewhere.plans_a_change().says("relies on another set");
}

fn moving_a_set_never_drops_its_rules(engine: Engine) {
    let aws = Aws::sandbox();
    let (group, other) = (aws.create_group("main"), aws.create_group("other"));
    let config = |id: &str, trigger: u8| {
        let data = format!(
            "resource \"terraform_data\" \"id\" {{\n input = \"{id}\"\n triggers_replace = {trigger}\n}}\n"
        );
        data + &rule_set(
            "main",
            "${terraform_data.id.output}",
            "lifecycle { create_before_destroy = true }",
            &[&from_ten("a", 80)],
        )
    };
    let workspace = Workspace::applied(engine, &aws, &config(&group, 1));
    // The security group's id is unknown at plan time, and turns out to be unchanged.
    workspace.write(&config(&group, 2)).converges();
    assert_eq!(aws.writes(), [""; 0]);

    workspace.write(&config(&other, 2)).converges();
    assert_eq!(
        aws.writes(),
        [
            "AuthorizeSecurityGroupIngress",
            "RevokeSecurityGroupIngress"
        ]
    );
    assert_eq!((aws.rules(&group).len(), aws.rules(&other).len()), (0, 1));
}

fn requests_do_not_grow_with_the_rules(engine: Engine) {
    let aws = Aws::sandbox();
    aws.control("settings", json!({"rule_quota": 1000}));
    let group = aws.create_group("main");
    let config = many(
        &group,
        &format!("{EXCLUSIVE}\nrule_quota = 1000"),
        "1000, 1600",
        "[\"ingress\", \"egress\"]",
    );
    let workspace = Workspace::new(engine, &aws, &config);
    aws.requests();
    workspace.apply();
    assert_eq!(aws.requests().len(), 9, "a plan and an apply together");
    assert_eq!(aws.rules(&group).len(), 1200);

    aws.requests();
    workspace.plans_nothing();
    assert_eq!(aws.requests().len(), 1);
    aws.allow(&group, 22, BASTION, "");
    aws.requests();
    workspace.run(&["plan", "-refresh-only"]).exits(0);
    assert_eq!(aws.requests().len(), 2);

    // The creation that takes the most requests: the security group has unmanaged rules in both
    // directions, which no cluster could need.
    workspace.destroy();
    aws.ec2(
        "AuthorizeSecurityGroupEgress",
        &format!("GroupId={group}&IpPermissions.1.IpProtocol=47&IpPermissions.1.IpRanges.1.CidrIp=10.0.0.0/8"),
    );
    workspace.run(&["plan", "-out=saved"]).exits(0);
    aws.requests();
    workspace.run(&["apply", "saved"]).exits(0);
    assert_eq!(aws.requests().len(), 9);
}
