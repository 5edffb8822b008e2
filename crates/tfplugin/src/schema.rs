//! Each attribute is declared once. Its declaration gives the wire schema, validation, the plan
//! and the reference page.

use std::ops::RangeInclusive;
use std::sync::Arc;

use crate::{Type, Value};

#[derive(Clone, Debug)]
pub struct Schema {
    pub version: i64,
    pub block: Block,
    /// Sets the protocol's `legacy_type_system` flag, which lets the plan differ from the
    /// configuration. Filling in an omitted block needs that.
    pub lenient: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Block {
    pub description: &'static str,
    pub attributes: Vec<Attribute>,
    pub blocks: Vec<Nested>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Presence {
    Required,
    /// Null when left out.
    Optional,
    /// This value when left out.
    Default(Value),
    /// When left out, the remote side chooses and later plans keep its choice.
    OptionalComputed,
    Computed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnChange {
    Update,
    Replace,
    /// The value is used only at creation, so a later change is not planned.
    Ignore,
    /// The value controls the provider itself, and is stored only in state.
    Record,
}

/// Says what is wrong with a string, and how to put it right.
pub type TextCheck = fn(&str) -> Result<(), String>;

#[derive(Clone, Debug)]
pub struct Attribute {
    pub name: &'static str,
    pub ty: Type,
    pub description: &'static str,
    pub presence: Presence,
    pub on_change: OnChange,
    pub sensitive: bool,
    pub choices: &'static [&'static str],
    pub range: Option<RangeInclusive<i32>>,
    pub check: Option<TextCheck>,
}

impl Attribute {
    fn new(name: &'static str, ty: Type, description: &'static str, presence: Presence) -> Self {
        let on_change = OnChange::Update;
        Self {
            name,
            ty,
            description,
            presence,
            on_change,
            sensitive: false,
            choices: &[],
            range: None,
            check: None,
        }
    }

    pub fn required(name: &'static str, ty: Type, description: &'static str) -> Self {
        Self::new(name, ty, description, Presence::Required)
    }

    pub fn optional(name: &'static str, ty: Type, description: &'static str) -> Self {
        Self::new(name, ty, description, Presence::Optional)
    }

    pub fn optional_computed(name: &'static str, ty: Type, description: &'static str) -> Self {
        Self::new(name, ty, description, Presence::OptionalComputed)
    }

    pub fn computed(name: &'static str, ty: Type, description: &'static str) -> Self {
        Self::new(name, ty, description, Presence::Computed)
    }

    pub fn default_to(self, value: impl Into<Value>) -> Self {
        Self {
            presence: Presence::Default(value.into()),
            ..self
        }
    }

    /// Stores an empty collection rather than null, so that the two spellings never differ in a plan.
    pub fn default_empty(self) -> Self {
        let empty = match self.ty {
            Type::Map(_) => Value::Map(Default::default()),
            Type::Set(_) => Value::Set(Vec::new()),
            _ => Value::List(Vec::new()),
        };
        self.default_to(empty)
    }

    pub fn replaces(self) -> Self {
        Self {
            on_change: OnChange::Replace,
            ..self
        }
    }

    pub fn creation_only(self) -> Self {
        Self {
            on_change: OnChange::Ignore,
            ..self
        }
    }

    pub fn state_only(self) -> Self {
        Self {
            on_change: OnChange::Record,
            ..self
        }
    }

    pub fn sensitive(self) -> Self {
        Self {
            sensitive: true,
            ..self
        }
    }

    /// Limits the string, or each string of a list or set.
    pub fn one_of(self, choices: &'static [&'static str]) -> Self {
        Self { choices, ..self }
    }

    /// Limits the number to whole ones in this range.
    pub fn within(self, range: RangeInclusive<i32>) -> Self {
        Self {
            range: Some(range),
            ..self
        }
    }

    /// Checks the string, or each string of a list or set.
    pub fn checked(self, check: TextCheck) -> Self {
        Self {
            check: Some(check),
            ..self
        }
    }

    pub fn is_optional(&self) -> bool {
        !matches!(self.presence, Presence::Required | Presence::Computed)
    }

    pub fn is_computed(&self) -> bool {
        !matches!(self.presence, Presence::Required | Presence::Optional)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Nesting {
    /// Stored as an object, or null.
    Single,
    List,
    Set,
}

/// What it means to leave a block out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Omitted {
    Absent,
    /// The remote side fills it in, and later plans keep what is there.
    Kept,
    /// The same as an empty block.
    Defaults,
}

#[derive(Clone, Debug)]
pub struct Nested {
    pub name: &'static str,
    pub block: Block,
    pub nesting: Nesting,
    pub required: bool,
    pub max_items: Option<i64>,
    pub omitted: Omitted,
    /// Whether adding or removing the block replaces the resource.
    pub replaces: bool,
}

impl Nested {
    /// A block that appears at most once, stored as a list.
    pub fn once(name: &'static str, block: Block) -> Self {
        Self {
            max_items: Some(1),
            ..Self::new(name, Nesting::List, block)
        }
    }

    pub fn new(name: &'static str, nesting: Nesting, block: Block) -> Self {
        Self {
            name,
            block,
            nesting,
            required: false,
            max_items: None,
            omitted: Omitted::Absent,
            replaces: false,
        }
    }

    pub fn required(self) -> Self {
        Self {
            required: true,
            ..self
        }
    }

    pub fn at_most(self, count: i64) -> Self {
        Self {
            max_items: Some(count),
            ..self
        }
    }

    pub fn when_omitted(self, omitted: Omitted) -> Self {
        Self { omitted, ..self }
    }

    pub fn replaces(self) -> Self {
        Self {
            replaces: true,
            ..self
        }
    }
}

impl Block {
    pub fn new(description: &'static str, attributes: impl IntoIterator<Item = Attribute>) -> Self {
        Self {
            description,
            attributes: attributes.into_iter().collect(),
            blocks: Vec::new(),
        }
    }

    pub fn nest(mut self, block: Nested) -> Self {
        self.blocks.push(block);
        self
    }

    pub fn value_type(&self) -> Type {
        let attributes = self
            .attributes
            .iter()
            .map(|attribute| (attribute.name.to_owned(), attribute.ty.clone()));
        let blocks = self.blocks.iter().map(|nested| {
            let object = nested.block.value_type();
            let ty = match nested.nesting {
                Nesting::Single => object,
                Nesting::List => Type::list(object),
                Nesting::Set => Type::set(object),
            };
            (nested.name.to_owned(), ty)
        });
        Type::Object(Arc::new(attributes.chain(blocks).collect()))
    }

    /// The object with every field present: missing attributes null and missing blocks empty.
    pub fn complete(&self, value: &Value) -> Value {
        let attributes = self
            .attributes
            .iter()
            .map(|attribute| (attribute.name, value.get(attribute.name).clone()));
        let blocks = self.blocks.iter().map(|nested| {
            let inner = value.get(nested.name);
            let items = inner
                .as_items()
                .unwrap_or_default()
                .iter()
                .map(|item| nested.block.complete(item));
            let inner = match nested.nesting {
                Nesting::Single => inner.clone(),
                Nesting::List => Value::list(items),
                Nesting::Set => Value::set(items),
            };
            (nested.name, inner)
        });
        Value::map(attributes.chain(blocks))
    }

    /// Copies into `fresh` the attributes of `stored` that the remote side does not report.
    pub fn copy_unreported(&self, stored: &Value, fresh: &mut Value) {
        for attribute in &self.attributes {
            if matches!(attribute.on_change, OnChange::Ignore | OnChange::Record) {
                fresh.put(attribute.name, stored.at(attribute.name));
            }
        }
        for nested in &self.blocks {
            if nested.nesting == Nesting::Single {
                fresh.put(nested.name, stored.at(nested.name));
            } else if nested.max_items == Some(1) {
                let mut inner = fresh.at(nested.name).clone();
                nested
                    .block
                    .copy_unreported(stored.at(nested.name), &mut inner);
                fresh.put(nested.name, inner);
            }
        }
    }
}
