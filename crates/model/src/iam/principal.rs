//! An IAM identity that can sign in to a cluster.

use std::fmt;

use crate::Invalid;

const EXAMPLE: &str = "arn:aws:iam::111122223333:role/admin";
const LONGEST_NAME: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Principal {
    arn: String,
    partition: String,
    account: String,
    kind: Kind,
    /// Without its outer slashes, so empty for most.
    path: String,
    name: String,
    /// What messages show in place of an ARN that is sensitive.
    alias: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Role,
    User,
    Root,
    FederatedUser,
}

/// How the authenticator knows a caller: in lower case, and a role without its path.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PrincipalKey(String);

impl PrincipalKey {
    /// For a principal that has no ARN yet. No expression starts as an ARN does, so none collides.
    pub(crate) fn of_expression(expression: &str) -> Self {
        Self(expression.to_owned())
    }
}

pub fn is_account_id(text: &str) -> bool {
    text.len() == 12 && text.bytes().all(|byte| byte.is_ascii_digit())
}

pub(crate) fn is_partition(text: &str) -> bool {
    let is_label =
        |label: &str| !label.is_empty() && label.bytes().all(|byte| byte.is_ascii_lowercase());
    text == "aws"
        || text
            .strip_prefix("aws-")
            .is_some_and(|rest| rest.split('-').all(is_label))
}

/// A region that no other partition claims is a commercial one, as in AWS's SDKs.
pub fn partition_of_region(region: &str) -> &'static str {
    const BY_PREFIX: [(&str, &str); 7] = [
        ("cn-", "aws-cn"),
        ("us-gov-", "aws-us-gov"),
        ("us-iso-", "aws-iso"),
        ("us-isob-", "aws-iso-b"),
        ("eu-isoe-", "aws-iso-e"),
        ("us-isof-", "aws-iso-f"),
        ("eusc-", "aws-eusc"),
    ];
    BY_PREFIX
        .into_iter()
        .find(|(prefix, _)| region.starts_with(prefix))
        .map_or("aws", |(_, partition)| partition)
}

impl Principal {
    /// What an access entry takes: a role, a user or an account's root user.
    pub fn parse(text: &str) -> Result<Self, Invalid> {
        let principal = Self::read(text)?;
        if principal.is_federated_user() {
            return Err(Invalid(format!(
                "{text:?} is a temporary session. Use the ARN of an IAM role or user."
            )));
        }
        Ok(principal)
    }

    /// What aws-auth can match: federated users too, and with the ARN's fixed words in any case.
    pub fn parse_caller(text: &str) -> Result<Self, Invalid> {
        let (fixed, rest) = text.split_at(text.find('/').unwrap_or(text.len()));
        Self::read(&format!("{}{rest}", fixed.to_ascii_lowercase())).or_else(|_| Self::read(text))
    }

    fn read(text: &str) -> Result<Self, Invalid> {
        let refuse = |why: String| Err(Invalid(format!("{text:?} {why}")));
        if text != text.trim() {
            return refuse("starts or ends with white space. Remove it.".into());
        }
        let ["arn", partition, service, region, account, resource] =
            text.splitn(6, ':').collect::<Vec<_>>()[..]
        else {
            return refuse(format!(
                "is not an ARN. Use the ARN of an IAM role or user, such as {EXAMPLE:?}."
            ));
        };
        if !is_partition(partition) {
            return refuse(
                "names no partition. Start it with arn:aws:, arn:aws-cn: or arn:aws-us-gov:."
                    .into(),
            );
        }
        let (word, rest) = resource.split_once('/').unwrap_or((resource, ""));
        let kind = match (service, word) {
            ("iam", "role") => Kind::Role,
            ("iam", "user") => Kind::User,
            ("iam", "root") if resource == "root" => Kind::Root,
            ("sts", "federated-user") => Kind::FederatedUser,
            ("sts", "assumed-role") => {
                let role = format!(
                    "arn:{partition}:iam::{account}:role/{}",
                    rest.split('/').next().unwrap_or(rest)
                );
                return refuse(format!(
                    "is one session of a role. Use the role's ARN, such as {role:?}."
                ));
            }
            ("iam", "group") => {
                return refuse(
                    "is an IAM group, which cannot sign in. Name its users, or a role they assume."
                        .into(),
                );
            }
            ("iam", "instance-profile") => {
                return refuse("is an instance profile. Use the ARN of its role.".into());
            }
            _ => {
                return refuse(format!(
                    "is not an IAM role or user. Use an ARN such as {EXAMPLE:?}."
                ));
            }
        };
        if !region.is_empty() {
            return refuse(format!(
                "names a region, which IAM's ARNs do not. Leave it out, as in {EXAMPLE:?}."
            ));
        }
        if !is_account_id(account) {
            return refuse(format!(
                "lacks an account id of 12 digits, as in {EXAMPLE:?}."
            ));
        }
        let (path, name) = if kind == Kind::Root {
            ("", "root")
        } else {
            rest.rsplit_once('/').unwrap_or(("", rest))
        };
        if name.contains(['*', '?']) {
            return refuse("holds a wildcard. Name each principal in full.".into());
        }
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"+=,.@_-".contains(&byte);
        if name.is_empty() || name.len() > LONGEST_NAME || !name.bytes().all(is_allowed) {
            return refuse(format!(
                "does not end in an IAM name: 1 to {LONGEST_NAME} letters, digits or +=,.@_-"
            ));
        }
        if rest.starts_with('/') || !path.bytes().all(|byte| byte.is_ascii_graphic()) {
            return refuse("has a path that IAM does not allow. Copy the ARN from IAM.".into());
        }
        let [arn, partition, account, path, name] =
            [text, partition, account, path, name].map(str::to_owned);
        Ok(Self {
            arn,
            partition,
            account,
            kind,
            path,
            name,
            alias: None,
        })
    }

