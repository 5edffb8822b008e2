//! One module's declarations, by name.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::rc::Rc;

use hcl_edit::Span;
use hcl_edit::expr::Expression;
use hcl_edit::structure::{Block, Body};
use model::SourceSpan;

use super::file::File;
use super::ignore_comments::{self, Comment};
use super::json_syntax;
use super::overrides::{self, is_override_file};
use super::templates::trim_literals;
use crate::address;
use crate::limits::{MAX_SOURCE_BYTES, MAX_SOURCE_ITEMS};

/// The names and contents of a module's files.
pub type Files = Vec<(String, Vec<u8>)>;

#[derive(Default)]
pub struct Module {
    /// The names of the calls that lead to it, joined by dots. Empty for the root module.
    pub key: String,
    /// Relative to the root module's folder.
    pub folder: String,
    pub reached: Reached,
    pub files: Vec<Rc<File>>,
    pub ignore_comments: Vec<Comment>,
    pub variables: BTreeMap<String, Declared<Body>>,
    pub locals: BTreeMap<String, Declared<Expression>>,
    /// By a name such as `aws_vpc.main` or `data.aws_vpc.main`.
    pub resources: BTreeMap<String, Declared<Body>>,
    pub calls: BTreeMap<String, Declared<Body>>,
    pub outputs: BTreeMap<String, Declared<Body>>,
}

/// How the calls from the root module reach a module.
#[derive(Default)]
pub struct Reached {
    /// See [`SourceSpan::called_at`].
    pub called_at: Option<SourceSpan>,
    /// Whether `init` downloads it, or a module on the way to it.
    pub is_downloaded: bool,
}

pub struct Declared<T> {
    pub item: T,
    pub file: Rc<File>,
    /// The bytes of a block's type and labels, or of a local's name.
    pub header: Range<usize>,
}

impl<T> Declared<T> {
    pub fn location(&self) -> SourceSpan {
        self.file.span(self.header.clone())
    }
}

impl Module {
    /// The error says why the module cannot be evaluated, as a clause.
    pub fn parse(
        key: &str,
        folder: &str,
        reached: Reached,
        mut files: Files,
    ) -> Result<Self, String> {
        if files.is_empty() {
            return Err("its folder holds no .tf or .tofu file".into());
        }
        if files.iter().map(|(_, bytes)| bytes.len()).sum::<usize>() > MAX_SOURCE_BYTES {
            return Err(format!(
                "it is larger than the limit of {} MiB for a module",
                MAX_SOURCE_BYTES >> 20
            ));
        }
        let all_bytes = files.iter().flat_map(|(_, bytes)| bytes);
        if all_bytes
            .filter(|byte| matches!(byte, b',' | b'\n'))
            .count()
            > MAX_SOURCE_ITEMS
        {
            return Err(format!(
                "it has more than the limit of {MAX_SOURCE_ITEMS} lines and list items for a module"
            ));
        }
        let shadowed: BTreeSet<String> = (files.iter())
            .filter_map(|(name, _)| name_for_terraform(name))
            .collect();
        files.retain(|(name, _)| !shadowed.contains(name));
        files.sort_by_cached_key(|(name, _)| (is_override_file(name), name.clone()));
        let mut module = Self {
            key: key.into(),
            folder: folder.into(),
            reached,
            ..Self::default()
        };
        for (name, bytes) in &files {
            let path = if folder.is_empty() {
                name.clone()
            } else {
                format!("{folder}/{name}")
            };
            module.add_file(
                path,
                &encoding_rs::UTF_8.decode(bytes).0,
                is_override_file(name),
            )?;
        }
        Ok(module)
    }

    pub fn child_key(&self, call: &str) -> String {
        if self.key.is_empty() {
            call.into()
        } else {
            format!("{}.{call}", self.key)
        }
    }

    /// The path by which it calls a module. None for one that `init` downloads.
    pub fn local_source(&self, call: &str) -> Option<&str> {
        let source: &str = self
            .calls
            .get(call)?
            .item
            .get_attribute("source")?
            .value
            .as_str()?;
        (source.starts_with("./") || source.starts_with("../")).then_some(source)
    }

