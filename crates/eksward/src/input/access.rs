//! Loads aws-auth, RBAC and a live cluster's access entries, for `access` and `migrate`.

use analysis::{AccessInputs, Configuration, CreatorInOtherPartition, InputNote};
use anyhow::{Context, Result, anyhow, bail, ensure};
use aws::{Aws, EksCluster, Kubeconfig, KubernetesApi, KubernetesError};
use awsauth::{ConfigMap, EXPORT_COMMAND};
use model::{AuthMode, AwsAuth, LiveAccess, PlannedChange, Rbac};

use super::files::{AwsAuthFile, is_plan_or_state, parse_aws_auth};
use super::fleet::{Fleet, Member, Reading};
use super::kubernetes::rbac_or_unread;
use super::live::Purpose;
use super::loader::Loader;
use super::sources::{SourceFile, read_all};
use crate::render::error::kubernetes_error;

/// What `access` was given.
pub enum AccessSource {
    Planned(Box<PlannedChange>),
    Current(Box<CurrentAccess>),
}

/// The access that a live cluster or an aws-auth file grants today.
pub struct CurrentAccess {
    pub inputs: AccessInputs,
    /// The ConfigMap, if it came from a file or through a kubeconfig. The provider can use neither.
    pub file: Option<ConfigMap>,
}

/// What a command needs of a live cluster besides its entries and aws-auth.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Further {
    Rbac,
    NodeRoles,
}

/// SOURCE may be plans and states, or the aws-auth ConfigMap. Its content tells which.
enum Given {
    PlansAndStates(Vec<SourceFile>),
    /// From SOURCE or `--aws-auth`, if either has it.
    AwsAuth(Option<AwsAuthFile>),
}

impl Fleet {
    pub async fn access(&self) -> Vec<(Member, Reading<AccessInputs>)> {
        let loader = Loader::default();
        self.read(async |region, cluster| {
            let current = loader
                .access_of_cluster(region.aws, cluster, None, Further::Rbac)
                .await?;
            Ok(current.inputs)
        })
        .await
    }
}

impl Loader {
    pub async fn access(&self) -> Result<AccessSource> {
        Ok(match self.given()? {
            Given::PlansAndStates(files) => {
                let (change, _) = self.change_in(files, Purpose::NetworkAndAccess).await?;
                AccessSource::Planned(Box::new(change))
            }
            Given::AwsAuth(file) => {
                AccessSource::Current(Box::new(self.current_access(file, Further::Rbac).await?))
            }
        })
    }

    pub async fn access_to_migrate(&self) -> Result<CurrentAccess> {
        let files: Vec<SourceFile> = match self.given()? {
            Given::PlansAndStates(files) => files,
            Given::AwsAuth(file) => return self.current_access(file, Further::NodeRoles).await,
        };
        let file: Option<AwsAuthFile> = self.aws_auth_file()?;
        let offline = Self {
            live: false,
            aws_auth: None,
            ..self.clone()
        };
        let (change, _) = offline.change_in(files, Purpose::NetworkAndAccess).await?;
        let configuration = Configuration::of(&change)?;
        if !self.live {
            return self.access_of_configuration(configuration, file);
        }
        let in_account = Self {
            cluster: Some(configuration.cluster_name.clone().context(
                "the plan or state does not show the cluster's name, so --live cannot find the cluster",
            )?),
            region: self.region.clone().or(configuration.region.clone()),
            ..self.clone()
        };
        let mut current: CurrentAccess =
            in_account.current_access(file, Further::NodeRoles).await?;
        current.inputs.configuration = Some(configuration);
        Ok(current)
    }

    fn given(&self) -> Result<Given> {
        if self.sources.is_empty() {
            return Ok(Given::AwsAuth(self.aws_auth_file()?));
        }
        let files: Vec<SourceFile> = read_all(&self.sources)?;
        let SourceFile { path, bytes, .. } = match &files[..] {
            [only] if only.unit.is_none() && !is_plan_or_state(&only.bytes) => only,
            _ => {
                let is_aws_auth =
                    |file: &&SourceFile| parse_aws_auth(&file.bytes, &file.path).is_ok();
                if let Some(file) = files.iter().find(is_aws_auth) {
                    bail!(
                        "{} is the aws-auth ConfigMap; beside a plan or state, give it with --aws-auth",
                        file.name()
                    );
                }
                return Ok(Given::PlansAndStates(files));
            }
        };
        ensure!(
            !self.live,
            "--live needs a plan or state as SOURCE; to read a live cluster, give --cluster NAME"
        );
        ensure!(
            self.aws_auth.is_none(),
            "SOURCE is not a plan or state, so it cannot be used with --aws-auth; give one of the two"
        );
        Ok(Given::AwsAuth(Some(parse_aws_auth(bytes, path)?)))
    }

    /// From `--cluster`, the ConfigMap's file, or both.
    async fn current_access(
        &self,
        file: Option<AwsAuthFile>,
        further: Further,
    ) -> Result<CurrentAccess> {
        let rbac: Option<Rbac> = self.rbac_manifests()?;
        let mut current: CurrentAccess = match (&self.cluster, file) {
            (Some(name), file) => {
                let (aws, cluster) = self.open_cluster(name).await?;
                self.access_of_cluster(&aws, &cluster, file, further)
                    .await?
            }
            (None, Some(file)) => CurrentAccess {
                inputs: self.offline_access(file.aws_auth, None)?,
                file: Some(file.config_map),
            },
            (None, None) => bail!("give --cluster NAME, --aws-auth FILE, or both"),
        };
        if let Some(rbac) = rbac {
            current.inputs.rbac = rbac;
        }
        Ok(current)
    }

