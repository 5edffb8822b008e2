//! Sorts the paths that are not open by how certain their failure is, and reports each kind.

use model::{Manager, NodeKind, NodePool, Verdict};

use super::cause_report::{description, subject};
use super::context::{ClusterContext, Context, JudgedPath};
use super::findings::Findings;
use super::path_causes::{Cause, causes, removed_rules};
use super::rescues::{goes_through_proxy, rescues_of};
use crate::finding::evidence::Evidence;
use crate::finding::subject::Subject;
use crate::paths::explanation::explain_verdict;
use crate::paths::walk::step::{Obstacle, Step};

/// The paths of one purpose that are not open.
pub struct ClosedPaths<'c, 'a> {
    pub blocked: Vec<Cause<'c, 'a>>,
    /// The plan removes the only rule that was known to allow these. They are undetermined too.
    pub weakened: Vec<Cause<'c, 'a>>,
    /// Something stands in their way, but perhaps not in that of every packet. They are undetermined too.
    pub at_risk: Vec<Cause<'c, 'a>>,
    pub undetermined: Vec<&'c JudgedPath<'a>>,
}

impl<'c, 'a> ClosedPaths<'c, 'a> {
    pub fn among(
        context: &ClusterContext<'a>,
        paths: impl IntoIterator<Item = &'c JudgedPath<'a>>,
    ) -> Self {
        let (blocked, undetermined): (Vec<&JudgedPath<'a>>, Vec<&JudgedPath<'a>>) = paths
            .into_iter()
            .filter(|judged| judged.verdict() != Verdict::Allowed)
            .filter(|judged| !is_fault_of_layout(judged) || !are_ends_open(judged))
            .filter(|judged| !is_open_question_of_others(context, judged))
            .partition(|judged| {
                judged.verdict() == Verdict::Blocked
                    && !goes_through_proxy(context, judged)
                    && !is_fault_of_layout(judged)
            });
        let mut at_risk: Vec<&JudgedPath<'a>> = undetermined.clone();
        at_risk.retain(|judged| is_at_risk(context, judged));
        let mut weakened: Vec<&JudgedPath<'a>> = undetermined.clone();
        weakened.retain(|judged| !removed_rules(context, judged).is_empty());
        Self {
            blocked: causes(context, &blocked),
            weakened: causes(context, &weakened),
            at_risk: causes(context, &at_risk),
            undetermined,
        }
    }

    /// Reports all of them. `harm` is a sentence that says what follows from a blocked path.
    pub fn report(&self, context: &ClusterContext<'a>, findings: &mut Findings, harm: &str) {
        for cause in &self.blocked {
            cause.report_blocked(context, findings, harm);
        }
        self.report_uncertain(context, findings);
    }

    /// Reports all but the blocked ones.
    pub fn report_uncertain(&self, context: &ClusterContext<'a>, findings: &mut Findings) {
        for cause in &self.weakened {
            cause.report_weakened(context, findings).only_warns_if(true);
        }
        self.report_undetermined(context, findings);
    }

    pub fn report_undetermined(&self, context: &ClusterContext<'a>, findings: &mut Findings) {
        for cause in &self.at_risk {
            let message: String = match cause.obstacle {
                Some(Obstacle::Acl) => format!(
                    "A network ACL may drop some packets of {}.",
                    cause.describe(context)
                ),
                _ => format!(
                    "The plan removes the only known route for {}.",
                    cause.describe(context)
                ),
            };
            cause.report(context, findings, message).only_warns_if(true);
        }
        if self.undetermined.is_empty() {
            return;
        }
        let lacking = self.undetermined.iter().flat_map(|judged| {
            let rescues = rescues_of(context, judged)
                .into_iter()
                .flatten()
                .map(Evidence::MayBeRescued);
            explain_verdict(context.network, &judged.judgement, judged.path.end_names())
                .into_iter()
                .chain(rescues)
        });
        let question: String = format!(
            "the network allows {}",
            description(context, &self.undetermined)
        );
        findings.add_undetermined(subject(context, &self.undetermined), question, lacking);
    }
}

/// Reports the nodes whose paths could not be judged at all. `question` is about "all nodes".
pub fn report_unjudged_nodes(context: &Context<'_>, findings: &mut Findings, question: &str) {
    report_unplaced_nodes(context, findings, question);
    for cluster in &context.clusters {
        let reasons = cluster
            .cluster
            .node_pools
            .unknown
            .iter()
            .chain(&context.after.denied_reads);
        let lacking: Vec<Evidence> = reasons.cloned().map(Evidence::Unknown).collect();
        if !lacking.is_empty() {
            findings.add_undetermined(cluster.subject(), question, lacking);
        }
    }
}

/// Reports the node pools whose cluster is not known.
pub fn report_unplaced_nodes(context: &Context<'_>, findings: &mut Findings, question: &str) {
    for (pool, unknown) in &context.after.pools_without_cluster {
        findings.add_undetermined(
            Subject::of(&pool.provenance),
            question,
            [Evidence::UnknownCluster(unknown.clone())],
        );
    }
}

/// Nobody asked about a cluster that no source mentions, so a path of it that is undetermined with
/// or without the plan is left to the table of paths.
fn is_open_question_of_others(context: &ClusterContext<'_>, judged: &JudgedPath<'_>) -> bool {
    context.cluster.manager == Manager::Unmentioned
        && (judged.verdict() == Verdict::Undetermined || goes_through_proxy(context, judged))
        && context
            .before_the_plan(judged)
            .is_none_or(|was| was.verdict() == judged.verdict())
}

/// `subnet-layout` reports these, since EKS itself refuses them in a public subnet.
fn is_fault_of_layout(judged: &JudgedPath<'_>) -> bool {
    let is_refused = |pool: &&NodePool| {
        (pool.is_fargate() && pool.is_new)
            || (pool.kind == NodeKind::ManagedNodeGroup
                && pool.launch.asks_for_public_address == Ok(None))
    };
    judged.verdict() == Verdict::Blocked
        && judged.judgement.obstacle() == Some(Obstacle::NoPublicAddress)
        && judged.judgement.deciding_hops().next().is_none()
        && judged.judgement.walk.nat_addresses.is_none()
        && judged.path.nodes.pools.iter().all(is_refused)
}

fn are_ends_open(judged: &JudgedPath<'_>) -> bool {
    judged
        .judgement
        .hops
        .iter()
        .all(|hop| hop.verdict == Verdict::Allowed)
}

fn is_at_risk(context: &ClusterContext<'_>, judged: &JudgedPath<'_>) -> bool {
    judged
        .judgement
        .deciding_steps()
        .any(Step::shuts_some_ports)
        || (judged.judgement.obstacle().is_some() && context.was_allowed(judged))
}
