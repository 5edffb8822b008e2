//! Prefix lists.

use std::collections::BTreeSet;

use ipnet::IpNet;
use model::{
    Family, Known, PrefixList, PrefixListId, Unknown, aws_prefix_list_weight, region_and_service,
};

use crate::extract::values::{identity, items, optional_string, range, text};
use crate::extract::view::{Extracted, View};

pub fn extract(view: &View<'_>, facts: &mut Extracted) {
    // Entries that are resources of their own come and go without showing in their list.
    let with_separate_entries: BTreeSet<Option<String>> = view
        .managed(&["aws_ec2_managed_prefix_list_entry"])
        .map(|entry| identity(entry.get("prefix_list_id")).ok())
        .collect();
    for item in view.all(&["aws_prefix_list", "aws_ec2_managed_prefix_list"]) {
        let id: String = item.own("id");
        let Ok(family) = optional_string(item.get("address_family")) else {
            continue;
        };
        let entries: Known<Vec<IpNet>> = if item.is_read_later() {
            Err(Unknown::unreadable("the prefix list is read during apply"))
        } else if with_separate_entries.contains(&Some(id.clone()))
            || with_separate_entries.contains(&None)
        {
            Err(Unknown::unreadable(
                "the prefix list has entries that are separate resources",
            ))
        } else {
            items(item.get(if item.instance.is_data {
                "entries"
            } else {
                "entry"
            }))
            .and_then(|entries| {
                entries
                    .iter()
                    .map(|entry| range(entry.get("cidr")))
                    .collect()
            })
        };
        let max_entries: Option<u32> = item
            .get("max_entries")
            .as_i64()
            .and_then(|count| count.try_into().ok());
        let of_aws_service: bool = item.instance.type_name == "aws_prefix_list"
            || text(item.get("owner_id")) == Some("AWS");
        let list = PrefixList {
            family: if family == Some("IPv6") {
                Family::V6
            } else {
                Family::V4
            },
            weight: match text(item.get("name")) {
                Some(name) if of_aws_service => aws_prefix_list_weight(name),
                _ => max_entries.unwrap_or(1).max(1),
            },
            of_aws_service,
            service: (text(item.get("name")).and_then(region_and_service))
                .filter(|_| of_aws_service)
                .map(|(_, service)| service.to_owned()),
            entries,
        };
        facts
            .of(item)
            .network
            .prefix_lists
            .insert(PrefixListId(id), list);
    }
}
