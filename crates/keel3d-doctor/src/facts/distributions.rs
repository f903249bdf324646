//! What pip and its like recorded: versions, requirements and files.

use std::cell::LazyCell;
use std::env::consts::ARCH;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::SystemTime;

use base64::Engine;
use pep440_rs::{Version, VersionSpecifiers};
use sha2::{Digest, Sha256};

use super::{listing, modified, read_bytes, read_text, tidy};
use crate::binary::{file_name, is_shared_object};
use crate::known::Release;
use crate::known::libraries::is_gpu_variant;

pub(crate) struct Requirement {
    pub name: String,
    /// With their brackets, or empty.
    extras: String,
    pub versions: VersionSpecifiers,
    /// It holds only with an extra, or for some Pythons.
    pub is_conditional: bool,
    pub is_only_extra: bool,
}

impl Requirement {
    /// Leaves out those for other systems.
    pub fn parse(line: &str) -> Option<Self> {
        let (wanted, condition) = line.split_once(';').unwrap_or((line, ""));
        let is_in_name = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        let wanted = wanted.trim();
        let (name, rest) = wanted.split_at(wanted.find(|c| !is_in_name(c)).unwrap_or(wanted.len()));
        let (extras, versions) = rest.split_at(rest.rfind(']').map_or(0, |end| end + 1));
        let versions = versions.trim_matches([' ', '(', ')']);
        let condition = condition.to_ascii_lowercase();
        let is_for_other_systems = condition.contains("win") && !condition.contains("linux");
        let is_for_other_processors = condition.contains("platform_machine") && !condition.contains(ARCH);
        let is_for_others = (is_for_other_systems || is_for_other_processors) && !condition.contains("!=");
        let is_only_extra = condition.contains("extra");
        let is_conditional = is_only_extra || condition.contains("python");
        let versions = VersionSpecifiers::from_str(versions).ok().filter(|_| !is_for_others && !name.is_empty())?;
        Some(Self { name: normalised(name), extras: extras.replace(' ', ""), versions, is_conditional, is_only_extra })
    }

    pub fn allows(&self, version: &str) -> bool {
        Version::from_str(version).ok().is_none_or(|version| self.versions.contains(&version))
    }
}

impl std::fmt::Display for Requirement {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}{}{}", self.name, self.extras, self.versions.to_string().replace(' ', ""))
    }
}

/// A shared object that a RECORD lists.
pub(crate) struct Recorded {
    pub path: PathBuf,
    pub hash: String,
    pub size: Option<u64>,
}

impl Recorded {
    pub fn has_the_size_on_disk(&self) -> bool {
        self.path.metadata().is_ok_and(|metadata| Some(metadata.len()) == self.size)
    }

    pub fn has_the_hash_on_disk(&self) -> bool {
        let Some(mut file) = self.path.is_file().then(|| std::fs::File::open(&self.path).ok()).flatten() else {
            return false;
        };
        let mut digest = Sha256::new();
        let mut chunk = vec![0; 1 << 20];
        while let Ok(length @ 1..) = file.read(&mut chunk) {
            digest.update(&chunk[..length]);
        }
        let found = base64::engine::general_purpose::URL_SAFE_NO_PAD.encode(digest.finalize());
        self.hash.trim_end_matches('=').strip_prefix("sha256=") == Some(&found)
    }
}

/// Where it was installed from, if not from an index.
pub(crate) enum Origin {
    Index,
    Folder(PathBuf),
    /// A repository or a source archive, as pip takes it.
    Source(String),
    /// `setup.py install` recorded nothing, the folder is gone, or it came as a wheel's file, which anyone may have built.
    Unknown,
}

pub(crate) struct Distribution {
    pub name: String,
    pub version: String,
    /// The entry of `sys.path` that holds it.
    pub site: PathBuf,
    pub requirements: Vec<Requirement>,
    pub binaries: Vec<Recorded>,
    pub top_level: Vec<String>,
    info: PathBuf,
}

pub(crate) fn normalised(name: &str) -> String {
    name.trim().to_ascii_lowercase().replace(['_', '.'], "-")
}

