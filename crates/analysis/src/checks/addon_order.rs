//! `addon-order`: in a new cluster, nodes need the CNI to become ready, and CoreDNS needs nodes.

use model::{Addon, AddonKind, Cluster, CreationOrder, NodeKind, NodePool, Unknown, VPC_CNI};

use super::context::{ClusterContext, Context};
use super::findings::{Check, Findings};
use crate::finding::evidence::Evidence;
use crate::finding::fix::{Edit, Fix, NamedCluster};
use crate::finding::id::{FindingId, Severity};
use crate::finding::subject::Subject;
use crate::roles::credentials::OTHER_CNI_CHARTS;
use crate::words::{NAMES_IN_A_SENTENCE, listed};

pub const CHECK: Check = Check {
    id: FindingId {
        name: "addon-order",
        highest_severity: Severity::Error,
        meaning: "An add-on and the nodes each wait for the other.",
    },
    run,
};

const CNI: &str = "vpc-cni";
const CORE_DNS: &str = "coredns";
const CNI_CHARTS: [&str; 4] = {
    let [first, second, third] = OTHER_CNI_CHARTS;
    [VPC_CNI.chart, first, second, third]
};
const CNI_QUESTION: &str = "the cluster has a CNI before its nodes need one";
const DNS_QUESTION: &str = "the coredns add-on has nodes to run on when it is created";

fn run(context: &Context<'_>, findings: &mut Findings) {
    for cluster in context
        .clusters
        .iter()
        .filter(|cluster| cluster.cluster.is_new())
    {
        let unplaced: Option<&Unknown> = context
            .after
            .pools_without_cluster
            .first()
            .map(|(_, unknown)| unknown);
        if cluster.cluster.installs_default_addons != Ok(true) {
            check_cni(cluster, unplaced, findings);
        }
        check_dns(cluster, unplaced, findings);
    }
}

fn eks_addon<'a>(cluster: &'a Cluster, name: &str) -> Option<&'a Addon> {
    cluster
        .addons
        .known
        .iter()
        .find(|addon| addon.is(AddonKind::EksAddon, name))
}

/// Why it is not known whether the cluster has one of these add-ons or charts.
fn may_have<'a>(cluster: &'a Cluster, kind: AddonKind, names: &[&str]) -> Option<&'a Unknown> {
    let mut unknown = cluster.addons.unknown.iter();
    unknown
        .find(|addon| names.iter().any(|name| addon.may_be(kind, name)))
        .map(|addon| &addon.unknown)
}

/// Only a managed node group waits for its nodes to become ready. `unplaced` is why some node pool's
/// cluster is not known.
fn check_cni(context: &ClusterContext<'_>, unplaced: Option<&Unknown>, findings: &mut Findings) {
    let cluster: &Cluster = context.cluster;
    let cni: Option<&Addon> = eks_addon(cluster, CNI);
    let mut waiting: Vec<&NodePool> = cluster
        .pools()
        .filter(|pool| pool.kind == NodeKind::ManagedNodeGroup)
        .collect();
    let mut undetermined = |subject: Subject, evidence: Evidence| {
        findings.add_undetermined(subject, CNI_QUESTION, [evidence])
    };
    if let Some(unknown) = unplaced {
        undetermined(context.subject(), Evidence::UnknownCluster(unknown.clone()));
    }
    let Some(mut subject) =
        Subject::of_parts([waiting.iter().map(|pool| pool.provenance.clone()).collect()])
    else {
        return;
    };
    let has_chart: bool = CNI_CHARTS.iter().any(|chart| {
        cluster
            .addons
            .known
            .iter()
            .any(|addon| addon.is(AddonKind::HelmChart, chart))
    });
    let unknown_chart: Option<&Unknown> = may_have(cluster, AddonKind::HelmChart, &CNI_CHARTS);
    match (
        cni.map(|cni| (&cni.provenance, &cni.order)),
        may_have(cluster, AddonKind::EksAddon, &[CNI]).or(unknown_chart),
    ) {
        (Some((addon, Ok(order))), _) => {
            waiting.retain(|pool| order.pools_before.contains(&pool.provenance.address));
            subject = Subject::of(addon).affecting(waiting.iter().map(|pool| &pool.provenance));
        }
        (Some((addon, Err(unknown))), _) => {
            return undetermined(Subject::of(addon), Evidence::Unknown(unknown.clone()));
        }
        (None, _) if has_chart => return,
        (None, Some(unknown)) => return undetermined(subject, Evidence::Unknown(unknown.clone())),
        (None, None) => {}
    }
    if waiting.is_empty() {
        return;
    }
    if let Err(unknown) = &cluster.installs_default_addons {
        return undetermined(
            subject,
            Evidence::UnknownSetting {
                name: "bootstrap_self_managed_addons",
                unknown: unknown.clone(),
            },
        );
    }

    let starts_without = Evidence::StartsWithoutCni(cluster.provenance.address.clone());
    if cni.is_some() {
        let message = format!(
            "The {CNI} add-on is created after the nodes, but the nodes cannot become ready \
             without a CNI. The apply stops with an error when the node group times out."
        );
        let advice = "Create the add-on before the nodes.";
        findings
            .add(
                subject,
                message,
                Fix::edit(advice, Edit::CreateCniBeforeCompute),
            )
            .caused_by("depends_on")
            .because([starts_without])
            .because(
                waiting
                    .iter()
                    .map(|pool| Evidence::AddonDependsOn(pool.provenance.address.clone())),
            )
            .only_warns_if(has_chart || unknown_chart.is_some());
    } else {
        let message = format!(
            "No CNI is declared, so {} cannot become ready unless something else installs a CNI.",
            listed(waiting, NAMES_IN_A_SENTENCE)
        );
        let edit = Edit::AddCni {
            cluster: NamedCluster::of(context.cluster),
        };
        findings
            .add(
                subject,
                message,
                Fix::edit("Declare the add-on, and create it before the nodes.", edit),
            )
            .because([starts_without])
            .only_warns_if(true);
    }
}

