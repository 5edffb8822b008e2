//! A set tells its own rules and entries from another's, and moves without losing any.

use serde_json::{Value, json};

use crate::harness::{Aws, Engine, Workspace, access_set, admin_entry, entry, rule_set};

const RULES: &str = "eksward_security_group_rules";
const ACCESS: &str = "eksward_cluster_access";
const VPN: &str = "vpn = { type = \"ingress\", protocol = \"tcp\", from_port = 443, cidr_blocks = [\"10.99.0.0/16\"] }";
const ALIAS: &str = "provider \"eksward\" {}\nprovider \"eksward\" { alias = \"other\" }\n";

under_both_engines!(
    a_new_address_is_refused_until_a_moved_block_gives_it,
    a_new_address_and_name_are_refused_until_a_moved_block_gives_them,
    a_replacement_is_refused_at_plan,
    a_set_under_a_new_name_in_a_new_state_keeps_what_the_old_state_drops,
    a_set_under_the_same_name_in_a_new_state_is_refused_until_it_is_imported,
    a_second_state_with_the_default_name_is_refused,
    a_create_that_failed_carries_on_and_removes_what_it_no_longer_declares,
    a_set_whose_id_could_not_be_tagged_finishes_in_the_next_apply,
    what_version_0_1_made_stays_its_own,
    a_caller_that_may_not_remove_tags_can_still_hand_over,
);

struct Platform {
    aws: Aws,
    group: String,
}

impl Platform {
    fn new(latency: u32) -> Self {
        let aws = Aws::with_cluster_in("API", false);
        let group = aws.create_group("api");
        aws.control("settings", json!({"latency_millis": latency}));
        Self { aws, group }
    }

    /// A rule set with the VPN's rule, and an access set with three principals.
    fn sets(&self, label: &str, settings: &str) -> String {
        let entries = [
            admin_entry("platform"),
            entry("deployer", ""),
            entry("viewer", ""),
        ];
        rule_set(label, &self.group, settings, &[VPN])
            + &access_set(label, settings, &entries.each_ref().map(String::as_str))
    }

    fn imports(&self) -> String {
        format!(
            "import {{\nto = {RULES}.main\nid = \"{}@us-east-1\"\n}}\nimport {{\nto = {ACCESS}.main\nid = \"main@us-east-1\"\n}}\n",
            self.group
        )
    }

    /// Asserts that everything is there, and that no write since the last look did more than tag.
    #[track_caller]
    fn assert_only_tags_changed(&self) {
        let writes = self.aws.writes();
        assert!(
            writes.iter().all(|it| it.to_lowercase().contains("tag")),
            "{writes:?}"
        );
        assert_eq!(self.aws.entry_names(), ["deployer", "platform", "viewer"]);
        assert_eq!(
            self.aws.rules(&self.group),
            ["ingress tcp 443 10.99.0.0/16"]
        );
    }

    #[track_caller]
    fn assert_only_the_administrator_is_left(&self) {
        assert_eq!(self.aws.entry_names(), ["platform"]);
        assert_eq!(self.aws.rules(&self.group), [""; 0]);
    }

    fn tags(&self) -> [Value; 2] {
        [
            self.aws.rule_to(&self.group, "10.99.0.0/16"),
            self.aws.entry_of("viewer"),
        ]
        .map(|object| object["tags"].clone())
    }
}

fn a_new_address_is_refused_until_a_moved_block_gives_it(engine: Engine) {
    for latency in [0, 60] {
        let it = Platform::new(latency);
        let workspace =
            Workspace::applied(engine, &it.aws, &(ALIAS.to_owned() + &it.sets("old", "")));
        let renamed = ALIAS.to_owned() + &it.sets("new", "provider = eksward.other");
        let output = workspace
            .write(&renamed)
            .run(&["apply", "-auto-approve", "-parallelism=1"])
            .exits(1);
        output
            .says(&format!(
                "There is already a set named \"default\" on {}",
                it.group
            ))
            .says("There is already a set named \"default\" on cluster \"main\"")
            .says("moved {");
        assert_eq!(it.aws.writes(), [""; 0]);

        let moved = [RULES, ACCESS]
            .map(|kind| format!("moved {{\nfrom = {kind}.old\nto = {kind}.new\n}}\n"));
        workspace.write(&(renamed + &moved.concat())).converges();
        assert_eq!(it.aws.writes(), [""; 0]);
    }
}

