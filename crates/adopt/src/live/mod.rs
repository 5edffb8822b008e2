//! Adopts from the account. `read` makes the calls, and the other files decide what to write.

mod access;
mod cluster;
mod read;
mod rules;

use aws::{Aws, Session};
use model::SecurityGroupId;
use provider::Eksward;

use crate::adoption::{Adoption, Notes};
use crate::error::{Error, Result};
use crate::writing::{Configuration, RULE_SET};

/// A rule set for the security group's present rules.
pub async fn from_security_group(session: Session, id: &SecurityGroupId) -> Result<Adoption> {
    let aws: Aws = session.in_region(session.region()).await?;
    let Some(group) = read::security_group(&aws, id).await? else {
        return Err(Error::NotFound {
            noun: "security group",
            name: id.to_string(),
            region: aws.region().to_owned(),
        });
    };
    let (mut configuration, mut notes) = (Configuration::default(), Notes::default());
    let address: String = configuration.new_address(RULE_SET, &group.short_name());
    configuration.resource(&address, group.rule_set(&mut notes).arguments);
    notes.steps.push(
        "If another configuration manages any of these rules, take them out of its state with a \
         `removed` block. Otherwise that configuration would recreate a rule that you delete here."
            .to_owned(),
    );
    Ok(Adoption {
        subject: format!("security group {id} in {}", aws.region()),
        region: Some(aws.region().to_owned()),
        blocks: configuration.into_blocks(&mut notes),
        notes,
    })
}

/// The cluster with its compute, add-ons, identities, security groups and access entries.
pub async fn from_cluster(session: Session, name: &str) -> Result<Adoption> {
    let aws: Aws = session.in_region(session.region()).await?;
    let provider = Eksward::with_session(session);
    let live: read::LiveCluster = Box::pin(read::cluster(&aws, &provider, name)).await?;
    Ok(cluster::adopt(&live, &provider, aws.region()))
}
