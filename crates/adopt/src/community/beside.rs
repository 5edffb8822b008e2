//! Deals with what our module did not claim. It becomes a resource beside the module where eksward can
//! write one, and is otherwise forgotten. Nothing is destroyed.

use model::{SecurityGroupId, policy_name};
use provider::Eksward;
use terraform::Key;
use tfplugin::{Block, Provider, Value};

use super::self_managed_nodes::template_paths;
use super::{Move, copied, user_data};
use crate::adoption::listed;
use crate::error::Result;
use crate::state::Instance;
use crate::writing::{Arguments, FoundRule, RULE_SET, arguments_of, chosen_settings, rule_set};

/// These exist only in the state. They are forgotten too, because Terraform finds a cycle in a plan that
/// destroys `time_sleep` and forgets the rules that it waited for.
const NOT_IN_AWS: [&str; 2] = ["null_resource", "time_sleep"];

/// An old instance, and its new address.
type Kept<'a> = (&'a Instance, String);

fn new_type(old: &str) -> Option<&str> {
    match old {
        "aws_eks_node_group" => Some("eksward_node_group"),
        "aws_security_group" => Some("eksward_security_group"),
        _ => copied::can_be_copied(old).then_some(old),
    }
}

/// Writes the schema's arguments. A block that is sensitive as a whole cannot be written.
fn by_schema(schema: &Block, instance: &Instance) -> Result<Arguments> {
    for nested in &schema.blocks {
        instance.items(nested.name)?;
    }
    Ok(arguments_of(
        schema,
        &chosen_settings(schema, &instance.value),
    ))
}

/// Has a node group follow its launch template, if that is kept too and the group runs its newest version.
fn following_template(arguments: Arguments, group: &Instance, kept: &[Kept<'_>]) -> Arguments {
    let [id, version] = template_paths(group);
    let is_followed = |(template, _): &&Kept<'_>| {
        template.at("id") == group.at(&id)
            && group.at(&version).as_str() == Some(&template.at("latest_version").to_string())
    };
    match kept.iter().find(is_followed) {
        Some((_, template)) => arguments.replace(&version, &format!("{template}.latest_version")),
        None => arguments,
    }
}

/// Attachments, inline policies and instance profiles name their role, so no ARN leads to it.
fn naming_role(arguments: Arguments, instance: &Instance, kept: &[Kept<'_>]) -> Arguments {
    let is_its_role = |(role, _): &&Kept<'_>| {
        role.type_name == "aws_iam_role"
            && role.module == instance.module
            && role.at("name") == instance.at("role")
    };
    match kept.iter().find(is_its_role) {
        Some((_, role)) => arguments.replace("role", &format!("{role}.name")),
        None => arguments,
    }
}

impl<'a> Move<'a> {
    pub(super) fn keep_the_rest(&mut self, provider: &Eksward) -> Result<()> {
        let mut kept: Vec<Kept<'a>> = Vec::new();
        for instance in self.old.descendants() {
            if let Some(type_name) = new_type(&instance.type_name)
                && !self.is_claimed(instance)
            {
                let address: String =
                    (self.configuration).new_address(type_name, &self.label(instance));
                self.move_to(instance, &address);
                let attribute: &str = if type_name.starts_with("aws_iam_") {
                    "arn"
                } else {
                    "id"
                };
                if let Some(id) = instance.at(attribute).as_str() {
                    self.configuration
                        .refer(id, format!("{address}.{attribute}"));
                }
                kept.push((instance, address));
            }
        }
        for (instance, address) in &kept {
            let schema =
                new_type(&instance.type_name).and_then(|own| provider.schema().resources.get(own));
            let arguments: Arguments = match (instance.type_name.as_str(), schema) {
                ("aws_eks_node_group", Some(schema)) => {
                    following_template(by_schema(&schema.block, instance)?, instance, &kept)
                        .replace("cluster_name", &self.in_module("cluster_name"))
                        .created_before_destroyed()
                }
                (_, Some(schema)) => by_schema(&schema.block, instance)?,
                ("aws_autoscaling_group", _) => {
                    following_template(copied::arguments(instance, &[])?, instance, &kept)
                        .created_before_destroyed()
                }
                ("aws_launch_template", _) => self.launch_template(instance, address)?,
                _ => naming_role(copied::arguments(instance, &[])?, instance, &kept),
            };
            self.configuration.resource(address, arguments);
            if instance.type_name == "aws_security_group" {
                self.keep_rules(instance)?;
            }
        }
        self.note_kept(&kept);
        self.forget_the_rest();
        Ok(())
    }

