//! Reads Python's complaints of a module or name that is not there.

use super::circumstances::Circumstances;
use super::clues::Hit;
use super::patterns::Clue;
use super::{Rank, Reading};
use crate::finding::Cause::*;
use crate::known::drop_ins::DropIn;
use crate::known::extensions::{self, Extension};
use crate::known::symbols::names_compiled_module;
use crate::known::{module_names, remedies};

fn is_installed(path: &str) -> bool {
    path.contains("-packages/") || path.contains(".egg/")
}

/// Whether the name was sought in something that has no submodules, and so is no compiled module itself.
fn is_member(hit: &Hit, place: Option<&str>) -> bool {
    let owner = hit.sought_in().filter(|_| hit.text.starts_with("module'"));
    // A function's name may end as a module's does, so of attributes only a private name such as `_C` counts.
    let is_attribute = owner.is_some_and(|owner| names_compiled_module(owner) || !hit.word.starts_with('_'));
    let is_lone_file = |place: &str| !place.ends_with("__init__.py") && (place.ends_with(".py") || is_binary(place));
    is_attribute || place.is_some_and(|place| is_lone_file(place) || place.contains("keel3d/compat/"))
}

fn is_binary(path: &str) -> bool {
    path.ends_with(".so") || path.ends_with(".pyd")
}

/// Whether the importer is the Python half of the module: a wrapper in a checkout's ops, or a package of its name.
fn is_wrapped(hit: &Hit) -> bool {
    let (name, Some(frame)) = (hit.word.to_ascii_lowercase(), hit.last_frame()) else { return false };
    if let Some((package, module)) = name.split_once('.') {
        return package == module.trim_start_matches('_') && frame.ends_with(&format!("/{package}/__init__.py"));
    }
    let stem = name.trim_start_matches('_').split('_').next().unwrap_or_default();
    let in_ops = ["/ops/", "/ops_", "/extensions/"].iter().find_map(|folder| frame.rsplit_once(folder));
    let folders = in_ops.and_then(|(_, rest)| rest.rsplit_once('/')).map_or("", |(folders, _)| folders);
    stem.len() > 2 && !is_installed(frame) && folders.split(['/', '_']).any(|part| part == stem)
}

