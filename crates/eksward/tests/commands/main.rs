//! `eksward migrate` and `eksward access`, run as a user runs them.

// Helpers may panic too, which clippy.toml allows only in the tests themselves.
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used)]

mod aws;
mod check_options;
mod equivalence;
mod file_forms;
mod hcl;
mod kubernetes;
mod live;
mod live_aws_auth;
mod run;
mod samples;
