//! Subnets, ranges, DNS settings and security groups that do not suit a cluster.

use serde_json::json;

use crate::network::{EVERYWHERE, VPC, route};
use crate::plan::{API_SG, CLUSTER, NODES, NODES_SECURITY_GROUP, Plan, rule, subnet};

const LAYOUT: &str = "error subnet-layout aws_eks_cluster.main";
const SECOND: &str = "aws_subnet.second";

fn healthy() -> Plan {
    Plan::new_cluster().in_vpc()
}

#[test]
fn the_control_plane_needs_two_zones_that_eks_serves() {
    healthy()
        .set(SECOND, "availability_zone", "us-east-1a")
        .gives(&[LAYOUT])
        .says("two availability zones");
    healthy()
        .set(SECOND, "availability_zone_id", "use1-az3")
        .gives(&[LAYOUT]);
    healthy()
        .set(
            SECOND,
            "outpost_arn",
            "arn:aws:outposts:us-east-1:111122223333:outpost/op-1",
        )
        .gives(&[LAYOUT]);
    healthy()
        .set(SECOND, "availability_zone", "us-east-1e")
        .gives(&["warning subnet-layout aws_eks_cluster.main"]);
    healthy()
        .set(SECOND, "availability_zone_id", "use1-az3")
        .applied()
        .gives(&[]);
}

#[test]
fn an_update_must_keep_the_clusters_zones() {
    let with_third = |zone: &str| {
        healthy()
            .applied()
            .with("aws_subnet.third", subnet("subnet-3", "10.0.3.0/24", zone))
            .set(CLUSTER, "vpc_config.subnet_ids", ["subnet-1", "subnet-3"])
    };
    with_third("b").gives(&[]);
    with_third("c")
        .gives(&[LAYOUT])
        .says("changes a cluster's zones");
}

#[test]
fn the_service_range_must_be_private_of_the_right_size_and_outside_the_vpc() {
    let with_range = |range: &str| {
        healthy().set(
            CLUSTER,
            "kubernetes_network_config",
            json!([{"service_ipv4_cidr": range}]),
        )
    };
    with_range("172.20.0.0/16").gives(&[]);
    for range in [
        "10.0.128.0/20",
        "172.20.0.0/25",
        "10.128.0.0/11",
        "198.18.0.0/16",
    ] {
        with_range(range).gives(&[LAYOUT]).says(range);
    }
    let warning = "warning subnet-layout aws_eks_cluster.main";
    with_range("100.64.0.0/16").gives(&[warning]);
    let to_peer = route(
        "rtb-1",
        "172.20.0.0/16",
        "vpc_peering_connection_id",
        "pcx-1",
    );
    with_range("172.20.0.0/16")
        .with("aws_route.peer", to_peer)
        .gives(&[warning]);
}

#[test]
fn a_remote_network_must_not_overlap_the_vpc() {
    let remote = json!([{"remote_pod_networks": [{"cidrs": ["10.0.128.0/17"]}]}]);
    healthy()
        .set(CLUSTER, "remote_network_config", remote)
        .gives(&[LAYOUT])
        .says("overlaps 10.0.0.0/16");
}

#[test]
fn a_public_subnet_takes_a_node_group_only_with_public_addresses_and_never_fargate() {
    let public = healthy().set(NODES, "subnet_ids", ["subnet-9"]);
    public.gives(&["error subnet-layout aws_eks_node_group.workers + aws_subnet.public"]);
    public
        .set("aws_subnet.public", "map_public_ip_on_launch", true)
        .gives(&[]);
    let report = (healthy().with_fargate("apps").set(
        "aws_eks_fargate_profile.pods",
        "subnet_ids",
        ["subnet-9"],
    ))
    .run("check", &["--format", "json"])
    .json();
    let errors: Vec<_> = report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|finding| finding["severity"] == "error")
        .collect();
    assert_eq!(errors.len(), 1, "{report}");
    assert_eq!(
        (&errors[0]["id"], &errors[0]["address"]),
        (
            &json!("subnet-layout"),
            &json!("aws_eks_fargate_profile.pods")
        )
    );
}

