//! Bad input names the attribute and the fix, before any write. The rule parser's own tests go further.

use testkit::MustReplace;

use crate::harness::{Aws, BASTION, Engine, Workspace, cluster, node_group, rule_set};

under_both_engines!(
    is_refused_by_name,
    a_misspelt_key_is_caught_through_a_module_and_behind_an_unknown,
    bad_imports_and_ids
);

fn is_refused_by_name(engine: Engine) {
    let aws = Aws::sandbox();
    let bounds = "min_size = 1\nmax_size = 2";
    let rule = |rest: &str| {
        rule_set(
            "main",
            BASTION,
            "",
            &[&format!("web = {{ type = \"ingress\", {rest} }}")],
        )
    };
    let group = |body: &str| format!("resource \"eksward_security_group\" \"main\" {{\n{body}\n}}");
    let cases = [
        (
            rule("protocol = \"tcp\", from_port = 80, cidr_block = [\"10.0.0.0/8\"]"),
            "rules[\"web\"].cidr_block",
            "Did you mean \"cidr_blocks\"?",
        ),
        (
            rule("protocol = \"tcp\", from_port = 80, security_groups = []"),
            "rules[\"web\"]",
            "The rule has no source or destination",
        ),
        (
            rule("protocol = \"-1\", from_port = 443, self = true"),
            "rules[\"web\"].from_port",
            "Remove the ports",
        ),
        (
            rule_set("main", "bastion", "", &[]),
            "security_group_id",
            "Use its id",
        ),
        (
            rule_set("main", BASTION, "exclusive = [\"egres\"]", &[]),
            "exclusive",
            "Did you mean \"egress\"?",
        ),
        (
            cluster("endpoint_public_access = false", ""),
            "vpc_config.endpoint_private_access",
            "Set endpoint_private_access = true",
        ),
        (
            cluster("public_access_cidrs = [\"10.0.0.0/8\"]", ""),
            "vpc_config.public_access_cidrs",
            "ingress rule for TCP 443",
        ),
        (
            cluster("public_access_cidrs = [\"8.8.8.8/24\"]", ""),
            "vpc_config.public_access_cidrs",
            "Use \"8.8.8.0/24\"",
        ),
        (cluster("", "version = 1.30"), "version", "in quotes"),
        (
            cluster("", "enabled_cluster_log_types = [\"audits\"]"),
            "enabled_cluster_log_types",
            "Did you mean \"audit\"?",
        ),
        (
            cluster("", "compute_config { enabled = true }"),
            "compute_config.enabled",
            "all on or all off",
        ),
        (
            cluster("", "timeouts { create = \"soon\" }"),
            "timeouts.create",
            "\"45m\"",
        ),
        (
            cluster("", "tags = { \"aws:owner\" = \"me\" }"),
            "tags",
            "Rename",
        ),
        (
            cluster("", "").must_replace("arn:aws:iam::111122223333:role/", ""),
            "role_arn",
            "role/NAME",
        ),
        (
            node_group("min_size = 3\nmax_size = 2", ""),
            "scaling_config.min_size",
            "above scaling_config.max_size",
        ),
        (
            node_group("min_size = 0.5\nmax_size = 2", ""),
            "scaling_config.min_size",
            "whole number",
        ),
        (
            node_group(bounds, "launch_template { version = 1 }"),
            "launch_template",
            "Set id or name",
        ),
        (
            node_group(bounds, "taint {\nkey = \"a\"\neffect = \"NoSchedule\"\n}"),
            "taint.effect",
            "Did you mean \"NO_SCHEDULE\"?",
        ),
        (group("name = \"sg-web\""), "name", "starts differently"),
        (
            group("description = \"Bob's\""),
            "description",
            "Use only letters",
        ),
    ];
    let workspace = Workspace::new(engine, &aws, "");
    for (config, attribute, fix) in cases {
        workspace
            .write(&config)
            .is_refused(&aws)
            .says(&format!("Error: Invalid {attribute} "))
            .says(fix);
    }
}

fn a_misspelt_key_is_caught_through_a_module_and_behind_an_unknown(engine: Engine) {
    let aws = Aws::sandbox();
    let workspace = Workspace::new(engine, &aws, "");
    std::fs::create_dir(workspace.path("inner")).unwrap();
    let header = "terraform {\n required_providers {\n eksward = { source = \"terraform.local/eksward/eksward\" }\n }\n}\n";
    let set = format!(
        "resource \"eksward_security_group_rules\" \"main\" {{\n security_group_id = \"{BASTION}\"\n rules = var.rules\n}}"
    );
    workspace.write_file(
        "inner/main.tf",
        &format!("{header}variable \"rules\" {{ type = any }}\n{set}"),
    );
    let call = |rules: &str| {
        format!(
            "resource \"terraform_data\" \"later\" {{}}\nmodule \"inner\" {{\n source = \"./inner\"\n rules = {rules}\n}}"
        )
    };
    let rules = "{ web = { type = \"ingress\", protocol = \"tcp\", from_port = 80, source_security_group_ids = [terraform_data.later.id] } }";
    workspace.write(&call(rules)).run(&["init"]).exits(0);
    workspace
        .run(&["plan"])
        .exits(1)
        .says("Did you mean \"security_groups\"?");

    // Here not even the keys are known until apply.
    workspace
        .write(&call(&format!("jsondecode(jsonencode({rules}))")))
        .plans_a_change();
    workspace
        .is_refused(&aws)
        .says("Did you mean \"security_groups\"?");
}

fn bad_imports_and_ids(engine: Engine) {
    let aws = Aws::sandbox();
    let workspace = Workspace::new(engine, &aws, &node_group("min_size = 1\nmax_size = 2", ""));
    workspace
        .run(&["import", "eksward_node_group.workers", "workers"])
        .exits(1)
        .says("CLUSTER:NODE_GROUP");
    workspace
        .run(&["import", "eksward_node_group.workers", "main:workers"])
        .exits(1)
        .says("non-existent");
    workspace
        .write(&rule_set("main", "sg-0abc", "", &[]))
        .plans_a_change()
        .says("Security group sg-0abc does not exist");
}
