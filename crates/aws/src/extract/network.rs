//! A VPC's security groups, subnets, prefix lists, and the interfaces that belong to no cluster.

use std::collections::{BTreeMap, BTreeSet};

use model::{
    CLUSTER_NAME_TAG, CLUSTER_TAG_PREFIX, ClusterName, InputKind, KARPENTER_TAG, Placement,
    PrefixList, PrefixListId, Provenance, SecurityGroup, SecurityGroupId, SubnetId, Unknown,
    VpcEndpoint, VpcEndpointId, VpcId,
};

use super::reader::Reader;
use crate::{NetworkInterface, Result};

pub fn placement_of(interface: &NetworkInterface) -> Placement {
    Placement {
        security_groups: Ok(interface.groups.clone()),
        subnets: subnets(&interface.subnet_id),
    }
}

pub fn subnets<'a>(ids: impl IntoIterator<Item = &'a String>) -> model::Known<BTreeSet<SubnetId>> {
    let ids: BTreeSet<SubnetId> = ids.into_iter().cloned().map(SubnetId).collect();
    if ids.is_empty() {
        return Err(Unknown::not_in_inputs("AWS reports no subnet for it"));
    }
    Ok(ids)
}

impl Reader<'_> {
    pub fn add_security_groups(&mut self) {
        for live in &self.groups {
            let made_for: Option<&String> = live.tags.get(CLUSTER_NAME_TAG);
            let address: String = made_for.map_or_else(
                || live.id.to_string(),
                |cluster| format!("cluster {cluster}"),
            );
            let tagged = live
                .tags
                .keys()
                .filter_map(|key| key.strip_prefix(CLUSTER_TAG_PREFIX));
            let group = SecurityGroup {
                is_made_by_eks: made_for.is_some(),
                cluster_tags: Ok(tagged.map(ClusterName::new).collect()),
                is_for_karpenter: live.tags.contains_key(KARPENTER_TAG),
                existing_rules: live
                    .rules
                    .iter()
                    .map(|rule| (rule.clone(), InputKind::Live))
                    .collect(),
                ..SecurityGroup::empty(Provenance::live(address))
            };
            self.facts
                .network
                .security_groups
                .insert(live.id.clone(), group);
        }
    }

    pub async fn add_subnets(&mut self, vpc_id: &str) -> Result<()> {
        let read = self.record_denial(self.aws.subnets(vpc_id).await)?;
        self.subnets_denied = read.as_ref().err().cloned();
        self.facts
            .network
            .subnets
            .extend(read.into_iter().flatten());
        Ok(())
    }

    pub async fn read_interfaces(&mut self, vpc_id: &str) -> Result<()> {
        self.interfaces =
            self.record_denial(self.aws.network_interfaces("vpc-id", vpc_id).await)?;
        Ok(())
    }

    pub fn add_other_interfaces(&mut self, vpc_id: &str, clusters: &BTreeSet<&str>) {
        let is_of_a_cluster = |interface: &NetworkInterface| {
            let mut names = clusters.iter();
            interface.is_control_plane()
                || names.any(|name| interface.is_node_of(name, &self.groups))
        };
        // An interface does not say which endpoint it is part of, so endpoints are told apart by their security groups.
        let mut endpoints: BTreeMap<&BTreeSet<SecurityGroupId>, Vec<&String>> = BTreeMap::new();
        for interface in self
            .interfaces
            .iter()
            .flatten()
            .filter(|interface| !is_of_a_cluster(interface))
        {
            if interface.kind == "vpc_endpoint" {
                endpoints
                    .entry(&interface.groups)
                    .or_default()
                    .extend(&interface.subnet_id);
            } else {
                self.facts
                    .network
                    .other_interfaces
                    .insert(placement_of(interface));
            }
        }
        let not_shown = Unknown::not_in_inputs(
            "eksward read only the VPC endpoint's network interface, which does not show this setting",
        );
        for (groups, subnet_ids) in endpoints {
            let ids: Vec<&str> = groups.iter().map(|id| id.0.as_str()).collect();
            let address: String = format!("an endpoint with {}", ids.join(" and "));
            let endpoint = VpcEndpoint {
                provenance: Provenance::live(&address),
                service: Err(not_shown.clone()),
                vpc: Ok(VpcId(vpc_id.to_owned())),
                placement: Placement {
                    security_groups: Ok(groups.clone()),
                    subnets: subnets(subnet_ids),
                },
                has_private_dns: Err(not_shown.clone()),
            };
            self.facts
                .network
                .vpc_endpoints
                .insert(VpcEndpointId(address), endpoint);
        }
    }

    pub async fn add_prefix_lists(&mut self, extra: &BTreeSet<PrefixListId>) -> Result<()> {
        let used = self
            .groups
            .iter()
            .flat_map(|group| &group.rules)
            .filter_map(|rule| rule.peer.as_prefix_list());
        let ids: BTreeSet<PrefixListId> = used.chain(extra).cloned().collect();
        let read = self.record_denial(self.aws.prefix_lists(&ids).await)?;
        let mut lists: BTreeMap<PrefixListId, PrefixList> = read.into_iter().flatten().collect();
        for (id, list) in lists.iter_mut().filter(|(_, list)| !list.of_aws_service) {
            list.entries = self.record_denial(self.aws.prefix_list_entries(id).await)?;
        }
        self.facts.network.prefix_lists = lists;
        Ok(())
    }
}
