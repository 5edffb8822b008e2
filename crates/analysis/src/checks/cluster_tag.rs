//! `cluster-tag`: of several security groups on a node, exactly one must have the cluster's tag.

use std::collections::{BTreeMap, BTreeSet};

use model::{CLUSTER_TAG_PREFIX, ClusterName, Known, Network, SecurityGroup, SecurityGroupId};

use super::closed_paths::report_unjudged_nodes;
use super::context::{ClusterContext, Context};
use super::findings::{Check, Findings};
use crate::finding::evidence::Evidence;
use crate::finding::fix::{Edit, Fix};
use crate::finding::id::{FindingId, Severity};
use crate::finding::names::GroupName;
use crate::paths::node_set::NodeSet;
use crate::paths::required::pool_labels;
use crate::words::NAMES_IN_A_SENTENCE;

pub const CHECK: Check = Check {
    id: FindingId {
        name: "cluster-tag",
        highest_severity: Severity::Error,
        meaning: "A node has several security groups, and not exactly one has the cluster's tag.",
    },
    run,
};

const QUESTION: &str = "exactly one of the nodes' security groups has the cluster's tag";

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Tagging<'a> {
    /// With the security groups that have the tag.
    Several(Vec<&'a SecurityGroupId>),
    /// With the security groups that lack it.
    None(Vec<&'a SecurityGroupId>),
    Undetermined(Vec<Evidence>),
}

fn run(context: &Context<'_>, findings: &mut Findings) {
    for cluster in &context.clusters {
        let mut by_tagging: BTreeMap<Tagging<'_>, Vec<&NodeSet<'_>>> = BTreeMap::new();
        for nodes in cluster.ec2_node_sets() {
            if let Some(tagging) = wrong_tagging(cluster, nodes) {
                by_tagging.entry(tagging).or_default().push(nodes);
            }
        }
        for (tagging, sets) in by_tagging {
            report(cluster, tagging, sets, findings);
        }
    }
    report_unjudged_nodes(context, findings, QUESTION);
}

/// Returns None if the tags are right.
fn wrong_tagging<'a>(context: &ClusterContext<'_>, nodes: &'a NodeSet<'_>) -> Option<Tagging<'a>> {
    let undetermined = |evidence: Evidence| Some(Tagging::Undetermined(vec![evidence]));
    let (groups, name): (&BTreeSet<SecurityGroupId>, &ClusterName) =
        match (&nodes.endpoint.security_groups, &context.cluster.name) {
            (Ok(groups), _) if groups.len() <= 1 => return None,
            (Err(unknown), _) => {
                return undetermined(Evidence::UnknownGroups {
                    of: "the nodes".to_owned(),
                    unknown: unknown.clone(),
                });
            }
            (_, Err(unknown)) => {
                return undetermined(Evidence::UnknownSetting {
                    name: "name",
                    unknown: unknown.clone(),
                });
            }
            (Ok(groups), Ok(name)) => (groups, name),
        };
    let (mut tagged, mut lacking) = (Vec::new(), Vec::new());
    for id in groups {
        match has_tag(context.network, id, name) {
            Ok(true) => tagged.push(id),
            Ok(false) => {}
            Err(unknown) => lacking.push(Evidence::UnknownTags {
                group: GroupName::of(context.network, id),
                unknown,
            }),
        }
    }
    match tagged.len() {
        2.. => Some(Tagging::Several(tagged)),
        _ if !lacking.is_empty() => Some(Tagging::Undetermined(lacking)),
        0 => Some(Tagging::None(groups.iter().collect())),
        1 => None,
    }
}

fn has_tag(network: &Network, id: &SecurityGroupId, name: &ClusterName) -> Known<bool> {
    let group: &SecurityGroup = network
        .security_groups
        .get(id)
        .ok_or_else(SecurityGroup::only_named)?;
    group
        .cluster_tags
        .as_ref()
        .map(|names| names.contains(name))
        .map_err(Clone::clone)
}

fn report(
    context: &ClusterContext<'_>,
    tagging: Tagging<'_>,
    sets: Vec<&NodeSet<'_>>,
    findings: &mut Findings,
) {
    let nodes: String = pool_labels(&sets, NAMES_IN_A_SENTENCE);
    let subject = context.subject_of_nodes(sets);
    let tag: String = format!(
        "{CLUSTER_TAG_PREFIX}{}",
        context.cluster.printable_name().unwrap_or("NAME")
    );
    let evidence = |groups: &[&SecurityGroupId], is_present: bool| -> Vec<Evidence> {
        let names = groups.iter().map(|id| GroupName::of(context.network, id));
        names
            .map(|group| Evidence::ClusterTag { group, is_present })
            .collect()
    };
    match tagging {
        Tagging::Several(groups) => {
            let message = format!(
                "{} security groups of {nodes} have the tag {tag}. Load balancer controllers need exactly one, so they do not work with those nodes.",
                groups.len()
            );
            let advice = "Attach only one of these security groups, or remove the tag from your own. If you remove the tag from the cluster security group, EKS puts it back.";
            findings
                .add(subject, message, Fix::advice(advice))
                .because(evidence(&groups, true));
        }
        Tagging::None(groups) => {
            let message = format!(
                "None of the security groups of {nodes} has the tag {tag}, so load balancer controllers cannot tell which security group to use."
            );
            const ADVICE: &str = "Tag one of the security groups.";
            let mut resources = groups
                .iter()
                .filter_map(|id| context.network.security_groups.get(id));
            let own = resources.find(|group| !group.is_made_by_eks);
            let fix: Fix = match own.filter(|_| context.cluster.printable_name().is_some()) {
                Some(group) => Fix::edit(
                    ADVICE,
                    Edit::AddTag {
                        resource: group.provenance.address.clone(),
                        key: tag,
                        value: "owned",
                    },
                ),
                None => Fix::advice(ADVICE),
            };
            findings
                .add(subject, message, fix)
                .because(evidence(&groups, false))
                .only_warns_if(true);
        }
        Tagging::Undetermined(lacking) => findings.add_undetermined(subject, QUESTION, lacking),
    }
}
