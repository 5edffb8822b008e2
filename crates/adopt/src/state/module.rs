//! One module instance of a state.

use std::collections::BTreeSet;

use terraform::{Key, Step};

use super::instance::{Instance, module_address};
use crate::adoption::listed;
use crate::writing::Configuration;

/// What configuration commonly refers to, and by which attribute.
const REFERABLE: [(&str, &str); 10] = [
    ("aws_ec2_managed_prefix_list", "id"),
    ("aws_iam_instance_profile", "arn"),
    ("aws_iam_policy", "arn"),
    ("aws_iam_role", "arn"),
    ("aws_iam_user", "arn"),
    ("aws_kms_key", "arn"),
    ("aws_security_group", "id"),
    ("aws_subnet", "id"),
    ("aws_vpc", "id"),
    ("eksward_security_group", "id"),
];

#[derive(Clone)]
pub struct Module<'a> {
    /// Every instance of the state, in any module.
    pub state: &'a [Instance],
    pub path: Vec<Step>,
}

impl<'a> Module<'a> {
    pub fn new(state: &'a [Instance], path: Vec<Step>) -> Self {
        Self { state, path }
    }

    pub fn depth(&self) -> usize {
        self.path.len()
    }

    /// What messages call it.
    pub fn title(&self) -> String {
        match &self.path[..] {
            [] => "the root module".to_owned(),
            path => module_address(path, true),
        }
    }

    /// The module that calls it. The root module is its own.
    pub fn parent(&self) -> Self {
        let above: &[Step] = self.path.split_last().map_or(&[], |(_, above)| above);
        Self::new(self.state, above.to_vec())
    }

    pub fn child(&self, call: &str, key: Key) -> Self {
        let step = Step {
            name: call.to_owned(),
            key,
        };
        Self::new(self.state, [&self.path[..], &[step]].concat())
    }

    /// The instances of a call with `for_each`, with their keys.
    pub fn children(&self, call: &str) -> Vec<(&'a str, Self)> {
        let key_of = |instance: &'a Instance| match instance.module.get(self.depth())? {
            Step {
                name,
                key: Key::Name(key),
            } if name == call => Some(key.as_str()),
            _ => None,
        };
        let keys: BTreeSet<&str> = self.descendants().into_iter().filter_map(key_of).collect();
        (keys.into_iter())
            .map(|key| (key, self.child(call, Key::Name(key.to_owned()))))
            .collect()
    }

    fn matching(&self, is_wanted: impl Fn(&Instance) -> bool) -> Vec<&'a Instance> {
        (self.state.iter())
            .filter(|instance| is_wanted(instance))
            .collect()
    }

    /// Its resources, and those of the modules that it calls.
    pub fn descendants(&self) -> Vec<&'a Instance> {
        self.matching(|instance| !instance.is_data && instance.module.starts_with(&self.path))
    }

    /// The resources that it declares itself.
    pub fn resources(&self) -> Vec<&'a Instance> {
        self.matching(|instance| !instance.is_data && instance.module == self.path)
    }

    pub fn of_type(&self, type_name: &str) -> Vec<&'a Instance> {
        let mut resources: Vec<&Instance> = self.resources();
        resources.retain(|instance| instance.type_name == type_name);
        resources
    }

    /// The first instance of a block.
    pub fn one(&self, type_name: &str, name: &str) -> Option<&'a Instance> {
        (self.of_type(type_name).into_iter()).find(|instance| instance.name == name)
    }

    /// The resources of a type anywhere in the state.
    pub fn anywhere(&self, type_name: &str) -> Vec<&'a Instance> {
        self.matching(|instance| !instance.is_data && instance.type_name == type_name)
    }

    /// A configuration for this module, which refers to its resources and avoids their labels.
    pub fn new_configuration(&self) -> Configuration {
        let mut configuration = Configuration::default();
        let mut blocks: BTreeSet<(&str, &str)> = BTreeSet::new();
        for instance in self.resources() {
            if blocks.insert((&instance.type_name, &instance.name)) {
                configuration.reserve(&instance.type_name, &instance.name);
            }
            if let Some((_, attribute)) = REFERABLE.iter().find(|own| own.0 == instance.type_name)
                && let Some(id) = instance.at(attribute).as_str()
            {
                let address: String = instance.address(self.depth());
                configuration.refer(id, format!("{address}.{attribute}"));
            }
        }
        configuration
    }

    /// The names of the sets of this type that the state has on a security group or a cluster.
    pub fn set_names(&self, type_name: &str, target: &str) -> Vec<&'a str> {
        (self.anywhere(type_name).into_iter())
            .filter(|set| set.at("id").as_str() == Some(target))
            .filter_map(|set| set.at("name").as_str())
            .collect()
    }
}

/// Ends an error, with the modules that hold a cluster.
pub fn module_advice<'a>(modules: impl Iterator<Item = &'a [Step]>) -> String {
    match listed(modules.map(|path| module_address(path, true))) {
        none if none.is_empty() => "no module in the state has an aws_eks_cluster".to_owned(),
        modules => format!("--module takes a module that has a cluster: {modules}"),
    }
}
