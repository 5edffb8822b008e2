//! Parses the text of `mapRoles`, `mapUsers` or `mapAccounts` into rows, by the rules of the
//! authenticator's `ParseMap`.

use std::collections::{BTreeMap, BTreeSet};

use model::{Row, Section, Voided};

use crate::data_entry::DataEntry;
use crate::error::Error;
use crate::tabs;
use crate::yaml::{self, Node, Value};

pub(crate) enum ParsedSection {
    Rows(Vec<Row>),
    /// The authenticator cannot parse the section, so none of its rows counts.
    Discarded(Voided),
}

/// Fails only if the section exceeds one of eksward's own limits.
pub(crate) fn parse(
    section: Section,
    entry: &DataEntry,
    remarks: &mut Vec<String>,
) -> Result<ParsedSection, Error> {
    let discard = |line: usize, cause: &str| {
        let reason = format!(
            "{section} is ignored completely, because of an error on line {line} of that section: {cause}."
        );
        Ok(ParsedSection::Discarded(Voided {
            section,
            line: entry.line_in_file(line),
            reason,
        }))
    };
    let text = entry.text.strip_prefix('\u{feff}').unwrap_or(&entry.text);
    if ["", "``", "\"\"", "''"].contains(&text.trim()) {
        return Ok(ParsedSection::Rows(Vec::new()));
    }
    if let Some(at) = text.find(|character: char| {
        character.is_control() && !matches!(character, '\t' | '\n' | '\r' | '\u{85}')
    }) {
        return discard(
            yaml::line_at(text, at),
            "control characters are not allowed",
        );
    }
    let (documents, error) = yaml::documents(text);
    let list = match (documents.first(), &error) {
        (_, Some(error)) if error.is_limit => {
            return Err(Error::at(
                entry.line_in_file(error.line),
                format!("{section}: {}", error.cause),
            ));
        }
        (Some(first), _) => first,
        (None, Some(error)) => return discard(error.line, &error.cause),
        (None, None) => return Ok(ParsedSection::Rows(Vec::new())),
    };
    if let Some(line) = tabs::first_misplaced(text) {
        return discard(line, "found a tab where YAML allows only spaces");
    }
    let unread = documents
        .iter()
        .skip(1)
        .find(|document| !document.is_null())
        .map(|document| document.line);
    if let Some(line) = unread.or(error.map(|error| error.line)) {
        let line = entry.line_in_file(line);
        remarks.push(format!(
            "The authenticator reads only the first YAML document of {section}, and stops before line {line}."
        ));
    }
    let items = match &*list.value {
        Value::List(items) => items,
        Value::Null => return Ok(ParsedSection::Rows(Vec::new())),
        _ => {
            return discard(
                list.line,
                &format!(
                    "it is {}, not a list whose items start with \"- \"",
                    list.describe()
                ),
            );
        }
    };
    let row = |(index, item): (usize, &Node)| {
        let mut row = Row {
            section,
            index,
            line: entry.line_in_file(item.line),
            subject: String::new(),
            user_name: None,
            groups: BTreeSet::new(),
            remarks: Vec::new(),
            has_slip: false,
        };
        match (section, &*item.value) {
            (Section::Accounts, Value::Text { text, .. } | Value::NumberOrBool(text)) => {
                row.subject = text.clone()
            }
            (Section::Roles | Section::Users, Value::Map(_)) => fill(&mut row, item),
            (_, Value::Null) => row.remarks.push("The list item is empty.".to_owned()),
            _ => add_slip(&mut row, format!("The list item is {}.", item.describe())),
        }
        row
    };
    Ok(ParsedSection::Rows(
        items.iter().enumerate().map(row).collect(),
    ))
}

/// The authenticator converts a row to JSON with sorted keys, and Go matches those keys whatever their case.
/// A value of the wrong type is skipped, and the rest of the row is kept.
fn fill(row: &mut Row, item: &Node) {
    let mut sorted = BTreeMap::new();
    for field in item.fields() {
        if sorted.insert(&*field.key, &field.node).is_some() {
            let key: &str = &field.key;
            add_slip(
                row,
                format!("The key {key:?} is set twice, and only the last value is used."),
            );
        }
    }
    let arn_key = row.section.arn_key();
    let known_keys: [&str; 3] = [arn_key, "username", "groups"];
    let (mut has_sso, mut has_other_key) = (false, false);
    for (key, node) in sorted.into_iter().filter(|(_, node)| !node.is_null()) {
        match (&*key.to_lowercase(), &*node.value) {
            (name, Value::Text { text, .. }) if name == arn_key => row.subject = text.clone(),
            ("username", Value::Text { text, .. }) => {
                row.user_name = Some(text.clone()).filter(|name| !name.is_empty())
            }
            ("groups", Value::List(groups)) => fill_groups(row, groups),
            ("sso", _) if row.section == Section::Roles => has_sso = true,
            (name, _) if known_keys.contains(&name) => add_slip(row, skipped(key, node)),
            ("rolearn" | "userarn", _) => {
                let section: Section = row.section;
                let remark = format!(
                    "The authenticator ignores the key {key:?} in {section}. In this section, the key for the ARN is {arn_key:?}."
                );
                add_slip(row, remark);
            }
            _ => {
                has_other_key = true;
                row.has_slip |= spelling::likely_spelling(key, &known_keys).is_some();
                row.remarks.push(ignored_key(key, &known_keys));
            }
        }
    }
    // A key such as `description` is harmless, unless it may stand where a missing one should.
    row.has_slip |= has_other_key && (row.user_name.is_none() || row.groups.is_empty());
    row.has_slip |= row.subject.is_empty();
    if has_sso {
        row.subject.clear();
        row.remarks.push(
            "A mapping with `sso` needs an alpha feature of the authenticator. The mapping is ignored if it also has a rolearn."
                .to_owned(),
        );
    }
}

fn fill_groups(row: &mut Row, groups: &[Node]) {
    row.groups.clear();
    for group in groups {
        match group.text() {
            None => add_slip(row, skipped("a group", group)),
            Some("") => {}
            Some(name) => {
                // YAML joins an item that is indented too far to the one above it.
                if name.contains(" - ") {
                    add_slip(
                        row,
                        format!(
                            "{name:?} is read as a single Kubernetes group, because the list items are indented differently."
                        ),
                    );
                }
                row.groups.insert(name.to_owned());
            }
        }
    }
}

fn add_slip(row: &mut Row, remark: String) {
    row.has_slip = true;
    row.remarks.push(remark);
}

fn skipped(what: &str, node: &Node) -> String {
    format!(
        "The authenticator skips {what}, because it is {}.",
        node.describe()
    )
}

pub(crate) fn ignored_key(key: &str, known: &[&str]) -> String {
    let hint = spelling::likely_spelling(key, known)
        .map(|name| format!("; {name:?} was probably meant"))
        .unwrap_or_default();
    format!("The authenticator ignores the key {key:?}{hint}.")
}
