//! What a node pool and its launch template ask of EKS and EC2, apart from the network.

use base64::prelude::{BASE64_STANDARD, Engine};
use model::{
    Argument, Image, KeyId, Known, MetadataAccess, NodeSettings, Selector, TemplateSettings,
    Unknown, UserData, WarmPool, all_hold, any_holds, minor_version,
};

use super::partial_text::what_may_hide_lines;
use super::values::{
    argument, flag, integer, is_set, is_unset, items, optional_string, string, text, why,
};
use super::view::{Item, View};
use crate::value::Value;

const IMAGE_SOURCES: &[&str] = &["aws_ami", "aws_ssm_parameter"];

/// `template` is that of the launch template, if the node group names one.
pub fn of_node_group(
    view: &View<'_>,
    item: Item<'_>,
    template: Argument<TemplateSettings>,
) -> NodeSettings {
    let owned = |value: &Value| string(value).map(str::to_owned);
    let scaling: &Value = item.value.block("scaling_config");
    let desired: &Value = scaling.get("desired_size");
    // eksward moves a desired size that is left alone into the new bounds.
    let is_clamped: bool = item.is_eksward()
        && !item.is_new
        && (view.as_before(item.instance))
            .is_some_and(|old| old.value.block("scaling_config").get("desired_size") == desired);
    let taint = |taint: &Value| {
        owned(taint.get("key"))
            .ok()
            .zip(owned(taint.get("effect")).ok())
    };
    NodeSettings {
        ami_type: argument(item.get("ami_type"), owned),
        instance_types: items(item.get("instance_types"))
            .and_then(|types| types.iter().map(owned).collect()),
        minor_version: argument(item.get("version"), |version| {
            minor_version(looked_up(version)?).ok_or_else(|| why(version))
        }),
        release_version: argument(item.get("release_version"), |release| {
            looked_up(release).map(str::to_owned)
        }),
        has_disk_size: is_set(item.get("disk_size")),
        has_remote_access: is_set(item.get("remote_access")),
        template,
        minimum_size: argument(scaling.get("min_size"), integer),
        desired_size: if is_clamped {
            Argument::Unset
        } else {
            argument(desired, integer)
        },
        maximum_size: argument(scaling.get("max_size"), integer),
        taints: (item.get("taint").as_list().into_iter().flatten())
            .filter_map(taint)
            .collect(),
        warm_pool: argument(item.value.block("warm_pool_config"), |block| {
            Ok(WarmPool {
                hibernates: is(block.get("pool_state"), "HIBERNATED"),
                takes_nodes_back: flag(block.get("reuse_on_scale_in"), false),
            })
        }),
        selectors: Ok(Vec::new()),
    }
}

pub fn of_auto_scaling_group(item: Item<'_>, template: Known<TemplateSettings>) -> NodeSettings {
    let policy: &Value = item.value.block("mixed_instances_policy");
    let overrides: Known<&[Value]> = items(policy.block("launch_template").get("override"));
    // One that has a launch template of its own has an image of its own too.
    let shares_template = |choice: &&Value| {
        is_unset(choice.get("launch_template_specification"))
            && !is_unset(choice.get("instance_type"))
    };
    NodeSettings {
        instance_types: overrides.and_then(|choices| {
            (choices.iter().filter(shares_template))
                .map(|choice| string(choice.get("instance_type")).map(str::to_owned))
                .collect()
        }),
        template: Argument::Set(template),
        ..NodeSettings::UNSET
    }
}

pub fn of_fargate_profile(item: Item<'_>) -> NodeSettings {
    let selector = |block: &Value| match block {
        // It may stand for any number of them.
        Value::Unknown(_) => Err(why(block)),
        _ => Ok(Selector {
            has_namespace: is_set(block.get("namespace")),
            labels: match block.get("labels") {
                Value::Map(labels) => Ok(labels.len()),
                unset if is_unset(unset) => Ok(0),
                other => Err(why(other)),
            },
        }),
    };
    NodeSettings {
        selectors: items(item.get("selector"))
            .and_then(|blocks| blocks.iter().map(selector).collect()),
        ..NodeSettings::UNSET
    }
}

/// A version that is taken from the cluster or from a parameter of AWS's follows it, whatever it is.
fn looked_up(version: &Value) -> Known<&str> {
    match version.revealed() {
        Value::Symbol(_) => Err(Unknown::not_in_inputs(
            "the version is looked up during apply",
        )),
        _ => string(version),
    }
}

fn is(value: &Value, expected: &str) -> Known<bool> {
    optional_string(value).map(|stated| stated == Some(expected))
}

