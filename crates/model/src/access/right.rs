//! One thing that a principal may do on a cluster, whether aws-auth or an access entry grants it.

use std::fmt;

use wildmatch::WildMatch;

use super::entry::CLUSTER_ADMIN_POLICY;
use crate::EntryType;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Right {
    JoinAsNodes(EntryType),
    /// RBAC may bind roles to a username, so a principal whose username changes may lose them.
    UserName(String),
    Administrator,
    KubernetesGroup(String),
    Policy(PolicyRight),
    SignIn,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PolicyRight {
    /// Such as `AmazonEKSViewPolicy`.
    pub name: String,
    /// None for the whole cluster. It may hold wildcards, as `dev-*` does.
    pub namespace: Option<String>,
}

impl PolicyRight {
    pub fn includes(&self, other: &Self) -> bool {
        let covers_scope: bool = match (&self.namespace, &other.namespace) {
            (None, _) => true,
            (Some(_), None) => false,
            (Some(pattern), Some(namespace)) => WildMatch::new(pattern).matches(namespace),
        };
        covers_scope && policy_includes(&self.name, &other.name)
    }
}

/// By the rule tables in the EKS guide. A policy that is not named here includes only itself.
fn policy_includes(wider: &str, narrower: &str) -> bool {
    const VIEW: &str = "AmazonEKSViewPolicy";
    const EDIT: &str = "AmazonEKSEditPolicy";
    const SECRET_READER: &str = "AmazonEKSSecretReaderPolicy";
    let included: &[&str] = match wider {
        CLUSTER_ADMIN_POLICY => return true,
        "AmazonEKSAdminPolicy" => &[EDIT, VIEW, SECRET_READER],
        EDIT | "AmazonEKSAdminViewPolicy" => &[VIEW, SECRET_READER],
        "AmazonEKSSecretAdminPolicy" => &[SECRET_READER],
        _ => &[],
    };
    wider == narrower || included.contains(&narrower)
}

impl Right {
    /// A noun phrase for people, to follow "has", "gains" or "loses".
    pub fn in_plain_words(&self) -> String {
        match self {
            Self::JoinAsNodes(kind) => format!("permission to join the cluster as {kind} nodes"),
            Self::UserName(name) => format!("Kubernetes username {name}"),
            Self::Administrator => "administrator access".to_owned(),
            Self::KubernetesGroup(group) => format!("Kubernetes group {group}"),
            Self::Policy(policy) => match &policy.namespace {
                None => format!("{} on the cluster", policy.name),
                Some(namespace) => format!("{} in namespace {namespace}", policy.name),
            },
            Self::SignIn => "permission to authenticate".to_owned(),
        }
    }
}

/// As the JSON reports show it. Scripts compare these values, so they must not change.
impl fmt::Display for Right {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::JoinAsNodes(kind) => write!(f, "joining as {kind} nodes"),
            Self::UserName(name) => write!(f, "username {name}"),
            Self::Administrator => f.write_str("administrator"),
            Self::KubernetesGroup(group) => write!(f, "group {group}"),
            Self::Policy(policy) => match &policy.namespace {
                None => write!(f, "{} on the cluster", policy.name),
                Some(namespace) => write!(f, "{} in {namespace}", policy.name),
            },
            Self::SignIn => f.write_str("sign-in"),
        }
    }
}
