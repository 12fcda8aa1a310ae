//! A model that counts how many requests it has at once.

use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use super::model::{Model, say};
use super::project::PATIENCE;

pub struct Crowd {
    pub model: Model,
    count: Arc<Mutex<Count>>,
}

#[derive(Default)]
struct Count {
    now: usize,
    peak: usize,
    is_open: bool,
}

impl Crowd {
    /// It echoes, but not before `size` requests are there together, so a slow machine reaches that peak too.
    pub fn of(size: usize) -> Self {
        let (count, opened) = (Arc::new(Mutex::new(Count::default())), Condvar::new());
        let shared = count.clone();
        let model = Model::start(move |ask| {
            let mut count = shared.lock().unwrap();
            count.now += 1;
            count.peak = count.peak.max(count.now);
            let is_waiting = |count: &mut Count| !count.is_open && count.peak < size;
            opened.wait_timeout_while(count, PATIENCE, is_waiting).unwrap().0.is_open = true;
            opened.notify_all();
            // This only gives a request too many its chance to arrive.
            std::thread::sleep(Duration::from_millis(10));
            shared.lock().unwrap().now -= 1;
            say(&ask.user)
        });
        Self { model, count }
    }

    pub fn peak(&self) -> usize {
        self.count.lock().unwrap().peak
    }
}
