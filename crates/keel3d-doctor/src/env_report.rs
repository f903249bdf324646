//! `keel3d env`: a report to paste in public, with home folders and user names hidden.

use std::collections::BTreeMap;
use std::path::Path;

use regex::bytes::Regex;
use serde_json::{Value, json};

use crate::facts::machine::{Machine, Trial};
use crate::facts::{Environment, read_text, variable};
use crate::finding::{Finding, id};
use crate::known::libraries::is_gpu_variant;
use crate::known::symbols::StringAbi;
use crate::{ascii_regex, report};

/// Only these are shown, since others may hold secrets.
const VARIABLES: [&str; 10] = [
    "CUDA_HOME",
    "CUDA_PATH",
    "CUDA_VISIBLE_DEVICES",
    "FORCE_CUDA",
    "KEEL3D_MAX_ARCH",
    "LD_LIBRARY_PATH",
    "LD_PRELOAD",
    "PYTHONPATH",
    "TORCH_CUDA_ARCH_LIST",
    "TORCH_EXTENSIONS_DIR",
];
const ALWAYS_LISTED: [&str; 9] =
    ["keel3d", "llvmlite", "mkl", "ninja", "numba", "numpy", "setuptools", "torch", "triton"];

struct Mask(Vec<(Regex, &'static str)>);

impl Mask {
    fn new() -> Self {
        let home = std::env::home_dir().filter(|home| home.parent().is_some());
        let homes = home.iter().flat_map(|home| [Some(home.clone()), home.canonicalize().ok()]).flatten();
        let literal = |text: &str| text.bytes().map(|byte| format!(r"\x{byte:02x}")).collect::<String>();
        let mut masks: Vec<_> = homes
            .map(|home| format!(r"(^|[^\w/.-]){}([^\w.-]|$)", literal(home.to_string_lossy().trim_end_matches('/'))))
            .map(|pattern| (ascii_regex(&pattern), "${1}~${2}"))
            .collect();
        masks.push((ascii_regex(r"((?:/home\d*|/[Uu]sers|\\Users)[/\\])[^/\\:\s']+"), "${1}<user>"));
        let names = ["USER", "LOGNAME", "USERNAME", "SUDO_USER"].into_iter().filter_map(variable);
        for name in names.chain(home.as_deref().map(crate::binary::file_name)) {
            // A short name would also match ordinary words, so it is hidden only as a whole folder.
            let (start, end) =
                if name.len() > 4 { ("^|[^A-Za-z0-9]", "[^A-Za-z]|$") } else { (r"[/\\]", r"[/\\:\s]|$") };
            masks.push((ascii_regex(&format!("({start}){}({end})", literal(&name))), "${1}<user>${2}"));
        }
        Self(masks)
    }

    fn apply(&self, value: &mut Value) {
        match value {
            Value::String(text) => {
                // Twice, since neighbouring matches share the character between them.
                for (pattern, replacement) in self.0.iter().flat_map(|mask| [mask, mask]) {
                    *text =
                        String::from_utf8_lossy(&pattern.replace_all(text.as_bytes(), replacement.as_bytes())).into();
                }
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.apply(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.apply(field)),
            _ => {}
        }
    }
}

fn system_name() -> String {
    let release = read_text(Path::new("/etc/os-release"));
    let name = release.lines().find_map(|line| line.strip_prefix("PRETTY_NAME="));
    name.map_or(std::env::consts::OS, |name| name.trim_matches('"')).into()
}

fn packages(env: &Environment) -> BTreeMap<&str, &str> {
    let listed = env.distributions.iter().filter(|found| {
        let is_compiled = || {
            env.packages.iter().any(|package| !package.binaries.is_empty() && found.top_level.contains(&package.name))
        };
        ALWAYS_LISTED.contains(&found.name.as_str()) || is_gpu_variant(&found.name) || is_compiled()
    });
    // Reversed, so that the first of a name on `sys.path` stays.
    listed.map(|found| (found.name.as_str(), found.version.as_str())).collect::<Vec<_>>().into_iter().rev().collect()
}

pub(crate) fn json(env: &Environment, machine: &Machine, findings: &[Finding]) -> Value {
    let text = |value: Option<crate::known::Release>| value.map(|value| value.to_string());
    let gpus = machine.gpus.iter().map(|gpu| {
        let ran = (gpu.trial != Trial::NotTried).then_some(gpu.trial == Trial::Ran);
        json!({ "name": gpu.name, "arch": gpu.arch.to_string(), "ran_kernel": ran })
    });
    let variables: BTreeMap<_, _> = VARIABLES.iter().filter_map(|&name| Some((name, variable(name)?))).collect();
    let findings = findings.iter().map(|f| json!({ "cause": f.cause, "severity": f.severity, "summary": f.summary }));
    let mut report = json!({
        "schema": report::SCHEMA,
        "keel3d": env!("CARGO_PKG_VERSION"),
        "system": { "name": system_name(), "processor": std::env::consts::ARCH, "glibc": text(env.interpreter.glibc) },
        "python": {
            "version": env.python.version,
            "executable": env.python.executable.to_string_lossy(),
            "starts": !env.python.is_broken,
        },
        "torch": env.torch.as_ref().map(|torch| json!({
            "version": torch.version,
            "cuda": text(torch.cuda),
            "cxx11_abi": torch.string_abi().map(|abi| abi == StringAbi::Cxx11),
            "folder": torch.folder.to_string_lossy(),
        })),
        "driver": machine.driver.as_ref().map(|driver| json!({
            "version": driver.version,
            "cuda": driver.cuda.to_string(),
            "kernel_module": machine.kernel_module,
        })),
        "gpus": gpus.collect::<Vec<_>>(),
        "toolkit": env.toolkit.nvcc.as_ref().map(|nvcc| json!({
            "nvcc": nvcc.to_string_lossy(),
            "cuda": text(env.toolkit.release),
        })),
        "variables": variables,
        "packages": packages(env),
        "findings": findings.collect::<Vec<_>>(),
    });
    Mask::new().apply(&mut report);
    report
}

/// "key value, key value".
fn in_words(value: &Value) -> String {
    match value {
        Value::Null => "none".into(),
        Value::String(text) => text.clone(),
        Value::Object(fields) => {
            let known = fields.iter().filter(|(_, value)| !value.is_null());
            known.map(|(key, value)| format!("{key} {}", in_words(value))).collect::<Vec<_>>().join(", ")
        }
        other => other.to_string(),
    }
}

/// Made from the JSON, so that it hides the same.
pub(crate) fn text(report: &Value) -> String {
    let mut rows: Vec<_> =
        ["keel3d", "system", "python", "torch", "driver", "toolkit"].map(|key| (key, in_words(&report[key]))).into();
    let list = |key: &str| report[key].as_array().into_iter().flatten();
    rows.extend(list("gpus").map(|gpu| ("gpu", in_words(gpu))));
    let mut text = report::table(&rows, "");
    for key in ["variables", "packages"] {
        let rows: Vec<_> = report[key]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, value)| (name.as_str(), in_words(value)))
            .collect();
        if !rows.is_empty() {
            text += &format!("\n{key}\n{}", report::table(&rows, "  "));
        }
    }
    let findings = list("findings")
        .map(|f| format!("\n{}[{}]: {}", id(&f["severity"]), id(&f["cause"]), report::printable(&id(&f["summary"]))));
    text + &findings.collect::<String>() + "\n"
}
