//! Finds the first real error of a build by its form, whatever it says.

use super::patterns::Sign;
use crate::explain::clues::{Clues, Hit};

/// Who printed an error.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tool {
    /// Of a place in a source.
    Compiler,
    Cmake,
    /// `setup.py`, setuptools or torch's build helper.
    Python,
    /// A linker, make, ninja, or a compiler of its own options.
    Other,
}

#[derive(Clone, Copy)]
pub(super) struct Error<'a> {
    pub hit: &'a Hit,
    pub tool: Tool,
}

/// Where the next message starts.
const NEXT: [&str; 9] =
    ["error:", "errorc1", "errorc2", "errorc3", "errorlnk", "warning", "detectedinthe", "cmakeerror", "callstack("];

/// The C++ names in a text, each with its namespaces.
fn words_in(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && !"_:".contains(c))
}

/// The path that a text ends in, with a slash before it.
pub(super) fn path_ending(text: &str) -> String {
    let is_in_path = |c: char| c.is_ascii_alphanumeric() || "_./+-".contains(c);
    let path = text.rsplit(|c| !is_in_path(c)).next().unwrap_or_default();
    // The command before it runs into it, and names the folders of many headers.
    let marks = ["-i/", ".cpp-", ".cu-", ".o/", "-std"];
    let path = marks.iter().fold(path, |path, mark| path.rsplit(mark).next().unwrap_or(path));
    format!("/{path}")
}

impl Error<'_> {
    /// How much of the text after the hit is its own.
    fn length(self) -> usize {
        let after = self.hit.just_after(if self.tool == Tool::Cmake { 600 } else { 300 });
        // MSVC quotes a directive as "#error:".
        let ends = NEXT.iter().filter_map(|next| after.match_indices(next).map(|found| found.0).find(|&at| at > 1));
        ends.min().unwrap_or(after.len())
    }

    /// In lower case and without spaces. An exception comes after its file and statement.
    pub fn message(self) -> String {
        let Hit { text, after, .. } = self.hit;
        let lead = match self.tool {
            Tool::Python => self.hit.just_before(400).rsplit("file'").next().unwrap_or_default(),
            _ => "",
        };
        format!("{lead}{text}{}", &after[..self.length()])
    }

    /// With its capitals, and still without spaces.
    fn as_written(self) -> String {
        format!("{}{}", self.hit.as_written, &self.hit.after_as_written[..self.length()])
    }

    /// The C++ names that the message quotes, with their namespaces. The source line after it is no part of it.
    pub fn names(self) -> Vec<String> {
        let message = self.as_written();
        let message = message.split(['|', '^']).next().unwrap_or_default();
        let mut quoted: Vec<_> = message.split('\'').skip(1).step_by(2).take(3).map(String::from).collect();
        let says_scope = ["isnotamemberof", "innamespace"].iter().any(|words| message.contains(words));
        match &quoted[..] {
            [name, scope, ..] if says_scope => quoted = vec![format!("{scope}::{name}")],
            [scope, name, ..] if message.contains("hasnomember") => quoted = vec![format!("{scope}::{name}")],
            // GCC says so of a namespace.
            [scope, ..] if message.contains("'hasnotbeendeclared") => quoted = vec![format!("{scope}::")],
            _ => {}
        }
        quoted.extend(message.split_once("typesare:").map(|(_, types)| types.chars().take(80).collect()));
        let words = quoted.iter().flat_map(|part| words_in(part));
        let bare =
            |word| ["const", "class", "struct", "::"].into_iter().fold(word, str::trim_start_matches).to_string();
        words.map(bare).filter(|word| !word.is_empty()).collect()
    }

    /// The names with a namespace in the source line that the compiler shows under its message.
    pub fn names_in_source(self) -> Vec<String> {
        let own = self.as_written();
        let words = words_in(&self.hit.spaced_after).chain(words_in(&own));
        words.filter(|word| word.contains("::") && own.contains(word)).map(String::from).collect()
    }

    /// The end of the path of the file that it is in, in lower case.
    pub fn place(self) -> String {
        path_ending(self.hit.just_before(200)) + &self.hit.text
    }

    /// Whether it is CMake's report that a compiler failed its test, which goes on to quote the compiler's own error.
    pub fn is_compiler_check(self) -> bool {
        let marks = ["tocompileasimpletestprogram", "compileridentificationsourcefile"];
        let message = format!("{}{}", self.hit.text, self.hit.just_after(500));
        self.tool == Tool::Cmake && marks.iter().any(|mark| message.contains(mark))
    }
}