    /// Such as `eks_workers`, or `eks_cluster_encryption`.
    fn label(&self, instance: &Instance) -> String {
        let mut words: Vec<&str> = vec![&self.call];
        for step in instance.module.iter().skip(self.old.depth()) {
            if let Key::Name(key) = &step.key {
                words.push(key);
            }
        }
        words.extend(Some(policy_name(instance.own_name())).filter(|name| *name != "this"));
        words.join("_")
    }

    /// User data is written as text where it is that, so that a person can edit it.
    fn launch_template(&mut self, template: &Instance, address: &str) -> Result<Arguments> {
        let is_secret: bool = user_data::cloudinit_of(&self.old, template)
            .is_some_and(|source| !source.at("part").is_wholly_known());
        let encoded: &Value = if is_secret {
            &Value::Unknown
        } else {
            template.at("user_data")
        };
        // The engines normalise text outside ASCII, which would change the encoded form.
        let text: Option<String> = (encoded.as_str().and_then(user_data::decoded))
            .filter(|text| !text.is_empty() && text.is_ascii());
        let user_data: Arguments = match text {
            Some(text) => {
                let label: &str = address.rsplit('.').next().unwrap_or_default();
                let name: String = format!("{label}_user_data");
                (self.configuration).declare("locals", &[], Arguments::new().set(&name, text));
                Arguments::new().code("user_data", format!("base64encode(local.{name})"))
            }
            None => Arguments::new().set("user_data", encoded),
        };
        Ok(copied::arguments(template, &["user_data"])?.paragraph(user_data))
    }

    fn keep_rules(&mut self, group: &Instance) -> Result<()> {
        let id = SecurityGroupId(group.required_text("id")?.to_owned());
        let found: Vec<FoundRule> = self.take_rules_on(&id);
        if !found.is_empty() {
            let address: String = (self.configuration).new_address(RULE_SET, &self.label(group));
            (self.configuration).resource(&address, rule_set(&id, None, &found));
        }
        Ok(())
    }

    /// A node group's note covers its template, role and attachments.
    fn note_kept(&mut self, kept: &[Kept<'_>]) {
        let of_types = |types: &[&str]| {
            let is_wanted = |(own, _): &&Kept<'_>| types.contains(&own.type_name.as_str());
            listed(kept.iter().filter(is_wanted).map(|(_, address)| address))
        };
        let policies: String = of_types(&["aws_iam_policy", "aws_iam_role_policy"]);
        if !policies.is_empty() {
            (self.notes.beside_module).push(format!("The old module's IAM policies: {policies}."));
        }
        let groups: String = of_types(&["aws_security_group"]);
        if !groups.is_empty() {
            self.notes.beside_module.push(format!(
                "The security groups that cannot move into the module with their current names: {groups}."
            ));
        }
    }

    fn forget_the_rest(&mut self) {
        let mut has_tags_of_eks_group: bool = false;
        let mut rest: Vec<&Instance> = self.old.descendants();
        rest.retain(|instance| !self.is_claimed(instance));
        for instance in rest {
            self.forget(instance);
            if instance.type_name == "aws_ec2_tag" {
                has_tags_of_eks_group = true;
            } else if !NOT_IN_AWS.contains(&instance.type_name.as_str()) {
                let address: String = self.short(instance);
                self.notes.left_out.push(format!(
                    "{address} stays in AWS, but is no longer managed here. Either the module has no matching resource, or one of its values is sensitive."
                ));
            }
        }
        if has_tags_of_eks_group {
            self.notes.left_out.push(
                "The tags on the security group that EKS created stay in AWS, but are no longer managed here."
                    .to_owned(),
            );
        }
    }
}