fn ipv6_cluster() -> Plan {
    let plan = healthy().with_ipv6_subnets().set(
        CLUSTER,
        "kubernetes_network_config",
        json!([{"ip_family": "ipv6"}]),
    );
    let https = json!({"security_group_id": "sg-b0", "ip_protocol": "tcp", "from_port": 443, "to_port": 443, "cidr_ipv6": "::/0"});
    plan.with("aws_vpc_security_group_egress_rule.https", https)
}

#[test]
fn an_ipv6_cluster_needs_ipv6_subnets_and_still_an_ipv4_way_out() {
    ipv6_cluster().gives(&[]);
    ipv6_cluster()
        .set(SECOND, "ipv6_cidr_block", ())
        .gives(&[LAYOUT]);
    ipv6_cluster()
        .set(
            "aws_subnet.private",
            "assign_ipv6_address_on_creation",
            false,
        )
        .gives(&["error subnet-layout aws_eks_node_group.workers + aws_subnet.private"]);
    let only_ipv6 = json!({"route_table_id": "rtb-1", "destination_ipv6_cidr_block": "::/0", "egress_only_gateway_id": "eigw-1"});
    ipv6_cluster()
        .with("aws_route.nat", only_ipv6)
        .gives(&["warning nodes-to-aws aws_eks_node_group.workers"]);
}

#[test]
fn nodes_must_fit_into_their_subnets() {
    let sized = |desired: u32, maximum: u32| {
        healthy()
            .set("aws_subnet.private", "cidr_block", "10.0.1.0/27")
            .set(
                NODES,
                "scaling_config",
                json!([{"min_size": 1, "desired_size": desired, "max_size": maximum}]),
            )
    };
    let warning = "warning subnet-capacity aws_eks_node_group.workers";
    sized(4, 27).gives(&[]);
    sized(4, 28)
        .gives(&[warning])
        .says("too few to scale up to 28");
    sized(27, 27).gives(&[warning]);
    sized(28, 28)
        .gives(&["error subnet-capacity aws_eks_node_group.workers"])
        .says("have 27 addresses");
}

#[test]
fn a_full_subnet_stops_a_creation_or_an_upgrade() {
    let full = |free: u32| {
        (Plan::new_cluster().without(SECOND))
            .with(
                "data.aws_subnet.second",
                subnet("subnet-2", "10.0.2.0/24", "b"),
            )
            .set("data.aws_subnet.second", "available_ip_address_count", free)
    };
    let error = "error subnet-capacity aws_eks_cluster.main";
    full(6).gives(&[]);
    full(5).gives(&[error]).says("has 5 free addresses");
    full(4)
        .applied()
        .gives(&["warning subnet-capacity aws_eks_cluster.main"]);
    full(4)
        .applied()
        .set(CLUSTER, "version", "1.33")
        .gives(&[error]);
}

#[test]
fn the_vpc_needs_both_dns_attributes() {
    healthy()
        .set(VPC, "enable_dns_support", false)
        .gives(&["error vpc-dns aws_vpc.main + aws_eks_cluster.main"]);
    let without_hostnames = healthy().set(VPC, "enable_dns_hostnames", ());
    without_hostnames.gives(&["warning vpc-dns aws_vpc.main + aws_eks_cluster.main"]);
    without_hostnames
        .with_endpoint("sts")
        .gives(&["error vpc-dns aws_vpc.main + aws_eks_cluster.main aws_vpc_endpoint.sts"]);
}

#[test]
fn dhcp_options_need_a_domain_and_amazons_resolver() {
    let with_options = |domain: &str, server: &str| {
        healthy()
            .with(
                "aws_vpc_dhcp_options.own",
                json!({"id": "dopt-1", "domain_name": domain, "domain_name_servers": [server]}),
            )
            .with(
                "aws_vpc_dhcp_options_association.own",
                json!({"vpc_id": "vpc-1", "dhcp_options_id": "dopt-1"}),
            )
    };
    let warning = "warning vpc-dns aws_vpc_dhcp_options.own + aws_eks_cluster.main";
    with_options("corp.example", "AmazonProvidedDNS").gives(&[]);
    with_options("corp.example", "10.0.0.2").gives(&[]);
    with_options("corp.example", "10.8.0.53").gives(&[warning]);
    with_options("", "AmazonProvidedDNS")
        .gives(&[warning])
        .says("no domain name");
    with_options("corp.example", "10.8.0.53")
        .set(VPC, "enable_dns_support", false)
        .gives(&[
            "warning vpc-dns aws_vpc.main + aws_eks_cluster.main",
            warning,
        ]);
}

