//! `--only-new`, ignore comments, fingerprints, and the formats for CI systems.

use serde_json::{Value, json};

use crate::plan::{CLUSTER, NODE_SG, NODES, Plan, rule};

const KUBELET: &str = "error api-to-kubelet aws_eks_node_group.workers";
const ONLY_NEW: &[&str] = &["--only-new"];

fn broken() -> Plan {
    Plan::new_cluster().without_rule("kubelet")
}

fn with_ssh(plan: Plan, name: &str, range: &str) -> Plan {
    plan.with_rule(name, rule(NODE_SG, "ingress", "tcp", 22, range))
}

#[test]
fn a_finding_is_new_unless_it_holds_without_the_plan() {
    broken().gives_with(ONLY_NEW, &[KUBELET]);
    (Plan::running_cluster().without_rule("kubelet")).gives_with(ONLY_NEW, &[KUBELET]);
    let old = broken().applied();
    assert_eq!(
        old.run("check", &["--format", "json"])
            .list("findings")
            .len(),
        1
    );
    assert_eq!(old.gives_with(ONLY_NEW, &[]).json()["not_new"], 1);
    old.run("check", ONLY_NEW)
        .says("no errors, 1 left out as not new.");
}

#[test]
fn an_old_finding_that_grows_is_new() {
    let ids = |plan: Plan| -> Vec<Value> {
        let report = plan.run("check", &["--only-new", "--format", "json"]);
        (report.list("findings").iter())
            .map(|finding| finding["id"].clone())
            .collect()
    };
    assert_eq!(
        ids(broken().applied().with_node_group("more")),
        ["api-to-kubelet"]
    );
    let open = with_ssh(Plan::new_cluster(), "ssh", "0.0.0.0/0").applied();
    assert_eq!(ids(open.clone()), [""; 0]);
    let address = "aws_security_group_rule.ssh";
    assert!(ids(open.set(address, "to_port", 23)).contains(&json!("open-ssh")));
}

#[test]
fn a_suppression_of_an_old_finding_is_still_used() {
    let settings = format!(
        "[[suppress]]\nid = \"api-to-kubelet\"\naddress = \"{NODES}\"\nreason = \"Known.\""
    );
    let report = broken()
        .applied()
        .with_settings(&settings)
        .gives_with(ONLY_NEW, &[]);
    assert_eq!(report.list("unused_suppressions"), [""; 0]);
}

fn commented(above: &str) -> Plan {
    broken().with_source(format!(
        "{above}resource \"aws_eks_node_group\" \"workers\" {{}}\n"
    ))
}

#[test]
fn an_ignore_comment_covers_the_block_below_it() {
    for above in [
        "# eksward:ignore api-to-kubelet -- No logs needed.\n",
        "\u{feff}  //eksward:ignore  api-to-kubelet until=2026-01-15 -- No logs needed. \r\n# Another remark, é.\r\n",
    ] {
        let report = commented(above).gives(&[]);
        assert_eq!(
            report.list("suppressed"),
            [json!({"id": "api-to-kubelet", "address": NODES, "reason": "No logs needed."})]
        );
    }
    let of_a_namesake = "# eksward:ignore api-to-kubelet -- Other nodes.\nresource \"aws_eks_node_group\" \"work\" {}\n";
    let report = commented(of_a_namesake).gives(&[KUBELET]);
    assert_eq!(
        report.list("unused_suppressions")[0]["address"],
        "aws_eks_node_group.work"
    );
}

