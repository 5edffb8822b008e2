//! `vpc-dns`: the VPC's DNS settings break the cluster.

use std::collections::BTreeMap;

use model::{Cluster, DhcpOptions, Known, Network, Provenance, Vpc, VpcContents, VpcId};

use super::context::{ClusterContext, Context};
use super::findings::{Check, Findings};
use crate::finding::evidence::{Evidence, Rescue};
use crate::finding::fix::Fix;
use crate::finding::id::{FindingId, Severity};
use crate::finding::subject::Subject;
use crate::words::{NAMES_IN_A_SENTENCE, listed};

pub const CHECK: Check = Check {
    id: FindingId {
        name: "vpc-dns",
        highest_severity: Severity::Error,
        meaning: "The VPC's DNS settings break the cluster.",
    },
    run,
};

const QUESTION: &str = "the VPC's DNS settings suit the cluster";

fn run(context: &Context<'_>, findings: &mut Findings) {
    let network: &Network = &context.after.network;
    let mut by_vpc: BTreeMap<&VpcId, Vec<&ClusterContext<'_>>> = BTreeMap::new();
    for of_cluster in &context.clusters {
        let cluster: &Cluster = of_cluster.cluster;
        match &cluster.vpc {
            Ok(id) => by_vpc.entry(id).or_default().push(of_cluster),
            Err(unknown)
                if !unknown.is_missing_from_input()
                    && network.vpcs.values().any(has_unusual_dns) =>
            {
                findings.add_undetermined(
                    Subject::of(&cluster.provenance),
                    QUESTION,
                    [Evidence::Unknown(unknown.clone())],
                );
            }
            Err(_) => {}
        }
    }
    for (id, clusters) in by_vpc {
        if let Some(vpc) = network.vpcs.get(id) {
            let check = VpcCheck {
                network,
                id,
                vpc,
                clusters: clusters.iter().map(|context| context.cluster).collect(),
                may_have_unseen_options: (clusters.iter())
                    .any(|cluster| runs_without_a_resolver(cluster, id)),
            };
            check.check_attributes(findings);
            check.check_dhcp_options(findings);
        }
    }
}

fn has_unusual_dns(vpc: &Vpc) -> bool {
    vpc.has_dns_support == Ok(false)
        || vpc.has_dns_hostnames == Ok(false)
        || vpc
            .dhcp_options
            .as_ref()
            .is_ok_and(|options| options.provenance.is_some())
}

/// The inputs show no resolver that answers, and the cluster has nodes all the same. Then another
/// configuration has probably given the VPC DHCP options with DNS servers of its own.
fn runs_without_a_resolver(context: &ClusterContext<'_>, id: &VpcId) -> bool {
    let shows_no_resolver = |network: &Network| {
        network.vpcs.get(id).is_some_and(|vpc| {
            vpc.has_dns_support == Ok(false)
                && vpc.contents != VpcContents::Read
                && vpc.dhcp_options == Ok(DhcpOptions::of_new_vpc())
        })
    };
    shows_no_resolver(context.network)
        && match context.earlier {
            Some(earlier) => {
                shows_no_resolver(earlier.network) && earlier.cluster.pools().next().is_some()
            }
            None => context.running_pools().next().is_some(),
        }
}

struct VpcCheck<'a> {
    network: &'a Network,
    id: &'a VpcId,
    vpc: &'a Vpc,
    clusters: Vec<&'a Cluster>,
    may_have_unseen_options: bool,
}

