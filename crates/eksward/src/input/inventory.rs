//! Loads clusters and their network from a plan, state or AWS, for `check`, `reach` and `access`.

use anyhow::{Context, Result, ensure};
use aws::{Aws, EksCluster};
use model::{ClusterRef, Facts, Inputs, Inventory, PlannedChange};

use super::fleet::{Fleet, Member, Reading};
use super::kubernetes::{Supplied, kubernetes_facts};
use super::live::Purpose;
use super::loader::Loader;
use super::sources::{SourceFile, read_all};
use super::stacks::{SourceContext, SourceFacts, read_facts};

impl Loader {
    pub async fn change(&self) -> Result<(PlannedChange, SourceContext)> {
        if !self.sources.is_empty() {
            return self
                .change_in(read_all(&self.sources)?, Purpose::Everything)
                .await;
        }
        let supplied: Supplied = self.supplied()?;
        let (aws, cluster) = self.open_named_cluster().await?;
        let facts: Facts = aws.cluster_facts(&cluster).await?;
        Ok((
            whole_cluster(&aws, &cluster, facts, supplied).await?,
            SourceContext::default(),
        ))
    }

    /// What there is after the plan. A live cluster's aws-auth is not read.
    pub async fn network(&self) -> Result<Inventory> {
        if !self.sources.is_empty() {
            let (change, _) = self
                .change_in(read_all(&self.sources)?, Purpose::Network)
                .await?;
            return Ok(change.after);
        }
        let (aws, cluster) = self.open_named_cluster().await?;
        Ok(Inventory::from_inputs(vec![
            aws.cluster_facts(&cluster).await?,
        ]))
    }

    /// Every input of a plan or state comes together here.
    pub(super) async fn change_in(
        &self,
        files: Vec<SourceFile>,
        purpose: Purpose,
    ) -> Result<(PlannedChange, SourceContext)> {
        let workspace: Option<String> = self.workspace();
        let facts: SourceFacts =
            read_facts(files, self.root_module.as_deref(), workspace.as_deref())?;
        let mut inputs: Inputs = facts.inputs;
        let supplied: Supplied = self.supplied()?;
        let chosen: ClusterRef =
            (self.cluster.clone()).map_or(ClusterRef::Unstated, ClusterRef::Chosen);
        if let Some(aws_auth) = &supplied.aws_auth {
            inputs.add_aws_auth(chosen.clone(), aws_auth.clone());
        }
        if let Some(rbac) = &supplied.rbac {
            inputs.add_present(Facts::of_rbac(chosen, rbac.clone()));
        }
        if self.live {
            self.add_live(&mut inputs, purpose, &supplied).await?;
        }
        let mut change: PlannedChange = inputs.resolve();
        if let Some(name) = &self.cluster {
            if facts.is_several {
                ensure_one_is_called(&change.after, name)?;
            }
            change.keep_only(name)?;
        }
        Ok((change, facts.context))
    }

    fn supplied(&self) -> Result<Supplied> {
        Ok(Supplied {
            aws_auth: self.aws_auth_file()?.map(|file| file.aws_auth),
            rbac: self.rbac_manifests()?,
        })
    }

    async fn open_named_cluster(&self) -> Result<(Aws, EksCluster)> {
        let name: &str = self
            .cluster
            .as_deref()
            .context("give a plan, state, or --cluster NAME")?;
        self.open_cluster(name).await
    }
}

impl Fleet {
    /// Gives each cluster to `judge` as soon as it is read, so that only the results are kept.
    pub async fn changes<T>(
        &self,
        judge: impl Fn(&PlannedChange) -> T,
    ) -> Vec<(Member, Reading<T>)> {
        self.read(async |region, cluster| {
            let facts: Facts = region.cluster_facts(cluster).await?;
            Ok(judge(
                &whole_cluster(region.aws, cluster, facts, Supplied::default()).await?,
            ))
        })
        .await
    }
}

/// Adds IAM and what is inside the cluster to what EKS and EC2 say of it.
async fn whole_cluster(
    aws: &Aws,
    cluster: &EksCluster,
    facts: Facts,
    supplied: Supplied,
) -> Result<PlannedChange> {
    let mut inputs = Inputs {
        before: None,
        after: vec![facts],
    };
    inputs.add_present(aws.iam_facts(&inputs).await?);
    inputs
        .after
        .extend(kubernetes_facts(aws, cluster, &supplied).await?);
    inputs.after.extend(supplied.into_facts(aws));
    Ok(inputs.resolve())
}

/// The stacks of two accounts often give their clusters the same name.
fn ensure_one_is_called(inventory: &Inventory, name: &str) -> Result<()> {
    let addresses: Vec<&str> = (inventory.clusters.values())
        .filter(|cluster| cluster.is_called(name))
        .map(|cluster| cluster.provenance.address.as_str())
        .collect();
    ensure!(
        addresses.len() <= 1,
        "several clusters are called {name:?}; give --cluster one of these addresses: {}",
        addresses.join(", ")
    );
    Ok(())
}
