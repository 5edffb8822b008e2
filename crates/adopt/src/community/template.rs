//! The inputs that managed and self-managed groups share: those of their launch template.

use model::{Architecture, CLUSTER_TAG_PREFIX, Direction, Family, Rule, architecture_of};
use tfplugin::Value;

use super::obstacle::{Fit, Obstacle};
use super::user_data::{self, System, UserData};
use super::{Move, tags};
use crate::state::rules::{RuleResource, listed_rules};
use crate::state::settings::{is_set, settings_beyond};
use crate::state::{Instance, Module};
use crate::writing::{Arguments, FoundRule, Names, slug};

const DEFAULT_AMI_TYPE: &str = "AL2023_x86_64_STANDARD";

/// What our module changes in every launch template.
pub const NEW_TEMPLATE: &str = "The launch template of each node group in the module gains the security group that EKS created, which allows all traffic inside the cluster. A launch template that sets no disk also gains an encrypted gp3 disk. The old rules are all kept. Once every node has that security group, you can delete the rules between the control plane and the nodes.";

/// What our module has an input for, or what says nothing about the nodes.
const CARRIED: [&str; 29] = [
    "arn",
    "block_device_mappings.device_name",
    "block_device_mappings.ebs.delete_on_termination",
    "block_device_mappings.ebs.encrypted",
    "block_device_mappings.ebs.iops",
    "block_device_mappings.ebs.kms_key_id",
    "block_device_mappings.ebs.throughput",
    "block_device_mappings.ebs.volume_size",
    "block_device_mappings.ebs.volume_type",
    "default_version",
    "description",
    "id",
    "image_id",
    "key_name",
    "latest_version",
    "metadata_options.http_endpoint",
    "metadata_options.http_put_response_hop_limit",
    "metadata_options.http_tokens",
    "metadata_options.instance_metadata_tags",
    "monitoring",
    "name",
    "name_prefix",
    "region",
    "tag_specifications",
    "tags",
    "tags_all",
    "update_default_version",
    "user_data",
    "vpc_security_group_ids",
];

/// What a node group says about its launch template.
pub struct TemplateUse<'a> {
    pub key: &'a str,
    pub id: &'a Value,
    pub version: &'a Value,
    /// EKS's type of image. It is `None` for an image that the template names.
    pub ami_type: Option<&'a str>,
    pub instance_type: Option<&'a str>,
    pub is_self_managed: bool,
}

pub struct Template<'a> {
    pub instance: &'a Instance,
    pub inputs: Arguments,
    /// The tags that it gives to instances.
    pub instance_tags: Value,
    pub has_extra_toml: bool,
}

/// Leaves out the tag `Name` if it is the group's name, which our module gives to instances in any case.
pub fn without_default_name(tags: &Value, name: &str) -> Value {
    tags::filtered(tags, |key, value| {
        key != "Name" || value.as_str() != Some(name)
    })
}

/// The group's own template, if the group runs its newest version.
fn own_template<'a>(group: &Module<'a>, used: &TemplateUse<'_>) -> Fit<&'a Instance> {
    let template: &Instance = (group.one("aws_launch_template", "this"))
        .filter(|template| template.at("id") == used.id)
        .ok_or(Obstacle::NoOwnTemplate)?;
    let newest: String = template.at("latest_version").to_string();
    let running: String = match used.version.as_str() {
        Some("$Latest") => newest.clone(),
        Some("$Default") => template.at("default_version").to_string(),
        number => number.unwrap_or_default().to_owned(),
    };
    if running != newest {
        return Err(Obstacle::NoOwnTemplate);
    }
    // Our module pads a key of one letter.
    if used.key.len() < 2 || template.text("name_prefix")? != format!("{}-", used.key) {
        return Err(Obstacle::TemplateName);
    }
    Ok(template)
}

/// For an image that the template names, the type decides only the form of the user data and the disks.
fn ami_type(used: &TemplateUse<'_>, user_data: &UserData) -> Fit<String> {
    let architecture: &str = match used.instance_type.and_then(architecture_of) {
        Some(Architecture::Arm) => "ARM_64",
        _ => "x86_64",
    };
    match (used.ami_type, user_data.system) {
        (Some(kind), None) => Ok(kind.to_owned()),
        (Some(kind), Some(System::Al2023)) if kind.starts_with("AL2023") => Ok(kind.to_owned()),
        (Some(kind), Some(System::Bottlerocket)) if kind.starts_with("BOTTLEROCKET") => {
            Ok(kind.to_owned())
        }
        (None, Some(System::Al2023)) => Ok(format!("AL2023_{architecture}_STANDARD")),
        (None, Some(System::Bottlerocket)) => Ok(format!("BOTTLEROCKET_{architecture}")),
        _ => Err(Obstacle::UserData),
    }
}

fn metadata_options(template: &Instance) -> Fit<Arguments> {
    let option = |name: &str| template.at("metadata_options").at(name);
    // What is not stated depends on the image and the account, so no input is sure to keep it.
    let is_stated = |name: &str| is_set(name, option(name));
    if option("http_endpoint").as_str() == Some("disabled")
        || !is_stated("http_tokens")
        || !is_stated("http_put_response_hop_limit")
    {
        return Err(Obstacle::Settings(
            ["its metadata_options".to_owned()].into(),
        ));
    }
    Ok(Arguments::new()
        .set_unless("http_tokens", option("http_tokens"), "required")
        .set_unless(
            "http_put_response_hop_limit",
            option("http_put_response_hop_limit"),
            1,
        )
        .set_unless(
            "instance_metadata_tags",
            option("instance_metadata_tags"),
            "disabled",
        ))
}

