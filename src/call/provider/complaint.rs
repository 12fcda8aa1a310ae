//! What a provider's error means: every one words the same few troubles differently.

use std::time::Duration;

use serde_json::Value;

use super::wire::items;
use crate::call::{Fault, FaultKind, Response};

const OUT_OF_QUOTA: [&str; 10] = [
    "insufficient_quota",
    "credit_balance_exhausted",
    "spend_limit",
    "usage_limit_exceeded",
    "billing_error",
    "spend limit",
    "credit balance",
    "api usage limits",
    "free-models-per-day",
    "too many tokens per day",
];
const OVERFLOW: [&str; 10] = [
    "context_length_exceeded",
    "context length",
    "context size",
    "context window",
    "prompt is too long",
    "input is too long",
    "too many input tokens",
    "maximum prompt length",
    "exceeds the maximum number of tokens",
    "string_above_max_length",
];
/// Some providers answer 400 to a bad key or to an unknown model.
const BAD_KEY: [&str; 4] = ["api key not valid", "api key expired", "incorrect api key", "api_key_invalid"];
const BAD_MODEL: [&str; 6] = [
    "invalid model",
    "not a valid model",
    "model not exist",
    "model not found",
    "model identifier is invalid",
    "on-demand throughput",
];
const FILTERED: [&str; 2] = ["content_filter", "invalid_prompt"];
/// Groq's status for a lack of capacity.
const NO_CAPACITY: u16 = 498;

/// A response that holds no answer.
pub struct Complaint {
    response: Response,
    error: Value,
    /// The error's codes, parameter and message, in lower case.
    clues: String,
}

impl Complaint {
    pub fn new(mut response: Response) -> Self {
        let error = response.error();
        // Some gateways answer 200, and put the true status in the body.
        let inner = error["code"].as_u64().and_then(|code| u16::try_from(code).ok());
        if let (200, Some(status @ 400..600)) = (response.status, inner) {
            response.status = status;
        }
        let places =
            ["/type", "/code", "/param", "/details/error_code", "/details/0/reason", "/metadata/raw"];
        let codes = places.iter().filter_map(|place| error.pointer(place)?.as_str());
        let clues = codes.chain([&*response.message()]).collect::<Vec<_>>().join(" ").to_lowercase();
        Self { response, error, clues }
    }

    /// Whether it names a field, as a whole word in snake case or camel case.
    pub fn names(&self, field: &str) -> bool {
        let field = field.to_lowercase().replace('_', "");
        let mut words = self.clues.split(|character: char| !character.is_alphanumeric() && character != '_');
        !field.is_empty() && words.any(|word| word.replace('_', "") == field)
    }

    /// Whether a filter blocked the prompt, which is an answer of a kind.
    pub fn is_refusal(&self) -> bool {
        self.response.status == 400 && self.says(&FILTERED)
    }

    /// Whether the server may take the same conversation with other fields beside it.
    pub fn may_be_about_fields(&self) -> bool {
        matches!(self.response.status, 400 | 422) && self.diagnosis().is_none()
    }

    /// The fault of a setting that the user chose.
    pub fn blaming(&self, setting: &str) -> Fault {
        self.response
            .fault_of(FaultKind::BadTarget, &format!("Change or remove `{setting}` in this model's entry"))
    }

    /// What the runner should do about it.
    pub fn fault(&self) -> Fault {
        let fault = match self.diagnosis() {
            Some((kind, advice)) => self.response.fault_of(kind, advice),
            None => self.response.fault(),
        };
        Fault { wait: fault.wait.or_else(|| self.retry_delay()), ..fault }
    }

    /// What the status alone would not tell.
    fn diagnosis(&self) -> Option<(FaultKind, &'static str)> {
        let out_of_quota = (FaultKind::BadAccount, "The account is out of credit or quota");
        let bad_key = (FaultKind::BadAccount, "Check the API key");
        let bad_model = (FaultKind::BadTarget, "Check the model's name and the address");
        Some(match self.response.status {
            // OpenRouter's budget for requests in flight frees itself.
            402 if self.response.header("retry-after").is_some() => (FaultKind::Throttled, ""),
            402 => out_of_quota,
            // Without an error's message, the clues are the whole body, which may hold the model's own words.
            200 if !self.error["message"].is_string() => return None,
            403 if self.response.is_web_page() => {
                (FaultKind::Unreached, "A firewall or a proxy refused this")
            }
            200 | 400..500 if self.says(&OUT_OF_QUOTA) || self.is_daily_quota() => out_of_quota,
            // Groq's limit on tokens a minute is the account's, and no fault of the prompt.
            413 if self.says(&["rate_limit"]) => (FaultKind::Unreached, ""),
            400 | 403 | 422 if self.says(&OVERFLOW) => (FaultKind::Rejected, ""),
            400 | 404 if self.says(&["v1/responses"]) => {
                (FaultKind::BadTarget, "Put `responses/` in front of the model's name")
            }
            400 if self.says(&BAD_KEY) => bad_key,
            400 if self.says(&BAD_MODEL) => bad_model,
            403 if self.says(&["flagged"]) => (FaultKind::Unreached, ""),
            403 if self.says(&["model"]) => (FaultKind::BadTarget, "Check that the key may use this model"),
            401 | 403 => bad_key,
            404 | 405 | 410 => bad_model,
            NO_CAPACITY => (FaultKind::Transient, ""),
            _ => return None,
        })
    }

