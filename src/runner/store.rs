//! The calls of earlier runs, and which of them a target may use.

use std::sync::Arc;

use foldhash::HashMap;

use crate::call::{Call, Fingerprint, Outcome, Trust};

/// Earlier calls by fingerprint. Where two have the same one, the first that was offered stays.
#[derive(Default)]
pub struct Store {
    resumed: HashMap<Fingerprint, Arc<Call>>,
    earlier: HashMap<Fingerprint, Arc<Call>>,
}

impl Store {
    /// Adds calls that only a target with reusable answers may use.
    pub fn offer<'a>(&mut self, calls: impl IntoIterator<Item = &'a Arc<Call>>) {
        add(&mut self.earlier, calls);
    }

    /// Adds the calls of the run that this one continues, which every target may use.
    pub fn resume<'a>(&mut self, calls: impl IntoIterator<Item = &'a Arc<Call>>) {
        add(&mut self.resumed, calls);
    }

    /// Adds calls that were made for this very run elsewhere, so that even a crash stands.
    pub fn adopt<'a>(&mut self, calls: impl IntoIterator<Item = &'a Arc<Call>>) {
        let reached = calls.into_iter().filter(|call| !matches!(call.outcome, Outcome::Unreached(_)));
        self.resumed.extend(reached.map(|call| (call.fingerprint, call.clone())));
    }

    pub(super) fn find(&self, fingerprint: Fingerprint, trust: Trust) -> Option<&Arc<Call>> {
        let earlier = || self.earlier.get(&fingerprint).filter(|_| trust != Trust::Opaque);
        self.resumed.get(&fingerprint).or_else(earlier)
    }
}

fn add<'a>(known: &mut HashMap<Fingerprint, Arc<Call>>, calls: impl IntoIterator<Item = &'a Arc<Call>>) {
    for call in calls.into_iter().filter(|call| call.is_reusable()) {
        known.entry(call.fingerprint).or_insert_with(|| call.clone());
    }
}
