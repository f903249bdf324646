//! Which program a checkout is for.

use std::cmp::Reverse;

use super::Checkout;
use super::graph::{Edge, reach};
use super::modules::Target;
use super::reader::{Source, When};
use super::tree::{self, parent};

/// Few repositories have more scripts that could be their main one.
const MOST_CANDIDATES: usize = 64;

/// Tests, docs and build scripts, which no user's program imports.
pub(super) fn is_aside(path: &str) -> bool {
    let is_folder =
        parent(path).split('/').any(|part| matches!(part, "test" | "tests" | "doc") || part.starts_with("docs"));
    is_folder || matches!(tree::stem(path), "setup" | "conftest")
}

/// What a script is for, from the likeliest to be the main one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    NamedAsMain,
    /// Under any name, such as the project's own. The README tells it from a check of gradients.
    Trains,
    ShowsResults,
    Other,
}

const NAMES: [(Kind, &[&str]); 2] = [
    (Kind::NamedAsMain, &["train", "trainval", "main", "run"]),
    (Kind::ShowsResults, &["demo", "infer", "inference", "test", "eval", "render", "app"]),
];

/// Where the README first has the file's whole name: `opt.py` is not in `post_opt.py`.
fn mention(readme: &str, path: &str) -> Option<usize> {
    let is_whole = |&at: &usize| !readme[..at].ends_with(|c: char| c.is_ascii_alphanumeric() || c == '_');
    readme.match_indices(tree::name(path)).map(|(at, _)| at).find(is_whole)
}

/// By its kind and depth, then by whether it is named for the project, then by the README, and then by how much of the
/// checkout it imports.
pub(super) fn main_program(checkout: &Checkout, edges: &[Vec<Edge>]) -> Option<usize> {
    let (tree, readme) = (&checkout.tree, checkout.tree.readme());
    let mut is_imported = vec![false; edges.len()];
    for (from, edge) in edges.iter().enumerate().flat_map(|(from, edges)| edges.iter().map(move |edge| (from, edge))) {
        if let Target::File(row) = edge.target {
            is_imported[row] |= row != from;
        }
    }
    let rank = |(source, is_imported): (&Source, bool)| {
        let (path, stem) = (&source.path, tree::stem(&source.path).to_ascii_lowercase());
        let words: Vec<_> = stem.split(['_', '-']).collect();
        let kind = NAMES.iter().find(|(_, names)| names.iter().any(|name| words.contains(name))).map(|row| row.0);
        let depth = path.matches('/').count();
        let is_vendored = tree.submodules.iter().any(|submodule| tree::is_within(path, &submodule.path));
        let is_placed_as_one = depth == 0 && stem != "__init__" || kind.is_some() && !tree.is_in_package(parent(path));
        // Without a test of `__name__`, a program would run as it was imported.
        let is_script = source.is_script || is_placed_as_one && (!is_imported || mention(&readme, path).is_some());
        // Helpers such as scripts/run_colmap.py lie that deep too.
        let is_telling = depth <= 1 || depth == 2 && (words.len() == 1 || mention(&readme, path).is_some());
        let order = match kind.filter(|_| is_telling) {
            Some(kind) => (kind, depth, words.len() > 1),
            None if source.trains && mention(&readme, path).is_some() => (Kind::Trains, depth, false),
            None => (Kind::Other, 0, true),
        };
        (is_script && path.ends_with(".py") && !is_vendored && !is_aside(path)).then_some(order)
    };
    let ranks: Vec<_> = checkout.sources.iter().zip(is_imported).map(rank).collect();
    let best = ranks.iter().flatten().min()?;
    let candidates = (0..ranks.len()).filter(|&row| ranks[row].as_ref() == Some(best)).take(MOST_CANDIDATES);
    candidates.min_by_key(|&row| {
        let path = &checkout.sources[row].path;
        let mention = mention(&readme, path).unwrap_or(usize::MAX);
        let reached = reach(edges, &[row], |_, when| when != When::Guarded);
        let package = path.split_once('/').map(|(top, _)| top);
        let is_namesake = package.is_some_and(|package| tree::stem(path).replace('_', "").starts_with(package));
        (tree::stem(path) != "train", !is_namesake, mention, Reverse(reached.iter().filter(|&&is_in| is_in).count()))
    })
}

/// Registries import a package's parts by name, so those count with it. Without a program, all packages do.
pub(super) fn with_packages(checkout: &Checkout, edges: &[Vec<Edge>], program: Option<usize>) -> Vec<usize> {
    let Checkout { tree, sources, .. } = checkout;
    let roots = Vec::from_iter(program);
    let is_reached = reach(edges, &roots, |_, when| matches!(when, When::Always | When::Main));
    let starts = || {
        (0..sources.len())
            .filter(|&row| tree::name(&sources[row].path) == "__init__.py" && !is_aside(&sources[row].path))
    };
    let is_top = |row: usize| !tree.is_in_package(parent(parent(&sources[row].path)));
    let tops: Vec<_> = starts().filter(|&row| is_top(row) && (is_reached[row] || program.is_none())).collect();
    let is_part = |row: usize| tops.iter().any(|&top| parent(&sources[top].path) == parent(parent(&sources[row].path)));
    let parts: Vec<_> = starts().filter(|&row| is_part(row)).collect();
    let all = [roots, tops, parts].concat();
    if all.is_empty() { (0..sources.len()).filter(|&row| !is_aside(&sources[row].path)).collect() } else { all }
}

/// A program that imports by a name from its options may load any of its configs, and any file of the folders that it
/// puts on `sys.path`. `is_sure` marks the files that it imports for certain.
pub(super) fn chosen_by_name(checkout: &Checkout, program: Option<usize>, is_sure: &[bool]) -> Vec<usize> {
    let Checkout { tree, sources, .. } = checkout;
    let text = program.filter(|&row| sources[row].imports_by_name).map(|row| tree.text(&sources[row].path));
    let lines = text.iter().flat_map(|text| text.lines()).filter(|line| line.starts_with("sys.path."));
    let folders: Vec<_> = lines.filter_map(|line| line.rsplit(['"', '\'']).nth(1)).collect();
    let loads_configs = sources.iter().zip(is_sure).any(|(source, &is_sure)| is_sure && source.imports_by_name);
    let is_chosen = |path: &str| folders.contains(&parent(path)) || loads_configs && tree::is_within(path, "configs");
    (0..sources.len()).filter(|&row| is_chosen(&sources[row].path)).collect()
}
