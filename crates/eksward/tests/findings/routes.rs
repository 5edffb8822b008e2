//! The nodes' way to AWS and to the control plane, through routes, gateways, endpoints and network ACLs.

use serde_json::{Value, json};

use crate::network::{
    EVERYWHERE, NAT, NAT_ROUTE, PRIVATE_TABLE, S3, VPC, acl_rule, allow_all, route,
};
use crate::plan::{API_SG, CLUSTER, NODE_SG, NODES, Plan, TEMPLATE, UNKNOWN, role, rule, subnet};

const ERROR: &str = "error nodes-to-aws aws_eks_node_group.workers";
const WARNING: &str = "warning nodes-to-aws aws_eks_node_group.workers";
const UNDETERMINED: &str = "undetermined nodes-to-aws aws_eks_node_group.workers";

fn healthy() -> Plan {
    Plan::new_cluster().in_vpc()
}

fn isolated() -> Plan {
    healthy().without(NAT_ROUTE).with_every_endpoint()
}

#[test]
fn nodes_start_through_a_nat_gateway_or_through_endpoints() {
    healthy().gives(&[]);
    isolated().gives(&[]);
    healthy().applied().gives(&[]);
}

#[test]
fn subnets_with_no_way_out_are_one_error_that_names_the_table_and_the_services() {
    let plan = healthy().with_node_group("batch").set(
        "aws_eks_node_group.batch",
        "subnet_ids",
        ["subnet-2"],
    );
    plan.without(NAT_ROUTE)
        .gives(&["error nodes-to-aws aws_eks_node_group.batch + aws_eks_node_group.workers"])
        .says("aws_route_table.private has no route to the internet.")
        .says("no VPC endpoint for ec2, ecr.api, ecr.dkr and s3");
}

#[test]
fn a_subnet_with_no_association_uses_the_main_table() {
    let on_main = healthy().without("aws_route_table_association.private");
    on_main
        .gives(&[ERROR])
        .says("aws_vpc.main's main route table");
    on_main
        .clone()
        .set(NAT_ROUTE, "route_table_id", "rtb-0")
        .gives(&[]);
    let adopted = json!({"default_route_table_id": "rtb-0", "route": [{"cidr_block": EVERYWHERE, "gateway_id": "nat-1"}]});
    on_main
        .clone()
        .with("aws_default_route_table.main", adopted)
        .gives(&[]);
    on_main
        .with(
            "aws_main_route_table_association.main",
            json!({"vpc_id": "vpc-1", "route_table_id": "rtb-1"}),
        )
        .gives(&[]);
}

#[test]
fn a_deleted_route_is_gone_although_its_table_still_lists_it() {
    let refreshed = json!([{"cidr_block": EVERYWHERE, "nat_gateway_id": "nat-1"}]);
    let running = healthy().set(PRIVATE_TABLE, "route", refreshed).applied();
    running
        .clone()
        .without(NAT_ROUTE)
        .gives(&[ERROR])
        .says("The plan cuts off cluster main.")
        .says("Before the plan: aws_route_table.private routes 0.0.0.0/0 to aws_nat_gateway.main, as declared in aws_route.nat.");
    // Inline routes take the place of all others, though the resource for this one stays.
    running
        .clone()
        .set(PRIVATE_TABLE, "route", json!([]))
        .gives(&[ERROR]);
    running
        .without(NAT)
        .gives(&[ERROR])
        .says("aws_nat_gateway.main, which the plan destroys");
}

#[test]
fn state_cannot_vouch_for_a_listed_route_that_nothing_declares() {
    let listed = json!([{"cidr_block": EVERYWHERE, "nat_gateway_id": "nat-1"}]);
    let plan = healthy()
        .without(NAT_ROUTE)
        .set(PRIVATE_TABLE, "route", listed);
    let undetermined = |table_depends_on: &[&str]| {
        let resources: Vec<Value> = (plan.resources().iter())
            .map(|(address, values)| {
                let (type_name, name) = address.split_once('.').unwrap();
                let depends_on = (address == PRIVATE_TABLE).then_some(table_depends_on);
                json!({"mode": "managed", "type": type_name, "name": name, "values": values, "depends_on": depends_on})
            })
            .collect();
        let state =
            json!({"format_version": "1.0", "values": {"root_module": {"resources": resources}}});
        let report = Plan::default()
            .with_file("plan.json", state.to_string())
            .run("check", &["--format", "json"])
            .json();
        assert_eq!(report["findings"], json!([]));
        report["undetermined"][0]["id"].clone()
    };
    assert_eq!(undetermined(&[VPC, NAT]), Value::Null);
    assert_eq!(undetermined(&[VPC]), "nodes-to-aws");
}