/// `launch` is a launch template or a launch configuration.
pub fn of_template<'a>(view: &View<'a>, launch: &'a Value) -> TemplateSettings {
    let of_interfaces = |name: &str| -> Known<bool> {
        let interfaces = items(launch.get("network_interfaces"))?.iter();
        any_holds(interfaces.map(|interface| is_set(interface.get(name))))
    };
    let profile: &Value = launch.block("iam_instance_profile");
    TemplateSettings {
        image: argument(launch.get("image_id"), |id| image(view, id)),
        instance_type: argument(launch.get("instance_type"), |name| {
            string(name).map(str::to_owned)
        }),
        has_subnet: of_interfaces("subnet_id"),
        has_instance_profile: any_holds(["arn", "name"].map(|key| is_set(profile.get(key)))),
        asks_for_spot: is(
            launch.block("instance_market_options").get("market_type"),
            "spot",
        ),
        hibernates: flag(launch.block("hibernation_options").get("configured"), false),
        has_shutdown_behavior: is_set(launch.get("instance_initiated_shutdown_behavior")),
        has_security_groups_twice: all_hold([
            is_set(launch.get("vpc_security_group_ids")),
            of_interfaces("security_groups"),
        ]),
        user_data: user_data(view, launch),
        metadata: metadata(launch.block("metadata_options")),
        disk_keys: match items(launch.get("block_device_mappings")) {
            Ok(disks) => (disks.iter())
                .filter_map(|disk| disk_key(view, disk.block("ebs")))
                .collect(),
            Err(unknown) => vec![Err(unknown)],
        },
    }
}

/// An image's id says nothing, but the name by which the configuration finds it does.
fn image<'a>(view: &View<'a>, id: &'a Value) -> Known<Image> {
    let gives_it = |source: &Item<'a>| {
        let mut ids = ["value", "insecure_value"].into_iter();
        ids.any(|key| text(source.get(key).revealed()) == text(id.revealed()))
    };
    let source = || {
        let is_known: bool = text(id.revealed()).is_some();
        let mut parameters = view.all(&["aws_ssm_parameter"]).filter(|_| is_known);
        (view.find(IMAGE_SOURCES, id)).or_else(|| parameters.find(gives_it))
    };
    let name: Option<&str> = match text(id).and_then(|id| id.strip_prefix("resolve:ssm:")) {
        Some(parameter) => Some(parameter),
        None => source().and_then(|source| text(source.get("name"))),
    };
    (name.and_then(Image::of_name))
        .ok_or_else(|| Unknown::not_in_inputs("the nodes' image is not known to be one of AWS's"))
}

fn user_data(view: &View<'_>, launch: &Value) -> Known<UserData> {
    let mut choices = ["user_data_base64", "user_data"]
        .into_iter()
        .map(|key| launch.get(key));
    let Some(encoded) = choices.find(|value| !is_unset(value)) else {
        return UserData::of_bytes(&[]);
    };
    let Some(whole) = text(encoded) else {
        let decoded: Value = encoded.base64_decoded();
        let hidden: Option<Unknown> = what_may_hide_lines(&decoded);
        return Ok(UserData::of_text(
            &view.partial_text(&decoded),
            hidden.as_ref(),
        ));
    };
    // A launch configuration keeps only a hash of its `user_data`.
    let is_hash: bool = whole.len() == 40 && whole.bytes().all(|byte| byte.is_ascii_hexdigit());
    match BASE64_STANDARD.decode(whole) {
        Ok(bytes) if !is_hash => UserData::of_bytes(&bytes),
        _ => Err(Unknown::unreadable("the user data cannot be read")),
    }
}

fn metadata(options: &Value) -> Known<MetadataAccess> {
    let hop_limit: Argument<i64> = argument(options.get("http_put_response_hop_limit"), integer);
    Ok(MetadataAccess::of(
        optional_string(options.get("http_endpoint"))?,
        optional_string(options.get("http_tokens"))?,
        hop_limit.value()?.copied(),
    ))
}

/// Returns None for a disk that the template does not encrypt.
fn disk_key(view: &View<'_>, disk: &Value) -> Option<Known<Option<KeyId>>> {
    match (flag(disk.get("encrypted"), false), disk.get("kms_key_id")) {
        (Ok(false), _) => None,
        (_, unset) if is_unset(unset) => Some(Ok(None)),
        (is_encrypted, key) => Some(is_encrypted.and_then(|_| view.key_id(key)).map(Some)),
    }
}
