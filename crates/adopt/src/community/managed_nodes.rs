//! The input `eks_managed_node_groups`.

use tfplugin::Value;

use super::naming::Naming;
use super::obstacle::{Fit, Obstacle};
use super::roles::{RoleTarget, own_role, supplied_role};
use super::template::{Template, TemplateUse, without_default_name};
use super::{Move, index, tags, timeouts};
use crate::adoption::listed;
use crate::error::Result;
use crate::state::settings::settings_beyond;
use crate::state::{Instance, Module};
use crate::writing::{Arguments, Names, slug};

/// What our module has an input for, or what EKS only reports.
const CARRIED: [&str; 26] = [
    "ami_type",
    "arn",
    "capacity_type",
    "cluster_name",
    "force_update_version",
    "id",
    "instance_types",
    "labels",
    "launch_template",
    "node_group_name",
    "node_group_name_prefix",
    "node_repair_config.enabled",
    "node_role_arn",
    "region",
    "release_version",
    "resources",
    "scaling_config",
    "status",
    "subnet_ids",
    "tags",
    "tags_all",
    "taint",
    "timeouts",
    "update_config",
    "version",
    "warm_pool_config",
];

/// `min_size`, `max_size` and `desired_size`, and whether the group starts with any node.
pub fn sizes(min: &Value, max: &Value, desired: &Value) -> (Arguments, bool) {
    let inputs = Arguments::new()
        .set("min_size", min)
        .set("max_size", max)
        .set_unless("desired_size", desired, min);
    (inputs, desired.as_i32().is_some_and(|size| size > 0))
}

fn taints(group: &Instance) -> Result<Arguments> {
    let (mut keys, mut taints) = (Names::default(), Arguments::new());
    for taint in group.items("taint")? {
        let key: String = keys.take(&slug(taint.get("key").as_str().unwrap_or_default()));
        taints = taints.object(
            &key,
            Arguments::new().copy(taint, &["key", "value", "effect"]),
        );
    }
    Ok(taints)
}

/// How EKS updates, repairs and warms the nodes.
fn operation(group: &Instance) -> Arguments {
    let update = |name: &str| group.at("update_config").at(name);
    let mut update_config = Arguments::new()
        .set_unless("max_unavailable", update("max_unavailable"), 0)
        .set_unless(
            "max_unavailable_percentage",
            update("max_unavailable_percentage"),
            0,
        )
        .set_unless("update_strategy", update("update_strategy"), "DEFAULT");
    if update_config == Arguments::new().set("max_unavailable", 1) {
        update_config = Arguments::new();
    }
    let repair =
        Arguments::new().set_unless("enabled", group.at("node_repair_config.enabled"), false);
    let warm_pool = Arguments::new().copy(
        group.at("warm_pool_config"),
        &[
            "min_size",
            "max_group_prepared_capacity",
            "pool_state",
            "reuse_on_scale_in",
        ],
    );
    Arguments::new()
        .set_unless(
            "force_update_version",
            group.at("force_update_version"),
            false,
        )
        .object("update_config", update_config)
        .object("node_repair_config", repair)
        .object("warm_pool_config", warm_pool)
        .append(timeouts(group))
}

impl<'a> Move<'a> {
    pub(super) fn managed_node_groups(&mut self) -> Result<Arguments> {
        let (mut groups, mut moved) = (Arguments::new(), Vec::<String>::new());
        for (key, module) in self.old.children("eks_managed_node_group") {
            let Some(group) = module.one("aws_eks_node_group", "this") else {
                continue;
            };
            match self.fit_managed(key, &module, group) {
                Ok(template) => {
                    groups = groups.object(key, self.move_managed(key, &module, group, template)?);
                    moved.push(format!("{key:?}"));
                }
                Err(obstacle) => (self.notes.beside_module).push(format!(
                    "The managed node group {key:?}, because {obstacle}."
                )),
            }
        }
        if !moved.is_empty() {
            self.notes.changes.push(format!(
                "EKS replaces the nodes of {} in a rolling update. The new nodes get the newest image for their Kubernetes version, unless you set ami_release_version.",
                listed(moved)
            ));
        }
        Ok(Arguments::new().object("eks_managed_node_groups", groups))
    }

    fn fit_managed(&self, key: &str, module: &Module<'a>, group: &Instance) -> Fit<Template<'a>> {
        let used = TemplateUse {
            key,
            id: group.at("launch_template.id"),
            version: group.at("launch_template.version"),
            ami_type: Some(group.required_text("ami_type")?).filter(|kind| *kind != "CUSTOM"),
            instance_type: group
                .items("instance_types")?
                .first()
                .and_then(Value::as_str),
            is_self_managed: false,
        };
        let template: Template<'_> = self.template(module, &used)?;
        Obstacle::unless_empty(settings_beyond(&group.value, &CARRIED))?;
        // On a custom image our module writes labels and taints into the TOML, where these may clash.
        let has_kubelet_settings: bool =
            group.at("labels").is_given() || group.at("taint").is_given();
        if used.ami_type.is_none() && template.has_extra_toml && has_kubelet_settings {
            return Err(Obstacle::UserData);
        }
        Ok(template)
    }

    fn move_managed(
        &mut self,
        key: &str,
        module: &Module<'_>,
        group: &Instance,
        template: Template<'_>,
    ) -> Result<Arguments> {
        let naming: Naming<'_> = Naming::of(group, "node_group_name")?;
        let todays_tags: Value = tags::merged([&template.instance_tags, group.at("tags")]);
        let own_tags: Value = without_default_name(&self.own_tags(&todays_tags), naming.name);
        let all_tags: Value = tags::merged([&self.tags, &own_tags]);
        self.move_in(
            group,
            &format!("eksward_node_group.this{}", index(key)),
            &all_tags,
        );
        let to: String = format!(
            "module.managed_template{}.aws_launch_template.this",
            index(key)
        );
        self.move_in(template.instance, &to, &all_tags);
        let role: Arguments = match own_role(module, group.at("node_role_arn")) {
            Some(role) => {
                let target = RoleTarget {
                    module: format!("module.managed_role{}", index(key)),
                    input: "iam_role_",
                    default_name: format!("{}-eks-node-group", naming.name),
                    policies: Vec::new(),
                    tags: all_tags,
                };
                self.move_node_role(module, role, target)?
            }
            None => supplied_role(group.at("node_role_arn")),
        };
        let size = |name: &str| group.at("scaling_config").at(name);
        let (sizes, has_nodes) = sizes(size("min_size"), size("max_size"), size("desired_size"));
        let ami_type: &str = group.text("ami_type")?;
        self.has_nodes_for_dns |=
            has_nodes && !ami_type.starts_with("WINDOWS") && !group.at("taint").is_given();
        let version: Option<&Value> = (ami_type != "CUSTOM").then(|| group.at("version"));
        Ok(naming
            .inputs("", key)
            .append(self.own_subnets(group.at("subnet_ids")))
            .append(sizes)
            .set_unless("kubernetes_version", version, self.cluster.at("version"))
            .set("instance_types", group.at("instance_types"))
            .set_unless("capacity_type", group.at("capacity_type"), "ON_DEMAND")
            .set("labels", group.at("labels"))
            .object("taints", taints(group)?)
            .append(operation(group))
            .append(template.inputs)
            .append(role)
            .set("tags", own_tags))
    }
}