#[test]
fn a_nat_gateway_must_be_public_and_in_a_public_subnet() {
    healthy()
        .set(NAT, "subnet_id", "subnet-2")
        .gives(&[ERROR])
        .says("routes back to the same gateway");
    healthy()
        .set(NAT, "connectivity_type", "private")
        .gives(&[ERROR])
        .says("private NAT gateway");
    healthy()
        .without("aws_route_table_association.public")
        .gives(&[ERROR]);
    healthy()
        .set("aws_internet_gateway.main", "vpc_id", ())
        .gives(&[ERROR])
        .says("is not attached");
}

#[test]
fn a_regional_nat_gateway_needs_no_subnet_and_serves_only_its_zones() {
    let regional = healthy().with(
        NAT,
        json!({"id": "nat-1", "vpc_id": "vpc-1", "availability_mode": "regional"}),
    );
    regional.gives(&[]);
    regional
        .set(
            NAT,
            "availability_zone_address",
            json!([{"availability_zone": "us-east-1b"}]),
        )
        .gives(&[ERROR])
        .says("does not serve us-east-1a");
}

#[test]
fn what_is_not_followed_is_undetermined_and_what_is_not_given_is_not_examined() {
    for (argument, target) in [
        ("transit_gateway_id", "tgw-1"),
        ("network_interface_id", "eni-1"),
        ("gateway_id", "vgw-1"),
    ] {
        healthy()
            .with(NAT_ROUTE, route("rtb-1", EVERYWHERE, argument, target))
            .gives(&[UNDETERMINED]);
    }
    let report = healthy().without(NAT).gives(&[]).json();
    let routes = &report["clusters"][0]["coverage"][2];
    assert_eq!(
        (&routes["layer"], &routes["examined"]),
        (&json!("routes"), &json!(false))
    );
    assert_eq!(routes["reason"], "eksward has only the id of nat-1");
}

#[test]
fn coverage_says_which_layers_the_source_holds() {
    let examined = |plan: Plan| -> Vec<String> {
        let report = plan.gives(&[]).json();
        let layers = report["clusters"][0]["coverage"].as_array().unwrap().iter();
        (layers.filter(|layer| layer["examined"] == true))
            .map(|layer| layer["layer"].as_str().unwrap().to_owned())
            .collect()
    };
    assert_eq!(
        examined(Plan::new_cluster()),
        ["security-groups", "subnets", "kms-keys"]
    );
    assert_eq!(
        examined(healthy()),
        [
            "security-groups",
            "subnets",
            "routes",
            "network-acls",
            "vpc-endpoints",
            "vpc-dns",
            "kms-keys"
        ]
    );
}

#[test]
fn whatever_could_still_carry_the_calls_makes_it_a_warning() {
    let without_nat = || healthy().without(NAT_ROUTE);
    let to_hub = route("rtb-1", "10.8.0.0/16", "transit_gateway_id", "tgw-1");
    without_nat()
        .with("aws_route.hub", to_hub)
        .gives(&[WARNING])
        .says("endpoints or a proxy");
    let zone = json!({"vpc_id": "vpc-1", "zone_id": "Z1"});
    without_nat()
        .with("aws_route53_zone_association.shared", zone)
        .gives(&[WARNING]);
    without_nat()
        .without(VPC)
        .gives(&[WARNING])
        .says("may have VPC endpoints");
    without_nat()
        .applied()
        .gives(&[WARNING])
        .says("Nodes already exist");
    // A new VPC with no instance, load balancer or other route has no place for a proxy.
    without_nat().set(TEMPLATE, "user_data", UNKNOWN).gives(&[
        ERROR,
        "undetermined node-settings aws_eks_node_group.workers",
    ]);
    let without_nat = || {
        without_nat().with(
            "aws_instance.squid",
            json!({"id": "i-1", "subnet_id": "subnet-9"}),
        )
    };
    without_nat().set(TEMPLATE, "user_data", UNKNOWN).gives(&[
        WARNING,
        "undetermined node-settings aws_eks_node_group.workers",
    ]);
    without_nat()
        .with_rule("proxy", rule(NODE_SG, "egress", "tcp", 3128, "10.0.9.0/24"))
        .gives(&[WARNING]);
    // This is "Content-Type: multipart/mixed", and on a second line "HTTPS_PROXY=p".
    let with_proxy = without_nat().set(
        TEMPLATE,
        "user_data",
        "Q29udGVudC1UeXBlOiBtdWx0aXBhcnQvbWl4ZWQKSFRUUFNfUFJPWFk9cA==",
    );
    with_proxy.gives(&[UNDETERMINED]).says("sets a proxy");
}

