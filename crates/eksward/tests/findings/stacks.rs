//! Several plans and states, given to the binary together.

use fastrand::Rng;
use serde_json::{Value, json};
use testkit::{MustReplace, Output, finish, isolated, samples};

use crate::plan::{Plan, SENSITIVE, UNKNOWN, role, rule};

const CLUSTER: &str = "aws_eks_cluster.main";
const NODES: &str = "aws_eks_node_group.workers";
const NAT_ROUTE: &str = "aws_route.nat";
const SUBNETS: [&str; 2] = ["subnet-a1", "subnet-b1"];
const GROUPS_SOURCE: &str = r#"resource "aws_security_group" "this" {}

resource "aws_security_group_rule" "https" {
  security_group_id = aws_security_group.this.id
  type              = "ingress"
  protocol          = "tcp"
  from_port         = 443
  to_port           = 443
  cidr_blocks       = ["10.0.0.0/16"]
}
"#;

/// A folder of files, in which eksward runs.
struct Workspace(tempfile::TempDir);

impl Workspace {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn file(self, name: &str, text: impl ToString) -> Self {
        let path = self.0.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text.to_string()).unwrap();
        self
    }

    fn plan(self, name: &str, plan: &Plan) -> Self {
        self.file(name, plan.to_json())
    }

    fn state(self, name: &str, applied: &Plan) -> Self {
        self.file(name, state_after(applied))
    }

    fn run_with_input(&self, arguments: &[&str], input: &str) -> Output {
        let mut eksward = isolated(env!("CARGO_BIN_EXE_eksward"), arguments);
        finish(eksward.current_dir(self.0.path()), input.as_bytes())
    }

    fn run(&self, arguments: &[&str]) -> Output {
        self.run_with_input(arguments, "")
    }

    fn check(&self, arguments: &[&str]) -> Output {
        self.run(&[&["check", "--format", "json"], arguments].concat())
    }
}

fn state_after(plan: &Plan) -> Value {
    let resource = |(address, attributes): (&String, &Value)| {
        let (mode, rest) =
            (address.strip_prefix("data.")).map_or(("managed", &**address), |rest| ("data", rest));
        let (type_name, name) = rest.split_once('.').unwrap();
        json!({"mode": mode, "type": type_name, "name": name, "instances": [{"attributes": attributes}]})
    };
    let resources: Vec<Value> = plan.resources().iter().map(resource).collect();
    json!({"version": 4, "terraform_version": "1.9.0", "serial": 1, "lineage": "a", "resources": resources})
}

/// Two private subnets, whose way out is a NAT gateway in a public one.
fn network() -> Plan {
    let vpc = json!({
        "id": "vpc-1", "cidr_block": "10.0.0.0/16", "enable_dns_support": true, "enable_dns_hostnames": true,
        "main_route_table_id": "rtb-0", "default_network_acl_id": "acl-0", "default_security_group_id": "sg-0",
    });
    let default_route = |table: &str, argument: &str, target: &str| json!({"route_table_id": table, "destination_cidr_block": "0.0.0.0/0", argument: target});
    let mut plan = Plan::default()
        .with("aws_vpc.this", vpc)
        .with(
            "aws_internet_gateway.this",
            json!({"id": "igw-1", "vpc_id": "vpc-1"}),
        )
        .with(
            "aws_nat_gateway.this",
            json!({"id": "nat-1", "subnet_id": "subnet-c1", "public_ip": "198.51.100.7"}),
        )
        .with(
            "aws_route_table.private",
            json!({"id": "rtb-1", "vpc_id": "vpc-1"}),
        )
        .with(
            "aws_route_table.public",
            json!({"id": "rtb-2", "vpc_id": "vpc-1"}),
        )
        .with(NAT_ROUTE, default_route("rtb-1", "nat_gateway_id", "nat-1"))
        .with(
            "aws_route.internet",
            default_route("rtb-2", "gateway_id", "igw-1"),
        );
    for (number, (zone, table)) in [("a", "rtb-1"), ("b", "rtb-1"), ("c", "rtb-2")]
        .iter()
        .enumerate()
    {
        let id = format!("subnet-{zone}1");
        let subnet = json!({"id": id, "vpc_id": "vpc-1", "cidr_block": format!("10.0.{number}.0/24"), "availability_zone": format!("eu-west-1{zone}")});
        plan = plan.with(&format!("aws_subnet.{zone}"), subnet).with(
            &format!("aws_route_table_association.{zone}"),
            json!({"subnet_id": id, "route_table_id": table}),
        );
    }
    plan
}

