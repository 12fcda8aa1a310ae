//! Embeddings. A request's messages are the texts, and the answer is a JSON list: the cosine between the first
//! text and each later one. The vectors are too large to store.

use serde_json::{Value, json};

use super::ChatModel;
use super::wire::{Answer, Wire, count, is_blank, items, reported_cost, tokens};
use crate::call::Request;

/// Providers refuse an empty text, which would leave an empty answer unscored. This is sent in its place.
const FOR_BLANK: &str = "-";

pub const OPENAI: Wire = Wire {
    reserved: &["input", "encoding_format"],
    places: &[],
    body: |model, request| json!({"model": model.name, "input": texts(request).collect::<Vec<_>>()}),
    structured: None,
    read: read_openai,
};

pub const GEMINI: Wire = Wire {
    reserved: &["requests", "content"],
    places: &[],
    body: gemini_body,
    structured: None,
    read: read_gemini,
};

fn texts(request: &Request) -> impl Iterator<Item = &str> {
    request
        .messages
        .iter()
        .map(|message| if is_blank(&message.content) { FOR_BLANK } else { &message.content })
}

fn read_openai(body: &Value, request: &Request) -> Option<Answer> {
    let mut data: Vec<_> = items(&body["data"]).collect();
    data.sort_by_key(|item| item["index"].as_u64());
    let usage = &body["usage"];
    Some(Answer {
        text: cosines(data.iter().map(|item| &item["embedding"]), request)?,
        tokens: tokens(count(&usage["prompt_tokens"]).or(count(&usage["total_tokens"])), Some(0)),
        cost_usd: reported_cost(usage),
        model_version: body["model"].as_str().map(Into::into),
        ..Answer::default()
    })
}

/// Google takes the settings beside each text.
fn gemini_body(model: &ChatModel, request: &Request) -> Value {
    let one = |text| {
        let mut fields = model.settings.clone();
        fields.insert("model".into(), format!("models/{}", model.name).into());
        fields.insert("content".into(), json!({"role": "user", "parts": [{"text": text}]}));
        fields
    };
    json!({"requests": texts(request).map(one).collect::<Vec<_>>()})
}

fn read_gemini(body: &Value, request: &Request) -> Option<Answer> {
    Some(Answer {
        text: cosines(items(&body["embeddings"]).map(|item| &item["values"]), request)?,
        tokens: tokens(count(&body["usageMetadata"]["promptTokenCount"]), Some(0)),
        ..Answer::default()
    })
}

/// None unless there is a sound vector for each text. A blank text is like no other.
fn cosines<'a>(vectors: impl Iterator<Item = &'a Value>, request: &Request) -> Option<String> {
    let numbers = |vector: &Value| vector.as_array()?.iter().map(Value::as_f64).collect();
    let vectors: Vec<Vec<f64>> = vectors.map(numbers).collect::<Option<_>>()?;
    let blanks = request.messages.iter().map(|message| is_blank(&message.content));
    let mut embedded = (vectors.len() == request.messages.len()).then(|| vectors.iter().zip(blanks))?;
    let (first, first_is_blank) = embedded.next()?;
    let cosines =
        embedded.map(|(other, blank)| if first_is_blank || blank { Some(0.0) } else { cosine(first, other) });
    Some(Value::from(cosines.collect::<Option<Vec<_>>>()?).to_string())
}

fn cosine(one: &[f64], other: &[f64]) -> Option<f64> {
    let dot = |one: &[f64], other: &[f64]| one.iter().zip(other).map(|(a, b)| a * b).sum::<f64>();
    let cosine = dot(one, other) / (dot(one, one) * dot(other, other)).sqrt();
    (one.len() == other.len() && cosine.is_finite()).then(|| cosine.clamp(-1.0, 1.0))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::call::provider::{Provider, body::Settings};
    use crate::call::{Endpoint, Message, Role};

    /// These are what the makers' Python SDKs sent, but for OpenAI's asking for base64.
    #[test]
    fn all_texts_go_in_one_request_with_the_settings_and_no_temperature() {
        let request = Request::from(["a", ""].map(|text| Message::new(Role::User, text)).to_vec());
        let openai = json!({"model": "m", "input": ["a", "-"], "size": 8});
        let one = |text| json!({"model": "models/m", "content": {"role": "user", "parts": [{"text": text}]}, "size": 8});
        for (prefix, root, url, body) in [
            ("mistral", "v1", "v1/embeddings", openai.clone()),
            ("azure", "openai", "openai/v1/embeddings", openai.clone()),
            ("azure", "openai?api-version=1", "openai/deployments/m/embeddings?api-version=1", openai),
            ("gemini", "v1", "v1/models/m:batchEmbedContents", json!({"requests": [one("a"), one("-")]})),
        ] {
            let (provider, root) =
                (Provider::find(prefix).unwrap(), Endpoint::new(&format!("http://h/{root}")).unwrap());
            let model = |format| {
                ChatModel::new(
                    provider,
                    format,
                    "m",
                    [("size".into(), 8.into())].into_iter().collect(),
                    &root,
                )
            };
            let (embedder, chat) = (model(provider.embeddings.unwrap()), model(provider.format));
            let settings = Settings::of(&embedder);
            assert_eq!(settings.body(&embedder, &request, settings.open), body);
            assert_eq!(
                provider.endpoint_of(embedder.format, "m", &root).url().as_str(),
                format!("http://h/{url}")
            );
            assert_ne!(embedder.identity(), chat.identity());
        }
        let reply = json!({"embeddings": [{"values": [1, 0]}, {"values": [3, 4]}], "usageMetadata": {"promptTokenCount": 2}});
        let request = Request::from(["a", "b"].map(|text| Message::new(Role::User, text)).to_vec());
        let answer = read_gemini(&reply, &request).unwrap();
        assert_eq!((&*answer.text, answer.tokens), ("[0.6]", tokens(Some(2), Some(0))));
    }

    fn read(texts: &[&str], data: Value) -> Option<String> {
        let messages: Vec<_> = texts.iter().map(|text| Message::new(Role::User, *text)).collect();
        Some(read_openai(&json!({"data": data}), &messages.into())?.text)
    }

    #[test]
    fn vectors_are_taken_by_index_and_a_blank_text_is_like_nothing() {
        let data = json!([
            {"index": 2, "embedding": [3, 4]}, {"index": 0, "embedding": [1, 0]}, {"index": 1, "embedding": [-2, 0]},
        ]);
        assert_eq!(read(&["a", "b", "c"], data.clone()).unwrap(), "[-1.0,0.6]");
        assert_eq!(read(&["a", " ", "c"], data.clone()).unwrap(), "[0.0,0.6]");
        assert_eq!(read(&["a", "b"], data), None);
        for unsound in [json!([0, 0]), json!([1]), json!([1, null]), json!("AAAA")] {
            assert_eq!(read(&["a", "b"], json!([{"embedding": [1, 0]}, {"embedding": unsound}])), None);
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_cosine_ignores_length(vector in prop::collection::vec(0.01..1.0, 1..50), scale in 0.01..100.0_f64) {
            let opposite: Vec<f64> = vector.iter().map(|number: &f64| -scale * number).collect();
            prop_assert!((cosine(&vector, &vector).unwrap() - 1.0).abs() < 1e-12);
            prop_assert!((cosine(&vector, &opposite).unwrap() + 1.0).abs() < 1e-12);
        }
    }
}
