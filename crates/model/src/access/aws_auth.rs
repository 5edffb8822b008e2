//! The aws-auth ConfigMap, with each row judged as aws-iam-authenticator would.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::entry::{NODE_BY_DNS_NAME, NODE_BY_SESSION};
use crate::{EntryType, PlannedRow, Principal, PrincipalKey, is_account_id};

pub const MASTERS: &str = "system:masters";

/// In the order that the authenticator searches them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Section {
    Roles,
    Users,
    Accounts,
}

/// One item of a section, as written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Row {
    pub section: Section,
    /// From 0.
    pub index: usize,
    /// From 1, in the text that was read.
    pub line: usize,
    /// The ARN or account id. Empty if there is none.
    pub subject: String,
    pub user_name: Option<String>,
    pub groups: BTreeSet<String>,
    /// What the authenticator passes over in it, such as a misspelt key.
    pub remarks: Vec<String>,
    /// Whether that shows a slip of a key or of indentation, so that its writer meant something else.
    pub has_slip: bool,
}

/// Where a row is. Rows share a line when their section is one quoted string.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub section: Section,
    pub index: usize,
    pub line: usize,
}

/// A section that the authenticator discards whole.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Voided {
    pub section: Section,
    pub line: usize,
    pub reason: String,
}

/// A row that lets someone in.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mapping {
    pub principal: Principal,
    pub user_name: Option<String>,
    pub groups: BTreeSet<String>,
    pub line: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    Maps(Mapping),
    /// A row that spells the ARN in another case grants something else, and either may win on any request.
    Contested {
        mapping: Mapping,
        rival: Place,
    },
    AdmitsAccount,
    Shadowed {
        by: Place,
    },
    /// It matches nobody, for this reason.
    Inert(String),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AwsAuth {
    rows: Vec<Row>,
    effects: Vec<Effect>,
    planned_rows: Vec<PlannedRow>,
    voided: Vec<Voided>,
    remarks: Vec<String>,
    partition: Option<String>,
}

impl Section {
    pub const ALL: [Self; 3] = [Self::Roles, Self::Users, Self::Accounts];

    pub fn name(self) -> &'static str {
        ["mapRoles", "mapUsers", "mapAccounts"][self as usize]
    }

    /// The key that holds a row's ARN.
    pub fn arn_key(self) -> &'static str {
        if self == Self::Users {
            "userarn"
        } else {
            "rolearn"
        }
    }
}

impl fmt::Display for Section {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}[{}] (line {})", self.section, self.index, self.line)
    }
}

impl Row {
    pub fn place(&self) -> Place {
        Place {
            section: self.section,
            index: self.index,
            line: self.line,
        }
    }
}

impl Mapping {
    pub fn is_admin(&self) -> bool {
        self.groups.contains(MASTERS)
    }

    /// The type of entry that replaces it, if it is a node's row.
    pub fn node_type(&self) -> Option<EntryType> {
        node_type(self.user_name.as_deref(), &self.groups)
    }

    /// With `{{AccountID}}` filled in, which is the same for every session.
    pub fn resolved_user_name(&self) -> Option<String> {
        self.user_name.as_deref().map(|name| self.resolve(name))
    }

    pub fn resolved_groups(&self) -> BTreeSet<String> {
        self.groups
            .iter()
            .map(|group| self.resolve(group))
            .collect()
    }

    fn resolve(&self, template: &str) -> String {
        template.replace("{{AccountID}}", self.principal.account())
    }
}

pub(super) fn node_type(user_name: Option<&str>, groups: &BTreeSet<String>) -> Option<EntryType> {
    let has = |group: &str| groups.contains(group);
    match user_name.filter(|_| has("system:nodes"))? {
        NODE_BY_DNS_NAME if has("eks:kube-proxy-windows") => Some(EntryType::Ec2Windows),
        NODE_BY_DNS_NAME => Some(EntryType::Ec2Linux),
        NODE_BY_SESSION if has("system:node-proxier") => Some(EntryType::FargateLinux),
        NODE_BY_SESSION => Some(EntryType::HybridLinux),
        _ => None,
    }
}

