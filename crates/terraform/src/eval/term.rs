//! Values during evaluation. Unlike [`Value`], a term tells sets from lists, can stand for a whole
//! resource or module, and remembers where an object was written.

use std::cell::{Cell, OnceCell};
use std::collections::BTreeMap;
use std::ops::Deref;
use std::rc::Rc;
use std::sync::Arc;

use model::SourceSpan;

use super::history::{History, Owner};
use super::partial_object::PartialObject;
use super::scope::Scope;
use crate::limits::{MAX_NESTING, MAX_VALUE_SIZE};
use crate::text::Partial;
use crate::value::{Secret, Symbol, Value};

#[derive(Clone)]
pub enum Term {
    Null,
    Bool(bool),
    Number(f64),
    String(Arc<str>),
    List(Rc<Items>),
    /// A set, or a list in an unknown order. See [`Term::is_unordered`].
    Set(Rc<Items>),
    /// A list with these elements and perhaps others, which are unknown for the reason given.
    PartialList(Rc<Items>, Arc<str>),
    Object(Rc<Object>),
    /// An object of which some keys are unknown.
    PartialObject(Rc<PartialObject>, Extent),
    /// A whole resource instance, by the index of its record. Its attributes are evaluated on demand.
    Instance(usize),
    /// A whole module instance. Its outputs are evaluated on demand.
    Module(Rc<Scope>),
    Sensitive(Secret),
    Symbol(Arc<Symbol>),
    /// A string with unknown parts.
    Partial(Arc<Partial>),
    Unknown(Arc<str>),
}

/// An error that Terraform or OpenTofu would raise too, and that `try` and `can` catch.
/// What only eksward cannot evaluate is `Term::Unknown` instead.
pub struct EvalError(pub &'static str);

pub type EvalResult = Result<Term, EvalError>;

pub const WRONG_TYPE: EvalError = EvalError("a value has the wrong type");
pub const NO_SUCH_ELEMENT: EvalError = EvalError("an attribute or element does not exist");

pub const UNKNOWN_ORDER: &str = "the value depends on the order of a set, which is not known";

pub type Fields = BTreeMap<String, Term>;

pub struct Items {
    items: Vec<Term>,
    extent: Extent,
    /// The order of a set is known only if all its elements are known strings, numbers or booleans.
    are_known_scalars: bool,
    /// See [`Term::list_in_unknown_order`].
    is_reordered_list: Cell<bool>,
    /// For a partial list, how many of the elements are certainly its first.
    placed: Cell<usize>,
    /// See [`Term::planned_attribute`].
    planned_attribute: OnceCell<String>,
}

pub struct Object {
    pub fields: Fields,
    /// Where it was written. The result of `merge` has several.
    pub origins: Vec<Rc<Origin>>,
    extent: Extent,
}

/// Where an object was written. It serves to find the keys that nothing reads.
pub struct Origin {
    pub scope: Rc<Scope>,
    pub owner: Option<Owner>,
    /// The keys that were given a value other than null.
    pub keys: BTreeMap<String, SourceSpan>,
    /// The objects whose keys were read to build this one.
    pub built_from: Vec<Term>,
    pub history: History,
    /// Whether something has iterated over all of its keys.
    pub is_taken_whole: Cell<bool>,
}

/// The size and depth of a term. A shared part counts each time that it occurs, so the size bounds
/// the cost of visiting every part.
#[derive(Clone, Copy)]
pub struct Extent {
    size: usize,
    depth: usize,
    has_number_or_bool: bool,
}

impl Extent {
    fn of_size(size: usize) -> Self {
        Self {
            size,
            depth: 0,
            has_number_or_bool: false,
        }
    }

    fn of_collection<'a>(parts: impl Iterator<Item = &'a Term>) -> Result<Self, Term> {
        let extent = parts.map(Term::extent).fold(
            Self {
                depth: 1,
                ..Self::of_size(1)
            },
            |sum, part| Self {
                size: sum.size.saturating_add(part.size),
                depth: sum.depth.max(part.depth + 1),
                has_number_or_bool: sum.has_number_or_bool || part.has_number_or_bool,
            },
        );
        if extent.size > MAX_VALUE_SIZE || extent.depth > MAX_NESTING {
            Err(Term::too_large())
        } else {
            Ok(extent)
        }
    }
}

