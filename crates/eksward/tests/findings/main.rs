//! Each test breaks one thing in a healthy cluster, and gives the plan to the binary.

// Helpers may panic too, which clippy.toml allows only in the tests themselves.
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod access;
mod cluster;
mod paths;
mod plan;
mod reach;
mod rules;
