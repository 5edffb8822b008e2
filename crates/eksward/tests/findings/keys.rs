//! `key-policy`.

use serde_json::{Value, json};

use crate::iam::{KEY, KEY_ARN, policy};
use crate::plan::{Plan, TEMPLATE, UNKNOWN, role};

const AUTO_SCALING: &str = "arn:aws:iam::111122223333:role/aws-service-role/autoscaling.amazonaws.com/AWSServiceRoleForAutoScaling";
const DISKS_FAIL: &str = "error key-policy aws_kms_key.main + aws_eks_node_group.workers";
const DISKS_MAY_FAIL: &str = "warning key-policy aws_kms_key.main + aws_eks_node_group.workers";
const SECRETS_FAIL: &str = "error key-policy aws_kms_key.main + aws_eks_cluster.main";

fn allowing(principal: &str, actions: &[&str]) -> Value {
    json!({"Effect": "Allow", "Principal": {"AWS": principal}, "Action": actions, "Resource": "*"})
}

fn of_account() -> Value {
    allowing("arn:aws:iam::111122223333:root", &["kms:*"])
}

fn for_auto_scaling() -> String {
    let mut grants = allowing(AUTO_SCALING, &["kms:CreateGrant"]);
    grants["Condition"] = json!({"Bool": {"kms:GrantIsForAWSResource": true}});
    let usage = [
        "kms:Encrypt",
        "kms:Decrypt",
        "kms:ReEncrypt*",
        "kms:GenerateDataKey*",
        "kms:DescribeKey",
    ];
    policy(json!([
        of_account(),
        allowing(AUTO_SCALING, &usage),
        grants
    ]))
}

fn with_disks() -> Plan {
    Plan::new_cluster().with_key().encrypting_disks(KEY_ARN)
}

#[test]
fn a_disk_key_must_admit_auto_scaling_itself() {
    with_disks()
        .gives(&[DISKS_FAIL])
        .says("AWSServiceRoleForAutoScaling");
    let with = |statements: Value| with_disks().set(KEY, "policy", policy(statements));
    with(json!([of_account(), allowing(&role("nodes"), &["kms:*"])])).gives(&[DISKS_FAIL]);
    with(allowing(
        AUTO_SCALING,
        &["kms:*crypt*", "kms:Generate*", "kms:DescribeKey"],
    ))
    .gives(&[DISKS_FAIL])
    .says("No policy allows kms:CreateGrant.");
    with(allowing(
        AUTO_SCALING,
        &["kms:*crypt*", "kms:Generate*", "kms:CreateGrant"],
    ))
    .gives(&[DISKS_MAY_FAIL]);
    with_disks()
        .set(KEY, "policy", UNKNOWN)
        .gives(&["undetermined key-policy aws_kms_key.main + aws_eks_node_group.workers"]);
}

#[test]
fn it_may_do_so_by_its_policy_by_a_grant_or_by_admitting_ec2s_callers() {
    let mut through_ec2 = allowing("*", &["kms:*"]);
    through_ec2["Condition"] = json!({"StringEquals": {"kms:ViaService": "ec2.us-east-1.amazonaws.com", "kms:CallerAccount": "111122223333"}});
    for plan in [
        with_disks().set(KEY, "policy", for_auto_scaling()),
        with_disks().set(KEY, "policy", policy(through_ec2)),
        with_disks().with(
            "aws_kms_key_policy.main",
            json!({"key_id": "0a1b", "policy": for_auto_scaling()}),
        ),
        with_disks().with(
            "aws_kms_grant.main",
            json!({"key_id": KEY_ARN, "grantee_principal": AUTO_SCALING}),
        ),
        with_disks().encrypting_disks("alias/aws/ebs"),
    ] {
        plan.gives(&[]);
    }
}

#[test]
fn a_key_is_found_through_an_alias_and_as_the_default() {
    (with_disks().encrypting_disks("alias/disks"))
        .with(
            "aws_kms_alias.disks",
            json!({"name": "alias/disks", "target_key_id": "0a1b"}),
        )
        .gives(&[DISKS_FAIL]);
    let unnamed = with_disks().set(
        TEMPLATE,
        "block_device_mappings",
        json!([{"ebs": [{"encrypted": "true"}]}]),
    );
    unnamed.gives(&[]);
    (unnamed.with("aws_ebs_default_kms_key.main", json!({"key_arn": KEY_ARN})))
        .gives(&[DISKS_MAY_FAIL]);
}

#[test]
fn a_key_that_exists_may_have_a_grant_unless_its_policy_works_today() {
    with_disks()
        .applied()
        .gives(&[DISKS_MAY_FAIL])
        .says("may have a grant");
    let running = with_disks()
        .set(KEY, "policy", for_auto_scaling())
        .applied();
    running
        .clone()
        .set(KEY, "policy", policy(of_account()))
        .gives(&[DISKS_FAIL]);
    running
        .clone()
        .set(KEY, "is_enabled", false)
        .gives(&[DISKS_FAIL]);
    running.without(KEY).gives(&[DISKS_FAIL]);
}

#[test]
fn the_secrets_key_must_stay_and_be_usable() {
    let new = Plan::new_cluster().with_key().encrypting_secrets();
    new.gives(&[]);
    new.clone()
        .set(KEY, "customer_master_key_spec", "RSA_2048")
        .gives(&[SECRETS_FAIL]);
    let running = new.applied();
    running
        .clone()
        .set(KEY, "is_enabled", false)
        .gives(&[SECRETS_FAIL])
        .says("is disabled");
    running
        .without(KEY)
        .gives(&[SECRETS_FAIL])
        .says("cannot be recovered");
}

#[test]
fn the_creator_needs_a_grant_that_is_not_only_for_awss_resources() {
    let with = |statement: Value| {
        Plan::new_cluster()
            .with_key()
            .encrypting_secrets()
            .set(KEY, "policy", policy(statement))
    };
    let mut creator = allowing(&role("deployer"), &["kms:CreateGrant", "kms:DescribeKey"]);
    with(creator.clone()).gives(&[]);
    creator["Condition"] = json!({"Bool": {"kms:GrantIsForAWSResource": "true"}});
    with(creator.clone()).gives(&[SECRETS_FAIL]);
    with(creator).applied().gives(&[]);
}
