//! The resource instances on one side of a plan, indexed so that references can be followed.

use std::collections::{BTreeSet, HashMap, HashSet};

use model::{Facts, InputKind, Known, Provenance, SecurityGroupId, SubnetId, Unknown};

use super::dependency_graph::DependencyGraph;
use super::values::{identity, items, text};
use crate::parsed_plan::{Action, Instance, Kind, ParsedPlan};
use crate::relevant_types::CLUSTERS;
use crate::value::Value;

pub const SECURITY_GROUPS: &[&str] = &[
    "aws_security_group",
    "aws_default_security_group",
    "eksward_security_group",
];
/// The attributes by which one resource names another.
const HANDLES: [&str; 3] = ["id", "name", "arn"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PlanSide {
    Before,
    After,
}

/// Data sources are an input of their own, because they show the account before the plan.
pub struct Extracted {
    pub managed: Facts,
    pub data_sources: Facts,
}

/// An instance, with its values on one side of the plan.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    pub instance: &'a Instance,
    pub value: &'a Value,
    /// Whether the plan creates it, or creates it again.
    pub is_new: bool,
    input: InputKind,
}

pub struct View<'a> {
    pub plan: &'a ParsedPlan,
    pub side: PlanSide,
    pub graph: &'a DependencyGraph<'a>,
    by_type: HashMap<&'a str, Vec<Item<'a>>>,
    by_address: HashMap<&'a str, Item<'a>>,
    by_handle: HashMap<(&'a str, &'a str), Item<'a>>,
    /// The resources whose names hold a part that is known only after apply, such as a random suffix.
    partly_named: Vec<Item<'a>>,
}

fn input_kind(kind: Kind, is_data: bool) -> InputKind {
    match kind {
        Kind::State => InputKind::State,
        _ if is_data => InputKind::Live,
        _ => InputKind::Plan,
    }
}

/// The addresses of the resources that the plan forgets while another resource imports their object.
fn taken_over(plan: &ParsedPlan) -> HashSet<&str> {
    fn object(instance: &Instance) -> Option<(&str, &str, Option<&str>)> {
        let before: &Value = instance.before.as_ref()?;
        let (kind, id) = match instance.type_name.as_str() {
            cluster if CLUSTERS.contains(&cluster) => ("cluster", "name"),
            type_name => (type_name, "id"),
        };
        Some((
            kind,
            text(before.get(id).revealed())?,
            text(before.get("region")),
        ))
    }
    let forgotten = plan
        .instances
        .iter()
        .filter(|instance| instance.action == Action::Forget);
    let forgotten: HashMap<_, &str> = forgotten
        .filter_map(|instance| Some((object(instance)?, instance.address.as_str())))
        .collect();
    if forgotten.is_empty() {
        return HashSet::new();
    }
    let kept = plan
        .instances
        .iter()
        .filter(|instance| !instance.is_data && instance.after.is_some());
    kept.filter_map(|instance| forgotten.get(&object(instance)?).copied())
        .collect()
}

impl Extracted {
    pub fn new(kind: Kind) -> Self {
        Self {
            managed: Facts::new(input_kind(kind, false)),
            data_sources: Facts::new(input_kind(kind, true)),
        }
    }

    pub fn of(&mut self, item: Item<'_>) -> &mut Facts {
        if item.instance.is_data {
            &mut self.data_sources
        } else {
            &mut self.managed
        }
    }
}

impl<'a> Item<'a> {
    pub fn get(&self, key: &str) -> &'a Value {
        self.value.get(key)
    }

    pub fn address(&self) -> &'a str {
        &self.instance.address
    }

    /// How its own configuration refers to one of its attributes.
    pub fn expression(&self, path: &str) -> String {
        format!("{}.{path}", model::plain_address(self.address()))
    }

    pub fn provenance(&self) -> Provenance {
        Provenance {
            address: self.address().to_owned(),
            location: self.instance.location.clone(),
            input: self.input,
        }
    }

    pub fn is_eksward(&self) -> bool {
        self.instance.type_name.starts_with("eksward_")
    }

    /// A data source that is read during apply shows only its arguments.
    pub fn is_read_later(&self) -> bool {
        self.instance.action == Action::Read
    }

    /// What [`identity`] gives for a reference to this attribute.
    pub fn own(&self, key: &str) -> String {
        identity(self.get(key)).unwrap_or_else(|_| format!("{}.{key}", self.address()))
    }

    /// The security group that EKS makes for this cluster.
    pub fn cluster_security_group(&self) -> SecurityGroupId {
        SecurityGroupId(
            match text(
                self.value
                    .block("vpc_config")
                    .get("cluster_security_group_id"),
            ) {
                Some(id) => id.to_owned(),
                None => format!("{}.vpc_config[0].cluster_security_group_id", self.address()),
            },
        )
    }
}

