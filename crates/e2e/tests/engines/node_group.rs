//! `eksward_node_group`.

use serde_json::{Value, json};
use testkit::MustReplace;

use crate::harness::{Aws, BASTION, CI, Engine, Journey, Workspace, node_group};

const ADDRESS: &str = "eksward_node_group.workers";
const BOUNDS: &str = "min_size = 1\nmax_size = 5";
const CONFIG_PATH: &str = "/clusters/main/node-groups/workers/update-config";

under_both_engines!(
    journey,
    every_kind_of_update,
    a_release_is_sent_with_its_version,
    a_warm_pool_lives_as_long_as_its_block,
    the_autoscaler_owns_the_size_unless_the_user_does,
    reports_the_groups_that_nodes_really_carry,
    nodes_that_fail_to_join_name_the_closed_path,
    throttling_disguised_as_a_400_is_retried_with_the_same_token,
);

fn journey(engine: Engine) {
    let aws = Aws::sandbox();
    aws.create_cluster(json!({}));
    Journey {
        address: ADDRESS,
        first: node_group(BOUNDS, ""),
        second: node_group(BOUNDS, "labels = { pool = \"a\" }\ntags = { team = \"a\" }"),
        assert_second: &|_| {
            assert_eq!(
                (&aws.nodes()["labels"], &aws.nodes()["tags"]),
                (&json!({"pool": "a"}), &json!({"team": "a"}))
            )
        },
        import_needs_update: false,
        drift: &|_| {
            aws.update(
                CONFIG_PATH,
                json!({"labels": {"addOrUpdateLabels": {"pool": "b", "stray": "x"}}}),
            )
        },
        delete_outside: &|_| aws.delete("/clusters/main/node-groups/workers", "node_groups"),
        assert_gone: &|_| assert!(aws.all("node_groups").is_empty()),
    }
    .run(engine, &aws);
}

fn every_kind_of_update(engine: Engine) {
    let aws = Aws::sandbox();
    aws.create_cluster(json!({}));
    let taint = |key: &str, value: &str| {
        format!("taint {{\n key = \"{key}\"\n value = {value}\n effect = \"NO_SCHEDULE\"\n}}\n")
    };
    let fixed = "instance_types = [\"m5.large\"]\ncapacity_type = \"SPOT\"\ndisk_size = 40\nami_type = \"BOTTLEROCKET_x86_64\"\n";
    let first = format!(
        "{fixed}labels = {{ a = \"1\", b = \"1\", c = null }}\n{}{}",
        taint("changed", "\"1\""),
        taint("removed", "\"\"")
    );
    let workspace = Workspace::new(engine, &aws, &node_group(BOUNDS, &first));
    workspace.converges();
    aws.update("/clusters/main/updates", json!({"version": "1.33"}));
    aws.requests();

    let repair = "node_repair_config {\n enabled = true\n max_unhealthy_node_threshold_percentage = 20\n node_repair_config_overrides {\n node_monitoring_condition = \"Ready\"\n node_unhealthy_reason = \"Gone\"\n min_repair_wait_time_mins = 10\n repair_action = \"Replace\"\n}\n}";
    let second = format!(
        "{fixed}version = \"1.33\"\nlabels = {{ a = \"2\" }}\n{}{}update_config {{ max_unavailable_percentage = 50 }}\n{repair}",
        taint("changed", "\"2\""),
        taint("added", "null")
    );
    workspace
        .write(&node_group("min_size = 1\nmax_size = 9", &second))
        .converges()
        .says("0 added, 1 changed, 0 destroyed");
    assert_eq!(
        aws.writes(),
        ["UpdateNodegroupConfig", "UpdateNodegroupVersion"]
    );
    let live = aws.nodes();
    let mut taints: Vec<String> = live["taints"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| format!("{}={}", it["key"], it["value"]))
        .collect();
    taints.sort();
    assert_eq!(taints, ["\"added\"=null", "\"changed\"=\"2\""]);
    assert_eq!(
        (
            &live["version"],
            &live["labels"],
            &live["scalingConfig"]["maxSize"]
        ),
        (&json!("1.33"), &json!({"a": "2"}), &json!(9))
    );
    assert_eq!(live["updateConfig"]["maxUnavailablePercentage"], 50);
    assert_eq!(
        live["nodeRepairConfig"]["nodeRepairConfigOverrides"][0]["repairAction"],
        "Replace"
    );
    assert_eq!(
        workspace.attribute(ADDRESS, "release_version"),
        live["releaseVersion"]
    );
    workspace.reimport(ADDRESS);
    workspace.plans_nothing();

    aws.update("/clusters/main/updates", json!({"version": "1.34"}));
    let unpinned = format!(
        "release_version = {}\nlifecycle {{ ignore_changes = [release_version] }}\n{second}",
        live["releaseVersion"]
    );
    workspace
        .write(&node_group(
            "min_size = 1\nmax_size = 9",
            &unpinned.must_replace("\"1.33\"", "\"1.34\""),
        ))
        .converges();
    assert_eq!(aws.nodes()["version"], "1.34");

    let generated =
        node_group(BOUNDS, "").must_replace("node_group_name =", "node_group_name_prefix =");
    workspace
        .write(&generated)
        .converges()
        .says("1 added, 0 changed, 1 destroyed");
    assert_eq!(
        aws.nodes()["nodegroupName"].as_str().unwrap().len(),
        "workers".len() + 26
    );
}

