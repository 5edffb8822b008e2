//! Makes the plans and states of several stacks fit to be merged.
//!
//! Each stack is extracted alone, because its references and its source mean nothing in another.
//! What only a look at all of them shows is settled here first.

mod addresses;
mod differences;
mod identity;
mod mocks;
mod same_stack;
mod shared_objects;

use std::path::{Path, PathBuf};

use model::Inputs;

use crate::error::Error;
use crate::extract::extract_with_source;
use crate::load::load_with_source_among;
use crate::parsed_plan::{IgnoreComment, Instance, Kind, ParsedPlan};
use crate::sensitive_names::hide_cluster_names;
use crate::source::{Modules, Sources, move_into};

pub use mocks::note_on_malformed_ids;

/// The plan or state of one root module.
pub struct Stack {
    /// What notes call it, such as the path of its file.
    name: String,
    /// What tells its addresses from the same ones in another stack.
    label: String,
    bytes: Vec<u8>,
    plan: ParsedPlan,
    modules: Modules,
    root_module: Option<PathBuf>,
}

/// Where a stack's root module may be.
pub struct RootModuleSearch {
    /// The folders to try. Of two that match equally well, the first counts.
    pub folders: Vec<PathBuf>,
    /// Where the files in a saved plan are taken to be, if none of `folders` matches.
    pub presumed: PathBuf,
}

pub struct Stacks {
    stacks: Vec<Stack>,
    /// Whole sentences about how the stacks fit together.
    notes: Vec<String>,
}

impl Stack {
    pub fn load(
        name: String,
        label: String,
        bytes: Vec<u8>,
        search: &RootModuleSearch,
        workspace: Option<&str>,
    ) -> Result<Self, Error> {
        let ((mut plan, mut modules), root_module) =
            load_with_source_among(&bytes, &search.folders, workspace)?;
        let folder: &Path = root_module.as_deref().unwrap_or(&search.presumed);
        let of_instances = plan.instances.iter_mut().map(|one| &mut one.location);
        let of_inputs = plan.ignored_inputs.iter_mut().map(|one| &mut one.location);
        let of_comments = plan.ignore_comments.iter_mut().map(|one| &mut one.location);
        for span in of_instances.chain(of_inputs).flatten().chain(of_comments) {
            move_into(folder, span);
        }
        modules.move_into(folder.to_owned());
        for note in &mut plan.notes {
            note.message = format!("{name}: {}", note.message);
        }
        Ok(Self {
            name,
            label,
            bytes,
            plan,
            modules,
            root_module,
        })
    }

    fn is_state(&self) -> bool {
        self.plan.kind == Kind::State
    }

    fn resources(&self) -> impl Iterator<Item = &Instance> {
        let instances = self.plan.instances.iter();
        instances.filter(|instance| !instance.is_data)
    }
}

impl Stacks {
    /// The order of `stacks` does not matter.
    pub fn new(mut stacks: Vec<Stack>) -> Self {
        stacks.sort_by(|one, other| one.name.cmp(&other.name));
        hide_cluster_names(
            stacks
                .iter_mut()
                .flat_map(|stack| &mut stack.plan.instances),
        );
        let (mut stacks, mut notes) = same_stack::keep_one_source_of_each(stacks);
        notes.extend(mocks::make_unknown(&mut stacks));
        notes.extend(shared_objects::reconcile(&mut stacks));
        addresses::qualify_collisions(&mut stacks);
        Self { stacks, notes }
    }

    pub fn extract(&self) -> Inputs {
        let of_stack = |stack: &Stack| {
            extract_with_source(&stack.plan, &stack.bytes, stack.root_module.as_deref())
        };
        let mut inputs = Inputs::of_stacks(self.stacks.iter().map(of_stack).collect());
        inputs.add_notes(self.notes.iter().cloned());
        inputs
    }

    /// Each address, with the name of the stack that has it.
    pub fn addresses(&self) -> impl Iterator<Item = (&str, &str)> {
        self.stacks.iter().flat_map(|stack| {
            let instances = stack.plan.instances.iter();
            instances.map(|instance| (instance.address.as_str(), stack.name.as_str()))
        })
    }

    pub fn ignore_comments(&self) -> impl Iterator<Item = &IgnoreComment> {
        (self.stacks.iter()).flat_map(|stack| &stack.plan.ignore_comments)
    }

    pub fn into_sources(self) -> Sources {
        let mut sources = Sources::default();
        for stack in self.stacks {
            sources.add(stack.modules, &stack.plan.instances);
        }
        sources
    }
}
