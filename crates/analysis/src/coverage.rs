//! Which layers of a cluster's surroundings the inputs hold. One that they lack changes no verdict.

use std::collections::BTreeSet;

use model::{
    Cluster, Iam, Inventory, Keys, Known, Network, NodeKind, Subnet, SubnetId, Unknown,
    UnknownReason, VpcContents,
};

use crate::layer::Layer;
use crate::paths::walk::step::{Step, StepKind};
use crate::roles::uses::{RoleUser, role_users};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Coverage {
    pub layer: Layer,
    /// Why it was not examined, for some of the cluster or all of it. None if it was.
    pub missing: Option<Unknown>,
}

impl Coverage {
    /// A sentence that says how to have the layer examined. None if it was.
    pub fn how_to_supply(&self) -> Option<String> {
        Some(match (&self.missing.as_ref()?.reason, self.layer) {
            (UnknownReason::Denied(action), _) => {
                format!("Allow {action}, so that eksward can read what is missing.")
            }
            (_, Layer::IamRoles) => {
                "Also pass the plan or state that manages the role, or add --live.".to_owned()
            }
            (_, Layer::KmsKeys) => "Also pass the plan or state that manages the key.".to_owned(),
            _ => "Also pass the plan or state that manages the VPC, or add --live.".to_owned(),
        })
    }
}

/// `steps` are those of the cluster's paths, which also pass subnets that are not its own.
pub fn coverage<'s>(
    inventory: &Inventory,
    cluster: &Cluster,
    steps: impl Iterator<Item = &'s Step>,
) -> Vec<Coverage> {
    let network: &Network = &inventory.network;
    let placements = cluster.pools().map(|pool| &pool.placement.subnets);
    let mut ids: BTreeSet<Known<&SubnetId>> = BTreeSet::new();
    for subnets in placements.chain([&cluster.subnets]) {
        match subnets {
            Ok(subnets) => ids.extend(subnets.iter().map(Ok)),
            Err(unknown) => _ = ids.insert(Err(unknown.clone())),
        }
    }
    let subnets: Vec<Known<&Subnet>> = ids.into_iter().map(|id| network.subnet(id?)).collect();
    let of_subnets = |unknown_of: &dyn Fn(&Subnet) -> Option<Unknown>| -> Vec<Unknown> {
        let each = subnets
            .iter()
            .map(|subnet| subnet.clone().map_or_else(Some, unknown_of));
        each.flatten().collect()
    };
    let vpc = network.vpc(&cluster.vpc);
    let contents: Known<()> = vpc.clone().and_then(|vpc| match &vpc.contents {
        VpcContents::NotShown(unknown) => Err(unknown.clone()),
        VpcContents::Declared | VpcContents::Read => Ok(()),
    });
    let dns: Known<bool> = vpc.and_then(|vpc| vpc.has_dns_support.clone());
    let mut unknowns: [(Layer, Vec<Unknown>); 8] = [
        (Layer::SecurityGroups, Vec::new()),
        (Layer::Subnets, of_subnets(&|_| None)),
        (
            Layer::Routes,
            of_subnets(&|subnet| network.route_table_of(subnet).err()),
        ),
        (
            Layer::NetworkAcls,
            of_subnets(&|subnet| network.network_acl_of(subnet).err()),
        ),
        (Layer::VpcEndpoints, contents.err().into_iter().collect()),
        (Layer::VpcDns, dns.err().into_iter().collect()),
        (Layer::IamRoles, unknown_roles(&inventory.iam, cluster)),
        (Layer::KmsKeys, unknown_keys(&inventory.keys, cluster)),
    ];
    for step in steps {
        if let StepKind::NotExamined(layer @ (Layer::Routes | Layer::NetworkAcls), unknown) =
            &step.kind
        {
            let of_layer = unknowns
                .iter_mut()
                .filter(|(own, found)| own == layer && found.is_empty());
            of_layer.for_each(|(_, found)| found.push(unknown.clone()));
        }
    }
    let of_layer = |(layer, unknowns): (Layer, Vec<Unknown>)| Coverage {
        layer,
        missing: (unknowns.into_iter())
            .find(|unknown| !layer.is_examined_despite(network, unknown)),
    };
    unknowns.map(of_layer).into()
}

fn unknown_roles(iam: &Iam, cluster: &Cluster) -> Vec<Unknown> {
    let mut users: Vec<RoleUser<'_>> = role_users(cluster);
    if users.is_empty() {
        return vec![Unknown::not_in_inputs(
            "no plan or state mentions the cluster",
        )];
    }
    // They belong to nodes that are listed too.
    users.retain(|user| !matches!(user, RoleUser::Nodes(pool) if pool.kind == NodeKind::Pods));
    let mut unknowns: Vec<Unknown> = Vec::new();
    for user in users {
        match user.role(iam) {
            Ok(role) => {
                unknowns.extend(role.trust.clone().err());
                unknowns.extend(role.policies.unknown.iter().cloned());
                unknowns.extend(role.managed_policies().filter_map(|id| iam.why_unread(id)));
            }
            Err(unknown) => unknowns.push(unknown),
        }
    }
    unknowns
}

fn unknown_keys(keys: &Keys, cluster: &Cluster) -> Vec<Unknown> {
    let templates = cluster
        .pools()
        .filter_map(|pool| pool.settings.template.value().ok()?);
    let of_disks = templates.flat_map(|template| &template.disk_keys);
    let ids = (of_disks.map(|key| key.as_ref().map(Option::as_ref).map_err(Clone::clone)))
        .chain([cluster.secrets_key.value()]);
    let why_missing = |id: Known<Option<&model::KeyId>>| match id {
        Ok(Some(id)) if id.is_managed_by_aws() || keys.keys.contains_key(keys.resolve(id)) => None,
        Ok(Some(_)) => Some(Unknown::not_in_inputs("eksward cannot see one of the keys")),
        other => other.err(),
    };
    ids.filter_map(why_missing).collect()
}