impl Items {
    pub fn are_known_scalars(&self) -> bool {
        self.are_known_scalars
    }
}

impl Deref for Items {
    type Target = [Term];

    fn deref(&self) -> &[Term] {
        &self.items
    }
}

impl Term {
    pub fn unknown(reason: impl AsRef<str>) -> Self {
        Self::Unknown(reason.as_ref().into())
    }

    /// Keeps the content only of a string or symbol, which may be the name or id of a resource.
    pub fn to_sensitive(&self) -> Self {
        Self::Sensitive(match self {
            Self::String(_) | Self::Symbol(_) | Self::Sensitive(_) => Secret::new(&self.to_value()),
            _ => Secret::without_content(),
        })
    }

    pub fn exact_number(number: f64) -> Self {
        Self::constant(&Value::exact_number(number))
    }

    pub fn too_large() -> Self {
        Self::unknown(format!(
            "a value exceeds the limit of {MAX_VALUE_SIZE} parts or {MAX_NESTING} levels"
        ))
    }

    pub fn string(text: impl AsRef<str>) -> Self {
        if text.as_ref().len() > MAX_VALUE_SIZE {
            Self::too_large()
        } else {
            Self::String(text.as_ref().into())
        }
    }

    pub fn sequence(
        items: impl IntoIterator<Item = Self>,
        kind: impl FnOnce(Rc<Items>) -> Self,
    ) -> Self {
        let items = Vec::from_iter(items);
        let are_known_scalars = items
            .iter()
            .all(|item| matches!(item, Self::Bool(_) | Self::Number(_) | Self::String(_)));
        match Extent::of_collection(items.iter()) {
            Ok(extent) => kind(Rc::new(Items {
                items,
                extent,
                are_known_scalars,
                is_reordered_list: false.into(),
                placed: 0.into(),
                planned_attribute: OnceCell::new(),
            })),
            Err(limit) => limit,
        }
    }

    /// A kind for [`Self::sequence`]: a list whose elements are known to be these, in some order.
    pub fn list_in_unknown_order(items: Rc<Items>) -> Self {
        items.is_reordered_list.set(true);
        if items.len() > 1 {
            Self::Set(items)
        } else {
            Self::List(items)
        }
    }

    pub fn list(items: impl IntoIterator<Item = Self>) -> Self {
        Self::sequence(items, Self::List)
    }

    /// The first `placed` of `items` are certainly the first of the list.
    pub fn partial_list(items: Vec<Self>, placed: usize, reason: Arc<str>) -> Self {
        Self::sequence(items, |items| {
            items.placed.set(placed.min(items.len()));
            Self::PartialList(items, reason)
        })
    }

    /// A list or set like this one, with one new element for each of its known ones.
    pub fn with_items(&self, items: Vec<Self>) -> Self {
        match self {
            Self::PartialList(old, reason) => {
                Self::partial_list(items, old.placed.get(), reason.clone())
            }
            Self::Set(old) if !old.is_reordered_list.get() => super::gathered::to_set(items),
            _ if self.is_unordered() => Self::sequence(items, Self::list_in_unknown_order),
            _ => Self::list(items),
        }
    }

    pub fn partial_object(object: PartialObject) -> Self {
        let keys = object
            .with_unknown_keys
            .iter()
            .map(|(key, _)| Self::constant(key));
        let keys: Vec<Self> = keys.collect();
        match Extent::of_collection(object.values().chain(&keys)) {
            Ok(extent) => Self::PartialObject(Rc::new(object), extent),
            Err(limit) => limit,
        }
    }

    pub fn object(
        fields: impl IntoIterator<Item = (String, Self)>,
        origins: Vec<Rc<Origin>>,
    ) -> Self {
        let fields = Fields::from_iter(fields);
        Extent::of_collection(fields.values()).map_or_else(
            |limit| limit,
            |extent| {
                Self::Object(Rc::new(Object {
                    fields,
                    origins,
                    extent,
                }))
            },
        )
    }

