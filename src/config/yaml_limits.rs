//! Weighs YAML before it is built, as aliases and directives let a small file stand for an enormous one.

use std::cell::Cell;
use std::fmt;

use serde::de::{self, DeserializeSeed, EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor};

use crate::source::MIB;

const LARGEST_YAML: usize = 4 * MIB;
/// For a config with all that it includes, and every alias written out.
const HEAVIEST_CONFIG: usize = 32 * MIB;
/// About what a value takes in memory, besides its text.
const VALUE_WEIGHT: usize = 64;
/// The parser stops at 128 levels, but only after a scan whose time grows with the square of the depth.
const MOST_OPEN_BRACKETS: usize = 1000;

/// How much a config weighs so far.
#[derive(Default)]
pub struct Weight(Cell<usize>);

impl Weight {
    pub fn add(&self, bytes: usize) -> Result<(), String> {
        self.0.set(self.0.get().saturating_add(bytes));
        if self.0.get() > HEAVIEST_CONFIG {
            return Err(format!(
                "with its aliases and directives written out, the config is over {} MiB, which is the \
                 limit. Move data into a data file",
                HEAVIEST_CONFIG / MIB
            ));
        }
        Ok(())
    }

    /// Adds a YAML file's values. Faults of syntax are left for the parser proper to name.
    pub fn add_yaml(&self, text: &str) -> Result<(), String> {
        let too_deep = || "it nests over 128 levels deep, which is the limit. Flatten it".to_owned();
        let mut open = 0_usize;
        for byte in text.bytes() {
            open = (open + usize::from(b"[{".contains(&byte))).saturating_sub(b"]}".contains(&byte).into());
            if open > MOST_OPEN_BRACKETS {
                return Err(too_deep());
            }
        }
        let fault = self.deserialize(serde_yaml::Deserializer::from_str(text)).err();
        match fault.map(|fault| fault.to_string()).unwrap_or_default() {
            fault if fault.starts_with("recursion limit") => Err(too_deep()),
            fault if fault.starts_with("repetition limit") => self.add(usize::MAX),
            _ => self.add(0),
        }
    }

    fn count<E: de::Error>(&self, text: usize) -> Result<(), E> {
        self.add(VALUE_WEIGHT + text).map_err(E::custom)
    }
}

pub fn check_size(bytes: &[u8]) -> Result<(), String> {
    if bytes.len() > LARGEST_YAML {
        let most = LARGEST_YAML / MIB;
        return Err(format!(
            "it is over {most} MiB, which is the limit for YAML. Move data into a data file"
        ));
    }
    Ok(())
}

impl<'de> DeserializeSeed<'de> for &Weight {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, value: D) -> Result<(), D::Error> {
        value.deserialize_any(self)
    }
}

macro_rules! count_scalars {
    ($($visit:ident: $scalar:ty),*) => {$(
        fn $visit<E: de::Error>(self, _: $scalar) -> Result<(), E> {
            self.count(0)
        }
    )*};
}

impl<'de> Visitor<'de> for &Weight {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("any YAML value")
    }

    count_scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64);

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        self.count(0)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        self.count(text.len())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(self)?.is_some() {}
        self.count(0)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        while entries.next_entry_seed(self, self)?.is_some() {}
        self.count(0)
    }

    /// A tagged value, such as `!include`.
    fn visit_enum<A: EnumAccess<'de>>(self, tagged: A) -> Result<(), A::Error> {
        tagged.variant_seed(self)?.1.newtype_variant_seed(self)
    }
}
