//! `eksward check` takes bindings and the ports of webhooks from the cluster.

use serde_json::{Value, json};
use testkit::{Output, finish, role};

use super::{bind_cluster_role, cluster_with_server};
use crate::harness::kubernetes::Kubernetes;

fn add_service(kubernetes: &Kubernetes, name: &str, target_port: Value, selector: Value) {
    let ports = json!([{"name": "metrics", "port": 80}, {"name": "https", "port": 443, "targetPort": target_port}]);
    let service =
        json!({"metadata": {"name": name}, "spec": {"selector": selector, "ports": ports}});
    kubernetes.create("/api/v1/namespaces/default/services", &service);
}

fn add_webhook(kubernetes: &Kubernetes, kind: &str, service: &str) {
    let webhook = json!({
        "name": "hook.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"],
        "clientConfig": {"service": {"namespace": "default", "name": service}},
    });
    kubernetes.create(
        &format!("/apis/admissionregistration.k8s.io/v1/{kind}webhookconfigurations"),
        &json!({"metadata": {"name": service}, "webhooks": [webhook]}),
    );
}

fn messages(report: &Output, id: &str) -> Vec<String> {
    let findings = report
        .list("findings")
        .into_iter()
        .filter(|finding| finding["id"] == id);
    findings
        .map(|finding| finding["message"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn bindings_and_webhooks_are_read_from_the_cluster() {
    let (aws, kubernetes) = cluster_with_server();
    let cluster_group = aws.cluster()["resourcesVpcConfig"]["clusterSecurityGroupId"]
        .as_str()
        .unwrap()
        .to_owned();
    aws.create_nodes(json!({}));
    let run = |arguments: &[&str]| finish(aws.eksward(arguments).args(["--format", "json"]), b"");
    let check = || run(&["check", "--cluster", "main"]);

    aws.create_entry("platform", json!({"kubernetesGroups": ["ops"]}));
    aws.create_entry("viewer", json!({"kubernetesGroups": ["viewer"]}));
    bind_cluster_role(&kubernetes, "cluster-admin", "ops");
    bind_cluster_role(&kubernetes, "view", "viewers");
    let report = check();
    assert_eq!(
        messages(&report, "ineffective-mapping"),
        ["The Kubernetes group \"viewer\" grants nothing in cluster main."]
    );
    assert_eq!(report.json()["notes"], json!([]));
    for command in ["check", "access"] {
        let row = &run(&[command, "--all-clusters"]).list("fleet")[0];
        assert_eq!(
            row["administrators"],
            json!([role("admin"), role("platform")])
        );
    }

    let pods = json!({"app": "a"});
    add_service(&kubernetes, "by-number", json!(9443), pods.clone());
    add_service(&kubernetes, "by-name", json!("hook"), pods.clone());
    add_service(&kubernetes, "aggregated", json!(4443), pods);
    add_service(
        &kubernetes,
        "on-the-control-plane",
        json!(10443),
        Value::Null,
    );
    add_webhook(&kubernetes, "validating", "by-number");
    add_webhook(&kubernetes, "mutating", "by-name");
    add_webhook(&kubernetes, "validating", "on-the-control-plane");
    add_webhook(&kubernetes, "validating", "deleted");
    // With no endpoints, the server never dials it.
    let spec = json!({
        "group": "metrics.example.com", "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 100,
        "insecureSkipTLSVerify": true, "service": {"namespace": "default", "name": "aggregated"},
    });
    let api_service = json!({"metadata": {"name": "v1.metrics.example.com"}, "spec": spec});
    kubernetes.create("/apis/apiregistration.k8s.io/v1/apiservices", &api_service);
    check().says("Service default/by-name uses a named target port");

    let slice = json!({
        "metadata": {"name": "a", "labels": {"kubernetes.io/service-name": "by-name"}}, "addressType": "IPv4", "endpoints": [],
        "ports": [{"name": "metrics", "port": 9402}, {"name": "https", "port": 10260}],
    });
    kubernetes.create(
        "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices",
        &slice,
    );
    let report = check();
    let paths = report.json()["clusters"][0]["paths"]
        .as_array()
        .unwrap()
        .clone();
    let called = paths
        .iter()
        .filter(|path| path["purpose"].as_str().unwrap().contains("default/"));
    let called: Vec<String> = called
        .map(|path| format!("{} {}", path["traffic"], path["verdict"]))
        .collect();
    assert_eq!(
        called,
        [4443, 9443, 10260].map(|port| format!("\"tcp {port}\" \"allowed\""))
    );
    assert_eq!(
        (
            messages(&report, "api-to-webhook"),
            report.list("undetermined")
        ),
        (vec![], vec![])
    );

    for port in [443, 10250, 4443, 9443] {
        aws.allow(&cluster_group, port, &cluster_group, "kept");
    }
    let everything = format!(
        "GroupId={cluster_group}&IpPermissions.1.IpProtocol=-1&IpPermissions.1.Groups.1.GroupId={cluster_group}"
    );
    aws.ec2("RevokeSecurityGroupIngress", &everything);
    let closed = messages(&check(), "api-to-webhook");
    assert!(
        matches!(&closed[..], [only] if only.contains("default/by-name") && only.contains("10260")),
        "{closed:?}"
    );
}
