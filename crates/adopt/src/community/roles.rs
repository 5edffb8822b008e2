//! Moves a role and its policy attachments into our module. No policy is ever detached.

use std::collections::BTreeMap;

use model::policy_name;
use tfplugin::Value;

use super::naming::Naming;
use super::{Move, index};
use crate::adoption::listed;
use crate::error::Result;
use crate::state::{Instance, Module};
use crate::writing::{Arguments, Names};

const ATTACHMENT: &str = "aws_iam_role_policy_attachment";
const CNI_POLICY: &str = "AmazonEKS_CNI_Policy";

/// Where a role goes, and what our module does to one there.
pub struct RoleTarget {
    /// Such as `module.cluster_role[0]`.
    pub module: String,
    /// What starts the names of its inputs, such as `iam_role_`.
    pub input: &'static str,
    pub default_name: String,
    /// The names of the policies of AWS that are attached whatever the inputs say.
    pub policies: Vec<&'static str>,
    pub tags: Value,
}

#[derive(Default)]
pub struct RoleChanges {
    moved: usize,
    /// The roles that gain each policy.
    gained: BTreeMap<String, Vec<String>>,
}

impl RoleChanges {
    pub fn gains(&mut self, policy: &str, role: String) {
        self.gained.entry(policy.to_owned()).or_default().push(role);
    }

    pub fn notes(&self) -> Vec<String> {
        let reworded = (self.moved > 0).then(|| {
            "Each role that moves into the module keeps its policies. The role loses any description, and gets the module's trust policy for the same service."
                .to_owned()
        });
        let gained = (self.gained.iter())
            .map(|(policy, roles)| format!("The module adds {policy} to {}.", listed(roles)));
        reworded.into_iter().chain(gained).collect()
    }
}

fn attachments_of<'a>(module: &Module<'a>, role: &Instance) -> Vec<&'a Instance> {
    let mut attachments: Vec<&Instance> = module.of_type(ATTACHMENT);
    attachments.retain(|attachment| attachment.at("role") == role.at("name"));
    attachments
}

/// The role with this ARN, if the old module made it.
pub fn own_role<'a>(module: &Module<'a>, arn: &Value) -> Option<&'a Instance> {
    (module.one("aws_iam_role", "this")).filter(|role| role.at("arn") == arn)
}

pub fn supplied_role(arn: &Value) -> Arguments {
    Arguments::new()
        .set("create_iam_role", false)
        .set("iam_role_arn", arn)
}

impl Move<'_> {
    fn policy_arn(&self, name: &str) -> Value {
        let partition: &str = self.cluster.arn_field(1).unwrap_or("aws");
        format!("arn:{partition}:iam::aws:policy/{name}").into()
    }

    /// As [`Self::move_role`], for EC2 nodes. It adds their policies to the target's.
    pub(super) fn move_node_role(
        &mut self,
        group: &Module<'_>,
        role: &Instance,
        mut target: RoleTarget,
    ) -> Result<Arguments> {
        let cni: Value = self.policy_arn(CNI_POLICY);
        let is_cni = |attachment: &&Instance| *attachment.at("policy_arn") == cni;
        // On IPv6 our module would add an inline policy, where the old one attached its own.
        let has_cni: bool = !self.is_ipv6() && attachments_of(group, role).iter().any(is_cni);
        target.policies.extend([
            "AmazonEC2ContainerRegistryPullOnly",
            "AmazonEKSWorkerNodePolicy",
        ]);
        target.policies.extend(has_cni.then_some(CNI_POLICY));
        let inputs: Arguments = self.move_role(group, role, target)?;
        Ok(inputs.set_unless("iam_role_attach_cni_policy", has_cni, true))
    }

    /// `module` is the old one that declares the role.
    pub(super) fn move_role(
        &mut self,
        module: &Module<'_>,
        role: &Instance,
        target: RoleTarget,
    ) -> Result<Arguments> {
        let naming: Naming<'_> = Naming::of(role, "name")?;
        let to: String = format!("{}.aws_iam_role.this", target.module);
        self.move_in(role, &to, &target.tags);
        self.role_changes.moved += 1;

        let mut unattached: Vec<&str> = target.policies;
        let (mut keys, mut additional) = (Names::default(), Arguments::new());
        for attachment in attachments_of(module, role) {
            let arn: &Value = attachment.at("policy_arn");
            let standard = (unattached.iter()).position(|name| self.policy_arn(name) == *arn);
            let to: String = match standard {
                Some(position) => format!("this{}", index(unattached.remove(position))),
                None => {
                    // v19 keys some attachments by their policy's ARN.
                    let key: String = keys.take(policy_name(attachment.own_name()));
                    additional = additional.set(&key, arn);
                    format!("additional{}", index(&key))
                }
            };
            let to: String = self.in_module(&format!("{}.{ATTACHMENT}.{to}", target.module));
            self.move_to(attachment, &to);
        }
        for policy in unattached {
            self.role_changes.gains(policy, self.short(role));
        }
        let input = |name: &str| format!("{}{name}", target.input);
        Ok(naming
            .inputs(target.input, &target.default_name)
            .set_unless(&input("path"), role.at("path"), "/")
            .set(
                &input("permissions_boundary"),
                role.at("permissions_boundary"),
            )
            .object(&input("additional_policies"), additional))
    }
}