/// It names its network only by ids.
fn cluster() -> Plan {
    let vpc = json!({
        "cluster_security_group_id": "sg-e0", "subnet_ids": SUBNETS, "vpc_id": "vpc-1",
        "endpoint_private_access": true, "endpoint_public_access": false,
    });
    let access =
        json!({"authentication_mode": "API", "bootstrap_cluster_creator_admin_permissions": false});
    let nodes = json!({
        "arn": "arn:aws:eks:eu-west-1:111122223333:nodegroup/main/workers/1", "cluster_name": "main",
        "node_group_name": "workers", "node_role_arn": role("nodes"), "subnet_ids": SUBNETS,
    });
    let arn = "arn:aws:eks:eu-west-1:111122223333:cluster/main";
    Plan::default()
        .with(CLUSTER, json!({"arn": arn, "name": "main", "version": "1.33", "vpc_config": [vpc], "access_config": [access]}))
        .with(NODES, nodes)
        .with_entry("admin", "admin", json!({}))
        .with_policy("admin", "ClusterAdmin")
}

/// The same configuration, applied in another account.
fn in_other_account(plan: &Plan) -> Plan {
    let moved = |other: Plan, (address, value): (&String, &Value)| {
        let mut text: String = value.to_string().replace("111122223333", "444455556666");
        for prefix in ["vpc-", "subnet-", "sg-", "rtb-", "acl-", "igw-", "nat-"] {
            text = text.replace(prefix, &format!("{prefix}f"));
        }
        other.with(address, serde_json::from_str(&text).unwrap())
    };
    plan.resources().iter().fold(Plan::default(), moved)
}

/// A first plan of [`GROUPS_SOURCE`].
fn new_groups() -> Plan {
    Plan::default()
        .with("aws_security_group.this", json!({"id": UNKNOWN}))
        .with_rule("https", rule(UNKNOWN, "ingress", "tcp", 443, "10.0.0.0/16"))
}

fn lookup_of_cluster() -> Plan {
    let value: Value = cluster().resources()[CLUSTER].clone();
    Plan::default().with("data.aws_eks_cluster.this", value)
}

