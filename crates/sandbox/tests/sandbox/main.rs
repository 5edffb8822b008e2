//! The sandbox as its callers see it: over HTTP.
#![cfg(test)]

mod client;
mod clusters;
mod ec2;
mod node_groups;
mod server;
