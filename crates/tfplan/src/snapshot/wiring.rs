//! What only the configuration says: which blocks wait for which, and which arguments they set.
//!
//! Plan JSON omits locals and dynamic blocks, so a yes is certain and a no is not.

use std::cell::{OnceCell, RefCell};
use std::collections::{HashMap, HashSet};

use serde::Deserialize;
use serde_json::Value as Json;

use crate::configuration::references;

/// Few plans need it, so it is read on first use.
pub struct Wiring<'a> {
    bytes: &'a [u8],
    graph: OnceCell<Option<Graph>>,
    awaited: RefCell<HashMap<String, HashSet<String>>>,
}

/// Its nodes are addresses without keys. Variables, outputs and whole modules are nodes too.
#[derive(Default)]
struct Graph {
    edges: HashMap<String, Vec<String>>,
    /// Such as `aws_security_group.nodes.ingress`.
    arguments: HashSet<String>,
}

impl<'a> Wiring<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, graph: OnceCell::new(), awaited: RefCell::default() }
    }

    pub fn is_known(&self) -> bool {
        self.graph().is_some()
    }

    pub fn sets(&self, address: &str, argument: &str) -> bool {
        self.graph().is_some_and(|graph| graph.arguments.contains(&format!("{}.{argument}", without_keys(address))))
    }

    pub fn depends_on(&self, later: &str, earlier: &str) -> bool {
        let Some(graph) = self.graph() else { return false };
        let mut awaited = self.awaited.borrow_mut();
        awaited
            .entry(without_keys(later))
            .or_insert_with_key(|start| graph.reachable_from(start))
            .contains(&without_keys(earlier))
    }

    fn graph(&self) -> Option<&Graph> {
        #[derive(Deserialize)]
        struct Plan {
            configuration: Json,
        }
        let read = || {
            let plan: Plan = serde_json::from_str(&crate::formats::json_text(self.bytes).ok()?).ok()?;
            let mut graph = Graph::default();
            graph.add_module(&plan.configuration["root_module"], "");
            Some(graph)
        };
        self.graph.get_or_init(read).as_ref()
    }
}

impl Graph {
    /// `prefix` is empty, or a module's address and a dot.
    fn add_module(&mut self, module: &Json, prefix: &str) {
        let (start, whole) = (format!("{prefix}start"), format!("{prefix}whole"));
        for resource in module["resources"].as_array().into_iter().flatten() {
            let node = format!("{prefix}{}", resource["address"].as_str().unwrap_or_default());
            let given = resource["expressions"].as_object().into_iter().flatten();
            // An argument that is a variable may be null, which sets nothing.
            let is_set = |it: &Json| {
                it.is_array()
                    || it["constant_value"].is_array()
                    || references(it).iter().any(|it| it.starts_with("aws_"))
            };
            self.arguments.extend(given.filter(|(_, it)| is_set(it)).map(|(key, _)| format!("{node}.{key}")));
            self.link(&node, resource, prefix);
            self.edge(&node, start.clone());
            self.edge(&whole, node);
        }
        for (name, output) in module["outputs"].as_object().into_iter().flatten() {
            self.link(&format!("{prefix}output.{name}"), output, prefix);
        }
        for (name, call) in module["module_calls"].as_object().into_iter().flatten() {
            let inner = format!("{prefix}module.{name}.");
            for (variable, argument) in call["expressions"].as_object().into_iter().flatten() {
                self.link(&format!("{inner}var.{variable}"), argument, prefix);
            }
            self.link_explicit(&format!("{inner}start"), call, prefix);
            self.edge(&format!("{inner}start"), start.clone());
            self.edge(&whole, format!("{inner}whole"));
            self.add_module(&call["module"], &inner);
        }
    }

    fn edge(&mut self, from: &str, to: String) {
        self.edges.entry(from.to_owned()).or_default().push(to);
    }

    fn link_explicit(&mut self, node: &str, block: &Json, prefix: &str) {
        for reference in block["depends_on"].as_array().into_iter().flatten().filter_map(Json::as_str) {
            self.edge(node, target(reference, prefix, "whole"));
        }
    }

    /// Follows `depends_on` and every reference at any depth.
    fn link(&mut self, node: &str, block: &Json, prefix: &str) {
        self.link_explicit(node, block, prefix);
        let mut open = vec![block];
        while let Some(part) = open.pop() {
            references(part).into_iter().for_each(|reference| self.edge(node, target(reference, prefix, "start")));
            open.extend(part.as_array().into_iter().flatten());
            open.extend(
                part.as_object().into_iter().flatten().filter(|(key, _)| *key != "constant_value").map(|(_, it)| it),
            );
        }
    }

    fn reachable_from(&self, start: &str) -> HashSet<String> {
        let (mut seen, mut open) = (HashSet::new(), vec![start]);
        while let Some(node) = open.pop() {
            open.extend(
                self.edges
                    .get(node)
                    .into_iter()
                    .flatten()
                    .filter(|next| seen.insert((*next).clone()))
                    .map(String::as_str),
            );
        }
        seen
    }
}

/// The node that a reference leads to. `of_module` is the one for a reference to a module as a whole.
fn target(reference: &str, prefix: &str, of_module: &str) -> String {
    match without_keys(reference).split('.').collect::<Vec<_>>()[..] {
        ["module", name] => format!("{prefix}module.{name}.{of_module}"),
        ["module", name, output, ..] => format!("{prefix}module.{name}.output.{output}"),
        ["data", kind, name, ..] => format!("{prefix}data.{kind}.{name}"),
        [kind, name, ..] => format!("{prefix}{kind}.{name}"),
        _ => String::new(),
    }
}

fn without_keys(address: &str) -> String {
    let (mut plain, mut in_brackets, mut in_quotes, mut characters) = (String::new(), false, false, address.chars());
    while let Some(character) = characters.next() {
        match character {
            '\\' => _ = characters.next(),
            '"' => in_quotes = !in_quotes,
            '[' | ']' if !in_quotes => in_brackets = character == '[',
            _ if !in_brackets => plain.push(character),
            _ => {}
        }
    }
    plain
}
