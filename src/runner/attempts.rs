//! One request, attempted until it has an outcome.

use std::borrow::Cow;
use std::sync::OnceLock;
use std::time::Duration;

use tokio::time::Instant;

use super::{Lane, Objection, Runner};
use crate::call::{Attempt, Fault, FaultKind, Fingerprint, Message, Outcome, Reply, Request, Role};
use crate::sync::lock;
use crate::text::{one_line, shorten};

const LONGEST_REASON: usize = 500;
const LONGEST_QUOTE: usize = 120;

/// How a request ended.
pub struct Ending {
    pub outcome: Outcome,
    pub took: Option<Duration>,
    /// Whether asking again in this run would be no use.
    pub is_final: bool,
}

impl Ending {
    fn reached(outcome: Outcome, took: Duration) -> Self {
        Self { outcome, took: Some(took), is_final: true }
    }

    fn unreached(reason: String) -> Self {
        Self { outcome: Outcome::Unreached(reason), took: None, is_final: false }
    }
}

impl Runner {
    /// A request that waits to retry holds no slot. A model whose reply meets an objection is asked once more.
    pub(super) async fn persist(
        &self,
        lane: &Lane,
        request: &Request,
        fingerprint: Fingerprint,
        objection: Objection<'_>,
    ) -> Ending {
        let retry = &self.setup.retry;
        let (mut request, mut failures, mut answers_seen) = (Cow::Borrowed(request), 0, lane.answers());
        // The second try does not queue behind every other row's first, so a judge that is no use is soon found out.
        let mut kept_slot = None;
        loop {
            let mut slot = match kept_slot.take() {
                Some(slot) => slot,
                None => lane.pool.slot().await,
            };
            if lane.halted().is_none() && self.stopped().is_none() {
                lane.prepared.get_or_init(|| lane.backend.prepare()).await;
                slot.turn().await;
            }
            let probation = lane.account.probation.acquire().await;
            if let Some(reason) = lane.halted().or_else(|| self.depart(fingerprint)) {
                return Ending::unreached(reason);
            }
            let attempt = Attempt {
                timeout: Duration::from_secs_f64(retry.timeout),
                log: self.log.clone(),
                is_last: failures + 1 >= retry.attempts(),
            };
            let start = Instant::now();
            let result = lane.backend.ask(&request, &attempt).await;
            let took = start.elapsed();
            lock(&self.state).in_flight -= 1;
            let Fault { kind, reason, wait } = match result {
                Ok(reply) => {
                    slot.answered(attempt.timeout);
                    let reply = self.receive(lane, reply);
                    let Some(objection) = objection(&reply.text) else {
                        lane.note_answer();
                        return Ending::reached(Outcome::Answered(reply), took);
                    };
                    if let Cow::Borrowed(first) = request
                        && !first.messages.is_empty()
                    {
                        (request, kept_slot) = (Cow::Owned(with_reminder(first, &objection)), Some(slot));
                        continue;
                    }
                    let reason =
                        format!("{objection}. It said: {}", shorten(&one_line(&reply.text), LONGEST_QUOTE));
                    lane.note_unreadable(&reason);
                    return Ending { is_final: true, ..Ending::unreached(reason) };
                }
                Err(fault) => fault,
            };
            let reason = shorten(&one_line(&self.setup.scrubber.clean(&reason)), LONGEST_REASON);
            let stop =
                |scope: &OnceLock<String>, reason| Ending::unreached(scope.get_or_init(|| reason).clone());
            let patience = retry.patience(kind);
            // A program that crashes on some rows is up. One that has never answered may not be.
            if kind != FaultKind::Rejected && (kind != FaultKind::Failed || lane.answers() == 0) {
                lane.note_failure(&reason, patience);
            }
            match (kind, wait) {
                (FaultKind::Rejected, _) => return Ending::reached(Outcome::Rejected(reason), took),
                (FaultKind::Failed, _) => return Ending::reached(Outcome::Failed(reason), took),
                (FaultKind::Unreached, _) => return Ending::unreached(reason),
                (FaultKind::BadTarget, _) => return stop(&lane.stopped, reason),
                (FaultKind::BadAccount, _) => return stop(&lane.account.stopped, reason),
                (_, Some(wait)) if !retry.will_wait(wait) => {
                    return stop(
                        &lane.stopped,
                        format!("{reason}. The provider asks for a wait of {} s", wait.as_secs()),
                    );
                }
                (FaultKind::Transient | FaultKind::Throttled, _) => {}
            }
            let others_get_through = std::mem::replace(&mut answers_seen, lane.answers()) < lane.answers();
            let is_only_paced = others_get_through || (lane.answers() > 0 && lane.silence() < patience);
            failures += u32::from(kind != FaultKind::Throttled || !is_only_paced);
            let delay = wait.unwrap_or_else(|| retry.delay(failures));
            if kind == FaultKind::Throttled {
                slot.throttled(wait.unwrap_or_else(|| retry.pause(lane.silence())));
            } else if took >= attempt.timeout {
                slot.timed_out();
            }
            if failures >= retry.attempts() {
                return Ending::unreached(reason);
            }
            drop((slot, probation));
            tokio::time::sleep(delay).await;
        }
    }

    /// Counts a reply's cost, and removes its secrets.
    fn receive(&self, lane: &Lane, mut reply: Reply) -> Reply {
        lane.account.probation.close();
        let (cost, mut state) = (lane.target.cost_of(&reply), lock(&self.state));
        state.requests.cost_usd = state.requests.cost_usd.zip(cost).map(|(so_far, cost)| so_far + cost);
        state.spent += cost.unwrap_or(0.0);
        state.priced += usize::from(cost.is_some());
        let scrubber = &self.setup.scrubber;
        scrubber.scrub(&mut reply.text);
        reply.model_version.take_if(|version| scrubber.finds(version));
        reply
            .extra
            .iter_mut()
            .flat_map(|extra| extra.values_mut())
            .for_each(|value| scrubber.scrub_json(value));
        reply
    }

    /// Counts an attempt as on its way, or gives the reason why it may not go.
    fn depart(&self, fingerprint: Fingerprint) -> Option<String> {
        let mut state = lock(&self.state);
        if let Some(budget) = self.setup.budget_usd {
            let promised = state.in_flight as f64 * state.spent / state.priced.max(1) as f64;
            if state.spent + promised >= budget {
                self.stopped.get_or_init(|| format!("the run reached its `budget_usd` of ${budget}"));
            }
        }
        if self.stopped.get().is_none() {
            state.in_flight += 1;
            state.sent.entry(fingerprint).and_modify(|retries| *retries += 1).or_insert(0);
            state.requests.sent = state.sent.len();
        }
        self.stopped.get().cloned()
    }
}

/// The same request at temperature 0 would only get the same reply.
fn with_reminder(request: &Request, objection: &str) -> Request {
    let mut request = request.clone();
    let reminder = format!(
        "An earlier reply to this could not be used: {objection}. Keep to the form that is asked for."
    );
    match request.messages.last_mut() {
        Some(last) if last.role == Role::User => last.content += &format!("\n\n{reminder}"),
        _ => request.messages.push(Message::new(Role::User, reminder)),
    }
    request
}
