//! Turns the configuration's `eksward:ignore` comments into suppressions.

use analysis::{FindingId, Suppression};
use jiff::civil::Date;
use terraform::IgnoreComment;

const FORM: &str =
    "write it as \"# eksward:ignore ID -- REASON\", with an optional until=2027-03-01 after the id";

#[derive(Default)]
pub struct Ignored {
    pub suppressions: Vec<Suppression>,
    /// A sentence for each comment that has no effect. It does not stop the command, since a saved
    /// plan keeps its comments and the finding is reported anyway.
    pub notes: Vec<String>,
}

pub fn read(comments: &[IgnoreComment], today: Date) -> Ignored {
    let mut ignored = Ignored::default();
    for comment in comments {
        match suppression(comment, today) {
            Ok(suppression) => ignored.suppressions.push(suppression),
            Err(cause) => ignored.notes.push(format!(
                "The ignore comment at {} has no effect: {cause}{}",
                comment.location,
                if cause.ends_with('?') { "" } else { "." }
            )),
        }
    }
    ignored
}

fn suppression(comment: &IgnoreComment, today: Date) -> Result<Suppression, String> {
    let block: &String = (comment.block.as_ref()).ok_or(
        "put it on a line of its own, right above a resource, a data source or a module call",
    )?;
    let (settings, reason): (&str, &str) =
        (comment.text.split_once(" -- ")).ok_or_else(|| format!("it has no reason; {FORM}"))?;
    let (id, until): (&str, Option<&str>) = match Vec::from_iter(settings.split_whitespace())[..] {
        [id] => (id, None),
        [id, until] if until.starts_with("until=") => (id, until.strip_prefix("until=")),
        _ => return Err(FORM.to_owned()),
    };
    let id: FindingId = FindingId::parse(id)?;
    if let Some(written) = until {
        let last_day: Date =
            (written.parse()).map_err(|_| format!("{written:?} is not a date; {FORM}"))?;
        if last_day < today {
            return Err(format!("it expired after {last_day}"));
        }
    }
    Ok(Suppression {
        id,
        address: block.clone(),
        reason: reason.trim().to_owned(),
        instances: Some(comment.instances.clone()),
    })
}
