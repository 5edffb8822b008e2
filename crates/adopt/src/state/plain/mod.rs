//! Moves a module whose source the user can edit. A resource that has a namesake in eksward keeps its
//! block, and so its expressions: the user changes only its type. Rules and entries go into sets.
//!
//! `moved` and `removed` take whole blocks, so all the instances of a block go or stay together.

mod access;
mod security_groups;

use std::collections::{BTreeMap, BTreeSet};

use provider::Eksward;
use tfplugin::{Block, Diagnostics, Provider};

use super::settings::settings_beyond;
use super::{Instance, Module, module_advice};
use crate::adoption::{Adoption, Notes, listed};
use crate::error::{Error, Result};
use crate::writing::Configuration;

const SECURITY_GROUP: &str = "aws_security_group";

/// Instances by the address of their block.
type Blocks<T> = BTreeMap<String, Vec<T>>;

struct Move<'a> {
    module: &'a Module<'a>,
    provider: &'a Eksward,
    configuration: Configuration,
    notes: Notes,
    /// The new type of each type that moves.
    renamed: BTreeMap<&'a str, &'static str>,
    has_sets: bool,
}

pub fn adopt<'a>(module: &'a Module<'a>, provider: &'a Eksward) -> Result<Adoption> {
    let mut plan = Move {
        module,
        provider,
        configuration: module.new_configuration(),
        notes: Notes::default(),
        renamed: BTreeMap::new(),
        has_sets: false,
    };
    for instances in plan.by_block(module.resources()).values() {
        if instances.iter().all(|own| own.type_name != SECURITY_GROUP) {
            plan.rename(instances);
        }
    }
    plan.move_security_groups();
    plan.move_access();

    let mut elsewhere: Vec<&Instance> = module.anywhere("aws_eks_cluster");
    elsewhere.retain(|cluster| cluster.module != module.path && !cluster.module.is_empty());
    if plan.renamed.is_empty() && !plan.has_sets {
        let advice: String = match plan.notes.left_out.first() {
            Some(reason) => reason.clone(),
            None => module_advice(elsewhere.iter().map(|own| &own.module[..])),
        };
        return Err(Error::NothingToAdopt {
            place: module.title(),
            advice,
        });
    }
    if !elsewhere.is_empty() {
        plan.notes.left_out.push(format!(
            "Other modules contain {}. Run the command again with --module for each of those modules.",
            listed(elsewhere.iter().map(|cluster| cluster.address(0)))
        ));
    }
    let steps: Vec<String> = plan.first_steps();
    plan.notes.steps.splice(0..0, steps);
    let mut of_eks = (module.resources().into_iter()).filter(|own| own.arn_field(2) == Some("eks"));
    Ok(Adoption {
        subject: format!("the resources of {}", module.title()),
        region: of_eks.find_map(Instance::region).map(str::to_owned),
        blocks: plan.configuration.into_blocks(&mut plan.notes),
        notes: plan.notes,
    })
}

impl<'a> Move<'a> {
    fn by_block(&self, instances: Vec<&'a Instance>) -> Blocks<&'a Instance> {
        let mut blocks: Blocks<&Instance> = Blocks::new();
        for instance in instances {
            let block: String = instance.block(self.module.depth());
            blocks.entry(block).or_default().push(instance);
        }
        blocks
    }

    /// The resource type that the provider moves this one to, and its schema.
    fn successor(&self, type_name: &str) -> Option<(&'static str, &'a Block)> {
        let accepts =
            |ours: &str| (self.provider).accepts_move(ours, type_name, &mut Diagnostics::default());
        let mut resources = self.provider.schema().resources.iter();
        let (name, schema) = resources.find(|(ours, _)| accepts(ours))?;
        Some((name, &schema.block))
    }

    /// Moves the block of these instances to its type's namesake, if there is one.
    fn rename(&mut self, instances: &[&'a Instance]) {
        let Some(first) = instances.first() else {
            return;
        };
        let Some((new_type, schema)) = self.successor(&first.type_name) else {
            return;
        };
        let old: String = first.block(self.module.depth());
        let new: String = format!("{new_type}.{}", first.name);
        self.configuration.moved(&old, &new);
        self.renamed.insert(&first.type_name, new_type);

        let known: Vec<String> = paths_of(schema);
        let known: Vec<&str> = known.iter().map(String::as_str).collect();
        let mut lacking: BTreeSet<String> = BTreeSet::new();
        for instance in instances {
            let address: String = new.clone() + &super::key_text(&instance.key);
            let text = |path: &str| instance.at(path).as_str().unwrap_or_default();
            if instance.type_name == SECURITY_GROUP {
                (self.configuration).refer(text("id"), format!("{address}.id"));
            } else if instance.type_name == "aws_eks_cluster" {
                self.configuration.refer(
                    text("vpc_config.cluster_security_group_id"),
                    format!("{address}.cluster_security_group_id"),
                );
            }
            lacking.extend(settings_beyond(&instance.value, &known));
        }
        // Inline rules have a step of their own.
        lacking.retain(|path| !path.starts_with("ingress") && !path.starts_with("egress"));
        if !lacking.is_empty() {
            self.notes.steps.push(format!(
                "{new_type} has no {}. If {old} sets any such argument, delete the argument.",
                listed(lacking)
            ));
        }
    }

    fn first_steps(&self) -> Vec<String> {
        let mut steps: Vec<String> = vec![
            "Give the eksward provider the same region, credentials, default_tags and ignore_tags as hashicorp/aws."
                .to_owned(),
        ];
        if !self.module.path.is_empty() {
            let title: String = self.module.title();
            steps.push(format!("Put this file in the source of {title}."));
        }
        if !self.renamed.is_empty() {
            let changes = (self.renamed.iter()).map(|(old, new)| format!("{old} to {new}"));
            steps.push(format!(
                "Change the type of each resource that a `moved` block names, and of references to it: {}.",
                listed(changes)
            ));
        }
        if self.has_sets {
            steps.push(
                "Delete each resource that a `removed` block names. The eksward resources below \
                 take over those rules and access entries as the state records them, so the state \
                 must be up to date. `apply -refresh-only` updates the state."
                    .to_owned(),
            );
        }
        steps
    }
}

/// The dotted path of every attribute in a schema. `timeouts` counts as one.
fn paths_of(schema: &Block) -> Vec<String> {
    let own = (schema.attributes.iter()).map(|attribute| attribute.name.to_owned());
    let nested = schema.blocks.iter().flat_map(|nested| match nested.name {
        "timeouts" => vec![nested.name.to_owned()],
        name => (paths_of(&nested.block).iter())
            .map(|path| format!("{name}.{path}"))
            .collect(),
    });
    own.chain(nested).collect()
}