/// Each as `ID ADDRESS`.
fn errors(output: &Output) -> Vec<String> {
    let findings = output.list("findings").into_iter();
    (findings.filter(|finding| finding["severity"] == "error"))
        .map(|finding| format!("{} {}", text(&finding["id"]), text(&finding["address"])))
        .collect()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn column(output: &Output, list: &str, field: &str) -> Vec<String> {
    (output.list(list).iter())
        .map(|item| text(&item[field]).to_owned())
        .collect()
}

#[track_caller]
fn assert_one_note(output: &Output, fragment: &str) {
    let notes: Vec<Value> = output.list("notes");
    let found = notes.iter().filter(|note| text(note).contains(fragment));
    assert_eq!(found.count(), 1, "{fragment:?} in {notes:?}");
}

#[test]
fn a_network_plan_with_the_clusters_state_names_the_cluster_that_it_cuts_off() {
    let workspace = Workspace::new()
        .plan("same.json", &network().applied())
        .plan("cut.json", &network().applied().without(NAT_ROUTE))
        .state("cluster.tfstate", &cluster());
    workspace.check(&["cut.json"]).exits(0);
    let healthy = workspace.check(&["same.json", "cluster.tfstate"]).exits(0);
    assert_eq!(healthy.list("undetermined"), Vec::<Value>::new());

    let cut = workspace.check(&["cut.json", "cluster.tfstate"]).exits(1);
    assert_eq!(errors(&cut), [format!("nodes-to-aws {NODES}")]);
    cut.says("cuts off cluster main");
}

#[test]
fn a_cluster_plan_is_judged_through_the_routes_in_the_networks_state() {
    let workspace = Workspace::new()
        .plan("cluster.json", &cluster())
        .state("routed.tfstate", &network())
        .state("closed.tfstate", &network().without(NAT_ROUTE));
    workspace
        .check(&["cluster.json", "routed.tfstate"])
        .exits(0);
    let closed = workspace.check(&["cluster.json", "closed.tfstate"]);
    assert_eq!(errors(&closed), [format!("nodes-to-aws {NODES}")]);

    let reach = |state: &str| {
        let path = ["--from", "nodes", "--to", "internet", "--port", "443"];
        workspace.run(&[&["reach", "cluster.json", state], &path[..]].concat())
    };
    reach("routed.tfstate")
        .exits(0)
        .says("aws_nat_gateway.this");
    reach("closed.tfstate").exits(1);
}

#[test]
fn one_source_may_be_standard_input() {
    let workspace = Workspace::new().state("cluster.tfstate", &cluster());
    let cut: String = network().applied().without(NAT_ROUTE).to_json().to_string();
    (workspace.run_with_input(&["check", "cluster.tfstate", "-"], &cut))
        .exits(1)
        .says("standard input: ");
    (workspace.run_with_input(&["check", "-", "-"], &cut)).assert_refused("give - once");
}

#[test]
fn the_same_file_twice_changes_nothing() {
    let workspace = Workspace::new()
        .plan("plan.json", &cluster())
        .plan("copy.json", &cluster());
    let once: String = workspace.check(&["plan.json"]).stdout;
    for other in ["plan.json", "./plan.json", "copy.json"] {
        assert_eq!(workspace.check(&["plan.json", other]).stdout, once);
    }
}

#[test]
fn a_source_that_cannot_be_used_is_named() {
    let workspace = Workspace::new()
        .plan("plan.json", &cluster())
        .state("network.tfstate", &network())
        .file("broken.json", "{\"format_version\":")
        .file("aws-auth.yaml", "kind: ConfigMap\nmetadata: {name: aws-auth, namespace: kube-system}\ndata: {mapRoles: '[]'}\n");
    for (other, cause) in [
        (
            "broken.json",
            "cannot read broken.json: the JSON is truncated",
        ),
        ("absent.json", "cannot read absent.json"),
    ] {
        workspace.check(&["plan.json", other]).assert_refused(cause);
    }
    (workspace.check(&["plan.json", "network.tfstate", "--source", "absent"]))
        .assert_refused("absent is not a folder");
    (workspace.run(&["access", "plan.json", "aws-auth.yaml"])).assert_refused("with --aws-auth");
}

#[test]
fn a_folder_stands_for_the_plans_of_its_units_but_not_for_cached_copies() {
    let workspace = Workspace::new()
        .plan(
            "out/prod/vpc/tfplan.json",
            &network().applied().without(NAT_ROUTE),
        )
        .plan(
            "out/.terragrunt-stack/eks/tfplan.json",
            &cluster().applied(),
        )
        .file("out/prod/vpc/.terragrunt-cache/a/b/tfplan.json", "old")
        .file("out/prod/vpc/.terraform/modules/a/tfplan.json", "old")
        .file("out/prod/vpc/inputs.json", "{}");
    workspace
        .check(&["out"])
        .exits(1)
        .says("cuts off cluster main");
}

#[test]
fn of_a_units_two_plans_the_saved_one_is_read() {
    let workspace = Workspace::new()
        .plan("out/eks/tfplan.json", &cluster())
        .file("out/eks/tfplan.tfplan", "PK damaged");
    (workspace.check(&["out"])).assert_refused("cannot read out/eks/tfplan.tfplan");
}

#[test]
fn a_saved_plan_and_its_json_are_one_stack() {
    for name in ["first", "change"] {
        let paths = ["tfplan", "json"].map(|form| samples::plan(&format!("{name}.{form}")));
        let [saved, json] = paths.each_ref().map(|path| path.to_str().unwrap());
        let workspace = Workspace::new();
        let (alone, both) = (workspace.check(&[saved]), workspace.check(&[json, saved]));
        assert_one_note(&both, "shows the same stack as");
        assert_eq!(both.list("clusters"), alone.list("clusters"));
        assert_eq!(
            column(&both, "findings", "address"),
            column(&alone, "findings", "address")
        );
    }
}

#[test]
fn a_folder_with_no_plan_or_too_many_is_refused() {
    let mut workspace = Workspace::new().file("out/.terragrunt-cache/a/tfplan.json", "{}");
    (workspace.check(&["out"]))
        .assert_refused("the folder out has no tfplan.tfplan or tfplan.json");
    for unit in 0..=1000 {
        workspace = workspace.file(&format!("out/{unit}/tfplan.json"), "{}");
    }
    (workspace.check(&["out"])).assert_refused("1001 plans and states, and the limit is 1000");
}

#[test]
fn new_objects_at_one_address_in_two_stacks_stay_apart() {
    let workspace = Workspace::new()
        .plan("dev/plan.json", &new_groups())
        .file("dev/main.tf", GROUPS_SOURCE)
        .plan(
            "prod/plan.json",
            &new_groups().with("aws_eip.only_here", json!({})),
        )
        .file(
            "prod/main.tf",
            format!("{GROUPS_SOURCE}resource \"aws_eip\" \"only_here\" {{}}"),
        );
    let output = workspace
        .check(&["dev/plan.json", "prod/plan.json"])
        .exits(0);
    output.omits("duplicate-rule").omits("source was not read");

    let reach = |to: &str| {
        let path = ["--from", "10.0.0.1", "--to", to, "--port", "443"];
        workspace.run(&[&["reach", "dev/plan.json", "prod/plan.json"], &path[..]].concat())
    };
    reach("aws_security_group.this@prod").exits(0).omits("@dev");
}

#[test]
fn a_finding_points_to_its_own_stacks_file() {
    let again = r#"resource "aws_security_group_rule" "again" {
  security_group_id = aws_security_group.this.id
  type              = "ingress"
  protocol          = "tcp"
  from_port         = 443
  to_port           = 443
  cidr_blocks       = ["10.0.0.0/16"]
}
"#;
    let twice: Plan =
        new_groups().with_rule("again", rule(UNKNOWN, "ingress", "tcp", 443, "10.0.0.0/16"));
    let workspace = Workspace::new()
        .plan("out/dev/tfplan.json", &new_groups())
        .file("live/dev/main.tf", GROUPS_SOURCE)
        .plan("out/prod/tfplan.json", &twice)
        .file("live/prod/main.tf", format!("{again}{GROUPS_SOURCE}"))
        .plan("out/eks/tfplan.json", &cluster())
        .state("vpc.tfstate", &network().without(NAT_ROUTE));
    let sources = ["out", "vpc.tfstate", "--source", "live"];
    let output = workspace.check(&sources);
    let findings: Vec<Value> = output.list("findings");
    let duplicate = findings
        .iter()
        .find(|one| one["id"] == "duplicate-rule")
        .unwrap();
    assert_eq!(
        json!([duplicate["address"], duplicate["file"], duplicate["line"]]),
        json!([
            "aws_security_group_rule.https@prod",
            "live/prod/main.tf",
            11
        ])
    );
    assert_one_note(
        &output,
        "out/eks/tfplan.json: The root module's source was not read",
    );

    let sarif: Value = workspace
        .run(&[&["check", "--format", "sarif"], &sources[..]].concat())
        .json();
    let uri_of = |id: &str| {
        let mut results = sarif["runs"][0]["results"].as_array().unwrap().iter();
        let result: &Value = results.find(|result| result["ruleId"] == id).unwrap();
        result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"].clone()
    };
    assert_eq!(uri_of("duplicate-rule"), "live/prod/main.tf");
    assert_eq!(uri_of("nodes-to-aws"), "out/eks/tfplan.json");
}