fn check_dns(context: &ClusterContext<'_>, unplaced: Option<&Unknown>, findings: &mut Findings) {
    let cluster: &Cluster = context.cluster;
    let Some(dns) = eks_addon(cluster, CORE_DNS).filter(|dns| dns.is_new) else {
        if let Some(unknown) = may_have(cluster, AddonKind::EksAddon, &[CORE_DNS]) {
            findings.add_undetermined(
                context.subject(),
                DNS_QUESTION,
                [Evidence::Unknown(unknown.clone())],
            );
        }
        return;
    };
    let subject = Subject::of(&dns.provenance);
    let hosts: Vec<&NodePool> = cluster
        .pools()
        .filter(|pool| pool.may_run_dns != Ok(false))
        .collect();
    let order: &CreationOrder = match &dns.order {
        Ok(order) => order,
        Err(unknown) => {
            return findings.add_undetermined(
                subject,
                DNS_QUESTION,
                [Evidence::Unknown(unknown.clone())],
            );
        }
    };
    let comes_later = |pool: &&NodePool| order.pools_after.contains(&pool.provenance.address);
    let in_time: Vec<&NodePool> = hosts
        .iter()
        .copied()
        .filter(|pool| !comes_later(pool))
        .collect();
    if in_time.iter().any(|pool| pool.may_run_dns.is_ok()) {
        return;
    }
    let unknown_selector = in_time
        .iter()
        .find_map(|pool| pool.may_run_dns.clone().err())
        .map(Evidence::Unknown);
    if let Some(lacking) = unknown_selector.or(unplaced.cloned().map(Evidence::UnknownCluster)) {
        findings.add_undetermined(subject, DNS_QUESTION, [lacking]);
    } else if hosts.is_empty() {
        let message = "No known node can run the coredns add-on, so the add-on stays degraded until other nodes join.";
        let fix: Fix = match cluster.pools().find(|pool| pool.is_fargate()) {
            Some(profile) => Fix::edit(
                "Add a node group, or let Fargate run CoreDNS.",
                Edit::SelectKubeSystem {
                    profile: profile.provenance.address.clone(),
                },
            ),
            None => Fix::advice(
                "Add a node group, or a Fargate profile that selects the namespace kube-system.",
            ),
        };
        findings.add(subject, message, fix).only_warns_if(true);
    } else {
        let message = "The nodes are created after the coredns add-on, but the add-on stays \
                       degraded until there are nodes. The apply stops with an error when the \
                       add-on times out.";
        let fix = Fix::advice(
            "Remove the add-on from the nodes' depends_on, and make the add-on depend on the nodes.",
        );
        let is_certain: bool = hosts.iter().any(|pool| pool.may_run_dns.is_ok());
        findings
            .add(
                subject.affecting(hosts.iter().map(|pool| &pool.provenance)),
                message,
                fix,
            )
            .only_warns_if(!is_certain);
    }
}
