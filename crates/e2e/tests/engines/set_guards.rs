//! The sets keep an administrator and a way out, whoever else is applying, and say no more than they must.

use serde_json::json;
use testkit::role;

use crate::harness::{Aws, Engine, Workspace, access_set, admin_entry, cluster, entry, rule_set};

const ALIASES: &str =
    "provider \"eksward\" { alias = \"a\" }\nprovider \"eksward\" { alias = \"b\" }\n";
const APPLY: &[&str] = &["apply", "-auto-approve"];

under_both_engines!(
    two_states_cannot_each_drop_their_administrator_and_their_egress,
    two_aliases_cannot_each_drop_their_administrator_and_their_egress,
    an_administrator_in_another_account_does_not_replace_the_last_verified_one,
    retiring_nodes_with_their_rule_and_entry_takes_two_applies,
    a_refused_configuration_says_how_to_destroy,
    a_new_cluster_and_its_destroy_give_no_false_warning,
    the_creators_entry_may_differ_from_the_one_that_eks_makes,
);

/// A cluster with nodes, and with no administrator and no way out.
fn bare_cluster() -> (Aws, String) {
    let aws = Aws::with_cluster_in("API", false);
    aws.create_nodes(json!({}));
    let group = aws.cluster()["resourcesVpcConfig"]["clusterSecurityGroupId"].clone();
    let group = group.as_str().unwrap().to_owned();
    let open = aws.rule_to(&group, "0.0.0.0/0")["id"].clone();
    aws.ec2(
        "RevokeSecurityGroupEgress",
        &format!(
            "GroupId={group}&SecurityGroupRuleId.1={}",
            open.as_str().unwrap()
        ),
    );
    (aws, group)
}

/// The sets of team `a` or `b`. Each team has its own administrator and its own rule for HTTPS.
fn team(name: &str, group: &str, settings: &str, is_giving_up: bool) -> String {
    let (administrator, to_port) = if name == "a" {
        ("platform", 443)
    } else {
        ("deployer", 444)
    };
    let rule = format!(
        "https = {{ type = \"egress\", protocol = \"tcp\", from_port = 443, to_port = {to_port}, cidr_blocks = [\"0.0.0.0/0\"] }}"
    );
    let (settings, count) = (
        format!("name = \"{name}\"\n{settings}"),
        usize::from(!is_giving_up),
    );
    rule_set(name, group, &settings, &[rule.as_str()][..count])
        + &access_set(
            name,
            &settings,
            &[admin_entry(administrator).as_str()][..count],
        )
}

#[track_caller]
fn assert_one_of_each_is_left(aws: &Aws, group: &str, output: &str) {
    let names = aws.entry_names();
    assert_eq!(
        names.iter().filter(|it| *it != "nodes").count(),
        1,
        "{names:?}\n{output}"
    );
    let rules = aws.rules(group);
    assert_eq!(
        rules.iter().filter(|it| it.contains("0.0.0.0/0")).count(),
        1,
        "{rules:?}\n{output}"
    );
    assert!(output.contains("would break a live cluster"), "{output}");
    assert!(output.contains("would cut access"), "{output}");
    assert!(
        !aws.get("/_sandbox/state")
            .to_string()
            .contains("eksward:leaving")
    );
}

fn two_states_cannot_each_drop_their_administrator_and_their_egress(engine: Engine) {
    for latency in [0, 60] {
        let (aws, group) = bare_cluster();
        let states = ["a", "b"].map(|name| {
            let workspace = Workspace::applied(engine, &aws, &team(name, &group, "", false));
            workspace.write(&team(name, &group, "", true));
            workspace
        });
        aws.control("settings", json!({"latency_millis": latency}));
        let runs = states.each_ref().map(|workspace| workspace.spawn(APPLY));
        let outputs = states
            .iter()
            .zip(runs)
            .map(|(workspace, run)| workspace.finish(run).text);
        assert_one_of_each_is_left(&aws, &group, &outputs.collect::<String>());
    }
}

fn two_aliases_cannot_each_drop_their_administrator_and_their_egress(engine: Engine) {
    for latency in [0, 60] {
        let (aws, group) = bare_cluster();
        let config = |is_giving_up: bool| {
            let sets = |name: &str| {
                team(
                    name,
                    &group,
                    &format!("provider = eksward.{name}"),
                    is_giving_up,
                )
            };
            format!("{ALIASES}{}{}", sets("a"), sets("b"))
        };
        let workspace = Workspace::applied(engine, &aws, &config(false));
        aws.control("settings", json!({"latency_millis": latency}));
        let output = workspace.write(&config(true)).apply_fails();
        assert_one_of_each_is_left(&aws, &group, &output.text);
    }
}

