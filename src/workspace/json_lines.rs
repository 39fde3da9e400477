//! Reads JSON Lines, or the items of one JSON array as lines.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use serde::de::IgnoredAny;

use crate::limits;
use crate::source::{Diagnostic, TextSource, data};

/// Whether `text` starts as an array does.
pub fn starts_with_array(text: &str) -> bool {
    text.trim_ascii_start().starts_with('[')
}

/// The text of each item of the array in `text`, with the number of the line on which it starts.
/// Where several start on one line, each counts as a line of its own.
pub fn split_array<'t>(
    name: &str,
    text: &'t str,
) -> Result<impl Iterator<Item = (usize, &'t str)> + use<'t>, Diagnostic> {
    serde_json::from_str::<IgnoredAny>(text).map_err(|error| data::problem(name, text, &error))?;
    let mut rest = text;
    let mut counted_bytes = 0;
    let mut line = 1;
    let mut number = 0;
    Ok(std::iter::from_fn(move || {
        rest = rest.trim_ascii_start().strip_prefix(['[', ','])?.trim_ascii_start();
        let start = text.len() - rest.len();
        line += memchr::memchr_iter(b'\n', &text.as_bytes()[counted_bytes..start]).count();
        counted_bytes = start;
        number = line.max(number + 1);
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
        values.next()?.ok()?;
        let item;
        (item, rest) = rest.split_at(values.byte_offset());
        Some((number, item))
    }))
}

/// `source` as JSON Lines, which is streamed. An array is read whole, and gives a line for each item.
/// With `may_be_one_record`, an array on a single line stays one record.
pub fn open(
    source: &TextSource,
    may_be_one_record: bool,
) -> Result<Box<dyn Read + Send>, Diagnostic> {
    let unreadable = |error: io::Error| source.unreadable(&error);
    let mut reader = BufReader::new(source.open()?.take(limits::RECORD_BYTES as u64 + 1));
    let mut head = Vec::new();
    if !is_one_array(&mut reader, &mut head, may_be_one_record).map_err(unreadable)? {
        head.extend(reader.buffer());
        return Ok(Box::new(Cursor::new(head).chain(reader.into_inner().into_inner())));
    }
    reader.read_to_end(&mut head).map_err(unreadable)?;
    if head.len() > limits::RECORD_BYTES {
        let limit = limits::RECORD_BYTES / limits::MIB;
        let message = format!("{} is an array over the limit of {limit} MiB", source.name());
        return Err(Diagnostic::new(message).help("`jq -c '.[]'` writes JSON Lines of any size"));
    }
    let text = str::from_utf8(&head).map_err(|error| unreadable(io::Error::other(error)))?;
    Ok(Box::new(Cursor::new(convert_array(&source.name(), text)?)))
}

/// As [`open`], for a `text` that is in memory.
pub fn convert(name: &str, text: String, may_be_one_record: bool) -> Result<String, Diagnostic> {
    match is_one_array(&mut text.as_bytes(), &mut Vec::new(), may_be_one_record) {
        Ok(true) => convert_array(name, &text),
        _ => Ok(text),
    }
}

/// Refuses a `text` of JSON Lines with more records than the debugger lists.
pub fn check_record_count(name: &str, text: &str) -> Result<(), Diagnostic> {
    let mut records = text.lines().filter(|line| !line.trim_ascii().is_empty());
    if records.nth(limits::LISTED_INPUTS).is_none() {
        return Ok(());
    }
    let message = format!("{name} is over the limit of {} inputs", limits::LISTED_INPUTS);
    Err(Diagnostic::new(message).help("`sfnwhy route --summary` takes any number"))
}

fn convert_array(name: &str, text: &str) -> Result<String, Diagnostic> {
    let mut lines = String::with_capacity(text.len());
    let mut line_count = 0;
    for (number, item) in split_array(name, text)? {
        lines.extend(std::iter::repeat_n('\n', number - line_count - 1));
        // A JSON string holds no raw line break, so only layout is removed.
        lines.extend(item.lines().map(str::trim_ascii).chain(["\n"]));
        line_count = number;
    }
    Ok(lines)
}

/// Reads the fewest lines into `head` that distinguish one array from JSON Lines whose records are
/// arrays.
fn is_one_array(
    reader: &mut impl BufRead,
    head: &mut Vec<u8>,
    may_be_one_record: bool,
) -> io::Result<bool> {
    if peek_token(reader, head)? != Some(b'[') {
        return Ok(false);
    }
    reader.read_until(b'\n', head)?;
    Ok(match serde_json::from_slice::<IgnoredAny>(head) {
        Ok(_) => !may_be_one_record && peek_token(reader, head)?.is_none(),
        Err(error) => error.is_eof(),
    })
}

/// The next byte that is not white space. The white space before it is moved to `head`.
fn peek_token(reader: &mut impl BufRead, head: &mut Vec<u8>) -> io::Result<Option<u8>> {
    loop {
        match reader.fill_buf()?.first().copied() {
            Some(byte) if byte.is_ascii_whitespace() => head.push(byte),
            token => return Ok(token),
        }
        reader.consume(1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_array_in_memory_becomes_one_line_for_each_item() {
        let text = "[{\"a\":\n 1.10},\n\n 2, 3]".to_owned();
        assert_eq!(convert("inputs", text, false).unwrap(), "{\"a\":1.10}\n\n\n2\n3\n");
    }

    #[test]
    fn more_records_than_the_limit_are_refused() {
        let text = "1\n".repeat(limits::LISTED_INPUTS + 1);
        assert!(check_record_count("inputs", &text).is_err());
        assert!(check_record_count("inputs", &text[2..]).is_ok());
    }
}