#[test]
fn another_stacks_source_in_the_current_folder_is_not_used() {
    let workspace = Workspace::new()
        .file("main.tf", GROUPS_SOURCE)
        .plan("groups.json", &new_groups())
        .plan("network.json", &network().applied().without(NAT_ROUTE))
        .state("cluster.tfstate", &cluster());
    let output = workspace.check(&["groups.json", "network.json", "cluster.tfstate"]);
    assert_eq!(errors(&output), [format!("nodes-to-aws {NODES}")]);
    assert_one_note(&output, "source was not read");
}

fn dev_and_prod(prod: &Plan) -> Workspace {
    Workspace::new()
        .plan(
            "out/dev/eks/tfplan.json",
            &in_other_account(&cluster()).applied(),
        )
        .plan(
            "out/dev/vpc/tfplan.json",
            &in_other_account(&network()).applied(),
        )
        .plan("out/prod/eks/tfplan.json", prod)
        .plan(
            "out/prod/vpc/tfplan.json",
            &network().applied().without(NAT_ROUTE),
        )
}

#[test]
fn clusters_of_one_name_in_two_accounts_stay_apart() {
    for prod in [cluster().applied(), cluster()] {
        let workspace = dev_and_prod(&prod);
        let output = workspace.check(&["out"]);
        assert_eq!(errors(&output), [format!("nodes-to-aws {NODES}@prod/eks")]);
        assert_eq!(output.list("undetermined"), Vec::<Value>::new());
        assert_eq!(
            column(&output, "clusters", "address"),
            [format!("{CLUSTER}@dev/eks"), format!("{CLUSTER}@prod/eks")]
        );
        (workspace.check(&["out", "--cluster", "main"]))
            .assert_refused("several clusters are called");
        (workspace.check(&["out", "--cluster", &format!("{CLUSTER}@dev/eks")])).exits(0);
    }
}