    fn extent(&self) -> Extent {
        match self {
            Self::List(items) | Self::Set(items) | Self::PartialList(items, _) => items.extent,
            Self::Object(object) => object.extent,
            Self::PartialObject(_, extent) => *extent,
            Self::String(text) => Extent::of_size(1 + text.len() / 64),
            Self::Partial(partial) => Extent::of_size(partial.size()),
            _ => Extent {
                has_number_or_bool: matches!(self, Self::Number(_) | Self::Bool(_)),
                ..Extent::of_size(1)
            },
        }
    }

    /// At any depth. Only such a term can change when it is converted to the type of another.
    pub fn has_number_or_bool(&self) -> bool {
        self.extent().has_number_or_bool
    }

    pub fn size(&self) -> usize {
        self.extent().size
    }

    /// If this term cannot be read, gives the unknown result of any operation that must read it.
    pub fn as_unknown(&self) -> Option<Self> {
        match self {
            Self::Unknown(_) => Some(self.clone()),
            Self::Sensitive(_) => Some(Self::Sensitive(Secret::without_content())),
            Self::PartialList(_, reason) => Some(Self::Unknown(reason.clone())),
            Self::Symbol(symbol) => Some(Self::unknown(format!(
                "the value depends on {symbol}, known only after apply"
            ))),
            Self::Partial(partial) => Self::constant(partial.unknown_parts().next()?).as_unknown(),
            Self::PartialObject(object, _) => object.as_unknown(),
            Self::Instance(_) | Self::Module(_) => Some(Self::unknown(
                "the value depends on a whole resource or module",
            )),
            _ => None,
        }
    }

    pub fn why_unknown(&self) -> Option<Arc<str>> {
        match self.as_unknown()? {
            Self::Unknown(reason) => Some(reason),
            other => other.to_value().unknown_reason().map(Arc::from),
        }
    }

    /// If this term is sensitive, gives the result of any operation on it.
    pub fn as_sensitive(&self) -> Option<Self> {
        matches!(self, Self::Sensitive(_)).then(|| Self::Sensitive(Secret::without_content()))
    }

    /// Like [`Self::as_sensitive`], but it also looks at the elements, at any depth.
    pub fn first_sensitive(&self) -> Option<Self> {
        match self {
            Self::Object(object) => object.fields.values().find_map(Self::first_sensitive),
            Self::PartialObject(object, _) => object.values().find_map(Self::first_sensitive),
            _ => (self.as_sensitive())
                .or_else(|| self.known_items().iter().find_map(Self::first_sensitive)),
        }
    }

    /// Like [`Self::as_unknown`], but it also looks at the elements, at any depth.
    pub fn first_unknown(&self) -> Option<Self> {
        match self {
            Self::List(items) | Self::Set(items) => items.iter().find_map(Self::first_unknown),
            Self::Object(object) => object.fields.values().find_map(Self::first_unknown),
            _ => self.as_unknown(),
        }
    }

    /// Whether this is a symbol that will certainly be a string that is not empty, such as an id.
    pub fn is_identifier(&self) -> bool {
        matches!(self, Self::Symbol(symbol) if symbol.is_identifier())
    }

    /// Gives `None` if it is not known whether the term is null.
    pub fn is_null(&self) -> Option<bool> {
        match self {
            Self::Sensitive(_) | Self::Unknown(_) => None,
            Self::Symbol(_) => self.is_identifier().then_some(false),
            _ => Some(matches!(self, Self::Null)),
        }
    }

    pub fn is_empty_string(&self) -> bool {
        matches!(self, Self::String(text) if text.is_empty())
    }

    pub fn text(&self) -> Result<Arc<str>, EvalError> {
        match self {
            Self::String(text) => Ok(text.clone()),
            Self::Number(number) => Ok(number.to_string().into()),
            Self::Bool(flag) => Ok(flag.to_string().into()),
            _ => Err(WRONG_TYPE),
        }
    }

    pub fn number(&self) -> Result<f64, EvalError> {
        match self {
            Self::Number(number) => Ok(*number),
            Self::String(text) => text
                .parse()
                .ok()
                .filter(|number: &f64| number.is_finite())
                .ok_or(WRONG_TYPE),
            _ => Err(WRONG_TYPE),
        }
    }

    pub fn index(&self) -> Result<usize, EvalError> {
        let number: f64 = self.number()?;
        if number >= 0.0 && number.fract() == 0.0 {
            Ok(number as usize)
        } else {
            Err(WRONG_TYPE)
        }
    }

