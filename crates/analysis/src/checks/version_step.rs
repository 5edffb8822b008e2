//! `version-step`: a version change or skew that EKS refuses or does not support.

use model::{Addon, AddonKind, Known, NodeKind, NodePool, Provenance, minor_version_of_release};

use super::context::{ClusterContext, Context};
use super::findings::{Check, Findings};
use crate::finding::evidence::Evidence;
use crate::finding::fix::Fix;
use crate::finding::id::{FindingId, Severity};
use crate::finding::subject::Subject;
use crate::refusals::{Refusals, versions};
use crate::words::{NAMES_IN_A_SENTENCE, listed};

pub const CHECK: Check = Check {
    id: FindingId {
        name: "version-step",
        highest_severity: Severity::Error,
        meaning: "EKS refuses or does not support this change or mix of versions.",
    },
    run,
};

const QUESTION: &str = "EKS accepts the Kubernetes versions";
/// How many minor versions a kubelet or kube-proxy may be behind the control plane.
const MAX_SKEW: u32 = 3;

/// Nodes or kube-proxy, whose version must suit the control plane's.
struct Component<'a> {
    provenance: &'a Provenance,
    label: String,
    /// The argument that states its version.
    argument: &'static str,
    version: u32,
    /// Whether the plan asks for this version.
    is_written: bool,
    is_new_node_group: bool,
}

fn run(context: &Context<'_>, findings: &mut Findings) {
    for (pool, unknown) in &context.after.pools_without_cluster {
        if pool.settings.kubelet_version() != Ok(None) {
            findings.add_undetermined(
                Subject::of(&pool.provenance),
                QUESTION,
                [Evidence::UnknownCluster(unknown.clone())],
            );
        }
    }
    for cluster in context.mentioned_clusters() {
        // Every other version is judged against this one, so a mistake in it is the only cause.
        if check_control_plane(cluster, findings) {
            check_components(cluster, findings);
        }
    }
}

fn version_before(context: &ClusterContext<'_>) -> Option<u32> {
    context.earlier?.cluster.minor_version.clone().ok()
}

/// Returns false if EKS refuses the cluster's own version.
fn check_control_plane(context: &ClusterContext<'_>, findings: &mut Findings) -> bool {
    let subject: Subject = context.subject();
    if context.cluster.is_managed_elsewhere() {
        return true;
    }
    let Some(&to) = findings.known(&context.cluster.minor_version, &subject, QUESTION) else {
        return true;
    };
    let from: Option<u32> = version_before(context);
    let refusals: Refusals = match from {
        Some(from) if to >= versions::FIRST_VERSION => versions::of_cluster_step(from, to),
        _ => versions::of_spelling(to),
    };
    findings.add_refusals(&subject, refusals, QUESTION);
    if let Some(from) = from.filter(|from| from + 1 == to) {
        check_lagging_groups(context, from, findings);
    }
    to >= versions::FIRST_VERSION && from.is_none_or(|from| from.abs_diff(to) <= 1)
}

/// AWS's guide both asks for equal versions before an upgrade and allows three between them.
fn check_lagging_groups(context: &ClusterContext<'_>, from: u32, findings: &mut Findings) {
    let lags = |pool: &&NodePool| {
        let version: Option<u32> = pool.settings.kubelet_version().ok().flatten();
        // One that is further behind is reported as unsupported.
        pool.kind == NodeKind::ManagedNodeGroup
            && version.is_some_and(|own| own < from && own + MAX_SKEW > from)
    };
    let pools = context
        .earlier
        .into_iter()
        .flat_map(|earlier| earlier.cluster.pools());
    let lagging: Vec<&NodePool> = pools.filter(lags).collect();
    if !lagging.is_empty() {
        let message: String = format!(
            "The plan upgrades the cluster while {} is still behind the cluster's current version, 1.{from}. EKS may refuse the upgrade.",
            listed(&lagging, NAMES_IN_A_SENTENCE)
        );
        let subject: Subject = context
            .subject()
            .affecting(lagging.iter().map(|pool| &pool.provenance));
        let fix = Fix::advice(format!(
            "Upgrade the nodes to 1.{from} in an earlier apply."
        ));
        findings
            .add(subject, message, fix)
            .caused_by("version")
            .only_warns_if(true);
    }
}

