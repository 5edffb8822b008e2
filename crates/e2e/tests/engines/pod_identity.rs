//! `eksward_pod_identity_association`.

use serde_json::{Value, json};
use testkit::MustReplace;

use crate::harness::{Aws, Engine, Journey, Workspace, role};

const KIND: &str = "pod_identity_associations";
const PATH: &str = "/clusters/main/pod-identity-associations";

under_both_engines!(
    journey,
    a_target_can_be_removed_and_a_taken_account_is_explained
);

pub fn pod_identity(role_name: &str, body: &str) -> String {
    format!(
        r#"
resource "eksward_pod_identity_association" "web" {{
  cluster_name    = "main"
  namespace       = "apps"
  service_account = "web"
  role_arn        = "{}"
  {body}
}}
"#,
        role(role_name)
    )
}

fn chained() -> String {
    format!(
        "target_role_arn = \"{}\"\ndisable_session_tags = true\n",
        role("platform")
    )
}

fn journey(engine: Engine) {
    let aws = Aws::sandbox();
    aws.create_cluster(json!({}));
    Journey {
        address: "eksward_pod_identity_association.web",
        first: pod_identity("viewer", ""),
        second: pod_identity("deployer", &(chained() + "tags = { team = \"a\" }")),
        assert_second: &|id| {
            let live = aws.get(&format!("{PATH}/{id}"))["association"].clone();
            assert_eq!(
                json!(
                    ["roleArn", "targetRoleArn", "disableSessionTags", "tags"]
                        .map(|field| &live[field])
                ),
                json!([role("deployer"), role("platform"), true, {"team": "a"}])
            );
        },
        import_needs_update: false,
        drift: &|id| {
            drop(aws.rest(
                "POST",
                &format!("{PATH}/{id}"),
                json!({"roleArn": role("admin")}),
            ))
        },
        delete_outside: &|id| aws.delete(&format!("{PATH}/{id}"), KIND),
        assert_gone: &|_| assert!(aws.all(KIND).is_empty()),
    }
    .run(engine, &aws);
}

fn a_target_can_be_removed_and_a_taken_account_is_explained(engine: Engine) {
    let aws = Aws::sandbox();
    aws.create_cluster(json!({}));
    let lag = "Role provided in the request does not exist.";
    aws.fault(
        "CreatePodIdentityAssociation",
        1,
        400,
        "InvalidParameterException",
        lag,
    );
    let workspace = Workspace::applied(engine, &aws, &pod_identity("viewer", &chained()));
    workspace
        .write(&pod_identity("viewer", ""))
        .converges()
        .says("0 added, 1 changed, 0 destroyed");
    let live = aws.all(KIND).remove(0);
    assert_eq!(
        (&live["targetRoleArn"], &live["disableSessionTags"]),
        (&Value::Null, &json!(false))
    );

    workspace.write(&pod_identity("viewer", "").must_replace("\"apps\"", "\"apps-*\""));
    workspace
        .is_refused(&aws)
        .says("not the name of one Kubernetes namespace");

    let owned = json!([{"serviceAccount": "aws-node", "roleArn": role("nodes")}]);
    let addon = json!({"addonName": "vpc-cni", "podIdentityAssociations": owned});
    aws.rest("POST", "/clusters/main/addons", addon);
    let taken = pod_identity("viewer", "")
        .must_replace("\"apps\"", "\"kube-system\"")
        .must_replace("= \"web\"", "= \"aws-node\"");
    workspace
        .write(&taken)
        .apply_fails()
        .says("association belongs to the add-on")
        .omits("import ADDRESS");
}
