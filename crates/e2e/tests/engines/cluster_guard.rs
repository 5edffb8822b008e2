//! No change of `eksward_cluster` cuts a path that the cluster needs.

use serde_json::{Value, json};
use testkit::MustReplace;

use crate::harness::{Aws, BASTION, CI, Engine, Workspace, cluster, wait_until};

const PRIVATE: &str = "endpoint_private_access = true";
const OVERRIDE: &str = "allow_disruption = true";

under_both_engines!(
    a_group_that_admits_the_nodes_stays_unless_overridden,
    the_private_endpoint_stays_while_nodes_cannot_use_the_public_one,
    nodes_leave_the_private_endpoint_before_their_group_goes,
    subnets_stay_where_the_nodes_rules_expect_the_control_plane,
    a_group_that_is_unknown_at_plan_is_judged_before_the_write,
    the_guard_runs_again_after_an_earlier_update,
    a_denied_read_warns,
    closing_the_last_way_in_for_clients_warns,
    customer_routed_egress_needs_a_way_out_and_is_one_way,
);

fn with_group(id: &str) -> String {
    format!("{PRIVATE}\nsecurity_group_ids = [\"{id}\"]")
}

/// A cluster whose nodes carry `BASTION`, which only the returned additional group admits.
fn nodes_behind_an_additional_group(engine: Engine) -> (Aws, Workspace, String) {
    let aws = Aws::sandbox();
    let extra = aws.create_group("extra");
    aws.allow(&extra, 443, BASTION, "");
    let workspace = Workspace::applied(engine, &aws, &cluster(&with_group(&extra), ""));
    aws.create_nodes(json!({"launchTemplate": {"id": aws.create_template(BASTION)}}));
    (aws, workspace, extra)
}

fn vpc_config(aws: &Aws) -> Value {
    aws.cluster()["resourcesVpcConfig"].take()
}

/// Replaces a security group's open egress with TCP to one range.
fn narrow_egress(aws: &Aws, group: &str, range: &str) {
    let at = "IpPermissions.1";
    aws.ec2(
        "AuthorizeSecurityGroupEgress",
        &format!("GroupId={group}&{at}.IpProtocol=tcp&{at}.FromPort=0&{at}.ToPort=65535&{at}.IpRanges.1.CidrIp={range}"),
    );
    revoke_open_egress(aws, group);
}

fn revoke_open_egress(aws: &Aws, group: &str) {
    let at = "IpPermissions.1";
    aws.ec2(
        "RevokeSecurityGroupEgress",
        &format!("GroupId={group}&{at}.IpProtocol=-1&{at}.IpRanges.1.CidrIp=0.0.0.0/0"),
    );
}

fn a_group_that_admits_the_nodes_stays_unless_overridden(engine: Engine) {
    let (aws, workspace, _) = nodes_behind_an_additional_group(engine);
    workspace.write(&cluster(PRIVATE, ""));
    workspace
        .run(&["plan"])
        .exits(1)
        .says("This change to cluster \"main\" would break the cluster")
        .says("the path from node group \"workers\" to the Kubernetes API (tcp 443)")
        .says("second apply")
        .says(OVERRIDE);
    workspace.is_refused(&aws);

    aws.allow(CI, 443, BASTION, "");
    workspace
        .write(&cluster(&with_group(CI), ""))
        .converges()
        .omits("This change to cluster");

    workspace.write(&cluster(PRIVATE, OVERRIDE)).converges();
    assert_eq!(vpc_config(&aws)["securityGroupIds"], json!([]));
}

fn the_private_endpoint_stays_while_nodes_cannot_use_the_public_one(engine: Engine) {
    let (aws, workspace, extra) = nodes_behind_an_additional_group(engine);
    let public_only = |ranges: &str, body: &str| {
        let vpc = format!("security_group_ids = [\"{extra}\"]\npublic_access_cidrs = [{ranges}]");
        cluster(&vpc, body)
    };
    workspace
        .write(&public_only("\"8.8.8.0/24\"", ""))
        .is_refused(&aws)
        .says(
            "Cannot confirm that the nodes of cluster \"main\" will still reach the Kubernetes API",
        )
        .says(OVERRIDE);

    narrow_egress(&aws, BASTION, "10.0.0.0/16");
    workspace
        .write(&public_only("\"0.0.0.0/0\"", ""))
        .is_refused(&aws)
        .says("would break the cluster")
        .says("to the public endpoint");
    workspace
        .write(&public_only("\"8.8.8.0/24\"", OVERRIDE))
        .converges();
    assert_eq!(vpc_config(&aws)["endpointPrivateAccess"], false);
}

fn nodes_leave_the_private_endpoint_before_their_group_goes(engine: Engine) {
    let (aws, workspace, extra) = nodes_behind_an_additional_group(engine);
    let first_update = || {
        let mut requests = aws.requests().into_iter();
        let mut first = requests
            .find(|request| request["operation"] == "UpdateClusterConfig")
            .unwrap();
        first["params"]["resourcesVpcConfig"].take()
    };
    workspace
        .write(&cluster("", ""))
        .apply()
        .says("moves its nodes to the public endpoint");
    assert_eq!(first_update()["endpointPrivateAccess"], false);

    workspace
        .write(&cluster("public_access_cidrs = [\"8.8.8.0/24\"]", ""))
        .is_refused(&aws)
        .says("will still reach the Kubernetes API");
    // The private endpoint takes the nodes over, so it is refused without the group that admits them.
    workspace
        .write(&cluster(PRIVATE, ""))
        .is_refused(&aws)
        .says("to the Kubernetes API (tcp 443");
    workspace.write(&cluster(&with_group(&extra), "")).apply();
    assert_eq!(first_update()["securityGroupIds"], json!([extra]));
}

