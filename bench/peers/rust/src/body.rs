//! Reading a request's body.

use std::{borrow::Cow, io::Read};

use flate2::bufread::GzDecoder;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{Result, wire};

pub const CONTENT_ENCODING: &str = "content-encoding";

/// A JSON body, decompressed.
pub struct Body<'a> {
    pub text: Cow<'a, [u8]>,
    pub was_compressed: bool,
    pub call: Option<Call>,
}

#[derive(Deserialize)]
pub struct Call {
    pub name: String,
    #[serde(default)]
    pub arguments: Map<String, Value>,
}

/// The members that make a tool call. The rest are checked and passed over,
/// which spares building a tree of a large conversation.
#[derive(Deserialize)]
struct Envelope {
    method: Option<String>,
    params: Option<Call>,
}

impl<'a> Body<'a> {
    pub fn read(request: &'a wire::HttpRequestEvaluation) -> Result<Self> {
        let was_compressed = request.headers.iter().any(|h| h.name == CONTENT_ENCODING && h.value == "gzip");
        let mut text = Cow::Borrowed(&request.body[..]);
        if was_compressed {
            let mut plain = Vec::with_capacity(4 * text.len());
            GzDecoder::new(&text[..]).read_to_end(&mut plain)?;
            text = Cow::Owned(plain);
        }
        let Envelope { method, params } = serde_json::from_slice(&text)?;
        let call = params.filter(|_| method.as_deref() == Some("tools/call"));
        Ok(Self { text, was_compressed, call })
    }

    /// Returns the text with its JSON escapes resolved, unless it has none.
    pub fn resolved(&self) -> Option<Vec<u8>> {
        let mut rest = &self.text[..];
        let mut resolved = Vec::new();
        while let Some(at) = memchr::memchr(b'\\', rest) {
            resolved.reserve(rest.len());
            resolved.extend_from_slice(&rest[..at]);
            let (character, length) = escape(&rest[at..]);
            resolved.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
            rest = &rest[at + length..];
        }
        (!resolved.is_empty()).then(|| {
            resolved.extend_from_slice(rest);
            resolved
        })
    }
}

/// Decodes the escape that opens some valid JSON text, and gives its length.
/// Each half of a surrogate pair becomes U+FFFD, which no detector seeks.
fn escape(text: &[u8]) -> (char, usize) {
    match text[1] {
        b'u' => {
            let unit = str::from_utf8(&text[2..6]).ok().and_then(|hex| u32::from_str_radix(hex, 16).ok());
            (unit.and_then(char::from_u32).unwrap_or(char::REPLACEMENT_CHARACTER), 6)
        }
        b'n' => ('\n', 2),
        b't' => ('\t', 2),
        b'r' => ('\r', 2),
        b'b' => ('\u{8}', 2),
        b'f' => ('\u{c}', 2),
        other => (char::from(other), 2),
    }
}
