//! Refuses a change of a cluster's `vpc_config` that would close a path which the cluster needs.

use std::collections::BTreeSet;

use analysis::{
    BrokenPath, Certainty, PathPurpose, api_admits_only_the_cluster, broken_paths,
    control_plane_egress,
};
use aws::Aws;
use model::{
    Cluster, Family, Inventory, Known, PublicEndpoint, SecurityGroupId, SubnetId, Unknown, Verdict,
    is_covered, parse_cidr,
};
use tfplugin::{Diagnostic, Diagnostics, Value};

use super::schema::{
    AWS_MANAGED, EGRESS_MODE, PRIVATE_ACCESS, PUBLIC_ACCESS, PUBLIC_RANGES, SECURITY_GROUPS,
    SUBNETS,
};
use super::updates::{GUARDED, Setting};
use crate::attributes::text;
use crate::lifecycle::Result;
use crate::sets::bullets;

const CONTROL_PLANE_EGRESS: &str = "the control plane to OIDC providers and to webhooks outside the cluster (tcp 443; with customer-routed egress, the control plane's security groups must allow this traffic)";

/// The updates of a cluster that are still to be sent.
pub struct Change<'a> {
    /// The cluster's attributes as they are now.
    pub present: &'a Value,
    pub planned: &'a Value,
    pub settings: Vec<Setting>,
}

/// What a change does to the cluster's paths, in lines for a message.
#[derive(Debug, Default)]
struct Harm {
    closed: BTreeSet<String>,
    /// Paths that are open now, and will depend on a public address that eksward cannot find out.
    unverifiable: BTreeSet<String>,
    undetermined: BTreeSet<String>,
    needed_by_future_nodes: BTreeSet<String>,
    moves_nodes_to_public_endpoint: bool,
    shuts_out_clients: bool,
}

/// Runs at plan, and again before each update that can close a path.
pub async fn check(aws: &Aws, change: &Change<'_>, diagnostics: &mut Diagnostics) -> Result<()> {
    if !change.settings.iter().any(|it| GUARDED.contains(it)) {
        return Ok(());
    }
    let name: &str = change.name();
    let allow_disruption: &Value = change.planned.get("allow_disruption");
    if allow_disruption.is_true() || allow_disruption.is_unknown() {
        tracing::info!(
            cluster = name,
            "the cluster's guard does not check the change, because allow_disruption is true or not known yet"
        );
        return Ok(());
    }
    let vpc_id: &str = text(change.present, "vpc_config.vpc_id");
    let before: Inventory = match aws.cluster_inventory(vpc_id, name).await {
        Err(error) if error.is_denied() => {
            warn_of_denied_reads(name, [error], diagnostics);
            return Ok(());
        }
        inventory => inventory?,
    };
    if !before.denied_reads.is_empty() {
        warn_of_denied_reads(name, &before.denied_reads, diagnostics);
    }
    report(name, &change.harm(&before), diagnostics)
}

