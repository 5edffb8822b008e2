//! Reads a plan or state, and works out from the configuration's source what its unknown values refer to.
//!
//! Internal to eksward, with no stable interface.

mod address;
mod config;
mod error;
mod eval;
mod extract;
mod formats;
pub mod hcl;
mod ignore_comments;
mod large_stack;
mod limits;
mod load;
mod parsed_plan;
mod relevant_types;
mod root_module;
mod sensitive_names;
mod source;
mod stacks;
mod stored;
mod text;
mod value;
mod value_walk;

pub use address::{Key, Step, without_keys};
pub use error::Error;
pub use extract::extract;
pub use limits::{MAX_BYTES, MAX_NESTING};
pub use load::{load, load_with_modules};
pub use parsed_plan::{
    Action, IgnoreComment, IgnoredInput, Instance, Kind, Note, NoteKind, ParsedPlan,
};
pub use source::{Argument, Excerpt, Modules, Site, Sources, Written};
pub use stacks::{RootModuleSearch, Stack, Stacks, note_on_malformed_ids};
pub use stored::{StoredInstance, hide_copies_of_secrets, load_state};
pub use text::{Document, Partial, TextPart};
pub use value::{Map, Secret, Symbol, Value};
