//! What keeps a change to `eksward_node_group` from cutting its nodes off or deleting them.

use serde_json::{Value, json};
use testkit::MustReplace;

use crate::harness::{Aws, BASTION, CI, Engine, Workspace, node_group};

under_both_engines!(
    other_security_groups_are_refused_at_plan_and_at_apply,
    a_replacement_with_another_template_is_refused,
    a_new_address_is_refused_with_the_moved_block,
    a_new_address_of_a_generated_name_is_refused,
    a_replacement_says_or_keeps_its_size,
);

const BOUNDS: &str = "min_size = 1\nmax_size = 20";
const CREATE_FIRST: &str = "lifecycle { create_before_destroy = true }";
const BROKEN: &str = "would break a live cluster";

fn with_template(version: &str, rest: &str) -> String {
    node_group(
        BOUNDS,
        &format!("launch_template {{\n name = \"nodes\"\n version = {version}\n}}\n{rest}"),
    )
}

fn prefixed(config: &str) -> String {
    config.must_replace("node_group_name =", "node_group_name_prefix =")
}

fn renamed(config: &str) -> String {
    config
        .must_replace("\"workers\" {", "\"general\" {")
        .must_replace("group.workers", "group.general")
}

fn add_version(aws: &Aws, groups: &[&str]) {
    let ids: Vec<String> = (1..)
        .zip(groups)
        .map(|(at, id)| format!("&LaunchTemplateData.SecurityGroupId.{at}={id}"))
        .collect();
    aws.ec2(
        "CreateLaunchTemplateVersion",
        &format!("LaunchTemplateName=nodes{}", ids.concat()),
    );
}

fn other_security_groups_are_refused_at_plan_and_at_apply(engine: Engine) {
    let aws = Aws::sandbox();
    let cluster_group = aws.create_cluster(json!({}));
    aws.create_template(&cluster_group);
    add_version(&aws, &[&cluster_group, CI]);
    add_version(&aws, &[BASTION]);
    // These nodes can join, so EKS would report success.
    aws.allow(&cluster_group, 443, BASTION, "");
    let workspace = Workspace::applied(engine, &aws, &with_template("1", ""));
    workspace
        .write(&with_template("2", ""))
        .apply()
        .omits("Warning");

    workspace.write(&with_template("3", ""));
    workspace
        .run(&["plan"])
        .exits(1)
        .says(BROKEN)
        .says("the path from the control plane to the kubelets of node group \"workers\" (tcp 10250)")
        .says("DNS (udp 53) within node group \"workers\"")
        .says(&format!("add to {BASTION}: {{ type = \"ingress\", protocol = \"tcp\", from_port = 10250, security_groups = [\"{cluster_group}\"] }}"))
        .says("allow_disruption = true")
        .omits("to the Kubernetes API (tcp 443");

    let late = with_template("terraform_data.version.output", "")
        + "resource \"terraform_data\" \"version\" { input = 3 }";
    workspace.write(&late).run(&["plan"]).exits(0);
    workspace.is_refused(&aws).says(BROKEN);

    aws.allow(BASTION, 10250, &cluster_group, "");
    aws.ec2("AuthorizeSecurityGroupIngress", &format!("GroupId={BASTION}&IpPermissions.1.IpProtocol=-1&IpPermissions.1.Groups.1.GroupId={BASTION}"));
    workspace.write(&with_template("3", ""));
    workspace.run(&["plan", "-out=saved"]).exits(0);
    aws.disallow(BASTION, 10250, &cluster_group);
    aws.requests();
    workspace.run(&["apply", "saved"]).exits(1).says(BROKEN);
    assert_eq!(aws.writes(), [""; 0]);

    let denied = ("DescribeSecurityGroups", "UnauthorizedOperation");
    aws.fault(denied.0, 100, 403, denied.1, "no");
    workspace.plans_a_change().says("Cannot fully check");
    aws.clear_faults();

    workspace
        .write(&with_template("3", "allow_disruption = true"))
        .converges();
    assert_eq!(workspace.output("groups"), json!([BASTION]));
}

fn a_replacement_with_another_template_is_refused(engine: Engine) {
    let aws = Aws::sandbox();
    let cluster_group = aws.create_cluster(json!({}));
    aws.create_template(BASTION);
    aws.allow(&cluster_group, 443, BASTION, "");
    let first = prefixed(&node_group(BOUNDS, CREATE_FIRST));
    let workspace = Workspace::applied(engine, &aws, &first);
    workspace.write(&prefixed(&with_template("1", CREATE_FIRST)));
    workspace.run(&["plan"]).exits(1).says(BROKEN);

    let late = prefixed(&with_template(
        "terraform_data.version.output",
        CREATE_FIRST,
    )) + "resource \"terraform_data\" \"version\" { input = 1 }";
    workspace.write(&late).run(&["plan"]).exits(0);
    workspace.is_refused(&aws).says(BROKEN);
    workspace
        .write(&first)
        .converges()
        .says("0 added, 0 changed");
}