    fn says(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.clues.contains(phrase))
    }

    /// Google words a day's quota like a minute's, and gives both a short delay. Only the quota's id differs.
    fn is_daily_quota(&self) -> bool {
        let violations = items(&self.error["details"]).flat_map(|detail| items(&detail["violations"]));
        violations.filter_map(|violation| violation["quotaId"].as_str()).any(|id| id.contains("PerDay"))
    }

    /// Google's wait is in the body.
    fn retry_delay(&self) -> Option<Duration> {
        let delay = items(&self.error["details"]).find_map(|detail| detail["retryDelay"].as_str())?;
        Duration::try_from_secs_f64(delay.strip_suffix('s')?.parse().ok()?).ok()
    }
}

#[cfg(test)]
mod tests {
    use FaultKind::*;

    use super::*;

    fn complaint(status: u16, body: &str) -> Complaint {
        Complaint::new(Response { status, headers: Default::default(), body: body.into() })
    }

    #[test]
    fn each_error_has_its_kind() {
        for (status, body, kind) in [
            (429, r#"{"error":{"code":"rate_limit_exceeded"}}"#, Throttled),
            (429, r#"{"error":{"type":"insufficient_quota"}}"#, BadAccount),
            (429, r#"{"error":{"code":"project_spend_limit_exceeded"}}"#, BadAccount),
            (429, r#"{"error":{"details":{"error_code":"enforced_spend_limit_reached"}}}"#, BadAccount),
            (429, r#"{"error":{"message":"You exceeded your current quota"}}"#, Throttled),
            (400, r#"{"error":{"message":"Your credit balance is too low"}}"#, BadAccount),
            (402, "", BadAccount),
            (200, r#"{"error":{"code":429,"message":"busy"}}"#, Throttled),
            (200, r#"{"choices":[{"error":{"code":402}}]}"#, BadAccount),
            (200, "<html>", Transient),
            (200, r#"{"choices":[{"text":"Your credit balance is","finish_reason":"error"}]}"#, Transient),
            (413, r#"{"error":{"code":"rate_limit_exceeded"}}"#, Unreached),
            (413, "", Rejected),
            (400, r#"{"error":{"code":"context_length_exceeded"}}"#, Rejected),
            (403, r#"{"error":{"message":"Must be less than the context length of the model"}}"#, Rejected),
            (
                403,
                r#"{"error":{"message":"The model needs moderation and your input was flagged"}}"#,
                Unreached,
            ),
            (400, r#"[{"error":{"message":"odd"}}]"#, Unreached),
            (400, r#"[{"error":{"details":[{"reason":"API_KEY_INVALID"}]}}]"#, BadAccount),
            (400, r#"{"message":"The provided model identifier is invalid."}"#, BadTarget),
            (401, "", BadAccount),
            (403, "<!DOCTYPE html>Just a moment", Unreached),
            (404, "", BadTarget),
            (498, "", Transient),
            (529, "<html>", Transient),
        ] {
            assert_eq!(complaint(status, body).fault().kind, kind, "{status} {body}");
        }
    }

    #[test]
    fn a_lack_of_credit_that_comes_with_a_wait_passes() {
        let mut complaint = complaint(402, "");
        complaint.response.headers.insert("retry-after", 2.into());
        assert_eq!(
            (complaint.fault().kind, complaint.fault().wait),
            (Throttled, Some(Duration::from_secs(2)))
        );
    }

    #[test]
    fn a_field_is_named_only_by_a_whole_word() {
        let complaint = complaint(400, "generation_config.max_output_tokens is not in range");
        assert!(complaint.names("maxOutputTokens") && !complaint.names("n") && !complaint.names("tokens"));
    }
}
