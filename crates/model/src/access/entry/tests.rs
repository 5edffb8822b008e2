use super::*;
use crate::{MASTERS, Mapping};

const NODE_PAIR: [&str; 2] = ["system:bootstrappers", "system:nodes"];

fn principal(resource: &str) -> Principal {
    Principal::parse(&format!("arn:aws:iam::111122223333:{resource}")).unwrap()
}

fn set(items: &[&str]) -> BTreeSet<String> {
    items.iter().map(ToString::to_string).collect()
}

fn entry(user_name: &str, groups: &[&str]) -> AccessEntry {
    AccessEntry {
        user_name: Some(user_name.to_owned()),
        groups: set(groups),
        ..of_type(EntryType::Standard)
    }
}

fn of_type(kind: EntryType) -> AccessEntry {
    AccessEntry::new(principal("role/teams/ops"), kind)
}

fn with_policy(entry: AccessEntry, arn: &str, scope: Scope) -> AccessEntry {
    AccessEntry {
        policies: BTreeMap::from([(arn.to_owned(), scope)]),
        ..entry
    }
}

fn mapping(user_name: &str, groups: &[&str]) -> Mapping {
    Mapping {
        principal: principal("role/Ops"),
        user_name: Some(user_name.to_owned()),
        groups: set(groups),
        line: 1,
    }
}

#[test]
fn an_entry_covers_with_the_same_username_and_at_least_the_groups() {
    let row = mapping("ops:{{AccountID}}", &["a"]);
    assert_eq!(entry("ops:111122223333", &["a", "b"]).covers(&row), Ok(()));
    assert_eq!(
        entry("dev", &["b"]).covers(&row).unwrap_err().to_string(),
        r#"the username "ops:111122223333" (it becomes "dev") and the Kubernetes group "a""#
    );
    let generated = mapping(
        "arn:aws:sts::111122223333:assumed-role/ops/{{SessionName}}",
        &[],
    );
    assert_eq!(of_type(EntryType::Standard).covers(&generated), Ok(()));
}

#[test]
fn only_the_admin_policy_on_the_whole_cluster_stands_for_system_masters() {
    let (row, policy) = (mapping("ops", &[MASTERS]), cluster_admin_policy("aws"));
    assert_eq!(
        with_policy(entry("ops", &[]), &policy, Scope::Cluster).covers(&row),
        Ok(())
    );
    let in_namespace = with_policy(entry("ops", &[]), &policy, Scope::Namespaces(set(&["dev"])));
    assert!(
        in_namespace
            .covers(&row)
            .unwrap_err()
            .to_string()
            .contains("administrator access")
    );
}

#[test]
fn a_node_row_needs_its_own_type_and_loses_further_groups() {
    let linux = of_type(EntryType::Ec2Linux);
    assert_eq!(linux.covers(&mapping(NODE_BY_DNS_NAME, &NODE_PAIR)), Ok(()));
    let windows = mapping(
        NODE_BY_DNS_NAME,
        &["system:nodes", "eks:kube-proxy-windows"],
    );
    assert!(
        linux
            .covers(&windows)
            .unwrap_err()
            .to_string()
            .contains("must be EC2_WINDOWS")
    );
    assert_eq!(
        linux
            .covers(&mapping(NODE_BY_DNS_NAME, &["system:nodes", "gpu"]))
            .unwrap_err()
            .to_string(),
        r#"the Kubernetes group "gpu""#
    );
}

#[test]
fn what_eks_refuses_is_found_under_its_key() {
    let (standard, node) = (
        || of_type(EntryType::Standard),
        || of_type(EntryType::Ec2Linux),
    );
    let admin = cluster_admin_policy("aws");
    for (refused, key, advice) in [
        (
            AccessEntry {
                principal: principal("role/AWSServiceRoleForX"),
                ..standard()
            },
            "principal_arn",
            "service",
        ),
        (
            AccessEntry {
                principal: principal("role/AWSReservedSSO_A_1"),
                ..standard()
            },
            "principal_arn",
            "get-role",
        ),
        (
            AccessEntry {
                principal: principal("user/ann"),
                ..node()
            },
            "type",
            "only for IAM roles",
        ),
        (
            AccessEntry {
                user_name: Some("a".into()),
                ..node()
            },
            "user_name",
            "Remove user_name",
        ),
        (entry("eks:ops", &[]), "user_name", "reserves"),
        (
            entry("ops-{{SessionName}}", &[]),
            "user_name",
            "\"ops:{{SessionName}}\"",
        ),
        (
            entry("ops", &[MASTERS]),
            "kubernetes_groups",
            "AmazonEKSClusterAdminPolicy",
        ),
        (
            AccessEntry {
                groups: set(&NODE_PAIR),
                ..node()
            },
            "kubernetes_groups",
            "Remove kubernetes_groups",
        ),
        (
            with_policy(node(), &admin, Scope::Cluster),
            "policy_associations",
            "takes no access policies",
        ),
        (
            with_policy(standard(), "arn:aws:iam::aws:policy/A", Scope::Cluster),
            "policy_associations",
            "IAM policies",
        ),
        (
            with_policy(standard(), &cluster_admin_policy("aws-cn"), Scope::Cluster),
            "policy_associations",
            "partition",
        ),
        (
            with_policy(standard(), &admin, Scope::Namespaces(set(&[]))),
            "policy_associations",
            "no namespace",
        ),
    ] {
        let problems = refused.problems();
        assert!(
            matches!(&problems[..], [problem] if problem.argument == key && problem.to_string().contains(advice)),
            "{problems:?}"
        );
    }
    assert_eq!(entry("ops:{{SessionName}}", &["a"]).problems(), []);
    assert_eq!(
        with_policy(of_type(EntryType::Ec2), &admin, Scope::Cluster).problems(),
        []
    );
}
