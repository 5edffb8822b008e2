//! `eksward_cluster`.

use serde_json::{Value, json};
use testkit::MustReplace;

use crate::harness::{Aws, BASTION, Engine, Journey, Workspace, cluster, wait_until};

const ADDRESS: &str = "eksward_cluster.main";
const ENCRYPTION: &str = "encryption_config {\n resources = [\"secrets\"]\n provider { key_arn = \"arn:aws:kms:us-east-1:111122223333:key/1\" }\n}";

under_both_engines!(
    journey,
    every_kind_of_update_runs_in_turn_and_can_be_undone,
    everything_can_be_set_at_creation,
    replacement_is_refused_unless_allowed,
    a_create_that_times_out_is_kept_and_a_taint_cannot_replace_it,
    creation_flags_never_replace,
    auto_mode_is_created_without_the_self_managed_addons,
    a_key_and_its_alias_never_replace_each_other,
    a_service_range_that_eks_does_not_document_warns,
    an_interrupted_update_is_finished_by_the_next_apply,
    public_ranges_wait_until_the_public_endpoint_is_on,
    the_mode_is_a_minimum,
    outlasts_iam_lag_lost_replies_and_eks_own_updates,
    failures_give_eks_reasons_and_record_what_happened,
);

fn mode(name: &str) -> String {
    format!("access_config {{ authentication_mode = \"{name}\" }}")
}

fn auto_mode(enabled: bool) -> String {
    let pools = if enabled {
        "node_pools = [\"system\"]\n node_role_arn = \"arn:aws:iam::111122223333:role/nodes\""
    } else {
        ""
    };
    format!(
        "compute_config {{\n enabled = {enabled}\n {pools}\n}}\nstorage_config {{\n block_storage {{ enabled = {enabled} }}\n}}\nkubernetes_network_config {{\n elastic_load_balancing {{ enabled = {enabled} }}\n}}\n"
    )
}

fn with_everything(version: &str) -> String {
    let vpc = format!(
        "endpoint_private_access = true\n public_access_cidrs = [\"8.8.8.0/24\"]\n security_group_ids = [\"{BASTION}\"]\n control_plane_egress_mode = \"CUSTOMER_ROUTED\""
    );
    let body = format!(
        r#"
  version                   = "{version}"
  deletion_protection       = true
  enabled_cluster_log_types = ["api", "audit"]
  tags                      = {{ team = "a" }}
  upgrade_policy {{ support_type = "STANDARD" }}
  zonal_shift_config {{ enabled = true }}
  control_plane_scaling_config {{ tier = "tier-xl" }}
  remote_network_config {{
    remote_node_networks {{ cidrs = ["172.16.0.0/18"] }}
    remote_pod_networks {{ cidrs = ["172.17.0.0/18"] }}
  }}
  {ENCRYPTION}
  {}
  {}"#,
        mode("API_AND_CONFIG_MAP"),
        auto_mode(true)
    );
    cluster(&vpc, &body).must_replace(
        "subnet-00000000000000002\"",
        "subnet-00000000000000002\", \"subnet-00000000000000003\"",
    )
}

fn assert_has_everything(live: &Value) {
    for (pointer, expected) in [
        ("/version", json!("1.33")),
        ("/deletionProtection", json!(true)),
        ("/tags", json!({"team": "a"})),
        ("/upgradePolicy/supportType", json!("STANDARD")),
        ("/zonalShiftConfig/enabled", json!(true)),
        ("/controlPlaneScalingConfig/tier", json!("tier-xl")),
        (
            "/remoteNetworkConfig/remotePodNetworks/0/cidrs",
            json!(["172.17.0.0/18"]),
        ),
        (
            "/encryptionConfig/0/provider/keyArn",
            json!("arn:aws:kms:us-east-1:111122223333:key/1"),
        ),
        (
            "/accessConfig/authenticationMode",
            json!("API_AND_CONFIG_MAP"),
        ),
        ("/computeConfig/nodePools", json!(["system"])),
        ("/storageConfig/blockStorage/enabled", json!(true)),
        (
            "/kubernetesNetworkConfig/elasticLoadBalancing/enabled",
            json!(true),
        ),
        ("/logging/clusterLogging/0/types", json!(["api", "audit"])),
        ("/resourcesVpcConfig/securityGroupIds", json!([BASTION])),
        (
            "/resourcesVpcConfig/publicAccessCidrs",
            json!(["8.8.8.0/24"]),
        ),
        ("/resourcesVpcConfig/endpointPrivateAccess", json!(true)),
        (
            "/resourcesVpcConfig/controlPlaneEgressMode",
            json!("CUSTOMER_ROUTED"),
        ),
    ] {
        assert_eq!(live.pointer(pointer), Some(&expected), "{pointer}");
    }
}

