//! `access --can`, across access policies, aws-auth and RBAC from manifests.

use serde_json::{Value, json};
use testkit::MustReplace;
use testkit::client::path_segment;

use crate::aws::{Aws, CLUSTER};
use crate::run::{IAM, Output, config_map, eksward, finish, role_row};

const MANIFESTS: &str = "\
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: reader, namespace: shop}
rules:
  - {apiGroups: [''], resources: [secrets], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: readers, namespace: shop}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}
subjects:
  - {kind: Group, name: shop-team}
  - {kind: User, name: 'sso:ann'}
  - {kind: ServiceAccount, name: web, namespace: shop}
---
apiVersion: v1
kind: Secret
metadata: {name: unrelated}
stringData: {password: hunter2}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: operators}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}
subjects: [{kind: Group, name: ops}]
";

fn aws_auth() -> Vec<u8> {
    let rows = json!([
        role_row("dev", "dev", &["shop-team"]),
        role_row("guest", "guest", &["guests"]),
        role_row("master", "master", &["system:masters"]),
        role_row("ops", "ops", &["ops"]),
        role_row("sso", "sso:{{SessionName}}", &[]),
    ]);
    config_map(rows, json!([]))
}

fn with_manifests(manifests: &[u8], question: &str) -> Output {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, manifests).unwrap();
    let mut command = eksward(&["access", "-", "--format", "json", "--rbac"]);
    finish(
        command.arg(file.path()).args(question.split_whitespace()),
        &aws_auth(),
    )
}

fn names(items: &Value, key: &str) -> Vec<String> {
    let name = |item: &Value| {
        item[key]
            .as_str()
            .unwrap()
            .replace(&format!("{IAM}role/"), "")
    };
    items.as_array().unwrap().iter().map(name).collect()
}

fn allowed(report: &Output) -> Vec<String> {
    names(&report.json()["principals"], "principal_arn")
}

fn undetermined(report: &Output) -> Vec<String> {
    names(&report.json()["can"]["undetermined"], "principal")
}

#[test]
fn a_binding_holds_in_its_namespace_and_says_through_what() {
    let ask = |question: &str| with_manifests(MANIFESTS.as_bytes(), question).exits(0);
    let in_shop = ask("--can get secrets --namespace shop");
    assert_eq!(allowed(&in_shop), ["dev", "master", "ops", "sso"]);
    assert_eq!(undetermined(&in_shop), [""; 0]);
    let through: Vec<Value> = in_shop
        .list("principals")
        .iter()
        .map(|one| one["through"].clone())
        .collect();
    assert_eq!(
        json!(through),
        json!([
            ["RoleBinding shop/readers, which gives Role shop/reader to group shop-team"],
            ["the group system:masters"],
            ["ClusterRoleBinding operators, which gives ClusterRole cluster-admin to group ops"],
            [
                "RoleBinding shop/readers, which gives Role shop/reader to user sso:ann, in a session that gets that name"
            ],
        ])
    );
    for question in [
        "list secrets -n shop",
        "get secrets -n other",
        "get nodes -n shop",
    ] {
        assert_eq!(
            allowed(&ask(&format!("--can {question}"))),
            ["master", "ops"]
        );
    }
    let everywhere = ask("--can get secrets");
    assert_eq!(allowed(&everywhere), ["master", "ops"]);
    everywhere.says(&format!(
        "only in some namespaces: {IAM}role/dev and {IAM}role/sso"
    ));

    let admins = ask("")
        .list("principals")
        .iter()
        .map(|one| one["admin"] == true)
        .collect::<Vec<_>>();
    assert_eq!(admins, [false, false, true, true, false]);
}

#[test]
fn what_was_not_read_is_undetermined_and_never_a_no() {
    let arguments = ["access", "-", "--format", "json", "--can", "get", "secrets"];
    let without_rbac = finish(&mut eksward(&arguments), &aws_auth()).exits(0);
    assert_eq!(allowed(&without_rbac), ["master"]);
    assert_eq!(undetermined(&without_rbac), ["dev", "guest", "ops", "sso"]);

    let to_view = MANIFESTS.must_replace("name: cluster-admin", "name: view");
    assert_eq!(
        allowed(&with_manifests(to_view.as_bytes(), "--can list pods")),
        ["master", "ops"]
    );
    let secrets = with_manifests(to_view.as_bytes(), "--can get secrets");
    assert_eq!(undetermined(&secrets), ["ops"]);
    secrets.says("eksward cannot see ClusterRole view");
}

