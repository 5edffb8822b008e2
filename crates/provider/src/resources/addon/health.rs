//! An add-on's health issues, and what to do about the common ones.

use std::sync::Mutex;

use aws::{Aws, Error, Progress};
use aws_sdk_eks::types::Addon;
use tfplugin::Diagnostic;

use crate::locks::locked;

const REPLICAS_ADVICE: &str = "The add-on's pods need somewhere to run. Use depends_on to make the add-on depend on the node groups or Fargate profiles that will run the pods.";

/// Reads an add-on during a wait, and logs each change in its health issues. The plugin protocol
/// cannot show progress, so the log is the only place for them.
pub struct HealthWatch<'a> {
    aws: &'a Aws,
    cluster: &'a str,
    name: &'a str,
    last_issues: Mutex<String>,
}

impl<'a> HealthWatch<'a> {
    pub fn new(aws: &'a Aws, cluster: &'a str, name: &'a str) -> Self {
        Self {
            aws,
            cluster,
            name,
            last_issues: Mutex::default(),
        }
    }

    pub async fn read(&self) -> aws::Result<Option<Addon>> {
        let addon = self.aws.find_addon(self.cluster, self.name).await?;
        let (issues, mut last) = (
            addon.as_ref().map(Addon::issues).unwrap_or_default(),
            locked(&self.last_issues),
        );
        if !issues.is_empty() && issues != *last {
            tracing::warn!(
                "waiting for add-on {}:{}:{}",
                self.cluster,
                self.name,
                issues.replace('\n', " ")
            );
            *last = issues;
        }
        Ok(addon)
    }

    /// A warning about the issues that EKS reported during a wait that succeeded in the end.
    pub fn past_issues_warning(&self) -> Option<Diagnostic> {
        let issues = locked(&self.last_issues);
        let summary = format!("Add-on {:?} was unhealthy for a while", self.name);
        let detail = format!("The add-on is working now. EKS had reported:{issues}");
        (!issues.is_empty()).then(|| Diagnostic::warning(summary, detail))
    }

    /// Adds the health issues and advice to a failed wait. `argument` is the
    /// `resolve_conflicts_on_*` argument for the operation that failed.
    pub async fn explain<T>(&self, outcome: aws::Result<T>, argument: &str) -> aws::Result<T> {
        let find = || self.aws.find_addon(self.cluster, self.name);
        self.aws
            .with_issues(outcome, find)
            .await
            .map_err(|error| match error {
                Error::Failed(text) if text.contains("ConfigurationConflict") => {
                    Error::Failed(format!(
                        "{text}\n\n\
                 The conflicting fields were set in the cluster outside this add-on. Copy the \
                 values that you want to keep into configuration_values, and set {argument} = \
                 \"OVERWRITE\"."
                    ))
                }
                Error::Failed(text) if text.contains("InsufficientNumberOfReplicas") => {
                    Error::Failed(format!("{text}\n\n{REPLICAS_ADVICE}"))
                }
                other => other,
            })
    }
}

pub fn warning(addon: &Addon) -> Option<Diagnostic> {
    let (name, issues) = (addon.addon_name().unwrap_or_default(), addon.issues());
    let summary = format!(
        "Add-on {name:?} is {}",
        addon.stage().unwrap_or("unhealthy")
    );
    (!issues.is_empty()).then(|| Diagnostic::warning(summary, format!("EKS reports:{issues}")))
}