fn journey(engine: Engine) {
    let aws = Aws::sandbox();
    Journey {
        address: ADDRESS,
        first: cluster("", ""),
        second: cluster("endpoint_private_access = true", "tags = { team = \"a\" }"),
        assert_second: &|_| {
            assert_eq!(
                aws.cluster()["resourcesVpcConfig"]["endpointPrivateAccess"],
                true
            );
            assert_eq!(aws.cluster()["tags"], json!({"team": "a"}));
        },
        import_needs_update: false,
        drift: &|_| {
            aws.update(
                "/clusters/main/update-config",
                json!({"resourcesVpcConfig": {"endpointPrivateAccess": false}}),
            )
        },
        delete_outside: &|_| aws.delete("/clusters/main", "clusters"),
        assert_gone: &|_| aws.assert_is_as_new(),
    }
    .run(engine, &aws);
}

fn every_kind_of_update_runs_in_turn_and_can_be_undone(engine: Engine) {
    let aws = Aws::sandbox();
    let three_zones = |config: String| {
        config.must_replace(
            "subnet-00000000000000002\"",
            "subnet-00000000000000002\", \"subnet-00000000000000003\"",
        )
    };
    let workspace = Workspace::applied(
        engine,
        &aws,
        &three_zones(cluster("", "version = \"1.32\"")),
    );
    workspace
        .write(&with_everything("1.33"))
        .converges()
        .says("0 added, 1 changed, 0 destroyed");
    assert!(
        aws.requests()
            .iter()
            .all(|request| request["status"] == 200)
    );
    assert_has_everything(&aws.cluster());
    workspace
        .run(&["destroy", "-auto-approve"])
        .exits(1)
        .says("Set deletion_protection = false and apply");

    let undone = format!(
        "version = \"1.32\"\n deletion_protection = false\n {ENCRYPTION}\n {}",
        auto_mode(false)
    );
    workspace
        .write(&three_zones(cluster(
            "public_access_cidrs = [\"0.0.0.0/0\"]",
            &undone,
        )))
        .converges()
        .says("rolls the cluster back to 1.32")
        .says("may cut hybrid nodes off")
        .says("172.16.0.0/18");
    let live = aws.cluster();
    assert_eq!(live["resourcesVpcConfig"]["securityGroupIds"], json!([]));
    assert_eq!(
        (&live["version"], &live["tags"]),
        (&json!("1.32"), &json!({}))
    );
    assert_eq!(
        (
            &live["computeConfig"]["enabled"],
            &live["zonalShiftConfig"]["enabled"]
        ),
        (&json!(false), &json!(false))
    );
    workspace.destroy();
}

fn everything_can_be_set_at_creation(engine: Engine) {
    let aws = Aws::sandbox();
    let named =
        |name: &str, config: String| config.must_replace("\"main\"", &format!("\"{name}\""));
    let outpost = "outpost_config {\n outpost_arns = [\"arn:aws:outposts:us-east-1:111122223333:outpost/op-1\"]\n control_plane_instance_type = \"m5.large\"\n control_plane_placement { group_name = \"spread\" }\n}";
    let config = [
        with_everything("1.33"),
        named(
            "six",
            cluster("", "kubernetes_network_config { ip_family = \"ipv6\" }"),
        ),
        named(
            "ranged",
            cluster(
                "",
                "kubernetes_network_config { service_ipv4_cidr = \"172.30.0.0/16\" }",
            ),
        ),
        named(
            "outpost",
            cluster(
                "endpoint_private_access = true\n endpoint_public_access = false",
                outpost,
            ),
        ),
    ];
    let workspace = Workspace::new(engine, &aws, &config.concat());
    workspace.converges();
    assert_eq!(aws.writes(), ["CreateCluster"; 4]);
    assert_has_everything(&aws.get("/clusters/main")["cluster"]);
    assert!(
        workspace.attribute("eksward_cluster.six", "kubernetes_network_config")[0]["service_ipv6_cidr"].is_string()
    );
    assert_eq!(
        aws.get("/clusters/ranged")["cluster"]["kubernetesNetworkConfig"]["serviceIpv4Cidr"],
        "172.30.0.0/16"
    );
    assert_eq!(
        aws.get("/clusters/outpost")["cluster"]["outpostConfig"]["controlPlanePlacement"]["groupName"],
        "spread"
    );
    workspace.reimport(ADDRESS);
    workspace.plans_nothing();
}

