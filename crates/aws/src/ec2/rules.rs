//! A group's rules: reading them, and running the steps that change them.

use std::collections::{BTreeMap, BTreeSet};

use ipnet::IpNet;
use model::{
    CLUSTER_NAME_TAG, Direction, GroupFacts, LiveRule, Peer, PrefixListId, Rule, RuleSet,
    SecurityGroupId, Step, TagChange, Tags, parse_cidr,
};

use super::permission::{traffic, with_permission};
use super::types::GroupState;
use crate::client::query::Query;
use crate::client::xml::Xml;
use crate::{Aws, Error, Result};

const LOAD_BALANCER_GROUP_PREFIX: &str = "k8s-elb-";

fn read_rule(item: &Xml) -> Option<(SecurityGroupId, LiveRule)> {
    let peer = match (
        item.text("cidrIpv4").or(item.text("cidrIpv6")),
        item.owned("prefixListId"),
    ) {
        (Some(cidr), _) => Peer::Cidr(parse_cidr(cidr).ok()?),
        (None, Some(list)) => Peer::PrefixList(PrefixListId(list)),
        (None, None) => Peer::Group(SecurityGroupId(
            item.child("referencedGroupInfo")?.owned("groupId")?,
        )),
    };
    let direction = if item.flag("isEgress") {
        Direction::Egress
    } else {
        Direction::Ingress
    };
    let rule = Rule {
        direction,
        traffic: traffic(item)?,
        peer,
    };
    let live = LiveRule {
        id: item.owned("securityGroupRuleId")?,
        rule,
        description: item.owned("description"),
        tags: item.tags(),
    };
    Some((SecurityGroupId(item.owned("groupId")?), live))
}

/// ModifySecurityGroupRules replaces the whole rule, so everything but the description is sent as it was listed.
fn with_modification(query: Query, number: usize, live: &LiveRule) -> Query {
    let prefix = format!("SecurityGroupRule.{number}.SecurityGroupRule");
    let field = match live.rule.peer {
        Peer::Cidr(IpNet::V4(_)) => "CidrIpv4",
        Peer::Cidr(IpNet::V6(_)) => "CidrIpv6",
        Peer::PrefixList(_) => "PrefixListId",
        Peer::Group(_) => "ReferencedGroupId",
    };
    let (from, to) = live.rule.traffic.ports().unwrap_or((-1, -1));
    query
        .with(format!("{prefix}.IpProtocol"), live.rule.traffic.protocol())
        .with(format!("{prefix}.FromPort"), from)
        .with(format!("{prefix}.ToPort"), to)
        .with(
            format!("SecurityGroupRule.{number}.SecurityGroupRuleId"),
            &live.id,
        )
        .with(format!("{prefix}.{field}"), &live.rule.peer)
        .with(
            format!("{prefix}.Description"),
            live.description.as_deref().unwrap_or_default(),
        )
}

impl Error {
    /// Whether a write failed because the rules or groups are not as the last read showed them.
    pub fn is_stale_view(&self) -> bool {
        const CODES: [&str; 4] = [
            "InvalidPermission.Duplicate",
            "InvalidPermission.NotFound",
            "InvalidSecurityGroupRuleId.NotFound",
            "InvalidGroup.NotFound",
        ];
        CODES.iter().any(|code| self.is(code))
    }
}

impl Aws {
    pub async fn rules_of(&self, group: &SecurityGroupId) -> Result<Vec<LiveRule>> {
        Ok(self
            .rules_by_group(&[group.clone()].into())
            .await?
            .remove(group)
            .unwrap_or_default())
    }

    /// Without a page size, EC2 returns every rule in one reply. A filter, unlike a list of ids,
    /// passes over a group that is gone.
    pub async fn rules_by_group(
        &self,
        groups: &BTreeSet<SecurityGroupId>,
    ) -> Result<BTreeMap<SecurityGroupId, Vec<LiveRule>>> {
        let query = Query::new("DescribeSecurityGroupRules").filter("group-id", groups);
        let mut by_group = BTreeMap::<SecurityGroupId, Vec<LiveRule>>::new();
        for (group, live) in self
            .ec2_list(query, "securityGroupRuleSet", read_rule)
            .await?
        {
            by_group.entry(group).or_default().push(live);
        }
        by_group
            .values_mut()
            .for_each(|rules| rules.sort_by(|a, b| a.rule.cmp(&b.rule)));
        Ok(by_group)
    }