#[test]
fn a_suppression_holds_for_every_stack_unless_it_has_a_label() {
    for (label, status) in [("", 0), ("@prod/eks", 0), ("@dev/eks", 1)] {
        let settings = format!(
            "[[suppress]]\nid = \"nodes-to-aws\"\naddress = \"{NODES}{label}\"\nreason = \"A proxy.\""
        );
        let workspace = dev_and_prod(&cluster().applied()).file("eksward.toml", settings);
        workspace.check(&["out"]).exits(status);
    }
}

#[test]
fn text_to_paste_has_no_label_and_no_address_of_another_stack() {
    let template = json!({"id": "lt-1", "latest_version": 1, "vpc_security_group_ids": ["sg-b0"]});
    let with_template: Plan = cluster().with("aws_launch_template.workers", template).set(
        NODES,
        "launch_template",
        json!([{"id": "lt-1", "version": "1"}]),
    );
    let group = |plan: Plan| plan.with("aws_security_group.nodes", json!({"id": "sg-b0"}));
    let lookup: Plan = Plan::default().with("data.aws_eks_cluster.main", json!({}));
    let workspace = Workspace::new()
        .plan("split.json", &with_template.clone().applied())
        .state("groups.tfstate", &group(Plan::default()))
        .plan("together.json", &group(with_template).applied())
        .state("network.tfstate", &network())
        .plan(
            "new.json",
            &lookup.with("aws_security_group.nodes", json!({"id": UNKNOWN})),
        );
    let code = |sources: &[&str]| {
        let remedies: Vec<String> = column(&workspace.check(sources), "findings", "remedy");
        let code = remedies
            .iter()
            .filter_map(|remedy| remedy.split_once("\n\n"));
        code.map(|(_, code)| code).collect::<String>()
    };
    // With new.json, the security group's address has a label.
    for other in ["network.tfstate", "new.json"] {
        let code: String = code(&["together.json", other]);
        assert!(
            code.contains("= aws_security_group.nodes.id") && !code.contains('@'),
            "{code}"
        );
    }
    let code: String = code(&["split.json", "groups.tfstate"]);
    assert!(
        code.contains("\"sg-b0\"") && !code.contains("aws_security_group.nodes"),
        "{code}"
    );
}

#[test]
fn state_of_a_planned_stack_is_left_out() {
    let workspace = Workspace::new()
        .plan("network.json", &network().applied().without(NAT_ROUTE))
        .state("network.tfstate", &network())
        .state("cluster.tfstate", &cluster());
    let output = workspace.check(&["network.json", "network.tfstate", "cluster.tfstate"]);
    assert_eq!(errors(&output), [format!("nodes-to-aws {NODES}")]);
    assert_one_note(&output, "network.tfstate is not used");
}

#[test]
fn what_two_sources_of_one_stack_disagree_about_is_unknown() {
    let without_dns: Plan = network().set("aws_vpc.this", "enable_dns_support", false);
    let public: Plan = network().set("aws_route_table_association.a", "route_table_id", "rtb-2");
    for (broken, address) in [
        (network().without(NAT_ROUTE), NAT_ROUTE),
        (without_dns, "aws_vpc.this"),
        (public, "aws_route_table_association.a"),
    ] {
        let workspace = Workspace::new()
            .plan("cluster.json", &cluster())
            .state("a.tfstate", &network())
            .state("broken.tfstate", &broken)
            .state("c.tfstate", &network())
            .plan("a.json", &network().applied())
            .plan("broken.json", &broken.clone().applied());
        workspace
            .check(&["cluster.json", "broken.tfstate"])
            .exits(1);
        for pair in [
            ["a.tfstate", "broken.tfstate"],
            ["broken.tfstate", "c.tfstate"],
            ["a.json", "broken.json"],
        ] {
            let output = workspace
                .check(&["cluster.json", pair[0], pair[1]])
                .exits(0);
            assert_one_note(&output, &format!("disagree about {address}."));
            assert!(!output.list("undetermined").is_empty(), "{}", output.stdout);
        }
    }
}

