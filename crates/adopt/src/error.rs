//! Why there is nothing to print. No message quotes a sensitive value.

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read the account")]
    Aws(#[from] aws::Error),
    /// The provider's own words.
    #[error("{summary}: {detail}")]
    Provider { summary: String, detail: String },
    #[error("there is no {noun} {name:?} in {region}; check --region and --profile")]
    NotFound {
        noun: &'static str,
        name: String,
        region: String,
    },
    #[error(
        "cluster {name:?} is {status}; only a cluster that is ACTIVE or UPDATING can be adopted"
    )]
    NotRunning { name: String, status: String },
    #[error("the state has no resources in {given}; {advice}")]
    NoSuchModule { given: String, advice: String },
    #[error(
        "{call} has several instances, and they share one source; first give the instance that you want to adopt its own module block, using a `moved` block"
    )]
    SharedCall { call: String },
    #[error("{place} has no resource of hashicorp/aws that eksward can take over; {advice}")]
    NothingToAdopt { place: String, advice: String },
    #[error(
        "{argument} of {address} is sensitive or contains a sensitive value, and eksward needs \
         that value to write the configuration; if the value is not a secret, wrap it in \
         nonsensitive() and apply; otherwise move this resource by hand"
    )]
    Sensitive { address: String, argument: String },
    #[error("{address} has no {argument} in the state; run `apply -refresh-only`, and try again")]
    Missing { address: String, argument: String },
    #[error(
        "{address} is a local cluster on an Outpost, which eksward's module does not support; use \
         --cluster, which writes plain resources instead of a module block"
    )]
    Outpost { address: String },
}
