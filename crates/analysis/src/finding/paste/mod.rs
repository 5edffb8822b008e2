//! Writes a fix as text that is valid in the file that its finding points at.
//!
//! Each function here returns None where it cannot be sure of that. The fix is then given in words.

mod access;
mod addons;
mod rules;
mod settings;

use std::collections::{BTreeMap, BTreeSet};

use model::Manager;
use terraform::hcl::{Body, Expression, block};
use terraform::{Argument, Site, Sources};

use self::rules::RuleKey;
use super::fix::{Edit, NamedCluster, Paste};
use super::record::Finding;

/// Writes the remedies of one report, so that they can all be pasted together.
pub struct Writer<'a> {
    sources: &'a Sources,
    /// The blocks and keys that earlier remedies declare.
    names: BTreeSet<String>,
    /// The blocks and their arguments that earlier remedies set for the first time. Later ones add to those.
    new_maps: BTreeSet<(String, String)>,
    /// The rules that earlier remedies add, each with the id of its finding.
    rules: BTreeMap<RuleKey, &'static str>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Provider {
    Aws,
    Eksward,
}

impl<'a> Writer<'a> {
    pub fn new(sources: &'a Sources) -> Self {
        Self {
            sources,
            names: BTreeSet::new(),
            new_maps: BTreeSet::new(),
            rules: BTreeMap::new(),
        }
    }

    pub fn write(&mut self, finding: &Finding) -> Option<Paste> {
        let edit: &Edit = finding.fix.edit.as_ref()?;
        let address: &str = finding.subject.address();
        let site: Site<'_> = self.sources.site(address);
        match edit {
            Edit::Set { resource, settings } => settings::set(self.sources, resource, settings),
            Edit::AddTag {
                resource,
                key,
                value,
            } => settings::add_tag(self.sources, resource, key, value),
            Edit::RunMigrate { cluster } => access::run_migrate(cluster),
            _ if !site.takes_hcl() => None,
            Edit::AddRules(rules) => self.add_rules(&site, finding.id.name, rules),
            Edit::AddAccessEntry { cluster, principal } => {
                self.add_access_entry(&site, address, cluster, principal)
            }
            Edit::AddAdministrator { cluster, principal } => {
                self.add_administrator(&site, cluster, principal.as_ref())
            }
            Edit::AddCni { cluster } => self.add_cni(&site, cluster),
            Edit::CreateCniBeforeCompute => addons::create_before_compute(self.sources, address),
            Edit::SelectKubeSystem { profile } => addons::select_kube_system(&site, profile),
        }
    }

    /// `wanted`, with a number after it if `scope` has that name already.
    fn free_name(&mut self, scope: &str, wanted: &str, is_taken: impl Fn(&str) -> bool) -> String {
        let mut name: String = wanted.to_owned();
        let mut number: usize = 1;
        while is_taken(&name) || !self.names.insert(format!("{scope}.{name}")) {
            number += 1;
            name = format!("{wanted}_{number}");
        }
        name
    }

    fn free_label(&mut self, site: &Site<'_>, type_name: &str, wanted: &str) -> String {
        self.free_name(type_name, wanted, |name| {
            site.has_block(&format!("{type_name}.{name}"))
        })
    }
}

impl Provider {
    /// A module can use eksward's resources only if it names that provider's source, as one that has such a
    /// resource does. hashicorp/aws needs no such line.
    fn at(site: &Site<'_>, is_for_eksward_resource: bool) -> Self {
        let prefers_eksward: bool = is_for_eksward_resource || !site.has_resource_of("aws_");
        if prefers_eksward && site.has_resource_of("eksward_") {
            Self::Eksward
        } else {
            Self::Aws
        }
    }

    fn for_cluster(site: &Site<'_>, cluster: &NamedCluster) -> Self {
        Self::at(site, cluster.manager == Manager::Eksward)
    }

    /// The first arguments of a new resource, which put it in the account and region of `beside`.
    fn placement(self, site: &Site<'_>, beside: &str) -> Option<Body> {
        let name: &str = match self {
            Self::Aws => "aws",
            Self::Eksward => "eksward",
        };
        let arguments = site.placement(beside, name)?.into_iter();
        Some(arguments.fold(Body::new(), |body, (name, value)| {
            body.attribute(name, value)
        }))
    }

    /// The same, followed by the `cluster_name`.
    fn arguments_for(self, site: &Site<'_>, cluster: &NamedCluster) -> Option<Body> {
        let mut references = ["name", "id"]
            .iter()
            .filter_map(|own| site.reference(&cluster.address, own));
        let name: Expression = match references.next() {
            Some(reference) => Expression::raw(reference),
            // A name does not make a resource wait for the cluster.
            None if cluster.is_new || site.is_shared() => return None,
            None => cluster.name.as_ref()?.into(),
        };
        Some(
            self.placement(site, &cluster.address)?
                .attribute("cluster_name", name),
        )
    }
}

fn resource(type_name: &str, label: &str, arguments: Body) -> Body {
    block("resource", &[type_name, label], arguments)
}

/// Such as `the vpc_config block of aws_eks_cluster.main`, or `addons["vpc-cni"] of module.eks`.
fn around(argument: &Argument) -> String {
    match &argument.parents[..] {
        [] => argument.block.clone(),
        [input, key] if argument.block.starts_with("module.") => {
            format!("{input}[{}] of {}", Expression::from(key), argument.block)
        }
        nested => format!("the {} block of {}", nested.join("."), argument.block),
    }
}

fn paste(instruction: impl Into<String>, code: &Body) -> Paste {
    Paste {
        instruction: instruction.into(),
        code: Some(code.to_string().trim_end().to_owned()),
    }
}
