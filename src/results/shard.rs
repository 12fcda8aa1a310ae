//! Which part of a run a machine takes.

use serde::{Deserialize, Serialize};

use crate::call::Fingerprint;

/// One of several parts of a run, written `2/4`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shard {
    /// Which part, from 1.
    pub index: u16,
    /// Of how many.
    pub of: u16,
}

impl Shard {
    /// Whether a request falls to this shard. Equal requests fall to the same one, and are paid for once.
    pub fn holds(self, request: Fingerprint) -> bool {
        request.number() % u128::from(self.of) + 1 == u128::from(self.index)
    }
}

impl std::str::FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let shard = text.split_once('/').and_then(|(index, of)| {
            Some(Self { index: index.trim().parse().ok()?, of: of.trim().parse().ok()? })
        });
        shard
            .filter(|shard| (1..=shard.of).contains(&shard.index))
            .ok_or_else(|| format!("`{text}` is no shard. Write 2/4 for the second of four"))
    }
}

impl std::fmt::Display for Shard {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}/{}", self.index, self.of)
    }
}
