//! Puts access entries and their policy associations into one set for each cluster.

use std::collections::BTreeMap;

use super::Move;
use crate::state::entries::{ASSOCIATION, ENTRY, OTHER_STATES, declared_entry, is_association_of};
use crate::state::{Instance, key_text};
use crate::writing::{ACCESS_SET, Arguments, NamedEntry, access_set, free_set_name};

impl<'a> Move<'a> {
    pub(super) fn move_access(&mut self) {
        let mut taken: Vec<&Instance> = Vec::new();
        let mut by_cluster: BTreeMap<&str, Vec<NamedEntry>> = BTreeMap::new();
        for (block, instances) in self.by_block(self.module.of_type(ENTRY)) {
            let read = |own: &&'a Instance| {
                (own.at("cluster_name").as_str()).zip(declared_entry(self.module, own))
            };
            let Some(entries) = instances.iter().map(read).collect::<Option<Vec<_>>>() else {
                self.note_sensitive(&block);
                continue;
            };
            for (cluster, entry) in entries {
                by_cluster.entry(cluster).or_default().push(entry);
            }
            taken.extend(instances);
            self.configuration.forget(block);
        }
        for (block, associations) in self.by_block(self.module.of_type(ASSOCIATION)) {
            let is_taken =
                |own: &&Instance| taken.iter().any(|entry| is_association_of(own, entry));
            if associations.iter().all(is_taken) {
                self.configuration.forget(block);
            } else {
                self.notes.left_out.push(format!(
                    "{block} stays with hashicorp/aws, because it has a policy for an access entry that does not move."
                ));
            }
        }
        if !by_cluster.is_empty() {
            self.notes.steps.push(OTHER_STATES.to_owned());
            self.has_sets = true;
        }
        for (cluster, entries) in by_cluster {
            let set_name: Option<String> =
                free_set_name(self.module.set_names(ACCESS_SET, cluster));
            let mut arguments: Arguments = access_set(cluster, set_name.as_deref(), &entries);
            if let Some(address) = self.address_of_cluster(cluster) {
                arguments = arguments.replace("cluster_name", &format!("{address}.id"));
            }
            let address: String = self.configuration.new_address(ACCESS_SET, cluster);
            self.configuration.resource(&address, arguments);
        }
    }

    /// Its address after the move, if this module declares it.
    fn address_of_cluster(&self, name: &str) -> Option<String> {
        let cluster: &Instance = (["aws_eks_cluster", "eksward_cluster"].iter())
            .flat_map(|type_name| self.module.of_type(type_name))
            .find(|cluster| cluster.at("name").as_str() == Some(name))?;
        let key: String = key_text(&cluster.key);
        Some(format!("eksward_cluster.{}{key}", cluster.name))
    }
}
