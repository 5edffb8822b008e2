//! Remedies that change an argument of a resource, or the input of a module that sets it.

use terraform::hcl::{Body, Expression};
use terraform::{Argument, Site, Sources, Written};

use super::{around, paste};
use crate::finding::fix::{Paste, Setting};

pub fn set(sources: &Sources, resource: &str, settings: &[Setting]) -> Option<Paste> {
    let argument =
        |setting: &Setting| sources.argument(resource, &Vec::from_iter(setting.path.split('.')));
    let arguments: Vec<Argument> = settings.iter().map(argument).collect::<Option<_>>()?;
    let place: String = around(arguments.first()?);
    let changes_other_calls: bool =
        !place.starts_with("module.") && sources.site(resource).is_shared();
    if changes_other_calls || arguments.iter().any(|other| around(other) != place) {
        return None;
    }
    let code: Body = (arguments.iter().zip(settings))
        .fold(Body::new(), |body, (argument, setting)| {
            body.attribute(&argument.name, setting.value.clone())
        });
    Some(paste(format!("Set this in {place}."), &code))
}

pub fn add_tag(sources: &Sources, resource: &str, key: &str, value: &str) -> Option<Paste> {
    // The key names one cluster, so it cannot go into a module that serves several.
    let site: Site<'_> = sources.site(resource);
    site.own_block(resource).filter(|_| !site.is_shared())?;
    let tags: Argument = sources.argument(resource, &["tags"])?;
    // A module may give its input of tags to every resource, which would tag too many.
    if tags.block.starts_with("module.") {
        return None;
    }
    let (instruction, code) = add_to_object(&tags, Body::new().attribute(key, value))?;
    Some(paste(instruction, &code))
}

/// The instruction and the code that add these entries to an argument that takes a map.
pub fn add_to_object(argument: &Argument, entries: Body) -> Option<(String, Body)> {
    match argument.written {
        Written::Absent => Some((
            format!("Add this to {}.", around(argument)),
            Body::new().attribute(&argument.name, Expression::object(entries)),
        )),
        Written::Object(_) => Some((
            format!("Add this to the {} of {}.", argument.name, around(argument)),
            entries,
        )),
        Written::List | Written::Other | Written::Blocks | Written::Unread => None,
    }
}

/// Whether [`add_to_object`] can add to it.
pub fn takes_keys(argument: &Argument) -> bool {
    matches!(argument.written, Written::Absent | Written::Object(_))
}

pub fn has_key(argument: &Argument, key: &str) -> bool {
    matches!(&argument.written, Written::Object(keys) if keys.iter().any(|own| own == key))
}
