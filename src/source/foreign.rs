//! Things that people pass by mistake, each with the way to a usable file.

use super::code::Code;
use super::diagnostic::Diagnostic;
use super::files::Files;
use super::location::Span;
use super::tree::Node;

pub(super) const CDK_SYNTH: &str = "run `cdk synth`, then give sfnwhy the directory cdk.out";

/// Why `text` is no definition, if it is a program or a template that builds one.
pub(super) fn source_code(name: &str, text: &str) -> Option<Diagnostic> {
    const CDK: [&str; 5] =
        ["aws-cdk-lib", "@aws-cdk/", "aws_cdk", "software.amazon.awscdk", "Amazon.CDK"];
    const IMPORTS: [&str; 5] = ["import ", "from ", "const ", "using ", "} from "];
    const JINJA_TAGS: [&str; 5] =
        ["endfor %}", "endif %}", "endfor -%}", "endif -%}", "{% include "];
    let starts_with = |line: &str, words: &[&str]| words.iter().any(|word| line.starts_with(word));
    let has_line = |words: &[&str]| text.lines().any(|line| starts_with(line, words));
    let imports_cdk =
        |line: &str| starts_with(line, &IMPORTS) && CDK.iter().any(|name| line.contains(name));
    let extension = name.rsplit('.').next().unwrap_or_default();

    let (form, way_out) = if text.lines().any(imports_cdk) {
        ("CDK source code", CDK_SYNTH)
    } else if text.starts_with("// Jest Snapshot") || extension == "snap" {
        ("a Jest snapshot", CDK_SYNTH)
    } else if is_jinja_name(name) || JINJA_TAGS.iter().any(|tag| text.contains(tag)) {
        ("a Jinja template", "render it first, as with `jinja2 TEMPLATE DATA > machine.json`")
    } else if matches!(extension, "jsonnet" | "libsonnet") || has_line(&["local "]) {
        ("Jsonnet", "render it first, with `jsonnet FILE > machine.json`")
    } else if matches!(extension, "ts" | "mts" | "cts" | "js" | "mjs" | "cjs")
        || has_line(&["export ", "const ", "module.exports"])
    {
        (
            "TypeScript or JavaScript source code",
            "save what `console.log(JSON.stringify(definition))` prints; for a serverless.ts, \
             what `serverless print` does",
        )
    } else if extension == "py" || has_line(&["import ", "def "]) {
        ("Python source code", "save what `print(json.dumps(definition))` prints")
    } else {
        return None;
    };
    Some(Diagnostic::new(format!("{name} is {form}, which sfnwhy does not run")).help(way_out))
}

/// YAML parses `{{name}}` as a map inside a map, which is neither a machine nor its states.
pub(super) fn reject_placeholder_map(tree: Node, files: &Files) -> Result<Node, Diagnostic> {
    let is_placeholder = |node: &&Node| {
        let text = files.text(node.span.file);
        text.get(node.span.range()).is_some_and(|written| written.starts_with("{{"))
    };
    let placeholder = [Some(&tree), tree.get("States")].into_iter().flatten().find(is_placeholder);
    match placeholder {
        Some(node) => Err(Diagnostic::unreadable("a map cannot be a key", node.span)),
        None => Ok(tree),
    }
}

/// `error` as a note, if its cause is a `{{name}}`, a `%name%` or a Terraform `%{directive}` that a
/// build step replaces: one at the error's position, or on a line of its own.
pub(super) fn excuse_build_placeholder(error: Diagnostic, files: &Files) -> Diagnostic {
    let Some(span) = error.span.filter(|_| error.is_error()) else { return error };
    let text = files.text(span.file);
    let is_name = |c: char| c.is_alphanumeric() || " _-.".contains(c);
    let mut openings = text.match_indices("{{").chain(text.match_indices("%"));
    let cause = openings.find_map(|(start, opening)| {
        let inside = &text[start + opening.len()..];
        let rest = match opening {
            "%" if inside.starts_with('{') => inside.split_once('}')?.1,
            "%" => inside.trim_start_matches(is_name).strip_prefix('%')?,
            _ => inside.trim_start_matches(is_name).strip_prefix("}}")?,
        };
        let end = text.len() - rest.len();
        let is_whole_line = text[..start].trim_end_matches([' ', '\t']).ends_with('\n')
            && rest.trim_start_matches([' ', '\r']).starts_with('\n');
        (is_whole_line || (start..=end).contains(&span.range().start)).then_some(start..end)
    });
    let Some(cause) = cause else { return error };
    let message = "a build step fills in this placeholder, so the template was not checked";
    Diagnostic::finding(Code::UNKNOWN_DEFINITION, message, Span::new(span.file, cause))
        .help("check the file that the build writes")
}

pub(super) fn is_jinja_name(name: &str) -> bool {
    name.split('.').skip(1).any(|extension| matches!(extension, "j2" | "jinja" | "jinja2"))
}

/// What a copy from a web page, a chat or a terminal has left in `line`.
pub fn paste_hint(line: &str) -> Option<&'static str> {
    line.chars().find_map(|c| match c {
        '`' if line.starts_with("```") => Some("remove the lines of the Markdown fence"),
        '“' | '”' | '‘' | '’' => Some("these are typographic quotes; use plain ones"),
        '\u{a0}' => {
            Some("there is a no-break space here, as pasted from a web page; use a plain space")
        }
        '\u{1b}' => Some("there are colour codes here; save the output without colour"),
        _ => None,
    })
}

/// The likely reason why `text` stops being JSON at byte `at`.
pub(super) fn json_hint(text: &str, at: usize) -> Option<String> {
    let at = text.floor_char_boundary(at);
    let word_start = text[..at].trim_end_matches(char::is_alphabetic).len();
    let before = text[..word_start].trim_end();
    let rest = &text[word_start..];
    let word = &rest[..rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len())];
    let is_bare_key =
        !word.is_empty() && before.ends_with(['{', ',']) && rest[word.len()..].starts_with(':');
    let hint = match rest.chars().next() {
        _ if is_bare_key || word == "undefined" => {
            "JSON keys need double quotes; if console.log printed this, use \
             console.log(JSON.stringify(value))"
        }
        _ if rest.starts_with('\'') || ["True", "False", "None", "datetime"].contains(&word) => {
            "JSON has double quotes, true, false and null; if Python printed this, use \
             print(json.dumps(value, default=str))"
        }
        _ if let Some(hint) = paste_hint(rest.lines().next().unwrap_or_default())
            .filter(|_| !rest.starts_with(['"', '{', '[', ',', '}', ']'])) =>
        {
            hint
        }
        _ if ["NaN", "Infinity"].contains(&word) => "JSON has no NaN or Infinity",
        Some('}' | ']') if before.ends_with(',') => "remove the comma before it",
        Some('/') => "JSON has no comments",
        Some('{') if before.ends_with('}') => {
            "a second document starts here; for JSON Lines use `sfnwhy route` or --inputs"
        }
        _ if !word.is_empty() && before.is_empty() => "a string needs double quotes",
        _ if rest.starts_with("...") || rest.starts_with('…') => "remove the ellipsis",
        _ => return None,
    };
    Some(hint.to_owned())
}
