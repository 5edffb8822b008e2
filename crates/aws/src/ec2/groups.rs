//! Security groups.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use model::{Direction, Family, Peer, PrefixListId, Rule, SecurityGroupId, parse_cidr};

use super::call::MAX_FILTER_VALUES;
use super::permission::{traffic, with_permission};
use super::types::{NewGroup, SecurityGroup};
use crate::client::query::Query;
use crate::client::xml::Xml;
use crate::{Aws, Deadline, Error, Result};

/// How long a new group may take to show in every part of EC2.
const NEW_GROUP_LAG: Duration = Duration::from_secs(30);

fn read_group(item: &Xml) -> Option<SecurityGroup> {
    let mut rules = BTreeSet::new();
    for (direction, list) in [
        (Direction::Ingress, "ipPermissions"),
        (Direction::Egress, "ipPermissionsEgress"),
    ] {
        for permission in item.items(list) {
            let traffic = traffic(permission)?;
            let cidr = |text: Option<&str>| parse_cidr(text?).ok().map(Peer::Cidr);
            let v4 = permission
                .items("ipRanges")
                .map(|range| cidr(range.text("cidrIp")));
            let v6 = permission
                .items("ipv6Ranges")
                .map(|range| cidr(range.text("cidrIpv6")));
            let lists = permission.items("prefixListIds").map(|list| {
                list.owned("prefixListId")
                    .map(PrefixListId)
                    .map(Peer::PrefixList)
            });
            let groups = permission
                .items("groups")
                .map(|group| group.owned("groupId").map(SecurityGroupId).map(Peer::Group));
            for peer in v4.chain(v6).chain(lists).chain(groups) {
                rules.insert(Rule {
                    direction,
                    traffic,
                    peer: peer?,
                });
            }
        }
    }
    Some(SecurityGroup {
        id: SecurityGroupId(item.owned("groupId")?),
        arn: item.owned("securityGroupArn"),
        name: item.owned("groupName")?,
        description: item.owned("groupDescription").unwrap_or_default(),
        vpc_id: item.owned("vpcId"),
        owner_id: item.owned("ownerId"),
        tags: item.tags(),
        rules,
    })
}

fn describe() -> Query {
    Query::new("DescribeSecurityGroups")
}

impl Aws {
    async fn list_groups(&self, query: Query) -> Result<Vec<SecurityGroup>> {
        self.ec2_list(query, "securityGroupInfo", read_group).await
    }

    /// Reads the groups in one request. Those that do not exist are left out.
    pub async fn find_groups(&self, ids: &BTreeSet<SecurityGroupId>) -> Result<Vec<SecurityGroup>> {
        let query = if ids.len() > MAX_FILTER_VALUES {
            describe()
        } else {
            describe().filter("group-id", ids)
        };
        let mut groups = self.list_groups(query).await?;
        groups.retain(|group| ids.contains(&group.id));
        Ok(groups)
    }

    pub async fn find_group(&self, id: &SecurityGroupId) -> Result<Option<SecurityGroup>> {
        Ok(self.find_groups(&[id.clone()].into()).await?.pop())
    }

    pub async fn groups_in_vpc(&self, vpc_id: &str) -> Result<Vec<SecurityGroup>> {
        self.list_groups(
            describe()
                .filter("vpc-id", [vpc_id])
                .with("MaxResults", 1000),
        )
        .await
    }

    /// The other groups with a rule that names this one.
    pub async fn groups_referring_to(
        &self,
        id: &SecurityGroupId,
    ) -> Result<BTreeSet<SecurityGroupId>> {
        let mut groups = self
            .list_groups(describe().filter("ip-permission.group-id", [id]))
            .await?;
        groups.extend(
            self.list_groups(describe().filter("egress.ip-permission.group-id", [id]))
                .await?,
        );
        Ok(groups
            .into_iter()
            .map(|group| group.id)
            .filter(|other| other != id)
            .collect())
    }

    pub async fn find_group_named(
        &self,
        name: &str,
        vpc_id: Option<&str>,
    ) -> Result<Option<SecurityGroup>> {
        let query = match vpc_id {
            Some(vpc_id) => describe().filter("vpc-id", [vpc_id]),
            None => describe().filter("group-name", [name]),
        };
        Ok(self
            .list_groups(query)
            .await?
            .into_iter()
            .find(|group| group.name.eq_ignore_ascii_case(name)))
    }

    pub async fn create_group(&self, new: &NewGroup) -> Result<SecurityGroupId> {
        let query = Query::new("CreateSecurityGroup")
            .with("GroupName", &new.name)
            .with("GroupDescription", &new.description)
            .with_some("VpcId", new.vpc_id.as_ref())
            .tagging("security-group", &new.tags);
        let action = self.ec2.action(&query);
        // The call takes no idempotency token. If a reply is lost, the retry is refused as a duplicate of
        // the group that the first attempt created.
        let reply_was_lost = AtomicBool::new(false);
        let send = || async {
            self.ec2_once(&query).await.inspect_err(|error| {
                reply_was_lost.fetch_or(
                    error.is_transient() && !error.is_throttled(),
                    Ordering::Relaxed,
                );
            })
        };
        match self.retries.run(&action, send).await {
            Ok(reply) => reply
                .owned("groupId")
                .map(SecurityGroupId)
                .ok_or_else(|| Error::unreadable(&action, "it contains no security group id")),
            Err(error) if error.is("InvalidGroup.Duplicate") && reply_was_lost.into_inner() => {
                let poll = || self.find_group_named(&new.name, new.vpc_id.as_deref());
                let found = self
                    .wait_for(
                        "EC2 to list the new security group",
                        Deadline::after(NEW_GROUP_LAG),
                        poll,
                    )
                    .await?;
                let is_untouched = Family::BOTH
                    .map(Rule::open_egress)
                    .into_iter()
                    .collect::<BTreeSet<_>>()
                    .is_superset(&found.rules);
                if is_untouched && found.description == new.description && found.tags == new.tags {
                    Ok(found.id)
                } else {
                    Err(error)
                }
            }
            Err(error) => Err(error),
        }
    }

    /// Names the rules by their content and not by id, because a new group may not list its rules yet.
    pub async fn revoke_default_egress(&self, id: &SecurityGroupId) -> Result<()> {
        for family in Family::BOTH {
            let query = Query::new("RevokeSecurityGroupEgress").with("GroupId", id);
            let query = with_permission(query, 1, &Rule::open_egress(family), &Default::default());
            let lagging = |error: &Error| error.is("InvalidGroup.NotFound");
            match self
                .retry_while(Deadline::after(NEW_GROUP_LAG), lagging, || {
                    self.ec2_call(&query)
                })
                .await
            {
                Err(error) if !error.is("InvalidPermission.NotFound") => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }

    /// Succeeds when the group is already gone.
    pub async fn delete_group(&self, id: &SecurityGroupId) -> Result<()> {
        match self
            .ec2_call(&Query::new("DeleteSecurityGroup").with("GroupId", id))
            .await
        {
            Err(error) if !error.is("InvalidGroup.NotFound") => Err(error),
            _ => Ok(()),
        }
    }
}
