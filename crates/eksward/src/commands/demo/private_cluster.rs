//! The demo's third part: a private cluster loses its open egress, and two mistakes are refused.

use anyhow::{Context, Result, ensure};
use model::{Protocol, SET_TAG, Traffic};
use serde_json::Value;

use super::environment::Demo;

const EXAMPLE: &str = include_str!("../../../../../examples/private-cluster/main.tf");
const APPLY: &[&str] = &["apply", "-auto-approve"];

pub async fn show(demo: &Demo) -> Result<()> {
    let example = demo
        .example("private-cluster", &[("main.tf", EXAMPLE)])
        .await?;
    let at_start = demo.ask_sandbox("/_sandbox/state", None).await?;

    demo.heading("Before: the security group that EKS creates with a cluster")?;
    example
        .expect_success(&["apply", "-auto-approve", "-target=eksward_cluster.main"])
        .await?;
    demo.quote(cluster_rules(
        &demo.ask_sandbox("/_sandbox/state", None).await?,
    ))?;

    demo.heading(
        "After: the same security group under eksward_security_group_rules, with nodes running",
    )?;
    example.run_and_show_summary(APPLY).await?;
    demo.say("")?;
    demo.quote(cluster_rules(
        &demo.ask_sandbox("/_sandbox/state", None).await?,
    ))?;
    demo.say(
        "\nThe egress to 0.0.0.0/0 is gone, and EKS's own rules are intact. A second plan:\n",
    )?;
    example
        .run_and_show_summary(&["plan", "-detailed-exitcode"])
        .await?;

    demo.heading("A misspelt key: security_group for security_groups")?;
    example.write(
        "main.tf",
        &EXAMPLE.replace(
            "security_groups = var.api_clients",
            "security_group = var.api_clients",
        ),
    )?;
    example.expect_refusal(APPLY).await?;

    demo.heading("A change that would break the cluster: dropping the aws_apis rule")?;
    let without: Vec<&str> = EXAMPLE
        .lines()
        .filter(|line| !line.trim_start().starts_with("aws_apis"))
        .collect();
    example.write("main.tf", &without.join("\n"))?;
    example.expect_refusal(APPLY).await?;

    demo.heading("Cleaning up")?;
    example.write("main.tf", EXAMPLE)?;
    example
        .run_and_show_summary(&["destroy", "-auto-approve"])
        .await?;
    let at_end = demo.ask_sandbox("/_sandbox/state", None).await?;
    at_end.as_object().context("the sandbox gave no state")?;
    ensure!(
        at_end == at_start,
        "the destroy left something behind: {at_end}"
    );
    demo.say("\nThe sandbox is as it was at the start.")
}

fn cluster_rules(state: &Value) -> Vec<String> {
    let all = |kind: &str| state[kind].as_array().cloned().unwrap_or_default();
    let group = &state["clusters"][0]["resourcesVpcConfig"]["clusterSecurityGroupId"];
    let in_words = |rule: &Value| {
        let port = |key: &str| rule[key].as_i64().and_then(|port| port.try_into().ok());
        let traffic = Traffic::reported(
            Protocol::parse(rule["protocol"].as_str()?)?,
            port("from_port"),
            port("to_port"),
        );
        let peer = match all("security_groups")
            .iter()
            .find(|other| other["id"] == rule["peer"])
        {
            Some(other) if other["id"] == *group => "the group itself".to_owned(),
            Some(other) => format!("group {}", other["name"]),
            None => rule["peer"].as_str()?.to_owned(),
        };
        let (direction, towards) = if rule["direction"] == "ingress" {
            ("in ", "from")
        } else {
            ("out", "to")
        };
        let owner = if rule["tags"][SET_TAG].is_null() {
            "EKS's"
        } else {
            "the set's"
        };
        Some(format!(
            "{direction}  {:<44} {owner}",
            format!("{traffic} {towards} {peer}")
        ))
    };
    let mut lines: Vec<String> = all("rules")
        .iter()
        .filter(|rule| rule["group_id"] == *group)
        .filter_map(in_words)
        .collect();
    lines.sort();
    lines
}
