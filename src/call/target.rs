//! A thing under evaluation, and how far its stored answers can be trusted.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Backend, ChatModel, Fingerprint, Price, Reply};
use crate::secrets::Scrubber;

/// What decides a target's behaviour, and so whether reuse could hide a change.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trust {
    /// The request alone. Answers are reused, and the base can be asked again.
    Pinned,
    /// The request and the files in `depends_on`. Answers are reused while those stay the same.
    DeclaredFiles,
    /// Things that we cannot see. Nothing is reused.
    Opaque,
    /// Nothing is asked: the answers are in the data.
    Recorded,
}

/// One entry of `models`. Its stored form holds no command, key or address.
#[derive(Clone, Serialize, Deserialize)]
pub struct Target {
    /// Its name in reports, which also pairs it with the baseline's.
    pub label: String,
    /// The hash of its kind, address, model, settings and declared files.
    pub identity: Fingerprint,
    /// What may be reused.
    pub trust: Trust,
    /// How many times each row is asked.
    pub repeats: u16,
    /// The model and its settings, where it is a provider's model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<ChatModel>,
    /// The user's own price, which overrules any other.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub price: Option<Price>,
    /// Whether it is given the row's columns by name, besides the prompt.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub takes_columns: bool,
    /// Where its answers come from in this run.
    #[serde(skip)]
    pub answers: Answers,
}

impl Target {
    /// A target that is no provider's model, and is asked once a row.
    pub fn new(label: impl Into<String>, identity: Fingerprint, trust: Trust, answers: Answers) -> Self {
        Self {
            label: label.into(),
            identity,
            trust,
            repeats: 1,
            model: None,
            price: None,
            takes_columns: false,
            answers,
        }
    }

    /// The way to ask it, unless its answers are recorded or stored.
    pub fn access(&self) -> Option<&Access> {
        match &self.answers {
            Answers::Asked(access) => Some(access),
            _ => None,
        }
    }

    /// A copy without secrets.
    pub fn scrubbed(&self, scrubber: &Scrubber) -> Self {
        let mut copy = self.clone();
        scrubber.scrub(&mut copy.label);
        copy.model
            .iter_mut()
            .flat_map(|model| model.settings.values_mut())
            .for_each(|value| scrubber.scrub_json(value));
        copy
    }

    /// What a reply cost, in US dollars, if that is known.
    pub fn cost_of(&self, reply: &Reply) -> Option<f64> {
        self.price.zip(reply.tokens).map(|(price, tokens)| price.of(tokens)).or(reply.cost_usd)
    }
}

/// Where a target's answers come from.
#[derive(Clone, Default)]
pub enum Answers {
    /// Nowhere: the target was read from a results file.
    #[default]
    Stored,
    /// The data, an entry a row. None where the file of answers lacks the row.
    Recorded(Arc<[Option<String>]>),
    /// Requests.
    Asked(Access),
}

/// A backend, and how hard it may be driven.
#[derive(Clone)]
pub struct Access {
    /// What to ask.
    pub backend: Arc<dyn Backend>,
    /// Targets with one account stop together when its key or quota fails.
    pub account: Fingerprint,
    /// Targets with one pool share its slots and its pace.
    pub pool: Fingerprint,
    /// How many requests at once. None lets the number grow while that helps.
    pub concurrency: Option<usize>,
    /// How many requests may start in a minute.
    pub requests_per_minute: Option<f64>,
}

impl Access {
    /// A backend that shares its limits only with those of the same identity.
    pub fn new(backend: Arc<dyn Backend>, identity: Fingerprint) -> Self {
        Self { backend, account: identity, pool: identity, concurrency: None, requests_per_minute: None }
    }
}
