//! Keeps a user's text from being interpreted as syntax.

use std::borrow::Cow;

/// Prefixes an apostrophe to a CSV field that a spreadsheet would evaluate as a formula.
pub fn escape_formula(text: &str) -> Cow<'_, str> {
    if text.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{text}").into() } else { text.into() }
}

/// Converts a name to one field of a format that has no quoting, such as RTTM or Kaldi's tables. Every character
/// that could split the field or start a formula becomes `_`.
pub fn sanitize_identifier(name: &str) -> String {
    if name.is_empty() {
        return "_".into();
    }
    let sanitize_character = |(index, character): (usize, char)| {
        let is_allowed = character.is_alphanumeric() || character == '.' || (character == '-' && index > 0);
        if is_allowed { character } else { '_' }
    };
    name.chars().enumerate().map(sanitize_character).collect()
}

/// Returns `location` if it fits on one line, as formats with a line for each file require.
pub fn require_single_line<'a>(location: &'a str, format_name: &str) -> std::io::Result<&'a str> {
    if location.contains(['\n', '\r']) {
        let message = format!("the path {location:?} contains a line break, which {format_name} cannot represent");
        return Err(std::io::Error::new(std::io::ErrorKind::InvalidInput, message));
    }
    Ok(location)
}

/// Returns the absolute form of `path` as text.
pub fn format_absolute_path(path: &std::path::Path) -> std::io::Result<String> {
    std::path::absolute(path)?.into_os_string().into_string().map_err(|path| {
        let message = format!("the path {} is not valid UTF-8", path.display());
        std::io::Error::new(std::io::ErrorKind::InvalidInput, message)
    })
}