fn a_new_address_and_name_are_refused_until_a_moved_block_gives_them(engine: Engine) {
    let it = Platform::new(0);
    let with_key = |key: &str| {
        it.sets(
            "main",
            &format!("for_each = toset([\"{key}\"])\nname = each.key"),
        )
    };
    let workspace = Workspace::applied(engine, &it.aws, &with_key("old"));
    workspace
        .write(&with_key("new"))
        .is_refused(&it.aws)
        .says(&format!(
            "This plan destroys set \"old\" on {}, and set \"new\"",
            it.group
        ))
        .says("This plan destroys set \"old\" on cluster")
        .says("moved {");

    let moved = [RULES, ACCESS].map(|kind| {
        format!("moved {{\nfrom = {kind}.main[\"old\"]\nto = {kind}.main[\"new\"]\n}}\n")
    });
    workspace
        .write(&(with_key("new") + &moved.concat()))
        .converges();
    it.assert_only_tags_changed();
}

fn a_replacement_is_refused_at_plan(engine: Engine) {
    let replace = [
        format!("-replace={RULES}.main"),
        format!("-replace={ACCESS}.main"),
    ];
    let replace = ["apply", "-auto-approve", &replace[0], &replace[1]];
    let it = Platform::new(0);
    let workspace = Workspace::applied(engine, &it.aws, &it.sets("main", ""));
    for settings in ["", "lifecycle { create_before_destroy = true }"] {
        workspace
            .write(&it.sets("main", settings))
            .run(&replace)
            .exits(1)
            .says(&format!(
                "Set \"default\" on {} cannot be replaced",
                it.group
            ))
            .says("in us-east-1 cannot be replaced")
            .says("Do not use -replace");
        assert_eq!(it.aws.writes(), [""; 0]);
        workspace.plans_nothing();
    }

    let address = format!("{ACCESS}.main");
    workspace.run(&["taint", &address]).exits(0);
    workspace.is_refused(&it.aws).says("untaint it");
    workspace.run(&["untaint", &address]).exits(0);
    workspace.plans_nothing();
}

fn a_set_under_a_new_name_in_a_new_state_keeps_what_the_old_state_drops(engine: Engine) {
    for latency in [0, 60] {
        let it = Platform::new(latency);
        let old = Workspace::applied(engine, &it.aws, &it.sets("main", ""));
        let new = Workspace::new(engine, &it.aws, &it.sets("main", "name = \"platform\""));
        new.apply().says("relies on another set");
        old.write("").apply();
        it.assert_only_tags_changed();
        new.plans_nothing();
        let id = new.attribute(&format!("{RULES}.main"), "set_id");
        assert_eq!(
            it.tags()[0],
            json!({"eksward:set": "platform", "eksward:set-id": id})
        );

        new.destroy();
        it.assert_only_the_administrator_is_left();
    }
}

fn a_set_under_the_same_name_in_a_new_state_is_refused_until_it_is_imported(engine: Engine) {
    for latency in [0, 60] {
        let it = Platform::new(latency);
        let sets = it.sets("main", "adopt_existing = true");
        let old = Workspace::applied(engine, &it.aws, &sets);
        let new = Workspace::new(engine, &it.aws, &sets);
        new.is_refused(&it.aws)
            .says(&format!("id = \"{}@us-east-1\"", it.group))
            .says("id = \"main@us-east-1\"");

        new.write(&(sets + &it.imports())).converges();
        // The old state does not take anything back, although it adopts.
        old.apply();
        old.write("").apply();
        it.assert_only_tags_changed();
        new.plans_nothing();

        new.destroy();
        it.assert_only_the_administrator_is_left();
    }
}

fn a_second_state_with_the_default_name_is_refused(engine: Engine) {
    let it = Platform::new(0);
    let first = Workspace::applied(engine, &it.aws, &it.sets("main", ""));
    let others = |settings: &str| {
        rule_set(
            "team",
            &it.group,
            settings,
            &[&VPN.replace("10.99", "10.98")],
        ) + &access_set("team", settings, &[&entry("karpenter", "")])
    };
    let second = Workspace::new(engine, &it.aws, &others(""));
    second
        .is_refused(&it.aws)
        .says("give this set another name");

    second.write(&others("name = \"team\"")).converges();
    second
        .write(&others(""))
        .is_refused(&it.aws)
        .says("already a set named");
    second.write(&others("name = \"team\"")).destroy();
    first.plans_nothing();
}

