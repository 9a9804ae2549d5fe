//! The decision that every library makes, each with its own habits: is idempotence on?

use crate::lint::client::Client;
use crate::lint::key::{ACKS, IDEMPOTENCE, IN_FLIGHT, RETRIES, TRANSACTIONAL_ID};
use crate::lint::setting::Setting;
use crate::lint::verdict::{Judgement, Refusal, Verdict, demand};
use crate::report::words;

/// A broker remembers this many batches of each producer, so it could not recognise the retry of an older one.
pub const MOST_IN_FLIGHT: i64 = 5;

/// How one release of a library decides.
#[derive(Clone, Copy)]
pub struct Habits {
    pub is_on_by_default: bool,
    /// The keys whose conflict with the default turns it off. Any other stops the client.
    pub gives_way_to: &'static [&'static str],
    /// The keys that can conflict.
    pub checks: &'static [&'static str],
    /// Whether the library moves its own defaults out of the way.
    pub adjusts_defaults: bool,
    pub most_in_flight: i64,
    pub transactional_id: IdEffect,
    /// For a release without idempotence: what to do instead.
    pub instead: Option<&'static str>,
}

/// What a transactional id does to idempotence.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IdEffect {
    /// Turns it on, unless it is explicitly off.
    Implies,
    Forces,
    /// Needs it explicitly on.
    Requires,
}

impl Habits {
    pub const STRICT: Self = Self {
        is_on_by_default: false,
        gives_way_to: &[],
        checks: &[ACKS, RETRIES, IN_FLIGHT],
        adjusts_defaults: true,
        most_in_flight: MOST_IN_FLIGHT,
        transactional_id: IdEffect::Implies,
        instead: None,
    };
}

pub fn judge(client: &Client, habits: Habits) -> Judgement {
    let explicit = client.settings.get(IDEMPOTENCE);
    let is_on_by_default = habits.is_on_by_default && client.off_by_default.is_none();
    let demand = demand(client);
    let id = demand.filter(|setting| setting.key == TRANSACTIONAL_ID);
    let is_declined = match explicit {
        Some(setting) => setting.flag() == Some(false),
        None => id.is_some() && habits.transactional_id == IdEffect::Requires,
    };
    match (id, client.get(IDEMPOTENCE)) {
        (Some(id), Some(off)) if is_declined && habits.transactional_id != IdEffect::Forces => {
            return Judgement::refusal(
                Refusal::Conflict,
                "a transactional id needs idempotence, which is off",
            )
            .because(&off, "turns idempotence off")
            .beside(id, "needs idempotence")
            .fix(format!("Set {} to true.", client.spell(IDEMPOTENCE)));
        }
        (None, Some(off)) if is_declined && is_on_by_default => {
            return Judgement::new(Verdict::Off, "it is turned off explicitly")
                .because(&off, "turns idempotence off");
        }
        (None, Some(off)) if is_declined => {
            return Judgement::new(Verdict::Off, "").beside(&off, "leaves it off");
        }
        _ if demand.is_none() && !is_on_by_default => return Judgement::new(Verdict::Off, ""),
        _ => {}
    }
    let conflicts = conflicts(client, habits);
    let fatal: Vec<_> = conflicts
        .iter()
        .filter(|setting| demand.is_some() || !habits.gives_way_to.contains(&setting.key))
        .cloned()
        .collect();
    if !fatal.is_empty() {
        let refusal = Judgement::refusal(
            Refusal::Conflict,
            format!("idempotence does not allow {}", words::list(&fatal, 3)),
        );
        let refusal = blame(refusal, client, &fatal, habits)
            .fix(format!("{}.", client.library.advice(client, &fatal)));
        return demand.into_iter().fold(refusal, |refusal, demand| {
            refusal.beside(demand, "requires idempotence")
        });
    }
    if !conflicts.is_empty() {
        let off = Judgement::new(
            Verdict::SilentlyOff,
            format!("{} turns it off", words::list(&conflicts, 3)),
        );
        let advice = client.library.advice(client, &conflicts);
        let key = client.spell_anew(IDEMPOTENCE);
        let fix = format!(
            "{advice}. Set {key} to true, so that the next conflict stops the producer instead."
        );
        return blame(off, client, &conflicts, habits).fix(fix);
    }
    match (id, demand) {
        (Some(id), _) => {
            Judgement::new(Verdict::Transactional, "").because(id, "makes it transactional")
        }
        (_, Some(on)) if !is_on_by_default => {
            Judgement::new(Verdict::Idempotent, "").because(on, "turns it on")
        }
        _ => Judgement::new(Verdict::Idempotent, ""),
    }
}

pub fn conflicts(client: &Client, habits: Habits) -> Vec<Setting> {
    let setting = |&key: &&'static str| {
        if habits.adjusts_defaults {
            client.settings.get(key).cloned()
        } else {
            client.get(key)
        }
    };
    let conflicts = |setting: &Setting| {
        setting.number().is_some_and(|number| match setting.key {
            ACKS => number != -1,
            RETRIES => number == 0,
            _ => number > habits.most_in_flight,
        })
    };
    habits
        .checks
        .iter()
        .filter_map(setting)
        .filter(conflicts)
        .collect()
}

fn blame(
    judgement: Judgement,
    client: &Client,
    conflicts: &[Setting],
    habits: Habits,
) -> Judgement {
    conflicts.iter().fold(judgement, |judgement, setting| {
        let key = client.library.spell(setting.key);
        judgement.because(
            setting,
            &format!(
                "idempotence needs {key} to be {}",
                need(setting.key, habits.most_in_flight)
            ),
        )
    })
}

/// What idempotence needs `key` to be.
pub fn need(key: &str, most_in_flight: i64) -> String {
    match key {
        ACKS => "all".into(),
        RETRIES => "1 or more".into(),
        _ => format!("at most {most_in_flight}"),
    }
}
