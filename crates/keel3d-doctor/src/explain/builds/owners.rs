//! Reads an error of unknown wording by whose names it holds. A source that once compiled, and now fails on another's
//! names, was most likely written for another release of that.

use super::errors::{Error, Tool};
use super::sources::{ONE_CUB, PORTED, of_standard};
use super::{FOLLOWS, guess};
use crate::explain::Reading;
use crate::explain::clues::Hit;
use crate::finding::Cause::*;
use crate::known::names::{self, Name};
use crate::known::owners::{self, Library, Owner};

fn of_library(hit: &Hit, library: &Library) -> Reading {
    let name = library.name;
    guess(&[DependencyVersionMismatch], hit).fix((!library.advice.is_empty()).then(|| format!("# {}", library.advice))).fix([
        format!("# Build it with the version of {name} that the project's README names, which may be an older or a newer {name},"),
        "# and keep other copies, such as conda's, out of the build. For the checkout's own: git submodule update --init --recursive"
            .into(),
    ])
}

/// For an error in the owner's headers, or about its names.
pub(super) fn of_release(hit: &Hit, owner: Owner) -> Option<Reading> {
    let written_for = |what: &str| format!("The source was most likely written for another release of {what}");
    Some(match owner {
        Owner::Torch => guess(&[TorchApiRemoved], hit).summary(written_for("torch")).fix([
            "# Build it with the newer or older torch that its README names, or edit the call to suit this torch",
            PORTED,
        ]),
        Owner::Toolkit => guess(&[CudaVersionMismatch], hit).summary(written_for("CUDA")).fix([
            "# Point CUDA_HOME at the newer or older toolkit that the project's README names, and take a torch of that CUDA",
            PORTED,
        ]),
        Owner::Python => guess(&[PythonAbiMismatch], hit).summary(written_for("Python")).fix([
            "# If Cython made the file, upgrade Cython and make it again: cythonize --force FILE.pyx",
            "# Otherwise take a newer release of the package, or the older Python that its README names",
        ]),
        Owner::Numpy => guess(&[NumpyAbiMismatch], hit).summary(written_for("NumPy")).fix([
            "# Install 'numpy<2', and repeat the install with --no-build-isolation",
            "# If Cython made the file, upgrade Cython and make it again: cythonize --force FILE.pyx",
        ]),
        Owner::Library(library) => of_library(hit, library).summary(written_for(library.name)),
        Owner::Std => return None,
    })
}

pub(super) fn of_header(error: Error) -> Option<Reading> {
    let owner = owners::of_header(&error.place()).filter(|_| error.tool == Tool::Compiler)?;
    Some(of_release(error.hit, owner)?.evidence(["The first error is in its headers", FOLLOWS]))
}

/// A name of the standard library's that the compiler has not seen declared, or only in part.
fn of_std(error: Error, name: &str) -> Option<Reading> {
    let lacks = ["notamemberof", "hasnomember", "innamespace", "incompletetype", "undefinedtemplate", "c2079"];
    let name = name.strip_prefix("std::").filter(|name| !name.contains("::"))?;
    if !lacks.iter().any(|words| error.message().contains(words)) {
        return None;
    }
    // Clang spells out the template behind a stream's name.
    let name = name.trim_start_matches("basic_");
    // Without spaces, a variable's name runs into its type's.
    let mut starts = (1..=name.len()).rev().map(|end| &name[..end]).filter(|_| error.message().contains("incomplete"));
    let name = starts.find(|start| names::look_up("std", start).is_some()).unwrap_or(name);
    let header = match names::look_up("std", name) {
        Some(Name::Header(header)) => format!("<{header}>"),
        _ if name.ends_with("_v") || name.ends_with("_t") => return Some(of_standard(error.hit, 17)),
        _ => format!("for std::{name}, most likely <{name}>,"),
    };
    let reading = guess(&[SourceMissingInclude, CxxStandardTooOld], error.hit);
    let place = match owners::is_installed(&error.place()) {
        true => "each source that includes ",
        false => "",
    };
    Some(reading.summary(format!("The source uses std::{name} without including its header")).fix([
        format!("# Add #include {header} at the top of {place}the file that the error names"),
        "# If it is there, the name needs a later standard, such as -std=c++17, or a newer GCC".into(),
    ]))
}