fn a_release_is_sent_with_its_version(engine: Engine) {
    let aws = Aws::sandbox();
    aws.create_cluster(json!({}));
    let workspace = Workspace::applied(engine, &aws, &node_group(BOUNDS, ""));
    aws.update("/clusters/main/updates", json!({"version": "1.33"}));
    let release = "release_version = \"1.33.0-20251201\"";
    workspace
        .write(&node_group(
            BOUNDS,
            &format!("{release}\nversion = \"1.32\""),
        ))
        .is_refused(&aws)
        .says("names a release for Kubernetes 1.33");
    workspace
        .write(&node_group(BOUNDS, release))
        .converges()
        .says("\"1.32\" -> \"1.33\"");
    assert_eq!(aws.nodes()["version"], "1.33");
}

fn a_warm_pool_lives_as_long_as_its_block(engine: Engine) {
    let aws = Aws::sandbox();
    aws.create_cluster(json!({}));
    let pool = |settings: &str| node_group(BOUNDS, &format!("warm_pool_config {{\n{settings}\n}}"));
    let workspace = Workspace::new(engine, &aws, &pool("min_size = 2"));
    workspace.converges();
    assert_eq!(
        aws.nodes()["warmPoolConfig"],
        json!({"enabled": true, "minSize": 2, "poolState": "STOPPED", "reuseOnScaleIn": false})
    );
    let second =
        pool("max_group_prepared_capacity = 4\npool_state = \"RUNNING\"\nreuse_on_scale_in = true");
    workspace.write(&second).converges();
    assert_eq!(
        aws.nodes()["warmPoolConfig"],
        json!({"enabled": true, "minSize": 0, "maxGroupPreparedCapacity": 4, "poolState": "RUNNING", "reuseOnScaleIn": true})
    );
    workspace.reimport(ADDRESS);
    workspace.plans_nothing();

    let on_bottlerocket = "ami_type = \"BOTTLEROCKET_x86_64\"\nwarm_pool_config";
    workspace
        .write(&second.must_replace("warm_pool_config", on_bottlerocket))
        .is_refused(&aws)
        .says("cannot return to a warm pool");
    workspace.write(&node_group(BOUNDS, "")).converges();
    assert_eq!(aws.nodes()["warmPoolConfig"]["enabled"], false);
    workspace.write(&pool("")).converges();
    assert_eq!(aws.nodes()["warmPoolConfig"]["enabled"], true);
}

fn the_autoscaler_owns_the_size_unless_the_user_does(engine: Engine) {
    let aws = Aws::sandbox();
    aws.create_cluster(json!({}));
    let workspace = Workspace::applied(engine, &aws, &node_group(BOUNDS, ""));
    let sent = |scaling: &str, body: &str| -> Value {
        workspace.write(&node_group(scaling, body)).converges();
        let mut updates = aws
            .requests()
            .into_iter()
            .filter(|request| request["operation"] == "UpdateNodegroupConfig");
        updates.next_back().unwrap()["params"]["scalingConfig"].clone()
    };
    assert_eq!(aws.nodes()["scalingConfig"]["desiredSize"], 1);
    aws.update(CONFIG_PATH, json!({"scalingConfig": {"desiredSize": 4}}));
    workspace.plans_nothing();

    assert_eq!(
        sent("min_size = 2\nmax_size = 9", ""),
        json!({"minSize": 2, "maxSize": 9})
    );
    assert_eq!(
        sent("min_size = 6\nmax_size = 9", ""),
        json!({"minSize": 6, "maxSize": 9, "desiredSize": 6})
    );
    assert_eq!(
        sent("min_size = 1\nmax_size = 3", ""),
        json!({"minSize": 1, "maxSize": 3, "desiredSize": 3})
    );
    assert_eq!(
        sent("min_size = 1\nmax_size = 3\ndesired_size = 2", ""),
        json!({"minSize": 1, "maxSize": 3, "desiredSize": 2})
    );

    let ignored = "lifecycle { ignore_changes = [scaling_config[0].desired_size] }";
    assert_eq!(
        sent("min_size = 5\nmax_size = 9\ndesired_size = 2", ignored),
        json!({"minSize": 5, "maxSize": 9, "desiredSize": 5})
    );
}

