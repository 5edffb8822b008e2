//! What a plan opens and closes, the paths of `eksward.toml`, and `reach` across the network.

use serde_json::{Value, json};

use crate::network::{DATABASE, EVERYWHERE, NAT_ROUTE, acl_rule, allow_all, route};
use crate::plan::{API_SG, CLUSTER, NODE_SG, Plan, rule};

const LOSES_DATABASE: &str =
    "warning path-closed aws_eks_node_group.workers + aws_db_instance.orders";
const CLOSED: &str = "warning path-closed aws_eks_node_group.workers";

fn running() -> Plan {
    Plan::new_cluster().in_vpc().with_database().applied()
}

fn node_ports(peer: &str) -> Value {
    let mut ports = rule(NODE_SG, "ingress", "tcp", 1024, peer);
    ports["to_port"] = json!(65535);
    ports
}

#[test]
fn a_plan_that_cuts_the_database_off_and_opens_the_nodes_says_both_in_every_format() {
    let plan = running()
        .without_rule("orders_in")
        .with_rule("ports", node_ports(EVERYWHERE));
    let report = plan
        .gives(&[
            LOSES_DATABASE,
            "warning path-opened aws_eks_node_group.workers",
        ])
        .json();
    assert_eq!(
        report["clusters"][0]["path_changes"],
        json!([
            {"change": "closed", "from": "node group \"workers\"", "to": DATABASE, "traffic": ["tcp 5432"]},
            {"change": "opened", "from": "internet", "to": "node group \"workers\"", "traffic": ["tcp 1024-65535"]},
        ])
    );
    for format in ["text", "markdown", "html", "sarif"] {
        plan.run("check", &["--format", format])
            .says("that change")
            .says("1024-65535");
    }
}

#[test]
fn any_layer_can_close_a_path() {
    running()
        .without_rule("orders_out")
        .gives(&[CLOSED, LOSES_DATABASE]);
    let rules = [acl_rule(10, "deny", (5432, 5432), EVERYWHERE), allow_all()];
    running()
        .with_acl("subnet-2", &rules, &[allow_all()])
        .gives(&[LOSES_DATABASE])
        .says("by rule 10");
    let with_endpoints = Plan::new_cluster().in_vpc().with_every_endpoint().applied();
    with_endpoints
        .without(NAT_ROUTE)
        .gives(&[CLOSED])
        .says("to the internet");
    let to_office = route("rtb-1", "10.8.0.0/16", "transit_gateway_id", "tgw-1");
    let connected = running().with("aws_route.office", to_office).applied();
    connected
        .without("aws_route.office")
        .gives(&[CLOSED])
        .says("to 10.8.0.0/16");
}

#[test]
fn deleting_the_far_end_or_rewriting_a_rule_closes_nothing() {
    running()
        .without(DATABASE)
        .without("aws_security_group.orders")
        .without_rule("orders_in")
        .gives(&[]);
    running()
        .with_rule(
            "orders_in",
            rule("sg-d1", "ingress", "tcp", 5432, "10.0.1.0/24"),
        )
        .gives(&[]);
    Plan::new_cluster().in_vpc().with_database().gives(&[]);
}

#[test]
fn a_database_of_another_stack_is_known_by_its_security_group() {
    let with_only_group = Plan::new_cluster()
        .with("aws_security_group.orders", json!({"id": "sg-d1"}))
        .with_rule("orders_in", rule("sg-d1", "ingress", "tcp", 5432, NODE_SG))
        .with_rule("orders_out", rule(NODE_SG, "egress", "tcp", 5432, "sg-d1"));
    let plan = with_only_group.applied().without_rule("orders_in");
    plan.gives(&[CLOSED])
        .says("anything that uses aws_security_group.orders");
}

#[test]
fn a_path_from_anywhere_but_the_internet_is_only_a_note() {
    Plan::running_cluster()
        .with_rule("ports", node_ports("10.8.0.0/16"))
        .gives(&["note path-opened aws_eks_node_group.workers"])
        .says("tcp 1024-65535 from 10.8.0.0/16");
}

#[test]
fn clients_that_lose_the_api_are_named() {
    let with_ci = Plan::new_cluster()
        .with_rule("ci", rule(API_SG, "ingress", "tcp", 443, "10.8.0.0/16"))
        .applied();
    with_ci
        .without_rule("vpn")
        .gives(&["warning path-closed aws_eks_cluster.main"])
        .says("from 10.99.0.0/16 to the API");
    let public = Plan::new_cluster()
        .set(CLUSTER, "vpc_config.endpoint_public_access", true)
        .set(
            CLUSTER,
            "vpc_config.public_access_cidrs",
            ["198.51.100.0/24", "203.0.113.0/24"],
        );
    (public.applied().set(
        CLUSTER,
        "vpc_config.public_access_cidrs",
        ["198.51.100.0/24"],
    ))
    .gives(&["warning path-closed aws_eks_cluster.main"])
    .says("from 203.0.113.0/24");
}

fn declaring(plan: Plan, from: &str, to: &str, port: u16, expect: &str) -> Plan {
    plan.with_settings(&format!(
        "[[path]]\nfrom = {from:?}\nto = {to:?}\nport = {port}\nexpect = {expect:?}\n"
    ))
}

