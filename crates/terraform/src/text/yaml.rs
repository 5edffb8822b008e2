//! Parses YAML that may have unknown parts. A scalar that parsers type differently, such as `010` or a
//! date, is unknown.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, LazyLock};

use granit_parser::{Event, Parser, ScalarStyle, Tag};
use regex_lite::Regex;

use super::document::Document;
use super::holes::{Holes, MARK_END, MARK_START};
use super::partial::TextPart;
use crate::limits::{MAX_NESTING, MAX_VALUE_SIZE};
use crate::value::Value;

pub fn parse(holes: &Holes) -> Result<Document, String> {
    let mut builder = Builder {
        holes,
        open: Vec::new(),
        anchors: HashMap::new(),
        documents: Vec::new(),
        size: 0,
        marks_in_blocks: HashSet::new(),
    };
    for parsed in Parser::new_from_str(&holes.text) {
        let (event, _) = parsed
            .map_err(|error| format!("it is not valid YAML, at line {}", error.marker().line()))?;
        builder.take(event)?;
    }
    if builder.has_line_of_unknown_structure() {
        return Err("a whole line of the YAML is unknown".into());
    }
    match builder.documents.len() {
        0 | 1 => Ok(builder
            .documents
            .pop()
            .unwrap_or(Document::Scalar(Value::Null))),
        _ => Err("it holds several YAML documents".into()),
    }
}

struct Builder<'a> {
    holes: &'a Holes,
    open: Vec<Collection>,
    anchors: HashMap<usize, Node>,
    documents: Vec<Document>,
    /// Of all that was built, with the copies that anchors and aliases need.
    size: usize,
    /// The marks inside `|` and `>` scalars, where a line is only text.
    marks_in_blocks: HashSet<String>,
}

#[derive(Clone)]
struct Node {
    document: Document,
    size: usize,
    depth: usize,
}

struct Collection {
    anchor: usize,
    children: Vec<Node>,
}

impl Builder<'_> {
    fn take(&mut self, event: Event<'_>) -> Result<(), String> {
        match event {
            Event::Scalar(text, style, anchor, tag) => {
                if matches!(style, ScalarStyle::Literal | ScalarStyle::Folded) {
                    self.marks_in_blocks.extend(marks(&text).map(String::from));
                }
                let node = Node {
                    document: Document::Scalar(self.scalar(&text, style, tag.as_deref())),
                    size: 1 + text.len() / 64,
                    depth: 0,
                };
                self.grow(node.size)?;
                self.add(node, anchor)
            }
            Event::Alias(anchor) => {
                let node: Option<Node> = self.anchors.get(&anchor).cloned();
                let node: Node = node.ok_or("a YAML alias refers to what contains it")?;
                self.grow(node.size)?;
                self.add(node, 0)
            }
            Event::SequenceStart(_, anchor, _) | Event::MappingStart(_, anchor, _) => {
                self.open.push(Collection {
                    anchor,
                    children: Vec::new(),
                });
                self.grow(1)
            }
            Event::SequenceEnd => self.close(|children| Ok(Document::List(children))),
            Event::MappingEnd => self.close(object),
            _ => Ok(()),
        }
    }

    fn close(
        &mut self,
        build: fn(Vec<Document>) -> Result<Document, String>,
    ) -> Result<(), String> {
        let Some(Collection { anchor, children }) = self.open.pop() else {
            return Ok(());
        };
        let node = Node {
            size: 1 + children.iter().map(|child| child.size).sum::<usize>(),
            depth: 1 + children.iter().map(|child| child.depth).max().unwrap_or(0),
            document: build(children.into_iter().map(|child| child.document).collect())?,
        };
        self.add(node, anchor)
    }

    fn add(&mut self, node: Node, anchor: usize) -> Result<(), String> {
        if node.depth > MAX_NESTING {
            return Err(format!("it exceeds the limit of {MAX_NESTING} levels"));
        }
        if anchor != 0 {
            self.grow(node.size)?;
            self.anchors.insert(anchor, node.clone());
        }
        match self.open.last_mut() {
            Some(parent) => parent.children.push(node),
            None => self.documents.push(node.document),
        }
        Ok(())
    }

    fn grow(&mut self, size: usize) -> Result<(), String> {
        self.size += size;
        if self.size > MAX_VALUE_SIZE {
            return Err(format!("it exceeds the limit of {MAX_VALUE_SIZE} parts"));
        }
        Ok(())
    }

    fn scalar(&self, text: &str, style: ScalarStyle, tag: Option<&Tag>) -> Value {
        match tag {
            Some(tag) if tag.is_yaml_core_schema_tag("str") => self.holes.quoted(text),
            Some(_) => Value::unknown("a YAML tag is not evaluated"),
            None if style != ScalarStyle::Plain => self.holes.quoted(text),
            None if self.holes.are_in(text) => self.holes.bare(text),
            None => plain(text),
        }
    }

    /// An unknown part that starts a line, or that a directive writes, probably holds rows or keys.
    /// The parser would take it for part of a scalar.
    fn has_line_of_unknown_structure(&self) -> bool {
        let is_structure = |mark: &str, starts_line: bool| match self.holes.value(mark) {
            None => false,
            Some(_) if self.marks_in_blocks.contains(mark) => false,
            Some(Value::Symbol(symbol)) if symbol.is_identifier() => false,
            Some(value) => {
                starts_line || TextPart::Unknown(value.clone()) == TextPart::unknown_lines()
            }
        };
        self.holes.text.lines().any(|line| {
            let starts_line: bool = line.trim_start().starts_with(MARK_START);
            (marks(line).enumerate()).any(|(at, mark)| is_structure(mark, starts_line && at == 0))
        })
    }
}

