//! The commands against a cluster in the sandbox.

use std::net::TcpListener;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use testkit::client::path_segment;

use crate::aws::{Aws, CLUSTER};
use crate::run::{EKSWARD, IAM, assert_says, config_map, eksward, finish, role_row};

const SSO_ROLE: &str = "AWSReservedSSO_Admin_0a1b2c3d4e5f6a7b";
const CREATOR: &str = "role/admin STANDARD - - ClusterAdmin()";

fn roles(rows: &[Value]) -> Vec<u8> {
    config_map(json!(rows), json!([]))
}

#[test]
fn iam_supplies_paths_and_spellings_and_nothing_is_written() {
    let aws = Aws::with_cluster("CONFIG_MAP");
    aws.create_role("/aws-reserved/sso.amazonaws.com/eu-west-1/", SSO_ROLE);
    aws.iam("CreateUser", &[("UserName", "ann"), ("Path", "/team/")]);
    let earlier = aws.get("/_sandbox/requests").as_array().unwrap().len();
    let foreign = json!({"rolearn": "arn:aws:iam::444455556666:role/viewer", "username": "guest"});
    let input = config_map(
        json!([
            role_row(SSO_ROLE, "sso:{{SessionName}}", &["system:masters"]),
            role_row("DEPLOYER", "deployer", &["deployers"]),
            role_row("retired", "retired", &["system:masters"]),
            foreign,
        ]),
        json!([{"userarn": format!("{IAM}user/ann"), "username": "ann", "groups": ["system:masters"]}]),
    );

    let ran = aws.run("migrate", "json", &input);
    assert_eq!(
        (ran.status, &*ran.outcomes()),
        (0, "converted,converted,inert,converted,inert")
    );
    let sso = format!(
        "role/aws-reserved/sso.amazonaws.com/eu-west-1/{SSO_ROLE} STANDARD sso:{{{{SessionName}}}} - ClusterAdmin()"
    );
    let guest = "arn:aws:iam::444455556666:role/viewer STANDARD guest - -";
    assert_eq!(
        ran.entries(),
        [&sso, "role/deployer STANDARD deployer deployers -", guest]
    );
    assert_says(&ran.reason(2), "IAM has no retired");
    assert_says(&ran.reason(3), "another account");
    assert_says(&ran.reason(4), "user/team/ann");
    assert_says(&ran.notes(), "--creator");

    let access = aws.run("access", "json", &input);
    assert_eq!(
        (
            access.principals().len(),
            access.list("without_effect").len()
        ),
        (3, 2)
    );
    assert!(
        aws.get("/_sandbox/requests").as_array().unwrap()[earlier..]
            .iter()
            .all(|it| it["write"] == false)
    );
}

#[test]
fn a_denied_lookup_is_not_an_absence() {
    let aws = Aws::with_cluster("CONFIG_MAP");
    aws.post(
        "/_sandbox/faults",
        json!({"operation": "GetRole", "times": 9, "status": 403, "code": "AccessDenied"}),
    );
    let ran = aws.run(
        "migrate",
        "json",
        &roles(&[role_row("unseen", "a", &[]), role_row(SSO_ROLE, "b", &[])]),
    );
    assert_eq!((ran.status, &*ran.outcomes()), (1, "converted,blocked"));
    assert_says(&ran.reason(0), "may not use iam:GetRole");
}

#[test]
fn existing_entries_override_their_rows_and_stay_as_they_are() {
    let aws = Aws::with_cluster("API_AND_CONFIG_MAP");
    aws.post("/_sandbox/settings", json!({"page_size": 1}));
    aws.create_entry("deployer", json!({"username": "deployer"}));
    aws.create_entry("karpenter", json!({"type": "EC2_LINUX"}));
    aws.create_entry("viewer", json!({"tags": {"eksward:set": "default"}}));
    aws.create_entry(
        "fargate",
        json!({"type": "FARGATE_LINUX", "tags": {"eksward:set": "other"}}),
    );
    let view = json!({
        "policyArn": "arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy",
        "accessScope": {"type": "namespace", "namespaces": ["dev", "qa"]},
    });
    let viewer = path_segment(&format!("{IAM}role/viewer"));
    aws.post(
        &format!("/clusters/{CLUSTER}/access-entries/{viewer}/access-policies"),
        view,
    );
    let input = roles(&[
        role_row("deployer", "deployer", &["deployers"]),
        role_row(
            "karpenter",
            "system:node:{{EC2PrivateDNSName}}",
            &["system:bootstrappers", "system:nodes"],
        ),
        role_row("platform", "platform", &["ops"]),
    ]);

    let ran = aws.run("migrate", "json", &input);
    assert_eq!(ran.outcomes(), "shadowed,shadowed,converted");
    assert_says(&ran.reason(0), "without the Kubernetes group \"deployers\"");
    let (deployer, viewer) = (
        "role/deployer STANDARD deployer - -",
        "role/viewer STANDARD - - View(dev,qa)",
    );
    let platform = "role/platform STANDARD platform ops -";
    assert_eq!(
        ran.entries(),
        [
            platform,
            CREATOR,
            deployer,
            "role/karpenter EC2_LINUX - - -",
            viewer
        ]
    );
    assert_says(&ran.notes(), "role/fargate");

    let access = aws.run("access", "json", &input);
    assert_eq!(access.json()["authentication_mode"], "API_AND_CONFIG_MAP");
    for expected in [
        format!("entry: {deployer}"),
        format!("aws-auth: {platform}"),
    ] {
        assert!(
            access.principals().contains(&expected),
            "{:?}",
            access.principals()
        );
    }
    assert_eq!(access.list("without_effect").len(), 2);
    assert_says(
        &aws.run("access", "text", &input).stdout,
        "policy    AmazonEKSViewPolicy in dev, qa",
    );
}