#[test]
fn an_endpoint_with_private_dns_takes_every_call_even_beside_a_nat_gateway() {
    healthy()
        .with_endpoint("ec2")
        .without_rule("endpoints")
        .gives(&[ERROR])
        .says("aws_security_group.endpoints");
    let unused = healthy()
        .with_endpoint("ec2")
        .without_rule("endpoints")
        .set("aws_vpc_endpoint.ec2", "private_dns_enabled", ());
    unused.gives(&[]);
    healthy()
        .with_endpoint("sts")
        .without_rule("endpoints")
        .gives(&["warning nodes-to-endpoints aws_eks_node_group.workers"]);
}

#[test]
fn an_isolated_vpc_needs_each_endpoint_in_working_order() {
    let dkr = "aws_vpc_endpoint.ecr_dkr";
    isolated()
        .without(dkr)
        .gives(&[ERROR])
        .says("no VPC endpoint for ecr.dkr");
    isolated()
        .set(dkr, "private_dns_enabled", ())
        .gives(&[ERROR])
        .says("has private DNS off");
    isolated()
        .set(dkr, "security_group_ids", json!([]))
        .gives(&[ERROR])
        .says("default security group");
    isolated()
        .set(S3, "route_table_ids", ["rtb-9"])
        .gives(&[ERROR])
        .says("is not on the nodes' route table");
    isolated()
        .without("aws_vpc_endpoint.sts")
        .gives(&["warning nodes-to-endpoints aws_eks_node_group.workers"]);

    let own_bucket = json!({"Statement": [{"Effect": "Allow", "Principal": "*", "Action": "s3:*", "Resource": "arn:aws:s3:::ours/*"}]});
    healthy()
        .with_every_endpoint()
        .set(S3, "policy", own_bucket.to_string())
        .gives(&[ERROR])
        .says("image layers");
}

#[test]
fn separate_resources_can_complete_an_endpoint() {
    let dkr = "aws_vpc_endpoint.ecr_dkr";
    isolated()
        .set(S3, "route_table_ids", ())
        .with(
            "aws_vpc_endpoint_route_table_association.s3",
            json!({"vpc_endpoint_id": "vpce-s3", "route_table_id": "rtb-1"}),
        )
        .set(dkr, "private_dns_enabled", ())
        .with(
            "aws_vpc_endpoint_private_dns.dkr",
            json!({"vpc_endpoint_id": "vpce-ecr.dkr", "private_dns_enabled": true}),
        )
        .gives(&[]);
}

#[test]
fn the_report_names_what_the_nodes_really_reach() {
    let reached = |plan: Plan| -> Vec<String> {
        let report = plan.gives(&[]).json();
        let paths = report["clusters"][0]["paths"].as_array().unwrap().iter();
        let outward = paths.filter(|path| path["traffic"] == "tcp 443" && path["to"] != "API");
        outward
            .map(|path| path["to"].as_str().unwrap().to_owned())
            .collect()
    };
    assert_eq!(reached(healthy()), ["internet"]);
    assert_eq!(
        reached(isolated()),
        ["ec2", "ecr_api", "ecr_dkr", "s3"].map(|name| format!("aws_vpc_endpoint.{name}"))
    );
}

