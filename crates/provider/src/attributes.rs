//! Attributes, checks and generated names that several resources share.

use analysis::refusals::versions;
use aws_sdk_eks::primitives::{DateTime, DateTimeFormat};
pub use model::{NAME_SUFFIX_LENGTH, prefix_of};
use model::{SecurityGroupId, Tags, minor_version};
use tfplugin::{Attribute, Diagnostic, Diagnostics, OnChange, Type, Value};

use crate::refusals::as_check;

type Check = Result<(), String>;

/// The string at `path`, or an empty one. Use it only where the schema requires the string and it
/// is already known.
pub fn text<'a>(value: &'a Value, path: &str) -> &'a str {
    value.at(path).as_str().unwrap_or_default()
}

pub fn strings() -> Type {
    Type::set(Type::String)
}

pub fn region() -> Attribute {
    Attribute::optional_computed(
        "region",
        Type::String,
        "The AWS region. Default: the provider's region.",
    )
    .checked(check_region)
    .replaces()
}

/// The `region` attribute of a data source, where a change replaces nothing.
pub fn region_to_read() -> Attribute {
    Attribute {
        on_change: OnChange::Update,
        ..region()
    }
}

/// Returns `stored` if it means the same as `actual`, so that a null entry in the user's map does
/// not show as drift.
pub fn map_as_stored(stored: &Value, actual: Tags) -> Value {
    if stored.to_string_map::<Tags>().as_ref() == Some(&actual) {
        stored.clone()
    } else {
        Value::map(actual)
    }
}

/// Formats a time in RFC 3339, to the second, as hashicorp/aws stores it.
pub fn timestamp(time: Option<&DateTime>) -> Value {
    time.and_then(|time| {
        DateTime::from_secs(time.secs())
            .fmt(DateTimeFormat::DateTime)
            .ok()
    })
    .into()
}

/// Reports each pair of paths that are both set.
pub fn forbid_together(config: &Value, pairs: &[(&str, &str)], diagnostics: &mut Diagnostics) {
    for (one, other) in pairs {
        if config.at(one).is_given() && config.at(other).is_given() {
            diagnostics.push(Diagnostic::invalid(
                *other,
                format!("{one} and {other} cannot both be set. Remove one of them."),
            ));
        }
    }
}

pub fn require_one_of(
    config: &Value,
    block: &str,
    names: [&str; 2],
    diagnostics: &mut Diagnostics,
) {
    let [one, other] = names.map(|name| format!("{block}.{name}"));
    forbid_together(config, &[(&one, &other)], diagnostics);
    if config.at(block).is_given() && config.at(&one).is_null() && config.at(&other).is_null() {
        diagnostics.push(Diagnostic::invalid(
            block,
            format!("Set {} or {}.", names[0], names[1]),
        ));
    }
}

fn check(holds: bool, text: &str, what: &str, example: &str) -> Check {
    if holds {
        Ok(())
    } else {
        Err(format!(
            "{text:?} is not {what}. Use a form such as {example:?}."
        ))
    }
}

pub fn check_not_empty(text: &str) -> Check {
    if text.is_empty() {
        Err("The value is empty. Set a value, or remove the argument if it is optional.".to_owned())
    } else {
        Ok(())
    }
}

fn is_dns_label(text: &str) -> bool {
    let is_plain = text
        .bytes()
        .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-');
    is_plain && !text.is_empty() && text.trim_matches('-') == text
}

pub fn check_namespace(text: &str) -> Check {
    check(
        is_dns_label(text) && text.len() <= 63,
        text,
        "the name of one Kubernetes namespace",
        "kube-system",
    )
}

pub fn check_service_account(text: &str) -> Check {
    let is_name = text.split('.').all(is_dns_label) && text.len() <= 253;
    check(
        is_name,
        text,
        "the name of one Kubernetes service account",
        "ebs-csi-controller-sa",
    )
}

pub fn check_region(text: &str) -> Check {
    let is_plain = text
        .bytes()
        .all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-');
    check(
        is_plain && text.contains('-') && text.ends_with(|c: char| c.is_ascii_digit()),
        text,
        "a region",
        "eu-west-1",
    )
}

fn is_arn(text: &str, service: &str, resource_start: &str) -> bool {
    matches!(text.splitn(6, ':').collect::<Vec<_>>()[..], ["arn", partition, of, _, _, resource]
        if !partition.is_empty() && of == service && resource.len() > resource_start.len() && resource.starts_with(resource_start))
}

pub fn check_role_arn(text: &str) -> Check {
    check(
        is_arn(text, "iam", "role/"),
        text,
        "the ARN of an IAM role",
        "arn:aws:iam::111122223333:role/NAME",
    )
}

pub fn check_key_arn(text: &str) -> Check {
    check(
        is_arn(text, "kms", ""),
        text,
        "the ARN of a KMS key",
        "arn:aws:kms:us-east-1:111122223333:key/ID",
    )
}

pub fn check_group_id(text: &str) -> Check {
    SecurityGroupId::parse(text)
        .map(drop)
        .map_err(|problem| problem.0)
}

pub fn check_subnet_id(text: &str) -> Check {
    check(
        text.starts_with("subnet-"),
        text,
        "the id of a subnet",
        "subnet-0123456789abcdef0",
    )
}

pub fn check_vpc_id(text: &str) -> Check {
    check(
        text.starts_with("vpc-"),
        text,
        "the id of a VPC",
        "vpc-0123456789abcdef0",
    )
}

pub fn check_version(text: &str) -> Check {
    match minor_version(text) {
        Some(minor) => as_check(versions::of_spelling(minor)),
        None => check(false, text, "a Kubernetes minor version in quotes", "1.30"),
    }
}

/// EKS's rule for the names of clusters and node groups.
pub fn check_eks_name(text: &str, longest: usize) -> Check {
    let is_plain = text
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'));
    if is_plain && text.len() <= longest && text.starts_with(|c: char| c.is_ascii_alphanumeric()) {
        return Ok(());
    }
    Err(format!(
        "{text:?} is not allowed. Use up to {longest} letters, digits, hyphens and underscores, starting with a letter or digit."
    ))
}

pub fn check_cluster_name(text: &str) -> Check {
    check_eks_name(text, 100)
}

/// The planned name if there is one, and otherwise a new name that starts with the planned prefix.
pub fn name_or_generated(planned: &Value, name: &str, prefix: &str) -> String {
    planned.get(name).to_text().unwrap_or_else(|| {
        let prefix = planned.get(prefix).as_str().unwrap_or(DEFAULT_NAME_PREFIX);
        let time = jiff::Timestamp::now().strftime("%Y%m%d%H%M%S%4f");
        format!("{prefix}{time}{:08x}", uuid::Uuid::new_v4().as_fields().0)
    })
}

pub const DEFAULT_NAME_PREFIX: &str = "terraform-";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_generated_name_gives_back_its_prefix() {
        let name = name_or_generated(
            &Value::object([("prefix", "web-".into())]),
            "name",
            "prefix",
        );
        assert_eq!(prefix_of(&name), Some("web-"));
        assert_eq!(prefix_of("web-20240131120000123400000001"), Some("web-"));
        assert_eq!(prefix_of("a-long-name-that-someone-typed-out"), None);
        assert_eq!(prefix_of("éééééééééééééa"), None);
    }
}
