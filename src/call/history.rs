//! How a service has fared, which tells a row that it fails from an outage or from bad luck.

use foldhash::HashMap;

use super::Fingerprint;

/// The chance of blaming a row for what was only bad luck.
const RISK_OF_BLAME: f64 = 1e-6;

#[derive(Default)]
pub struct History {
    /// The last body that it answered.
    pub answered: Option<Vec<u8>>,
    answers: u32,
    /// The faults of the bodies that it has yet to answer.
    faults: HashMap<Fingerprint, u32>,
    /// How many faults there were on bodies that it then answered.
    passed: u32,
}

impl History {
    pub fn note_answer(&mut self, body: Vec<u8>) {
        self.answers += 1;
        if !self.faults.is_empty() {
            self.passed += self.faults.remove(&Fingerprint::of([&body])).unwrap_or(0);
        }
        self.answered = Some(body);
    }

    /// Gives whether this body has had more faults than the service's usual share of them explains.
    pub fn note_fault(&mut self, body: &[u8]) -> bool {
        let faults =
            self.faults.entry(Fingerprint::of([body])).and_modify(|faults| *faults += 1).or_insert(1);
        let usual = f64::from(self.passed) / f64::from(self.passed + self.answers);
        usual.powf(f64::from(*faults)) < RISK_OF_BLAME
    }
}
