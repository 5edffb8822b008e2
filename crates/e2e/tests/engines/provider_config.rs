//! The provider block.

use serde_json::json;

use crate::harness::{Aws, BASTION, Engine, VPC, Workspace, cluster, rule_set};

under_both_engines!(
    default_and_ignored_tags,
    accounts_and_assumed_roles,
    profiles_endpoints_and_regions,
    settings_that_are_not_known_yet
);

fn provider(body: &str) -> String {
    format!("provider \"eksward\" {{\n{body}\n}}\n")
}

fn group(body: &str) -> String {
    format!(
        "resource \"eksward_security_group\" \"main\" {{\n name_prefix = \"web-\"\n vpc_id = \"{VPC}\"\n {body}\n}}\n"
    )
}

fn default_and_ignored_tags(engine: Engine) {
    let aws = Aws::sandbox();
    let config = |defaults: &str| {
        provider(&format!(
            "default_tags {{ tags = {defaults} }}\nignore_tags {{\n keys = [\"scanned\"]\n key_prefixes = [\"cost:\"]\n}}"
        )) + &cluster("", "tags = { team = \"own\" }")
            + &group("")
            + &rule_set(
                "main",
                BASTION,
                "",
                &["a = { type = \"ingress\", protocol = \"-1\", self = true }"],
            )
    };
    let workspace = Workspace::applied(
        engine,
        &aws,
        &config("{ team = \"default\", env = \"test\" }"),
    );
    assert_eq!(aws.cluster()["tags"], json!({"team": "own", "env": "test"}));
    let tags = aws.rule_to(BASTION, BASTION)["tags"].clone();
    assert_eq!(
        tags,
        json!({"team": "default", "env": "test", "eksward:set": "default", "eksward:set-id": tags["eksward:set-id"]})
    );

    let id = workspace.id("eksward_security_group.main");
    aws.ec2(
        "CreateTags",
        &format!(
            "ResourceId.1={id}&Tag.1.Key=scanned&Tag.1.Value=1&Tag.2.Key=cost:centre&Tag.2.Value=7"
        ),
    );
    workspace.plans_nothing();
    workspace
        .write(&config("{ env = \"live\" }"))
        .converges()
        .says("0 added, 2 changed");
    let tags = aws
        .all("security_groups")
        .into_iter()
        .find(|group| group["id"] == id)
        .unwrap()["tags"]
        .clone();
    assert_eq!(
        tags,
        json!({"env": "live", "scanned": "1", "cost:centre": "7"})
    );
    workspace.reimport("eksward_security_group.main");
    workspace.plans_nothing();
}

fn accounts_and_assumed_roles(engine: Engine) {
    let aws = Aws::sandbox();
    let workspace = Workspace::new(
        engine,
        &aws,
        &(provider("allowed_account_ids = [\"444455556666\"]") + &group("")),
    );
    workspace
        .is_refused(&aws)
        .says("account 111122223333, which allowed_account_ids does not list");
    workspace
        .write(&(provider("forbidden_account_ids = [\"111122223333\"]") + &group("")))
        .is_refused(&aws)
        .says("Wrong AWS account");

    let roles = "assume_role { role_arn = \"arn:aws:iam::111122223333:role/deployer\" }\nassume_role {\n role_arn = \"arn:aws:iam::444455556666:role/admin\"\n external_id = \"xy\"\n duration = \"1h\"\n}";
    workspace
        .write(
            &(provider(&format!(
                "allowed_account_ids = [\"444455556666\"]\n{roles}"
            )) + &group("")),
        )
        .plans_a_change();
    let assumed: Vec<_> = aws
        .requests()
        .into_iter()
        .filter(|request| request["operation"] == "AssumeRole")
        .collect();
    assert_eq!(assumed.len(), 2);
    assert_eq!(
        (
            &assumed[1]["params"]["ExternalId"],
            &assumed[1]["params"]["DurationSeconds"]
        ),
        (&json!("xy"), &json!("3600"))
    );
}

fn profiles_endpoints_and_regions(engine: Engine) {
    let (aws, other) = (Aws::sandbox(), Aws::sandbox());
    let mut workspace = Workspace::new(
        engine,
        &aws,
        &(provider(&format!("endpoints {{ ec2 = \"{}\" }}", other.url))
            + &group("")
            + &cluster("", "")),
    );
    workspace.apply();
    assert_eq!(
        (aws.writes(), other.writes().remove(0)),
        (
            vec!["CreateCluster".to_owned()],
            "CreateSecurityGroup".to_owned()
        )
    );
    workspace.destroy();

    aws.fault(
        "CreateSecurityGroup",
        2,
        503,
        "RequestLimitExceeded",
        "slow down",
    );
    workspace
        .write(&(provider("max_retries = 1") + &group("")))
        .apply_fails()
        .says("RequestLimitExceeded");
    workspace
        .write(&(provider("endpoints { eks = \"localhost\" }") + &group("")))
        .is_refused(&aws)
        .says("is not a URL");

    workspace.environment.retain(|(name, _)| {
        !["AWS_REGION", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"].contains(&name.as_str())
    });
    workspace
        .write(&group(""))
        .is_refused(&aws)
        .says("No AWS region is set");
    workspace
        .write(&(provider("region = \"eu-west-1\"") + &group("")))
        .is_refused(&aws)
        .says("No AWS credentials");

    std::fs::create_dir(workspace.path(".aws")).unwrap();
    workspace.write_file(
        ".aws/config",
        "[profile work]\nregion = eu-west-1\naws_access_key_id = a\naws_secret_access_key = b\n",
    );
    workspace
        .write(&(provider("profile = \"work\"") + &group("")))
        .converges();
    assert_eq!(
        workspace.attribute("eksward_security_group.main", "region"),
        "eu-west-1"
    );
    workspace
        .write(&(provider("profile = \"work\"") + &group("region = \"us-east-1\"")))
        .plans_a_change()
        .says("forces replacement");
}

fn settings_that_are_not_known_yet(engine: Engine) {
    let aws = Aws::sandbox();
    let later = "resource \"terraform_data\" \"later\" { input = \"us-east-1\" }\n";
    let settings = provider(
        "region = terraform_data.later.output\ndefault_tags { tags = { where = terraform_data.later.output } }",
    );
    Workspace::new(
        engine,
        &aws,
        &format!("{later}{settings}{}", cluster("", "")),
    )
    .converges();
    assert_eq!(aws.cluster()["tags"], json!({"where": "us-east-1"}));
}