    fn add_file(&mut self, path: String, text: &str, is_override: bool) -> Result<(), String> {
        let file = Rc::new(File::new(
            path.clone(),
            text,
            self.reached.called_at.clone(),
        ));
        self.files.push(file.clone());
        if path.ends_with(".json") {
            let blocks = json_syntax::parse(text).map_err(|cause| format!("{path}: {cause}"))?;
            for (block, header) in blocks {
                let pinned = Rc::new(File::pinned_at(file.span(header)));
                self.add_block(block, &pinned, is_override);
            }
            return Ok(());
        }
        let mut body: Body = parse_body(text).map_err(|error| {
            format!(
                "{path}, line {}: {}",
                error.location().line(),
                error.message()
            )
        })?;
        (self.ignore_comments).extend(ignore_comments::find(text, &body, &file));
        trim_literals(&mut body, text);
        body.into_blocks()
            .for_each(|block| self.add_block(block, &file, is_override));
        Ok(())
    }

    fn add_block(&mut self, block: Block, file: &Rc<File>, is_override: bool) {
        let keyword: Range<usize> = block.ident.span().unwrap_or_default();
        let last_label: Option<Range<usize>> = block.labels.last().and_then(Span::span);
        let header: Range<usize> = keyword.start..last_label.map_or(keyword.end, |label| label.end);
        let labels: Vec<&str> = block.labels.iter().map(|label| label.as_str()).collect();
        let (table, name) = match (block.ident.as_str(), &labels[..]) {
            ("variable", [name]) => (&mut self.variables, name.to_string()),
            ("module", [name]) => (&mut self.calls, name.to_string()),
            ("output", [name]) => (&mut self.outputs, name.to_string()),
            (mode @ ("resource" | "data"), [type_name, name]) => (
                &mut self.resources,
                address::block_name(mode == "data", type_name, name),
            ),
            ("locals", []) => {
                for local in block.body.into_attributes() {
                    let header = local.key.span().unwrap_or(header.clone());
                    let declared = Declared {
                        item: local.value,
                        file: file.clone(),
                        header,
                    };
                    self.locals.insert(local.key.as_str().into(), declared);
                }
                return;
            }
            _ => return,
        };
        if let Some(original) = table.get_mut(&name).filter(|_| is_override) {
            overrides::merge(&mut original.item, block.body);
            original.file = Rc::new(File::pinned_at(original.location()));
            return;
        }
        table.insert(
            name,
            Declared {
                item: block.body,
                file: file.clone(),
                header,
            },
        );
    }
}

/// OpenTofu reads `main.tofu` in place of `main.tf`, and `main.tofu.json` in place of `main.tf.json`.
fn name_for_terraform(name: &str) -> Option<String> {
    match name.strip_suffix(".tofu.json") {
        Some(stem) => Some(format!("{stem}.tf.json")),
        None => Some(format!("{}.tf", name.strip_suffix(".tofu")?)),
    }
}

/// hcl-edit wrongly refuses a line break inside an expression of `{ for ... }`. When it stops at one, this
/// replaces the break with a space and tries again. The offsets stay those of the original text.
fn parse_body(text: &str) -> Result<Body, hcl_edit::parser::Error> {
    const MAX_JOINS: usize = 32;
    let first_error = match hcl_edit::parser::parse_body(text) {
        Ok(body) => return Ok(body),
        Err(error) => error,
    };
    let (mut text, mut offset) = (text.to_owned(), first_error.location().offset());
    for _ in 0..MAX_JOINS {
        let Some((before, after)) = text.split_at_checked(offset) else {
            break;
        };
        let blank = before.trim_end().len()..text.len() - after.trim_start().len();
        let line = before.trim_end().rsplit('\n').next().unwrap_or_default();
        // A comment would swallow the line joined to it.
        if !text[blank.clone()].contains('\n') || line.contains('#') || line.contains("//") {
            break;
        }
        text.replace_range(blank.clone(), &" ".repeat(blank.len()));
        match hcl_edit::parser::parse_body(&text) {
            Ok(body) => return Ok(body),
            Err(error) => offset = error.location().offset(),
        }
    }
    Err(first_error)
}
