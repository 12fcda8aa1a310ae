//! A bare HTTP server, which can also misbehave in ways that a proper one would not.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub query: HashMap<String, String>,
    /// By lower-case name.
    pub headers: HashMap<String, String>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    pub fn parameter(&self, name: &str) -> &str {
        self.query.get(name).map_or("", String::as_str)
    }
}

#[derive(Clone, Debug)]
pub struct Response {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: Vec<u8>,
    pub delivery: Delivery,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Delivery {
    Whole,
    /// The connection closes with nothing said.
    Dropped,
    /// It closes halfway through the body.
    CutOff,
    /// The same, where no length was announced, so that HTTP cannot tell.
    CutOffQuietly,
    /// The body, again and again, with this pause between.
    Endless(Duration),
}

impl Response {
    pub fn bytes(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self { status, headers: Vec::new(), body: body.into(), delivery: Delivery::Whole }
    }

    pub fn json(status: u16, body: Value) -> Self {
        Self::bytes(status, body.to_string()).with("content-type", "application/json")
    }

    pub fn delivered(self, delivery: Delivery) -> Self {
        Self { delivery, ..self }
    }

    pub fn with(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }
}

/// Serves until the process ends, and gives its address.
pub fn serve(handle: impl Fn(Request) -> Response + Send + Sync + 'static) -> String {
    let (listener, handle) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(handle));
    let address = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let handle = handle.clone();
            std::thread::spawn(move || converse(stream, &*handle));
        }
    });
    address
}

fn converse(mut stream: TcpStream, handle: &dyn Fn(Request) -> Response) -> Option<()> {
    stream.set_nodelay(true).ok()?;
    let mut reader = BufReader::new(stream.try_clone().ok()?);
    loop {
        let Response { status, headers, body, delivery } = handle(read_request(&mut reader)?);
        let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let announced = format!("content-length: {}", body.len());
        let (framing, sent) = match delivery {
            Delivery::Whole => (&*announced, body.len()),
            Delivery::Dropped => return None,
            Delivery::CutOff => (&*announced, body.len() / 2),
            Delivery::CutOffQuietly | Delivery::Endless(_) => ("connection: close", body.len() / 2),
        };
        let head = format!("HTTP/1.1 {status} X\r\n{framing}\r\n{headers}\r\n");
        stream.write_all(&[head.as_bytes(), &body[..sent]].concat()).ok()?;
        while let Delivery::Endless(pause) = delivery {
            std::thread::sleep(pause);
            stream.write_all(&body).ok()?;
        }
        if delivery != Delivery::Whole {
            return None;
        }
    }
}

fn read_request(reader: &mut impl BufRead) -> Option<Request> {
    let mut lines = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let first = lines.next()?;
    let (method, target) = first.split_once(' ')?;
    let url = url::Url::parse(&format!("http://host{}", target.split(' ').next()?)).ok()?;
    let header = |line: String| {
        line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().to_owned()))
    };
    let headers: HashMap<_, _> = lines.filter_map(header).collect();
    let mut body = Vec::new();
    reader
        .take(headers.get("content-length").map_or(Some(0), |length| length.parse().ok())?)
        .read_to_end(&mut body)
        .ok()?;
    let query = url.query_pairs().into_owned().collect();
    Some(Request { method: method.to_owned(), path: url.path().to_owned(), query, headers, body })
}
