//! Reads the JSON of an IAM policy, of which a plan may know only a part.

use serde_json::Value as Json;

use super::caller::PolicyPrincipal;
use super::condition::Condition;
use super::policy::{Policy, Selection, Statement};
use crate::{Known, PartialText, Unknown};

/// JSON in which numbers and booleans are text, as IAM takes them.
#[derive(Clone, Debug)]
pub enum PolicyJson {
    Null,
    /// Text that is wholly unknown may stand for a list or an object too.
    Text(PartialText),
    List(Vec<PolicyJson>),
    Object(Vec<(PartialText, PolicyJson)>),
}

impl From<&Json> for PolicyJson {
    fn from(json: &Json) -> Self {
        match json {
            Json::Null => Self::Null,
            Json::String(text) => Self::Text(text.as_str().into()),
            Json::Bool(_) | Json::Number(_) => Self::Text(json.to_string().as_str().into()),
            Json::Array(items) => Self::List(items.iter().map(Self::from).collect()),
            Json::Object(fields) => Self::Object(
                (fields.iter())
                    .map(|(key, value)| (key.as_str().into(), value.into()))
                    .collect(),
            ),
        }
    }
}

fn malformed() -> Unknown {
    Unknown::unreadable("a policy is not in IAM's policy format")
}

impl PolicyJson {
    /// IAM takes one item in place of a list of them.
    fn items(&self) -> &[Self] {
        match self {
            Self::Null => &[],
            Self::List(items) => items,
            one => std::slice::from_ref(one),
        }
    }

    fn fields(&self) -> Known<&[(PartialText, Self)]> {
        match self {
            Self::Object(fields) => Ok(fields),
            Self::Text(text) => Err(text.whole().err().unwrap_or_else(malformed)),
            Self::Null | Self::List(_) => Err(malformed()),
        }
    }

    fn field(&self, name: &str) -> Known<Option<&Self>> {
        for (key, value) in self.fields()? {
            if key.equals(name)? && !matches!(value, Self::Null) {
                return Ok(Some(value));
            }
        }
        Ok(None)
    }

    fn texts(&self) -> Vec<PartialText> {
        let text = |item: &Self| match item {
            Self::Text(text) => text.clone(),
            _ => PartialText::unknown(malformed()),
        };
        self.items().iter().map(text).collect()
    }
}

impl Policy {
    pub fn parse(text: &str) -> Known<Self> {
        let json: Json = serde_json::from_str(text).map_err(|_| malformed())?;
        Self::read(&PolicyJson::from(&json))
    }

    pub fn read(document: &PolicyJson) -> Known<Self> {
        let statements: &PolicyJson = document.field("Statement")?.ok_or_else(malformed)?;
        Ok(Self {
            statements: statements.items().iter().map(statement).collect(),
        })
    }
}

fn statement(json: &PolicyJson) -> Known<Statement> {
    let effect: Vec<PartialText> = json.field("Effect")?.ok_or_else(malformed)?.texts();
    let is_deny: bool = match effect.first().ok_or_else(malformed)?.whole()? {
        "Allow" => false,
        "Deny" => true,
        _ => return Err(malformed()),
    };
    let actions = |listed: &PolicyJson| -> Vec<PartialText> {
        let texts: Vec<PartialText> = listed.texts();
        texts.iter().map(PartialText::to_lowercase).collect()
    };
    Ok(Statement {
        is_deny,
        actions: selection(json, "Action", actions)?.ok_or_else(malformed)?,
        principals: selection(json, "Principal", principals)?,
        resources: selection(json, "Resource", PolicyJson::texts)?,
        conditions: json.field("Condition")?.map_or_else(Vec::new, conditions),
    })
}

fn selection<T>(
    statement: &PolicyJson,
    name: &str,
    read: impl Fn(&PolicyJson) -> Vec<T>,
) -> Known<Option<Selection<T>>> {
    let included: Option<&PolicyJson> = statement.field(name)?;
    let excluded: Option<&PolicyJson> = statement.field(&format!("Not{name}"))?;
    Ok(included.or(excluded).map(|listed| Selection {
        is_negated: included.is_none(),
        items: read(listed),
    }))
}

fn principals(json: &PolicyJson) -> Vec<PolicyPrincipal> {
    if matches!(json, PolicyJson::Text(text) if text.whole() == Ok("*")) {
        return vec![PolicyPrincipal::Everyone];
    }
    let fields: &[(PartialText, PolicyJson)] = match json.fields() {
        Ok(fields) => fields,
        Err(unknown) => return vec![PolicyPrincipal::Unknown(unknown)],
    };
    let mut found: Vec<PolicyPrincipal> = Vec::new();
    for (kind, names) in fields {
        for name in names.texts() {
            found.extend(match kind.whole() {
                Ok("AWS" | "*") if name.whole() == Ok("*") => Some(PolicyPrincipal::Everyone),
                Ok("AWS") => Some(PolicyPrincipal::Aws(name)),
                Ok("Service") => Some(PolicyPrincipal::Service(name)),
                Ok("Federated") => Some(PolicyPrincipal::Federated(name)),
                Ok(_) => None,
                Err(unknown) => Some(PolicyPrincipal::Unknown(unknown)),
            });
        }
    }
    found
}

fn conditions(json: &PolicyJson) -> Vec<Known<Condition>> {
    let of_operator = |(operator, tests): &(PartialText, PolicyJson)| -> Known<Vec<Condition>> {
        let operator: &str = operator.whole()?;
        let condition = |(key, values): &(PartialText, PolicyJson)| Condition {
            operator: operator.to_owned(),
            key: key.to_lowercase(),
            values: values.texts(),
        };
        Ok(tests.fields()?.iter().map(condition).collect())
    };
    let operators: &[(PartialText, PolicyJson)] = match json.fields() {
        Ok(operators) => operators,
        Err(unknown) => return vec![Err(unknown)],
    };
    let mut found: Vec<Known<Condition>> = Vec::new();
    for operator in operators {
        match of_operator(operator) {
            Ok(conditions) => found.extend(conditions.into_iter().map(Ok)),
            Err(unknown) => found.push(Err(unknown)),
        }
    }
    found
}
