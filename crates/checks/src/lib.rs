//! Judgements on a snapshot: which paths a cluster needs, and whether a change closes one.
//!
//! Internal to eksward, with no stable interface.

mod guard;
mod needs;

pub use guard::{Certainty, Closure, closures, rules_to_leave};
pub use needs::{Need, NeededPath, could_carry_a_need, needed_paths};