    fn access_of_configuration(
        &self,
        configuration: Configuration,
        file: Option<AwsAuthFile>,
    ) -> Result<CurrentAccess> {
        let (file, supplied) = file.map(|file| (file.config_map, file.aws_auth)).unzip();
        let aws_auth: AwsAuth = match (supplied, &configuration.aws_auth) {
            (Some(supplied), _) => supplied,
            (None, _) if configuration.mode == Some(AuthMode::Api) => AwsAuth::default(),
            (None, Ok(own)) => own.clone(),
            (None, Err(unknown)) => bail!(
                "the plan or state does not show aws-auth: {unknown}. Add --live, or run\n  \
                 {EXPORT_COMMAND} > aws-auth.yaml\nand add --aws-auth aws-auth.yaml."
            ),
        };
        Ok(CurrentAccess {
            inputs: self.offline_access(aws_auth, Some(configuration))?,
            file,
        })
    }

    fn offline_access(
        &self,
        aws_auth: AwsAuth,
        configuration: Option<Configuration>,
    ) -> Result<AccessInputs> {
        let region: Option<String> =
            (self.region.clone()).or(configuration.as_ref().and_then(|own| own.region.clone()));
        AccessInputs::offline(
            aws_auth,
            configuration,
            region.as_deref(),
            self.creator.as_ref(),
        )
        .map_err(wrong_creator)
    }

    /// With a file, the Kubernetes API is not asked.
    async fn access_of_cluster(
        &self,
        aws: &Aws,
        cluster: &EksCluster,
        file: Option<AwsAuthFile>,
        further: Further,
    ) -> Result<CurrentAccess> {
        // In API mode the cluster ignores its ConfigMap, so a Kubernetes API that is out of reach is no obstacle.
        let needs_aws_auth: bool =
            file.is_none() && aws::authentication_mode(cluster)? != AuthMode::Api;
        let wants_rbac: bool = file.is_none() && further == Further::Rbac && self.rbac.is_empty();
        let (mut file, supplied) = file.map(|file| (file.config_map, file.aws_auth)).unzip();
        let mut aws_auth: AwsAuth = supplied.unwrap_or_default();
        let mut rbac = Rbac::default();
        let mut notes: Vec<InputNote> = Vec::new();
        if needs_aws_auth || wants_rbac {
            let api: Result<KubernetesApi, KubernetesError> =
                self.kubernetes_api(aws, cluster, &mut notes).await;
            if needs_aws_auth {
                let read: AwsAuthFile = read_aws_auth(&api).await.map_err(cannot_read_aws_auth)?;
                file = self.has_kubeconfig().then_some(read.config_map);
                aws_auth = read.aws_auth;
            }
            if wants_rbac {
                rbac = rbac_or_unread(async { api?.rbac().await }.await);
            }
        }

        let creator = self.creator.as_ref();
        let live: LiveAccess = aws.live_access(cluster, &aws_auth, creator).await?;
        let mut inputs =
            AccessInputs::of_cluster(live, aws_auth, creator, notes).map_err(wrong_creator)?;
        inputs.rbac = rbac;
        if further == Further::NodeRoles {
            inputs.node_roles = match aws.node_roles(cluster).await {
                Err(error) if error.is_denied() => None,
                roles => Some(roles?),
            };
        }
        Ok(CurrentAccess { inputs, file })
    }

    fn has_kubeconfig(&self) -> bool {
        self.kubeconfig.is_some() || self.context.is_some()
    }

    async fn kubernetes_api(
        &self,
        aws: &Aws,
        cluster: &EksCluster,
        notes: &mut Vec<InputNote>,
    ) -> Result<KubernetesApi, KubernetesError> {
        if !self.has_kubeconfig() {
            return aws.kubernetes_api(cluster).await;
        }
        let kubeconfig = Kubeconfig::load(self.kubeconfig.as_deref(), self.context.clone()).await?;
        if !kubeconfig.is_endpoint_of(cluster) {
            notes.push(InputNote::OtherServer {
                server: kubeconfig.server(),
                endpoint: cluster.endpoint.clone(),
            });
        }
        kubeconfig.api()
    }
}

async fn read_aws_auth(
    api: &Result<KubernetesApi, KubernetesError>,
) -> Result<AwsAuthFile, KubernetesError> {
    let config_map: ConfigMap = api
        .as_ref()
        .map_err(Clone::clone)?
        .aws_auth_config_map()
        .await?;
    Ok(AwsAuthFile {
        aws_auth: config_map.parse().map_err(KubernetesError::Unreadable)?,
        config_map,
    })
}

fn wrong_creator(error: CreatorInOtherPartition) -> anyhow::Error {
    anyhow!(
        "--creator {} is not in the cluster's partition, {}",
        error.creator_arn,
        error.cluster_partition
    )
}

/// Adds the other ways to supply the ConfigMap, where one of them would help.
fn cannot_read_aws_auth(error: KubernetesError) -> anyhow::Error {
    let cause: String = kubernetes_error(&error);
    if matches!(
        error,
        KubernetesError::Aws(_) | KubernetesError::Unreadable(_)
    ) {
        return anyhow!("cannot read aws-auth: {cause}");
    }
    anyhow!(
        "cannot read aws-auth: {cause}.\nWhere kubectl works, run\n  {EXPORT_COMMAND} > aws-auth.yaml\n\
         and add --aws-auth aws-auth.yaml. Or give --cluster a --kubeconfig or --context that reaches it."
    )
}
