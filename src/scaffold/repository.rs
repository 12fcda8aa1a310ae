//! The repository around a new config, and the workflow that runs it there.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::{Answerer, Draft, render, yaml};
use crate::config::DEFAULT_CONFIG;
use crate::error::{Error, Result};
use crate::source::{folder_of, folder_or_here, tidy};

const WORKFLOW: &str = include_str!("../../templates/workflow.yml.j2");

const USUAL_JOB: &str = "eval";

pub struct Repository {
    /// From the current folder.
    root: PathBuf,
}

impl Repository {
    /// The git repository that holds `folder`. With none, the current folder if that holds it, or else itself.
    pub fn around(folder: &Path) -> Result<Self> {
        let (here, folder) = (absolute(Path::new(""))?, absolute(folder)?);
        let tracked = folder.ancestors().find(|folder| folder.join(".git").exists());
        let root = tracked.unwrap_or(if folder.starts_with(&here) { &here } else { &folder });
        Ok(Self { root: route(&here, root)?.into() })
    }

    pub fn holds(&self, path: &Path) -> Result<bool> {
        Ok(absolute(path)?.starts_with(absolute(&self.root)?))
    }

    pub fn workflow(&self, config: &Path, answerer: &Answerer) -> Result<Draft> {
        let name = route(&self.root, config)?;
        let setting = (name != DEFAULT_CONFIG).then(|| format!("config: {}", yaml::scalar(&name)));
        let program = answerer.program().unwrap_or_default();
        let beside_app = |file: &str| {
            let folder =
                [folder_of(config), &self.root].into_iter().find(|folder| folder.join(file).exists())?;
            route(&self.root, &folder.join(file)).ok()
        };
        let requirements = beside_app("requirements.txt").map(|file| {
            yaml::scalar(&format!("pip install -r {}", shlex::try_quote(&file).unwrap_or_default()))
        });
        let job = self.job_name(&name, setting.as_deref());
        let context = json!({
            "job": job,
            "branch": yaml::scalar(&self.default_branch()),
            "setting": setting,
            "secret": answerer.secret(),
            "is_own_app": !matches!(answerer, Answerer::Model(_)),
            "is_python": program.starts_with("python"),
            "is_node": matches!(program, "node" | "npm" | "npx"),
            "requirements": requirements,
        });
        Ok(Draft { path: self.workflow_file(&job), text: render(WORKFLOW, &context)? })
    }

    /// A second config in a repository gets a workflow and a job of its own, so that each can be a required check.
    fn job_name(&self, config: &str, setting: Option<&str>) -> String {
        let usual = std::fs::read_to_string(self.workflow_file(USUAL_JOB)).ok();
        let runs_another = |text: String| match setting {
            Some(setting) => !text.contains(setting),
            None => text.contains("config: ") && !text.contains(&format!("config: {DEFAULT_CONFIG}")),
        };
        // A job's id is ASCII, and other letters must still keep two folders apart.
        let spelled = |letter: char| match letter {
            _ if letter.is_ascii_alphanumeric() => letter.to_string(),
            _ if letter.is_ascii() => "-".to_owned(),
            _ => format!("{:x}", u32::from(letter)),
        };
        match &*folder_of(Path::new(config)).to_string_lossy() {
            _ if !usual.is_some_and(runs_another) => USUAL_JOB.to_owned(),
            "" => format!("{USUAL_JOB}-root"),
            folder => format!("{USUAL_JOB}-{}", folder.chars().map(spelled).collect::<String>()),
        }
    }

    fn workflow_file(&self, job: &str) -> PathBuf {
        self.root.join(format!(".github/workflows/{job}.yml"))
    }

    /// Baselines come from pushes to this branch.
    fn default_branch(&self) -> String {
        let branch = |file: &str, prefix: &str| {
            let text = std::fs::read_to_string(self.root.join(".git").join(file)).ok()?;
            Some(text.trim().strip_prefix(prefix)?.to_owned())
        };
        let checked_out = || branch("HEAD", "ref: refs/heads/").filter(|branch| branch == "master");
        let of_remote = branch("refs/remotes/origin/HEAD", "ref: refs/remotes/origin/");
        of_remote.or_else(checked_out).unwrap_or_else(|| "main".into())
    }
}

fn absolute(path: &Path) -> Result<PathBuf> {
    Ok(tidy(&std::path::absolute(folder_or_here(path)).map_err(Error::io("find", path))?))
}

/// The way from a folder to a path, with `/` on every system.
pub fn route(folder: &Path, path: &Path) -> Result<String> {
    Ok(crate::source::route(&absolute(folder)?, &absolute(path)?))
}
