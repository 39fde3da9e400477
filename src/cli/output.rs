//! Writes all output, and escapes the control characters in user-supplied text.

use std::io::{self, BufWriter, IsTerminal, Write};

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use anstyle::{AnsiColor, Style};
use clap::ColorChoice;
use serde::Serialize;

use super::progress::{AfterProgress, Progress};
use crate::explain::Annotation;
use crate::explain::line::{Emphasis, Line};
use crate::source::{Code, Diagnostic, Location, Severity};
use crate::text::printable;

/// A non-empty `NO_COLOR` turns colour off, and an explicit `--color` overrides that.
pub(super) fn should_use_colour(choice: ColorChoice, is_terminal: bool) -> bool {
    let is_refused = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
        || std::env::var_os("TERM").is_some_and(|term| term == "dumb");
    choice == ColorChoice::Always || (choice == ColorChoice::Auto && is_terminal && !is_refused)
}

/// Stdout or stderr.
pub(super) struct Printer {
    sink: BufWriter<Box<dyn Write>>,
    has_colour: bool,
}

impl Printer {
    pub(super) fn new(
        sink: impl Write + IsTerminal + 'static,
        colour: ColorChoice,
        progress: &Progress,
    ) -> Self {
        let has_colour = should_use_colour(colour, sink.is_terminal());
        let sink: Box<dyn Write> = if sink.is_terminal() {
            Box::new(AfterProgress(sink, progress.clone()))
        } else {
            Box::new(sink)
        };
        Self { sink: BufWriter::with_capacity(64 << 10, sink), has_colour }
    }

    pub(super) fn print_line<T: AsRef<str>>(&mut self, pieces: &[(Emphasis, T)]) -> io::Result<()> {
        for (emphasis, text) in pieces.iter().filter(|(_, text)| !text.as_ref().is_empty()) {
            let style = if self.has_colour { get_style(*emphasis) } else { Style::new() };
            write!(self.sink, "{style}{}{style:#}", printable(text.as_ref()))?;
        }
        self.sink.write_all(b"\n")
    }

    pub(super) fn print_text(&mut self, text: impl AsRef<str>) -> io::Result<()> {
        self.print_line(&[(Emphasis::Plain, text)])
    }

    pub(super) fn print_lines(&mut self, lines: &[Line], indent: usize) -> io::Result<()> {
        for line in lines {
            if !line.is_empty() {
                write!(self.sink, "{:indent$}", "")?;
            }
            self.print_line(line)?;
        }
        Ok(())
    }