fn a_new_address_is_refused_with_the_moved_block(engine: Engine) {
    let aws = Aws::sandbox();
    aws.create_cluster(json!({}));
    let workspace = Workspace::applied(engine, &aws, &node_group(BOUNDS, ""));
    let alias = "provider \"eksward\" { alias = \"other\" }\n";
    for latency in [0, 60] {
        aws.control("settings", json!({"latency_millis": latency}));
        for body in ["", "provider = eksward.other"] {
            workspace.write(&(renamed(&node_group(BOUNDS, body)) + alias));
            workspace
                .is_refused(&aws)
                .says("already exists")
                .says("moved {");
        }
    }
    aws.control("settings", json!({"latency_millis": 0}));
    let moved = "moved {\n from = eksward_node_group.workers\n to = eksward_node_group.general\n}";
    workspace
        .write(&(renamed(&node_group(BOUNDS, "")) + moved))
        .converges()
        .says("0 added, 0 changed, 0 destroyed");

    let address = "eksward_node_group.general";
    workspace.run(&["taint", address]).exits(0);
    workspace.is_refused(&aws).says("untaint ADDRESS");
    workspace.run(&["untaint", address]).exits(0);
    workspace
        .run(&["apply", "-auto-approve", "-replace", address])
        .exits(0)
        .says("1 added, 0 changed, 1 destroyed");
}

fn a_new_address_of_a_generated_name_is_refused(engine: Engine) {
    let aws = Aws::sandbox();
    aws.create_cluster(json!({}));
    let config = prefixed(&node_group(BOUNDS, ""));
    let workspace = Workspace::applied(engine, &aws, &config);
    workspace.write(&renamed(&config));
    for latency in [0, 60] {
        aws.control("settings", json!({"latency_millis": latency}));
        for parallelism in ["-parallelism=1", "-parallelism=10"] {
            workspace
                .run(&["apply", "-auto-approve", parallelism])
                .exits(1)
                .says("creates another with the same name prefix")
                .says("moved {");
        }
    }
    assert_eq!(aws.writes(), [""; 0]);

    // Two node groups may share a prefix, and be replaced together.
    aws.control("settings", json!({"latency_millis": 0}));
    let two = |size: u32| {
        let body = format!("count = 2\ndisk_size = {size}\n{CREATE_FIRST}");
        prefixed(&node_group(BOUNDS, &body)).must_replace("workers.security", "workers[0].security")
    };
    workspace.write(&two(20)).apply().says("1 added, 0 changed");
    workspace
        .write(&two(30))
        .run(&["apply", "-auto-approve", "-parallelism=1"])
        .exits(0)
        .says("2 added, 0 changed, 2 destroyed");
}

fn a_replacement_says_or_keeps_its_size(engine: Engine) {
    let aws = Aws::sandbox();
    aws.create_cluster(json!({}));
    let config = |disk: u32, rest: &str| {
        prefixed(&node_group(
            BOUNDS,
            &format!("disk_size = {disk}\n{CREATE_FIRST}\n{rest}"),
        ))
    };
    let size = || -> Value { aws.nodes()["scalingConfig"]["desiredSize"].clone() };
    let workspace = Workspace::applied(engine, &aws, &config(20, ""));
    workspace.write(&config(30, "")).apply().omits("Warning");

    let name = aws.nodes()["nodegroupName"].as_str().unwrap().to_owned();
    aws.update(
        &format!("/clusters/main/node-groups/{name}/update-config"),
        json!({"scalingConfig": {"desiredSize": 18}}),
    );
    workspace
        .write(&config(40, ""))
        .plans_a_change()
        .says("will not start with the current 18 nodes")
        .says("min_size, which is 1");

    let inheriting = config(40, "inherit_desired_size = true");
    workspace.write(&inheriting).converges().omits("Warning");
    assert_eq!(size(), 18);

    let smaller = config(50, "inherit_desired_size = true").must_replace("= 20", "= 10");
    workspace
        .write(&smaller)
        .converges()
        .says("max_size, which is 10");
    assert_eq!(size(), 10);
}
