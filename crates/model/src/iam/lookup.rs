//! What IAM says about a role or user.

use std::fmt;

use super::principal::Principal;

/// The result of looking a principal up in IAM by its name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum IamLookup {
    Found(IamIdentity),
    Absent,
    Undetermined(LookupObstacle),
}

/// A role or user that exists.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IamIdentity {
    /// The ARN as IAM spells it, with its path.
    pub principal: Principal,
    pub id: String,
    /// In seconds since 1970.
    pub created_at: i64,
}

/// Why IAM could not say whether a principal exists. It is displayed as a clause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LookupObstacle {
    /// The principal is an account's root user or a federated user.
    NotARoleOrUser,
    OtherAccount,
    /// The caller lacks permission for this action, such as `iam:GetRole`.
    Denied {
        action: String,
    },
    /// IAM refuses credentials that other services accept, as it does a session token without MFA.
    SessionRefused,
    /// IAM gave no answer, or STS gave none about the caller's account. The cause names the endpoint.
    OutOfReach {
        cause: String,
    },
}

impl fmt::Display for LookupObstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotARoleOrUser => f.write_str("IAM lists only roles and users"),
            Self::OtherAccount => f.write_str("the principal is in another account"),
            Self::Denied { action } => write!(f, "the caller may not use {action}"),
            Self::SessionRefused => {
                f.write_str("IAM answers InvalidClientTokenId, as it does to a session without MFA")
            }
            Self::OutOfReach { cause } => write!(f, "IAM cannot be asked ({cause})"),
        }
    }
}
