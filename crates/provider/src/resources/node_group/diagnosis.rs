//! Why nodes did not join: EKS's health issues, and the paths that security groups close.

use analysis::{JoinDiagnosis, MissingRule, diagnose_joining};
use aws::{Aws, EksCluster, Error, Progress};
use aws_sdk_eks::types::Nodegroup;
use model::GroupRule;
use tfplugin::Value;

use super::requests;

/// Adds what can be found out to a failed wait. Whatever cannot be read is left out.
pub async fn explain(
    aws: &Aws,
    cluster: &str,
    name: &str,
    planned: Option<&Value>,
    error: Error,
) -> Error {
    if !matches!(error, Error::Failed(_) | Error::TimedOut { .. }) {
        return error;
    }
    let Ok(Some(mut group)) = aws.find_node_group(cluster, name).await else {
        return error;
    };
    let mut message = error.to_string();
    let issues = group.issues();
    if !issues.is_empty() {
        message += &format!("\n\nEKS reports:{issues}");
    }
    if let Some(planned) = planned {
        // After a failed update EKS shows the old template, but the nodes that failed had the new one.
        group.launch_template = requests::launch_template(planned);
        message += &closed_paths(aws, cluster, &group).await.unwrap_or_default();
    }
    Error::Failed(message)
}

async fn closed_paths(aws: &Aws, cluster: &str, group: &Nodegroup) -> Option<String> {
    let live: EksCluster = aws.find_cluster(cluster).await.ok()??;
    let (inventory, pool) = aws.node_group_inventory(&live, group).await.ok()?;
    let (_, cluster) = inventory.find_cluster(cluster)?;
    Some(describe(&diagnose_joining(
        &inventory.network,
        cluster,
        &pool,
    )))
}

fn describe(diagnosis: &JoinDiagnosis) -> String {
    let mut text = String::new();
    if !diagnosis.missing_rules.is_empty() {
        text += "\n\nSecurity groups block these network paths:";
    }
    for MissingRule {
        description,
        rule: GroupRule { group, rule },
        ..
    } in &diagnosis.missing_rules
    {
        let (direction, hcl) = (rule.direction, rule.to_hcl(group));
        text += &format!("\n- {description}: no {direction} rule allows it. Add to {group}: {hcl}");
    }
    if diagnosis.may_be_shut_out_of_public_endpoint {
        text += "\n\n\
                 The nodes reach the Kubernetes API through the public endpoint, so \
                 public_access_cidrs must include the nodes' public or NAT addresses. Add those \
                 addresses, or set endpoint_private_access = true.";
    }
    if text.is_empty() {
        text += "\n\neksward found no security group that blocks the traffic that nodes need to join the cluster. Routes and network ACLs were not examined.";
    }
    text
}