fn an_administrator_in_another_account_does_not_replace_the_last_verified_one(engine: Engine) {
    let aws = Aws::with_cluster_in("API", false);
    let real = admin_entry("platform");
    let mistyped = real.replace("111122223333", "111122223334");
    let workspace = Workspace::applied(engine, &aws, &access_set("main", "", &[&real]));
    let accept = format!("accept_access_loss = [\"{}\"]", role("platform"));
    workspace
        .write(&access_set("main", "", &[&mistyped]))
        .is_refused(&aws)
        .says("cannot be verified")
        .says("arn:aws:iam::111122223334:role/platform")
        .says(&accept);

    // A destroy leaves the one that can be verified, too.
    let both = [real.as_str(), &mistyped.replacen("platform", "partner", 1)];
    workspace.write(&access_set("main", "", &both)).converges();
    workspace.destroy();
    assert_eq!(aws.entry_names(), ["platform"]);
    assert!(aws.entry_of("platform").is_object());

    workspace
        .write(&access_set("main", &accept, &[&mistyped]))
        .converges();
    assert!(aws.entry_of("platform").is_null());
}

fn retiring_nodes_with_their_rule_and_entry_takes_two_applies(engine: Engine) {
    let (aws, group) = bare_cluster();
    let nodes = entry("nodes", "type = \"EC2_LINUX\"");
    let access =
        |entries: &[&str]| access_set("nodes", "name = \"nodes\"\nadopt_existing = true", entries);
    let workspace = Workspace::applied(
        engine,
        &aws,
        &(team("a", &group, "", false) + &access(&[&nodes])),
    );
    let administrator = access_set("a", "name = \"a\"", &[&admin_entry("platform")]);
    workspace
        .write(&(rule_set("a", &group, "name = \"a\"", &[]) + &administrator + &access(&[])))
        .is_refused(&aws)
        .says(
            "If the nodes are being retired, remove the nodes first, and remove these rules in a second apply.",
        )
        .says(
            "If the nodes are being retired, remove the nodes first, and remove their access entry in a second apply.",
        );

    aws.delete("/clusters/main/node-groups/workers", "node_groups");
    workspace.converges();
    assert_eq!(aws.entry_names(), ["platform"]);
}

fn a_refused_configuration_says_how_to_destroy(engine: Engine) {
    let (aws, group) = bare_cluster();
    let workspace = Workspace::applied(engine, &aws, &team("a", &group, "", false));
    workspace
        .write(&team("a", &group, "", true))
        .is_refused(&aws)
        .says("run the destroy with -refresh=false");
    workspace
        .run(&["destroy", "-auto-approve", "-refresh=false"])
        .exits(0);
}

fn with_cluster(access_config: &str, entries: &[&str]) -> String {
    cluster("", &format!("access_config {{\n{access_config}\n}}"))
        + &access_set("main", "", entries).replace("\"main\"\n", "eksward_cluster.main.id\n")
}

fn a_new_cluster_and_its_destroy_give_no_false_warning(engine: Engine) {
    let aws = Aws::sandbox();
    let access = "authentication_mode = \"API_AND_CONFIG_MAP\"\nbootstrap_cluster_creator_admin_permissions = false";
    let https = "https = { type = \"egress\", protocol = \"tcp\", from_port = 443, cidr_blocks = [\"0.0.0.0/0\"] }";
    let group = "${eksward_cluster.main.cluster_security_group_id}";
    let config = with_cluster(access, &[&admin_entry("platform")])
        + &rule_set("main", group, "exclusive = [\"egress\"]", &[https]);
    let workspace = Workspace::new(engine, &aws, &config);
    workspace.converges().omits("aws-auth");
    workspace
        .destroy()
        .omits("so eksward did not")
        .omits("were left");
}

fn the_creators_entry_may_differ_from_the_one_that_eks_makes(engine: Engine) {
    let creator = admin_entry("admin").replace(
        "principal_arn",
        "kubernetes_groups = [\"oncall\"]\nprincipal_arn",
    );
    let aws = Aws::sandbox();
    let workspace = Workspace::new(
        engine,
        &aws,
        &with_cluster("authentication_mode = \"API\"", &[&creator]),
    );
    workspace
        .converges()
        .says("differs from the entry that EKS creates");
    assert_eq!(aws.entry_of("admin")["kubernetesGroups"], json!(["oncall"]));

    // EKS also makes that entry when it enables entries on an older cluster.
    let aws = Aws::with_cluster_in("CONFIG_MAP", true);
    let config = access_set(
        "main",
        "authentication_mode = \"API_AND_CONFIG_MAP\"",
        &[&creator],
    );
    Workspace::new(engine, &aws, &config).converges();
    assert_eq!(aws.entry_of("admin")["kubernetesGroups"], json!(["oncall"]));
}
