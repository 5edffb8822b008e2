//! The text of a span, for a terminal to show.

use model::SourceSpan;

use super::Sources;

/// Stands for what is left out of a line.
const GAP: &str = "...";
/// A longer line is not shown.
const MAX_CHARACTERS: usize = 200;

/// One line, in three pieces. Only the marked piece has text of the user's, because the rest of the line
/// may hold a sensitive value. [`Sources::locate`] marks a value only where it cannot be one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Excerpt {
    pub line: usize,
    pub before: String,
    pub marked: String,
    pub after: String,
}

impl Sources {
    pub fn excerpt(&self, span: &SourceSpan) -> Option<Excerpt> {
        let line: &str = self.stacks.iter().find_map(|modules| {
            let mut files = modules.by_key.values().flat_map(|module| &module.files);
            let file = files.find(|file| modules.placed(file.span(0..0)).file == span.file)?;
            file.line(span.start.line)
        })?;
        if span.start.line != span.end.line || span.end.column > MAX_CHARACTERS {
            return None;
        }
        let mut characters = line.chars();
        let before: String = characters.by_ref().take(span.start.column - 1).collect();
        let length: usize = span.end.column.checked_sub(span.start.column)?;
        let marked: String = characters.by_ref().take(length).collect();
        let after: &str = characters.as_str().trim_end();
        let is_punctuation = |text: &str| text.chars().all(|one| " \t=[{(,".contains(one));
        Some(Excerpt {
            line: span.start.line,
            before: match before.trim() {
                "" => before,
                _ => format!("{GAP} "),
            },
            marked,
            after: match is_punctuation(after) {
                true => after.to_owned(),
                false if after.trim_start().starts_with('=') => format!(" = {GAP}"),
                false => format!(" {GAP}"),
            },
        })
    }
}
