//! One sequence: edits applied under faults, a clean run that must converge, and a destroy.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::engine::{Config, Engine, Order};
use crate::wire::{Cut, Ending, Oracle, Wire};
use crate::world::World;

/// The errors with which a set refuses a change. A run without faults must refuse that change too.
const REFUSALS: [&str; 7] = [
    "would break a live cluster",
    "without working HTTPS egress",
    "exceed rule_quota",
    "RulesPerSecurityGroupLimitExceeded",
    "would cut access",
    "would demote the creator",
    "entries that this set does not own",
];
/// The only errors that injected faults may cause. The provider must retry through every other
/// fault.
const EXCUSED: [&str; 4] = [
    "Killed",
    "Interrupted",
    "Renew the credentials",
    "ended as Failed",
];

/// The refusal of a new set whose name another set has.
pub const NAME_IS_TAKEN: &str = "already a set named";

pub type Tally = BTreeMap<String, u64>;

#[derive(Default)]
pub struct Edits {
    pub names: Vec<&'static str>,
    /// Something was changed behind the provider's back.
    pub is_foreign: bool,
    /// Rules or entries move between sets, which must be finished before the next edit.
    pub changes_owners: bool,
}

/// The sets of one kind on one group or cluster.
pub trait Subject: Sized {
    const KIND: &'static str;
    const RESOURCE: &'static str;

    async fn set_up(world: &World, rng: &mut Rng) -> Self;
    /// Two sets, each with something that the cluster needs only one of: an administrator, or a rule.
    async fn set_up_rivals(world: &World, rng: &mut Rng) -> Self;
    /// Has each of those sets give that up, by a change or by being destroyed.
    fn give_up(&mut self, rng: &mut Rng);
    /// Leaves only the first set, with nothing applied yet.
    fn keep_one_set(&mut self);
    fn rename(&mut self);
    async fn edit(&mut self, world: &World, rng: &mut Rng) -> Edits;
    /// Changes the configuration as a refusal's message suggests.
    async fn relent(&mut self, world: &World);
    fn mark_applied(&mut self);
    fn destroy(&mut self);
    fn config(&self) -> Config;
    async fn oracle(&self, world: &World) -> Box<dyn Oracle>;
    /// Checks that no rule or entry is missing, different or orphaned.
    async fn check_converged(&self, world: &World) -> Result<(), String>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Applied,
    Refused,
    NameIsTaken,
    Failed,
}

pub struct Sequence<S> {
    pub subject: S,
    pub world: World,
    pub engine: Engine,
    pub rng: Rng,
    pub tally: Tally,
    pub log: Vec<String>,
    /// The connection of the latest run, with its record.
    pub wire: Wire,
    /// The errors of the latest run.
    pub errors: Vec<String>,
    /// The next run starts while reads may still lag the last one.
    is_hurried: bool,
    /// A run was killed after it had begun to put a new set's id on its objects, so no state has that id.
    pub has_lost_an_id: bool,
}

impl<S: Subject> Sequence<S> {
    pub async fn new(seed: u64) -> Self {
        let (world, mut rng) = (World::new(), Rng::with_seed(seed));
        let subject = S::set_up(&world, &mut rng).await;
        let mut sequence = Self::of(subject, world, rng);
        sequence.engine.assumes_role = sequence.rng.bool();
        sequence
    }

    pub fn of(subject: S, world: World, rng: Rng) -> Self {
        let (engine, wire) = (Engine::new(S::RESOURCE), Wire::new(&world, None, None));
        Self {
            subject,
            world,
            engine,
            rng,
            tally: Tally::new(),
            log: Vec::new(),
            wire,
            errors: Vec::new(),
            is_hurried: false,
            has_lost_an_id: false,
        }
    }

    pub fn count(&mut self, what: &str, more: u64) {
        *self
            .tally
            .entry(format!("{}: {what}", S::KIND))
            .or_default() += more;
    }

