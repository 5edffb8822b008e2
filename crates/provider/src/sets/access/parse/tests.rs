use serde_json::{Value as Json, json};

use super::*;
use crate::sets::test_values::value;

const ROLE: &str = "arn:aws:iam::111122223333:role/ci";
const VIEW: &str = "arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy";

fn parse(entries: Json) -> (AccessSet, Vec<Diagnostic>) {
    access_set(&value(&json!({"entries": entries})))
}

/// A good entry named `ci`, with these keys changed.
fn ci(mut changes: Json) -> Json {
    changes
        .as_object_mut()
        .unwrap()
        .entry("principal_arn")
        .or_insert(ROLE.into());
    json!({"ci": changes})
}

fn scoped(scope: Json) -> Json {
    json!({"policy_associations": {"view": {"policy_arn": VIEW, "access_scope": scope}}})
}

#[test]
fn each_mistake_gives_one_error_with_the_key_and_the_fix() {
    let scope = ".policy_associations[\"view\"].access_scope";
    let twice = json!({"policy_associations": {
        "all": {"policy_arn": VIEW, "access_scope": {"type": "cluster"}},
        "view": {"policy_arn": VIEW, "access_scope": {"type": "namespace", "namespaces": ["a"]}},
    }});
    for (changes, key, fix) in [
        (
            json!({"principal_arn": null}),
            ".principal_arn".to_owned(),
            "missing",
        ),
        (
            json!({"principal_arn": "arn:aws:sts::111122223333:assumed-role/ci/me"}),
            ".principal_arn".into(),
            ROLE,
        ),
        (
            json!({"principal_arn": "arn:aws:iam::111122223333:role/AWSServiceRoleForAmazonEMR"}),
            ".principal_arn".into(),
            "service-linked",
        ),
        (
            json!({"username": "ci"}),
            ".username".into(),
            "Did you mean \"user_name\"?",
        ),
        (
            json!({"groups": []}),
            ".groups".into(),
            "Did you mean \"kubernetes_groups\"?",
        ),
        (
            json!({"type": "ec2_linux"}),
            ".type".into(),
            "Did you mean \"EC2_LINUX\"?",
        ),
        (
            json!({"user_name": "system:ci"}),
            ".user_name".into(),
            "reserves",
        ),
        (
            json!({"kubernetes_groups": ["system:masters"]}),
            ".kubernetes_groups".into(),
            "AmazonEKSClusterAdminPolicy",
        ),
        (
            json!({"kubernetes_groups": "dev"}),
            ".kubernetes_groups".into(),
            "kubernetes_groups = [\"dev\"]",
        ),
        (
            json!({"principal_arn": "?", "type": "FARGATE_LINUX", "kubernetes_groups": ["a"]}),
            ".kubernetes_groups".into(),
            "Remove kubernetes_groups",
        ),
        (
            json!({"policy_associations": [VIEW]}),
            ".policy_associations".into(),
            "map of name to association",
        ),
        (scoped(Json::Null), scope.into(), "missing"),
        (scoped(json!("cluster")), scope.into(), "must be an object"),
        (
            scoped(json!({"type": "namespaces"})),
            format!("{scope}.type"),
            "Did you mean \"namespace\"?",
        ),
        (
            scoped(json!({"type": "namespace", "namespace": ["a"]})),
            format!("{scope}.namespace"),
            "Did you mean \"namespaces\"?",
        ),
        (
            scoped(json!({"type": "cluster", "namespaces": ["a"]})),
            format!("{scope}.namespaces"),
            "every namespace",
        ),
        (
            scoped(json!({"type": "namespace"})),
            ".policy_associations".into(),
            "names no namespace",
        ),
        (
            twice,
            ".policy_associations[\"view\"].policy_arn".into(),
            "Merge the two",
        ),
    ] {
        let problems = parse(ci(changes.clone())).1;
        assert_eq!(problems.len(), 1, "{changes}: {problems:?}");
        assert_eq!(problems[0].summary, format!("Invalid entries[\"ci\"]{key}"));
        assert!(problems[0].detail.contains(fix), "{}", problems[0].detail);
    }
}

#[test]
fn equal_entries_for_one_principal_merge_and_different_ones_are_refused() {
    let node = json!({"principal_arn": ROLE, "type": "EC2_LINUX", "kubernetes_groups": [], "user_name": null});
    let (set, problems) = parse(json!({"a": node, "b": node}));
    assert_eq!((set.entries.len(), problems), (1, vec![]));
    assert!(
        parse(json!({"a": node, "b": {"principal_arn": ROLE}})).1[0]
            .detail
            .contains("entries[\"a\"] is for the same principal")
    );
}

#[test]
fn what_is_unknown_is_pending_and_never_absent() {
    let key = Principal::parse(ROLE).unwrap().key();
    let unknown_namespace = scoped(json!({"type": "namespace", "namespaces": ["?"]}));
    for entries in [
        json!("?"),
        json!({"ci": "?"}),
        ci(json!({"principal_arn": "?"})),
        ci(json!({"type": "?"})),
        ci(unknown_namespace),
    ] {
        let (set, problems) = parse(entries);
        assert!(
            problems.is_empty() && set.entries.is_empty() && set.may_declare(&key),
            "{problems:?}"
        );
    }
}
