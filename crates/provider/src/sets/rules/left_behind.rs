//! Chooses the rules that a destroyed set leaves in force, and says why.

use std::collections::BTreeSet;

use analysis::{could_carry_a_required_path, rules_to_leave};
use aws::GroupState;
use model::{Inventory, LiveRule, Rule, SecurityGroupId};
use tfplugin::{Diagnostic, Diagnostics};

use crate::sets::words::bullets;

enum Reason {
    NodesNeedThem,
    /// The cluster has no nodes, which is how every destroy of a whole cluster goes.
    NodesWouldNeedThem,
    /// With the reads that were denied.
    Undetermined(Vec<String>),
}

pub struct LeftBehind {
    pub rules: Vec<LiveRule>,
    reason: Reason,
}

impl LeftBehind {
    /// Splits the set's rules into those that stay and those that are revoked.
    pub fn split(
        inventory: &Inventory,
        state: &GroupState,
        owned: Vec<LiveRule>,
    ) -> (Self, Vec<LiveRule>) {
        let mut needed: BTreeSet<Rule> = owned.iter().map(|live| live.rule.clone()).collect();
        let mut groups = state.details.iter();
        let is_near_a_cluster: bool = !inventory.clusters.is_empty()
            || groups.any(|group| group.cluster_names().next().is_some());
        let reason: Reason = if is_near_a_cluster && !inventory.denied_reads.is_empty() {
            needed.retain(could_carry_a_required_path);
            Reason::Undetermined(
                inventory
                    .denied_reads
                    .iter()
                    .map(ToString::to_string)
                    .collect(),
            )
        } else {
            let mut with_nodes: Inventory = inventory.clone();
            with_nodes
                .clusters
                .retain(|_, cluster| cluster.pools().next().is_some());
            let are_in_use: bool =
                !rules_to_leave(&with_nodes, &state.facts.id, &needed).is_empty();
            needed = rules_to_leave(inventory, &state.facts.id, &needed);
            if are_in_use {
                Reason::NodesNeedThem
            } else {
                Reason::NodesWouldNeedThem
            }
        };
        let (rules, revoked) = owned
            .into_iter()
            .partition(|live| needed.contains(&live.rule));
        (Self { rules, reason }, revoked)
    }

    pub fn report(&self, group: &SecurityGroupId, diagnostics: &mut Diagnostics) {
        let rules: String = bullets(&self.rules);
        tracing::info!("a cluster needs these rules of {group}, so they were not revoked:{rules}");
        let reason: String = match &self.reason {
            Reason::NodesWouldNeedThem => return,
            Reason::NodesNeedThem => "A cluster still needs these rules".to_owned(),
            Reason::Undetermined(denied) => {
                format!(
                    "A cluster may still need these rules ({})",
                    denied.join("; ")
                )
            }
        };
        diagnostics.push(Diagnostic::warning(
            format!("Rules were left on {group}"),
            format!("{reason}, so eksward did not revoke them:{rules}\n\nEC2 deletes the rules when their security group is deleted."),
        ));
    }
}
