//! Reads network interfaces and prefix lists.

use std::collections::{BTreeMap, BTreeSet};

use ipnet::IpNet;
use model::{
    Family, PrefixList, PrefixListId, SecurityGroupId, Unknown, aws_prefix_list_weight, parse_cidr,
    region_and_service,
};

use super::call::MAX_FILTER_VALUES;
use super::types::NetworkInterface;
use crate::client::query::Query;
use crate::client::xml::Xml;
use crate::{Aws, Result};

fn read_interface(item: &Xml) -> Option<NetworkInterface> {
    let attachment: Option<&Xml> = item.child("attachment");
    let index = |name: &str| -> u32 { attachment.and_then(|it| it.number(name)).unwrap_or(0) };
    Some(NetworkInterface {
        id: item.owned("networkInterfaceId")?,
        description: item.owned("description").unwrap_or_default(),
        status: item.owned("status").unwrap_or_default(),
        kind: item.owned("interfaceType").unwrap_or_default(),
        subnet_id: item.owned("subnetId"),
        instance_id: attachment.and_then(|attachment| attachment.owned("instanceId")),
        is_secondary: index("deviceIndex") > 0 || index("networkCardIndex") > 0,
        has_operator: item.child("operator").is_some_and(|it| it.flag("managed")),
        has_public_address: (item.child("association"))
            .is_some_and(|association| association.text("publicIp").is_some()),
        is_managed: item.flag("requesterManaged"),
        groups: item
            .items("groupSet")
            .map(|group| group.owned("groupId").map(SecurityGroupId))
            .collect::<Option<_>>()?,
        tags: item.tags(),
    })
}

fn read_prefix_list(item: &Xml) -> Option<(PrefixListId, PrefixList)> {
    let of_aws_service = item
        .text("ownerId")
        .is_some_and(|owner| owner.eq_ignore_ascii_case("aws"));
    let list = PrefixList {
        family: if item.text("addressFamily")?.eq_ignore_ascii_case("ipv6") {
            Family::V6
        } else {
            Family::V4
        },
        weight: if of_aws_service {
            aws_prefix_list_weight(item.text("prefixListName").unwrap_or_default())
        } else {
            item.number("maxEntries").unwrap_or(1)
        },
        of_aws_service,
        service: (item.text("prefixListName").and_then(region_and_service))
            .filter(|_| of_aws_service)
            .map(|(_, service)| service.to_owned()),
        entries: Err(Unknown::not_in_inputs("its entries were not read")),
    };
    Some((PrefixListId(item.owned("prefixListId")?), list))
}

impl Aws {
    /// `filter` is `vpc-id` or `group-id`.
    pub async fn network_interfaces(
        &self,
        filter: &str,
        value: &str,
    ) -> Result<Vec<NetworkInterface>> {
        let query = Query::new("DescribeNetworkInterfaces")
            .filter(filter, [value])
            .with("MaxResults", 1000);
        let list = |query: Query| self.ec2_list(query, "networkInterfaceSet", read_interface);
        // Without this parameter, EC2 may hide the interfaces of Auto Mode's nodes.
        match list(query.clone().with("IncludeManagedResources", true)).await {
            // A partition that lacks the parameter hides nothing.
            Err(error) if error.is("UnknownParameter") => list(query).await,
            interfaces => interfaces,
        }
    }

    /// Reads the lists without their entries. Those that do not exist are left out.
    pub async fn prefix_lists(
        &self,
        ids: &BTreeSet<PrefixListId>,
    ) -> Result<BTreeMap<PrefixListId, PrefixList>> {
        let mut lists = BTreeMap::new();
        for ids in ids.iter().collect::<Vec<_>>().chunks(MAX_FILTER_VALUES) {
            let query = Query::new("DescribeManagedPrefixLists").filter("prefix-list-id", ids);
            lists.extend(
                self.ec2_list(query, "prefixListSet", read_prefix_list)
                    .await?,
            );
        }
        Ok(lists)
    }

    pub(crate) async fn prefix_list_entries(&self, id: &PrefixListId) -> Result<Vec<IpNet>> {
        let query = Query::new("GetManagedPrefixListEntries").with("PrefixListId", id);
        self.ec2_list(query, "entrySet", |entry| {
            parse_cidr(entry.text("cidr")?).ok()
        })
        .await
    }
}