fn subnets_stay_where_the_nodes_rules_expect_the_control_plane(engine: Engine) {
    let (aws, workspace, extra) = nodes_behind_an_additional_group(engine);
    // The control plane is in 10.0.1.0/24 and 10.0.2.0/24.
    narrow_egress(&aws, BASTION, "10.0.1.0/24");
    aws.ec2(
        "AuthorizeSecurityGroupEgress",
        &format!("GroupId={BASTION}&IpPermissions.1.IpProtocol=-1&IpPermissions.1.IpRanges.1.CidrIp=10.0.2.0/24"),
    );
    let moved = cluster(&with_group(&extra), "")
        .must_replace("subnet-00000000000000002", "subnet-00000000000000003");
    workspace
        .write(&moved)
        .plans_a_change()
        .says("may close a network path that the cluster needs")
        .says("to the Kubernetes API (tcp 443");
}

fn a_group_that_is_unknown_at_plan_is_judged_before_the_write(engine: Engine) {
    let (aws, workspace, extra) = nodes_behind_an_additional_group(engine);
    let with_later = |known: &str| {
        let vpc = format!("{PRIVATE}\nsecurity_group_ids = [{known}terraform_data.later.output]");
        format!("resource \"terraform_data\" \"later\" {{ input = \"{CI}\" }}") + &cluster(&vpc, "")
    };
    workspace
        .write(&with_later(&format!("\"{extra}\", ")))
        .plans_a_change()
        .omits("This change to cluster");
    workspace
        .write(&with_later(""))
        .plans_a_change()
        .says("may close a network path that the cluster needs");
    workspace.is_refused(&aws).says("would break the cluster");
}

fn the_guard_runs_again_after_an_earlier_update(engine: Engine) {
    let (aws, workspace, extra) = nodes_behind_an_additional_group(engine);
    aws.allow(CI, 443, BASTION, "");
    aws.control("settings", json!({"operation_millis": 600_000}));
    let applying = workspace
        .write(&cluster(
            &with_group(CI),
            "enabled_cluster_log_types = [\"api\"]",
        ))
        .spawn(&["apply", "-auto-approve"]);
    wait_until("the update of logging has begun", || {
        aws.has_seen("UpdateClusterConfig")
    });
    aws.disallow(CI, 443, BASTION);
    aws.control("settings", json!({"operation_millis": 50}));
    aws.control("finish", json!({}));
    workspace
        .finish(applying)
        .exits(1)
        .says("would break the cluster");
    assert_eq!(vpc_config(&aws)["securityGroupIds"], json!([extra]));
}

fn a_denied_read_warns(engine: Engine) {
    let (aws, workspace, _) = nodes_behind_an_additional_group(engine);
    workspace.write(&cluster(PRIVATE, ""));
    for (service, operation, code) in [
        ("ec2", "DescribeSecurityGroups", "UnauthorizedOperation"),
        ("eks", "ListNodegroups", "AccessDeniedException"),
        (
            "ec2",
            "DescribeLaunchTemplateVersions",
            "UnauthorizedOperation",
        ),
    ] {
        aws.clear_faults();
        // The nodes' interfaces would show them too.
        aws.fault(
            "DescribeNetworkInterfaces",
            1000,
            403,
            "UnauthorizedOperation",
            "no",
        );
        aws.fault(operation, 1000, 403, code, "no");
        workspace
            .plans_a_change()
            .says("Cannot fully check the change to cluster \"main\"")
            .says(&format!("{service}:{operation}"));
    }
}

fn closing_the_last_way_in_for_clients_warns(engine: Engine) {
    let aws = Aws::sandbox();
    let workspace = Workspace::applied(engine, &aws, &cluster(&with_group(CI), ""));
    let private_only = format!("{}\nendpoint_public_access = false", with_group(CI));
    workspace
        .write(&cluster(&private_only, ""))
        .plans_a_change()
        .says("blocks API access from outside the cluster");
    aws.allow(CI, 443, "10.8.0.0/16", "");
    workspace.plans_a_change().omits("blocks API access");
}

fn customer_routed_egress_needs_a_way_out_and_is_one_way(engine: Engine) {
    let aws = Aws::sandbox();
    let workspace = Workspace::applied(engine, &aws, &cluster(PRIVATE, ""));
    let live = vpc_config(&aws);
    revoke_open_egress(&aws, live["clusterSecurityGroupId"].as_str().unwrap());
    let in_mode = |mode: &str, vpc: &str, body: &str| {
        cluster(
            &format!("{vpc}\ncontrol_plane_egress_mode = \"{mode}\""),
            body,
        )
    };
    workspace
        .write(&in_mode("AWS_MANAGED", PRIVATE, ""))
        .plans_nothing();
    workspace
        .write(&in_mode("CUSTOMER_ROUTED", PRIVATE, ""))
        .is_refused(&aws)
        .says("the control plane to OIDC providers");

    // This group has open egress.
    workspace
        .write(&in_mode("CUSTOMER_ROUTED", &with_group(CI), ""))
        .converges()
        .says("egress mode cannot be undone");
    assert_eq!(
        vpc_config(&aws)["controlPlaneEgressMode"],
        "CUSTOMER_ROUTED"
    );
    workspace
        .write(&cluster(PRIVATE, ""))
        .is_refused(&aws)
        .says("the control plane to OIDC providers");
    workspace
        .write(&in_mode("AWS_MANAGED", &with_group(CI), ""))
        .is_refused(&aws)
        .says("Changing vpc_config.control_plane_egress_mode would replace");
}