fn of_module(known: &Circumstances, hit: &Hit) -> Option<Reading> {
    // "cannot import name 'x' from 'a.b' (/path/a/b/__init__.py)"
    let parent = hit.sought_in().filter(|_| hit.text.starts_with("cannotimport")).unwrap_or_default();
    let rest = hit.after.splitn(4, '\'').nth(3).filter(|_| !parent.is_empty());
    let place = rest.and_then(|rest| rest.strip_prefix('(')?.split(')').next());
    if is_member(hit, place) {
        return None;
    }
    let place = place.filter(|place| !place.starts_with("mostlikely")).or(hit.last_frame());
    if place == Some("unknownlocation") && !names_compiled_module(&hit.word) {
        // A folder of type stubs stands in for a binary that this Python does not see.
        let is_stub = parent.split('.').any(names_compiled_module);
        let evidence = format!("{parent} is only a folder here, so the binary of that name was passed over");
        return is_stub
            .then(|| Reading::among(Rank::Symptom, &[PythonAbiMismatch, ExtensionNotBuilt], hit).evidence([evidence]));
    }
    let is_of_torch = hit.text.contains("'torch") || parent.starts_with("torch.") || hit.word.starts_with("torch._C.");
    // Any variable may be undefined, so there only a private name such as `_C` counts.
    let is_variable = hit.text.starts_with("nameerror") && !hit.word.starts_with('_');
    let extension = Extension::named(&hit.word).filter(|_| hit.text.starts_with("nomodule"));
    let is_compiled = hit.word.split('.').any(names_compiled_module)
        || hit.text.starts_with("cannotimport") && hit.word.ends_with("_cython")
        || hit.word == "csrc" && parent == "gsplat" && !hit.just_after(300).contains("duringhandling")
        || hit.text.starts_with("nomodule") && (module_names::is_compiled(&hit.word) || is_wrapped(hit));
    if is_of_torch || is_variable || extension.is_none() && !is_compiled {
        return None;
    }
    let is_in_package = hit.word.contains('.') || !hit.text.starts_with("nomodule");
    let is_in_checkout = is_in_package
        && place.is_some_and(|place| !is_installed(place) && place != "unknownlocation" && place != "...");
    let top = hit
        .word
        .split('.')
        .next()
        .filter(|_| hit.word.contains('.'))
        .map(|top| format!("/{}/", top.to_ascii_lowercase()));
    let is_own_frame = top.is_none_or(|top| place.is_some_and(|place| place.contains(&top)));
    // A project with its ops in such a folder is run from its checkout, and built there.
    let whole = format!("{parent}.{}", hit.word);
    let is_built_in_place = whole.contains(".ops.")
        || hit.word.ends_with("_cython")
        || hit.text.starts_with("nameerror")
        || place.and_then(Extension::of_path).is_none() && !whole.ends_with("._C");
    // A package with no place is a folder without `__init__.py`, as the root of a clone is.
    let is_bare_folder = place == Some("unknownlocation") && Extension::named(parent).is_some();
    // Nobody starts a program in there, so an editable install leads to it.
    let vendors = ["/third_party/", "/thirdparty", "/third-party/", "/3rdparty/", "/submodules/", "/external/"];
    let is_vendored = place.is_some_and(|place| vendors.iter().any(|folder| place.contains(folder)));
    let is_hidden = is_bare_folder || is_in_checkout && is_own_frame && !is_built_in_place && !is_vendored;
    let causes: &[_] = match is_hidden && !known.clues.has(Clue::NeverBuilt) {
        true => &[SourceTreeShadowsInstall, ExtensionNotBuilt, PythonAbiMismatch],
        false if is_in_package => &[ExtensionNotBuilt, SourceTreeShadowsInstall, PythonAbiMismatch],
        false => &[ExtensionNotBuilt, PythonAbiMismatch],
    };
    let mut reading = Reading::among(Rank::of_symptom(hit), causes, hit)
        .evidence([format!("Python cannot find {}, whose name is that of a compiled module", hit.word)])
        .evidence(
            (causes[0] == SourceTreeShadowsInstall).then_some("The import goes to a source tree, not site-packages"),
        );
    reading.subject = match parent {
        "" => hit.text.starts_with("nomodule").then(|| hit.word.clone()),
        parent => Some(format!("{parent}.{}", hit.word)),
    };
    reading.drop_in = DropIn::of_module(reading.subject.as_ref().unwrap_or(&hit.word)).or(reading.drop_in);
    reading.extension = reading.subject.as_deref().and_then(Extension::of_module).or(reading.extension);
    Some(reading)
}

/// torch's build helper ran no compiler, or one that failed unseen, and then looked for the module.
fn of_first_use(hit: &Hit) -> Option<Reading> {
    let is_loading = hit.text.starts_with("nomodule") && hit.just_before(400).contains("in_import_module_from_library");
    is_loading.then(|| {
        Reading::among(Rank::Symptom, &[ExtensionNotBuilt, StaleBuild], hit)
            .evidence([format!("torch was to build {} at first use, and finds no such file", hit.word)])
            .fix(remedies::BUILD_AT_FIRST_USE)
    })
}

/// Code that may do without an extension catches its import's error, and fails where it uses the name.
fn of_hidden_import(hit: &Hit) -> Option<Reading> {
    let module = extensions::imported_as(&hit.word).filter(|_| hit.text.starts_with("nameerror"))?;
    let mut reading = Reading::among(Rank::Symptom, &[ExtensionNotBuilt, TorchVersionMismatch], hit)
        .summary(format!("The code goes on without {module}, which is not installed or does not load"))
        .quoting_line(hit);
    reading.subject = Some(module.into());
    (reading.extension, reading.drop_in) = (Extension::named(module), DropIn::of_module(module));
    Some(reading)
}

pub(super) fn readings(known: &Circumstances) -> Vec<Reading> {
    let hits = known.clues.all(Clue::NoModule).iter().chain(known.clues.all(Clue::NoName));
    hits.filter_map(|hit| of_first_use(hit).or_else(|| of_hidden_import(hit)).or_else(|| of_module(known, hit)))
        .collect()
}