impl Change<'_> {
    fn name(&self) -> &str {
        text(self.present, "name")
    }

    fn sends(&self, setting: Setting) -> bool {
        self.settings.contains(&setting)
    }

    /// Only the end of the change is judged. The updates are so ordered that a path which is open
    /// at both ends is open in between.
    fn harm(&self, before: &Inventory) -> Harm {
        let mut harm = Harm::default();
        let Some((id, present)) = before.find_cluster(self.name()) else {
            return harm;
        };
        let changed: Cluster = self.applied_to(present);
        let mut after: Inventory = before.clone();
        after.clusters.insert(id.clone(), changed.clone());

        // A security group that is not known yet may keep open what the known ones do not.
        let may_gain_a_group: bool = !self.planned.at(SECURITY_GROUPS).is_wholly_known();
        let mut closed: BTreeSet<String> = BTreeSet::new();
        for path in broken_paths(before, &after) {
            let lines: &mut BTreeSet<String> = match path.certainty {
                Certainty::Certain => &mut closed,
                Certainty::NoNodesYet => &mut harm.needed_by_future_nodes,
                Certainty::Possible if rests_on_public_ranges(&path, present, &changed) => {
                    &mut harm.unverifiable
                }
                Certainty::Possible => &mut harm.undetermined,
            };
            lines.insert(path.description);
        }
        if self.closes_control_plane_egress(before, present, &changed) {
            closed.insert(CONTROL_PLANE_EGRESS.to_owned());
        }
        if may_gain_a_group {
            harm.undetermined.extend(closed);
        } else {
            harm.closed = closed;
            harm.shuts_out_clients = api_admits_only_the_cluster(&before.network, &changed)
                && !api_admits_only_the_cluster(&before.network, present);
        }
        harm.moves_nodes_to_public_endpoint = present.pools().next().is_some()
            && present.has_private_endpoint == Ok(true)
            && changed.has_private_endpoint == Ok(false);
        harm
    }

    fn applied_to(&self, present: &Cluster) -> Cluster {
        let mut cluster: Cluster = present.clone();
        if self.sends(Setting::Network) {
            let groups = self.planned.at(SECURITY_GROUPS).as_items();
            let known_groups = groups.into_iter().flatten().filter_map(Value::to_text);
            cluster.additional_security_groups = Ok(known_groups.map(SecurityGroupId).collect());
            cluster.subnets = self
                .strings(SUBNETS)
                .map(|ids| ids.into_iter().map(SubnetId).collect());
        }
        if self.sends(Setting::Endpoints) {
            cluster.has_private_endpoint = self.flag(PRIVATE_ACCESS);
            cluster.public_endpoint = self.flag(PUBLIC_ACCESS).map(|is_on| {
                if is_on {
                    self.public_ranges()
                } else {
                    PublicEndpoint::Off
                }
            });
        }
        cluster
    }

    fn public_ranges(&self) -> PublicEndpoint {
        let range =
            |text: &String| parse_cidr(text).map_err(|invalid| Unknown::unreadable(invalid.0));
        PublicEndpoint::From(self.strings(PUBLIC_RANGES).and_then(|listed| {
            if listed.is_empty() {
                Err(Unknown::not_in_inputs("EKS chooses the ranges"))
            } else {
                listed.iter().map(range).collect()
            }
        }))
    }

    fn flag(&self, path: &str) -> Known<bool> {
        self.planned.at(path).as_bool().ok_or_else(not_known_yet)
    }

    fn strings(&self, path: &str) -> Known<Vec<String>> {
        self.planned.at(path).to_strings().ok_or_else(not_known_yet)
    }

    /// While AWS manages the control plane's egress, no security group has a part in it.
    fn closes_control_plane_egress(
        &self,
        before: &Inventory,
        present: &Cluster,
        changed: &Cluster,
    ) -> bool {
        let is_closed = |attributes: &Value, cluster: &Cluster| {
            let mode: Option<&str> = attributes.at(EGRESS_MODE).as_str();
            mode.is_some_and(|mode| mode != AWS_MANAGED)
                && control_plane_egress(&before.network, cluster) == Verdict::Blocked
        };
        let with_final_mode: &Value = if self.sends(Setting::EgressMode) {
            self.planned
        } else {
            self.present
        };
        is_closed(with_final_mode, changed) && !is_closed(self.present, present)
    }
}

fn not_known_yet() -> Unknown {
    Unknown::not_in_inputs("it is known only after apply")
}

/// Whether the nodes lose the private endpoint, or a public one that is open to all, and are left
/// with a public endpoint that admits only some addresses.
fn rests_on_public_ranges(path: &BrokenPath, present: &Cluster, changed: &Cluster) -> bool {
    let has_only_listed_ranges = |cluster: &Cluster| {
        cluster.has_private_endpoint == Ok(false)
            && matches!(&cluster.public_endpoint, Ok(PublicEndpoint::From(Ok(ranges)))
                if !is_covered(&Family::V4.every_address(), ranges))
    };
    path.purpose == PathPurpose::NodesToApi
        && has_only_listed_ranges(changed)
        && !has_only_listed_ranges(present)
}