fn reports_the_groups_that_nodes_really_carry(engine: Engine) {
    let aws = Aws::sandbox();
    let vpc = json!({"endpointPublicAccess": true, "endpointPrivateAccess": false, "securityGroupIds": [CI]});
    let cluster_group = aws.create_cluster(json!({"resourcesVpcConfig": vpc}));
    let ssh = format!(
        "remote_access {{\n ec2_ssh_key = \"key\"\n source_security_group_ids = [\"{BASTION}\"]\n}}"
    );
    let workspace = Workspace::applied(engine, &aws, &node_group(BOUNDS, &ssh));
    let mut expected = [
        cluster_group,
        aws.nodes()["resources"]["remoteAccessSecurityGroup"]
            .as_str()
            .unwrap()
            .to_owned(),
    ];
    expected.sort();
    assert_eq!(workspace.output("groups"), json!(expected));

    let template = aws.create_template(BASTION);
    let using = |version: &str| {
        node_group(
            BOUNDS,
            &format!(
                "launch_template {{\n name = \"nodes\"\n version = \"{version}\"\n}}\nallow_disruption = true"
            ),
        )
    };
    workspace.write(&using("1")).converges();
    assert_eq!(workspace.output("groups"), json!([BASTION]));
    aws.requests();
    workspace.write(&using("$Latest")).converges();
    assert_eq!(aws.writes(), [""; 0]);

    let on_interface = format!(
        "LaunchTemplateData.NetworkInterface.1.DeviceIndex=0&LaunchTemplateData.NetworkInterface.1.SecurityGroupId.1={CI}"
    );
    aws.ec2(
        "CreateLaunchTemplateVersion",
        &format!("LaunchTemplateId={template}&{on_interface}"),
    );
    workspace
        .converges()
        .says("0 added, 1 changed, 0 destroyed");
    assert_eq!(workspace.output("groups"), json!([CI]));

    aws.ec2(
        "DeleteLaunchTemplate",
        &format!("LaunchTemplateId={template}"),
    );
    workspace
        .write(&using("2"))
        .plans_nothing()
        .says("keeps its last known value");
}

fn nodes_that_fail_to_join_name_the_closed_path(engine: Engine) {
    let aws = Aws::sandbox();
    let cluster_group = aws.create_cluster(json!({}));
    let template = aws.create_template(BASTION);
    let workspace = Workspace::new(
        engine,
        &aws,
        &node_group(
            BOUNDS,
            &format!("launch_template {{\n id = \"{template}\"\n version = 1\n}}"),
        ),
    );
    workspace
        .apply_fails()
        .says("NodeCreationFailure")
        .says("the path from node group \"workers\" to the Kubernetes API (tcp 443): no ingress rule allows it")
        .says(&format!("Add to {cluster_group}: {{ type = \"ingress\", protocol = \"tcp\", from_port = 443, security_groups = [\"{BASTION}\"] }}"));

    aws.allow(&cluster_group, 443, BASTION, "");
    workspace
        .converges()
        .says("1 added, 0 changed, 1 destroyed");
}

fn throttling_disguised_as_a_400_is_retried_with_the_same_token(engine: Engine) {
    let aws = Aws::sandbox();
    aws.create_cluster(json!({}));
    aws.fault(
        "CreateNodegroup",
        2,
        400,
        "InvalidRequestException",
        "Rate exceeded",
    );
    Workspace::new(engine, &aws, &node_group(BOUNDS, "")).apply();
    let creates = aws
        .requests()
        .into_iter()
        .filter(|request| request["operation"] == "CreateNodegroup");
    let tokens: Vec<Value> = creates
        .map(|request| request["params"]["clientRequestToken"].clone())
        .collect();
    assert!(
        tokens.len() == 3
            && tokens
                .iter()
                .all(|token| token.is_string() && *token == tokens[0]),
        "{tokens:?}"
    );
}
