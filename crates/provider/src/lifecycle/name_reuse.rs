//! Destroying the old resource never deletes a new one with the same name.
//!
//! EKS finds an object by its name. With `create_before_destroy`, Terraform creates the new object
//! first, and then refreshes or deletes the old one. If the new one has taken the name, neither
//! step may touch it.

use aws::{Aws, Error};
use jiff::Timestamp;
use tfplugin::{Diagnostic, Diagnostics, Value};

use super::async_create::is_being_created;
use super::context::Call;
use super::failure::{Failure, Result, import_advice};
use super::resource::Resource;
use crate::attributes::text;

/// Parses RFC 3339, and also Go's default format, in which older versions of hashicorp/aws stored a
/// time.
pub fn unix_seconds(time: &str) -> Option<i64> {
    let parsed: std::result::Result<Timestamp, _> = match time.split(' ').collect::<Vec<_>>()[..] {
        [day, clock, offset, _zone] => format!("{day}T{clock}{offset}").parse(),
        _ => time.parse(),
    };
    parsed.ok().map(Timestamp::as_second)
}

/// Whether `live` is another object than `stored`. If either identity is unknown, they count as the
/// same.
fn is_other_object(resource: &dyn Resource, stored: &Value, live: &Value) -> bool {
    let identities = resource
        .as_async_create()
        .and_then(|resource| resource.identity(stored).zip(resource.identity(live)));
    identities.is_some_and(|(stored, live)| stored != live)
}

/// Whether the object had failed or was being deleted, so that its name may have come free since.
fn is_failed_or_deleting(stored: &Value) -> bool {
    matches!(
        text(stored, "status"),
        "DELETING" | "DELETE_FAILED" | "FAILED" | "CREATE_FAILED"
    )
}

/// A failed cluster that has an endpoint may have been in use, so it does not count.
fn failed_to_create(live: &Value) -> bool {
    matches!(text(live, "status"), "FAILED" | "CREATE_FAILED") && text(live, "endpoint").is_empty()
}

/// Whether a refresh found a new object under the stored object's name, so that the stored one is
/// gone. If the stored one was working and someone recreated it by hand, the state follows the new
/// one instead, as with hashicorp/aws.
pub fn is_name_reused(resource: &dyn Resource, stored: &Value, live: &Value) -> bool {
    (is_failed_or_deleting(stored) || is_being_created(stored))
        && is_other_object(resource, stored, live)
}

/// Advice for a create that failed because the name is taken. It covers both causes, because a
/// create cannot tell whether the other object is the one that it replaces.
pub fn taken_name_advice(aws: &Aws, id: &str) -> String {
    format!(
        "{}\nIf this resource already manages the existing object, create_before_destroy cannot \
         create a replacement with the same name. If the resource is tainted and you want to keep \
         the object, run: tofu untaint ADDRESS (or terraform untaint).",
        import_advice(aws, id)
    )
}

/// Reads the object that has the name now. Warnings are dropped, because it may not be ours.
async fn read_by_name(
    resource: &dyn Resource,
    call: &Call<'_>,
    stored: &Value,
) -> Result<Option<Value>> {
    let (aws, default_tags) = (call.aws.clone(), call.default_tags.clone());
    let mut dropped_warnings = Diagnostics::default();
    resource
        .read(
            &mut Call {
                aws,
                default_tags,
                diagnostics: &mut dropped_warnings,
                created_id: None,
            },
            stored,
        )
        .await
}

/// Creates the object. If the name is held by an object whose creation failed, deletes that one and
/// tries again.
pub async fn create(
    resource: &dyn Resource,
    call: &mut Call<'_>,
    planned: &Value,
) -> Result<Value> {
    let outcome = resource.create(call, planned).await;
    let was_refused =
        call.created_id.is_none() && matches!(outcome, Err(Failure::Aws(Error::Failed(_))));
    if !was_refused {
        return outcome;
    }
    let Some(id) = resource
        .as_async_create()
        .and_then(|resource| resource.planned_id(planned))
    else {
        return outcome;
    };
    let live = read_by_name(resource, call, &Value::object([("id", id.as_str().into())])).await;
    let Some(mut failed) = live.ok().flatten().filter(failed_to_create) else {
        return outcome;
    };
    failed.put("timeouts", planned.get("timeouts"));
    delete_with_leftovers(resource, call, &failed).await?;
    let summary = format!("Deleted the failed {} {id:?}", resource.noun());
    let detail = format!(
        "The deleted object had the status {}. Its name was needed for the new object.",
        text(&failed, "status")
    );
    call.diagnostics.push(Diagnostic::warning(summary, detail));
    resource.create(call, planned).await
}

/// Deletes the stored object, unless another object now has its name.
pub async fn delete(resource: &dyn Resource, call: &mut Call<'_>, prior: &Value) -> Result<()> {
    let Some(async_resource) = resource.as_async_create() else {
        return resource.delete(call, prior).await;
    };
    if !read_by_name(resource, call, prior)
        .await?
        .is_some_and(|live| is_other_object(resource, prior, &live))
    {
        return delete_with_leftovers(resource, call, prior).await;
    }
    if !is_failed_or_deleting(prior) {
        let summary = format!(
            "Another {} now has the name {:?}",
            resource.noun(),
            text(prior, "id")
        );
        let detail = "The object in the state was already deleted. eksward did not delete the new object with the same name.";
        call.diagnostics.push(Diagnostic::warning(summary, detail));
    }
    async_resource.remove_leftovers(call, prior).await;
    Ok(())
}

async fn delete_with_leftovers(
    resource: &dyn Resource,
    call: &mut Call<'_>,
    object: &Value,
) -> Result<()> {
    resource.delete(call, object).await?;
    if let Some(async_resource) = resource.as_async_create() {
        async_resource.remove_leftovers(call, object).await;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_time_gives_the_same_second() {
        for time in [
            "2024-01-31T12:00:05Z",
            "2024-01-31T13:00:05.9+01:00",
            "2024-01-31 12:00:05.678 +0000 UTC",
        ] {
            assert_eq!(unix_seconds(time), Some(1_706_702_405), "{time}");
        }
        assert_eq!([unix_seconds(""), unix_seconds("last week")], [None, None]);
    }
}