fn disks(template: &Instance) -> Fit<Arguments> {
    let (mut keys, mut disks) = (Names::default(), Arguments::new());
    for disk in template.items("block_device_mappings")? {
        let setting = |name: &str| disk.at("ebs").at(name);
        // hashicorp/aws stores these flags as text, and an empty one if they are not set.
        let flag = |name: &str, when_unset: bool| match setting(name) {
            Value::Unknown => Value::Unknown,
            value => (value.as_str().and_then(|text| text.parse().ok()))
                .unwrap_or(when_unset)
                .into(),
        };
        let ebs = Arguments::new()
            .set_unless("volume_size", setting("volume_size"), 0)
            .set_unless("volume_type", setting("volume_type"), "gp3")
            .set_unless("iops", setting("iops"), 0)
            .set_unless("throughput", setting("throughput"), 0)
            .set_unless("encrypted", flag("encrypted", false), true)
            .set("kms_key_id", setting("kms_key_id"))
            .set_unless(
                "delete_on_termination",
                flag("delete_on_termination", true),
                true,
            );
        let device: &Value = disk.get("device_name");
        let key: String = slug(
            device
                .as_str()
                .unwrap_or_default()
                .trim_start_matches("/dev/"),
        );
        let mapping = Arguments::new()
            .set("device_name", device)
            .object("ebs", ebs);
        disks = disks.object(&keys.take(&key), mapping);
    }
    Ok(disks)
}

impl<'a> Move<'a> {
    pub(super) fn template(&self, group: &Module<'a>, used: &TemplateUse<'_>) -> Fit<Template<'a>> {
        if used.ami_type.is_some_and(|kind| kind.starts_with("AL2_")) {
            return Err(Obstacle::AmazonLinux2);
        }
        let template: &Instance = own_template(group, used)?;
        let user_data: UserData = user_data::read(group, template)?;
        let mut carried: Vec<&str> = CARRIED.to_vec();
        if used.is_self_managed {
            carried.extend(["instance_type", "iam_instance_profile"]);
        }
        if self.is_ipv6() {
            carried.push("metadata_options.http_protocol_ipv6");
        }
        Obstacle::unless_empty(settings_beyond(&template.value, &carried))?;
        let inputs = Arguments::new()
            .set_unless("ami_type", ami_type(used, &user_data)?, DEFAULT_AMI_TYPE)
            .set("ami_id", template.at("image_id"))
            .set("key_name", template.at("key_name"))
            .set_unless(
                "enable_monitoring",
                template.at("monitoring.enabled"),
                false,
            )
            .set("vpc_security_group_ids", self.further_groups(template)?)
            .object("metadata_options", metadata_options(template)?)
            .object("block_device_mappings", disks(template)?);
        let is_for_instances = |own: &&Value| own.get("resource_type").as_str() == Some("instance");
        let specifications: &[Value] = template.items("tag_specifications")?;
        let of_instances: Option<&Value> = specifications.iter().find(is_for_instances);
        Ok(Template {
            instance: template,
            instance_tags: tags::merged([of_instances.map_or(&Value::Null, |own| own.get("tags"))]),
            has_extra_toml: user_data.system == Some(System::Bottlerocket)
                && !user_data.inputs.is_empty(),
            inputs: inputs.append(user_data.inputs),
        })
    }

    /// The template's security groups, apart from the two that our module gives to every node.
    fn further_groups(&self, template: &Instance) -> Fit<Value> {
        let ids: &[Value] = template.items("vpc_security_group_ids")?;
        let all: Vec<&Instance> = self.old.anywhere("aws_security_group");
        let stored = |id: &Value| all.iter().copied().find(|group| group.at("id") == id);
        // A group that the state lacks may have open egress, as EKS's own does.
        let is_closed = |id: &Value| stored(id).is_some_and(|group| !self.has_open_egress(group));
        if !ids.is_empty() && ids.iter().all(is_closed) {
            return Err(Obstacle::ClosedEgress);
        }
        let nodes: Value = self.node_security_group.into();
        let further: Vec<&Value> = (ids.iter())
            .filter(|id| *id != self.security_group_of_eks() && **id != nodes)
            .collect();
        let tag: String = format!("{CLUSTER_TAG_PREFIX}{}", self.cluster_name);
        let is_tagged = |group: &Instance| !group.at("tags").get(&tag).is_null();
        if further.iter().filter_map(|id| stored(id)).any(is_tagged) {
            return Err(Obstacle::TaggedSecurityGroup);
        }
        Ok(Value::list(further))
    }

    fn has_open_egress(&self, group: &Instance) -> bool {
        let id: &str = group.at("id").as_str().unwrap_or_default();
        let separate = (self.old.state.iter().filter_map(RuleResource::of))
            .filter(|resource| resource.is_on(id))
            .filter_map(|resource| resource.rules());
        let mut rules = separate
            .chain(listed_rules(group, Direction::Egress))
            .flatten();
        rules.any(|found: FoundRule| found.rule == Rule::open_egress(Family::V4))
    }
}
