//! What a plan or state says, whichever form it came in.

use std::collections::BTreeSet;

use model::SourceSpan;

use crate::value::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    PlanJson,
    SavedPlan,
    /// From `show -json` or a `.tfstate` file.
    State,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ParsedPlan {
    pub kind: Kind,
    /// Only the types that eksward reads, sorted by address as text.
    pub instances: Vec<Instance>,
    pub ignored_inputs: Vec<IgnoredInput>,
    pub ignore_comments: Vec<IgnoreComment>,
    pub notes: Vec<Note>,
    /// The plan was targeted or has deferred changes, so the configuration may hold more than
    /// `instances`. What is in the prior state and not in the plan appears as unchanged.
    pub is_partial: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Instance {
    /// Such as `module.eks.aws_security_group_rule.node["dns"]`.
    pub address: String,
    /// Its address before the plan, if a `moved` block or a new `count` changes it.
    pub previous_address: Option<String>,
    /// Such as `module.eks`. Empty in the root module.
    pub module: String,
    pub is_data: bool,
    pub type_name: String,
    pub name: String,
    pub action: Action,
    /// For a replacement, whether the new object is made before the old one is destroyed.
    pub creates_before_destroy: bool,
    /// As the plan spells it, such as `replace_because_tainted`.
    pub action_reason: Option<String>,
    /// The attributes that force replacement, such as `vpc_config[0].subnet_ids`.
    pub replace_paths: Vec<String>,
    /// The blocks that it depended on when it was last applied. Only state records them.
    pub dependencies: Option<Vec<String>>,
    /// `None` if it does not exist yet. In state, the same as `after`.
    pub before: Option<Value>,
    /// `None` if the plan deletes or forgets it.
    pub after: Option<Value>,
    /// The header of its block, such as `resource "aws_vpc" "main"`.
    pub location: Option<SourceSpan>,
    /// Its block differs from the one that was planned, or one of its values depends on such a block.
    pub is_source_stale: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// No change. It is also the action of everything in state, and of data sources read while planning.
    Keep,
    Create,
    /// A data source that will be read during apply.
    Read,
    Update,
    Replace,
    Delete,
    /// Leaves the state but stays in AWS.
    Forget,
}

/// A key of a security group rule or access entry that the caller wrote and that cannot have any effect.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IgnoredInput {
    /// The instance that was made from the rule or entry.
    pub address: String,
    /// The module that was called, such as `module.eks`. Empty for a variable of the root module.
    pub module: String,
    /// The object that holds the key, such as `node_security_group_additional_rules["db"]`.
    pub input: String,
    pub key: String,
    /// The keys that the module does take there.
    pub accepted: Vec<String>,
    /// The accepted key that was probably meant.
    pub likely: Option<String>,
    /// Where the caller wrote the key.
    pub location: Option<SourceSpan>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct IgnoreComment {
    pub location: SourceSpan,
    /// What follows `eksward:ignore`.
    pub text: String,
    /// The address of the block below it, without keys. None if it stands above no resource, data source or call.
    pub block: Option<String>,
    /// The addresses of the instances that the block makes, wherever its module is called.
    pub instances: BTreeSet<String>,
}

/// Something that limits what could be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    pub kind: NoteKind,
    /// Whole sentences.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoteKind {
    NoSource,
    StaleSource,
    MissingModule,
    PartialPlan,
    Limit,
}