#[test]
fn an_aggregated_role_has_the_rules_of_those_that_it_selects() {
    let role = |name: &str, labels: Value, rest: Value| {
        let mut role = json!({"kind": "ClusterRole", "metadata": {"name": name, "labels": labels}});
        role.as_object_mut()
            .unwrap()
            .extend(rest.as_object().unwrap().clone());
        role
    };
    let selecting =
        |selector: Value| json!({"aggregationRule": {"clusterRoleSelectors": [selector]}});
    let reading = |resource: &str| json!({"rules": [{"apiGroups": [""], "resources": [resource], "verbs": ["get"]}]});
    let not_in = json!({"matchExpressions": [{"key": "inner", "operator": "Exists"}, {"key": "tier", "operator": "NotIn", "values": ["secret"]}]});
    let list = json!({"kind": "List", "items": [
        role("outer", json!({"inner": "loop"}), selecting(json!({"matchLabels": {"outer": "yes"}}))),
        role("inner", json!({"outer": "yes"}), selecting(not_in)),
        role("pods", json!({"inner": ""}), reading("pods")),
        role("secrets", json!({"inner": "", "tier": "secret"}), reading("secrets")),
        {"kind": "ClusterRoleBinding", "metadata": {"name": "guests"}, "roleRef": {"kind": "ClusterRole", "name": "outer"},
         "subjects": [{"kind": "Group", "name": "guests"}]},
    ]});
    let ask = |question: &str| allowed(&with_manifests(list.to_string().as_bytes(), question));
    assert_eq!(ask("--can get pods"), ["guest", "master"]);
    assert_eq!(ask("--can get secrets"), ["master"]);
}

#[test]
fn access_policies_count_within_their_scopes() {
    let aws = Aws::with_cluster("API");
    for (role, policy, namespaces) in [
        ("viewer", "AmazonEKSViewPolicy", &[][..]),
        ("deployer", "AmazonEKSEditPolicy", &["dev-*", "qa"]),
        ("platform", "AmazonEKSAdminViewPolicy", &[]),
        ("karpenter", "AmazonEKSAutoNodePolicy", &["qa"]),
    ] {
        aws.create_entry(role, json!({}));
        let scope = json!({"type": if namespaces.is_empty() { "cluster" } else { "namespace" }, "namespaces": namespaces});
        let entry = path_segment(&format!("{IAM}role/{role}"));
        aws.post(
            &format!("/clusters/{CLUSTER}/access-entries/{entry}/access-policies"),
            json!({"policyArn": format!("arn:aws:eks::aws:cluster-access-policy/{policy}"), "accessScope": scope}),
        );
    }
    let ask = |question: &str| {
        let mut command = aws.command(&["access", "--format", "json", "--rbac", "-"]);
        finish(
            command.arg("--can").args(question.split(' ')),
            MANIFESTS.as_bytes(),
        )
        .exits(0)
    };
    for (question, expected) in [
        (
            "get secrets -n dev-1",
            &["admin", "deployer", "platform"][..],
        ),
        ("get secrets -n prod", &["admin", "platform"]),
        ("get secrets", &["admin", "platform"]),
        ("list deploy", &["admin", "platform", "viewer"]),
        ("create pods/exec -n qa", &["admin", "deployer"]),
        ("create rolebindings -n qa", &["admin"]),
        ("get issuers.cert-manager.io -n qa", &["admin", "platform"]),
    ] {
        assert_eq!(allowed(&ask(question)), expected, "{question}");
    }
    ask("get secrets -n dev-1")
        .says("AmazonEKSEditPolicy in dev-*")
        .omits("AutoNode");
    let in_qa = ask("get secrets -n qa");
    assert!(undetermined(&in_qa).contains(&"karpenter".to_owned()));
    in_qa.says("the rules of AmazonEKSAutoNodePolicy are not known");
}

#[test]
fn a_file_as_people_save_it_gives_the_same_answer() {
    let question = "--can get secrets -n shop";
    let windows = MANIFESTS.must_replace("\n", "\r\n");
    let utf_16: Vec<u8> = format!("\u{feff}{windows}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let with_gaps = format!("\u{feff}---\n# Empty.\n---\n{MANIFESTS}---\n");
    for bytes in [windows.as_bytes(), &utf_16, with_gaps.as_bytes()] {
        assert_eq!(
            allowed(&with_manifests(bytes, question)),
            ["dev", "master", "ops", "sso"]
        );
    }
}

#[test]
fn a_manifest_that_kubernetes_would_refuse_is_refused_by_name() {
    for (old, new, cause) in [
        (
            "subjects: [",
            "subject: [",
            "ClusterRoleBinding \"operators\": Kubernetes has no key \"subject\" there; did you mean \"subjects\"?",
        ),
        (
            "resources:",
            "resourceName: [a], resources:",
            "did you mean \"resourceNames\"?",
        ),
        (
            "kind: Group, name: ops",
            "kind: group, name: ops",
            "must be User, Group or ServiceAccount",
        ),
        (
            "name: reader, namespace: shop",
            "name: reader",
            "Role \"reader\": it has no namespace",
        ),
        (
            "kind: ClusterRoleBinding",
            "kind: ClusterRolebinding",
            "its kind must be Role,",
        ),
        ("verbs: [get]", "verbs: get", "expected a sequence"),
        ("hunter2}", "hunter2", "not valid YAML or JSON"),
    ] {
        let refusal = with_manifests(MANIFESTS.must_replace(old, new).as_bytes(), "");
        refusal.omits("hunter2").assert_refused(cause);
    }
    with_manifests(b"", "").assert_refused("kubectl get clusterroles");
    with_manifests(b"\xff\x00", "").assert_refused("save it as UTF-8");
    with_manifests("[".repeat(100_000).as_bytes(), "").assert_refused("not valid YAML or JSON");
}
