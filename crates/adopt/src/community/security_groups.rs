//! Moves the control plane's and the nodes' security groups into our module, with every rule.

use model::{AuthMode, CLUSTER_TAG_PREFIX, KARPENTER_TAG, SecurityGroupId};
use terraform::Step;
use tfplugin::Value;

use super::roles::supplied_role;
use super::{Move, tags};
use crate::error::Result;
use crate::state::Instance;
use crate::state::entries::ENTRY;
use crate::state::rules::RuleResource;
use crate::writing::{Arguments, FoundRule, rules};

/// One of the two security groups that both modules make.
struct Pair {
    /// The old block's name. It also ends the group's own name, in both modules.
    old: &'static str,
    new: &'static str,
    output: &'static str,
    input: &'static str,
}

const CONTROL_PLANE: Pair = Pair {
    old: "cluster",
    new: "eksward_security_group.control_plane",
    output: "cluster_security_group_id",
    input: "security_group_additional_rules",
};

const NODES: Pair = Pair {
    old: "node",
    new: "eksward_security_group.nodes",
    output: "node_security_group_id",
    input: "node_security_group_additional_rules",
};

impl<'a> Move<'a> {
    pub(super) fn security_group_of_eks(&self) -> &'a Value {
        self.cluster.at("vpc_config.cluster_security_group_id")
    }

    pub(super) fn security_groups(&mut self) -> Result<Arguments> {
        self.configuration.refer(
            self.security_group_of_eks().as_str().unwrap_or_default(),
            self.in_module("cluster_primary_security_group_id"),
        );
        self.notes.changes.push(
            "The security group that EKS created gets a rule for egress to itself, if it has \
             none. If you revoked its open egress rule, the module restores that rule unless you \
             set egress_rules."
                .to_owned(),
        );
        let (control_plane, nodes) = (self.movable(&CONTROL_PLANE)?, self.movable(&NODES)?);
        let (karpenter, discovery_tags) = self.karpenter(nodes);
        let mut inputs = Arguments::new();
        for (pair, group, more_tags) in [
            (&CONTROL_PLANE, control_plane, Value::Null),
            (&NODES, nodes, discovery_tags),
        ] {
            match group {
                Some(group) => inputs = inputs.append(self.move_group(pair, group, &more_tags)?),
                None => self.notes.changes.push(format!(
                    "The module creates a security group {}-{}-*, and the output {} then refers \
                     to that security group. The security groups that are in use today stay \
                     attached.",
                    self.cluster_name, pair.old, pair.output
                )),
            }
        }
        if let Some(nodes) = nodes {
            self.node_security_group = Some(nodes.required_text("id")?);
            self.notes.changes.push(
                "The node security group loses the cluster's tag, because a load balancer \
                 controller allows only one security group with that tag on a node. If a node \
                 keeps its old launch template and has several security groups, one of those \
                 security groups needs the tag."
                    .to_owned(),
            );
        }
        let others = (self.cluster.items("vpc_config.security_group_ids")?.iter())
            .filter(|id| control_plane.is_none_or(|group| group.at("id") != *id));
        Ok(Arguments::new()
            .set("additional_security_group_ids", Value::list(others))
            .append(karpenter)
            .paragraph(inputs))
    }

    /// The old group, unless our module would give it another name and so replace it.
    fn movable(&self, pair: &Pair) -> Result<Option<&'a Instance>> {
        let Some(group) = self.old.one("aws_security_group", pair.old) else {
            return Ok(None);
        };
        let prefix: String = format!("{}-{}-", self.cluster_name, pair.old);
        Ok((group.text("name_prefix")? == prefix).then_some(group))
    }

    fn move_group(
        &mut self,
        pair: &Pair,
        group: &Instance,
        more_tags: &Value,
    ) -> Result<Arguments> {
        let name = Value::object([("Name", format!("{}-{}", self.cluster_name, pair.old).into())]);
        let common: Value =
            tags::filtered(&self.tags, |key, _| !key.starts_with(CLUSTER_TAG_PREFIX));
        self.move_in(group, pair.new, &tags::merged([&name, &common, more_tags]));
        let id = SecurityGroupId(group.required_text("id")?.to_owned());
        self.configuration.refer(&id.0, self.in_module(pair.output));
        let found: Vec<FoundRule> = self.take_rules_on(&id);
        Ok(Arguments::new().object(pair.input, rules(&id, &found)))
    }

    /// Forgets the old module's rule resources on a group, and returns their rules for a set to adopt.
    /// One that is sensitive is not claimed, so it is listed as left out.
    pub(super) fn take_rules_on(&mut self, group: &SecurityGroupId) -> Vec<FoundRule> {
        let mut found: Vec<FoundRule> = Vec::new();
        for resource in self
            .old
            .descendants()
            .into_iter()
            .filter_map(RuleResource::of)
        {
            if resource.is_on(&group.0)
                && let Some(rules) = resource.rules()
            {
                found.extend(rules);
                self.forget(resource.instance);
            }
        }
        found
    }

    /// Karpenter finds the node security group by a tag, which our module keeps only if its input
    /// `karpenter` is set. Returns that input, and the tags that it gives the group.
    fn karpenter(&mut self, nodes: Option<&Instance>) -> (Arguments, Value) {
        let none = (Arguments::new(), Value::Null);
        let Some(tag) = nodes.map(|group| group.at("tags").get(KARPENTER_TAG)) else {
            return none;
        };
        if !tag.is_given() || self.tags.get(KARPENTER_TAG) == tag {
            return none;
        }
        let mut roles: Vec<&Instance> = self.old.anywhere("aws_iam_role");
        roles.retain(|role| {
            let is_of_karpenter = |step: &Step| step.name.contains("karpenter");
            role.module.last().is_some_and(is_of_karpenter)
                && ["node", "this"].contains(&role.name.as_str())
                && (role.at("assume_role_policy").as_str()).is_some_and(|own| own.contains("ec2."))
        });
        // The module declares the role's access entry, which CONFIG_MAP mode does not allow.
        let is_possible: bool =
            tag.as_str() == Some(self.cluster_name) && self.mode != AuthMode::ConfigMap;
        let ([role], true) = (&roles[..], is_possible) else {
            self.notes.steps.push(format!(
                "The node security group will lose the tag {KARPENTER_TAG}, so Karpenter would \
                 start no nodes. Set the input karpenter, or have the EC2NodeClass select the \
                 security group by its id."
            ));
            return none;
        };
        self.notes.changes.push(format!(
            "For Karpenter, the module creates an instance profile, also adds the tag \
             {KARPENTER_TAG} to the cluster security group, and takes over the access entry of {}.",
            role.address(0)
        ));
        // No `removed` block can name a resource that is still in its module's source.
        let mut entries = self.old.anywhere(ENTRY).into_iter();
        if let Some(entry) = entries.find(|entry| entry.module == role.module) {
            self.notes.steps.push(format!(
                "Run `state rm` on {}, and only then set create_access_entry = false in its \
                 module. If you do these steps in the other order, Karpenter's nodes lose their \
                 access entry.",
                entry.address(0)
            ));
        }
        let input: Arguments = supplied_role(role.at("arn"));
        (
            Arguments::new().object("karpenter", input),
            Value::object([(KARPENTER_TAG, tag.clone())]),
        )
    }
}
