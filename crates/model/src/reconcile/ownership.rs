//! Whose rule or access entry is it? The tags on the object are the only record.
//!
//! These tags are a stored format. Renaming one would disown everything in the field.

use std::hash::Hasher;

use fnv::FnvHasher;

use super::tag_change::{value_of, with_prefix};
use crate::{TagChange, TagPurpose, Tags};

/// Holds the name of the set that owns the object.
pub const SET_TAG: &str = "eksward:set";

/// Holds that set's id, which tells it from another set of the same name.
const ID_TAG: &str = "eksward:set-id";

/// Stands for the id of a set whose first apply has not ended. A failed create saves no state, so
/// an id that it had written would belong to nobody, and the next apply could not carry on.
const UNFINISHED: &str = "unfinished";

/// Followed by the id of a set that declares the object without owning it. The value is its name.
const SHARED_WITH_PREFIX: &str = "eksward:shared-with:";

/// Ends the name on what a destroyed set had to leave. A set's name cannot hold a colon.
const LEFT_SUFFIX: &str = ":left";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum SetId {
    Stored(String),
    /// Version 0.1 wrote no id, in the state or in a tag. Both get one from the set's name.
    FromName(String),
    /// The set is being created.
    #[default]
    New,
    /// The set was imported and has not been applied since.
    Imported,
}

impl SetId {
    pub fn from_name(name: &str) -> Self {
        Self::FromName(id_from_name(name))
    }

    /// The id of a set that moves to another security group or cluster. All sets of version 0.1
    /// with one name have one id, so the old id could be that of a set which is there already. The
    /// new one is not random, so that the next apply carries on if this one fails.
    pub fn moved_to(self, target: &str) -> Self {
        match self.known() {
            Some(id) => Self::Stored(id_from_name(&format!("{id}:{target}"))),
            None => self,
        }
    }

    pub fn known(&self) -> Option<&str> {
        match self {
            Self::Stored(id) | Self::FromName(id) => Some(id),
            Self::New | Self::Imported => None,
        }
    }
}

