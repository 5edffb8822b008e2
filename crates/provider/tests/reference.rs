//! Writes the reference pages from the schema (`cargo xtask docs`), or checks that they are current.
//!
//! A page is the schema's description, the prose in `docs/templates/NAME.md`, and the schema's tables.

#![allow(clippy::unwrap_used)]

use std::collections::BTreeSet;
use std::path::Path;

use eksward_provider::Eksward;
use tfplugin::{Attribute, Block, Nested, Nesting, Omitted, OnChange, Presence, Provider};

fn attribute_row(attribute: &Attribute) -> String {
    let mut notes = attribute.description.to_owned();
    if !attribute.choices.is_empty() {
        notes += &format!(" Values: `{}`.", attribute.choices.join("`, `"));
    }
    match &attribute.presence {
        Presence::Required => notes.insert_str(0, "**Required.** "),
        Presence::Default(value) if value.is_given() => notes += &format!(" Default `{value}`."),
        _ => {}
    }
    notes += match attribute.on_change {
        OnChange::Replace => " A change replaces it.",
        OnChange::Ignore => " Used only at creation; a later change is ignored.",
        OnChange::Update | OnChange::Record => "",
    };
    format!("| `{}` | `{}` | {notes} |\n", attribute.name, attribute.ty)
}

fn block_notes(nested: &Nested) -> String {
    let notes = [
        (nested.required, " **Required.**"),
        (nested.nesting != Nesting::Single && nested.max_items != Some(1), " May be repeated."),
        (nested.omitted == Omitted::Kept, " Left out, it keeps what EKS has."),
        (nested.replaces, " Adding or removing it replaces the resource."),
    ];
    notes.into_iter().filter(|(applies, _)| *applies).map(|(_, note)| note).collect()
}

fn tables(block: &Block, path: &str) -> String {
    let table = |title: &str, computed: bool| {
        let attributes = block.attributes.iter().filter(|it| (it.presence == Presence::Computed) == computed);
        let rows: String = attributes.map(attribute_row).collect();
        if rows.is_empty() { rows } else { format!("\n| {title} | Type | Meaning |\n|---|---|---|\n{rows}") }
    };
    let mut text = table("Argument", false) + &table("Read-only", true);
    for nested in &block.blocks {
        let path = format!("{path}{}", nested.name);
        text += &format!("\n### `{path}` block\n\n{}{}\n", nested.block.description, block_notes(nested));
        text += &tables(&nested.block, &format!("{path}."));
    }
    text
}

fn page(docs: &Path, file: &str, title: &str, block: &Block) -> String {
    let template = std::fs::read_to_string(docs.join("templates").join(file.replace('/', "-"))).unwrap();
    format!(
        "---\n# Written by `cargo xtask docs` from the schema and docs/templates. Edit those.\npage_title: \"{title}\"\n---\n\n# {title}\n\n{}\n\n{template}\n## Schema\n{}",
        block.description,
        tables(block, "")
    )
}

#[test]
fn the_reference_pages_are_current() {
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs");
    let provider = Eksward::default();
    let mut pages = vec![("index.md".to_owned(), "eksward provider".to_owned(), &provider.schema().config)];
    for (name, schema) in &provider.schema().resources {
        pages.push((
            format!("resources/{}.md", name.trim_start_matches("eksward_")),
            format!("{name} (resource)"),
            &schema.block,
        ));
    }
    for (name, block) in &provider.schema().data_sources {
        pages.push((
            format!("data-sources/{}.md", name.trim_start_matches("eksward_")),
            format!("{name} (data source)"),
            block,
        ));
    }
    for (file, title, block) in &pages {
        let (path, expected) = (docs.join(file), page(&docs, file, title, block));
        if std::env::var_os("EKSWARD_WRITE_DOCS").is_some() {
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(&path, &expected).unwrap();
        }
        assert!(
            std::fs::read_to_string(path).is_ok_and(|text| text == expected),
            "docs/{file} is stale; run `cargo xtask docs`"
        );
    }
    let templates: BTreeSet<String> = std::fs::read_dir(docs.join("templates"))
        .unwrap()
        .map(|it| it.unwrap().file_name().into_string().unwrap())
        .collect();
    assert_eq!(templates, pages.iter().map(|(file, ..)| file.replace('/', "-")).collect(), "a template has no page");
}
