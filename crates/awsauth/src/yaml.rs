//! Parses YAML into a tree with line numbers. Scalars get the types that Go's YAML 1.1 library gives them.
//! An alias shares its anchor's node, so it cannot multiply memory.

use std::collections::BTreeMap;
use std::rc::Rc;

use granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, Span, Tag};

const MAX_DEPTH: usize = 64;
/// Several times as many values as the largest ConfigMap holds.
const MAX_VALUES: usize = 500_000;
/// A long string counts as several values, so that aliases to it reach the limit too.
const BYTES_PER_VALUE: usize = 32;

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub line: usize,
    pub value: Rc<Value>,
    /// Its size and depth with aliases expanded.
    size: usize,
    depth: usize,
}

#[derive(Debug)]
pub(crate) enum Value {
    Null,
    Text {
        text: String,
        is_block: bool,
    },
    /// Holds the text as it is written.
    NumberOrBool(String),
    List(Vec<Node>),
    Map(Vec<Field>),
}

#[derive(Clone, Debug)]
pub(crate) struct Field {
    pub key: String,
    pub line: usize,
    pub node: Node,
}

#[derive(Debug)]
pub(crate) struct YamlError {
    pub line: usize,
    pub cause: String,
    /// The text exceeds one of eksward's limits. The authenticator may still accept it.
    pub is_limit: bool,
}

impl Node {
    pub fn text(&self) -> Option<&str> {
        if let Value::Text { text, .. } = &*self.value {
            Some(text)
        } else {
            None
        }
    }

    pub fn fields(&self) -> &[Field] {
        if let Value::Map(fields) = &*self.value {
            fields
        } else {
            &[]
        }
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.fields()
            .iter()
            .rfind(|field| field.key == key)
            .map(|field| &field.node)
    }

    pub fn is_null(&self) -> bool {
        matches!(*self.value, Value::Null)
    }

    pub fn describe(&self) -> String {
        match &*self.value {
            Value::Null => "empty".to_owned(),
            Value::Text { .. } => "a string".to_owned(),
            Value::NumberOrBool(text) => format!("the unquoted number or boolean {text}"),
            Value::List(_) => "a list".to_owned(),
            Value::Map(_) => "a map".to_owned(),
        }
    }
}

pub(crate) fn line_at(text: &str, offset: usize) -> usize {
    1 + text
        .bytes()
        .take(offset)
        .filter(|byte| *byte == b'\n')
        .count()
}

/// Gives the documents before the first error, and that error.
pub(crate) fn documents(text: &str) -> (Vec<Node>, Option<YamlError>) {
    let mut builder = Builder::default();
    let error = Parser::new_from_str(text).try_for_each(|parsed| {
        let (event, span) = parsed.map_err(|error| from_scan_error(text, &error))?;
        builder.take(event, span)
    });
    (builder.documents, error.err())
}

fn from_scan_error(text: &str, error: &ScanError) -> YamlError {
    let (line, cause) = (
        error.marker().line(),
        error.info().replace(char::is_control, "?"),
    );
    if matches!(error.kind(), ErrorKind::RecursionLimitExceeded) {
        return too_deep(line);
    }
    // The parser blames a tab on the value before it, which may be lines above.
    let mut onward = (1..).zip(text.lines()).skip(line.saturating_sub(1));
    let tabbed = onward.find(|(_, text)| cause.ends_with("found a tab") && text.contains('\t'));
    syntax(tabbed.map_or(line, |(line, _)| line), cause)
}

#[derive(Default)]
struct Builder {
    documents: Vec<Node>,
    root: Option<Node>,
    open: Vec<Collection>,
    anchors: BTreeMap<usize, Node>,
    size: usize,
}

struct Collection {
    line: usize,
    anchor: usize,
    children: Vec<Node>,
}

