//! Writes the reference pages from the schema (`cargo xtask docs`), or checks that they are current.
//!
//! A page is the schema's description, the prose in `docs/templates/NAME.md`, and the schema's tables.

#![allow(clippy::unwrap_used)]

use std::collections::BTreeSet;
use std::path::Path;

use eksward_provider::Eksward;
use tfplugin::{
    Attribute, Block, Function, Nested, Nesting, Omitted, OnChange, Presence, Provider,
};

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
        OnChange::Replace => " Changing it replaces the resource.",
        OnChange::Ignore => " Used only at creation; a later change is ignored.",
        OnChange::Update | OnChange::Record => "",
    };
    format!("| `{}` | `{}` | {notes} |\n", attribute.name, attribute.ty)
}

fn block_notes(nested: &Nested) -> String {
    let notes = [
        (nested.required, " **Required.**"),
        (
            nested.nesting != Nesting::Single && nested.max_items != Some(1),
            " May be repeated.",
        ),
        (
            nested.omitted == Omitted::Kept,
            " If you leave this block out, the settings in EKS stay as they are.",
        ),
        (
            nested.replaces,
            " Adding or removing it replaces the resource.",
        ),
    ];
    notes
        .into_iter()
        .filter(|(applies, _)| *applies)
        .map(|(_, note)| note)
        .collect()
}

fn tables(block: &Block, path: &str) -> String {
    let table = |title: &str, computed: bool| {
        let attributes = block
            .attributes
            .iter()
            .filter(|attribute| (attribute.presence == Presence::Computed) == computed);
        let rows: String = attributes.map(attribute_row).collect();
        if rows.is_empty() {
            rows
        } else {
            format!("\n| {title} | Type | Meaning |\n|---|---|---|\n{rows}")
        }
    };
    let mut text = table("Argument", false) + &table("Read-only", true);
    for nested in &block.blocks {
        let path = format!("{path}{}", nested.name);
        text += &format!(
            "\n### `{path}` block\n\n{}{}\n",
            nested.block.description,
            block_notes(nested)
        );
        text += &tables(&nested.block, &format!("{path}."));
    }
    text
}

/// What a page takes from the schema: the text before the template's, and the text after.
struct Page {
    file: String,
    title: String,
    description: &'static str,
    reference: String,
}

fn block_page(file: String, title: String, block: &Block) -> Page {
    Page {
        file,
        title,
        description: block.description,
        reference: format!("## Schema\n{}", tables(block, "")),
    }
}

fn function_page(name: &str, function: &Function) -> Page {
    let names: Vec<&str> = function
        .parameters
        .iter()
        .map(|parameter| parameter.name)
        .collect();
    let rows = function.parameters.iter().map(|parameter| {
        format!(
            "| `{}` | `{}` | {} |\n",
            parameter.name, parameter.ty, parameter.description
        )
    });
    let reference = format!(
        "## Signature\n\n`provider::eksward::{name}({})` returns `{}`.\n\n| Argument | Type | Meaning |\n|---|---|---|\n{}",
        names.join(", "),
        function.returns,
        rows.collect::<String>()
    );
    let (file, title) = (format!("functions/{name}.md"), format!("{name} (function)"));
    Page {
        file,
        title,
        description: function.description,
        reference,
    }
}

fn render(
    docs: &Path,
    Page {
        file,
        title,
        description,
        reference,
    }: &Page,
) -> String {
    let template =
        std::fs::read_to_string(docs.join("templates").join(file.replace('/', "-"))).unwrap();
    format!(
        "---\n# Written by `cargo xtask docs` from the schema and docs/templates. Edit those.\npage_title: \"{title}\"\n---\n\n# {title}\n\n{description}\n\n{template}\n{reference}"
    )
}

#[test]
fn the_reference_pages_are_current() {
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs");
    let provider = Eksward::default();
    let schema = provider.schema();
    let page = |folder: &str, kind: &str, name: &str, block| {
        block_page(
            format!("{folder}/{}.md", name.trim_start_matches("eksward_")),
            format!("{name} ({kind})"),
            block,
        )
    };
    let mut pages = vec![block_page(
        "index.md".to_owned(),
        "eksward provider".to_owned(),
        &schema.config,
    )];
    pages.extend(
        schema
            .resources
            .iter()
            .map(|(name, resource)| page("resources", "resource", name, &resource.block)),
    );
    pages.extend(
        schema
            .data_sources
            .iter()
            .map(|(name, block)| page("data-sources", "data source", name, block)),
    );
    pages.extend(
        schema
            .ephemerals
            .iter()
            .map(|(name, block)| page("ephemeral-resources", "ephemeral resource", name, block)),
    );
    pages.extend(
        schema
            .functions
            .iter()
            .map(|(name, function)| function_page(name, function)),
    );
    for page @ Page { file, .. } in &pages {
        let (path, expected) = (docs.join(file), render(&docs, page));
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
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    assert_eq!(
        templates,
        pages
            .iter()
            .map(|page| page.file.replace('/', "-"))
            .collect(),
        "a template has no page"
    );
}
