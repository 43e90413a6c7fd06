//! Values and sizes, as directives and the command line both spell them.

/// Reads one number, or several with commas between them and perhaps brackets around them.
pub fn parse_numbers(text: &str) -> Option<Vec<f64>> {
    let inner = text
        .trim()
        .trim_start_matches(['{', '(', '['])
        .trim_end_matches(['}', ')', ']']);
    let number = |word: &str| match word {
        "true" => Some(1.0),
        "false" => Some(0.0),
        _ => word
            .parse()
            .or_else(|_| word.trim_end_matches(['f', 'F']).parse())
            .ok(),
    };
    let words = inner
        .split(|c: char| c == ',' || c.is_whitespace())
        .filter(|word| !word.is_empty());
    words
        .map(number)
        .collect::<Option<Vec<f64>>>()
        .filter(|numbers| !numbers.is_empty())
}

/// Reads one to three extents, as in `1920x1080`.
pub fn parse_size(text: &str) -> Option<Vec<usize>> {
    let extent = |word: &str| {
        word.trim()
            .parse()
            .ok()
            .filter(|&extent: &usize| extent > 0)
    };
    let extents: Vec<usize> = text
        .split(['x', 'X', '×', ','])
        .map(extent)
        .collect::<Option<_>>()?;
    (extents.len() <= 3).then_some(extents)
}