impl Builder {
    fn take(&mut self, event: Event<'_>, span: Span) -> Result<(), YamlError> {
        let line = span.start.line();
        match event {
            Event::Scalar(text, style, anchor, tag) => {
                let size = 1 + text.len() / BYTES_PER_VALUE;
                // A block's span starts at its first line that is not blank.
                let blank = if style == ScalarStyle::Literal {
                    text.bytes().take_while(|byte| *byte == b'\n').count()
                } else {
                    0
                };
                let value = Rc::new(scalar(text.into_owned(), style, tag.as_deref()));
                self.add(
                    Node {
                        line: line.saturating_sub(blank).max(1),
                        value,
                        size,
                        depth: 0,
                    },
                    anchor,
                    size,
                )
            }
            Event::Alias(anchor) => {
                let node = self.anchors.get(&anchor).cloned();
                let node = node.ok_or_else(|| {
                    syntax(
                        line,
                        "a YAML alias refers to a value that contains the alias",
                    )
                })?;
                let (size, line) = (
                    node.size,
                    if node.text().is_some() {
                        node.line
                    } else {
                        line
                    },
                );
                self.add(Node { line, ..node }, 0, size)
            }
            Event::SequenceStart(_, anchor, _) | Event::MappingStart(_, anchor, _) => {
                self.open.push(Collection {
                    line,
                    anchor,
                    children: Vec::new(),
                });
                self.check_limits(line, 0)
            }
            Event::SequenceEnd => self.close(|children| Ok(Value::List(children))),
            Event::MappingEnd => self.close(|children| fields(&children).map(Value::Map)),
            Event::DocumentEnd => {
                self.documents.extend(self.root.take());
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn close(
        &mut self,
        build: impl FnOnce(Vec<Node>) -> Result<Value, YamlError>,
    ) -> Result<(), YamlError> {
        let Some(Collection {
            line,
            anchor,
            children,
        }) = self.open.pop()
        else {
            return Ok(());
        };
        let size = 1 + children.iter().map(|child| child.size).sum::<usize>();
        let depth = 1 + children.iter().map(|child| child.depth).max().unwrap_or(0);
        self.add(
            Node {
                line,
                value: Rc::new(build(children)?),
                size,
                depth,
            },
            anchor,
            1,
        )
    }

    fn add(&mut self, node: Node, anchor: usize, added_size: usize) -> Result<(), YamlError> {
        self.size += added_size;
        self.check_limits(node.line, node.depth)?;
        if anchor != 0 {
            self.anchors.insert(anchor, node.clone());
        }
        match self.open.last_mut() {
            Some(parent) => parent.children.push(node),
            None => self.root = Some(node),
        }
        Ok(())
    }

    fn check_limits(&self, line: usize, depth: usize) -> Result<(), YamlError> {
        if self.size > MAX_VALUES {
            let cause =
                format!("with its aliases expanded, it exceeds the limit of {MAX_VALUES} values");
            return Err(YamlError {
                line,
                cause,
                is_limit: true,
            });
        }
        if self.open.len() + depth > MAX_DEPTH {
            Err(too_deep(line))
        } else {
            Ok(())
        }
    }
}

fn too_deep(line: usize) -> YamlError {
    YamlError {
        line,
        cause: format!("it is nested deeper than the limit of {MAX_DEPTH} levels"),
        is_limit: true,
    }
}

fn syntax(line: usize, cause: impl Into<String>) -> YamlError {
    YamlError {
        line,
        cause: cause.into(),
        is_limit: false,
    }
}

/// Lists a map's fields in the order that Go assigns them. The last field with a key counts, even if it
/// comes from a `<<` merge.
fn fields(children: &[Node]) -> Result<Vec<Field>, YamlError> {
    let mut fields = Vec::new();
    for [key, node] in children.as_chunks().0 {
        match &*key.value {
            Value::Text { text, .. } if text == "<<" => {
                let sources = if let Value::List(list) = &*node.value {
                    list
                } else {
                    std::slice::from_ref(node)
                };
                for source in sources.iter().rev() {
                    let Value::Map(merged) = &*source.value else {
                        return Err(syntax(key.line, "`<<` can merge only maps"));
                    };
                    fields.extend_from_slice(merged);
                }
            }
            Value::Text { text, .. } | Value::NumberOrBool(text) => {
                fields.push(Field {
                    key: text.clone(),
                    line: key.line,
                    node: node.clone(),
                });
            }
            Value::Map(_) => {
                return Err(syntax(
                    key.line,
                    "a value that starts with {{ must be in quotes",
                ));
            }
            _ => return Err(syntax(key.line, format!("a key is {}", key.describe()))),
        }
    }
    Ok(fields)
}

fn scalar(text: String, style: ScalarStyle, tag: Option<&Tag>) -> Value {
    const BOOLEANS: [&str; 22] = [
        "y", "Y", "yes", "Yes", "YES", "on", "On", "ON", "true", "True", "TRUE", "n", "N", "no",
        "No", "NO", "off", "Off", "OFF", "false", "False", "FALSE",
    ];
    let is_typed =
        style == ScalarStyle::Plain && !tag.is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
    match text.as_str() {
        "" | "~" | "null" | "Null" | "NULL" if is_typed => Value::Null,
        word if is_typed && (BOOLEANS.contains(&word) || is_number(word)) => {
            Value::NumberOrBool(text)
        }
        _ => Value::Text {
            text,
            is_block: style == ScalarStyle::Literal,
        },
    }
}

fn is_number(word: &str) -> bool {
    let digits = word.strip_prefix(['+', '-']).unwrap_or(word);
    if !digits.starts_with(|first: char| first.is_ascii_digit() || first == '.') {
        return false;
    }
    let digits = digits.replace('_', "").to_ascii_lowercase();
    let in_base = |(prefix, base)| {
        digits
            .strip_prefix(prefix)
            .is_some_and(|digits| u64::from_str_radix(digits, base).is_ok())
    };
    [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().any(in_base)
        || digits.parse().is_ok_and(f64::is_finite)
}