#[test]
fn egress_must_lead_to_each_service_and_one_public_address_does_not() {
    let with_egress =
        |plan: Plan, peer: &str| plan.with_rule("https", rule(NODE_SG, "egress", "tcp", 443, peer));
    let to_api = |plan: Plan| plan.with_rule("to_api", rule(NODE_SG, "egress", "tcp", 443, API_SG));
    with_egress(to_api(healthy()), "203.0.113.7/32").gives(&[ERROR]);
    with_egress(to_api(Plan::new_cluster()), "203.0.113.7/32").gives(&[ERROR]);
    let to_s3 = json!({"security_group_id": NODE_SG, "type": "egress", "protocol": "tcp", "from_port": 443, "to_port": 443, "prefix_list_ids": ["pl-53"]});
    with_egress(isolated(), "10.0.0.0/16")
        .gives(&[ERROR])
        .says("to s3");
    with_egress(isolated(), "10.0.0.0/16")
        .with_rule("s3", to_s3)
        .gives(&[]);
}

#[test]
fn a_network_acl_is_ordered_and_must_let_replies_back() {
    let from_vpc = acl_rule(10, "allow", (0, 0), "10.0.0.0/16");
    let on_nodes = |ingress: &[Value]| healthy().with_acl("subnet-1", ingress, &[allow_all()]);
    on_nodes(std::slice::from_ref(&from_vpc))
        .gives(&[ERROR])
        .says("For the reply, aws_network_acl.main has no rule");
    on_nodes(&[
        from_vpc.clone(),
        acl_rule(20, "allow", (1024, 65535), EVERYWHERE),
    ])
    .gives(&[]);
    on_nodes(&[
        from_vpc.clone(),
        acl_rule(20, "allow", (32768, 61000), EVERYWHERE),
    ])
    .gives(&[WARNING, UNDETERMINED]);
    on_nodes(&[
        from_vpc,
        acl_rule(20, "deny", (0, 0), EVERYWHERE),
        allow_all(),
    ])
    .gives(&[ERROR])
    .says("by rule 20");
    on_nodes(&[allow_all(), acl_rule(200, "deny", (0, 0), EVERYWHERE)]).gives(&[]);
}

#[test]
fn a_hardened_network_acl_is_no_fault() {
    let hardened = [
        acl_rule(1, "deny", (3389, 3389), EVERYWHERE),
        acl_rule(2, "deny", (0, 0), "203.0.113.0/24"),
        allow_all(),
    ];
    for subnet in ["subnet-1", "subnet-9"] {
        healthy().with_acl(subnet, &hardened, &hardened).gives(&[]);
    }
}

#[test]
fn the_nat_gateways_acl_sees_both_legs() {
    let https_only = [acl_rule(10, "allow", (443, 443), EVERYWHERE)];
    healthy()
        .with_acl("subnet-9", &https_only, &[allow_all()])
        .gives(&[ERROR])
        .says("into aws_subnet.public");
    healthy()
        .with_acl("subnet-9", &[allow_all()], &https_only)
        .gives(&[ERROR])
        .says("out of aws_subnet.public to 10.0.1.0/24");
}

#[test]
fn an_adopted_default_acl_with_no_rules_denies_everything_between_subnets() {
    healthy()
        .with(
            "aws_default_network_acl.main",
            json!({"default_network_acl_id": "acl-0"}),
        )
        .gives(&[
            "error nodes-to-api aws_eks_node_group.workers",
            ERROR,
            "error api-to-kubelet aws_eks_node_group.workers",
        ]);
}

#[test]
fn every_subnet_of_the_control_plane_must_pass() {
    let rules = [
        acl_rule(10, "deny", (10250, 10250), EVERYWHERE),
        allow_all(),
    ];
    healthy()
        .with_acl("subnet-2", &[allow_all()], &rules)
        .gives(&["error api-to-kubelet aws_eks_node_group.workers"]);
    let from_one_subnet = rule(NODE_SG, "ingress", "tcp", 10250, "10.0.1.0/24");
    healthy()
        .with_rule("kubelet", from_one_subnet)
        .gives(&["error api-to-kubelet aws_eks_node_group.workers"]);
}

