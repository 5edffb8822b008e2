//! What EKS asks of a cluster's own subnets and security groups.

use std::collections::BTreeSet;

use model::{Cluster, Family, Known, Subnet, VpcId};

use super::{QUESTION, described, names, with_fault};
use crate::checks::context::ClusterContext;
use crate::checks::findings::Findings;
use crate::finding::fix::Fix;
use crate::finding::subject::Subject;
use crate::refusals::{self, Basis};
use crate::words::listed;

const ZONES_WITHOUT_EKS: [&str; 3] = ["use1-az3", "usw1-az2", "cac1-az3"];
/// In most accounts this is `use1-az3`.
const USUALLY_WITHOUT_EKS: &str = "us-east-1e";
const SUBNET_IDS: &str = "vpc_config.subnet_ids";

pub fn check(context: &ClusterContext<'_>, findings: &mut Findings) {
    let (cluster, subject) = (context.cluster, context.subject());
    let before: Option<&Cluster> = context.earlier.map(|earlier| earlier.cluster);
    if let Ok(groups) = &cluster.additional_security_groups {
        findings.add_refusals(
            &subject,
            refusals::cluster::of_security_group_count(groups.len()),
            QUESTION,
        );
    }
    // EKS has accepted the subnets that a cluster already has.
    if !cluster.is_new() && before.is_none_or(|before| before.subnets == cluster.subnets) {
        return;
    }
    let Some(subnets) = described(context.network, &cluster.subnets, &subject, findings) else {
        if let Ok(ids) = &cluster.subnets {
            let mut by_count =
                refusals::cluster::of_subnet_count(Ok(ids.len()), cluster.is_on_outpost.clone());
            // Ids that no input describes may be placeholders for another stack's outputs.
            (by_count.found.iter_mut()).for_each(|refusal| refusal.basis = Basis::Possible);
            findings.add_refusals(&subject, by_count, QUESTION);
        }
        return;
    };
    let vpcs: BTreeSet<&VpcId> = subnets.iter().flat_map(|subnet| &subnet.vpc).collect();
    if vpcs.len() > 1 {
        let message: String = format!(
            "The cluster's subnets, {}, are in different VPCs, which EKS refuses.",
            names(&subnets)
        );
        findings
            .add(
                subject.clone(),
                message,
                Fix::advice("Use subnets of one VPC."),
            )
            .caused_by(SUBNET_IDS);
    }
    // A local cluster has its control plane on the Outpost, in one zone.
    if !subnets
        .iter()
        .all(|subnet| subnet.is_on_outpost == Ok(true))
    {
        check_zones(&subnets, &subject, findings);
    }
    if let Some(earlier) = context.earlier {
        let old = earlier
            .cluster
            .subnets
            .iter()
            .flatten()
            .map(|id| earlier.network.subnet(id));
        if let Ok(old) = old.collect::<Known<Vec<&Subnet>>>() {
            check_move(&old, &subnets, &subject, findings);
        }
    }
    if cluster.family == Ok(Family::V6) {
        let lacking: Vec<&Subnet> = with_fault(&subnets, &subject, findings, |subnet| {
            subnet.has_ipv6.clone().map(|has| !has)
        });
        if !lacking.is_empty() {
            let message: String = format!(
                "An IPv6 cluster needs an IPv6 range in each of its subnets. There is no IPv6 range in {}.",
                names(&lacking)
            );
            findings
                .add(
                    subject,
                    message,
                    Fix::advice("Give the VPC an IPv6 range, and each subnet an ipv6_cidr_block."),
                )
                .caused_by(SUBNET_IDS);
        }
    }
}

fn check_zones(subnets: &[&Subnet], subject: &Subject, findings: &mut Findings) {
    let are_in_one_zone: Known<bool> = match subnets {
        [first, others @ ..] => {
            let each: Vec<Known<bool>> = others
                .iter()
                .map(|other| other.zone.is_same_as(&first.zone))
                .collect();
            match each.contains(&Ok(false)) {
                true => Ok(false),
                false => each.into_iter().find(Result::is_err).unwrap_or(Ok(true)),
            }
        }
        [] => Ok(false),
    };
    if findings.known(&are_in_one_zone, subject, QUESTION) == Some(&true) {
        let message: String = format!(
            "EKS needs subnets in two availability zones. All of the cluster's subnets ({}) are in {}.",
            names(subnets),
            subnets
                .iter()
                .find_map(|subnet| subnet.zone.label())
                .unwrap_or("one zone")
        );
        findings
            .add(
                subject.clone(),
                message,
                Fix::advice("Add a subnet in another zone."),
            )
            .caused_by(SUBNET_IDS);
    }

    let fix = || {
        Fix::advice("Remove those subnets from the cluster's subnet_ids. Nodes can still use them.")
    };
    let refused: Vec<&Subnet> = with_fault(subnets, subject, findings, |subnet| {
        let is_in_wavelength_zone: bool = subnet
            .zone
            .label()
            .is_some_and(|zone| zone.contains("-wlz"));
        let lacks_eks: bool = subnet
            .zone
            .id
            .as_deref()
            .is_ok_and(|id| ZONES_WITHOUT_EKS.contains(&id));
        Ok(is_in_wavelength_zone || lacks_eks || subnet.is_on_outpost.clone()?)
    });
    if !refused.is_empty() {
        let message: String = format!(
            "EKS cannot put a control plane in {}. EKS does not support subnets on an Outpost, in a Wavelength zone, or in {}.",
            names(&refused),
            ZONES_WITHOUT_EKS.join(", ")
        );
        findings
            .add(subject.clone(), message, fix())
            .caused_by(SUBNET_IDS);
    }
    let may_lack_eks = |subnet: &&Subnet| {
        subnet.zone.id.is_err() && subnet.zone.name.as_deref() == Ok(USUALLY_WITHOUT_EKS)
    };
    let risky: Vec<&Subnet> = subnets.iter().copied().filter(may_lack_eks).collect();
    if !risky.is_empty() {
        let message: String = format!(
            "The zone of {} is {USUALLY_WITHOUT_EKS}. In most accounts that zone is use1-az3, where EKS cannot put a control plane.",
            names(&risky)
        );
        findings
            .add(subject.clone(), message, fix())
            .caused_by(SUBNET_IDS)
            .only_warns_if(true);
    }
}

fn check_move(old: &[&Subnet], new: &[&Subnet], subject: &Subject, findings: &mut Findings) {
    let vpc = |subnets: &[&Subnet]| subnets.iter().find_map(|subnet| subnet.vpc.clone().ok());
    let zones = |subnets: &[&Subnet]| -> Known<BTreeSet<String>> {
        subnets
            .iter()
            .map(|subnet| subnet.zone.name.clone())
            .collect()
    };
    let fix = Fix::advice(
        "Use subnets in the cluster's current VPC and zones. Nodes can use other zones without this change.",
    );
    if matches!((vpc(old), vpc(new)), (Some(old), Some(new)) if old != new) {
        findings
            .add(
                subject.clone(),
                "EKS does not move a cluster's subnets to another VPC.",
                fix,
            )
            .caused_by(SUBNET_IDS);
    } else if let (Ok(old), Some(new)) =
        (zones(old), findings.known(&zones(new), subject, QUESTION))
        && old != *new
    {
        let message: String = format!(
            "EKS refuses an update that changes a cluster's zones. The plan changes the zones from {} to {}.",
            listed(old, usize::MAX),
            listed(new, usize::MAX)
        );
        findings
            .add(subject.clone(), message, fix)
            .caused_by(SUBNET_IDS);
    }
}