#[test]
fn nodes_that_run_without_amazons_resolver_suggest_dhcp_options_in_another_stack() {
    let error = "error vpc-dns aws_vpc.main + aws_eks_cluster.main";
    let turned_off = |plan: Plan| plan.set(VPC, "enable_dns_support", false);
    turned_off(healthy())
        .applied()
        .gives(&["warning vpc-dns aws_vpc.main + aws_eks_cluster.main"])
        .says("another configuration may give the VPC DHCP options");
    turned_off(healthy().applied()).gives(&[error]);
    turned_off(healthy().without(NODES))
        .applied()
        .with(NODES, healthy().resources()[NODES].clone())
        .gives(&[error]);

    let association = "aws_vpc_dhcp_options_association.own";
    let with_options = |server: &str| {
        turned_off(healthy())
            .with(
                "aws_vpc_dhcp_options.own",
                json!({"id": "dopt-1", "domain_name": "corp.example", "domain_name_servers": [server]}),
            )
            .with(association, json!({"vpc_id": "vpc-1", "dhcp_options_id": "dopt-1"}))
            .applied()
    };
    with_options("AmazonProvidedDNS").gives(&[error]);
    with_options("10.8.0.53")
        .without(association)
        .gives(&[error]);
}

#[test]
fn rules_for_nodes_on_a_group_that_no_node_carries_are_reported() {
    let with_spare = |rule| {
        Plan::new_cluster()
            .with("aws_security_group.spare", json!({"id": "sg-f0"}))
            .with_rule("spare", rule)
    };
    let for_kubelets = with_spare(rule("sg-f0", "ingress", "tcp", 10250, API_SG));
    for_kubelets.gives(&[
        "warning unused-security-group aws_security_group.spare + aws_eks_node_group.workers",
    ]);
    for_kubelets
        .set(
            "aws_security_group.spare",
            "tags",
            json!({"karpenter.sh/discovery": "main"}),
        )
        .gives(&[]);
    with_spare(rule("sg-f0", "ingress", "tcp", 443, EVERYWHERE)).gives(&[]);
    Plan::new_cluster()
        .set(NODES, "launch_template", ())
        .gives(&[
            &format!("warning unused-security-group {NODES_SECURITY_GROUP} + {NODES}"),
            "note open-egress aws_eks_cluster.main + aws_eks_node_group.workers",
        ]);
}

#[test]
fn a_local_cluster_may_have_all_of_its_subnets_on_an_outpost() {
    let on_outpost = |plan: Plan, subnet: &str| {
        plan.set(
            subnet,
            "outpost_arn",
            "arn:aws:outposts:us-east-1:111122223333:outpost/op-1",
        )
        .set(subnet, "availability_zone", "us-east-1a")
    };
    ["aws_subnet.private", SECOND]
        .into_iter()
        .fold(healthy(), on_outpost)
        .gives(&[]);
}

#[test]
fn the_public_endpoint_takes_only_public_ranges_of_its_own_family() {
    let with = |range: &str| {
        (Plan::new_cluster().set(CLUSTER, "vpc_config.endpoint_public_access", true)).set(
            CLUSTER,
            "vpc_config.public_access_cidrs",
            [range],
        )
    };
    with("8.8.8.0/24").gives(&[]);
    with("10.0.0.0/8").gives(&["error subnet-layout aws_eks_cluster.main"]);
    with("2600:1f18::/32").gives(&["error subnet-layout aws_eks_cluster.main"]);
    with("203.0.113.0/24").gives(&["warning subnet-layout aws_eks_cluster.main"]);
    with("203.0.113.0/24").applied().gives(&[]);
}

#[test]
fn a_cluster_without_nodes_still_needs_an_endpoint_and_two_subnets() {
    let plan = Plan::new_cluster().without(NODES);
    (plan
        .clone()
        .set(CLUSTER, "vpc_config.endpoint_private_access", false))
    .gives(&["error subnet-layout aws_eks_cluster.main"]);
    (plan.set(CLUSTER, "vpc_config.subnet_ids", ["subnet-7"]))
        .gives(&["warning subnet-layout aws_eks_cluster.main"]);
}