fn replacement_is_refused_unless_allowed(engine: Engine) {
    let aws = Aws::sandbox();
    let workspace = Workspace::applied(
        engine,
        &aws,
        &cluster("", &format!("version = \"1.32\"\n{ENCRYPTION}")),
    );
    let other_role = |body: &str| {
        cluster("", &format!("{body}\n{ENCRYPTION}")).must_replace("role/cluster", "role/platform")
    };
    for (config, attribute) in [
        (other_role(""), "role_arn"),
        (cluster("", ""), "encryption_config"),
        (
            cluster(
                "",
                &format!("{ENCRYPTION}\nkubernetes_network_config {{ ip_family = \"ipv6\" }}"),
            ),
            "kubernetes_network_config.ip_family",
        ),
    ] {
        workspace
            .write(&config)
            .is_refused(&aws)
            .says(&format!("Changing {attribute} would replace"))
            .says("allow_replacement = true");
    }
    workspace
        .write(&cluster("", &format!("version = \"1.34\"\n{ENCRYPTION}")))
        .is_refused(&aws)
        .says("Apply \"1.33\" first");
    workspace
        .write(&cluster("", ENCRYPTION))
        .run(&["plan", "-replace", ADDRESS])
        .exits(1)
        .says("asked to replace the cluster");

    workspace
        .write(&other_role("allow_replacement = true"))
        .converges()
        .says("1 added, 0 changed, 1 destroyed");
    assert_eq!(
        aws.cluster()["roleArn"],
        "arn:aws:iam::111122223333:role/platform"
    );

    workspace.destroy();
    aws.assert_is_as_new();
}

fn a_create_that_times_out_is_kept_and_a_taint_cannot_replace_it(engine: Engine) {
    let aws = Aws::sandbox();
    aws.control("settings", json!({"operation_millis": 600_000}));
    let workspace = Workspace::new(engine, &aws, &cluster("", "timeouts { create = \"1s\" }"));
    workspace.apply_fails().says("Gave up");
    assert_eq!(workspace.instance(ADDRESS)["status"], "tainted");

    workspace
        .is_refused(&aws)
        .says("already exists")
        .says("untaint")
        .says("import ADDRESS main");
    workspace.run(&["untaint", ADDRESS]).exits(0);
    workspace
        .plans_a_change()
        .says("cluster_security_group_id")
        .says("\"CREATING\" -> (known after apply)");
    aws.control("finish", json!({}));
    workspace.plans_nothing();

    aws.control("settings", json!({"operation_millis": 50}));
    workspace.run(&["taint", ADDRESS]).exits(0);
    workspace
        .run(&["destroy", "-auto-approve", "-refresh=false"])
        .exits(0);
    aws.assert_is_as_new();
}

fn an_interrupted_update_is_finished_by_the_next_apply(engine: Engine) {
    let aws = Aws::sandbox();
    let workspace = Workspace::applied(engine, &aws, &cluster("", "version = \"1.32\""));
    aws.control("settings", json!({"operation_millis": 4000}));
    let applying = workspace
        .write(&cluster("", "version = \"1.33\""))
        .spawn(&["apply", "-auto-approve"]);
    wait_until("the upgrade has begun", || {
        aws.has_seen("UpdateClusterVersion")
    });
    workspace.interrupt(applying);
    workspace.converges();
    assert_eq!(aws.cluster()["version"], "1.33");
}