    /// Prints each of `paragraphs` after a blank line.
    pub(super) fn print_paragraphs<'l>(
        &mut self,
        paragraphs: impl IntoIterator<Item = &'l Vec<Line>>,
    ) -> io::Result<()> {
        for paragraph in paragraphs {
            self.print_text("")?;
            self.print_lines(paragraph, 0)?;
        }
        Ok(())
    }

    /// A JSON document under a heading.
    pub(super) fn print_document(
        &mut self,
        heading: &str,
        document: &impl std::fmt::Display,
    ) -> io::Result<()> {
        self.print_text("")?;
        self.print_text(heading)?;
        for line in format!("{document:#}").lines() {
            self.print_text(line)?;
        }
        Ok(())
    }

    pub(super) fn print_annotations(
        &mut self,
        annotations: &[Annotation],
        indent: usize,
    ) -> io::Result<()> {
        for annotation in annotations {
            self.print_line(&annotation.to_line(indent))?;
        }
        Ok(())
    }

    /// One line of JSON.
    pub(super) fn print_json(&mut self, value: &impl Serialize) -> io::Result<()> {
        value.serialize(&mut self.create_json_serializer())?;
        self.sink.write_all(b"\n")
    }

    pub(super) fn create_json_serializer(
        &mut self,
    ) -> serde_json::Serializer<impl Write, impl serde_json::ser::Formatter> {
        serde_json::Serializer::with_formatter(&mut self.sink, SanitizingFormatter)
    }

    /// Prints a finding of `check`, with its code and its state.
    pub(super) fn print_finding(&mut self, finding: &Diagnostic) -> io::Result<()> {
        let level = match finding.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Note => Level::NOTE,
        };
        let state = finding.state.as_ref().map(|state| format!(" in {}", printable(state)));
        let label = format!(
            "{}[{}]{}",
            finding.severity.name(),
            finding.code.name,
            state.unwrap_or_default()
        );
        self.render(
            level.with_name(label),
            None,
            &finding.message,
            finding.location.as_deref(),
            finding.help.as_deref(),
        )
    }

    /// Prints why a command fails or skips a file. `unreadable` is the default code, so only
    /// another code is printed.
    pub(super) fn print_diagnostic(
        &mut self,
        level: Level<'_>,
        problem: &Diagnostic,
    ) -> io::Result<()> {
        let code = (problem.code != Code::UNREADABLE).then_some(problem.code);
        self.render(
            level,
            code,
            &problem.message,
            problem.location.as_deref(),
            problem.help.as_deref(),
        )
    }

    /// Prints an error that is about no file, such as a usage error.
    pub(super) fn print_error(&mut self, message: &str, help: Option<&str>) -> io::Result<()> {
        self.render(Level::ERROR, None, message, None, help)
    }

    fn render(
        &mut self,
        level: Level<'_>,
        code: Option<Code>,
        message: &str,
        location: Option<&Location>,
        help: Option<&str>,
    ) -> io::Result<()> {
        /// An excerpt is short already, so the renderer need not trim it.
        const MAX_COLUMNS: usize = 2_000;
        let mut title = level.primary_title(printable(message));
        if let Some(code) = code {
            title = title.id(code.name);
        }
        let mut group = Group::with_title(title).elements(location.map(create_snippet));
        if let Some(help) = help {
            // Only a line feed before an indent is a line break of the help itself.
            let lines: Vec<_> = help.split("\n  ").map(printable).collect();
            group = group.element(Level::HELP.message(lines.join("\n")));
        }
        let renderer = if self.has_colour { Renderer::styled() } else { Renderer::plain() };
        let rendered = renderer.term_width(MAX_COLUMNS).render(&[group]);
        let mut lines = rendered.lines();
        writeln!(self.sink, "{}", lines.next().unwrap_or_default())?;
        // The renderer would count the column from the excerpt, which may start in mid-line.
        if let Some(location) = location {
            let arrow = format!("{}--> ", " ".repeat(location.line.to_string().len()));
            self.print_line(&[(Emphasis::Accent, arrow), (Emphasis::Plain, location.to_string())])?;
        }
        lines.try_for_each(|line| writeln!(self.sink, "{line}"))
    }

    /// Returns the stream without escaping. The caller must write no unescaped user-supplied text.
    pub(super) fn raw(&mut self) -> &mut impl Write {
        &mut self.sink
    }
}

/// Returns the source line of `location`, escaped. The renderer panics on a span that is out of
/// bounds or inside a character, so the span is measured on the escaped text.
fn create_snippet(location: &Location) -> Snippet<'_, annotate_snippets::Annotation<'_>> {
    let Location { excerpt, marked, .. } = location;
    let escape = |text: &str| printable(&text.replace('\t', " ")).into_owned();
    let [start, end] = [marked.start, marked.end]
        .map(|offset| escape(&excerpt[..excerpt.floor_char_boundary(offset)]).len());
    Snippet::source(escape(excerpt))
        .line_start(location.line)
        .annotation(AnnotationKind::Primary.span(start..end))
}

fn get_style(emphasis: Emphasis) -> Style {
    match emphasis {
        Emphasis::Plain => Style::new(),
        Emphasis::Strong => Style::new().bold(),
        Emphasis::Faint => Style::new().dimmed(),
        Emphasis::Good => AnsiColor::Green.on_default().bold(),
        Emphasis::Bad => AnsiColor::Red.on_default().bold(),
        Emphasis::Doubtful => AnsiColor::Magenta.on_default().bold(),
        Emphasis::Accent => AnsiColor::Cyan.on_default(),
    }
}

/// JSON lets some characters stand unescaped that a terminal would act on.
struct SanitizingFormatter;

impl serde_json::ser::Formatter for SanitizingFormatter {
    fn write_string_fragment<W: ?Sized + Write>(
        &mut self,
        writer: &mut W,
        fragment: &str,
    ) -> io::Result<()> {
        writer.write_all(printable(fragment).as_bytes())
    }
}
