//! A value as a message has it, before it has a type. JSON is parsed one level at a time, and text is borrowed.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use changefeed_model::Value;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer as _};
use serde_json::value::RawValue;

use super::{Result, malformed};
use crate::{Datum, Fields};

#[derive(Clone, Debug)]
pub enum Sent<'a> {
    Null,
    Bool(bool),
    /// As the message spells it.
    Number(Cow<'a, str>),
    Text(Cow<'a, str>),
    Bytes(&'a [u8]),
    /// The JSON of an object or an array.
    Nested(&'a str),
    Struct(&'a Fields),
    List(&'a [Datum]),
    /// One that has been given a type before.
    Typed(Value<'a>),
}

impl<'a> Sent<'a> {
    /// `None` for a string with half of a surrogate pair.
    fn of_json(json: &'a RawValue) -> Option<Self> {
        let json = json.get();
        Some(match json.as_bytes().first()? {
            b'n' => Self::Null,
            b't' | b'f' => Self::Bool(json == "true"),
            b'"' => Self::Text(unquoted(json)?),
            b'{' | b'[' => Self::Nested(json),
            _ => Self::Number(json.into()),
        })
    }

    pub fn of_datum(datum: &'a Datum) -> Self {
        match datum {
            Datum::Null => Self::Null,
            Datum::Bool(flag) => Self::Bool(*flag),
            Datum::Number(digits) => Self::Number(digits.into()),
            Datum::Text(text) => Self::Text(text.into()),
            Datum::Bytes(bytes) => Self::Bytes(bytes),
            Datum::List(items) => Self::List(items),
            Datum::Struct(fields) => Self::Struct(fields),
        }
    }

    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// A number, which many protocols put in a string.
    pub fn digits(&self) -> Option<&str> {
        if let Self::Text(text) | Self::Number(text) = self { Some(text) } else { None }
    }

    pub fn integer<T: std::str::FromStr>(&self) -> Option<T> {
        if let Self::Number(digits) = self { digits.parse().ok() } else { None }
    }

    pub fn object(&self) -> Option<Object<'a>> {
        match self {
            Self::Nested(json) => Object::of_json(json),
            Self::Struct(fields) => Some(Object::of_fields(fields)),
            _ => None,
        }
    }

    pub fn list(&self) -> Option<Vec<Self>> {
        match self {
            Self::Nested(json) => {
                serde_json::from_str::<Vec<&RawValue>>(json).ok()?.into_iter().map(Self::of_json).collect()
            }
            Self::List(items) => Some(items.iter().map(Self::of_datum).collect()),
            _ => None,
        }
    }
}

/// Named values, in the message's order.
#[derive(Clone, Debug, Default)]
pub struct Object<'a>(pub Vec<(Cow<'a, str>, Sent<'a>)>);

impl<'a> Object<'a> {
    /// `what` names it in the error.
    pub fn parse(what: &str, json: &'a [u8]) -> Result<Self> {
        let object = str::from_utf8(json).ok().and_then(Self::of_json);
        object.ok_or_else(|| malformed(format!("{what} is not a JSON object")))
    }

    fn of_json(json: &'a str) -> Option<Self> {
        let member = |(name, value): (&'a RawValue, _)| Some((unquoted(name.get())?, Sent::of_json(value)?));
        raw_members(json)?.into_iter().map(member).collect::<Option<_>>().map(Self)
    }

    pub fn of_fields(fields: &'a Fields) -> Self {
        Self(fields.0.iter().map(|(name, datum)| (name.into(), Sent::of_datum(datum))).collect())
    }

    /// `None` also for null. Of a member that comes twice, the last counts.
    pub fn get(&self, name: &str) -> Option<&Sent<'a>> {
        let found = self.0.iter().rfind(|(known, _)| known == name);
        found.map(|(_, sent)| sent).filter(|sent| !matches!(sent, Sent::Null))
    }

    /// A member that may be absent or null, and is otherwise what `read` takes.
    pub fn optional<'s, T>(&'s self, name: &str, read: impl FnOnce(&'s Sent<'a>) -> Option<T>) -> Result<Option<T>> {
        let wrong = || malformed(format!("{name} has the wrong type"));
        self.get(name).map(|sent| read(sent).ok_or_else(wrong)).transpose()
    }

    pub fn required<'s, T>(&'s self, name: &str, read: impl FnOnce(&'s Sent<'a>) -> Option<T>) -> Result<T> {
        self.optional(name, read)?.ok_or_else(|| malformed(format!("{name} is missing")))
    }

    pub fn flag(&self, name: &str) -> Result<bool> {
        let read = |sent: &Sent<'_>| if let Sent::Bool(flag) = sent { Some(*flag) } else { None };
        Ok(self.optional(name, read)? == Some(true))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| &**name)
    }
}

/// The text of a JSON string.
pub fn unquoted(json: &str) -> Option<Cow<'_, str>> {
    match json.contains('\\') {
        true => serde_json::from_str::<String>(json).ok().map(Cow::Owned),
        false => json.strip_prefix('"')?.strip_suffix('"').map(Cow::Borrowed),
    }
}

pub fn raw_members(json: &str) -> Option<Vec<(&RawValue, &RawValue)>> {
    let mut input = serde_json::Deserializer::from_str(json);
    let members = input.deserialize_map(Members(PhantomData)).ok()?;
    input.end().ok().map(|()| members)
}

struct Members<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for Members<T> {
    type Value = Vec<(T, T)>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> std::result::Result<Self::Value, A::Error> {
        let mut members = Vec::with_capacity(8);
        while let Some(member) = map.next_entry()? {
            members.push(member);
        }
        Ok(members)
    }
}
