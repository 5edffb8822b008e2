//! Looks up roles and users in IAM. That gives their real ARNs, and shows which access entries are dead:
//! an entry admits nobody once its principal is deleted, even if another is created with the same name.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::BoxFuture;
use futures_util::{StreamExt, TryStreamExt, stream};
use model::{
    IamIdentity, IamLookup, LiveEntry, LookupObstacle, Principal, PrincipalKey, partition_of_region,
};

use crate::client::adaptive_limit::MAX_CONCURRENT_READS;
use crate::client::query::Query;
use crate::client::xml::Xml;
use crate::{Aws, Error, Result, redacted};

/// A page of ListRoles is large, so one is requested only if it could save this many single lookups.
const LOOKUPS_PER_PAGE: usize = 20;

impl Aws {
    /// IAM looks a principal up by its name alone, so the result may have another path or case.
    pub async fn find_principal(&self, principal: &Principal) -> Result<IamLookup> {
        self.ask_about(principal).await.or_else(|error| {
            let obstacle: LookupObstacle = obstacle(error)?;
            tracing::warn!(principal = principal.arn(), reason = %obstacle, "Cannot tell whether a principal exists");
            Ok(IamLookup::Undetermined(obstacle))
        })
    }

    async fn ask_about(&self, principal: &Principal) -> Result<IamLookup> {
        if principal.is_root() || principal.is_federated_user() {
            return Ok(IamLookup::Undetermined(LookupObstacle::NotARoleOrUser));
        }
        if !self.is_in_own_account(principal).await? {
            return Ok(IamLookup::Undetermined(LookupObstacle::OtherAccount));
        }
        let (action, kind) = if principal.is_role() {
            ("GetRole", "Role")
        } else {
            ("GetUser", "User")
        };
        let query = Query::new(action).with(format!("{kind}Name"), principal.name());
        let action = self.iam.action(&query);
        match self.iam_call(&query).await {
            Ok(reply) => reply
                .child(&format!("Get{kind}Result"))
                .and_then(|result| identity(result.child(kind)?, kind))
                .map(IamLookup::Found)
                .ok_or_else(|| Error::unreadable(&action, "it lacks an ARN, id or creation time")),
            Err(error) if error.is("NoSuchEntity") => Ok(IamLookup::Absent),
            Err(error) => Err(error),
        }
    }

    /// Returns the lookups in the order of `principals`. Many roles are found faster by listing them, but a
    /// listing may lag, so a role that it lacks is still looked up by name.
    pub async fn find_principals(&self, principals: Vec<Principal>) -> Result<Vec<IamLookup>> {
        let listed = &self
            .listed_roles(&principals)
            .await
            .or_else(|error| obstacle(error).map(|_| BTreeMap::new()))?;
        let lookups = stream::iter(principals).map(|principal| async move {
            match listed.get(&principal.key()) {
                Some(identity) => Ok(IamLookup::Found(identity.clone())),
                None => self.find_principal(&principal).await,
            }
        });
        lookups.buffered(MAX_CONCURRENT_READS).try_collect().await
    }

    /// Finds what it can of `principals` in the first pages of the account's roles.
    async fn listed_roles(
        &self,
        principals: &[Principal],
    ) -> Result<BTreeMap<PrincipalKey, IamIdentity>> {
        let mut wanted = BTreeSet::new();
        for role in principals.iter().filter(|principal| principal.is_role()) {
            if self.is_in_own_account(role).await? {
                wanted.insert(role.key());
            }
        }
        let (mut found, mut marker, mut pages) = (BTreeMap::new(), None::<String>, 0);
        while wanted.len() >= LOOKUPS_PER_PAGE * (pages + 1) {
            let query = Query::new("ListRoles")
                .with("MaxItems", 1000)
                .with_some("Marker", marker);
            let reply = self.iam_call(&query).await?;
            let Some(page) = reply.child("ListRolesResult") else {
                break;
            };
            for role in page
                .items("Roles")
                .filter_map(|role| identity(role, "Role"))
            {
                found.extend(wanted.take(&role.principal.key()).map(|key| (key, role)));
            }
            (marker, pages) = (page.owned("Marker"), pages + 1);
            if marker.is_none() {
                break;
            }
        }
        Ok(found)
    }

    /// IAM looks a name up in the caller's account, whichever account the ARN names.
    pub(super) async fn is_in_own_account(&self, principal: &Principal) -> Result<bool> {
        Ok(principal.partition() == partition_of_region(self.region())
            && principal.account() == self.caller_identity_under(&self.iam_retries).await?.account)
    }

    pub(super) fn iam_call<'a>(&'a self, query: &'a Query) -> BoxFuture<'a, Result<Xml>> {
        Box::pin(async move {
            let attempt = || async { self.iam.send(query, self.credentials.get().await?).await };
            self.iam_retries
                .run(&self.iam.action(query), || {
                    self.iam_read_limit.run(attempt())
                })
                .await
        })
    }

    /// Whether the entry's principal was deleted, or created after the entry. `None` if IAM cannot tell.
    pub async fn is_dead(&self, live: &LiveEntry) -> Result<Option<bool>> {
        Ok(is_dead(
            live,
            &self.find_principal(&live.entry.principal).await?,
        ))
    }

    /// Sets `is_dead` on the entries that are known to be dead.
    /// Returns what IAM says of each entry's principal, in the same order.
    pub async fn mark_dead(&self, entries: &mut [LiveEntry]) -> Result<Vec<IamLookup>> {
        let lookups = self
            .find_principals(
                entries
                    .iter()
                    .map(|live| live.entry.principal.clone())
                    .collect(),
            )
            .await?;
        for (live, lookup) in entries.iter_mut().zip(&lookups) {
            live.is_dead = is_dead(live, lookup) == Some(true);
        }
        Ok(lookups)
    }
}

/// IAM is optional, so these errors leave a lookup undetermined. Any other is returned.
pub(super) fn obstacle(error: Error) -> Result<LookupObstacle> {
    match &error {
        Error::Refused { action, .. } if error.is_denied() => Ok(LookupObstacle::Denied {
            action: action.clone(),
        }),
        // From STS, the same code means that the credentials are no good anywhere.
        Error::Refused { action, .. }
            if error.is("InvalidClientTokenId") && action.starts_with("iam:") =>
        {
            Ok(LookupObstacle::SessionRefused)
        }
        Error::Unanswered { cause, .. } => Ok(LookupObstacle::OutOfReach {
            cause: redacted(cause),
        }),
        _ => Err(error),
    }
}

/// EKS does not report the id of an entry's principal, so this compares creation times, to the second.
fn is_dead(live: &LiveEntry, lookup: &IamLookup) -> Option<bool> {
    let principal = &live.entry.principal;
    match lookup {
        _ if principal.is_root() => Some(false),
        // Only its service can create this entry, so treating it as dead would replace it with nothing.
        _ if principal.is_service_linked() => None,
        IamLookup::Found(identity) => Some(identity.created_at > live.created_at),
        IamLookup::Absent => Some(true),
        IamLookup::Undetermined(_) => None,
    }
}

fn identity(found: &Xml, kind: &str) -> Option<IamIdentity> {
    Some(IamIdentity {
        principal: Principal::parse(found.text("Arn")?.trim()).ok()?,
        id: found.owned(&format!("{kind}Id"))?,
        created_at: found
            .text("CreateDate")?
            .trim()
            .parse::<jiff::Timestamp>()
            .ok()?
            .as_second(),
    })
}