#[test]
fn a_deletion_that_only_one_of_two_plans_makes_is_not_certain() {
    let workspace = Workspace::new()
        .state("cluster.tfstate", &cluster())
        .plan("a.json", &network().applied().without(NAT_ROUTE))
        .plan("b.json", &network().applied());
    let output = workspace
        .check(&["cluster.tfstate", "a.json", "b.json"])
        .exits(0);
    assert_one_note(&output, "disagree about aws_route.nat");
}

#[test]
fn what_two_stacks_disagree_about_in_one_object_is_unknown() {
    let association = json!({"subnet_id": "subnet-a1", "route_table_id": "rtb-2"});
    let other: Plan = Plan::default().with("aws_route_table_association.other", association);
    for name in ["a.tfstate", "z.tfstate"] {
        let workspace = Workspace::new()
            .plan("cluster.json", &cluster())
            .state("network.tfstate", &network())
            .state(name, &other);
        let output = workspace
            .check(&["cluster.json", "network.tfstate", name])
            .exits(0);
        assert_one_note(&output, "manage the same objects");
        assert!(!output.list("undetermined").is_empty());
    }
}

#[test]
fn a_node_group_that_two_stacks_manage_appears_once() {
    let other: Plan = Plan::default().with(
        "aws_eks_node_group.moved",
        cluster().resources()[NODES].clone(),
    );
    let workspace = Workspace::new()
        .plan("cluster.json", &cluster().applied())
        .state("network.tfstate", &network())
        .state("nodes.tfstate", &other);
    let paths = |sources: &[&str]| workspace.check(sources).list("clusters")[0]["paths"].clone();
    assert_eq!(
        paths(&["cluster.json", "network.tfstate", "nodes.tfstate"]),
        paths(&["cluster.json", "network.tfstate"])
    );
}

#[test]
fn a_plan_that_stops_looking_a_cluster_up_does_not_delete_it() {
    let mut plan: Value = Plan::default().to_json();
    let lookup = json!({
        "address": "data.aws_eks_cluster.this", "mode": "data", "type": "aws_eks_cluster", "name": "this",
        "change": {"actions": ["delete"], "before": cluster().resources()[CLUSTER], "after": null},
    });
    plan["resource_changes"] = json!([lookup]);
    let workspace = Workspace::new()
        .file("addons.json", plan)
        .state("cluster.tfstate", &cluster());
    let output = workspace
        .check(&["addons.json", "cluster.tfstate"])
        .exits(0);
    assert_eq!(column(&output, "clusters", "address"), [CLUSTER]);
}

#[test]
fn access_is_judged_with_the_entries_of_every_stack() {
    let team: Plan = lookup_of_cluster()
        .with_entry("ops", "ops", json!({}))
        .with_policy("ops", "ClusterAdmin");
    let leaving: Plan = (team.applied().without("aws_eks_access_entry.ops"))
        .without("aws_eks_access_policy_association.ops");
    let without_admin: Plan = (cluster().without("aws_eks_access_entry.admin"))
        .without("aws_eks_access_policy_association.admin");
    let workspace = Workspace::new()
        .plan("team.json", &leaving)
        .state("cluster.tfstate", &cluster())
        .state("bare.tfstate", &without_admin);
    let output = workspace.check(&["team.json", "cluster.tfstate"]).exits(0);
    output.omits("no-admin");
    let locked_out = workspace.check(&["team.json", "bare.tfstate"]);
    assert!(errors(&locked_out).contains(&format!("no-admin {CLUSTER}")));
    (workspace.run(&["access", "team.json", "cluster.tfstate"]))
        .says("role/admin")
        .says("role/ops");
}

