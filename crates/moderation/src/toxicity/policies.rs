//! Compiled policies: the named ones, and the latest that came with requests.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use evenkeel_common::{Check, Result};
use hashlink::LruCache;

use super::NamedPolicies;
use super::policy::{Choices, Policy, PolicyChoice, Rules};

const MOST_CACHED: usize = 1024;
/// Of the cached policies' JSON together. It is the default limit on a request, so any one policy fits.
const MOST_CACHED_BYTES: usize = 16 << 20;

/// Rules that may be only partly compiled.
type Entry = Arc<Mutex<Arc<Rules>>>;

pub struct Policies {
    named: Mutex<Arc<NamedPolicies>>,
    /// By each policy's JSON, with all that it inherits.
    recent: Mutex<LruCache<Vec<u8>, Entry>>,
}

impl Policies {
    pub fn new(configured: BTreeMap<String, Policy>) -> Result<Self> {
        Ok(Self { named: Arc::new(NamedPolicies::new(&configured)?).into(), recent: LruCache::new(MOST_CACHED).into() })
    }

    pub fn named(&self) -> Arc<NamedPolicies> {
        lock(&self.named).clone()
    }

    pub fn replace(&self, named: NamedPolicies) {
        *lock(&self.named) = named.into();
    }

    /// The chosen policy, extended by the request's own rules.
    pub fn rules(&self, choices: &Choices, check: Check) -> Result<Arc<Rules>> {
        let policy = match &choices.policy {
            None => Policy::default(),
            Some(PolicyChoice::Inline(policy)) => match &policy.extends {
                None => policy.clone(),
                Some(name) => policy.clone().over(self.named().get("policy.extends", name)?.policy.clone(), check)?,
            },
            Some(PolicyChoice::Named(name)) => match self.named().get("policy", name)? {
                rules if choices.own == Policy::default() => return Ok(rules.clone()),
                rules => rules.policy.clone(),
            },
        };
        compile(&*self.entry(policy.extended(choices.own.clone()), check)?, check)
    }

    fn entry(&self, policy: Policy, check: Check) -> Result<Entry> {
        let key = policy.to_json()?;
        if let Some(entry) = lock(&self.recent).get(&key) {
            return Ok(entry.clone());
        }
        let fresh = Entry::new(Mutex::new(Rules::new(policy, check)?.into()));
        let mut recent = lock(&self.recent);
        // Another request may have added the same policy meanwhile.
        let entry = recent.remove(&key).unwrap_or(fresh);
        recent.insert(key, entry.clone());
        while recent.len() > 1 && recent.iter().map(|(key, _)| key.len()).sum::<usize>() > MOST_CACHED_BYTES {
            recent.remove_lru();
        }
        Ok(entry)
    }
}

/// Compiles one term at a time, so that requests with the same policy share the work, and one that gives up leaves its
/// progress to the next.
fn compile(rules: &Mutex<Arc<Rules>>, check: Check) -> Result<Arc<Rules>> {
    loop {
        let mut rules = lock(rules);
        if rules.is_compiled() {
            return Ok(rules.clone());
        }
        check()?;
        // Nothing is copied, since the rules are shared only once they are whole.
        Arc::make_mut(&mut rules).compile_next_term();
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use evenkeel_common::{Error, NO_DEADLINE};

    use super::*;

    fn blocking(terms: impl IntoIterator<Item = usize>) -> Choices {
        let block = terms.into_iter().map(|number| format!("term {number}")).collect();
        Choices { own: Policy { block, ..Policy::default() }, ..Choices::default() }
    }

    /// Gives up after so many checks, of which checking a term takes one and compiling it another.
    fn rules_within(policies: &Policies, choices: &Choices, checks: usize) -> Result<Arc<Rules>> {
        let left = Cell::new(checks);
        policies.rules(choices, &|| left.get().checked_sub(1).map(|rest| left.set(rest)).ok_or(Error::DeadlinePassed))
    }

    #[test]
    fn a_policy_sent_again_is_not_compiled_again() {
        let policies = Policies::new(BTreeMap::new()).unwrap();
        let first = policies.rules(&blocking(0..9), NO_DEADLINE).unwrap();
        assert!(!Arc::ptr_eq(&first, &policies.rules(&blocking(1..10), NO_DEADLINE).unwrap()));
        assert!(Arc::ptr_eq(&first, &rules_within(&policies, &blocking(0..9), 0).unwrap()));
    }

    #[test]
    fn compiling_stops_at_the_deadline_and_the_next_request_goes_on_from_there() {
        let (policies, choices) = (Policies::new(BTreeMap::new()).unwrap(), blocking(0..100));
        assert!(matches!(rules_within(&policies, &choices, 160), Err(Error::DeadlinePassed)));
        assert!(rules_within(&policies, &choices, 39).is_err());
        assert!(rules_within(&policies, &choices, 1).unwrap().is_compiled());
    }

    #[test]
    fn the_policy_that_was_longest_unused_is_forgotten() {
        let policies = Policies::new(BTreeMap::new()).unwrap();
        for number in (0..MOST_CACHED).chain([0, MOST_CACHED]) {
            policies.rules(&blocking([number]), NO_DEADLINE).unwrap();
        }
        assert_eq!([0, 1].map(|number| rules_within(&policies, &blocking([number]), 0).is_ok()), [true, false]);
    }
}
