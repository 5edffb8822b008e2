//! Reads what is inside a live cluster. Its Kubernetes API is often out of reach, which is no error.

use aws::{Aws, EksCluster, KubernetesError, authentication_mode};
use model::{
    AuthMode, AwsAuth, ClusterName, ClusterRef, Facts, InputKind, Known, OfCluster, Rbac, Unknown,
    partition_of_region,
};

use crate::render::error::kubernetes_error;

/// What the user gave in place of the cluster's own.
#[derive(Clone, Default)]
pub(super) struct Supplied {
    /// With it, the Kubernetes API is not asked for anything.
    pub aws_auth: Option<AwsAuth>,
    pub rbac: Option<Rbac>,
}

pub(super) fn reference_to(aws: &Aws, cluster: &EksCluster) -> ClusterRef {
    ClusterRef::Named {
        name: ClusterName::new(cluster.name().unwrap_or_default()),
        region: Some(aws.region().to_owned()),
    }
}

/// The cluster's aws-auth, RBAC and webhooks, except what is supplied. They are asked for together, so
/// that a private endpoint is waited for once.
pub(super) async fn kubernetes_facts(
    aws: &Aws,
    cluster: &EksCluster,
    supplied: &Supplied,
) -> aws::Result<Vec<Facts>> {
    if supplied.aws_auth.is_some() {
        return Ok(Vec::new());
    }
    let reads_aws_auth: bool = authentication_mode(cluster)? != AuthMode::Api;
    let (aws_auth, rbac, webhooks) = tokio::join!(
        only_if(reads_aws_auth, aws.live_aws_auth(cluster)),
        only_if(supplied.rbac.is_none(), aws.live_rbac(cluster)),
        aws.live_webhooks(cluster),
    );

    let reference: ClusterRef = reference_to(aws, cluster);
    let mut rest = Facts::new(InputKind::Live);
    rest.notes = notes(
        aws_auth.as_ref().and_then(|read| read.as_ref().err()),
        rbac.as_ref().and_then(|read| read.as_ref().err()),
        webhooks.as_ref().err(),
    );
    rest.webhooks.extend(webhooks.map(|fact| OfCluster {
        cluster: reference.clone(),
        fact,
    }));
    let aws_auth: Option<Facts> = aws_auth.map(|read| {
        let content: Known<AwsAuth> =
            read.map_err(|_| Unknown::unreadable("the ConfigMap could not be read"));
        Facts::of_aws_auth(reference.clone(), content)
    });
    let rbac: Option<Facts> = rbac.map(|read| Facts::of_rbac(reference, rbac_or_unread(read)));
    Ok(aws_auth.into_iter().chain(rbac).chain([rest]).collect())
}

impl Supplied {
    /// For a report on one live cluster.
    pub fn into_facts(self, aws: &Aws) -> impl Iterator<Item = Facts> {
        let aws_auth = self.aws_auth.map(|aws_auth| {
            let content: AwsAuth = aws_auth.in_partition(partition_of_region(aws.region()));
            Facts::of_aws_auth(ClusterRef::Unstated, Ok(content))
        });
        let rbac = self
            .rbac
            .map(|rbac| Facts::of_rbac(ClusterRef::Unstated, rbac));
        aws_auth.into_iter().chain(rbac)
    }
}

pub(super) fn rbac_or_unread(read: Result<Rbac, KubernetesError>) -> Rbac {
    read.unwrap_or_else(|error| {
        let cause: String = kubernetes_error(&error);
        Rbac::unread(Unknown::not_in_inputs(format!(
            "RBAC could not be read: {cause}"
        )))
    })
}

async fn only_if<T>(is_wanted: bool, read: impl Future<Output = T>) -> Option<T> {
    if is_wanted { Some(read.await) } else { None }
}

/// What failed for the same cause shares a note.
fn notes(
    aws_auth: Option<&KubernetesError>,
    rbac: Option<&KubernetesError>,
    webhooks: Option<&KubernetesError>,
) -> Vec<String> {
    let failures: Vec<(&str, &str, String)> = [
        ("aws-auth", "Give aws-auth with --aws-auth FILE.", aws_auth),
        ("RBAC", "Give RBAC with --rbac FILE.", rbac),
        (
            "the webhooks",
            "Only the ports of well-known add-ons are checked.",
            webhooks,
        ),
    ]
    .into_iter()
    .filter_map(|(what, advice, error)| Some((what, advice, kubernetes_error(error?))))
    .collect();
    let note = |alike: &[(&str, &str, String)]| {
        let what: String = analysis::listed(alike.iter().map(|(what, ..)| what), alike.len());
        let advice: Vec<&str> = alike.iter().map(|(_, advice, _)| *advice).collect();
        let cause: &str = alike.first().map_or("", |(.., cause)| cause);
        format!("Could not read {what}: {cause}. {}", advice.join(" "))
    };
    failures
        .chunk_by(|one, other| one.2 == other.2)
        .map(note)
        .collect()
}
