//! Remembers the JSON in which the types of recent dynamic values were spelt.
//!
//! A plan sends each resource's value six times, with its type, and expects it back three times. Reading
//! and writing a type costs as much as the value does.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::Type;

/// An engine works on ten resources at a time, and each may have an old and a new type.
const REMEMBERED: usize = 32;

type Spellings = VecDeque<(Arc<[u8]>, Type)>;

fn recent() -> MutexGuard<'static, Spellings> {
    static RECENT: Mutex<Spellings> = Mutex::new(VecDeque::new());
    RECENT.lock().unwrap_or_else(PoisonError::into_inner)
}

fn remember(spelling: Arc<[u8]>, ty: Type) {
    let mut recent = recent();
    recent.truncate(REMEMBERED - 1);
    recent.push_front((spelling, ty));
}

/// Returns None if the bytes are not the JSON of a type.
pub fn read(spelling: &[u8]) -> Option<Type> {
    if let Some((_, ty)) = recent().iter().find(|(known, _)| **known == *spelling) {
        return Some(ty.clone());
    }
    let ty: Type = Type::from_json(&serde_json::from_slice(spelling).ok()?)?;
    remember(spelling.into(), ty.clone());
    Some(ty)
}

pub fn write(ty: &Type) -> Arc<[u8]> {
    if let Some((spelling, _)) = recent().iter().find(|(_, known)| known == ty) {
        return spelling.clone();
    }
    // Reading may fail where writing does not, on very deep types, so only reading adds to the memory.
    ty.to_json().to_string().into_bytes().into()
}