    /// The same principal, which is never displayed by its ARN.
    pub fn hidden_as(self, alias: impl Into<String>) -> Self {
        Self {
            alias: Some(alias.into()),
            ..self
        }
    }

    pub fn is_hidden(&self) -> bool {
        self.alias.is_some()
    }

    pub fn arn(&self) -> &str {
        &self.arn
    }

    pub fn account(&self) -> &str {
        &self.account
    }

    pub fn partition(&self) -> &str {
        &self.partition
    }

    /// Without the path. The root user's is `root`.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn has_path(&self) -> bool {
        !self.path.is_empty()
    }

    pub fn is_role(&self) -> bool {
        self.kind == Kind::Role
    }

    pub fn is_root(&self) -> bool {
        self.kind == Kind::Root
    }

    pub fn is_federated_user(&self) -> bool {
        self.kind == Kind::FederatedUser
    }

    /// Told by name too, since aws-auth hides the path and IAM reserves the name.
    pub fn is_service_linked(&self) -> bool {
        self.is_role_named("awsservicerolefor")
            || (self.is_role() && self.path.split('/').next() == Some("aws-service-role"))
    }

    /// Made by IAM Identity Center, always under a path.
    pub fn is_sso_role(&self) -> bool {
        self.is_role_named("awsreservedsso_")
    }

    fn is_role_named(&self, prefix: &str) -> bool {
        self.is_role() && self.name.to_ascii_lowercase().starts_with(prefix)
    }

    pub fn key(&self) -> PrincipalKey {
        let Self {
            partition,
            account,
            name,
            ..
        } = self;
        let arn = if self.is_role() {
            format!("arn:{partition}:iam::{account}:role/{name}")
        } else {
            self.arn.clone()
        };
        PrincipalKey(arn.to_ascii_lowercase())
    }
}

impl fmt::Display for Principal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.alias.as_ref().unwrap_or(&self.arn))
    }
}

impl fmt::Display for PrincipalKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn principal(resource: &str) -> Principal {
        Principal::parse(&format!("arn:aws:iam::111122223333:{resource}")).unwrap()
    }

    #[test]
    fn a_role_is_known_without_its_path_and_a_user_with_it() {
        assert_eq!(
            principal("role/teams/a/Deploy").key(),
            principal("role/deploy").key()
        );
        assert_eq!(
            principal("user/teams/Ann").key(),
            principal("user/teams/ann").key()
        );
        assert_ne!(
            principal("user/teams/ann").key(),
            principal("user/ann").key()
        );
        assert_ne!(principal("user/ann").key(), principal("role/ann").key());
    }

    #[test]
    fn its_parts_are_read_in_any_partition() {
        let role = Principal::parse("arn:aws-us-gov:iam::111122223333:role/a/b/c").unwrap();
        assert_eq!(
            (role.partition(), role.account(), role.name()),
            ("aws-us-gov", "111122223333", "c")
        );
        assert!(role.has_path() && role.is_role() && !role.is_service_linked());
        assert!(principal("role/AWSServiceRoleForAmazonEKS").is_service_linked());
        assert!(principal("root").is_root());
    }

    #[test]
    fn what_is_no_principal_gets_the_fix() {
        for (text, advice) in [
            ("admin", "is not an ARN"),
            (
                "arn:aws:sts::111122223333:assumed-role/ops/ann",
                "\"arn:aws:iam::111122223333:role/ops\"",
            ),
            (
                "arn:aws:sts::111122223333:federated-user/ann",
                "temporary session",
            ),
            (
                "arn:aws:iam::111122223333:instance-profile/nodes",
                "its role",
            ),
            ("arn:aws:iam::111122223333:group/ops", "IAM group"),
            ("arn:aws:iam::111122223333:role/ops-*", "wildcard"),
            ("arn:aws:iam::111122223333:role/", "IAM name"),
            ("arn:aws:iam::111122223333:role//ops", "path"),
            ("arn:aws:iam::111122223333:role/ops\n", "white space"),
            ("arn:aws:iam::1111:role/ops", "12 digits"),
            ("arn:aws:iam:us-east-1:111122223333:role/ops", "region"),
            ("arn:amazon:iam::111122223333:role/ops", "partition"),
        ] {
            let message = Principal::parse(text).unwrap_err().0;
            assert!(message.contains(advice), "{message}");
        }
    }

    #[test]
    fn aws_auth_matches_more_spellings_than_an_entry_takes() {
        let shouted = "ARN:AWS:IAM::111122223333:Role/Ops";
        assert!(Principal::parse(shouted).is_err());
        assert_eq!(
            Principal::parse_caller(shouted).unwrap(),
            principal("role/Ops")
        );
        assert!(
            Principal::parse_caller("arn:aws:sts::111122223333:federated-user/ann")
                .unwrap()
                .is_federated_user()
        );
    }
}
