//! `eksward_security_group`.

use serde_json::{Value, json};

use crate::harness::{Aws, BASTION, Engine, Journey, VPC, Workspace};

const ADDRESS: &str = "eksward_security_group.main";

under_both_engines!(
    journey,
    a_blocked_delete_names_what_holds_the_group,
    a_lost_reply_is_not_a_duplicate_but_a_taken_name_is,
    two_groups_may_name_each_other
);

fn group(label: &str, body: &str) -> String {
    format!(
        "resource \"eksward_security_group\" \"{label}\" {{\n name = \"{label}\"\n vpc_id = \"{VPC}\"\n {body}\n}}\n"
    )
}

fn stored(aws: &Aws, id: &str) -> Value {
    aws.all("security_groups")
        .into_iter()
        .find(|group| group["id"] == id)
        .unwrap()
}

fn journey(engine: Engine) {
    let aws = Aws::sandbox();
    Journey {
        address: ADDRESS,
        first: group("main", "tags = { old = \"x\" }"),
        second: group("main", "tags = { team = \"a\" }"),
        assert_second: &|id| {
            assert_eq!(stored(&aws, id)["tags"], json!({"team": "a"}));
            assert_eq!(aws.rules(id), [""; 0]);
        },
        import_needs_update: false,
        drift: &|id| {
            drop(aws.ec2(
                "CreateTags",
                &format!("ResourceId.1={id}&Tag.1.Key=stray&Tag.1.Value=x"),
            ))
        },
        delete_outside: &|id| drop(aws.ec2("DeleteSecurityGroup", &format!("GroupId={id}"))),
        assert_gone: &|_| aws.assert_is_as_new(),
    }
    .run(engine, &aws);
}

fn a_blocked_delete_names_what_holds_the_group(engine: Engine) {
    let aws = Aws::sandbox();
    let workspace = Workspace::applied(engine, &aws, &group("main", ""));
    let id = workspace.id(ADDRESS);
    let leaked = format!(
        "SubnetId=subnet-00000000000000001&SecurityGroupId.1={id}&Description=aws-K8S-i-0123"
    );
    let interface = aws.ec2_value("CreateNetworkInterface", &leaked, "networkInterfaceId");
    aws.allow(BASTION, 8080, &id, "");

    let start = std::time::Instant::now();
    let output = workspace.run(&["destroy", "-auto-approve"]).exits(1);
    output
        .says(&format!(
            "network interface {interface} (available): \"aws-K8S-i-0123\""
        ))
        .says(&format!("rule of {BASTION}: ingress tcp 8080 from {id}"));
    assert!(start.elapsed().as_secs() < 60);
    assert_eq!(workspace.id(ADDRESS), id);
    assert!(
        aws.rules(BASTION)
            .contains(&format!("ingress tcp 8080 {id}"))
    );

    aws.ec2(
        "DeleteNetworkInterface",
        &format!("NetworkInterfaceId={interface}"),
    );
    aws.disallow(BASTION, 8080, &id);
    workspace.destroy();
    aws.assert_is_as_new();
}

fn a_lost_reply_is_not_a_duplicate_but_a_taken_name_is(engine: Engine) {
    let aws = Aws::sandbox();
    aws.lose_reply("CreateSecurityGroup");
    let workspace = Workspace::applied(engine, &aws, &group("main", ""));
    assert_eq!(
        (
            aws.all("security_groups").len(),
            aws.rules(&workspace.id(ADDRESS)).len()
        ),
        (3, 0)
    );

    workspace
        .write(&(group("main", "") + &group("bastion", "")))
        .apply_fails()
        .says(&format!("import ADDRESS {BASTION}"))
        .says("The existing security group allows all egress");
    assert!(
        workspace
            .instance("eksward_security_group.bastion")
            .is_null()
    );
}

fn two_groups_may_name_each_other(engine: Engine) {
    let aws = Aws::sandbox();
    let side = |this: &str, other: &str| {
        let rule = format!(
            "peer = {{ type = \"ingress\", protocol = \"tcp\", from_port = 80, source_security_group_id = eksward_security_group.{other}.id }}"
        );
        group(this, "")
            + &crate::harness::rule_set(
                this,
                &format!("${{eksward_security_group.{this}.id}}"),
                "",
                &[&rule],
            )
    };
    let workspace = Workspace::applied(engine, &aws, &(side("a", "b") + &side("b", "a")));
    let (a, b) = (
        workspace.id("eksward_security_group.a"),
        workspace.id("eksward_security_group.b"),
    );
    assert_eq!(
        (aws.rules(&a), aws.rules(&b)),
        (
            vec![format!("ingress tcp 80 {b}")],
            vec![format!("ingress tcp 80 {a}")]
        )
    );

    workspace
        .run(&[
            "apply",
            "-auto-approve",
            "-replace=eksward_security_group.a",
        ])
        .exits(0);
    assert_eq!(
        aws.rules(&b),
        [format!(
            "ingress tcp 80 {}",
            workspace.id("eksward_security_group.a")
        )]
    );
    workspace.plans_nothing();
    workspace.destroy();
    aws.assert_is_as_new();
}
