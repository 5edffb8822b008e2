//! Remedies that give a principal access to a cluster.

use model::{Manager, Principal, cluster_admin_policy};
use terraform::hcl::{Body, Expression, block};
use terraform::{Argument, Site, Written};

use super::{Provider, Writer, around, paste, resource};
use crate::finding::fix::{NamedCluster, Paste};

const ENTRY: &str = "aws_eks_access_entry";
const ASSOCIATION: &str = "aws_eks_access_policy_association";
const ACCESS_SET: &str = "eksward_cluster_access";
const EXAMPLE_ROLE: &str = "arn:aws:iam::111122223333:role/admin";

impl Writer<'_> {
    /// `association` is the address of the policy association that lacks the entry.
    pub(super) fn add_access_entry(
        &mut self,
        site: &Site<'_>,
        association: &str,
        cluster: &NamedCluster,
        principal: &Principal,
    ) -> Option<Paste> {
        // Only in the user's own block can the association be made to wait for the entry.
        let association: String = site.own_block(association).filter(|_| !site.is_shared())?;
        let arguments: Body = Provider::Aws
            .arguments_for(site, cluster)?
            .attribute("principal_arn", principal.arn());
        let label: String = self.free_label(site, ENTRY, "entry");
        let instruction: String = format!(
            "Add this resource, and set the principal_arn of {association} to {ENTRY}.{label}.principal_arn."
        );
        Some(paste(instruction, &resource(ENTRY, &label, arguments)))
    }

    /// Without a principal, the text has an example.
    pub(super) fn add_administrator(
        &mut self,
        site: &Site<'_>,
        cluster: &NamedCluster,
        principal: Option<&Principal>,
    ) -> Option<Paste> {
        if site.is_shared() {
            return None;
        }
        let arn: &str = principal.map_or(EXAMPLE_ROLE, Principal::arn);
        let policy: String = cluster_admin_policy(principal.map_or("aws", Principal::partition));
        let input: Option<Argument> = (self.sources.input(&cluster.address, "administrator_arns"))
            .filter(|_| cluster.manager == Manager::Eksward);
        let mut written: Paste = match (input, Provider::for_cluster(site, cluster)) {
            (Some(input), _) => add_to_list(&input, arn)?,
            (None, Provider::Aws) => self.entry_and_association(site, cluster, arn, &policy)?,
            (None, Provider::Eksward) => self.access_set(site, cluster, arn, &policy)?,
        };
        if principal.is_none() {
            written.instruction += " Replace the example ARN with that of your own role.";
        }
        Some(written)
    }

    fn entry_and_association(
        &mut self,
        site: &Site<'_>,
        cluster: &NamedCluster,
        arn: &str,
        policy: &str,
    ) -> Option<Paste> {
        let of_cluster: Body = Provider::Aws.arguments_for(site, cluster)?;
        let entry: String = self.free_label(site, ENTRY, "admin");
        let association: String = self.free_label(site, ASSOCIATION, "admin");
        let arguments: Body = (of_cluster.clone())
            .attribute(
                "principal_arn",
                Expression::raw(format!("{ENTRY}.{entry}.principal_arn")),
            )
            .attribute("policy_arn", policy);
        let scope: Body = block(
            "access_scope",
            &[],
            Body::new().attribute("type", "cluster"),
        );
        let resources = Body::paragraphs([
            resource(ENTRY, &entry, of_cluster.attribute("principal_arn", arn)),
            resource(
                ASSOCIATION,
                &association,
                Body::paragraphs([arguments, scope]),
            ),
        ]);
        Some(paste("Add these resources.", &resources))
    }

    fn access_set(
        &mut self,
        site: &Site<'_>,
        cluster: &NamedCluster,
        arn: &str,
        policy: &str,
    ) -> Option<Paste> {
        let of_cluster: Body = Provider::Eksward.arguments_for(site, cluster)?;
        let label: String = self.free_label(site, ACCESS_SET, "admin");
        let one = |key: &str, body: Body| {
            Expression::object(Body::new().attribute(key, Expression::object(body)))
        };
        let association: Body = Body::new().attribute("policy_arn", policy).attribute(
            "access_scope",
            Expression::inline_object([("type", "cluster".into())]),
        );
        let entry: Body = Body::new()
            .attribute("principal_arn", arn)
            .attribute("policy_associations", one("admin", association));
        let arguments = Body::paragraphs([
            of_cluster.attribute("name", &label),
            Body::new().attribute("entries", one("admin", entry)),
        ]);
        Some(paste(
            "Add this resource.",
            &resource(ACCESS_SET, &label, arguments),
        ))
    }
}

fn add_to_list(input: &Argument, item: &str) -> Option<Paste> {
    match input.written {
        Written::Absent => Some(paste(
            format!("Add this to {}.", around(input)),
            &Body::new().attribute(&input.name, Expression::list([item])),
        )),
        Written::List => Some(Paste {
            instruction: format!("Add this to the {} of {}.", input.name, around(input)),
            code: Some(format!("{},", Expression::from(item))),
        }),
        Written::Object(_) | Written::Other | Written::Blocks | Written::Unread => None,
    }
}

pub fn run_migrate(cluster: &NamedCluster) -> Option<Paste> {
    // EKS allows no other characters, and a shell must not read any.
    let is_plain = |name: &&String| {
        name.chars()
            .all(|one| one.is_ascii_alphanumeric() || "-_".contains(one))
    };
    Some(Paste {
        instruction: "This command prints the access entries.".to_owned(),
        code: Some(format!(
            "eksward migrate --cluster {}",
            cluster.name.as_ref().filter(is_plain)?
        )),
    })
}
