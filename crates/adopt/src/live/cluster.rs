//! From a live cluster to resources and the `import` blocks for them.

use provider::Eksward;
use tfplugin::{Diagnostics, Provider, Severity, Value};

use super::access::adopted_entries;
use super::read::{Imported, LiveCluster};
use crate::adoption::{Adoption, Notes, listed};
use crate::writing::{
    ACCESS_SET, Arguments, Configuration, RULE_SET, arguments_of, chosen_settings,
};

/// A resource is labelled after the first of these attributes that it has.
const NAMING_ATTRIBUTES: [&str; 6] = [
    "node_group_name_prefix",
    "node_group_name",
    "fargate_profile_name",
    "addon_name",
    "identity_provider_config_name",
    "service_account",
];

struct Writer<'a> {
    provider: &'a Eksward,
    configuration: Configuration,
    notes: Notes,
}

fn text<'a>(object: &'a Imported, path: &str) -> &'a str {
    object.attributes.at(path).as_str().unwrap_or_default()
}

pub fn adopt(live: &LiveCluster, provider: &Eksward, region: &str) -> Adoption {
    let mut writer = Writer {
        provider,
        configuration: Configuration::default(),
        notes: Notes::default(),
    };
    let name: &str = text(&live.cluster, "name");
    let cluster: String = writer.import(&live.cluster, name, |arguments| arguments);
    writer.configuration.refer(
        text(&live.cluster, "cluster_security_group_id"),
        format!("{cluster}.cluster_security_group_id"),
    );
    let in_cluster =
        |arguments: Arguments| arguments.replace("cluster_name", &format!("{cluster}.id"));
    for child in &live.children {
        if text(child, "status") == "DELETING" {
            (writer.notes.left_out).push(format!("{} is being deleted.", child.import_id));
            continue;
        }
        let label: Option<&str> = (NAMING_ATTRIBUTES.iter())
            .map(|path| text(child, path))
            .find(|own| !own.is_empty());
        writer.import(child, label.unwrap_or_default(), |arguments| {
            if text(child, "version") == text(&live.cluster, "version") {
                in_cluster(arguments).replace("version", &format!("{cluster}.version"))
            } else {
                in_cluster(arguments)
            }
        });
    }
    writer.add_security_groups(live);
    if let Some(arguments) = adopted_entries(name, &live.access, &mut writer.notes) {
        let address: String = writer.configuration.new_address(ACCESS_SET, name);
        (writer.configuration).resource(&address, in_cluster(arguments));
    }

    let Writer {
        configuration,
        mut notes,
        ..
    } = writer;
    notes.steps.push(
        "If another configuration or a CloudFormation stack manages any of these resources, \
         remove them from that configuration or stack without deleting them in AWS. For \
         hashicorp/aws, `eksward adopt STATE` writes the blocks that do this."
            .to_owned(),
    );
    notes.left_out.push(
        "eksward has no resources for IAM roles, KMS keys, launch templates, self-managed nodes or the VPC."
            .to_owned(),
    );
    Adoption {
        subject: format!("cluster {name:?} in {region}"),
        region: Some(region.to_owned()),
        blocks: configuration.into_blocks(&mut notes),
        notes,
    }
}

impl Writer<'_> {
    /// Adds the resource and its `import` block, and returns its address.
    fn import(
        &mut self,
        object: &Imported,
        label: &str,
        adjust: impl Fn(Arguments) -> Arguments,
    ) -> String {
        let address: String = self.configuration.new_address(object.type_name, label);
        // The object was read through this type, so the provider has its schema.
        if let Some(schema) = self.provider.schema().resources.get(object.type_name) {
            let settings: Value = chosen_settings(&schema.block, &object.attributes);
            self.note_refusals(object, &address, &schema.block.complete(&settings));
            let arguments: Arguments = adjust(arguments_of(&schema.block, &settings));
            self.configuration.resource(&address, arguments);
            self.configuration.import(&address, &object.import_id);
        }
        address
    }

    /// AWS may hold what the provider's validation refuses, such as a value newer than the provider.
    fn note_refusals(&mut self, object: &Imported, address: &str, config: &Value) {
        let mut diagnostics = Diagnostics::default();
        (self.provider).validate(object.type_name, config, &mut diagnostics);
        for refusal in diagnostics {
            if refusal.severity == Severity::Error {
                self.notes.steps.push(format!(
                    "The provider will refuse {address} with the settings that AWS reports. {}: {}",
                    refusal.summary, refusal.detail
                ));
            }
        }
    }

    fn add_security_groups(&mut self, live: &LiveCluster) {
        let mut imported: Vec<String> = Vec::new();
        for (group, resource) in &live.groups {
            let label: String = if group.facts.made_by_eks {
                "cluster".to_owned()
            } else {
                group.short_name()
            };
            if let Some(resource) = resource {
                let address: String = self.import(resource, &label, |arguments| arguments);
                (self.configuration).refer(&resource.import_id, format!("{address}.id"));
                imported.push(address);
            } else if !group.facts.made_by_eks {
                self.notes.left_out.push(format!(
                    "{} is the VPC's default security group, or belongs to another account. To adopt its rules, use --security-group.",
                    group.details.id
                ));
                continue;
            }
            let rules = group.rule_set(&mut self.notes);
            if !rules.is_empty {
                let address: String = self.configuration.new_address(RULE_SET, &label);
                self.configuration.resource(&address, rules.arguments);
            }
        }
        if !imported.is_empty() {
            self.notes.steps.push(format!(
                "A destroy would delete {}. If anything other than this cluster uses one of these \
                 security groups, remove that security group's blocks from this file, and refer \
                 to the security group by its id.",
                listed(imported)
            ));
        }
    }
}
