//! `eksward check` and `eksward reach` on a cluster in the sandbox.

use serde_json::{Value, json};
use testkit::client::{SUBNETS, VPC};
use testkit::wait_until;
use testkit::xml::first_text;

use crate::aws::{Aws, CLUSTER};
use crate::run::{IAM, config_map, finish, role_row};

pub fn add_node_group(aws: &Aws, launch_template: Value) {
    let request = json!({
        "nodegroupName": "workers", "nodeRole": format!("{IAM}role/nodes"), "subnets": SUBNETS, "launchTemplate": launch_template,
    });
    aws.post(&format!("/clusters/{CLUSTER}/node-groups"), request);
    wait_until("the node group is active", || {
        aws.get(&format!("/clusters/{CLUSTER}/node-groups/workers"))["nodegroup"]["status"]
            == "ACTIVE"
    });
}

pub fn deny(aws: &Aws, operation: &str, code: &str) {
    aws.post(
        "/_sandbox/faults",
        json!({"operation": operation, "times": 99, "status": 403, "code": code}),
    );
}

#[test]
fn a_denied_read_is_undetermined_and_names_its_action() {
    for (service, operation) in [
        ("eks", "ListClusters"),
        ("eks", "ListNodegroups"),
        ("eks", "DescribeNodegroup"),
        ("eks", "ListFargateProfiles"),
        ("eks", "ListAddons"),
        ("eks", "ListAccessEntries"),
        ("ec2", "DescribeSubnets"),
        ("ec2", "DescribeNetworkInterfaces"),
        ("iam", "GetRole"),
    ] {
        let aws = Aws::with_cluster("API");
        add_node_group(&aws, Value::Null);
        let check = || {
            finish(
                &mut aws.command(&["check", "--format", "json", "--fail-on", "undetermined"]),
                b"",
            )
        };
        check().exits(0);
        let code = match service {
            "eks" => "AccessDeniedException",
            "ec2" => "UnauthorizedOperation",
            _ => "AccessDenied",
        };
        deny(&aws, operation, code);
        let output = check().exits(1);
        assert!(
            output
                .list("findings")
                .iter()
                .all(|finding| finding["severity"] != "error"),
            "{operation}"
        );
        let reasons = json!(output.list("undetermined")).to_string();
        assert!(
            reasons.contains(&format!("{service}:{operation} is denied")),
            "{reasons}"
        );
    }
}

#[test]
fn an_administrators_mapping_proves_nothing_while_the_entries_cannot_be_read() {
    let aws = Aws::with_cluster("API_AND_CONFIG_MAP");
    deny(&aws, "ListAccessEntries", "AccessDeniedException");
    let aws_auth = config_map(
        json!([role_row("deployer", "deployer", &["system:masters"])]),
        json!([]),
    );
    let undetermined = aws.run("check", "json", &aws_auth).list("undetermined");
    assert_eq!(
        undetermined
            .iter()
            .map(|item| &item["id"])
            .collect::<Vec<_>>(),
        ["no-admin"]
    );
}

#[test]
fn only_the_primary_interface_of_a_launch_template_decides() {
    let aws = Aws::with_cluster("API");
    let cluster = aws.get(&format!("/clusters/{CLUSTER}"));
    let primary = cluster["cluster"]["resourcesVpcConfig"]["clusterSecurityGroupId"]
        .as_str()
        .unwrap();
    let created = aws.ec2(
        "CreateSecurityGroup",
        &format!("GroupName=storage&GroupDescription=storage&VpcId={VPC}"),
    );
    let secondary = first_text(&created, "groupId");
    let nfs =
        "IpPermissions.1.IpProtocol=tcp&IpPermissions.1.FromPort=2049&IpPermissions.1.ToPort=2049";
    aws.ec2(
        "AuthorizeSecurityGroupIngress",
        &format!("GroupId={secondary}&{nfs}&IpPermissions.1.IpRanges.1.CidrIp=10.0.0.0/8"),
    );
    let interface = |number: u8, device: u8, group: &str| {
        let prefix = format!("LaunchTemplateData.NetworkInterface.{number}");
        format!("{prefix}.DeviceIndex={device}&{prefix}.SecurityGroupId.1={group}")
    };
    aws.ec2(
        "CreateLaunchTemplate",
        &format!(
            "LaunchTemplateName=two&{}&{}",
            interface(1, 1, &secondary),
            interface(2, 0, primary)
        ),
    );
    add_node_group(&aws, json!({"name": "two", "version": "1"}));

    let reach = [
        "reach",
        "--from",
        "10.0.9.1",
        "--to",
        "nodes/workers",
        "--port",
        "2049",
    ];
    finish(&mut aws.command(&reach), b"")
        .exits(1)
        .omits(&secondary);
}

pub fn cluster_security_group(aws: &Aws) -> String {
    let cluster = aws.get(&format!("/clusters/{CLUSTER}"));
    let group = &cluster["cluster"]["resourcesVpcConfig"]["clusterSecurityGroupId"];
    group.as_str().unwrap().to_owned()
}