/// Whether the line is an exception of the build's own, and not one that only passes a failure on.
fn is_own_exception(hit: &Hit) -> bool {
    let kinds = ["calledprocesserror:", "compileerror:", "linkerror:", "verificationerror:", "execerror:"];
    let named = format!("{}{}", hit.just_before(30), hit.text);
    let wrappers = ["errorcompilingobjects", "errorbuildingextension", "command'"];
    let is_wrapper = kinds.iter().any(|kind| named.ends_with(kind))
        || wrappers.iter().any(|wrapper| hit.after.starts_with(wrapper))
        || hit.line.contains("Warning");
    let kind = hit.line.split(':').next().unwrap_or_default();
    let starts_line = !kind.contains(' ') || hit.just_before(200).contains("',line");
    // Packages try for a ready module, or a ready wheel, before they compile.
    let is_caught = ["nomodulenamed", "cannotimportname", "httperror"].iter().any(|start| hit.after.starts_with(start))
        && hit.just_after(250).contains("duringhandlingofthe");
    // A script that goes on after a failed build misses its module.
    let is_of_product = hit.just_after(250).contains(".so:cannotopenshared") && hit.after.contains("torch_extensions/");
    // A logger's level runs into the line before it.
    let is_level = hit.as_written.contains("ERROR");
    starts_line && !is_level && !is_wrapper && !is_caught && !is_of_product
}

/// Whether the traceback ends in torch's build helper or in setuptools, before any module was loaded.
fn is_raised_in_build(hit: &Hit) -> bool {
    let builders = ["/utils/cpp_extension.py", "/utils/file_baton.py", "/setuptools/command/", "distutils/command/"];
    let is_near = hit.just_before(400).contains("',line");
    let is_in_builder = hit.frames().take(3).any(|frame| builders.iter().any(|builder| frame.contains(builder)));
    is_near
        && is_in_builder
        && !hit.before.contains("_import_module_from_library")
        && !hit.before.contains("load_library")
}

/// Whether setuptools had just named one of its steps.
fn is_in_step(hit: &Hit) -> bool {
    let steps = ["runninginstall", "runningbuild", "runningegg_info", "runningdevelop", "runningbdist"];
    steps.iter().any(|step| hit.just_before(400).contains(step))
}

/// Python's exceptions have a capital in the same words, and a shader's compiler has MSVC's numbers.
fn is_compilers(hit: &Hit) -> bool {
    let is_of_program = hit.before.ends_with("warning:")
        || hit.text.starts_with("error:(-")
        || hit.text.contains("traceback")
        || hit.text.contains("file'");
    let is_of_shader = hit.text.starts_with("errorc") && hit.before.ends_with("):");
    !(is_of_program || is_of_shader || hit.as_written.starts_with('E'))
}

fn tool_of(hit: &Hit) -> Tool {
    match () {
        _ if hit.text.starts_with("cmake")
            || ["identification", "cmake_module"].iter().any(|it| hit.text.contains(it)) =>
        {
            Tool::Cmake
        }
        _ if hit.text.contains("setupcommand") => Tool::Python,
        _ => Tool::Other,
    }
}

/// The errors that a compiler placed in a source.
pub(super) fn placed(clues: &Clues) -> impl Iterator<Item = Error<'_>> {
    // OpenCV words the errors of a running program as a compiler would, with a number.
    let hits = clues.signs(Sign::CompilerError).iter().filter(|hit| !hit.after.starts_with("(-"));
    hits.map(|hit| Error { hit, tool: Tool::Compiler })
}

pub(super) fn first(clues: &Clues) -> Option<Error<'_>> {
    let printed_by = |sign, tool| clues.signs(sign).iter().map(move |hit| Error { hit, tool });
    let of_tools = |sign| clues.signs(sign).iter().map(|hit| Error { hit, tool: tool_of(hit) });
    let sure =
        placed(clues).chain(of_tools(Sign::ToolError)).min_by_key(|error| (error.is_compiler_check(), error.hit.at));
    let unplaced = printed_by(Sign::UnplacedError, Tool::Compiler).filter(|error| is_compilers(error.hit));
    let lesser = || unplaced.chain(of_tools(Sign::Complaint)).min_by_key(|error| error.hit.at);
    let is_in_build = clues.is_in_build();
    let is_real = |&Error { hit, .. }: &Error| (is_in_build || is_raised_in_build(hit)) && is_own_exception(hit);
    let is_caught =
        |&Error { hit, .. }: &Error| hit.as_written.starts_with("error") && (is_in_build || is_in_step(hit));
    let raised = printed_by(Sign::Exception, Tool::Python).filter(is_real);
    let caught = printed_by(Sign::StepError, Tool::Python).filter(is_caught);
    sure.or_else(lesser).or_else(|| raised.chain(caught).min_by_key(|error| error.hit.at))
}