/// The values of one field of a METADATA file.
fn fields<'a>(metadata: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    let headers = metadata.lines().take_while(|line| !line.is_empty());
    headers.filter_map(move |line| Some(line.strip_prefix(key)?.strip_prefix(':')?.trim()))
}

impl Distribution {
    fn read(site: &Path, info: &Path) -> Option<Self> {
        let metadata = [info.join("METADATA"), info.join("PKG-INFO"), info.into()].into_iter().find(|p| p.is_file())?;
        let metadata = String::from_utf8_lossy(&read_bytes(&metadata, 256 << 10)).into_owned();
        let of_egg = read_text(&info.join("requires.txt"));
        let of_egg = of_egg.lines().take_while(|line| !line.starts_with('['));
        let mut distribution = Self {
            name: normalised(fields(&metadata, "Name").next()?),
            version: fields(&metadata, "Version").next()?.into(),
            site: site.into(),
            requirements: fields(&metadata, "Requires-Dist").chain(of_egg).filter_map(Requirement::parse).collect(),
            binaries: Vec::new(),
            top_level: read_text(&info.join("top_level.txt")).split_whitespace().map(String::from).collect(),
            info: info.into(),
        };
        distribution.read_record(&read_text(&info.join("RECORD")));
        Some(distribution)
    }

    fn read_record(&mut self, record: &str) {
        let mut rows = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(record.as_bytes());
        let mut row = csv::StringRecord::new();
        while rows.read_record(&mut row).unwrap_or(false) {
            let [path, hash, size] = [0, 1, 2].map(|column| row.get(column).unwrap_or_default());
            let top = path.split(['/', '.']).next().unwrap_or_default();
            if !top.is_empty() && !top.contains('-') && !self.top_level.iter().rev().take(64).any(|name| name == top) {
                self.top_level.push(top.into());
            }
            if is_shared_object(path) {
                let path = tidy(&self.site.join(path));
                self.binaries.push(Recorded { path, hash: hash.into(), size: size.parse().ok() });
            }
        }
    }

    /// "name 1.2".
    pub fn title(&self) -> String {
        format!("{} {}", self.name, self.version)
    }

    /// "name==1.2".
    pub fn pinned(&self) -> String {
        format!("{}=={}", self.name, self.version)
    }

    pub fn requirement(&self, name: &str) -> Option<&Requirement> {
        self.requirements
            .iter()
            .filter(|wanted| wanted.name == name)
            .min_by_key(|wanted| (wanted.is_conditional, wanted.is_only_extra))
    }

    pub fn installed_at(&self) -> Option<SystemTime> {
        modified(&self.info.join("RECORD")).max(modified(&self.info))
    }

    pub fn conda_name(&self) -> &str {
        if self.name == "torch" { "pytorch" } else { &self.name }
    }

    fn conda_record(&self) -> Option<PathBuf> {
        let start = format!("{}-{}-", self.conda_name(), self.version.split('+').next().unwrap_or_default());
        let records = listing(&self.site.ancestors().nth(3)?.join("conda-meta"));
        records.into_iter().find(|record| file_name(record).starts_with(&start))
    }

    pub fn is_from_conda(&self) -> bool {
        match read_text(&self.info.join("INSTALLER")).trim() {
            // Older packages of conda's have an egg's metadata, which names no installer.
            "" => self.conda_record().is_some(),
            installer => installer == "conda",
        }
    }

    /// Its binaries that were installed, and are gone. conda's recipes drop files, such as SciPy's tests, and keep the RECORD.
    pub fn lost_binaries(&self) -> impl Iterator<Item = &Recorded> {
        let of_conda = LazyCell::new(|| {
            self.is_from_conda().then(|| self.conda_record().map(|record| read_text(&record)).unwrap_or_default())
        });
        self.binaries.iter().filter(move |recorded| {
            !recorded.path.exists()
                && of_conda.as_ref().is_none_or(|files| files.contains(&format!("/{}\"", file_name(&recorded.path))))
        })
    }

