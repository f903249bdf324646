//! The modules that `keel3d run` serves.

const MODULES: [&str; 2] = ["spconv", "cumm"];

/// Lines of a fix, if any part of `text`, a path or a dotted name, is such a module.
pub(crate) fn advice(text: &str) -> Vec<String> {
    let mut words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    words.find(|word| MODULES.contains(word)).map_or_else(Vec::new, |module| {
        vec![format!("# Or build nothing: keel3d has a drop-in for {module}. Put `keel3d run` before your command")]
    })
}
