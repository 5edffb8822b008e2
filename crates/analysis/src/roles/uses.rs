//! The parts of a cluster that have an IAM role.

use std::fmt;

use model::{
    Addon, Cluster, Iam, Known, Manager, NodePool, PodIdentity, PrincipalRef, Provenance, Role,
    Unknown, Workload, all_hold, any_holds, negated,
};

#[derive(Clone, Copy)]
pub enum RoleUser<'a> {
    ControlPlane(&'a Cluster),
    Nodes(&'a NodePool),
    PodIdentity(&'a PodIdentity),
    /// An add-on that has a `service_account_role_arn`.
    Irsa(&'a Addon),
}

/// Nobody asked about a cluster that no source mentions, so it has none.
pub fn role_users(cluster: &Cluster) -> Vec<RoleUser<'_>> {
    if cluster.manager == Manager::Unmentioned {
        return Vec::new();
    }
    let addons =
        (cluster.addons.known.iter()).filter(|addon| uses_irsa(cluster, addon) != Ok(false));
    [RoleUser::ControlPlane(cluster)]
        .into_iter()
        .chain(cluster.pools().map(RoleUser::Nodes))
        .chain(
            cluster
                .pod_identities
                .known
                .iter()
                .map(RoleUser::PodIdentity),
        )
        .chain(addons.map(RoleUser::Irsa))
        .collect()
}

/// Where a service account has both, its pods get their credentials by Pod Identity.
pub fn uses_irsa(cluster: &Cluster, addon: &Addon) -> Known<bool> {
    let takes_its_place = |identity: &PodIdentity| match Workload::of(addon) {
        Some(workload) => identity.is_for(workload.service_account),
        None => Ok(identity.provenance == addon.provenance
            || addon.settings.role.value()
                == identity.role.as_ref().map(Some).map_err(Clone::clone)),
    };
    let identities = &cluster.pod_identities;
    let has_pod_identity: Known<bool> = any_holds(
        (identities.known.iter().map(takes_its_place))
            .chain(identities.unknown.iter().cloned().map(Err)),
    );
    all_hold([addon.settings.role.is_set(), negated(has_pod_identity)])
}

impl<'a> RoleUser<'a> {
    pub fn provenance(self) -> &'a Provenance {
        match self {
            Self::ControlPlane(cluster) => &cluster.provenance,
            Self::Nodes(pool) => &pool.provenance,
            Self::PodIdentity(identity) => &identity.provenance,
            Self::Irsa(addon) => &addon.provenance,
        }
    }

    pub fn is_new(self) -> bool {
        match self {
            Self::ControlPlane(cluster) => cluster.is_new(),
            Self::Nodes(pool) => pool.is_new,
            Self::PodIdentity(identity) => identity.is_new,
            Self::Irsa(addon) => addon.is_new,
        }
    }

    pub fn principal(self) -> Known<&'a PrincipalRef> {
        match self {
            Self::ControlPlane(cluster) => cluster.role.as_ref().map_err(Clone::clone),
            Self::Nodes(pool) => pool.role.as_ref().map_err(Clone::clone),
            Self::PodIdentity(identity) => identity.role.as_ref().map_err(Clone::clone),
            Self::Irsa(addon) => (addon.settings.role.value()?)
                .ok_or_else(|| Unknown::not_in_inputs("the add-on has no role")),
        }
    }

    /// Inputs that hold no role at all could not judge this one, whichever it turns out to be.
    pub fn role(self, iam: &Iam) -> Known<&Role> {
        let elsewhere = || Unknown::not_in_inputs(format!("eksward cannot see the role of {self}"));
        match self.principal() {
            Ok(principal) => iam.role(principal).ok_or_else(elsewhere),
            Err(unknown) if unknown.is_missing_from_input() || iam.roles.is_empty() => {
                Err(elsewhere())
            }
            Err(unknown) => Err(unknown.in_resource(&self.provenance().address)),
        }
    }

    /// Whether this is the same part of the cluster as `earlier`, with the same role.
    pub fn continues(self, earlier: RoleUser<'_>) -> bool {
        let roles = self.principal().ok().zip(earlier.principal().ok());
        self.provenance().address == earlier.provenance().address
            && roles.is_some_and(|(own, old)| own.is_same_as(old))
    }
}

impl fmt::Display for RoleUser<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ControlPlane(cluster) => write!(f, "cluster {}", cluster.label()),
            Self::Nodes(pool) => pool.fmt(f),
            Self::PodIdentity(identity) => match &identity.service_account {
                Ok(name) => write!(f, "service account {name:?}"),
                Err(_) => f.write_str(&identity.provenance.address),
            },
            Self::Irsa(addon) => match &addon.name {
                Ok(name) => write!(f, "add-on {name:?}"),
                Err(_) => f.write_str(&addon.provenance.address),
            },
        }
    }
}
