//! Reading aws-auth from a real Kubernetes API, whose token webhook is the sandbox.

use serde_json::json;
use testkit::{IAM, assert_says, finish};

use crate::harness::Aws;
use crate::harness::kubernetes::{Kubernetes, UNTIL_A_NEW_TOKEN};

const CLUSTER: &str = "main";
const MANIFEST: &str = "\
apiVersion: v1
kind: ConfigMap
metadata: {name: aws-auth, namespace: kube-system}
data:
  mapRoles: |
    - rolearn: arn:aws:iam::111122223333:role/karpenter
      username: system:node:{{EC2PrivateDNSName}}
      groups: [system:bootstrappers, system:nodes]
    - rolearn: arn:aws:iam::111122223333:role/deployer
      username: deployer
      groups: [deployers]
    - rolearn: arn:aws-cn:iam::111122223333:role/platform
      username: platform
";
const ENTRIES: [&str; 2] = [
    "role/karpenter EC2_LINUX - - -",
    "role/deployer STANDARD deployer deployers -",
];

/// One test, since the server takes seconds to start.
#[test]
fn aws_auth_is_read_with_our_own_token_or_a_kubeconfig() {
    let aws = Aws::with_cluster_in("CONFIG_MAP", true);
    let command = |arguments: &[&str]| aws.eksward(&[arguments, &["--cluster", CLUSTER]].concat());
    let kubernetes = Kubernetes::start(&format!("{}/_sandbox/token-review/{CLUSTER}", aws.url));
    let attach = |endpoint: &str, authority: &str| {
        let server =
            json!({"cluster": CLUSTER, "endpoint": endpoint, "certificate_authority": authority});
        aws.control("kubernetes", server);
    };
    attach(&kubernetes.endpoint, &kubernetes.certificate_authority);
    let migrate = || command(&["migrate", "--format", "json"]);

    let missing = finish(&mut migrate(), b"");
    assert_says(&missing.notes(), "no mappings");

    kubernetes.apply_aws_auth(MANIFEST.as_bytes());
    let ran = finish(&mut migrate(), b"");
    assert_eq!(ran.entries(), ENTRIES);
    assert_eq!(
        (&*ran.outcomes(), &ran.json()["mappings"][1]["line"]),
        ("converted,converted,inert", &json!(4))
    );
    assert!(
        !finish(&mut command(&["migrate"]), b"")
            .stdout
            .contains("aws_auth =")
    );
    assert_says(
        &finish(&mut command(&["access"]), b"").stdout,
        "username  deployer",
    );

    // The audit would report the wrong secret as a fault of eksward's signer.
    aws.control("settings", json!({"keep_transcript": false}));
    finish(migrate().env("AWS_SECRET_ACCESS_KEY", "another"), b"")
        .assert_refused("does not accept the caller's credentials");
    let demoted = json!([{"arn": format!("{IAM}role/admin"), "username": "admin", "groups": []}]);
    aws.control("aws-auth", json!({"cluster": CLUSTER, "mappings": demoted}));
    std::thread::sleep(UNTIL_A_NEW_TOKEN);
    finish(&mut migrate(), b"").assert_refused("User \"admin\" cannot get resource \"configmaps\"");

    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, kubernetes.admin_kubeconfig().to_string()).unwrap();
    finish(migrate().env("KUBECONFIG", file.path()), b"").assert_refused("denies the request");
    assert_eq!(
        finish(
            migrate()
                .env("KUBECONFIG", file.path())
                .args(["--context", "test"]),
            b""
        )
        .entries(),
        ENTRIES
    );
    let with_file = |more: &[&str]| {
        finish(
            migrate().arg("--kubeconfig").arg(file.path()).args(more),
            b"",
        )
    };
    assert_eq!(with_file(&[]).entries(), ENTRIES);
    // The provider takes no kubeconfig, so its guard needs a copy.
    let as_hcl = finish(
        command(&["migrate"]).arg("--kubeconfig").arg(file.path()),
        b"",
    );
    as_hcl
        .says("aws_auth = jsonencode(")
        .says("groups: [deployers]");
    with_file(&["--context", "absent"]).assert_refused("the kubeconfig is unusable");

    attach(&kubernetes.endpoint, "");
    finish(&mut migrate(), b"").assert_refused("certificate");
    attach("https://127.0.0.1:9", &kubernetes.certificate_authority);
    assert_says(
        &with_file(&[]).notes(),
        "Make sure that both lead to the same cluster",
    );
}
