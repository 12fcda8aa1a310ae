//! A file's bytes as text.

use std::borrow::Cow;

/// Text from a file's bytes, in `encoding` or else the one detected, with `\n` for every line break.
pub fn decode(bytes: &[u8], encoding: Option<&'static encoding_rs::Encoding>) -> String {
    text_in(bytes, encoding).into_owned()
}

/// As [`decode`], with no copy where the bytes are that text already.
pub(crate) fn text_in<'a>(bytes: &'a [u8], encoding: Option<&'static encoding_rs::Encoding>) -> Cow<'a, str> {
    let encoding = encoding.unwrap_or_else(|| {
        let mut detector = chardetng::EncodingDetector::new(chardetng::Iso2022JpDetection::Deny);
        detector.feed(bytes, true);
        detector.guess(None, chardetng::Utf8Detection::Allow)
    });
    unix_line_breaks(encoding.decode(bytes).0)
}

pub(crate) fn unix_line_breaks(text: Cow<'_, str>) -> Cow<'_, str> {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text }
}