/// Creates a security group with open egress and no ingress.
pub fn create_group(aws: &Aws, name: &str) -> String {
    let params = format!("GroupName={name}&GroupDescription={name}&VpcId={VPC}");
    first_text(&aws.ec2("CreateSecurityGroup", &params), "groupId")
}

pub fn admit(aws: &Aws, group: &str, port: u16, peer: &str) {
    let at = "IpPermissions.1";
    aws.ec2(
        "AuthorizeSecurityGroupIngress",
        &format!("GroupId={group}&{at}.IpProtocol=tcp&{at}.FromPort={port}&{at}.ToPort={port}&{at}.Groups.1.GroupId={peer}"),
    );
}

/// Adds an instance with one interface for each security group.
pub fn add_instance(aws: &Aws, auto_mode: bool, groups: &[&str]) {
    let interface = |group: &&str| json!({"subnet": SUBNETS[0], "security_groups": [group]});
    let interfaces: Vec<Value> = groups.iter().map(interface).collect();
    aws.post(
        "/_sandbox/instances",
        json!({"cluster": CLUSTER, "auto_mode": auto_mode, "interfaces": interfaces}),
    );
}

/// The ids of the findings about the paths of nodes and pods.
fn path_findings(aws: &Aws) -> Vec<String> {
    let report = finish(&mut aws.command(&["check", "--format", "json"]), b"");
    let mut ids: Vec<String> = report
        .list("findings")
        .iter()
        .map(|finding| finding["id"].as_str().unwrap().to_owned())
        .filter(|id| ["api-to-kubelet", "cluster-dns"].contains(&id.as_str()))
        .collect();
    ids.sort();
    ids.dedup();
    ids
}

#[test]
fn with_custom_networking_pods_need_dns_but_have_no_kubelet() {
    let aws = Aws::with_cluster("API");
    let pods = create_group(&aws, "pods");
    add_instance(&aws, false, &[&cluster_security_group(&aws), &pods]);
    assert_eq!(path_findings(&aws), ["cluster-dns"]);

    add_instance(&aws, false, &[&pods]);
    assert_eq!(path_findings(&aws), ["api-to-kubelet", "cluster-dns"]);
}

#[test]
fn the_hidden_nodes_of_auto_mode_need_their_kubelet_reached_but_no_dns() {
    let aws = Aws::with_cluster("API");
    let nodes = create_group(&aws, "nodes");
    add_instance(&aws, true, &[&nodes]);
    assert_eq!(path_findings(&aws), ["api-to-kubelet"]);

    admit(&aws, &nodes, 10250, &cluster_security_group(&aws));
    assert_eq!(path_findings(&aws), [""; 0]);
}

#[test]
fn interfaces_are_read_where_ec2_lacks_the_parameter_for_hidden_ones() {
    let aws = Aws::with_cluster("API");
    add_instance(&aws, false, &[&create_group(&aws, "nodes")]);
    aws.post(
        "/_sandbox/faults",
        json!({"operation": "DescribeNetworkInterfaces", "code": "UnknownParameter"}),
    );
    assert_eq!(path_findings(&aws), ["api-to-kubelet", "cluster-dns"]);
}

#[test]
fn a_cluster_that_is_being_deleted_is_called_so() {
    let aws = Aws::with_cluster("API");
    aws.post("/_sandbox/settings", json!({"operation_millis": 600_000}));
    aws.delete(&format!("/clusters/{CLUSTER}"));
    let commands: [&[&str]; 4] = [
        &["check"],
        &["reach", "--from", "nodes", "--to", "api", "--port", "443"],
        &["access"],
        &["migrate"],
    ];
    for command in commands {
        finish(&mut aws.command(command), b"")
            .exits(2)
            .says("cluster \"legacy\" is being deleted")
            .omits("cannot be read");
    }
}

#[test]
fn a_node_group_with_a_generated_name_is_found_by_its_prefix() {
    let aws = Aws::with_cluster("API");
    let request = json!({"nodegroupName": "batch-20260101000000000000000a1b", "nodeRole": format!("{IAM}role/nodes"), "subnets": SUBNETS});
    aws.post(&format!("/clusters/{CLUSTER}/node-groups"), request);
    let reach = |from: &str| {
        finish(
            &mut aws.command(&["reach", "--from", from, "--to", "nodes", "--port", "53"]),
            b"",
        )
    };
    reach("nodes/batch").exits(0);
    reach("nodes/bat").exits(2);
}

#[test]
fn a_profile_that_gives_no_credentials_is_named() {
    let mut command = crate::run::eksward(&["check", "--cluster", "main", "--region", "us-east-1"]);
    finish(command.env("AWS_PROFILE", "nope"), b"")
        .assert_refused("the profile \"nope\" provided no credentials");
}