impl AwsAuth {
    /// `remarks` are about the ConfigMap as a whole. Every row counts as in the cluster's partition
    /// until [`AwsAuth::in_partition`] names it.
    pub fn new(mut rows: Vec<Row>, voided: Vec<Voided>, remarks: Vec<String>) -> Self {
        rows.sort_by_key(|row| (row.section, row.index));
        Self {
            effects: judge(&rows, None),
            rows,
            planned_rows: Vec::new(),
            voided,
            remarks,
            partition: None,
        }
    }

    /// Each takes the place of the row that has its position.
    pub fn with_planned_rows(mut self, planned_rows: Vec<PlannedRow>) -> Self {
        let taken: BTreeSet<(Section, usize)> = (planned_rows.iter())
            .map(|row| (row.place.section, row.place.index))
            .collect();
        (self.rows).retain(|row| !taken.contains(&(row.section, row.index)));
        Self {
            effects: judge(&self.rows, self.partition.as_deref()),
            planned_rows,
            ..self
        }
    }

    /// As a cluster in that partition reads it: principals of any other cannot sign in.
    pub fn in_partition(self, partition: &str) -> Self {
        Self {
            effects: judge(&self.rows, Some(partition)),
            partition: Some(partition.to_owned()),
            ..self
        }
    }

    /// A ConfigMap that takes each section from another one.
    pub(crate) fn from_sections(sources: &BTreeMap<Section, &Self>) -> Self {
        let mut rows: Vec<Row> = Vec::new();
        let mut voided: Vec<Voided> = Vec::new();
        let mut planned_rows: Vec<PlannedRow> = Vec::new();
        let mut remarks: BTreeSet<String> = BTreeSet::new();
        for (section, source) in sources {
            remarks.extend(source.remarks.iter().cloned());
            let of_section =
                (source.planned_rows.iter()).filter(|row| row.place.section == *section);
            planned_rows.extend(of_section.cloned());
            rows.extend(
                source
                    .rows
                    .iter()
                    .filter(|row| row.section == *section)
                    .cloned(),
            );
            voided.extend(
                source
                    .voided
                    .iter()
                    .filter(|void| void.section == *section)
                    .cloned(),
            );
        }
        let combined =
            Self::new(rows, voided, Vec::from_iter(remarks)).with_planned_rows(planned_rows);
        match sources.values().find_map(|source| source.partition()) {
            Some(partition) => combined.in_partition(partition),
            None => combined,
        }
    }

    pub fn partition(&self) -> Option<&str> {
        self.partition.as_deref()
    }

    pub fn rows(&self) -> impl Iterator<Item = (&Row, &Effect)> {
        self.rows.iter().zip(&self.effects)
    }

    /// Whether the row has a group that the one at `other` lacks.
    pub fn gives_more(&self, row: &Row, other: Place) -> bool {
        let position = (self.rows).binary_search_by_key(&(other.section, other.index), |own| {
            (own.section, own.index)
        });
        position.is_ok_and(|at| !row.groups.is_subset(&self.rows[at].groups))
    }

    pub fn planned_rows(&self) -> &[PlannedRow] {
        &self.planned_rows
    }

    /// The rows that let someone in. A principal has several only if they are [`Effect::Contested`].
    pub fn working(&self) -> Vec<&Mapping> {
        self.effects.iter().filter_map(Effect::mapping).collect()
    }

    /// The accounts whose every principal may sign in, each once.
    pub fn accounts(&self) -> Vec<&str> {
        self.rows()
            .filter(|(_, effect)| **effect == Effect::AdmitsAccount)
            .map(|(row, _)| &*row.subject)
            .collect()
    }

    pub fn voided(&self) -> &[Voided] {
        &self.voided
    }

    pub fn remarks(&self) -> &[String] {
        &self.remarks
    }
}