#[test]
fn the_public_endpoint_needs_a_route_and_must_admit_the_nat_gateway() {
    let public_only = |plan: Plan, admitted: &str| {
        plan.set(CLUSTER, "vpc_config.endpoint_private_access", false)
            .set(CLUSTER, "vpc_config.endpoint_public_access", true)
            .set(CLUSTER, "vpc_config.public_access_cidrs", [admitted])
    };
    let error = "error nodes-to-api aws_eks_node_group.workers";
    public_only(healthy(), "8.8.4.7/32").gives(&[]);
    public_only(healthy(), "8.8.8.0/24")
        .gives(&[error])
        .says("sends traffic from 8.8.4.7");
    public_only(isolated(), "8.8.4.7/32")
        .gives(&[error])
        .says("no route to the internet");
    public_only(healthy(), "8.8.4.7/32")
        .without_rule("api")
        .gives(&["warning nodes-to-api aws_eks_node_group.workers"])
        .says("the path from pods on");
}

#[test]
fn hybrid_nodes_need_a_rule_and_a_route_back() {
    let remote = json!([{"remote_node_networks": [{"cidrs": ["172.30.0.0/18"]}]}]);
    let hybrid = healthy().set(CLUSTER, "remote_network_config", remote);
    let routed = hybrid.clone().with(
        "aws_route.office",
        route("rtb-1", "172.16.0.0/12", "gateway_id", "vgw-1"),
    );
    let admitted = |plan: Plan| {
        plan.with_rule(
            "hybrid",
            rule(API_SG, "ingress", "tcp", 443, "172.30.0.0/18"),
        )
    };
    let to_api = "warning nodes-to-api aws_eks_cluster.main";
    routed.gives(&[to_api]).says("172.30.0.0/18");
    admitted(routed).gives(&[]);
    admitted(hybrid).gives(&[to_api, "warning api-to-kubelet aws_eks_cluster.main"]);
}

/// The nodes leave through a transit gateway, and the NAT gateway of another VPC.
fn with_central_egress() -> Plan {
    let attachment = |id: &str, vpc: &str, subnet: &str| json!({"id": id, "transit_gateway_id": "tgw-1", "vpc_id": vpc, "subnet_ids": [subnet]});
    let gateway = json!({"id": "tgw-1", "association_default_route_table_id": "tgw-rtb-1", "propagation_default_route_table_id": "tgw-rtb-1"});
    let default = json!({"transit_gateway_route_table_id": "tgw-rtb-1", "destination_cidr_block": EVERYWHERE, "transit_gateway_attachment_id": "tgw-attach-2"});
    healthy()
        .with_other_vpc()
        .with("aws_subnet.public", subnet("subnet-9", "10.2.9.0/24", "a"))
        .set("aws_subnet.public", "vpc_id", "vpc-2")
        .set("aws_internet_gateway.main", "vpc_id", "vpc-2")
        .with("aws_ec2_transit_gateway.hub", gateway)
        .with(
            "aws_ec2_transit_gateway_vpc_attachment.main",
            attachment("tgw-attach-1", "vpc-1", "subnet-1"),
        )
        .with(
            "aws_ec2_transit_gateway_vpc_attachment.egress",
            attachment("tgw-attach-2", "vpc-2", "subnet-21"),
        )
        .with("aws_ec2_transit_gateway_route.default", default)
        .with(
            NAT_ROUTE,
            route("rtb-1", EVERYWHERE, "transit_gateway_id", "tgw-1"),
        )
        .with(
            "aws_route.egress",
            route("rtb-20", EVERYWHERE, "nat_gateway_id", "nat-1"),
        )
        .with(
            "aws_route.back",
            route("rtb-9", "10.0.0.0/16", "transit_gateway_id", "tgw-1"),
        )
}

#[test]
fn a_transit_gateway_is_followed_there_and_back_when_its_tables_are_given() {
    let default = "aws_ec2_transit_gateway_route.default";
    with_central_egress().gives(&[]);
    with_central_egress()
        .without("aws_route.back")
        .gives(&[ERROR])
        .says("For the reply");
    with_central_egress().without(default).gives(&[ERROR]);
    with_central_egress()
        .set(default, "blackhole", true)
        .gives(&[ERROR])
        .says("blackhole");
    with_central_egress()
        .set(NODES, "subnet_ids", ["subnet-2"])
        .gives(&[ERROR])
        .says("does not serve us-east-1b");
    // Other stacks may add routes to a gateway that exists.
    with_central_egress().applied().without(default).gives(&[
        WARNING,
        UNDETERMINED,
        "undetermined path-closed aws_eks_node_group.workers",
    ]);
}

