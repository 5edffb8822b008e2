//! Room for work that recurses as deeply as the source is nested.

/// Enough for the deepest evaluation allowed, even in a debug build. Unused stack takes no memory.
const STACK_BYTES: usize = 256 << 20;

/// For whatever walks an expression, which may be nested very deeply.
pub fn on_large_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::grow(STACK_BYTES, work)
}