fn public_ranges_wait_until_the_public_endpoint_is_on(engine: Engine) {
    let aws = Aws::sandbox();
    let with = |public: bool, range: &str| {
        cluster(
            &format!(
                "endpoint_private_access = true\nendpoint_public_access = {public}\npublic_access_cidrs = [\"{range}\"]"
            ),
            "",
        )
    };
    let workspace = Workspace::applied(engine, &aws, &with(false, "0.0.0.0/0"));
    workspace.write(&with(false, "8.8.8.0/24")).plans_nothing();
    workspace.write(&with(true, "8.8.8.0/24")).converges();
    assert_eq!(
        aws.cluster()["resourcesVpcConfig"]["publicAccessCidrs"],
        json!(["8.8.8.0/24"])
    );
}

fn creation_flags_never_replace(engine: Engine) {
    let aws = Aws::sandbox();
    let flags = |value: bool| {
        cluster(
            "",
            &format!(
                "bootstrap_self_managed_addons = {value}\naccess_config {{\n authentication_mode = \"API\"\n bootstrap_cluster_creator_admin_permissions = {value}\n}}"
            ),
        )
    };
    let workspace = Workspace::new(engine, &aws, &flags(false));
    workspace.apply();
    let request = aws
        .requests()
        .into_iter()
        .find(|request| request["operation"] == "CreateCluster")
        .unwrap();
    assert_eq!(request["params"]["bootstrapSelfManagedAddons"], false);
    assert_eq!(
        request["params"]["accessConfig"]["bootstrapClusterCreatorAdminPermissions"],
        false
    );
    workspace.write(&flags(true)).plans_nothing();
    workspace.write(&cluster("", "")).plans_nothing();

    workspace.write(&flags(false)).reimport(ADDRESS);
    workspace.plans_nothing();
    assert_eq!(
        workspace.attribute(ADDRESS, "bootstrap_self_managed_addons"),
        Value::Null
    );
}

fn auto_mode_is_created_without_the_self_managed_addons(engine: Engine) {
    let aws = Aws::sandbox();
    let with = |flag: &str| cluster("", &format!("{flag}\n{}\n{}", mode("API"), auto_mode(true)));
    let workspace = Workspace::new(engine, &aws, &with("bootstrap_self_managed_addons = true"));
    workspace
        .is_refused(&aws)
        .says("Invalid bootstrap_self_managed_addons");

    let known_later = with("").replace("enabled = true", "enabled = terraform_data.on.output");
    workspace
        .write(&format!(
            "{known_later}\nresource \"terraform_data\" \"on\" {{ input = true }}"
        ))
        .converges();
    assert_eq!(
        workspace.attribute(ADDRESS, "bootstrap_self_managed_addons"),
        false
    );
}

fn a_key_and_its_alias_never_replace_each_other(engine: Engine) {
    const KEY: &str = "arn:aws:kms:us-east-1:111122223333:key/1";
    const ALIAS: &str = "arn:aws:kms:us-east-1:111122223333:alias/secrets";
    let aws = Aws::sandbox();
    let with = |key: &str| cluster("", &ENCRYPTION.must_replace(KEY, key));
    let workspace = Workspace::new(engine, &aws, &with(ALIAS));
    workspace.converges();
    let live = aws.cluster();
    let resolved = live["encryptionConfig"][0]["provider"]["keyArn"]
        .as_str()
        .unwrap();
    assert!(resolved.contains(":key/"), "{resolved}");
    workspace
        .write(&with(KEY))
        .is_refused(&aws)
        .says("would replace");

    workspace.write(&with(resolved)).converges();
    // An import leaves the key's ARN in the state too.
    workspace
        .write(&with(ALIAS))
        .converges()
        .says("The cluster keeps its current KMS key")
        .says("0 added, 1 changed, 0 destroyed");
    assert_eq!(aws.writes(), [""; 0]);
}

fn a_service_range_that_eks_does_not_document_warns(engine: Engine) {
    let aws = Aws::sandbox();
    let with = |range: &str| {
        cluster(
            "",
            &format!("kubernetes_network_config {{ service_ipv4_cidr = \"{range}\" }}"),
        )
    };
    let workspace = Workspace::new(engine, &aws, &with("100.64.0.0/16"));
    workspace
        .plans_a_change()
        .says("EKS may refuse this kubernetes_network_config.service_ipv4_cidr");
    workspace
        .write(&with("169.254.0.0/16"))
        .is_refused(&aws)
        .says("Invalid kubernetes_network_config.service_ipv4_cidr");
}

