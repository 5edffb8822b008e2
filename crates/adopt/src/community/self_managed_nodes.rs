//! The input `self_managed_node_groups`.

use model::{AuthMode, CLUSTER_TAG_PREFIX};
use tfplugin::Value;

use super::managed_nodes::sizes;
use super::naming::Naming;
use super::obstacle::{Fit, Obstacle};
use super::roles::{RoleTarget, supplied_role};
use super::template::{Template, TemplateUse, without_default_name};
use super::{Move, index, tags};
use crate::adoption::listed;
use crate::error::Result;
use crate::state::entries::ENTRY;
use crate::state::settings::settings_beyond;
use crate::state::{Instance, Module};
use crate::writing::{Argument, Arguments};

const MIXED: &str = "mixed_instances_policy";

const DISTRIBUTION: [&str; 3] = [
    "on_demand_base_capacity",
    "on_demand_percentage_above_base_capacity",
    "spot_allocation_strategy",
];

/// What our module has an input for, or what AWS only reports.
const CARRIED: [&str; 25] = [
    "arn",
    "availability_zones",
    "desired_capacity",
    "id",
    "instance_refresh.preferences.instance_warmup",
    "instance_refresh.preferences.min_healthy_percentage",
    "instance_refresh.strategy",
    "launch_template",
    "max_size",
    "min_size",
    "mixed_instances_policy.instances_distribution.on_demand_base_capacity",
    "mixed_instances_policy.instances_distribution.on_demand_percentage_above_base_capacity",
    "mixed_instances_policy.instances_distribution.spot_allocation_strategy",
    "mixed_instances_policy.launch_template.launch_template_specification",
    "mixed_instances_policy.launch_template.override.instance_type",
    "mixed_instances_policy.launch_template.override.weighted_capacity",
    "name",
    "name_prefix",
    "predicted_capacity",
    "region",
    "service_linked_role_arn",
    "tag",
    "timeouts",
    "vpc_zone_identifier",
    "warm_pool_size",
];

/// An Auto Scaling group that our module can hold.
struct Fitting<'a> {
    template: Template<'a>,
    role_arn: &'a Value,
}

/// The paths of the launch template's id and version in an Auto Scaling group.
pub fn template_paths(group: &Instance) -> [String; 2] {
    if group.at(MIXED).is_given() {
        let block: String = format!("{MIXED}.launch_template.launch_template_specification");
        [
            format!("{block}.launch_template_id"),
            format!("{block}.version"),
        ]
    } else {
        ["launch_template.id", "launch_template.version"].map(str::to_owned)
    }
}

fn scaling_policies(group: &Instance) -> Result<Arguments> {
    let mut inputs = Arguments::new();
    if group.at(MIXED).is_given() {
        let distribution: &Value = group.at(MIXED).at("instances_distribution");
        let overrides = (group
            .items(&format!("{MIXED}.launch_template.override"))?
            .iter())
        .map(|own| Arguments::new().copy(own, &["instance_type", "weighted_capacity"]));
        let policy = Arguments::new()
            .object(
                "instances_distribution",
                Arguments::new().copy(distribution, &DISTRIBUTION),
            )
            .object(
                "launch_template",
                Arguments::new().objects("override", overrides),
            );
        inputs = inputs.with(MIXED, Argument::Object(policy));
    }
    if group.at("instance_refresh").is_given() {
        let preferences = Arguments::new().copy(
            group.at("instance_refresh.preferences"),
            &["min_healthy_percentage", "instance_warmup"],
        );
        let refresh = Arguments::new()
            .set_unless("strategy", group.at("instance_refresh.strategy"), "Rolling")
            .object("preferences", preferences);
        inputs = inputs.with("instance_refresh", Argument::Object(refresh));
    }
    Ok(inputs)
}

impl<'a> Move<'a> {
    pub(super) fn self_managed_node_groups(&mut self) -> Result<Arguments> {
        let mut groups = Arguments::new();
        let (mut refreshed, mut untouched) = (Vec::<String>::new(), Vec::<String>::new());
        for (key, module) in self.old.children("self_managed_node_group") {
            let Some(group) = module.one("aws_autoscaling_group", "this") else {
                continue;
            };
            match self.fit_self_managed(key, &module, group) {
                Ok(fitting) => {
                    let inputs: Arguments = self.move_self_managed(key, &module, group, fitting)?;
                    groups = groups.object(key, inputs);
                    if group.at("instance_refresh").is_given() {
                        refreshed.push(format!("{key:?}"));
                    } else {
                        untouched.push(format!("{key:?}"));
                    }
                }
                Err(obstacle) => (self.notes.beside_module).push(format!(
                    "The self-managed node group {key:?}, because {obstacle}."
                )),
            }
        }
        if !refreshed.is_empty() {
            self.notes.changes.push(format!(
                "Auto Scaling replaces the nodes of {} without draining them, unless you remove instance_refresh.",
                listed(refreshed)
            ));
        }
        if !untouched.is_empty() {
            self.notes.changes.push(format!(
                "The running nodes of {} stay, and only new nodes get the new launch template.",
                listed(untouched)
            ));
        }
        if !groups.is_empty() {
            self.notes.steps.push(
                "ami_id keeps self-managed nodes on today's image. To follow the newest image, check ami_type and remove ami_id."
                    .to_owned(),
            );
        }
        Ok(Arguments::new().object("self_managed_node_groups", groups))
    }

