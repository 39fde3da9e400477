//! What every form's reader shares: the files, the `--set` values, the limits, and the results so
//! far.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use super::boundary::{check_boundary, simplify_path};
use super::diagnostic::Diagnostic;
use super::expansion_budget::ExpansionBudget;
use super::files::{Files, TextSource};
use super::formula::{Formula, Variability};
use super::location::{FileId, Span};
use super::secrets::IgnoredFiles;
use super::settings::Settings;
use super::splice::{Replacement, Spliced, references};
use super::tree::{Node, NodeKind, Placeholder};
use super::{json, yaml};
use crate::collections::{HashMap, HashSet};

/// One machine of a file.
pub(super) struct Found {
    pub name: Option<String>,
    pub tree: Result<Node, Diagnostic>,
    /// Whether the file declares the machine's type as `EXPRESS`. `None` if its form has no type, as ASL.
    pub is_express: Option<bool>,
    pub variability: Variability,
}

impl Found {
    /// A machine whose file gives its type as `machine_type`.
    pub(super) fn new(
        name: Option<String>,
        tree: Result<Node, Diagnostic>,
        machine_type: Option<&Node>,
    ) -> Self {
        // Terraform modules accept the type in lower case.
        let is_express = machine_type
            .is_some_and(|declared| declared.interpolated().eq_ignore_ascii_case("EXPRESS"));
        Self { is_express: Some(is_express), ..Self::without_type(name, tree) }
    }

    /// A machine in a form that cannot declare a type.
    pub(super) fn without_type(name: Option<String>, tree: Result<Node, Diagnostic>) -> Self {
        Self { name, tree, is_express: None, variability: Variability::default() }
    }

    pub(super) fn from_fault(name: Option<String>, fault: Diagnostic) -> Self {
        Self::without_type(name, Err(fault))
    }
}

/// Gives the replacement for `${name}`.
pub(super) type Resolver<'r> = &'r dyn Fn(&str) -> Replacement;

/// The state of reading one file or directory.
pub(super) struct Loader<'a> {
    pub files: &'a mut Files,
    pub settings: &'a Settings,
    pub allowance: ExpansionBudget,
    /// The directory of what the user named, whose repository bounds every include.
    pub start: PathBuf,
    /// Templates and modules that another one deploys, and so gives their values.
    pub deployed: HashSet<FileId>,
    /// Files whose text a template rewrites in a way that is not evaluated.
    pub rewritten: HashSet<FileId>,
    /// That of the state machine that is being read.
    pub variability: Variability,
    /// The files to withhold, if `settings` withholds secrets.
    pub ignored_files: Option<IgnoredFiles>,
}

/// Tells machines of one name apart by the stack or module that each came through.
pub(super) fn with_unique_names(found: Vec<(Option<impl Display>, Found)>) -> Vec<Found> {
    let mut uses: HashMap<Option<String>, usize> = HashMap::default();
    for (_, machine) in &found {
        *uses.entry(machine.name.clone()).or_default() += 1;
    }
    let mut named = Vec::new();
    for (caller, mut machine) in found {
        if let (Some(caller), Some(name)) = (caller, &machine.name)
            && uses[&machine.name] > 1
        {
            machine.name = Some(format!("{caller}.{name}"));
        }
        named.push(machine);
    }
    named
}

