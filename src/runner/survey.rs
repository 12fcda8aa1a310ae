//! How long a model takes to answer, from a sample of requests.

use std::time::Duration;

use tokio::time::Instant;

/// The times of the next requests to start. The next ones to end would be the quick ones.
pub struct Survey {
    size: usize,
    running: Vec<Instant>,
    answered: Vec<Duration>,
}

impl Survey {
    pub fn new(size: usize) -> Self {
        Self { size, running: Vec::new(), answered: Vec::new() }
    }

    /// Takes in a request, unless the sample is full.
    pub fn start(&mut self, start: Instant) -> bool {
        let has_room = self.has_room();
        self.running.extend(has_room.then_some(start));
        has_room
    }

    /// Lets a request of the sample go. Another takes the place of one that got no answer.
    pub fn end(&mut self, start: Instant, is_answered: bool) {
        if let Some(at) = self.running.iter().position(|&other| other == start) {
            self.running.swap_remove(at);
            self.answered.extend(is_answered.then(|| start.elapsed()));
        }
    }

    /// The upper quartile, once no request that is still running can change it. So a slow row holds nothing up.
    pub fn latency(&mut self) -> Option<Duration> {
        let rank = self.size * 3 / 4;
        if self.has_room() || self.answered.len() < rank {
            return None;
        }
        let quartile = *self.answered.select_nth_unstable(rank - 1).1;
        self.running.iter().max().is_none_or(|latest| latest.elapsed() >= quartile).then_some(quartile)
    }

    fn has_room(&self) -> bool {
        self.running.len() + self.answered.len() < self.size
    }
}
