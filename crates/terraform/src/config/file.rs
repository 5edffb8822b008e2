//! Turns byte offsets in a source file into lines and columns.

use std::ops::Range;

use model::{Position, SourceSpan};

pub struct File {
    path: String,
    text: String,
    /// The offset of each line but the first.
    line_starts: Vec<usize>,
    /// The offset of each byte that does not start a character. With these, finding a column does
    /// not scan the line, which may be megabytes long.
    continuation_bytes: Vec<usize>,
    /// See [`File::pinned_at`].
    pinned: Option<SourceSpan>,
    called_at: Option<SourceSpan>,
}

impl File {
    pub fn new(path: String, text: &str, called_at: Option<SourceSpan>) -> Self {
        Self {
            path,
            text: text.to_owned(),
            line_starts: text.match_indices('\n').map(|(at, _)| at + 1).collect(),
            continuation_bytes: (0..text.len())
                .filter(|at| !text.is_char_boundary(*at))
                .collect(),
            pinned: None,
            called_at,
        }
    }

    /// For expressions whose offsets are not those of one file. They are all located at `span`.
    pub fn pinned_at(span: SourceSpan) -> Self {
        Self {
            pinned: Some(span),
            ..Self::new(String::new(), "", None)
        }
    }

    pub fn span(&self, bytes: Range<usize>) -> SourceSpan {
        if let Some(span) = &self.pinned {
            return span.clone();
        }
        SourceSpan {
            file: self.path.clone(),
            start: self.position(bytes.start),
            end: self.position(bytes.end),
            called_at: self.called_at.clone().map(Box::new),
        }
    }

    pub fn is_pinned(&self) -> bool {
        self.pinned.is_some()
    }

    /// Lines count from 1.
    pub fn line(&self, number: usize) -> Option<&str> {
        self.text.split('\n').nth(number.checked_sub(1)?)
    }

    fn position(&self, offset: usize) -> Position {
        let earlier_lines: usize = self.line_starts.partition_point(|start| *start <= offset);
        let line_start: usize = self.line_starts[..earlier_lines].last().map_or(0, |at| *at);
        let characters_before =
            |offset: usize| offset - self.continuation_bytes.partition_point(|at| *at < offset);
        Position {
            line: 1 + earlier_lines,
            column: 1 + characters_before(offset) - characters_before(line_start),
        }
    }
}
