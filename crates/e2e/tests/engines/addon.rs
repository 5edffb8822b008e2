//! `eksward_addon` and the data source `eksward_addon_version`.

use serde_json::{Value, json};

use crate::harness::{Aws, Engine, Journey, Workspace, cluster, role, wait_until};

const ADDRESS: &str = "eksward_addon.this";

under_both_engines!(
    journey,
    the_default_version_is_shown_and_follows_an_upgrade_in_the_same_apply,
    an_unhealthy_addon_says_why,
    a_conflict_never_uninstalls_what_the_cluster_runs,
);

pub fn addon(name: &str, body: &str) -> String {
    format!(
        "resource \"eksward_addon\" \"this\" {{\ncluster_name = \"main\"\naddon_name = \"{name}\"\n{body}\n}}\n"
    )
}

fn live(aws: &Aws) -> Value {
    aws.all("addons").remove(0)
}

/// Returns the add-on's default version and its newest one. The sandbox lists the newest first.
fn offered(aws: &Aws, name: &str, kubernetes: &str) -> [String; 2] {
    let offer = aws.get(&format!(
        "/addons/supported-versions?addonName={name}&kubernetesVersion={kubernetes}"
    ));
    let versions = offer["addons"][0]["addonVersions"].as_array().unwrap();
    let default = versions
        .iter()
        .find(|version| version["compatibilities"][0]["defaultVersion"] == true)
        .unwrap();
    let both =
        [default, &versions[0]].map(|version| version["addonVersion"].as_str().unwrap().to_owned());
    assert_ne!(both[0], both[1]);
    both
}

fn journey(engine: Engine) {
    let aws = Aws::sandbox();
    aws.create_cluster(json!({}));
    let [_, newest] = offered(&aws, "vpc-cni", "1.32");
    let lookup = "data \"eksward_addon_version\" \"cni\" {\naddon_name = \"vpc-cni\"\nkubernetes_version = \"1.32\"\nmost_recent = true\n}\n";
    let second = format!(
        "addon_version = data.eksward_addon_version.cni.version\nconfiguration_values = \"{{ \\\"env\\\": {{}} }}\"\ntags = {{ team = \"a\" }}\npod_identity_association {{\nservice_account = \"aws-node\"\nrole_arn = \"{}\"\n}}",
        role("nodes")
    );
    Journey {
        address: ADDRESS,
        first: addon(
            "vpc-cni",
            &format!("service_account_role_arn = \"{}\"", role("nodes")),
        ),
        second: addon("vpc-cni", &second) + lookup,
        assert_second: &|_| {
            let (live, associations) = (live(&aws), aws.all("pod_identity_associations"));
            assert_eq!(
                json!(
                    [
                        "addonVersion",
                        "configurationValues",
                        "serviceAccountRoleArn",
                        "tags"
                    ]
                    .map(|it| &live[it])
                ),
                json!([newest, "{ \"env\": {} }", null, {"team": "a"}])
            );
            assert_eq!(
                json!(
                    associations
                        .iter()
                        .map(|it| &it["roleArn"])
                        .collect::<Vec<_>>()
                ),
                json!([role("nodes")])
            );
        },
        import_needs_update: false,
        drift: &|_| {
            let change = json!({"configurationValues": "", "podIdentityAssociations": []});
            aws.rest("POST", "/clusters/main/addons/vpc-cni/update", change);
            // The status is still ACTIVE just after the call, so it alone does not show the end.
            wait_until("the update is done", || {
                aws.all("pod_identity_associations").is_empty() && live(&aws)["status"] == "ACTIVE"
            });
        },
        delete_outside: &|_| aws.delete("/clusters/main/addons/vpc-cni", "addons"),
        assert_gone: &|_| {
            assert!(aws.all("addons").is_empty() && aws.all("pod_identity_associations").is_empty())
        },
    }
    .run(engine, &aws);
}