    /// Reads the group's rules. A second request reads the group itself, but only if it may not exist, or
    /// if the set may revoke or adopt a rule.
    pub async fn observe_group(
        &self,
        id: &SecurityGroupId,
        set: &RuleSet,
    ) -> Result<Option<GroupState>> {
        self.group_state(id, set, self.rules_of(id).await?).await
    }

    pub(super) async fn group_state(
        &self,
        id: &SecurityGroupId,
        set: &RuleSet,
        rules: Vec<LiveRule>,
    ) -> Result<Option<GroupState>> {
        let mut facts = GroupFacts {
            id: id.clone(),
            made_by_eks: false,
            load_balancer_groups: BTreeSet::new(),
        };
        let possible_changes = set.changes(&facts, &rules);
        let touched: Vec<&LiveRule> = possible_changes
            .revoke
            .iter()
            .chain(&possible_changes.revoke_unless_pending)
            .chain(possible_changes.claimed().filter(|live| !set.owns(live)))
            .collect();
        if touched.is_empty() && !rules.is_empty() {
            return Ok(Some(GroupState {
                facts,
                rules,
                details: None,
            }));
        }
        let wanted = touched
            .iter()
            .filter_map(|live| live.rule.peer.as_group())
            .chain([id])
            .cloned()
            .collect();
        let groups = self.find_groups(&wanted).await?;
        let of_load_balancers = groups
            .iter()
            .filter(|group| group.id != *id && group.name.starts_with(LOAD_BALANCER_GROUP_PREFIX));
        facts.load_balancer_groups = of_load_balancers.map(|group| group.id.clone()).collect();
        Ok(groups
            .into_iter()
            .find(|group| group.id == *id)
            .map(|group| {
                facts.made_by_eks = group.tags.contains_key(CLUSTER_NAME_TAG);
                GroupState {
                    facts,
                    rules,
                    details: Some(group),
                }
            }))
    }

    /// A policy written for version 0.1 does not allow removing tags from rules. They are then emptied.
    pub async fn tag_rules(&self, ids: &[&str], change: &TagChange) -> Result<()> {
        match self.tag_ec2(ids, &change.set, &change.remove).await {
            Err(error) if error.is_denied() && !change.remove.is_empty() => {
                self.tag_ec2(ids, &change.with_removed_tags_emptied(), &[])
                    .await
            }
            outcome => outcome,
        }
    }

    /// `new_rule_tags` go on the rules that the step creates. Returns false if the reply lacks a description
    /// that was sent, which happens on emulators.
    pub async fn run_step(
        &self,
        group: &SecurityGroupId,
        step: &Step,
        new_rule_tags: &Tags,
    ) -> Result<bool> {
        let on_group = |direction: &Direction, ingress: &'static str, egress: &'static str| {
            Query::new(if *direction == Direction::Ingress {
                ingress
            } else {
                egress
            })
            .with("GroupId", group)
        };
        let query = match step {
            Step::Authorize(direction, rules) => {
                let query = on_group(
                    direction,
                    "AuthorizeSecurityGroupIngress",
                    "AuthorizeSecurityGroupEgress",
                );
                let query = query.tagging("security-group-rule", new_rule_tags);
                (1..)
                    .zip(rules)
                    .fold(query, |query, (n, (rule, declared))| {
                        with_permission(query, n, rule, declared)
                    })
            }
            Step::Revoke(direction, rules) => on_group(
                direction,
                "RevokeSecurityGroupIngress",
                "RevokeSecurityGroupEgress",
            )
            .with_each("SecurityGroupRuleId", rules.iter().map(|live| &live.id)),
            Step::Redescribe(rules) => {
                let query = Query::new("ModifySecurityGroupRules").with("GroupId", group);
                (1..)
                    .zip(rules)
                    .fold(query, |query, (n, live)| with_modification(query, n, live))
            }
            Step::Tag(change, rules) => {
                let ids: Vec<&str> = rules.iter().map(|live| live.id.as_str()).collect();
                return self.tag_rules(&ids, change).await.map(|()| true);
            }
        };
        let reply = self.ec2_call(&query).await?;
        let Step::Authorize(_, sent) = step else {
            return Ok(true);
        };
        let created = reply.items("securityGroupRuleSet").filter_map(read_rule);
        let shown: BTreeMap<Rule, String> = created
            .filter_map(|(_, live)| Some((live.rule, live.description?)))
            .collect();
        Ok(sent
            .iter()
            .all(|(rule, declared)| shown.get(rule) == declared.description.as_ref()))
    }
}
