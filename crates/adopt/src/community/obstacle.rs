//! Why a node group cannot move into our module as it is. Such a group is written beside it.

use std::collections::BTreeSet;
use std::fmt;

use crate::adoption::listed;
use crate::error::Error;

pub type Fit<T> = Result<T, Obstacle>;

#[derive(Debug, PartialEq, Eq)]
pub enum Obstacle {
    AmazonLinux2,
    NoOwnTemplate,
    /// A new name would replace the template, and a new template the node group.
    TemplateName,
    /// The dotted paths of settings that our module has no input for.
    Settings(BTreeSet<String>),
    UserData,
    ClosedEgress,
    TaggedSecurityGroup,
    ConfigMapMode,
    /// An argument that is sensitive or missing.
    Unreadable(String),
}

impl Obstacle {
    pub fn unless_empty(settings: BTreeSet<String>) -> Fit<()> {
        if settings.is_empty() {
            Ok(())
        } else {
            Err(Self::Settings(settings))
        }
    }
}

impl From<Error> for Obstacle {
    fn from(error: Error) -> Self {
        match error {
            Error::Sensitive { argument, .. } | Error::Missing { argument, .. } => {
                Self::Unreadable(argument)
            }
            other => Self::Unreadable(other.to_string()),
        }
    }
}

/// A clause that follows "because".
impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AmazonLinux2 => f.write_str("the module does not offer Amazon Linux 2"),
            Self::NoOwnTemplate => {
                f.write_str("it has no launch template of its own, or does not use the template's newest version")
            }
            Self::TemplateName => {
                f.write_str("the module would rename the node group's launch template, which would replace the template")
            }
            Self::Settings(paths) => write!(f, "the module has no input for {}", listed(paths)),
            Self::UserData => f.write_str("the module cannot generate the same user data"),
            Self::ClosedEgress => f.write_str(
                "its nodes have no open egress, and in the module they would get the open egress of the cluster security group",
            ),
            Self::TaggedSecurityGroup => f.write_str(
                "in the module its nodes would have two security groups with the cluster's tag",
            ),
            Self::ConfigMapMode => f.write_str(
                "the module gives such nodes an access entry, which CONFIG_MAP mode does not allow",
            ),
            Self::Unreadable(argument) => write!(f, "its {argument} is sensitive or missing"),
        }
    }
}
