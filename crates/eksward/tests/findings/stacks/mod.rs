//! Several plans and states, given to the binary together.

mod labels;
mod mocks;
mod shared_objects;
mod sources;

use fastrand::Rng;
use serde_json::{Value, json};
use testkit::{Output, finish, isolated};

use crate::plan::{Plan, role};

const CLUSTER: &str = "aws_eks_cluster.main";
const NODES: &str = "aws_eks_node_group.workers";
const NAT_ROUTE: &str = "aws_route.nat";
const SUBNETS: [&str; 2] = ["subnet-a1", "subnet-b1"];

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
