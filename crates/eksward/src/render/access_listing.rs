//! `eksward access` on a live cluster or an aws-auth file. A version of the JSON may gain fields, but never
//! loses or changes one.

use std::collections::BTreeSet;

use analysis::{AccessInputs, AccessListing, AccessSummary, Ineffective, ListingNote};
use model::{ApiRequest, Grant, Origin, Scope};
use serde::Serialize;

use super::access_inputs::{input_note, item_heading, why_no_effect};
use super::fleet::RowResult;
use super::json::PolicyV1;
use super::text::{policy_name, printable, wrapped};
use super::who_can::{Answer, AnswerV1, ways_text};

/// One cluster's listing. With an answer, it shows only those who may make the request.
pub struct Listing<'a> {
    inputs: &'a AccessInputs,
    listing: AccessListing,
    answer: Option<Answer<'a>>,
    /// What tells the cluster from the others of a fleet.
    label: Option<&'a str>,
}

#[derive(Serialize)]
pub struct ListingV1<'a> {
    version: u32,
    cluster: Option<&'a str>,
    authentication_mode: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    can: Option<AnswerV1<'a>>,
    principals: Vec<PrincipalV1<'a>>,
    accounts: Vec<&'a str>,
    without_effect: Vec<IneffectiveV1<'a>>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct PrincipalV1<'a> {
    principal_arn: String,
    source: &'static str,
    line: Option<usize>,
    admin: bool,
    r#type: &'static str,
    user_name: Option<&'a str>,
    kubernetes_groups: &'a BTreeSet<String>,
    policies: Vec<PolicyV1<'a>>,
    /// Only for `--can`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    through: Vec<String>,
}

#[derive(Serialize)]
struct IneffectiveV1<'a> {
    /// A section's name, or `entry`.
    source: &'static str,
    index: Option<usize>,
    line: Option<usize>,
    subject: Option<&'a str>,
    reason: String,
}

impl<'a> PrincipalV1<'a> {
    fn of((grant, through): (&'a Grant, Vec<String>)) -> Self {
        let (source, line) = match grant.origin {
            Origin::Entry => ("entry", None),
            Origin::AwsAuth { line } => ("aws-auth", Some(line)),
            Origin::Creator => ("creator", None),
        };
        Self {
            principal_arn: grant.principal.to_string(),
            source,
            line,
            admin: grant.is_admin,
            r#type: grant.kind.name(),
            user_name: grant.user_name.as_deref(),
            kubernetes_groups: &grant.groups,
            policies: PolicyV1::list(&grant.policies),
            through,
        }
    }
}

impl<'a> IneffectiveV1<'a> {
    fn of(ineffective: &'a Ineffective) -> Self {
        let reason: String = reason(ineffective);
        match ineffective {
            Ineffective::AwsAuth { item, .. } => Self {
                source: item.section.name(),
                index: item.index,
                line: Some(item.line),
                subject: item.subject.as_deref(),
                reason,
            },
            Ineffective::DeadEntry(principal) => Self {
                source: "entry",
                index: None,
                line: None,
                subject: Some(principal.arn()),
                reason,
            },
        }
    }
}

impl<'a> Listing<'a> {
    pub fn of(inputs: &'a AccessInputs, request: Option<&'a ApiRequest>) -> Self {
        let listing = AccessListing::of(inputs);
        Self {
            inputs,
            answer: request.map(|request| Answer {
                request,
                who_can: listing.who_can(inputs, request),
            }),
            listing,
            label: None,
        }
    }

    pub fn labelled(self, label: &'a str) -> Self {
        Self {
            label: Some(label),
            ..self
        }
    }

    pub fn label(&self) -> Option<&str> {
        (self.label).or_else(|| Some(&self.inputs.live.as_ref()?.cluster_name))
    }

    pub fn row_result(&self) -> RowResult {
        let access: AccessSummary = self.listing.summary(self.inputs);
        let mut findings: Vec<String> = Vec::new();
        if access.administrators.is_empty() && !access.has_unnamed_creator {
            findings.push("no known administrator".to_owned());
        }
        if !self.listing.ineffective.is_empty() {
            findings.push(format!("{} without effect", self.listing.ineffective.len()));
        }
        RowResult::Read {
            access,
            findings: if findings.is_empty() {
                "none".to_owned()
            } else {
                findings.join(", ")
            },
        }
    }

    /// Each with what lets it make the request.
    fn grants(&self) -> impl Iterator<Item = (&Grant, Vec<String>)> {
        self.listing
            .access
            .grants
            .iter()
            .filter_map(|grant| match &self.answer {
                Some(answer) => Some((grant, answer.ways(&grant.principal.key())?)),
                None => Some((grant, Vec::new())),
            })
    }

    fn accounts(&self) -> impl Iterator<Item = (&str, Vec<String>)> {
        self.listing
            .access
            .accounts
            .iter()
            .filter_map(|account| match &self.answer {
                Some(answer) => Some((account.as_str(), answer.ways_of_account(account)?)),
                None => Some((account.as_str(), Vec::new())),
            })
    }