fn report(name: &str, harm: &Harm, diagnostics: &mut Diagnostics) -> Result<()> {
    if let Some(refusal) = refusal(name, harm) {
        tracing::info!(
            cluster = name,
            closed = harm.closed.len(),
            unverifiable = harm.unverifiable.len(),
            "the cluster's guard refuses the change"
        );
        return Err(refusal.at("vpc_config").into());
    }
    tracing::info!(
        cluster = name,
        undetermined = harm.undetermined.len(),
        needed_by_future_nodes = harm.needed_by_future_nodes.len(),
        "the cluster's guard allows the change"
    );
    let mut warn = |summary: &str, detail: String| {
        let summary = format!("This change to cluster {name:?} {summary}");
        diagnostics.push(Diagnostic::warning(summary, detail).at("vpc_config"));
    };
    if !harm.undetermined.is_empty() {
        let detail = format!(
            "eksward cannot tell whether these network paths stay open:{}\n\neksward checks again before each update, when more values may be known.",
            bullets(&harm.undetermined)
        );
        warn("may close a network path that the cluster needs", detail);
    }
    if !harm.needed_by_future_nodes.is_empty() {
        let detail = format!(
            "The cluster has no nodes yet. Future nodes that have only the cluster security group will not have these network paths:{}",
            bullets(&harm.needed_by_future_nodes)
        );
        warn("closes a network path that nodes will need", detail);
    }
    if harm.moves_nodes_to_public_endpoint {
        let detail = "Without the private endpoint, nodes need a route to the internet, such as through a NAT gateway. eksward does not check routes for this change.";
        warn("moves its nodes to the public endpoint", detail.to_owned());
    }
    if harm.shuts_out_clients {
        let detail = "The public endpoint is off, and the private endpoint will accept traffic \
                      only from the cluster itself. kubectl, Helm and CI will not be able to \
                      reach the Kubernetes API. Add an ingress rule for TCP 443 from those \
                      clients to one of the control plane's security groups, unless this plan \
                      already adds such a rule.";
        warn(
            "blocks API access from outside the cluster",
            detail.to_owned(),
        );
    }
    Ok(())
}

fn refusal(name: &str, harm: &Harm) -> Option<Diagnostic> {
    if !harm.closed.is_empty() {
        let detail = format!(
            "With the current security group rules, the new vpc_config would close these network \
             paths:{}\n\n\
             Keep the current vpc_config, or allow this traffic another way. If another resource \
             will allow the traffic, apply that resource first and change the cluster in a second \
             apply. To close the paths anyway, set allow_disruption = true.",
            bullets(&harm.closed)
        );
        let summary = format!("This change to cluster {name:?} would break the cluster");
        return Some(Diagnostic::error(summary, detail));
    }
    if !harm.unverifiable.is_empty() {
        let detail = format!(
            "These network paths stay open only if public_access_cidrs includes the nodes' public \
             or NAT addresses:{}\n\n\
             eksward cannot look up those addresses. Set endpoint_private_access = true. If you \
             know that public_access_cidrs includes the addresses, set allow_disruption = true.",
            bullets(&harm.unverifiable)
        );
        let summary = format!(
            "Cannot confirm that the nodes of cluster {name:?} will still reach the Kubernetes API"
        );
        return Some(Diagnostic::error(summary, detail));
    }
    None
}

fn warn_of_denied_reads(
    name: &str,
    denials: impl IntoIterator<Item = impl std::fmt::Display>,
    diagnostics: &mut Diagnostics,
) {
    tracing::info!(
        cluster = name,
        "the cluster's guard cannot check every network path, because AWS denied a read"
    );
    let detail = format!(
        "eksward cannot tell whether the new vpc_config closes a network path that the cluster needs, because:{}",
        bullets(denials)
    );
    let summary = format!("Cannot fully check the change to cluster {name:?}");
    diagnostics.push(Diagnostic::warning(summary, detail).at("vpc_config"));
}