fn a_create_that_failed_carries_on_and_removes_what_it_no_longer_declares(engine: Engine) {
    let it = Platform::new(0);
    let out = "out = { type = \"egress\", protocol = \"tcp\", from_port = 80, cidr_blocks = [\"10.0.0.0/8\"] }";
    let first_try = rule_set(
        "main",
        &it.group,
        "",
        &[&VPN.replace("10.99", "10.98"), out],
    ) + &access_set(
        "main",
        "",
        &[&entry("karpenter", ""), &admin_entry("platform")],
    );
    it.aws.deny_in_ec2("AuthorizeSecurityGroupEgress", 1);
    it.aws.fault(
        "AssociateAccessPolicy",
        1,
        403,
        "AccessDeniedException",
        "denied",
    );
    let workspace = Workspace::new(engine, &it.aws, &first_try);
    workspace.apply_fails();
    assert_eq!(it.aws.entry_names(), ["karpenter"]);
    assert_eq!(it.aws.rules(&it.group), ["ingress tcp 443 10.98.0.0/16"]);

    workspace.write(&it.sets("main", "")).converges();
    it.aws.requests();
    it.assert_only_tags_changed();
}

fn a_set_whose_id_could_not_be_tagged_finishes_in_the_next_apply(engine: Engine) {
    let it = Platform::new(0);
    it.aws.deny_in_ec2("CreateTags", 1);
    it.aws
        .fault("TagResource", 1, 403, "AccessDeniedException", "denied");
    let workspace = Workspace::new(engine, &it.aws, &it.sets("main", ""));
    workspace
        .apply()
        .says("was applied, but tagging did not finish");
    assert_eq!(
        it.tags().map(|tags| tags["eksward:set-id"].clone()),
        ["unfinished"; 2]
    );

    it.aws.requests();
    workspace.converges();
    it.assert_only_tags_changed();
    let ids = [RULES, ACCESS].map(|kind| workspace.attribute(&format!("{kind}.main"), "set_id"));
    assert_eq!(it.tags().map(|tags| tags["eksward:set-id"].clone()), ids);
}

fn what_version_0_1_made_stays_its_own(engine: Engine) {
    let it = Platform::new(0);
    let workspace = Workspace::applied(engine, &it.aws, &it.sets("main", ""));
    // Version 0.1 differs only in having no id, in the state or in a tag.
    let stored = std::fs::read_to_string(workspace.path("terraform.tfstate")).unwrap();
    let mut state: Value = serde_json::from_str(&stored).unwrap();
    for resource in state["resources"].as_array_mut().unwrap() {
        let attributes = resource["instances"][0]["attributes"].as_object_mut();
        attributes.unwrap().remove("set_id").unwrap();
    }
    workspace.write_file("terraform.tfstate", &state.to_string());
    let rule = it.aws.rule_to(&it.group, "10.99.0.0/16")["id"].clone();
    it.aws.ec2(
        "DeleteTags",
        &format!(
            "ResourceId.1={}&Tag.1.Key=eksward:set-id",
            rule.as_str().unwrap()
        ),
    );
    for name in it.aws.entry_names() {
        let arn = testkit::client::path_segment(
            it.aws.entry_of(&name)["accessEntryArn"].as_str().unwrap(),
        );
        it.aws.rest(
            "DELETE",
            &format!("/tags/{arn}?tagKeys=eksward:set-id"),
            Value::Null,
        );
    }
    assert_eq!(
        it.tags(),
        [
            json!({"eksward:set": "default"}),
            json!({"eksward:set": "default"})
        ]
    );

    workspace.plans_nothing();
    Workspace::new(engine, &it.aws, &it.sets("main", ""))
        .is_refused(&it.aws)
        .says("already a set named");
    workspace
        .write(&it.sets("main", "name = \"renamed\""))
        .converges();
    it.assert_only_tags_changed();
    workspace.destroy();
    it.assert_only_the_administrator_is_left();
}

fn a_caller_that_may_not_remove_tags_can_still_hand_over(engine: Engine) {
    let it = Platform::new(0);
    let old = Workspace::applied(engine, &it.aws, &it.sets("main", ""));
    let new = Workspace::applied(engine, &it.aws, &it.sets("main", "name = \"platform\""));
    it.aws.deny_in_ec2("DeleteTags", 100);
    it.aws
        .fault("UntagResource", 100, 403, "AccessDeniedException", "denied");
    old.destroy();
    it.assert_only_tags_changed();
    new.plans_nothing();
    new.destroy();
    it.assert_only_the_administrator_is_left();
}
