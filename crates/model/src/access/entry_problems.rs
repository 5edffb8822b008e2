//! What EKS is known to refuse in a request for an access entry or a policy association.

use std::fmt;

use crate::iam::principal::is_partition;
use crate::{AccessEntry, MASTERS, Principal, Scope, cluster_admin_policy};

const RESERVED_USER_PREFIXES: [&str; 5] = ["system:", "eks:", "aws:", "amazon:", "iam:"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EntryProblem {
    /// The argument at fault, such as `user_name`.
    pub argument: &'static str,
    pub cause: String,
    pub fix: String,
}

impl fmt::Display for EntryProblem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.cause, self.fix)
    }
}

fn problem(
    argument: &'static str,
    cause: impl Into<String>,
    fix: impl Into<String>,
) -> EntryProblem {
    EntryProblem {
        argument,
        cause: cause.into(),
        fix: fix.into(),
    }
}

impl AccessEntry {
    pub fn problems(&self) -> Vec<EntryProblem> {
        self.problems_for(Some(&self.principal))
    }
}

impl<P> AccessEntry<P> {
    /// Without a principal, these are the problems that the entry has whoever it is for.
    pub fn problems_for(&self, principal: Option<&Principal>) -> Vec<EntryProblem> {
        let mut problems: Vec<EntryProblem> = Vec::new();
        problems.extend(principal.and_then(principal_problem));
        if self.kind.is_node() && principal.is_some_and(|principal| !principal.is_role()) {
            problems.push(problem(
                "type",
                format!("Type {} is only for IAM roles.", self.kind),
                "Use the ARN of the nodes' IAM role, or use type STANDARD.",
            ));
        }
        problems.extend(self.user_name_problem(principal));
        problems.extend(self.group_problems(principal));
        if !self.policies.is_empty() && !self.kind.takes_policies() {
            problems.push(problem(
                "policy_associations",
                format!(
                    "An access entry of type {} takes no access policies.",
                    self.kind
                ),
                "Remove the access policies.",
            ));
        } else {
            let policies = self.policies.iter();
            problems.extend(
                policies.filter_map(|(arn, scope)| policy_problem(arn, Some(scope), principal)),
            );
        }
        problems
    }

    fn user_name_problem(&self, principal: Option<&Principal>) -> Option<EntryProblem> {
        let name: &str = self.user_name.as_deref()?;
        let refuse = |cause: String, fix: &str| Some(problem("user_name", cause, fix));
        if self.kind.node_groups().is_some() {
            return refuse(
                format!(
                    "EKS itself sets the username of an access entry of type {}.",
                    self.kind
                ),
                "Remove user_name.",
            );
        }
        if name.trim().is_empty() {
            return refuse(
                "The username is blank.".to_owned(),
                "Set a username, or remove user_name so that EKS generates one.",
            );
        }
        let mut reserved = RESERVED_USER_PREFIXES.into_iter();
        if let Some(prefix) = reserved.find(|prefix| name.starts_with(prefix)) {
            return refuse(
                format!("The username {name:?} starts with {prefix:?}, which EKS reserves."),
                if name.starts_with("system:node:") {
                    "For nodes, use a node type such as EC2_LINUX."
                } else {
                    "Choose another username."
                },
            );
        }
        let session_starts: usize = ["{{SessionName}}", "{{SessionNameRaw}}"]
            .into_iter()
            .filter_map(|template| name.find(template))
            .min()?;
        let (before, after) = name.split_at(session_starts);
        if before.contains(':') {
            return None;
        }
        let stem: &str = match before.trim_end_matches(['-', '_', '.', '/']) {
            "" => principal.map_or("NAME", printable_name),
            stem => stem,
        };
        refuse(
            format!("The username {name:?} needs a colon before the session name."),
            &format!("Use a username such as {:?}.", format!("{stem}:{after}")),
        )
    }

    fn group_problems(&self, principal: Option<&Principal>) -> Vec<EntryProblem> {
        const ARGUMENT: &str = "kubernetes_groups";
        if self.kind.node_groups().is_some() && !self.groups.is_empty() {
            let cause = format!(
                "EKS itself sets the Kubernetes groups of an access entry of type {}.",
                self.kind
            );
            return vec![problem(ARGUMENT, cause, "Remove kubernetes_groups.")];
        }
        let reserved = self
            .groups
            .iter()
            .filter(|group| group.starts_with("system:"));
        reserved
            .map(|group| {
                let fix: String = match group.as_str() {
                    MASTERS => format!(
                        "Associate {} with the scope \"cluster\" instead.",
                        example_policy(principal)
                    ),
                    "system:nodes" | "system:bootstrappers" => {
                        "For nodes, use a node type such as EC2_LINUX.".to_owned()
                    }
                    _ => "Bind the same RBAC roles to a Kubernetes group of your own, and use that group instead.".to_owned(),
                };
                let cause =
                    format!("The Kubernetes group {group:?} starts with \"system:\", which EKS refuses.");
                problem(ARGUMENT, cause, fix)
            })
            .collect()
    }
}

fn printable_name(principal: &Principal) -> &str {
    if principal.is_hidden() {
        "NAME"
    } else {
        principal.name()
    }
}

fn example_policy(principal: Option<&Principal>) -> String {
    cluster_admin_policy(principal.map_or("aws", Principal::partition))
}

fn principal_problem(principal: &Principal) -> Option<EntryProblem> {
    const ARGUMENT: &str = "principal_arn";
    let name: &str = printable_name(principal);
    if principal.is_service_linked() {
        let cause = format!(
            "{name} is a service-linked role. Only its own AWS service can create its access entry."
        );
        Some(problem(ARGUMENT, cause, "Remove this access entry."))
    } else if principal.is_federated_user() {
        let cause = format!(
            "{name} is a federated user, and a federated user cannot have an access entry."
        );
        Some(problem(
            ARGUMENT,
            cause,
            "Have the user assume an IAM role, and create the access entry for that role.",
        ))
    } else if principal.is_sso_role() && !principal.has_path() {
        Some(problem(
            ARGUMENT,
            "An access entry needs an SSO role's full ARN, with the path aws-reserved/sso.amazonaws.com/[REGION/].",
            format!("`aws iam get-role --role-name {name}` prints the full ARN."),
        ))
    } else {
        None
    }
}

/// The scope and the principal are None where they are not known.
pub fn policy_problem(
    arn: &str,
    scope: Option<&Scope>,
    principal: Option<&Principal>,
) -> Option<EntryProblem> {
    const ARGUMENT: &str = "policy_associations";
    let partition: Option<&str> = arn
        .strip_prefix("arn:")
        .and_then(|rest| rest.split_once(":eks::aws:cluster-access-policy/"))
        .filter(|(partition, name)| is_partition(partition) && !name.is_empty())
        .map(|(partition, _)| partition);
    match (partition, principal.map(Principal::partition), scope) {
        (None, ..) => Some(problem(
            ARGUMENT,
            format!("{arn:?} is not an EKS access policy, and IAM policies cannot be associated."),
            format!(
                "Use an access policy such as {}; `aws eks list-access-policies` lists them all.",
                example_policy(principal)
            ),
        )),
        (Some(partition), Some(ours), _) if partition != ours => Some(problem(
            ARGUMENT,
            format!("{arn:?} is in another partition than the principal."),
            format!("Start the policy's ARN with arn:{ours}:."),
        )),
        (.., Some(Scope::Namespaces(names))) if names.is_empty() => Some(problem(
            ARGUMENT,
            format!("The scope of {arn:?} names no namespace."),
            "List at least one namespace, or use the scope \"cluster\".",
        )),
        _ => None,
    }
}
