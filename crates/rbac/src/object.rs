//! One role or binding, in the shape that the Kubernetes API gives it.

use std::collections::{BTreeMap, BTreeSet};

use model::{
    Collection, Invalid, LabelRequirement, LabelSelector, Provenance, Rbac, RbacBinding, RbacName,
    RbacRole, RbacRule, RbacSubject,
};
use serde::{Deserialize, Deserializer};
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Role,
    ClusterRole,
    RoleBinding,
    ClusterRoleBinding,
}

impl Kind {
    pub const ALL: [Self; 4] = [
        Self::ClusterRoleBinding,
        Self::ClusterRole,
        Self::RoleBinding,
        Self::Role,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Role => "Role",
            Self::ClusterRole => "ClusterRole",
            Self::RoleBinding => "RoleBinding",
            Self::ClusterRoleBinding => "ClusterRoleBinding",
        }
    }

    pub(crate) fn is_namespaced(self) -> bool {
        matches!(self, Self::Role | Self::RoleBinding)
    }

    pub(crate) fn is_binding(self) -> bool {
        matches!(self, Self::RoleBinding | Self::ClusterRoleBinding)
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Object {
    metadata: Metadata,
    #[serde(default, deserialize_with = "empty_if_null")]
    rules: Vec<Rule>,
    aggregation_rule: Option<Aggregation>,
    role_ref: Option<Reference>,
    #[serde(default, deserialize_with = "empty_if_null")]
    subjects: Vec<Reference>,
}

#[derive(Deserialize)]
struct Metadata {
    name: String,
    namespace: Option<String>,
    #[serde(default, deserialize_with = "empty_if_null")]
    labels: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Rule {
    verbs: Vec<String>,
    #[serde(default, deserialize_with = "empty_if_null")]
    api_groups: Vec<String>,
    #[serde(default, deserialize_with = "empty_if_null")]
    resources: Vec<String>,
    #[serde(default, deserialize_with = "empty_if_null")]
    resource_names: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Aggregation {
    #[serde(default, deserialize_with = "empty_if_null")]
    cluster_role_selectors: Vec<Selector>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Selector {
    #[serde(default, deserialize_with = "empty_if_null")]
    match_labels: BTreeMap<String, String>,
    #[serde(default, deserialize_with = "empty_if_null")]
    match_expressions: Vec<Expression>,
}

#[derive(Deserialize)]
struct Expression {
    key: String,
    operator: String,
    #[serde(default, deserialize_with = "empty_if_null")]
    values: BTreeSet<String>,
}

#[derive(Deserialize)]
struct Reference {
    kind: String,
    name: String,
}

fn empty_if_null<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    from: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or_default())
}

/// Adds an item of a list that the Kubernetes API gave.
pub fn add_live_object(rbac: &mut Rbac, kind: Kind, item: &Value) -> Result<(), Invalid> {
    Object::parse(item)?.add_to(rbac, kind, true)
}

impl Object {
    pub fn parse(value: &Value) -> Result<Self, Invalid> {
        Self::deserialize(value).map_err(|error| Invalid(error.to_string()))
    }

    /// An object takes the place of an earlier one with its name, as it would if they were applied in turn.
    pub fn add_to(self, rbac: &mut Rbac, kind: Kind, is_from_cluster: bool) -> Result<(), Invalid> {
        let namespace: Option<&str> = match self.metadata.namespace.as_deref() {
            _ if !kind.is_namespaced() => None,
            None | Some("") => {
                let cause = "it has no namespace, so kubectl would use the namespace of its current context; add metadata.namespace";
                return Err(Invalid(cause.to_owned()));
            }
            stated => stated,
        };
        let name = RbacName::new(namespace, &self.metadata.name);
        if kind.is_binding() {
            let binding: RbacBinding = self.binding(&name)?;
            rbac.bindings.insert(name, binding);
        } else {
            rbac.roles.insert(name, self.role(is_from_cluster)?);
        }
        Ok(())
    }

    fn role(self, is_from_cluster: bool) -> Result<RbacRole, Invalid> {
        let rules = self.rules.into_iter().map(|rule| RbacRule {
            verbs: rule.verbs,
            api_groups: rule.api_groups,
            resources: rule.resources,
            resource_names: rule.resource_names,
        });
        let selectors = (self.aggregation_rule.into_iter())
            .flat_map(|aggregation| aggregation.cluster_role_selectors);
        Ok(RbacRole {
            rules: Collection::complete(rules.collect()),
            labels: self.metadata.labels,
            aggregates: selectors.map(selector).collect::<Result<_, _>>()?,
            is_from_cluster,
        })
    }

    fn binding(&self, name: &RbacName) -> Result<RbacBinding, Invalid> {
        let role: &Reference =
            (self.role_ref.as_ref()).ok_or_else(|| Invalid("it has no roleRef".to_owned()))?;
        let role: RbacName = match (role.kind.as_str(), name.namespace.as_deref()) {
            ("ClusterRole", _) => RbacName::new(None, &role.name),
            ("Role", Some(namespace)) => RbacName::new(Some(namespace), &role.name),
            (other, _) => return Err(Invalid(format!("its roleRef cannot be a {other:?}"))),
        };
        let mut subjects: BTreeSet<RbacSubject> = BTreeSet::new();
        for Reference { kind, name } in &self.subjects {
            match RbacSubject::of_kind(kind, name) {
                Some(subject) => _ = subjects.insert(subject),
                None if kind == "ServiceAccount" => {}
                None => {
                    return Err(Invalid(format!(
                        "a subject's kind is {kind:?}, and must be User, Group or ServiceAccount"
                    )));
                }
            }
        }
        Ok(RbacBinding {
            provenance: Provenance::live(name.as_binding()),
            scope: Ok(name.namespace.clone()),
            role: Ok(role),
            subjects: Collection::complete(subjects),
        })
    }
}

fn selector(selector: Selector) -> Result<LabelSelector, Invalid> {
    let labels =
        (selector.match_labels.iter()).map(|(key, value)| Ok(LabelRequirement::equal(key, value)));
    let expressions = selector.match_expressions.into_iter().map(|own| {
        LabelRequirement::of_expression(&own.key, &own.operator, own.values).ok_or_else(|| {
            Invalid(format!(
                "the operator {:?} must be In, NotIn, Exists or DoesNotExist",
                own.operator
            ))
        })
    });
    let requirements = labels.chain(expressions).collect::<Result<_, _>>()?;
    Ok(LabelSelector(requirements))
}