    pub async fn play(&mut self) -> Result<(), String> {
        let mut last = Outcome::Failed;
        for _ in 0..self.rng.usize(2..=3) {
            let was_alone = self.subject.config().len() == 1;
            let edits = self.subject.edit(&self.world, &mut self.rng).await;
            self.log.push(format!("EDIT {:?}", edits.names));
            edits
                .names
                .iter()
                .for_each(|name| self.count(&format!("edit, {name}"), 1));
            // A set detects a stale listing only by comparing it with its own state, so only a lone
            // set can start while reads lag.
            let may_hurry =
                last == Outcome::Applied && was_alone && self.subject.config().len() == 1;
            self.pause_unless(may_hurry && !edits.is_foreign && !edits.changes_owners)
                .await;
            last = self.run_under_faults(&edits).await?;
        }

        if last != Outcome::Applied {
            self.converge().await?;
        }
        self.pause_unless(self.subject.config().len() == 1 && last == Outcome::Applied)
            .await;
        if !self.is_hurried {
            self.check_plan_is_empty().await?;
        }

        self.destroy().await
    }

    pub async fn destroy(&mut self) -> Result<(), String> {
        self.subject.destroy();
        self.log.push("DESTROY".to_owned());
        if self.run_under_faults(&Edits::default()).await? != Outcome::Applied {
            self.converge().await?;
        }
        let dealt = self.world.calm().await;
        if self
            .world
            .state()
            .await
            .to_string()
            .contains("eksward:shared-with")
        {
            return Err("an object is still shared with a destroyed set".to_owned());
        }
        self.tally.extend(
            dealt
                .into_iter()
                .map(|(kind, count)| (format!("faults: {kind}"), count)),
        );
        Ok(())
    }

    pub async fn check_plan_is_empty(&self) -> Result<(), String> {
        self.world.calm().await;
        let wire = Wire::new(&self.world, None, None);
        let planned = self
            .engine
            .plan(&self.subject.config(), &wire)
            .await
            .map_err(|errors| errors.join("\n"))?;
        planned.first().map_or(Ok(()), |it| {
            Err(format!(
                "at the end, the plan for {} is not empty",
                it.address
            ))
        })
    }

    async fn pause_unless(&mut self, may_hurry: bool) {
        self.is_hurried = may_hurry && self.rng.u8(..3) == 0;
        if self.is_hurried {
            self.count("runs started while reads lag", 1);
        } else {
            self.log.push("PAUSE".to_owned());
            self.world.settle().await;
        }
    }

    /// A third of the runs end early.
    pub fn random_cut(&mut self) -> Option<Cut> {
        let ending = if self.rng.bool() {
            Ending::Kill
        } else {
            Ending::CtrlC
        };
        let cut = Cut {
            ending,
            writes: self.rng.usize(..4),
            further_requests: self.rng.usize(..8).saturating_sub(3),
        };
        (self.rng.u8(..3) == 0).then_some(cut)
    }

    async fn run_under_faults(&mut self, edits: &Edits) -> Result<Outcome, String> {
        self.world.storm(&mut self.rng).await;
        let cut = self.random_cut();
        let has_two_sets = self.subject.config().len() == 2 || self.engine.has("second");
        let mut outcome = if has_two_sets && !self.is_hurried && self.rng.bool() {
            self.run_in(Order::Racing, cut).await?
        } else {
            self.run(cut).await?
        };
        if outcome == Outcome::Refused {
            // What the run wrote, or could not yet see, may change the verdict.
            if !self.is_hurried && !self.wire.record().has_tried_to_write && self.rng.bool() {
                if self.run_clean().await? != Outcome::Refused {
                    return Err(
                        "a change was refused under faults that is fine without them".to_owned(),
                    );
                }
                self.world.storm(&mut self.rng).await;
            }
            self.subject.relent(&self.world).await;
            self.pause_unless(false).await;
            outcome = self.run(None).await?;
        } else if outcome == Outcome::Failed && self.rng.bool() {
            self.pause_unless(!edits.changes_owners && self.subject.config().len() == 1)
                .await;
            outcome = self.run(None).await?;
        }
        if outcome != Outcome::Applied && (edits.changes_owners || self.has_lost_an_id) {
            self.converge().await?;
            return Ok(Outcome::Applied);
        }
        Ok(outcome)
    }

    pub async fn run_clean(&mut self) -> Result<Outcome, String> {
        self.world.calm().await;
        self.pause_unless(false).await;
        self.log.push("NO FAULTS".to_owned());
        self.run(None).await
    }

    pub async fn converge(&mut self) -> Result<(), String> {
        let mut outcome = self.run_clean().await?;
        if outcome == Outcome::Refused {
            self.subject.relent(&self.world).await;
            outcome = self.run_clean().await?;
        }
        if outcome == Outcome::Applied {
            Ok(())
        } else {
            Err(format!("a clean run ended as {outcome:?}"))
        }
    }