impl<'a> View<'a> {
    pub fn new(plan: &'a ParsedPlan, side: PlanSide, graph: &'a DependencyGraph<'a>) -> Self {
        let mut view = Self {
            plan,
            side,
            graph,
            by_type: HashMap::new(),
            by_address: HashMap::new(),
            by_handle: HashMap::new(),
            partly_named: Vec::new(),
        };
        let taken_over: HashSet<&str> = taken_over(plan);
        for instance in plan
            .instances
            .iter()
            .filter(|instance| !taken_over.contains(instance.address.as_str()))
        {
            // What the plan forgets stays in AWS.
            let item: Option<Item<'a>> =
                if side == PlanSide::Before || instance.action == Action::Forget {
                    view.as_before(instance)
                } else {
                    view.as_after(instance)
                };
            let Some(item) = item else { continue };
            let type_name: &str = &instance.type_name;
            view.by_type.entry(type_name).or_default().push(item);
            view.by_address.insert(item.address(), item);
            if !instance.is_data && matches!(item.get("name"), Value::Partial(_)) {
                view.partly_named.push(item);
            }
            for handle in HANDLES
                .into_iter()
                .filter_map(|key| text(item.get(key).revealed()))
            {
                let found: &mut Item<'a> =
                    view.by_handle.entry((type_name, handle)).or_insert(item);
                if found.instance.is_data {
                    *found = item;
                }
            }
        }
        view
    }

    pub fn as_before(&self, instance: &'a Instance) -> Option<Item<'a>> {
        Some(Item {
            instance,
            value: instance.before.as_ref()?,
            is_new: false,
            input: input_kind(self.plan.kind, instance.is_data),
        })
    }

    pub fn as_after(&self, instance: &'a Instance) -> Option<Item<'a>> {
        Some(Item {
            instance,
            value: instance.after.as_ref()?,
            is_new: matches!(instance.action, Action::Create | Action::Replace),
            input: input_kind(self.plan.kind, instance.is_data),
        })
    }

    /// The instances of these types on either side of the plan.
    pub fn instances(
        &self,
        types: &'static [&'static str],
    ) -> impl Iterator<Item = &'a Instance> + use<'a> {
        let all = self.plan.instances.iter();
        all.filter(|instance| types.contains(&instance.type_name.as_str()))
    }

    /// The objects that the plan destroys, with their last values. A replaced one is among them.
    /// There are none on the side before the plan.
    pub fn destroyed(&self, types: &'static [&'static str]) -> impl Iterator<Item = Item<'a>> + '_ {
        self.instances(types)
            .filter(|instance| self.side == PlanSide::After && !instance.is_data)
            .filter(|instance| matches!(instance.action, Action::Delete | Action::Replace))
            .filter_map(|instance| self.as_before(instance))
    }

    /// Resources and data sources.
    pub fn all(&self, types: &'static [&'static str]) -> impl Iterator<Item = Item<'a>> + '_ {
        types
            .iter()
            .filter_map(|name| self.by_type.get(name))
            .flatten()
            .copied()
    }

    pub fn managed(&self, types: &'static [&'static str]) -> impl Iterator<Item = Item<'a>> + '_ {
        self.all(types).filter(|item| !item.instance.is_data)
    }

    /// Whether the plan writes the instance, and this is the side after it.
    pub fn is_written(&self, item: Item<'_>) -> bool {
        item.is_new || (self.side == PlanSide::After && item.instance.action == Action::Update)
    }

    pub fn at(&self, address: &str) -> Option<Item<'a>> {
        self.by_address.get(address).copied()
    }

    /// The instance of one of these types that `reference` names.
    pub fn find(&self, types: &[&str], reference: &Value) -> Option<Item<'a>> {
        match reference.revealed() {
            Value::Symbol(symbol) => self
                .at(&symbol.address)
                .filter(|item| types.contains(&item.instance.type_name.as_str())),
            name @ Value::Partial(_) => self.partly_named.iter().copied().find(|item| {
                types.contains(&item.instance.type_name.as_str())
                    && item.get("name").is_same_text(name)
            }),
            handle => self.with_id(types, text(handle)?),
        }
    }

    /// The instance of one of these types that has this id.
    pub fn with_id(&self, types: &[&str], id: &str) -> Option<Item<'a>> {
        let by_handle: &HashMap<(&str, &str), Item<'a>> = &self.by_handle;
        types
            .iter()
            .find_map(|name| by_handle.get(&(*name, id)))
            .copied()
    }

    /// The cluster that a resource names. Clusters of different regions may share a name.
    pub fn cluster_of(&self, item: Item<'a>) -> Option<Item<'a>> {
        let is_in_region =
            |cluster: &Item<'a>| match (text(cluster.get("region")), text(item.get("region"))) {
                (Some(theirs), Some(ours)) => theirs == ours,
                _ => true,
            };
        let name: &Value = item.get("cluster_name");
        match self
            .find(CLUSTERS, name)
            .filter(|cluster| !cluster.is_read_later())?
        {
            cluster if is_in_region(&cluster) => Some(cluster),
            _ => self.all(CLUSTERS).find(|cluster| {
                cluster.get("name").revealed() == name.revealed() && is_in_region(cluster)
            }),
        }
    }

    pub fn subnets(&self, ids: &'a Value) -> Known<BTreeSet<SubnetId>> {
        let subnet = |id: &'a Value| match self.find(&["aws_subnet"], id) {
            Some(subnet) => Ok(SubnetId(subnet.own("id"))),
            None => identity(id).map(SubnetId),
        };
        match items(ids)? {
            [] => Err(Unknown::not_in_inputs("no subnets are listed")),
            ids => ids.iter().map(subnet).collect(),
        }
    }
}
