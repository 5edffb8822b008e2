//! Moves a call of terraform-aws-modules/eks, v19 to v21, to `modules/eks`.
//!
//! Those versions keep the same addresses, so nothing here depends on which one made the state. Each
//! file claims the resources that our module can hold without replacing them, and gives the inputs that
//! keep their settings. `beside` then writes the rest as resources of their own.
//!
//! The names and defaults here are those of `modules/eks`, and must change with it.

mod access;
mod addons;
mod beside;
mod cluster;
mod copied;
mod encryption;
mod fargate;
mod identity;
mod managed_nodes;
mod naming;
mod obstacle;
mod roles;
mod security_groups;
mod self_managed_nodes;
mod tags;
mod template;
mod user_data;

use std::collections::BTreeSet;

use model::AuthMode;
use provider::Eksward;
use terraform::Key;
use tfplugin::Value;

use self::tags::TagChanges;
use crate::adoption::{Adoption, Notes};
use crate::error::{Error, Result};
use crate::state::{Instance, Module, key_text};
use crate::writing::{Arguments, Configuration};

/// The state does not say where the user keeps eksward.
const SOURCE: &str = "./modules/eks";

const COMPUTE_CALLS: [&str; 3] = [
    "eks_managed_node_group",
    "self_managed_node_group",
    "fargate_profile",
];

/// What is written depends on these settings of the cluster, so no variable can stand for them.
const DECIDING_SETTINGS: [&str; 3] = [
    "compute_config.enabled",
    "kubernetes_network_config.ip_family",
    "vpc_config.cluster_security_group_id",
];

struct Move<'a> {
    old: Module<'a>,
    cluster: &'a Instance,
    cluster_name: &'a str,
    mode: AuthMode,
    /// The name of the call, which stays the same.
    call: String,
    /// The inputs `tags` and `subnet_ids`, which are defaults for much else.
    tags: Value,
    subnet_ids: Value,
    /// The id of the old node security group, if it becomes our module's.
    node_security_group: Option<&'a str>,
    /// Whether a node group in our module can run CoreDNS.
    has_nodes_for_dns: bool,
    /// The addresses of the old instances that have been dealt with.
    claimed: BTreeSet<String>,
    tag_changes: TagChanges,
    role_changes: roles::RoleChanges,
    configuration: Configuration,
    notes: Notes,
}

/// The module's cluster, if its addresses are those of the community module.
pub fn cluster_of<'a>(module: &Module<'a>) -> Option<&'a Instance> {
    let has_compute = |call: &&str| !module.children(call).is_empty();
    let is_community: bool = !module.path.is_empty()
        && (COMPUTE_CALLS.iter().any(has_compute)
            || module.one("time_sleep", "this").is_some()
            || module.one("aws_security_group_rule", "node").is_some());
    module
        .one("aws_eks_cluster", "this")
        .filter(|_| is_community)
}

pub fn adopt<'a>(old: Module<'a>, cluster: &'a Instance, provider: &Eksward) -> Result<Adoption> {
    if cluster.at("outpost_config").is_given() {
        return Err(Error::Outpost {
            address: cluster.address(0),
        });
    }
    for path in DECIDING_SETTINGS {
        cluster.readable(path)?;
    }
    let mode: &str = cluster.text("access_config.authentication_mode")?;
    let mut plan = Move {
        cluster,
        cluster_name: cluster.required_text("name")?,
        // A provider from before access entries stores no mode.
        mode: AuthMode::parse(mode).unwrap_or(AuthMode::ConfigMap),
        call: old
            .path
            .last()
            .map(|step| step.name.clone())
            .unwrap_or_default(),
        tags: tags::common_to(&old, cluster),
        subnet_ids: cluster::subnets_of_compute(&old, cluster),
        node_security_group: None,
        has_nodes_for_dns: false,
        claimed: BTreeSet::new(),
        tag_changes: TagChanges::default(),
        role_changes: roles::RoleChanges::default(),
        configuration: old.parent().new_configuration(),
        notes: first_notes(&old),
        old,
    };
    let inputs: Arguments = plan.inputs()?;
    plan.configuration.declare("module", &[&plan.call], inputs);
    plan.keep_the_rest(provider)?;
    plan.notes.changes.extend(plan.role_changes.notes());
    plan.notes.changes.extend(plan.tag_changes.notes());
    Ok(Adoption {
        subject: format!("{}, a call of terraform-aws-modules/eks", plan.old.title()),
        region: cluster.region().map(str::to_owned),
        blocks: plan.configuration.into_blocks(&mut plan.notes),
        notes: plan.notes,
    })
}

