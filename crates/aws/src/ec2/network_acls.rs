//! Reads a VPC's network ACLs.

use model::{
    AclRule, Direction, IMPLICIT_ACL_RULE, NetworkAcl, NetworkAclId, Protocol, Provenance,
    SubnetId, Traffic, parse_cidr,
};

use crate::client::query::Query;
use crate::client::xml::Xml;
use crate::{Aws, Result};

#[derive(Clone, Debug)]
pub(crate) struct LiveNetworkAcl {
    pub id: NetworkAclId,
    pub is_default: bool,
    pub subnets: Vec<SubnetId>,
    pub acl: NetworkAcl,
}

fn read_rule(item: &Xml) -> Option<AclRule> {
    let protocol: Protocol = Protocol::parse(item.text("protocol")?)?;
    let (holder, from, to) = match protocol {
        Protocol::Icmp | Protocol::Icmpv6 => (item.child("icmpTypeCode"), "type", "code"),
        _ => (item.child("portRange"), "from", "to"),
    };
    let number = |name: &str| holder.and_then(|holder| holder.number(name));
    Some(AclRule {
        number: item.number("ruleNumber")?,
        direction: if item.flag("egress") {
            Direction::Egress
        } else {
            Direction::Ingress
        },
        allows: item.text("ruleAction")?.eq_ignore_ascii_case("allow"),
        traffic: Traffic::reported(protocol, number(from), number(to)),
        range: parse_cidr(item.text("cidrBlock").or(item.text("ipv6CidrBlock"))?).ok()?,
        unknown: None,
    })
}

fn read_acl(item: &Xml) -> Option<LiveNetworkAcl> {
    let id: String = item.owned("networkAclId")?;
    let mut rules: Vec<AclRule> = (item.items("entrySet").map(read_rule)).collect::<Option<_>>()?;
    rules.retain(|rule| rule.number < IMPLICIT_ACL_RULE);
    Some(LiveNetworkAcl {
        is_default: item.flag("default"),
        subnets: (item.items("associationSet"))
            .filter_map(|association| association.owned("subnetId").map(SubnetId))
            .collect(),
        acl: NetworkAcl {
            provenance: Provenance::live(&id),
            rules,
        },
        id: NetworkAclId(id),
    })
}

impl Aws {
    pub(crate) async fn network_acls(&self, vpc_id: &str) -> Result<Vec<LiveNetworkAcl>> {
        let query = Query::new("DescribeNetworkAcls").filter("vpc-id", [vpc_id]);
        self.ec2_list(query, "networkAclSet", read_acl).await
    }
}
