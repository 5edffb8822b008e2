//! The smoke test's steps. Each ends by asking AWS, not the engine, whether eksward did what it promises.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use aws::{Aws, CancellationToken};
use model::{AuthMode, Direction, Family, LiveEntry, Peer, Rule, Traffic};
use tokio::process::Command;

use super::cluster::{NODE_GROUP, TestCluster, rule_list};
use super::folder::RunFolder;
use super::progress::{heading, say};
use super::tally::Tally;
use super::{assumptions, tag_assumptions};

fn report_kept(promise: &str) {
    say(&format!("  kept       {promise}"));
}

pub async fn run_all(
    folder: &RunFolder,
    aws: &Aws,
    stop: &CancellationToken,
    tally: &mut Tally,
) -> Result<()> {
    say(&format!(
        "The output of Terraform or OpenTofu goes to {}.",
        folder.log().display()
    ));
    say(&format!(
        "If this process is killed, run: {}",
        folder.clean_up_command()
    ));
    let apply = async |stage: &str| {
        folder
            .expect_success(&["apply", "-auto-approve", stage], stop)
            .await
    };

    heading("A network, roles and a cluster in CONFIG_MAP mode (about 12 minutes)");
    apply("-var=stage=1").await?;
    let outputs = serde_json::from_value(folder.state()["outputs"]["built"]["value"].take());
    let tested = TestCluster {
        aws,
        name: &folder.run.name,
        outputs: outputs.context("the state lacks its output")?,
    };
    ensure!(
        aws::authentication_mode(&tested.cluster().await?)? == AuthMode::ConfigMap,
        "the mode is not CONFIG_MAP"
    );
    report_kept("The cluster is created.");
    stop.run_until_cancelled(Box::pin(assumptions::of_a_new_cluster(&tested, tally)))
        .await;
    stop.run_until_cancelled(Box::pin(assumptions::of_ec2(&tested, tally)))
        .await;
    stop.run_until_cancelled(Box::pin(assumptions::of_request_ids(&tested, tally)))
        .await;

    heading("Rules on the cluster security group, and a node that uses them (about 4 minutes)");
    apply("-var=stage=2").await?;
    let rules = rules_are_as_declared(&tested).await?;
    let nodes = aws
        .find_node_group(tested.name, NODE_GROUP)
        .await?
        .and_then(|group| group.status);
    ensure!(
        nodes
            .as_ref()
            .is_some_and(|status| status.as_str() == "ACTIVE"),
        "the node group's status is {nodes:?}"
    );
    report_kept("A node joins without open egress.");
    stop.run_until_cancelled(Box::pin(assumptions::of_nodes(&tested, tally)))
        .await;

    heading("A change that would cut the node off");
    let cut = folder
        .engine(
            &[
                "apply",
                "-auto-approve",
                "-var=stage=2",
                "-var=cut_https=true",
            ],
            stop,
        )
        .await?;
    ensure!(
        cut.status != Some(0),
        "the rule that the node needs was removed"
    );
    ensure!(
        cut.errors().contains("would break a live cluster"),
        "it failed for another reason:\n\n{}",
        cut.errors()
    );
    ensure!(
        tested.rules(&tested.cluster_group()).await? == rules,
        "it was refused, but the rules have changed"
    );
    report_kept("The change is refused, and no rule changes.");

    heading("From CONFIG_MAP to API in one apply (about 3 minutes)");
    apply("-var=stage=3").await?;
    nobody_lost_access(&tested).await?;
    stop.run_until_cancelled(Box::pin(assumptions::of_entries(&tested, tally)))
        .await;
    stop.run_until_cancelled(Box::pin(assumptions::of_other_accounts(&tested, tally)))
        .await;
    stop.run_until_cancelled(Box::pin(tag_assumptions::of_tags(&tested, tally)))
        .await;

    heading("Afterwards");
    let plan = folder
        .engine(&["plan", "-detailed-exitcode", "-var=stage=3"], stop)
        .await?;
    ensure!(
        plan.status == Some(0),
        "a second plan is not empty:\n\n{}",
        plan.errors()
    );
    report_kept("A second plan is empty.");
    check_finds_no_error(folder).await
}

async fn rules_are_as_declared(tested: &TestCluster<'_>) -> Result<BTreeSet<Rule>> {
    let (group, open) = (tested.cluster_group(), Rule::open_egress(Family::V4));
    let https = Traffic::port(model::Protocol::Tcp, 443);
    let wanted = BTreeSet::from([
        tested.self_rule(Direction::Ingress),
        tested.self_rule(Direction::Egress),
        Rule {
            direction: Direction::Ingress,
            traffic: https,
            peer: Peer::Group(tested.clients_group()),
        },
        Rule {
            traffic: https,
            ..open
        },
    ]);
    let rules = tested
        .read_until(
            async || tested.rules(&group).await,
            |rules| *rules == wanted,
        )
        .await?;
    ensure!(
        rules == wanted,
        "the group has {}, not {}",
        rule_list(&rules),
        rule_list(&wanted)
    );
    report_kept(
        "The cluster security group has the declared rules and EKS's own, and its open egress is gone.",
    );
    Ok(rules)
}

async fn nobody_lost_access(tested: &TestCluster<'_>) -> Result<()> {
    let mode = aws::authentication_mode(&tested.cluster().await?)?;
    ensure!(mode == AuthMode::Api, "the mode is {mode}");
    let viewer = tested
        .entry(&tested.outputs.viewer_role)
        .await?
        .context("the declared entry is missing")?
        .entry;
    ensure!(
        viewer.groups.contains("viewers") && viewer.policies.len() == 1,
        "the declared entry is {viewer:?}"
    );
    tested
        .entry(&tested.outputs.node_role)
        .await?
        .context("the node's role has no entry")?;
    let caller = tested.aws.caller().await?.map(|caller| caller.key());
    let entries = tested.aws.access_entries(tested.name).await?;
    let is_creator = |live: &&LiveEntry| {
        caller
            .as_ref()
            .is_none_or(|caller| *caller == live.entry.principal.key())
    };
    ensure!(
        entries
            .iter()
            .filter(is_creator)
            .any(|live| live.entry.is_admin()),
        "the creator is not an administrator"
    );
    report_kept(
        "The mode is API, and the creator, the node and the declared role have their entries.",
    );
    Ok(())
}

async fn check_finds_no_error(folder: &RunFolder) -> Result<()> {
    let run = &folder.run;
    let mut check = Command::new(std::env::current_exe()?);
    check
        .args(["check", "--cluster", &run.name, "--region", &run.region])
        .current_dir(&folder.path);
    check.args(
        run.profile
            .iter()
            .flat_map(|profile| ["--profile", profile]),
    );
    let output = check.output().await.context("cannot run eksward check")?;
    let report = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    ensure!(
        output.status.success(),
        "`eksward check` ended with {}:\n\n{report}",
        output.status
    );
    ensure!(
        report.contains("open-endpoint"),
        "`eksward check` missed the public endpoint:\n\n{report}"
    );
    report_kept(
        "`eksward check` finds no error in the live cluster, and warns of its public endpoint.",
    );
    Ok(())
}
