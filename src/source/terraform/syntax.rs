//! Parses HCL as Terraform does, which unlike `hcl_edit` accepts an object that repeats a key.

use hcl_edit::Span as _;
use hcl_edit::expr::{Expression, FuncCall};
use hcl_edit::parser::{self, Error};
use hcl_edit::structure::Body;
use hcl_edit::template::Template;
use hcl_edit::visit::{Visit, visit_func_call};

use crate::source::diagnostic::Diagnostic;
use crate::source::foreign::paste_hint;
use crate::source::loader::Loader;
use crate::source::location::{FileId, Span};

/// Each repeated key costs one more pass over the file.
const MAX_REPEATED_KEYS: usize = 200;

pub(super) fn parse_body(loader: &mut Loader<'_>, file: FileId) -> Result<Body, Diagnostic> {
    let body = parse_file(loader, file, parser::parse_body)?;
    SensitiveCalls { loader, file }.visit_body(&body);
    Ok(body)
}

pub(super) fn parse_template(
    loader: &mut Loader<'_>,
    file: FileId,
) -> Result<Template, Diagnostic> {
    let template = parse_file(loader, file, parser::parse_template)?;
    SensitiveCalls { loader, file }.visit_template(&template);
    Ok(template)
}

/// Overwrites each repeated key with an identifier of the same length, so that every span stays
/// valid. [`parse_key`] recovers the key from the source.
fn parse_file<T>(
    loader: &mut Loader<'_>,
    file: FileId,
    parse: fn(&str) -> Result<T, Error>,
) -> Result<T, Diagnostic> {
    let mut text = String::clone(&loader.files.text(file));
    let mut repair_count = 0;
    loop {
        let error = match parse(&text) {
            Ok(parsed) => return Ok(parsed),
            Err(error) => error,
        };
        let start = error.location().offset();
        if repair_count < MAX_REPEATED_KEYS
            && error.message().contains("redefined object key")
            && let Some(length) = text.get(start..).and_then(measure_key)
        {
            let letters = [repair_count % 26, repair_count / 26].map(|n| (b'A' + n as u8) as char);
            let alias: String = letters.iter().cycle().take(length).collect();
            text.replace_range(start..start + length, &alias);
            repair_count += 1;
            continue;
        }
        // Without a syntax tree, any line may hold a sensitive value.
        if text.contains("sensitive") || loader.files.origin(file).name().ends_with(".tfvars") {
            loader.redact(Span::new(file, start.saturating_sub(1)..start + 1));
        }
        let message = format!("not valid Terraform: {}", error.message());
        let fault = Diagnostic::unreadable(message, Span::new(file, start..start + 1));
        return Err(Diagnostic { help: paste_hint(error.line()).map(Box::from), ..fault });
    }
}

/// The length in bytes of the object key at the start of `text`.
fn measure_key(text: &str) -> Option<usize> {
    let line = text.lines().next()?;
    let mut candidates = line.match_indices(['=', ':']).map(|(end, _)| line[..end].trim_end());
    candidates.find(|key| parser::parse_expr(key).is_ok()).map(str::len)
}

/// The key that is `written` at byte `offset` of its file; `None` for a bare identifier.
pub(super) fn parse_key(written: &str, offset: usize) -> Option<Expression> {
    if hcl_edit::Ident::try_new(written).is_ok() {
        return None;
    }
    // The padding gives the expression the spans that it has in the file.
    parser::parse_expr(&format!("({}{written})", " ".repeat(offset.saturating_sub(1)))).ok()
}

/// Keeps the argument of each call to `sensitive` out of excerpts.
struct SensitiveCalls<'s, 'l> {
    loader: &'s mut Loader<'l>,
    file: FileId,
}

impl Visit for SensitiveCalls<'_, '_> {
    fn visit_func_call(&mut self, call: &FuncCall) {
        if call.name.name.as_str() != "sensitive" {
            return visit_func_call(self, call);
        }
        for span in call.args.iter().filter_map(|argument| argument.span()) {
            self.loader.redact(Span::new(self.file, span));
        }
    }
}