fn first_notes(old: &Module<'_>) -> Notes {
    let steps: Vec<String> = vec![
        format!(
            "Replace the module block in {} with this file, and point its source at eksward's \
             modules/eks. If your old configuration used an expression for an id below, put the \
             expression back.",
            old.parent().title()
        ),
        "Run `init -upgrade`, since the module needs hashicorp/aws 6. Give the eksward provider \
         the same region, credentials, default_tags and ignore_tags as hashicorp/aws."
            .to_owned(),
        "Every value below comes from the state, so the state must be up to date. `apply \
         -refresh-only` updates the state. The plan should destroy and replace nothing."
            .to_owned(),
    ];
    Notes {
        steps,
        ..Notes::default()
    }
}

impl<'a> Move<'a> {
    fn inputs(&mut self) -> Result<Arguments> {
        // Node groups need to know which security groups move, and add-ons which node groups do.
        let security_groups: Arguments = self.security_groups()?;
        let (cluster, control_plane) = (self.cluster_inputs()?, self.control_plane_role()?);
        let (key, logs) = (self.encryption()?, self.logs()?);
        let (identity, auto_mode) = (self.identity()?, self.auto_mode()?);
        let node_groups: Arguments =
            (self.managed_node_groups()?).append(self.self_managed_node_groups()?);
        if !node_groups.is_empty() {
            self.notes.changes.push(template::NEW_TEMPLATE.to_owned());
        }
        let compute: Arguments = node_groups.append(self.fargate_profiles()?);
        let (addons, access) = (self.addons()?, self.access());
        let tags = Arguments::new()
            .set("tags", &self.tags)
            .set("cluster_tags", self.own_tags(self.cluster.at("tags")));
        let sections = [
            cluster,
            access,
            identity,
            control_plane,
            key,
            logs,
            auto_mode,
            addons,
            compute,
            security_groups,
            tags,
        ];
        let source = Arguments::new().set("source", SOURCE);
        Ok(sections.into_iter().fold(source, Arguments::paragraph))
    }

    /// The depth of the module that has the call, and gets the new blocks.
    fn caller_depth(&self) -> usize {
        self.old.depth().saturating_sub(1)
    }

    /// What notes call an old instance: its address within the old module.
    fn short(&self, instance: &Instance) -> String {
        instance.address(self.old.depth())
    }

    /// An output of our module, or an address in it.
    fn in_module(&self, rest: &str) -> String {
        format!("module.{}.{rest}", self.call)
    }

    fn is_claimed(&self, instance: &Instance) -> bool {
        self.claimed.contains(&instance.address(0))
    }

    /// `to` is an address as the calling module writes it.
    fn move_to(&mut self, instance: &Instance, to: &str) {
        let from: String = instance.address(self.caller_depth());
        self.configuration.moved(&from, to);
        self.claimed.insert(instance.address(0));
    }

    /// `to` is an address within our module, and `tags` are those that the resource has there.
    fn move_in(&mut self, instance: &Instance, to: &str, tags: &Value) {
        self.move_to(instance, &self.in_module(to));
        let address: String = self.short(instance);
        self.tag_changes.add(&address, instance.at("tags"), tags);
    }

    fn forget(&mut self, instance: &Instance) {
        let block: String = instance.block(self.caller_depth());
        self.configuration.forget(block);
        self.claimed.insert(instance.address(0));
    }

    /// Those of the tags that the input `tags` does not give.
    fn own_tags(&self, tags: &Value) -> Value {
        tags::beyond(tags, &self.tags)
    }

    /// The key `subnet_ids` of a node group or a Fargate profile.
    fn own_subnets(&self, subnets: &Value) -> Arguments {
        Arguments::new().set_unless("subnet_ids", cluster::as_set(subnets), &self.subnet_ids)
    }
}

/// The input `timeouts` of a resource that has such a block.
fn timeouts(instance: &Instance) -> Arguments {
    let limits = Arguments::new().copy(instance.at("timeouts"), &["create", "update", "delete"]);
    Arguments::new().object("timeouts", limits)
}

/// `["key"]`, to follow the name of one of our module's resources.
fn index(key: &str) -> String {
    key_text(&Key::Name(key.to_owned()))
}
