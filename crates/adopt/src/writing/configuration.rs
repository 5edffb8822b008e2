//! The blocks that are to be printed, with the labels and references that they share.

use std::collections::{BTreeMap, BTreeSet};

use terraform::hcl::{Body, Expression, block};

use super::arguments::Arguments;
use super::expressions::Layout;
use super::names::{Names, slug};
use crate::adoption::{Notes, listed};

struct Declaration {
    kind: &'static str,
    labels: Vec<String>,
    arguments: Arguments,
}

#[derive(Default)]
pub struct Configuration {
    /// By resource type.
    labels: BTreeMap<String, Names>,
    /// The code for each id and ARN.
    references: BTreeMap<String, String>,
    declarations: Vec<Declaration>,
    /// The `import` and `moved` blocks.
    transfers: Vec<Body>,
    forgotten: BTreeSet<String>,
}

impl Configuration {
    /// Keeps a label free of new blocks, because the user's configuration has it.
    pub fn reserve(&mut self, type_name: &str, label: &str) {
        let names: &mut Names = self.labels.entry(type_name.to_owned()).or_default();
        names.take(label);
    }

    /// Returns the address of a new resource, with a free label that is made from `wanted`.
    pub fn new_address(&mut self, type_name: &str, wanted: &str) -> String {
        let names: &mut Names = self.labels.entry(type_name.to_owned()).or_default();
        format!("{type_name}.{}", names.take(&slug(wanted)))
    }

    /// Has `code` written wherever an argument is this id or ARN.
    pub fn refer(&mut self, id: &str, code: String) {
        if !id.is_empty() {
            self.references.insert(id.to_owned(), code);
        }
    }

    /// `address` is one that [`Self::new_address`] gave.
    pub fn resource(&mut self, address: &str, arguments: Arguments) {
        let labels: Vec<&str> = address.split('.').collect();
        self.declare("resource", &labels, arguments);
    }

    pub fn declare(&mut self, kind: &'static str, labels: &[&str], arguments: Arguments) {
        self.declarations.push(Declaration {
            kind,
            labels: labels.iter().map(|label| (*label).to_owned()).collect(),
            arguments,
        });
    }

    pub fn import(&mut self, address: &str, id: &str) {
        let body = Body::new()
            .attribute("to", Expression::raw(address))
            .attribute("id", id);
        self.transfers.push(block("import", &[], body));
    }

    pub fn moved(&mut self, from: &str, to: &str) {
        if from != to {
            let body = Body::new()
                .attribute("from", Expression::raw(from))
                .attribute("to", Expression::raw(to));
            self.transfers.push(block("moved", &[], body));
        }
    }

    /// Has the state drop the block's instances, apart from those that move, and leave them in AWS.
    pub fn forget(&mut self, block_address: String) {
        self.forgotten.insert(block_address);
    }

    /// Adds a step to the notes if there are variables to set.
    pub fn into_blocks(self, notes: &mut Notes) -> Body {
        let mut layout = Layout {
            references: &self.references,
            resource: None,
            variable_names: Names::default(),
            variables: Vec::new(),
        };
        let mut blocks: Vec<Body> = Vec::new();
        for declaration in &self.declarations {
            let labels: Vec<&str> = declaration.labels.iter().map(String::as_str).collect();
            layout.resource = (declaration.kind == "resource").then(|| labels.join("."));
            let place: String = (layout.resource.clone())
                .unwrap_or_else(|| [&[declaration.kind][..], &labels].concat().join("."));
            let body: Body = layout.body(&place, &declaration.arguments);
            blocks.push(block(declaration.kind, &labels, body));
        }
        for (name, place) in &layout.variables {
            let body = Body::new()
                .attribute("description", format!("Today's value of {place}"))
                .attribute("sensitive", true);
            blocks.push(block("variable", &[name], body));
        }
        if !layout.variables.is_empty() {
            notes.steps.push(format!(
                "Sensitive values are not printed. Set these variables to the current values, or replace the variables with your own expressions: {}.",
                listed(layout.variables.iter().map(|(name, _)| name))
            ));
        }
        blocks.extend(self.transfers);
        for address in self.forgotten {
            let lifecycle = block("lifecycle", &[], Body::new().attribute("destroy", false));
            let from = Body::new().attribute("from", Expression::raw(address));
            blocks.push(block("removed", &[], Body::paragraphs([from, lifecycle])));
        }
        Body::paragraphs(blocks)
    }
}