#[test]
fn an_entry_dies_with_its_role_and_then_hides_no_row() {
    let aws = Aws::with_cluster("API_AND_CONFIG_MAP");
    for role in ["deployer", "viewer"] {
        aws.create_entry(role, json!({"username": "old"}));
        aws.iam("DeleteRole", &[("RoleName", role)]);
    }
    // IAM gives times to the second.
    std::thread::sleep(Duration::from_millis(1100));
    aws.create_role("/", "deployer");
    let input = roles(&[role_row("deployer", "new", &[])]);

    let dead = aws.run("access", "json", &input).list("without_effect");
    let dead: Vec<_> = dead
        .iter()
        .map(|idle| idle["subject"].as_str().unwrap().replace(IAM, ""))
        .collect();
    assert_eq!(dead, ["role/deployer", "role/viewer"]);
    assert_eq!(
        aws.run("migrate", "json", &input).entries(),
        ["role/deployer STANDARD new - -", CREATOR]
    );
}

#[test]
fn in_api_mode_neither_a_row_nor_creating_the_cluster_grants_anything() {
    let aws = Aws::with_cluster("API");
    let ran = aws.run(
        "migrate",
        "json",
        &roles(&[role_row("platform", "platform", &["system:masters"])]),
    );
    assert_eq!(
        (ran.outcomes(), ran.entries()),
        ("inert".to_owned(), vec![CREATOR.to_owned()])
    );
    let creator = format!("{IAM}role/platform");
    let ran = finish(
        &mut aws.command(&["migrate", "--format", "json", "--creator", &creator]),
        b"",
    );
    assert_eq!(ran.entries(), [CREATOR]);
    assert_says(&ran.notes(), "gives that principal no access");
}

#[test]
fn an_api_out_of_reach_fails_within_seconds_and_says_how_to_supply_the_file() {
    let aws = Aws::with_cluster("CONFIG_MAP");
    let refuses = |cause: &str| {
        let start = Instant::now();
        let ran = finish(&mut aws.command(&["migrate"]), b"");
        assert!(start.elapsed() < Duration::from_secs(15));
        ran.assert_refused(cause);
        assert_says(&ran.stderr, "--aws-auth aws-auth.yaml");
    };
    // The sandbox's own endpoint serves nothing, which must not pass for a missing ConfigMap.
    refuses("cannot read aws-auth");

    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let endpoint = format!("https://{}", silent.local_addr().unwrap());
    aws.post(
        "/_sandbox/kubernetes",
        json!({"cluster": CLUSTER, "endpoint": endpoint, "certificate_authority": ""}),
    );
    refuses("no answer in 5 seconds");
    drop(silent);
    refuses("out of reach");
}

#[test]
fn a_failure_to_ask_aws_is_an_error() {
    let aws = Aws::with_cluster("API");
    aws.post(
        "/_sandbox/faults",
        json!({"operation": "ListAccessEntries", "status": 403, "code": "AccessDeniedException"}),
    );
    finish(&mut aws.command(&["access"]), b"")
        .assert_refused("needs permission for eks:ListAccessEntries");
    let absent =
        json!({"operation": "DescribeCluster", "status": 404, "code": "ResourceNotFoundException"});
    aws.post("/_sandbox/faults", absent);
    finish(&mut aws.command(&["access"]), b"")
        .assert_refused("there is no cluster \"legacy\" in us-east-1");
    let mut nowhere = aws.command(&["access"]);
    finish(
        nowhere
            .env_remove("AWS_REGION")
            .env_remove("AWS_DEFAULT_REGION"),
        b"",
    )
    .assert_refused("Set --region");
}

#[test]
fn advice_on_connecting_names_the_flags_and_not_the_providers_settings() {
    let commands: [&[&str]; 4] = [
        &["access", "--cluster", "prod"],
        &["migrate", "--cluster", "prod"],
        &["check", "--cluster", "prod"],
        &["smoke-test", "--engine", EKSWARD],
    ];
    for arguments in commands {
        let mut command = eksward(arguments);
        finish(&mut command, b"").assert_refused("No AWS region is set. Set --region, ");
        command.env("AWS_REGION", "us-east-1");
        finish(&mut command, b"").assert_refused("Set --profile, ");
        command.env("AWS_ENDPOINT_URL", "127.0.0.1:9");
        finish(&mut command, b"").assert_refused("or http://, in AWS_ENDPOINT_URL.");
    }
}
