//! Checks a configuration against the limits that its schema declares.

use spelling::likely_spelling;

use crate::{Attribute, Block, Diagnostic, Diagnostics, Nesting, Path, Type, Value};

impl Block {
    pub fn validate(&self, config: &Value, diagnostics: &mut Diagnostics) {
        self.validate_at(config, &Path::default(), diagnostics);
    }

    fn validate_at(&self, config: &Value, path: &Path, diagnostics: &mut Diagnostics) {
        for attribute in &self.attributes {
            let value = config.get(attribute.name);
            let problems: Vec<String> = match value.as_items() {
                _ if attribute.ty == Type::Dynamic => continue,
                Some(items) if items.iter().any(Value::is_null) => {
                    vec!["The collection contains a null. Remove that element.".into()]
                }
                Some(items) => items
                    .iter()
                    .filter_map(|item| attribute.problem_with(item))
                    .collect(),
                None => attribute.problem_with(value).into_iter().collect(),
            };
            let path = path.attribute(attribute.name);
            diagnostics.extend(
                problems
                    .into_iter()
                    .map(|problem| Diagnostic::invalid(path.clone(), problem)),
            );
        }
        for nested in &self.blocks {
            let (value, path) = (config.get(nested.name), path.attribute(nested.name));
            if nested.nesting == Nesting::Single {
                nested.block.validate_at(value, &path, diagnostics);
            }
            for (index, item) in value.as_items().unwrap_or_default().iter().enumerate() {
                let path = if nested.nesting == Nesting::List {
                    path.index(index)
                } else {
                    path.clone()
                };
                nested.block.validate_at(item, &path, diagnostics);
            }
        }
    }
}

impl Attribute {
    fn problem_with(&self, value: &Value) -> Option<String> {
        if let (Value::Number(_), Some(range)) = (value, &self.range) {
            let wanted = match *range.end() {
                i32::MAX => format!("of at least {}", range.start()),
                end => format!("from {} to {end}", range.start()),
            };
            let fits = value.as_i32().is_some_and(|number| range.contains(&number));
            return (!fits)
                .then(|| format!("{value} is out of range. Use a whole number {wanted}."));
        }
        let text = value.as_str()?;
        if !self.choices.is_empty() && !self.choices.contains(&text) {
            let hint =
                likely_spelling(text, self.choices).map(|name| format!(" Did you mean {name:?}?"));
            let choices = self.choices.join(", ");
            return Some(format!(
                "{value} is not allowed.{} Use one of: {choices}.",
                hint.unwrap_or_default()
            ));
        }
        self.check?(text).err()
    }
}
