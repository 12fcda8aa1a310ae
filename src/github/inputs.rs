//! The action's inputs. Their defaults are here as well as in `action.yml`, because an empty value overrides those.

use std::path::PathBuf;

use crate::call::Fingerprint;
use crate::config::{DEFAULT_CONFIG, DEFAULT_OUT};
use crate::error::{Error, Result};
use crate::results::Shard;
use crate::secrets::Environment;
use crate::source::tidy;

/// When to post a comment. One that exists is always kept up to date, unless this is `Never`.
#[derive(Clone, Copy, PartialEq)]
pub enum CommentMode {
    Always,
    OnChange,
    Never,
}

pub struct Inputs {
    pub config: PathBuf,
    pub token: Option<String>,
    pub baseline: Option<PathBuf>,
    pub name: Option<String>,
    pub comment: CommentMode,
    pub rows: bool,
    pub check: bool,
    pub fail: bool,
    pub skip_forks: bool,
    pub template: Option<PathBuf>,
    pub out: PathBuf,
    pub shard: Option<Shard>,
    /// Files, folders and globs.
    pub results: Vec<String>,
}

impl Inputs {
    pub fn read(environment: &Environment) -> Result<Self> {
        let text = |name: &str| input(environment, name);
        let workspace = std::env::current_dir().unwrap_or_default();
        let path = |name| {
            text(name).map(|path| {
                tidy(std::path::Path::new(path).strip_prefix(&workspace).unwrap_or(path.as_ref()))
            })
        };
        let flag = |name| choice(environment, name, &[("true", true), ("false", false)]);
        let modes = [
            ("always", CommentMode::Always),
            ("on-change", CommentMode::OnChange),
            ("never", CommentMode::Never),
        ];
        let inputs = Self {
            config: path("config").unwrap_or_else(|| DEFAULT_CONFIG.into()),
            token: text("github-token").map(str::to_owned),
            baseline: path("baseline"),
            name: text("name").map(str::to_owned),
            comment: choice(environment, "comment", &modes)?,
            rows: flag("rows")?,
            check: flag("check")?,
            fail: flag("fail")?,
            skip_forks: choice(environment, "forks", &[("fail", false), ("skip", true)])?,
            template: path("template"),
            out: path("out").unwrap_or_else(|| DEFAULT_OUT.into()),
            shard: text("shard")
                .map(str::parse)
                .transpose()
                .map_err(|error: String| Error::Config(error).at("the input `shard`"))?,
            results: text("results").into_iter().flat_map(str::split_whitespace).map(str::to_owned).collect(),
        };
        if inputs.shard.is_some() && !inputs.results.is_empty() {
            return Err(Error::Config(
                "a job is either a `shard`, or merges the `results` of shards. Remove one input".into(),
            ));
        }
        Ok(inputs)
    }

    /// What keeps this evaluation's comment, baseline and cache apart from others in the repository.
    pub fn key(&self) -> String {
        let name = self.title().unwrap_or_else(|| "eval".into());
        let safe = |letter: char| if letter.is_ascii_alphanumeric() { letter } else { '_' };
        let readable: String = name.chars().map(safe).take(40).collect();
        if readable == name {
            name
        } else {
            format!("{readable}-{}", &Fingerprint::of([name]).to_string()[..8])
        }
    }

    /// The evaluation's name, unless it is the repository's only one.
    pub fn title(&self) -> Option<String> {
        let config = self.config.to_string_lossy().replace('\\', "/");
        self.name.clone().or((config != DEFAULT_CONFIG).then_some(config))
    }

    /// The options with which `show` finds this evaluation.
    pub fn show_options(&self) -> Vec<String> {
        let config = self.config.to_string_lossy().into_owned();
        if config == DEFAULT_CONFIG { Vec::new() } else { vec!["--config".into(), config] }
    }
}

/// The runner keeps a name's hyphens, and some shells drop such variables, so both spellings count.
fn input<'a>(environment: &'a Environment, name: &str) -> Option<&'a str> {
    let variable = format!("INPUT_{}", name.to_uppercase());
    environment.get(&variable).or_else(|| environment.get(&variable.replace('-', "_")))
}

/// The first choice is the default.
fn choice<T: Copy>(environment: &Environment, name: &str, choices: &[(&str, T)]) -> Result<T> {
    let given = input(environment, name).unwrap_or(choices[0].0);
    choices.iter().find(|(text, _)| text.eq_ignore_ascii_case(given)).map(|(_, value)| *value).ok_or_else(
        || {
            let valid: Vec<_> = choices.iter().map(|(text, _)| *text).collect();
            Error::Config(format!("the input `{name}` is `{given}`. Write one of: {}", valid.join(", ")))
        },
    )
}