#[test]
fn the_picture_marks_the_hop_that_blocks_and_joins_pools_that_are_alike() {
    let names = (0..29).map(|number| format!("team_{number:02}"));
    let plan = names.fold(healthy(), |plan, name| plan.with_node_group(&name));
    let page = (plan
        .set(NODES, "subnet_ids", ["subnet-2"])
        .without("aws_route_table_association.second"))
    .run("check", &["--format", "html"]);
    page.says("<small>gateway</small><code>aws_nat_gateway.main</code>")
        .says("<small>route table: blocked</small><code>aws_vpc.main")
        .says("and 27 more")
        .omits("team_28");
}

#[test]
fn auto_mode_fails_for_certain_only_if_none_of_its_subnets_works() {
    let auto_mode = healthy().without(NODES).set(
        CLUSTER,
        "compute_config",
        json!([{"enabled": true, "node_pools": ["system"], "node_role_arn": role("auto")}]),
    );
    let note = "note open-egress aws_eks_cluster.main";
    auto_mode.gives(&[note]);
    (auto_mode.clone().associating("second", "subnet-2", "rtb-9"))
        .gives(&["warning nodes-to-aws aws_eks_cluster.main", note]);
    auto_mode
        .without(NAT_ROUTE)
        .gives(&["error nodes-to-aws aws_eks_cluster.main", note]);
}

#[test]
fn the_remedy_mends_what_is_nearly_there() {
    (healthy()
        .without("aws_route_table_association.public")
        .gives(&[ERROR]))
    .says("That is the route table of aws_subnet.public, which contains aws_nat_gateway.main.")
    .says("its own subnet must route 0.0.0.0/0");
    isolated()
        .set(S3, "route_table_ids", ["rtb-9"])
        .gives(&[ERROR])
        .says("Add the nodes' route tables");
    isolated()
        .set("aws_vpc_endpoint.ec2", "private_dns_enabled", ())
        .gives(&[ERROR])
        .says("Set private_dns_enabled");
    with_central_egress()
        .without("aws_route.back")
        .gives(&[ERROR])
        .says("Add a route back");
    (healthy()
        .with_endpoint("ec2")
        .without_rule("endpoints")
        .gives(&[ERROR]))
    .says("The calls go to aws_vpc_endpoint.ec2");
}

#[test]
fn nodes_that_run_show_that_another_stack_may_hold_what_is_missing() {
    let elsewhere = healthy().without(NAT_ROUTE).applied();
    elsewhere.clone().replacing(NODES).gives(&[WARNING]);
    (elsewhere
        .with_node_group("batch")
        .gives(&["warning nodes-to-aws aws_eks_node_group.batch + aws_eks_node_group.workers"]))
    .says("Nodes already exist");
    let adopted = healthy().with(
        "aws_default_network_acl.main",
        json!({"default_network_acl_id": "acl-0"}),
    );
    adopted.applied().gives(&[
        "warning nodes-to-api aws_eks_node_group.workers",
        WARNING,
        "warning api-to-kubelet aws_eks_node_group.workers",
    ]);
}

#[test]
fn a_pool_that_is_scaled_to_zero_can_do_without_its_nat_gateway() {
    let asleep = json!([{"min_size": 0, "desired_size": 0, "max_size": 3}]);
    healthy()
        .applied()
        .set(NODES, "scaling_config", asleep)
        .without(NAT_ROUTE)
        .gives(&[WARNING]);
}

#[test]
fn an_endpoint_keeps_the_default_security_group_beside_an_associated_one() {
    let association = json!({"vpc_endpoint_id": "vpce-ec2", "security_group_id": "sg-c0"});
    let plan =
        (healthy()
            .with_endpoint("ec2")
            .set("aws_vpc_endpoint.ec2", "security_group_ids", ()))
        .with(
            "aws_vpc_endpoint_security_group_association.ec2",
            association,
        )
        .set(
            "aws_security_group_rule.endpoints",
            "security_group_id",
            "sg-00",
        );
    plan.gives(&[]);
    plan.set(
        "aws_vpc_endpoint_security_group_association.ec2",
        "replace_default_association",
        true,
    )
    .gives(&[ERROR]);
}
