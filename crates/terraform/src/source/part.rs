//! A named piece of the source: a block, an argument, or a key of an object.

use std::ops::Range;

use hcl_edit::Span;
use hcl_edit::expr::{Expression, ObjectKey, Traversal, TraversalOperator};
use hcl_edit::structure::{Block, Body};
use model::SourceSpan;

use crate::address::Key;
use crate::config::syntax::block_type;
use crate::config::{Declared, File};

#[derive(Clone)]
pub struct Part<'a> {
    file: &'a File,
    /// The bytes of its name, or of a block's header.
    name: Range<usize>,
    pub content: Content<'a>,
}

#[derive(Clone, Copy)]
pub enum Content<'a> {
    Block(&'a Body),
    Value(&'a Expression),
}

impl<'a> Part<'a> {
    pub fn of(block: &'a Declared<Body>) -> Self {
        Self {
            file: &block.file,
            name: block.header.clone(),
            content: Content::Block(&block.item),
        }
    }

    /// An argument or nested block of a block, or a key of an object that is written out.
    pub fn child(&self, name: &str) -> Option<Self> {
        let (span, content) = match self.content {
            Content::Block(body) => match body.get_attribute(name) {
                Some(argument) => (argument.key.span(), Content::Value(&argument.value)),
                None => {
                    let block: &Block = body.blocks().find(|block| block_type(block) == name)?;
                    let inner: Option<&Block> = (block.body.get_blocks("content").next())
                        .filter(|_| block.has_ident("dynamic"));
                    (
                        block.ident.span(),
                        Content::Block(&inner.unwrap_or(block).body),
                    )
                }
            },
            Content::Value(value) => {
                let (key, value) = entry(value, name)?;
                (key.span(), Content::Value(value))
            }
        };
        Some(Self {
            file: self.file,
            name: span.unwrap_or(self.name.clone()),
            content,
        })
    }

    pub fn at(&self, path: &[&str]) -> Option<Self> {
        (path.iter()).try_fold(self.clone(), |part, name| part.child(name))
    }

    /// Follows the path as far as it is written.
    pub fn nearest(&self, path: &[&str]) -> Self {
        let mut shorter_paths = (0..=path.len()).rev().map(|length| &path[..length]);
        (shorter_paths.find_map(|start| self.at(start))).unwrap_or(self.clone())
    }

    pub fn value(&self) -> Option<&'a Expression> {
        match self.content {
            Content::Value(value) => Some(value),
            Content::Block(_) => None,
        }
    }

    pub fn reference(&self) -> Option<String> {
        reference(self.value()?)
    }

    pub fn is_in_json(&self) -> bool {
        self.name_span().file.ends_with(".json")
    }

    /// False in JSON syntax, and for a block that an override file changes.
    pub fn takes_hcl(&self) -> bool {
        !self.file.is_pinned()
    }

    pub fn name_span(&self) -> SourceSpan {
        self.file.span(self.name.clone())
    }

    /// Its name and value, if the value is simple and on the same line. An object or a function call may
    /// hold much besides what the finding is about, so then this is the name alone.
    pub fn span_with_value(&self) -> SourceSpan {
        let is_simple = |value: &Expression| {
            value.is_str()
                || value.is_number()
                || value.is_bool()
                || value.is_null()
                || value
                    .as_traversal()
                    .and_then(|own| traversal(own, false))
                    .is_some()
        };
        let shown: Option<&Expression> = self.value().filter(|value| match value {
            Expression::Array(items) => items.iter().all(is_simple),
            single => is_simple(single),
        });
        (shown.and_then(Span::span))
            .map(|value| self.file.span(self.name.start..value.end))
            .filter(|span| span.start.line == span.end.line)
            .unwrap_or_else(|| self.name_span())
    }
}

/// None for a key that is computed.
pub fn key_name(key: &ObjectKey) -> Option<&str> {
    match key {
        ObjectKey::Ident(word) => Some(word.as_str()),
        ObjectKey::Expression(text) => text.as_str(),
    }
}

/// Looks into an object, and into the objects that are arguments of `merge`, where the last one wins.
fn entry<'a>(value: &'a Expression, name: &str) -> Option<(&'a ObjectKey, &'a Expression)> {
    let objects: Vec<&Expression> = match value {
        Expression::FuncCall(call) if call.name.name.as_str() == "merge" => {
            call.args.iter().collect()
        }
        other => vec![other],
    };
    (objects.into_iter().rev().filter_map(Expression::as_object))
        .find_map(|object| object.iter().find(|(key, _)| key_name(key) == Some(name)))
        .map(|(key, value)| (key, value.expr()))
}

/// What an expression passes on unchanged, such as `aws_vpc.main[0].id`. Modules wrap a reference to a
/// resource that may have no instance in `try` or `one`.
pub fn reference(expression: &Expression) -> Option<String> {
    let Expression::FuncCall(call) = expression else {
        return traversal(expression.as_traversal()?, false);
    };
    let first: &Traversal = call.args.get(0)?.as_traversal()?;
    match call.name.name.as_str() {
        "try" => traversal(first, false),
        "one" => traversal(first, true),
        _ => None,
    }
}

fn traversal(traversal: &Traversal, is_splat_of_one: bool) -> Option<String> {
    let mut text: String = traversal.expr.as_variable()?.as_str().to_owned();
    for operator in &traversal.operators {
        text += &match operator.value() {
            TraversalOperator::GetAttr(name) => format!(".{}", name.as_str()),
            TraversalOperator::AttrSplat(_) | TraversalOperator::FullSplat(_) => {
                is_splat_of_one.then(|| "[0]".to_owned())?
            }
            index => match Key::literal(index) {
                Key::None => return None,
                key => key.to_string(),
            },
        };
    }
    Some(text)
}