    fn fit_self_managed(
        &self,
        key: &str,
        module: &Module<'a>,
        group: &Instance,
    ) -> Fit<Fitting<'a>> {
        let [id, version] = template_paths(group);
        let own_template: Option<&Instance> = module.one("aws_launch_template", "this");
        let used = TemplateUse {
            key,
            id: group.at(&id),
            version: group.at(&version),
            ami_type: None,
            instance_type: own_template.and_then(|own| own.at("instance_type").as_str()),
            is_self_managed: true,
        };
        let template: Template<'_> = self.template(module, &used)?;
        if self.mode == AuthMode::ConfigMap {
            return Err(Obstacle::ConfigMapMode);
        }
        Obstacle::unless_empty(settings_beyond(&group.value, &CARRIED))?;
        // The role of a supplied instance profile shows only in its access entry.
        let role_arn: &Value = (module
            .one("aws_iam_role", "this")
            .map(|role| role.at("arn")))
        .or_else(|| Some(module.one(ENTRY, "this")?.at("principal_arn")))
        .ok_or_else(|| Obstacle::Unreadable("role".to_owned()))?;
        Ok(Fitting { template, role_arn })
    }

    fn move_self_managed(
        &mut self,
        key: &str,
        module: &Module<'_>,
        group: &Instance,
        fitting: Fitting<'_>,
    ) -> Result<Arguments> {
        let (naming, template) = (Naming::of(group, "name")?, &fitting.template);
        let (own_tags, group_only_tags) = self.self_managed_tags(group, template, naming.name)?;
        let all_tags: Value = tags::merged([&self.tags, &own_tags]);
        let to: String = self.in_module(&format!("aws_autoscaling_group.this{}", index(key)));
        self.move_to(group, &to);
        let to: String = format!(
            "module.self_managed_template{}.aws_launch_template.this",
            index(key)
        );
        self.move_in(template.instance, &to, &all_tags);
        match module.one(ENTRY, "this") {
            Some(entry) => self.forget(entry),
            None => (self.notes.changes).push(format!(
                "The role of {key:?} gets an access entry, if it has none."
            )),
        }

        // Under another name the profile would be replaced, and running nodes would lose their role.
        let default_name: String = format!("{}-node-group", naming.name);
        let prefix: Value = format!("{default_name}-").into();
        let profile: Option<&Instance> = (module.one("aws_iam_instance_profile", "this"))
            .filter(|profile| *profile.at("name_prefix") == prefix);
        let role: Arguments = match profile.zip(module.one("aws_iam_role", "this")) {
            Some((profile, role)) => {
                let to: String = format!("aws_iam_instance_profile.self_managed{}", index(key));
                self.move_in(profile, &to, &all_tags);
                let target = RoleTarget {
                    module: format!("module.self_managed_role{}", index(key)),
                    input: "iam_role_",
                    default_name,
                    policies: Vec::new(),
                    tags: all_tags,
                };
                self.move_node_role(module, role, target)?
            }
            None => supplied_role(fitting.role_arn)
                .set("create_iam_instance_profile", false)
                .set(
                    "iam_instance_profile_arn",
                    template.instance.at("iam_instance_profile.arn"),
                ),
        };
        let (sizes, has_nodes) = sizes(
            group.at("min_size"),
            group.at("max_size"),
            group.at("desired_capacity"),
        );
        self.has_nodes_for_dns |= has_nodes;
        Ok(naming
            .inputs("", key)
            .append(self.own_subnets(group.at("vpc_zone_identifier")))
            .append(sizes)
            .set("instance_type", template.instance.at("instance_type"))
            .append(scaling_policies(group)?)
            .append(fitting.template.inputs)
            .append(role)
            .set("tags", own_tags)
            .set("autoscaling_group_tags", group_only_tags))
    }

    /// The inputs `tags` and `autoscaling_group_tags`. Our module tags instances through the template,
    /// so a tag that the group gave them goes into the first.
    fn self_managed_tags(
        &self,
        group: &Instance,
        template: &Template<'_>,
        name: &str,
    ) -> Result<(Value, Value)> {
        let cluster_tag: String = format!("{CLUSTER_TAG_PREFIX}{}", self.cluster_name);
        let (mut for_instances, mut for_group) = (Vec::new(), Vec::new());
        for tag in group.items("tag")? {
            let key: &str = tag
                .get("key")
                .as_str()
                .ok_or_else(|| group.sensitive("tag"))?;
            if key == cluster_tag {
                continue;
            }
            for_group.push((key, tag.get("value")));
            if tag.get("propagate_at_launch").is_true() {
                for_instances.push((key, tag.get("value")));
            }
        }
        let for_instances: Value =
            tags::merged([&template.instance_tags, &Value::map(for_instances)]);
        let own: Value = without_default_name(&self.own_tags(&for_instances), name);
        let group_only: Value =
            tags::beyond(&Value::map(for_group), &tags::merged([&self.tags, &own]));
        Ok((own, group_only))
    }
}
