//! The guard of rule sets in a VPC with many clusters.

use serde_json::{Value, json};

use crate::harness::{Aws, BASTION, Engine, Workspace, node_group, rule_set, wait_until};

under_both_engines!(
    requests_grow_in_step_with_the_clusters,
    a_cluster_that_begins_to_use_a_group_during_the_apply_is_seen,
);

fn add_nodes(aws: &Aws, cluster: &str, name: &str, fields: Value) {
    let mut body = json!({
        "nodegroupName": name, "nodeRole": "arn:aws:iam::111122223333:role/nodes", "subnets": ["subnet-00000000000000001"],
    });
    body.as_object_mut()
        .unwrap()
        .extend(fields.as_object().cloned().unwrap_or_default());
    aws.rest("POST", &format!("/clusters/{cluster}/node-groups"), body);
    wait_until("the nodes have joined", || {
        let groups = aws.all("node_groups");
        groups.iter().all(|group| group["status"] == "ACTIVE")
    });
}

fn https_from(range: &str) -> String {
    format!(
        "api = {{ type = \"ingress\", protocol = \"tcp\", from_port = 443, cidr_blocks = [\"{range}\"] }}"
    )
}

fn requests_grow_in_step_with_the_clusters(engine: Engine) {
    let requests_for = |clusters: usize| -> usize {
        let aws = Aws::sandbox();
        aws.control("settings", json!({"operation_millis": 0}));
        let groups: Vec<String> = (0..clusters)
            .map(|at| {
                let name = format!("c{at}");
                let group = aws.create_cluster(json!({"name": name}));
                add_nodes(&aws, &name, "workers", json!({}));
                group
            })
            .collect();
        let config = |range: &str| -> String {
            let sets = groups.iter();
            sets.map(|group| rule_set(group, group, "", &[&https_from(range)]))
                .collect()
        };
        let workspace = Workspace::applied(engine, &aws, &config("10.98.0.0/16"));
        workspace
            .write(&config("10.99.0.0/16"))
            .apply()
            .says(&format!("{clusters} changed"));
        // Reads of EC2 are left out, because those that are shared or repeated vary with timing.
        let requests = aws.requests().into_iter();
        requests
            .filter(|request| request["service"] == "eks")
            .count()
    };
    let (few, many) = (requests_for(3), requests_for(12));
    assert!(few > 0 && many <= 5 * few, "{few} and {many}");
}

/// The first set's guard reads every cluster. The second set's must still see what came after that.
fn a_cluster_that_begins_to_use_a_group_during_the_apply_is_seen(engine: Engine) {
    for has_nodes in [true, false] {
        let aws = Aws::sandbox();
        let first = aws.create_cluster(json!({"name": "first"}));
        let second = aws.create_cluster(json!({}));
        aws.create_template(BASTION);
        aws.allow(&second, 443, BASTION, "");
        let kubelet = format!(
            "kubelet = {{ type = \"ingress\", protocol = \"tcp\", from_port = 10250, security_groups = [\"{second}\"] }}"
        );
        // Nodes come from outside the run, and a node group without nodes from within it.
        let between = if has_nodes {
            "resource \"terraform_data\" \"between\" {\n provisioner \"local-exec\" { command = \": > waiting; until [ -e go ]; do /bin/sleep 0.1; done\" }\n depends_on = [eksward_security_group_rules.first]\n}\n".to_owned()
        } else {
            let body = "launch_template {\n name = \"nodes\"\n version = 1\n}\ndepends_on = [eksward_security_group_rules.first]";
            node_group("min_size = 0\nmax_size = 1", body)
                + "resource \"terraform_data\" \"between\" { depends_on = [eksward_node_group.workers] }\n"
        };
        let before = rule_set("first", &first, "", &[&https_from("10.98.0.0/16")])
            + &rule_set("nodes", BASTION, "", &[&kubelet]);
        let after = rule_set("first", &first, "", &[&https_from("10.99.0.0/16")])
            + &between
            + &rule_set(
                "nodes",
                BASTION,
                "depends_on = [terraform_data.between]",
                &[],
            );
        let workspace = Workspace::applied(engine, &aws, &before);
        let applying = workspace.write(&after).spawn(&["apply", "-auto-approve"]);
        if has_nodes {
            wait_until("the first set is done", || {
                workspace.path("waiting").exists()
            });
            let template = json!({"launchTemplate": {"name": "nodes"}});
            add_nodes(&aws, "main", "workers", template);
            workspace.write_file("go", "");
        }
        workspace
            .finish(applying)
            .exits(1)
            .says("cluster \"main\": the path from the control plane to the kubelets");
        assert!(
            aws.rules(BASTION)
                .contains(&format!("ingress tcp 10250 {second}"))
        );
    }
}
