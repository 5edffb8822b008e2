//! Judgements on an inventory and on a change to it: which paths are open, who has access, and the
//! findings of `eksward check`. No I/O.
//!
//! Internal to eksward, with no stable interface.

mod access;
mod checks;
mod coverage;
mod finding;
mod fleet;
mod layer;
mod only_new;
mod paths;
mod point_into_source;
pub mod refusals;
mod report;
mod roles;
mod settings;
mod suppression;
mod words;

pub use access::configuration::Configuration;
pub use access::guard::{
    AdministratorFacts, Administrators, already_overridden, has_named_administrator, losses,
    needs_aws_auth, needs_rbac,
};
pub use access::inputs::{
    Absence, AccessInputs, AwsAuthItem, CreatorInOtherPartition, InputNote, NoEffect,
};
pub use access::listing::{AccessListing, Ineffective, ListingNote};
pub use access::loss::Loss;
pub use access::migration;
pub use access::summary::AccessSummary;
pub use access::table::AccessRow;
pub use access::who_can::{Way, WhoCan};
pub use coverage::Coverage;
pub use finding::evidence::Evidence;
pub use finding::fix::{Fix, Paste};
pub use finding::id::{FindingId, Severity};
pub use finding::record::{Finding, Undetermined};
pub use finding::subject::Subject;
pub use fleet::ClusterCheck;
pub use layer::Layer;
pub use only_new::check_without_the_plan;
pub use paths::changes::{Change, Outsider, PathChange};
pub use paths::control_plane::{api_admits_only_the_cluster, control_plane_egress};
pub use paths::diagnosis::{JoinDiagnosis, MissingRule, diagnose_joining};
pub use paths::explanation::ExplainedHop;
pub use paths::guard::{BrokenPath, Certainty, broken_paths, rules_to_leave};
pub use paths::moved_pool::paths_broken_by_move;
pub use paths::query::{Answer, PairResult, ReachQuery};
pub use paths::reliance::groups_relied_on;
pub use paths::required::{PathPurpose, could_carry_a_required_path};
pub use paths::route_map::{RouteRow, Station, StationKind};
pub use paths::table::{PathRow, RowEnd, RowPurpose};
pub use report::{ClusterReport, Report, check};
pub use settings::{DeclaredPath, Settings};
pub use suppression::{Suppression, SuppressionResult};
pub use words::listed;
