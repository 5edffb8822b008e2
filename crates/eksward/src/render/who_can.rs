//! The answer to `access --can`, in the words that every form of `access` shares.

use std::collections::{BTreeMap, BTreeSet};

use analysis::{Way, WhoCan, listed};
use model::{ApiRequest, PrincipalKey, Right, Unknown};
use serde::Serialize;

use super::text::{printable, wrapped};

const MAX_NAMED: usize = 10;
const NOT_COVERED: &str = "This list leaves out service accounts, users of an OIDC provider, and what a node may do for its own pods.";

/// A request, and who may make it on one cluster.
pub struct Answer<'a> {
    pub request: &'a ApiRequest,
    pub who_can: WhoCan,
}

#[derive(Serialize)]
pub struct AnswerV1<'a> {
    verb: &'a str,
    api_group: &'a str,
    resource: &'a str,
    subresource: Option<&'a str>,
    name: Option<&'a str>,
    namespace: Option<&'a str>,
    undetermined: Vec<UndeterminedV1<'a>>,
}

#[derive(Serialize)]
struct UndeterminedV1<'a> {
    principal: &'a str,
    reason: String,
}

impl Answer<'_> {
    /// What lets the principal make the request. None if nothing known does.
    pub fn ways(&self, principal: &PrincipalKey) -> Option<Vec<String>> {
        Some(in_words(self.who_can.allowed.get(principal)?))
    }

    pub fn ways_of_account(&self, account: &str) -> Option<Vec<String>> {
        Some(in_words(self.who_can.accounts.get(account)?))
    }

    pub fn heading(&self) -> String {
        let who_can: &WhoCan = &self.who_can;
        let is_anybody: bool = !who_can.allowed.is_empty()
            || !who_can.accounts.is_empty()
            || who_can.has_unnamed_creator;
        let request: String = printable(&self.request.to_string());
        if is_anybody {
            format!("Who may {request}\n")
        } else {
            format!("No known principal may {request}\n")
        }
    }

    /// Those who are undetermined for the same reason are listed together.
    pub fn undetermined_text(&self) -> Option<String> {
        let mut alike: BTreeMap<String, String> = BTreeMap::new();
        for (principal, unknown) in &self.who_can.undetermined {
            *alike.entry(reason(unknown)).or_default() +=
                &format!("    {}\n", printable(principal));
        }
        let item =
            |(reason, principals): (String, String)| wrapped(&reason, "- ", "  ") + &principals;
        let items: String = alike.into_iter().map(item).collect();
        (!items.is_empty()).then(|| format!("Undetermined\n{items}"))
    }

    pub fn notes(&self) -> Vec<String> {
        let mut notes: Vec<String> = Vec::new();
        if !self.who_can.in_some_namespaces.is_empty() {
            notes.push(format!(
                "These principals have the permission only in some namespaces: {}. Add --namespace to check a namespace.",
                listed(&self.who_can.in_some_namespaces, MAX_NAMED)
            ));
        }
        notes.push(NOT_COVERED.to_owned());
        notes
    }

    pub fn to_v1(&self) -> AnswerV1<'_> {
        let request: &ApiRequest = self.request;
        let undetermined =
            (self.who_can.undetermined.iter()).map(|(principal, unknown)| UndeterminedV1 {
                principal,
                reason: reason(unknown),
            });
        AnswerV1 {
            verb: &request.verb,
            api_group: &request.api_group,
            resource: &request.resource,
            subresource: request.subresource.as_deref(),
            name: request.name.as_deref(),
            namespace: request.namespace.as_deref(),
            undetermined: undetermined.collect(),
        }
    }
}

/// The lines that follow a principal's own.
pub fn ways_text(ways: &[String]) -> String {
    let line = |way: &String| wrapped(way, "  through   ", &" ".repeat(12));
    ways.iter().map(line).collect()
}

fn reason(unknown: &BTreeSet<Unknown>) -> String {
    let clauses: Vec<String> = unknown.iter().map(Unknown::to_string).collect();
    format!(
        "No known permission allows the request, but {}.",
        clauses.join("; ")
    )
}

pub fn in_words<'w>(ways: impl IntoIterator<Item = &'w Way>) -> Vec<String> {
    let words = |way: &Way| match way {
        Way::Creator => "creating the cluster".to_owned(),
        Way::Masters => "the group system:masters".to_owned(),
        Way::Policy(policy) => Right::Policy(policy.clone()).to_string(),
        Way::Binding {
            binding,
            role,
            subject,
            holds_always,
        } => format!(
            "{}, which gives {} to {subject}{}",
            binding.as_binding(),
            role.as_role(),
            if *holds_always {
                ""
            } else {
                ", in a session that gets that name"
            }
        ),
    };
    ways.into_iter().map(words).collect()
}
