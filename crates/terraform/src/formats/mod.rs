//! Tells the forms of input apart and decodes each into a [`Document`](document::Document).

pub mod document;
mod dynamic;
mod errored;
mod json;
mod left_out;
mod marks;
mod saved_plan;
mod tfstate;

use std::borrow::Cow;

pub use json::read as read_json;
pub use marks::{hide_copied_tags, plain};
pub use saved_plan::SavedPlan;

use crate::error::Error;

/// Decodes the text. If it is not JSON, the error says what it is, such as a plan's text output.
pub fn json_text(bytes: &[u8]) -> Result<Cow<'_, str>, Error> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    let start = text.trim_start();
    let head = &start[..start.floor_char_boundary(200)];
    // A file cut off inside a character is truncated, which the parser will say.
    if head.contains('\0')
        || (is_malformed && text.trim_end_matches('\u{fffd}').contains('\u{fffd}'))
    {
        return Err(Error::Encoding);
    }
    if start.starts_with('{') {
        return if head.contains("\"@level\"") {
            Err(Error::PlanLog)
        } else {
            Ok(text)
        };
    }
    const PLAN_PHRASES: [&str; 5] = [
        "will perform the following",
        "No changes.",
        " to add, ",
        "Changes to Outputs",
        "Refreshing state...",
    ];
    Err(
        match text
            .lines()
            .position(|line| line.starts_with("{\"format_version\""))
        {
            _ if start.is_empty() => Error::Empty,
            Some(index) => Error::LeadingOutput { line: index + 1 },
            None if PLAN_PHRASES.iter().any(|phrase| text.contains(phrase)) => Error::PlanText,
            None => Error::NotPlanOrState,
        },
    )
}