impl VpcCheck<'_> {
    fn check_attributes(&self, findings: &mut Findings) {
        let has_support: Option<bool> = self.read(&self.vpc.has_dns_support, findings);
        let has_hostnames: Option<bool> = self.read(&self.vpc.has_dns_hostnames, findings);
        let fix = Fix::advice(
            "Set enable_dns_support = true and enable_dns_hostnames = true on the VPC.",
        );
        let subject: Subject = self.subject(&self.vpc.provenance);
        if has_support == Some(false) {
            let uses_amazons_resolver: bool = self
                .vpc
                .name_servers_are_amazons()
                .is_ok_and(|each| !each.contains(&false));
            let message: String = format!(
                "enable_dns_support is off, so Amazon's DNS resolver does not answer. The nodes of {} cannot use that resolver to find the Kubernetes API or a registry.",
                self.cluster_names()
            );
            findings
                .add(subject, message, fix)
                .caused_by("enable_dns_support")
                .because(
                    (self.may_have_unseen_options)
                        .then_some(Evidence::MayBeRescued(Rescue::DhcpOptionsElsewhere)),
                )
                .only_warns_if(!uses_amazons_resolver || self.may_have_unseen_options);
        } else if has_hostnames == Some(false) {
            let message: String = format!(
                "enable_dns_hostnames is off, but EKS requires it. The nodes of {} may be unable to register, or to find the private endpoint.",
                self.cluster_names()
            );
            let endpoints = self.network.vpc_endpoints.values();
            let with_private_dns: Vec<&Provenance> = endpoints
                .filter(|endpoint| {
                    endpoint.vpc.as_ref() == Ok(self.id) && endpoint.has_private_dns == Ok(true)
                })
                .map(|endpoint| &endpoint.provenance)
                .collect();
            let needs_it = Evidence::AwsRule(
                "A VPC endpoint can have private DNS only if enable_dns_support and enable_dns_hostnames are both on.",
            );
            findings
                .add(
                    subject.affecting(with_private_dns.iter().copied()),
                    message,
                    fix,
                )
                .caused_by("enable_dns_hostnames")
                .because((!with_private_dns.is_empty()).then_some(needs_it))
                .only_warns_if(with_private_dns.is_empty());
        }
    }

    /// The VPC's own name servers may forward to Amazon's, so these are only warnings.
    fn check_dhcp_options(&self, findings: &mut Findings) {
        let Some(options) = self.read(&self.vpc.dhcp_options, findings) else {
            return;
        };
        let has_private_endpoint: bool = self
            .clusters
            .iter()
            .any(|cluster| cluster.has_private_endpoint != Ok(false));
        let are_amazons: Option<Vec<bool>> =
            self.read(&self.vpc.name_servers_are_amazons(), findings);
        let mut problems: Vec<&str> = Vec::new();
        if self.read(&options.has_domain_name, findings) == Some(false) {
            problems.push("no domain name");
        }
        match are_amazons.as_deref() {
            Some([]) => problems.push("no name server"),
            Some(each) if has_private_endpoint && !each.contains(&true) => {
                problems.push("only name servers of your own, which must forward the private endpoint's name to Amazon's resolver");
            }
            _ => {}
        }
        if !problems.is_empty() {
            let message: String = format!(
                "The VPC's DHCP options have {}. The nodes of {} may be unable to join.",
                problems.join(" and "),
                self.cluster_names()
            );
            let fix = Fix::advice(
                "Set domain_name in the DHCP options, and add AmazonProvidedDNS to domain_name_servers.",
            );
            let subject: Subject =
                self.subject(options.provenance.as_ref().unwrap_or(&self.vpc.provenance));
            findings.add(subject, message, fix).only_warns_if(true);
        }
    }

    fn read<T: Clone>(&self, setting: &Known<T>, findings: &mut Findings) -> Option<T> {
        findings
            .known(setting, &self.subject(&self.vpc.provenance), QUESTION)
            .cloned()
    }

    fn subject(&self, at: &Provenance) -> Subject {
        Subject::of(at).affecting(self.clusters.iter().map(|cluster| &cluster.provenance))
    }

    fn cluster_names(&self) -> String {
        let names = self
            .clusters
            .iter()
            .map(|cluster| format!("cluster {}", cluster.label()));
        listed(names, NAMES_IN_A_SENTENCE)
    }
}
