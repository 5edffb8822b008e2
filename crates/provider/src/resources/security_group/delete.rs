//! Deletes a security group, or says what is still using it.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use aws::{Aws, Deadline, Error, NetworkInterface};
use model::{LiveRule, SET_TAG, SecurityGroupId, Step, Tags};
use tfplugin::Diagnostic;

use crate::lifecycle::{Call, Result};

/// Enough for EC2 to notice a deletion that has just finished.
const GRACE: Duration = Duration::from_secs(10);

#[derive(Clone, Copy)]
pub struct DeleteWait {
    pub deadline: Deadline,
    /// Whether to wait the whole time for a dependent that will not go away by itself. If not, it
    /// is reported after [`GRACE`].
    pub waits_for_any_dependent: bool,
}

/// What stops EC2 from deleting a security group.
struct Dependents {
    interfaces: Vec<NetworkInterface>,
    rules: Vec<(SecurityGroupId, LiveRule)>,
}

impl Dependents {
    async fn of(aws: &Aws, group: &SecurityGroupId) -> aws::Result<Self> {
        let mut rules = Vec::new();
        for other in aws.groups_referring_to(group).await? {
            let referring = aws
                .rules_of(&other)
                .await?
                .into_iter()
                .filter(|live| live.rule.peer.as_group() == Some(group));
            rules.extend(referring.map(|live| (other.clone(), live)));
        }
        Ok(Self {
            interfaces: aws.network_interfaces("group-id", &group.0).await?,
            rules,
        })
    }

    /// Whether the only dependents are rules of eksward's sets. With no network interface in the
    /// security group, those rules allow nothing. Terraform deletes a security group before it
    /// updates the sets that refer to it, so the rules must be revoked here or the delete could
    /// never succeed.
    fn are_only_unused_rules_of_sets(&self) -> bool {
        self.interfaces.is_empty()
            && self
                .rules
                .iter()
                .all(|(_, live)| live.tags.contains_key(SET_TAG))
    }

    /// Load balancers, Lambda functions and databases release their network interfaces some minutes
    /// after they are deleted.
    fn will_go_by_themselves(&self) -> bool {
        let lingers = |interface: &NetworkInterface| {
            interface.status == "detaching"
                || (interface.is_managed && !interface.is_control_plane())
        };
        self.rules
            .iter()
            .all(|(_, live)| live.tags.contains_key(SET_TAG))
            && self.interfaces.iter().all(lingers)
    }

    fn rule_lines(&self) -> String {
        self.rules
            .iter()
            .map(|(on, live)| format!("\n- rule of {on}: {live}"))
            .collect()
    }

    fn explanation(&self) -> String {
        let interface = |interface: &NetworkInterface| {
            let place = interface
                .instance_id
                .as_ref()
                .map_or(interface.status.clone(), |instance| {
                    format!("on {instance}")
                });
            format!(
                "\n- network interface {} ({place}): {:?}",
                interface.id, interface.description
            )
        };
        let lines = self.interfaces.iter().map(interface).collect::<String>() + &self.rule_lines();
        if lines.is_empty() {
            return "EC2 says that the security group is still in use, but lists no network interface or rule in this account that uses it. Look for VPC associations, and for rules in peered VPCs that refer to the security group.".to_owned();
        }
        format!(
            "The security group is still used by:{lines}\n\n\
             Detach or delete these, and run again. eksward does not remove what it does not \
             manage. If this plan also updates the resource that uses the security group, add \
             lifecycle {{ create_before_destroy = true }} to the security group. To wait longer \
             instead, set timeouts.delete."
        )
    }
}

pub async fn delete_group(
    call: &mut Call<'_>,
    group: &SecurityGroupId,
    wait: DeleteWait,
) -> Result<()> {
    let (aws, grace) = (&call.aws, wait.deadline.at_most(GRACE));
    let revoked = Mutex::new(String::new());
    let attempt = || async {
        match aws.delete_group(group).await {
            Err(error) if error.is("DependencyViolation") => {}
            outcome => return outcome.map(Some),
        }
        let dependents = Dependents::of(aws, group).await?;
        if dependents.are_only_unused_rules_of_sets() && !dependents.rules.is_empty() {
            for (on, live) in &dependents.rules {
                match aws
                    .run_step(
                        on,
                        &Step::Revoke(live.rule.direction, vec![live.clone()]),
                        &Tags::new(),
                    )
                    .await
                {
                    Err(error) if !error.is_stale_view() => return Err(error),
                    _ => {}
                }
            }
            *revoked.lock().unwrap_or_else(PoisonError::into_inner) += &dependents.rule_lines();
            return Ok(None);
        }
        let is_worth_waiting = wait.waits_for_any_dependent
            || dependents.will_go_by_themselves()
            || !grace.has_passed();
        if is_worth_waiting && !wait.deadline.has_passed() {
            Ok(None)
        } else {
            Err(Error::Failed(dependents.explanation()))
        }
    };
    let outcome = aws
        .wait_for(
            "the security group to be no longer in use",
            wait.deadline,
            attempt,
        )
        .await;
    let revoked = revoked.into_inner().unwrap_or_else(PoisonError::into_inner);
    if !revoked.is_empty() {
        let detail = format!(
            "No network interface used the security group any more, so these rules allowed no \
             traffic. eksward_security_group_rules resources had managed them:{revoked}"
        );
        call.diagnostics.push(Diagnostic::warning(
            format!("Revoked the rules that referred to {group}"),
            detail,
        ));
    }
    Ok(outcome?)
}