fn the_mode_is_a_minimum(engine: Engine) {
    let aws = Aws::sandbox();
    let workspace = Workspace::applied(engine, &aws, &cluster("", &mode("CONFIG_MAP")));
    workspace
        .write(&cluster("", &mode("API")))
        .is_refused(&aws)
        .says("Cannot confirm that API mode is safe")
        .says("eksward_cluster_access");
    workspace
        .write(&cluster("", &mode("API_AND_CONFIG_MAP")))
        .converges();
    workspace
        .write(&cluster("", &mode("CONFIG_MAP")))
        .is_refused(&aws)
        .says("cannot change a cluster back");

    aws.update(
        "/clusters/main/update-config",
        json!({"accessConfig": {"authenticationMode": "API"}}),
    );
    workspace
        .write(&cluster("", &mode("API_AND_CONFIG_MAP")))
        .plans_nothing();
}

fn outlasts_iam_lag_lost_replies_and_eks_own_updates(engine: Engine) {
    let aws = Aws::sandbox();
    aws.fault(
        "CreateCluster",
        2,
        400,
        "InvalidParameterException",
        "Role could not be assumed because the trusted entity is not correct",
    );
    aws.lose_reply("CreateCluster");
    aws.fault(
        "DescribeCluster",
        2,
        429,
        "TooManyRequestsException",
        "Too Many Requests",
    );
    let workspace = Workspace::new(engine, &aws, &cluster("", ""));
    workspace.apply();
    let creates = aws
        .requests()
        .into_iter()
        .filter(|request| request["operation"] == "CreateCluster");
    let tokens: Vec<Value> = creates
        .map(|request| request["params"]["clientRequestToken"].clone())
        .collect();
    assert!(
        tokens.len() == 4
            && tokens
                .iter()
                .all(|token| token.is_string() && *token == tokens[0]),
        "{tokens:?}"
    );

    workspace
        .write(&cluster("endpoint_private_access = true", ""))
        .run(&["plan", "-out=saved"])
        .exits(0);
    aws.control(
        "background-update",
        json!({"cluster": "main", "millis": 4000}),
    );
    workspace.run(&["apply", "saved"]).exits(0);
    assert!(
        aws.requests()
            .iter()
            .any(|request| request["status"] == 409)
    );
    assert_eq!(
        aws.cluster()["resourcesVpcConfig"]["endpointPrivateAccess"],
        true
    );
}

fn failures_give_eks_reasons_and_record_what_happened(engine: Engine) {
    let aws = Aws::sandbox();
    aws.control(
        "fail-next",
        json!({"operation": "CreateCluster", "code": "InsufficientFreeAddresses", "message": "no addresses left"}),
    );
    let workspace = Workspace::new(engine, &aws, &cluster("", "version = \"1.32\""));
    workspace
        .apply_fails()
        .says("InsufficientFreeAddresses: no addresses left");
    workspace
        .converges()
        .says("1 added, 0 changed, 1 destroyed");

    aws.control(
        "fail-next",
        json!({"operation": "UpdateClusterVersion", "code": "IpNotAvailable", "message": "subnet is full"}),
    );
    workspace.write(&cluster(
        "",
        "version = \"1.33\"\nenabled_cluster_log_types = [\"api\"]",
    ));
    workspace
        .apply_fails()
        .says("IpNotAvailable: subnet is full");
    assert_eq!(workspace.attribute(ADDRESS, "version"), "1.32");
    assert_eq!(
        workspace.attribute(ADDRESS, "enabled_cluster_log_types"),
        json!(["api"])
    );
    assert!(workspace.instance(ADDRESS)["status"].is_null());

    aws.control("settings", json!({"operation_millis": 30000}));
    workspace
        .write(&cluster(
            "",
            "version = \"1.33\"\ntimeouts { update = \"1s\" }",
        ))
        .apply_fails()
        .says("Gave up after 1 seconds");
}
