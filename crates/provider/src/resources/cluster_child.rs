//! What node groups, add-ons and other objects in a cluster share: an id of the form
//! `CLUSTER:NAME`, and the handling of EKS's replies to a create or a delete.

use aws::{Aws, Deadline, Error, Progress};
use tfplugin::{Attribute, Type, Value};

use crate::attributes::{check_cluster_name, region};
use crate::lifecycle::{Result, taken_name_advice};
use crate::tags;

/// Adds the shared attributes to a resource's own.
pub fn attributes(own: impl IntoIterator<Item = Attribute>) -> impl Iterator<Item = Attribute> {
    let common = [
        region(),
        Attribute::computed("id", Type::String, "`CLUSTER:NAME`."),
        Attribute::computed("arn", Type::String, "The ARN."),
        Attribute::computed(
            "status",
            Type::String,
            "The status in EKS, such as `ACTIVE`.",
        ),
    ];
    [cluster_name()]
        .into_iter()
        .chain(own)
        .chain(common)
        .chain(tags::attributes())
}

pub fn cluster_name() -> Attribute {
    Attribute::required("cluster_name", Type::String, "The cluster's name.")
        .checked(check_cluster_name)
        .replaces()
}

/// Splits an id into the cluster's name and the object's name.
pub fn names(id: &str) -> (&str, &str) {
    id.split_once(':').unwrap_or_default()
}

pub fn planned_id(planned: &Value, name_path: &str) -> Option<String> {
    Some(format!(
        "{}:{}",
        planned.get("cluster_name").as_str()?,
        planned.at(name_path).as_str()?
    ))
}

/// The attributes that an import id gives.
pub fn identify(id: &str, name_attribute: &str) -> Option<Value> {
    let (cluster, name) =
        Some(names(id)).filter(|(cluster, name)| !cluster.is_empty() && !name.is_empty())?;
    Some(Value::object([
        ("cluster_name", cluster.into()),
        (name_attribute, name.into()),
    ]))
}

/// If a create was refused because the object exists, adds how to import it. EKS words that refusal
/// differently for each kind of object, so this looks for the object instead of reading the
/// message.
pub async fn explain_taken_name<R, T: Progress, F>(
    aws: &Aws,
    reply: aws::Result<R>,
    id: &str,
    find: impl Fn() -> F,
) -> aws::Result<R>
where
    F: Future<Output = aws::Result<Option<T>>>,
{
    let Err(error @ Error::Refused { .. }) = &reply else {
        return reply;
    };
    let advice = match find().await {
        Ok(Some(other)) if other.stage() == Some("DELETING") => {
            format!(
                "The {} of that name is still being deleted. Apply again when the deletion has finished.",
                T::NOUN
            )
        }
        Ok(Some(_)) if !error.is_denied() => taken_name_advice(aws, id),
        _ => return reply,
    };
    Err(Error::Failed(format!("{error}\n{advice}")))
}

/// Waits until the object is gone. `reply` is EKS's answer to the delete request.
pub async fn await_deletion<R, T: Progress, F>(
    aws: &Aws,
    reply: aws::Result<R>,
    deadline: Deadline,
    find: impl Fn() -> F,
) -> Result<()>
where
    F: Future<Output = aws::Result<Option<T>>>,
{
    match reply {
        Ok(_) => {}
        Err(error) if error.is_absent_from_eks() => return Ok(()),
        // An interrupted run, or a request whose reply was lost, may already have started the
        // deletion.
        Err(error @ Error::Refused { .. }) => match find().await {
            Ok(found)
                if found
                    .as_ref()
                    .is_none_or(|object| object.stage() == Some("DELETING")) => {}
            _ => return Err(error.into()),
        },
        Err(error) => return Err(error.into()),
    }
    Ok(aws
        .with_issues(aws.until_gone(deadline, &find).await, &find)
        .await?)
}
