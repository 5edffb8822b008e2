//! Whether the policy of an S3 gateway endpoint lets nodes download images.

use serde_json::Value;
use wildmatch::WildMatch;

use crate::{Known, Unknown, partition_of_region};

/// ECR keeps the layers of every image in a bucket of its own in each region. A statement with a
/// condition may or may not apply, so it can allow but never proves a refusal.
pub fn may_serve_image_layers(policy: &str, region: &str) -> Known<bool> {
    let policy: Value = serde_json::from_str(policy)
        .map_err(|_| Unknown::unreadable("the VPC endpoint's policy is not JSON"))?;
    let layer: String = format!(
        "arn:{}:s3:::prod-{region}-starport-layer-bucket/layer",
        partition_of_region(region)
    );
    let (mut is_allowed, mut is_denied) = (false, false);
    for statement in one_or_many(&policy["Statement"]) {
        if !names(statement, "Action", "s3:getobject") || !names(statement, "Resource", &layer) {
            continue;
        }
        let is_for_everyone: bool =
            statement["Principal"] == "*" || statement["Principal"]["AWS"] == "*";
        is_allowed |= statement["Effect"] == "Allow";
        is_denied |=
            statement["Effect"] == "Deny" && is_for_everyone && statement["Condition"].is_null();
    }
    Ok(is_allowed && !is_denied)
}

/// Whether the statement's `Action` or `Resource`, or the same with `Not`, includes the value.
fn names(statement: &Value, element: &str, value: &str) -> bool {
    let lists_it = |patterns: &Value| {
        let mut patterns = one_or_many(patterns).iter().filter_map(Value::as_str);
        // A policy variable may stand for anything, so it can allow but never proves a refusal.
        let may_allow: bool = statement["Effect"] == "Allow" && statement.get(element).is_some();
        patterns.any(|pattern| {
            (may_allow && pattern.contains("${"))
                || WildMatch::new(&pattern.to_lowercase()).matches(value)
        })
    };
    match statement.get(format!("Not{element}")) {
        Some(exceptions) => !lists_it(exceptions),
        None => lists_it(&statement[element]),
    }
}

fn one_or_many(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn serves(statements: Value) -> bool {
        may_serve_image_layers(&json!({"Statement": statements}).to_string(), "eu-west-1").unwrap()
    }

    fn statement(effect: &str, action: &str, resource: &str) -> Value {
        json!({"Effect": effect, "Principal": "*", "Action": action, "Resource": [resource]})
    }

    #[test]
    fn a_policy_must_allow_the_bucket_of_its_own_region() {
        let layers = |region| format!("arn:aws:s3:::prod-{region}-starport-layer-bucket/*");
        assert!(serves(statement("Allow", "*", "*")));
        assert!(serves(statement("Allow", "s3:Get*", &layers("eu-west-1"))));
        assert!(serves(statement(
            "Allow",
            "s3:*",
            &layers("${aws:RequestedRegion}")
        )));
        assert!(!serves(statement("Allow", "s3:*", &layers("us-east-1"))));
        assert!(!serves(statement("Allow", "s3:PutObject", "*")));
    }

    #[test]
    fn only_a_denial_without_a_condition_is_certain() {
        let (allow, mut deny) = (statement("Allow", "*", "*"), statement("Deny", "*", "*"));
        assert!(!serves(json!([allow, deny])));
        deny["Condition"] = json!({"StringNotEquals": {"aws:SourceVpc": "vpc-1"}});
        assert!(serves(json!([allow, deny])));
    }
}