    /// Whether its wheel was made for everyone, and not on one user's machine.
    pub fn is_prebuilt(&self) -> bool {
        let pins_torch = self.requirement("torch").is_some_and(|torch| torch.to_string().contains("=="));
        read_text(&self.info.join("WHEEL")).contains("manylinux")
            || (pins_torch || is_gpu_variant(&self.name)) && matches!(self.origin(), Origin::Index)
    }

    /// Whether its wheel's tags rule out this Python.
    pub fn is_for_another_python(&self, python: Release) -> bool {
        let wheel = read_text(&self.info.join("WHEEL"));
        let ours = format!("cp{}{}-", python.0, python.1);
        let tags: Vec<_> = fields(&wheel, "Tag").collect();
        !tags.is_empty() && tags.iter().all(|tag| tag.contains("-cp3") && !tag.starts_with(&ours))
    }

    pub fn is_from_index(&self) -> bool {
        matches!(self.origin(), Origin::Index) && !self.version.contains("+git")
    }

    pub fn origin(&self) -> Origin {
        let record: serde_json::Value =
            serde_json::from_str(&read_text(&self.info.join("direct_url.json"))).unwrap_or_default();
        if self.is_from_conda() {
            return Origin::Index;
        }
        let Some(url) = record["url"].as_str() else {
            return if file_name(&self.info).ends_with(".dist-info") { Origin::Index } else { Origin::Unknown };
        };
        if url.ends_with(".whl") {
            return Origin::Unknown;
        }
        let within = record["subdirectory"].as_str();
        let fragment = within.map_or_else(String::new, |within| format!("#subdirectory={within}"));
        match (record["vcs_info"]["vcs"].as_str(), record["vcs_info"]["commit_id"].as_str()) {
            (Some(vcs), Some(commit)) => Origin::Source(format!("{vcs}+{url}@{commit}{fragment}")),
            _ => match url.strip_prefix("file://").map(percent_encoding::percent_decode_str) {
                Some(path) => {
                    let folder = tidy(&Path::new(&*path.decode_utf8_lossy()).join(within.unwrap_or_default()));
                    if folder.is_dir() { Origin::Folder(folder) } else { Origin::Unknown }
                }
                None => Origin::Source(format!("{url}{fragment}")),
            },
        }
    }
}

/// In the order of `sys.path`.
pub(crate) struct Distributions(Vec<Distribution>);

impl Distributions {
    pub fn read(path: &[PathBuf]) -> Self {
        let is_info = |name: &str| name.ends_with(".dist-info") || name.ends_with(".egg-info") || name == "EGG-INFO";
        let found = path.iter().flat_map(|site| {
            // pip leaves `~orch-2.1.dist-info` behind when it is interrupted.
            let infos =
                listing(site).into_iter().filter(|info| is_info(&file_name(info)) && !file_name(info).starts_with('~'));
            infos.filter_map(|info| Distribution::read(site, &info))
        });
        Self(found.collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = &Distribution> {
        self.0.iter()
    }

    pub fn get(&self, name: &str) -> Option<&Distribution> {
        self.iter().find(|distribution| distribution.name == name)
    }

    /// Those whose RECORD lists the file.
    pub fn claims<'a>(&'a self, file: &Path) -> impl Iterator<Item = (&'a Distribution, &'a Recorded)> {
        self.iter().filter_map(move |owner| {
            Some((owner, owner.binaries.iter().find(|binary| binary.path.as_os_str() == file.as_os_str())?))
        })
    }

    /// "x.so (from name 1.2)".
    pub fn title_of(&self, file: &Path) -> String {
        file_name(file) + &self.owner(file).map(|owner| format!(" (from {})", owner.title())).unwrap_or_default()
    }

    /// The one that a file or folder came with.
    pub fn owner(&self, file: &Path) -> Option<&Distribution> {
        let holds = |owner: &&Distribution| {
            let top = file.strip_prefix(&owner.site).ok().and_then(|inside| inside.iter().next()?.to_str());
            top.and_then(|top| top.split('.').next()).is_some_and(|top| owner.top_level.iter().any(|name| name == top))
        };
        let claimed = self.claims(file).max_by_key(|(_, recorded)| recorded.has_the_size_on_disk());
        claimed.map(|(owner, _)| owner).or_else(|| self.iter().find(holds))
    }
}