#[test]
fn a_declared_path_must_be_as_declared() {
    let to_database = |plan: Plan, expect: &str| declaring(plan, "nodes", DATABASE, 5432, expect);
    let address = "path tcp 5432 from nodes to aws_db_instance.orders";
    let error = format!(
        "error declared-path {address} + aws_db_instance.orders aws_eks_node_group.workers"
    );
    to_database(running(), "allowed").gives(&[]);
    to_database(running(), "blocked").gives(&[&error]);
    to_database(running().without_rule("orders_in"), "allowed").gives(&[&error, LOSES_DATABASE]);
    let deleted = running()
        .without(DATABASE)
        .without("aws_security_group.orders")
        .without_rule("orders_in");
    to_database(deleted, "allowed").gives(&[&format!("error declared-path {address}")]);
    declaring(running(), "internet", "nodes", 22, "blocked").gives(&[]);
    declaring(running(), "nodes", "aws/ecr.dkr", 443, "allowed").gives(&[]);
}

#[test]
fn a_declared_path_with_a_wrong_name_or_value_says_so() {
    declaring(running(), "nodes", "aws_db_instance.order", 5432, "allowed")
        .gives(&["warning declared-path path tcp 5432 from nodes to aws_db_instance.order"])
        .says("eksward found nothing called");
    let output = declaring(running(), "nodes", DATABASE, 5432, "open")
        .run("check", &[])
        .exits(2);
    assert!(
        output.stderr.contains("`allowed` or `blocked`"),
        "{}",
        output.stderr
    );
}

fn reach(plan: &Plan, from: &str, to: &str, port: &str) -> Value {
    plan.run(
        "reach",
        &[
            "--from", from, "--to", to, "--port", port, "--format", "json",
        ],
    )
    .json()
}

#[test]
fn reach_lists_every_hop_out_and_back() {
    let answer = reach(&running(), "nodes", "internet", "443");
    let hops = answer["pairs"][0]["hops"].as_array().unwrap().iter();
    let hops: Vec<String> = hops
        .map(|hop| {
            format!("{} {} {}", hop["leg"], hop["layer"], hop["objects"][0]).replace('"', "")
        })
        .collect();
    let acl = |leg: &str| format!("{leg} network-acls aws_vpc.main's default network ACL");
    assert_eq!(
        hops,
        [
            "request security-groups aws_security_group.nodes",
            &acl("request"),
            "request routes aws_route_table.private",
            &acl("request"),
            &acl("request"),
            "request routes aws_route_table.public",
            "request routes aws_internet_gateway.main",
            &acl("reply"),
            &acl("reply"),
            "reply routes aws_route_table.public",
            &acl("reply"),
        ]
    );
}

#[test]
fn reach_takes_services_subnets_and_hosts_by_any_of_their_names() {
    let plan = running();
    for (from, to, port, verdict) in [
        ("nodes", "orders", "5432", "allowed"),
        ("nodes", "db-1", "5433", "blocked"),
        ("nodes", "aws/s3", "443", "allowed"),
        ("aws_subnet.private", "internet", "80", "allowed"),
        ("subnet-9", DATABASE, "5432", "blocked"),
        ("internet", "api", "443", "blocked"),
    ] {
        assert_eq!(
            reach(&plan, from, to, port)["verdict"],
            verdict,
            "{from} to {to}"
        );
    }
}

#[test]
fn peering_needs_a_route_on_both_sides() {
    let peered = running()
        .with_other_vpc()
        .set("aws_db_subnet_group.orders", "subnet_ids", ["subnet-21"])
        .with(
            "aws_vpc_peering_connection.other",
            json!({"id": "pcx-1", "vpc_id": "vpc-1", "peer_vpc_id": "vpc-2", "auto_accept": true}),
        )
        .with(
            "aws_route.there",
            route("rtb-1", "10.2.0.0/16", "vpc_peering_connection_id", "pcx-1"),
        )
        .with(
            "aws_route.back",
            route(
                "rtb-20",
                "10.0.0.0/16",
                "vpc_peering_connection_id",
                "pcx-1",
            ),
        );
    assert_eq!(
        reach(&peered, "nodes", DATABASE, "5432")["verdict"],
        "allowed"
    );
    for route in ["aws_route.there", "aws_route.back"] {
        assert_eq!(
            reach(&peered.clone().without(route), "nodes", DATABASE, "5432")["verdict"],
            "blocked"
        );
    }
    let cut_off = peered.applied().without_rule("orders_in");
    cut_off.gives(&[LOSES_DATABASE]);
}

#[test]
fn a_path_that_no_route_carried_is_not_closed() {
    let open = Plan::new_cluster()
        .in_vpc()
        .with_rule("ports", node_ports(EVERYWHERE))
        .applied();
    open.without_rule("ports").gives(&[]);
}

#[test]
fn an_ipv6_cluster_reaches_a_database_that_has_only_ipv4() {
    let plan = running().with_ipv6_subnets().set(
        CLUSTER,
        "kubernetes_network_config",
        json!([{"ip_family": "ipv6"}]),
    );
    assert_eq!(
        reach(&plan, "nodes", DATABASE, "5432")["verdict"],
        "allowed"
    );
}