#[test]
fn an_ignore_comment_that_has_no_effect_says_why() {
    for (above, cause) in [
        ("# eksward:ignore api-to-kubelet\n", "it has no reason"),
        ("# eksward:ignore api-to-kubelet -- \n", "it has no reason"),
        (
            "# eksward:ignore api-to-kublet -- Why.\n",
            "did you mean \"api-to-kubelet\"?",
        ),
        (
            "# eksward:ignore api-to-kubelet open-ssh -- Why.\n",
            "write it as",
        ),
        (
            "# eksward:ignore api-to-kubelet until=soon -- Why.\n",
            "\"soon\" is not a date",
        ),
        (
            "# eksward:ignore api-to-kubelet until=2026-01-14 -- Why.\n",
            "it expired after 2026-01-14.",
        ),
        (
            "# eksward:ignore api-to-kubelet -- Why.\n\n",
            "right above a resource",
        ),
        (
            "locals {} # eksward:ignore api-to-kubelet -- Why.\n",
            "on a line of its own",
        ),
        (
            "/* eksward:ignore api-to-kubelet -- Why. */\n",
            "on a line of its own",
        ),
    ] {
        commented(above)
            .run("check", &[])
            .exits(1)
            .says("The ignore comment at main.tf:1 has no effect")
            .says(cause);
    }
}

#[test]
fn a_fingerprint_is_the_same_in_each_format_wherever_its_line_is() {
    // The first 16 bytes of the SHA-256 of "api-to-kubelet\naws_eks_node_group.workers".
    let expected = "dc49958f2a03c44659ac22e1b7716ef3";
    for plan in [
        broken(),
        commented("\n\n"),
        with_ssh(broken(), "ssh", "0.0.0.0/0"),
    ] {
        let report = |format: &str| plan.run("check", &["--format", format]).json();
        assert_eq!(report("json")["findings"][0]["fingerprint"], expected);
        assert_eq!(report("gitlab")[0]["fingerprint"], expected);
        assert_eq!(
            report("sarif")["runs"][0]["results"][0]["partialFingerprints"]["eksward/v1"],
            expected
        );
    }
}

#[test]
fn two_findings_of_one_id_at_one_address_have_two_fingerprints() {
    let plan = Plan::new_cluster()
        .set(
            NODES,
            "scaling_config",
            json!([{"min_size": 3, "max_size": 1, "desired_size": 3}]),
        )
        .set(NODES, "disk_size", 50);
    let issues = plan.run("check", &["--format", "gitlab"]).json();
    let of_nodes =
        (issues.as_array().unwrap().iter()).filter(|issue| issue["check_name"] == "node-settings");
    let [one, other] = Vec::from_iter(of_nodes)[..] else {
        panic!("{issues}")
    };
    let address = |issue: &Value| {
        issue["description"]
            .as_str()
            .unwrap()
            .split(':')
            .next()
            .unwrap()
            .to_owned()
    };
    assert_eq!(address(one), address(other));
    assert_ne!(one["fingerprint"], other["fingerprint"]);
    assert_eq!(
        one["location"],
        json!({"path": "plan.json", "lines": {"begin": 1}})
    );
}

#[test]
fn a_junit_test_fails_exactly_if_the_command_does() {
    let plan = broken().set(CLUSTER, "vpc_config.endpoint_public_access", true);
    for (fail_on, expected) in [
        ("never", ["skipped", "skipped", "system-out"]),
        ("error", ["failure", "skipped", "system-out"]),
        ("warning", ["failure", "failure", "system-out"]),
    ] {
        let output = plan.run("check", &["--format", "junit", "--fail-on", fail_on]);
        let document = roxmltree::Document::parse(&output.stdout).unwrap();
        let suite = document.root_element().first_element_child().unwrap();
        let results = suite
            .children()
            .filter_map(|case| case.first_element_child());
        assert_eq!(
            Vec::from_iter(results.map(|result| result.tag_name().name())),
            expected
        );
        let failures = expected
            .iter()
            .filter(|result| **result == "failure")
            .count();
        assert_eq!(suite.attribute("failures"), Some(&*failures.to_string()));
        assert_eq!(output.status, i32::from(failures > 0));
    }
}

/// Atlantis fails a custom policy check whose output holds that word.
#[test]
fn a_clean_report_does_not_say_fail() {
    for plan in [
        Plan::new_cluster(),
        Plan::running_cluster(),
        Plan::default(),
    ] {
        for format in ["text", "markdown"] {
            let report = plan.run("check", &["--format", format]).exits(0);
            assert!(
                !report.stdout.to_lowercase().contains("fail"),
                "{}",
                report.stdout
            );
        }
    }
}