fn marks(text: &str) -> impl Iterator<Item = &str> {
    let pieces = text.split(MARK_START).skip(1);
    pieces.filter_map(|piece| Some(piece.split_once(MARK_END)?.0))
}

/// Of two fields with the same key the last counts, even if it comes from a `<<` merge, as in Go.
fn object(children: Vec<Document>) -> Result<Document, String> {
    let mut fields: Vec<(Value, Document)> = Vec::new();
    let mut children = children.into_iter();
    while let (Some(key), Some(field)) = (children.next(), children.next()) {
        let key: Value = match key {
            Document::Scalar(Value::Bool(flag)) => Value::string(flag.to_string()),
            Document::Scalar(Value::Number(number)) => Value::string(number.to_string()),
            Document::Scalar(key) if !key.is_null() => key,
            _ => return Err("a YAML key is not a string".into()),
        };
        match field {
            _ if key.as_str() != Some("<<") => fields.push((key, field)),
            Document::Object(merged) => fields.extend(merged),
            _ => return Err("a YAML merge of anything but one map is not evaluated".into()),
        }
    }
    let mut seen: HashSet<Arc<str>> = HashSet::new();
    fields.reverse();
    fields.retain(|(key, _)| match key {
        Value::String(name) => seen.insert(name.clone()),
        _ => true,
    });
    fields.reverse();
    Ok(Document::Object(fields))
}

fn plain(text: &str) -> Value {
    static DECIMAL: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"^-?(0|[1-9]\d*)(\.\d+)?$").ok());
    static OTHER_NUMBER_OR_DATE: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(
            r"(?i)^[-+]?([\d_]*\.?[\d_]*(e[-+]?\d+)?|0[xob][\da-f_]+|\.inf|\.nan|\d{4}-\d\d?-\d\d?([t ].*)?)$",
        )
        .ok()
    });
    let is = |pattern: &Option<Regex>| pattern.as_ref().is_none_or(|regex| regex.is_match(text));
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "y" | "Y" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" | "true" | "True" | "TRUE" => {
            Value::Bool(true)
        }
        "n" | "N" | "no" | "No" | "NO" | "off" | "Off" | "OFF" | "false" | "False" | "FALSE" => {
            Value::Bool(false)
        }
        _ if !text.starts_with(|first: char| first.is_ascii_digit() || "+-.".contains(first)) => {
            Value::string(text)
        }
        _ if is(&DECIMAL) => Value::exact_number(text.parse().unwrap_or(f64::NAN)),
        _ if is(&OTHER_NUMBER_OR_DATE) => {
            Value::unknown("a YAML scalar without quotes may be a number or a date")
        }
        _ => Value::string(text),
    }
}