pub(super) fn of_names(error: Error) -> Option<Reading> {
    let names = error.names();
    let owned = || names.iter().filter_map(|name| Some((name, owners::of_name(name)?)));
    // The standard library's types stand in calls of all the others.
    let (name, owner) = owned().find(|(_, owner)| !matches!(owner, Owner::Std)).or(owned().next())?;
    let is_of_cccl = name.starts_with("cub::") || name.starts_with("thrust::");
    let reading = of_release(error.hit, owner).or_else(|| of_std(error, name))?;
    Some(reading.fix(is_of_cccl.then_some(ONE_CUB)))
}

/// For a message that names nothing. Nearly every line has a name of torch's, so only a library's counts.
pub(super) fn of_source_line(error: Error) -> Option<Reading> {
    let names = error.names_in_source();
    let owner = names.iter().filter_map(|name| owners::of_name(name)).find(|it| matches!(it, Owner::Library(_)))?;
    of_release(error.hit, owner)
}

fn between_libraries(hit: &Hit) -> Reading {
    guess(&[DependencyVersionMismatch, BuildDependencyMissing], hit)
        .summary("A library that the build links needs another version of a library than the linker finds")
        .fix([
            "# Do not mix conda's libraries with the system's: build with conda deactivated and off PATH, or take all from conda",
            "# Or install the library that the error names again, with what it depends on, and run CMake in a new build folder",
        ])
}

/// A function that was declared, and that the linker finds nowhere.
pub(super) fn of_reference(error: Error) -> Option<Reading> {
    let names = error.names();
    let hit = error.hit;
    let user = hit.just_before(80).trim_end_matches(|c: char| c.is_ascii_digit() || ".:".contains(c));
    let owner = names.first().and_then(|name| owners::of_name(name));
    // A library that the project has just built is named by a relative path, and lacks a function of its own.
    let is_own = owner.is_none() && hit.line.split(' ').any(|word| word.starts_with("../") && word.ends_with(".so:"));
    let message = hit.line.rsplit("ld: ").next().unwrap_or_default();
    let is_installed = ["/usr/", "/opt/", "conda", "-packages/", "@"].iter().any(|mark| message.contains(mark));
    let is_own = is_own || matches!(owner, Some(Owner::Library(_))) && !is_installed;
    if user.ends_with(".so") && !is_own && !matches!(owner, Some(Owner::Torch)) {
        return Some(between_libraries(hit));
    }
    Some(match owners::of_name(names.first()?.trim_start_matches("vtablefor").trim_start_matches("typeinfofor"))? {
        Owner::Torch => guess(&[TorchVersionMismatch, Cxx11AbiMismatch], hit)
            .summary("The linker's torch lacks a function that the compiler's declared")
            .fix([
                "# Take the headers and the libraries from one torch or libtorch, link all of ${TORCH_LIBRARIES}, and build it",
                "# afresh. Compile with that torch's -D_GLIBCXX_USE_CXX11_ABI: torch.compiled_with_cxx11_abi()",
            ]),
        Owner::Std => guess(&[LibstdcxxTooOld], hit)
            .summary("The linker finds an older libstdc++ than the code was compiled for, or none")
            .fix(["# Compile and link every part with one GCC, through g++, or add -lstdc++. If it is old, take a newer GCC"]),
        owner => {
            let name = match owner {
                Owner::Library(library) => library.name,
                Owner::Toolkit => "CUDA",
                _ => "Python",
            };
            guess(&[BuildDependencyMissing, DependencyVersionMismatch], hit)
                .summary(format!("The build calls {name}, and does not link the library that has that function"))
                .fix([
                    format!("# Add {name}'s library to target_link_libraries, or to `libraries` in setup.py"),
                    "# If it is there, headers and library are of two versions: keep one, such as the system's or conda's".into(),
                ])
        }
    })
}
