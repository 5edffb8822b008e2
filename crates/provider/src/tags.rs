//! `tags` is what the user wrote, and `tags_all` is that with the provider's defaults.

use model::Tags;
use tfplugin::{Attribute, Diagnostic, Diagnostics, Type, Value};

use crate::attributes::map_as_stored;

const RESERVED_PREFIX: &str = "aws:";

pub fn attributes() -> [Attribute; 2] {
    [
        Attribute::optional("tags", Type::map(Type::String), "The resource's tags.")
            .default_empty(),
        Attribute::computed(
            "tags_all",
            Type::map(Type::String),
            "The resource's tags, including the provider's `default_tags`.",
        ),
    ]
}

pub fn validate(config: &Value, path: &str, diagnostics: &mut Diagnostics) {
    for (key, value) in config.at(path).as_entries().into_iter().flatten() {
        let problem = if key.to_lowercase().starts_with(RESERVED_PREFIX) {
            format!("AWS reserves keys that start with \"aws:\". Rename {key:?}.")
        } else if !(1..=128).contains(&key.chars().count()) {
            format!("The key {key:?} must be 1 to 128 characters long.")
        } else if value
            .as_str()
            .is_some_and(|value| value.chars().count() > 256)
        {
            format!("The value of {key:?} is too long. Shorten it to 256 characters.")
        } else {
            continue;
        };
        diagnostics.push(Diagnostic::invalid(path, problem));
    }
}

/// The entries to set and the keys to remove, for tags or labels.
pub fn changes(before: &Value, after: &Value) -> (Tags, Vec<String>) {
    let [before, mut after]: [Tags; 2] =
        [before, after].map(|map| map.to_string_map().unwrap_or_default());
    let remove = before
        .keys()
        .filter(|key| !after.contains_key(*key))
        .cloned()
        .collect();
    after.retain(|key, value| before.get(key) != Some(value));
    (after, remove)
}

pub struct TagPolicy {
    defaults: Value,
    ignored_keys: Vec<String>,
    ignored_prefixes: Vec<String>,
}

impl TagPolicy {
    pub fn new(config: &Value) -> Self {
        Self {
            defaults: config.at("default_tags.tags").clone(),
            ignored_keys: config
                .at("ignore_tags.keys")
                .to_strings()
                .unwrap_or_default(),
            ignored_prefixes: config
                .at("ignore_tags.key_prefixes")
                .to_strings()
                .unwrap_or_default(),
        }
    }

    pub fn defaults(&self) -> Tags {
        self.defaults.to_string_map().unwrap_or_default()
    }

    fn ignores(&self, key: &str) -> bool {
        key.starts_with(RESERVED_PREFIX)
            || self.ignored_keys.iter().any(|ignored| ignored == key)
            || self
                .ignored_prefixes
                .iter()
                .any(|prefix| key.starts_with(prefix))
    }

    /// Plans `tags_all`. A resource type without `tags` is left alone.
    pub fn plan(&self, planned: &mut Value) {
        let own = planned.get("tags");
        if own.is_null() {
            return;
        }
        let mut all = self.defaults();
        all.extend(own.to_string_map::<Tags>().unwrap_or_default());
        all.retain(|key, _| !self.ignores(key));
        let is_known = own.is_wholly_known() && self.defaults.is_wholly_known();
        planned.put(
            "tags_all",
            if is_known {
                Value::map(all)
            } else {
                Value::Unknown
            },
        );
    }

    /// Removes the ignored tags from the `tags` of a data source.
    pub fn hide_ignored(&self, live: &mut Value) {
        if let Some(tags) = live.get("tags").to_string_map::<Tags>() {
            live.put(
                "tags",
                Value::map(tags.into_iter().filter(|(key, _)| !self.ignores(key))),
            );
        }
    }

    /// Splits the tags that AWS reports, which arrive in `tags_all`, into `tags` and `tags_all`.
    pub fn split(&self, stored: &Value, live: &mut Value) {
        let Some(mut all) = live.get("tags_all").to_string_map::<Tags>() else {
            return;
        };
        all.retain(|key, _| !self.ignores(key));
        let written: Tags = stored.get("tags").to_string_map().unwrap_or_default();
        let (defaults, inherited) = (self.defaults(), stored.get("tags_all"));
        // A tag from a default that has since changed must not appear in `tags` either.
        let is_default = |key: &String, value: &String| {
            defaults.get(key) == Some(value) || inherited.get(key).as_str() == Some(value)
        };
        let mut own = all.clone();
        own.retain(|key, value| written.contains_key(key) || !is_default(key, value));
        own.extend(written.into_iter().filter(|(key, _)| self.ignores(key)));
        live.put("tags", map_as_stored(stored.get("tags"), own));
        live.put("tags_all", Value::map(all));
    }
}
