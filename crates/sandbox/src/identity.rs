//! STS and the IAM role look-up.

use std::collections::HashMap;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::json;

use crate::error::{ApiError, Result};
use crate::names::{self, ACCOUNT};
use crate::query::Params;
use crate::xml::Xml;

/// Each role, with the service that it trusts. The others trust the account.
const ROLES: &[(&str, Option<&str>)] = &[
    ("cluster", Some("eks.amazonaws.com")),
    ("nodes", Some("ec2.amazonaws.com")),
    ("fargate", Some("eks-fargate-pods.amazonaws.com")),
    ("karpenter", Some("ec2.amazonaws.com")),
    ("admin", None),
    ("platform", None),
    ("deployer", None),
    ("viewer", None),
];

#[derive(Clone)]
pub struct RoleArn {
    pub partition: String,
    pub account: String,
    pub name: String,
}

impl RoleArn {
    pub fn parse(arn: &str) -> Option<Self> {
        let ["arn", partition, "iam", "", account, resource] = arn.split(':').collect::<Vec<_>>()[..] else {
            return None;
        };
        let name = resource.strip_prefix("role/")?.rsplit('/').next().filter(|name| !name.is_empty())?;
        let is_account = account.len() == 12 && account.bytes().all(|byte| byte.is_ascii_digit());
        is_account.then(|| Self { partition: partition.into(), account: account.into(), name: name.into() })
    }
}

#[derive(Clone)]
struct AssumedRole {
    role: RoleArn,
    session_name: String,
}

impl AssumedRole {
    fn admin() -> Self {
        let role = RoleArn { partition: "aws".into(), account: ACCOUNT.into(), name: "admin".into() };
        Self { role, session_name: "sandbox".into() }
    }

    fn arn(&self) -> String {
        let RoleArn { partition, account, name } = &self.role;
        format!("arn:{partition}:sts::{account}:assumed-role/{name}/{}", self.session_name)
    }

    fn id(&self) -> String {
        format!("{}:{}", role_id(&self.role.name), self.session_name)
    }
}

#[derive(Default)]
pub struct Identities {
    by_access_key: HashMap<String, AssumedRole>,
}

impl Identities {
    pub fn sts(&mut self, operation: &str, params: &Params, access_key: Option<&str>) -> Result<Xml> {
        let caller = access_key.and_then(|key| self.by_access_key.get(key)).cloned().unwrap_or_else(AssumedRole::admin);
        let result = match operation {
            "GetCallerIdentity" => Xml::item()
                .field("Arn", caller.arn())
                .field("UserId", caller.id())
                .field("Account", caller.role.account),
            "AssumeRole" => self.assume_role(params, &caller)?,
            _ => return Err(ApiError::unsupported("sts", operation)),
        };
        Ok(envelope(operation, result).in_namespace("https://sts.amazonaws.com/doc/2011-06-15/"))
    }

    fn assume_role(&mut self, params: &Params, caller: &AssumedRole) -> Result<Xml> {
        let invalid = |message: String| ApiError::new("ValidationError", message);
        let arn = params.required("RoleArn")?;
        let role = RoleArn::parse(arn).ok_or_else(|| invalid(format!("{arn} is invalid")))?;
        let session_name = params.required("RoleSessionName")?.to_owned();
        let seconds = params.number("DurationSeconds")?.unwrap_or(3600);
        if !(900..=43_200).contains(&seconds) {
            return Err(invalid("DurationSeconds must be from 900 to 43200".into()));
        }
        // The sandbox knows no other account's roles, so it takes them on trust.
        if role.account == ACCOUNT && find_role(&role.name).is_none() {
            let message =
                format!("User: {} is not authorized to perform: sts:AssumeRole on resource: {arn}", caller.arn());
            return Err(ApiError::new("AccessDenied", message).with_status(403));
        }

        let assumed = AssumedRole { role, session_name };
        let access_key = format!("SANDBOX{}", names::hex(13).to_uppercase());
        let credentials = Xml::new("Credentials")
            .field("AccessKeyId", &access_key)
            .field("SecretAccessKey", "sandbox")
            .field("SessionToken", "sandbox")
            .field("Expiration", names::iso_time(seconds));
        let user = Xml::new("AssumedRoleUser").field("Arn", assumed.arn()).field("AssumedRoleId", assumed.id());
        self.by_access_key.insert(access_key, assumed);
        Ok(Xml::item().child(credentials).child(user))
    }
}

pub fn iam(operation: &str, params: &Params) -> Result<Xml> {
    if operation != "GetRole" {
        return Err(ApiError::unsupported("iam", operation));
    }
    let name = params.required("RoleName")?;
    let (name, trusted_service) = find_role(name).ok_or_else(|| {
        ApiError::new("NoSuchEntity", format!("The role with name {name} cannot be found.")).with_status(404)
    })?;
    let principal = match trusted_service {
        Some(service) => json!({ "Service": service }),
        None => json!({ "AWS": format!("arn:aws:iam::{ACCOUNT}:root") }),
    };
    let trust_policy = json!({
        "Version": "2012-10-17",
        "Statement": [{ "Effect": "Allow", "Principal": principal, "Action": "sts:AssumeRole" }],
    });
    let role = Xml::new("Role")
        .field("Path", "/")
        .field("RoleName", name)
        .field("RoleId", role_id(name))
        .field("Arn", format!("arn:aws:iam::{ACCOUNT}:role/{name}"))
        .field("CreateDate", "2025-01-01T00:00:00Z")
        .field("AssumeRolePolicyDocument", utf8_percent_encode(&trust_policy.to_string(), NON_ALPHANUMERIC))
        .field("MaxSessionDuration", 3600);
    Ok(envelope(operation, Xml::item().child(role)).in_namespace("https://iam.amazonaws.com/doc/2010-05-08/"))
}

fn find_role(name: &str) -> Option<(&'static str, Option<&'static str>)> {
    ROLES.iter().copied().find(|(known, _)| known.eq_ignore_ascii_case(name))
}

fn role_id(name: &str) -> String {
    format!("AROA{:0<17.17}", name.to_uppercase())
}

fn envelope(operation: &str, result: Xml) -> Xml {
    Xml::new(format!("{operation}Response"))
        .child(result.named(format!("{operation}Result")))
        .child(Xml::new("ResponseMetadata").field("RequestId", names::uuid()))
}