    /// One apply, with the oracle asked after every request.
    pub async fn run(&mut self, cut: Option<Cut>) -> Result<Outcome, String> {
        let order = self
            .rng
            .choice([
                Order::Parallel,
                Order::Parallel,
                Order::Forwards,
                Order::Backwards,
            ])
            .unwrap();
        self.run_in(order, cut).await
    }

    pub async fn run_in(&mut self, order: Order, cut: Option<Cut>) -> Result<Outcome, String> {
        let (engine, config) = (self.engine.clone(), self.subject.config());
        self.log.push(format!(
            "RUN {order:?} {cut:?} {}",
            serde_json::json!(config)
        ));
        let oracle = self.subject.oracle(&self.world).await;
        let mut outcome = self
            .watch(oracle, cut, async |wire| {
                engine.apply(&config, order, wire).await
            })
            .await?;
        if outcome == Outcome::NameIsTaken {
            if !std::mem::take(&mut self.has_lost_an_id) {
                return Err("a set was refused for a name that no other set has".to_owned());
            }
            self.count("imports after a kill", 1);
            engine.import_missing(&config, &self.wire).await;
            self.pause_unless(false).await;
            return Box::pin(self.run_in(order, None)).await;
        }
        if outcome == Outcome::Applied {
            match self.subject.check_converged(&self.world).await {
                Ok(()) => {
                    self.subject.mark_applied();
                    self.has_lost_an_id = false;
                }
                // One run removed what the other was taking over. No lock prevents that.
                Err(_) if order == Order::Racing => {
                    self.count("races that left drift", 1);
                    outcome = Outcome::Failed;
                }
                Err(it) => return Err(format!("the run succeeded, but {it}")),
            }
        }
        if order == Order::Racing {
            self.count("races", 1);
        }
        Ok(outcome)
    }

    /// Runs an engine, with the oracle asked after every request.
    pub async fn watch(
        &mut self,
        oracle: Box<dyn Oracle>,
        cut: Option<Cut>,
        run: impl AsyncFnOnce(&Wire) -> Result<(), Vec<String>>,
    ) -> Result<Outcome, String> {
        let wire = Wire::new(&self.world, Some(oracle), cut);
        let errors = run(&wire).await.err().unwrap_or_default();
        wire.consult_oracle().await;
        self.wire = wire.clone();
        let outcome = self.judge(&errors)?;
        self.errors = errors;
        self.count(&format!("runs {outcome:?}").to_lowercase(), 1);
        let lacks_a_set = self.subject.config().keys().any(|it| !self.engine.has(it));
        self.has_lost_an_id |= lacks_a_set && wire.record().was_killed_after_writing_an_id();
        Ok(outcome)
    }

    fn judge(&mut self, errors: &[String]) -> Result<Outcome, String> {
        let wire = self.wire.clone();
        let mut record = wire.record();
        self.count("requests checked", record.requests);
        self.count("writes", record.writes.len() as u64);
        self.log.extend(
            record
                .lines
                .iter()
                .map(|(_, line)| line)
                .chain(errors)
                .map(|line| format!("  {line}")),
        );
        if let Some(violation) = record.violation.take() {
            return Err(violation);
        }
        if record.gaps > 0 {
            self.count("gaps that EKS forces", record.gaps);
        }
        if let Some(ending) = record.ended {
            self.count(
                if ending == Ending::Kill {
                    "runs killed"
                } else {
                    "runs interrupted"
                },
                1,
            );
        }
        let says =
            |error: &String, phrases: &[&str]| phrases.iter().any(|phrase| error.contains(phrase));
        if let Some(gap) = record.open_gap()
            && !errors
                .iter()
                .any(|error| says(error, &["Killed", "Apply again now"]))
        {
            return Err(format!("the run ended without a word while {gap}"));
        }
        match errors.iter().find(|error| {
            !says(error, &REFUSALS) && !says(error, &EXCUSED) && !error.contains(NAME_IS_TAKEN)
        }) {
            Some(error) => Err(format!("the run failed needlessly: {error}")),
            None if errors.is_empty() => Ok(Outcome::Applied),
            None if errors.iter().any(|error| error.contains(NAME_IS_TAKEN)) => {
                Ok(Outcome::NameIsTaken)
            }
            None if errors.iter().all(|error| says(error, &REFUSALS)) => Ok(Outcome::Refused),
            None => Ok(Outcome::Failed),
        }
    }
}