#[test]
fn the_caller_of_another_stack_is_not_the_clusters_creator() {
    let creator = "access_config.bootstrap_cluster_creator_admin_permissions";
    let caller = |plan: Plan| {
        plan.with(
            "data.aws_caller_identity.this",
            json!({"arn": role("admin")}),
        )
    };
    let workspace = Workspace::new()
        .plan("other.json", &cluster().set(CLUSTER, creator, true))
        .plan("same.json", &caller(cluster().set(CLUSTER, creator, true)))
        .state("network.tfstate", &caller(network()));
    workspace.check(&["other.json", "network.tfstate"]).exits(0);
    (workspace.check(&["same.json", "network.tfstate"]).exits(1)).says("duplicate-access-entry");
}

#[test]
fn a_name_that_one_stack_marks_as_sensitive_is_hidden_in_all() {
    let entry: Plan = (Plan::default().with_entry("ops", "ops", json!({}))).set(
        "aws_eks_access_entry.ops",
        "cluster_name",
        format!("{SENSITIVE}hush"),
    );
    let state: String = state_after(&cluster())
        .to_string()
        .must_replace("\"main\",\"version", "\"hush\",\"version");
    let workspace = Workspace::new()
        .plan("team.json", &entry)
        .file("cluster.tfstate", state);
    workspace.check(&["cluster.tfstate"]).says("hush");
    workspace
        .check(&["team.json", "cluster.tfstate"])
        .omits("hush");
}

#[test]
fn a_rule_that_only_another_stacks_state_lists_may_be_gone() {
    let listed = json!([{"protocol": "tcp", "from_port": 443, "to_port": 443, "cidr_blocks": ["10.0.0.0/16"]}]);
    let group: Plan = Plan::default().with(
        "aws_security_group.shared",
        json!({"id": "sg-b0", "ingress": listed}),
    );
    let adding: Plan =
        Plan::default().with_rule("https", rule("sg-b0", "ingress", "tcp", 443, "10.0.0.0/16"));
    let workspace = Workspace::new()
        .state("groups.tfstate", &group)
        .plan("rules.json", &adding);
    (workspace.check(&["groups.tfstate", "rules.json"]).exits(0)).says("duplicate-rule");
}

#[test]
fn a_route_on_a_mock_table_may_be_the_real_tables_way_out() {
    for (table, is_mock) in [
        ("rtb-mock", true),
        ("temporary-dummy-id", true),
        ("rtb-00000000", true),
        ("rtb-12345678", true),
        ("rtb-0123456789abcdef0", true),
        ("rtb-00000000000000001", false),
        ("rtb-0c7e91d4b2a86f350", false),
        ("rtb-9", false),
    ] {
        let route = json!({"route_table_id": table, "destination_cidr_block": "0.0.0.0/0", "nat_gateway_id": "nat-1"});
        let workspace = Workspace::new()
            .plan("out/eks/tfplan.json", &cluster())
            .plan("out/vpc/tfplan.json", &network().without(NAT_ROUTE))
            .plan(
                "out/routes/tfplan.json",
                &Plan::default().with(NAT_ROUTE, route),
            );
        let output = workspace.check(&["out"]).exits(i32::from(!is_mock));
        if is_mock {
            assert_one_note(&output, &format!("mock outputs: {table}."));
        } else {
            output.omits("mock");
        }
    }
}

#[test]
fn an_id_that_a_source_defines_is_no_mock() {
    let renamed = |plan: Plan| plan.with_every("subnet-a1", "subnet-12345678");
    let workspace = Workspace::new()
        .plan("cluster.json", &renamed(cluster()))
        .state("network.tfstate", &renamed(network().without(NAT_ROUTE)));
    workspace
        .check(&["cluster.json", "network.tfstate"])
        .exits(1)
        .omits("mock");
}

#[test]
fn mocks_in_two_stacks_are_no_duplicates_and_a_mock_peer_is_a_peer() {
    let unit = |name: &str| {
        Plan::default()
            .with_rule(
                name,
                rule("sg-12345678", "ingress", "tcp", 443, "10.0.0.0/16"),
            )
            .with_rule(
                &format!("{name}_peer"),
                rule("sg-e0", "ingress", "tcp", 443, "sg-mock"),
            )
            .with(
                &format!("aws_eks_access_entry.{name}"),
                json!({"cluster_name": "mock-cluster", "principal_arn": role("ops")}),
            )
    };
    let workspace = Workspace::new()
        .plan("out/a/tfplan.json", &unit("a"))
        .plan("out/b/tfplan.json", &unit("b"));
    let output = workspace.check(&["out"]).exits(0);
    assert_one_note(&output, "out/a/tfplan.json has values that look like");
    output.omits("rule-without-peer");
}

