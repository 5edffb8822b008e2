//! What a verdict takes for granted where no input can tell.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Assumption {
    DeclaredNetworkOnly,
    DeclaredRulesOnly,
    DeclaredPoliciesOnly,
    DefaultClusterRules,
    FargateCarriesClusterGroup,
    Ipv4,
    StateIsCurrent,
    DeclaredEntriesOnly,
    /// With the cluster's label.
    CreatorIsAdministrator(String),
    CallerApplies,
}

impl fmt::Display for Assumption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::DeclaredNetworkOnly => {
                "A VPC that the configuration creates has only the routes, network ACLs and \
                 endpoints that eksward can see."
            }
            Self::DeclaredRulesOnly => {
                "A security group that the configuration creates has only the rules that eksward \
                 can see. If eksward has only a security group's id, its rules are unknown."
            }
            Self::DeclaredPoliciesOnly => {
                "A role or KMS key that the configuration creates has only the policies and grants \
                 that eksward can see."
            }
            Self::DefaultClusterRules => {
                "The security group that EKS makes has its default rules, except where the \
                 configuration changes them."
            }
            Self::FargateCarriesClusterGroup => {
                "Fargate pods use the security group that EKS makes. Security groups for pods are \
                 not examined."
            }
            Self::Ipv4 => "A cluster that eksward knows only by name is assumed to use IPv4.",
            Self::StateIsCurrent => "State shows what was there at its last refresh.",
            Self::DeclaredEntriesOnly => {
                "A cluster is assumed to have only the access entries in the plan and those that \
                 EKS creates for nodes."
            }
            Self::CreatorIsAdministrator(cluster) => {
                return write!(
                    f,
                    "The creator of cluster {cluster} is assumed to be its administrator. No other administrator is known."
                );
            }
            Self::CallerApplies => "The principal that made the plan is assumed to apply it.",
        })
    }
}
