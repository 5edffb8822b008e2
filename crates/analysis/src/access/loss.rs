//! A loss of access that a change should not cause unless somebody has accepted it.

use std::collections::BTreeSet;
use std::fmt;

use model::{AUTO_NODE_POLICY, EntryType, Mapping, NodeRole, Principal, Shortfall};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Loss {
    /// The step to `API` ends a mapping, and no entry takes its place.
    NoEntry(Mapping),
    /// An entry overrides a mapping and gives less.
    Overridden {
        mapping: Mapping,
        lost: Shortfall,
    },
    /// The step to `API` ends `mapAccounts`.
    Account(String),
    LastAdministrator(Principal),
    /// Other administrators remain, but nothing shows that any of them exists.
    LastVerifiedAdministrator {
        principal: Principal,
        unverified: BTreeSet<Principal>,
    },
    NodeRole(NodeRole),
}

impl Loss {
    pub fn principal(&self) -> Option<&Principal> {
        match self {
            Self::NoEntry(mapping) | Self::Overridden { mapping, .. } => Some(&mapping.principal),
            Self::LastAdministrator(principal)
            | Self::LastVerifiedAdministrator { principal, .. }
            | Self::NodeRole(NodeRole { principal, .. }) => Some(principal),
            Self::Account(_) => None,
        }
    }

    /// What to list in `accept_access_loss` in order to accept it.
    pub fn subject(&self) -> &str {
        match self {
            Self::Account(account) => account,
            _ => self.principal().map_or("", Principal::arn),
        }
    }

    /// An account's id accepts only the end of its `mapAccounts` row, never the loss of a named principal.
    pub fn is_accepted_by(&self, listed: &str) -> bool {
        match self {
            Self::Account(account) => account == listed,
            _ => Principal::parse_caller(listed)
                .is_ok_and(|listed| Some(listed.key()) == self.principal().map(Principal::key)),
        }
    }
}

/// A sentence without its full stop.
impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoEntry(mapping) => write!(
                f,
                "{} (aws-auth line {}) has no access entry, and loses all access in API mode",
                mapping.principal, mapping.line
            ),
            Self::Overridden { mapping, lost } => write!(
                f,
                "{} (aws-auth line {}) has an access entry that overrides its aws-auth mapping, and loses {lost}",
                mapping.principal, mapping.line
            ),
            Self::Account(account) => write!(
                f,
                "account {account} is in mapAccounts, which has no equivalent in access entries; its principals that are not mapped by name lose access"
            ),
            Self::LastAdministrator(principal) => {
                write!(
                    f,
                    "{principal} stops being an administrator, and no other administrator is known"
                )
            }
            Self::LastVerifiedAdministrator {
                principal,
                unverified,
            } => {
                let arns: Vec<&str> = unverified.iter().map(Principal::arn).collect();
                write!(
                    f,
                    "{principal} stops being an administrator. The remaining administrators cannot be verified, because they are in another account or IAM does not confirm them: {}. Check each ARN, and sign in as one of those administrators before you accept this loss",
                    arns.join(", ")
                )
            }
            Self::NodeRole(role) => {
                write!(
                    f,
                    "{} is the role of {}, which needs an access entry of type {}",
                    role.principal, role.used_by, role.kind
                )?;
                if role.kind == EntryType::Ec2 {
                    write!(f, " with {AUTO_NODE_POLICY}")?;
                }
                Ok(())
            }
        }
    }
}
