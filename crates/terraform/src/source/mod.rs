//! The configuration as a report needs it: which of the user's own lines caused a finding, and what text
//! would be valid there.

mod argument;
mod excerpt;
mod locate;
mod part;
mod site;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use hcl_edit::expr::Expression;
use hcl_edit::structure::Body;
use model::{SourceSpan, plain_address};

use crate::address::{self, Step};
use crate::config::uses::Uses;
use crate::config::{Declared, Module};
use crate::large_stack::on_large_stack;
use crate::parsed_plan::Instance;
use crate::value::Value;

pub use argument::{Argument, Written};
pub use excerpt::Excerpt;
pub use site::Site;

/// The modules that were read for one plan. There are none for state, or where the source was not found.
#[derive(Default)]
pub struct Modules {
    by_key: HashMap<String, Rc<Module>>,
    /// For one of several stacks, the folder that each file's path starts with.
    folder: Option<PathBuf>,
}

/// The configurations of all stacks.
#[derive(Default)]
pub struct Sources {
    stacks: Vec<Modules>,
    /// By address.
    resources: HashMap<String, Resource>,
    /// For each stack and module instance, the addresses of the instances of each block.
    blocks: HashMap<(usize, String), Blocks>,
}

type Blocks = BTreeMap<String, Vec<String>>;

struct Resource {
    /// An index into `Sources::stacks`.
    stack: usize,
    /// Such as `module.eks`.
    module: String,
    /// Such as `aws_vpc.main`.
    block: String,
    /// Such as `["dns"]`. Empty for a block with one instance.
    key: String,
    has_sensitive_values: bool,
    is_deleted: bool,
}

/// A resource, with the way to it from the root module.
struct Found<'a> {
    resource: &'a Resource,
    modules: &'a Modules,
    calls: Vec<Step>,
    /// The root module, and then the module of each call, as far as they were read.
    chain: Vec<&'a Module>,
}

impl Modules {
    pub(crate) fn new(read: Vec<Rc<Module>>) -> Self {
        Self {
            by_key: read.into_iter().map(|one| (one.key.clone(), one)).collect(),
            folder: None,
        }
    }

    pub(crate) fn move_into(&mut self, folder: PathBuf) {
        self.folder = Some(folder);
    }

    /// The span with its path as reports give it.
    fn placed(&self, mut span: SourceSpan) -> SourceSpan {
        if let Some(folder) = &self.folder {
            move_into(folder, &mut span);
        }
        span
    }

    fn chain(&self, calls: &[Step]) -> Vec<&Module> {
        let key = |depth: usize| -> String {
            let names: Vec<&str> = calls[..depth].iter().map(|call| &*call.name).collect();
            names.join(".")
        };
        (0..=calls.len())
            .map_while(|depth| self.by_key.get(&key(depth)).map(Rc::as_ref))
            .collect()
    }
}

/// Freeing an expression takes as deep a stack as parsing it did.
impl Drop for Modules {
    fn drop(&mut self) {
        on_large_stack(|| self.by_key.clear());
    }
}

impl Sources {
    pub fn add(&mut self, modules: Modules, instances: &[Instance]) {
        for instance in instances {
            let block: String =
                address::block_name(instance.is_data, &instance.type_name, &instance.name);
            let key: &str = plain_address(&instance.address)
                .strip_prefix(&address::within(&instance.module, &block))
                .filter(|key| key.starts_with('['))
                .unwrap_or_default();
            let mut values = instance.before.iter().chain(&instance.after);
            let resource = Resource {
                stack: self.stacks.len(),
                module: instance.module.clone(),
                key: key.to_owned(),
                block,
                is_deleted: instance.after.is_none(),
                has_sensitive_values: values.any(Value::has_sensitive_parts),
            };
            let blocks: &mut Blocks =
                (self.blocks.entry((resource.stack, resource.module.clone()))).or_default();
            (blocks.entry(resource.block.clone()).or_default()).push(instance.address.clone());
            self.resources.insert(instance.address.clone(), resource);
        }
        self.stacks.push(modules);
    }

    /// The instances of a block in the same module instance as `beside`.
    fn instances_of(&self, beside: &Resource, block: &str) -> &[String] {
        let blocks: Option<&Blocks> = self.blocks.get(&(beside.stack, beside.module.clone()));
        blocks
            .and_then(|all| all.get(block))
            .map_or(&[], Vec::as_slice)
    }

    /// Returns None for what no plan or state holds, such as a live object.
    fn find(&self, address: &str) -> Option<Found<'_>> {
        let resource: &Resource = self.resources.get(address)?;
        let modules: &Modules = &self.stacks[resource.stack];
        let calls: Vec<Step> = address::module_calls(&resource.module).ok()?;
        Some(Found {
            resource,
            modules,
            chain: modules.chain(&calls),
            calls,
        })
    }
}

impl<'a> Found<'a> {
    /// How many of the calls lead to modules that the user wrote.
    fn own_depth(&self) -> usize {
        let own = self
            .chain
            .iter()
            .filter(|one| one.reached.called_at.is_none());
        own.count().saturating_sub(1)
    }

    fn is_in_own_code(&self) -> bool {
        self.own_depth() == self.calls.len()
    }

    /// The module that declares the resource.
    fn module(&self) -> Option<&'a Module> {
        self.chain.get(self.calls.len()).copied()
    }

    fn block(&self) -> Option<&'a Declared<Body>> {
        self.module()?.resources.get(&self.resource.block)
    }

    /// The `module` block that leads from the module at this depth towards the resource.
    fn call(&self, depth: usize) -> Option<&'a Declared<Body>> {
        self.chain
            .get(depth)?
            .calls
            .get(&self.calls.get(depth)?.name)
    }
}

/// Two stacks may each have a `main.tf`, so a file's path starts with its stack's folder.
pub(crate) fn move_into(folder: &Path, span: &mut SourceSpan) {
    let path: PathBuf = folder.join(&span.file);
    let path: &Path = path.strip_prefix(".").unwrap_or(&path);
    span.file = (path.to_string_lossy()).replace(std::path::MAIN_SEPARATOR, "/");
    if let Some(call) = &mut span.called_at {
        move_into(folder, call);
    }
}

/// Every declaration that an expression refers to, directly or through those that `is_followed` accepts.
fn reached_from(
    module: &Module,
    expression: &Expression,
    is_followed: impl Fn(&str) -> bool,
) -> BTreeSet<String> {
    on_large_stack(|| {
        let mut reached: BTreeSet<String> = BTreeSet::new();
        let mut pending = Vec::from_iter(Uses::of_expression(module, expression).declarations);
        while let Some(name) = pending.pop() {
            if !reached.insert(name.clone()) || !is_followed(&name) {
                continue;
            }
            let uses: Option<Uses<'_>> = match name.split_once('.') {
                Some(("local", local)) => {
                    (module.locals.get(local)).map(|local| Uses::of_expression(module, &local.item))
                }
                Some(("module", call)) => {
                    (module.calls.get(call)).map(|call| Uses::of_body(module, &call.item))
                }
                _ => (module.resources.get(&name)).map(|block| Uses::of_body(module, &block.item)),
            };
            pending.extend(uses.into_iter().flat_map(|uses| uses.declarations));
        }
        reached
    })
}

/// The names of the variables that an expression reads, directly or through locals.
fn variables_in(module: &Module, expression: &Expression) -> Vec<String> {
    reached_from(module, expression, |name| name.starts_with("local."))
        .iter()
        .filter_map(|name| Some(name.strip_prefix("var.")?.to_owned()))
        .collect()
}