impl Effect {
    pub fn mapping(&self) -> Option<&Mapping> {
        match self {
            Self::Maps(mapping) | Self::Contested { mapping, .. } => Some(mapping),
            _ => None,
        }
    }
}

fn judge(rows: &[Row], partition: Option<&str>) -> Vec<Effect> {
    let mut effects: Vec<Effect> = rows
        .iter()
        .map(|row| effect_alone(row, partition))
        .collect();
    let mut rivals = BTreeMap::<PrincipalKey, Vec<(usize, Mapping)>>::new();
    let mut accounts = BTreeMap::<&str, Place>::new();
    for (at, (row, effect)) in rows.iter().zip(&mut effects).enumerate() {
        match effect {
            Effect::Maps(mapping) => rivals
                .entry(mapping.principal.key())
                .or_default()
                .push((at, mapping.clone())),
            Effect::AdmitsAccount => match accounts.get(&*row.subject) {
                Some(&by) => *effect = Effect::Shadowed { by },
                None => _ = accounts.insert(&row.subject, row.place()),
            },
            _ => {}
        }
    }
    for same_caller in rivals.into_values() {
        let winners = winners(rows, &same_caller);
        let Some((&last_at, &last)) = winners.last_key_value() else {
            continue;
        };
        let agrees = |it: &Mapping| (&it.user_name, &it.groups) == (&last.user_name, &last.groups);
        let dissenter = winners
            .iter()
            .find(|(_, it)| !agrees(it))
            .map(|(at, _)| *at);
        for (at, mapping) in &same_caller {
            effects[*at] = match dissenter.filter(|_| winners.contains_key(at)) {
                Some(dissenter) => {
                    let rival = rows[if agrees(mapping) { dissenter } else { last_at }].place();
                    Effect::Contested {
                        mapping: mapping.clone(),
                        rival,
                    }
                }
                None if *at == last_at => continue,
                None => Effect::Shadowed {
                    by: rows[last_at].place(),
                },
            };
        }
    }
    effects
}

/// Of one caller's rows, those that stay in the authenticator's tables and are reached, by position.
/// mapRoles comes first and keeps the last in any case; mapUsers keeps the last of each spelling.
fn winners<'a>(rows: &[Row], same_caller: &'a [(usize, Mapping)]) -> BTreeMap<usize, &'a Mapping> {
    if let Some((at, mapping)) = same_caller
        .iter()
        .rfind(|(at, _)| rows[*at].section == Section::Roles)
    {
        return BTreeMap::from([(*at, mapping)]);
    }
    let by_spelling: BTreeMap<_, _> = same_caller
        .iter()
        .map(|(at, mapping)| (&rows[*at].subject, (*at, mapping)))
        .collect();
    by_spelling.into_values().collect()
}

fn effect_alone(row: &Row, partition: Option<&str>) -> Effect {
    let subject = &row.subject;
    if row.section == Section::Accounts {
        return match is_account_id(subject) {
            true => Effect::AdmitsAccount,
            false => Effect::Inert(format!("{subject:?} is not an account id of 12 digits.")),
        };
    }
    if subject.is_empty() {
        return Effect::Inert(format!("The mapping has no {}.", row.section.arn_key()));
    }
    match (Principal::parse_caller(subject), partition) {
        (Err(invalid), _) => Effect::Inert(format!("The mapping matches nobody: {invalid}")),
        (Ok(principal), _) if principal.is_role() && principal.has_path() => Effect::Inert(
            "aws-auth compares role ARNs without their path, so an ARN with a path never matches."
                .to_owned(),
        ),
        (Ok(principal), Some(ours)) if principal.partition() != ours => Effect::Inert(format!(
            "The principal is in partition {}, and cannot sign in to a cluster in partition {ours}.",
            principal.partition()
        )),
        (Ok(principal), _) => Effect::Maps(Mapping {
            principal,
            user_name: row.user_name.clone(),
            groups: row.groups.clone(),
            line: row.line,
        }),
    }
}
