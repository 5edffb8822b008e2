//! Tests that need OpenTofu, Terraform, moto or a Kubernetes API server. Run them with
//! `cargo xtask test`, which installs those tools and builds eksward.

#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

#[macro_use]
mod harness;

mod acceptance;
mod access_sets;
mod addon;
mod adopt;
mod aws_facts;
mod bad_input;
mod batching;
mod both_ways;
mod check_keys;
mod ci;
mod cluster;
mod cluster_guard;
mod data_sources;
mod eks_own;
mod evaluator;
mod examples;
mod fargate_profile;
mod formats;
mod guard;
mod hashicorp;
mod identity_provider;
mod interruptions;
mod logging;
mod many_clusters;
mod migrate;
mod migration;
mod module;
mod moving;
mod network_stack;
mod node_group;
mod node_group_guard;
mod null_keys;
mod parity;
mod permissions;
mod pod_identity;
mod provider_config;
mod rbac;
mod release;
mod remedies;
mod retries;
mod roles;
mod rule_sets;
mod same_paths;
mod same_verdicts;
mod secrets;
mod security_group;
mod sensitive;
mod set_guards;
mod set_ownership;
mod setup_commands;
mod smoke;
mod succession;
mod wire;