impl Loader<'_> {
    /// Whether the content of `path` is a secret. If so, records that one was withheld.
    pub(super) fn withhold_file(&mut self, path: &Path) -> bool {
        let is_secret = self.ignored_files.as_mut().is_some_and(|ignored| ignored.contains(path));
        self.files.secrets.any_withheld |= is_secret;
        is_secret
    }

    /// Whether a sensitive value must stay unknown. If so, records that one was withheld.
    pub(super) fn withhold_value(&mut self) -> bool {
        self.files.secrets.any_withheld |= self.settings.withholds_secrets;
        self.settings.withholds_secrets
    }

    /// Keeps the text at `span` out of excerpts, if secrets are withheld.
    pub(super) fn redact(&mut self, span: Span) {
        if self.settings.withholds_secrets {
            self.files.secrets.add_span(span);
        }
    }

    /// Reads `origin`, unless it is withheld.
    pub(super) fn open(&mut self, origin: &TextSource) -> Result<FileId, Diagnostic> {
        if origin.path().is_some_and(|path| self.withhold_file(path)) {
            return Err(Diagnostic::new(format!("{} is ignored by git", origin.name())));
        }
        self.files.read(origin)
    }

    /// Reads a file that the one at `from` names. Only regular files: a pipe would wait for ever.
    pub(super) fn include(&mut self, path: &Path, from: Span) -> Result<FileId, Diagnostic> {
        let is_file = self.settings.request_file(path);
        let path = &simplify_path(path);
        if !is_file && path.exists() {
            return Err(Diagnostic::unreadable(
                format!("{} is not a regular file", path.display()),
                from,
            ));
        }
        let file = check_boundary(&self.start, path, self.settings)
            .and_then(|()| self.open(&TextSource::File(path.clone())))
            .map_err(|refusal| Diagnostic { span: Some(from), ..refusal })?;
        self.allowance.spend(self.files.text(file).len(), from)?;
        self.variability.add_source(Formula::from_source(&*self.files.text(file)));
        Ok(file)
    }

    /// The text of a scalar, with positions inside it.
    pub(super) fn text_of(&self, node: &Node) -> Spliced {
        let source = self.files.text(node.span.file);
        let written = source.get(node.span.range()).unwrap_or_default();
        let quote = usize::from(written.starts_with('"'));
        let inside = Span { start: node.span.start + quote as u32, ..node.span };
        Spliced::aligned(&node.interpolated(), &written[quote..], inside, quote == 1)
            .through(&node.placeholders)
    }

    pub(super) fn expand(
        &mut self,
        text: &Spliced,
        resolve: Resolver<'_>,
    ) -> Result<Spliced, Diagnostic> {
        text.expanded(|name, span| {
            let replacement = resolve(name);
            if let Replacement::Placeholder(Placeholder { filling: Some(filling), .. }) =
                &replacement
            {
                self.allowance.spend(filling.text.len(), span)?;
            }
            Ok(replacement)
        })
    }

    /// Replaces each `${name}` in the strings of a tree.
    pub(super) fn expand_tree(
        &mut self,
        node: &mut Node,
        resolve: Resolver<'_>,
    ) -> Result<(), Diagnostic> {
        match &mut node.kind {
            NodeKind::List(items) => {
                for item in items {
                    self.expand_tree(item, resolve)?;
                }
            }
            NodeKind::Map(members) => {
                for member in members {
                    if references(&member.key).next().is_some() {
                        let key = Spliced::at(&*member.key, member.key_span);
                        member.key = self.expand(&key, resolve)?.text().into();
                    }
                    self.expand_tree(&mut member.value, resolve)?;
                }
            }
            NodeKind::String(text) | NodeKind::Plain(text) if references(text).next().is_some() => {
                let was_plain = matches!(node.kind, NodeKind::Plain(_));
                let expanded = self.expand(&self.text_of(node), resolve)?.into_node(node.span);
                *node = if was_plain { expanded.into_plain() } else { expanded };
            }
            _ => {}
        }
        Ok(())
    }

    /// Takes each name between `open` and `close` in the strings of a tree as a placeholder.
    pub(super) fn expand_marked(&self, node: &mut Node, open: &str, close: &str) {
        for child in node.children_mut() {
            self.expand_marked(child, open, close);
        }
        let Some(text) = node.text().filter(|text| text.contains(open)) else { return };
        let mut marked = Vec::new();
        let mut done = 0;
        while let Some(start) = text[done..].find(open).map(|offset| done + offset)
            && let Some(length) = text[start..].find(close)
        {
            done = start + length + close.len();
            marked.push(start..done);
        }
        let Ok(replaced) = self.text_of(node).replaced(marked.into_iter(), |range| {
            let name = text[range.start + open.len()..range.end - close.len()].trim();
            let placeholder = self.settings.get_or_unresolved(name);
            Ok::<_, std::convert::Infallible>(Spliced::placeholder(placeholder, node.span))
        });
        *node = replaced.into_node(node.span);
    }

    /// A JSON or YAML file as it is written.
    pub(super) fn parse(&mut self, file: FileId) -> Result<Node, Diagnostic> {
        let text = self.files.text(file);
        if is_json(&text) {
            return json::parse_piece(&Spliced::whole_file(file, &text));
        }
        only_document(yaml::parse(file, &text, &mut self.allowance)?, file)
    }

    /// A JSON or YAML file whose placeholders are replaced in its text, before it is parsed.
    pub(super) fn parse_expanded(
        &mut self,
        file: FileId,
        resolve: Resolver<'_>,
    ) -> Result<Node, Diagnostic> {
        let written = self.files.text(file);
        let text = self.expand(&Spliced::whole_file(file, &written), resolve)?;
        if is_json(&written) {
            return json::parse_piece(&text);
        }
        only_document(yaml::parse_spliced(file, &text, &mut self.allowance)?, file)
    }
}

/// Text that starts with a quoted key is YAML only if its first line does not go on as JSON would.
pub(super) fn is_json(text: &str) -> bool {
    let text = json::first_significant(text);
    let goes_on_as_json =
        |line: &str| line.trim_end().ends_with(['{', '[', '}', ']']) || line.contains(',');
    text.starts_with(['{', '['])
        || text.starts_with("\"{")
        || (text.starts_with('"') && text.lines().next().is_some_and(goes_on_as_json))
}

pub(super) fn only_document(documents: Vec<Node>, file: FileId) -> Result<Node, Diagnostic> {
    let mut documents = documents.into_iter().filter(|document| document.text() != Some(""));
    match (documents.next(), documents.next()) {
        (Some(only), None) => Ok(only),
        (None, _) => Err(Diagnostic::unreadable("the file is empty", Span::new(file, 0..0))),
        (_, Some(second)) => {
            let fault = Diagnostic::unreadable("a second YAML document starts here", second.span);
            Err(fault.help("keep one document in a file"))
        }
    }
}