/// A hash, because an id is part of a tag's key, which a long name would not fit.
fn id_from_name(name: &str) -> String {
    let mut hasher = FnvHasher::default();
    hasher.write(name.as_bytes());
    format!("{:016x}", hasher.finish())
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SetIdentity {
    pub name: String,
    /// The name that the set had before this change.
    pub former_name: Option<String>,
    pub id: SetId,
}

/// What an object's tags say of its owner.
enum Owner<'a> {
    Nobody,
    /// The destroyed set of this name left it in force.
    Destroyed(&'a str),
    Unfinished(&'a str),
    Set {
        name: &'a str,
        id: String,
    },
}

impl<'a> Owner<'a> {
    fn of(tags: &'a Tags) -> Self {
        let Some(name) = value_of(tags, SET_TAG) else {
            return Self::Nobody;
        };
        match (name.strip_suffix(LEFT_SUFFIX), value_of(tags, ID_TAG)) {
            (Some(name), _) => Self::Destroyed(name),
            (None, Some(UNFINISHED)) => Self::Unfinished(name),
            (None, id) => Self::Set {
                name,
                id: id.map_or_else(|| id_from_name(name), str::to_owned),
            },
        }
    }
}

/// The name of the living set that owns the object with these tags.
pub(crate) fn owner(tags: &Tags) -> Option<&str> {
    match Owner::of(tags) {
        Owner::Nobody | Owner::Destroyed(_) => None,
        Owner::Unfinished(name) | Owner::Set { name, .. } => Some(name),
    }
}

pub fn left_tag(set: &str) -> String {
    format!("{set}{LEFT_SUFFIX}")
}

impl SetIdentity {
    /// A set of this name that is still to be created.
    pub fn new(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            ..Self::default()
        }
    }

    /// The tags that mark an object as the set's.
    pub fn tags(&self) -> Tags {
        let id: &str = self.id.known().unwrap_or(UNFINISHED);
        [(SET_TAG, self.name.as_str()), (ID_TAG, id)]
            .map(|(key, value)| (key.to_owned(), value.to_owned()))
            .into()
    }

    /// An object with no id behind it goes by its name alone.
    pub fn owns(&self, tags: &Tags) -> bool {
        match Owner::of(tags) {
            Owner::Nobody => false,
            Owner::Destroyed(name) | Owner::Unfinished(name) => {
                !name.is_empty() && (name == self.name || Some(name) == self.former_name.as_deref())
            }
            Owner::Set { id, .. } => self.id.known() == Some(&id),
        }
    }

    /// Whether the object belongs to another set that has this one's name.
    pub fn is_of_namesake(&self, tags: &Tags) -> bool {
        matches!(Owner::of(tags), Owner::Set { name, .. } if name == self.name) && !self.owns(tags)
    }

    /// Whether a set of this name made the object in a first apply that has not ended.
    pub fn is_unfinished(&self, tags: &Tags) -> bool {
        matches!(Owner::of(tags), Owner::Unfinished(name) if name == self.name)
    }

    /// Whether an existing object that the set declares is the set's to change.
    ///
    /// Only an import takes from a namesake. When a set moves to another state, the copy that stays
    /// behind would otherwise take everything back, and then remove it.
    pub fn manages(&self, tags: &Tags, may_adopt: bool) -> bool {
        if self.is_of_namesake(tags) {
            self.id == SetId::Imported
        } else {
            may_adopt || self.owns(tags)
        }
    }

    /// Makes the object the set's, unless its tags say so already.
    pub fn claim(&self, tags: &Tags) -> Option<TagChange> {
        let is_tagged: bool = match Owner::of(tags) {
            Owner::Nobody | Owner::Destroyed(_) => false,
            Owner::Unfinished(name) => name == self.name && self.id.known().is_none(),
            Owner::Set { name, .. } => name == self.name && self.owns(tags),
        };
        let change: TagChange = self.taking(tags, TagPurpose::Claim);
        (!is_tagged || !change.remove.is_empty()).then_some(change)
    }

    /// Gives the object to this set, from one that no longer wants it.
    pub fn inherit(&self, tags: &Tags) -> TagChange {
        self.taking(tags, TagPurpose::HandOver(self.name.clone()))
    }

    fn taking(&self, tags: &Tags, purpose: TagPurpose) -> TagChange {
        TagChange {
            purpose,
            set: self.tags(),
            remove: Vec::from_iter(self.share_key_on(tags)),
        }
    }

    /// Tells the set that owns the object that this one declares it too. A first apply that was
    /// killed may have shared it under an id that no state has, so any other such tag goes.
    pub fn share(&self, tags: &Tags) -> Option<TagChange> {
        let key: String = self.share_key()?;
        let is_due: bool = owner(tags).is_some() && value_of(tags, &key) != Some(&self.name);
        let under_other_ids = with_prefix(tags, SHARED_WITH_PREFIX)
            .filter(|(_, name)| *name == self.name)
            .map(|(id, _)| format!("{SHARED_WITH_PREFIX}{id}"));
        is_due.then(|| TagChange {
            purpose: TagPurpose::Share,
            set: [(key, self.name.clone())].into(),
            remove: under_other_ids.collect(),
        })
    }

    pub fn unshare(&self, tags: &Tags) -> Option<TagChange> {
        Some(TagChange {
            purpose: TagPurpose::Unshare,
            set: Tags::new(),
            remove: vec![self.share_key_on(tags)?],
        })
    }

    /// Gives an object that this set would remove to another set that declares it, if there is one.
    pub fn hand_over(&self, tags: &Tags) -> Option<TagChange> {
        let (id, name) =
            with_prefix(tags, SHARED_WITH_PREFIX).find(|(id, _)| self.id.known() != Some(id))?;
        let heir = Self {
            id: SetId::Stored(id.to_owned()),
            ..Self::new(name)
        };
        Some(heir.inherit(tags))
    }

    pub fn leave_behind(&self) -> TagChange {
        TagChange {
            purpose: TagPurpose::LeaveBehind,
            set: [(SET_TAG.to_owned(), left_tag(&self.name))].into(),
            remove: Vec::new(),
        }
    }

    /// Whether the change tells another living set something that it must see before it next
    /// removes the object or hands it over.
    pub fn concerns_another_set(&self, change: &TagChange, tags: &Tags) -> bool {
        matches!(
            change.purpose,
            TagPurpose::Claim | TagPurpose::Share | TagPurpose::Unshare
        ) && owner(tags).is_some()
            && !self.owns(tags)
    }

    /// How `drift` words a change of tags that is due. Some are not worth an apply of their own.
    pub(crate) fn drift_in_tags(&self, change: &TagChange, tags: &Tags) -> Option<&'static str> {
        match change.purpose {
            // Two sets that both adopt an object would take it from each other on every run.
            TagPurpose::Claim if self.concerns_another_set(change, tags) => None,
            TagPurpose::Claim => Some("not owned yet"),
            // The first plan after an upgrade from version 0.1 is empty.
            TagPurpose::Share if matches!(self.id, SetId::FromName(_)) => None,
            TagPurpose::Share => {
                Some("owned by another set, and not yet tagged as shared with this set")
            }
            TagPurpose::Unshare => {
                Some("no longer declared, but still tagged as shared with this set")
            }
            TagPurpose::HandOver(_) => {
                Some("no longer declared, and will be handed over to another set")
            }
            TagPurpose::LeaveBehind | TagPurpose::Mark => None,
        }
    }

    fn share_key(&self) -> Option<String> {
        Some(format!("{SHARED_WITH_PREFIX}{}", self.id.known()?))
    }

    fn share_key_on(&self, tags: &Tags) -> Option<String> {
        self.share_key().filter(|key| value_of(tags, key).is_some())
    }
}

#[cfg(test)]
mod tests;