    fn notes(&self) -> Vec<String> {
        let of_answer = self.answer.iter().flat_map(Answer::notes);
        of_answer
            .chain(self.listing.notes.iter().map(note_text))
            .collect()
    }

    pub fn to_v1(&self) -> ListingV1<'_> {
        let live = self.inputs.live.as_ref();
        ListingV1 {
            version: 1,
            cluster: live.map(|live| live.cluster_name.as_str()),
            authentication_mode: live.map(|live| live.mode.name()),
            can: self.answer.as_ref().map(Answer::to_v1),
            principals: self.grants().map(PrincipalV1::of).collect(),
            accounts: self.accounts().map(|(account, _)| account).collect(),
            without_effect: self
                .listing
                .ineffective
                .iter()
                .map(IneffectiveV1::of)
                .collect(),
            notes: self.notes(),
        }
    }

    pub fn text(&self) -> String {
        let mut blocks: Vec<String> = Vec::new();
        if let Some(label) = self.label() {
            blocks.push(format!(
                "Cluster {}, in {} mode\n",
                printable(label),
                self.inputs.mode()
            ));
        }
        blocks.extend(self.answer.as_ref().map(Answer::heading));
        blocks.extend(
            self.grants()
                .map(|(grant, ways)| grant_text(grant) + &ways_text(&ways)),
        );
        for (account, ways) in self.accounts() {
            blocks.push(format!(
                "Any other principal of account {account}\n  from      mapAccounts\n  username  its own ARN\n{}",
                ways_text(&ways)
            ));
        }
        if let Some(answer) = &self.answer {
            blocks.extend(answer.undetermined_text());
        } else if !self.listing.ineffective.is_empty() {
            let items: String = self
                .listing
                .ineffective
                .iter()
                .map(ineffective_text)
                .collect();
            blocks.push(format!("Without effect\n{items}"));
        }
        let notes: String = self
            .notes()
            .iter()
            .map(|note| wrapped(note, "- ", "  "))
            .collect();
        if !notes.is_empty() {
            blocks.push(format!("Notes\n{notes}"));
        }
        blocks.join("\n")
    }
}

fn grant_text(grant: &Grant) -> String {
    let list =
        |names: &BTreeSet<String>| Vec::from_iter(names.iter().map(String::as_str)).join(", ");
    let role: String = if let Some(binding) = &grant.admin_binding {
        format!(
            "  (administrator, through {})",
            printable(&binding.as_binding())
        )
    } else if grant.is_admin {
        "  (administrator)".to_owned()
    } else if grant.kind.is_node() {
        format!("  (nodes, {})", grant.kind)
    } else {
        String::new()
    };
    let origin: String = match grant.origin {
        Origin::Entry => "its access entry".to_owned(),
        Origin::AwsAuth { line } => format!("aws-auth, line {line}"),
        Origin::Creator => "creating the cluster".to_owned(),
    };
    let mut facts: Vec<(&str, String)> = vec![("from", origin)];
    if let Some(name) = &grant.user_name {
        facts.push(("username", name.clone()));
    }
    if !grant.groups.is_empty() {
        facts.push(("groups", list(&grant.groups)));
    }
    facts.extend(grant.policies.iter().map(|(arn, scope)| match scope {
        Scope::Cluster => ("policy", format!("{} on the cluster", policy_name(arn))),
        Scope::Namespaces(names) => ("policy", format!("{} in {}", policy_name(arn), list(names))),
    }));
    let facts: String = facts
        .iter()
        .map(|(label, value)| format!("  {label:9} {}\n", printable(value)))
        .collect();
    format!("{}{role}\n{facts}", grant.principal)
}

fn ineffective_text(ineffective: &Ineffective) -> String {
    let heading: String = match ineffective {
        Ineffective::AwsAuth { item, .. } => item_heading(item),
        Ineffective::DeadEntry(principal) => format!("entry {principal}"),
    };
    format!(
        "- {}\n{}",
        printable(&heading).trim_end(),
        wrapped(&reason(ineffective), "  ", "  ")
    )
}

fn reason(ineffective: &Ineffective) -> String {
    match ineffective {
        Ineffective::AwsAuth { why, .. } => why_no_effect(why),
        Ineffective::DeadEntry(_) => {
            "The IAM role or user was deleted or recreated, so the access entry grants nothing \
             until you replace the entry."
                .to_owned()
        }
    }
}

fn note_text(note: &ListingNote) -> String {
    match note {
        ListingNote::Remark { place, remark } => format!("{place}: {remark}"),
        ListingNote::Contested { place, rival } => format!(
            "{place}: {rival} has the same ARN with different capitalization, and either mapping \
             may match on any request."
        ),
        ListingNote::Input(note) => input_note(note),
        ListingNote::RbacNotRead(unknown) => format!(
            "{unknown}. RBAC may make other principals administrators. Pass the output of `{}` with --rbac FILE.",
            rbac::EXPORT_COMMAND
        ),
        ListingNote::EntriesNotRead => {
            "Access entries override these mappings, but are not in the file. Add --cluster NAME \
             to see the entries."
                .to_owned()
        }
    }
}
