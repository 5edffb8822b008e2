//! IAM roles and users: who a `principal_arn` means, and which of them the plan deletes.

use std::collections::HashSet;

use model::{Facts, IamChange, Known, Principal, PrincipalArgument, PrincipalRef, Unknown};

use super::values::{is_unset, text, why};
use super::view::{Item, View};
use crate::value::Value;

const PRINCIPALS: &[&str] = &["aws_iam_role", "aws_iam_user"];

pub fn extract(view: &View<'_>, facts: &mut Facts) {
    // IAM's names are the same in any case.
    let identity = |item: Item<'_>| {
        let name: &str = text(item.get("name").revealed())?;
        Some((item.instance.type_name.clone(), name.to_ascii_lowercase()))
    };
    let created: HashSet<(String, String)> = view
        .managed(PRINCIPALS)
        .filter(|item| item.is_new)
        .filter_map(identity)
        .collect();
    for old in view.destroyed(PRINCIPALS) {
        let Some(principal) = text(old.get("arn")).and_then(|arn| Principal::parse(arn).ok())
        else {
            continue;
        };
        let new_name: Option<&Value> = view.at(old.address()).map(|new| new.get("name").revealed());
        let may_keep_its_name: bool = identity(old)
            .is_some_and(|identity| created.contains(&identity))
            || new_name.is_some_and(|name| name.is_unknown() && !is_unset(name));
        let change = if may_keep_its_name {
            IamChange::Recreated
        } else {
            IamChange::Deleted
        };
        facts
            .iam_changes
            .insert(principal.key(), (old.provenance(), change));
    }
    // `aws_iam_session_context` would name the role too, but it may be about anybody's session.
    let caller: Option<&str> = view.caller_arns().next();
    facts.caller =
        caller.and_then(|arn| Principal::parse(arn).ok().or_else(|| role_of_session(arn)));
}

fn role_of_session(arn: &str) -> Option<Principal> {
    let (start, rest) = arn.split_once(":assumed-role/")?;
    let role: &str = rest.split('/').next()?;
    Principal::parse(&format!("{}:role/{role}", start.replace(":sts:", ":iam:"))).ok()
}

impl<'a> View<'a> {
    pub fn caller_arns(&self) -> impl Iterator<Item = &'a str> + '_ {
        self.all(&["aws_caller_identity"])
            .filter_map(|identity| text(identity.get("arn")))
    }

    /// The role that a cluster, a node pool or a workload uses.
    pub fn role(&self, arn: &Value) -> Known<PrincipalRef> {
        if is_unset(arn) {
            return Err(Unknown::not_in_inputs("no IAM role is set"));
        }
        self.principal(arn).to_known()
    }

    pub fn principal(&self, arn: &Value) -> PrincipalArgument {
        match arn.revealed() {
            Value::String(text) => match (Principal::parse(text), self.alias_of_sensitive(arn)) {
                (Ok(principal), None) => PrincipalArgument::Valid(principal.into()),
                (Ok(principal), Some(alias)) => {
                    PrincipalArgument::Valid(principal.hidden_as(alias).into())
                }
                (Err(invalid), None) => PrincipalArgument::Invalid(invalid),
                // The message would quote the value.
                (Err(_), Some(_)) => PrincipalArgument::Unknown(why(arn)),
            },
            Value::Symbol(symbol) if symbol.path == "arn" => match self.find(PRINCIPALS, arn) {
                Some(item) if !item.instance.is_data => self.principal_of(item),
                _ => PrincipalArgument::Unknown(why(arn)),
            },
            _ => PrincipalArgument::Unknown(why(arn)),
        }
    }

    /// Returns None unless the ARN is sensitive. A plan does not mark the ARN of a role whose name
    /// is, although it holds that name.
    fn alias_of_sensitive(&self, arn: &Value) -> Option<String> {
        match self.find(PRINCIPALS, arn) {
            Some(item) if arn.is_sensitive() || item.get("name").is_sensitive() => {
                Some(format!("{}.arn", item.address()))
            }
            _ => arn.is_sensitive().then(|| "(sensitive ARN)".to_owned()),
        }
    }

    /// The principal that an `aws_iam_role` or `aws_iam_user` is.
    pub fn principal_of(&self, item: Item<'a>) -> PrincipalArgument {
        if text(item.get("arn")).is_some() {
            return self.principal(item.get("arn"));
        }
        // A replacement with the same name and path has the same ARN.
        if let Some(before) = self.as_before(item.instance)
            && ["name", "path"]
                .iter()
                .all(|key| before.get(key).revealed() == item.get(key).revealed())
            && text(before.get("arn")).is_some()
        {
            return match self.principal(before.get("arn")) {
                PrincipalArgument::Valid(PrincipalRef::Arn(principal))
                    if item.get("name").is_sensitive() =>
                {
                    PrincipalArgument::Valid(
                        principal
                            .hidden_as(format!("{}.arn", item.address()))
                            .into(),
                    )
                }
                principal => principal,
            };
        }
        PrincipalArgument::Valid(PrincipalRef::Planned {
            expression: format!("{}.arn", item.address()),
            name: text(item.get("name")).map(str::to_owned),
        })
    }
}
