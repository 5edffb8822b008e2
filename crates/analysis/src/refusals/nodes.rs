//! What EKS refuses in a managed node group, in its launch template, and in a Fargate profile.

use std::collections::BTreeSet;

use model::{
    Architecture, Argument, Image, Known, NodeSettings, OperatingSystem, Selector,
    TemplateSettings, UserDataFormat, all_hold, architecture_of, holds_for, negated,
};

use super::Refusals;
use crate::words::{NAMES_IN_A_SENTENCE, listed};

const TEMPLATE: &str = "launch_template";
const MAX_INSTANCE_TYPES: usize = 20;
const MAX_SELECTORS: usize = 5;
const MAX_SELECTOR_LABELS: usize = 5;
const DEFAULT_INSTANCE_TYPE: &str = "t3.medium";
pub const LAST_VERSION_WITH_AL2: u32 = 32;

/// The rules that hold for every request, and that need no default and no other object.
pub fn of_arguments(settings: &NodeSettings) -> Refusals {
    let mut refusals = Refusals::default();
    let [minimum, desired, maximum]: [(&'static str, &Argument<i64>); 3] = [
        ("scaling_config.min_size", &settings.minimum_size),
        ("scaling_config.desired_size", &settings.desired_size),
        ("scaling_config.max_size", &settings.maximum_size),
    ];
    for ((low_name, low), (high_name, high)) in
        [(minimum, maximum), (minimum, desired), (desired, maximum)]
    {
        if *low != Argument::Unset
            && *high != Argument::Unset
            && let Some((Some(low), Some(high))) = refusals
                .known(low.value())
                .zip(refusals.known(high.value()))
            && refusals.found.is_empty()
        {
            refusals.add_if(
                Ok(low > high),
                low_name,
                format!("{low_name} is {low}, above {high_name} of {high}."),
                format!("Lower {low_name} or raise {high_name}."),
            );
        }
    }
    let mut seen: BTreeSet<&(String, String)> = BTreeSet::new();
    for taint @ (key, effect) in &settings.taints {
        let cause: String = format!("Two taints have key {key:?} and effect {effect}.");
        refusals.add_if(
            Ok(!seen.insert(taint)),
            "taint",
            cause,
            "Remove one of the two taints.",
        );
    }
    refusals.and(of_warm_pool(settings))
}

fn of_warm_pool(settings: &NodeSettings) -> Refusals {
    let mut refusals = Refusals::default();
    let is_of_type = |start: &str| (settings.ami_type).is_set_and(|own| Ok(own.starts_with(start)));
    refusals.add_if(
        all_hold([settings.warm_pool.is_set(), is_of_type("CUSTOM")]),
        "warm_pool_config",
        "EKS has no warm pools for a custom image.",
        "Remove warm_pool_config, or use one of EKS's images.",
    );
    refusals.add_if(
        all_hold([
            (settings.warm_pool).is_set_and(|pool| pool.hibernates.clone()),
            is_of_type("BOTTLEROCKET"),
        ]),
        "warm_pool_config.pool_state",
        "Bottlerocket nodes cannot hibernate.",
        "Use \"STOPPED\" or \"RUNNING\".",
    );
    refusals.add_if(
        all_hold([
            (settings.warm_pool).is_set_and(|pool| pool.takes_nodes_back.clone()),
            is_of_type("BOTTLEROCKET"),
        ]),
        "warm_pool_config.reuse_on_scale_in",
        "Bottlerocket nodes cannot return to a warm pool.",
        "Remove reuse_on_scale_in.",
    );
    refusals
}

/// The arguments that exclude each other. These rules take a node group as it is written, because
/// EKS fills some of the arguments in once it exists.
pub fn of_conflicts(settings: &NodeSettings) -> Refusals {
    let mut refusals = Refusals::default();
    for (argument, is_set, place) in [
        (
            "disk_size",
            &settings.has_disk_size,
            "block_device_mappings",
        ),
        ("remote_access", &settings.has_remote_access, "key_name"),
    ] {
        refusals.add_if(
            all_hold([settings.template.is_set(), is_set.clone()]),
            argument,
            format!("launch_template and {argument} cannot be used together."),
            format!("Remove {argument}, and use the template's {place}."),
        );
    }
    let count: Known<usize> = length(&settings.instance_types);
    refusals.add_if(
        holds_for(&count, |count| *count > MAX_INSTANCE_TYPES),
        "instance_types",
        format!("EKS takes at most {MAX_INSTANCE_TYPES} instance types for a node group."),
        "Remove some instance types, or add a second node group.",
    );
    refusals.add_if(
        all_hold([
            holds_for(&count, |count| *count > 0),
            settings.template_has(|template| template.instance_type.is_set()),
        ]),
        "instance_types",
        "Both the node group and its launch template name an instance type.",
        "Remove instance_type from the template.",
    );
    for (argument, is_set) in [
        (
            "ami_type",
            (settings.ami_type).is_set_and(|own| Ok(own != "CUSTOM")),
        ),
        ("version", settings.minor_version.is_set()),
        ("release_version", settings.release_version.is_set()),
    ] {
        refusals.add_if(
            all_hold([settings.has_own_image(), is_set]),
            argument,
            format!("The launch template names an image, so EKS refuses {argument}."),
            format!("Remove {argument}, or remove image_id from the template."),
        );
    }
    refusals
}

fn length<T>(list: &Known<Vec<T>>) -> Known<usize> {
    list.as_ref().map(Vec::len).map_err(Clone::clone)
}

/// What a managed node group's launch template may not hold.
pub fn of_template(settings: &NodeSettings) -> Refusals {
    type Test = fn(&TemplateSettings) -> &Known<bool>;
    let forbidden: [(Test, &str, &str); 5] = [
        (
            |own| &own.has_subnet,
            "subnet_id",
            "EKS takes the subnets from the node group's subnet_ids.",
        ),
        (
            |own| &own.has_instance_profile,
            "iam_instance_profile",
            "EKS creates the instance profile from node_role_arn.",
        ),
        (
            |own| &own.asks_for_spot,
            "instance_market_options",
            "Set capacity_type = \"SPOT\" on the node group.",
        ),
        (
            |own| &own.hibernates,
            "hibernation_options",
            "EKS stops and replaces its nodes itself.",
        ),
        (
            |own| &own.has_shutdown_behavior,
            "instance_initiated_shutdown_behavior",
            "EKS stops and replaces its nodes itself.",
        ),
    ];
    let mut refusals = Refusals::default();
    for (test, argument, instead) in forbidden {
        refusals.add_if(
            settings.template_has(|template| test(template).clone()),
            TEMPLATE,
            format!(
                "The launch template sets {argument}, which EKS refuses for a managed node group."
            ),
            format!("Remove {argument} from the launch template. {instead}"),
        );
    }
    refusals
        .and(of_security_groups(settings))
        .and(of_user_data(settings))
}

/// EC2 refuses this, so it holds for an Auto Scaling group too.
pub fn of_security_groups(settings: &NodeSettings) -> Refusals {
    let mut refusals = Refusals::default();
    refusals.add_if(
        settings.template_has(|template| template.has_security_groups_twice.clone()),
        TEMPLATE,
        "The launch template names security groups both for the instance and for a network interface.",
        "Move the security groups from vpc_security_group_ids to the network interface.",
    );
    refusals
}

/// EKS merges the user data with its own, unless the template names an image.
fn of_user_data(settings: &NodeSettings) -> Refusals {
    use OperatingSystem::{AmazonLinux2, AmazonLinux2023, Bottlerocket};
    use UserDataFormat::{MimeMultipart, Other, Script, Toml};
    let is_wrong = |systems: &[OperatingSystem], formats: &[UserDataFormat]| {
        all_hold([
            settings.template_has(|template| {
                template.user_data_has(|data| holds_for(&data.format, |own| formats.contains(own)))
            }),
            negated(settings.has_own_image()),
            holds_for(&settings.image(), |image| systems.contains(&image.system)),
        ])
    };
    let mut refusals = Refusals::default();
    refusals.add_if(
        is_wrong(&[AmazonLinux2, AmazonLinux2023], &[Script, Toml, Other]),
        TEMPLATE,
        "The launch template's user data is not a MIME multipart document, so EKS cannot add its own user data.",
        "Wrap the user data in a MIME multipart document. The cloudinit_config data source does that, with gzip = false.",
    );
    refusals.add_if(
        is_wrong(&[Bottlerocket], &[Script, MimeMultipart]),
        TEMPLATE,
        "The launch template's user data is not TOML. Bottlerocket accepts only TOML.",
        "Write the user data as Bottlerocket settings. A script can run as a bootstrap container.",
    );
    refusals
}

/// The pool's own, or else its template's. It is empty if neither names one.
pub fn instance_types(settings: &NodeSettings) -> Known<Vec<String>> {
    let own: Vec<String> = settings.instance_types.clone()?;
    match settings.template.value() {
        _ if !own.is_empty() => Ok(own),
        Ok(Some(template)) => Ok(Vec::from_iter(template.instance_type.value()?.cloned())),
        Ok(None) => Ok(own),
        Err(unknown) => Err(unknown),
    }
}

/// `is_managed` is false for an Auto Scaling group, which has no default type.
pub fn of_architecture(settings: &NodeSettings, is_managed: bool) -> Refusals {
    let mut refusals = Refusals::default();
    let image: Known<Image> = settings.image();
    if image.as_ref().is_err_and(|why| why.is_missing_from_input()) {
        return refusals;
    }
    let (Some(image), Some(mut types)) = (
        refusals.known(image),
        refusals.known(instance_types(settings)),
    ) else {
        return refusals;
    };
    if types.is_empty() && is_managed {
        types.push(DEFAULT_INSTANCE_TYPE.to_owned());
    }
    let other: Architecture = match image.architecture {
        Architecture::X86 => Architecture::Arm,
        Architecture::Arm => Architecture::X86,
    };
    types.retain(|name| architecture_of(name) == Some(other));
    refusals.add_if(
        Ok(!types.is_empty()),
        "instance_types",
        format!(
            "The image is for {}, and cannot start on {}, whose processors are {other}.",
            image.architecture,
            listed(&types, NAMES_IN_A_SENTENCE)
        ),
        format!(
            "Use the same architecture for the instance types and for the ami_type or image. A node group's defaults are {} and {DEFAULT_INSTANCE_TYPE}.",
            Image::DEFAULT_TYPE
        ),
    );
    refusals
}

/// `version` is the one that the nodes are to have.
pub fn of_amazon_linux_2(settings: &NodeSettings, version: &Known<u32>) -> Refusals {
    let mut refusals = Refusals::default();
    refusals.add_if(
        all_hold([
            (settings.ami_type).is_set_and(|own| Ok(own.starts_with("AL2_"))),
            holds_for(version, |version| *version > LAST_VERSION_WITH_AL2),
        ]),
        "ami_type",
        format!(
            "There are no Amazon Linux 2 images for Kubernetes after 1.{LAST_VERSION_WITH_AL2}."
        ),
        "Use an AL2023 or Bottlerocket ami_type. Both use a different format of user data.",
    );
    refusals
}

pub fn of_selectors(selectors: &[Selector]) -> Refusals {
    let mut refusals = Refusals::default();
    let any = |test: fn(&Selector) -> Known<bool>| model::any_holds(selectors.iter().map(test));
    refusals.add_if(
        Ok(selectors.len() > MAX_SELECTORS),
        "selector",
        "A Fargate profile has at most five selectors.",
        "Use a wildcard in the namespace, or a second profile.",
    );
    refusals.add_if(
        any(|selector| negated(selector.has_namespace.clone())),
        "selector",
        "A selector has no namespace.",
        "Set the selector's namespace. A wildcard such as \"*\" is allowed.",
    );
    refusals.add_if(
        any(|selector| holds_for(&selector.labels, |count| *count > MAX_SELECTOR_LABELS)),
        "selector",
        "A selector has more than five labels.",
        "Remove some of the labels.",
    );
    refusals
}
