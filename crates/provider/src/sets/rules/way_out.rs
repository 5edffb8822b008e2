//! Keeps the nodes' egress to the internet until what replaces it is there.
//!
//! A rule names the security group of VPC endpoints, not the endpoints, so Terraform sees no reason
//! to create them first. This runs only at apply, since at plan they may still be to come.

use std::collections::BTreeSet;
use std::time::Duration;

use aws::{Aws, Deadline, GroupState, VpcEndpointState};
use model::{
    Direction, Inventory, LiveRule, Peer, Protocol, Rule, RuleSet, SecurityGroupId, is_private,
};
use tfplugin::{Diagnostic, Diagnostics};

use crate::lifecycle::Result;
use crate::sets::bullets;

const HTTPS: u16 = 443;
/// As long as hashicorp/aws waits for an endpoint that it creates.
const ENDPOINT_CREATION: Duration = Duration::from_secs(600);

pub async fn await_replacement(
    aws: &Aws,
    vpc_id: &str,
    before: &Inventory,
    (state, set, removed): (&GroupState, &RuleSet, &[LiveRule]),
    diagnostics: &mut Diagnostics,
) -> Result<()> {
    let group: &SecurityGroupId = &state.facts.id;
    if !removed.iter().any(|live| leads_to_internet(&live.rule)) {
        return Ok(());
    }
    let kept = state.rules.iter().filter(|live| !removed.contains(live));
    let rules = kept.map(|live| &live.rule).chain(set.rules.keys());
    let Some(without_members) = ways_out(&before.with_rules(group, rules.cloned(), &[]), group)
    else {
        return Ok(());
    };

    let poll = || async {
        let endpoints: Vec<VpcEndpointState> = aws.vpc_endpoints(vpc_id).await?;
        let is_settled: bool = !endpoints.iter().any(VpcEndpointState::is_pending);
        Ok(is_settled.then_some(endpoints))
    };
    let what = format!("the endpoints of {vpc_id} to be available");
    let endpoints = match aws
        .wait_for(&what, Deadline::after(ENDPOINT_CREATION), poll)
        .await
    {
        Err(error) if error.is_denied() => {
            let summary = format!(
                "Cannot tell whether the VPC endpoints that the nodes in {group} need are ready"
            );
            diagnostics.push(Diagnostic::warning(summary, error.to_string()).at("rules"));
            return Ok(());
        }
        endpoints => endpoints?,
    };
    let has_endpoint = |id: &SecurityGroupId| {
        let mut available = endpoints.iter().filter(|it| it.is_available());
        available.any(|endpoint| endpoint.groups.contains(id))
    };
    let empty: String = bullets(without_members.iter().filter(|id| !has_endpoint(id)));
    tracing::info!(
        is_refused = !empty.is_empty(),
        "the guard looked for what replaces the egress of {group} to the internet"
    );
    if empty.is_empty() {
        return Ok(());
    }
    let detail = format!(
        "After this change, the nodes' HTTPS egress would lead to security groups that nothing \
         uses yet:{empty}\n\n\
         eksward kept the nodes' egress to the internet. Apply again once the VPC endpoints or \
         proxies exist. To do both in one apply, make this rule set depend on the endpoints or \
         proxies. In the module, list them in egress_depends_on. To remove internet egress \
         anyway, set allow_disruption = true."
    );
    let summary =
        format!("This change to {group} would leave running nodes without working HTTPS egress");
    Err(Diagnostic::error(summary, detail).at("rules").into())
}

/// Whether a set that has been applied leaves no egress to the internet. If such a rule is there now,
/// an upgrade has brought it back, and the nodes have already done without it.
pub fn keeps_internet_closed(applied: &RuleSet) -> bool {
    applied.exclusive.contains(&Direction::Egress) && !applied.rules.keys().any(leads_to_internet)
}

fn is_https_egress(rule: &Rule) -> bool {
    rule.direction == Direction::Egress && rule.traffic.covers(Protocol::Tcp, HTTPS)
}

fn leads_to_internet(rule: &Rule) -> bool {
    is_https_egress(rule) && matches!(&rule.peer, Peer::Cidr(range) if !is_private(range))
}

/// Returns `None` if all nodes that carry `group` still reach the internet. Otherwise it returns the
/// VPC's security groups that their HTTPS egress names, and that no interface is known to carry
/// except an endpoint's, which has one before it works.
fn ways_out(after: &Inventory, group: &SecurityGroupId) -> Option<BTreeSet<SecurityGroupId>> {
    let network = &after.network;
    let has_member = |id: &SecurityGroupId| {
        after.clusters.values().any(|cluster| cluster.carries(id))
            || network.other_interfaces.iter().any(|it| it.carries(id))
    };
    // With a denied read, a security group may have members that were not seen.
    let is_empty = |id: &&SecurityGroupId| {
        after.denied_reads.is_empty() && network.security_groups.contains_key(id) && !has_member(id)
    };
    let mut without_members: Option<BTreeSet<SecurityGroupId>> = None;
    let pools = after.clusters.values().flat_map(|cluster| cluster.pools());
    for pool in pools.filter(|pool| pool.placement.carries(group)) {
        let carried = pool.placement.security_groups.iter().flatten();
        let egress: Vec<&Rule> = carried
            .filter_map(|id| network.security_groups.get(id))
            .flat_map(|carried| &carried.rules.known)
            .filter(|rule| is_https_egress(rule))
            .collect();
        if !egress.iter().any(|rule| leads_to_internet(rule)) {
            let named = egress.iter().filter_map(|rule| rule.peer.as_group());
            without_members
                .get_or_insert_default()
                .extend(named.filter(is_empty).cloned());
        }
    }
    without_members
}