#[test]
fn a_range_beside_mock_ids_may_be_a_mock_too() {
    let template = json!({"id": "lt-1", "latest_version": 1, "vpc_security_group_ids": ["sg-b0"]});
    let in_vpc = |vpc: &str| {
        let mut plan: Plan = cluster()
            .with("aws_launch_template.workers", template.clone())
            .set(
                NODES,
                "launch_template",
                json!([{"id": "lt-1", "version": "1"}]),
            )
            .with(
                "aws_security_group.nodes",
                json!({"id": "sg-b0", "vpc_id": vpc}),
            )
            .with_rule("out", rule("sg-b0", "egress", "-1", 0, "0.0.0.0/0"));
        for (name, group) in [("nodes", "sg-b0"), ("api", "sg-e0")] {
            plan = plan.with_rule(name, rule(group, "ingress", "-1", 0, "10.99.0.0/16"));
        }
        plan
    };
    let workspace = Workspace::new()
        .plan("real.json", &in_vpc("vpc-1"))
        .plan("mocked.json", &in_vpc("vpc-mock"))
        .state("network.tfstate", &network());
    workspace.check(&["real.json", "network.tfstate"]).exits(1);
    workspace
        .check(&["mocked.json", "network.tfstate"])
        .exits(0);
}

#[test]
fn a_cluster_in_mock_subnets_gets_a_note_and_no_error() {
    let in_subnet = |id: &str| {
        let plan: Plan = cluster().with_every("subnet-a1", id);
        plan.with_every("subnet-b1", id)
    };
    let workspace = Workspace::new()
        .plan("malformed.json", &in_subnet("subnet-mock"))
        .plan("placeholder.json", &in_subnet("subnet-00000000"))
        .plan("network.json", &network());
    assert_one_note(
        &workspace.check(&["malformed.json"]).exits(0),
        "mock outputs: subnet-mock.",
    );
    workspace.check(&["placeholder.json"]).omits("mock");
    for plan in ["malformed.json", "placeholder.json"] {
        assert_one_note(
            &workspace.check(&[plan, "network.json"]).exits(0),
            "mock outputs",
        );
    }
}

#[test]
fn the_order_of_sources_changes_no_report() {
    let mocked: Plan = cluster().with_every("subnet-a1", "subnet-mock");
    let stacks: [Plan; 8] = [
        network().applied(),
        network().applied().without(NAT_ROUTE),
        in_other_account(&network()),
        cluster().applied(),
        in_other_account(&cluster()),
        mocked,
        lookup_of_cluster().with_entry("ops", "ops", json!({})),
        cluster()
            .applied()
            .without("aws_eks_access_policy_association.admin"),
    ];
    let mut statuses: Vec<i32> = Vec::new();
    for seed in 0..30 {
        let mut rng = Rng::with_seed(seed);
        let mut workspace = Workspace::new();
        let names: Vec<String> = (0..rng.usize(2..6))
            .map(|number| format!("{number}.json"))
            .collect();
        for name in &names {
            let stack: &Plan = &stacks[rng.usize(..stacks.len())];
            workspace = if rng.bool() {
                workspace.plan(name, stack)
            } else {
                workspace.state(name, stack)
            };
        }
        let mut order: Vec<&str> = names.iter().map(String::as_str).collect();
        let format: &str = ["json", "text", "sarif"][rng.usize(..3)];
        let run = |order: &[&str]| workspace.run(&[&["check", "--format", format], order].concat());
        let first: Output = run(&order);
        assert_eq!(first.stderr, "", "seed {seed}");
        order.reverse();
        assert_eq!(run(&order).stdout, first.stdout, "seed {seed}");
        rng.shuffle(&mut order);
        assert_eq!(run(&order).stdout, first.stdout, "seed {seed}");
        statuses.push(first.status);
    }
    assert!(statuses.contains(&0) && statuses.contains(&1));
}
