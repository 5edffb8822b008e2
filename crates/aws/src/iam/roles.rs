//! Reads roles with their trust and their policies.

use std::collections::BTreeSet;

use futures_util::{StreamExt, TryStreamExt, stream};
use model::{
    Collection, Iam, Known, LookupObstacle, Policy, PolicyId, Principal, Provenance, Role,
    RolePolicy, Unknown, UnknownReason, partition_of_region,
};
use percent_encoding::percent_decode_str;

use super::principals::obstacle;
use crate::client::adaptive_limit::MAX_CONCURRENT_READS;
use crate::client::query::Query;
use crate::client::xml::Xml;
use crate::{Aws, Result};

impl Aws {
    /// Reads the roles, their managed policies and those in `policies`. A role that does not exist in
    /// the caller's account is left out. IAM is optional, so what it refuses is unknown.
    pub async fn read_iam(
        &self,
        roles: BTreeSet<Principal>,
        mut policies: BTreeSet<PolicyId>,
    ) -> Result<Iam> {
        let reads = stream::iter(roles).map(|principal| self.read_role(principal));
        let roles: Vec<Option<Role>> = reads.buffered(MAX_CONCURRENT_READS).try_collect().await?;
        let mut iam = Iam::default();
        for role in roles.into_iter().flatten() {
            policies.extend(role.managed_policies().cloned());
            iam.roles.insert(role.principal.key(), role);
        }
        policies.retain(|id| !id.is_built_in());
        let reads = stream::iter(policies).map(|id| async move {
            let policy: Known<Policy> = self.read_policy(&id).await?;
            Result::Ok((id, policy))
        });
        iam.policies = reads.buffered(MAX_CONCURRENT_READS).try_collect().await?;
        Ok(iam)
    }

    async fn read_role(&self, principal: Principal) -> Result<Option<Role>> {
        match self.is_in_own_account(&principal).await {
            Ok(true) => {}
            Ok(false) => return Ok(None),
            Err(error) => return obstacle(error).map(|_| None),
        }
        let about = |query: Query| query.with("RoleName", principal.name());
        let described: Known<Xml> = self.ask_iam(about(Query::new("GetRole"))).await?;
        let role: Known<&Xml> = element(&described, &["GetRoleResult", "Role"]);
        let mut policies: Collection<Vec<RolePolicy>> = Collection::default();
        if let Err(unknown) = &role {
            policies.unknown.push(unknown.clone());
        } else {
            let query: Query = about(Query::new("ListAttachedRolePolicies"));
            let arn = |item: &Xml| {
                item.text("PolicyArn")
                    .map(PolicyId::of_arn)
                    .ok_or_else(incomplete)
            };
            match self
                .list_iam(
                    query,
                    ["ListAttachedRolePoliciesResult", "AttachedPolicies"],
                    arn,
                )
                .await?
            {
                Ok(ids) => policies
                    .known
                    .extend(ids.into_iter().map(RolePolicy::Attached)),
                Err(unknown) => policies.unknown.push(unknown),
            }
            let query: Query = about(Query::new("ListRolePolicies"));
            let name = |item: &Xml| item.own_text().trim().to_owned();
            let names = self
                .list_iam(query, ["ListRolePoliciesResult", "PolicyNames"], name)
                .await?;
            policies.unknown.extend(names.as_ref().err().cloned());
            for name in names.unwrap_or_default() {
                let query: Query = about(Query::new("GetRolePolicy")).with("PolicyName", &name);
                let reply: Known<Xml> = self.ask_iam(query).await?;
                policies.known.push(RolePolicy::Inline {
                    name: Some(name),
                    declared_by: principal.to_string(),
                    policy: element(&reply, &["GetRolePolicyResult", "PolicyDocument"])
                        .and_then(document),
                });
            }
        }
        let boundary = |role: &Xml| {
            let arn: &str = role
                .child("PermissionsBoundary")?
                .text("PermissionsBoundaryArn")?;
            Some(PolicyId::of_arn(arn))
        };
        Ok(Some(Role {
            provenance: Provenance::live(principal.arn()),
            trust: element(
                &described,
                &["GetRoleResult", "Role", "AssumeRolePolicyDocument"],
            )
            .and_then(document),
            boundary: role.map(boundary),
            principal: principal.into(),
            policies,
        }))
    }

    async fn read_policy(&self, id: &PolicyId) -> Result<Known<Policy>> {
        let arn: String = match id {
            PolicyId::Aws(name) => format!(
                "arn:{}:iam::aws:policy/{name}",
                partition_of_region(self.region())
            ),
            PolicyId::Customer(arn) => arn.clone(),
        };
        let reply: Known<Xml> = self
            .ask_iam(Query::new("GetPolicy").with("PolicyArn", &arn))
            .await?;
        let version: &str =
            match element(&reply, &["GetPolicyResult", "Policy", "DefaultVersionId"]) {
                Ok(version) => version.own_text().trim(),
                Err(unknown) => return Ok(Err(unknown)),
            };
        let query: Query = Query::new("GetPolicyVersion")
            .with("PolicyArn", &arn)
            .with("VersionId", version);
        let reply: Known<Xml> = self.ask_iam(query).await?;
        Ok(element(
            &reply,
            &["GetPolicyVersionResult", "PolicyVersion", "Document"],
        )
        .and_then(document))
    }

    async fn ask_iam(&self, query: Query) -> Result<Known<Xml>> {
        let unknown: Unknown = match self.iam_call(&query).await {
            Ok(reply) => return Ok(Ok(reply)),
            Err(error) if error.is("NoSuchEntity") => {
                Unknown::not_in_inputs("the account lacks a role or a policy")
            }
            Err(error) => match obstacle(error)? {
                LookupObstacle::Denied { action } => UnknownReason::Denied(action).into(),
                other => Unknown::not_in_inputs(other.to_string()),
            },
        };
        Ok(Err(unknown))
    }

    /// `result` and `list` are the elements that hold each page and its items.
    async fn list_iam<T>(
        &self,
        query: Query,
        [result, list]: [&str; 2],
        read: impl Fn(&Xml) -> T,
    ) -> Result<Known<Vec<T>>> {
        let mut found: Vec<T> = Vec::new();
        let mut markers: BTreeSet<String> = BTreeSet::new();
        let mut marker: Option<String> = None;
        loop {
            let reply: Known<Xml> = self
                .ask_iam(query.clone().with_some("Marker", marker))
                .await?;
            let page: &Xml = match element(&reply, &[result]) {
                Ok(page) => page,
                Err(unknown) => return Ok(Err(unknown)),
            };
            found.extend(page.items(list).map(&read));
            marker = page.owned("Marker");
            match &marker {
                None => return Ok(Ok(found)),
                Some(next) if markers.insert(next.clone()) => {}
                Some(_) => return Ok(Err(incomplete())),
            }
        }
    }
}

fn incomplete() -> Unknown {
    Unknown::unreadable("IAM's reply is incomplete")
}

fn element<'x>(reply: &'x Known<Xml>, path: &[&str]) -> Known<&'x Xml> {
    let root: &Xml = reply.as_ref().map_err(Clone::clone)?;
    (path.iter()).try_fold(root, |parent, name| {
        parent.child(name).ok_or_else(incomplete)
    })
}

/// IAM returns a policy in URL encoding.
fn document(encoded: &Xml) -> Known<Policy> {
    Policy::parse(&percent_decode_str(encoded.own_text()).decode_utf8_lossy())
}
