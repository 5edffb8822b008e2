//! The journey that every resource must pass: create, empty plan, update, import, drift, deletion
//! from outside, destroy.

use super::{Aws, Engine, Workspace};

/// Each closure gets the resource's id.
pub struct Journey<'a> {
    pub address: &'a str,
    pub first: String,
    pub second: String,
    /// Asks AWS directly whether it holds the second configuration.
    pub assert_second: &'a dyn Fn(&str),
    /// Sets own nothing after an import until one update has run.
    pub import_needs_update: bool,
    pub drift: &'a dyn Fn(&str),
    pub delete_outside: &'a dyn Fn(&str),
    pub assert_gone: &'a dyn Fn(&str),
}

impl Journey<'_> {
    pub fn run(self, engine: Engine, aws: &Aws) {
        let workspace = Workspace::new(engine, aws, &self.first);
        workspace.converges();
        let id = workspace.id(self.address);

        workspace.write(&self.second).converges().says("0 added, 1 changed, 0 destroyed");
        (self.assert_second)(&id);

        workspace.reimport(self.address);
        if self.import_needs_update {
            workspace.apply().says("0 added, 1 changed, 0 destroyed");
        }
        workspace.plans_nothing();
        (self.assert_second)(&id);

        (self.drift)(&id);
        workspace.converges().says("0 added, 1 changed, 0 destroyed");
        (self.assert_second)(&id);

        (self.delete_outside)(&id);
        workspace.converges().says("0 changed, 0 destroyed").omits("Resources: 0 added");
        let id = workspace.id(self.address);
        (self.assert_second)(&id);

        workspace.destroy();
        (self.assert_gone)(&id);
    }
}