    pub fn boolean(&self) -> Result<bool, EvalError> {
        match self {
            Self::Bool(flag) => Ok(*flag),
            Self::String(text) => Value::String(text.clone()).as_bool().ok_or(WRONG_TYPE),
            _ => Err(WRONG_TYPE),
        }
    }

    pub fn items(&self) -> Result<&[Self], EvalError> {
        if let Self::List(items) | Self::Set(items) = self {
            Ok(items)
        } else {
            Err(WRONG_TYPE)
        }
    }

    /// The elements that are certainly there. A term that is no list or set has none.
    pub fn known_items(&self) -> &[Self] {
        match self {
            Self::List(items) | Self::Set(items) | Self::PartialList(items, _) => items,
            _ => &[],
        }
    }

    /// The first elements of a list, as far as their index is certain.
    pub fn placed_items(&self) -> &[Self] {
        match self {
            Self::List(items) => items,
            Self::Set(items) if !self.is_unordered() => items,
            Self::PartialList(items, _) => &items[..items.placed.get()],
            _ => &[],
        }
    }

    pub fn fields(&self) -> Result<&Fields, EvalError> {
        if let Self::Object(object) = self {
            Ok(&object.fields)
        } else {
            Err(WRONG_TYPE)
        }
    }

    /// Whether the order of the elements depends on unknown values, or on how Terraform or OpenTofu
    /// hashes collections.
    pub fn is_unordered(&self) -> bool {
        match self {
            Self::Set(items) => {
                items.len() > 1 && (items.is_reordered_list.get() || !items.are_known_scalars)
            }
            // An attribute that may be a set, to be sorted by values that are not known yet. Indexing
            // it is still exact, since only a list allows that.
            Self::List(items) => items.is_reordered_list.get() && items.len() > 1,
            _ => false,
        }
    }

    pub fn is_list_in_unknown_order(&self) -> bool {
        matches!(self, Self::Set(items) if items.is_reordered_list.get())
    }

    /// Keys and values, as `for` and `for_each` see them.
    pub fn entries(&self) -> Result<Vec<(Self, Self)>, EvalError> {
        match self {
            Self::List(items) => Ok((0u32..)
                .map(|at| Self::Number(at.into()))
                .zip(items.iter().cloned())
                .collect()),
            Self::Set(items) if items.is_reordered_list.get() => {
                let position = Self::unknown(UNKNOWN_ORDER);
                Ok(items
                    .iter()
                    .map(|item| (position.clone(), item.clone()))
                    .collect())
            }
            Self::Set(_) => self.entries_as_set(),
            Self::Object(object) => {
                object
                    .origins
                    .iter()
                    .for_each(|origin| origin.is_taken_whole.set(true));
                Ok(object
                    .fields
                    .iter()
                    .map(|(key, field)| (Self::string(key), field.clone()))
                    .collect())
            }
            _ => Err(WRONG_TYPE),
        }
    }

    /// The entries of a set, in which each element is its own key.
    pub fn entries_as_set(&self) -> Result<Vec<(Self, Self)>, EvalError> {
        Ok(self
            .items()?
            .iter()
            .map(|item| (item.clone(), item.clone()))
            .collect())
    }

    /// The name of the resource attribute that this list was read from. Such a list may really be a
    /// set, because a plan writes both alike.
    pub fn planned_attribute(&self) -> Option<&str> {
        match self {
            Self::List(items) => items.planned_attribute.get().map(String::as_str),
            _ => None,
        }
    }

    /// A kind for [`Self::sequence`]: the value of a resource's attribute with this name.
    pub fn planned_list(items: Rc<Items>, attribute: &str) -> Self {
        items.planned_attribute.get_or_init(|| attribute.into());
        let has_unknown: bool = items.iter().any(|item| item.first_unknown().is_some());
        items.is_reordered_list.set(has_unknown);
        Self::List(items)
    }
}

/// Gives the term if it can be read. Otherwise the enclosing function returns an unknown result.
macro_rules! known {
    ($term:expr) => {{
        let term = $term;
        if let Some(unknown) = term.as_unknown() {
            return Ok(unknown.into());
        }
        term
    }};
}
pub(super) use known;