fn the_default_version_is_shown_and_follows_an_upgrade_in_the_same_apply(engine: Engine) {
    let aws = Aws::sandbox();
    let at = |version: &str| cluster("", &format!("version = \"{version}\""));
    let proxy = |body: &str| {
        addon(
            "kube-proxy",
            &format!("depends_on = [eksward_cluster.main]\n{body}"),
        )
    };
    let workspace = Workspace::applied(engine, &aws, &at("1.32"));
    let ([before, _], [after, newest]) = (
        offered(&aws, "kube-proxy", "1.32"),
        offered(&aws, "kube-proxy", "1.33"),
    );

    workspace
        .write(&(at("1.33") + &proxy("")))
        .converges()
        .says(&format!("\"kube-proxy\" gets version {before}"));
    assert_eq!(live(&aws)["addonVersion"], after);
    assert_eq!(workspace.attribute(ADDRESS, "addon_version"), after);

    workspace
        .write(&(at("1.33") + &proxy("addon_version = \"v9.9.9\"")))
        .apply_fails()
        .says("use one of")
        .says(&newest);
    workspace
        .write(&(at("1.33") + &addon("kubeproxy", "")))
        .apply_fails()
        .says("Did you mean \"kube-proxy\"?");
}

fn an_unhealthy_addon_says_why(engine: Engine) {
    let aws = Aws::sandbox();
    aws.create_cluster(json!({}));
    let mut workspace = Workspace::new(engine, &aws, &addon("coredns", ""));
    workspace
        .environment
        .push(("TF_LOG_PROVIDER".into(), "warn".into()));
    let is_logged = || {
        std::fs::read_to_string(workspace.path("engine.log"))
            .unwrap()
            .contains("InsufficientNumber")
    };

    let applying = workspace.spawn(&["apply", "-auto-approve"]);
    wait_until("the issue is in the log", is_logged);
    aws.create_nodes(json!({}));
    workspace
        .finish(applying)
        .exits(0)
        .says("was unhealthy for a while")
        .says("InsufficientNumberOfReplicas");

    aws.delete("/clusters/main/node-groups/workers", "node_groups");
    workspace
        .plans_nothing()
        .says("\"coredns\" is DEGRADED")
        .says("InsufficientNumberOfReplicas");

    workspace.write(&addon("metrics-server", "timeouts { create = \"2s\" }"));
    workspace
        .apply_fails()
        .says("InsufficientNumberOfReplicas")
        .says("The add-on's pods need somewhere to run");
}

fn a_conflict_never_uninstalls_what_the_cluster_runs(engine: Engine) {
    let aws = Aws::sandbox();
    aws.create_cluster(json!({}));
    let edit = || aws.control("addon-edit", json!({"cluster": "main", "addon": "vpc-cni"}));
    let deletions = || {
        let requests = aws
            .requests()
            .into_iter()
            .filter(|request| request["operation"] == "DeleteAddon");
        json!(
            requests
                .map(|request| request["params"]["preserve"].to_string().contains("true"))
                .collect::<Vec<_>>()
        )
    };
    edit();
    let workspace = Workspace::new(engine, &aws, &addon("vpc-cni", ""));
    workspace
        .apply_fails()
        .says("ConfigurationConflict")
        .says("resolve_conflicts_on_create = \"OVERWRITE\"");
    workspace
        .write(&addon(
            "vpc-cni",
            "resolve_conflicts_on_create = \"OVERWRITE\"",
        ))
        .converges();
    assert_eq!(deletions(), json!([true]));

    edit();
    let settings = "configuration_values = jsonencode({ env = { WARM_IP_TARGET = \"5\" } })\n";
    workspace
        .write(&addon("vpc-cni", settings))
        .apply_fails()
        .says("resolve_conflicts_on_update = \"OVERWRITE\"");
    workspace
        .write(&addon(
            "vpc-cni",
            &format!("{settings}resolve_conflicts_on_update = \"OVERWRITE\""),
        ))
        .converges();
    assert_eq!(
        live(&aws)["configurationValues"],
        r#"{"env":{"WARM_IP_TARGET":"5"}}"#
    );
    workspace.destroy();
    assert_eq!(deletions(), json!([false]));
}