fn check_components(context: &ClusterContext<'_>, findings: &mut Findings) {
    let cluster = context.cluster;
    let mut components: Vec<Component<'_>> = Vec::new();
    for pool in cluster.pools() {
        components.extend(of_pool(context, pool, findings));
    }
    let is_proxy = |addon: &&Addon| addon.is(AddonKind::EksAddon, "kube-proxy");
    for addon in cluster.addons.known.iter().filter(is_proxy) {
        let earlier = context
            .earlier
            .and_then(|earlier| earlier.cluster.addons.known.iter().find(is_proxy));
        let stated = findings
            .known(
                &addon.settings.version.value(),
                &Subject::of(&addon.provenance),
                QUESTION,
            )
            .copied();
        components.extend(
            stated
                .flatten()
                .and_then(|release| minor_version_of_release(release))
                .map(|version| Component {
                    provenance: &addon.provenance,
                    label: "kube-proxy".to_owned(),
                    argument: "addon_version",
                    version,
                    is_written: addon.is_new
                        || earlier
                            .is_some_and(|old| old.settings.version != addon.settings.version),
                    is_new_node_group: false,
                }),
        );
    }
    if let Ok(control_plane) = cluster.minor_version {
        for component in components {
            check_skew(context, control_plane, &component, findings);
        }
    }
}

/// Reports what EKS refuses in the pool's own versions, and returns None if there is such a thing.
fn of_pool<'a>(
    context: &ClusterContext<'_>,
    pool: &'a NodePool,
    findings: &mut Findings,
) -> Option<Component<'a>> {
    let (settings, subject) = (&pool.settings, Subject::of(&pool.provenance));
    let earlier: Option<&NodePool> = context.earlier_pool(pool).filter(|_| !pool.is_new);
    let stated: Known<Option<u32>> = settings.minor_version.value().map(Option::<&u32>::copied);
    let changes_release: bool =
        earlier.is_some_and(|old| old.settings.release_version != settings.release_version);
    // hashicorp/aws sends only what changes, and takes a version that is left out from the cluster.
    let refusals: Refusals = match stated {
        Ok(Some(version)) if version < versions::FIRST_VERSION => versions::of_spelling(version),
        _ if settings.has_own_image() == Ok(true) => Refusals::default(),
        Ok(None) if pool.is_new => {
            versions::of_release(settings, context.cluster.minor_version.clone().map(Some))
        }
        _ if pool.is_new => versions::of_release(settings, stated),
        _ if changes_release
            && earlier.is_some_and(|old| old.settings.minor_version != settings.minor_version) =>
        {
            versions::of_release(settings, stated)
        }
        _ => Refusals::default(),
    };
    let is_refused: bool = !refusals.found.is_empty();
    findings.add_refusals(&subject, refusals, QUESTION);
    let version: u32 = (*findings.known(&settings.kubelet_version(), &subject, QUESTION)?)
        .filter(|_| !is_refused)?;
    let before: Option<u32> = earlier.and_then(|old| old.settings.kubelet_version().ok()?);
    if let Some(before) = before.filter(|_| pool.kind == NodeKind::ManagedNodeGroup) {
        findings.add_refusals(&subject, versions::of_node_step(before, version), QUESTION);
    }
    Some(Component {
        provenance: &pool.provenance,
        label: pool.to_string(),
        argument: "version",
        version,
        is_written: pool.is_new || before.is_some_and(|before| before != version),
        is_new_node_group: pool.is_new
            && pool.kind == NodeKind::ManagedNodeGroup
            && settings.has_own_image() != Ok(true),
    })
}

fn check_skew(
    context: &ClusterContext<'_>,
    control_plane: u32,
    component: &Component<'_>,
    findings: &mut Findings,
) {
    let Component { label, version, .. } = component;
    let before: Option<u32> = version_before(context);
    let is_caused_by_plan: bool =
        component.is_written || before.is_some_and(|own| own != control_plane);
    let (problem, is_certain): (&str, bool) = if *version > control_plane {
        (
            "Kubernetes does not support a version newer than the control plane's.",
            is_caused_by_plan,
        )
    } else if version + MAX_SKEW < control_plane {
        (
            "Kubernetes supports a gap of at most three minor versions.",
            is_caused_by_plan,
        )
    } else if component.is_new_node_group && *version != control_plane {
        // It passes if it happens to be created before the control plane is upgraded.
        (
            "EKS creates a node group only at the cluster's own version.",
            before != Some(*version),
        )
    } else {
        return;
    };
    let message: String = format!(
        "The control plane will run 1.{control_plane}, and {label} will run 1.{version}. {problem}"
    );
    let fix = Fix::advice(
        "Upgrade the control plane first, and then bring the nodes and kube-proxy to the same version.",
    );
    // The stack that has the cluster may upgrade it before this plan is applied.
    findings
        .add(Subject::of(component.provenance), message, fix)
        .caused_by(component.argument)
        .only_warns_if(!is_certain || context.cluster.is_managed_elsewhere());
}
