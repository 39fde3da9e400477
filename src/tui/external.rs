//! Runs the user's external editor.

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::limits;
use crate::source::{Diagnostic, TextSource};

/// The outcome of an external edit.
pub(super) struct ExternalEdit {
    pub text: String,
    /// An editor that fails may still have written `text`.
    pub editor_result: Result<(), Diagnostic>,
}

/// Lets the user edit `text`. A file that cannot be read back is kept, and the error names it.
pub(super) fn edit_text(text: &str) -> Result<ExternalEdit, Diagnostic> {
    let failure = |error| Diagnostic::new(format!("cannot make a file for the editor: {error}"));
    let mut file =
        tempfile::Builder::new().prefix("sfnwhy-").suffix(".json").tempfile().map_err(failure)?;
    writeln!(file, "{text}").map_err(failure)?;
    let editor_result = run_editor(|_| vec![file.path().into()]);
    let text = TextSource::File(file.path().into()).read(limits::FILE_BYTES);
    file.disable_cleanup(text.is_err());
    Ok(ExternalEdit { text: text?, editor_result })
}

pub(super) fn open_at(path: &Path, line: usize) -> Result<(), Diagnostic> {
    // An absolute path cannot be taken for an option.
    let path = std::path::absolute(path).map_err(|error| Diagnostic::new(error.to_string()))?;
    run_editor(|program| build_editor_arguments(program, &path, line))
}

fn build_editor_arguments(program: &str, path: &Path, line: usize) -> Vec<OsString> {
    let mut with_line = OsString::from(path);
    with_line.push(format!(":{line}"));
    match Path::new(program).file_stem().and_then(|name| name.to_str()) {
        Some("code" | "code-insiders" | "codium" | "cursor") => vec!["--goto".into(), with_line],
        Some("subl" | "zed" | "hx") => vec![with_line],
        Some("notepad") => vec![path.into()],
        _ => vec![format!("+{line}").into(), path.into()],
    }
}

fn run_editor(arguments: impl FnOnce(&str) -> Vec<OsString>) -> Result<(), Diagnostic> {
    let mut settings = ["VISUAL", "EDITOR"].into_iter().filter_map(|name| std::env::var(name).ok());
    let setting = settings.find(|command| !command.trim().is_empty()).unwrap_or_default();
    let words = split_command(&setting, cfg!(windows));
    let Some((program, options)) = words.split_first() else {
        return Err(Diagnostic::new("set $VISUAL or $EDITOR to your editor"));
    };
    // Stdin may be the pipe that brought the input.
    let keyboard = std::fs::File::open("/dev/tty").map_or_else(|_| Stdio::inherit(), Stdio::from);
    match Command::new(program).args(options).args(arguments(program)).stdin(keyboard).status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(Diagnostic::new(format!("{program} ended with {status}"))),
        Err(error) => Err(Diagnostic::new(format!("cannot run {program}: {error}"))),
    }
}

/// On Windows a backslash is a path separator, not an escape character.
fn split_command(command: &str, is_windows: bool) -> Vec<String> {
    let command = if is_windows { command.replace('\\', "\\\\") } else { command.to_owned() };
    shlex::split(&command).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_windows_path_keeps_its_backslashes() {
        let words = split_command(r#""C:\Program Files\Vim\vim.exe" -u C:\vimrc"#, true);
        assert_eq!(words, [r"C:\Program Files\Vim\vim.exe", "-u", r"C:\vimrc"]);
    }

    #[test]
    fn each_editor_gets_the_line_its_own_way() {
        assert_eq!(build_editor_arguments("/bin/vim", Path::new("/a.json"), 7), ["+7", "/a.json"]);
        assert_eq!(
            build_editor_arguments("code", Path::new("/a.json"), 7),
            ["--goto", "/a.json:7"]
        );
    }
}
